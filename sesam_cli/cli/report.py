"""`sesam report`."""

import math
from pathlib import Path
from typing import Any

import click

from sesam_cli.cli.common import FILE, FOLDER, results_option


@click.command()
@results_option
@click.option(
    "--scores", type=FILE, help="Rank a datasets-by-methods table made elsewhere instead."
)
@click.option("-o", "--output", type=FOLDER, help="Where to write.  [default: RESULTS/report]")
@click.option(
    "--alpha",
    type=click.FloatRange(0.0001, 0.5),
    default=0.05,
    show_default=True,
    help="The level of the post-hoc tests.",
)
@click.option(
    "--df",
    "freedom",
    type=click.Choice(["paper", "infinite"]),
    default="paper",
    show_default=True,
    help="Nemenyi's degrees of freedom: the paper's k(N-1), or Demsar's infinite.",
)
@click.option(
    "--post-hoc",
    type=click.Choice(["nemenyi", "wilcoxon-holm"]),
    default="nemenyi",
    show_default=True,
    help="The test that the diagrams draw. The tables have both.",
)
def report(results: Path, scores: Path | None, output: Path | None, **conventions: Any) -> None:
    """Write every table and figure, and report.html, from stored results."""
    if math.isnan(conventions["alpha"]):
        raise click.BadParameter("expected a number", param_hint="--alpha")
    from sesam_cli.report.build import report_results, report_scores
    from sesam_cli.report.statistics import Conventions

    folder = output or results / "report"
    if scores is None:
        page = report_results(results, folder, Conventions(**conventions))
    else:
        if output is None and (folder / "claims.csv").exists():
            folder /= "scores"  # The report of the experiments is there; keep it.
        page, findings = report_scores(scores, folder, Conventions(**conventions))
        click.echo(f"{findings}\n")
    click.echo(f"Wrote {page}, with its tables and figures beside it.")
