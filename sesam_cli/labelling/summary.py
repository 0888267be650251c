"""What `sesam label` tells its user, as sections of plain text and tables."""

import re
from collections.abc import Iterator

import numpy as np

from sesam_cli.errors import listing
from sesam_cli.labelling.doubts import remote_rows
from sesam_cli.labelling.explain import columns_that_mattered
from sesam_cli.labelling.label import Labelling
from sesam_cli.render.tables import TextTable
from sesam_cli.tables.target import stand_in_for_blank

Part = tuple[str, list[str | TextTable]]


def summarise(result: Labelling) -> list[Part]:
    return [
        ("Result", list(_result(result))),
        ("Quality", list(_quality(result))),
        ("What to do next", list(_next_steps(result))),
    ]


def _result(result: Labelling) -> Iterator[str | TextTable]:
    data, answers = result.data, result.answers()
    labels, n_given = answers.labels, answers.is_given.sum()
    n_unreached = np.sum(labels < 0)
    yield (
        f"{len(labels):,} rows: {n_given:,} had a label in '{data.target.name}', and "
        f"{len(labels) - n_given - n_unreached:,} were predicted by the method "
        f"{result.method_name}."
    )
    if n_unreached:
        yield f"{n_unreached:,} got no label, for lack of evidence; they are marked 'unreached'."
    yield from data.notes()
    if len(data.features.column_names) > 1 and n_given + n_unreached < len(labels):
        mattered = columns_that_mattered(data.features, result.labeller.prediction)
        yield f"The columns that mattered most: {listing(mattered)}."
    if word := stand_in_for_blank(data.target):
        yield f"Most rows have the class '{word}'. If that means no label, add --unlabelled {word}"


def _quality(result: Labelling) -> Iterator[str | TextTable]:
    labeller, quality = result.labeller, result.quality
    if quality:
        where = "" if (labeller.labels < 0).any() else " on new rows like these"
        yield f"Estimated quality{where}: {quality.overall}, where 1 is perfect."
        if not where and result.baseline:
            yield f"Learning from the labelled rows alone: {result.baseline.overall}."
        yield (
            "These are F-measures with 90% intervals, from hiding some of your labels and "
            "predicting them. They assume that every class has a label."
        )
    elif (labeller.labels < 0).any():
        yield (
            "The quality cannot be estimated from one label per class. Label a second row of each."
        )
    is_given = result.is_given
    rows = []
    for index, name in enumerate(labeller.classes):
        n_given = np.sum(labeller.labels == index)
        n_predicted = np.sum(labeller.prediction.labels[~is_given] == index)
        estimate = quality and quality.per_class[index]
        why_not = "too few labels" if n_given < 2 or n_predicted else "none predicted"
        rows.append([name, f"{n_given:,}", f"{n_predicted:,}", str(estimate or why_not)])
    caption = f"{len(rows)} classes:"
    yield TextTable("classes", caption, ["class", "given", "predicted", "quality"], rows)


def _next_steps(result: Labelling) -> Iterator[str | TextTable]:
    table, labeller = result.data.table, result.labeller
    if (labeller.labels < 0).any() and labeller.is_calibrated:
        yield result.triage.describe(labeller.prediction.confidence)
    elif (labeller.labels < 0).any():
        yield (
            f"The confidence of {result.method_name} is not the chance of being right. To learn "
            "which predictions can be accepted, use the method auto."
        )
    doubts = list(result.review.to_check.items())
    if doubts:
        rows = [
            [
                str(table.row_numbers(row)),
                labeller.classes[labeller.labels[row]],
                labeller.classes[likelier],
            ]
            for row, likelier in doubts[:10]
        ]
        caption = "Check these labels, whose rows look like another class. They were kept"
        caption += f" (the worst 10 of {len(doubts):,}):" if len(doubts) > 10 else ":"
        yield TextTable("doubts", caption, ["row", "given", "looks like"], rows, text_columns=3)
    elif len(labeller.held_out.rows) and not result.is_set_aside.any():
        yield "No given label looks wrong."
    if len(remote := remote_rows(labeller.labels, labeller.remote)):
        examples = listing(table.row_numbers(remote[:: 1 + len(remote) // 5]))
        yield (
            f"{len(remote):,} rows are unlike any labelled row, such as row {examples}. They may "
            "be of a class that has no label yet: look at these first."
        )
    if len(result.next_rows):
        numbers = listing(table.row_numbers(result.next_rows))
        yield f"To gain the most, label these rows next and run again: {numbers}."
        if table.sheet.format != "parquet":
            yield "Row numbers are a spreadsheet's: the file's first line is row 1."


def as_plain_text(parts: list[Part]) -> str:
    blocks = [
        "\n".join(item if isinstance(item, str) else item.plain() for item in items)
        for _, items in parts
    ]
    return "\n".join(map(printable, "\n\n".join(filter(None, blocks)).split("\n")))


def printable(text: str) -> str:
    """With control characters spelt out, since a terminal would obey them."""
    controls = "[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
    return re.sub(controls, lambda found: ascii(found[0])[1:-1], text)
