"""What the user should do next: labels to check, and rows to label."""

import numpy as np

from sesam_cli.data.scaling import outlier_bounds, within
from sesam_cli.methods.auto.views import principal_components
from sesam_cli.methods.prediction import HeldOut, Prediction

POOL, UNCERTAIN_SHARE = 5000, 0.15
DOUBT_ODDS = 10  # A label is doubted if another class is this many times as likely.


def doubtful_labels(labels: np.ndarray, held_out: HeldOut) -> list[tuple[int, int]]:
    """(row, likelier class) for given labels that the other rows contradict, worst first."""
    chances = held_out.prediction.probabilities
    own = chances[np.arange(len(chances)), labels[held_out.rows]]
    odds = np.where(chances.max(axis=1) > 0.5, chances.max(axis=1) / (own + 1e-9), 0)
    worst = np.argsort(-odds, kind="stable")[: np.sum(odds > DOUBT_ODDS)]
    return [(int(held_out.rows[i]), int(held_out.prediction.labels[i])) for i in worst]


def overview(features: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Some rows in a few dimensions, in which distances roughly mean likeness."""
    return principal_components(within(outlier_bounds(features[rows]), features[rows]), 20)


def rows_to_label(
    features: np.ndarray, labels: np.ndarray, prediction: Prediction, count: int, seed: int
) -> np.ndarray:
    """Uncertain rows that are typical of the uncertain ones, and unlike each other.

    The closest calls alone would be outliers or near copies, and did no better than chance. So
    each pick is the row that most shortens the uncertain rows' distances to their nearest pick.
    """
    free = np.random.default_rng(seed).permutation(np.flatnonzero(labels < 0))[:POOL]
    top_two = np.sort(prediction.probabilities[free], axis=1)[:, -2:]
    n_uncertain = max(count, int(UNCERTAIN_SHARE * len(free)))
    uncertain = np.argsort(top_two[:, 1] - top_two[:, 0], kind="stable")[:n_uncertain]
    points = overview(features, free)[uncertain].astype(float)
    norms = (points**2).sum(axis=1)
    distances = np.sqrt((norms[:, None] + norms - 2 * points @ points.T).clip(0))
    nearest = distances.max(axis=0)
    picks: list[int] = []
    for _ in range(min(count, len(points))):
        gains = np.maximum(nearest - distances, 0).sum(axis=1)
        gains[picks] = -1
        picks.append(int(gains.argmax()))
        nearest = np.minimum(nearest, distances[picks[-1]])
    return free[uncertain[picks]]
