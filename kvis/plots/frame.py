"""The floor grid, axes and labels round a stage, as seen through a lens."""

from dataclasses import replace

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import Theme
from kvis.plots.camera import Projector
from kvis.plots.extent import ticks
from kvis.plots.geometry import SceneGeometry, Strokes
from kvis.plots.marks import Line
from kvis.plots.text import NAME_SIZE, TICK_SIZE, Label, shortened, text_width


def frame(
    geometry: SceneGeometry, projector: Projector, theme: Theme
) -> tuple[Strokes, list[Label]]:
    floor = (
        np.array([(-1, -1, -1), (1, -1, -1), (1, 1, -1), (-1, 1, -1), (-1, -1, -1)]) * geometry.half
    )
    lines, labels = [Line(floor, "muted", opacity=0.45)], list[Label]()
    for index, axis in enumerate(geometry.axes):
        if axis is None:
            continue
        name, low, high = axis
        edge = _edge(index, floor, geometry.half, projector)
        ends = projector.project(edge)[:, :2]
        length = np.linalg.norm(ends[1] - ends[0])
        if length < 30:  # seen end on
            continue
        outwards = _outwards(ends, projector.project(floor[:4].mean(axis=0))[:2])
        lines.append(Line(edge, "muted", opacity=0.8))
        reach = 0.0
        for value, text in _at_least_two_ticks(low, high, length / (30 if index == 2 else 44)):
            place = edge[0] + (value - low) / (high - low) * (edge[1] - edge[0])
            lines.append(_grid_line(index, place))
            clear = np.abs(outwards) @ (text_width(text, TICK_SIZE), TICK_SIZE) / 2
            x, y = projector.project(place)[:2] + outwards * (5 + clear)
            tick = Label(x, y, text, TICK_SIZE, "muted")
            if not any(_collide(tick, other) for other in labels if not other.angle):
                labels.append(tick)
            reach = max(reach, 2 * float(clear))
        x, y = ends.mean(axis=0) + outwards * (reach + 16)
        across, down = ends[1] - ends[0]
        angle = 90 if index == 2 else (np.degrees(np.arctan2(-down, across)) + 90) % 180 - 90
        label = Label(x, y, shortened(name), NAME_SIZE, "ink", angle if name[2:] else 0)
        labels.append(_kept_in(label, projector.size))
    return Strokes.of(lines, theme), labels


def _kept_in(label: Label, size: tuple[float, float]) -> Label:
    """A name whose end would leave the picture slides along its axis."""
    turn, middle = np.radians(label.angle), np.array([label.x, label.y])
    along = np.array([np.cos(turn), -np.sin(turn)])
    reach = np.abs(along) * text_width(label.text, label.size) / 2
    reach += np.abs(along[::-1]) * label.size / 2
    shift = np.clip(middle, reach, size - reach) - middle
    side = np.abs(shift).argmax()
    if abs(along[side]) < 0.3 or not 0 < middle[side] < size[side]:
        return label
    x, y = middle + along * shift[side] / along[side]
    return replace(label, x=x, y=y)


def _collide(a: Label, b: Label) -> bool:
    """As the last ticks of two axes may, where they meet."""
    width = (text_width(a.text, a.size) + text_width(b.text, b.size)) / 2
    return abs(a.x - b.x) < width and abs(a.y - b.y) < (a.size + b.size) / 2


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


def _grid_line(index: int, place: Array) -> Line:
    """Across the floor; on the height axis, a short tick."""
    if index == 2:
        return Line(np.array([place, place * (0.97, 0.97, 1)]), "muted", opacity=0.8)
    opposite = place * ((1, -1, 1) if index == 0 else (-1, 1, 1))
    return Line(np.array([place, opposite]), "muted", opacity=0.16)
