"""w itself, where the feature map is written out, and the linear SVM's geometry in the plane."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.data.scaling import Scaler
from kvis.kernels import ExplicitMap, Linear
from kvis.plots.context import PlotContext
from kvis.plots.density import MOST_MARKERS
from kvis.plots.extent import Graph
from kvis.plots.items import Item, Overlay
from kvis.plots.marks import Line, segments
from kvis.plots.shapes import arrow, tagged
from kvis.plots.text import figure, shortened, text_width

MOST_WRITTEN = 16  # components
_ON_THE_MARGIN = 2e-3  # a smaller slack is the solver's tolerance
_W_LENGTH = 64  # pixels; its true length would often leave the picture


@dataclass(frozen=True, eq=False)
class Weights:
    """f = w · coordinates − b."""

    w: Array
    b: float
    coordinates: tuple[str, ...]

    @classmethod
    def of(cls, context: PlotContext) -> Self | None:
        """On the scaled inputs, or on their typed map."""
        expansion = context.expansion
        if expansion and isinstance(expansion.kernel, Linear):
            lifted, names = expansion.vectors, context.data.features
        elif expansion and isinstance(expansion.kernel, ExplicitMap):
            lifted, names = expansion.kernel.lift(expansion.vectors), expansion.kernel.axes
        else:
            return None
        w = expansion.c @ lifted
        rounding = 1e-12 * (np.abs(expansion.c) @ np.abs(lifted))
        return cls(np.where(np.abs(w) > rounding, w, 0), expansion.bias, names)

    def unscaled(self, scaler: Scaler) -> Self:
        w = self.w / scaler.spread
        return type(self)(w, self.b + float(w @ scaler.centre), self.coordinates)

    @property
    def equation(self) -> str:
        return f"{self.terms} = 0"

    @property
    def terms(self) -> str:
        """f, written out."""
        terms = [
            f"{_signed(w)} {_factor(name)}"
            for w, name in zip(self.w[:MOST_WRITTEN].tolist(), self.coordinates, strict=False)
        ]
        terms += ["+ …"] * (len(self.w) > MOST_WRITTEN)
        text = " ".join([*terms, _signed(-tidy_bias(self.b))])
        return text[2:] if text[0] == "+" else "−" + text[2:]


def tidy_bias(bias: float) -> float:
    """For show. f is ±1 on the margins, so anything this small is rounding."""
    return bias if abs(bias) > 1e-10 else 0.0


def vector(values: Array, most: int = 4) -> str:
    texts = [figure(value) for value in values[:most].tolist()]
    return f"({', '.join(texts + ['…'] * (len(values) > most))})"


def _signed(value: float) -> str:
    return f"{'−' if value < 0 else '+'} {figure(abs(value))}"


def _factor(name: str) -> str:
    name = shortened(name, 24)
    return f"({name})" if set(name) & set(" +−-") or name[:1].isdigit() else name


def margin_marks(context: PlotContext) -> tuple[list[Line], Overlay] | None:
    """A line from each point with slack to its margin, and the arrows for w and the margin."""
    fitted, expansion = context.fitted, context.expansion
    if not (fitted and expansion and isinstance(expansion.kernel, Linear)):
        return None
    weights = Weights.of(context)
    assert weights
    is_flat = len(weights.w) <= 2 and not context.plane.categories
    if not is_flat or len(fitted.classifier.labels) > 2 or not weights.w.any():
        return None
    # A step along w in the scaled space that raises f by 1, as the data's own axes show it.
    norm = float(np.linalg.norm(weights.w))
    step = np.pad(weights.w / norm**2 * fitted.scaler.spread, (0, 2 - len(weights.w)))
    plain = weights.unscaled(fitted.scaler)
    slope = np.pad(plain.w, (0, 2 - len(plain.w)))
    width = 2 / norm if fitted.model.has_margins and context.shows("margins") else None
    arrows = partial(_arrows, step, slope, plain.b, width, context.shows("arrow"))
    if not fitted.model.has_margins:
        return [], arrows
    points = context.points
    y = np.where(points.labels == context.pair[1], 1, -1)
    slack = np.where(points.held_out, 0, 1 - y * context.scores[0])
    if len(slack) > MOST_MARKERS:  # the lines would hide the density
        return [], arrows
    slacks = []
    for label in context.pair:
        own = (slack > _ON_THE_MARGIN) & (points.labels == label)
        starts = points.places[own]
        ends = starts + np.outer((y * slack)[own], step)
        slacks.append(Line(segments(starts, ends), label, width=1.8, kind="slacks"))
    return slacks, arrows


def _arrows(
    step: Array, slope: Array, bias: float, width: float | None, has_w: bool, graph: Graph
) -> Iterator[Item]:
    """Two arrows across the boundary, on either side of where it passes the picture's middle."""
    middle = graph.extent.middle
    per_pixel = graph.extent.size / (graph.width, -graph.height)
    rise = slope * per_pixel
    foot = graph.to_pixels(middle) - rise * (middle @ slope - bias) / (rise @ rise)
    along, across = rise[::-1] * (1, -1) / np.hypot(*rise), step / per_pixel
    aside = along * 0.33 * min(graph.width, graph.height) * (1 if along[1] < 0 else -1)
    unit = across / np.hypot(*across)
    while not graph.holds(foot + aside + unit * (_W_LENGTH + 11), -10) and np.hypot(*aside) > 20:
        aside = aside * 0.8
    if has_w and graph.holds(start := foot + aside):
        yield from arrow(start, start + unit * _W_LENGTH, "accent", 2.2)
        yield from tagged(start + unit * (_W_LENGTH + 11), "w", "accent", 14)
    reach = unit * min(float(np.hypot(*across)), 5000)
    ends = np.array([reach, -reach])
    while not graph.holds(foot - aside + ends, -4).all() and np.hypot(*aside) > 30:
        aside = aside * 0.8
    if width and graph.holds(start := foot - aside):
        for end in (start + reach, start - reach):
            yield from arrow(start, end, "accent", 1.4)
        text = f"2/‖w‖ = {figure(width)}" if has_w else f"width {figure(width)}"
        half = np.array([text_width(text, 12) / 2 + 6, 12])
        place = start - aside / np.hypot(*aside) * (np.abs(along) @ half)
        frame = np.array([graph.left, graph.top]), np.array([graph.width, graph.height])
        yield from tagged(place.clip(frame[0] + half, sum(frame) - half), text, "accent")
