"""What the text of a cell means: a number (1,234.5 or 1.234,5), a blank or a word."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from kvis.core.arrays import Array
from kvis.data.imported import is_shortest_number

LABEL_NAMES = ("label", "class", "target", "species")
UNITS = "%$€£¥₹"
_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")  # of a spreadsheet
BLANKS = frozenset({"", "na", "n/a", "n.a.", "<na>", "nan", "null", "\\n", "?", *_ERRORS})
TRUTH_VALUES = {"true": 1.0, "false": 0.0}
DASHES = frozenset({"-", "--", "–", "—", "."})
_SAMPLE_CELLS = 200
_FORMULA = re.compile(rf"[=@]|[-+](?![\d.,\s{UNITS}]*(?:[eE][-+]?\d+)?$)")


class Exact(str):
    """A workbook's number such as 1.234, whose point is known to be a decimal point."""

    __slots__ = ()


class Row(NamedTuple):
    line: int  # in the file, from 1
    cells: list[str]  # without the spaces round them


Packed = str | tuple[str, ...]  # some cells of a column: joined by newlines, if that loses nothing


def packed(cells: Sequence[str]) -> Packed:
    text = "\n".join(cells)
    is_plain = text.count("\n") < len(cells) and Exact not in set(map(type, cells))
    return text if is_plain else tuple(cells)


def unpacked(cells: Packed) -> Sequence[str]:
    return cells.split("\n") if isinstance(cells, str) else cells


def trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells at the end."""
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def is_blank(cell: str) -> bool:
    return cell.lower() in BLANKS


def is_gap(cell: str) -> bool:
    """Whether a cell of a numeric column is missing. Only there does a dash count as blank."""
    return is_blank(cell) or cell in DASHES


def folded(text: str) -> str:
    return normalize("NFKC", text).casefold()


def escaped(text: str) -> str:
    """Prefix an apostrophe if the text would be run as a formula, or read as a number or blank."""
    is_unsafe = _needs_escaping(text.lstrip("'")) and not is_shortest_number(text)
    return f"'{text}" if is_unsafe else text


def guarded_row(cells: Sequence[str]) -> list[str]:
    """A user's own cells, with an apostrophe before any that a spreadsheet would run."""
    return [f"'{cell}" if _FORMULA.match(cell) else cell for cell in cells]


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _needs_escaping(cell.lstrip("'")) else cell


@lru_cache(maxsize=1024)  # writing a table asks about the same few class names in every row
def _needs_escaping(text: str) -> bool:
    is_value = is_blank(text) or bool(are_numbers([text])[0])
    return bool(text) and (text[0] in "=+-@\t\r" or is_value)


def _whole_cell(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"^[+-]?(?:{pattern})$", re.MULTILINE)


def _grouped(separator: str, mark: str) -> str:
    return rf"[1-9]\d{{0,2}}(?:[{separator}]\d{{2,3}})*[{separator}]\d{{3}}(?:[{mark}]\d*)?"


def _fraction(mark: str) -> str:
    return rf"\d*[{mark}]\d+(?:[eE][+-]?\d+)?"


_PLAIN_SIGNS = {"−": "-", "–": "-", "－": "-", "．": ".", "_": "?"}  # float() reads 1_2 as 12
_ACCOUNTING_NEGATIVE = re.compile(r"^(?:\(([\d.,]+)\)|([\d.,]+)-)$", re.MULTILINE)
_UNIT = re.compile(
    rf"^([-+(]?)[{UNITS}][ \u00a0]*(?=[-+\d.,])|(?<=\d)[ \u00a0\u202f]*[{UNITS}]$", re.MULTILINE
)
_OTHER_MARK = {".": ",", ",": "."}
_GAPS = " \u00a0\u2009\u202f'’"
_GROUPED_BY_GAPS = _whole_cell(_grouped(_GAPS, ".,"))
_GROUPED = {mark: _whole_cell(_grouped(other, mark)) for mark, other in _OTHER_MARK.items()}
_AMBIGUOUS = {mark: _whole_cell(rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}") for mark in _OTHER_MARK}
_TWICE = {mark: re.compile(rf"{re.escape(mark)}\d\d\d?{re.escape(mark)}") for mark in _OTHER_MARK}
_PROOF = {
    mark: _whole_cell(
        rf"(?![1-9]\d{{0,2}}[.,]\d{{3}}$)(?:{_fraction(mark)}|{_grouped(other, mark)})"
    )
    for mark, other in _OTHER_MARK.items()
}


class Numerals:
    """Parses a column's numbers. The cells are joined by newlines, so each regex runs once."""

    __slots__ = "_percent", "_text"

    def __init__(self, cells: Packed) -> None:
        if not isinstance(text := cells, str):
            exact = (f"{cell}0" if isinstance(cell, Exact) else cell for cell in cells)
            text = "\n".join(cell.replace("\n", "?") for cell in exact)
        for sign, plain in _PLAIN_SIGNS.items():
            text = text.replace(sign, plain)
        self._percent = (
            np.array(["%" in cell for cell in unpacked(cells)]) if "%" in text else False
        )
        if any(unit in text for unit in UNITS):
            text = _UNIT.sub(r"\1", text)
        if ")" in text or "-\n" in text or text.endswith("-"):
            text = _ACCOUNTING_NEGATIVE.sub(lambda found: f"-{found[1] or found[2]}", text)
        if any(gap in text for gap in _GAPS):
            text = _GROUPED_BY_GAPS.sub(lambda found: re.sub(f"[{_GAPS}]", "", found[0]), text)
        self._text = text

    def proves(self, mark: str) -> bool:
        """Whether "." or "," is certainly a decimal mark here: 1,5 settles it; 1,234 does not."""
        text = self._text  # the first tests are much quicker, and rule out most columns
        return bool(
            (mark in text or _TWICE[_OTHER_MARK[mark]].search(text)) and _PROOF[mark].search(text)
        )

    def first_ambiguous(self, mark: str) -> int | None:
        """The first cell in which `mark` could be decimal or could group thousands."""
        found = mark in self._text and _AMBIGUOUS[mark].search(self._text)
        return self._text.count("\n", 0, found.start()) if found else None

    def values(self, mark: str) -> Array:
        """The numbers, with `mark` as the decimal mark. NaN where a cell is not a number."""
        text, other = self._text, _OTHER_MARK[mark]
        if self._percent is False and (counts := _short_counts(text)) is not None:
            return counts
        if other in text:
            text = _GROUPED[mark].sub(lambda found: found[0].replace(other, ""), text)
        cells = text.replace(",", ".").split("\n")
        try:
            values = np.fromiter(map(float, cells), float, len(cells))
        except ValueError:  # words mostly recur, and each failure is slow
            numbers = {cell: plain_number(cell) for cell in set(cells)}
            values = np.fromiter(map(numbers.__getitem__, cells), float, len(cells))
        return np.where(self._percent, values / 100, values)


def _short_counts(text: str) -> Array | None:
    """The lines' numbers, if each has one to four digits and no more, as pixels do."""
    if not (text.isascii() and text[:50].replace("\n", "").isdigit()):
        return None
    digits = np.frombuffer(f"\n{text}\n".encode(), np.uint8) - np.uint8(ord("0"))
    breaks = np.flatnonzero(digits > 9)
    ends, lengths = breaks[1:], np.diff(breaks) - 1
    if len(ends) != text.count("\n") + 1 or lengths.min() < 1 or lengths.max() > 4:
        return None
    values = np.zeros(len(ends), np.int16)
    for place in range(lengths.max()):
        values += digits.take(ends - (1 + place)) * (lengths > place) * np.int16(10**place)
    return values.astype(float)


def are_numbers(cells: Sequence[str]) -> Array:
    """Which cells are numbers with either decimal mark."""
    numerals = Numerals(packed(cells))
    return ~(np.isnan(numerals.values(".")) & np.isnan(numerals.values(",")))[: len(cells)]


def mostly_numbers(cells: Sequence[str], is_number: Array) -> bool:
    if not is_number.any():
        return False
    words = sum(not is_gap(cells[row]) for row in np.flatnonzero(~is_number).tolist())
    return int(is_number.sum()) >= words


def truth_values(cells: Sequence[str]) -> Array | None:
    """True as 1 and False as 0, in any case; None unless most cells are one of them."""
    words = [cell for cell in islice(cells, _SAMPLE_CELLS) if not is_gap(cell)]
    if words and 2 * sum(word.lower() in TRUTH_VALUES for word in words) <= len(words):
        return None
    values = np.array([TRUTH_VALUES.get(cell.lower(), math.nan) for cell in cells])
    # With a third word that recurs, such as Unknown, the column holds categories.
    others = [cells[row] for row in np.flatnonzero(np.isnan(values)).tolist()]
    others = [cell for cell in others if not is_gap(cell)]
    is_truth = len(set(others)) == len(others) and mostly_numbers(cells, ~np.isnan(values))
    return values if is_truth else None


def plain_number(cell: str) -> float:
    """`float(cell)`, or NaN if that fails."""
    try:
        return float(cell)
    except ValueError:
        return math.nan
