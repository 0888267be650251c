"""Comparing methods: over repeats on one dataset, and over datasets (Demsar 2006)."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

TIE_MARGIN = 0.01
Freedom = Literal["paper", "infinite"]
PostHoc = Literal["nemenyi", "wilcoxon-holm"]


class Interval(NamedTuple):
    """A mean and its 95% Student interval, which is unbounded for a single value."""

    mean: float
    low: float
    high: float
    n: int

    @classmethod
    def of(cls, values: np.ndarray) -> "Interval":
        n, mean = len(values), float(np.mean(values))
        half = _student(n - 1) * float(np.std(values, ddof=1)) / n**0.5 if n > 1 else math.inf
        return cls(mean, mean - half, mean + half, n)

    @property
    def is_tie(self) -> bool:
        return self.low >= -TIE_MARGIN and self.high <= TIE_MARGIN

    def __str__(self) -> str:
        bounds = f"[{self.low:+.3f}, {self.high:+.3f}]" if self.n > 1 else "(one repeat)"
        return f"{self.mean:+.3f} {bounds}"


@cache
def _student(freedom: int) -> float:
    return float(stats.t.ppf(0.975, freedom))


@dataclass(frozen=True)
class Conventions:
    alpha: float = 0.05
    freedom: Freedom = "paper"
    post_hoc: PostHoc = "nemenyi"


@dataclass(frozen=True)
class Ranking:
    """A complete table of scores, [dataset, method], with two or more of each. Higher wins."""

    methods: list[str]
    datasets: list[str]
    scores: np.ndarray

    @property
    def ranks(self) -> np.ndarray:
        # Means that differ only by the order of summing are ties.
        return stats.rankdata(-self.scores.round(12), axis=1)

    @property
    def mean_ranks(self) -> np.ndarray:
        return self.ranks.mean(axis=0)

    def friedman(self, correct_ties: bool = False) -> tuple[float, float]:
        """Chi-square and its p-value. Demsar does not correct for ties; SciPy does."""
        n, k = self.scores.shape
        variance = float(self.ranks.var()) if correct_ties else (k * k - 1) / 12
        spread = float(np.sum((self.mean_ranks - (k + 1) / 2) ** 2))
        statistic = n * (k - 1) / k * spread / variance if spread else 0.0
        return statistic, float(stats.chi2.sf(statistic, k - 1))

    def iman_davenport(self) -> tuple[float, float]:
        """F and its p-value. F is infinite if every dataset ranks the methods alike."""
        n, k = self.scores.shape
        chi_square = self.friedman()[0]
        rest = n * (k - 1) - chi_square
        if rest < 1e-9:  # The chance of that agreement is known exactly.
            return math.inf, math.exp((1 - n) * math.lgamma(k + 1))
        statistic = (n - 1) * chi_square / rest
        return statistic, float(stats.f.sf(statistic, k - 1, (k - 1) * (n - 1)))

    def critical_difference(self, alpha: float, freedom: Freedom) -> float:
        n, k = self.scores.shape
        return critical_difference(k, n, alpha, freedom)

    def wilcoxon_holm(self) -> np.ndarray:
        """[method, method]: signed-rank p-values, adjusted by Holm's step-down rule."""
        pairs = list(combinations(range(len(self.methods)), 2))
        raw = np.array([_signed_rank_p(self.scores[:, a] - self.scores[:, b]) for a, b in pairs])
        order = np.argsort(raw, kind="stable")
        stepped = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)).clip(max=1)
        adjusted = np.ones((len(self.methods),) * 2)
        for index, p in zip(order, stepped, strict=True):
            adjusted[pairs[index]] = adjusted[pairs[index][::-1]] = p
        return adjusted

    def differs(self, conventions: Conventions) -> np.ndarray:
        """[method, method]: whether the post-hoc test tells the two apart."""
        if conventions.post_hoc == "wilcoxon-holm":
            return self.wilcoxon_holm() <= conventions.alpha
        gaps = np.abs(self.mean_ranks[:, None] - self.mean_ranks)
        return gaps >= self.critical_difference(conventions.alpha, conventions.freedom)


@cache
def critical_difference(k: int, n: int, alpha: float, freedom: Freedom) -> float:
    """Nemenyi's, for k methods on n datasets. The paper's has k (n - 1) degrees of freedom."""
    degrees = k * (n - 1) if freedom == "paper" else math.inf
    return (
        float(stats.studentized_range.ppf(1 - alpha, k, degrees)) * (k * (k + 1) / (12 * n)) ** 0.5
    )


def _signed_rank_p(differences: np.ndarray) -> float:
    """Two-sided and exact, ties included. SciPy enumerates those, at seconds for each pair."""
    differences = differences[differences != 0]
    if len(differences) > 200:
        return float(stats.wilcoxon(differences).pvalue)
    doubled = (2 * stats.rankdata(np.abs(differences))).astype(int)
    chances = np.zeros(doubled.sum() + 1)
    chances[0] = 1
    for rank in doubled:  # The distribution of the positive ranks' sum, one rank at a time.
        chances = (chances + np.roll(chances, rank)) / 2
    smaller = min(doubled[differences > 0].sum(), doubled[differences < 0].sum())
    return min(1.0, 2 * float(chances[: smaller + 1].sum()))


def bars(differs: np.ndarray) -> list[tuple[int, int]]:
    """The longest runs (first, last) of methods, in rank order, in which no two differ."""
    runs: list[tuple[int, int]] = []
    for first in range(len(differs)):
        last = first
        while last + 1 < len(differs) and not differs[first : last + 1, last + 1].any():
            last += 1
        if last > first and (not runs or last > runs[-1][1]):
            runs.append((first, last))
    return runs
