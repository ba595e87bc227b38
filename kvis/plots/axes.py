"""Axes with their ticks, grid and names: of the input space, of charts, and round a 3D scene."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.camera import Box, Projector
from kvis.plots.crowd import split, unstacked
from kvis.plots.extent import BESIDE_TICKS, Graph, Ticks, named_ticks, ticks
from kvis.plots.items import Annotations, Axes, Item, Mark, Polygon, Size
from kvis.plots.markers import counts, in_drawing_order, markers_of
from kvis.plots.marks import Charts, Levels, Line, Map, Paint, segments
from kvis.plots.placing import half_size
from kvis.plots.shapes import border, circle, halos, veil
from kvis.plots.text import NAME_SIZE, TICK_SIZE, Label, fitted, text_width

FLOOR = np.array([(-1, -1, -1), (1, -1, -1), (1, 1, -1), (-1, 1, -1)])  # of the unit cube
GRID_OPACITY, EDGE_OPACITY = 0.16, 0.45  # of the floor's lines
_NARROWEST_NAME = 30  # pixels, for a category's name under an axis
_SHORTEST_AXIS = 140  # pixels; the name of a shorter one reaches past its ends


def round_ticks(graph: Graph, *, whole_x: bool = False) -> dict[str, Ticks]:
    """At round numbers. A tick has no text where that would stick out of the picture."""
    extent, (across, up) = graph.extent, graph.most_ticks
    per_x, per_y = (graph.width, graph.height) / extent.size
    xs = ticks(*extent[:2], min(across, extent.size[0]) if whole_x else across)
    return {
        "bottom": [
            (x, text if text_width(text, TICK_SIZE) / 2 < (extent.right - x) * per_x + 10 else "")
            for x, text in xs
        ],
        "left": [
            (y, text if graph.top + (extent.top - y) * per_y > 4 else "")
            for y, text in ticks(*extent[2:], up)
        ],
    }


def grid_lines(graph: Graph, at: dict[str, Ticks], opacity: float = 0.08) -> Line:
    left, right, bottom, top = graph.extent
    ends = [(x, bottom, x, top) for x, _ in at.get("bottom", ())]
    ends += [(left, y, right, y) for y, _ in at.get("left", ())]
    return Line(segments(*np.hsplit(np.reshape(ends, (-1, 4)), 2)), opacity=opacity)


def axis_names(graph: Graph, x_name: str, y_name: str = "") -> list[Item]:
    left, top, width, height = graph.box
    x, angle = left - graph.gutter + 13, 90 if y_name[2:] else 0
    return [
        Label(
            left + width / 2,
            top + height + 25,
            fitted(x_name, width, NAME_SIZE, 60),
            NAME_SIZE,
            "ink",
        ),
        Label(x, top + height / 2, fitted(y_name, height, NAME_SIZE, 60), NAME_SIZE, "ink", angle),
    ]


def dots(graph: Graph, places: Array, radius: float, paint: Paint) -> Annotations:
    pixels = graph.to_pixels(places[np.isfinite(places).all(axis=1)])
    return Annotations(tuple(Polygon(circle(pixel, radius), paint) for pixel in pixels))


def bars(values: Array, paints: Iterable[Paint], opacity: float = 1.0) -> Iterator[Polygon]:
    """Bar i spans x = i to i + 1. The negative bars get the first paint, the others the second."""
    xs = np.repeat(np.arange(len(values) + 1.0), 2)
    for paint, part in zip(paints, (values.clip(max=0), values.clip(min=0)), strict=True):
        yield Polygon(np.column_stack([xs, np.r_[0, np.repeat(part, 2), 0]]), paint, opacity)


@lru_cache(maxsize=4)
def map_axes(
    graph: Graph, names: tuple[str, ...], levels: Levels
) -> tuple[dict[str, Ticks], Line, list[Item]]:
    """The ticks, the grid, and the frame with the names. They stay the same during a drag."""
    at = round_ticks(graph)
    if not names[1]:  # the points lie on a line
        del at["left"]
    lines, (across, up), extent = dict(at), levels, graph.extent
    if across:
        most = max(1, graph.width / _NARROWEST_NAME)
        room = graph.width / extent.size[0] * np.ceil(extent.size[0] / most)
        at["bottom"] = named_ticks(across, *extent[:2], most, room)
    if up:
        most = max(1, graph.height / (TICK_SIZE + 2))
        at["left"] = named_ticks(up, *extent[2:], most, graph.gutter - BESIDE_TICKS + 1e-6)
    for side, categories in zip(("bottom", "left"), levels, strict=True):
        if categories:  # the grid parts their bands
            lines[side] = [(index - 0.5, "") for index in range(1, len(categories))]
    grid = grid_lines(graph, lines, 0.16 if all(levels) else 0.07)
    return at, grid, [border(graph.box), *axis_names(graph, *names)]


def lay_out_map(picture: Map, graph: Graph, *, dimmed: bool = False) -> list[Item]:
    """`dimmed` fades what the model gives, and leaves the points as they are."""
    (at, grid, around), points = map_axes(graph, picture.axes, picture.levels), picture.points
    pixels = graph.to_pixels(points.places)
    density, is_marked = split(points, pixels, graph)
    seen = in_drawing_order(points, is_marked)
    under = [item for overlay in picture.overlays for item in overlay(graph)]
    under += [veil(graph.box)] if dimmed else []
    if points.lit:
        under += halos(pixels[np.isin(points.ids, points.lit)])
    over = counts(pixels[seen], points.radius, graph)
    over += [item for note in picture.notes for item in note(graph)]
    marks: list[Mark] = [picture.field] if picture.field else []
    marks += [grid, *picture.areas, *density, *picture.lines]
    marks += [Annotations(under)] if under else []
    marks += [markers_of(points, unstacked(points, pixels, seen), points.radius)]
    marks += [Annotations(over)] if over else []
    return [Axes(graph, marks, at, clips=True), *around]


def lay_out_charts(picture: Charts, size: Size) -> Iterator[Item]:
    share = size[0] / max(1, len(picture.charts))
    for index, chart in enumerate(picture.charts):
        left, width, height = index * share + 48, max(10, share - 62), max(10, size[1] - 54)
        if chart.square:
            side = min(width, height + 12)
            top = 4 + (height + 12 - side) / 2
            graph = Graph(left + (width - side) / 2, top, side, side, chart.extent)
            title = Label(graph.left - 36, top + side / 2, chart.title, NAME_SIZE, "ink", 90)
        else:
            graph = Graph(left, 20, width, height, chart.extent)
            title = Label(left + width / 2, 8, chart.title, NAME_SIZE, "ink")
        at = round_ticks(graph, whole_x=picture.whole_steps)
        marks: list[Mark] = [grid_lines(graph, at, 0.1), *chart.lines, *chart.marks]
        for line in chart.lines:  # a reading with no neighbour makes no line
            known = np.pad(np.isfinite(line.places[..., 1]), 1)
            if (alone := known[1:-1] & ~known[:-2] & ~known[2:]).any():
                marks.append(dots(graph, line.places[alone], 2, line.paint))
        if picture.now is not None:
            marks.append(Line(np.array([(picture.now, y) for y in chart.extent[2:]]), "muted"))
        yield from (Axes(graph, marks, at), title, *axis_names(graph, picture.across))
        yield from (item for note in chart.notes for item in note(graph))


@dataclass(frozen=True, eq=False)
class Frame:
    """The axes round a scene's box, as a camera sees them, and the grid on its floor."""

    lines: list[Line]  # in pixels
    labels: list[Label]
    grid: Array  # (2, 2): for x and for y, the first grid line in the unit cube, and the step


def frame(box: Box, projector: Projector) -> Frame:
    floor, grid = FLOOR * box.half, np.array([(-1.0, 2.0), (-1.0, 2.0)])
    middle = projector.project(floor.mean(axis=0))[:2]
    lines, labels = list[Line](), list[Label]()
    for index, axis in enumerate(box.axes):
        if axis is None:
            continue
        name, low, high, levels = axis
        edge = _edge(index, floor, box.half, projector)
        ends = projector.project(edge)[:, :2]
        length = np.linalg.norm(ends[1] - ends[0])
        if length < 30:  # seen end on
            continue
        outwards = _outwards(ends, middle)
        if levels:
            found = named_ticks(levels, low, high, length / 14, 72)
        else:
            found = _at_least_two_ticks(low, high, length / (30 if index == 2 else 44))
        shares = (np.array([value for value, _ in found]) - low) / (high - low)
        if index < 2 and len(found) > 1:
            grid[index] = 2 * shares[0] - 1, 2 * (shares[1] - shares[0])
        spots = projector.project(edge[0] + shares[:, None] * (edge[1] - edge[0]))[:, :2]
        dashes = spots[:, None] + np.outer((0, 3, 0), outwards)  # one line draws fastest
        lines.append(Line(np.vstack([ends[0], *dashes, ends[1]]), "muted", opacity=0.7))
        reach, earlier = 0.0, len(labels)
        for spot, (_, text) in zip(spots, found, strict=True):
            clear = np.abs(outwards) @ (text_width(text, TICK_SIZE), TICK_SIZE) / 2
            x, y = (spot + outwards * (6 + clear)).tolist()
            tick = Label(x, y, text, TICK_SIZE, "muted")
            # The last ticks of two axes may collide where the axes meet.
            is_cramped = any(_is_near(tick, other) for other in labels[:earlier] if not other.angle)
            if not (is_cramped or any(tick.collides(other, gap=6) for other in labels[earlier:])):
                labels.append(tick)
            reach = max(reach, 2 * float(clear))
        x, y = ends.mean(axis=0) + outwards * (reach + 16)
        across, down = ends[1] - ends[0]
        angle = 90 if index == 2 else (np.degrees(np.arctan2(-down, across)) + 90) % 180 - 90
        text = fitted(name, max(float(length), _SHORTEST_AXIS), NAME_SIZE)
        label = Label(x, y, text, NAME_SIZE, "ink", angle if name[2:] else 0)
        labels.append(_kept_in(_clear_of(label, labels[earlier:], outwards), projector.size))
    return Frame(lines, labels, grid)


def _is_near(tick: Label, other: Label) -> bool:
    """Ticks of two axes need more room between them than those of one, or they read as a pair."""
    return replace(tick, size=1.5 * tick.size).collides(other, gap=5)


def _clear_of(name: Label, ticks: list[Label], outwards: Array) -> Label:
    """Perspective slants an axis, so its name may need more room than its ticks' width."""
    turn = np.radians(name.angle)
    axes = np.array([(np.cos(turn), -np.sin(turn)), (np.sin(turn), np.cos(turn))])
    middles = np.reshape([(tick.x - name.x, tick.y - name.y) for tick in ticks], (-1, 2))
    halves = np.reshape([half_size(tick.text, tick.size) for tick in ticks], (-1, 2))
    reach = halves @ np.abs(axes.T) + half_size(name.text, name.size) + 3
    shift = np.zeros(2)
    for _ in range(8):
        if (np.abs((middles - shift) @ axes.T) > reach).any(axis=1).all():
            break
        shift += 2 * outwards
    return replace(name, x=name.x + shift[0], y=name.y + shift[1])


def _kept_in(label: Label, size: tuple[float, float]) -> Label:
    """A name whose end would leave the picture slides along its axis, or else moves in."""
    turn, middle = np.radians(label.angle), np.array([label.x, label.y])
    along = np.array([np.cos(turn), -np.sin(turn)])
    reach = np.abs(along) * text_width(label.text, label.size) / 2
    reach += np.abs(along[::-1]) * label.size / 2
    shift = np.clip(middle, reach, size - reach) - middle
    side = np.abs(shift).argmax()
    if not -label.size < middle[side] < size[side] + label.size:  # as when zoomed in
        return label
    if abs(along[side]) >= 0.3:
        middle = middle + along * shift[side] / along[side]
    x, y = np.clip(middle, reach, size - reach)
    return replace(label, x=x, y=y)


def _at_least_two_ticks(low: float, high: float, most: float) -> list[tuple[float, str]]:
    found = ticks(low, high, most)
    return found if len(found) >= 2 or most > 6 else _at_least_two_ticks(low, high, most * 1.2)


def _edge(index: int, floor: Array, half: Array, projector: Projector) -> Array:
    """The ends of the edge that carries this axis: the lowest in the picture, or leftmost."""
    if index == 2:
        corner = floor[projector.project(floor)[:, 0].argmin()]
        return np.array([corner, corner * (1, 1, -1)])
    edge = np.array([-half, -half])
    edge[1, index] = half[index]
    from_above = projector.eye[2] + half[2]
    edge[:, 1 - index] = np.copysign(half[1 - index], projector.eye[1 - index] * from_above)
    return edge


def _outwards(ends: Array, middle: Array) -> Array:
    along = (ends[1] - ends[0]) / np.linalg.norm(ends[1] - ends[0])
    normal = np.array([-along[1], along[0]])
    return normal if normal @ (ends.mean(axis=0) - middle) >= 0 else -normal
