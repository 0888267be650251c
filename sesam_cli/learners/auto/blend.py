"""Weighing the classifiers: a prior that suits most tables, updated by held-out labels.

Weights are drawn from the prior, and averaged by how likely each draw makes the held-out labels.
With six labels that is close to the prior; with hundreds, it is close to the best fit.
"""

import numpy as np
from scipy.special import log_softmax, softmax

from sesam_cli.learners.auto import constants as tuned

JUDGED_CELLS = 20_000  # Held-out rows times classes.


def weight_draws(priors: list[np.ndarray], admitted: np.ndarray) -> np.ndarray:
    """(draws, classifiers), from each committee's mean weights, and whom each draw admits.

    Always the same draws: they are a grid, not a source of chance. The admitted committees share
    the say unequally, or hardly any draw would silence all the classifiers of a poor one.
    """
    rng, means = np.random.default_rng(0), np.concatenate(priors)
    unit = rng.gamma(tuned.PRIOR_SHAPE, 1 / tuned.PRIOR_SHAPE, (len(admitted), len(means)))
    says = admitted * rng.gamma(tuned.SAY_SHAPE / len(priors), size=admitted.shape).clip(1e-9)
    says *= admitted.sum(axis=1, keepdims=True) / says.sum(axis=1, keepdims=True)
    return (unit * means * np.repeat(says, [*map(len, priors)], axis=1)).astype(np.float32)


def posterior_means(
    draws: np.ndarray, log_prior: np.ndarray, scores: list[np.ndarray], classes: list[np.ndarray]
) -> np.ndarray:
    """The mean draw given all the folds' `scores` and `classes`, and then without each fold.

    A fold is judged with weights from the other folds, or the quality estimate would flatter.
    """
    folds = [_evidence(draws, s, c) for s, c in zip(scores, classes, strict=True)]
    total = sum(folds, log_prior)
    totals = [total, *(total - own for own in folds)]
    return np.array([softmax(part) @ draws for part in totals], np.float32)


def _evidence(draws: np.ndarray, scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each draw's log-likelihood of one fold's classes, given scores [classifier, row, class]."""
    step = 1 + scores[0].size * 5 // JUDGED_CELLS
    scores, classes = scores[:, ::step], classes[::step]
    log_chances = log_softmax(np.tensordot(draws, scores, 1), axis=2)
    return log_chances[:, np.arange(len(classes)), classes].sum(axis=1, dtype=float)


def overlap_factors(
    judged: list[np.ndarray], classes: list[np.ndarray], n_committees: int
) -> np.ndarray:
    """What to multiply the log-odds by: the table's, and then each fold's, from the other folds.

    Columns often repeat each other, as a maker and its brand do, and their sum is then too sure.
    The draws of weights cannot undo that: few of them make every one of many weights small.
    """
    grid = np.linspace(-3, 2, 11)
    factors = n_committees ** (tuned.OVERLAP_SPREAD * grid - tuned.OVERLAP)[:, None]
    return posterior_means(factors, -(grid**2) / 2, [s[None] for s in judged], classes)[:, 0]


def size_offsets(log_odds: np.ndarray) -> np.ndarray:
    """What to add for the classes' sizes, when the labels were a quota and do not show them.

    Sizes come from expectation-maximisation over the rows. That estimate also feeds on the
    classifier's own bias, so it is damped, and all the more when it is close to uniform.
    """
    damping = tuned.SIZE_DAMPING
    sizes = np.full(log_odds.shape[1], 1 / log_odds.shape[1])
    for _ in range(tuned.SIZE_ROUNDS):
        sizes = softmax(log_odds + damping * np.log(sizes), axis=1).mean(axis=0) + 1e-6
    imbalance = max(0, float(sizes @ np.log(sizes * len(sizes))))
    return damping * imbalance / (imbalance + tuned.SIZE_EVIDENCE) * np.log(sizes)


def as_probabilities(log_odds: np.ndarray, n_labels: int) -> np.ndarray:
    """A few labels never justify certainty: they may be untypical or wrong, or miss a class."""
    trust = n_labels / (n_labels + tuned.TRUST_LABELS)
    doubt = tuned.DOUBT / (n_labels + tuned.TRUST_LABELS)
    return (1 - doubt) * softmax(trust * log_odds.astype(float), axis=1) + doubt / log_odds.shape[1]
