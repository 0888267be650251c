"""`auto`: unlike classifiers, blended by how well they predict held-out labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sesam_cli.evaluation.folds import held_out_folds, is_quota
from sesam_cli.evaluation.prediction import Fit, HeldOut, Prediction
from sesam_cli.features.blocks import Features
from sesam_cli.graph.propagation import one_hot
from sesam_cli.learners import familiarity
from sesam_cli.learners.auto import blend
from sesam_cli.learners.auto.committee import Committee, Lesson
from sesam_cli.learners.auto.constants import COMPARED_ROWS, POOL, VERSION
from sesam_cli.learners.auto.gates import gates
from sesam_cli.learners.auto.lookup import LookupCommittee
from sesam_cli.learners.auto.numeric import NumericCommittee
from sesam_cli.learners.auto.twins import keys_of, with_twins
from sesam_cli.learners.auto.views import Views
from sesam_cli.learners.familiarity import faded
from sesam_cli.learners.inputs import as_features, is_lookup, suits_trees
from sesam_cli.machine import in_threads, limited_threads
from sesam_cli.seeds import Stream, generator

__all__ = ["VERSION", "Auto", "prepare"]

CELLS_AT_ONCE = 30_000_000  # Rows times classes, over the folds that run side by side.


def prepare(features: Features | np.ndarray, threads: int = 1) -> Auto:
    """All the work that needs no label."""
    features = as_features(features)
    plain = replace(features, blocks=list(filter(suits_trees, features.blocks)))
    committees: list[Committee] = []
    with limited_threads(threads):
        if plain.blocks:
            matrix = (features if plain.blocks == features.blocks else plain).matrix
            views = Views.of(matrix, threads, plain.is_flag)
            committees += [NumericCommittee(views, len(plain.column_names))]
        committees += map(LookupCommittee.of, filter(is_lookup, features.blocks))
        if texts := features.only("text").blocks:
            from sesam_cli.learners.text import TextCommittee

            committees += [TextCommittee.of(block, threads) for block in texts]
    return Auto(committees, threads, features)


@dataclass(frozen=True)
class Auto:
    committees: Sequence[Committee]
    threads: int
    features: Features  # What the committees were made from.

    @cached_property
    def points(self) -> np.ndarray:
        """The rows in a few dimensions, in which distance means likeness."""
        parts = [c.points / (np.sqrt(c.points.var(axis=0).sum()) + 1e-9) for c in self.committees]
        return np.hstack([p[c.node_of_row] for p, c in zip(parts, self.committees, strict=True)])

    def fit(self, labels: np.ndarray, seed: int = 0, *, validate: bool = True) -> Fit:
        """`labels` has -1 for unlabelled rows, and every class from 0 up, of at least two.

        Without `validate` it is several times quicker: no label is held out, so the classifiers
        keep their prior weights.
        """
        with limited_threads(1):  # BLAS's own threads only get in the way of small products.
            return self._fit(labels, seed, validate)

    def _fit(self, labels: np.ndarray, seed: int, validate: bool) -> Fit:
        rows = np.flatnonzero(labels >= 0)
        folds = [rows[fold] for fold in held_out_folds(labels[rows], seed)] if validate else []
        tested = np.concatenate([rows[:0], *folds])
        chances, influences = self._blend(labels, folds, seed, is_quick=not validate)
        answered = np.append(np.flatnonzero(labels < 0), tested)
        for keys in keys_of(self.features):
            chances[answered] = with_twins(keys, labels, answered, chances[answered])
        return self._with_familiarity(chances, labels, tested, influences)

    def _with_familiarity(
        self, chances: np.ndarray, labels: np.ndarray, tested: np.ndarray, influences: list[float]
    ) -> Fit:
        is_given, n_classes = labels >= 0, chances.shape[1]
        remoteness = [
            familiarity.remoteness_of(c.smoothed, c.node_of_row, is_given, chances)
            for c in self.committees
        ]
        places = [familiarity.of_places(r, labels, tested, chances) for r in remoteness]
        near = np.average(places, axis=0, weights=influences)
        values = familiarity.of_table(self.features, is_given, chances)
        known = near * familiarity.with_record(values, tested, chances[tested], labels[tested])
        held_out = HeldOut.of([tested], [faded(chances[tested], known[tested])], n_classes)
        exposure = familiarity.exposure_of(np.dot(influences, remoteness), is_given)
        missed = exposure * familiarity.missed_share(labels[is_given])
        chances = faded(chances, known * (1 - missed))
        chances[is_given] = one_hot(labels[is_given], n_classes)
        return Fit(Prediction.from_probabilities(chances), held_out, 1 - near, exposure, missed)

    def _blend(
        self, labels: np.ndarray, folds: list[np.ndarray], seed: int, is_quick: bool
    ) -> tuple[np.ndarray, list[float]]:
        """Probabilities, made without their own labels for the folds; and each committee's say."""
        rows = np.flatnonzero(labels >= 0)
        classes = labels[rows]
        scores = [
            c.scores(
                Lesson(c.node_of_row[rows], classes, seed, self.threads, is_quick),
                _nodes(c),
            )
            for c in self.committees
        ]
        fold_scores = self._held_out_scores(labels, folds, seed)
        priors = [c.prior(s) for c, s in zip(self.committees, scores, strict=True)]
        admitted, log_prior = self._gates(labels, priors, scores)
        draws = blend.weight_draws(priors, admitted)
        fold_classes = [labels[fold] for fold in folds]
        means, *fold_means = blend.posterior_means(draws, log_prior, fold_scores, fold_classes)
        weights = np.split(means, np.cumsum([*map(len, priors)])[:-1])
        opinions = [np.tensordot(w, s, 1) for w, s in zip(weights, scores, strict=True)]
        log_odds = np.zeros((len(labels), classes.max() + 1), np.float32)
        for opinion, committee in zip(opinions, self.committees, strict=True):
            log_odds += opinion[committee.node_of_row]
        offsets = np.zeros(classes.max() + 1)
        if is_quota(np.bincount(classes)):
            offsets = blend.size_offsets(log_odds[:: 1 + len(labels) // 20_000])

        judged = [np.tensordot(w, s, 1) for w, s in zip(fold_means, fold_scores, strict=True)]
        factor, *factors = blend.overlap_factors(judged, fold_classes, len(priors))
        log_odds = factor * (log_odds + offsets)
        for fold, fold_factor, fold_odds in zip(folds, factors, judged, strict=True):
            log_odds[fold] = fold_factor * (fold_odds + offsets)
        probabilities = blend.as_probabilities(log_odds, len(rows))
        return probabilities, [opinion.var(axis=1).mean() + 1e-12 for opinion in opinions]

    def _gates(
        self, labels: np.ndarray, priors: list[np.ndarray], scores: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(labels < 0)[:: 1 + len(labels) // COMPARED_ROWS]
        opinions = [
            np.tensordot(prior, s[:, c.node_of_row[rows]], 1)
            for c, prior, s in zip(self.committees, priors, scores, strict=True)
        ]
        return gates(opinions, [c.n_columns for c in self.committees])

    def _held_out_scores(
        self, labels: np.ndarray, folds: list[np.ndarray], seed: int
    ) -> list[np.ndarray]:
        """For each fold, [classifier, row of the fold, class], from the other folds' labels."""
        fit_in_memory = CELLS_AT_ONCE // (len(labels) * (int(labels.max()) + 1))
        at_once = max(1, min(self.threads, len(folds), fit_in_memory))
        rows = np.flatnonzero(labels >= 0)
        pools = [
            generator(seed, Stream.SAMPLE).permutation(_nodes(c))[:POOL] for c in self.committees
        ]

        def score(fold: np.ndarray) -> np.ndarray:
            seen, parts = np.setdiff1d(rows, fold), []
            for committee, pool in zip(self.committees, pools, strict=True):
                node_of_row = committee.node_of_row
                lesson = Lesson(node_of_row[seen], labels[seen], seed, self.threads // at_once)
                asked = np.append(node_of_row[fold], pool)
                parts.append(committee.scores(lesson, asked)[:, : len(fold)])
            return np.concatenate(parts)

        return in_threads(score, folds, at_once)


def _nodes(committee: Committee) -> np.ndarray:
    return np.arange(committee.node_of_row.max() + 1)
