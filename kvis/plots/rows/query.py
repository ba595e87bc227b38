"""Which rows the table of points lists, and in which order."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError, quoted
from kvis.core.steps import check_cancelled
from kvis.data.dataset import Dataset
from kvis.data.tables.cells import plain_number
from kvis.plots.rows.columns import Column

_ORDERS = {"<": operator.lt, "≤": operator.le, ">": operator.gt, "≥": operator.ge}
TESTS = ("=", "≠", *_ORDERS, "contains", "is blank")
MOST_LETTERS = 200  # of a search or a condition's value
_VERDICTS = {"predicted", "score", "probability", "residual"}
_LARGE_ERROR = 2  # times the RMSE


@dataclass(frozen=True)
class RowQuery:
    """Its fields are keys in project files. A column that the table lacks is ignored."""

    search: str = ""
    mistakes: bool = False  # of a regression its large errors, and of novelty its outliers
    held_out: bool = False
    column: str = ""  # the key of the one that the condition is on
    test: str = "="
    value: str = ""
    sort: str = ""  # a column's key
    descending: bool = False

    @property
    def has_condition(self) -> bool:
        return bool(self.column and (self.value.strip() or self.test == "is blank"))

    @property
    def filters(self) -> bool:
        return bool(self.search.strip() or self.mistakes or self.held_out or self.has_condition)

    @property
    def needs_verdicts(self) -> bool:
        is_tested = self.has_condition and self.column in _VERDICTS
        return self.mistakes or is_tested or self.sort in _VERDICTS

    def without_verdicts(self) -> "RowQuery":
        column, sort = ("" if key in _VERDICTS else key for key in (self.column, self.sort))
        return replace(self, mistakes=False, column=column, sort=sort)


def listed_rows(
    query: RowQuery,
    columns: Sequence[Column],
    data: Dataset,
    held_out: Array,
    cell: tuple[int, int] | None = None,
) -> Array:
    """`cell` is a true and a predicted class of the confusion matrix. Blanks are sorted last."""
    by_key, is_listed = {column.key: column for column in columns}, np.ones(len(data), bool)
    if part := query.search.strip():
        is_listed[:] = False
        for found in _found(part, columns):
            is_listed |= found
    if query.mistakes:
        is_listed &= _mistakes(by_key, data)
    if (query.held_out or cell) and held_out.any():  # the matrix counts only those
        is_listed &= held_out
    if cell:
        is_listed &= (data.y == cell[0]) & (by_key["predicted"].all() == cell[1])
    if query.has_condition and query.column in by_key:
        is_listed &= _meeting(by_key[query.column], query.test, query.value.strip())
    rows = np.flatnonzero(is_listed)
    if query.sort not in by_key:
        return rows
    check_cancelled()
    keys = by_key[query.sort].sort_keys()[rows]
    return rows[np.argsort(-keys if query.descending else keys, kind="stable")]


def _number(text: str) -> float:
    return plain_number(text.replace("−", "-"))


def _found(part: str, columns: Sequence[Column]) -> Iterator[Array]:
    """In the file's own columns. A text may hold it anywhere, and a number must equal it."""
    for column in (column for column in columns if column.role not in ("verdict", "split")):
        check_cancelled()
        if (found := column.containing(part)) is not None:
            yield found
        elif np.isfinite(number := _number(part)):
            yield column.all() == number


def _mistakes(by_key: Mapping[str, Column], data: Dataset) -> Array:
    if data.task == "regress":
        sizes = np.abs(by_key["residual"].all())
        known = sizes[~np.isnan(sizes)]
        return sizes > (_LARGE_ERROR * np.sqrt(np.square(known).mean()) if len(known) else 0)
    predicted = by_key["predicted"].all()
    return predicted == 0 if data.task == "novelty" else (predicted != data.y) & (predicted >= 0)


def _meeting(column: Column, test: str, value: str) -> Array:
    """A blank meets only the test for it."""
    if test == "is blank":
        return column.is_blank()
    if test == "contains":
        if (found := column.containing(value)) is None:
            raise KvisError(f"{quoted(column.title)} holds numbers: compare it with =, < or >.")
        return found
    if not column.is_numeric:
        if test in _ORDERS:
            raise KvisError(f"{quoted(column.title)} holds text: test it with =, ≠ or contains.")
        is_equal = column.containing(value, whole=True)
        assert is_equal is not None
    elif np.isnan(number := _number(value)):
        raise KvisError(f"{quoted(column.title)} holds numbers, and {quoted(value)} is not one.")
    elif test in _ORDERS:
        return _ORDERS[test](column.all(), number)
    else:
        # Long ids that differ in their last digits are one float.
        written = column.containing(value, whole=True) if abs(number) >= 2**53 else None
        is_equal = column.all() == number if written is None else written
    return is_equal if test == "=" else ~is_equal & ~column.is_blank()
