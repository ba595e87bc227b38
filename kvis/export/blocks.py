"""What handouts and slides are stacked from: blocks of text, and the PDF that they go into."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from kvis.core.errors import quoted
from kvis.core.files import save
from kvis.core.palette import LIGHT
from kvis.core.steps import Steps, within
from kvis.export.canvas import Canvas, draw_items, outline_marked_text
from kvis.export.figure import drawing
from kvis.export.fonts import MATPLOTLIB, families, lacking, printable
from kvis.export.page import Size
from kvis.export.typesetting import authored_outlines
from kvis.lessons import course
from kvis.lessons.bidi import is_right_to_left
from kvis.lessons.lesson import Lesson, Step
from kvis.lessons.prose import Piece, Row, Style, flow, passages, smallest_letters
from kvis.plots.items import Maths
from kvis.plots.marks import Line
from kvis.plots.shapes import rectangle

_IMAGE_DPI = 240


@dataclass(frozen=True)
class Block:
    """It is never parted. `draw` gets the place of its top left corner."""

    height: float
    draw: Callable[[Canvas, float, float], object] = lambda canvas, left, top: None
    gap: float = 0  # above it, except at the top of a page
    letters: float = np.inf  # the size of its smallest
    width: float = 0  # of its text


Placed = list[tuple[Block, float, float]]  # a page's blocks, each with its corner


def height_of(blocks: Sequence[Block]) -> float:
    return sum(block.gap + block.height for block in blocks) - (blocks[0].gap if blocks else 0)


def stacked(blocks: Sequence[Block], left: float, top: float) -> Placed:
    placed: Placed = []
    for block in blocks:
        top += block.gap if placed else 0
        placed.append((block, left, top))
        top += block.height
    return placed


def joined(blocks: Sequence[Block]) -> Block:
    def draw(canvas: Canvas, left: float, top: float) -> None:
        for block, *corner in stacked(blocks, left, top):
            block.draw(canvas, *corner)

    letters, width = min(b.letters for b in blocks), max(b.width for b in blocks)
    return Block(height_of(blocks), draw, blocks[0].gap, letters, width)


def runs(blocks: Iterable[Block], tallest: float) -> list[list[Block]]:
    """In order, with as many in each run as fit the height."""
    found: list[list[Block]] = []
    for block in blocks:
        if not found or height_of([*found[-1], block]) > tallest:
            found.append([])
        found[-1].append(block)
    return found


def after(gap: float, blocks: Sequence[Block]) -> list[Block]:
    return [replace(block, gap=gap) for block in blocks[:1]] + [*blocks[1:]]


@lru_cache(maxsize=4096)
def font_of(text: str, style: Style) -> FontProperties:
    return FontProperties(
        family=["STIXGeneral", *families(text)],
        style="italic" if style == "italic" else "normal",
        weight="bold" if style == "bold" else "normal",
        size=100,
    )


@lru_cache(maxsize=20_000)
def _unit_width(text: str, style: Style) -> float:
    """Measured between two bars, as matplotlib measures only ink and would ignore spaces."""
    text = printable(text)
    with MATPLOTLIB:
        wide, bare = (
            text_to_path.get_text_width_height_descent(sample, font_of(text, style), False)[0]
            for sample in (f"|{text}|", "||")
        )
    return (wide - bare) / 100


class _Ruler:
    maths_scale = 1.0
    outlines = staticmethod(authored_outlines)

    def width(self, text: str, style: Style, size: float) -> float:
        return _unit_width(text, style) * size


@dataclass(frozen=True)
class Column:
    """Sets text in a width and a font size, as blocks that are no taller than a page."""

    width: float
    size: float
    tallest: float

    def text(self, text: str, style: Style = "plain", times: float = 1) -> list[Block]:
        """A block for each passage. One that is too tall is cut, but not next to a formula."""
        blocks: list[Block] = []
        for rows in passages(flow(text, self.width, self.size * times, _Ruler(), style)):
            whole = joined([*map(_of_row, rows)])
            lines = [whole] if whole.height <= self.tallest else self._lines(rows)
            blocks += map(joined, runs(lines, self.tallest))
        return blocks

    def _lines(self, rows: list[Row]) -> Iterator[Block]:
        """Each row by itself, but a displayed formula with the rows on either side."""
        groups: list[list[Block]] = []
        for before, row in zip([rows[0], *rows], rows, strict=False):
            is_tied = any(piece.is_displayed for piece in (*before.pieces, *row.pieces))
            if not (groups and is_tied and height_of([*groups[-1], _of_row(row)]) <= self.tallest):
                groups.append([])
            groups[-1].append(_of_row(row))
        return map(joined, groups)

    def of_step(self, step: Step) -> list[Block]:
        events = course.milestones() if step.has_timeline else ()
        lines = (f"**{event.year}.** {event.result} (*{event.authors}*)" for event in events)
        return self.text(step.text) + [b for one in lines for b in after(4, self.text(one))]

    def item(self, mark: str, text: str) -> list[Block]:
        """With its mark, such as (a), hanging on the left."""
        indent = 1.7 * self.size
        first, *rest = replace(self, width=self.width - indent).text(text)
        hung = self.text(mark)[0]

        def draw(canvas: Canvas, left: float, top: float) -> None:
            hung.draw(canvas, left, top)
            first.draw(canvas, left + indent, top)

        others = (_moved(block, indent, 0) for block in rest)
        return [replace(first, draw=draw, gap=0.25 * self.size), *others]

    def rules(self, count: int) -> Block:
        """Lines to write on."""
        pitch = 1.9 * self.size

        def draw(canvas: Canvas, left: float, top: float) -> None:
            canvas.move_to(left, top)
            for y in pitch * np.arange(1, count + 1):
                canvas.line(Line(np.array([(0, y), (self.width, y)]), "muted", 0.5, opacity=0.6))

        return Block(pitch * count + 0.3 * self.size, draw)

    @property
    def inner(self) -> "Column":
        """Within a box."""
        return Column(self.width - 1.2 * self.size, self.size, self.tallest - 0.8 * self.size)

    def boxed(self, blocks: Sequence[Block], paint: str) -> list[Block]:
        """The blocks of the inner column on a tinted ground."""

        def box(content: Block) -> Block:
            height = content.height + 0.8 * self.size

            def draw(canvas: Canvas, left: float, top: float) -> None:
                canvas.move_to(left, top)
                draw_items(canvas, [rectangle((0, 0, self.width, height), paint)])
                content.draw(canvas, left + 0.6 * self.size, top + 0.4 * self.size)

            return Block(height, draw, 0.7 * self.size, content.letters)

        return [box(joined(run)) for run in runs(blocks, self.inner.tallest)]


def _moved(block: Block, right: float, down: float) -> Block:
    return replace(block, draw=lambda canvas, x, y: block.draw(canvas, x + right, y + down))


def _of_row(row: Row) -> Block:
    draw, width = partial(_draw_row, row), max(piece.x + piece.width for piece in row.pieces)
    return Block(row.height - row.gap, draw, row.gap, smallest_letters([row]), width)


def _phrases(row: Row) -> list[Piece]:
    """Words of one style joined by real spaces, so that the PDF's text can be searched."""
    phrases: list[Piece] = []
    for piece in row.pieces:
        last = phrases[-1] if phrases else None
        if last and last.style == piece.style != "maths" and not (last.level or piece.level):
            spaces = (piece.x - last.x - last.width) / _unit_width(" ", piece.style) / piece.size
            if abs(spaces - 1) < 0.01:
                width = piece.x + piece.width - last.x
                phrases[-1] = replace(last, text=f"{last.text} {piece.text}", width=width)
                continue
        phrases.append(piece)
    return phrases


def _draw_row(row: Row, canvas: Canvas, left: float, top: float) -> None:
    canvas.move_to(left, top - row.gap)
    for piece in _phrases(row):
        text = printable(piece.text)
        if piece.level % 2 and not is_right_to_left(text):  # such as a bracket, to be mirrored
            text = "\N{RIGHT-TO-LEFT MARK}" + text
        if piece.style == "maths":
            draw_items(canvas, [Maths(piece.x, row.baseline, piece.text, piece.size, piece.width)])
        else:
            canvas.write(piece.x, row.baseline, text, font_of(text, piece.style), piece.size)


def save_pages(
    lesson: Lesson, pages: Sequence[Steps[Placed]], size: Size, path: Path
) -> Steps[str]:
    """Each page is made when its turn comes, so that only its own figures are in memory."""
    content = io.BytesIO()
    with PdfPages(content, metadata={"Title": printable(lesson.title)}) as document:
        for done, page in enumerate(pages):
            placed = yield from within(page, done / len(pages), (done + 0.5) / len(pages))
            with drawing():
                canvas = Canvas(size, 1, LIGHT)
            for block, left, top in placed:
                yield (done + 0.5) / len(pages)
                with drawing():
                    block.draw(canvas, left, top)
            with drawing():
                outline_marked_text(canvas.figure)
                document.savefig(canvas.figure, dpi=_IMAGE_DPI)
    words = [lesson.title]
    for step in lesson.steps:
        words += step.title, step.text, *(step.task.texts if step.task else ())
    boxes = lacking("".join("".join(words).split()))
    note = f"No installed font has {quoted(boxes)}." if boxes else ""
    return (yield from save(path, content.getvalue(), note))
