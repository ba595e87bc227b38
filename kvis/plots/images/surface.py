"""The decision function over the plane through three images."""

import numpy as np

from kvis.core.arrays import Array, blocks, grid_points
from kvis.models.contracts import Classifier
from kvis.plots import regions
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.images.common import as_photos, images_of
from kvis.plots.images.lift import empty_scene
from kvis.plots.legend import class_entries
from kvis.plots.marks import HeightField, Line, Points, Scene
from kvis.plots.text import UNTRAINED, caption

_SIDE, _DRAFT_SIDE = 41, 15


def corner_rows(context: PlotContext) -> Array:
    """The last three images selected; in their place, the first of each class, then any."""
    data = context.data
    chosen = [row for key in context.viewpoint.chosen for row in data.rows_of(np.array(key))]
    firsts = np.unique(data.y, return_index=True)[1].tolist()
    others = [row for row in firsts if data.y[row] not in data.y[np.array(chosen, dtype=int)]]
    return np.array(list(dict.fromkeys([*chosen[-3:], *others, *range(min(3, len(data)))]))[:3])


def draw_image_surface(context: PlotContext) -> Scene:
    data, fitted = images_of(context), context.fitted
    if not fitted or len(data) < 3:
        return empty_scene(context.hint or (UNTRAINED if not fitted else "It takes three images."))
    rows, model = corner_rows(context), fitted.model
    batch = data.batch(rows)
    corners = model.read(batch).astype(np.float32)
    # True lengths and angles, with the first image at 0 and the second at 1 along the first axis.
    basis, triangle = np.linalg.qr((corners[1:] - corners[0]).T.astype(float))
    signs = np.where(np.diag(triangle) < 0, -1, 1)
    basis, triangle = basis * signs, triangle * signs[:, None]
    if np.abs(np.diag(triangle)).min() <= 1e-6 * np.abs(triangle).max():
        return empty_scene("These three images lie on one line. Select others.")
    flat, unit = np.vstack([(0, 0), triangle.T / triangle[0, 0]]), triangle[0, 0]
    extent, key = Extent.around(flat, 0.22, equal_axes=True), rows.tobytes()
    side = (
        _DRAFT_SIDE
        if context.is_draft and not context.prediction_cache.has((key, _SIDE))
        else _SIDE
    )

    def judge() -> tuple[Array, ...]:
        nodes, parts = grid_points(*extent.grid(side, side)), []
        for block in blocks(len(nodes), 1, Classifier.images_at_once):
            X = corners[0] + (nodes[block] * unit @ basis.T).astype(np.float32)
            parts.append(fitted.scores(X))
        return tuple(values.reshape(side, side) for values in model.decide(np.hstack(parts)))

    winners, leads = context.prediction_cache.kept((key, side), judge)
    two = len(model.labels) == 2

    def height(winners: Array, leads: Array) -> Array:
        return regions.signed_leads(model.labels[1], winners, leads) if two else leads.clip(min=0)

    said, at_points = model.decide(context.scores_of(rows))
    heights, at_points = height(winners, leads), height(said, at_points)
    low, high = min(0, heights.min()), max(heights.max(), at_points.max(), 1e-6)
    zero, none = regions.boundary(model, extent, winners, leads), np.zeros(3, dtype=bool)
    places, y = np.column_stack([flat, at_points]), data.y[rows]
    points = Points(
        *(places, y, data.ids[rows], context.held_out[rows], none, said != y, none),
        pictured=~none,
        photos=as_photos(batch.pixels, data.shape),
    )
    return Scene(
        caption=caption(
            "height = f(x)" if two else "height = the winner's lead",
            "over the plane through three images",
            "" if model.read(batch) is batch.pixels else "in the space of their features",
        ),
        advice="select others in the gallery",
        legend=tuple(class_entries(context)),
        bounds=np.reshape([*extent, low - 0.2 * (high - low), high], (3, 2)),
        axes=("first image → second", "towards the third", "f(x)" if two else "lead"),
        equal_axes=True,
        points=points,
        lines=(Line(np.pad(zero, ((0, 0), (0, 1))), width=2),),
        shadows=(Line(zero, width=1.2, opacity=0.55), Line(flat[[0, 1, 2, 0]], "muted")),
        height_field=HeightField(regions.tinted(model, extent, winners, leads), heights),
        has_plane=two,
    )
