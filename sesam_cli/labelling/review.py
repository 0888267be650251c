"""Which predictions can be accepted, and the rows that a person should look at."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sesam_cli.render.tables import TextTable
from sesam_cli.tables.answers import content_columns
from sesam_cli.tables.table import Table

ACCURACY = 0.95  # Of the accepted rows together.
LEAST_CONFIDENCE = 0.8  # Of each, or many sure rows would carry some poor ones in with them.
SHOWN_COLUMNS, SHOWN_TEXT = 20, 300


class Triage(NamedTuple):
    """Of the rows that had no label."""

    accepted: np.ndarray
    doubtful: np.ndarray

    @classmethod
    def of(cls, confidence: np.ndarray, is_given: np.ndarray) -> Triage:
        rows = np.flatnonzero(~is_given)
        rows = rows[np.argsort(-confidence[rows], kind="stable")]
        means = np.cumsum(confidence[rows]) / np.arange(1, len(rows) + 1)
        is_sure = (means >= ACCURACY) & (confidence[rows] >= LEAST_CONFIDENCE)
        # Rows of one confidence go together, so that a filter on it gives the same rows.
        is_sure &= confidence[rows] > confidence[rows[~is_sure]].max(initial=0)
        return cls(rows[is_sure], rows[~is_sure])

    def describe(self, confidence: np.ndarray) -> str:
        if not len(self.accepted):
            return f"No prediction is sure enough to accept at about {ACCURACY:.0%} right."
        sure = confidence[self.accepted]
        return (
            f"{len(sure):,} prediction{'s' * (len(sure) > 1)} can be accepted, at about "
            f"{min(sure.mean(), 0.99):.0%} right "
            f"(confidence from {np.floor(100 * sure.min()) / 100:.2f}); "
            f"{len(self.doubtful):,} need{'s' * (len(self.doubtful) == 1)} a look."
        )


def contents(table: Table, target: str, rows: Iterable[int], caption: str) -> TextTable:
    names, rows = content_columns(table, target)[:SHOWN_COLUMNS], list(rows)
    columns = [table.cells(name).take(rows).to_pylist() for name in names]
    lines = [
        [str(number), *(text[:SHOWN_TEXT] + "…" * (len(text) > SHOWN_TEXT) for text in cells)]
        for number, *cells in zip(table.row_numbers(rows), *columns, strict=True)
    ]
    return TextTable("rows", caption, ["row", *names], lines, text_columns=1 + len(names))
