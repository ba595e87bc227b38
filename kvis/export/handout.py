"""A lesson as a PDF on A4: each step's text and figure, and at the end the tasks' answers."""

import io
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from kvis.core.errors import KvisError, quoted
from kvis.core.files import save
from kvis.core.palette import LIGHT
from kvis.core.steps import Steps, within
from kvis.engine.experiment import Experiment
from kvis.export.canvas import Canvas, draw_items
from kvis.export.figure import Panel, draw_panel, drawing, make_panel
from kvis.export.fonts import MATPLOTLIB, families, lacking, printable
from kvis.export.page import ALL, Page, Size
from kvis.export.typesetting import authored_outlines
from kvis.lessons import course
from kvis.lessons.bidi import is_right_to_left
from kvis.lessons.lesson import Lesson, Step, opened
from kvis.lessons.prose import Row, Style, flow
from kvis.plots.items import Maths
from kvis.plots.marks import Line
from kvis.project import Project

_PAGE, _PER_INCH, _SHARPNESS = (1000, 1414), 1000 / 8.268, 2  # A4, in logical pixels
_MARGIN, _WIDTH, _FONT_SIZE = 84, 832, 19
_TEXT_HEIGHT = _PAGE[1] - 2 * _MARGIN
_ONE_ROW, _TWO_ROWS, _TALLEST_PICTURE = 370, 540, 520


@dataclass(frozen=True)
class _Block:
    height: float
    draw: Callable[[Canvas], object] = lambda canvas: None  # the origin is the block's corner
    panels: tuple[Panel, ...] = ()
    keep_with_next: bool = False  # if so, it is kept on the same page as the next block


@lru_cache(maxsize=4096)
def _font(text: str, style: Style) -> FontProperties:
    return FontProperties(
        family=["STIXGeneral", *families(text)],
        style="italic" if style == "italic" else "normal",
        weight="bold" if style == "bold" else "normal",
        size=100,
    )


class _Ruler:
    maths_scale = 1.0
    outlines = staticmethod(authored_outlines)

    def width(self, text: str, style: Style, size: float) -> float:
        """Measured between two bars, as matplotlib measures only ink and would ignore spaces."""
        text = printable(text)
        with MATPLOTLIB:
            wide, bare = (
                text_to_path.get_text_width_height_descent(sample, _font(text, style), False)[0]
                for sample in (f"|{text}|", "||")
            )
        return (wide - bare) * size / 100


def save_handout(lesson: Lesson, path: Path, device: str = "auto") -> Steps[str]:
    if not lesson.steps:
        raise KvisError("The lesson has no steps yet.")
    blocks = _text(lesson.title, _FONT_SIZE * 1.9, "bold")
    trained: dict[Experiment, Experiment] = {}
    for number, step in enumerate(lesson.steps, 1):
        start, end = (0.5 * n / len(lesson.steps) for n in (number - 1, number))
        blocks += yield from within(_step(number, step, trained, device), start, end)
    tasks = ((number, step.task) for number, step in enumerate(lesson.steps, 1))
    answers = [(number, task.answer) for number, task in tasks if task and task.answer]
    blocks += _heading("Answers") if answers else []
    for number, answer in answers:
        blocks += [*_text(f"**Step {number}.** {answer}"), _Block(10)]
    pages, content = _pages(blocks), io.BytesIO()
    with PdfPages(content, metadata={"Title": printable(lesson.title)}) as document:
        for number, page in enumerate(pages, 1):
            yield 0.5 + 0.5 * (number - 1) / len(pages)
            canvas = _draw_page(page, f"{number} / {len(pages)}")
            with drawing():
                canvas.outline_marked_text()
                document.savefig(canvas.figure, dpi=_PER_INCH * _SHARPNESS)
    words = (lesson.title, *(step.title + step.text for step in lesson.steps))
    boxes = lacking("".join("".join(words).split()))
    note = f"No installed font has {quoted(boxes)}." if boxes else ""
    return (yield from save(path, content.getvalue(), note))


def _step(
    number: int, step: Step, trained: dict[Experiment, Experiment], device: str
) -> Steps[list[_Block]]:
    yield 0
    blocks = [*_heading(f"{number}.  {step.title}"), *_text(step.text)]
    for event in course.milestones() if step.has_timeline else ():
        blocks += [_Block(6), *_text(f"**{event.year}.** {event.result} (*{event.authors}*)")]
    if step.picture:
        blocks += [_Block(14), _picture(step.picture)]
    if step.project:
        asked = [condition.measure for condition in step.task.conditions] if step.task else []
        layout = step.project.layout
        layout = replace(layout, lifted=1.0) if "lifted" in asked else layout
        figure = yield from _figure(replace(step.project, layout=layout), trained, device)
        blocks += [_Block(8), figure]
        if step.start == "wait" and not step.project.experiment.trained:
            note = "The figure shows the model after training."
            blocks += _text(note, _FONT_SIZE * 0.8, "italic")
    if step.task:
        blocks += [_Block(10), *_text(f"**Try it.** {step.task.text}", is_marked=True)]
    if sum(block.height for block in blocks) > _TEXT_HEIGHT - 100:
        return blocks
    return [*(replace(block, keep_with_next=True) for block in blocks[:-1]), blocks[-1]]


def _heading(title: str) -> list[_Block]:
    blocks = _Block(30), *_text(title, _FONT_SIZE * 1.25, "bold"), _Block(4)
    return [replace(block, keep_with_next=True) for block in blocks]


def _text(
    text: str, size: float = _FONT_SIZE, style: Style = "plain", *, is_marked: bool = False
) -> list[_Block]:
    left = 16 * is_marked
    rows = flow(text, _WIDTH - left, size, _Ruler(), style)
    return [_Block(row.height, partial(_draw_row, row, left)) for row in rows]


def _draw_row(row: Row, left: float, canvas: Canvas) -> None:
    if left:
        canvas.line(Line(np.array([(2, 1), (2, row.height - 1)]), "accent", 3))
    for piece in row.pieces:
        x, text = left + piece.x, printable(piece.text)
        if piece.level % 2 and not is_right_to_left(text):  # such as a bracket, to be mirrored
            text = "\N{RIGHT-TO-LEFT MARK}" + text
        if piece.style == "maths":
            draw_items(canvas, [Maths(x, row.baseline, piece.text, piece.size, room=_WIDTH)])
        else:
            canvas.write(x, row.baseline, text, _font(text, piece.style), piece.size)


def _picture(picture: bytes) -> _Block:
    image = opened(picture)
    times = min(_WIDTH / image.width, _TALLEST_PICTURE / image.height, 2)
    width, height = image.width * times, image.height * times
    box = (_WIDTH - width) / 2, 0, width, height
    return _Block(height, lambda canvas: canvas.image(box, np.asarray(image), smooth=True))


def _figure(project: Project, trained: dict[Experiment, Experiment], device: str) -> Steps[_Block]:
    """The step's panes after training. `trained` caches models for steps that share one."""
    base, trouble = project.experiment, ""
    project = replace(project, experiment=trained.get(base, base))
    try:
        project = yield from project.with_model(device)
        trained[base] = project.experiment
        project = yield from project.with_findings(project.layout.boxes(project.layout.size))
    except KvisError as error:  # such as no hard margin, which the step may be there to show
        trouble = str(error)
    is_stacked = any(top for _, top, _, _ in project.layout.boxes((1, 1)).values())
    size = _WIDTH + 24, _TWO_ROWS if is_stacked else _ONE_ROW
    context = replace(project.context(), hint="No model.") if trouble else project.context()
    page = Page(context, replace(project.layout, size=size), ALL, Size(size))
    panels = []
    for view in page.boxes:
        yield 1
        panels.append(make_panel(page, view))
    return _Block(size[1], panels=tuple(panels))


def _pages(blocks: list[_Block]) -> list[list[_Block]]:
    pages: list[list[_Block]] = [[]]
    group: list[_Block] = []
    for block in blocks:
        group.append(block)
        if block.keep_with_next and sum(b.height for b in group) < _TEXT_HEIGHT:
            continue
        if pages[-1] and sum(b.height for b in (*pages[-1], *group)) > _TEXT_HEIGHT:
            pages.append([])
        pages[-1] += group
        group = []
    pages[-1] += group
    return pages


def _draw_page(blocks: list[_Block], page_number: str) -> Canvas:
    with drawing():
        canvas, top = Canvas(Size(_PAGE, _PER_INCH), 1, LIGHT), float(_MARGIN)
        canvas.write(_PAGE[0] / 2 - 16, _PAGE[1] - 44, page_number, _font(page_number, "plain"), 15)
        for block in blocks:
            canvas.move_to(_MARGIN, top)
            block.draw(canvas)
            for panel in block.panels:
                corner = _MARGIN - 12 + panel.corner[0], top + panel.corner[1]
                draw_panel(canvas, replace(panel, corner=corner))
            top += block.height
    return canvas
