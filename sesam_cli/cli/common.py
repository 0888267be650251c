"""Options and output that several commands share."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import click

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


def _limit_threads(_: click.Context, __: click.Parameter, jobs: int | None) -> int | None:
    if jobs is None or jobs == -1:
        return None
    if not 0 < jobs <= 4096:
        raise click.BadParameter("expected 1 to 4096, or -1 for all cores")
    os.environ["OMP_NUM_THREADS"] = str(jobs)  # For the libraries that are yet to load.
    return jobs


results_option = click.option(
    "--results", type=FOLDER, default="results", show_default=True, help="The results folder."
)
data_dir_option = click.option(
    "--data-dir",
    type=FOLDER,
    default="datasets",
    envvar="SESAM_DATA_DIR",
    show_default=True,
    show_envvar=True,
    help="Where datasets are kept.",
)
jobs_option = click.option(
    "--jobs",
    type=int,
    metavar="N",
    callback=_limit_threads,
    help="Threads to use.  [default: all cores]",
)
set_option = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="Override a setting, as in ensemble.epochs=20. May be repeated.",
)


def say(message: str) -> None:
    """Progress and notes go to stderr, which leaves stdout to the result."""
    click.echo(message, err=True)


def exit_at_once(status: int) -> None:
    """Python would wait for abandoned work, which a plug-in or a compiler may keep busy."""
    for stream in sys.stdout, sys.stderr:
        with suppress(OSError):
            stream.flush()
    os._exit(status)
