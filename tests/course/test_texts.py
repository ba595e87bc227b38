"""The course as it is written, without a window."""

import re

import pytest

from kvis.core.steps import finish
from kvis.export.typesetting import authored_outlines
from kvis.lessons.course import TALK, contents, load_lesson, milestones
from kvis.lessons.prose import formulas
from tests.course.scripts import SCRIPTS
from tests.course.student import source

NAMES = [entry.name for entry in contents()]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_every_formula_is_typeset_and_no_mark_is_left_over(name):
    for step in finish(load_lesson(name)).steps:
        asked = step.task.texts if step.task else ()
        text = "\n".join((step.title, step.text, step.notes, *asked))
        for formula in formulas(text):
            assert authored_outlines(formula), formula
        assert text.replace("$$", "$").count("$") == 2 * len(formulas(text)), step.title


@pytest.mark.parametrize("name", NAMES[:-1])
def test_a_lesson_sets_tasks_with_answers_and_ends_with_its_papers(name):
    *live, last = source(name)["steps"]
    checked = {"when", "choices", "number", "written"}
    assert sum(bool(checked & set(step.get("task", ()))) for step in live) >= 2
    assert all(step["task"]["answer"] for step in live if "task" in step)
    assert last["title"] == "Further reading"
    assert len(re.findall(r"\(\d{4}\)\. \*", last["text"])) >= 2


def test_every_script_and_every_setup_has_a_step():
    steps = {f"{name}#{step.get('id')}" for name in NAMES for step in source(name)["steps"]}
    assert set(SCRIPTS) <= steps
    for lesson in map(source, NAMES[:-1]):
        used = {step.get(key) for step in lesson["steps"] for key in ("setup", "pin")}
        assert set(lesson["setups"]) == used - {None}


def test_the_timeline_is_in_order_and_its_lessons_cite_its_results():
    years = [milestone.year for milestone in milestones()]
    assert years == sorted(years)
    assert (years[0], years[-1], len(NAMES), NAMES[-1]) == (1909, 2024, 26, TALK)
    for milestone in milestones():
        author = re.match(r"\w+", milestone.authors)[0]
        papers = source(milestone.lesson)["steps"][-1]["text"]
        assert re.search(rf"^- {author}\b[^(]*\({milestone.year}\)", papers, re.MULTILINE)
