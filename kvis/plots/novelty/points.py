"""The colours and the key of every view of a one-class model, and the shares that ν bounds."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import NO_CLASS, TONES
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.legend import HELD_OUT, SUPPORT, WRONG, class_entries
from kvis.plots.marks import Field, LegendEntry

OUTSIDE_PAINT = 11  # the class whose colour is grey
_FAINTEST = 0.2  # of the tint inside, so that the boundary is a clear edge


def inside_paint(context: PlotContext) -> int:
    """The points' own colour. If classes colour them, a colour that is none of theirs."""
    count = len(context.data.classes)
    return 0 if count == 1 else min(count, NO_CLASS - 1)


def inside_field(context: PlotContext, extent: Extent, f: Array) -> Field:
    """Tinted where f ≥ 0, and most strongly at the height of the most usual point."""
    top = float(context.scores.max(initial=0)) or 1.0
    strength = _FAINTEST + (1 - _FAINTEST) * np.nan_to_num(f / top).clip(0, 1)
    tones = inside_paint(context) * TONES + (strength * (TONES - 1)).astype(int)
    return Field(extent, np.where(f >= 0, tones, NO_CLASS * TONES))


def solid_field(context: PlotContext, extent: Extent, f: Array) -> Field:
    """Grey outside, since a white surface would be lost on the paper."""
    grey = OUTSIDE_PAINT * TONES + int(_FAINTEST * TONES)
    return Field(extent, np.where(f < 0, grey, inside_field(context, extent, f).tones))


def novelty_legend(context: PlotContext) -> tuple[LegendEntry, ...]:
    entries = class_entries(context) if len(context.data.classes) > 1 else []
    if context.held_out.any():
        entries.append(HELD_OUT)
    if context.fitted:
        entries += [SUPPORT] * bool(len(context.fitted.model.support_keys))
        entries.append(replace(WRONG, text="outside"))
    return tuple(entries)


def depth_of(context: PlotContext) -> float:
    """How far f falls below 0: to −b with a Gaussian kernel. For other models, at the points."""
    if context.expansion:
        return abs(context.expansion.bias)
    return max(0.0, -float(context.scores.min())) or float(context.scores.max())


def nu_of(context: PlotContext) -> float | None:
    """None if images or settings have changed since the training, so that Σα is no longer νn."""
    if not ((settings := context.svm_settings) and context.expansion):
        return None
    nu, count = settings.one_class_nu, (~context.held_out).sum()
    return nu if np.isclose(context.expansion.c.sum(), nu * count) else None


@dataclass(frozen=True)
class Shares:
    """Of the training points. Once the solver is done, outside ≤ ν ≤ support."""

    outside: float
    nu: float
    support: float

    @classmethod
    def of(cls, context: PlotContext) -> Self | None:
        """None while only a sample is scored, and if the model was trained on other points."""
        count = int((~context.held_out).sum())
        if not (context.expansion and count and count <= context.most_examined):
            return None
        score, expansion = context.score(~context.held_out), context.expansion
        assert score
        assert expansion
        nu = nu_of(context)
        return None if nu is None else cls(score.metric, nu, len(expansion.c) / count)

    def __str__(self) -> str:
        sign = "≤" if self.outside <= self.nu + 1e-9 else ">"  # as it may be before the last step
        return (
            f"{self.outside:.1%} outside {sign} ν = {self.nu:.1%} ≤ "
            f"{self.support:.1%} support vectors"
        )
