"""Images as the model receives them, with its verdicts: the gallery and the sketch pad."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.data.images.batch import Shape
from kvis.data.images.imageset import ImageSet
from kvis.plots.context import PlotContext
from kvis.plots.items import Box, Drawing, Hotspot, Item, Photo, Size
from kvis.plots.legend import HELD_OUT, class_entries
from kvis.plots.listing import Listing
from kvis.plots.metrics import lead_of
from kvis.plots.shapes import border, rectangle, segment
from kvis.plots.text import UNTRAINED, Label, caption, figure, fitted, shortened

SORTINGS = {"loaded": "As loaded", "worst": "Worst mistakes", "support": "Support vectors"}
_SIDE, _LINE, _GAP = 56, 13, 10  # pixels
_MOST_GUESSED = 2000  # unlabelled images
_ROW, _VERDICT = 19, 170  # pixels


@dataclass(frozen=True, eq=False, kw_only=True)
class Gallery(Listing):
    """The unlabelled images' rows and ids count down from −1."""

    data: ImageSet | None = None
    verdicts: Array = field(default_factory=lambda: np.empty(0, int))  # −1 where there is none yet
    held_out: Array = field(default_factory=lambda: np.empty(0, bool))
    named: bool = False
    has_mistakes_line: bool = False  # under each label, whether or not it is used

    sortings: ClassVar[tuple[str, ...]] = tuple(SORTINGS)  # that the user can choose

    @property
    def cell_size(self) -> Size:
        lines = 1 + self.named + self.has_mistakes_line
        return _SIDE + (22 if self.named else _GAP), _SIDE + _GAP + _LINE * lines

    def describe(self, place: int) -> str:
        assert self.data is not None
        data, row = self.data, self.rows[place]
        name = data.unsorted.names[-1 - row] if row < 0 else data.row_name(row)
        return caption(name, *self.findings(place), "held out" * bool(self.held_out[place]))

    def findings(self, place: int) -> tuple[str, ...]:
        """An image's label, and what the model says of it."""
        assert self.data is not None
        data, row, verdict = self.data, self.rows[place], self.verdicts[place]
        label = "unlabelled" if row < 0 else shortened(data.classes[data.y[row]], 60)
        said = f"the model says {shortened(data.classes[verdict], 60)}" if verdict >= 0 else ""
        return label, said

    def lines(self, place: int) -> list[tuple[str, str]]:
        """The texts under an image, with their paints."""
        assert self.data is not None
        classes, row, verdict = self.data.classes, self.rows[place], self.verdicts[place]
        if row < 0:
            return [(f"{shortened(classes[verdict], 9)}?" if verdict >= 0 else "?", "muted")]
        if verdict in (-1, label := self.data.y[row]):
            return [(classes[label], "muted")]
        return [(classes[label], "muted"), (f"✕ {classes[verdict]}", "negative")]

    def cell_items(self, place: int, box: Box) -> Iterator[Item]:
        data, row, (left, top, width, _) = self.data, self.rows[place], box
        assert data is not None
        batch, at = (data.unsorted, -1 - row) if row < 0 else (data.batch(row[None]), 0)
        middle, y = left + width / 2, top + _SIDE + 14
        square = middle - _SIDE / 2, top + 4, _SIDE, _SIDE
        yield Photo(square, as_photos(batch.pixels[at], data.shape)[0])
        if row >= 0 and len(data.classes) > 1:
            yield rectangle((square[0], top + 4 + _SIDE, _SIDE, 3), int(data.y[row]))
        if self.held_out[place]:
            yield from held_out_mark(square)
        for text, paint in self.lines(place):
            yield Label(middle, y, fitted(text, width + 4, 10), 10, paint, bold=paint != "muted")
            y += _LINE - 1
        if self.named:
            name = batch.names[at].replace("\\", "/").rpartition("/")[2]
            yield Label(middle, y, fitted(name, width + 4, 9), 9, "muted")


def held_out_mark(image: Box) -> list[Item]:
    """The legend's hollow square, in the image's upper right corner."""
    left, top = image[0] + image[2] - 12, image[1]
    return [
        rectangle((left, top - 1, 13, 13), "paper"),
        border((left + 4, top + 1, 7, 7), "muted", 1.5),
    ]


def draw_gallery(context: PlotContext) -> Gallery:
    data, viewpoint, model = images_of(context), context.viewpoint, context.fitted
    if not len(data) + len(data.unsorted):
        return Gallery(hint="Drop images or a folder here, or onto a class in the bar above.")
    rows, verdicts, notes = np.arange(len(data)), np.full(len(data), -1), []
    if model and len(data):
        context.scores_of(data.sample(context.most_examined))
        known = np.flatnonzero(context.prediction_cache.known)
        scores = context.scores_of(known)
        verdicts[known] = model.predictions(scores)
        if viewpoint.cell:
            rows = context.examined
            rows = rows[(data.y[rows] == viewpoint.cell[0]) & (verdicts[rows] == viewpoint.cell[1])]
            true, said = (shortened(data.classes[label], 16) for label in viewpoint.cell)
            notes.append(f"{true}, taken for {said}, {context.metrics.note}")
        if viewpoint.sorting == "worst":
            leads = np.full(len(data), np.inf)
            leads[known] = _own_leads(context, scores, data.y[known])
            rows = rows[np.argsort(leads[rows], kind="stable")]
            notes += [f"{len(known):,} judged so far"] * (len(known) < len(data))
        elif viewpoint.sorting == "support":
            alphas, weights = model.classifier.alphas(), np.zeros(len(data))
            present = np.isin(model.model.support_keys, data.ids)
            keys = model.model.support_keys[present]
            sums = np.ones(len(keys)) if alphas is None else np.nansum(alphas[present], axis=1)
            weights[np.searchsorted(data.ids, keys)] = sums
            if len(present) and not model.model.keeps_every_point:
                rows = rows[np.argsort(-weights[rows], kind="stable")][: (weights[rows] > 0).sum()]
                notes.append("support vectors" + ", by their sum of α" * (alphas is not None))
            else:
                notes.append("this model keeps no support vectors")
    plain = (not notes and viewpoint.sorting == "loaded") or not model
    loose = -1 - np.arange(len(data.unsorted) if plain else 0)
    count = f"{len(rows):,} " + ("labelled" if len(loose) else "image" + "s" * (len(rows) != 1))
    unlabelled = f"{len(loose):,} unlabelled" * bool(len(loose))
    return Gallery(
        caption=caption(context.threshold_note, unlabelled, count, *notes),
        legend=(*class_entries(context), *[HELD_OUT] * bool(context.held_out.any())),
        data=data,
        rows=np.r_[loose, rows],
        ids=np.r_[loose, data.ids[rows]],
        verdicts=np.r_[_guesses(context)[: len(loose)], verdicts[rows]],
        held_out=np.r_[np.zeros(len(loose), bool), context.held_out[rows]],
        has_mistakes_line=model is not None,
        named=any(data.names[:1]) or any(data.unsorted.names[:1]),
    )


def _own_leads(context: PlotContext, scores: Array, y: Array) -> Array:
    """By how much each image's own class beats its strongest rival."""
    assert context.fitted
    model, leads = context.fitted.classifier, np.full(len(y), -np.inf)
    for label in model.labels.tolist():
        leads[y == label] = lead_of(model, scores[:, y == label], label, context.threshold)
    return leads


def _guesses(context: PlotContext) -> Array:
    batch, model = images_of(context).unsorted, context.fitted
    guesses = np.full(len(batch), -1)
    if model and len(batch) and (context.prediction_cache.has(batch) or not context.is_draft):
        some = batch.take(slice(_MOST_GUESSED))

        def score() -> Array:
            parts = map(some.take, blocks(len(some), 1, model.model.images_at_once))
            return np.hstack([context.scores_for(part) for part in parts])

        guesses[: len(some)] = model.predictions(context.prediction_cache.kept(batch, score))
    return guesses


def _is_tall(size: Size) -> bool:
    """Then the verdict stands under the pad."""
    return size[1] - _VERDICT > 0.6 * size[0]


def pad_box(size: Size) -> Box:
    if _is_tall(size):
        side = min(size[0] - 20, size[1] - _VERDICT - 12)
        return (size[0] - side) / 2, 6, side, side
    side = max(10, min(size[1] - 12, 0.46 * size[0]))
    return 10, (size[1] - side) / 2, side, side


def draw_pad(context: PlotContext) -> Drawing:
    """A sketch or a dropped image."""
    sketch, fitted, leads = context.viewpoint.sketch, context.fitted, {}
    if sketch and fitted:
        model, scores = fitted.classifier, context.scores_for(sketch)
        winner = int(fitted.predictions(scores)[0])
        leads = {c: lead_of(model, scores, c, fitted.threshold).item() for c in context.labels}
        leads = dict(sorted(leads.items(), key=lambda item: (item[0] != winner, -item[1])))
    photo = as_photos(sketch.pixels, sketch.shape)[0] if sketch else None
    return Drawing(
        caption=context.threshold_note if fitted else context.hint or UNTRAINED,
        advice="sketch here, or drop an image",
        lay_out=partial(_lay_out_pad, context.data.classes, photo, leads),
        least=(400, 170),
    )


def _lay_out_pad(
    classes: tuple[str, ...], photo: Array | None, leads: dict[int, float], size: Size
) -> Iterator[Item]:
    box = pad_box(size)
    yield rectangle(box, "window") if photo is None else Photo(box, photo)
    yield from (border(box), Hotspot(box))
    if not leads:
        return
    left, top, height = box[0] + box[2] + 16, box[1], box[3]
    width = size[0] - left - 10
    if _is_tall(size):
        width, top = max(box[2], 300), top + box[3] + 6
        left, height = (size[0] - width) / 2, size[1] - top
    name = fitted(classes[next(iter(leads))], width, 20)
    yield Label(left, top + 12, name, 20, "ink", align="left", bold=True)
    yield Label(left, top + 34, "each class's lead over its best rival", 10, "muted", align="left")
    shown = [*leads.items()][: max(2, int((height - 46) // _ROW))]
    values = np.array([0, *(lead for _, lead in shown)])
    unit = (width - 126) / (np.ptp(values) or 1)
    zero = left + 122 - unit * values.min()
    for place, (label, lead) in enumerate(shown):
        y = top + 54 + place * _ROW
        yield Label(left, y, fitted(classes[label], 78, 11), 11, "ink", align="left")
        yield Label(left + 114, y, figure(lead, 3), 11, "muted", align="right")
        yield rectangle((zero, y - 6, lead * unit, 12), label, 0.85)
    yield segment((zero, top + 45), (zero, top + 45 + len(shown) * _ROW), paint="muted")


def images_of(context: PlotContext) -> ImageSet:
    assert isinstance(context.data, ImageSet)
    return context.data


def as_photos(pixels: Array, shape: Shape) -> Array:
    """Rows as (n, rows, columns, channels), with one or three channels."""
    return pixels.reshape(-1, *shape).transpose(0, 2, 3, 1)
