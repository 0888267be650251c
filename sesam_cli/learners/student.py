"""Classifying new rows: a model that learns the answers given to a table's own rows.

The methods are transductive, so they have nothing to apply to a new row. One student serves them
all, and a saved model does not depend on how its teacher works. It learns how sure the teacher
was, too: its trees vote for a grade, which is a class at one level of confidence.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from sesam_cli.evaluation.folds import capped
from sesam_cli.evaluation.prediction import Prediction
from sesam_cli.features.blocks import Features
from sesam_cli.features.scaling import outlier_bounds, within
from sesam_cli.graph.propagation import normalised
from sesam_cli.learners import familiarity
from sesam_cli.learners.forest import Forest, grow_forest
from sesam_cli.learners.inputs import as_features, suits_trees
from sesam_cli.machine import limited_threads

MOST_ROWS, MOST_CELLS = 100_000, 20_000_000
LEVELS = 0.4, 0.6, 0.8, 0.93  # Of confidence, between grades. More gain little, and cost memory.
FLOOR = 0.003
SLOPES = 0, 0.12, 0.25, 0.4, 0.55, 0.8, 1.1
LINEAR_ROWS, LINEAR_STEPS = 20_000, 15
# Tuned for the F-measure of new texts. Without the power, an unsure answer would teach too little.
LINEAR_SHARPNESS, LINEAR_PENALTY = 2, 0.02


@dataclass(frozen=True)
class Student:
    """A forest's and a logistic model's probabilities, plus `floor`, to `power` and `slope`."""

    bounds: np.ndarray  # (2, features): values are clipped to these, which scale to 0 and 1.
    projection: np.ndarray  # (features, classes): the linear model. The trees see its scores too.
    intercept: np.ndarray
    tree_columns: np.ndarray  # The other features that they see.
    forest: Forest
    grades: np.ndarray  # (grades, classes): the teacher's mean probabilities in each.
    reliance: np.ndarray  # For each block, as in `familiarity`.
    gap_strangeness: np.ndarray
    floor: float = FLOOR
    power: float = 1.0
    slope: float = 0.0

    @classmethod
    def fit(
        cls, features: Features | np.ndarray, teacher: Prediction, seed: int, threads: int
    ) -> Student:
        features = as_features(features)
        rng, is_text = np.random.default_rng(seed), features.kinds == "text"
        is_plain = [suits_trees(block) for block in features.blocks for _ in range(block.width)]
        rows = np.flatnonzero(teacher.labels >= 0)
        most = min(MOST_ROWS, MOST_CELLS // len(is_text))
        rows = rng.permutation(rows[capped(teacher.labels[rows], most, rng)])
        sample, chances = features.take(rows), teacher.probabilities[rows]
        levels = teacher.labels[rows] * (len(LEVELS) + 1) + np.digitize(chances.max(axis=1), LEVELS)
        bounds = outlier_bounds(sample.matrix)
        # A text's numbers are one direction, and keep their proportions.
        bounds[:, is_text] = np.abs(bounds[:, is_text]).max(initial=0) * np.array([[-1], [1]])
        scaled, tree_columns = within(bounds, sample.matrix), np.flatnonzero(is_plain)
        reliance = familiarity.reliance(sample, chances)
        gap_strangeness = familiarity.gap_strangeness(features, teacher.confidence == 1)

        def learn(part: slice, n_trees: int) -> Student:
            projection, intercept = _logistic(
                scaled[part][:LINEAR_ROWS], chances[part][:LINEAR_ROWS]
            )
            points = _tree_points(scaled[part], tree_columns, scaled[part] @ projection)
            _, grade, counts = np.unique(levels[part], return_inverse=True, return_counts=True)
            grades = np.zeros((len(counts), chances.shape[1]))
            np.add.at(grades, grade, chances[part] / counts[grade, None])
            tries = 1 + int(points.shape[1] ** 0.5)
            forest = grow_forest(points, grade, np.ones(len(grade)), n_trees, tries, seed, threads)
            return cls(
                bounds,
                projection,
                intercept,
                tree_columns,
                forest,
                grades,
                reliance,
                gap_strangeness,
            )

        n_trees = int(np.clip(1_500_000 // len(rows), 20, 100))
        student, n_tested = learn(slice(None), n_trees), min(len(rows) // 5, 1000)
        if not n_tested:
            return student
        # Make it as sure, or unsure, of rows that it has not seen as the teacher was of them.
        trial = learn(slice(n_tested, None), n_trees // 3)
        trees, linear = trial._scores(scaled[:n_tested], threads)
        power, slope = max(
            product(np.geomspace(0.15, 2.5, 10).tolist(), SLOPES),
            key=lambda w: np.vdot(chances[:n_tested], log_softmax(w[0] * trees + w[1] * linear, 1)),
        )
        return replace(student, power=power, slope=slope)

    def probabilities(self, features: Features | np.ndarray, threads: int = 1) -> np.ndarray:
        """The less familiar a row, the nearer to pure chance."""
        features = as_features(features)
        n_parts = 1 + features.n_rows * len(self.projection) // MOST_CELLS
        parts = []
        for rows in np.array_split(np.arange(features.n_rows), n_parts):
            trees, linear = self._scores(within(self.bounds, features.take(rows).matrix), threads)
            parts.append(softmax(self.power * trees + self.slope * linear, axis=1))
        return familiarity.faded(np.vstack(parts), self.familiarity(features))

    def familiarity(self, features: Features) -> np.ndarray:
        # A wild number counts double: it misleads, where a new word or a gap only says nothing.
        wild = features.strangeness * [1 + (block.kind == "number") for block in features.blocks]
        strangeness = np.maximum(wild, features.gaps * self.gap_strangeness)
        return familiarity.of_values(strangeness, self.reliance)

    def is_sound(self, n_features: int, n_classes: int) -> bool:
        """Whether arrays from a file fit together, and can give nothing but finite answers."""
        shapes = (
            self.bounds.shape == (2, n_features)
            and self.projection.shape == (n_features, n_classes)
            and self.intercept.shape == self.grades.shape[1:] == (n_classes,)
            and self.reliance.shape == self.gap_strangeness.shape == (self.reliance.size,)
        )
        shares = self.grades, self.reliance, self.gap_strangeness
        return bool(
            shapes
            and (np.abs(self.bounds) < 1e150).all()
            and all((np.abs(part) < 1e30).all() for part in (self.projection, self.intercept))
            and all(((part >= 0) & (part < 1.001)).all() for part in shares)
            and np.isin(self.tree_columns, np.arange(n_features)).all()
            and self.forest.is_sound(len(self.tree_columns) + n_classes, len(self.grades))
        )

    def _scores(self, scaled: np.ndarray, threads: int) -> tuple[np.ndarray, np.ndarray]:
        # In float64, so that rounding cannot make a row's answer depend on the rows beside it.
        linear = scaled @ self.projection
        points = _tree_points(scaled, self.tree_columns, linear)
        parts = np.array_split(points, 1 + len(points) * len(self.grades) // MOST_CELLS)
        votes = [self.forest.votes(part, len(self.grades), threads) @ self.grades for part in parts]
        chances = np.vstack(votes), softmax(linear + self.intercept, axis=1)
        return np.log(chances[0] + self.floor), np.log(chances[1] + self.floor)


def _tree_points(scaled: np.ndarray, columns: np.ndarray, linear: np.ndarray) -> np.ndarray:
    return np.hstack([scaled[:, columns], linear], dtype=np.float32)


def _logistic(points: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Slopes and intercepts for soft targets. In whitened features a few steps are enough."""
    centre, chances = points.mean(axis=0, dtype=float), normalised(chances**LINEAR_SHARPNESS)
    centred = points - centre
    variances, axes = np.linalg.eigh(centred.T @ centred / len(points))
    penalty = LINEAR_PENALTY * variances.mean() + 1e-9
    axes /= np.sqrt(variances.clip(0) + 10 * penalty)
    whitened = np.column_stack([centred @ axes, np.ones(len(points))])
    penalties = np.append(penalty * (axes**2).sum(axis=0), 1e-4)[:, None]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        slopes = flat.reshape(len(penalties), -1)
        logs = log_softmax(whitened @ slopes, axis=1)
        value = np.vdot(slopes, penalties * slopes) / 2 - np.vdot(chances, logs) / len(points)
        gradient = whitened.T @ (np.exp(logs) - chances) / len(points) + penalties * slopes
        return value, gradient.ravel()

    start = np.zeros(len(penalties) * chances.shape[1])
    with limited_threads(1):  # Many small products.
        best = minimize(loss, start, method="L-BFGS-B", jac=True, options={"maxiter": LINEAR_STEPS})
    slopes = best.x.reshape(len(penalties), -1)
    return axes @ slopes[:-1], slopes[-1] - centre @ axes @ slopes[:-1]
