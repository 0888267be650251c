"""The errors that sesam raises on purpose. Commands print them without a traceback."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, setting or argument that the user can mend; the message names the cause."""


class DivergedError(ArithmeticError):
    """Training produced weights that are not finite."""


class CancelledError(Exception):
    """The work was told to stop before it finished."""


class NotConvergedWarning(RuntimeWarning):
    """A solver stopped before its answer had settled."""


def suggest(word: object, choices: Iterable[str], heading: str = "Valid") -> str:
    """The nearest valid spelling if there is one, then the valid ones."""
    options = [choice[:60] for choice in choices]
    nearest = get_close_matches(str(word)[:60], options, n=1, cutoff=0.5)
    listed = f"{heading}: {listing(options, 60)}."
    return f"Did you mean '{nearest[0]}'? {listed}" if nearest else listed


def span(counts: Collection[int]) -> str:
    """As in "4 to 9", or "4" if all are equal."""
    return " to ".join(map(str, sorted({min(counts), max(counts)})))


def listing(items: Iterable[object], most: int = 10) -> str:
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (
        f" and {len(texts) - most:,} more" if len(texts) > most else ""
    )
