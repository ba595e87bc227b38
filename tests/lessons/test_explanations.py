"""The resource files behind the panes' explanations and the gallery of examples."""

import tomllib

import pytest
from PIL import Image

from kvis.core.files import asset
from kvis.data.dataset import POINT_FORMS
from kvis.lessons import course
from kvis.lessons.explanations import explanation_of, other_names_of
from kvis.lessons.layouts import examples
from kvis.plots import PLOTS
from kvis.project.layout import POINTS_VIEW

TAKES = {plot.name: plot.takes for plot in PLOTS} | {POINTS_VIEW: POINT_FORMS}


def read(name):
    return tomllib.loads(asset(name).read_text(encoding="utf-8"))


def test_every_view_is_explained_and_every_link_leads_to_a_lessons_step():
    steps = {e.name: read(f"lessons/{e.name}.toml")["steps"] for e in course.contents() if e.number}
    for view, forms in TAKES.items():
        assert other_names_of(view)
        for form in forms:
            told = explanation_of(view, form)
            assert all(text.endswith(".") for text in (told.shows, told.read, told.to_try)), view
            step = steps[told.lesson][course.index_of(told.lesson, told.step)]
            assert step["id"] == told.step, view


def test_a_picture_that_differs_by_the_kind_of_data_is_explained_for_each():
    for plot in (plot for plot in PLOTS if not plot.name.startswith("pinned")):
        drawn_by = {}
        for form, draw in plot.draws.items():
            assert drawn_by.setdefault(explanation_of(plot.name, form).read, draw) is draw, form
    assert explanation_of("pinned-lift", "values").read == explanation_of("lift", "values").read


def test_no_explanation_is_of_a_view_or_a_form_that_does_not_exist():
    tables = read("explanations.toml")
    assert set(tables) == set(TAKES)
    for view, table in tables.items():
        assert set(table) <= {"words", "like", "shows", "read", "try", "lesson", *TAKES[view]}


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_each_example_has_a_small_picture_and_there_are_no_others(theme):
    files = {example.picture(theme) for example in examples()}
    assert files == set(asset("examples").glob(f"*-{theme}.png"))
    for file in files:
        assert file.stat().st_size < 80_000
        with Image.open(file) as picture:
            assert len(picture.getcolors()) > 100
            assert (picture.convert("L").getpixel((0, 0)) > 128) == (theme == "light")
