"""Two feature maps side by side, and the kernel that both may give."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.settings import Settings, setting
from kvis.data.dataset import Dataset
from kvis.kernels import ExplicitMap, Formula
from kvis.plots.camera import Camera
from kvis.plots.context import PlotContext
from kvis.plots.items import Box, Drawing, Item, Maths, Size
from kvis.plots.markers import class_markers
from kvis.plots.placing import Obstacles, around, half_size
from kvis.plots.shapes import arrow, rectangle, segment
from kvis.plots.text import Label, figure, shortened
from kvis.plots.theory.weights import vector

_MOST_POINTS = 300
_KERNEL, _MAP = Formula.declarations()["formula"].kind, ExplicitMap.declarations()["phi"].kind
_MONOMIALS = "x1^2, sqrt(2)*x1*x2, x2^2"
_TURNED = "(x1^2 - x2^2)/sqrt(2), sqrt(2)*x1*x2, (x1^2 + x2^2)/sqrt(2)"
_EXAMPLES = (
    ("dot(s, t)", "x", "x/sqrt(2), x/sqrt(2)"),
    ("dot(s, t)^2", _MONOMIALS, _TURNED),
    ("(s1*t1 + s2*t2)^2", _MONOMIALS, _TURNED),
)


@dataclass(frozen=True)
class Maps(Settings):
    kernel: str = setting(_EXAMPLES[0][0], _KERNEL, "k(s, t)", "The kernel to check the maps by.")
    first: str = setting(_EXAMPLES[0][1], _MAP, "φ(x)", "The map on the left.")
    second: str = setting(_EXAMPLES[0][2], _MAP, "ψ(x)", "The map on the right.")

    @classmethod
    def of(cls, typed: tuple[str, ...], features: int) -> Self:
        """By default, an example for points of so many features."""
        return cls(*(typed or _EXAMPLES[min(features, 3) - 1]))


@dataclass(frozen=True, eq=False)
class _Side:
    letter: str
    formula: str
    axes: tuple[str, ...]
    places: Array  # s, t, and then the other points
    error: float  # the largest, over all pairs of points, as a share of the largest k


def draw_maps(context: PlotContext) -> Drawing:
    data = context.data
    if len(data) < 2:
        return Drawing(hint=context.hint)
    maps = Maps.of(context.viewpoint.maps, len(data.features))
    rows = np.r_[context.s_and_t, data.sample(_MOST_POINTS)]
    X, kernel, sides = data.X[rows], Formula(maps.kernel), []
    try:
        gram = kernel.resolved(X)(X, X)
        for letter, text in (("φ", maps.first), ("ψ", maps.second)):
            lift = ExplicitMap(text).resolved(X)
            error = np.abs(lift(X, X) - gram).max() / (np.abs(gram).max() or 1)
            sides.append(_Side(letter, lift.mathtext, lift.axes, lift.lift(X), float(error)))
    except KvisError as error:
        return Drawing(hint=str(error))
    return Drawing(
        advice="click points to choose s and t",
        lay_out=partial(_lay_out, data, rows, kernel.mathtext, float(gram[0, 1]), sides),
        least=(520, 250),
    )


def _lay_out(
    data: Dataset, rows: Array, formula: str, k: float, sides: list[_Side], size: Size
) -> Iterator[Item]:
    s, t = (vector(point) for point in data.X[rows[:2]])
    heading = f"s = {s}     t = {t}     k(s, t) = {figure(k, 6)}"
    yield Maths(12, 17, formula, 14, 0.26 * size[0])
    yield Label(size[0] - 12, 12, heading, 12, "ink", align="right", bold=True, room=0.68 * size[0])
    width = (size[0] - 30) / 2
    for place, side in enumerate(sides):
        left, letter, bottom = 10 + place * (width + 10), side.letter, size[1] - 4
        yield rectangle((left, 26, width, bottom - 26), "window", 0.7)
        formula = side.formula.replace(r"\varphi", r"\psi" if place else r"\varphi")
        yield Maths(left + 8, 50, formula, 14, width - 16)
        yield from _space(data, rows, side, (left + 26, 80, width - 52, bottom - 144))
        product = figure(float(side.places[0] @ side.places[1]), 6)
        same = side.error < 1e-9
        lines = (
            f"{letter}(s) = {vector(side.places[0])}",
            f"{letter}(t) = {vector(side.places[1])}",
            f"⟨{letter}(s), {letter}(t)⟩ = {product}",
        )
        for row, text in enumerate(lines):
            y, room = bottom - 44 + 16 * row, width - (110 if row == 2 else 16)
            yield Label(left + 8, y, text, 12, "ink", align="left", bold=row == 2, room=room)
        verdict, paint = ("= k for all pairs", "accent") if same else ("not this kernel", "alert")
        yield Label(left + width - 8, bottom - 12, verdict, 11, paint, align="right", room=88)


def _space(data: Dataset, rows: Array, side: _Side, box: Box) -> Iterator[Item]:
    """With one unit on every axis, so that lengths and angles can be compared."""
    count = side.places.shape[1]
    seen = Camera(azimuth=35).axes[:2].T if count == 3 else np.diag([1.0, -1.0])[:count]
    reach = 1.08 * (np.abs(side.places).max() or 1)
    starts = np.diag(side.places.min(axis=0).clip(max=0)) @ seen
    ends = np.diag(side.places.max(axis=0).clip(min=0) + 0.08 * reach) @ seen
    everything = np.vstack([side.places @ seen, starts, ends])
    low, high = everything.min(axis=0), everything.max(axis=0)
    unit = (box[2:] / (high - low).clip(min=1e-9 * reach)).min()
    origin = np.array(box[:2]) + np.array(box[2:]) / 2 - unit * (low + high) / 2
    pixels, tips = origin + unit * side.places @ seen, origin + unit * ends
    obstacles = Obstacles((box[0] - 22, box[1] - 16, box[2] + 44, box[3] + 32)).add(pixels, 3)
    for start, tip in zip(origin + unit * starts, tips, strict=True):
        yield segment(start, tip, paint="muted")
        obstacles.add_line(np.array([start, tip]))
    yield class_markers(data, rows[2:], pixels[2:], 2.8)
    for pixel in pixels[:2]:
        yield from arrow(origin, pixel, "ink")
        obstacles.add_line(np.array([origin, pixel]))
    names = [(shortened(name, 16), 10, "muted") for name in side.axes]
    names += [(name, 12, "ink") for name in "st"]
    for at, (text, size, paint) in zip([*tips, *pixels[:2]], names, strict=False):
        half = half_size(text, size)
        spots = np.vstack([around(at, half, gap) for gap in (5, 14)])
        x, y = obstacles.place(spots, half)
        yield Label(x, y, text, size, paint)
