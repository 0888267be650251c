"""Exact nearest neighbours, with equal distances settled by row index.

Float32 matrix products, of which symmetry saves half, find a shortlist for each row. Only the
shortlist is measured in float64. A bound on the products' rounding shows whether a row's
shortlist must hold its true neighbours; the few rows where it may not are searched again. So the
answer does not depend on the BLAS library or on the number of threads.
"""

from typing import NamedTuple

import numpy as np

from sesam_cli.errors import InputError
from sesam_cli.jit import compiled
from sesam_cli.machine import in_threads, limited_threads

SPARE = 12  # Candidates kept beyond the k wanted.
TILE = 768  # Rows per product.


class Neighbours(NamedTuple):
    """Each (rows, k), nearest first."""

    indices: np.ndarray
    distances: np.ndarray

    def first(self, k: int) -> Neighbours:
        return Neighbours(self.indices[:, :k], self.distances[:, :k])


def nearest_neighbours(points: np.ndarray, k: int, threads: int = 1) -> Neighbours:
    """The k nearest other rows of each row; `k` is below the number of rows."""
    n_rows = len(points)
    points, centred = in_float32(points)
    norms = np.einsum("ij,ij->i", centred, centred, dtype=float)
    # A product's estimate of a squared distance is off by at most slack[i] + slack[j].
    slack = (points.shape[1] + 16) * 2.0**-23 * norms + 1e-36
    floors = (norms - slack).astype(np.float32)
    found = Neighbours(np.empty((n_rows, k), np.int64), np.empty((n_rows, k)))

    def settle(rows: np.ndarray) -> None:
        unsure = _settle(points, rows, lower[rows], shortlist[rows], slack, False, *found)
        if len(unsure):
            every_bound = floors[unsure, None] + floors - 2 * (centred[unsure] @ centred.T)
            _settle(points, unsure, every_bound, np.arange(n_rows)[None], slack, True, *found)

    with limited_threads(1):
        lower, shortlist = _shortlists(centred, floors, min(k + SPARE, n_rows - 1), threads)
        n_chunks = max(threads, n_rows // TILE, n_rows**2 >> 24)
        in_threads(settle, np.array_split(np.arange(n_rows), n_chunks), threads)
    return found


def in_float32(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As they are, for measuring; and centred and scaled, for products."""
    if not max(points.max(), -points.min()) < 1e30:
        raise InputError("A feature is beyond 1e30, or is not a number. Scale the features first.")
    points = np.ascontiguousarray(points, np.float32)
    centred = points - points.mean(axis=0)
    # A power of two changes no comparison, and keeps the squares within float32's range.
    centred *= np.float32(2.0 ** -np.clip(np.frexp(max(centred.max(), -centred.min()))[1], -99, 99))
    return points, centred


def _shortlists(
    centred: np.ndarray, floors: np.ndarray, length: int, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the rows with the least lower bounds on squared distance, and those bounds."""
    n_rows = len(centred)
    lower = np.full((n_rows, length), np.inf, np.float32)
    shortlist = np.zeros((n_rows, length), np.int64)
    worst = np.full(n_rows, np.inf, np.float32)
    tile = min(TILE, max(64, n_rows // (2 * threads) + 1))
    starts = range(0, n_rows, tile)

    def offer(pair: tuple[int, int]) -> None:
        top, left = pair
        products = centred[top : top + tile] @ centred[left : left + tile].T
        _offer(products, top, left, floors, lower, shortlist, worst)

    # A round-robin: the tiles of one round share no row, so the threads need no lock.
    for turn in range(len(starts)):
        partners = ((start, starts[(turn - i) % len(starts)]) for i, start in enumerate(starts))
        in_threads(offer, [(top, left) for top, left in partners if top <= left], threads)
    return lower, shortlist


@compiled()
def _offer(
    products: np.ndarray,
    top: int,
    left: int,
    floors: np.ndarray,
    lower: np.ndarray,
    shortlist: np.ndarray,
    worst: np.ndarray,
) -> None:
    """Offer each pair in a tile of products to the sorted shortlists of both its rows."""
    width = products.shape[1]
    other_floors, other_worst = floors[left : left + width], worst[left : left + width]
    wanted = np.zeros(width + 8 - width % 8, np.uint8)
    words = wanted.view(np.uint64)
    for i in range(len(products)):
        row, bounds = top + i, products[i]
        floor, limit = floors[row], worst[row]
        for j in range(width):  # Vectorised; nearly every pair ends here.
            bounds[j] = floor + other_floors[j] - np.float32(2) * bounds[j]
            wanted[j] = (bounds[j] < limit) | (bounds[j] < other_worst[j])
        for word in range(len(words)):
            if words[word] == 0:
                continue
            for j in range(8 * word, 8 * word + 8):
                if wanted[j] and left + j > row:
                    for owner, other in ((row, left + j), (left + j, row)):
                        if bounds[j] < worst[owner]:
                            insert_sorted(lower, shortlist, owner, bounds[j], other)
                            worst[owner] = lower[owner, -1]


@compiled(inline="always")
def insert_sorted(
    values: np.ndarray, indices: np.ndarray, row: int, value: float, index: int
) -> None:
    """Insert into a sorted row, after its equals; the last entry drops out."""
    place = values.shape[1] - 1
    while place > 0 and values[row, place - 1] > value:
        values[row, place], indices[row, place] = values[row, place - 1], indices[row, place - 1]
        place -= 1
    values[row, place], indices[row, place] = value, index


@compiled()
def _settle(
    points: np.ndarray,
    rows: np.ndarray,
    lower: np.ndarray,
    candidates: np.ndarray,
    slack: np.ndarray,
    is_complete: bool,
    indices: np.ndarray,
    distances: np.ndarray,
) -> np.ndarray:
    """Measure the candidates that could be neighbours. Returns rows that need more candidates."""
    k = indices.shape[1]
    unsure = np.zeros(len(rows), np.bool_)
    upper, unused = np.empty((1, k)), np.empty((1, k), np.int64)
    for position, row in enumerate(rows):
        others, bounds = candidates[0 if is_complete else position], lower[position]
        upper[:] = np.inf
        for j in range(len(others)):
            bound = bounds[j] + 2 * (slack[row] + slack[others[j]])
            if bound < upper[0, -1] and others[j] != row:
                insert_sorted(upper, unused, 0, bound, j)
        reach = upper[0, -1]  # No neighbour is further than this.
        if not is_complete and bounds[-1] <= reach:
            unsure[position] = True
            continue
        distances[row] = np.inf
        for other in np.sort(others[bounds <= reach]):
            distance = exact_distance(points[row], points[other])
            if distance < distances[row, -1] and other != row:
                insert_sorted(distances, indices, row, distance, other)
    return rows[unsure]


@compiled(fastmath={"reassoc"})
def exact_distance(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += (np.float64(a[i]) - np.float64(b[i])) ** 2
    return np.sqrt(total)
