"""The label column of a user's table."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from sesam_cli.data import cells, limits
from sesam_cli.data.sheet import folded
from sesam_cli.errors import InputError, listing

ALWAYS_UNLABELLED = ("", "?")


@dataclass(frozen=True)
class Target:
    name: str
    labels: np.ndarray  # Indexing `classes`; -1 where there is none.
    classes: tuple[str, ...]  # Each in its commonest spelling.
    notes: list[str]


def read_target(name: str, text: Any, unlabelled: Collection[str] = ()) -> Target:
    encoded = text.dictionary_encode()
    spellings, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    blanks = {folded(word) for word in (*ALWAYS_UNLABELLED, *unlabelled)}
    counts = np.bincount(codes)
    groups: dict[str, list[int]] = {}
    for index in np.argsort(-counts, kind="stable").tolist():
        if (key := folded(spellings[index])) not in blanks:
            groups.setdefault(key, []).append(index)
    class_of, classes, notes = np.full(len(spellings), -1), [], []
    for label, key in enumerate(sorted(groups)):
        class_of[groups[key]] = label
        classes.append(spellings[groups[key][0]])
        if len(groups[key]) > 1:
            variants = listing(repr(spellings[index]) for index in groups[key])
            notes.append(f"One class, since they differ only in case or spaces: {variants}.")
    labels = class_of[codes]
    _check_classes(name, classes, int(np.sum(labels >= 0)))
    return Target(name, labels, tuple(classes), notes)


def _check_classes(name: str, classes: list[str], n_labels: int) -> None:
    if len(classes) < 2:
        found = f"only the class '{classes[0]}'" if classes else "no labels"
        raise InputError(f"The column '{name}' has {found}. Label rows of at least two classes.")
    if _looks_continuous(classes, n_labels):
        raise InputError(
            f"The column '{name}' looks continuous: {len(classes):,} different numbers in "
            f"{n_labels:,} labels, such as {listing(classes[:3])}. sesam predicts classes, so "
            "group the values into a few named ranges first."
        )
    if len(classes) > limits.CLASSES:
        raise InputError(
            f"The column '{name}' has {len(classes):,} classes; the limit is {limits.CLASSES}."
        )


def _looks_continuous(classes: list[str], n_labels: int) -> bool:
    texts = pa.array(classes)
    is_numeric, mark = cells.number_evidence(texts)
    if not is_numeric:
        return False
    values = cells.to_numbers(texts, mark or ".")
    values = values[~np.isnan(values)]
    seldom_repeat = len(classes) > n_labels / 2
    if (values != np.round(values)).any():
        return len(classes) > 30 or (len(classes) > 3 and seldom_repeat)
    # Whole numbers may be class codes, which tend to be few, to repeat, or to run 1, 2, 3.
    return len(classes) > 10 and seldom_repeat and np.ptp(values) > 1.5 * len(classes)
