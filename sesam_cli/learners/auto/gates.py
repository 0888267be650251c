"""Which committees count, so that a useless comment column or a URL does no harm.

Committees that each know something of the classes agree about the unlabelled rows more than by
chance, and hundreds of rows show that clearly. Where two do not, one is probably guessing. Most
draws of weights then admit one side alone, and the held-out labels choose between the sides.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components

from sesam_cli.learners.auto import constants as tuned


def gates(
    opinions: Sequence[np.ndarray], n_columns: Sequence[float]
) -> tuple[np.ndarray, np.ndarray]:
    """Whom each draw admits (draws, committees), and the draw's log prior.

    `opinions` are the committees' log-odds (rows, classes). The sides take turns, however unlikely,
    so that each has enough draws if the labels should speak for it.
    """
    agree = np.eye(len(opinions), dtype=bool)
    for one, other in combinations(range(len(opinions)), 2):
        agree[one, other] = _agreement(opinions[one], opinions[other]) > tuned.AGREEMENT
    n_sides, side_of = connected_components(agree, directed=False)
    odds = np.bincount(side_of, n_columns) ** tuned.COLUMN_POWER
    odds = np.append(odds, tuned.ALL_ADMITTED * (odds.sum() - odds.max()))
    turns = np.arange(tuned.DRAWS * min(len(opinions), 3)) % (n_sides + (n_sides > 1))
    admitted = (turns[:, None] == side_of) | (turns[:, None] == n_sides)
    return admitted, np.log(odds[turns] / odds.max())


def _agreement(one: np.ndarray, other: np.ndarray) -> float:
    """Their covariance over the rows, in standard errors."""
    if not len(one):
        return np.inf
    one, other = (s - s.mean(axis=1, keepdims=True) for s in (one, other))
    products = np.einsum("ij,ij->i", one - one.mean(axis=0), other - other.mean(axis=0))
    return float(products.sum() / (np.linalg.norm(products) + 1e-9))
