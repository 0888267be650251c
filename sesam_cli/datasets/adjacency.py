"""A graph that someone else has made."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from sesam_cli.datasets.formats import load_numpy, stream_of, text_of, unpacked_name
from sesam_cli.errors import InputError


def read_graph(path: Path, n_rows: int) -> Any:
    """A sparse npz, a dense npy, Matrix Market, or lines of two rows and perhaps a weight."""
    readers = {".npz": sparse.load_npz, ".npy": load_numpy, ".mtx": _matrix_market}
    if reader := readers.get(unpacked_name(path).suffix.lower()):
        return reader(path)
    # Without a header, which starts with a letter.
    text = re.sub(r"\A\s*[^\W\d].*", "", re.sub('[,;"]', " ", text_of(path)))
    edges = np.loadtxt(text.splitlines(), ndmin=2) if text.strip() else np.empty((0, 0))
    ends = edges[:, :2]
    if edges.shape[1] not in (2, 3) or not np.isin(ends, np.arange(n_rows)).all():
        raise InputError(
            f"expected lines of two rows, from 0 to {n_rows - 1}, and perhaps a weight."
        )
    ends, first = np.unique(ends.astype(int), axis=0, return_index=True)
    weights = edges[first, 2] if edges.shape[1] == 3 else np.ones(len(ends))
    return sparse.coo_array((weights, tuple(ends.T)), shape=(n_rows, n_rows))


def _matrix_market(path: Path) -> Any:
    from scipy.io import mmread

    return mmread(stream_of(path), spmatrix=False)


def as_adjacency(matrix: Any, n_rows: int) -> sparse.csr_array:
    """Someone else's graph, without self-loops, and with the larger weight of each two-way pair."""
    edges = sparse.csr_array(matrix, dtype=float)
    if edges.shape != (n_rows, n_rows):
        raise InputError(f"the graph has shape {edges.shape}, but there are {n_rows:,} rows")
    edges.check_format()  # Compiled solvers would read beyond the arrays.
    if not (np.isfinite(edges.data) & (edges.data >= 0)).all():
        raise InputError("the graph has a weight that is negative, infinite or not a number")
    upper = sparse.triu(edges.maximum(edges.T), 1, format="csr")
    return upper + upper.T
