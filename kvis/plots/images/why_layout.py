"""Lays out Why this image: the photograph, the map, the scores, and the nearest images below."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from kvis.core.arrays import Array
from kvis.core.palette import LIGHT, rgb
from kvis.data.images.originals import opened
from kvis.plots.images.gallery import held_out_mark
from kvis.plots.items import Box, Hotspot, Item, Photo, Size
from kvis.plots.marks import Line, Paint
from kvis.plots.shapes import SIGNS, border, corners, rectangle, segment
from kvis.plots.text import Label, caption, figure, fitted, shortened, text_width

Content = bytes | Array  # a file's content, or else (rows, columns) or (rows, columns, 3) pixels
_MARGIN, _GAP, _TITLE, _SCALE, _ROW = 8, 12, 18, 20, 17  # pixels
_HEADING, _SCORES, _LEAST_COLUMN = 36, 176, 110  # pixels: over the scores; two least widths
_SHARP = 96  # an image of up to this side is enlarged to squares, and a larger one smoothly
_SQUEEZE = 1.35  # a name that is estimated to be this much too wide is set smaller, and not cut
_MAP_SIDE = 384
_FULLEST = 0.9  # the opacity of the map's colours


class Score(NamedTuple):
    label: int
    name: str
    paint: Paint
    lead: float
    chance: float  # NaN if the model has no probabilities


class Neighbour(NamedTuple):
    key: int
    name: str
    photo: Content
    label: tuple[str, int] | None
    distance: float


@dataclass(frozen=True, eq=False)
class Explanation:
    photo: Content
    class_count: int
    is_cropped: bool  # whether the model sees only the middle square
    label: tuple[str, int] | None  # its name and index
    is_held_out: bool
    waiting: str  # why there are no scores, unless they are on their way
    scores: tuple[Score, ...] = ()  # the prediction first
    of_classes: bool = True  # or else of usual and odd
    is_wrong: bool = False
    mapped: int = 0  # the label that `falls` are of
    falls: Array | None = None
    nearest: tuple[Neighbour, ...] = ()
    among: str = "training"  # what the images that were searched are to the model


def lay_out(shown: Explanation, size: Size) -> Iterator[Item]:
    pixels = _pixels(shown.photo)
    photo, scores, nearest = _boxes(size, pixels.shape[1] / pixels.shape[0], shown.class_count)
    column = max(photo[2], _LEAST_COLUMN)
    yield from _photo(shown, pixels, photo, column)
    yield from _map(shown, (photo[0] + column + _GAP, *photo[1:]), column)
    yield from _scores(shown, scores)
    yield from _nearest(shown.nearest, shown.among, nearest)


def _boxes(size: Size, aspect: float, class_count: int) -> tuple[Box, Box, Box]:
    """Of the photograph, of the scores, and of the nearest images with a thumbnail's height.

    The scores stand beside the two pictures, under them, or beside the nearest images: wherever
    they leave the pictures largest. The first is preferred, as it has the most room for the rest.
    """
    width, side = size[0] - 2 * _MARGIN, min(84.0, max(36.0, 0.17 * size[1]))
    strip, listed = _TITLE + side + 22, _HEADING + _ROW * class_count + 4
    height, half = size[1] - _TITLE - _SCALE - 4, (width - _GAP) / 2
    widths = {
        "beside": min(half - (_SCORES + _GAP) / 2, (height - strip) * aspect),
        "under": min(half, (height - strip - min(listed, _HEADING + 6 * _ROW)) * aspect),
        "corner": min(half, (height - max(strip, listed)) * aspect) * (width > 2.5 * _SCORES),
    }
    place = max(widths, key=lambda name: widths[name] * (1.2 if name == "beside" else 1))
    across = widths[place]
    foot, both = _TITLE + across / aspect + _SCALE + 4, 2 * max(across, _LEAST_COLUMN) + _GAP
    if place == "beside":
        wide = min(300, width - both - _GAP)
        whole, high = both + _GAP + wide, max(foot, min(size[1] - strip, listed))
        scores, nearest = (both + _GAP, 0.0, wide, high), (0.0, high, whole, side)
    elif place == "under":
        whole, high = max(both, min(width, 300)), min(size[1] - strip - foot, listed)
        scores, nearest = (0, foot, whole, high), (0, foot + high, whole, side)
    else:
        whole = max(both, min(width, 3.4 * _SCORES))
        wide = _SCORES + 24
        scores, nearest = (whole - wide, foot, wide, listed), (0, foot, whole - wide - 20, side)
    used = max(scores[1] + scores[3], nearest[1] + strip)
    x, y = (size[0] - whole) / 2, max(0, size[1] - used) / 3
    start = 0 if place == "beside" else (whole - both) / 2
    boxes = (start, _TITLE, across, across / aspect), scores, nearest
    photo, scores, nearest = ((x + box[0], y + box[1], box[2], box[3]) for box in boxes)
    return photo, scores, nearest


def _title(x: float, y: float, text: str, room: float) -> Label:
    return Label(x, y + _TITLE / 2 - 1, text, 11, "muted", align="left", room=room)


def _photo(shown: Explanation, pixels: Array, box: Box, room: float) -> Iterator[Item]:
    name = f"labelled {shortened(shown.label[0], 24)}" if shown.label else "no label"
    yield _title(
        box[0], box[1] - _TITLE, name if shown.label or shown.of_classes else "the image", room
    )
    yield from (Photo(box, pixels, smooth=max(pixels.shape) > _SHARP), border(box))
    foot = box[1] + box[3]
    if shown.label:
        yield rectangle((box[0], foot, box[2], 3), shown.label[1])
    if shown.is_held_out:
        yield from held_out_mark(box)
    note = f"{pixels.shape[1]:,} × {pixels.shape[0]:,} pixels"
    yield Label(box[0], foot + 13, note, 10, "muted", align="left", room=room)


def _map(shown: Explanation, box: Box, room: float) -> Iterator[Item]:
    if shown.falls is None:
        yield rectangle(box, "window")
        return
    name = next(score.name for score in shown.scores if score.label == shown.mapped)
    reach = float(np.abs(np.nan_to_num(shown.falls)).max())
    yield _title(box[0], box[1] - _TITLE, f"what mattered for {shortened(name, 20)}", room)
    shares = np.nan_to_num(shown.falls) / (reach or 1)
    grey = _faded(shown.photo)
    tinted = _tinted(grey, shares)
    if shown.is_cropped:  # patches that straddle the crop's edge would colour what is never seen
        seen = np.zeros(grey.shape, bool)
        _square(seen)[:] = True
        tinted = np.where(seen, tinted, (255 * grey).astype(np.uint8))
    yield from (Photo(box, tinted, smooth=True), border(box))
    yield Hotspot(box, f"Blue: covering this part lowers the score of {name}. Red: it raises it.")
    if shown.is_cropped and abs(box[2] - box[3]) > 2:
        side = min(box[2:])
        square = box[0] + (box[2] - side) / 2, box[1] + (box[3] - side) / 2, side, side
        yield Line(corners(square), "muted", dashed=True)
    left, foot = box[0], box[1] + box[3]
    if reach:
        ramp = _tinted(np.full((1, 65, 1), 0.92), np.linspace(-1, 1, 65)[None])
        yield Photo((left, foot, box[2], 3), ramp, smooth=True)
        ends = f"against −{figure(reach, 2)}", f"for +{figure(reach, 2)}"
        yield Label(left, foot + 13, ends[0], 10, SIGNS[0], align="left", room=room * 0.56)
        yield Label(left + room, foot + 13, ends[1], 10, SIGNS[1], align="right", room=room * 0.42)
    elif not np.isnan(shown.falls).any():
        yield Label(left, foot + 13, "no patch changes it", 10, "muted", align="left", room=room)


def _scores(shown: Explanation, box: Box) -> Iterator[Item]:
    left, top, width, height = box
    if not shown.scores:
        yield Label(left, top + _TITLE + 8, shown.waiting, 12, "muted", align="left", room=width)
        return
    said = f"{'✕ ' * shown.is_wrong}{'predicted ' * shown.of_classes}{shown.scores[0].name}"
    paint = "negative" if shown.is_wrong else "ink"
    said = fitted(said, _SQUEEZE * width, 13)
    yield Label(left, top + 8, said, 13, paint, align="left", bold=True, room=width)
    has_chances = np.isfinite(shown.scores[0].chance)
    most = max(2, int((height - _HEADING) // _ROW))
    own = shown.label[1] if shown.label and shown.of_classes else None
    needed = {shown.scores[0].label, shown.mapped, own}
    chosen = sorted(shown.scores, key=lambda score: score.label not in needed)[:most]
    listed = [score for score in shown.scores if score in chosen]
    about = "lead over the best rival" if shown.of_classes else "f(x) for usual, −f(x) for odd"
    some = f"{len(listed)} of {len(shown.scores)}" * (len(listed) < len(shown.scores))
    yield _title(left, top + 17, caption(about + ", probability" * bool(has_chances), some), width)
    named = min(0.34 * width, 90, max(text_width(score.name, 11) for score in listed) + 4)
    start, end = left + named + 40, left + width - 38 * has_chances
    values = np.array([0, *(score.lead for score in listed)])
    unit = (end - start) / (np.ptp(values) or 1)
    zero = start - unit * values.min()
    for place, score in enumerate(listed):
        y, name = top + _HEADING + (place + 0.5) * _ROW, fitted(score.name, named + 14, 11)
        row = left - 3, y - _ROW / 2, width + 6, _ROW
        if score.label == shown.mapped:
            yield rectangle(row, "accent_wash")
        yield Label(left, y, name, 11, "ink", align="left", bold=score.label == own, room=named)
        yield Label(
            start - 5, y, f"{score.lead:.2f}".replace("-", "−"), 10, "muted", align="right", room=36
        )
        yield rectangle((zero, y - 5, score.lead * unit, 10), score.paint, 0.85)
        if has_chances:
            yield Label(left + width, y, f"{score.chance:.0%}", 10, "muted", align="right")
        yield Hotspot(row, f"What mattered for {score.name}?", looks={"explained": score.label})
    yield segment(
        (zero, top + _HEADING), (zero, top + _HEADING + len(listed) * _ROW), paint="muted"
    )


def _nearest(nearest: tuple[Neighbour, ...], among: str, box: Box) -> Iterator[Item]:
    left, top, width, side = box
    count = min(len(nearest), int((width + 8) // max(side + 8, 54)))
    if not count:
        return
    yield _title(left, top, f"nearest {among} images", width)
    pitch = min((width - side) / max(1, count - 1), 1.5 * side + 8)
    room = min(pitch - 4, side + 2 * _MARGIN)
    for place, one in enumerate(nearest[:count]):
        square = left + place * pitch, top + _TITLE, side, side
        pixels = _square(_pixels(one.photo))
        yield Photo(square, pixels, smooth=len(pixels) > _SHARP)
        if one.label:
            foot, name = square[1] + side, fitted(one.label[0], _SQUEEZE * room, 10)
            yield rectangle((square[0], foot, side, 3), one.label[1])
            yield Label(square[0] + side / 2, foot + 11, name, 10, "ink", room=room)
        label = one.label[0] if one.label else ""
        tip = caption(one.name, label, f"distance {figure(one.distance, 3)}")
        yield Hotspot(square, tip, selects=np.array([one.key]))


@lru_cache(maxsize=16)
def _decoded(content: bytes) -> Array:
    return np.asarray(opened(content))


def _pixels(photo: Content) -> Array:
    return np.atleast_3d(_decoded(photo) if isinstance(photo, bytes) else photo)


def _square(pixels: Array) -> Array:
    """A view of the middle one."""
    side = min(pixels.shape[:2])
    top, left = (np.array(pixels.shape[:2]) - side) // 2
    return pixels[top : top + side, left : left + side]


def _faded(photo: Content) -> Array:
    """(rows, columns, 1), from 0 to 1: in light greys, so that the map's colours stand out."""
    image = Image.fromarray(_decoded(photo) if isinstance(photo, bytes) else photo).convert("L")
    share = _MAP_SIDE / max(image.size)
    sides = max(1, round(image.width * share)), max(1, round(image.height * share))
    how = Image.Resampling.BILINEAR if max(image.size) > _SHARP else Image.Resampling.NEAREST
    grey = ImageOps.autocontrast(image.resize(sides, how))
    return 0.55 + 0.43 / 255 * np.asarray(grey, np.float32)[..., None]


def _tinted(grey: Array, shares: Array) -> Array:
    """RGB bytes. `shares`, from −1 to 1, are cells that span the image, and are interpolated."""
    cells = Image.fromarray(shares.astype(np.float32))
    smooth = np.asarray(cells.resize(grey.shape[1::-1], Image.Resampling.BILINEAR))[..., None]
    against, towards = (rgb(LIGHT.colour(paint)).astype(np.float32) for paint in SIGNS)
    tint = np.where(smooth < 0, against, towards) * (0.35 + 0.7 * grey)
    mixed = grey + _FULLEST * np.abs(smooth) * (tint - grey)
    return (255 * mixed.clip(0, 1)).astype(np.uint8)
