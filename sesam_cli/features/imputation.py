"""Filling a gap with what the row's other numbers suggest.

A median would put the row between the classes, or inside the wrong one. Here each column is
regressed on the others. Cells count by their position, half rank and half value: ranks alone would
close the gaps between clusters, and values alone would follow outliers.
"""

from dataclasses import dataclass

import numpy as np

from sesam_cli.features.blocks import Block
from sesam_cli.tables.cells import LARGEST

QUANTILES, SAMPLE, MOST_COLUMNS, SWEEPS = 65, 5000, 300, 5


@dataclass(frozen=True)
class Imputer:
    quantiles: np.ndarray  # (columns, QUANTILES)
    weights: np.ndarray  # (columns, columns): row j predicts column j, and has a 0 at j.

    @classmethod
    def fit(cls, blocks: list[Block]) -> Imputer | None:
        measures = _measures(blocks)
        if not 1 < len(measures) <= MOST_COLUMNS:
            return None
        rows = np.arange(len(measures[0].gaps))[:: 1 + len(measures[0].gaps) // SAMPLE]
        quantiles = np.zeros((len(measures), QUANTILES))
        for index, block in enumerate(measures):
            present = np.sort(block.numbers[rows[~block.gaps[rows]], 0])
            present = present if len(present) else block.numbers[:1, 0]
            quantiles[index] = present[
                np.linspace(0, len(present) - 1, QUANTILES).round().astype(int)
            ]
        positions = _positions(quantiles, measures, rows)
        # The ridge is worth as many rows as there are columns, each of a rank's variance.
        ridge = len(measures) / 12 * np.eye(len(measures))
        precision = np.linalg.inv(positions.T @ positions + ridge)
        return cls(quantiles, np.eye(len(measures)) - precision / np.diag(precision)[:, None])

    def suits(self, n_columns: int) -> bool:
        shapes = self.quantiles.shape, self.weights.shape
        is_finite = all((np.abs(a) < LARGEST).all() for a in (self.quantiles, self.weights))
        return is_finite and shapes == ((n_columns, QUANTILES), (n_columns, n_columns))

    def fill(self, blocks: list[Block]) -> None:
        """In place."""
        measures = _measures(blocks)
        rows = np.flatnonzero(np.any([block.gaps for block in measures], axis=0))
        positions = _positions(self.quantiles, measures, rows)
        gaps = {j: np.flatnonzero(block.gaps[rows]) for j, block in enumerate(measures)}
        gaps = {j: places for j, places in gaps.items() if len(places)}
        for _ in range(SWEEPS):  # Gauss-Seidel, for rows with several gaps.
            for j, places in gaps.items():
                positions[places, j] = (positions[places] @ self.weights[j]).clip(-1, 1)
        for j, places in gaps.items():
            # A value that the column has, so that a scale of 1 to 5 keeps its five steps.
            known = _scale(self.quantiles[j])
            nearest = ((known[1:] + known[:-1]) / 2).searchsorted(positions[places, j])
            measures[j].numbers[rows[places], 0] = self.quantiles[j, nearest]


def _measures(blocks: list[Block]) -> list[Block]:
    return [block for block in blocks if block.kind in ("number", "date")]


def _scale(quantiles: np.ndarray) -> np.ndarray:
    """Their positions, with a mean of 0."""
    ranks = quantiles.searchsorted(quantiles) + quantiles.searchsorted(quantiles, "right")
    values = quantiles.clip(quantiles[1], quantiles[-2])
    positions = ranks / (4 * QUANTILES) + (values - values[0]) / (2 * np.ptp(values) or 1)
    return positions - positions.mean()


def _positions(quantiles: np.ndarray, measures: list[Block], rows: np.ndarray) -> np.ndarray:
    """(rows, columns), with 0 for a gap."""
    positions = np.zeros((len(rows), len(measures)))
    for j, block in enumerate(measures):
        found = np.interp(block.numbers[rows, 0], quantiles[j], _scale(quantiles[j]))
        positions[:, j] = np.where(block.gaps[rows], 0, found)
    return positions
