"""From a config to a checked plan for each of its datasets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from sesam_cli.datasets.choice import DatasetChoice, load_datasets
from sesam_cli.datasets.dataset import Dataset
from sesam_cli.datasets.download import Progress, no_progress
from sesam_cli.datasets.registry import source
from sesam_cli.errors import InputError
from sesam_cli.evaluation.protocols import Budget, Split
from sesam_cli.experiment.config import MAX_TRIALS, ConfigFile
from sesam_cli.experiment.records import DatasetFacts, Plan
from sesam_cli.experiment.splits import Splits, read_splits
from sesam_cli.experiment.sweep import Lineup, lineups
from sesam_cli.methods.cost import check
from sesam_cli.methods.stage import Shape


@dataclass(frozen=True)
class Case:
    """A plan, and what it takes to carry it out."""

    plan: Plan
    dataset: Dataset | None  # None in a dry run, if it would have to be downloaded.
    splits: Mapping[int, Split] = field(default_factory=dict)  # By repeat.

    def shape(self, name: str, budget: Budget) -> Shape:
        """Of what the method of that name is shown."""
        rows, features, classes = self.plan.dataset.shape
        n_test = max((len(split.test) for split in self.splits.values()), default=0)
        n_test = n_test or int(np.ceil(self.plan.protocol_of(name).test_share * rows))
        n_labels = max((len(split.labelled) for split in self.splits.values()), default=0)
        n_labels = n_labels or budget.total(rows - n_test, classes)
        has_graph = self.dataset is not None and self.dataset.graph is not None and not n_test
        return Shape(rows - n_test, features, classes, n_labels, has_graph)


@dataclass
class Experiment:
    file: ConfigFile
    cases: list[Case] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    @property
    def plans(self) -> list[Plan]:
        return [case.plan for case in self.cases]

    def recognise(self, stored: Sequence[Plan]) -> None:
        """Take a dataset that has not been downloaded for the stored one of its name and shape."""
        known = {(plan.dataset.name, plan.dataset.shape): plan.dataset for plan in stored}
        for index, case in enumerate(self.cases):
            facts = known.get((case.plan.dataset.name, case.plan.dataset.shape))
            if facts and case.dataset is None:
                plan = case.plan.model_copy(update={"dataset": facts})
                self.cases[index] = replace(case, plan=plan)


def plan_experiment(
    file: ConfigFile, data_dir: Path, progress: Progress | None = no_progress, threads: int = 1
) -> Experiment:
    """With no `progress`, nothing is downloaded."""
    config, experiment, by_graph = file.config, Experiment(file), lineups(file)
    refusals: dict[str, str] = {}  # For each method, the first reason why it was skipped.
    try:
        splits = read_splits(file.path.parent / config.splits) if config.splits else None
        names: set[str] = set()
        for choice in config.dataset:
            for facts, dataset in _datasets(choice, file.path.parent, data_dir, progress, threads):
                if facts.name in names:
                    raise InputError(f"dataset: two are called '{facts.name}'; give one a name")
                names.add(facts.name)
                if len(names) * config.trials_per_dataset() > MAX_TRIALS:
                    raise InputError(f"dataset: that makes over {MAX_TRIALS:,} trials")
                case = _case(file, facts, dataset, by_graph[choice.graph is not None], splits)
                case = _within_reach(case, experiment.skipped, refusals)
                experiment.cases += [case] * bool(case.plan.budgets and case.plan.methods)
        for name, reason in refusals.items():
            if not any(name in plan.methods for plan in experiment.plans):
                raise InputError(f"{reason} (method '{name}')")
        if not experiment.cases:
            raise InputError(" ".join(["There is nothing to run.", *experiment.skipped[:5]]))
    except InputError as error:
        raise InputError(f"{file.path}: {error}") from error
    return experiment


def _datasets(
    choice: DatasetChoice, folder: Path, data_dir: Path, progress: Progress | None, threads: int
) -> Iterator[tuple[DatasetFacts, Dataset | None]]:
    if progress is None and choice.is_registered:
        name, entry = str(choice.name), source(str(choice.name))
        if not all((data_dir / name / remote.name).exists() for remote in entry.files):
            rows, features, classes = entry.shape
            shape = {"rows": rows, "features": features, "classes": ("",) * classes}
            yield DatasetFacts.model_validate({"name": name, "fingerprint": "", **shape}), None
            return
    for dataset in load_datasets(choice, folder, data_dir, progress or no_progress, threads):
        facts = DatasetFacts(
            name=dataset.name,
            fingerprint=dataset.fingerprint,
            rows=len(dataset.labels),
            features=dataset.features.shape[1],
            classes=dataset.classes,
            source=dataset.source,
            sha256=dataset.sha256,
        )
        yield facts, dataset


def _case(
    file: ConfigFile,
    facts: DatasetFacts,
    dataset: Dataset | None,
    lineup: Lineup,
    splits: Splits | None,
) -> Case:
    config, protocol = file.config, file.config.protocol()
    first, end = config.first_repeat, config.first_repeat + config.repeats
    repeats = list(range(first, end))
    given: dict[int, Split] = {}
    if splits is not None:
        given, digest = splits.of(facts.name, facts.rows)
        protocol = protocol.model_copy(update={"splits": digest})
        repeats = [*given][first : end if "repeats" in config.model_fields_set else None]
    plan = Plan(
        dataset=facts,
        protocol=protocol,
        budgets=tuple(config.budgets()),
        repeats=tuple(repeats),
        tsne=config.tsne,
        keep_predictions=config.keep_predictions,
        **lineup._asdict(),
    )
    return Case(plan, dataset, given)


def _within_reach(case: Case, skipped: list[str], refusals: dict[str, str]) -> Case:
    """Without the budgets that the dataset cannot meet, and the methods that cannot run on it."""
    plan, facts = case.plan, case.plan.dataset
    protocols = dict.fromkeys(map(plan.protocol_of, plan.methods))
    budgets, methods = [], {}
    for budget in plan.budgets:
        reasons = [] if plan.repeats else ["the splits have none for it"]
        if case.dataset is not None:
            sizes = np.bincount(case.dataset.labels)
            reasons += filter(None, (p.obstacle(budget, sizes, facts.classes) for p in protocols))
        if reasons:
            skipped.append(f"Skipped {facts.name} at {budget.describe()}: {reasons[0]}.")
        else:
            budgets.append(budget)
    for name, method in plan.methods.items() if budgets else ():
        try:
            check(method, case.shape(name, budgets[0]))
            methods[name] = method
        except InputError as error:
            skipped.append(f"Skipped {name} on {facts.name}: {error}.")
            refusals.setdefault(name, str(error))
    sweep = {name: point for name, point in plan.sweep.items() if name in methods}
    changes = {"budgets": tuple(budgets), "methods": methods, "sweep": sweep}
    return Case(plan.model_copy(update=changes), case.dataset, case.splits)
