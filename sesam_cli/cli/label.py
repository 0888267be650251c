"""`sesam label` and `sesam predict`."""

import atexit
import gc
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sesam_cli.cli.common import FILE, jobs_option, say, set_option
from sesam_cli.errors import InputError

if TYPE_CHECKING:
    from sesam_cli.labelling.label import Labelling
    from sesam_cli.tables.answers import Answers
    from sesam_cli.tables.dates import DateOrder
    from sesam_cli.tables.reading import Reading
    from sesam_cli.tables.table import Table

_output = click.option(
    "-o",
    "--output",
    type=FILE,
    help="A .csv, .tsv, .xlsx, .xlsm or .parquet file.  [default: stdout]",
)
_overwrite = click.option("--overwrite-input", is_flag=True, help="Let -o name TABLE itself.")


def _parse_shares(_: click.Context, __: click.Parameter, texts: Sequence[str]) -> dict[str, float]:
    shares = {}
    for text in texts:
        name, percent = text.rpartition("=")[::2]
        try:
            shares[name] = float(percent.replace("%", "").replace(",", ".")) / 100
        except ValueError:
            raise click.BadParameter(f"write CLASS=PERCENT, as in fault=5, not '{text}'") from None
    return shares


def _together(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda command: reduce(lambda inner, outer: outer(inner), decorators[::-1], command)


_reading_options = _together(
    click.option(
        "--ignore", multiple=True, metavar="COLUMN", help="Do not learn from this column."
    ),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="NAME=KIND",
        help="Read a column as number, date, category or text.",
    ),
    click.option("--missing", multiple=True, metavar="TEXT", help="Means no value, as in 999."),
    click.option(
        "--unlabelled", multiple=True, metavar="TEXT", help="Means no label, as blank and ? do."
    ),
    click.option("--dates", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2024."),
    click.option(
        "--text-model",
        metavar="NAME|DIR|none",
        help="The sentence model for text: a name on Hugging Face, a folder, or none.",
    ),
    click.option("--encoding", metavar="NAME", help="If it is not Unicode or Windows-1252."),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet, if several would do."),
)
label_options = _together(
    click.argument("table", type=FILE),
    click.option(
        "--target", required=True, metavar="COLUMN", help="The partly filled label column."
    ),
    _output,
    click.option(
        "--method",
        default="auto",
        metavar="NAME",
        help="auto (the default), sesam, or any other method that a config can name.",
    ),
    click.option(
        "--class",
        "classes",
        multiple=True,
        metavar="NAME",
        help="A real class, though it has no label yet or looks like a typo.",
    ),
    click.option(
        "--shares",
        multiple=True,
        metavar="CLASS=PERCENT",
        callback=_parse_shares,
        help="About how many of the rows a class has, as in fault=5.",
    ),
    click.option(
        "--explain", is_flag=True, help="Add each row's runner-up and most alike labelled row."
    ),
    click.option("--save", type=FILE, metavar="MODEL", help="Keep a model for `sesam predict`."),
    click.option(
        "--report", type=FILE, metavar="HTML", help="Write the summary, with a map, as a page."
    ),
    click.option(
        "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="[default: 0]"
    ),
    _reading_options,
    set_option,
    _overwrite,
    jobs_option,
)


@click.command()
@label_options
def label(**options: Any) -> None:
    """Fill in the missing labels of TABLE, a CSV, TSV, xlsx or Parquet file."""
    result = begin(**options)
    from sesam_cli.labelling.label import require_unlabelled_rows

    if not options["save"]:
        require_unlabelled_rows(result.data)
    if len(result.labeller.labels) > 50_000:
        say(f"Read {len(result.labeller.labels):,} rows. Labelling them ...")
    finish(result, **options)


def begin(
    table: Path,
    output: Path | None,
    method: str,
    save: Path | None,
    report: Path | None,
    seed: int,
    assignments: Sequence[str],
    overwrite_input: bool,
    jobs: int | None,
    shares: dict[str, float],
    explain: bool,
    needs_labels: bool = True,
    **reading: Any,
) -> Labelling:
    """Check `label_options`, read the table, and teach a labeller the labels in it."""
    _collect_garbage_rarely()
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    _check_paths(
        [table], [None if overwrite_input and _same(output, table) else output, save, report]
    )
    from sesam_cli.features.user_data import read_user_data
    from sesam_cli.labelling.label import Labelling, choose_method
    from sesam_cli.tables.writing import check_output

    prepare = choose_method(method, assignments)
    data = read_user_data(table, _reading(jobs=jobs, **reading), needs_labels)
    check_output(data.table, output)
    return Labelling.of(
        data, method, reading["classes"], shares, prepare=prepare, random_state=seed, n_jobs=jobs
    )


def finish(
    result: Labelling,
    output: Path | None,
    save: Path | None,
    report: Path | None,
    unlabelled: Sequence[str],
    explain: bool,
    dates: DateOrder | None,
    **_: Any,
) -> None:
    """Write all that `label_options` ask for, and print the summary."""
    from sesam_cli.files import write_whole
    from sesam_cli.labelling.summary import as_plain_text, summarise

    if save:
        from sesam_cli.labelling.model import Model, save_model

        save_model(Model.of(result, unlabelled), save)
    if report:
        from sesam_cli.labelling.page import summary_page

        write_whole(report, summary_page(result))
    _deliver(result.data.table, result.answers(explain)._replace(date_order=dates), output)
    say(as_plain_text(summarise(result)))
    if written := [str(path) for path in (output, save, report) if path]:
        say(f"\nWrote {', '.join(written)}")


@click.command()
@click.argument("model", type=FILE)
@click.argument("table", type=FILE)
@_output
@_reading_options
@_overwrite
@jobs_option
def predict(
    model: Path,
    table: Path,
    output: Path | None,
    overwrite_input: bool,
    jobs: int | None,
    **options: Any,
) -> None:
    """Label the rows of TABLE with a MODEL from `sesam label --save`."""
    _collect_garbage_rarely()
    _check_paths([model, table], [None if overwrite_input and _same(output, table) else output])
    from sesam_cli.labelling.model import load_model
    from sesam_cli.machine import thread_count
    from sesam_cli.tables.table import read_table
    from sesam_cli.tables.writing import check_output

    loaded, reading = load_model(model), _reading(jobs=jobs, **options)
    rows = read_table(table, loaded.encoding.column_names, None, reading.encoding, reading.sheet)
    check_output(rows, output)
    answers, notes = loaded.answer(rows, reading, thread_count(jobs))
    _deliver(rows, answers._replace(date_order=reading.dates), output)
    n_predicted = ((answers.labels >= 0) & ~answers.is_given).sum()
    say(
        f"Predicted {n_predicted:,} of {len(answers.labels):,} rows; "
        f"{answers.is_given.sum():,} had a label."
    )
    for note in *rows.notes, *notes:
        say(note)


def _reading(columns: Sequence[str], **options: Any) -> Reading:
    from sesam_cli.tables.reading import Reading, parse_kinds

    return Reading(columns=parse_kinds(columns), **options)


def _collect_garbage_rarely() -> None:
    """Searching the imported libraries for garbage takes a tenth of a small table's time."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _same(first: Path | None, second: Path) -> bool:
    if first is None:
        return False
    both_exist = first.exists() and second.exists()
    return first.samefile(second) if both_exist else first.resolve() == second.resolve()


def _check_paths(inputs: Sequence[Path], outputs: Sequence[Path | None]) -> None:
    """Before any work, so that none is lost to a slip."""
    paths = [path for path in outputs if path]
    for index, path in enumerate(paths):
        if any(_same(path, other) for other in inputs):
            raise InputError(
                f"{path} is an input. Write to another file; to add the labels to the table "
                "itself, use -o with --overwrite-input."
            )
        if any(_same(path, other) for other in paths[:index]):
            raise InputError(f"Two outputs would both be written to {path}.")
        nearest = next(place for place in (path, *path.resolve().parents) if place.exists())
        if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
            raise InputError(f"Cannot write {path}: {nearest} is read-only, or is not a folder.")


def _deliver(table: Table, answers: Answers, output: Path | None) -> None:
    from sesam_cli.files import whole_file
    from sesam_cli.tables.writing import write_table
    from sesam_cli.tables.writing.backup import back_up_if_edited

    if output is None:
        write_table(table, answers, sys.stdout.buffer, None)
        sys.stdout.buffer.flush()
        return
    if backup := back_up_if_edited(output, answers):
        say(f"Labels were typed in {output}, so it was kept as {backup}. To use them, label that.")
    with whole_file(output) as file:
        write_table(table, answers, file, output.suffix)
