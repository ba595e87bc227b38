"""The order of the lift: the points rise, the plane comes in, it cuts, and the cut's shadow falls.

Nothing that gives the model's answer away is drawn before the cut.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from kvis.plots.hiding import without_hidden
from kvis.plots.marks import Map, Scene

RISE, PLANE, CUT, SHADOW = range(4)  # the phases
_LENGTHS = np.array([10, 4, 2.5, 3.5])
_ANSWER: tuple[str, ...] = (
    "boundary",
    "margins",
    "slacks",
    "contours",
    "rings",
    "crosses",
    "shading",
)


class Phases(NamedTuple):
    """How far each has come, from 0 to 1."""

    rise: float = 1.0
    plane: float = 1.0
    cut: float = 1.0
    shadow: float = 1.0

    @classmethod
    def at(cls, scene: Scene, lifted: float) -> tuple[int, Self]:
        """And the leg of the way. Each hidden layer ends one, and the last holds all phases."""
        legs = len(scene.stops) + 1 if scene.origin else 1
        if lifted >= 1 or not scene.origin:
            return legs - 1, cls()
        leg, share = divmod(lifted * legs, 1)
        if leg < legs - 1:
            return int(leg), cls(_eased(share), 0, 0, 0)
        falls = any(line.falls_from is not None for line in (*scene.shadows, *scene.lines))
        lengths = _LENGTHS * (1, scene.has_plane, has_answer(scene), falls)
        along = (share * lengths.sum() - (lengths.cumsum() - lengths)).round(9)
        return int(leg), cls(*map(_eased, (along / lengths.clip(min=1e-9)).clip(0, 1).tolist()))


def _eased(share: float) -> float:
    return share * share * (3 - 2 * share)


def has_answer(scene: Scene) -> bool:
    """Whether it has a cut to wait for. A regression's lift starts from the graph of f."""
    return bool(scene.origin and not scene.origin.has_heights)


def with_legend_at(scene: Scene, lifted: float) -> Scene:
    """The entries of the marks that are still to come are spare."""
    phases = Phases.at(scene, lifted)[1]
    waiting = _ANSWER if has_answer(scene) and not phases.cut else ()
    if phases.plane:
        waiting = tuple(kind for kind in waiting if kind != "margins")
    else:
        waiting += "plane", "margins"
    there = {line.kind for line in scene.lines if line.flat is not None} - {"boundary"}
    later = tuple(
        entry
        for entry in scene.legend
        # A line of no kind, such as the unit ball, comes in with the plane.
        if (entry.kind or "plane" * (entry.symbol == "line")) in set(waiting) - there
    )
    now = tuple(entry for entry in scene.legend if entry not in later)
    return replace(scene, legend=now, spare_legend=later + scene.spare_legend) if later else scene


def before_the_cut(picture: Map) -> Map:
    """The input space beside a lift that has not yet come to its cut."""
    return replace(without_hidden(picture, _ANSWER), overlays=(), notes=())
