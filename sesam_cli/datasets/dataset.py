"""A fully labelled dataset, ready for an experiment."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from sesam_cli.datasets.download import Progress, fetch, no_progress
from sesam_cli.datasets.registry import source
from sesam_cli.features.blocks import Features

if TYPE_CHECKING:
    from sesam_cli.datasets.typed_table import TypedTable

Rows = Features | np.ndarray


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    features: np.ndarray  # float64 (rows, features), not yet scaled
    labels: np.ndarray  # int64 (rows,), indexing `classes`
    classes: tuple[str, ...]
    notes: tuple[str, ...] = ()  # What was done to a user's file on the way.
    source: str = ""
    sha256: str = ""  # Of each of its files.
    graph: sparse.csr_array | None = None
    table: TypedTable | None = None  # What the features were made from, unless plain numbers.

    @cached_property
    def fingerprint(self) -> str:
        """Of the parsed numbers, so that it does not depend on the file's path or format."""
        numbers, texts = self.table.content() if self.table else (self.features, b"")
        digest = hashlib.sha256(repr(numbers.shape).encode())
        digest.update(np.ascontiguousarray(numbers, "<f8").ravel().data)
        digest.update(np.ascontiguousarray(self.labels, "<i8").data)
        digest.update(texts)
        if self.graph is not None:
            edges = self.graph.sorted_indices().tocoo()
            digest.update(np.array([edges.row, edges.col, edges.data], "<f8").tobytes())
        return digest.hexdigest()

    def parted(self, test: np.ndarray) -> tuple[Rows, Rows | None]:
        """The features of the rows that a method sees, and of the `test` rows if there are any."""
        if not len(test):
            return self.table.features if self.table else self.features, None
        seen = np.delete(np.arange(len(self.labels)), test)
        if self.table:
            return self.table.parted(seen, test)
        return self.features[seen], self.features[test]


def load_registered(name: str, data_dir: Path, progress: Progress = no_progress) -> Dataset:
    entry = source(name)
    assert entry.parse is not None
    features, row_classes = entry.parse(*(fetch(f, data_dir / name, progress) for f in entry.files))
    classes, labels = np.unique(row_classes, return_inverse=True)
    return Dataset(
        name,
        np.ascontiguousarray(features, float),
        labels,
        tuple(map(str, classes)),
        source=" ".join(remote.urls[0] for remote in entry.files) or entry.credit,
        sha256=" ".join(remote.sha256 for remote in entry.files),
    )
