"""The drawing tools. A stroke lasts from press to release, and is one step to undo."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kvis.core.arrays import Array
from kvis.data.dataset import Dataset
from kvis.plots.extent import Graph
from kvis.ui.state import AppState

PICK_RADIUS = 9  # pixels
_SPRAY_SPACING = 0.4  # of the brush's radius: the travel for each new point


def nearest(pixels: Array, at: Array) -> int | None:
    """The row under the cursor. Of equals, the one drawn last."""
    rows = np.flatnonzero(np.abs(pixels[:, 0] - at[0]) <= PICK_RADIUS)[::-1]
    distances = np.hypot(*(pixels[rows] - at).T)
    if not (distances <= PICK_RADIUS).any():
        return None
    return int(rows[np.nanargmin(distances)])


def crossings(pixels: Array, start: Array, end: Array) -> Array:
    """Whether a ray from each point to the right meets this edge of an outline."""
    x, y = pixels.T
    meets = (y < start[1]) != (y < end[1])
    if len(rows := np.flatnonzero(meets)):
        share = (y[rows] - start[1]) / (end[1] - start[1])
        meets[rows] = x[rows] < start[0] + share * (end[0] - start[0])
    return meets


def snapped(app: AppState, graph: Graph, places: Array) -> Array:
    """On the grid, if the pen snaps to it. Along categories, that is the middle of each band."""
    if not app.pointer.pen.snap:
        return places
    has_bands = [bool(names) for names in app.plane.levels]
    return np.where(has_bands, np.floor(places + 0.5), graph.snapped(places))


def pointed_at(app: AppState, graph: Graph, at: Array) -> tuple[Array, int | None]:
    """All the features of the hovered point, and its row; or else those of the plane there."""
    hovered = app.pointer.hovered
    if hovered is not None and len(rows := app.data.rows_of(np.array(hovered))):
        return app.data.X[rows[0]], int(rows[0])
    return app.plane.points_at(snapped(app, graph, graph.to_places(at))), None


class Stroke:
    def __init__(self, app: AppState, graph: Graph, at: Array, adding: bool) -> None:
        """`adding` says that Shift is held."""
        self.app, self.graph, self.adding = app, graph, adding
        self.start = self.last = at
        self.before, self.plane, self.pen = app.data, app.plane, app.pointer.pen
        self.target = app.target
        self.lasso: list[Array] = []
        self.press()

    def press(self) -> None:
        self.reach(self.start)

    def drag(self, at: Array) -> None:
        self.reach(at)
        self.last = at

    def reach(self, at: Array) -> None:
        """The cursor has gone from `last` to `at`."""

    def hold(self) -> None:
        """Called a few times a second while the button is down."""

    def snapped(self, place: Array) -> Array:
        return snapped(self.app, self.graph, place)

    def pixels_of(self, data: Dataset) -> Array:
        return self.graph.to_pixels(self.plane.places_of(data))

    def swept(self, at: Array) -> Array:
        """The rows that the brush has passed over."""
        offsets, path = self.pixels_of(self.app.data) - self.last, at - self.last
        along = (offsets @ path / (path @ path or 1)).clip(0, 1)
        return np.flatnonzero(np.hypot(*(offsets - np.outer(along, path)).T) <= self.pen.radius)


class Place(Stroke):
    def reach(self, at: Array) -> None:
        place = self.snapped(self.graph.to_places(at))[None]
        data = self.plane.with_points(self.before, place, self.target)
        self.app.edit_data(data, "Add Point", self)


class Spray(Stroke):
    def press(self) -> None:
        self._random = np.random.default_rng(len(self.before))
        self._owed = 0.0
        self._spray(np.tile(self.start, (2, 1)))

    def reach(self, at: Array) -> None:
        self._owed += float(np.hypot(*(at - self.last))) / (_SPRAY_SPACING * self.pen.radius)
        count, self._owed = divmod(self._owed, 1)
        self._spray(np.linspace(at, self.last, int(count), endpoint=False))

    def hold(self) -> None:
        self._spray(self.last[None])

    def _spray(self, centres: Array) -> None:
        angle, share = self._random.random((2, len(centres), 1))
        around = np.hstack([np.cos(2 * np.pi * angle), np.sin(2 * np.pi * angle)])
        pixels = centres + around * np.sqrt(share) * self.pen.radius
        places = self.graph.to_places(pixels[self.graph.holds(pixels)])
        if self.pen.snap:
            taken = set(map(tuple, self.plane.unspread(self.app.data).tolist()))
            free = set(map(tuple, self.snapped(places).tolist())) - taken
            places = np.array(sorted(free))
        if len(places):
            data = self.plane.with_points(self.app.data, places, self.target)
            self.app.edit_data(data, "Spray", self)


class Move(Stroke):
    """On a point, moves it with the rest of its selection. Elsewhere, draws a lasso."""

    _counted_for: Graph | None

    def press(self) -> None:
        app = self.app
        self._places = self.plane.places_of(self.before)
        self._grip = nearest(self.graph.to_pixels(self._places), self.start)
        self._kept = app.pointer.selection if self.adding else app.pointer.selection[:0]
        if self._grip is None:
            self.lasso, self._counted_for = [self.start], None
            app.pointer.select(self._kept)
        elif self.before.ids[self._grip] not in app.pointer.selection:
            app.pointer.select(np.union1d(self._kept, self.before.ids[self._grip]))
        self._rows = app.selected_rows

    def reach(self, at: Array) -> None:
        flat, rows = self._places, self._rows
        if self._grip is None:
            self.lasso.append(at)
            caught = self._caught()
            self.app.pointer.select(np.union1d(self._kept, self.before.ids[caught]))
            return
        shift = self.graph.to_places(at) - self.graph.to_places(self.start)
        data, end = self.before, self.snapped(flat[self._grip] + shift)
        grip = self.plane.unspread(data, np.array([self._grip]))
        places = self.plane.unspread(data, rows) - grip + end
        self.app.edit_data(self.plane.with_moved(data, rows, places), "Move", self)

    def _caught(self) -> Array:
        """A point is inside if its ray meets an odd number of edges. Each edge is counted once."""
        lasso, known = self.lasso, len(self.lasso) - 2
        if self._counted_for != self.graph:  # which the wheel may change in mid-stroke
            self._counted_for, self._pixels = self.graph, self.graph.to_pixels(self._places)
            self._is_odd, known = np.zeros(len(self._places), dtype=bool), 0
        for start, end in pairwise(lasso[known:]):
            self._is_odd ^= crossings(self._pixels, start, end)
        return self._is_odd ^ crossings(self._pixels, lasso[-1], lasso[0])


class Relabel(Stroke):
    """Over a line, the value is the height at which the stroke began."""

    def press(self) -> None:
        if self.plane.has_heights:
            self.target = float(self.snapped(self.graph.to_places(self.start))[1])
        super().press()

    def reach(self, at: Array) -> None:
        data, rows = self.app.data, self.swept(at)
        if (data.targets[rows] != self.target).any():
            self.app.edit_data(data.relabelled(rows, self.target), "Relabel", self)


class Erase(Stroke):
    def reach(self, at: Array) -> None:
        if len(rows := self.swept(at)):
            self.app.edit_data(self.app.data.removed(rows), "Erase", self)


class Probe(Stroke):
    def reach(self, at: Array) -> None:
        point, _ = pointed_at(self.app, self.graph, at)
        self.app.engine.look(probe=tuple(point.tolist()))


@dataclass(frozen=True)
class Tool:
    title: str
    key: str
    icon: str
    help: str
    stroke: type[Stroke] | None  # None pans
    is_round: bool = False  # whether it has the pen's radius


TOOLS = {
    "point": Tool("Point", "P", "ph.pencil-simple", "Click to add one point.", Place),
    "brush": Tool("Spray", "B", "mdi6.spray", "Drag to spray points.", Spray, True),
    "move": Tool("Move", "M", "mdi6.lasso", "Drag a point, or lasso several first.", Move),
    "relabel": Tool(
        "Relabel", "L", "ph.tag", "Drag to give points this class or value.", Relabel, True
    ),
    "erase": Tool("Erase", "E", "ph.eraser", "Drag to remove points.", Erase, True),
    "pan": Tool("Pan", "H", "ph.hand", "Drag to move the view. The wheel zooms.", None),
    "probe": Tool("Probe", "I", "ph.crosshair", "Click to see f(x) there, term by term.", Probe),
}
