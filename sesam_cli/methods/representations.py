"""Stages from features to points: scaling, the ensembles, and anyone's transformer."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from scipy import sparse

from sesam_cli.embedding.ensemble import PASSES, Order, Trainer, embed
from sesam_cli.embedding.schedule import SUPERVISED, work
from sesam_cli.embedding.settings import EnsembleSettings, Schedule
from sesam_cli.embedding.timing import Workload
from sesam_cli.errors import InputError
from sesam_cli.methods.plugins import Plugin, constructed, parameters_of
from sesam_cli.methods.points import Points, matrix_of
from sesam_cli.methods.stage import Context, Cost, Shape, Stage, keys, passed_to
from sesam_cli.schema import Settings

MEMBERS_PER_THREAD = 4  # With fewer, threads would wait for the last member.


def _features(context: Context, points: Points, settings: Any) -> Points:
    return points.scaled() if settings.scaling == "minmax" else points


def _require_features(shape: Shape, settings: Any) -> None:
    if not shape.features:
        raise InputError("it needs features, and there is only a graph")


def _trainer(context: Context, points: Points) -> Trainer:
    shared = context.n_classes, context.engine, context.seed, context.monitor
    return points.once("trainer", lambda: Trainer(points.scaled().matrix, *shared))


def _order(context: Context, settings: Any) -> Order:
    return Order(settings.ensemble, settings.schedule, context.labels, context.repeat)


def _train_ahead(points: Points, runs: Sequence[tuple[Context, Any]]) -> None:
    _trainer(runs[0][0], points).train([_order(*run) for run in runs])


def _ensemble(schedule: Schedule, start: Schedule | None = None) -> Stage:
    """`start` is the schedule whose members this one goes on from."""
    sees_labels, own_schedule = SUPERVISED in PASSES[schedule], schedule

    class Keys(Settings):
        ensemble: EnsembleSettings = EnsembleSettings()
        schedule: ClassVar[Schedule] = own_schedule

    def run(context: Context, points: Points, settings: Any) -> Points:
        members = _trainer(context, points).members(_order(context, settings))
        return points.scaled().mapped(lambda matrix: embed(members, matrix, context.engine.threads))

    def cost(shape: Shape, settings: Any) -> Cost:
        ensemble, n_features = settings.ensemble, shape.features
        weights = ensemble.size * ensemble.mean_weights(n_features)
        training: dict[Hashable, tuple[float, float]] = {}
        for part in filter(None, (start, schedule)):
            key = part, ensemble.of_one_member(), SUPERVISED in PASSES[part] and shape.labels
            each = work(ensemble, PASSES[part], n_features, shape.rows, shape.labels)
            training[key] = ensemble.size * each, 4 * weights
        width = int(ensemble.size * ensemble.mean_bottleneck(n_features))
        # Two embeddings are kept, and three ensembles; members in training take as much again.
        memory = 8 * shape.rows * width + 24 * weights
        threads = max(1, ensemble.size // MEMBERS_PER_THREAD)
        workload = Workload(ensemble, PASSES[schedule], n_features, shape.rows, shape.labels)
        return Cost(shape.rows * weights / 100, memory, threads, width, training, workload)

    supervised_keys = "ensemble.classification_weight", "ensemble.labelled_batch_size"
    return Stage(
        run,
        Keys,
        cost,
        sees_labels=sees_labels,
        is_random=True,
        uses_engine=True,
        spans_budgets=start is not None or not sees_labels,
        check=_require_features,
        idle=lambda settings: () if sees_labels else supervised_keys,
        expect=_train_ahead,
    )


REPRESENTATIONS = {
    "features": Stage(
        _features, keys(scaling=(Literal["minmax", "none"], "minmax")), check=_require_features
    ),
    "unsupervised": _ensemble("unsupervised"),
    "alt": _ensemble("alt"),
    "seq": _ensemble("seq", start="unsupervised"),
}


def transformer(plugin: Plugin) -> Stage:
    """One that requires `y` is fitted on the labelled rows; any other, on all rows without it."""
    sees_labels = _requires_labels(plugin.code)

    def made(settings: Any, seed: int = 0) -> Any:
        needed = "transform" if sees_labels else "fit_transform"
        return constructed(plugin.code, dict(settings.transformer_params), seed, needed)

    def run(context: Context, points: Points, settings: Any) -> Points:
        model, matrix = made(settings, context.random_state()), points.matrix.astype(float)
        if sees_labels:
            seen = context.labels >= 0
            model.fit(matrix[seen], context.labels[seen])
        placed = _dense(model.transform(matrix) if sees_labels else model.fit_transform(matrix))
        if placed.ndim != 2 or len(placed) != len(matrix):
            raise ValueError("the transformer did not return a row for each row")
        of_new = points.of_new
        return Points(
            placed, lambda new: _dense(model.transform(matrix_of(of_new(new)).astype(float)))
        )

    return Stage(
        run,
        keys(transformer_params=passed_to(plugin.code)),
        lambda shape, settings: Cost(3e6 + 30 * shape.rows * shape.features),
        source=plugin.source,
        sees_labels=sees_labels,
        is_random=True,
        spans_budgets=not sees_labels,
        check=lambda shape, settings: made(settings),
    )


def _requires_labels(make: Any) -> bool:
    from sklearn.utils import get_tags

    try:
        return get_tags(make()).target_tags.required
    except AttributeError, TypeError:  # It has no tags, or cannot be made without arguments.
        fit = getattr(make, "fit", None)
        y = parameters_of(fit).get("y") if fit else None
        return y is not None and y.default is y.empty


def _dense(values: Any) -> np.ndarray:
    return np.asarray(values.toarray() if sparse.issparse(values) else values, float)
