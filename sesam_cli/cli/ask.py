"""`sesam ask`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sesam_cli.cli.common import say
from sesam_cli.cli.label import begin, finish, label_options
from sesam_cli.errors import InputError, suggest

if TYPE_CHECKING:
    from sesam_cli.labelling.journal import Journal
    from sesam_cli.labelling.label import Labelling


@click.command()
@label_options
def ask(**options: Any) -> None:
    """Label TABLE by answering questions about the rows that matter most.

    It starts from no labels or some. Each answer is saved at once, beside the output, and the same
    command goes on from there.

    \b
    Type a class, or press Enter to accept the best guess.
    /skip, /undo and /quit do as they say, and /all shows a long row in full.
    Answers can also be piped in, one a line.
    """
    output: Path | None = options["output"]
    if output is None:
        raise InputError("Name the file for the labelled table with -o.")
    options["classes"] = (*options["classes"], *options["shares"])
    result = begin(**options, needs_labels=False)
    from sesam_cli.cli.ask_dialogue import converse
    from sesam_cli.labelling.asking import Interview
    from sesam_cli.labelling.journal import Journal

    path = output.with_name(f"{output.name}.answers")
    journal = Journal(path, result.data.table, result.data.target.name)
    _introduce(result, journal)
    interview = Interview(result.labeller, journal)
    try:
        converse(interview, result.data.table)
    except KeyboardInterrupt:
        say(f"\nYour answers are in {shlex.quote(str(path))}; the same command goes on from them.")
        raise
    interview.close()
    if len(set(result.labeller.labels.tolist()) - {-1}) < 2:
        say("Labelling the other rows takes answers of two classes. The same command goes on.")
        options |= {"save": None, "report": None}
    finish(result, **options)


def _introduce(result: Labelling, journal: Journal) -> None:
    table, target = result.data.table, result.data.target.name
    if not table.has(target) and not result.data.target.classes and not journal.answers:
        others = suggest(target, table.names, "Its columns")
        say(f"{table.sheet.path} has no column '{target}', so it starts with no labels. {others}")
    if journal.has_changed:
        lost = sum(answer.row < 0 for answer in journal.answers)
        say(
            f"{table.sheet.path} has changed since the earlier answers. "
            f"{len(journal.answers) - lost} of them found their rows again, by their contents."
            + f" The other {lost} are not used, but stay in {journal.path}."
            * (lost > 0)
        )
    elif journal.answers:
        say(f"Going on from {len(journal.answers)} earlier answers, in {journal.path}.")
