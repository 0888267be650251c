"""Which labels a method is shown, and on which rows it is scored. All methods get the same."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from sesam_cli.schema import NonNegative, Settings, Whole
from sesam_cli.seeds import Stream, generator

Share = Annotated[NonNegative, Field(lt=1)]


class Budget(NamedTuple):
    """How many labels there are."""

    kind: Literal["per_class", "count", "percent", "given"]
    amount: float = 0

    def __str__(self) -> str:
        return self._worded(per_class="{}", count="{}", percent="{}%", given="given")

    def describe(self) -> str:
        return self._worded(
            per_class="{} labels per class",
            count="{} labels",
            percent="{}% of rows labelled",
            given="the given splits",
        )

    @property
    def slug(self) -> str:
        return self._worded(per_class="{}", count="n{}", percent="p{}", given="given")

    def _worded(self, **wordings: str) -> str:
        return wordings[self.kind].format(f"{self.amount:.12g}")

    @classmethod
    def parse(cls, text: str) -> Budget:
        """The reverse of `str`, for all but labels per class."""
        if text == "given":
            return cls("given")
        return cls("percent", float(text[:-1])) if text.endswith("%") else cls("count", int(text))

    def total(self, n_rows: int, n_classes: int) -> int:
        if self.kind == "percent":
            return round(self.amount * n_rows / 100)
        return int(self.amount * (n_classes if self.kind == "per_class" else 1))


class Split(NamedTuple):
    """Positions of rows."""

    labelled: np.ndarray
    test: np.ndarray


class Draw(NamedTuple):
    seen: np.ndarray  # The rows that the method gets: all but the test rows.
    labels: np.ndarray  # Of the seen rows; -1 where hidden.
    test: np.ndarray

    @property
    def scored(self) -> np.ndarray:
        """The test rows if there are any, else the unlabelled ones."""
        return self.test if len(self.test) else np.flatnonzero(self.labels < 0)


class Protocol(Settings):
    seed: Whole = 0
    test_share: Share = 0.0
    label_noise: Share = 0.0
    splits: str = ""  # A hash of the user's own.

    @property
    def is_plain(self) -> bool:
        return not (self.test_share or self.label_noise or self.splits)

    def test_sizes(self, class_sizes: np.ndarray) -> np.ndarray:
        return np.round(self.test_share * class_sizes).astype(int)

    def obstacle(self, budget: Budget, sizes: np.ndarray, classes: tuple[str, ...]) -> str | None:
        """Why classes of these sizes cannot meet the protocol, if they cannot."""
        left = sizes - self.test_sizes(sizes)
        beside = " beside the test rows" * bool(self.test_share)
        total = budget.total(left.sum(), len(sizes))
        if self.test_share and left.sum() == sizes.sum():
            return f"a test_share of {self.test_share:g} holds no row"
        if budget.kind == "per_class" and budget.amount > left.min():
            return f"class '{classes[left.argmin()]}' has only {left.min()} rows{beside}"
        if total > left.sum() - (not self.test_share):
            return f"there are only {left.sum():,} rows{beside}"
        if total < 2 and budget.kind != "given":
            return f"that is fewer than two of {left.sum():,} rows"
        return None

    def draw(
        self, truth: np.ndarray, budget: Budget, repeat: int, given: Split | None = None
    ) -> Draw:
        is_test = np.zeros(len(truth), bool)
        if given is not None:
            is_test[given.test] = True
        elif self.test_share:
            order = generator(self.seed, Stream.TEST_ROWS, repeat).permutation(len(truth))
            for label, size in enumerate(self.test_sizes(np.bincount(truth))):
                is_test[order[truth[order] == label][:size]] = True
        seen = np.flatnonzero(~is_test)
        if given is not None:
            labels = np.where(np.isin(seen, given.labelled), truth[seen], -1)
        elif budget.kind == "per_class":
            labels = draw_labels(truth[seen], int(budget.amount), self.seed, repeat)
        else:
            total = budget.total(len(seen), 0)
            order = generator(self.seed, Stream.RANDOM_LABELS, total, repeat).permutation(len(seen))
            labels = np.where(order < total, truth[seen], -1)
        if self.label_noise:
            labels = self._with_noise(labels, int(truth.max()) + 1, repeat)
        return Draw(seen, labels, np.flatnonzero(is_test))

    def _with_noise(self, labels: np.ndarray, n_classes: int, repeat: int) -> np.ndarray:
        """Each label in turn may become any other class. More noise spoils these and more."""
        rng = generator(self.seed, Stream.LABEL_NOISE, repeat)
        is_wrong = (labels >= 0) & (rng.random(len(labels)) < self.label_noise)
        others = (labels + rng.integers(1, n_classes, len(labels))) % n_classes
        return np.where(is_wrong, others, labels)


def draw_labels(truth: np.ndarray, per_class: int, seed: int, repeat: int) -> np.ndarray:
    """The paper's protocol: so many labels of each class, and -1 elsewhere."""
    order = generator(seed, Stream.LABEL_DRAW, per_class, repeat).permutation(len(truth))
    labels = np.full(len(truth), -1)
    for label in np.unique(truth):
        labels[order[truth[order] == label][:per_class]] = label
    return labels
