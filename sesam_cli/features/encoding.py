"""The encoders of a first table, kept to read new rows in the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from pkgutil import resolve_name
from typing import Any

import numpy as np

from sesam_cli.errors import InputError, listing
from sesam_cli.features.blocks import Block, Features
from sesam_cli.features.encoder import STRANGE, Encoder
from sesam_cli.features.imputation import Imputer
from sesam_cli.tables.column import Column
from sesam_cli.tables.reading import Reading

ENCODERS = {
    "vector": "vector:VectorEncoder",
    "number": "number:NumberEncoder",
    "band": "band:BandEncoder",
    "date": "date:DateEncoder",
    "choices": "choices:ChoicesEncoder",
    "category": "category:CategoryEncoder",
    "text": "text:TextEncoder",
}
FEW_ROWS = 2  # So few strange rows may be all that a file has, and are never refused.


def encoder_class(name: str) -> type[Encoder]:
    """Imported late, so that a table with no text loads nothing for it."""
    return resolve_name(f"sesam_cli.features.{ENCODERS[name]}")


@dataclass(frozen=True, eq=False)
class Encoding:
    encoders: tuple[Encoder, ...]
    missing: tuple[str, ...] = ()
    imputer: Imputer | None = None

    @property
    def column_names(self) -> list[str]:
        return list(dict.fromkeys(encoder.column for encoder in self.encoders))

    @property
    def width(self) -> int:
        return sum(encoder.width for encoder in self.encoders)

    def encode(self, columns: Mapping[str, Column], reading: Reading) -> Features:
        """New rows. A column that is mostly strange is refused, unless the user named its kind."""
        blocks: list[Block] = []
        counts = {}
        for name, group in groupby(self.encoders, lambda encoder: encoder.column):
            column, encoders = columns[name], list(group)
            read = [encoder.encode(column, reading) for encoder in encoders]
            blocks += [block for some in read for block in some]
            is_strange = _strange_rows(encoders, [some[0] for some in read])
            if not column.kind:
                _refuse_if_changed(column, encoders[0], is_strange, read[0][0].gaps)
            if is_strange.any():
                counts[name] = int(is_strange.sum())
        self.fill_gaps(blocks)
        notes = gap_notes(blocks)
        if counts:
            cells = listing(f"{count:,} in {name}" for name, count in counts.items())
            notes.append(f"Cells unlike any that the model has seen: {cells}.")
        return Features(len(blocks[0].gaps), blocks, self, remarks=notes)

    def fill_gaps(self, blocks: list[Block]) -> None:
        if self.imputer:
            self.imputer.fill(blocks)

    def dump(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """As what JSON can hold, and named arrays."""
        described = []
        arrays: dict[str, np.ndarray] = {}
        for index, encoder in enumerate(self.encoders):
            own = encoder.arrays()
            fields = encoder.model_dump(mode="json", exclude=set(own))
            described.append({"encoder": encoder.name, **fields})
            arrays |= {f"{index}.{name}": array for name, array in own.items()}
        if self.imputer:
            arrays |= {f"imputer.{name}": array for name, array in asdict(self.imputer).items()}
        return {"encoders": described, "missing": list(self.missing)}, arrays

    @classmethod
    def load(cls, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Encoding:
        """Raises ValueError, KeyError or TypeError if they are not what `dump` gives."""
        parts: dict[str, dict[str, np.ndarray]] = {}
        for key, array in arrays.items():
            owner, _, name = key.partition(".")
            parts.setdefault(owner, {})[name] = array
        encoders = []
        for index, described in enumerate(description["encoders"]):
            fields = {**described, **parts.get(str(index), {})}
            encoders.append(encoder_class(fields.pop("encoder")).model_validate(fields))
        imputer = Imputer(**parts["imputer"]) if "imputer" in parts else None
        n_measures = sum(hasattr(encoder, "fill") for encoder in encoders)
        if not encoders or (imputer and not imputer.suits(n_measures)):
            raise ValueError("its columns do not fit together")
        return cls(tuple(encoders), tuple(map(str, description["missing"])), imputer)

    @classmethod
    def from_format_1(cls, columns: Sequence[Mapping[str, Any]]) -> Encoding:
        """Such a model knows no units, flags or ranges, and fills gaps with the median."""
        kept = {"number": ["mark", "fill"], "date": ["order", "fill"], "category": ["levels"]}
        encoders = [
            {"encoder": column["kind"], "column": column["name"]}
            | {field: column[field] for field in kept[column["kind"]]}
            | ({"is_complete": False} if column["kind"] == "category" else {})
            for column in columns
        ]
        return cls.load({"encoders": encoders, "missing": []}, {})


def gap_notes(blocks: Sequence[Block]) -> list[str]:
    gaps = {b.column: int(b.gaps.sum()) for b in blocks if b.kind in ("number", "date", "vector")}
    counts = listing(f"{count:,} in {name}" for name, count in gaps.items() if count)
    total = sum(gaps.values())
    return [f"Filled {total:,} gap{'s' * (total > 1)} with an estimate: {counts}."] if total else []


def _strange_rows(encoders: Sequence[Encoder], blocks: Sequence[Block]) -> np.ndarray:
    """The cells that none of a column's encoders finds familiar. A later date is to be expected."""
    return np.all(
        [
            (block.strangeness > STRANGE) & (block.gaps | (not encoder.drifts))
            for encoder, block in zip(encoders, blocks, strict=True)
        ],
        axis=0,
    )


def _refuse_if_changed(
    column: Column, encoder: Encoder, is_strange: np.ndarray, gaps: np.ndarray
) -> None:
    n_filled = np.sum(~column.is_gap)
    if is_strange.sum() > max(FEW_ROWS, n_filled / 2):
        examples = column.text.filter(is_strange).unique()[:3].to_pylist()
        problem = f"has mostly such cells as {listing(repr(text[:60]) for text in examples)}"
    elif gaps.all() and len(gaps) > FEW_ROWS and not encoder.expects_gaps:
        problem = "is empty"
    else:
        return
    kind = {"band": "number", "choices": "category", "vector": "number"}.get(encoder.name)
    raise InputError(
        f"The column '{column.name}' {problem}, but the model was made from {encoder.recall()}. "
        f"Write it as it was then, or add --column '{column.name}={kind or encoder.name}' to "
        "take it as it is, at a lower confidence."
    )
