"""The window, opened from a program."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from kvis.api.saved import label_values
from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.palette import MOST_CLASSES
from kvis.data.dataset import Dataset
from kvis.data.imported import shortest
from kvis.data.limits import check_limit
from kvis.engine.experiment import Experiment, Preparation
from kvis.ui.launch import launch

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def show(X: Any = None, y: Any = None) -> tuple[Array, Array]:
    """Open the window on these points. When it closes, return the points and labels as edited.

    Without `y`, all points start in one class. Without `X`, the window shows its first example.
    """
    experiment, originals = Experiment.opening(), dict[str, Any]()
    if X is not None:
        data, originals = _dataset(X, y)
        experiment = experiment.with_table(data, replace(Preparation.for_table(data), holdout=0))
    elif y is not None:
        raise KvisError("y needs its X.")
    data = launch(experiment, hands_back=True).data
    labels = label_values(data.classes)
    if set(data.classes) <= set(originals):
        labels = np.array([originals[name] for name in data.classes])
    return data.X.copy(), labels[data.y]


def _dataset(X: Any, y: Any) -> tuple[Dataset, dict[str, Any]]:
    """And the value that each class is named after."""
    try:
        points = np.asarray(X.toarray() if hasattr(X, "toarray") else X, dtype=float)
        y = np.full(len(points), "A") if y is None else y
        values, labels = np.unique(y, return_inverse=True)
    except (TypeError, ValueError) as error:
        raise KvisError(f"X must hold numbers, and y labels of one kind ({error}).") from None
    if points.ndim != 2 or not points.shape[1] or labels.shape != (len(points),):
        shapes = f"{points.shape} and {labels.shape}"
        raise KvisError(f"X and y need the shapes (n, features) and (n,), not {shapes}.")
    check_limit("y", len(values), MOST_CLASSES, "classes")
    originals = {_name(value): value for value in values.tolist()}
    if "nan" in originals or len(originals) < len(values):
        raise KvisError("y holds NaN, or numbers too large to tell apart.")
    usual = (f"x{n}".translate(_SUBSCRIPTS) for n in range(1, points.shape[1] + 1))
    features = tuple(map(str, getattr(X, "columns", usual)))
    classes = tuple(originals) or "AB"
    data = Dataset.of(points, labels, classes, features, source="arrays", equal_axes=False)
    return data, originals


def _name(value: Any) -> str:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return shortest(float(value)) if is_number else str(value)
