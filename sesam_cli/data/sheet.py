"""A CSV, TSV, xlsx or Parquet file as a grid of text, with every row that it has."""

import csv
import io
import logging
import unicodedata
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sesam_cli.data import limits
from sesam_cli.errors import InputError, suggest

Format = Literal["text", "xlsx", "parquet"]
SEPARATORS = ",;\t|"
HEADER_WITHIN = 100  # rows
_COMPRESSED = (b"\x1f\x8b", b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")  # gz, bz2, xz, zst


@dataclass(frozen=True)
class Sheet:
    path: Path
    format: Format
    columns: list[Any]  # Arrow arrays of text, all of one length, with "" for an empty cell.
    header_row: int
    row_lengths: np.ndarray | None = None  # Of a text file, where they can reveal a slip.
    separator: str = ","
    line_end: str = "\n"
    encoding: str = "utf-8"
    worksheet: str | None = None
    worksheet_part: str = ""  # Its file inside the workbook.
    typed: Any = None  # A Parquet file's own table.

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])


def folded(text: str) -> str:
    """Equal for texts that differ only in case, spacing or how their accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).strip("\ufeff\u200b").split()).casefold()


def read_sheet(
    path: Path, names: Collection[str], encoding: str | None = None, worksheet: str | None = None
) -> Sheet:
    """`names` are columns that should be there. They reveal the header, separator and worksheet."""
    try:
        with path.open("rb") as file:
            too_large = path.stat().st_size > limits.FILE_BYTES
            content = b"" if too_large else file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if too_large or len(content) > limits.FILE_BYTES:
        raise InputError(f"{path} is over {limits.FILE_BYTES / 1e9} GB, which is the limit.")
    wanted = {folded(name) for name in names}
    if content.startswith(b"PK\3\4"):
        return _read_workbook(path, content, wanted, worksheet)
    if content.startswith(b"PAR1") and (content.endswith(b"PAR1") or path.suffix == ".parquet"):
        return _read_parquet(path, content)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or password-protected workbook. Save it as plain xlsx.")
    if content.startswith(_COMPRESSED):
        raise InputError(f"{path} is compressed. Unpack it first.")
    return _read_text(path, content, wanted, encoding)


def _header(rows: Iterable[Sequence[str]], wanted: set[str]) -> tuple[tuple[int, ...], int]:
    """How well the rows read as a table with the wanted names, and the index of its header."""
    top = list(islice(rows, HEADER_WITHIN)) or [[]]
    found = [len(wanted.intersection(map(folded, row))) for row in top]
    filled = [sum(bool(cell.strip()) for cell in row) for row in top]
    candidates = [index for index, count in enumerate(found) if count == max(found)]
    # A title is shorter than the header, which may itself leave its corner blank.
    fullest = max(filled[index] for index in candidates)
    index = next(i for i in candidates if filled[i] >= min(fullest, max(2, fullest - 1)))
    width = len(top[index])
    alike = sum(len(row) == width > 1 for row in top)
    return (found[index] * (filled[index] > 1), alike, filled[index], found[index]), index


def _grid(path: Path, rows: Iterator[Sequence[str]]) -> tuple[list[Any], np.ndarray]:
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


def _read_text(path: Path, content: bytes, wanted: set[str], encoding: str | None) -> Sheet:
    content, encoding = _as_utf8(path, content, encoding)
    if b"\0" in content:
        raise InputError(
            f"{path} holds NUL bytes, so it is not a text table, nor is it xlsx or Parquet. "
            "If it is UTF-16 text, add --encoding utf-16-le."
        )

    def reader(data: bytes, separator: str, strict: bool = False) -> Any:
        lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", "ignore", newline="")
        # Writers that put a space before an opening quote still mean it as one.
        spaced = (
            f'{separator} "'.encode() in data[:100_000]
            and f'{separator}"'.encode() not in data[:100_000]
        )
        return csv.reader(lines, delimiter=separator, strict=strict, skipinitialspace=spaced)

    csv.field_size_limit(2**31 - 1)
    # The right separator is the one that makes the wanted names cells of their own.
    headers = {mark: _header(reader(content[:1_000_000], mark), wanted) for mark in SEPARATORS}
    separator = max(headers, key=lambda mark: headers[mark][0])
    line_ends = content.count(b"\n")
    if b'"' not in content:
        limits.check_size(path, line_ends - HEADER_WITHIN, headers[separator][0][2])
    rows = _whole_rows(path, reader(content, separator), reader(content, separator, True))
    columns, lengths = _grid(path, rows)
    line_end = "\r\n" if b"\r\n" in content[:100_000] else "\n"
    return Sheet(
        path, "text", columns, headers[separator][1], lengths, separator, line_end, encoding
    )


def _whole_rows(path: Path, lenient: Any, strict: Any) -> Iterator[list[str]]:
    """A stray quote is forgiven within one line; across lines, it would swallow other rows."""
    line, checked = 0, 0
    for index, row in enumerate(lenient):
        if lenient.line_num > line + 1:
            while checked <= index:
                checked += 1
                try:
                    next(strict, None)
                except csv.Error as error:
                    if checked > index:
                        raise InputError(
                            f'{path}, line {line + 1}: a quote (") is not closed.'
                        ) from error
        line = lenient.line_num
        yield row


def _as_utf8(path: Path, content: bytes, encoding: str | None) -> tuple[bytes, str]:
    from bs4 import UnicodeDammit

    if encoding:
        try:
            text = content.decode(encoding)
        except (LookupError, ValueError) as error:
            raise InputError(f"Cannot read {path} as {encoding}: {error}") from error
    else:
        logging.getLogger("bs4.dammit").disabled = True  # Its one warning is our error below.
        decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
        if decoded.contains_replacement_characters and decoded.unicode_markup:
            raise InputError(f"{path} is in an unknown encoding. Name it with --encoding.")
        text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if content.startswith(b"\xef\xbb\xbf"):
        encoding = "utf-8-sig"
    elif content.startswith((b"\xff\xfe", b"\xfe\xff")) and "16" in encoding:
        encoding = "utf-16"  # These two names write the byte-order mark back.
    return text.removeprefix("\ufeff").rstrip("\x1a").encode(errors="replace"), encoding


@contextmanager
def reading_as(path: Path, kind: str) -> Iterator[None]:
    """The libraries that read these formats fail in too many ways to list."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path} is not a readable {kind} ({str(error)[:200]}).") from error


def _read_workbook(path: Path, content: bytes, wanted: set[str], worksheet: str | None) -> Sheet:
    import openpyxl

    def rows(title: str) -> Iterator[list[str]]:
        book[title].reset_dimensions()  # Some programs state them wrongly.
        for row in book[title].iter_rows(values_only=True):
            cells = ["" if value is None else str(value) for value in row]
            while cells and not cells[-1]:  # Formatting alone can stretch a row.
                cells.pop()
            yield cells

    with reading_as(path, "xlsx workbook"):
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if sum(part.file_size for part in parts) > limits.WORKBOOK_BYTES:
            raise InputError(
                f"{path} unzips to over {limits.WORKBOOK_BYTES // 10**6} MB, which is the limit. "
                "Save it as CSV."
            )
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        titles = [sheet.title for sheet in book.worksheets]
        if worksheet is not None and worksheet not in titles:
            raise InputError(f"{path} has no sheet '{worksheet}'. {suggest(worksheet, titles)}")
        headers = {t: _header(rows(t), wanted) for t in ([worksheet] if worksheet else titles)}
        title = max(headers, key=lambda t: headers[t][0])
        columns, part = _grid(path, rows(title))[0], book[title]._worksheet_path
        return Sheet(path, "xlsx", columns, headers[title][1], worksheet=title, worksheet_part=part)


def _read_parquet(path: Path, content: bytes) -> Sheet:
    import pyarrow.parquet as pq

    with reading_as(path, "Parquet file"):
        file = pq.ParquetFile(pa.BufferReader(content))
        facts = file.metadata
        groups = [facts.row_group(index) for index in range(facts.num_row_groups)]
        limits.check_size(path, sum(group.num_rows for group in groups), facts.num_columns)
        batches, size = [], 0
        for batch in file.iter_batches(1024):  # One long text, repeated, takes no room on disk.
            batches.append(batch)
            size += batch.nbytes
            if size > limits.FILE_BYTES:
                raise InputError(f"{path} unpacks to over {limits.FILE_BYTES / 1e9} GB, the limit.")
        table = pa.Table.from_batches(batches, file.schema_arrow)
        table.validate(full=True)
        if not table.num_columns:
            raise InputError(f"{path} is empty.")
        columns = [
            pa.concat_arrays([pa.array([name]), *as_text(values).chunks])
            for name, values in zip(table.column_names, table.columns, strict=True)
        ]
        return Sheet(path, "parquet", columns, 0, typed=table)


def as_text(values: Any) -> Any:
    """A typed Arrow column as text, with "" for null and NaN."""
    try:
        text = values.cast(pa.string())
    except pa.ArrowException:  # Lists, structs and raw bytes.
        cells = [None if value is None else str(value) for value in values.to_pylist()]
        text = pa.chunked_array([cells], pa.string())
    return pc.if_else(values.is_null(nan_is_null=True), "", text)
