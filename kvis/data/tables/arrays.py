"""Named arrays as a table. Their names or shapes say which are the features and the label."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError, first_few, listed, quoted
from kvis.data.array_files import ArrayFile
from kvis.data.tables.labels import holds_classes
from kvis.data.tables.table import Declared, Table
from kvis.data.tables.typed import check_shape, of_array, typed_table

Arrays = Mapping[str, Array]
_FEATURES = re.compile(r"xs?|data|fea(?:tures?)?|inputs?|samples|meas|images?", re.IGNORECASE)
_LABEL = re.compile(r"ys?|labels?|targets?|class(?:es)?|gnd|species", re.IGNORECASE)
_NAMES = re.compile(r"(?:feature|column)_?names|columns", re.IGNORECASE)
_SPLIT = re.compile(r"[_.]?(train(?:ing)?|test(?:ing)?|val(?:id(?:ation)?)?)[_.]?(?=$|[a-z])", re.I)


def role_name(key: str) -> str:
    """Without a split's name or a struct's: X_train, trainX and data.X are all X."""
    return _SPLIT.sub("", key.rpartition(".")[2], count=1)


def is_label_name(key: str) -> bool:
    return bool(_LABEL.fullmatch(role_name(key)))


def splits(arrays: Arrays) -> tuple[dict[str, Array], dict[str, Array]]:
    """The arrays to train on, and those named as a test set or else as a validation set."""
    parts: dict[str, dict[str, Array]] = {"tr": {}, "te": {}, "va": {}}
    for key, array in arrays.items():
        is_known = _FEATURES.fullmatch(role_name(key)) or is_label_name(key)
        split = _SPLIT.search(key) if is_known else None
        parts[split[1][:2].lower() if split else "tr"][key] = array
    if all(array.ndim < 2 for array in parts["tr"].values()):
        return parts["tr"] | (parts["te"] or parts["va"]), {}
    return parts["tr"], parts["te"] or parts["va"]


def as_label(key: str, array: Array) -> Array:
    """A vector that was saved as a column or a row, or a label that was saved one-hot, as 1-D."""
    if array.ndim == 2 and min(array.shape) == 1 and not _FEATURES.fullmatch(role_name(key)):
        return array.ravel()
    if array.ndim == 2 and is_label_name(key) and array.dtype.kind in "biuf":
        for rows in (array, array.T):
            if np.isin(rows, (0, 1)).all() and (rows.sum(axis=1) == 1).all():
                return rows.argmax(axis=1)
    return array


def table_of_arrays(file: ArrayFile, name: str, chosen: str | None = None) -> Table:
    """`chosen` names the array of features."""
    for key, why in file.unread.items():
        if not file.arrays or _FEATURES.fullmatch(role_name(key)) or is_label_name(key):
            raise KvisError(f"{name}: the array {quoted(key)} {why}.")
    usable = {key: a for key, a in file.arrays.items() if a.ndim and a.size and a.dtype.kind != "c"}
    arrays = {key: as_label(key, array) for key, array in usable.items()}
    matrices = tuple(key for key, a in arrays.items() if a.ndim > 1 or a.dtype.names)
    if chosen is not None and chosen not in matrices:
        raise KvisError(f"{name} has no matrix {quoted(chosen)}. It has {_shapes(arrays)}.")
    training, test = splits(arrays)
    if chosen in test:
        training, test = test, {}
    elif chosen is not None and chosen not in training:
        training = {key: a for key, a in arrays.items() if key not in training and key not in test}
        test = {}
    table = _table(training, name, chosen)
    if any(map(is_label_name, test)) and any(array.ndim > 1 for array in test.values()):
        said = f"The arrays {listed(list(test))} are the test set."
        own = replace(_table(test, f"the test set of {name}", None), guesses=(said,))
        table = replace(table, test=own)
    notes = tuple(
        f"The array {quoted(key)} is left out: it {why}." for key, why in file.unread.items()
    )
    return replace(table, sheets=matrices, part="array", notes=notes)


def _table(arrays: Arrays, name: str, chosen: str | None) -> Table:
    vectors = {key: a for key, a in arrays.items() if a.ndim == 1 and not a.dtype.names}
    titles: Array | tuple[str, ...] = next(
        (vectors.pop(key) for key in list(vectors) if _NAMES.fullmatch(role_name(key))), ()
    )
    matrices = [key for key in arrays if arrays[key].ndim > 1 or arrays[key].dtype.names]
    if not matrices:
        return _of_vectors(vectors, name)
    labels = {key: a for key, a in vectors.items() if is_label_name(key)}
    lengths = {len(vector) for vector in (labels or vectors).values()}
    fitting = [key for key in matrices if lengths & set(arrays[key].shape)] or matrices
    named = [key for key in fitting if _FEATURES.fullmatch(role_name(key))]
    candidates = [chosen] if chosen is not None else named or fitting
    key, question = candidates[0], ""
    if len(candidates) > 1:
        question = (
            f"{name} has several arrays that could be the features: "
            f"{_shapes({key: arrays[key] for key in candidates})}. Choose one (--sheet)."
        )
    matrix = arrays[key]
    # MATLAB's users often keep a sample in each column.
    axis = next((at for at, length in enumerate(matrix.shape) if length in lengths), 0)
    matrix = np.moveaxis(matrix, axis, 0)
    if labels and len(matrix) not in lengths:
        raise KvisError(
            f"{name} has not one label for each row: {_shapes({key: matrix} | labels)}."
        )
    if fields := matrix.dtype.names:
        titles, columns = fields, [matrix[field] for field in fields]
        if any(column.ndim > 1 for column in columns):
            raise KvisError(f"{name}: the records of {quoted(key)} hold arrays, not single values.")
    else:
        check_shape(name, len(matrix), matrix[0].size)
        columns = list(matrix.reshape(len(matrix), -1).T)
    beside = {key: vector for key, vector in vectors.items() if len(vector) == len(matrix)}
    has_header = len(titles) == len(columns)
    names = list(of_array(np.asarray(titles))[1]) if has_header else [""] * len(columns)
    contents = [of_array(column) for column in (*columns, *beside.values())]
    table = typed_table(name, [*names, *beside], contents, has_header=has_header)
    extra = table.columns[len(columns) :]
    found = [title for title in extra if is_label_name(title)]
    found = found or [title for title in extra if holds_classes(table.by_name[title])]
    declared = Declared(tuple(found or extra[:1]), frozenset(extra), question)
    return replace(table, sheet=key, declared=declared)


def _of_vectors(vectors: Arrays, name: str) -> Table:
    length = max(map(len, vectors.values()), default=0)
    columns = {key: vector for key, vector in vectors.items() if len(vector) == length}
    check_shape(name, length, len(columns))
    return typed_table(name, list(columns), list(map(of_array, columns.values())))


def _shapes(arrays: Arrays) -> str:
    def with_shape(key: str) -> str:
        return f"{quoted(key)} ({' × '.join(f'{size:,}' for size in arrays[key].shape)})"

    return first_few(list(arrays), 8, with_shape) or "no arrays"
