"""Exporting web pages from the menus."""

import pytest

from tests.export.web.support import Saved, showing

pytestmark = pytest.mark.slow


def exported(user, command, path):
    command.trigger()
    user.choose_file(path)
    user.until(path.exists, seconds=240)
    user.settle()
    return Saved(path)


def test_the_project_exports_with_its_panes_its_results_and_its_sliders(user, tmp_path):
    user.panes.arrange(showing(user.app.experiment, "input", "curves").layout)
    user.settle()
    page = exported(user, user.window.exporter.web_page, tmp_path / "work.html")
    [step] = page.steps
    opening = step["frames"][step["first"]]
    assert [pane["title"] for pane in opening["panes"]] == ["Input space", "Learning curves"]
    assert {label: text for label, text, _ in opening["rows"]}.items() <= user.results.items()
    assert len(opening["rows"]) > 3
    assert [*page.texts()] == ["C", "γ", "Training"]


def test_the_open_lesson_exports_and_no_lesson_does_not(user, tmp_path):
    commands = user.window.lesson_commands
    assert not commands.web_page.isEnabled()
    commands.lessons.open_built_in("parabola")
    user.until(commands.web_page.isEnabled)
    page = exported(user, commands.web_page, tmp_path / "lesson.html")
    steps = commands.lessons.lesson.steps
    assert [data is not None for data in page.steps] == [bool(step.project) for step in steps]
