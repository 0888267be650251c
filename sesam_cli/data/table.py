"""The table within a sheet: its column names, and which of its rows are data."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from sesam_cli.data import cells
from sesam_cli.data.other_rows import other_rows
from sesam_cli.data.sheet import Sheet, folded, read_sheet
from sesam_cli.errors import InputError, listing, suggest


@dataclass(frozen=True)
class Table:
    sheet: Sheet
    names: list[str]  # One for each of the sheet's columns; distinct.
    rows: np.ndarray  # The sheet's data rows.
    notes: list[str]

    def as_typed(self, name: str) -> Any:
        return self.sheet.columns[self.names.index(name)].take(self.rows)

    def cells(self, name: str) -> Any:
        """A column's data cells, trimmed."""
        return pc.utf8_trim_whitespace(self.as_typed(name))

    def has(self, name: str) -> bool:
        return name in self.names or folded(name) in map(folded, self.names)

    def find(self, name: str) -> str:
        """The column that a user means by `name`."""
        return _find(self.sheet, self.names, name)

    def row_numbers(self, indices: Any) -> np.ndarray:
        """Data rows as a spreadsheet numbers them."""
        return self.rows[indices] + (self.sheet.format != "parquet")


def read_table(
    path: Path,
    wanted: Collection[str],
    target: str | None = None,
    encoding: str | None = None,
    worksheet: str | None = None,
) -> Table:
    """The one reader of users' tables. The header is the row that has the `wanted` names."""
    sheet = read_sheet(path, wanted, encoding, worksheet)
    header = [column[sheet.header_row].as_py().strip() for column in sheet.columns]
    names = _distinct(header)
    if target is not None:
        target = _find(sheet, names, target)
        if header.count(target) > 1:
            raise InputError(f"{path} has {header.count(target)} columns named '{target}'.")
    body = Table(sheet, names, np.arange(sheet.header_row + 1, sheet.n_rows), [])
    columns = {name: body.cells(name) for name in names}
    filled = np.sum([~cells.is_blank(column) for column in columns.values()], axis=0)
    if not np.any(filled):
        raise InputError(f"{path} has no rows below its header.")
    is_other = np.zeros(len(body.rows), bool)
    if sheet.format != "parquet":
        is_other = other_rows(columns, target, filled)
    data = np.flatnonzero((filled > 0) & ~is_other)
    if not len(data):
        raise InputError(f"{path} has no data rows.")
    _refuse_shifted_rows(body, header, columns, data)

    notes = []
    if is_other.any():
        numbers = listing(body.row_numbers(is_other))
        notes.append(f"Not data (totals, units, notes or a repeated header): row {numbers}.")
    if not sheet.encoding.lower().startswith(("utf", "ascii")) and encoding is None:
        notes.append(f"Read as {sheet.encoding}. If letters look wrong, name it with --encoding.")
    if sheet.worksheet:
        notes.append(f"Read the sheet '{sheet.worksheet}'.")
    return Table(sheet, names, body.rows[data], notes)


def _distinct(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for index, name in enumerate(header):
        while not name or name in names:
            name = f"{name} (column {index + 1})".lstrip()
        names[name] = None
    return list(names)


def _find(sheet: Sheet, names: list[str], name: str) -> str:
    if name in names:
        return name
    alike = [other for other in names if folded(other) == folded(name)]
    if len(alike) == 1:
        return alike[0]
    raise InputError(f"{sheet.path} has no column '{name}'. {suggest(name, names, 'Its columns')}")


def _refuse_shifted_rows(
    body: Table, header: list[str], columns: dict[str, Any], data: np.ndarray
) -> None:
    """An unquoted separator in a cell moves the row's later cells into the wrong columns."""
    named = max((index for index, text in enumerate(header) if text), default=0) + 1
    for name in body.names[named:] if body.sheet.format == "text" else ():
        stray = data[~cells.is_blank(columns[name])[data]]
        if len(stray):
            raise InputError(
                f"{body.sheet.path}, row {body.row_numbers(stray[0])}: more cells than the header "
                f"has names. Quote any cell that holds {body.sheet.separator!r}, "
                "or name the column."
            )
