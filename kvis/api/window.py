"""The window, opened from a program."""

from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from kvis.api.saved import SavedModel, label_values
from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.palette import MOST_CLASSES
from kvis.data.dataset import Dataset, TaskName
from kvis.data.imported import shortest
from kvis.data.limits import check_limit
from kvis.data.values import ValueSet, are_measurements
from kvis.engine.experiment import Experiment, Preparation
from kvis.ui.launch import launch

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def show(X: Any = None, y: Any = None, *, model: Any = None) -> tuple[Array, Array]:
    """Open the window on these points. When it closes, return the points and labels as edited.

    Without `y`, all points start in one class. A `y` of measurements opens as a regression.
    Without `X`, the window shows its first example.

    `model` is one of kvis's SVM estimators, whose task and parameters the window starts with, or
    a loaded project, which opens on its own points if there is no `X`.
    """
    if X is None and y is not None:
        raise KvisError("y needs its X.")
    originals: dict[str, Any] = {}
    if model is not None:
        experiment, originals = _with_model(X, y, model)
    elif X is not None:
        data, originals = _dataset(X, y, None)
        preparation = replace(Preparation.for_table(data), holdout=0)
        experiment = Experiment.opening().with_table(data, preparation)
    else:
        experiment = Experiment.opening()
    data = launch(experiment, hands_back=True).data
    if data.task == "regress":
        return data.X.copy(), data.targets.copy()
    labels = label_values(data.classes)
    if set(data.classes) <= set(originals):
        labels = np.array([originals[name] for name in data.classes])
    return data.X.copy(), labels[data.y]


def _with_model(X: Any, y: Any, model: Any) -> tuple[Experiment, dict[str, Any]]:
    if isinstance(model, SavedModel):
        saved = model._experiment
        if not saved.data.has_coordinates:
            raise KvisError(f"show needs a model of points, not of {saved.kind}.")
        if X is None:
            return saved, {}
        data, originals = _dataset(X, y, saved.data.task)
        settings = saved.model.with_classes(data.classes)
        return Experiment(data, settings, replace(saved.preparation, holdout=0)), originals

    from kvis.api.machine import KernelMachine  # scikit-learn takes a second to load

    if not isinstance(model, KernelMachine):
        raise TypeError(
            "show needs a KernelSVC, a KernelSVR, a KernelOneClassSVM or a loaded project, not "
            f"{type(model).__name__}."
        )
    if X is None or not model._takes_coordinates:
        raise KvisError("To show an estimator, give its X, and a kernel by name.")
    data, originals = _dataset(X, y, model._task)
    weights = getattr(model, "class_weight", None) or "none"
    if isinstance(weights, dict):
        weights = tuple((_name(label), weight) for label, weight in weights.items())
    settings = model._settings(class_weight=weights).with_classes(data.classes)
    return Experiment(data, settings).resolved(), originals


def _dataset(X: Any, y: Any, task: TaskName | None) -> tuple[Dataset, dict[str, Any]]:
    """And the value that each class is named after. Without a task, y decides it."""
    try:
        points = np.asarray(X.toarray() if hasattr(X, "toarray") else X, dtype=float)
        y = np.full(len(points), "A") if y is None else y
        values, labels = np.unique(y, return_inverse=True)
    except (TypeError, ValueError) as error:
        raise KvisError(f"X must hold numbers, and y labels of one kind ({error}).") from None
    if points.ndim != 2 or not points.shape[1] or labels.shape != (len(points),):
        shapes = f"{points.shape} and {labels.shape}"
        raise KvisError(f"X and y need the shapes (n, features) and (n,), not {shapes}.")
    usual = (f"x{n}".translate(_SUBSCRIPTS) for n in range(1, points.shape[1] + 1))
    features = tuple(map(str, getattr(X, "columns", usual)))
    dataset = partial(Dataset.of, points, features=features, source="arrays", equal_axes=False)
    are_numbers = values.dtype.kind in "iuf" and bool(np.isfinite(values).all())
    if task == "regress" and not are_numbers:
        raise KvisError("A regression needs a y of finite numbers.")
    if task == "regress" or (
        task != "classify" and are_numbers and are_measurements(values[labels])
    ):
        data = ValueSet.over(dataset(np.zeros(len(points))), values[labels])
        data = replace(data, schema=replace(data.schema, label="y"))
        return data.with_task(task or "regress"), {}
    originals = {_name(value): value for value in values.tolist()}
    if "nan" in originals or len(originals) < len(values):
        raise KvisError("y holds NaN, or numbers too large to tell apart.")
    check_limit("y", len(values), MOST_CLASSES, "classes")
    return dataset(labels, tuple(originals) or "AB").with_task(task or "classify"), originals


def _name(value: Any) -> str:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return shortest(float(value)) if is_number else str(value)
