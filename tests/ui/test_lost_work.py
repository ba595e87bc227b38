"""Ways in which work could be lost without a question."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox

from kvis.core.steps import finish
from kvis.lessons.lesson import LESSON
from kvis.project import Project, read_project, write_project
from tests.engine.support import preset
from tests.ui.driver import slow
from tests.ui.test_projects import save

pytestmark = pytest.mark.slow


def draw(user, points=1):
    user.app.edit_data(user.app.data.added(np.zeros((points, 2)), 0), "Draw")
    return len(user.app.data)


def click_preset(user, name):
    user.window.sidebar.data.presets[name].trigger()


def size_of(path):
    return len(read_project(path).experiment.data)


def autosaved(user):
    """The number of points in each autosave, once they are up to date."""
    user.settle()
    user.window.recovery.autosave()
    user.settle()
    return sorted(map(size_of, user.home.glob("unsaved/*.kvis")))


def press_save(user):
    user.keys("Ctrl+S")
    user.settle()
    return user.open_dialog


def test_a_save_asks_before_it_overwrites_that_of_another_window(user, another, tmp_path):
    path = tmp_path / "a.kvis"
    save(user, path)
    other = another()
    other.open(path)
    theirs = draw(other, 2)
    os.utime(path, (1e9, 1e9))  # as a backup or a cloud folder may do
    other.keys("Ctrl+S", "Ctrl+S")
    assert press_save(other) is None

    user.activate()
    mine = draw(user, 5)
    assert "“a.kvis” has changed" in press_save(user).text()
    user.answer("Cancel")
    assert (size_of(path), user.window.isWindowModified()) == (theirs, True)
    press_save(user)
    user.answer("Discard")  # the button reads Overwrite
    assert (press_save(user), size_of(path)) == (None, mine)

    other.activate()
    theirs = draw(other)
    other.keys("Ctrl+Q")
    other.answer("Save")
    other.answer("Save")  # Save As
    other.choose_file(tmp_path / "b.kvis")
    other.until(other.window.isHidden)
    assert (size_of(path), size_of(tmp_path / "b.kvis")) == (mine, theirs)


def test_a_lesson_too_asks_before_it_overwrites(user, tmp_path):
    path, commands = tmp_path / "a.kvislesson", user.window.lesson_commands
    shutil.copy(Path(__file__).parents[1] / "lab/version-1/week.kvislesson", path)
    user.open(path)
    commands.edit.trigger()
    commands.author.retitle("Mine")
    finish(LESSON.write(replace(LESSON.read(path), title="Theirs"), path))
    commands.save.trigger()
    user.dialog(QMessageBox)
    assert LESSON.read(path).title == "Theirs"
    user.answer("Discard")
    user.settle()
    assert LESSON.read(path).title == "Mine"


def test_recovered_work_forgets_a_project_that_was_saved_before_the_crash(user, another, tmp_path):
    path = tmp_path / "a.kvis"
    save(user, path)
    draw(user)
    finish(write_project(Project(preset(count=10)), path))
    user.window.shut_down(keep_work=True)
    heir = another()
    heir.window.recovery.recover.trigger()
    heir.settle()
    assert (len(heir.app.data), heir.app.document.storage.path) == (len(user.app.data), None)


def test_work_that_only_undo_holds_stays_in_the_autosave(user, another):
    first = draw(user)
    assert autosaved(user) == [first]
    click_preset(user, "circles")
    assert autosaved(user) == [first]
    second = draw(user, 2)
    for name in "spirals", "moons":
        click_preset(user, name)
    assert autosaved(user) == [first, second]
    user.keys(*["Ctrl+Z"] * 4)
    assert (len(user.app.data), autosaved(user)) == (first, [first])
    click_preset(user, "circles")
    user.keys("Ctrl+N")
    assert user.open_dialog is None
    user.window.shut_down(keep_work=False)  # as when `show` returns
    heir = another()
    heir.window.recovery.recover.trigger()
    heir.settle()
    assert (len(heir.app.data), heir.window.recovery.question.text) == (first, "")


def test_quitting_asks_about_each_work_that_only_undo_holds(user, tmp_path):
    save(user, tmp_path / "a.kvis")
    sizes = []
    for name in "circles", "spirals", "moons":
        sizes.append(draw(user, len(sizes) + 1))
        click_preset(user, name)
    user.keys("Ctrl+Q")
    assert all(name in user.open_dialog.text() for name in ("spirals", "circles", "a.kvis"))
    user.answer("Cancel")
    assert autosaved(user) == sizes
    user.keys("Ctrl+Q")
    for name in "cb":
        user.answer("Save")
        user.choose_file(tmp_path / name)
    user.answer("Save")
    user.until(user.window.isHidden)
    assert [size_of(tmp_path / f"{name}.kvis") for name in "abc"] == sizes
    assert not list(user.home.glob("unsaved/*"))


def test_work_that_was_given_up_is_not_asked_about_again(user):
    draw(user)
    user.keys("Ctrl+N")
    user.answer("Discard")
    assert autosaved(user) == []
    draw(user, 3)
    click_preset(user, "circles")
    assert autosaved(user) == [3]
    user.keys("Ctrl+Q")
    user.answer("Discard")
    assert (user.window.isHidden(), list(user.home.glob("unsaved/*"))) == (True, [])


@pytest.mark.parametrize("edits", [True, slow(False)])
def test_a_removed_autosave_folder_is_made_again(user, another, edits):
    sizes = [draw(user)]
    click_preset(user, "circles")
    sizes.append(draw(user, 2))
    autosaved(user)
    shutil.rmtree(user.home)
    if edits:
        sizes[1] = draw(user)
    else:
        user.window.recovery.timerEvent(None)
    user.until(user.window.recovery.path.exists)
    assert sorted(map(size_of, user.home.glob("unsaved/*.kvis"))) == sizes
    assert not user.window.banners.fault.text
    assert not another().window.recovery.question.text  # they are locked again
