"""One dataset's stored trials, by method and by how its labels were drawn."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sesam_cli.datasets.registry import SOURCES
from sesam_cli.errors import listing
from sesam_cli.evaluation.protocols import Budget
from sesam_cli.experiment.records import DatasetFacts, SweepPoint, Trial, swept_name
from sesam_cli.experiment.results import Results
from sesam_cli.methods.method import Method

PROTOCOL_KEYS = ("test_share", "label_noise")


class Condition(NamedTuple):
    """Which labels were shown, and which rows scored. Methods are compared within one."""

    test_share: float
    label_noise: float
    budget: Budget

    def details(self) -> list[str]:
        shares = (self.label_noise, "label noise"), (self.test_share, "held out")
        return [f"{100 * share:g}% {what}" for share, what in shares if share]

    def describe(self) -> str:
        return ", ".join([self.budget.describe(), *self.details()])

    @property
    def suffix(self) -> str:
        shares = (self.label_noise, "noise"), (self.test_share, "test")
        return "".join(
            f"-{what}{100 * share:g}".replace(".", "_") for share, what in shares if share
        )

    @property
    def slug(self) -> str:
        return self.budget.slug + self.suffix

    @property
    def scored_rows(self) -> str:
        if self.budget.kind == "given":  # Its test rows, if it has any.
            return "the scored rows"
        return "the held-out rows" if self.test_share else "the unlabelled rows"


Trials = dict[tuple[str, Condition], dict[int, Trial]]  # By method and condition, then repeat.


class Entry(NamedTuple):
    """A plan's method as the report names it: a swept protocol key belongs to the condition."""

    name: str
    point: SweepPoint
    method: Method


def entries(results: Results) -> dict[str, Entry]:
    """By the plan's own names."""
    found = {}
    for name, method in results.plan.methods.items():
        swept = results.plan.sweep.get(name) or SweepPoint(method=name, values={})
        values = {key: value for key, value in swept.values.items() if key not in PROTOCOL_KEYS}
        point = SweepPoint(method=swept.method, values=values)
        found[name] = Entry(
            name if point == swept else swept_name(point.method, values), point, method
        )
    return found


def placed_trials(results: Results) -> Iterator[tuple[str, Condition, Trial]]:
    names = {name: entry.name for name, entry in entries(results).items()}
    protocols = {name: results.plan.protocol_of(name) for name in names}
    for trial in results.current():
        protocol = protocols[trial.method]
        condition = Condition(protocol.test_share, protocol.label_noise, trial.budget)
        yield names[trial.method], condition, trial


def apart_from(settings: Sequence[str], axis: str | None) -> list[str]:
    """Where a figure varies a key, the value that other runs give that key would mislead."""
    return [setting for setting in settings if setting.partition("=")[0] != axis]


@dataclass
class Panel:
    """Pooled from one experiment or several, whose settings do not conflict."""

    dataset_title: str
    experiments: list[Results]
    methods: dict[str, Entry] = field(default_factory=dict)
    trials: Trials = field(default_factory=dict)
    distinctions: Sequence[str] = ()  # What sets it apart from the study's other panels.
    is_namesake: bool = False  # Whether an earlier panel has the same dataset and distinctions.

    @classmethod
    def of(cls, experiments: Sequence[Results]) -> Panel:
        panel = cls(experiments[0].plan.dataset.name, list(experiments))
        if panel.registered_name:
            panel.dataset_title = SOURCES[panel.registered_name].title
        for results in experiments:
            panel.methods |= {entry.name: entry for entry in entries(results).values()}
            for name, condition, trial in placed_trials(results):
                cell = panel.trials.setdefault((name, condition), {})
                if earlier := cell.get(trial.repeat):  # Each copy may have what the other lacks.
                    known = {
                        key: value for key, value in vars(earlier).items() if value is not None
                    }
                    trial = trial.model_copy(update=known)
                cell[trial.repeat] = trial
        return panel

    @property
    def title(self) -> str:
        return self.title_along(None)

    def title_along(self, axis: str | None) -> str:
        distinctions = listing(apart_from(self.distinctions, axis), 3)
        folder = self.experiments[0].folder.name if self.is_namesake else ""
        return self.dataset_title + "".join(f" ({part})" for part in (distinctions, folder) if part)

    @property
    def dataset(self) -> DatasetFacts:
        return self.experiments[0].plan.dataset

    @property
    def registered_name(self) -> str | None:
        """A user's file may share no more than its name with a registered dataset."""
        entry = SOURCES.get(self.dataset.name)
        return self.dataset.name if entry and entry.shape == self.dataset.shape else None

    @property
    def stem(self) -> str:
        """For file names."""
        return re.sub(r"\W+", "-", self.dataset.name.lower()).strip("-")[:60]

    def conditions(self, methods: Iterable[str] | None = None) -> list[Condition]:
        wanted = set(self.methods if methods is None else methods)
        return sorted({condition for name, condition in self.trials if name in wanted})

    def by_repeat(self, method: str, condition: Condition, metric: str) -> dict[int, float]:
        trials = sorted(self.trials.get((method, condition), {}).items())
        return {r: value for r, trial in trials if (value := getattr(trial, metric)) is not None}

    def scores(
        self, methods: Iterable[str], condition: Condition, metric: str
    ) -> dict[str, np.ndarray]:
        """Each method's values on its own repeats. One that has none is absent."""
        found = {method: self.by_repeat(method, condition, metric) for method in methods}
        return {method: np.array(list(cell.values())) for method, cell in found.items() if cell}

    def differences(
        self, first: str, second: str, conditions: Sequence[Condition], metric: str
    ) -> np.ndarray:
        """First minus second, averaged over the conditions, in each repeat that has them all."""
        cells = [self.by_repeat(m, c, metric) for m in (first, second) for c in conditions]
        shared = sorted(set.intersection(*map(set, cells))) if cells else []
        values = np.array([[cell[repeat] for repeat in shared] for cell in cells])
        return (
            (values[: len(conditions)] - values[len(conditions) :]).mean(0)
            if shared
            else np.empty(0)
        )

    def leads(self, methods: Sequence[str], condition: Condition, metric: str) -> np.ndarray:
        """[a, b]: the mean of a minus b on the repeats that those two share, or else on their own.

        So a method with few repeats is compared on equal draws, and reorders no other two.
        """
        cells = [self.by_repeat(method, condition, metric) for method in methods]
        repeats = sorted(set().union(*cells))
        values = np.array([[cell.get(repeat, 0) for repeat in repeats] for cell in cells])
        is_run = np.array([[repeat in cell for repeat in repeats] for cell in cells], float)
        shared, own = is_run @ is_run.T, values.sum(axis=1) / is_run.sum(axis=1)
        means = np.where(shared > 0, values @ is_run.T / shared.clip(1), own[:, None])
        return means - means.T


def one_per_dataset(panels: Iterable[Panel]) -> list[Panel]:
    """Tests over datasets need independent blocks, so each dataset counts once."""
    first: dict[str, Panel] = {}
    fingerprints = set()
    for panel in panels:
        if panel.dataset.fingerprint not in fingerprints:
            first.setdefault(panel.dataset.name, panel)
        fingerprints.add(panel.dataset.fingerprint)
    return list(first.values())
