"""Which rows to have labelled next, from no labels or some."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from sesam_cli.evaluation.folds import capped
from sesam_cli.evaluation.prediction import margins
from sesam_cli.features.blocks import Features
from sesam_cli.learners import auto
from sesam_cli.learners.familiarity import bearings
from sesam_cli.seeds import Stream, generator

SAMPLE, SAMPLE_LABELS, POOL = 3000, 500, 1000  # Rows. These keep a choice under 0.1 s.
# Tuned for the F-measure after 20 and 40 answers.
FOCUS = 4  # The power of a row's rank in uncertainty that is its weight.
SURVEY = 10  # With fewer labels than this, uncertainty means little.
BEARING = 2  # What the axes that part the classes count for in distances, beside all axes' 1.
NOVELTY = 1.5  # How far classes with one label turn the search from close calls to new ground.


class Selector:
    """Works on a sample of the rows, with a quick fit, so that any table is as fast."""

    def __init__(self, features: Features, seed: int, threads: int) -> None:
        self.features, self.seed, self.threads = features, seed, threads
        self.rows = np.empty(0, int)  # The sample, in order.
        self._was_labelled = np.zeros(features.n_rows, bool)
        self._order = generator(seed, Stream.SAMPLE).permutation(features.n_rows)
        self._order = self._order[~features.is_blank[self._order]]
        self._learner: auto.Auto
        self._fitted: tuple[np.ndarray, np.ndarray] | None = None

    def suggest(self, labels: np.ndarray, n: int, skip: Collection[int] = ()) -> np.ndarray:
        is_settled = labels >= 0
        is_settled[list(skip)] = True
        free = self._free_rows(is_settled)
        if not len(free):
            return free
        self._cover(labels, free[: max(SAMPLE // 2, 2 * n)], free[: max(SAMPLE, 2 * n)])
        chances, free = self._chances(labels), free[np.isin(free, self.rows)]
        picks = _choose(
            self._learner.points,
            chances,
            labels[self.rows],
            np.searchsorted(self.rows, free),
            np.flatnonzero(is_settled[self.rows]),
            self._copies[self.rows],
            n,
        )
        return self.rows[picks]

    def suggest_from(
        self, labels: np.ndarray, n: int, points: np.ndarray, chances: np.ndarray
    ) -> np.ndarray:
        """The same without a fit of its own, where all rows have one already."""
        free, known = self._free_rows(labels >= 0)[:SAMPLE], np.flatnonzero(labels >= 0)
        known = known[capped(labels[known], SAMPLE, np.random.default_rng(self.seed))]
        return _choose(points, chances, labels, free, known, self._copies, n)

    def chances(self, labels: np.ndarray, row: int) -> np.ndarray:
        """(sample's rows, classes up to the last with a label). The sample will hold `row`."""
        self._cover(labels, np.array([row]), np.append(self._order[:SAMPLE], row))
        return self._chances(labels)

    @cached_property
    def _copies(self) -> np.ndarray:
        """A number for each row, which only rows with the same features share."""
        n_rows, plain = self.features.n_rows, self.features.without("text")
        parts = np.array_split(np.arange(n_rows), 1 + n_rows // 20_000)
        keys: list[Any] = [
            [hash(row.tobytes()) for part in parts for row in plain.take(part).matrix]
        ]
        keys += [block.codes for block in self.features.only("text").blocks]
        numbers = np.zeros(n_rows, int)
        for key in keys:
            codes = np.unique(key, return_inverse=True)[1]
            numbers = np.unique(numbers * len(codes) + codes, return_inverse=True)[1]
        return numbers

    def _free_rows(self, is_settled: np.ndarray) -> np.ndarray:
        """In random order, the rows that are neither settled nor copies of one that is."""
        is_known = np.zeros(len(is_settled), bool)
        is_known[self._copies[is_settled]] = True
        return self._order[~is_known[self._copies[self._order]]]

    def _cover(self, labels: np.ndarray, needed: np.ndarray, wanted: np.ndarray) -> None:
        """Draw a new sample, unless this one has the `needed` rows and every new label."""
        new_labels = np.flatnonzero((labels >= 0) & ~self._was_labelled)
        if np.isin(np.append(needed, new_labels), self.rows).all():
            return
        given = np.flatnonzero(labels >= 0)
        given = given[capped(labels[given], SAMPLE_LABELS, np.random.default_rng(self.seed))]
        self.rows, self._was_labelled, self._fitted = np.union1d(wanted, given), labels >= 0, None
        self._learner = auto.prepare(self.features.take(self.rows), self.threads)

    def _chances(self, labels: np.ndarray) -> np.ndarray:
        labels = labels[self.rows]
        if self._fitted is None or not np.array_equal(self._fitted[0], labels):
            taught = np.unique(labels[labels >= 0])
            chances = np.zeros((len(labels), labels.max() + 1))
            chances[:, taught] = 1
            if len(taught) > 1:
                numbered = np.where(labels >= 0, np.searchsorted(taught, labels), -1)
                fit = self._learner.fit(numbered, self.seed, validate=False)
                chances[:, taught] = fit.prediction.probabilities
            self._fitted = labels, chances
        return self._fitted[1]


def _choose(
    points: np.ndarray,
    chances: np.ndarray,
    labels: np.ndarray,
    free: np.ndarray,
    known: np.ndarray,
    copies: np.ndarray,
    n: int,
) -> np.ndarray:
    """Rows that stand for many uncertain ones, and are unlike the `known` rows and each other.

    The closest calls alone would be outliers or near copies, and would never find a missed class.
    So each pick is the row that most shortens the free rows' distances to their nearest label
    (greedy facility location), with the uncertain rows counting most.
    """
    if not len(free):
        return free
    counts = np.bincount(labels[labels >= 0])
    weights, stretch = np.ones(len(free)), np.ones(1, np.float32)
    if np.count_nonzero(counts) > 1 and counts.sum() >= SURVEY:
        weights, stretch = _weights(chances[free], counts), _stretch(points[free], chances[free])
    kept = np.argsort(-weights, kind="stable")[: max(POOL, 2 * n)]
    free, weights = free[kept], weights[kept].astype(np.float32)
    pool = points[free] * stretch
    distances = _distances(pool, pool)
    nearest = _distances(points[known] * stretch, pool).min(axis=0, initial=2 * distances.max())
    if np.count_nonzero(counts) == 1 and counts.sum() >= SURVEY:
        weights *= nearest**4  # A second class, if it is this rare, lies far from the first.
    is_open = np.ones(len(free), bool)
    picks: list[int] = []
    while len(picks) < n and is_open.any():
        gains = (np.maximum(nearest - distances, 0) @ weights + 1e-9) * weights ** (1 / FOCUS)
        pick = np.where(is_open, gains, -1).argmax()
        is_open &= copies[free] != copies[free[pick]]
        nearest = np.minimum(nearest, distances[pick])
        picks.append(free[pick])
    return np.array(picks, int)


def _weights(chances: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """While many classes have one label, others have none (Good and Turing): look everywhere."""
    ranks = np.argsort(np.argsort(-margins(chances), kind="stable"))
    novelty = min(1, NOVELTY * np.sum(counts == 1) / counts.sum())
    return ((ranks + 1) / len(ranks)) ** (FOCUS * (1 - novelty))


def _stretch(points: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """A factor for each axis, so that few answers are spent on covering columns of no use."""
    squares, variances = bearings(points, chances) ** 2, points.var(axis=0)
    return np.sqrt(1 + BEARING**2 * squares * variances.sum() / (squares @ variances + 1e-12))


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    squares = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T
    return np.sqrt(squares.clip(0), dtype=np.float32)
