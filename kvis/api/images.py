"""An X of more than two axes: images, or anything else that is shown as a table of its numbers."""

import re
import warnings
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from kvis.api.frames import Points, read_points
from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.data.dataset import Dataset, TaskName
from kvis.data.images.arrays import image_axes
from kvis.data.images.batch import Framing
from kvis.data.images.given import GivenImages
from kvis.data.images.imageset import ImageSet
from kvis.data.limits import MOST_COLUMNS, MOST_TABLE_CELLS, check_limit
from kvis.data.values import are_measurements
from kvis.models.foreign.columns import Columns

_SOURCE = "arrays"
_TRIED = 32  # rows
_TOO_MANY_AXES = re.compile(r"\bn?dim|dimension|\b2-?[dD]\b|is expecting \d+ features")


def without_tensors(given: Any) -> Any:
    """A torch tensor as an array, and likewise a list of tensors or of Pillow images."""
    if hasattr(given, "requires_grad") and hasattr(given, "detach"):
        tensor = given.detach().cpu().to_dense()
        return (tensor.float() if "bfloat" in str(tensor.dtype) else tensor).numpy()
    if isinstance(given, list | tuple) and given and hasattr(given[0], "requires_grad"):
        return [without_tensors(each) for each in given]
    return given


def are_images(values: Array, y: Any) -> bool:
    """kvis predicts no values from images, so with measurements as y they are a table."""
    y = np.asarray(y)
    is_measured = y.dtype.kind == "f" and y.size == len(values) and np.isfinite(y).all()
    is_measured = is_measured and are_measurements(y.ravel())
    return values.dtype.kind in "biuf" and bool(image_axes(values.shape)) and not is_measured


def read_any(X: Any, y: Any, task: TaskName | None = None, estimator: Any = None) -> Points:
    """As `read_points`, for an X with any number of axes."""
    is_nested = isinstance(X, list | tuple) and len(X) and np.ndim(np.asarray(X[0], object)) > 1
    if not (is_nested or getattr(X, "ndim", 0) > 2):
        return read_points(X, estimator)
    try:
        values = np.asarray(X)
    except ValueError:
        raise KvisError("The images of X must all have one size.") from None
    points = (
        read_images(values) if task != "regress" and are_images(values, y) else as_table(values)
    )
    is_flattened = estimator is not None and _takes_two_axes(estimator, values, y)
    return replace(points, columns=replace(points.columns, is_flattened=is_flattened))


def _takes_two_axes(estimator: Any, values: Array, y: Any) -> bool:
    """Most do. A pipeline may start with a step of the user's own that takes whole images."""
    from kvis.models.foreign.structure import is_fitted

    some = slice(None, None, 1 + len(values) // _TRIED)
    try:
        with warnings.catch_warnings(action="ignore"):
            copy, rows = deepcopy(estimator), values[some].copy()
            if is_fitted(copy):
                copy.predict(rows)
            else:
                copy.fit(rows, None if y is None else np.asarray(y)[some])
    except Exception as error:  # any other is for the real fit to report
        return bool(_TOO_MANY_AXES.search(str(error)))
    return False


def read_images(values: Array) -> Points:
    given = GivenImages.of(values)
    data = ImageSet.of_batch(given.batch, np.zeros(len(values)), "A", given.framing, _SOURCE)
    return Points(data, Columns(data.schema, shape=values.shape[1:], images=given))


def as_table(values: Array) -> Points:
    check_limit("X", values[:1].size, MOST_COLUMNS, "numbers in each row")
    check_limit("X", values.size, MOST_TABLE_CELLS, "numbers")
    points = read_points(values.reshape(len(values), -1))
    shape = " × ".join(map(str, values.shape[1:]))
    note = (
        f"Each row of X, of {shape} numbers, is shown as a row of a table. Images need classes as "
        "y, 1 or 3 channels, and sides of 8 or more."
    )
    columns = replace(points.columns, shape=values.shape[1:])
    return Points(points.data, columns, (note,) * (values.ndim > 2))


def at_usual_size(data: ImageSet) -> ImageSet:
    """For kvis's own models, which take large images reduced, as from files."""
    sides = {(data.framing.size, data.framing.size)}
    usual = Framing.suiting(sides, len(data), grey=data.shape[0] == 1)
    return data if usual.size == data.framing.size else finish(data.reframed(usual))


def rows_back(data: Dataset, columns: Columns | None) -> Array:
    """The data in the layout of the user's X. The images of X are just as they were."""
    if not isinstance(data, ImageSet):
        has_shape = columns and columns.shape and data.features == columns.schema.features
        return data.X.reshape(-1, *columns.shape).copy() if columns and has_shape else data.X.copy()
    if not (columns and (given := columns.images) and data.source == _SOURCE):
        pixels = data.X.reshape(-1, *data.shape).transpose(0, 2, 3, 1)
        return (pixels[..., 0] if data.shape[0] == 1 else pixels).copy()
    rows = {name: row for row, name in enumerate(given.batch.names.tolist())}
    found = np.array([rows.get(name, -1) for name in data.names.tolist()], int)
    result = given.values[found]
    if (found < 0).any():
        added = given.values_of(finish(given.framing.applied(data.batch(found < 0))).pixels)
        result[found < 0] = added if result.dtype.kind == "f" else np.rint(added)
    return result
