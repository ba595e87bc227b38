import os
import subprocess
import sys
import time

import numpy as np
import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFileDialog, QMessageBox

from kvis.core.palette import DARK
from kvis.project import read_project
from tests.ui.test_processes import ROOT

pytestmark = pytest.mark.slow


def save(user, path):
    user.keys("Ctrl+S")
    user.choose_file(path)
    user.settle()


def autosave(user):
    """Without waiting for its timer, as the test of crashed windows does."""
    for timer in user.window.recovery.findChildren(QTimer):
        if timer.isActive():
            timer.start(0)
    user.until(user.window.recovery.path.exists)
    user.settle()


def test_a_project_reopens_looking_as_it_did(user, wine, another, tmp_path):
    panes = user.panes
    user.pick(panes.input.slicer.across, "proline")
    user.pick(panes.lift.picker, "kind 1 vs kind 2")
    panes.input.zoom(1.4)
    user.drag(panes.views["surface"], [(100, 100), (170, 120)])
    panes.lift.slider.setValue(140)
    panes.moveSplitter(430, 1)
    user.keys("Alt+5")
    user.settle()
    save(user, tmp_path / "work")
    assert user.window.windowTitle() == "work.kvis[*] – kvis"
    user.window.banners.say(user.window.banners.notice, "")
    user.move(user.window.sidebar.result, None)
    before = {view.name: user.look(view) for view in panes.pictures}

    other = another()
    other.window.recent.aboutToShow.emit()
    other.window.recent.actions()[0].trigger()
    other.settle()
    assert other.results == user.results
    assert other.app.experiment.trained
    assert not other.window.isWindowModified()
    assert [view.name for view in other.panes.pictures] == list(before)
    for view in other.panes.pictures:
        assert np.abs(other.look(view) - before[view.name]).mean() < 0.2, view.name


def test_a_paused_network_reopens_at_its_epoch_and_more_training_is_unsaved(
    user, another, tmp_path
):
    user.window.sidebar.model.choices["mlp"].trigger()
    user.push(user.window.transport.reset)
    for _ in range(3):
        user.push(user.window.transport.step)
    saved = user.settle()
    user.keys("X")
    save(user, tmp_path / "net.kvis")
    other = another()
    other.open(tmp_path / "net.kvis")
    reopened, X = other.app.engine.snapshot, user.app.data.X
    assert reopened.progress.step == saved.progress.step == 3
    assert np.array_equal(reopened.fitted.scores(X), saved.fitted.scores(X))
    assert len(other.panes.shown) == 1
    assert not other.window.isWindowModified()
    other.push(other.window.transport.step)
    other.settle()
    assert other.window.isWindowModified()


def test_a_name_with_a_dot_gets_its_suffix_and_replaces_nothing_unasked(user, tmp_path):
    save(user, tmp_path / "week 3.1")
    saved = (tmp_path / "week 3.1.kvis").read_bytes()
    user.stroke((0, 0))
    user.keys("Ctrl+Shift+S")
    user.choose_file(tmp_path / "week 3.1")
    user.settle()
    assert user.dialog(QFileDialog).selectedFiles() == [str(tmp_path / "week 3.1.kvis")]
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [saved]


def test_the_next_window_has_the_chosen_theme(user, another):
    user.window.themes.choose(DARK)
    assert another().app.appearance.theme is DARK


def test_the_marker_follows_edits_saves_and_undo(user, tmp_path):
    marks = [user.window.isWindowModified()]
    for act in (
        lambda: user.stroke((0, 1)),
        lambda: save(user, tmp_path / "a.kvis"),
        lambda: user.keys("Ctrl+Z"),
        lambda: user.keys("Ctrl+Shift+Z"),
    ):
        act()
        marks.append(user.window.isWindowModified())
    assert marks == [False, True, False, True, False]


def test_other_work_never_overwrites_the_project_and_undo_returns_to_it(user, tmp_path):
    save(user, tmp_path / "a.kvis")
    user.keys("Ctrl+N")
    save(user, tmp_path / "b.kvis")
    user.keys("Ctrl+Z")
    user.stroke((0, 1))
    user.keys("Ctrl+S")
    user.settle()
    sizes = [len(read_project(tmp_path / f"{name}.kvis").experiment.data) for name in "ab"]
    assert sizes == [len(user.app.data), 0]


@pytest.mark.parametrize("keys", ["Ctrl+Q", "Ctrl+N"])
def test_work_is_discarded_only_after_a_question(user, tmp_path, keys):
    user.stroke((0, 1))
    work = user.settle().experiment
    user.keys(keys)
    user.answer("Cancel")
    user.keys(keys)
    user.answer("Save")
    user.choose_file(tmp_path / "kept.kvis")
    user.until(lambda: user.window.isHidden() or user.app.experiment is not work)
    assert np.array_equal(read_project(tmp_path / "kept.kvis").experiment.data.X, work.data.X)


def test_a_failed_save_keeps_the_window_and_the_marker(user, tmp_path):
    (tmp_path / "gone").mkdir()
    save(user, tmp_path / "gone/a.kvis")
    (tmp_path / "gone").rename(tmp_path / "elsewhere")
    user.stroke((0, 1))
    user.keys("Ctrl+Q")
    user.answer("Save")
    user.settle()
    assert "a.kvis" in user.window.banners.fault.text
    assert user.window.isVisible()
    assert user.window.isWindowModified()


def test_a_damaged_project_changes_nothing_and_asks_nothing(user, tmp_path):
    save(user, tmp_path / "a.kvis")
    half = (tmp_path / "a.kvis").read_bytes()[:2000]
    (tmp_path / "b.kvis").write_bytes(half)
    user.stroke((0, 1))
    work = user.app.experiment
    assert user.open(tmp_path / "b.kvis") is None
    assert "damaged" in user.window.banners.fault.text
    assert (user.app.experiment, (tmp_path / "b.kvis").read_bytes()) == (work, half)


CRASH = """
import os, sys
from pathlib import Path
from kvis.ui.app import application
from tests.ui.driver import Driver

app = application()
users = [Driver(home=Path(sys.argv[1])) for _ in range(2)]
for count, user in enumerate(users, 1):
    user.app.edit_data(user.app.data.take(slice(10 * count)), "Erase")
for user in users:
    user.until(user.window.recovery.path.exists)
os._exit(9)
"""


def test_the_work_of_two_crashed_windows_is_offered_back_once_each(user, another):
    assert subprocess.run([sys.executable, "-c", CRASH, user.home], cwd=ROOT).returncode == 9
    user.stroke((0, 1))
    autosave(user)  # of a living window, which must not be offered
    first, second, third = another(), another(), another()
    assert not third.window.recovery.question.text
    for heir in (first, second):
        assert "unsaved work" in heir.window.recovery.question.text
        heir.window.recovery.recover.trigger()
        heir.settle()
        assert heir.window.isWindowModified()
        assert not heir.window.recovery.question.text
    assert {len(first.app.data), len(second.app.data)} == {10, 20}
    assert len(list(user.home.glob("unsaved/*.kvis"))) == 3


def test_saved_or_discarded_work_leaves_no_autosave(user, another, tmp_path):
    user.stroke((0, 1))
    autosave(user)
    save(user, tmp_path / "a.kvis")
    user.until(lambda: not user.window.recovery.path.exists())
    user.stroke((0, 1))
    autosave(user)
    user.keys("Ctrl+Q")
    assert isinstance(user.open_dialog, QMessageBox)
    user.answer("Discard")
    assert not list(user.home.glob("unsaved/*"))


def test_an_interrupted_window_leaves_its_work_until_it_is_discarded(user, another):
    user.stroke((0, 1))
    user.window.shut_down(keep_work=True)
    another().window.close()  # without an answer
    heir = another()
    heir.push(heir.window.recovery.discard)
    heir.answer("Discard")
    assert not list(user.home.glob("unsaved/*.kvis"))


def more_noise(user):
    user.type(user.window.sidebar.data.recipe.fields["noise"].entry, "0.3")


@pytest.mark.parametrize(
    "replace_points",
    [lambda user: user.push(user.window.sidebar.data.presets["circles"]), more_noise],
    ids=["preset", "recipe"],
)
def test_points_from_a_preset_are_not_saved_over_the_project(user, tmp_path, replace_points):
    user.stroke((0, 1))
    save(user, tmp_path / "a.kvis")
    before = (tmp_path / "a.kvis").read_bytes()
    replace_points(user)
    assert "a.kvis" not in user.window.windowTitle()
    save(user, tmp_path / "b.kvis")
    assert (tmp_path / "a.kvis").read_bytes() == before
    user.keys("Ctrl+Z")
    assert (user.window.projects.name, user.window.isWindowModified()) == ("a.kvis", False)


def network_at(user, epoch):
    """Finished, and then stepped on, so that training afresh would not give it."""
    user.window.sidebar.model.choices["mlp"].trigger()
    user.type(user.window.sidebar.model.rare.fields["epochs"].entry, str(epoch - 1))
    transport = user.window.transport
    for command in (transport.reset, transport.play, transport.step):
        user.push(command)
        user.settle()
    assert user.app.engine.snapshot.progress.step == epoch
    return model_on_show(user)


def model_on_show(user):
    snapshot = user.settle()
    return snapshot.progress.step, snapshot.fitted.scores(user.app.data.X).tolist()


def test_undo_brings_back_the_saved_network(user, tmp_path):
    saved = network_at(user, 4)
    save(user, tmp_path / "a.kvis")
    for _ in range(2):
        user.stroke((0, 1))
        user.settle()
        user.push(user.window.transport.step)
        assert model_on_show(user)[0] > saved[0]
        user.keys("Ctrl+Z")
        assert model_on_show(user) == saved
        assert not user.window.isWindowModified()


def test_undo_and_redo_of_an_open_bring_back_the_model_and_the_panes(user, wine, tmp_path):
    def state():
        model, layout = model_on_show(user), user.panes.arrangement()
        return model, layout.panes, layout.viewpoint.plane.columns, user.window.isWindowModified()

    save(user, tmp_path / "a.kvis")
    user.pick(user.panes.input.slicer.across, "proline")
    network_at(user, 4)
    user.panes.reveal(user.panes.views["confusion"])
    before = state()
    user.open(tmp_path / "a.kvis")
    user.answer("Discard")
    user.panes.reveal(user.panes.views["roc"])
    after = state()
    assert all(old != new for old, new in zip(before, after, strict=True))
    user.keys("Ctrl+Z")
    assert state() == before
    user.keys("Ctrl+Shift+Z")
    assert state() == after


@pytest.mark.parametrize("saved_since", [False, True])
def test_recovered_work_is_named_and_goes_back_to_its_project(user, another, tmp_path, saved_since):
    path = tmp_path / "thesis.kvis"
    save(user, path)
    user.stroke((0, 1))
    user.window.shut_down(keep_work=True)
    if saved_since:
        os.utime(path, (time.time() + 60,) * 2)
    heir = another()
    assert "unsaved work on “thesis.kvis”" in heir.window.recovery.question.text
    heir.push(heir.window.recovery.recover)
    heir.settle()
    assert heir.window.isWindowModified()
    assert heir.app.document.storage.path == (None if saved_since else path)
