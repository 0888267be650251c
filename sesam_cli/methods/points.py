"""A representation of the rows: what one stage hands to the next."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sesam_cli.datasets.dataset import Rows
from sesam_cli.features.blocks import Features
from sesam_cli.features.scaling import MinMax


def matrix_of(rows: Rows) -> np.ndarray:
    return rows if isinstance(rows, np.ndarray) else rows.matrix


@dataclass(frozen=True, eq=False)
class Points:
    rows: Rows
    of_new: Callable[[Rows], Rows] = lambda features: features  # Where new rows would lie.
    kept: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def matrix(self) -> np.ndarray:
        return matrix_of(self.rows)

    def once[Value](self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Work on these points that serves many fits. It lasts as long as they do."""
        if key not in self.kept:
            self.kept[key] = make()
        return self.kept[key]

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> Points:
        of_new = self.of_new  # Not `self`, whose matrix may then be freed.
        return Points(function(self.matrix), lambda new: function(matrix_of(of_new(new))))

    def scaled(self) -> Points:
        return self.once("scaled", lambda: self.mapped(self._scaling()))

    def _scaling(self) -> MinMax:
        """A text's coordinates are one direction, so they are shifted but never stretched."""
        scaling = MinMax.fit(self.matrix)
        if isinstance(self.rows, Features):
            return MinMax(scaling.low, np.where(self.rows.kinds == "text", 1, scaling.span))
        return scaling
