"""Telling the columns that only name or number the rows from those that describe them."""

import re

import numpy as np

from kvis.core.errors import quoted
from kvis.data.tables.cells import is_blank
from kvis.data.tables.labels import FEW, ID_SHARE, MANY
from kvis.data.tables.table import Column, Table

_ID_NAME = re.compile(r"(?i:(?:.*[\W_])?(?:id|uid|uuid)s?)|.*[a-z]I[dD]|(?i:id[\W_].*)")
_INDEX_NAME = re.compile(r"(?:.*[\W_])?(?:index|idx|no\.?|nr\.?|#)|row.?(?:number|names?)?", re.I)
_NUMBER_NAME = re.compile(r"(?:.*[\W_])?(?:number|code|key|serial|ticket|accession)", re.I)
_TITLE_NAME = re.compile(r"(?:.*[\W_])?(?:name|title)s?", re.I)
_POSTAL_NAME = re.compile(r"zip(?:.?code)?|post(?:al)?.?code|(?:tele)?phone(?:.?number)?", re.I)
_AXIS_NAME = re.compile(r"[xyzt].?\d*|time|year|age|day", re.I)  # these may rightly count up
_REMARKS_NAME = re.compile(r"(?:remark|comment|note)s?", re.I)
_SPLIT = "the split into training and test"
_SPLIT_NAME = re.compile(r"(?:i[sn].?)?train(?:ing)?(?:.?set)?|i[sn].?(?:test|valid)", re.I)
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}
_CODE = re.compile(r"[^\W\d_].*\d.*|\d{5,}[^\W\d_]+")  # such as A/5 211 or 85123A
_WITH_UNIT = re.compile(r"[-+−]?[\d.,]*\d\s?[°/²³\w]{0,4}")
_LONG_NUMBER = 100_000
_LONG_COUNT = 50  # rows; a shorter count may be somebody's x
_SAMPLE_ROWS = 200


def id_remark(table: Table, column: Column) -> str:
    """What the column holds in place of a feature, such as "ids"; empty if it may be a feature."""
    if _is_named_id(column):
        return "ids"
    if _SPLIT_NAME.fullmatch(column.name) and len(column.counts) == 2:
        return _SPLIT
    if column.kind == "numbers" and column.is_whole:
        return _numbering(table, column)
    if column.is_numeric:
        return ""
    if (
        len(column.counts) <= len(_SPLITS)
        and (words := set(map(str.lower, column.cells))) & _SPLITS
    ):
        # "train" alone may be a class, beside "car"
        return _SPLIT if len(words) > 1 and words <= _SPLITS else ""
    if _REMARKS_NAME.fullmatch(column.name):
        return "remarks"
    return "ids" if len(table) >= FEW and _mostly_differ(column) else ""


def names_rows(table: Table, column: Column) -> bool:
    """Whether a column that is not a feature tells a reader which row is which."""
    is_name = column.kind == "text" and _TITLE_NAME.fullmatch(column.name)
    if (is_name or _ID_NAME.fullmatch(column.name)) and 2 * len(column.counts) > len(table):
        return True
    return id_remark(table, column) in ("ids", "row numbers")


def _is_named_id(column: Column) -> bool:
    if column.is_numeric and not column.is_whole:
        return False
    name, distinct = column.name, len(column.counts)
    if _ID_NAME.fullmatch(name):
        return _mostly_differ(column) or distinct > MANY
    if _INDEX_NAME.fullmatch(name):  # a price index or a body mass index repeats its values
        return distinct == len(column.cells)
    return bool(_NUMBER_NAME.fullmatch(name)) and distinct >= FEW and _mostly_differ(column)


def _mostly_differ(column: Column) -> bool:
    return len(column.counts) > ID_SHARE * len(column.cells)


def _numbering(table: Table, column: Column) -> str:
    is_number = np.isfinite(column.values)
    values = column.values[is_number]
    words = (column.cells[row] for row in np.flatnonzero(~is_number).tolist())
    codes = {word for word in words if _CODE.fullmatch(word) and word != column.name}
    # A few such cells among many numbers are typos, which cost only their rows.
    if len(codes) >= min(FEW, len(table) / 4) or _POSTAL_NAME.fullmatch(column.name):
        return "codes"
    if not _mostly_differ(column) or _AXIS_NAME.fullmatch(column.name):
        return ""
    is_unnamed_first = not table.has_header and column.place == 1
    if len(values) > (FEW if is_unnamed_first else _LONG_COUNT):
        rises = is_unnamed_first and len(values) > _LONG_COUNT and (np.diff(values) > 0).all()
        if rises or (np.diff(np.sort(values)) == 1).all():
            return "row numbers"
    # Amounts of this size, such as prices, are mostly round.
    is_long = np.median(values) >= _LONG_NUMBER and (values % 10 == 0).mean() < 0.5
    return "ids" if is_unnamed_first and is_long else ""


def counts_rows(column: Column) -> bool:
    """Whether it runs 0, 1, 2, … or 1, 2, 3, …"""
    values = column.values
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def almost_numeric_note(column: Column) -> str:
    """A note on a column such as "5 kg" that looks numeric but is read as text; else empty."""
    if column.kind != "text" or _is_named_id(column):
        return ""
    cells = column.cells[:_SAMPLE_ROWS]
    is_word = np.isnan(column.values[:_SAMPLE_ROWS])
    words = [cell for cell, word in zip(cells, is_word, strict=True) if word and not is_blank(cell)]
    if not words or 4 * sum(bool(_WITH_UNIT.fullmatch(cell)) for cell in cells) < len(words):
        return ""
    return f"Column {quoted(column.name)} is left out, as it holds text such as {quoted(words[0])}."
