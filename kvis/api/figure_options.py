"""The options of `figure` that choose what a view shows, as the controls of its pane do."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from kvis.api.figure_rows import Shown
from kvis.api.frames import name_of
from kvis.core.errors import KvisError, counted, listed
from kvis.core.settings import Choice, Kind, Number, parse
from kvis.data.dataset import Dataset
from kvis.models.layered import Layered
from kvis.plots import PLOTS
from kvis.plots.categories import columns_of
from kvis.plots.games import COLOURINGS
from kvis.plots.images.gallery import SORTINGS
from kvis.plots.viewpoint import OWN_KERNELS, PIXELS, UNCERTAINTIES
from kvis.project import Project
from kvis.studies import STUDIES
from kvis.studies.base import Study

_SCENES = tuple(plot.name for plot in PLOTS if plot.is_scene)
_OF_A_PLANE = (
    *("input", "lift", "surface", "bumps", "probe", "network", "race", "zero-lines", "spectral"),
    *("tangent", "bias-variance", "comparison", "pinned-input", "pinned-lift", "pinned-surface"),
)
_OF_A_PAIR = (
    *(plot.name for plot in PLOTS if plot.of_a_pair),
    *("lift", "surface", "gram", "before-lift", "after-lift", "pinned-lift", "pinned-surface"),
)


@dataclass(frozen=True)
class _Asked:
    project: Project
    ids: np.ndarray  # as in `Shown`
    views: Sequence[str]

    @property
    def data(self) -> Dataset:
        return self.project.experiment.data

    def looking(self, **changes: Any) -> Project:
        return self.laid_out(viewpoint=replace(self.project.layout.viewpoint, **changes))

    def laid_out(self, **changes: Any) -> Project:
        return replace(self.project, layout=replace(self.project.layout, **changes))


def _items(value: Any) -> list[Any]:
    return list(value) if np.iterable(value) and not isinstance(value, str) else [value]


def _column(data: Dataset, wanted: Any) -> int:
    """Its first feature. A number is a position among the columns that the model takes."""
    if not data.has_coordinates:
        raise KvisError(f"{data.kind.capitalize()} have no columns to choose.")
    firsts, names = zip(*columns_of(data).items(), strict=True)
    if str(wanted) in names:
        return firsts[names.index(str(wanted))]
    if isinstance(wanted, Integral) and 0 <= int(wanted) < len(firsts):
        return firsts[int(wanted)]
    raise KvisError(f"The model takes no column {wanted!r}; it takes {listed(names)}.")


def _columns(asked: _Asked, value: Any) -> Project:
    columns = tuple(_column(asked.data, one) for one in _items(value))
    counts = (3,) if "input-3d" in asked.views else (0, 1, 2)
    if len(set(columns)) < len(columns) or len(columns) not in counts:
        count = "three" if counts == (3,) else "one or two"
        raise KvisError(f"columns must name {count} different columns here, not {value!r}.")
    plane = asked.project.experiment.plane(columns[:2])
    return asked.looking(plane=plane, extent=None, columns_3d=columns * (len(columns) == 3))


def _row(asked: _Asked, value: Any) -> Project:
    data, count = asked.data, len(asked.ids)
    if isinstance(value, Integral) and -count <= int(value) < count:
        row = int(data.ids.searchsorted(asked.ids[int(value)]))
    elif (row := _row_named(data, value)) < 0:
        example = f", or a name such as {data.row_name(0)!r}" if count else ""
        raise KvisError(f"row must be a position below {count:,}{example}; not {value!r}.")
    key = int(data.ids[row])
    if not data.has_coordinates:
        return asked.looking(image=key)
    plane = asked.project.context().plane.through(data, row)
    return asked.looking(row=key, plane=plane, probe=tuple(data.X[row].tolist()))


def _row_named(data: Dataset, name: Any) -> int:
    rows = range(len(data) if isinstance(name, str) else 0)
    return next((row for row in rows if data.row_name(row) in (name, f"{name} (test set)")), -1)


def _classes(data: Dataset, key: str, value: Any, count: int) -> tuple[int, ...]:
    if data.task != "classify":
        raise KvisError(f"{key} is only for a classifier.")
    names = [name_of(one) for one in _items(value)]
    if len(names) != count or not set(names) <= set(data.classes):
        what = "a class" if count == 1 else "two classes"
        raise KvisError(f"{key} must be {what} among {listed(data.classes)}, not {value!r}.")
    return tuple(map(data.classes.index, names))


def _pair(asked: _Asked, value: Any) -> Project:
    pair = tuple(sorted(_classes(asked.data, "pair", value, 2)))
    if pair[0] == pair[1] or not set(pair) <= set(asked.project.context().labels):
        raise KvisError(f"pair must be two different classes that the model knows, not {value!r}.")
    return asked.looking(pair=pair)


def _layer(asked: _Asked, value: Any) -> Project:
    """Layers count from 1, as the views number them, and 0 is the pixels."""
    fitted = asked.project.context().fitted
    layers = fitted.model.layers() if fitted and isinstance(fitted.model, Layered) else ()
    lowest = int(bool({"layers", "stages"} & set(asked.views)))
    if asked.data.kind != "images" or len(layers) < lowest:
        raise KvisError("layer is for a model of images that has layers.")
    if not (isinstance(value, Integral) and lowest <= int(value) <= len(layers)):
        has = counted(len(layers), "layer")
        raise KvisError(f"The model has {has}, so layer must be from {lowest} to {len(layers)}.")
    return asked.looking(layer=int(value) - 1 if value else PIXELS, opened=max(0, int(value) - 1))


def _camera(asked: _Asked, value: Any) -> Project:
    if len(angles := _items(value)) != 2:
        raise KvisError(f"camera must be (azimuth, elevation) in degrees, not {value!r}.")
    azimuth = parse("The azimuth", Number(-360, 360), str(angles[0]))
    elevation = parse("The elevation", Number(-60, 89), str(angles[1]))
    layout = asked.project.layout
    turned = {
        view.removeprefix("pinned-"): replace(
            layout.camera(view), azimuth=azimuth, elevation=elevation
        )
        for view in asked.views
    }
    return asked.laid_out(cameras={**layout.cameras, **turned})


Option = Callable[[_Asked, Any], Project]


def _plain(key: str, kind: Kind | Collection[str], field: str = "") -> Option:
    """One that is a field of the viewpoint as it stands."""
    known = Choice(dict.fromkeys(kind, "")) if isinstance(kind, Collection) else kind
    return lambda asked, value: asked.looking(**{field or key: parse(key, known, str(value))})


# With the views that each is for, in the order in which they are applied.
OPTIONS: dict[str, tuple[Sequence[str], Option]] = {
    "columns": ((*_OF_A_PLANE, "input-3d"), _columns),
    "column": (("dependence",), lambda asked, v: asked.looking(column=_column(asked.data, v))),
    "row": ((*_OF_A_PLANE, "why-row", "why-image", "layers", "stages"), _row),
    "pair": (_OF_A_PAIR, _pair),
    "label": (
        ("why-image",),
        lambda asked, v: asked.looking(explained=_classes(asked.data, "label", v, 1)[0]),
    ),
    "cell": (("gallery",), lambda asked, v: asked.looking(cell=_classes(asked.data, "cell", v, 2))),
    "sorting": (("gallery",), _plain("sorting", SORTINGS)),
    "layer": (("lift", "layers", "stages"), _layer),
    "stage": (("stages",), _plain("stage", Number(0, 100, whole=True))),
    "uncertainty": (("input", "pinned-input"), _plain("uncertainty", UNCERTAINTIES)),
    "terms": (("bumps",), _plain("terms", Number(0, 1e9, whole=True), "bumps")),
    "kernel": (
        ("before-lift", "after-lift", "before-after"),
        _plain("kernel", OWN_KERNELS, "own_kernel"),
    ),
    "colouring": (("lift",), _plain("colouring", COLOURINGS)),
    "camera": (_SCENES, _camera),
}


def check_options(views: Sequence[str], options: Collection[str]) -> None:
    """Before anything is fitted."""
    known = [key for key, (its_views, _) in OPTIONS.items() if set(views) & set(its_views)]
    known += [key for study in STUDIES if study.name in views for key in study.declarations()]
    if unknown := [key for key in options if key not in known]:
        has = f"; it has {', '.join(dict.fromkeys(known))}" if known else ""
        raise KvisError(f"A figure of {' and '.join(views)} has no option {unknown[0]!r}{has}.")


def with_options(shown: Shown, views: Sequence[str], options: Mapping[str, Any]) -> Project:
    project = shown.project
    for key, (its_views, option) in OPTIONS.items():
        if options.get(key) is not None and set(views) & set(its_views):
            project = option(_Asked(project, shown.ids, views), options[key])
    return project


def studies_of(project: Project, views: Sequence[str], options: Mapping[str, Any]) -> list[Study]:
    """Those of the views, with the settings that the project has saved and the options change."""
    studies = []
    for kind in (kind for kind in STUDIES if kind.name in views):
        saved = project.layout.findings.get(kind.name)
        keys = (key for key in kind.declarations() if options.get(key) is not None)
        texts = {key: str(options[key]) for key in keys}
        studies.append((saved.study if saved else kind()).with_texts(texts)[0])
    return studies
