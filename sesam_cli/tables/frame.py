"""A DataFrame or an array as a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from sesam_cli.errors import InputError
from sesam_cli.tables.reading import ColumnKind
from sesam_cli.tables.table import Columned, distinct_names


@dataclass(frozen=True)
class Frame(Columned):
    names: list[str]
    rows: Any  # A pandas DataFrame, or an array of numbers.

    @classmethod
    def of(cls, X: Any) -> Frame:
        if hasattr(X, "columns"):
            rows = X if hasattr(X, "iloc") else pa.table(X).to_pandas()
            names = distinct_names([str(name).strip() for name in rows.columns])
        else:
            rows = X.toarray() if hasattr(X, "toarray") else np.asarray(X)
            names = [f"x{index}" for index in range(rows.shape[-1] if rows.ndim else 0)]
        if rows.ndim != 2 or not all(rows.shape):
            raise InputError(f"X must have rows and columns, but has the shape {rows.shape}.")
        if isinstance(rows, np.ndarray) and rows.dtype.kind not in "biuf":
            import pandas as pd

            rows = pd.DataFrame(X)
        return cls(names, np.asfortranarray(rows, float) if isinstance(rows, np.ndarray) else rows)

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    @property
    def title(self) -> str:
        return "X"

    @property
    def kind_of_all(self) -> ColumnKind | None:
        """An array is a matrix that someone has already prepared."""
        return "number" if isinstance(self.rows, np.ndarray) else None

    def values(self, name: str) -> Any:
        if isinstance(self.rows, np.ndarray):
            return pa.array(self.rows[:, int(name[1:])])
        series = self.rows.iloc[:, self.names.index(name)]
        try:
            values = pa.array(series, from_pandas=True)
            if not isinstance(values.type, pa.ExtensionType):  # Periods and intervals.
                return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
        except pa.ArrowException, TypeError, OverflowError:  # Cells of several types.
            pass
        return pa.array(series.astype(object).map(str).mask(series.isna(), ""), pa.string())
