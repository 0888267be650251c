"""What `auto` blends: committees of classifiers, each of which reads one part of the table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from sesam_cli.evaluation.folds import capped
from sesam_cli.graph.propagation import one_hot


@dataclass(frozen=True)
class Lesson:
    """The labels that a committee may see."""

    nodes: np.ndarray
    classes: np.ndarray  # Every class from 0 up is among them.
    seed: int
    threads: int
    is_quick: bool = False  # Someone is waiting for the next question.

    @cached_property
    def n_classes(self) -> int:
        return int(self.classes.max()) + 1

    @cached_property
    def balance(self) -> np.ndarray:
        """Weights by which every class counts 1 in all."""
        return 1 / np.bincount(self.classes)[self.classes]

    @property
    def targets(self) -> np.ndarray:
        """For a regression: each label one-hot, less the chance of a guess."""
        return one_hot(self.classes, self.n_classes) - 1 / self.n_classes

    def at_most(self, count: int) -> Lesson:
        kept = capped(self.classes, count, np.random.default_rng(self.seed))
        return replace(self, nodes=self.nodes[kept], classes=self.classes[kept])


class Committee(Protocol):
    """It is built without labels, so that every fit and fold can share it."""

    @property
    def node_of_row(self) -> np.ndarray:
        """Rows that the committee cannot tell apart share a node."""

    @property
    def points(self) -> np.ndarray:
        """The nodes in a few dimensions, in which distance means likeness."""

    @property
    def smoothed(self) -> np.ndarray:
        """The same, averaged over each node's neighbours, so that clusters stand apart."""

    @property
    def n_columns(self) -> float:
        """How many of a table's columns it counts for, when committees are rivals."""

    def scores(self, lesson: Lesson, asked: np.ndarray) -> np.ndarray:
        """[classifier, asked node, class], on a scale like log-odds, with equal class sizes."""

    def prior(self, scores: np.ndarray) -> np.ndarray:
        """Each classifier's mean weight before any held-out label is seen."""


def standardised(scores: np.ndarray) -> np.ndarray:
    scores = scores - scores.mean(axis=1, keepdims=True)
    return scores / (scores.std() + 1e-12)
