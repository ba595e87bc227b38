"""A project's panes and viewpoint from JSON. Every value is checked, and a wrong one raises."""

from dataclasses import asdict
from typing import Any

from kvis.core.arrays import SavedArrays, require
from kvis.core.palette import MOST_CLASSES
from kvis.data.dataset import Dataset
from kvis.plots import PLOTS
from kvis.plots.camera import Camera
from kvis.plots.categories import Categories, columns_of
from kvis.plots.extent import Extent
from kvis.plots.games import COLOURINGS
from kvis.plots.hiding import HIDEABLE, switched
from kvis.plots.images.gallery import SORTINGS
from kvis.plots.plane import Plane
from kvis.plots.rows.query import MOST_LETTERS, TESTS, RowQuery
from kvis.plots.theory.maps import Maps
from kvis.plots.viewpoint import OWN_KERNELS, PIXELS, UNCERTAINTIES, Viewpoint
from kvis.project.encoding import Json
from kvis.project.json_values import real, row_id, texts, whole
from kvis.project.layout import POINTS_VIEW, Layout


def layout_from(entry: Json, stored: SavedArrays, data: Dataset) -> Layout:
    panes, views = texts(entry["panes"]), {POINTS_VIEW, *(plot.name for plot in PLOTS)}
    require(len(set(panes) & views) == len(panes) == 4 and len(entry["splits"]) == 3, "panes")
    extent = pair = None
    if entry["extent"]:
        extent = Extent(*(real(end, -1e120, 1e120) for end in entry["extent"]))
        require((extent.size > 0).all(), "the extent")
    if entry["pair"]:
        first, second = (whole(label, 0, MOST_CLASSES) for label in entry["pair"])
        require(first < second, "the pair of classes")
        pair = first, second
    plane = entry["plane"] and _plane(entry["plane"], stored, data)
    if plane and not plane.categories:
        plane = plane.with_categories(data)
        extent = None if any(plane.levels) else extent
    width, height = (round(_clamped(side, 1, 100_000)) for side in entry["size"])
    closed = tuple(sorted({whole(place, 0, 3) for place in entry.get("closed", ())}))
    require(len(closed) < len(panes), "the closed panes")
    choices = _theory_choices(entry, data) | _image_choices(entry, data) | _game_choices(entry)
    return Layout(
        panes,
        tuple(_clamped(share, 0.01, 0.99) for share in entry["splits"]),
        None if entry["maximised"] is None else whole(entry["maximised"], 0, 3),
        (width, height),
        {view: _camera(camera) for view, camera in entry["cameras"].items()},
        _clamped(entry["lifted"], 0, 1),
        Viewpoint(extent, pair, plane, _hidden(entry), columns_3d=_columns(entry, data), **choices),
        closed=closed,
        rows=_query(entry.get("rows", {})),
    )


def _query(entry: Json) -> RowQuery:
    usual = asdict(RowQuery())
    given = {key: entry.get(key, value) for key, value in usual.items()}
    require(all(type(given[key]) is type(usual[key]) for key in usual), "the table's filters")
    texts([value for value in given.values() if isinstance(value, str)])
    query = RowQuery(**given)
    is_short = max(len(query.search), len(query.value)) <= MOST_LETTERS
    require(is_short and query.test in TESTS, "the table's filters")
    return query


def _columns(entry: Json, data: Dataset) -> tuple[int, ...]:
    columns = tuple(whole(first, 0, 2**31) for first in entry.get("columns_3d", ()))
    is_valid = len(columns) == 3 and len(set(columns) & columns_of(data).keys()) == 3
    require(not columns or is_valid, "the three columns")
    return columns


def _hidden(entry: Json) -> tuple[str, ...]:
    kinds = texts(entry.get("hidden", []))
    require(set(kinds) <= set(HIDEABLE), "the hidden marks")
    return switched(() if entry.get("net") is True else ("net",), kinds, on=False)


def _theory_choices(entry: Json, data: Dataset) -> dict[str, Any]:
    probe, bumps, count = entry.get("probe"), entry.get("bumps"), entry.get("feature_count")
    title, downwards = entry.get("order", Viewpoint.order)
    maps, chosen = texts(entry.get("maps", [])), entry.get("chosen", [])
    require(not probe or len(probe) == len(data.features), "the probe")
    require(len(maps) in (0, 3) and len(chosen) <= 3, "the maps and the chosen points")
    Maps(*maps)  # raises if a formula is wrong
    uncertainty = entry.get("uncertainty", Viewpoint.uncertainty)
    require(uncertainty in UNCERTAINTIES, "the view of uncertainty")
    own_kernel = entry.get("own_kernel", Viewpoint.own_kernel)
    require(own_kernel in OWN_KERNELS, "the network's kernel")
    column = None if entry.get("column") is None else whole(entry["column"], 0, 2**31)
    require(column is None or column in columns_of(data), "the chosen column")
    return {
        "column": column,
        "own_kernel": own_kernel,
        "row": row_id(entry.get("row")),
        "uncertainty": uncertainty,
        "probe": tuple(real(value, -1e120, 1e120) for value in probe) if probe else None,
        "bumps": None if bumps is None else whole(bumps, 0, 2**31),
        "random_width": whole(entry.get("random_width", Viewpoint.random_width), 1, 2**31),
        "feature_count": None if count is None else whole(count, 1, 2**31),
        "order": (texts([title])[0], bool(downwards)),
        "maps": maps,
        "chosen": tuple(whole(key, 0, 2**52) for key in chosen),
    }


def _image_choices(entry: Json, data: Dataset) -> dict[str, Any]:
    cell = tuple(whole(label, 0, MOST_CLASSES) for label in entry.get("cell") or ())
    sorting = entry.get("sorting", Viewpoint.sorting)
    require(len(cell) in (0, 2) and sorting in SORTINGS, "the gallery")
    lowest = {"image": -(2**52), "explained": 0, "layer": PIXELS, "opened": PIXELS, "stage": 0}
    given = {k: whole(entry[k], lowest[k], 2**52) for k in lowest if entry.get(k) is not None}
    is_valid = cell and max(cell) < len(data.classes)
    return given | {"sorting": sorting, "cell": cell if is_valid else None}


def _game_choices(entry: Json) -> dict[str, Any]:
    colouring, scores = entry.get("colouring", Viewpoint.colouring), entry.get("scores", [])
    require(colouring in COLOURINGS and isinstance(scores, list), "the game's views")
    return {"colouring": colouring, "scores": tuple(real(score, -1e9, 1e9) for score in scores)}


def _camera(entry: Json) -> Camera:
    right, down = (_clamped(shift, -1e6, 1e6) for shift in entry["pan"])
    angles = real(entry["azimuth"], -1e6, 1e6), _clamped(entry["elevation"], -89, 89)
    return Camera(*angles, _clamped(entry["zoom"], 0.01, 100), (right, down))


def _plane(entry: Json, stored: SavedArrays, data: Dataset) -> Plane:
    width, axes = len(data.features), texts(entry["axes"])
    columns = tuple(whole(column, 0, width - 1) for column in entry["columns"])
    require(len(axes) == 2 and len(columns) <= 2, "the plane")
    categories = Categories()
    if "plane/binary" in stored.arrays:
        categories = Categories(Categories.of(data).texts, stored.take("binary", int, None))
        require(set(columns) <= columns_of(data).keys(), "the plane")
        require(((categories.binary >= 0) & (categories.binary < width)).all(), "the plane")
    return Plane(
        stored.take("centre", float, width),
        stored.take("directions", float, 2, width),
        stored.take("projector", float, width, 2),
        columns,
        axes,
        bool(entry["equal_axes"]),
        texts([entry["note"]])[0],
        categories,
        row=row_id(entry.get("row")),
    ).suited_to(data)


def _clamped(value: Any, low: float, high: float) -> float:
    """For layout values, which are clamped: a pane dragged shut must not stop a project opening."""
    return min(high, max(low, real(value, -1e300, 1e300)))
