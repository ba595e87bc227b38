"""Formulas, right-to-left scripts and long names in figures and handouts."""

import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from kvis.core.steps import finish
from kvis.data.schema import Input, Schema
from kvis.export.canvas import Canvas
from kvis.export.figure import draw_panel, drawing, make_panel
from kvis.export.handout import save_handout
from kvis.export.page import Page, Size
from kvis.kernels import Linear
from kvis.lessons.lesson import Lesson, Step
from kvis.plots.legend import class_entries
from kvis.project import Project
from kvis.project.layout import Layout
from tests.engine.digits import digits
from tests.engine.support import MLP, SVM
from tests.lessons.test_prose import glyphs
from tests.plots.support import context_of, islands
from tests.plots.test_slices import AGE, PAY, TOWN, looking, table

needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
LONG = ["W" * 500, "a long name " * 42, "גובה " * 100]


def words_in_handout(text, folder):
    """Each with the left end of its box."""
    finish(save_handout(Lesson("T", (Step("S", text),)), path := folder / "handout.pdf"))
    boxes = subprocess.check_output(["pdftotext", "-bbox", path, "-"], encoding="utf-8")
    return {word: float(x) for x, word in re.findall(r'xMin="([\d.]+)"[^>]*>([^<]+)<', boxes)}


@needs_poppler
def test_a_handout_sets_what_the_editor_shows_and_prints_the_rest_as_typed(tmp_path):
    good = r"$0 \le \alpha_i \le C$ \(\tfrac12\) so $$\begin{pmatrix}1&k\\k&1\end{pmatrix}$$ ends"
    bad = [r"$\nosuch$", r"$\,$", "$x^$", r"$$\begin{pmatrix}\end{bmatrix}$$", r"$\frac{}$"]
    odd = r"$x\hspace{-9}$ $\hspace{-9}x$ $\begin{pmatrix}\end{pmatrix}$"
    words = words_in_handout("\n".join([good, *bad, odd]), tmp_path)
    assert set(words) - {"T", "S", "1.", "1", "/"} == {"so", "ends", *bad}


@needs_poppler
def test_hebrew_in_a_handout_runs_from_the_right_margin(tmp_path):
    words = words_in_handout("אאא בבב גגג", tmp_path)
    assert 595 / 2 < words["גגג"] < words["בבב"] < words["אאא"]


def test_a_hebrew_class_keeps_its_own_order_and_leaves_its_sign_alone():
    entry = class_entries(context_of(islands(("כלב 2 (גדול)", "b"))))[0]
    assert glyphs(entry.text) == glyphs("כלב 2 (גדול)") + glyphs("(−1)")


def assert_names_are_cut(context, view):
    page = Page(context, Layout(), view, Size((420, 320), scale=1))
    with drawing():
        canvas = Canvas(page.size, 1, page.theme)
        draw_panel(canvas, make_panel(page, view))
        canvas.figure.set_dpi(page.size.per_inch)
        renderer = FigureCanvasAgg(canvas.figure).get_renderer()
        named = [t for t in canvas.figure.findobj(Text) if re.search("WW|a lo|גו", t.get_text())]
        for text in named:
            left, bottom, right, top = text.get_window_extent(renderer).extents
            assert "…" in text.get_text()
            assert (min(left, bottom) > -2, right < 422, top < 322) == (True,) * 3, text
    return named


@pytest.mark.parametrize(
    "view",
    [
        "input",
        "lift",
        "surface",
        "bumps",
        "confusion",
        "scores",
        "roc",
        "maths",
        "probe",
        "network",
    ],
)
def test_a_name_of_500_characters_gets_an_ellipsis_within_the_figure(view):
    model = replace(MLP, epochs=2) if view == "network" else replace(SVM, kernel=Linear())
    experiment = table(AGE, PAY, TOWN, model=model, count=20)
    inputs = Input(LONG[0]), Input(LONG[2]), Input(LONG[1], tuple(LONG))
    data = replace(experiment.data, schema=Schema(inputs), classes=(LONG[0], LONG[2]))
    assert assert_names_are_cut(looking(replace(experiment, data=data), (0, 2)), view)


def test_the_gallery_cuts_a_long_class_name():
    experiment = digits()
    data = experiment.data.with_class_name(0, LONG[0])
    assert assert_names_are_cut(Project(replace(experiment, data=data)).context(), "gallery")
