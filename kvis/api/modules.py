"""From `(X, y)` and the user's torch module to its data and its model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from kvis.api.frames import Points, name_of, read_points
from kvis.api.images import are_images, as_table, read_images
from kvis.core.arrays import Array
from kvis.core.errors import KvisError, counted, listed
from kvis.core.palette import MOST_CLASSES
from kvis.data.dataset import Dataset, TaskName
from kvis.data.scaling import Scaler
from kvis.data.schema import Input, Schema
from kvis.models.fitted import Fitted
from kvis.models.foreign.columns import Columns
from kvis.models.foreign.module_anatomy import model_of
from kvis.models.foreign.module_copy import ModuleCopy
from kvis.models.foreign.module_probe import copy_of
from kvis.models.foreign.modules import ModuleSettings

_SAMPLE, _SAMPLE_OF_LARGE, _LARGE = 64, 8, 1000  # rows, and the numbers in a large one
_BATCHES = (
    "Give X and y as tensors or arrays. For the first 1,000 rows of a Dataset: "
    "X, y = next(iter(DataLoader(dataset, batch_size=1000)))."
)


@dataclass(frozen=True, eq=False)
class GivenModule:
    points: Points
    y: Array
    task: TaskName
    known: Array  # the label of each output, if y may lack some; else empty
    fitted: Fitted
    kind: str

    def settings(self, data: Dataset) -> ModuleSettings:
        classes = data.classes if self.task == "classify" else ()
        return ModuleSettings(self.fitted, self.kind, data.origin, classes)


def read_module(X: Any, y: Any, module: Any) -> GivenModule:
    if isinstance(X, torch.utils.data.Dataset | torch.utils.data.DataLoader):
        raise KvisError(_BATCHES)
    if X is None or y is None:
        raise KvisError("To show a torch module, give the X that it takes and the true y.")
    values, y = _numbers(X), _targets(y)
    found = set(y.tolist())
    points = read_images(values) if are_images(values, y) else _table(X, values)
    copy, sample = _tried(module, values, points, len(found))
    task, known, notes = _meaning(copy.outputs(sample).shape[1], found, y)
    if task == "regress" and points.columns.images:  # such as counts, which could be classes
        points = _table(X, values)
        copy, sample = _tried(module, values, points, len(found))
    scaler = Scaler.identity() if points.columns.images else Scaler.fit("none", sample)
    points = replace(points, notes=(*points.notes, *copy.notes, *notes))
    fitted = Fitted(model_of(copy, sample, task), scaler)
    return GivenModule(points, y, task, known, fitted, type(copy.module).__name__)


def _numbers(X: Any) -> Array:
    try:
        values = np.asarray(X.toarray() if hasattr(X, "toarray") else X)
        values = values if values.dtype.kind in "biuf" else values.astype(float)
    except (TypeError, ValueError):
        raise KvisError(
            "A torch module needs an X of numbers, in rows of one size: an array, a tensor or a "
            "data frame without text. Encode it as you did for training."
        ) from None
    if values.ndim == 0 or not values.size:
        raise KvisError(f"X needs rows of numbers, not the shape {values.shape}.")
    if not np.isfinite(values).all():
        raise KvisError("X holds NaN or infinity. Fill in its blanks as you did for training.")
    return values


def _targets(y: Any) -> Array:
    """One-hot rows stand for the numbers of their classes."""
    y = np.asarray(y)
    if y.ndim == 2 and y.shape[1] > 1 and np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all():
        return y.argmax(axis=1)
    if y.ndim == 0 or y.size != len(y):
        raise KvisError(f"y needs one label or value for each row, not the shape {y.shape}.")
    return y.reshape(-1)


def _table(X: Any, values: Array) -> Points:
    """A frame's columns keep their names. A categorical one stays the numbers that it holds."""
    if values.ndim != 2:
        return as_table(values)
    points = read_points(X)
    if np.array_equal(points.data.X, values):
        return points
    data = read_points(values).data
    names = map(str, getattr(X, "columns", data.features))
    data = replace(data, schema=Schema(tuple(map(Input, names))))
    return Points(data, Columns(data.schema))


def _tried(module: Any, values: Array, points: Points, classes: int) -> tuple[ModuleCopy, Array]:
    """Its copy, and the rows that it was tried on."""
    most = _SAMPLE if values[0].size < _LARGE else _SAMPLE_OF_LARGE
    sample = points.data.X[points.data.sample(most)].astype(float)
    return copy_of(module, values, points.columns.images, sample, classes), sample


def _meaning(outputs: int, found: set[Any], y: Array) -> tuple[TaskName, Array, tuple[str, ...]]:
    """The task, the class of each output, and a note if their order is only the usual one."""
    count, is_numeric = max(2, outputs), y.dtype.kind in "biuf"
    if outputs == 1 and is_numeric and len(found) > 2:
        return "regress", y[:0], ()
    if outputs > MOST_CLASSES:
        raise KvisError(
            f"The module has {outputs:,} outputs, and kvis shows at most {MOST_CLASSES} classes. "
            "Give it a last layer for the classes in y."
        )
    if found <= set(range(count)):
        return "classify", np.arange(count).astype(y.dtype if count == 2 else int), ()
    if len(found) != count:
        raise KvisError(
            f"The module has {counted(outputs, 'output')}, and y has "
            f"{counted(len(found), 'different value')}. For classes, y must count from 0 as the "
            "outputs do, or have one label for each. A regression must have one output."
        )
    if is_numeric:
        return "classify", y[:0], ()
    names = listed(sorted(map(name_of, found)), 4)
    return "classify", y[:0], (f"The module's classes are taken to be in sorted order: {names}.",)
