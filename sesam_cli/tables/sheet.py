"""A file of any format as a grid, with every row that it has."""

import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sesam_cli.errors import InputError
from sesam_cli.tables import limits

Format = Literal["text", "xlsx", "parquet"]
HEADER_WITHIN = 100  # rows
UNKNOWN_FORMAT = (
    "{} is in an unknown format: it is not a text table (plain or compressed), xlsx or Parquet."
)


@dataclass(frozen=True)
class Sheet:
    path: Path
    format: Format
    texts: list[Any]  # Arrow arrays of one length, with "" for an empty cell; none for Parquet.
    header_row: int
    row_lengths: np.ndarray | None = None  # Of a text file, where they can reveal a slip.
    separator: str = ","
    line_end: str = "\n"
    encoding: str = "utf-8"
    worksheet: str | None = None
    worksheet_part: str = ""  # Its file inside the workbook.
    content: bytes = b""  # The workbook as it was read.
    typed: Any = None  # A Parquet file's own table.
    values: Sequence[Any] = ()  # A workbook's numbers and dates, beside their `texts`.
    uncomputed: dict[int, list[int]] = field(default_factory=dict)  # Formulas' rows, by column.

    @property
    def n_rows(self) -> int:
        return len(self.texts[0]) if self.texts else 1 + self.typed.num_rows

    @property
    def header(self) -> list[str]:
        return [text[self.header_row].as_py() for text in self.texts] or self.typed.column_names

    def text(self, index: int) -> Any:
        """A column, with every row."""
        if self.texts:
            return self.texts[index]
        name, values = self.typed.field(index).name, self.typed.column(index)
        return pa.concat_arrays([pa.array([name]), as_text(values.combine_chunks())])

    @cached_property
    def columns(self) -> list[Any]:
        return [self.text(index) for index in range(len(self.header))]


def as_text(values: Any) -> Any:
    """A typed Arrow array as text, with "" for null and NaN."""
    if pa.types.is_string(values.type) and not values.null_count:
        return values
    try:
        if pa.types.is_duration(values.type):  # Arrow would give a bare count of ticks.
            raise pa.ArrowInvalid
        text = values.cast(pa.string())
    except pa.ArrowException:  # Lists, structs and raw bytes.
        text = pa.array([cell_text(value) for value in values.to_pylist()], pa.string())
    return pc.if_else(values.is_null(nan_is_null=True), "", text)


def cell_text(value: Any) -> str:
    """As a spreadsheet shows it."""
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e18:
        return str(int(value))
    return "" if value is None else str(value)


def folded(text: str) -> str:
    """Equal for texts that differ only in case, spacing or how their accents are stored."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).strip("\ufeff\u200b")
    return " ".join(text.split()).casefold()


def find_header(rows: Iterable[Sequence[str]], wanted: set[str]) -> tuple[tuple[int, ...], int]:
    """How well the rows read as a table with the wanted names, and the index of its header."""
    top = list(islice(rows, HEADER_WITHIN)) or [[]]
    found = [len(wanted.intersection(map(folded, row))) for row in top]
    filled = [sum(bool(cell.strip()) for cell in row) for row in top]
    candidates = [index for index, count in enumerate(found) if count == max(found)]
    # A title is shorter than the header, which may itself leave its corner blank.
    fullest = max(filled[index] for index in candidates)
    index = next(i for i in candidates if filled[i] >= min(fullest, max(2, fullest - 1)))
    # Of two rows of headings, which share a merged cell, the lower names each column.
    if found[index] and index + 1 in candidates and filled[index + 1] > filled[index]:
        index += 1
    width = len(top[index])
    alike = sum(len(row) == width > 1 for row in top)
    return (found[index] * (filled[index] > 1), alike, filled[index], found[index]), index


def as_grid(path: Path, rows: Iterator[Sequence[str]]) -> tuple[list[Any], np.ndarray]:
    """The columns, and the number of cells that each row came with."""
    blocks, width = [], 0
    lengths: list[int] = []
    while block := list(islice(rows, 1000)):
        lengths += map(len, block)
        width = max(width, *map(len, block))
        limits.check_size(path, len(lengths) - HEADER_WITHIN, width)
        cells = [pa.array(column, pa.string()) for column in zip_longest(*block, fillvalue="")]
        blocks.append((len(block), cells))
    if not width:
        raise InputError(f"{path} is empty.")
    columns = [
        pa.concat_arrays([c[i] if i < len(c) else pa.repeat("", n) for n, c in blocks])
        for i in range(width)
    ]
    return columns, np.array(lengths)


@contextmanager
def reading_as(path: Path, kind: str) -> Iterator[None]:
    """The libraries that read these formats fail in too many ways to list."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        raise InputError(f"{path} is not a readable {kind} ({str(error)[:200]}).") from error
