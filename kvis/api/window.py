"""The window, opened from a program."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from kvis.api.frames import edited_frame
from kvis.api.images import rows_back
from kvis.api.inputs import Inputs, read_inputs
from kvis.api.saved import label_values
from kvis.core.arrays import Array
from kvis.data.dataset import Dataset
from kvis.models.settings import ModelSettings
from kvis.ui.launch import launch, load_triton_first


def show(X: Any = None, y: Any = None, *, model: Any = None) -> tuple[Any, Array]:
    """Open the window on these points. When it closes, return the points and labels as edited.

    Without `y`, all points start in one class. A `y` of measurements opens as a regression.
    Without `X`, the window shows its first example. A data frame may have text and blanks, and
    then comes back as a data frame. `X` may also be images, as an array or a tensor.

    `model` is any scikit-learn classifier, regressor or outlier detector, or a pipeline or search
    that ends in one. If it is fitted, it is first shown as it is. Edits refit a copy, and never
    change `model`. It may also be a trained torch module, which is never trained further, or a
    loaded project, which opens on its own points if there is no `X`.
    """
    inputs = read_inputs(X, y, model)
    load_triton_first()
    with _children_for(inputs.experiment.model):
        data = launch(inputs.experiment, hands_back=True, notice=" ".join(inputs.notes)).data
    return _points(X, data, inputs), _targets(data, inputs)


@contextmanager
def _children_for(settings: ModelSettings) -> Iterator[None]:
    """The first child starts beside the window, so that the first edit need not wait for it."""
    if not (source := getattr(settings, "source", None)):
        yield
        return
    from kvis.models.foreign.processes import fitting_apart

    with fitting_apart(source.modules) as pool:
        with suppress(OSError):  # the first fit will say so
            pool.prepare()
        yield


def _points(X: Any, data: Dataset, inputs: Inputs) -> Any:
    columns, is_own = inputs.columns, data.source == inputs.experiment.data.source
    if columns and columns.parts and is_own and data.features == columns.schema.features:
        return edited_frame(X, data, columns)
    return rows_back(data, columns)


def _targets(data: Dataset, inputs: Inputs) -> Array:
    if data.task == "regress":
        return data.targets.copy()
    labels = label_values(data.classes)
    if set(data.classes) <= set(inputs.labels):
        labels = np.array([inputs.labels[name] for name in data.classes])
    return labels[data.y]
