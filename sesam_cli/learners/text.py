"""`auto`'s committee for one column of text.

A text's vector is one direction, so its coordinates are neither ranked nor cut into thresholds.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import softmax

from sesam_cli.features.blocks import Block
from sesam_cli.features.text import TextBlock
from sesam_cli.features.text_ngrams import unit_rows
from sesam_cli.graph.approximate import approximate_neighbours
from sesam_cli.graph.graphs import directed
from sesam_cli.graph.propagation import one_hot
from sesam_cli.learners import text_constants as tuned
from sesam_cli.learners.auto.committee import Lesson, standardised
from sesam_cli.learners.auto.first_round import rough_solve

_MEANS = np.array(list(tuned.PRIOR.values()), np.float32)


@dataclass(frozen=True)
class TextCommittee:
    """A node for each distinct text."""

    node_of_row: np.ndarray
    terms: sparse.csr_array  # TF-IDF of words and n-grams.
    halfway: sparse.csr_array  # Averages each node with its neighbours' mean.
    plain: np.ndarray  # Vectors of length 1, on their principal axes.
    smooth: np.ndarray  # Those averaged over a walk of several steps.

    @classmethod
    def of(cls, block: Block, threads: int) -> TextCommittee:
        assert isinstance(block, TextBlock)
        texts, rows, node_of_row = np.unique(block.text_of_row, True, True)
        plain = unit_rows(block.numbers[rows])
        step = _averaging(unit_rows(plain[:, : tuned.SEARCH_AXES].copy()), threads)
        smooth = plain
        for _ in range(tuned.STEPS):
            smooth = step @ smooth
            smooth *= tuned.REACH / (1 - tuned.REACH)
            smooth += plain
            smooth *= 1 - tuned.REACH
        halfway = (step + sparse.eye_array(len(plain), dtype=np.float32)) / 2
        terms = block.terms if len(texts) == block.terms.shape[0] else block.terms[texts]
        return cls(node_of_row, terms, halfway, plain, unit_rows(smooth))

    @property
    def points(self) -> np.ndarray:
        return self.smooth[:, : tuned.POINT_AXES]

    @property
    def smoothed(self) -> np.ndarray:
        return self.points

    @property
    def n_columns(self) -> float:
        """A sentence is likelier to matter than a name, or a remark in a few rows."""
        n_terms = np.diff(self.terms.indptr)[self.node_of_row].mean()
        return float(np.clip(n_terms / tuned.TERMS_PER_COLUMN, *tuned.COLUMNS))

    def scores(self, lesson: Lesson, asked: np.ndarray) -> np.ndarray:
        few = lesson.at_most(tuned.LABELS)
        pool = np.arange(0, len(self.plain), 1 + (len(self.plain) - 1) // tuned.POOL)
        pool = np.setdiff1d(pool, few.nodes)
        nodes, places = np.unique(np.append(asked, pool), return_inverse=True)
        of_asked, of_pool = np.split(places, [len(asked)])
        by_meaning = _kernel_ridge(self.smooth, lesson.at_most(tuned.KERNEL_LABELS), nodes)
        by_terms = _term_ridge(self.terms, few, nodes)
        opinion = 2 * standardised(by_meaning + tuned.TERM_SHARE * by_terms)[of_pool]
        seen = np.append(few.nodes, pool)
        plain, near, smooth = self.plain[seen], self.halfway[seen] @ self.plain, self.smooth[seen]
        plain_slopes = _self_trained_lda(plain, near, few, opinion, tuned.PLAIN)
        smooth_slopes = _self_trained_lda(smooth, smooth, few, opinion, tuned.SMOOTH)
        first = np.array(
            [
                by_meaning,
                by_terms,
                # A class that is no topic, such as a mood, is lost in an average of neighbours.
                _kernel_ridge(self.plain, lesson.at_most(tuned.KERNEL_LABELS), nodes),
                standardised(self.plain[nodes] @ plain_slopes),
                standardised(self.smooth[nodes] @ smooth_slopes),
            ],
            np.float32,
        )
        opinion = standardised(np.tensordot(_MEANS[: len(first)], first, 1))[of_pool]
        used, slopes = _self_trained_bayes(self.terms[seen], few, opinion)
        by_bayes = standardised(self.terms[asked][:, used] @ slopes)
        return np.concatenate([first[:, of_asked], by_bayes[None]], dtype=np.float32)

    def prior(self, scores: np.ndarray) -> np.ndarray:
        return _MEANS


def _averaging(points: np.ndarray, threads: int) -> sparse.csr_array:
    """The matrix that replaces each node by a weighted mean of its neighbours."""
    graph = 0.01 * sparse.eye_array(len(points))  # A text like no other keeps to itself.
    if k := min(tuned.NEIGHBOURS, int((len(points) - 1) ** 0.5)):
        found = approximate_neighbours(points, k, threads)
        cosines = (1 - found.distances**2 / 2).clip(0)
        edges = directed(found.indices, cosines * np.exp(-np.arange(k) / k))
        graph = graph + edges + edges.T
    return sparse.csr_array(sparse.diags_array(1 / graph.sum(axis=1)) @ graph, dtype=np.float32)


def _ridge_problem(lesson: Lesson, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """Targets, and a penalty for each label by which the classes count equally."""
    penalties = penalty * lesson.balance.mean() / lesson.balance
    return lesson.targets.astype(np.float32), penalties.astype(np.float32)


def _kernel_ridge(points: np.ndarray, lesson: Lesson, asked: np.ndarray) -> np.ndarray:
    anchors = tuned.KERNEL_SHARPNESS * points[lesson.nodes].T

    def similarities(nodes: np.ndarray) -> np.ndarray:
        return np.exp(points[nodes] @ anchors - tuned.KERNEL_SHARPNESS)

    targets, penalties = _ridge_problem(lesson, tuned.KERNEL_RIDGE)
    coefficients = np.linalg.solve(similarities(lesson.nodes) + np.diag(penalties), targets)
    parts = np.array_split(asked, 1 + len(asked) // 2000)
    return standardised(np.vstack([similarities(nodes) @ coefficients for nodes in parts]))


def _term_ridge(terms: sparse.csr_array, lesson: Lesson, asked: np.ndarray) -> np.ndarray:
    """Ridge regression on words and n-grams, which knows a rare name when it sees it again."""
    used = np.unique(terms[lesson.nodes].indices)
    known = terms[lesson.nodes][:, used]
    targets, penalties = _ridge_problem(lesson, tuned.TERM_RIDGE)
    duals = rough_solve(lambda x: known @ (known.T @ x) + penalties[:, None] * x, targets)
    return standardised(terms[asked][:, used] @ (known.T @ duals))


def _self_trained_lda(
    points: np.ndarray,
    averaged: np.ndarray,
    lesson: Lesson,
    opinion: np.ndarray,
    settings: tuned.SelfTraining,
) -> np.ndarray:
    """Slopes (axes, classes), by soft spherical k-means in a space whitened within the classes.

    `points` are the lesson's, then others, whose log-odds start as `opinion`. Means are taken over
    `averaged`, which is the same as sharing each guess with the node's neighbours.
    """
    given = one_hot(lesson.classes, lesson.n_classes).astype(np.float32)
    moments, identity = points.T @ points, np.eye(points.shape[1], dtype=np.float32)
    anchors = settings.label_share * len(points) / len(given) * (given.T @ points[: len(given)])
    for turn in range(tuned.ROUNDS):
        shares = np.vstack([given, _pulled(opinion, 1 + given.sum(axis=0))])
        sums = shares.T @ averaged
        if turn % 3 == 0:  # The scatter changes slowly, and is the costly part.
            scatter = moments - (sums.T / shares.sum(axis=0)) @ sums
            scatter *= settings.whitening / max(scatter.diagonal().mean(), 1e-3)
            precision = np.linalg.inv(scatter + (1 - settings.whitening) * identity)
        means = (sums + anchors).T
        slopes = precision @ means
        slopes /= np.sqrt((slopes * means).sum(axis=0).clip(1e-6))
        opinion = points[len(given) :] @ (settings.sharpness * slopes)
    return slopes


def _self_trained_bayes(
    terms: sparse.csr_array, lesson: Lesson, opinion: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The terms used, and their slopes, by naive Bayes with EM (Nigam et al. 2000).

    It learns words that no labelled text has. `terms` and `opinion` are as for the LDA.
    """
    given = one_hot(lesson.classes, lesson.n_classes).astype(np.float32)
    used = np.flatnonzero(np.bincount(terms.indices) > 1)
    terms = terms[:, used]
    for _ in range(tuned.BAYES_ROUNDS):
        guesses = _pulled(2 * opinion, 1 + given.sum(axis=0))
        counts = terms.T @ np.vstack([tuned.BAYES_LABEL_WORTH * given, guesses])
        in_class = counts / (counts.sum(axis=0) + 1e-9)
        lift = in_class * (counts.sum() / counts.sum(axis=1, keepdims=True))
        slopes = np.log(lift + tuned.BAYES_FLOOR)
        opinion = standardised(terms @ slopes)[len(given) :]
    return used, slopes


def _pulled(log_odds: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Probabilities, with the classes' totals drawn part of the way to the ratio of `sizes`."""
    chances, factors = softmax(log_odds, axis=1), np.ones_like(sizes)
    for _ in range(3):
        totals = (1 / (chances @ factors)) @ chances + 1e-6
        factors = (sizes / totals) ** tuned.SIZE_PULL
    chances *= factors
    return chances / chances.sum(axis=1, keepdims=True)
