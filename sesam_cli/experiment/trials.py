"""Running a batch of trials. It is the same here, in a further process and on a cluster."""

import io
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from sesam_cli.datasets.dataset import Dataset, Rows
from sesam_cli.embedding.engines import Engine
from sesam_cli.embedding.monitor import Monitor
from sesam_cli.errors import CancelledError
from sesam_cli.evaluation.metrics import class_scores, probability_scores
from sesam_cli.evaluation.prediction import Prediction, f_measure
from sesam_cli.evaluation.protocols import Draw
from sesam_cli.experiment.batches import Batch, Task
from sesam_cli.experiment.records import Predictions, Trial, TsneMap
from sesam_cli.machine import limited_threads
from sesam_cli.methods.workbench import Prepared, Workbench
from sesam_cli.seeds import Stream, generator

DELIVER_EVERY_SECONDS = 1


class Failure(NamedTuple):
    method: str
    reason: str
    traceback: str

    @classmethod
    def of(cls, method: str, error: BaseException) -> Failure:
        return cls(
            method, f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error))
        )


@dataclass
class Outcome:
    trials: list[Trial] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # Warnings, once for each trial that gave one.


Deliver = Callable[[Outcome], None]


@dataclass
class _Desk:
    """A workbench for the rows that a protocol shows, and the test rows beside it."""

    bench: Workbench
    test_rows: Rows | None
    methods: dict[str, Prepared] = field(default_factory=dict)

    def prepared(self, task: Task) -> Prepared:
        if task.key.settings not in self.methods:
            self.methods[task.key.settings] = self.bench.prepare(task.method)
        return self.methods[task.key.settings]


class TrialRunner:
    """Runs batches one after another, and keeps the latest workbench between them."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.monitor = Monitor()
        self._latest: dict[object, _Desk] = {}

    def run(self, dataset: Dataset, batch: Batch, deliver: Deliver | None = None) -> Outcome:
        """In a long batch, trials are delivered as they end. Returns the rest."""
        outcome, delivered = Outcome(), time.monotonic()
        with limited_threads(self.engine.threads):
            for desk, work in self._by_desk(dataset, batch):
                if self.engine.work_at_once:
                    desk.bench.expect((desk.prepared(t), d.labels, t.key.repeat) for t, d in work)
                for task, draw in work:
                    self._try_trial(desk, dataset, task, draw, batch, outcome)
                    if deliver and time.monotonic() > delivered + DELIVER_EVERY_SECONDS:
                        deliver(outcome)
                        outcome, delivered = Outcome(), time.monotonic()
        self.monitor.work_done = 0
        return outcome

    def _try_trial(
        self, desk: _Desk, dataset: Dataset, task: Task, draw: Draw, batch: Batch, outcome: Outcome
    ) -> None:
        self.monitor.advance(0)
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                self._run_trial(desk, dataset, task, draw, batch, outcome)
            except CancelledError:
                raise
            except (Exception, SystemExit) as error:  # A plug-in may raise anything.
                outcome.failures.append(Failure.of(task.name, error))
        outcome.notes += {f"{task.name}: {_gist(w)}" for w in caught if _matters(w)}

    def _by_desk(
        self, dataset: Dataset, batch: Batch
    ) -> Iterator[tuple[_Desk, list[tuple[Task, Draw]]]]:
        draws: dict[object, Draw] = {}
        work = []
        for task in batch.tasks:
            which = task.protocol, task.key.budget, task.key.repeat
            if which not in draws:
                draws[which] = task.protocol.draw(dataset.labels, *which[1:], task.split)
            work.append((task, draws[which]))

        def shown(pair: tuple[Task, Draw]) -> tuple[str, int, bytes]:
            task, draw = pair
            return dataset.fingerprint, task.protocol.seed, draw.test.tobytes()

        for key, pairs in groupby(work, shown):
            group = list(pairs)
            if key not in self._latest:
                self._latest.clear()
                rows, test_rows = dataset.parted(group[0][1].test)
                bench = Workbench(
                    rows,
                    len(dataset.classes),
                    self.engine,
                    key[1],
                    self.monitor,
                    graph=dataset.graph,
                )
                self._latest[key] = _Desk(bench, test_rows)
            yield self._latest[key], group

    def _run_trial(
        self, desk: _Desk, dataset: Dataset, task: Task, draw: Draw, batch: Batch, outcome: Outcome
    ) -> None:
        started = time.perf_counter()
        prepared, (_, budget, repeat) = desk.prepared(task), task.key
        fitted = prepared.fit(draw.labels, repeat)
        if desk.test_rows is None:
            answer = Prediction._make(part[draw.scored] for part in fitted.prediction)
        else:
            answer = fitted.predict(desk.test_rows)
        seconds = time.perf_counter() - started

        n_classes, truth = len(dataset.classes), dataset.labels[draw.scored]
        predicted, probabilities = _with_guesses(answer, task)
        scores: dict[str, Any] = class_scores(truth, predicted, n_classes)
        if fitted.has_probabilities:
            scores |= probability_scores(truth, predicted, probabilities.astype(float))
        points = prepared.representation(draw.labels, repeat)
        seen_truth, hidden = dataset.labels[draw.seen], draw.labels < 0
        trial = Trial(
            dataset=dataset.name,
            method=task.name,
            **Trial.columns_for(budget),
            repeat=repeat,
            **scores,
            embedding_size=points.shape[1],
            unreached=int(np.sum(answer.labels < 0)),
            seconds=round(seconds, 3),
            f_measure_first_class=f_measure(truth, answer.labels.clip(0), n_classes),
            silhouette=_silhouette(points[hidden], seen_truth[hidden]) if batch.tsne else None,
            engine=self.engine.name
            if any(link.stage.uses_engine for link in prepared.chain)
            else "none",
            settings=task.key.settings,
        )
        if batch.tsne and repeat == 0:
            outcome.files[trial.map_file] = _tsne_map(
                points, seen_truth, hidden, task.protocol.seed
            )
        if batch.keep_predictions:
            shown = draw.seen[~hidden], draw.labels[~hidden]
            kept = Predictions(*shown, draw.scored, truth, predicted, probabilities)
            outcome.files[trial.predictions_file] = _packed(kept)
        outcome.trials.append(trial)


def _with_guesses(answer: Prediction, task: Task) -> Prediction:
    """A row that got no class gets a seeded uniform draw. Rounded as they would be stored."""
    predicted, probabilities = answer.labels, answer.probabilities.astype(np.float32)
    n_classes = probabilities.shape[1]
    probabilities[~probabilities.any(axis=1)] = 1 / n_classes
    if (predicted < 0).any():
        position = int(task.key.budget.amount), task.key.repeat
        chance = generator(task.protocol.seed, Stream.UNREACHED, *position)
        predicted = np.where(
            predicted < 0, chance.integers(n_classes, size=len(predicted)), predicted
        )
    return Prediction(predicted, probabilities)


def _matters(warning: warnings.WarningMessage) -> bool:
    return issubclass(warning.category, UserWarning | RuntimeWarning | FutureWarning)


def _gist(warning: warnings.WarningMessage) -> str:
    return str(warning.message).strip().partition("\n")[0][:200]


def _packed(predictions: Predictions) -> bytes:
    arrays: dict[str, Any] = {
        name: values
        if values.dtype.kind == "f"
        else values.astype(np.min_scalar_type(values.max()))
        for name, values in predictions._asdict().items()
    }
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def _silhouette(points: np.ndarray, truth: np.ndarray) -> float:
    """Over unlabelled rows only: an embedding separates the rows that it was trained to."""
    from sklearn.metrics import silhouette_score

    return round(float(silhouette_score(points, truth)), 6)


def _tsne_map(points: np.ndarray, truth: np.ndarray, hidden: np.ndarray, seed: int) -> bytes:
    from sklearn.manifold import TSNE

    perplexity = min(30, (len(points) - 1) / 3)
    model = TSNE(perplexity=perplexity, random_state=seed % 2**32)
    x, y = model.fit_transform(points).astype(float).round(2).T.tolist()
    labelled = tuple(np.flatnonzero(~hidden).tolist())
    return TsneMap(x=x, y=y, labels=truth.tolist(), labelled=labelled).model_dump_json().encode()
