"""The course of a run, for the command and for Python: check everything, forecast, run, store."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sesam_cli.datasets.download import Progress, no_progress
from sesam_cli.embedding.engines import Engine
from sesam_cli.experiment.batches import Unit, in_batches, remaining_units
from sesam_cli.experiment.config import ConfigFile
from sesam_cli.experiment.executors import Executor, LocalExecutor
from sesam_cli.experiment.plan import Experiment, plan_experiment
from sesam_cli.experiment.records import Plan
from sesam_cli.experiment.results import Folder
from sesam_cli.experiment.runner import FAILURES, Job, Tally, run_jobs
from sesam_cli.experiment.store import Store, installed_versions, locked_store, read_for_plans
from sesam_cli.experiment.sweep import lineups
from sesam_cli.methods.cost import forecast, require_memory, seconds_for
from sesam_cli.methods.method import Method


class Outlook(NamedTuple):
    """What remains of an experiment."""

    name: str
    plans: Sequence[Plan]
    trials: int
    kept_apart: int
    units: list[list[Unit]]  # For each case.
    seconds: float
    memory: float

    @property
    def to_run(self) -> int:
        return sum(len(unit.tasks) for units in self.units for unit in units)


class Audience:
    """Whoever follows a run. This one says nothing."""

    downloads: Progress = staticmethod(no_progress)
    wants_timed_forecast = False

    def say(self, line: str) -> None:
        pass

    def foresee(self, outlooks: Sequence[Outlook]) -> None:
        pass

    def follow(
        self, outlooks: Sequence[Outlook]
    ) -> AbstractContextManager[Callable[[Tally], None]]:
        return nullcontext(lambda tally: None)


@dataclass(frozen=True)
class Run:
    results: Path
    data_dir: Path
    engine: Engine  # This machine's.
    audience: Audience
    cluster: Callable[[float], Executor] | None = None  # Given the memory that a batch needs.
    deadline: float = float("inf")

    def foresee(self, files: Sequence[ConfigFile]) -> list[Outlook]:
        """Downloads nothing of the registry's, and writes nothing."""
        outlooks = []
        for file in files:
            experiment = plan_experiment(file, self.data_dir, None, self.engine.threads)
            self._announce(experiment)
            require_memory(file.path, _memory(experiment))
            stored = read_for_plans(self.results / file.name, experiment.plans)
            experiment.recognise(stored.manifest.plans)
            outlooks.append(self._outlook(experiment, stored))
        return outlooks

    def carry_out(self, files: Sequence[ConfigFile]) -> tuple[list[Store], Tally]:
        with ExitStack() as stack:
            local = stack.enter_context(closing(LocalExecutor(self.engine)))
            if not self.cluster:
                local.warm_up(_methods_of_studies(files))
            reading = self.data_dir, self.audience.downloads, self.engine.threads
            experiments = [plan_experiment(file, *reading) for file in files]
            executor: Executor = local
            if self.cluster:
                executor = stack.enter_context(
                    closing(self.cluster(max(map(_memory, experiments))))
                )
            else:
                for experiment in experiments:
                    require_memory(experiment.file.path, _memory(experiment))
            stores = [
                stack.enter_context(locked_store(self.results / e.file.name, e.plans))
                for e in experiments
            ]
            outlooks = list(map(self._outlook, experiments, stores, strict=True))
            if executor is local:
                local.start([unit for o in outlooks for group in o.units for unit in group])
            self.audience.say(f"Engine: {executor.describe()}")
            jobs: list[Job] = []
            for experiment, store, outlook in zip(experiments, stores, outlooks, strict=True):
                self._announce(experiment)
                versions = installed_versions() if outlook.to_run else {}
                store.adopt(experiment.plans, experiment.skipped, versions)
                (store.path / FAILURES).unlink(missing_ok=True)
                if outlook.to_run:
                    stack.callback(store.tidy)
                for case, units in zip(experiment.cases, outlook.units, strict=True):
                    assert case.dataset is not None
                    batches = in_batches(units, case.plan, executor.batch_work)
                    jobs += [Job(store, case.dataset, batch) for batch in batches]
            self.audience.foresee(outlooks)
            if not jobs:
                return stores, Tally()
            with self.audience.follow(outlooks) as watch:
                return stores, run_jobs(jobs, executor, self.deadline, watch, self.audience.say)

    def _announce(self, experiment: Experiment) -> None:
        for case in experiment.cases:
            notes = case.dataset.notes if case.dataset else ()
            for line in [" ".join(notes)] if notes and len(experiment.cases) > 1 else notes:
                self.audience.say(f"{case.plan.dataset.name}: {line}")
        for line in experiment.skipped:
            self.audience.say(line)

    def _outlook(self, experiment: Experiment, stored: Folder) -> Outlook:
        units = [remaining_units(case, stored) for case in experiment.cases]
        planned = [key for plan in experiment.plans for _, key in plan.trials()]
        needs = [unit.needs for group in units for unit in group]
        seconds = seconds_for(needs, self.engine, self.audience.wants_timed_forecast)
        memory = max((need.memory for need in needs), default=0)
        kept_apart = len(stored.trials.keys() - planned)
        return Outlook(
            experiment.file.name, experiment.plans, len(planned), kept_apart, units, seconds, memory
        )


def _methods_of_studies(files: Sequence[ConfigFile]) -> list[Method]:
    """Of the configs that have many datasets to read."""
    studies = [f for f in files if len(f.config.dataset) > 1 or f.config.dataset[0].is_glob]
    return [
        m for file in studies for found in lineups(file).values() for m in found.methods.values()
    ]


def _memory(experiment: Experiment) -> float:
    return forecast(
        (method, case.shape(name, case.plan.budgets[0]))
        for case in experiment.cases
        for name, method in case.plan.methods.items()
    ).memory
