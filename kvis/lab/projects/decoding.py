"""JSON and named arrays as a project. Nothing in them is trusted: a wrong value raises."""

from collections.abc import Mapping
from typing import Any, TypeVar, get_args

import numpy as np

from kvis.core.arrays import Array, Shelf, require
from kvis.core.kinds import Number
from kvis.core.palette import MOST_CLASSES
from kvis.core.settings import Settings, Variant
from kvis.data.dataset import Dataset
from kvis.data.presets import Recipe
from kvis.data.scaling import Scaler
from kvis.data.schema import Input, Schema
from kvis.lab.experiment import Experiment, Preparation
from kvis.lab.layout import POINTS_VIEW, Layout
from kvis.lab.projects.encoding import Json
from kvis.lab.projects.project import Project
from kvis.lab.trained import Ending, Trained
from kvis.models import MODELS
from kvis.models.fitted import Fitted
from kvis.plots import PLOTS
from kvis.plots.camera import Camera
from kvis.plots.extent import Extent
from kvis.plots.plane import Plane
from kvis.plots.subject import Reading, Viewpoint

Group = TypeVar("Group", bound=Settings)


def decode(manifest: Json, arrays: Mapping[str, Array]) -> Project:
    data = _data(manifest["data"], Shelf(arrays, "data/"))
    model = {model.name: model for model in MODELS}[manifest["model"]]
    experiment = Experiment(
        data,
        _settings(model(), manifest["settings"]),
        _settings(Preparation(), manifest["preparation"]),
        _settings(Recipe(), manifest["recipe"]) if manifest["recipe"] else None,
        bool(manifest["touched"]),
    )
    if manifest["trained"]:
        require(not experiment.obstacle, "a model without two classes")
        experiment = experiment.with_trained(_trained(manifest["trained"], arrays, experiment))
    return Project(experiment, _layout(manifest["layout"], Shelf(arrays, "plane/"), data))


def _settings(settings: Group, values: Json) -> Group:
    kinds = {key: declaration.kind for key, declaration in settings.declarations().items()}
    for key in sorted(values, key=lambda key: key not in kinds):
        kind = kinds.get(key)
        value = kind.parse(values[key]) if isinstance(kind, Variant) else values[key]
        settings = settings.with_value(key, value)
    return settings


def _texts(values: Any) -> tuple[str, ...]:
    require(isinstance(values, list) and all(isinstance(v, str) for v in values), "a name")
    "".join(values).encode()  # JSON can hold half a surrogate pair, which nothing could print
    return tuple(values)


def _whole(value: Any, low: int, high: int) -> int:
    return int(Number(low, high, whole=True).check(value))


def _real(value: Any, low: float, high: float) -> float:
    return float(Number(low, high).check(value))


def _clamped(value: Any, low: float, high: float) -> float:
    """For the layout: a pane that was dragged shut is no reason to refuse a project."""
    return min(high, max(low, _real(value, -1e300, 1e300)))


def _data(entry: Json, shelf: Shelf) -> Dataset:
    source, label = _texts([entry["source"], entry["label"]])
    schema = Schema(
        tuple(Input(_texts([c["name"]])[0], _texts(c["levels"])) for c in entry["inputs"]),
        label,
        bool(entry["fill_blanks"]),
        bool(entry["merge_spellings"]),
        bool(entry["named"]),
        _texts(entry["file_columns"]),
        _whole(entry["first_index"], 0, 1),
    )
    classes, X = _texts(entry["classes"]), shelf.take("X", float, None, len(schema.features))
    y, ids = (shelf.take(name, int, len(X)) for name in ("y", "ids"))
    require(0 < len(set(classes)) == len(classes) <= MOST_CLASSES, "classes")
    require(schema.features and ((y >= 0) & (y < len(classes))).all(), "labels")
    require((np.diff(ids) > 0).all() and ((ids >= 0) & (ids < 2**52)).all(), "ids")
    lots, blanks = shelf.take("lots", float, len(X)), shelf.take("blanks", bool, *X.shape)
    return Dataset(X, y, ids, lots, classes, schema, source, bool(entry["equal_axes"]), blanks)


def _trained(entry: Json, arrays: Mapping[str, Array], experiment: Experiment) -> Trained:
    data, shelf = experiment.data, Shelf(arrays)
    width = len(data.features)
    model = experiment.model.thaw(Shelf(arrays, "model/"), width)
    # A network that was saved at an earlier moment may know other classes than the points have.
    known = np.intersect1d(model.labels, range(len(data.classes)))
    require(len(known) >= 2 and np.array_equal(model.labels, known), "its classes")
    require(np.isin(model.support_keys, data.ids).all(), "support vectors")
    scaler = Scaler(*(shelf.take(f"scaler/{name}", float, width) for name in ("centre", "spread")))
    require((scaler.spread > 0).all() and entry["ending"] in get_args(Ending), "its model")
    curves = shelf.take("curves", float, None, 6, gaps=True)
    require(np.isfinite(curves[:, (0, 2)]).all() and (np.diff(curves[:, 0]) > 0).all(), "curves")
    alignment = None
    if "lift/landmarks" in arrays or "lift/places" in arrays:
        landmarks = shelf.take("lift/landmarks", float, None, width)
        alignment = landmarks, shelf.take("lift/places", float, len(landmarks), 3)
    readings = tuple(map(Reading.of_numbers, curves.tolist()))
    step = _whole(entry["step"], 0, 2**53)
    return Trained(Fitted(model, scaler), entry["ending"], step, readings, alignment)


def _layout(entry: Json, shelf: Shelf, data: Dataset) -> Layout:
    panes, views = _texts(entry["panes"]), {POINTS_VIEW, *(plot.name for plot in PLOTS)}
    require(len(set(panes) & views) == len(panes) == 4 and len(entry["splits"]) == 3, "panes")
    extent = pair = None
    if entry["extent"]:
        extent = Extent(*(_real(end, -1e120, 1e120) for end in entry["extent"]))
        require((extent.size > 0).all(), "the extent")
    if entry["pair"]:
        first, second = (_whole(label, 0, MOST_CLASSES) for label in entry["pair"])
        require(first < second, "the pair of classes")
        pair = first, second
    width, height = (round(_clamped(side, 1, 100_000)) for side in entry["size"])
    return Layout(
        panes,
        tuple(_clamped(share, 0.01, 0.99) for share in entry["splits"]),
        None if entry["maximised"] is None else _whole(entry["maximised"], 0, 3),
        (width, height),
        {view: _camera(camera) for view, camera in entry["cameras"].items()},
        _clamped(entry["lifted"], 0, 1),
        Viewpoint(extent, pair, entry["plane"] and _plane(entry["plane"], shelf, data)),
    )


def _camera(entry: Json) -> Camera:
    right, down = (_clamped(shift, -1e6, 1e6) for shift in entry["pan"])
    angles = _real(entry["azimuth"], -1e6, 1e6), _clamped(entry["elevation"], -89, 89)
    return Camera(*angles, _clamped(entry["zoom"], 0.01, 100), (right, down))


def _plane(entry: Json, shelf: Shelf, data: Dataset) -> Plane:
    width, axes = len(data.features), _texts(entry["axes"])
    columns = tuple(_whole(column, 0, width - 1) for column in entry["columns"])
    require(len(axes) == 2 and len(columns) <= 2, "the plane")
    return Plane(
        shelf.take("centre", float, width),
        shelf.take("directions", float, 2, width),
        shelf.take("projector", float, width, 2),
        columns,
        axes,
        bool(entry["equal_axes"]),
        _texts([entry["note"]])[0],
    )
