"""The X of a program, such as a data frame with text columns and blanks, as kvis's features."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError, listed, quoted
from kvis.data.dataset import LARGEST_VALUE, Dataset
from kvis.data.imported import shortest
from kvis.data.limits import MOST_TABLE_CELLS, check_limit
from kvis.data.schema import Input, Schema
from kvis.data.tables.ids import id_remark
from kvis.data.tables.other_columns import records_of
from kvis.data.tables.selection import MOST_LEVELS
from kvis.data.tables.table import Column, Table, index_name
from kvis.data.tables.typed import Cells, of_array, of_objects, typed_table
from kvis.models.foreign.columns import Columns, Container, Numbers, Values

if TYPE_CHECKING:
    from kvis.models.foreign.structure import Usage

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SOURCE = "arrays"
_YEAR = np.timedelta64(31_556_952, "s")


@dataclass(frozen=True, eq=False)
class Points:
    data: Dataset  # all in one class
    columns: Columns  # gives its rows back in the form of X
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class _Given:
    """One column of X."""

    own: Any  # as the user has it
    cells: Array  # floats if it holds numbers, else any objects
    is_blank: Array
    dtype: Any = None  # if it holds numbers

    @classmethod
    def of(cls, own: Any) -> "_Given":
        cells = np.asarray(own)
        if hasattr(own, "isna"):
            is_blank = np.asarray(own.isna())
        else:
            is_blank = np.array([cell is None or cell != cell for cell in cells.tolist()], bool)
        known = cells[~is_blank]
        are_numbers = cells.dtype.kind in "iuf" or (
            cells.dtype.kind == "O" and all(map(is_number, known.tolist()))
        )
        if not are_numbers or str(own.dtype) == "category":
            return cls(own, cells, is_blank)
        numbers = np.full(len(cells), np.nan)
        numbers[~is_blank] = known
        dtype = own.dtype if hasattr(own.dtype, "numpy_dtype") else cells.dtype
        return cls(own, numbers, is_blank, np.dtype(float) if dtype == np.dtype(object) else dtype)

    def for_table(self) -> Cells:
        if self.dtype is not None:
            is_long = np.asarray(self.own).dtype.kind in "iu"  # an id may not fit in a float
            return of_array(np.asarray(self.own) if is_long else self.cells)
        cells = self.cells.astype(str) if self.cells.dtype.kind in "mM" else self.cells
        pairs = zip(cells.tolist(), self.is_blank.tolist(), strict=True)
        return of_objects(
            [None if b else c if isinstance(c, bool) else name_of(c) for c, b in pairs]
        )


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def name_of(value: Any) -> str:
    return shortest(float(value)) if is_number(value) else str(value)


def read_points(X: Any, estimator: Any = None) -> Points:
    """With the user's `estimator`, the columns that it uses are the features."""
    container, names, array = _container(X), getattr(X, "columns", ()), _as_array(X)
    if array.ndim != 2 or not array.shape[1]:
        is_text = array.ndim == 1 and isinstance(next(iter(array), None), str)
        texts = " For texts, give their vectors and the model that takes those." * is_text
        raise KvisError(f"X needs the shape (n, features), not {array.shape}.{texts}")
    titles = list(map(str, names)) or _usual_names(estimator, array.shape[1])
    usage = None
    if estimator is not None:
        from kvis.models.foreign.structure import Usage  # scikit-learn takes a second to load

        usage = Usage.of(estimator, X, list(names) or range(array.shape[1]))
    has_types = container in ("pandas", "polars") and set(map(str, X.dtypes)) != {"float64"}
    is_special = usage and (has_types or usage.unused or usage.categorical)
    if not is_special and (numbers := _all_numbers(X, array)) is not None:
        data = _dataset(numbers, Schema(tuple(map(Input, titles))))
        if container == "pandas" and len(data):
            table = _table(X, titles[:1], [of_array(numbers[:, 0])], titles)
            data = replace(data, records=_records(table, list(table.by_name.values()))[0])
        return Points(data, Columns(data.schema, container, names))
    if container == "pandas":
        own = [X.iloc[:, place] for place in range(len(names))]
    else:
        own = X.get_columns() if container == "polars" else list(array.T)
    given = [_Given.of(column) for column in own]
    if container == "array" and array.dtype.kind not in "biuf":
        container = "objects"
    return _of_columns(X, given, titles, usage, Columns(Schema(()), container, names))


def _container(X: Any) -> Container:
    libraries = {kind.__module__.partition(".")[0] for kind in type(X).__mro__}
    if hasattr(X, "columns") and libraries & {"pandas", "polars"}:
        return "pandas" if "pandas" in libraries else "polars"
    return "sparse" if hasattr(X, "toarray") else "array"


def _as_array(X: Any) -> Array:
    if hasattr(X, "toarray"):
        check_limit("X", X.shape[0] * X.shape[-1], MOST_TABLE_CELLS, "cells, its zeros included")
        return X.toarray()
    try:
        array = np.asarray(X)
    except (TypeError, ValueError) as error:
        raise KvisError(f"X must be a table, with rows of one length ({error}).") from None
    # NumPy turns the numbers in a list into text, if it has text too.
    return np.asarray(X, object) if array.dtype.kind in "SU" else array


def _usual_names(estimator: Any, count: int) -> list[str]:
    names = list(map(str, getattr(estimator, "feature_names_in_", ())))
    usual = [f"x{n}".translate(_SUBSCRIPTS) for n in range(1, count + 1)]
    return names if len(names) == count else usual


def _all_numbers(X: Any, array: Array) -> Array | None:
    """None if it has text or blanks."""
    try:
        numbers = np.asarray(array, float) if array.dtype.kind not in "mMc" else None
    except (TypeError, ValueError):
        return None
    return None if numbers is None or np.isnan(numbers).any() else numbers


def _dataset(X: Array, schema: Schema) -> Dataset:
    data = Dataset.of(X, np.zeros(len(X)), "A", schema.features, source=_SOURCE, equal_axes=False)
    return replace(data, schema=schema)


def _table(X: Any, titles: list[str], contents: list[Cells], taken: list[str]) -> Table:
    """A data frame's index names the rows, unless it only counts them."""
    table = typed_table("X", titles, contents)
    index: Any = getattr(X, "index", None)
    if not hasattr(index, "to_flat_index") or np.array_equal(index, np.arange(len(table))):
        return table
    name = str(index.name) if index.name and str(index.name) not in taken else index_name(taken)
    return replace(table, index=Column(name, 0, *_Given.of(index.to_flat_index()).for_table()))


def _records(table: Table, features: list[Column]) -> tuple[Any, str]:
    return records_of(table, features, (), np.arange(len(table)))


def _of_columns(
    X: Any, given: list[_Given], titles: list[str], usage: "Usage | None", columns: Columns
) -> Points:
    table = _table(X, titles, [column.for_table() for column in given], titles)
    parts, inputs, blocks = list[Numbers | Values](), list[Input](), list[Array]()
    features, left_out, numbered, width = list[Column](), list[str](), list[str](), 0
    for place, (own, column) in enumerate(zip(given, table.by_name.values(), strict=True)):
        has_many = own.dtype is None and len(column.counts) > MOST_LEVELS
        is_unused = place in usage.unused if usage else has_many or id_remark(table, column)
        if is_unused or column.is_empty:
            parts.append(Values(slice(0), _taken(own.own, [int(own.is_blank.argmin())])))
            left_out.append(column.name)
            continue
        if own.dtype is not None and not (usage and place in usage.categorical):
            is_whole = np.dtype(getattr(own.dtype, "numpy_dtype", own.dtype)).kind != "f"
            parts.append(
                Numbers(width, own.dtype, bool(usage and usage.picks_by_type and is_whole))
            )
            block, wanted = own.cells[:, None], Input(column.name)
        else:
            part, block, wanted = _values(own, column, width)
            parts.append(part)
            numbered += [column.name] * (part.places is not None and not column.is_numeric)
        if (np.abs(block) > LARGEST_VALUE).any():
            raise KvisError(
                f"Column {quoted(column.name)} of X holds infinity, or a number as large."
            )
        width += block.shape[1]
        check_limit("X", len(block) * width, MOST_TABLE_CELLS, "cells, one-hot columns included")
        blocks.append(np.where(own.is_blank[:, None], np.nan, block))
        inputs.append(wanted)
        features.append(column)
    if not features:
        raise KvisError(f"X has no column that could be a feature: {listed(left_out)}.")
    values = np.hstack(blocks)
    blanks, (records, lost) = np.isnan(values), _records(table, features)
    schema = Schema(tuple(inputs), fill_blanks=bool(blanks.any()), named=bool(len(columns.names)))
    data = replace(_dataset(np.nan_to_num(values), schema), blanks=blanks, records=records)
    notes = (
        f"Left out as ids, free text or blank: {listed(left_out)}."
        if left_out and not usage
        else "",
        f"Pictures show {listed(numbered)} as numbers: dates in years, and over {MOST_LEVELS} "
        "different texts in alphabetical order." * bool(numbered),
        lost,
    )
    has_blanks = blanks.any(axis=0) if blanks.any() else None
    columns = replace(columns, schema=schema, parts=tuple(parts), has_blanks=has_blanks)
    return Points(data, columns, tuple(filter(None, notes)))


def _values(own: _Given, column: Column, start: int) -> tuple[Values, Array, Input]:
    """One feature for each category. Truth values, dates and many categories share a feature."""
    known = np.flatnonzero(~own.is_blank)
    cells = own.cells[known]
    if cells.dtype.kind == "O":
        are_numbers = all(map(is_number, cells.tolist()))
        cells = cells.astype(float) if are_numbers else np.array(list(map(name_of, cells.tolist())))
    found, firsts, inverse = np.unique(cells, return_index=True, return_inverse=True)
    samples = _taken(own.own, [*known[firsts], *np.flatnonzero(own.is_blank)[:1]])
    codes = np.zeros(len(own.cells), int)
    codes[known] = inverse
    if column.kind == "truth values":
        places = column.values[known[firsts]]
    elif found.dtype.kind == "M":
        places = 1970 + (found - np.datetime64(0, "s")) / _YEAR
    elif len(found) > MOST_LEVELS:
        places = found.astype(float) if found.dtype.kind in "iuf" else np.arange(float(len(found)))
    else:
        levels = tuple(
            map(name_of, found.astype(str) if found.dtype.kind == "m" else found.tolist())
        )
        block = codes[:, None] == np.arange(len(levels))
        return Values(slice(start, start + len(levels)), samples), block, Input(column.name, levels)
    return Values(slice(start, start + 1), samples, places), places[codes, None], Input(column.name)


def _taken(own: Any, rows: list[int]) -> Any:
    return own.iloc[rows] if hasattr(own, "iloc") else own[np.array(rows)]


def edited_frame(X: Any, data: Dataset, columns: Columns) -> Any:
    """The rows of `data` in the form of X. A new row is blank where it has no feature."""
    frame = columns(np.where(data.blanks, np.nan, data.X))
    ids, is_new = data.ids, data.ids >= len(data.records)
    rows = np.where(is_new, 0, ids)
    for place, part in enumerate(columns.parts):
        if not (isinstance(part, Values) and part.span == slice(0)):
            continue
        if columns.container == "pandas" and not hasattr(X, "iloc"):  # the model named its columns
            frame.isetitem(place, np.where(is_new, np.nan, _as_array(X)[rows, place]))
        elif columns.container == "pandas":
            own = X[columns.names[place]] if X.columns.is_unique else X.iloc[:, place]
            frame.isetitem(place, own.iloc[rows].reset_index(drop=True).mask(is_new))
        elif columns.container == "polars":
            own = X[columns.names[place]].gather(rows).scatter(np.flatnonzero(is_new), None)
            frame = frame.with_columns(own)
        else:
            frame = frame.toarray() if hasattr(frame, "toarray") else frame
            frame[:, place] = np.where(is_new, np.nan, _as_array(X)[rows, place])
    if columns.container == "pandas" and hasattr(X, "iloc") and not is_new.any():
        frame.index = X.index[rows]
    return frame
