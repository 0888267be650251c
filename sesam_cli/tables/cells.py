"""Cells of text as gaps, numbers or levels. Arrays in and out are Arrow's and NumPy's."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sesam_cli.tables import units
from sesam_cli.tables.sheet import folded

Mark = Literal[".", ","]

MOSTLY = 0.8  # The share of a column's cells that decides its kind.
SAMPLE = 2000
LARGEST = 1e150  # Beyond this a square overflows.

NEUTRAL = "(?i)^(none|unknown)$|^[<>≤≥]"  # At home among numbers and categories alike.
_GAP = (
    r"(?i)^(|\?+|[-–—]+|\.|n/?a|n\.[ad]\.?|nan|nat|null|<na>|missing|[+-]?inf(inity)?"
    r"|#n/a|#[a-z/0]+[!?])$"  # Spreadsheets' errors, such as #DIV/0!
)
_MACHINE_MADE = r"^-?\d+(\.\d+)?([eE][-+]?\d+)?$"
_PLAIN = r"^[-+]?[\d.,]*$"
# Arrow compiles a pattern at every call, and Unicode's own classes would take it 25 ms each time.
LETTERS, MONEY = r"A-Za-z\x{c0}-\x{1fff}\x{3040}-\x{d7ff}", r"[$¢-¥\x{20a0}-\x{20cf}]"
_CURRENCY = rf"[A-Z]{{0,2}}{MONEY}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|BRL|SEK|PLN|Rs\.?|kr\.?|DR|CR"
_UNIT = rf"""[{LETTERS}%‰°*†"'+/][{LETTERS}/.%°*]*(?: [{LETTERS}]+\.?)?[23]?"""
_QUANTITY = (
    r"^(?P<bound>[<>]=?|[≤≥~≈]|(?i:about|approx|ca|est)\.?)? ?(?P<sign>[-+(]?) ?"
    rf"(?P<before>{_CURRENCY})? ?(?P<inner_sign>[-+(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,]|[ '’]\d\d\d)*(?:[eE][+-]?\d{1,3})?)(?P<last_sign>-?)\)? ?"
    rf"(?:(?P<after>{_CURRENCY})|(?P<unit>{_UNIT})(?: ?(?P<rest>\d\d?) ?(?P<rest_unit>{_UNIT}))?"
    rf" ?(?P<last>{MONEY})?)?\)?$"
)
_NUMBER = (  # {0} is the decimal mark, and {1} groups the digits.
    r"^[+-]?(\d+{0}?\d*|{0}\d+|[1-9]\d{{0,2}}({1}\d\d)*({1}\d{{3}})+({0}\d*)?)"
    r"([eE][+-]?\d{{1,3}})?$"
)
_NUMBERS: dict[Mark, str] = {".": _NUMBER.format(r"\.", ","), ",": _NUMBER.format(",", r"\.")}


@dataclass(frozen=True)
class Quantities:
    """Numbers, with what was written beside them."""

    values: np.ndarray  # NaN where a cell is no finite number.
    marks: list[tuple[str, str]]  # The distinct currencies and units, in pairs.
    mark_of_row: np.ndarray

    @classmethod
    def plain(cls, values: np.ndarray) -> Quantities:
        is_fit = np.abs(values) < LARGEST
        values = values if is_fit.all() else np.where(is_fit, values, np.nan)
        return cls(values, [("", "")], np.zeros(len(values), np.int8))


def matches(cells: Any, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


def is_blank(cells: Any) -> np.ndarray:
    return pc.binary_length(cells).to_numpy() == 0


def is_gap(cells: Any) -> np.ndarray:
    """Blank, or one of the ways in which people and spreadsheets write "no value"."""
    return matches(cells, _GAP)


def sample_of(cells: Any) -> Any:
    """Filled cells from all along the column: enough to tell what it holds."""
    filled = np.flatnonzero(~is_blank(cells))
    some = cells.take(filled[:: 1 + len(filled) // SAMPLE])
    gaps = is_gap(some)
    return some.filter(~gaps) if gaps.any() else some


def mostly(cells: Any, fits: np.ndarray) -> bool:
    """Most cells fit, or most different ones do: "not tested" may fill half of a measurement."""
    if not len(cells) or fits.mean() >= MOSTLY:
        return len(cells) > 0
    n_fitting = len(cells.filter(fits).unique())
    return n_fitting >= max(8, MOSTLY * len(cells.unique()))


def other_mark(mark: Mark) -> Mark:
    return "," if mark == "." else "."


def number_evidence(sample: Any) -> tuple[bool, Mark | None]:
    """Whether the cells are mostly numbers, and their decimal mark if they show it."""
    if len(sample) and matches(sample, _MACHINE_MADE).all():
        return True, None if matches(sample, _NUMBERS[","]).all() else "."
    sample = sample.filter(~matches(sample, NEUTRAL))
    if not mostly(sample, matches(sample, r"[\d０-９]")):
        return False, None
    digits = sample if matches(sample, _PLAIN).all() else _parts(sample)["digits"]
    point, comma = (matches(digits, pattern) for pattern in _NUMBERS.values())
    # 1,2,4 shows that its neighbour 1,5 is a list too; 1.2.3, that 1.10 is a version.
    is_list = matches(sample, r"^\d+([.,]\d\d?){2,}$") & ~point & ~comma
    if is_list.sum() > max(1, 0.02 * len(sample)) or not mostly(sample, point | comma):
        return False, None
    return True, None if point.sum() == comma.sum() else "." if point.sum() > comma.sum() else ","


def to_numbers(cells: Any, mark: Mark) -> np.ndarray:
    """NaN for a cell that is no finite number. Units are passed over."""
    return to_quantities(cells, mark).values


def to_quantities(cells: Any, mark: Mark) -> Quantities:
    if mark == ".":
        try:
            return Quantities.plain(floats(cells))
        except pa.ArrowInvalid:
            pass
    values, rows = _from_digits(cells, mark), np.flatnonzero(~matches(cells, _PLAIN))
    if not matches(cells.take(rows), r"[\d０-９]").any():
        return Quantities.plain(values)
    parts = _parts(cells.take(rows))
    marked = _from_digits(parts["digits"], mark)
    for row in np.flatnonzero(~is_blank(parts["rest"])):  # As in 1h 30m.
        unit, rest, rest_unit = (parts[name][row].as_py() for name in ("unit", "rest", "rest_unit"))
        factors = units.factors([units.key(rest_unit)], units.key(unit))
        marked[row] += float(rest) * factors.get(units.key(rest_unit), np.nan)

    def joined(*names: str, separator: str = "") -> Any:
        return pc.binary_join_element_wise(*(parts[name] for name in names), separator)

    parts["currency"] = joined("before", "after", "last")
    marks = joined("currency", "unit", separator="\n")
    is_negative = matches(joined("sign", "inner_sign", "last_sign"), "[-(]")
    marked[is_negative | matches(marks, rf"(?im)^({units.DEBIT})\.?$")] *= -1
    side = matches(parts["bound"], "^>$").astype(int) - matches(parts["bound"], "^<$")
    marked = marked.clip(-LARGEST, LARGEST)
    values[rows] = marked + side * (1e-3 * np.abs(marked) + 1e-9)  # Keeps <5, 5 and >5 in order.
    encoded, mark_of_row = marks.dictionary_encode(), np.zeros(len(cells), np.int32)
    mark_of_row[rows] = 1 + encoded.indices.to_numpy()
    pairs = [units.currency_and_unit(*text.split("\n")) for text in encoded.dictionary.to_pylist()]
    return Quantities(Quantities.plain(values).values, [("", ""), *pairs], mark_of_row)


def _parts(cells: Any) -> dict[str, Any]:
    """The groups of `_QUANTITY`, all blank for a cell that is none."""
    cells = pc.utf8_normalize(cells, "NFKC")  # Full-width digits, and spaces of every width.
    for pattern, replacement in (r'^="(.*)"$', r"\1"), ("[−–]", "-"), (r"\s+", " "):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    found = pc.extract_regex(cells, _QUANTITY)
    parts = {
        f.name: part.fill_null("") for f, part in zip(found.type, found.flatten(), strict=True)
    }
    return parts | {"digits": pc.replace_substring_regex(parts["digits"], "[ '’]", "")}


def _from_digits(cells: Any, mark: Mark) -> np.ndarray:
    """A cell that fits only the other mark is read with that."""
    values = np.full(len(cells), np.nan)
    for decimal in other_mark(mark), mark:
        fits = matches(cells, _NUMBERS[decimal])
        plain = pc.replace_substring(cells.filter(fits), other_mark(decimal), "")
        values[fits] = floats(pc.replace_substring(plain, decimal, "."))
    return values


def floats(cells: Any) -> np.ndarray:
    """Of cells that are plain numbers or blank."""
    blank = is_blank(cells)
    return (pc.if_else(blank, "nan", cells) if blank.any() else cells).cast("float64").to_numpy()


def level_key(text: str) -> str:
    """Folded, and also without a last full stop or the width of its letters."""
    key = folded(unicodedata.normalize("NFKC", text))
    return key[:-1] if key.endswith(".") and key[-2:-1].isalpha() else key


def to_levels(cells: Any, key: Callable[[str], str] = level_key) -> tuple[list[str], np.ndarray]:
    """The distinct cells' keys in order, and each cell's index in them."""
    encoded = cells.dictionary_encode()
    keys = np.array([key(text) for text in encoded.dictionary.to_pylist()], object)
    levels, index = np.unique(keys, return_inverse=True)
    return levels.tolist(), index[encoded.indices.to_numpy()]
