"""Setting a title, a caption and a legend round a picture: above and below it, or beside it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kvis.export.canvas import measure
from kvis.plots import legend
from kvis.plots.items import Box, Size
from kvis.plots.marks import LegendEntry
from kvis.plots.text import Label, shortened

CAPTION_SIZE, CAPTION_ROW = 11, 15  # pixels
EDGE = 12  # pixels between text and the page's edge
SCENE_OVERLAP = 30  # pixels, of 3D views side by side: the room for labels is empty on their right
_PANE_TITLE_SIZE, _PANE_TITLE_ROW = 13, 32
_CELL_TITLE_ROW, _CELL_SIZE, _CELL_ROW = 20, 10, 13
_BOLD = 1.16  # the width of bold text, against regular
_SIDE_SIZE, _SIDE_ROW, _SIDE_KEY_ROW = 12, 17, 19
_MOST_TITLE_ROWS, _MOST_CELL_ROWS = 4, 6
_MOST_LEGEND = 0.25  # of the height
_TIE = "\N{NO-BREAK SPACE}"

Key = tuple[LegendEntry, float, float]  # and the left end and the middle of its row


@dataclass(frozen=True)
class Words:
    title: str
    caption: str
    entries: Sequence[LegendEntry] = ()
    caption_rows: int | None = None  # fixed in an animation or a grid, or pictures would not align
    spare: Sequence[LegendEntry] = ()  # those of an animation's other frames, which keep their room


@dataclass(frozen=True)
class Surround:
    labels: Sequence[Label]
    keys: Sequence[Key]
    box: Box  # what is left for the picture
    fits: bool = True


def wrapped(
    text: str, width: float, size: int, most: int | None = None, *, bold: bool = False
) -> list[str]:
    """Rows break between a caption's parts, or else after commas, between words or letters."""
    room = width / (_BOLD if bold else 1)

    def pieces(text: str, breaks: Sequence[str]) -> list[str]:
        if not breaks or measure(text.rstrip(" ·"), size) <= room:
            return [text]
        return [part for one in re.findall(breaks[0], text) for part in pieces(one, breaks[1:])]

    text = " ".join(text.split()).replace(" = ", f"{_TIE}={_TIE}")
    rows = [""]
    for piece in pieces(text, (".+?(?: · |$)", ".+?(?:[,:] |$)", ".+?(?: |$)", ".")):
        if rows[-1] and measure((rows[-1] + piece).rstrip(" ·"), size) > room:
            rows.append("")
        rows[-1] += piece
    return _at_most([row.replace(_TIE, " ").strip(" ·") for row in rows if row.strip(" ·")], most)


def _at_most(rows: list[str], most: int | None) -> list[str]:
    if most is not None and len(rows) > most:
        return [*rows[: most - 1], rows[most - 1][:-2] + " …"] if most else []
    return rows


def of_pane(words: Words, size: Size) -> Surround:
    """As on the screen: a short caption shares the title's row."""
    labels = [Label(EDGE, 16, words.title, _PANE_TITLE_SIZE, "ink", align="left", bold=True)]
    left, top = 2 * EDGE + _BOLD * measure(words.title, _PANE_TITLE_SIZE), float(_PANE_TITLE_ROW)
    if words.caption_rows is None and left + measure(words.caption, CAPTION_SIZE) < size[0] - 8:
        labels.append(Label(left, 16.5, words.caption, CAPTION_SIZE, "muted", align="left"))
    else:
        rows = caption_rows(words, size[0])
        labels += _rows(rows, EDGE, 33 - CAPTION_ROW / 2, CAPTION_SIZE, CAPTION_ROW, "muted")
        top += (words.caption_rows or len(rows)) * CAPTION_ROW
    return _over_legend(labels, top, words, size)


def above(words: Words, size: Size) -> Surround:
    """A figure's own title and caption, over its picture."""
    points, room = _title_size(size), size[0] - 2 * EDGE
    most = _MOST_TITLE_ROWS if words.caption_rows is None else 1
    titles = wrapped(words.title, room if most > 1 else 1e9, points, most, bold=True)
    labels = _rows(titles, EDGE, 7, points, 1.3 * points, "ink", room)
    top, rows = 7 + len(titles) * 1.3 * points, caption_rows(words, size[0])
    labels += _rows(rows, EDGE, top, CAPTION_SIZE, CAPTION_ROW, "muted")
    count = len(rows) if words.caption_rows is None or not rows else words.caption_rows
    top += count * CAPTION_ROW + 4 * bool(labels)
    return _over_legend(labels, top, replace(words, entries=_compact(words.entries, size)), size)


def _compact(entries: Sequence[LegendEntry], size: Size) -> Sequence[LegendEntry]:
    """Long names of classes are cut to two in a row, if the legend would crowd out the picture."""
    spots = _spots(entries, size[0])
    if not spots or (spots[-1][1] + 1) * legend.ROW_HEIGHT <= _MOST_LEGEND * size[1]:
        return entries

    def cut(entry: LegendEntry) -> LegendEntry:
        name, sign = re.findall(r"(?s)(.+?)( \([−+]1\))?$", entry.text)[0]
        room = (size[0] - 8) / 2 - legend.symbol_width(entry) - 10
        drafts = (shortened(name, count) + sign for count in range(len(name), 7, -1))
        fitting = (draft for draft in drafts if measure(draft, legend.TEXT_SIZE) <= room)
        return replace(entry, text=next(fitting, entry.text))

    shorter = [cut(e) if e.symbol == "class" and e.text else e for e in entries]
    are_distinct = len({e.text for e in shorter}) == len({e.text for e in entries})
    return shorter if are_distinct else entries


def _spots(entries: Sequence[LegendEntry], width: float) -> list[tuple[float, int]]:
    return legend.flow(entries, width, lambda text: measure(text, legend.TEXT_SIZE))


def beside(words: Words, size: Size, width: float, text_width: float) -> Surround:
    """A picture of this width takes the whole height, and all text stands at its right."""
    start = max(0.0, (size[0] - width - text_width) / 2)
    left, room, points = start + width + 8, text_width - 8 - EDGE, _title_size(size)
    words_wide = max((measure(word, points) for word in words.title.split()), default=1) * _BOLD
    points = max(_PANE_TITLE_SIZE, min(points, int(points * room / words_wide)))
    titles = wrapped(words.title, room, points, bold=True)
    labels = _rows(titles, left, 10, points, 1.25 * points, "ink", room)
    top = 10 + len(titles) * 1.25 * points + 6 * bool(titles)
    parts = words.caption.split(" · ")
    for rows in (wrapped(part, room, _SIDE_SIZE) for part in parts):
        labels += _rows(rows, left, top, _SIDE_SIZE, _SIDE_ROW, "muted")
        top += len(rows) * _SIDE_ROW + 4
    # The legend ends level with the plot, so it stands still while an animation's caption changes.
    lines = _lines_of(words.entries)
    height = (len(lines) + len(words.spare)) * _SIDE_KEY_ROW
    first = max(top + 6, size[1] - 34 - height)
    keys, fits = [], first + height <= size[1]
    for row, entries in enumerate(lines):
        x = left - 2
        for entry in entries:
            keys.append((entry, x, first + (row + 0.5) * _SIDE_KEY_ROW))
            x += legend.symbol_width(entry) + measure(entry.text, legend.TEXT_SIZE) + 4
        fits &= x <= size[0]
    return Surround(labels, keys, (start, 8, width, size[1] - 10), fits)


def _lines_of(entries: Sequence[LegendEntry]) -> list[list[LegendEntry]]:
    """One entry in each, but that a scale of colours stays with the number at its left end."""
    lines: list[list[LegendEntry]] = []
    for entry in entries:
        if entry.symbol == "ramp" and lines and lines[-1][-1].symbol == "none":
            lines[-1].append(entry)
        else:
            lines.append([entry])
    return lines


def of_cell(words: Words, size: Size, left: float, width: float) -> Surround:
    """One of a grid's panels. Its heading is centred over that stretch."""
    middle, rows = left + width / 2, cell_rows(words.caption, width)
    labels = [Label(middle, 10, words.title, _PANE_TITLE_SIZE, "ink", bold=True, room=width)]
    for n, row in enumerate(rows):
        labels.append(
            Label(middle, _CELL_TITLE_ROW + (n + 0.45) * _CELL_ROW, row, _CELL_SIZE, "muted")
        )
    top = cell_head(words.caption_rows or 0)
    return Surround(labels, (), (0, top, size[0], max(1, size[1] - top)))


def cell_rows(caption: str, width: float) -> list[str]:
    """A part that needs several rows has them to itself, so that no two numbers meet."""
    parts = [wrapped(part, width, _CELL_SIZE) for part in caption.split(" · ")]
    if max(map(len, parts)) <= 1:
        return wrapped(caption, width, _CELL_SIZE, _MOST_CELL_ROWS)
    return _at_most([row for rows in parts for row in rows], _MOST_CELL_ROWS)


def cell_head(rows: int) -> float:
    return _CELL_TITLE_ROW + rows * _CELL_ROW + 3


def caption_rows(words: Words, width: float) -> list[str]:
    return wrapped(words.caption, max(60, width - 2 * EDGE), CAPTION_SIZE, words.caption_rows)


def _title_size(size: Size) -> int:
    return round(min(20, max(_PANE_TITLE_SIZE, size[0] / 36)))


def _rows(
    rows: Sequence[str],
    left: float,
    top: float,
    size: float,
    height: float,
    paint: str,
    room: float | None = None,
) -> list[Label]:
    """A title, which is in ink, is bold."""
    return [
        Label(left, top + (n + 0.5) * height, row, size, paint, 0, "left", paint == "ink", room)
        for n, row in enumerate(rows)
    ]


def _over_legend(labels: Sequence[Label], top: float, words: Words, size: Size) -> Surround:
    spots, most = _spots(words.entries, size[0]), _spots((*words.entries, *words.spare), size[0])
    below = 6 + (most[-1][1] + 1 if most else 0) * legend.ROW_HEIGHT
    height = max(1, size[1] - top - below)
    keys = [
        (entry, left, top + height + (row + 0.5) * legend.ROW_HEIGHT)
        for entry, (left, row) in zip(words.entries, spots, strict=True)
    ]
    return Surround(labels, keys, (0, top, size[0], height))
