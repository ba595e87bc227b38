"""A lesson as 16:9 slides in a PDF: each step's text and figure, its task, and the answer."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from kvis.core.steps import Steps, at_once, within
from kvis.engine.experiment import Experiment
from kvis.export import printed_tasks
from kvis.export.blocks import (
    Block,
    Column,
    Placed,
    after,
    height_of,
    joined,
    runs,
    save_pages,
    stacked,
)
from kvis.export.canvas import Canvas, draw_items
from kvis.export.page import Size
from kvis.export.step_figures import PanesFigure, PictureFigure, panes_figure
from kvis.lessons.lesson import Lesson, Step
from kvis.plots.shapes import rectangle
from kvis.plots.text import Label, fitted
from kvis.project.layout import Box

# 13⅓ by 7½ inches, in logical pixels of 1.09 pt. An axis's numbers are 2% of the height.
_SIZE = Size((880, 495), 66)
_LEFT, _WIDTH, _TITLE_TOP, _TOP, _HEIGHT, _RIGHT = 28, 824, 14, 58, 414, 864
_FONT_SIZES = 18.5, 16.5  # 20 pt and 18 pt
_TITLE_SIZE, _SIZE_ALONE, _ALONE = 25, 21, 800  # the last is the width of text without a figure
_BESIDE, _ABOVE = (260, 300, 350, 410), (80, 120)  # the text's width, or its height
# An arrangement is judged by the logarithms of its pictures' area and of its letters' size.
_LEGIBILITY, _PER_SLIDE, _PER_CUT = 1.5, 0.35, 1.5

Figure = PanesFigure | PictureFigure


@dataclass(frozen=True)
class _Arrangement:
    """All slides of a step have the same, so that the figure stands still between them."""

    column: Column
    figure_box: Box | None


@dataclass(eq=False)
class _SharedFigure:
    figure: Figure
    box: Box
    _made: Block | None = field(default=None, init=False)

    def placed(self, *, is_last: bool) -> Steps[Placed]:
        left, top, width, height = self.box
        block = self._made or (yield from self.figure.made((width, height)))
        self._made = None if is_last else block
        return [(block, left, top + (height - block.height) / 2 * (top == _TOP))]


def save_slides(lesson: Lesson, path: Path, device: str = "auto") -> Steps[str]:
    lesson.check_has_steps()
    slides = [at_once(lambda: _title_slide(lesson))]
    trained: dict[Experiment, Experiment] = {}
    for done, step in enumerate(lesson.steps):
        yield (start := 0.35 * done / len(lesson.steps))
        figure: Figure | None = PictureFigure(step.picture) if step.picture else None
        if step.project:
            end = start + 0.35 / len(lesson.steps)
            figure = yield from within(panes_figure(step, trained, device), start, end)
        arrangement, texts = _best(step, figure)
        box = arrangement.figure_box
        shared = _SharedFigure(figure, box) if figure and box else None
        for place, blocks in enumerate(texts, 1):
            count = f"Step {done + 1} of {len(lesson.steps)}"
            count += f" · slide {place} of {len(texts)}" * (len(texts) > 1)
            around = _title(step.title) + _footer(lesson.title, count)
            slides.append(_slide(around, blocks, shared, is_last=place == len(texts)))
    return (yield from within(save_pages(lesson, slides, _SIZE, path), 0.35, 1))


def _best(step: Step, figure: Figure | None) -> tuple[_Arrangement, list[list[Block]]]:
    """The text goes on to another slide rather than below the smallest font size."""

    def judged(arrangement: _Arrangement) -> tuple[float, _Arrangement, list[list[Block]]]:
        column, box = arrangement.column, arrangement.figure_box
        texts, blocks = _texts(step, column), [*chain(*_blocks(step, column))]
        cuts = len(blocks) - sum(map(len, _blocks(step, replace(column, tallest=math.inf))))
        letters = min([column.size, *(block.letters for block in blocks)])
        letters *= min(1, letters / _FONT_SIZES[-1]) ** 2  # a formula that had to shrink
        score = _LEGIBILITY * math.log(letters) - _PER_SLIDE * len(texts) - _PER_CUT * cuts
        return score + (figure.score(box[2:]) if figure and box else 0), arrangement, texts

    return max(map(judged, _arrangements(step, figure)), key=lambda found: found[0])[1:]


def _arrangements(step: Step, figure: Figure | None) -> Iterator[_Arrangement]:
    has_text = bool(step.text or step.task or step.has_timeline or (step.project and step.picture))
    left = _LEFT - 12  # a figure has a margin of its own
    for size in _FONT_SIZES if figure else (_SIZE_ALONE, *_FONT_SIZES):
        if not (figure and has_text):
            box = (left, _TOP, _RIGHT - left, _HEIGHT) if figure else None
            yield _Arrangement(Column(_ALONE, size, _HEIGHT), box)
            continue
        for width in _BESIDE:
            box = _LEFT + width + 6, _TOP, _RIGHT - _LEFT - width - 6, _HEIGHT
            yield _Arrangement(Column(width, size, _HEIGHT), box)
        for height in _ABOVE:
            box = left, _TOP + height, _RIGHT - left, _HEIGHT - height
            yield _Arrangement(Column(_WIDTH, size, height), box)


def _blocks(step: Step, column: Column) -> tuple[list[Block], list[Block]]:
    """Of the step with its task, and of the answer."""
    blocks, inner, task = column.of_step(step), column.inner, step.task
    if step.project and step.picture:
        room = column.width, min(column.tallest, _HEIGHT) - 1
        blocks += after(10, [PictureFigure(step.picture).block(room)])
    if not task:
        return blocks, []
    asked = printed_tasks.question(step, inner) + printed_tasks.choices(task, inner)
    answer = printed_tasks.answer(task, "Answer.", inner)
    return blocks + column.boxed(asked, "accent_wash"), column.boxed(answer, "success_wash")


def _texts(step: Step, column: Column) -> list[list[Block]]:
    """The blocks of each slide. The answer starts a new one, under its question if that fits."""
    blocks, answer = _blocks(step, column)
    if answer:
        both = column.boxed(printed_tasks.question(step, column.inner), "accent_wash") + answer
        answer = both if height_of(both) <= column.tallest else answer
    slides = runs(blocks, column.tallest)
    # As few slides, but filled more evenly.
    for share in (0.55, 0.65, 0.75, 0.85):
        if len(even := runs(blocks, share * column.tallest)) == len(slides):
            slides = even
            break
    return slides + runs(answer, column.tallest) or [[]]


def _slide(
    around: Placed, blocks: list[Block], figure: _SharedFigure | None, *, is_last: bool
) -> Steps[Placed]:
    drawn = (yield from figure.placed(is_last=is_last)) if figure else []
    return around + stacked(blocks, _LEFT, _TOP) + drawn


def _title(text: str) -> Placed:
    """A long one is set smaller, and at last in two lines."""
    for times in (1, 0.85, 0.72, 0.56):
        blocks = Column(_WIDTH, _TITLE_SIZE * times, math.inf).text(text, "bold")
        if height_of(blocks) <= _TOP - _TITLE_TOP:
            break
    return stacked(blocks, _LEFT, _TITLE_TOP)


def _footer(title: str, count: str) -> Placed:
    def draw(canvas: Canvas, left: float, top: float) -> None:
        canvas.move_to(left, top)
        canvas.label(Label(0, 0, fitted(title, 600, 9, 120), 9, "muted", align="left"))
        canvas.label(Label(_WIDTH, 0, count, 9, "muted", align="right"))

    return [(Block(0, draw), _LEFT, _SIZE.pixels[1] - 12)]


def _title_slide(lesson: Lesson) -> Placed:
    def draw_rule(canvas: Canvas, left: float, top: float) -> None:
        canvas.move_to(left, top)
        draw_items(canvas, [rectangle((0, 0, 90, 4), "accent")])

    column = Column(720, 40, math.inf)
    about = column.text(printed_tasks.about_tasks(lesson), "italic", 0.42)
    whole = joined([*column.text(lesson.title, "bold"), Block(4, draw_rule, 14), *after(18, about)])
    return [(whole, 80, max(_TITLE_TOP, 0.45 * (_SIZE.pixels[1] - whole.height)))]
