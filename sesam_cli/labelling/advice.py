"""What the user should do next: labels to check, and rows to label."""

import numpy as np

from sesam_cli.data.scaling import outlier_bounds, within
from sesam_cli.methods.auto.views import principal_components
from sesam_cli.methods.prediction import HeldOut, Prediction

CANDIDATES = 2000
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
    """Unlabelled rows that each stand for many uncertain ones, and for different ones.

    The most uncertain rows alone would be outliers, or near copies of each other. So each pick
    is the row that most shortens the uncertain rows' distances to their nearest labelled row.
    """
    rng = np.random.default_rng(seed)
    free = rng.permutation(np.flatnonzero(labels < 0))[:CANDIDATES]
    given = rng.permutation(np.flatnonzero(labels >= 0))[:CANDIDATES]
    top_two = np.sort(prediction.probabilities[free], axis=1)[:, -2:]
    doubt = ((1 - top_two[:, 1] + top_two[:, 0]) ** 2).astype(np.float32)
    points = overview(features, np.append(free, given))
    norms = (points**2).sum(axis=1)
    distances = np.sqrt(
        (norms[:, None] + norms[: len(free)] - 2 * points @ points[: len(free)].T).clip(0)
    )
    nearest, distances = distances[len(free) :].min(axis=0), distances[: len(free)]
    picks: list[int] = []
    for _ in range(min(count, len(free))):
        gains = (np.maximum(nearest - distances, 0) @ doubt + 1e-9) * doubt**0.5
        gains[picks] = -1
        picks.append(int(gains.argmax()))
        nearest = np.minimum(nearest, distances[picks[-1]])
    return free[picks]
