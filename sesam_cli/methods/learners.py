"""Stages that go straight from points to classes: `auto`, and scikit-learn's estimators."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import create_model

from sesam_cli.datasets.dataset import Rows
from sesam_cli.evaluation.prediction import Prediction
from sesam_cli.graph.propagation import normalised, one_hot
from sesam_cli.learners import auto
from sesam_cli.methods.plugins import Plugin, constructed
from sesam_cli.methods.points import Points, matrix_of
from sesam_cli.methods.stage import (
    Context,
    Cost,
    Fitted,
    Stage,
    arguments_of,
    keys,
    passed_to,
)
from sesam_cli.schema import Count, NonNegative, Settings

Learn = Callable[[Context, Points, Any], Fitted]


def _learner(learn: Learn, work: float, **declared: Any) -> Stage:
    """`learn` is shown two classes or more, numbered without gaps. `work` is a small fit's."""

    def run(context: Context, points: Points, settings: Any) -> Fitted:
        seen, labels = context.labels >= 0, context.labels.copy()
        present, labels[seen] = np.unique(labels[seen], return_inverse=True)
        fewer = replace(context, labels=labels, n_classes=len(present))
        fitted = (learn if len(present) > 1 else _only_class)(fewer, points, settings)

        def predict(features: Rows) -> Prediction:
            return fitted.predict(points.of_new(features)).among(present, context.n_classes)

        return fitted._replace(
            prediction=fitted.prediction.among(present, context.n_classes), predict=predict
        )

    def cost(shape: Any, settings: Any) -> Cost:
        memory = shape.rows * (16 * shape.features + 50 * shape.classes)
        return Cost(work * (1 + shape.rows / 5000), memory)

    return Stage(run, cost=cost, sees_labels=True, is_random=True, **declared)


def _only_class(context: Context, points: Points, settings: Any) -> Fitted:
    def predict(rows: Rows) -> Prediction:
        return Prediction.from_probabilities(np.ones((len(matrix_of(rows)), 1)))

    return Fitted(predict(points.rows), predict)


def _auto(context: Context, points: Points, settings: Any) -> Fitted:
    threads, seed = context.engine.threads, context.random_state()
    prepared = points.once("auto", lambda: auto.prepare(points.rows, threads))
    prediction = prepared.fit(context.labels, seed).prediction

    def predict(rows: Rows) -> Prediction:
        from sesam_cli.learners.student import Student

        student = Student.fit(points.rows, prediction, seed, threads)
        return Prediction.from_probabilities(student.probabilities(rows, threads))

    return Fitted(prediction, predict)


def _estimator(
    make: Callable[..., Any],
    params: type[Settings],
    supervised: bool | None,
    work: float,
    source: str = "",
) -> Stage:
    def made(settings: Any, seed: int = 0) -> Any:
        return constructed(make, dict(settings.params), seed, "fit")

    def learn(context: Context, points: Points, settings: Any) -> Fitted:
        matrix, labels = points.matrix.astype(float), context.labels
        is_supervised = settings.supervised
        if is_supervised is None:
            question = make, settings.model_dump_json()
            if question not in context.findings:
                context.findings[question] = _is_supervised(made(settings), matrix.copy(), labels)
            if is_supervised := context.findings[question]:
                warnings.warn(_LABELLED_ROWS_ONLY, stacklevel=1)
        estimator = made(settings, context.random_state())
        seen = labels >= 0 if is_supervised else np.ones(len(labels), bool)
        estimator.fit(matrix[seen], labels[seen])  # Copies: it cannot spoil what others share.
        return _answers(estimator, is_supervised, matrix, context.n_classes)

    return _learner(
        learn,
        work,
        keys=keys(params=params, supervised=(bool | None, supervised)),
        source=source,
        check=lambda shape, settings: made(settings),
    )


_LABELLED_ROWS_ONLY = (
    "it does not take -1 as 'unlabelled', so it sees the labelled rows only. "
    "The key 'supervised' overrides this."
)


def _is_supervised(estimator: Any, points: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the estimator would take -1 for a class, or refuse it. scikit-learn has no tag."""
    try:
        with warnings.catch_warnings(action="ignore"):
            estimator.fit(points, labels.copy())
    except ValueError, AssertionError:
        return True
    if hasattr(estimator, "classes_"):
        return -1 in estimator.classes_
    return not hasattr(estimator, "transduction_") and -1 in estimator.predict(points)


def _answers(estimator: Any, is_supervised: bool, points: np.ndarray, n_classes: int) -> Fitted:
    def checked(predicted: Any, probabilities: Any, n_rows: int) -> Prediction:
        predicted = np.asarray(predicted)
        if predicted.shape != (n_rows,) or not np.isin(predicted, range(-1, n_classes)).all():
            raise ValueError("it did not return one of the given classes for each row")
        if probabilities is None:
            probabilities = one_hot(predicted, n_classes)
        # A class of -1, from an estimator that was made to take unlabelled rows, comes first.
        probabilities = np.nan_to_num(np.asarray(probabilities, float)[:, -n_classes:])
        return Prediction(predicted.astype(np.int64), normalised(probabilities))

    def chances(matrix: np.ndarray) -> Any:
        return (
            estimator.predict_proba(matrix.copy()) if hasattr(estimator, "predict_proba") else None
        )

    def predict(rows: Rows) -> Prediction:
        matrix = matrix_of(rows).astype(float)
        return checked(estimator.predict(matrix.copy()), chances(matrix), len(matrix))

    transduced = None if is_supervised else getattr(estimator, "transduction_", None)
    # SelfTrainingClassifier leaves -1 where it adopted nothing; its classifier decides there.
    if transduced is None or (-1 in transduced and hasattr(estimator, "predict")):
        return Fitted(predict(points), predict, hasattr(estimator, "predict_proba"))
    probabilities = getattr(estimator, "label_distributions_", None)
    if probabilities is None:
        probabilities = chances(points)
    prediction = checked(transduced, probabilities, len(points))
    return Fitted(prediction, predict, probabilities is not None)


_LOGISTIC_ROUNDS = 1000
_LogisticKeys = create_model(
    "Keys",
    __base__=passed_to("sklearn.linear_model:LogisticRegression"),
    max_iter=(Count, _LOGISTIC_ROUNDS),
)


def logistic(max_iter: int = _LOGISTIC_ROUNDS, **params: Any) -> Any:
    """Logistic regression. Standardised, since min-max features leave it far too regularised."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=max_iter, **params))


def extra_trees(**params: Any) -> Any:
    from sklearn.ensemble import ExtraTreesClassifier

    return ExtraTreesClassifier(**params)


def pseudo_labelling(
    threshold: NonNegative = 0.9,
    generations: Count = 10,
    classifier: Literal["logistic", "extra_trees"] = "logistic",
) -> Any:
    """Fit, adopt every prediction whose probability exceeds the threshold, and fit again."""
    from sklearn.semi_supervised import SelfTrainingClassifier

    inner = {"logistic": logistic, "extra_trees": extra_trees}[classifier]()
    return SelfTrainingClassifier(inner, threshold=threshold, max_iter=generations)


LEARNERS = {
    "auto": _learner(_auto, 3e8, version=auto.VERSION),
    "logistic": _estimator(logistic, _LogisticKeys, True, 1e7),
    "extra_trees": _estimator(
        extra_trees, passed_to("sklearn.ensemble:ExtraTreesClassifier"), True, 1.5e8
    ),
    "pseudo_label": _estimator(pseudo_labelling, arguments_of(pseudo_labelling), False, 1e8),
}


def own_estimator(plugin: Plugin) -> Stage:
    return _estimator(plugin.code, passed_to(plugin.code), None, 3e7, plugin.source)
