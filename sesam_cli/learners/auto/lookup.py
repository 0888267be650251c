"""Looking up what the labels say of the very same payee, town or product."""

from dataclasses import dataclass

import numpy as np

from sesam_cli.features.blocks import Block
from sesam_cli.learners.auto import constants as tuned
from sesam_cli.learners.auto.committee import Lesson


@dataclass(frozen=True)
class LookupCommittee:
    """For a category of many levels. Each is a node, and all are about equally far apart."""

    node_of_row: np.ndarray
    points: np.ndarray
    n_columns: float = 1

    @classmethod
    def of(cls, block: Block) -> LookupCommittee:
        assert block.codes is not None
        levels, node_of_row = np.unique(block.codes, return_inverse=True)
        shape = len(levels), tuned.POINT_AXES
        return cls(node_of_row, np.random.default_rng(0).standard_normal(shape, np.float32))

    @property
    def smoothed(self) -> np.ndarray:
        return self.points

    def scores(self, lesson: Lesson, asked: np.ndarray) -> np.ndarray:
        """What each level's own labels say; nothing if it has none."""
        counts = np.zeros((len(self.points), lesson.n_classes), np.float32)
        np.add.at(counts, (lesson.nodes, lesson.classes), lesson.balance / lesson.balance.mean())
        return np.log1p(counts[None, asked] / tuned.LOOKUP_FLOOR)

    def prior(self, scores: np.ndarray) -> np.ndarray:
        return np.ones(1)
