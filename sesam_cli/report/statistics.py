"""Comparing methods: over repeats on one dataset, and over datasets (Demsar 2006)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal, NamedTuple

import numpy as np
import scipy  # It loads scipy.stats on first use, and `sesam run` prints its tables without.

DIGITS = 12  # Beyond these, two differences differ by rounding error alone, and so are a tie.
Freedom = Literal["paper", "infinite"]
PostHoc = Literal["nemenyi", "wilcoxon-holm"]


class Interval(NamedTuple):
    """A mean and its Student interval, which is unbounded for a single value."""

    mean: float
    low: float
    high: float
    n: int

    @classmethod
    def of(cls, values: np.ndarray, alpha: float = 0.05) -> Interval:
        n, mean = len(values), round(float(np.mean(values)), DIGITS) + 0.0
        if n == 1:
            return cls(mean, -math.inf, math.inf, n)
        half = _student(n - 1, alpha) * float(np.std(values, ddof=1)) / n**0.5
        return cls(mean, mean - half, mean + half, n)

    @property
    def side(self) -> int:
        """1 if it lies above 0, -1 if below, and 0 if it holds 0."""
        return (self.low > 0) - (self.high < 0)

    def text(self, mark: str = "") -> str:
        """With `mark` if it excludes 0."""
        spread = f"± {self.high - self.mean:.3f}" if self.n > 1 else "(one repeat)"
        return f"{self.mean:+.3f} {spread}{mark if self.side else ''}"


@cache
def _student(freedom: int, alpha: float) -> float:
    return float(scipy.stats.t.ppf(1 - alpha / 2, freedom))


def ranks_of(leads: np.ndarray) -> np.ndarray:
    """From [..., a, b], a's lead over b: 1, plus the methods ahead of a, plus half of its ties."""
    return (leads.shape[-1] + 1 - np.sign(leads.round(DIGITS)).sum(axis=-1)) / 2


@dataclass(frozen=True)
class Conventions:
    alpha: float = 0.05
    freedom: Freedom = "paper"
    post_hoc: PostHoc = "nemenyi"


@dataclass(frozen=True)
class Ranking:
    """Two methods or more, each compared with every other on two datasets or more."""

    methods: list[str]
    datasets: list[str]
    leads: np.ndarray  # [dataset, a, b]: by how much a is better than b.

    @classmethod
    def of_scores(cls, methods: list[str], datasets: list[str], scores: np.ndarray) -> Ranking:
        """From [dataset, method], in any unit. Higher wins."""
        scores = scores / 10 ** np.ceil(np.log10(np.abs(scores).max() or 1))
        return cls(methods, datasets, scores[:, :, None] - scores[:, None, :])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.datasets), len(self.methods)

    @cached_property
    def ranks(self) -> np.ndarray:
        return ranks_of(self.leads)

    @property
    def mean_ranks(self) -> np.ndarray:
        return self.ranks.mean(axis=0)

    def friedman(self, correct_ties: bool = False) -> tuple[float, float]:
        """Chi-square and its p-value. Demsar does not correct for ties; SciPy does."""
        n, k = self.shape
        variance = float(self.ranks.var()) if correct_ties else (k * k - 1) / 12
        spread = float(np.sum((self.mean_ranks - (k + 1) / 2) ** 2))
        statistic = n * (k - 1) / k * spread / variance if spread else 0.0
        return statistic, float(scipy.stats.chi2.sf(statistic, k - 1))

    def iman_davenport(self) -> tuple[float, float]:
        """F and its p-value. F is infinite if every dataset ranks the methods alike."""
        n, k = self.shape
        chi_square = self.friedman()[0]
        rest = n * (k - 1) - chi_square
        if rest < 1e-9:  # The chance of that agreement is known exactly.
            return math.inf, math.exp((1 - n) * math.lgamma(k + 1))
        statistic = (n - 1) * chi_square / rest
        return statistic, float(scipy.stats.f.sf(statistic, k - 1, (k - 1) * (n - 1)))

    def critical_difference(self, alpha: float, freedom: Freedom) -> float:
        n, k = self.shape
        return critical_difference(k, n, alpha, freedom)

    @cached_property
    def wilcoxon_holm(self) -> np.ndarray:
        """[method, method]: signed-rank p-values, adjusted for the number of pairs."""
        a, b = np.triu_indices(len(self.methods), 1)
        adjusted = np.ones((len(self.methods),) * 2)
        adjusted[a, b] = adjusted[b, a] = holm(list(map(signed_rank_p, self.leads[:, a, b].T)))
        return adjusted

    def differs(self, conventions: Conventions) -> np.ndarray:
        """[method, method]: whether the post-hoc test tells the two apart."""
        if conventions.post_hoc == "wilcoxon-holm":
            return self.wilcoxon_holm <= conventions.alpha
        gaps = np.abs(self.mean_ranks[:, None] - self.mean_ranks)
        return gaps >= self.critical_difference(conventions.alpha, conventions.freedom)

    @property
    def order(self) -> np.ndarray:
        return np.argsort(self.mean_ranks, kind="stable")

    def bars(self, conventions: Conventions) -> list[tuple[int, int]]:
        return bars(self.differs(conventions)[np.ix_(self.order, self.order)])

    def groups(self, conventions: Conventions) -> list[list[str]]:
        """The methods under each bar, and alone those under none. The best come first."""
        runs, names = self.bars(conventions), [self.methods[i] for i in self.order]
        alone = [(i, i) for i in range(len(names)) if not any(a <= i <= b for a, b in runs)]
        return [names[first : last + 1] for first, last in sorted(runs + alone)]


@cache
def critical_difference(k: int, n: int, alpha: float, freedom: Freedom) -> float:
    """Nemenyi's, for k methods on n datasets. The paper's has k (n - 1) degrees of freedom."""
    degrees = k * (n - 1) if freedom == "paper" else math.inf
    return (
        float(scipy.stats.studentized_range.ppf(1 - alpha, k, degrees))
        * (k * (k + 1) / (12 * n)) ** 0.5
    )


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Adjusted by Holm's step-down rule."""
    order = np.argsort(p_values, kind="stable")
    stepped = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return stepped.clip(max=1)[np.argsort(order)]


def signed_rank_p(differences: np.ndarray) -> float:
    """Two-sided and exact, ties included. SciPy enumerates those, at seconds for each pair."""
    differences = differences.round(DIGITS)
    differences = differences[differences != 0]
    if len(differences) > 200:
        return float(scipy.stats.wilcoxon(differences).pvalue)
    doubled = (2 * scipy.stats.rankdata(np.abs(differences))).astype(int)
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
