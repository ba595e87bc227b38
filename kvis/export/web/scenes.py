"""A 3D scene as data for resources/web/scene.js, which hands its surfaces and lines to plotly.

As on the screen, the geometry is stored once for each stop of the lift. The page gets a box for
each position of the lift's slider, and blends two stops by that box's weights.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import Theme, rgb
from kvis.data.games import Game
from kvis.export.scene import draw_scene
from kvis.export.web.store import Json, Store
from kvis.export.web.svg import SvgCanvas, css_colour, path_data
from kvis.export.web.tips import Tips
from kvis.plots.camera import FADING, Box, Camera, caption_at, filling_height
from kvis.plots.density import MOST_MARKERS
from kvis.plots.extent import named_ticks, ticks
from kvis.plots.games import States, board, signed, usual_turns
from kvis.plots.geometry import MARKER_SCALE, PLAIN_COLOUR, SceneGeometry, Strokes, scene_geometry
from kvis.plots.items import Size
from kvis.plots.lifting import with_legend_at
from kvis.plots.markers import distinct, parts, styles
from kvis.plots.marks import Paint, Scene
from kvis.plots.text import caption, figure, shortened

LIFT_STEPS = 60  # which has a position on each hidden layer of up to five
LIFTS = np.linspace(0, 1, LIFT_STEPS + 1).tolist()
_STEP = 1 / 4096  # of a place in the unit cube
_BOARD = 0, 0, 96, 96
_FINE = 100  # steps of a marker's outline in a pixel


def stages_of(scene: Scene) -> list[Scene]:
    """With its legend before the plane comes in, before it cuts, and afterwards."""
    firsts = {_stage(Box.of(scene, lifted)): lifted for lifted in reversed(_lifts(scene))}
    return [
        with_legend_at(scene, firsts[stage]) if stage in firsts else scene for stage in range(3)
    ]


def _lifts(scene: Scene) -> list[float]:
    return LIFTS if scene.origin else [1.0]


def _stage(box: Box) -> int:
    return 2 if box.phases.cut else int(bool(box.phases.plane))


def boxes_of(scene: Scene, size: Size) -> list[Json]:
    """From flat to lifted; a single one if the scene has no lift."""
    height, count = filling_height(scene, size), len(scene.points.ids)
    sample = f"showing {MOST_MARKERS:,} of {count:,} points" if count > MOST_MARKERS else ""
    boxes = []
    for lifted in _lifts(scene):
        box = Box.of(scene, lifted, height)
        shares = np.array([1, *box.phases[1:]])  # what rises with the points is always there
        boxes.append(
            {
                "leg": box.leg,
                "weights": box.weights.round(6).tolist(),
                "phases": shares.round(4).tolist(),
                "opacities": np.minimum(1, FADING * shares).round(3).tolist(),
                "stage": _stage(box),
                "tilt": round(box.tilt, 4),
                "axes": [axis and _axis(*axis) for axis in box.axes],
                "caption": caption(caption_at(scene, lifted, height), sample),
            }
        )
    return boxes


def _axis(name: str, low: float, high: float, levels: tuple[str, ...]) -> Json:
    """With its ticks from −1 to 1."""
    found = named_ticks(levels, low, high, 12, 72) if levels else ticks(low, high, 7)
    spots = [(round(2 * (value - low) / (high - low) - 1, 4), text) for value, text in found]
    return {"name": shortened(name), "ticks": spots}


def scene_data(scene: Scene, store: Store, theme: Theme, tips: Tips) -> Json:
    geometry = scene_geometry(scene, theme)
    plane = {
        "places": store.numbers(geometry.plane.T, _STEP),
        "colour": css_colour((*geometry.plane_colour[:3], 1)),
        "opacity": geometry.plane_colour[3],
        "equation": geometry.equation.tolist(),
        "drop": geometry.plane_drop,
    }
    return {
        "upright": scene.upright,
        "start": "input" if scene.origin and scene.origin.has_heights else "flat",
        "points": _points(scene, geometry, store, theme, tips),
        "strokes": list(_strokes(geometry.strokes, store)),
        "mesh": _mesh(geometry, store),
        "plane": plane if len(geometry.plane) else None,
        "hasFloor": geometry.has_floor,
    }


def still(scene: Scene, camera: Camera, size: Size, store: Store, theme: Theme) -> str:
    """For a browser without WebGL."""
    canvas, box = SvgCanvas(theme, store), Box.of(scene, 1.0, filling_height(scene, size))
    draw_scene(canvas, scene_geometry(scene, theme), box, box.projector(camera, size))
    return canvas.markup((0, 0, *size))


def _stops(places: Array, store: Store) -> list[Json]:
    """Each stop has all its x, then all its y, then all its z."""
    return [store.numbers(stop.reshape(-1, 3).T, _STEP) for stop in places]


def _points(scene: Scene, geometry: SceneGeometry, store: Store, theme: Theme, tips: Tips) -> Json:
    points, count = geometry.points, len(geometry.points.ids)
    rows = np.arange(count)
    if count > MOST_MARKERS:
        rows = np.sort(np.random.default_rng(0).choice(count, MOST_MARKERS, replace=False))
    some, radius = points.take(rows), points.radius * MARKER_SCALE
    early, late = (styles(each.take(rows)) for each in (geometry.early_points or points, points))
    named = [(axis, shortened(name)) for axis, name in enumerate(scene.axes) if name]
    where = [", ".join(figure(place[axis]) for axis, _ in named) for place in some.places.tolist()]
    images, said = list[int](), tips.of(some.ids)
    if points.photos is not None:
        shape = *points.photos.shape[1:3], 3
        images = [store.image(np.broadcast_to(pixels, shape)) for pixels in points.photos[rows]]
    elif isinstance(scene, States):
        images = [store.drawing(markup) for markup in _boards(scene.game, theme)]
        best = zip(scene.values.argmax(axis=1), scene.values.max(axis=1).tolist(), strict=True)
        said = [store.shared([f"{scene.game.actions[a]}, Q = {signed(q)}" for a, q in best])]
    pictured = [] if points.pictured is None else np.flatnonzero(points.pictured[rows]).tolist()
    photos = [
        {"at": at, "image": {"$": images[at]}, "edge": theme.colour(int(some.labels[at]))}
        for at in (pictured if images else ())
    ]
    return {
        "stops": _stops(geometry.places[:, rows], store),
        "looks": [_looks(each, radius, store, theme) for each in (early, early, late)],
        "lit": np.flatnonzero(np.isin(some.ids, points.lit)).tolist(),
        "photos": photos,
        "images": store.shared(images),  # to show under the mouse
        "tips": said,
        "axes": ", ".join(name for _, name in named),
        "where": store.shared(where),
    }


@lru_cache(maxsize=2)
def _boards(game: type[Game], theme: Theme) -> list[str]:
    """A picture of each of the game's usual turns."""
    markups = []
    for turn in usual_turns(game):
        canvas = SvgCanvas(theme)
        canvas.draw(board(game, turn, _BOARD))
        markups.append(canvas.markup(_BOARD))
    return markups


def _looks(styles: Array, radius: float, store: Store, theme: Theme) -> Json:
    """The markers that occur, and which of them each point has."""

    def colour(paint: Paint | None, opacity: float) -> str:
        return "none" if paint is None else css_colour((*rgb(theme.colour(paint)), opacity))

    kinds, which = distinct(styles)
    markers = [
        [
            {
                "path": path_data([part.outline], _FINE, closed=part.fill is not None),
                "fill": colour(part.fill, part.opacity),
                "edge": colour(part.edge, part.opacity),
                "width": part.width * _FINE,
            }
            for part in parts(style, radius)
        ]
        for style in kinds
    ]
    return {"markers": store.shared(markers), "fine": _FINE, "which": store.numbers(which, 1)}


def _strokes(strokes: Strokes, store: Store) -> Iterator[Json]:
    """One line for each look, with a gap wherever a stroke does not start at the last one's end."""
    table = np.column_stack([strokes.colours, strokes.widths, strokes.phases, strokes.waits])
    looks, which = np.unique(table, axis=0, return_inverse=True)
    for index, (*colour, opacity, width, phase, waits) in enumerate(looks.tolist()):
        ends, drops = strokes.ends[:, which == index], strokes.drops[which == index]
        is_apart = (ends[:, :-1, 1] != ends[:, 1:, 0]).any(axis=(0, 2))
        is_last = np.append(is_apart | (drops[:-1, 1] != drops[1:, 0]), True)
        nodes = np.concatenate([ends, ends[:, :, :1] * np.nan], axis=2)
        kept = np.column_stack([np.ones_like(is_last), is_last, is_last])
        yield {
            "stops": _stops(nodes[:, kept], store),
            "drops": store.numbers(drops[:, [0, 1, 1]][kept], _STEP),
            "colour": colour,
            "plain": strokes.plain_colour.tolist() if waits else None,
            "opacity": opacity,
            "width": width,
            "phase": int(phase),
        }


def _mesh(geometry: SceneGeometry, store: Store) -> Json | None:
    if not (mesh := geometry.mesh):
        return None
    floor = geometry.floor if geometry.is_floor_tinted else None
    return {
        "stops": _stops(mesh.places, store),
        "columns": mesh.places.shape[2],
        "colours": store.colours(mesh.colours),
        "plain": PLAIN_COLOUR.tolist() if mesh.waits else None,
        "opacity": mesh.opacity,
        "floor": None if floor is None else store.colours(floor),
        "triangles": None if mesh.triangles is None else store.numbers(mesh.triangles.T, 1),
        "normals": None if mesh.tangents is None else _stops(np.cross(*mesh.tangents), store)[0],
    }
