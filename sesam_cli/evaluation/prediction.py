"""What a method returns, and how it is scored."""

from typing import NamedTuple

import numpy as np


class Prediction(NamedTuple):
    labels: np.ndarray  # -1 where the method has no evidence
    probabilities: np.ndarray  # (rows, classes); zeros where it has none

    @classmethod
    def from_probabilities(cls, probabilities: np.ndarray) -> Prediction:
        labels = np.where(probabilities.any(axis=1), probabilities.argmax(axis=1), -1)
        return cls(labels, probabilities)

    @property
    def confidence(self) -> np.ndarray:
        """The chance of each row's class; 0 if it has none."""
        return np.where(self.labels >= 0, self.probabilities.max(axis=1, initial=0), 0)

    def among(self, classes: np.ndarray, n_classes: int) -> Prediction:
        """The same answers, where class i is number `classes[i]` of a longer list."""
        probabilities = np.zeros((len(self.labels), n_classes))
        probabilities[:, classes] = self.probabilities
        return Prediction(np.append(classes, -1)[self.labels], probabilities)


class HeldOut(NamedTuple):
    """Predictions for labelled rows, each made without that row's label."""

    rows: np.ndarray
    prediction: Prediction

    @classmethod
    def of(
        cls, folds: list[np.ndarray], probabilities: list[np.ndarray], n_classes: int
    ) -> HeldOut:
        stacked = np.vstack([np.empty((0, n_classes)), *probabilities])
        return cls(
            np.concatenate([np.empty(0, int), *folds]), Prediction.from_probabilities(stacked)
        )


class Fit(NamedTuple):
    """A learner's answers, and the evidence by which to judge them."""

    prediction: Prediction
    held_out: HeldOut
    remote: np.ndarray | None = None  # From 0 to 1: how far each row is beyond the labels' reach.
    exposure: float = 1  # The chance of having missed a class, over that with random labels.
    missed: float = 0  # The share of rows in such classes that the probabilities allow for.
    is_calibrated: bool = True  # Whether the probabilities are chances of being right.


def margins(scores: np.ndarray) -> np.ndarray:
    """How far each row's best class is ahead of its second."""
    top_two = np.sort(scores, axis=1)[:, -2:]
    return top_two[:, 1] - top_two[:, 0]


def confusion(truth: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    """[true class, predicted class], with a last column for rows that got no class."""
    cells = truth * (n_classes + 1) + predicted % (n_classes + 1)
    return np.bincount(cells, minlength=n_classes * (n_classes + 1)).reshape(n_classes, -1)


def class_f_measures(counts: np.ndarray) -> np.ndarray:
    """Each class's F-measure, from one confusion matrix or a stack of them."""
    sizes = counts.sum(axis=-1) + counts.sum(axis=-2)[..., :-1]
    return 2 * np.diagonal(counts, axis1=-2, axis2=-1) / np.where(sizes > 0, sizes, 1)


def weighted_f_measure(counts: np.ndarray) -> np.ndarray:
    support = counts.sum(axis=-1)
    return (class_f_measures(counts) * support).sum(axis=-1) / support.sum(axis=-1)


def f_measure(truth: np.ndarray, predicted: np.ndarray, n_classes: int) -> float:
    """The paper's score: the classes' F-measures, weighted by their support."""
    return float(weighted_f_measure(confusion(truth, predicted, n_classes)))
