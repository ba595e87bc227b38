"""A sketch or a dropped image, as the model receives it, with its verdict."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.context import PlotContext
from kvis.plots.images.common import as_photos
from kvis.plots.items import Box, Drawing, Hotspot, Item, Photo, Size
from kvis.plots.metrics import lead_of
from kvis.plots.shapes import border, rectangle, segment
from kvis.plots.text import UNTRAINED, Label, figure, fitted

_ROW, _VERDICT = 19, 170  # pixels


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
    sketch, model, leads = context.viewpoint.sketch, context.fitted and context.fitted.model, {}
    if sketch and model:
        scores = context.scores_for(sketch)
        winner = int(model.decide(scores)[0][0])
        leads = {c: float(lead_of(model, scores, c)[0]) for c in model.labels.tolist()}
        leads = dict(sorted(leads.items(), key=lambda item: (item[0] != winner, -item[1])))
    photo = as_photos(sketch.pixels, sketch.shape)[0] if sketch else None
    return Drawing(
        caption="" if model else context.hint or UNTRAINED,
        advice="sketch here, or drop an image",
        lay_out=partial(_lay_out, context.data.classes, photo, leads),
        least=(400, 170),
    )


def _lay_out(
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
