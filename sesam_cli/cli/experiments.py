"""What `sesam run` says: the forecast, the progress and the closing tables."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import click

from sesam_cli.cli.common import exit_at_once, say
from sesam_cli.cli.progress import download_progress, duration, trial_progress
from sesam_cli.embedding.engines import choose_engine, unused_gpu
from sesam_cli.errors import InputError
from sesam_cli.experiment.config import load_configs
from sesam_cli.experiment.course import Audience, Outlook, Run
from sesam_cli.experiment.results import TRIALS, Folder
from sesam_cli.experiment.runner import Tally
from sesam_cli.experiment.sweep import lineups
from sesam_cli.report.summary import run_summary

LONG_RUN_SECONDS = 3600
SHORTCUTS = {"repeats": 3, "ensemble.size": 10, "ensemble.epochs": 20}


class _Terminal(Audience):
    downloads = staticmethod(download_progress)

    def __init__(self, is_local: bool, takes: Callable[[str], bool]) -> None:
        self._is_local, self._takes = is_local, takes
        self.wants_timed_forecast = is_local

    def say(self, line: str) -> None:
        say(line)

    def foresee(self, outlooks: Sequence[Outlook]) -> None:
        for outlook in outlooks:
            say(_forecast(outlook))
        if self._is_local:
            _warn_if_long(outlooks, self._takes)

    def follow(
        self, outlooks: Sequence[Outlook]
    ) -> AbstractContextManager[Callable[[Tally], None]]:
        work = sum(unit.needs.work for o in outlooks for units in o.units for unit in units)
        return trial_progress(
            sum(o.to_run for o in outlooks), work, sum(o.seconds for o in outlooks)
        )


def run_experiments(
    configs: Sequence[Path],
    assignments: Sequence[str],
    results: Path,
    data_dir: Path,
    engine: str,
    jobs: int | None,
    scheduler: str | None,
    deadline: float,
    dry_run: bool,
) -> None:
    files = load_configs(configs, assignments)
    local = choose_engine("cpu" if scheduler else engine, jobs)
    if not scheduler and (advice := unused_gpu(engine)):
        say(advice)
    cluster = None
    if scheduler:
        from sesam_cli.experiment.cluster import ClusterExecutor

        cluster = partial(ClusterExecutor, scheduler, engine, jobs)
    takes = partial(_takes, configs, assignments)
    run = Run(results, data_dir, local, _Terminal(not scheduler, takes), cluster, deadline)
    if not dry_run:
        _conclude(*run.carry_out(files))
    say(f"Engine: {local.describe()}")
    outlooks = run.foresee(files)
    for outlook in outlooks:
        click.echo(_forecast(outlook))
    if len(outlooks) > 1:
        click.echo(f"In all: about {duration(sum(outlook.seconds for outlook in outlooks))}")
    _warn_if_long(outlooks, takes)


def _forecast(outlook: Outlook) -> str:
    line = f"{outlook.name}: {outlook.trials} trials, {outlook.to_run} to run"
    if outlook.to_run:
        memory = outlook.memory / 1e9
        line += f"; about {duration(outlook.seconds)} and {memory:.1f} GB of memory on this machine"
    if outlook.kept_apart:
        line += f" ({outlook.kept_apart} trials under other settings are kept apart)"
    return line


def _warn_if_long(outlooks: Sequence[Outlook], takes: Callable[[str], bool]) -> None:
    seconds = sum(outlook.seconds for outlook in outlooks)
    if seconds > LONG_RUN_SECONDS:
        options = " or ".join(_shortcuts(outlooks, takes))
        shorten = f" To shorten it, add {options}." if options else ""
        say(
            f"This will take about {duration(seconds)}.{shorten} You can run it in pieces with "
            "--time-limit 30m, or spread it with --scheduler. Stopping loses no finished trial."
        )


def _shortcuts(outlooks: Sequence[Outlook], takes: Callable[[str], bool]) -> Iterator[str]:
    settings = [
        method.settings() | {"repeats": len(plan.repeats)}
        for outlook in outlooks
        for plan in outlook.plans
        for method in plan.methods.values()
    ]
    for key, lower in SHORTCUTS.items():
        if any(values.get(key, 0) > lower for values in settings) and takes(f"{key}={lower}"):
            yield f"--set {key}={lower}"


def _takes(configs: Sequence[Path], assignments: Sequence[str], another: str) -> bool:
    """A config refuses a key that it sweeps, or that has no effect on its methods."""
    try:
        for file in load_configs(configs, [*assignments, another]):
            lineups(file)
    except InputError:
        return False
    return True


def _conclude(folders: Sequence[Folder], tally: Tally) -> None:
    for folder in folders:
        if summary := run_summary(folder.datasets()):
            click.echo(f"\n{summary}")
            say(f"Stored in {folder.path / TRIALS}")
    for note, count in tally.notes.most_common(20):
        say(f"{note} ({count} trial{'s' * (count > 1)})")
    for line in tally.failure_lines():
        say(line)
    status = 1 if tally.failures else 0
    if tally.timed_out:
        more = "" if tally.stored else " No trial finished in that time, so allow longer."
        say(f"Stopped at the time limit. Run the same command to resume.{more}")
        exit_at_once(status)
    sys.exit(status)
