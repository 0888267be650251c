"""`sesam run` and `sesam merge`."""

import re
import time
from pathlib import Path
from typing import Any

import click

from sesam_cli.cli.common import (
    FILE,
    FOLDER,
    data_dir_option,
    jobs_option,
    results_option,
    set_option,
)


def _seconds(_: click.Context, __: click.Parameter, text: str | None) -> float:
    if text is None:
        return float("inf")
    sizes = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
    part = r"(\d+(?:\.\d+)?) ?(min|[smhd]|$)"
    if not re.fullmatch(f"(?:{part} ?)+", text):
        raise click.BadParameter("expected a time such as 90s, 30m, 2h or 1h30m")
    return sum(float(number) * sizes[unit] for number, unit in re.findall(part, text))


@click.command()
@click.argument("configs", nargs=-1, required=True, type=FILE)
@set_option
@results_option
@data_dir_option
@click.option(
    "--engine",
    type=click.Choice(["auto", "cpu", "keras"]),
    default="auto",
    help="What trains the ensembles.  [default: keras with a GPU, else cpu]",
)
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
@click.option("--time-limit", callback=_seconds, metavar="30m", help="Stop after this long.")
@click.option(
    "--dry-run", is_flag=True, help="Check the configs and forecast the cost; run nothing."
)
def run(time_limit: float, **options: Any) -> None:
    """Run the experiments in CONFIGS. Running the same command again resumes."""
    deadline = time.monotonic() + time_limit
    from sesam_cli.cli.experiments import run_experiments

    run_experiments(deadline=deadline, **options)


@click.command()
@click.argument("sources", nargs=-1, required=True, type=FOLDER)
@results_option
def merge(sources: tuple[Path, ...], results: Path) -> None:
    """Add the results folders SOURCES, made elsewhere, to --results."""
    from sesam_cli.experiment.merge import merge as merge_folders

    for name, (before, after) in merge_folders(sources, results).items():
        click.echo(f"{results / name}: {after} trials ({after - before} added)")
