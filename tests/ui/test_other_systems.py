"""What macOS and Windows do to a window, played by stand-ins on any system."""

import sys
from importlib.metadata import distribution
from pathlib import Path

import pytest
from PySide6.QtCore import QStandardPaths, Qt, QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from kvis.ui.app import run
from kvis.ui.window import Window

ROOT = Path(__file__).parents[2]


def press_with_alt(user, digit, text):
    key, alt = Qt.Key(ord(digit)), Qt.KeyboardModifier.AltModifier
    QTest.sendKeyEvent(QTest.KeyAction.Click, user.window.windowHandle(), key, text, alt)


def test_a_field_keeps_the_characters_that_a_mac_types_with_option(user):
    entry, panes = user.window.sidebar.data.recipe.fields["noise"].entry, user.panes
    before = panes.arrangement().panes
    entry.setFocus()
    entry.clear()
    for digit, text in zip("356789", "#[]|{}", strict=True):
        press_with_alt(user, digit, text)
    assert (entry.text(), panes.arrangement().panes) == ("#[]|{}", before)
    entry.setText("0.1")
    press_with_alt(user, "8", "8")  # as on Linux and Windows
    assert "points" in panes.arrangement().panes
    panes.input.setFocus()
    before = panes.arrangement().panes
    press_with_alt(user, "5", "[")
    assert panes.arrangement().panes != before


def test_a_file_from_the_finder_opens_in_the_running_window(qapp):
    project = ROOT / "tests/lab/version-1/drawing-svm.kvis"
    titles = []

    def double_click():
        [window] = [w for w in qapp.topLevelWidgets() if isinstance(w, Window) and w.isVisible()]
        qapp.sendEvent(qapp, QFileOpenEvent(str(project)))
        window.opener.opened.connect(lambda: (titles.append(window.windowTitle()), window.close()))
        QTimer.singleShot(60_000, window, window.close)

    QTimer.singleShot(0, double_click)
    run(None, None, hands_back=True)
    assert titles == ["drawing-svm.kvis[*] – kvis"]


@pytest.mark.slow
@pytest.mark.parametrize("start", [ROOT.anchor, Path(sys.executable).parent, ROOT], ids=str)
def test_dialogs_start_in_documents_unless_the_user_chose_a_folder(
    user, tmp_path, monkeypatch, start
):
    QFileDialog(user.window).setDirectory(str(start))  # Qt remembers it for the next dialog
    monkeypatch.setattr(QStandardPaths, "writableLocation", lambda _: str(tmp_path))
    user.keys("Ctrl+S")
    [suggested] = user.dialog(QFileDialog).selectedFiles()
    assert Path(suggested).parent == (ROOT if start == ROOT else tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the tag of Linux's wheel")
def test_the_readme_states_the_glibc_that_qt_needs():
    tag = distribution("PySide6-Essentials").read_text("WHEEL").split("manylinux_")[1]
    assert "glibc {}.{}".format(*tag.split("_")) in (ROOT / "README.md").read_text("utf-8")
