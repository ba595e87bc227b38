"""The geometry of a linear model in the plane: w, the margin's width and the slacks."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from kvis.core.arrays import Array
from kvis.kernels import Linear
from kvis.plots.context import PlotContext
from kvis.plots.density import MOST_MARKERS
from kvis.plots.extent import Graph
from kvis.plots.items import Item
from kvis.plots.markers import reach
from kvis.plots.marks import LegendEntry, Line, segments
from kvis.plots.placing import CLEAR, OUTSIDE, Obstacles, around, half_size
from kvis.plots.shapes import arrow, tagged
from kvis.plots.text import Label, figure
from kvis.plots.theory.weights import Weights

SLACK = LegendEntry("slack ξ", "line", "muted", kind="slacks", width=1.5)
_ON_THE_MARGIN = 2e-3  # a smaller slack is the solver's tolerance
_W_LENGTH = 56  # pixels; its true length would often leave the picture
_FEET = np.linspace(0.04, 0.96, 24)  # where an arrow may stand, as shares of the boundary in view
_SHAFT = np.linspace(0, 1, 6)[:, None, None]
_MOST_NAMED = 12  # of the longest slacks, one of which gets the label ξ


def slacks_of(context: PlotContext, f: Array) -> Array:
    """yξ for each point shown: what f lacks to reach the margin. 0 outside the pair's training."""
    points = context.points
    y = np.select([points.labels == label for label in context.pair], [-1, 1])
    slack = np.where(points.held_out, 0, 1 - y * f)
    return y * np.where(slack > _ON_THE_MARGIN, slack, 0)


def slack_lines(context: PlotContext, places: Array, lacking: Array, step: Array) -> list[Line]:
    """From each point to its margin, in its class's colour. `step` raises f by 1."""
    if len(places) > MOST_MARKERS:  # they would hide the density
        return []
    width = float(np.clip(9 / max(1, int(np.count_nonzero(lacking))) ** 0.5, 0.7, 2))
    lines = []
    for label, own in zip(context.pair, (lacking < 0, lacking > 0), strict=True):
        ends = places[own] + np.outer(lacking[own], step)
        lines.append(Line(segments(places[own], ends), label, width, kind="slacks"))
    return lines


@dataclass(frozen=True, eq=False)
class LinearGeometry:
    """In the data's own units, where f = slope · x − bias."""

    slope: Array
    bias: float
    step: Array  # along w in the scaled space, so far that f rises by 1
    width: float | None  # 2/‖w‖, if the margins are drawn
    has_w: bool
    slacks: list[Line]
    points: Array
    radius: float  # pixels that a point's marker takes

    @classmethod
    def of(cls, context: PlotContext) -> "LinearGeometry | None":
        fitted, expansion = context.fitted, context.expansion
        if not (fitted and expansion and isinstance(expansion.kernel, Linear)):
            return None
        weights, points = Weights.of(context), context.points
        assert weights
        is_flat = len(weights.w) <= 2 and not context.plane.categories and fitted.scaler.is_affine
        if not is_flat or len(fitted.classifier.labels) > 2 or not weights.w.any():
            return None
        norm, plain = float(np.linalg.norm(weights.w)), weights.unscaled(fitted.scaler)
        step = np.pad(weights.w / norm**2 * fitted.scaler.spread, (0, 2 - len(weights.w)))
        slope, slacks = np.pad(plain.w, (0, 2 - len(plain.w))), []
        if has_margins := fitted.model.has_margins:
            slacks = slack_lines(
                context, points.places, slacks_of(context, context.scores[0]), step
            )
        width = 2 / norm if has_margins and context.shows("margins") else None
        marks = context.shows("arrow"), slacks, points.places, reach(points.radius) - 1
        return cls(slope, plain.b, step, width, *marks)

    def notes(self, graph: Graph, *, with_slacks: bool) -> Iterator[Item]:
        """The arrows stand across the boundary, wherever they and their labels have room."""
        obstacles = Obstacles(graph.box).add(graph.to_pixels(self.points), self.radius)
        slacks = [graph.to_pixels(line.places) for line in self.slacks if with_slacks]
        for line in slacks:
            obstacles.add_line(line)
        across = self.step * (graph.width, -graph.height) / graph.extent.size
        unit = across / np.hypot(*across)
        across = unit * min(float(np.hypot(*across)), 5000)
        # An arrow has to cross the lines, so it is judged before they are added.
        feet = self._in_view(graph, 0)
        feet = feet[0] + np.outer(_FEET, feet[1] - feet[0]) if len(feet) else feet
        of_w = obstacles.room(feet + _SHAFT * unit * _W_LENGTH, 2).min(axis=0)
        of_width = obstacles.room(feet + (2 * _SHAFT - 1) * across, 2).min(axis=0)
        for level in (0, -1, 1) if self.width else (0,):
            obstacles.add_line(self._in_view(graph, level))
        if self.width and (of_width > OUTSIDE).any():  # both margins are in view
            at = yield from self._width_arrow(obstacles, feet, across, of_width)
            of_w -= (np.linalg.norm(feet - at, axis=1) < 30) * 20
        if self.has_w and len(feet):
            half, tips = half_size("w", 14), feet + unit * _W_LENGTH
            spots = tips[:, None] + _ahead(unit, half)
            foot, spot = _best(obstacles, spots, half, of_w, 0.2)
            yield from arrow(feet[foot], tips[foot], "accent", 2.2)
            yield from tagged(spot, "w", "accent", 14)
            obstacles.add_line(np.array([feet[foot], tips[foot]]))
        yield from _slack_label(obstacles, slacks, self.radius)

    def _in_view(self, graph: Graph, level: float) -> Array:
        """The ends, in pixels and from the top, of the line where f has this value. Or none."""
        left, right, bottom, top = graph.extent
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        f = corners @ self.slope - self.bias - level
        onward, next_f = np.roll(corners, -1, axis=0) - corners, np.roll(f, -1)
        is_cut = (f > 0) != (next_f > 0)
        shares = f[is_cut] / (f - next_f)[is_cut]
        ends = graph.to_pixels(corners[is_cut] + onward[is_cut] * shares[:, None])
        return ends[np.argsort(ends[:, 1])]

    def _width_arrow(
        self, obstacles: Obstacles, feet: Array, across: Array, room: Array
    ) -> Generator[Item, None, Array]:
        """Returns its foot. Its label is beside one half of it, or beyond an end."""
        text = ("2/‖w‖ = " if self.has_w else "width ") + figure(self.width or 0)
        half, length = half_size(text, 12), float(np.hypot(*across))
        unit, along = across / length, (feet[-1] - feet[0]) / (np.hypot(*(feet[-1] - feet[0])) or 1)
        beside = (np.abs(unit[::-1]) @ half + 5) / max(0.2, abs(along @ (unit[::-1] * (1, -1))))
        shifts = [across * up + along * beside * side for up in (-0.5, 0.5) for side in (1, -1)]
        shifts += [*(across + _ahead(unit, half)), *(_ahead(-unit, half) - across)]
        foot, spot = _best(obstacles, feet[:, None] + np.array(shifts), half, room, 0.8)
        for end in feet[foot] + across, feet[foot] - across:
            yield from arrow(feet[foot], end, "accent", 1.4)
        obstacles.add_line(feet[foot] + np.array([-across, across]))
        yield from tagged(spot, text, "accent")
        return feet[foot]


def _ahead(unit: Array, half: Array) -> Array:
    """From an arrow's tip to its label's middle: straight on first, and then to the sides."""
    near, far = (around(np.zeros(2), half, gap) for gap in (6, 14))
    order = np.argsort(-np.sign(near) @ unit / np.linalg.norm(np.sign(near), axis=1))
    return np.vstack([near[order[:4]], far[order[:2]]])


def _best(
    obstacles: Obstacles, spots: Array, half: Array, of_arrows: Array, usual: float
) -> tuple[int, Array]:
    """The foot nearest the usual one at which an arrow and one of its label's spots have room."""
    merits = of_arrows - np.abs(_FEET - usual)
    foot, most = 0, -np.inf
    for tried in np.array_split(np.argsort(-merits), 4):  # mostly the first few will do
        if merits[tried[0]] + 2 * CLEAR > most:
            totals = merits[tried] + 2 * obstacles.room(spots[tried], half).max(axis=1)
            foot, most = max(
                (foot, most), (tried[totals.argmax()], totals.max()), key=itemgetter(1)
            )
    return foot, obstacles.place(spots[foot], half)


def _slack_label(obstacles: Obstacles, slacks: list[Array], radius: float) -> Iterator[Item]:
    """ξ beside one of the longest, if one has room."""
    starts, ends = (np.vstack([np.empty((0, 2)), *(s[n::3] for s in slacks)]) for n in (0, 1))
    lengths = np.linalg.norm(ends - starts, axis=1)
    longest = np.argsort(-lengths)[: min(_MOST_NAMED, (lengths > radius + 10).sum())]
    if not len(longest):
        return
    half, units = half_size("ξ", 13), (ends - starts)[longest] / lengths[longest, None]
    middles = starts[longest] + units * (lengths[longest, None] + radius) / 2
    aside = units[:, ::-1] * (1, -1) * (np.abs(units[:, ::-1]) @ half + 5)[:, None]
    spots = np.stack([middles + aside, middles - aside], axis=1).reshape(-1, 2)
    if obstacles.room(spots, half).max() > CLEAR - 2:
        x, y = obstacles.place(spots, half).tolist()
        yield Label(x, y, "ξ", 13, "ink")
