"""The project that a figure shows: the user's model as it is, on the rows that were given."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from kvis.api.frames import read_points
from kvis.api.images import without_tensors
from kvis.api.inputs import read_inputs
from kvis.api.saved import SavedModel
from kvis.core.arrays import Array
from kvis.core.errors import KvisError, listed
from kvis.data.dataset import Dataset
from kvis.data.images.imageset import ImageSet
from kvis.data.records import NO_RECORDS, of_lines
from kvis.engine.experiment import Experiment
from kvis.engine.training import with_test_set
from kvis.project import Project
from kvis.project.layout import Layout

if TYPE_CHECKING:
    from kvis.api.loading import Loaded


@dataclass(frozen=True, eq=False)
class Rows:
    """X and y, of which the last `tested` rows are the test rows."""

    X: Any
    y: Any
    tested: int = 0

    @classmethod
    def of(cls, X: Any, y: Any, test: Any) -> "Rows":
        X, y = without_tensors(X), without_tensors(y)
        if X is None and y is not None:
            raise KvisError("y needs its X.")
        if test is None:
            return cls(X, y)
        if not (isinstance(test, tuple | list) and len(test) == 2 and _count(test[0])):
            raise KvisError("test must be a pair such as (X_test, y_test), with at least one row.")
        more, targets = map(without_tensors, test)
        if targets is not None and _count(targets) != _count(more):
            raise KvisError(f"test has {_count(more):,} rows and {_count(targets):,} labels.")
        if X is None:
            return cls(more, targets, _count(more))
        if (y is None) != (targets is None):
            raise KvisError("Give a y both for X and for the test rows, or for neither.")
        return cls(_joined(X, more), y if y is None else _joined(y, targets), _count(more))


@dataclass(frozen=True, eq=False)
class Shown:
    project: Project
    ids: Array  # of the rows that `row=` counts: the test rows if there are any, or else all
    notes: tuple[str, ...] = ()


def shown_of(model: Any, rows: Rows) -> Shown:
    if isinstance(model, SavedModel):
        return _of_saved(model, rows)
    if rows.X is None or 0 < rows.tested == _count(rows.X):
        raise KvisError("figure needs an X, unless the model is a loaded project.")
    inputs = read_inputs(rows.X, rows.y, model, tested=rows.tested, keeps_fit=True)
    experiment, trained = inputs.experiment, inputs.experiment.trained
    if trained and rows.tested:  # the user has said which rows it was trained on
        trained = replace(trained, fitted=replace(trained.fitted, came_fitted=False))
    # Only names change, so the model stays that of the experiment.
    named = replace(experiment, data=_named_by_position(experiment.data, rows.tested))
    project = Project(named.with_trained(trained), Layout.first_for(named.data.form))
    return Shown(project, named.data.ids[-rows.tested :], inputs.notes)


def _count(rows: Any) -> int:
    shape = getattr(rows, "shape", None)
    return shape[0] if shape else len(rows) if isinstance(rows, list | tuple) else 0


def _joined(first: Any, second: Any) -> Any:
    """In the form of the first."""
    names = list(getattr(first, "columns", ()))
    if missing := [str(name) for name in names if name not in getattr(second, "columns", ())]:
        raise KvisError(f"The test rows need a data frame with the column {listed(missing)}.")
    try:
        if hasattr(first, "iloc"):
            import pandas

            own = second[names] if names else pandas.Series(np.ravel(second), name=first.name)
            return pandas.concat([first, own])
        if names:
            return first.vstack(second[names].cast(first.schema))
        if hasattr(first, "toarray"):
            from scipy import sparse

            return sparse.vstack([first, second], format="csr")
        if isinstance(first, list | tuple):
            return [*first, *second]
        return np.concatenate([first, second])
    except (ValueError, TypeError) as error:
        raise KvisError(f"The test rows must have the form of the others ({error}).") from None


def _named_by_position(data: Dataset, tested: int) -> Dataset:
    """A test image is named by the number that `row=` takes."""
    count = len(data) - tested
    if isinstance(data, ImageSet):
        names = [*data.names[:count], *(f"test[{place}]" for place in range(tested))]
        return replace(data, names=np.array(names, object))
    return data


def _of_saved(saved: SavedModel, rows: Rows) -> Shown:
    experiment = saved._experiment
    layout = saved._layout or Layout.first_for(experiment.data.form)
    if rows.X is None:
        return Shown(Project(experiment, layout), experiment.data.ids)
    if not experiment.data.has_rows:
        raise KvisError("A game's figure takes no X.")
    experiment, ids = _with_new_rows(experiment, _as_saved(saved, rows))  # type: ignore[arg-type]
    viewpoint = replace(layout.viewpoint, row=None, image=None, chosen=())  # ids are given anew
    return Shown(Project(experiment, replace(layout, viewpoint=viewpoint)), ids[-rows.tested :])


def _as_saved(saved: "Loaded", rows: Rows) -> Dataset:
    task = saved._experiment.data.task
    if rows.y is None and task != "novelty":
        raise KvisError("To show a project's model on other rows, give their y too.")
    data = saved._labelled(saved._unlabelled(rows.X), saved._as_named(rows.y))
    if not data.has_coordinates:
        return data
    records = read_points(rows.X).data.records if hasattr(rows.X, "iloc") else NO_RECORDS
    numbers = replace(of_lines(range(len(data)), data.ids), unit="row")
    return replace(data, records=replace(records, lines=numbers.lines) if len(records) else numbers)


def _with_new_rows(experiment: Experiment, new: Dataset) -> tuple[Experiment, Array]:
    """They take the place of its held-out rows. Also gives the id of each.

    If most are rows that it was trained on, they are its own data, and those stay training rows.
    """
    training = experiment.data.take(~experiment.held_out)
    known: dict[bytes, list[int]] = defaultdict(list)
    for content, key in zip(_contents(training), training.ids.tolist(), strict=True):
        known[content].append(key)
    ids = np.array([(known[content] or [-1]).pop(0) for content in _contents(new)], int)
    is_new = (ids < 0) | ((ids >= 0).mean() <= 0.5)
    whole = replace(experiment.preparation, holdout=0)
    kept = replace(experiment, data=training, preparation=whole).with_trained(experiment.trained)
    if is_new.any():
        kept = with_test_set(kept, new.take(is_new))
        ids[is_new] = kept.data.ids[len(training) :]
    return kept, ids


def _contents(data: Dataset) -> list[bytes]:
    """In single precision, as pandas may read a number's last digit otherwise than kvis."""
    if not data.has_coordinates:
        return [row.tobytes() for row in data.X]
    with np.errstate(over="ignore"):
        return [row.tobytes() for row in np.where(data.blanks, np.nan, data.X).astype(np.float32)]
