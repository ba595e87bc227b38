"""Where a page's plots were drawn. It turns a note's places into pixels, and the mouse's back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.plots import items as marks
from kvis.plots.camera import DISTANCE, Box, Projector
from kvis.plots.extent import Graph
from kvis.plots.geometry import SceneGeometry
from kvis.project.figure import Note

Place = tuple[float, ...]
_SNAP = 6  # pixels from a point, within which an arrow's tip goes to it
_NEAR = 5  # pixels from a sheet's node or a line's, within which a place takes its depth


@dataclass(frozen=True, eq=False)
class Space:
    """A 3D view. Its places are in the unit cube, which no page's size or shape changes."""

    geometry: SceneGeometry
    box: Box
    projector: Projector

    def pixel(self, place: Array) -> Array:
        return self.projector.project(place.clip(-3, 3) * self.box.half)[:2]

    @cached_property
    def _seen(self) -> Array:
        """The points, then the nodes of the lines and the sheet: pixels, and nearness."""
        mesh, strokes = self.geometry.mesh, self.geometry.strokes
        stops = self.geometry.places, strokes.ends, *([mesh.places] if mesh else [])
        places = np.vstack([self.box.place(each).reshape(-1, 3) for each in stops])
        return np.nan_to_num(self.projector.project(places), nan=1e9)

    def place(self, pixel: Array, *, snaps: bool) -> Array:
        """On the nearest mark under the pixel, or else as deep as the middle of the box."""
        seen, projector = self._seen, self.projector
        gaps = np.hypot(*(seen[:, :2] - pixel).T)
        points = gaps[: self.geometry.places.shape[1]]
        depth = 0.0
        if snaps and len(points) and points.min() < _SNAP:
            pixel, depth = seen[points.argmin(), :2], seen[points.argmin(), 2]
        elif snaps and len(gaps) and gaps.min() < 3 * _NEAR:
            depth = seen[gaps <= max(_NEAR, gaps.min()), 2].max()
        flat = (pixel - projector.centre) * (DISTANCE - depth) / (projector.scale * DISTANCE)
        place = np.append(flat, depth) @ projector.axes
        return np.where(self.box.half > 1e-6, place / self.box.half.clip(min=1e-6), 0)


@dataclass(frozen=True, eq=False)
class Target:
    """One panel, in the page's logical pixels."""

    view: str
    index: int
    box: marks.Box
    origin: tuple[float, float]  # of its picture, from which the plots' pixels count
    graphs: Sequence[Graph] = ()
    points: Sequence[Array] = field(default_factory=tuple)  # the markers' places in each graph
    space: Space | None = None

    def with_plots(self, items: Iterable[marks.Item]) -> Self:
        plots = [item for item in items if isinstance(item, marks.Axes)]
        points = [
            np.vstack(
                [np.empty((0, 2)), *(m.places for m in a.marks if isinstance(m, marks.Markers))]
            )
            for a in plots
        ]
        return replace(self, graphs=[plot.graph for plot in plots], points=points)

    def holds(self, note: Note) -> bool:
        """Whether the note is of this panel, and the plot that it is tied to is still there."""
        if (note.view, note.panel) != (self.view, self.index):
            return False
        if note.plot is None:
            return True
        return bool(self.space) if len(note.place) == 3 else note.plot < len(self.graphs)

    def distance(self, pixel: Array) -> float:
        corner = np.array(self.box[:2])
        return float(np.hypot(*(pixel - pixel.clip(corner, corner + self.box[2:]))))

    def plot_at(self, pixel: Array) -> int | None:
        if self.space:
            inside = pixel - self.origin
            return 0 if ((inside >= 0) & (inside <= self.space.projector.size)).all() else None
        return next((n for n, g in enumerate(self.graphs) if g.holds(pixel - self.origin)), None)

    def pixel(self, plot: int | None, place: Place) -> Array:
        at = np.array(place)
        if plot is None:
            return at * self.box[2:] + self.box[:2]
        return (
            self.space.pixel(at) if self.space else self.graphs[plot].to_pixels(at)
        ) + self.origin

    def place(self, plot: int | None, pixel: Array, *, snaps: bool = False) -> Place:
        """If it `snaps`, a place beside a point is that point's."""
        if plot is None:
            return tuple(((pixel - self.box[:2]) / self.box[2:]).tolist())
        inside = pixel - self.origin
        if self.space:
            return tuple(self.space.place(inside, snaps=snaps).tolist())
        graph, points = self.graphs[plot], self.points[plot]
        gaps = np.nan_to_num(np.hypot(*(graph.to_pixels(points) - inside).T), nan=np.inf)
        is_on_point = snaps and len(points) and gaps.min() < _SNAP
        return tuple((points[gaps.argmin()] if is_on_point else graph.to_places(inside)).tolist())


def pixels_of(note: Note, targets: Iterable[Target]) -> tuple[Array, Array | None] | None:
    """Of its text and its tip; None if its plot is not on the page."""
    if not (target := next((target for target in targets if target.holds(note)), None)):
        return None
    tip = target.pixel(note.plot, note.tip) if note.tip else None
    return target.pixel(note.plot, note.place), tip


def placed(note: Note, targets: Sequence[Target], middle: Array, tip: Array | None) -> Note:
    """The note at these pixels, tied to the plot under its tip or, if it has none, its text."""
    pointer = middle if tip is None else tip
    target = min(targets, key=lambda target: target.distance(pointer))
    plot = target.plot_at(pointer)
    return replace(
        note,
        view=target.view,
        panel=target.index,
        plot=plot,
        place=target.place(plot, middle, snaps=False),
        tip=() if tip is None else target.place(plot, tip, snaps=True),
    )


def with_text_at(note: Note, targets: Sequence[Target], middle: Array) -> Note:
    """An arrow stays tied to what it points at; text by itself is tied to what it is moved onto."""
    if note.tip and (target := next((each for each in targets if each.holds(note)), None)):
        return replace(note, place=target.place(note.plot, middle))
    return note if note.tip else placed(note, targets, middle, None)
