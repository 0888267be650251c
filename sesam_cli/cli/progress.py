"""Progress on stderr: bars on a terminal, and an occasional line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

from sesam_cli.cli.common import say

if TYPE_CHECKING:
    from sesam_cli.experiment.runner import Tally

LOG_EVERY_SECONDS = 30


def duration(seconds: float) -> str:
    for unit, size, limit in ("s", 1, 90), ("min", 60, 90), ("hours", 3600, 48):
        if seconds < size * limit:
            return f"{max(1, seconds / size):.{int(unit == 'hours')}f} {unit}"
    return f"{seconds / 86400:,.1f} days"


def _bar(*columns: TextColumn | DownloadColumn) -> Progress:
    console = Console(stderr=True)
    return Progress(
        BarColumn(), *columns, console=console, transient=True, disable=not console.is_terminal
    )


class _DownloadBar:
    """The part of tqdm's interface that pooch drives."""

    def __init__(self, progress: Progress) -> None:
        self.total = 0
        self._progress, self._task = progress, progress.add_task("", total=None)

    def update(self, count: int) -> None:
        self._progress.update(self._task, total=self.total or None, advance=count)

    def reset(self) -> None:
        self._progress.reset(self._task)

    def close(self) -> None:
        self._progress.refresh()


@contextmanager
def download_progress(name: str) -> Iterator[_DownloadBar]:
    say(f"Downloading {name}")
    with _bar(DownloadColumn()) as progress:
        yield _DownloadBar(progress)


@contextmanager
def trial_progress(n_trials: int, work: float, seconds: float) -> Iterator[Callable[[Tally], None]]:
    """Time left starts from the forecast `seconds`, then follows the measured pace."""
    started = logged = time.monotonic()
    pace = seconds / work
    last_done = 0.0
    with _bar(TextColumn("{task.description}")) as progress:
        task = progress.add_task("", total=work)

        def watch(tally: Tally) -> None:
            nonlocal logged, pace, last_done
            now, done = time.monotonic(), min(work, tally.work_done + tally.work_under_way)
            if done > last_done and now > started + 5:
                pace, last_done = (now - started) / done, done
            text = f"{tally.stored}/{n_trials} trials, about {duration(pace * (work - done))} left"
            progress.update(task, completed=done, description=text)
            if progress.disable and now > logged + LOG_EVERY_SECONDS:
                say(text)
                logged = now

        yield watch
