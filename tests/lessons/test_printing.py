"""Handouts and slides, read back with Poppler."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from kvis.cli import main
from kvis.core.steps import finish
from kvis.export import blocks
from kvis.export.handout import TEXT_HEIGHT, pages_of, save_handout
from kvis.export.paging import Span, paginate
from kvis.export.printed_tasks import needs_app
from kvis.export.slides import save_slides
from kvis.export.step_figures import PanesFigure, panes_figure
from kvis.lessons import course
from kvis.lessons.lesson import Lesson, Step
from kvis.lessons.prose import flow, passages
from kvis.lessons.tasks import Task
from tests.lessons.support import quiz, saved

needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler")
FILLER = "These words only take up room on the page, as a paragraph of a lesson does. "


def texts_of(path):
    """Of each page, with single spaces."""
    text = subprocess.check_output(["pdftotext", "-layout", path, "-"], encoding="utf-8")
    return [" ".join(page.split()) for page in text.split("\f")[:-1]]


def pictures_of(path):
    subprocess.run(["pdftoppm", "-gray", "-r", "30", path, path.with_suffix("")], check=True)
    found = sorted(path.parent.glob(f"{path.stem}-*.pgm"))
    return [np.asarray(Image.open(page)) for page in found]


class Letters:
    """Every letter is one font size wide, and every formula a square."""

    maths_scale = 1

    def width(self, text, style, size):
        return len(text) * size

    def outlines(self, formula):
        return [np.array([(0, 0), (1, 0), (1, -1), (0, -1)])]


@pytest.mark.parametrize(
    ("text", "lengths"),
    [
        ("One.\nTwo.", [1, 1]),
        ("It is\n$$x$$\nwhere x is new.\nNext.", [3, 1]),
        ("It is:\n$$x$$\n$$y$$\nA new sentence.", [3, 1]),
        ("It is\n\\[x\\],\n$x$ being new.", [3]),
        ("It is\n$$x.$$\nk-means is next.", [2, 1]),
        ("It is $$x$$ in one line.\nNext.", [3, 1]),
        ("Two kinds:\n- one\n- two", [2, 1]),
        ("An example.\n- one\nNext.", [2, 1]),
    ],
)
def test_a_formula_stays_with_its_sentence(text, lengths):
    assert [*map(len, passages(flow(text, 100, 1, Letters())))] == lengths


def test_figures_shrink_or_grow_to_fill_the_pages():
    text, figure = Span(300, 300, 300), Span(200, 400, 500)
    assert paginate([text, figure, text, text, figure, figure], 1000) == [
        [300, 400, 300],
        [300, 350, 350],
    ]
    assert paginate([text, text, figure, replace(text, gap=50)], 1200) == [[300, 300, 250, 300]]
    assert paginate([Span(9, 9, 9), Span(2, 2, 2)], 5) == [[9], [2]]


def test_the_last_page_is_not_left_with_a_few_lines():
    pages = paginate([Span(100, 100, 100)] * 21, 1000)
    assert (len(pages), sum(map(len, pages))) == (3, 21)
    assert min(map(sum, pages)) == 600  # and not the 100 that filling each in turn would leave


def test_a_task_that_needs_the_app_is_marked():
    hands_on, think = quiz().steps[3:]
    bare = replace(think, controls=("result",))
    assert needs_app(hands_on)
    assert needs_app(think)  # which has a control
    assert not needs_app(bare)
    assert needs_app(replace(bare, task=Task("Look. Hover over a dot.")))


@pytest.mark.parametrize(("controls", "is_trained"), [((), False), (("transport",), True)])
def test_a_step_that_waits_is_trained_only_if_it_offers_train(controls, is_trained):
    step = replace(quiz().steps[0], task=None, start="wait", controls=controls)
    figure = finish(panes_figure(step, {}, "cpu"))
    assert bool(figure.project.experiment.trained) == is_trained
    assert figure.note == "after training" * is_trained


def fill_of(page):
    """The share of the page's height that it uses."""
    used = sum(part.span.gap + height for part, height in page) - page[0][0].span.gap
    return used / TEXT_HEIGHT


@pytest.mark.slow
def test_no_page_of_the_course_is_half_empty(monkeypatch):
    """Nothing is trained, and formulas are boxes, as typesetting them all would take a minute."""

    def box(formula):
        return [np.array([(0, 0.3), (0.3 * len(formula), -0.9 - 0.5 * ("frac" in formula))])]

    monkeypatch.setattr(blocks._Ruler, "outlines", staticmethod(box))
    every = []
    for entry in course.contents():
        lesson = finish(course.load_lesson(entry.name))
        figures = [step.project and PanesFigure(step.project, "", False) for step in lesson.steps]
        *fills, last = map(fill_of, finish(pages_of(lesson, figures)))
        assert min(fills) > 0.7, entry.name
        assert last > 0.55, entry.name
        assert max(*fills, last) < 1.0001, entry.name
        every += fills
    assert np.mean(every) > 0.95


@pytest.mark.slow
@needs_poppler
def test_a_handout_fills_its_pages_and_sets_each_kind_of_task(tmp_path):
    finish(save_handout(quiz(), path := tmp_path / "quiz.pdf"))
    text, place = " ".join(texts_of(path)), 0
    for words in (
        *("Without the app", "Choose one", "(a)", "(b)", "(c) 1", "Work it out"),
        *("In your own words", "∞", "Try it (with kvis). Lower C", "Answers"),
        *("Step 1. (b)", "Step 2. 0.667 (within 0.005)", "Step 5. Kernels."),
    ):
        place = text.index(words, place)
    assert "Pause at" not in text
    for page in pictures_of(path):
        body = page[: round(0.95 * len(page))]  # above its number
        assert np.flatnonzero((body < 250).any(axis=1)).max() > 0.7 * len(page)


@pytest.mark.slow
@needs_poppler
def test_slides_give_the_answer_after_its_task_and_never_a_withheld_one(tmp_path):
    lesson = replace(quiz(), steps=quiz().steps[:2])
    main(["export", str(saved(lesson, tmp_path)), str(path := tmp_path / "a.pdf"), "--slides"])
    title, choice, chosen, number, worked = texts_of(path)
    assert title.startswith("Quiz 1")
    assert all(words in choice for words in ("Look at the picture.", "(c) 1", "Input space"))
    assert ("Answer" in choice + number, "Answer. (b)" in chosen, "0.667" in worked) == (0, 1, 1)
    assert "Pause at" not in choice + chosen + number + worked
    height, width = pictures_of(path)[1].shape
    assert width / height == pytest.approx(16 / 9, abs=0.01)
    for save in (save_slides, save_handout):
        finish(save(replace(lesson, steps=lesson.steps[1:]).without_answers(), path))
        text = " ".join(texts_of(path))
        assert "What share" in text
        assert not re.search("Answer|0.667|Two of three", text)


@pytest.mark.slow
@needs_poppler
def test_long_text_goes_on_to_more_slides_and_its_formulas_stay_with_their_sentences(tmp_path):
    text = "\n".join(f"{FILLER * 2}Before{n} is\n$$x^{n}$$\nand after{n}." for n in range(7))
    finish(save_slides(Lesson("T", (Step("Long", text),)), path := tmp_path / "long.pdf"))
    slides = texts_of(path)[1:]
    assert len(slides) > 2
    found = [re.findall(r"Before(\d)", slide) for slide in slides]
    assert found == [re.findall(r"after(\d)", slide) for slide in slides]
    assert [n for some in found for n in some] == [*"0123456"]
    fonts = subprocess.check_output(["pdftohtml", "-xml", "-zoom", "1", "-stdout", path], text=True)
    used = re.findall(r'font="(\d+)">[^<]*paragraph', fonts)
    sizes = dict(re.findall(r'fontspec id="(\d+)" size="(\d+)"', fonts))
    assert min(int(sizes[font]) for font in used) >= 18


def test_only_a_lesson_has_slides(tmp_path, capsys):
    assert main(["export", "any.kvis", str(tmp_path / "a.pdf"), "--slides"]) == 2
    assert "--slides is for a lesson" in capsys.readouterr().err
