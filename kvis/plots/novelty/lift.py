"""The exact lift of a one-class SVM: the origin, and the plane that parts the points from it.

The height is ⟨w, φ(x)⟩/‖w‖ = (f + b)/‖w‖, and the other axes are not centred. So the origin of
feature space lies at (0, 0, 0), and the plane lies b/‖w‖ above it. If k(x, x) = 1, as for the
Gaussian kernel, every point is within the unit ball, and the plane cuts off a cap.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.models.fitted import NO_SPACE
from kvis.plots.camera import padded_bounds
from kvis.plots.context import PlotContext
from kvis.plots.feature_space import steady_projection
from kvis.plots.marks import LegendEntry, Line, Points, Scene, segments
from kvis.plots.novelty.points import OUTSIDE_PAINT, inside_paint, novelty_legend
from kvis.plots.projection import Projection
from kvis.plots.regions import Sheet, joined
from kvis.plots.surface import unfitted_scene
from kvis.plots.text import caption, figure

_NODES, _MERIDIANS = 73, 6  # of a circle, and over the top of the ball
_ARM = 0.025  # of the cross at the origin, as a share of the box


@dataclass(frozen=True, eq=False)
class OriginLift:
    """A projection, moved so that the origin of feature space is at (0, 0, 0)."""

    projection: Projection
    level: float  # the plane's height

    @classmethod
    def of(cls, context: PlotContext, projection: Projection | None = None) -> Self:
        assert context.fitted
        projection = projection or steady_projection(context, context.fitted.with_gaps().space())
        norm = projection.space.norm
        bias = getattr(context.expansion or context.fitted.model, "bias", 0.0)
        return cls(projection, bias / norm if norm else 0.0)

    @property
    def axes(self) -> tuple[str, str, str]:
        return "u₁", "u₂", "⟨w, φ(x)⟩/‖w‖" if self.projection.space.norm else "f(x)"

    def __call__(self, X: Array) -> Array:
        return self.projection(X) + self.projection.to_origin(self.level)

    def scene(self, context: PlotContext, points: Points, others: Array) -> Scene:
        """With the plane, the origin and any ball. The box holds the `others` too."""
        space, level = self.projection.space, self.level
        places, lines, legend = np.vstack([points.places, others]), [], []
        has_origin = space.definite and bool(space.norm)
        if not space.definite:
            said = "no feature space exists for this kernel · kernel PCA, clipped"
        elif not space.norm:
            said = "w = 0: the points surround the origin, so no plane parts them from it"
        else:
            said = f"exact plane, b/‖w‖ = {figure(level, 3)} above the origin"
            places = np.vstack([places, np.zeros(3)])
            legend.append(LegendEntry("origin to plane", "line", "accent"))
        bounds = padded_bounds(places, (level,))
        if has_origin and self._is_in_a_ball(places):
            bounds = np.array([(-1.02, 1.02), (-1.02, 1.02), (0, 1.02)])
            lines += _ball(level)
            legend.append(LegendEntry("unit ball", "line", "muted"))
        if has_origin:
            arms = np.diag(_ARM * np.ptp(bounds, axis=1))[:2]
            marks = segments(np.vstack([-arms, np.zeros(3)]), np.vstack([arms, (0, 0, level)]))
            lines.append(Line(marks, "accent", 2.2))
        return Scene(
            caption=caption(said, f"{self.projection.share:.0%} of variance" * space.definite),
            legend=(*novelty_legend(context), *legend),
            bounds=bounds,
            axes=self.axes,
            equal_axes=True,
            points=points,
            lines=tuple(lines),
            has_plane=bool(space.norm) or not space.definite,
            offset=level,
            is_metric=has_origin,
            is_draft=context.is_draft,
        )

    def _is_in_a_ball(self, places: Array) -> bool:
        """Whether all lengths are 1, and nothing lies under the origin, where no ball is drawn."""
        landmarks = self.projection.landmarks
        lengths = np.diag(self.projection.space.inner(landmarks, landmarks))
        return bool(np.allclose(lengths, 1, atol=1e-4) and np.nanmin(places[:, 2]) > -1e-4)


def _ball(level: float) -> list[Line]:
    """The upper half of the unit sphere in faint wires, and the cap over `level` in stronger."""
    around = np.linspace(0, 2 * np.pi, _NODES)

    def ring(height: float) -> Array:
        radius = max(0.0, 1 - height**2) ** 0.5
        return np.column_stack(
            [radius * np.cos(around), radius * np.sin(around), np.full(_NODES, height)]
        )

    def arcs(start: float, end: float) -> list[Array]:
        """Meridians, between two angles over the floor."""
        up = np.linspace(start, end, _NODES // 4)
        return [
            np.column_stack([np.cos(up) * np.cos(turn), np.cos(up) * np.sin(turn), np.sin(up)])
            for turn in np.linspace(0, 2 * np.pi, 2 * _MERIDIANS, endpoint=False)
        ]

    rim = float(np.arcsin(np.clip(level, 0, 1)))
    return [
        Line(joined([ring(0), *arcs(0, rim)]), "muted", opacity=0.22),
        Line(joined(arcs(rim, np.pi / 2)), "muted", opacity=0.5),
        Line(ring(level), "muted", 1.4, opacity=0.9),
    ]


def draw_novelty_lift(context: PlotContext) -> Scene:
    if not (context.fitted and context.fitted.has_space):
        return replace(unfitted_scene(context, "height"), hint=context.hint or NO_SPACE)
    lift, sheet = OriginLift.of(context), Sheet.of(context)
    inputs = np.vstack([sheet.points, context.shown_inputs])
    on_sheet, places = np.split(lift(inputs), [len(sheet.points)])
    above, up = on_sheet[:, 2] - lift.level, np.array([0, 0, lift.level])
    sides = np.where(above >= 0, inside_paint(context), OUTSIDE_PAINT)
    surface, wires = sheet.lifted(sides, [on_sheet])
    cut = sheet.cut(above, [lambda X: lift(X) * (1, 1, 0) + up])
    points = replace(context.points, places=places, flat=context.points.places)
    scene = lift.scene(context, points, on_sheet)
    return replace(
        scene,
        caption=caption(scene.caption, sheet.note, context.sample_note),
        lines=(*scene.lines, *wires, cut),
        surface=surface,
        origin=sheet.origin,
    )
