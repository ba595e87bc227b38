"""The window, opened from a program."""

from typing import Any

import numpy as np

from kvis.api.images import rows_back
from kvis.api.inputs import read_inputs
from kvis.api.saved import label_values
from kvis.core.arrays import Array
from kvis.ui.launch import launch


def show(X: Any = None, y: Any = None, *, model: Any = None) -> tuple[Array, Array]:
    """Open the window on these points. When it closes, return the points and labels as edited.

    Without `y`, all points start in one class. A `y` of measurements opens as a regression.
    Without `X`, the window shows its first example.

    `model` is one of kvis's SVM estimators, whose task and parameters the window starts with, or
    a loaded project, which opens on its own points if there is no `X`.
    """
    inputs = read_inputs(X, y, model)
    data = launch(inputs.experiment, hands_back=True).data
    if data.task == "regress":
        return rows_back(data, inputs.columns), data.targets.copy()
    labels = label_values(data.classes)
    if set(data.classes) <= set(inputs.labels):
        labels = np.array([inputs.labels[name] for name in data.classes])
    return rows_back(data, inputs.columns), labels[data.y]
