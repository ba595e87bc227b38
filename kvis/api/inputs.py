"""From a program's `(X, y, model)` to an experiment. It needs no Qt."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kvis.api.frames import name_of
from kvis.api.images import at_usual_size, read_any, without_tensors
from kvis.api.saved import SavedModel
from kvis.core.arrays import Array
from kvis.core.errors import KvisError, listed
from kvis.core.palette import MOST_CLASSES
from kvis.core.steps import finish
from kvis.data.dataset import Dataset, TaskName, stratified_split_keys
from kvis.data.images.imageset import ImageSet
from kvis.data.limits import check_limit
from kvis.data.values import ValueSet, are_measurements
from kvis.engine.experiment import Experiment, Preparation
from kvis.engine.trained import Trained
from kvis.models.fitted import Fitted
from kvis.models.foreign.columns import Columns
from kvis.models.foreign.modules import is_module
from kvis.models.svm.settings import SvmSettings


@dataclass(frozen=True, eq=False)
class Inputs:
    experiment: Experiment  # a model that is fitted already is its `trained`
    labels: dict[str, Any] = field(default_factory=dict)  # each class's value in y, by its name
    columns: Columns | None = None  # gives rows of features back in the form of X
    notes: tuple[str, ...] = ()  # sentences for the user

    @property
    def fitted(self) -> Fitted | None:
        """It takes its `inputs` of `experiment.data`."""
        return self.experiment.trained.fitted if self.experiment.trained else None


def read_inputs(
    X: Any = None, y: Any = None, model: Any = None, *, tested: int = 0, keeps_fit: bool = False
) -> Inputs:
    """Only the last `tested` rows are held out. All keep their order, and nothing given is changed.

    kvis's own SVM estimators give only their parameters, unless `keeps_fit`.
    """
    if X is None and y is not None:
        raise KvisError("y needs its X.")
    X, y = without_tensors(X), without_tensors(y)
    if is_module(model):
        return _with_module(X, y, model, tested)
    if isinstance(model, SavedModel):
        return _with_saved(X, y, model._experiment)
    if model is not None:
        return _with_estimator(X, y, model, tested, keeps_fit=keeps_fit)
    if X is None:
        return Inputs(Experiment.opening())
    points = read_any(X, y)
    data, labels = _labelled(points.data, y, None, tested=tested)
    if isinstance(data, ImageSet):
        experiment = Experiment.opening().with_images(at_usual_size(data), _preparation(data))
    else:
        experiment = Experiment.opening().with_table(data, _preparation(data))
    return Inputs(experiment, labels, points.columns, points.notes)


def _preparation(data: Dataset) -> Preparation:
    return (
        replace(Preparation.for_table(data), holdout=0) if data.has_coordinates else Preparation()
    )


def _with_module(X: Any, y: Any, module: Any, tested: int) -> Inputs:
    from kvis.api.modules import read_module  # it imports torch

    given = read_module(X, y, module)
    data, labels = _labelled(given.points.data, given.y, given.task, given.known, tested)
    experiment = Experiment(data, given.settings(data), _preparation(data))
    experiment = experiment.with_trained(experiment.given)
    return Inputs(experiment, labels, given.points.columns, given.points.notes)


def _with_saved(X: Any, y: Any, saved: Experiment) -> Inputs:
    if not saved.data.has_rows:
        raise KvisError(f"show needs a model of points or images, not of {saved.kind}.")
    if X is None:
        return Inputs(saved)
    points = read_any(X, y, saved.data.task)
    data, labels = _labelled(points.data, y, saved.data.task)
    saved.data.check_holds(data.contents, "X")
    if isinstance(data, ImageSet) and isinstance(saved.data, ImageSet):
        data = finish(data.reframed(saved.data.framing))
    settings = saved.model.with_classes(data.classes)
    experiment = Experiment(data, settings, replace(saved.preparation, holdout=0))
    return Inputs(experiment, labels, points.columns, points.notes)


def _with_estimator(X: Any, y: Any, model: Any, tested: int, *, keeps_fit: bool) -> Inputs:
    from kvis.api.machine import KernelMachine  # scikit-learn takes a second to load

    if not isinstance(model, KernelMachine) or (keeps_fit and callable(model.kernel)):
        return _with_foreign(X, y, model, tested)
    if X is None or not model._takes_coordinates:
        raise KvisError("To show an estimator, give its X, and a kernel by name.")
    points = read_any(X, y, model._task)
    if points.columns.images:  # kvis's own SVM would take the pixels in other units than X has
        return _with_foreign(X, y, model, tested)
    if keeps_fit and hasattr(model, "_fitted"):
        inputs = _with_foreign(X, y, model, tested)
    else:
        data, labels = _labelled(points.data, y, model._task, tested=tested)
        inputs = Inputs(Experiment(data, SvmSettings()), labels, points.columns, points.notes)
    data, trained = inputs.experiment.data, inputs.experiment.trained
    weights = getattr(model, "class_weight", None) or "none"
    if isinstance(weights, dict):
        weights = tuple((name_of(label), weight) for label, weight in weights.items())
    settings = model._settings(class_weight=weights).with_classes(data.classes)
    return replace(inputs, experiment=Experiment(data, settings).resolved().with_trained(trained))


def _with_foreign(X: Any, y: Any, model: Any, tested: int) -> Inputs:
    from kvis.models.foreign import structure
    from kvis.models.foreign.settings import Source

    task, is_fitted = structure.task_of(model), structure.is_fitted(model)
    if X is None:
        raise KvisError("To show an estimator, give its X.")
    X = _in_fitted_order(X, model)
    points = read_any(X, y, task, model)
    if y is None and task != "novelty":
        if not is_fitted:
            raise KvisError(f"Your {structure.title_of(model)} is not fitted, so it needs a y.")
        with structure.blamed(model, "in predict"):
            y = model.predict(np.reshape(X, (len(X), -1)) if points.columns.is_flattened else X)
        points = replace(
            points, notes=(*points.notes, "With no y, the labels are the predictions.")
        )
    own = getattr(model, "classes_", ()) if is_fitted and task == "classify" else ()
    data, labels = _labelled(points.data, y, task, own, tested)
    settings = Source.of(model, points.columns, data, labels).settings()
    experiment = Experiment(data, settings, _preparation(data))
    if is_fitted and len(data):
        outcome = settings.fit_of(experiment.problem()[0]).as_fitted(model)
        experiment = experiment.with_trained(Trained(outcome.fitted, "finished"))
        points = replace(points, notes=(*points.notes, *outcome.warnings))
    return Inputs(experiment, labels, points.columns, points.notes)


def _in_fitted_order(X: Any, model: Any) -> Any:
    """A model that was fitted on a data frame gets one, with its columns in the same order."""
    names = list(getattr(model, "feature_names_in_", ()))
    if names and hasattr(X, "columns"):
        return X[names] if set(names) == set(X.columns) and list(X.columns) != names else X
    if names and not hasattr(X, "toarray") and np.shape(X)[1:] == (len(names),):
        with suppress(ImportError):
            import pandas

            return pandas.DataFrame(X, columns=names).infer_objects()
    return X


def _labelled(
    points: Dataset, y: Any, task: TaskName | None, known: Any = (), tested: int = 0
) -> tuple[Dataset, dict[str, Any]]:
    """And the value that each class is named after. Without a task, y decides it.

    `known` are a fitted classifier's classes, of which y may lack some.
    """
    name = getattr(y, "name", None)
    if points.has_coordinates:  # a row without an id goes by its place in X, or among the tests
        places = np.r_[: len(points) - tested, :tested]
        records = replace(points.records, ids=points.ids, lines=places, unit="row")
        points = replace(points, records=records)
    values, labels = _values(np.full(len(points), "A") if y is None else y, points)
    are_numbers = values.dtype.kind in "iuf" and bool(np.isfinite(values).all())
    if task == "regress" and not are_numbers:
        raise KvisError("A regression needs a y of finite numbers.")
    if task == "regress" or (
        task != "classify" and are_numbers and are_measurements(values[labels])
    ):
        points = replace(points, schema=replace(points.schema, label=str(name or "y")))
        measured = ValueSet.over(points, values[labels]).with_last_tested(tested)
        return measured.with_task(task or "regress"), {}
    if len(known):
        values, labels = _with_known(values, labels, np.asarray(known))
    originals = {name_of(value): value for value in values.tolist()}
    if "nan" in originals or len(originals) < len(values):
        raise KvisError("y holds NaN, or numbers too large to tell apart.")
    check_limit("y", len(values), MOST_CLASSES, "classes")
    data = replace(
        points,
        y=labels.astype(np.int64),
        split_keys=stratified_split_keys(labels, 0),
        classes=tuple(originals) or ("A", "B"),
        schema=replace(points.schema, label=str(name or points.schema.label)),
    )
    return data.with_last_tested(tested).with_task(task or "classify"), originals


def _values(y: Any, points: Dataset) -> tuple[Array, Array]:
    """The different values of y, and each row's place among them."""
    try:
        y = np.asarray(y)
        values, labels = np.unique(y[:, 0] if y.shape[1:] == (1,) else y, return_inverse=True)
    except (TypeError, ValueError) as error:
        raise KvisError(f"y must hold labels of one kind, and no blanks ({error}).") from None
    if labels.shape != (len(points),):
        shapes = f"{(len(points), len(points.schema.inputs))} and {labels.shape}"
        raise KvisError(f"X and y need the shapes (n, features) and (n,), not {shapes}.")
    return np.array(values.tolist()) if values.dtype == object else values, labels


def _with_known(values: Array, labels: Array, known: Array) -> tuple[Array, Array]:
    if known.ndim != 1 or not set(values.tolist()) & set(known.tolist()):
        raise KvisError(
            f"The model's classes are {listed(list(map(str, known.tolist())))}, but y holds "
            f"{listed(list(map(str, values.tolist())))}."
        )
    both = np.array(sorted({*known.tolist(), *values.tolist()}))
    return both, np.searchsorted(both, values)[labels]
