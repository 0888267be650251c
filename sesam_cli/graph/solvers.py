"""The two sparse linear solves that every propagation rule comes down to."""

import numpy as np
from scipy import sparse

from sesam_cli.jit import compiled

MAX_SWEEPS = 2000


def fixed_point(step: sparse.csr_array, source: np.ndarray) -> np.ndarray:
    """X = source + step @ X, for a contraction `step`, with nothing negative in either.

    Far from the labels X is tiny, so a tolerance on the whole matrix would mislabel those rows.
    Here nothing cancels, and Gauss-Seidel runs until every row has settled relative to its own
    size. That equals a direct solve, without the fill-in that makes one slow on kNN graphs.
    """
    solution = np.array(source, float, order="C")
    starts, columns = step.indptr.astype(np.int64), step.indices.astype(np.int32, copy=False)
    if _sweep(starts, columns, step.data.astype(float, copy=False), solution.copy(), solution):
        return solution
    from scipy.sparse.linalg import splu

    system = sparse.csc_array(sparse.eye_array(len(source)) - step)
    return splu(system, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve(source)


@compiled()
def _sweep(
    starts: np.ndarray, columns: np.ndarray, weights: np.ndarray, source: np.ndarray, x: np.ndarray
) -> bool:
    n_rows, width = x.shape
    for sweep in range(MAX_SWEEPS):
        settled = True
        for position in range(n_rows):
            row = n_rows - 1 - position if sweep % 2 else position
            size = growth = 0.0
            for c in range(width):
                value = source[row, c]
                for edge in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                    value += weights[edge] * x[np.uint32(columns[edge]), c]
                size += value
                growth += value - x[row, c]
                x[row, c] = value
            settled &= growth <= 1e-14 * size
        if settled:
            return True
    return False


def conjugate_gradients(system: sparse.csr_array, targets: np.ndarray) -> np.ndarray:
    """Solve a Laplacian-like system for each column. For rules whose scores do not fade."""
    from scipy.sparse.linalg import cg

    jacobi = sparse.diags_array(1 / system.diagonal())
    return np.column_stack([cg(system, column, rtol=1e-12, M=jacobi)[0] for column in targets.T])
