"""What `auto` learns from a table without any label. Cross-validation can therefore share it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sesam_cli.features.scaling import MinMax, outlier_bounds, within
from sesam_cli.graph.approximate import approximate_neighbours
from sesam_cli.graph.graphs import gaussian_knn
from sesam_cli.graph.propagation import symmetric_walk
from sesam_cli.learners.auto import constants as tuned
from sesam_cli.machine import in_threads


@dataclass(frozen=True)
class Views:
    """A node for each distinct row, so that copies do not crowd out a row's true neighbours."""

    node_of_row: np.ndarray
    plain: np.ndarray  # Scaled features, then their ranks.
    enriched: np.ndarray  # The mean of those two, its graph average, components and oddness.
    smoothed: np.ndarray  # That graph average.
    components: np.ndarray
    step: sparse.csr_array  # One step of that averaging.
    variances: np.ndarray  # Of the components; never quite 0.
    walk: sparse.csr_array  # D^-1/2 A D^-1/2 of the close neighbours.
    root_degree: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, threads: int, is_flag: np.ndarray | bool = False) -> Views:
        first_rows, node_of_row = _distinct_rows(features)
        distinct = features[first_rows]
        scaled = within(outlier_bounds(distinct), distinct)
        ranks = np.column_stack(in_threads(_mid_ranks, distinct.T, threads))
        ranks = MinMax.fit(ranks)(ranks)
        del distinct
        # Ranks tame skewed columns but close the gaps between clusters, so take half of each.
        blend = (scaled + ranks) / 2
        blend[:, np.flatnonzero(is_flag)] *= tuned.FLAG_WEIGHT
        spaces = _damp_coarse_columns(blend, ranks)
        wide, close = _graphs(spaces, threads)
        step = sparse.csr_array(sparse.diags_array(1 / wide.sum(axis=1)) @ wide, dtype=np.float32)
        components = principal_components(blend, tuned.COMPONENTS)
        smoothed = step @ (step @ blend)
        # Some classes, such as faults, have no place of their own: their rows are just unusual.
        oddness = np.linalg.norm(blend - smoothed, axis=1, keepdims=True)
        oddness = np.log(oddness + 0.1 * oddness.mean() + 1e-9)
        copies = [oddness] * (1 + blend.shape[1] // 10)  # So that trees often try it.
        enriched = np.hstack([blend, smoothed, components[:, : tuned.TREE_COMPONENTS], *copies])
        del smoothed
        return cls(
            node_of_row,
            plain=np.hstack([scaled, ranks]),
            enriched=enriched,
            smoothed=enriched[:, blend.shape[1] : 2 * blend.shape[1]],
            components=components,
            step=step,
            variances=_some(components).var(axis=0, dtype=float) + 1e-9,
            walk=sparse.csr_array(symmetric_walk(close), dtype=np.float32),
            root_degree=np.sqrt(close.sum(axis=1), dtype=np.float32)[:, None],
        )


def principal_components(points: np.ndarray, most: int) -> np.ndarray:
    centred = points - points.mean(axis=0, dtype=float).astype(np.float32)
    if len(centred) < centred.shape[1]:
        left, sizes, _ = np.linalg.svd(centred, full_matrices=False)
        return (left * sizes)[:, :most]
    axes = np.linalg.eigh((centred.T @ centred).astype(float))[1][:, ::-1][:, :most]
    return centred @ axes.astype(np.float32)


def _distinct_rows(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = np.ascontiguousarray(features + 0.0)  # Adding 0 turns -0.0 into 0.0.
    as_bytes = rows.view(np.dtype((np.void, rows.itemsize * rows.shape[1]))).ravel()
    return np.unique(as_bytes, return_index=True, return_inverse=True)[1:]


def _mid_ranks(column: np.ndarray) -> np.ndarray:
    _, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2).astype(np.float32)[inverse]


def _damp_coarse_columns(blend: np.ndarray, ranks: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """A column of a few values cuts a graph into islands, whether or not it matters.

    Such columns are halved in place, and a second space without them joins the islands up.
    Returns the spaces in which to find neighbours, with their weights.
    """
    is_coarse = np.array([len(np.unique(column)) <= tuned.FEW_VALUES for column in _some(ranks).T])
    spread = _some(blend).var(axis=0)
    if is_coarse.all() or spread[is_coarse].sum() <= 0.01 * spread.sum():
        return [(1.0, blend)]
    blend[:, is_coarse] /= 2
    return [(1.0, blend), (1 - is_coarse.mean(), blend[:, ~is_coarse])]


def _some(points: np.ndarray) -> np.ndarray:
    return points[:: 1 + len(points) // 20_000]


def _graphs(spaces: list[tuple[float, np.ndarray]], threads: int) -> list[sparse.csr_array]:
    """The wide and the close graph, each a weighted sum over the spaces."""
    n_nodes = len(spaces[0][1])
    if n_nodes == 1:
        return [sparse.eye_array(1, format="csr")] * 2
    k = min(tuned.NEIGHBOURS, int(n_nodes**0.5))
    found = [(weight, approximate_neighbours(space, k, threads)) for weight, space in spaces]
    return [
        sum(weight * gaussian_knn(neighbours.first(size)) for weight, neighbours in found)
        for size in (k, tuned.CLOSE_NEIGHBOURS)
    ]
