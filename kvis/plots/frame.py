"""The axes round a scene's box, as a camera sees them, and the grid on its floor."""

from dataclasses import dataclass, replace

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.box import Box
from kvis.plots.camera import Projector
from kvis.plots.extent import ticks
from kvis.plots.marks import Line
from kvis.plots.text import NAME_SIZE, TICK_SIZE, Label, shortened, text_width

FLOOR = np.array([(-1, -1, -1), (1, -1, -1), (1, 1, -1), (-1, 1, -1)])  # of the unit cube


@dataclass(frozen=True, eq=False)
class Frame:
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
        name, low, high = axis
        edge = _edge(index, floor, box.half, projector)
        ends = projector.project(edge)[:, :2]
        length = np.linalg.norm(ends[1] - ends[0])
        if length < 30:  # seen end on
            continue
        outwards = _outwards(ends, middle)
        found = _at_least_two_ticks(low, high, length / (30 if index == 2 else 44))
        shares = (np.array([value for value, _ in found]) - low) / (high - low)
        if index < 2 and len(found) > 1:
            grid[index] = 2 * shares[0] - 1, 2 * (shares[1] - shares[0])
        spots = projector.project(edge[0] + shares[:, None] * (edge[1] - edge[0]))[:, :2]
        dashes = spots[:, None] + np.outer((0, 3, 0), outwards)  # one line draws fastest
        lines.append(Line(np.vstack([ends[0], *dashes, ends[1]]), "muted", opacity=0.7))
        reach = 0.0
        for spot, (_, text) in zip(spots, found, strict=True):
            clear = np.abs(outwards) @ (text_width(text, TICK_SIZE), TICK_SIZE) / 2
            x, y = (spot + outwards * (6 + clear)).tolist()
            tick = Label(x, y, text, TICK_SIZE, "muted")
            if not any(_collide(tick, other) for other in labels if not other.angle):
                labels.append(tick)
            reach = max(reach, 2 * float(clear))
        x, y = ends.mean(axis=0) + outwards * (reach + 16)
        across, down = ends[1] - ends[0]
        angle = 90 if index == 2 else (np.degrees(np.arctan2(-down, across)) + 90) % 180 - 90
        label = Label(x, y, shortened(name), NAME_SIZE, "ink", angle if name[2:] else 0)
        labels.append(_kept_in(label, projector.size))
    return Frame(lines, labels, grid)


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
    return abs(a.x - b.x) < width + 6 and abs(a.y - b.y) < (a.size + b.size) / 2 + 1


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
