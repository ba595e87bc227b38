"""Random use, and what can go wrong round the app."""

import errno
import os
import threading

import pytest
from PySide6.QtWidgets import QPlainTextEdit

from kvis.core.steps import at_once
from kvis.engine.training import Training
from kvis.project import read_project
from kvis.project.layout import Layout
from tests.lessons.support import saved, small_lesson
from tests.ui.monkey import Monkey

pytestmark = pytest.mark.slow


@pytest.mark.threaded
def test_random_use_raises_nothing_and_ends_on_the_current_picture(user, tmp_path):
    saved(small_lesson(), tmp_path)
    Monkey(user, 0, tmp_path).run(200)


def test_an_unexpected_error_is_logged_and_the_work_survives(user, monkeypatch):
    def fail(self):
        raise ZeroDivisionError("a made-up fault")

    with monkeypatch.context() as patch:
        patch.setattr(Training, "record", fail)
        user.stroke((0, 1), (0.5, 1))
        user.settle()
    drawn = user.app.data
    assert "Error Log" in user.window.banners.trouble.text
    user.window.help.commands[1].trigger()
    log = user.open_dialog.findChild(QPlainTextEdit).toPlainText()
    assert "Traceback" in log
    assert "ZeroDivisionError: a made-up fault" in log
    user.open_dialog.reject()
    user.activate()
    user.stroke((0, -1))
    assert user.settle().progress.state == "converged"
    assert len(user.app.data) > len(drawn) > 200


@pytest.mark.parametrize(("call", "code"), [("fsync", errno.ENOSPC), ("replace", errno.EACCES)])
def test_a_save_that_the_disk_refuses_loses_nothing(user, tmp_path, monkeypatch, call, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    user.keys("Ctrl+S")
    user.choose_file(path := tmp_path / "work.kvis")
    user.settle()
    user.stroke((0, 1), (0.5, 1))
    user.settle()
    with monkeypatch.context() as patch:
        patch.setattr(os, call, refuse)
        user.keys("Ctrl+S")
        user.settle()
    assert os.strerror(code) in user.window.banners.fault.text
    assert user.window.isWindowModified()
    assert [len(read_project(file).experiment.data) for file in tmp_path.iterdir()] == [200]
    user.keys("Ctrl+S")
    user.settle()
    assert len(read_project(path).experiment.data) > 200


@pytest.mark.parametrize("name", ["gone.kvis", "gone.kvislesson", "gone.csv", "gone.png", "gone"])
def test_a_file_that_has_vanished_is_named_and_the_work_stays(user, tmp_path, name):
    before = user.app.experiment
    user.open(tmp_path / name)
    assert name in user.window.banners.fault.text
    assert "unexpected" not in user.window.banners.fault.text
    assert user.app.experiment is before


def test_a_model_with_nothing_to_sweep_still_exports(user):
    user.keys("Ctrl+3")
    user.pick(user.window.sidebar.model.form.fields["kernel"].picker, "Linear")
    user.settle()
    user.keys("Ctrl+E")
    assert user.open_dialog.motion.motion.findData("sweep") == -1


def test_a_camera_that_was_turned_by_key_is_saved(user, tmp_path):
    user.panes.lift.setFocus()
    user.keys("Left", "Up", "Ctrl+S")
    user.choose_file(path := tmp_path / "turned.kvis")
    user.settle()
    assert (
        read_project(path).layout.cameras["lift"]
        == user.panes.lift.camera
        != Layout().camera("lift")
    )


def test_starting_a_job_shows_no_banner_until_the_caller_has_returned(user):
    """The caller may be painting, and a widget that appears meanwhile crashes Qt."""
    may_end = threading.Event()
    user.app.jobs.start("Waiting", at_once(may_end.wait), bool)
    text = user.window.banners.job.text
    user.until(lambda: user.window.banners.job.text == "Waiting")
    may_end.set()
    assert not text
