"""A table that is taught labels, a few at a time, and answers for all its other rows."""

import copy
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from sesam_cli.errors import InputError
from sesam_cli.evaluation.prediction import Fit, HeldOut, Prediction
from sesam_cli.features.blocks import Features
from sesam_cli.features.user_data import encode_frame
from sesam_cli.graph.propagation import one_hot
from sesam_cli.labelling.explain import explain
from sesam_cli.labelling.quality import Quality, baseline, estimate_quality
from sesam_cli.learners import auto
from sesam_cli.learners.inputs import framed
from sesam_cli.learners.selection import Selector
from sesam_cli.learners.shares import checked_shares, scaled, share_factors
from sesam_cli.machine import thread_count
from sesam_cli.tables import limits
from sesam_cli.tables.answers import ALIKE_ROW, CONFIDENCE, LABEL, RUNNER_UP, SOURCE, Explanation
from sesam_cli.tables.frame import Frame
from sesam_cli.tables.reading import Reading
from sesam_cli.tables.target import class_key

if TYPE_CHECKING:
    import pandas as pd

MAX_ROWS_TIMES_CLASSES = 30_000_000


class Learner(Protocol):
    """A method that has been prepared for one table."""

    def fit(self, labels: np.ndarray, seed: int) -> Fit: ...


class Labeller:
    """Suggests rows to label, is taught their labels, and labels the rest.

    `X` is a DataFrame or an array of features. Rows are named by their positions in it. Nothing
    is computed until it is asked for, and what needs no label is computed only once.

    `shares` is what is known of some classes' sizes, as in `{"fault": 0.05}`. It is a soft hint.
    """

    def __init__(
        self,
        X: Any,
        *,
        classes: Iterable[Any] = (),
        shares: Mapping[Any, float] | None = None,
        text_model: str | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
        prepare: Callable[[Features, int], Learner] = auto.prepare,
    ) -> None:
        self._X = X if isinstance(X, Features) else copy.copy(framed(X))
        n_rows = X.n_rows if isinstance(X, Features) else Frame.of(self._X).n_rows
        self.classes, self.shares = list(classes), checked_shares(shares or {})
        self.labels = np.full(n_rows, -1)  # Indexing `classes`.
        self.seed, self.threads = seed_from(random_state), thread_count(n_jobs)
        self._reading = Reading(text_model=text_model, jobs=self.threads)
        self._prepare = prepare
        self._fitted: tuple[np.ndarray, Fit] | None = None

    def teach(self, rows: Sequence[int] | np.ndarray, labels: Iterable[Any]) -> None:
        """A new name makes a class. None, NaN, "" or -1 takes a row's label back."""
        positions, names = np.asarray(rows), list(labels)
        if isinstance(labels, str) or positions.shape != (len(names),):
            raise InputError("teach takes a list of rows, and a list of as many labels.")
        is_position = positions.dtype.kind in "iu" or not names
        if not is_position or ((positions < 0) | (positions >= len(self.labels))).any():
            raise InputError(f"Rows are positions, from 0 to {len(self.labels) - 1:,}.")
        numbers = {name: number for number, name in enumerate(self.classes)}
        codes = [-1 if _is_none(name) else numbers.setdefault(name, len(numbers)) for name in names]
        if len(numbers) > limits.CLASSES:
            raise InputError(f"That makes {len(numbers):,} classes; the limit is {limits.CLASSES}.")
        if len(self.labels) * len(numbers) > MAX_ROWS_TIMES_CLASSES:
            raise InputError(
                f"Rows times classes is over {MAX_ROWS_TIMES_CLASSES:,}, which is the limit."
            )
        # A new array, so that a fit under way in another thread keeps the labels it began with.
        taught = self.labels.copy()
        taught[positions.astype(int)] = codes
        self.classes, self.labels = list(numbers), taught

    def suggest(self, n: int = 10, skip: Collection[int] = ()) -> np.ndarray:
        """The positions of up to `n` rows whose labels would help most."""
        return self.selector.suggest(self.labels, n, skip)

    def answers(self, explain: bool = False) -> "pd.DataFrame":  # noqa: UP037 (late import)
        """Each row's `sesam_label`, `sesam_confidence` and `sesam_source`.

        `explain` adds `sesam_runner_up`, and `sesam_alike_row`: a labelled row's position.
        """
        import pandas as pd

        labels = self.prediction.labels
        sources = np.where(
            self.labels >= 0, "given", np.where(labels >= 0, "predicted", "unreached")
        )
        names = np.array([*self.classes, None], object)
        frame = pd.DataFrame(
            {
                LABEL: names[labels],
                CONFIDENCE: self.prediction.confidence,
                SOURCE: sources,
            },
            index=self._X.index if isinstance(self._X, pd.DataFrame) else None,
        )
        if explain:
            runner_up, alike = self.explanation()
            frame[RUNNER_UP] = names[runner_up]
            frame[ALIKE_ROW] = pd.arrays.IntegerArray(alike, alike < 0)
        return frame

    def explanation(self) -> Explanation:
        return explain(self.points, self.labels, self.prediction)

    def quality(self) -> Quality | None:
        """The F-measure to expect on the unlabelled rows; None until a class has two labels."""
        return estimate_quality(self.labels, self._fit())

    def baseline(self) -> Quality | None:
        """The same for extra trees that see the labelled rows and no others."""
        return baseline(self.features, self.labels, self._fit(), self.seed, self.threads)

    @property
    def prediction(self) -> Prediction:
        return self._fit().prediction

    @property
    def held_out(self) -> HeldOut:
        return self._fit().held_out

    @property
    def is_calibrated(self) -> bool:
        return self._fit().is_calibrated

    @property
    def remote(self) -> np.ndarray | None:
        return self._fit().remote

    @cached_property
    def features(self) -> Features:
        """Read on first use, so that labels taught by then can reveal a column that leaks them."""
        if isinstance(self._X, Features):
            return self._X
        return encode_frame(self._X, self.labels, self._reading)

    @cached_property
    def learner(self) -> Learner:
        return self._prepare(self.features, self.threads)

    @cached_property
    def points(self) -> np.ndarray:
        """The rows in a few dimensions, in which distance means likeness."""
        if isinstance(self.learner, auto.Auto):
            return self.learner.points
        return auto.prepare(self.features, self.threads).points

    @cached_property
    def selector(self) -> Selector:
        return Selector(self.features, self.seed, self.threads)

    def _fit(self) -> Fit:
        labels = self.labels
        if self._fitted is None or self._fitted[0] is not labels:
            self._fitted = labels, self._learn(labels, len(self.classes))
        return self._fitted[1]

    def _learn(self, labels: np.ndarray, n_classes: int) -> Fit:
        is_given, given = labels >= 0, one_hot(labels, n_classes)
        taught = np.unique(labels[is_given])
        if len(taught) < 2:
            return Fit(Prediction(labels, given), HeldOut.of([], [], n_classes or 1))
        # By name, so that the answers do not depend on which class was taught first.
        taught = np.array(sorted(taught, key=lambda label: class_key(str(self.classes[label]))))
        numbered = np.where(is_given, given[:, taught].argmax(axis=1), -1)
        fit = self.learner.fit(numbered, self.seed)
        prediction = fit.prediction.among(taught, n_classes)
        # Given labels stand, and a row with no values offers nothing to go by.
        stands = is_given | self.features.is_blank
        prediction.labels[stands], prediction.probabilities[stands] = labels[stands], given[stands]
        judged = fit.held_out.prediction.among(taught, n_classes)
        if self.shares:
            factors = share_factors(prediction.probabilities, self.classes, self.shares)
            prediction, judged = scaled(prediction, factors), scaled(judged, factors)
        return fit._replace(
            prediction=prediction,
            held_out=HeldOut(fit.held_out.rows, judged),
            remote=None if fit.remote is None else fit.remote * ~stands,
        )


def seed_from(random_state: Any) -> int:
    """From anything that scikit-learn takes as a `random_state`."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    from sklearn.utils import check_random_state

    return int(check_random_state(random_state).randint(2**31 - 1))


def _is_none(label: Any) -> bool:
    if label is None or isinstance(label, str):
        return not (label or "").strip()
    import pandas as pd

    return bool(pd.isna(label) or label == -1)
