"""Images under a one-class model: the gallery with the oddest first, and their lift."""

from dataclasses import dataclass, replace

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.context import PlotContext
from kvis.plots.images.gallery import Gallery, as_photos, images_of
from kvis.plots.images.scenes import (
    MOST_SHOWN,
    MOST_THUMBNAILS,
    empty_scene,
    inner_products,
    projected,
    shuffled,
)
from kvis.plots.marks import Points, Scene
from kvis.plots.novelty.lift import OriginLift
from kvis.plots.novelty.points import novelty_legend
from kvis.plots.novelty.ranking import oddness_of
from kvis.plots.text import UNTRAINED, caption, figure, shortened

_ODDEST = 24  # images that the lift always shows


@dataclass(frozen=True, eq=False, kw_only=True)
class RankedGallery(Gallery):
    f: Array  # of each image, and NaN where it is not known yet
    oddness: Array

    sortings = ()

    def lines(self, place: int) -> list[tuple[str, str]]:
        if np.isnan(f := self.f[place]):
            return [("", "muted")]
        oddness = figure(float(self.oddness[place]), 3)
        return [(f"✕ {oddness}", "negative") if f < 0 else (oddness, "muted")]

    def findings(self, place: int) -> tuple[str, ...]:
        assert self.data is not None
        classes, f = self.data.classes, float(self.f[place])
        label = shortened(classes[self.data.y[self.rows[place]]], 60) * (len(classes) > 1)
        said = f"rank {place + 1:,}, f(x) = {figure(f)}, {'outside' if f < 0 else 'inside'}"
        return label, "" if np.isnan(f) else said


def _judged(context: PlotContext) -> tuple[Array, Array]:
    """f and the oddness of every image, and NaN for those that are not scored yet."""
    f, oddness = np.full((2, len(context.data)), np.nan)
    if context.fitted:
        context.scores_of(context.data.sample(context.most_examined))
        known = np.flatnonzero(context.prediction_cache.known)
        f[known] = context.scores_of(known)[0]
        oddness[known] = oddness_of(context, known, f[known])
    return f, oddness


def draw_ranked_gallery(context: PlotContext) -> Gallery:
    data = images_of(context)
    if not len(data):
        return Gallery(hint="Drop images or a folder here.")
    f, oddness = _judged(context)
    rows, count = np.argsort(-oddness, kind="stable"), int(np.isfinite(f).sum())
    return RankedGallery(
        caption=caption(
            f"{len(data):,} image" + "s" * (len(data) != 1),
            f"the oddest first · {(f < 0).sum():,} outside, marked ✕" if count else "",
            f"{count:,} judged so far" if 0 < count < len(data) else "",
        ),
        legend=tuple(e for e in novelty_legend(context) if e.symbol in ("class", "held_out")),
        data=data,
        rows=rows,
        ids=data.ids[rows],
        held_out=context.held_out[rows],
        f=f[rows],
        oddness=oddness[rows],
        named=any(data.names[:1]),
    )


def draw_novelty_image_lift(context: PlotContext) -> Scene:
    data, fitted = images_of(context), context.fitted
    if not (fitted and len(data)):
        return empty_scene(context.hint or UNTRAINED)
    sample = shuffled(data.sample(MOST_SHOWN - _ODDEST), data.ids)
    seen = context.prediction_cache.kept(
        ("seen", None, sample.tobytes()), lambda: inner_products(context, sample, len(sample), None)
    )
    oddest = np.argsort(-_judged(context)[1], kind="stable")[:_ODDEST]
    chosen = data.rows_of(
        np.array(-1 if context.viewpoint.image is None else context.viewpoint.image)
    )
    extra = np.setdiff1d(np.r_[oddest, chosen], sample)
    rows = np.r_[sample, extra]
    inner = np.vstack([seen.inner, seen.against(data.batch(extra))]) if len(extra) else seen.inner
    ids, f = data.ids[rows], context.scores_of(rows)[0]
    projection = projected(context, inner, ids, fitted.space(), f)[1]
    lift = OriginLift.of(context, projection)
    places, support = lift(np.arange(len(rows))), np.isin(ids, fitted.model.support_keys)
    order = np.argsort(~np.isin(rows, oddest), kind="stable")  # the first thumbnails cover others
    rows, ids = rows[order], ids[order]
    points = Points(
        *(places[order], data.y[rows], ids, context.held_out[rows], support[order], f[order] < 0),
        faint=np.zeros(len(rows), dtype=bool),
        lit=tuple(data.ids[chosen].tolist()),
        photos=as_photos(data.X[rows], data.shape),
        pictured=np.arange(len(rows)) < MOST_THUMBNAILS,
    )
    scene = lift.scene(context, points, places[:0])
    count = f"{len(rows):,} of {len(data):,} images" if len(rows) < len(data) else ""
    return replace(scene, caption=caption(scene.caption, count))
