"""How good the predictions probably are, judged from held-out labels.

The method's own probabilities say which mistakes to expect among the unlabelled rows. The held-out
labels show how many more, or fewer, it makes than it expects. That ratio carries over even when
the labelled rows were chosen for being hard, which a plain held-out score would not.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sesam_cli.evaluation.folds import capped, held_out_folds, is_quota
from sesam_cli.evaluation.prediction import Fit, HeldOut, Prediction, confusion
from sesam_cli.features.blocks import Block, Features
from sesam_cli.graph.propagation import normalised, one_hot
from sesam_cli.learners.familiarity import faded, with_record
from sesam_cli.learners.forest import grow_forest
from sesam_cli.learners.inputs import is_lookup

DRAWS = 1000
# Tuned for the interval score (Gneiting & Raftery 2007) on the development tables.
ROW_WORTH = 0.25  # Folds share most of their labels, and a chosen row depends on the earlier ones.
POOLED_ROWS, GUESS_ROWS = 3, 4  # What the method's expectations count for, in held-out rows.
SIZE_ROWS = 2.2  # What its idea of a class's size counts for, when the labels were a quota.
TILT = 0.7  # The mean power of a class's size by which that size is corrected.
SURPRISE = 0.03  # The share of rows that may be of any class, whatever the method expects.
REMOTE_UNSEEN = 0.5  # At most this share of the remote rows is lost, beyond their low confidence.
# The spread of the log of the full method's errors over a fold's; it fades past FEW_LABELS labels.
FOLD_SPREAD, FEW_LABELS = 0.28, 150
CHOSEN_SPREAD = 1  # A further one if the labels were spread on purpose, and so are unlike the rest.

BASELINE_ROWS, BASELINE_LABELS, BASELINE_CELLS = 1000, 50_000, 10_000_000
TEXT_AXES = 30  # Trees lose their way among the many small axes of a text.


class Estimate(NamedTuple):
    """A median and a 90% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: np.ndarray) -> Estimate:
        return cls(*np.quantile(draws, [0.5, 0.05, 0.95]).tolist())

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"


@dataclass(frozen=True)
class Quality:
    overall: Estimate  # The weighted F-measure on the unlabelled rows.
    per_class: list[Estimate | None]  # None for a class with no held-out label, or no prediction.


def estimate_quality(labels: np.ndarray, fit: Fit) -> Quality | None:
    """Draws plausible confusion matrices of the unlabelled rows, and scores each.

    If every row has a label, it is the quality to expect on more rows like them.
    """
    if not len(fit.held_out.rows):
        return None
    if not fit.is_calibrated:
        fit = _tempered(labels, fit)
    rng, n_classes = np.random.default_rng(0), fit.prediction.probabilities.shape[1]
    rows = np.flatnonzero(labels < 0)
    answers = Prediction(*(part[rows] for part in fit.prediction))
    if not (answers.labels >= 0).any():
        rows, answers = fit.held_out
    expected = _expected(answers.probabilities, answers.labels)
    guessed = np.bincount(answers.labels % (n_classes + 1), minlength=n_classes + 1)
    # The unlabelled rows are a finite sample too.
    cells = _with_totals(expected * _surprises(labels, fit, expected, rng), guessed)
    cells = _with_totals(rng.gamma(cells), guessed)

    # Some rows may be of a class that has no label: remote ones above all.
    remote = 0 if fit.remote is None else fit.remote[rows] @ _guesses(answers.labels, n_classes)
    unseen = REMOTE_UNSEEN * rng.beta(0.5, 0.5, (len(cells), 1)) * remote / guessed.clip(1)
    counts = np.unique(labels[labels >= 0], return_counts=True)[1]
    if (singletons := np.sum(counts == 1)) and not is_quota(counts):  # After Good and Turing.
        by_chance = rng.beta(ROW_WORTH * singletons, ROW_WORTH * counts.sum(), (len(cells), 1))
        unseen = unseen + (fit.exposure * by_chance - fit.missed).clip(0)
    cells *= 1 - unseen.clip(max=1)[:, None]

    sizes = cells.sum(axis=2)
    scores = 2 * np.diagonal(cells, axis1=1, axis2=2) / (sizes + guessed[:-1] + 1e-12)
    is_judged = np.isin(np.arange(n_classes), labels[fit.held_out.rows]) & (guessed[:-1] > 0)
    return Quality(
        Estimate.of((scores * sizes).sum(axis=1) / len(rows)),
        [Estimate.of(scores[:, c]) if is_judged[c] else None for c in range(n_classes)],
    )


def _tempered(labels: np.ndarray, fit: Fit) -> Fit:
    """Fades the probabilities to what the held-out labels bear out.

    A method that is always sure expects no mistakes, and no ratio of that could correct it.
    """
    rows, (guesses, chances) = fit.held_out
    is_reached = guesses >= 0
    tested = rows[is_reached]
    skill = with_record(np.zeros(len(labels)), tested, chances[is_reached], labels[tested])
    return fit._replace(
        prediction=Prediction(fit.prediction.labels, faded(fit.prediction.probabilities, skill)),
        held_out=HeldOut(rows, Prediction(guesses, faded(chances, skill[rows]))),
    )


def _surprises(
    labels: np.ndarray, fit: Fit, expected: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """[draw, true class, guess]: how many times the expected rows are really there.

    Counts are Poisson, with gamma factors shared by all mistakes, by a class, and by one cell.
    """
    n_classes, truth = len(expected), labels[fit.held_out.rows]
    guesses, chances = fit.held_out.prediction
    observed = ROW_WORTH * confusion(truth, guesses, n_classes)
    by_quota = is_quota(np.unique(labels[labels >= 0], return_counts=True)[1])
    for _ in range(10 * by_quota):  # Among such labels, a rare class is as likely as any.
        chances = normalised(chances * observed.sum(axis=1) / (chances.sum(axis=0) + 1e-9))
    foreseen = ROW_WORTH * _expected(chances, guesses)
    n_draws = DRAWS if n_classes < 30 else DRAWS // 5
    is_wrong = np.eye(n_classes, n_classes + 1) == 0

    def factor(prior: float | np.ndarray, seen: np.ndarray, awaited: np.ndarray) -> np.ndarray:
        return rng.gamma(prior + seen, size=(n_draws, *seen.shape)) / (prior + awaited)

    mistakes = factor(POOLED_ROWS, observed[is_wrong].sum(), foreseen[is_wrong].sum())
    ratios = np.where(is_wrong, mistakes[:, None, None], 1)
    # The methods weigh the classes equally, so true sizes tend to be more unequal than they think.
    sizes = expected.sum(axis=1, keepdims=True) / expected.sum() * n_classes
    tilt = sizes ** rng.exponential(TILT, (n_draws, 1, 1))
    if not by_quota:
        ratios *= tilt
        awaited = (ratios * foreseen).sum(axis=2)
        ratios *= factor(POOLED_ROWS, observed.sum(axis=1), awaited)[:, :, None]
    ratios *= factor(GUESS_ROWS * normalised(expected.T).T + 1e-3, observed, ratios * foreseen)
    if by_quota:
        ratios *= tilt * rng.gamma(SIZE_ROWS, 1 / SIZE_ROWS, (n_draws, n_classes, 1))
    scarcity = FEW_LABELS / (FEW_LABELS + len(truth))
    spread = np.hypot(FOLD_SPREAD * scarcity**0.5, CHOSEN_SPREAD * (1 - fit.exposure))
    return ratios * np.where(is_wrong, rng.lognormal(0, spread, (n_draws, 1, 1)), 1)


def _guesses(guesses: np.ndarray, n_classes: int) -> np.ndarray:
    """One column for each class, and a last one for rows that got none."""
    return one_hot(guesses % (n_classes + 1), n_classes + 1)


def _expected(chances: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """The confusion matrix that these probabilities foretell."""
    n_classes = chances.shape[1]
    return normalised(chances + SURPRISE / n_classes).T @ _guesses(guesses, n_classes)


def _with_totals(cells: np.ndarray, guessed: np.ndarray) -> np.ndarray:
    """How many rows got each guess is known."""
    cells = cells + 1e-100
    return cells * guessed / cells.sum(axis=1, keepdims=True)


def baseline(
    features: Features, labels: np.ndarray, rival: Fit, seed: int, threads: int
) -> Quality | None:
    """The same estimate for extra trees that see the labelled rows and no others.

    A class that has no label would be lost on them too, so they share the `rival`'s risk of one.
    """
    rng, n_classes = np.random.default_rng(seed), int(labels.max()) + 1
    given = np.flatnonzero(labels >= 0)
    most = min(BASELINE_LABELS, BASELINE_CELLS // len(features.kinds))
    others = rng.permutation(np.flatnonzero(labels < 0))[:BASELINE_ROWS]
    kept = np.union1d(given[capped(labels[given], most, rng)], others)
    blocks, labels = features.take(kept).blocks, labels[kept]
    points = np.column_stack([_for_trees(block) for block in blocks])
    points = (points - points[0]).clip(-1e30, 1e30)  # Keeps timestamps apart in float32.
    tries = 1 + int(points.shape[1] ** 0.5)

    def votes(seen: np.ndarray, asked: np.ndarray) -> np.ndarray:
        weights, n_trees = np.ones(len(seen)), int(np.clip(50_000 // len(seen), 30, 100))
        forest = grow_forest(points[seen], labels[seen], weights, n_trees, tries, seed, threads)
        return forest.votes(points[asked], n_classes)

    rows = np.flatnonzero(labels >= 0)
    folds = [rows[fold] for fold in held_out_folds(labels[rows], seed)]
    held_out = HeldOut.of(folds, [votes(np.setdiff1d(rows, f), f) for f in folds], n_classes)
    prediction = Prediction.from_probabilities(votes(rows, np.arange(len(labels))))
    remote = None if rival.remote is None else rival.remote[kept]
    return estimate_quality(labels, Fit(prediction, held_out, remote, rival.exposure))


def _for_trees(block: Block) -> np.ndarray:
    if block.codes is not None and is_lookup(block):
        return block.codes
    return block.numbers[:, : TEXT_AXES if block.kind == "text" else None]
