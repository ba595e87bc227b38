"""The map of the rows or the images, with the classes that they have now."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import NO_CLASS
from kvis.data.images.imageset import ImageSet
from kvis.plots.axes import map_axes
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent, Graph
from kvis.plots.findings import is_stale
from kvis.plots.images.gallery import as_photos
from kvis.plots.items import Axes, Drawing, Item, Markers, Size
from kvis.plots.legend import HELD_OUT, UNLABELLED, class_entries
from kvis.plots.markers import styles
from kvis.plots.marks import LegendEntry, Points
from kvis.plots.regression.points import value_legend
from kvis.plots.shapes import thumbnail, veil
from kvis.plots.text import caption
from kvis.studies.base import Finding
from kvis.studies.overview import Overview

ONLY_NEIGHBOURS = "t-SNE keeps only neighbours: clusters’ distances and sizes mean nothing"
_NOT_MADE = "This map has not been made yet."
_MOST_THUMBNAILS, _FEW = 250, 150  # so few images need no markers between their thumbnails


@dataclass(frozen=True, eq=False, kw_only=True)
class OverviewMap(Drawing):
    points: Points
    rows: Array  # those of unlabelled images count down from −1
    images: ImageSet | None
    is_old: bool
    has_axes: bool  # those of t-SNE would mean nothing

    def with_selection(self, ids: Array) -> "OverviewMap":
        """The other points are faint."""
        points = replace(self.points, faint=~np.isin(self.points.ids, ids))
        return replace(self, points=points).with_layout()

    def with_layout(self) -> "OverviewMap":
        return replace(self, lay_out=partial(_lay_out, self))


def draw_overview(context: PlotContext) -> Drawing:
    data, finding = context.data, context.findings.get(Overview.name)
    if not finding:
        return Drawing(hint=context.hint or _NOT_MADE)
    assert isinstance(finding.study, Overview)
    rows, keys = finding.study.chosen(data)
    known, places = finding.arrays["keys"], finding.arrays["places"]
    at = known.searchsorted(keys).clip(max=len(known) - 1)
    is_placed = (known[at] == keys) & ~np.isnan(places[at]).any(axis=1)
    if not is_placed.any():
        reading = finding.share < 1 and not is_stale(context, finding)
        said = f"{finding.share:.0%} done" * reading
        return Drawing(caption=said, hint="" if reading else _NOT_MADE)
    order = np.argsort(keys[is_placed], kind="stable")  # so that no class is always on top
    rows, places = rows[is_placed][order], places[at[is_placed]][order]
    points, images = _points(context, rows, places), data if isinstance(data, ImageSet) else None
    is_old = is_stale(context, finding)
    return OverviewMap(
        points=points,
        rows=rows,
        images=images,
        is_old=is_old,
        has_axes=finding.study.method == "pca",
        caption=caption("Out of date" * is_old, *_notes(context, finding, len(rows))),
        advice=f"drag round {data.kind} to select them",
        legend=_legend(context, points),
        least=(200, 120),
        most_enlarged=1.0,
    ).with_layout()


def _points(context: PlotContext, rows: Array, places: Array) -> Points:
    data, is_row = context.data, rows >= 0
    ids, labels, nothing = rows.copy(), np.full(len(rows), NO_CLASS), np.zeros(len(rows), bool)
    held_out, own = nothing.copy(), rows[is_row]
    ids[is_row], held_out[is_row] = data.ids[own], context.held_out[own]
    labels[is_row] = context.task.paints(data, own)
    return Points(places, labels, ids, held_out, nothing, nothing, nothing)


def _notes(context: PlotContext, finding: Finding, count: int) -> Iterator[str]:
    data, share = context.data, finding.arrays["variance"].item()
    total = len(data) + len(getattr(data, "unsorted", ()))
    counted = f"{f'a sample of {count:,} of ' * (count < total)}{total:,} {data.kind}"
    yield f"{finding.share:.0%} done" * (finding.share < 1)
    if np.isnan(share):
        yield from (ONLY_NEIGHBOURS, counted, f"a map of {finding.note}")
    else:
        yield f"the first two principal components of {finding.note}, {share:.0%} of variance"
        yield counted


def _legend(context: PlotContext, points: Points) -> tuple[LegendEntry, ...]:
    plain, is_unlabelled = replace(context, fitted=None), points.labels == NO_CLASS
    if context.data.task == "regress":
        return value_legend(plain)
    has_classes = len(context.data.classes) > 1 and not is_unlabelled.all()
    entries = class_entries(plain) * has_classes + [UNLABELLED] * bool(is_unlabelled.any())
    return (*entries, *[HELD_OUT] * bool(points.held_out.any()))


def photo_of(images: ImageSet, row: int) -> Array:
    return as_photos(images.images_at(np.array([row])).pixels, images.shape)[0]


def _filling(places: Array, size: Size, margin: float) -> Array:
    """Their pixels, stretched to fill the picture."""
    spread = np.ptp(places, axis=0)
    spread = np.maximum(spread, 0.4 * spread.max()) if spread.any() else np.ones(2)
    shares = (places - (places.min(axis=0) + places.max(axis=0)) / 2) / spread
    return np.divide(size, 2) + shares * (1, -1) * np.subtract(size, 2 * margin)


def _lay_out(picture: OverviewMap, size: Size) -> Iterator[Item]:
    """An image that would come too near an earlier one stays a marker."""
    points, rows, images = picture.points, picture.rows, picture.images
    is_few = len(rows) <= _FEW
    # Among many, a large thumbnail would hide a whole cluster.
    side = float(np.clip((size[0] * size[1]) ** 0.5 / (14 if is_few else 28), 17, 48))
    margin = side / 2 + 6 if images is not None else 12
    if picture.has_axes:  # with one scale, so that distances are true
        padding = margin / max(margin, min(size) - 40 - 2 * margin)
        extent = Extent.around(points.places, padding, equal_axes=True)
        graph = Graph.of_map(size, extent, equal_axes=True)
        ticks, grid, frame = map_axes(graph, ("component 1", "component 2"), ((), ()))
        yield from (Axes(graph, [grid], ticks), *frame)
        pixels = graph.to_pixels(points.places)
    else:
        pixels = _filling(points.places, size, margin)
    yield Markers(pixels, styles(points), points.radius, points.ids)
    is_free = np.full(len(rows), images is not None)
    for _ in range(_MOST_THUMBNAILS):
        if images is None or not is_free.any():
            break
        at = int(is_free.argmax())
        is_free &= np.abs(pixels - pixels[at]).max(axis=1) > (side + 3 if is_few else 1.7 * side)
        yield from thumbnail(pixels[at], side, photo_of(images, rows[at]), int(points.labels[at]))
        if points.faint[at]:
            left, top = pixels[at] - side / 2 - 2
            yield veil((left, top, side + 4, side + 4))
    if picture.is_old:
        yield veil((0, 0, size[0], size[1]))
