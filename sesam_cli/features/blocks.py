"""Features, as named blocks of numbers."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

if TYPE_CHECKING:
    from sesam_cli.features.encoding import Encoding

Kind = Literal["number", "date", "category", "text", "vector"]


@dataclass(eq=False)
class Block:
    """What one column says in one way. A number with blanks also gives a block of categories."""

    column: str
    kind: Kind
    numbers: np.ndarray  # (rows, width), all finite.
    gaps: np.ndarray  # The rows that have no value here.
    strangeness: np.ndarray  # From 0 to 1: how unlike the first table's cells a new row's is.
    codes: np.ndarray | None = None  # Each row's level, or -1 if it is blank or new.
    is_flag: bool = False  # It marks a number's scattered gaps, which are often mere noise.

    @property
    def width(self) -> int:
        return self.numbers.shape[1]

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            numbers=self.numbers[rows],
            gaps=self.gaps[rows],
            strangeness=self.strangeness[rows],
            codes=None if self.codes is None else self.codes[rows],
        )


@dataclass(eq=False)
class Features:
    n_rows: int
    blocks: list[Block]
    encoding: Encoding
    left_out: dict[str, str] = field(default_factory=dict)  # Each such column, and why.
    remarks: list[str] = field(default_factory=list)

    def notes(self) -> list[str]:
        """What was decided, column by column."""
        return self.remarks

    def take(self, rows: np.ndarray) -> Features:
        """Of some rows, given by their positions."""
        return replace(self, n_rows=len(rows), blocks=[block.take(rows) for block in self.blocks])

    def only(self, *kinds: Kind) -> Features:
        return replace(self, blocks=[block for block in self.blocks if block.kind in kinds])

    def without(self, *kinds: Kind) -> Features:
        return replace(self, blocks=[block for block in self.blocks if block.kind not in kinds])

    @property
    def column_names(self) -> list[str]:
        return list(dict.fromkeys(block.column for block in self.blocks))

    @property
    def slices(self) -> list[slice]:
        """Each block's place in `matrix`."""
        ends = accumulate((block.width for block in self.blocks), initial=0)
        return [slice(*pair) for pair in pairwise(ends)]

    @property
    def kinds(self) -> np.ndarray:
        """Of each column of `matrix`."""
        return np.array([block.kind for block in self.blocks for _ in range(block.width)], str)

    @property
    def is_flag(self) -> np.ndarray:
        """Of each column of `matrix`."""
        return np.array([block.is_flag for block in self.blocks for _ in range(block.width)], bool)

    @cached_property
    def matrix(self) -> np.ndarray:
        matrix = np.empty((self.n_rows, sum(block.width for block in self.blocks)))
        places = list(zip(self.blocks, self.slices, strict=True))
        for start in range(
            0, self.n_rows, 4096
        ):  # Rows that stay in the cache until they are full.
            for block, place in places:
                matrix[start : start + 4096, place] = block.numbers[start : start + 4096]
        for block, place in places:
            if block.numbers.dtype == matrix.dtype:
                block.numbers = matrix[:, place]  # So that a large table is not held twice.
        return matrix

    @property
    def gaps(self) -> np.ndarray:
        """(rows, blocks)"""
        return np.array([block.gaps for block in self.blocks], bool).reshape(-1, self.n_rows).T

    @property
    def strangeness(self) -> np.ndarray:
        """(rows, blocks)"""
        rows = [block.strangeness for block in self.blocks]
        return np.array(rows, np.float32).reshape(-1, self.n_rows).T

    @property
    def is_blank(self) -> np.ndarray:
        """Rows with no value in any column that is used."""
        return np.asarray(self.gaps.all(axis=1))
