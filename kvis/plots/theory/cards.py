"""The layout of the mathematics view: two cards of formulas, their gap, and lines of results."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from kvis.kernels import Linear
from kvis.plots.context import PlotContext
from kvis.plots.items import Drawing, Item, Maths, Size
from kvis.plots.shapes import rectangle
from kvis.plots.text import Label, figure
from kvis.plots.theory.weights import MOST_WRITTEN, vector

_SCALINGS = {"standard": "(x − mean) / deviation", "range": "(x − middle) / half range"}
_CARD, _ROW, _EDGE = 124, 19, 12  # pixels
# Of statements, by title.
_KINDS = {"Method": "solver", "Entropy": "dual", "Optimum": "dual", "Bias": "bias"}
_LONGEST = 74  # characters
Statement = tuple[str, str]  # a title, and equations with five spaces between them


@dataclass(frozen=True)
class Card:
    title: str
    aim: str  # mathtext
    limits: str  # mathtext
    value: float | None
    terms: str = ""  # that add up to the value


@dataclass(frozen=True)
class Gap:
    primal: float
    dual: float

    @property
    def size(self) -> float:
        gap = self.primal - self.dual
        return 0.0 if abs(gap) <= 1e-11 * abs(self.dual) else gap

    @property
    def share(self) -> float:
        """Of the primal, from 0 to 1."""
        if self.primal in (0, math.inf):
            return float(self.size > 0)
        return min(1, max(0, self.size / abs(self.primal)))


def is_scaled(context: PlotContext) -> bool:
    if context.is_foreign and context.fitted:
        return not context.fitted.scaler.is_identity
    return bool(context.study_input and context.study_input.scale in _SCALINGS)


def scaling(context: PlotContext) -> Statement:
    assert context.fitted
    assert context.study_input
    if not is_scaled(context):
        return "Scaling", "none: all is in the data's own units"
    if not (scaler := context.fitted.scaler).is_affine:
        count = len(context.input_names)
        return "Scaling", f"x → the {count:,} numbers that the steps of your pipeline make of it"
    rule = "your pipeline's scaling" if context.is_foreign else _SCALINGS[context.study_input.scale]
    centre, spread = vector(scaler.centre, MOST_WRITTEN), vector(scaler.spread, MOST_WRITTEN)
    return "Scaling", f"x → {rule} = (x − {centre}) / {spread}"


def card_drawing(
    context: PlotContext,
    cards: Sequence[Card],
    gap: Gap | None,
    statements: Sequence[Statement],
    caption: str = "",
) -> Drawing:
    """The cards stand side by side, or in a narrow pane one above the other.

    The last statement with a title is the result, and is bold.
    """
    is_linear = bool(context.expansion and isinstance(context.expansion.kernel, Linear))
    has = {"dual": cards[-1].title == "DUAL", "gap": bool(gap), "kernel": is_linear}
    kinds = {kind for kind, is_there in has.items() if is_there}
    kinds |= {_KINDS[title] for title, _ in statements if title in _KINDS}
    if "dual" in kinds and not context.shows("dual"):
        cards, gap = cards[:-1], None
    if is_linear and not context.shows("kernel"):
        cards = [replace(c, aim=_in_x(c.aim), limits=_in_x(c.limits)) for c in cards]
    gap, statements = gap if context.shows("gap") else None, list(_shown(context, statements))

    def drawing(stacked: bool) -> Drawing:
        lines = [
            (title * (not row), line)
            for title, text in statements
            for row, line in enumerate(_wrapped(text, _LONGEST // (1 + stacked)))
        ]
        height = _top_height(len(cards) if stacked else 1, gap)
        return Drawing(
            lay_out=partial(_lay_out, cards, gap, lines, stacked),
            least=(340 if stacked else 540, height + 15 + _ROW * len(lines)),
        )

    return replace(drawing(False), narrow=drawing(True), caption=caption, kinds=frozenset(kinds))


def _shown(context: PlotContext, statements: Sequence[Statement]) -> Iterator[Statement]:
    """One without a title goes with the one before it."""
    kind = ""
    for title, text in statements:
        kind = _KINDS.get(title, "") if title else kind
        if context.shows(kind):
            yield title, text


def _in_x(formula: str) -> str:
    """With the linear kernel φ(x) = x, and k is the inner product."""
    formula = re.sub(r"\\varphi\((\w+)\)", r"\1", formula)
    return re.sub(r"\bk\((\w+), (\w+)\)", r"\\langle \1, \2\\rangle", formula)


def _wrapped(text: str, most: int) -> list[str]:
    """Between its equations first."""
    parts = text.split("     ") if len(text) > most else [text]
    return [line for part in parts for line in textwrap.wrap(part, most, break_on_hyphens=False)]


def _top_height(rows: int, gap: Gap | None) -> int:
    """Of the cards and the gap's bar."""
    return rows * (_CARD + _EDGE) - _EDGE + (41 if gap else 6)


def _lay_out(
    cards: Sequence[Card],
    gap: Gap | None,
    statements: list[Statement],
    stacked: bool,
    size: Size,
) -> Iterator[Item]:
    whole = min(size[0] - 2 * _EDGE, 760)
    left = (size[0] - whole) / 2
    width = whole if stacked else (whole + _EDGE) / len(cards) - _EDGE
    height = _top_height(len(cards) if stacked else 1, gap)
    below = size[1] - height - 15
    pitch = min(26, below / len(statements))
    top = max(2, (below - pitch * len(statements)) / 3)
    first = top + height
    for place, card in enumerate(cards):
        number = "none" if card.value is None else figure(card.value, 6)
        x = left + (not stacked) * place * (width + _EDGE)
        top += stacked * place * (_CARD + _EDGE)
        yield rectangle((x, top, width, _CARD), "window")
        yield Label(x + 10, top + 13, card.title, 10, "muted", align="left", bold=True)
        yield Maths(x + 10, top + 44, card.aim, 16, width - 20)
        yield Maths(x + 10, top + 80, card.limits, 14, width - 20, "muted")
        yield Label(x + 10, top + 105, number, 17, "accent", align="left", bold=True, room=100)
        right, room = x + width - 10, width - 124
        yield Label(right, top + 106, card.terms, 11, "muted", align="right", room=room)

    if gap:
        y, said = top + _CARD + 22, f"{gap.share:.2%} of the primal"
        yield Label(left, y, "Gap", 12, "muted", align="left")
        yield Label(left + 92, y, figure(gap.size, 3), 13, "ink", align="left", bold=True, room=82)
        yield rectangle((left + 180, y - 4, whole - 180, 8), "rule")
        yield rectangle((left + 180, y - 4, (whole - 180) * gap.share, 8), "accent")
        yield Label(left + whole, y + 13, said, 10, "muted", align="right")
    result = max(place for place, (title, _) in enumerate(statements) if title)
    for place, (title, text) in enumerate(statements):
        y, is_bold = first + (place + 0.5) * pitch + 6, place >= result
        yield Label(left, y, title, 12, "muted", align="left")
        yield Label(left + 92, y, text, 12, "ink", align="left", bold=is_bold, room=whole - 92)
