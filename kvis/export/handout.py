"""A lesson as a PDF on A4: each step's text, figure and task, and at the end the answers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from kvis.core.steps import Steps, at_once, within
from kvis.engine.experiment import Experiment
from kvis.export import printed_tasks
from kvis.export.blocks import Block, Column, Placed, after, save_pages
from kvis.export.page import Size
from kvis.export.paging import Span, paginate
from kvis.export.step_figures import PanesFigure, PictureFigure, panes_figure
from kvis.lessons.lesson import Lesson, Step

# A4 in logical pixels of 0.7 pt: the text is 11 pt, and the numbers on an axis 7 pt.
_SIZE, _MARGIN, _WIDTH = Size((850, 1202), 850 / 8.268), 66, 718
TEXT_HEIGHT = _SIZE.pixels[1] - 2 * _MARGIN
_COLUMN = Column(_WIDTH, 16, TEXT_HEIGHT / 3)
_BLEED = 12  # a figure's own margin, which reaches into the page's
# The least, usual and most height of a figure.
_ONE_ROW, _TWO_ROWS, _PICTURE = (280, 380, 540), (500, 580, 700), (240, 400, 520)
_LINES = {"number": (1, 2, 4), "written": (3, 4, 8)}  # to write on
_IN_A_STEP, _BEFORE_A_TASK, _NEVER = 0.25, 1.2, 1000  # the costs of a page break


@dataclass(frozen=True)
class _Part:
    span: Span
    make: Callable[[float], Steps[Block]]  # for a height


Page = list[tuple[_Part, float]]  # each part with its height


def save_handout(lesson: Lesson, path: Path, device: str = "auto") -> Steps[str]:
    lesson.check_has_steps()
    figures: list[PanesFigure | None] = []
    trained: dict[Experiment, Experiment] = {}
    for done, step in enumerate(lesson.steps):
        shares = (0.4 * n / len(lesson.steps) for n in (done, done + 1))
        training = within(panes_figure(step, trained, device), *shares)
        figures.append((yield from training) if step.project else None)
    pages = yield from within(pages_of(lesson, figures), 0.4, 0.45)
    made = [_placed(page, f"{number} / {len(pages)}") for number, page in enumerate(pages, 1)]
    return (yield from within(save_pages(lesson, made, _SIZE, path), 0.45, 1))


def pages_of(lesson: Lesson, figures: list[PanesFigure | None]) -> Steps[list[Page]]:
    opening = _COLUMN.text(lesson.title, "bold", 1.8)
    opening += after(6, _COLUMN.text(printed_tasks.about_tasks(lesson), "italic", 0.9))
    parts = _fixed(opening)
    for number, (step, figure) in enumerate(zip(lesson.steps, figures, strict=True), 1):
        yield (number - 1) / len(figures)
        parts += _headed(f"{number}.  {step.title}", [*_of_step(step, figure)])
    answers: list[Block] = []
    for number, step in enumerate(lesson.steps, 1):
        answers += printed_tasks.answer(step.task, f"Step {number}.", _COLUMN) if step.task else []
    parts += _headed("Answers", _fixed(answers)) if answers else []
    remaining = iter(parts)
    pages = paginate([part.span for part in parts], TEXT_HEIGHT)
    return [[(next(remaining), height) for height in heights] for heights in pages]


def _fixed(blocks: list[Block], break_cost: float = _IN_A_STEP) -> list[_Part]:
    def part(block: Block) -> _Part:
        span = Span(block.height, block.height, block.height, block.gap, break_cost)
        return _Part(span, lambda height: at_once(lambda: block))

    return [*map(part, blocks)]


def _headed(title: str, parts: list[_Part]) -> list[_Part]:
    """A page may well start at a heading, and never right after one."""
    heading = _fixed(_COLUMN.text(title, "bold", 1.25))
    changes = [(26.0, 0.0), *[(0, _NEVER)] * (len(heading) - 1), (5, _NEVER)]
    parts = heading + parts
    for place, (part, (gap, cost)) in enumerate(zip(parts, changes, strict=False)):
        parts[place] = replace(part, span=replace(part.span, gap=gap, break_cost=cost))
    return parts


def _of_step(step: Step, figure: PanesFigure | None) -> Iterator[_Part]:
    yield from _fixed(_COLUMN.of_step(step))
    if step.picture:
        yield _of_figure(PictureFigure(step.picture), _PICTURE, 0)
    if figure:
        yield _of_figure(figure, _TWO_ROWS if figure.has_two_rows else _ONE_ROW, _BLEED)
    if task := step.task:
        inner = _COLUMN.inner
        asked = printed_tasks.question(step, inner) + printed_tasks.choices(task, inner)
        yield from _fixed(_COLUMN.boxed(asked, "accent_wash"), _BEFORE_A_TASK)
        if task.kind in _LINES:
            least, usual, most = (_COLUMN.rules(count).height for count in _LINES[task.kind])
            yield _Part(Span(least, usual, most, 0, _NEVER), _rules)


def _rules(height: float) -> Steps[Block]:
    yield 0
    fitting = (count for count in range(1, 20) if _COLUMN.rules(count).height <= height + 0.01)
    return _COLUMN.rules(max(fitting))


def _of_figure(figure: PanesFigure | PictureFigure, heights: tuple[int, ...], bleed: int) -> _Part:
    width = _WIDTH + 2 * bleed
    least, usual, most = sorted(figure.size_in((width, height))[1] for height in heights)
    return _Part(Span(least, usual, most, 8, _IN_A_STEP), partial(_figure, figure, width, bleed))


def _figure(
    figure: PanesFigure | PictureFigure, width: float, bleed: int, height: float
) -> Steps[Block]:
    block = yield from figure.made((width, height))
    down = (height - block.height) / 2
    return replace(block, draw=lambda canvas, x, y: block.draw(canvas, x - bleed, y + down))


def _placed(page: Page, number: str) -> Steps[Placed]:
    placed: Placed = []
    top = _MARGIN - page[0][0].span.gap
    for done, (part, height) in enumerate(page):
        block = yield from within(part.make(height), done / len(page), (done + 1) / len(page))
        placed.append((block, _MARGIN, top + part.span.gap))
        top += part.span.gap + height
    footer = _COLUMN.text(number, times=0.8)[0]
    return [*placed, (footer, (_SIZE.pixels[0] - footer.width) / 2, _SIZE.pixels[1] - 50)]
