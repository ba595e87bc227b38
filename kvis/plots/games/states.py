"""Frames of the game as the hidden layer sees them."""

from dataclasses import dataclass, replace

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import shade
from kvis.data.games import Game
from kvis.plots.camera import padded_bounds
from kvis.plots.context import PlotContext
from kvis.plots.extent import round_step
from kvis.plots.games.common import (
    board,
    network_note,
    policy_of,
    signed,
    usual_frames,
    usual_turns,
)
from kvis.plots.items import Item, Polygon
from kvis.plots.marks import LegendEntry, Line, Points, Scene
from kvis.plots.projection import LANDMARKS, Projection
from kvis.plots.shapes import rounded
from kvis.plots.text import Label, caption

COLOURINGS = {"value": "Colour by value", "action": "Colour by action"}
INSET = 104, 122  # pixels
_MOST_LEVELS = 6


@dataclass(frozen=True, eq=False, kw_only=True)
class States(Scene):
    """A point's id is its place among the game's usual turns."""

    game: type[Game]
    values: Array  # (points, actions)

    def inset(self, point: int, corner: Array) -> list[Item]:
        """Its frame, its best action and its value."""
        (left, top), values = corner, self.values[point]
        card, side = rounded((left, top, *INSET), 6), INSET[0] - 8
        text = f"{self.game.actions[values.argmax()]}, Q = {signed(float(values.max()))}"
        return [
            Polygon(card, "paper"),
            Line(card, int(self.points.labels[point]), 1.6),
            *board(self.game, usual_turns(self.game)[point], (left + 4, top + 4, side, side)),
            Label(left + INSET[0] / 2, top + INSET[1] - 11, text, 11, "ink", room=side),
        ]


def draw_states(context: PlotContext) -> States:
    policy = policy_of(context)
    frames = usual_frames(policy.game)
    hidden, values = policy.features(frames).astype(float), policy.q_values(frames)
    ids, none = np.arange(len(frames)), np.zeros(len(frames), dtype=bool)
    space = replace(policy.space(0, 1), inner=lambda a, b: hidden[a] @ hidden[b].T)
    chosen = np.linspace(0, len(ids) - 1, LANDMARKS).astype(int)
    projection = Projection.of(space, chosen, overview=True)
    if (earlier := context.memory.get("lift")) and len(earlier[1]) == len(chosen):
        projection = projection.aligned(chosen, earlier[1])
    places = projection(ids)
    context.memory["lift"] = frames[chosen].reshape(len(chosen), -1).astype(float), places[chosen]
    if context.viewpoint.colouring == "action":
        labels = values.argmax(axis=1)
        names = enumerate(policy.game.actions)
        legend = [LegendEntry("best action", "none")]
        legend += [LegendEntry(name, "class", action) for action, name in names]
    else:
        labels, legend = _levels(values.max(axis=1))
    return States(
        caption=caption(
            f"{len(ids)} frames in the hidden layer, {network_note(context)}",
            f"{projection.share:.0%} of variance",
        ),
        legend=tuple(legend),
        bounds=padded_bounds(places, ()),
        axes=("u₁", "u₂", "u₃"),
        equal_axes=True,
        points=Points(places, labels, ids, none, none, none, none),
        game=policy.game,
        values=values,
    )


def _levels(values: Array) -> tuple[Array, list[LegendEntry]]:
    """The paint of each value, and of a few round numbers from the lowest shade to the highest."""
    step = round_step(max(float(np.ptp(values)), 1e-3) / (_MOST_LEVELS - 1))
    low = round(float(values.min()) / step)
    count = max(1, round(float(values.max()) / step) - low)
    digits = max(0, -int(np.floor(np.log10(step))))
    entries = (
        LegendEntry(signed((low + n) * step, digits), "class", shade(n / count))
        for n in range(count + 1)
    )
    shares = ((values.astype(float) / step - low) / count).clip(0, 1)
    return np.array([*map(shade, shares.tolist())]), [LegendEntry("max Q", "none"), *entries]
