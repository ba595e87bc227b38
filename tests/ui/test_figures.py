"""Editing a figure in the export dialog, with the mouse and the keyboard."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QColorDialog
from sklearn.svm import SVC

from kvis.cli import main
from kvis.project.figure import FigureEdits
from kvis.ui.dialogs.figure import FigureDialog
from tests.export.support import SVG, pixels_of, text_of, where

pytestmark = pytest.mark.slow
LEFT, NO_KEY = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class Editor:
    """The dialog is a window of its own, which the driver's mouse does not reach."""

    def __init__(self, user):
        self.user = user
        user.keys("Ctrl+E")
        self.dialog = user.dialog(FigureDialog)
        self.dialog.activateWindow()
        user.until(self.dialog.isActiveWindow)
        self.settle()

    def settle(self):
        self.user.until(lambda: self.dialog.preview.is_current or self.dialog.fault.text())

    def drag(self, widget, *path):
        QApplication.processEvents()
        spots = [widget.mapTo(self.dialog, QPoint(round(x), round(y))) for x, y in path]
        window = self.dialog.windowHandle()
        QTest.mousePress(window, LEFT, NO_KEY, spots[0])
        for spot in spots[1:]:
            QTest.mouseMove(window, spot)
        QTest.mouseRelease(window, LEFT, NO_KEY, spots[-1])

    def click(self, widget):
        self.drag(widget, (8, widget.height() / 2))

    def push(self, action):
        self.click(next(w for w in action.associatedObjects() if w is not self.dialog))

    def tab(self, tab):
        bar = self.dialog.tabs.tabBar()
        self.drag(bar, bar.tabRect(self.dialog.tabs.indexOf(tab)).center().toTuple())
        return tab

    def keys(self, *sequences):
        for sequence in sequences:
            QTest.keySequence(self.dialog.windowHandle(), QKeySequence(sequence))

    def at(self, place):
        """A place of the input space, in the preview's pixels."""
        [target] = self.dialog.renderer.preview.targets
        return self.dialog.preview.to_widget(target.pixel(0, place))

    def save(self, path):
        self.click(self.dialog.save)
        self.user.choose_file(path)
        self.user.settle()
        assert not self.user.window.banners.fault.text
        return path

    def close(self):
        self.click(self.dialog.leave)
        self.user.activate()


def test_a_slide_of_three_values_of_c_is_saved_with_the_project_and_repeated(user, tmp_path):
    editor = Editor(user)
    assert not user.window.isWindowModified()
    user.pick(editor.dialog.form.shape, "Slide")
    panels = editor.tab(editor.dialog.panels)
    user.pick(panels.keys[0], "C")
    user.type(panels.values[0], "0.1, 1, 100")
    editor.settle()
    assert editor.dialog.frameGeometry().width() <= 1280
    assert editor.dialog.frameGeometry().height() <= 720
    assert user.window.isWindowModified()
    text = text_of(editor.save(tmp_path / "slide.svg"))
    X, y = user.app.data.X, user.app.data.y
    counts = [str(SVC(C=C, gamma=1).fit(X, y).n_support_.sum()) for C in (0.1, 1, 100)]
    assert re.findall(r"(\d+) support vectors", text) == counts
    assert re.findall(r"C = ([\d.]+)", text) == ["0.1", "1", "100"]
    assert "Soft-margin SVM" in text
    assert "Gaussian kernel, γ = 1" in text

    slide = pixels_of(Editor(user).save(tmp_path / "slide.png"))
    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "a.kvis")
    user.settle()
    assert not user.window.isWindowModified()
    assert main(["export", str(tmp_path / "a.kvis"), str(tmp_path / "again.png")]) == 0
    assert slide.shape == (1080, 1920, 3)
    assert np.array_equal(pixels_of(tmp_path / "again.png"), slide)


def test_a_column_figure_in_black_and_white_and_its_style_in_another_project(user, tmp_path):
    editor = Editor(user)
    user.pick(editor.dialog.form.shape, "Paper column")
    user.pick(editor.dialog.form.colours, "Black and white")
    text = editor.tab(editor.dialog.text)
    user.type(text.title, "From $5 to $10")
    user.type(text.axes["x₁"], "length")
    user.type(text.classes["A"], "healthy")
    editor.settle()
    editor.click(editor.tab(editor.dialog.marks).switches["margins"])
    editor.tab(editor.dialog.form)
    editor.push(editor.dialog.styles.save)
    user.choose_file(user.home / "styles" / "journal")
    pixels = pixels_of(editor.save(tmp_path / "column.png"))
    assert np.ptp(pixels, axis=2).max() == 0
    with Image.open(tmp_path / "column.png") as image:
        assert image.width / image.info["dpi"][0] * 25.4 == pytest.approx(88, abs=0.1)
    path = Editor(user).save(tmp_path / "column.svg")
    words = text_of(path).splitlines()
    assert {"From $5 to $10", "length", "healthy (−1)", "support vector"} <= {*words}
    assert not {"margin", "x₁"} & {*words}
    styles = (node.get("style") for node in ElementTree.parse(path).iter(SVG + "text"))
    assert min(float(re.search(r"([\d.]+)px", style)[1]) for style in styles) >= 7

    user.window.sidebar.data.presets["circles"].trigger()
    user.settle()
    editor = Editor(user)
    assert editor.dialog.text.title.text() == "Soft-margin SVM"
    user.pick(editor.dialog.styles.picker, "journal")
    words = text_of(editor.save(tmp_path / "circles.svg")).splitlines()
    assert {"Soft-margin SVM", "length"} <= {*words}
    assert "margin" not in words


def test_notes_are_placed_moved_edited_deleted_and_undone(user):
    editor = Editor(user)
    dialog, point = editor.dialog, user.app.data.X[0]
    editor.push(dialog.notes.tools["arrow"])
    editor.drag(dialog.preview, editor.at((0, -1)), editor.at(point) + 2)
    QTest.keyClicks(dialog.focusWidget(), "this one")
    editor.keys("Return")
    editor.settle()
    [arrow] = dialog.draft.edits.notes
    assert (arrow.text, arrow.tip) == ("this one", tuple(point))
    editor.drag(dialog.preview, editor.at((0, -1)), editor.at((1, -1)))
    [moved] = dialog.draft.edits.notes
    assert (moved.place, moved.tip) == (pytest.approx((1, -1), abs=0.03), tuple(point))

    editor.push(dialog.notes.tools["formula"])
    editor.drag(dialog.preview, editor.at((-1, 0.8)))
    QTest.keyClicks(dialog.focusWidget(), r"\frac{2}{")
    user.until(dialog.fault.text)
    assert not dialog.save.isEnabled()
    QTest.keyClicks(dialog.focusWidget(), "w}")
    user.until(dialog.save.isEnabled)
    editor.keys("Return", "Delete")
    assert dialog.draft.edits.notes == (moved,)
    editor.keys("Ctrl+Z")
    assert dialog.draft.edits.notes[1].text == r"\frac{2}{w}"

    user.pick(dialog.form.shape, "Slide")
    editor.settle()
    tip = dialog.preview.to_widget(dialog.renderer.layer.drawn[0].tip)
    assert tip == pytest.approx(editor.at(point))
    kept = dialog.draft.edits
    editor.close()
    assert Editor(user).dialog.draft.edits == kept


def test_undoing_every_edit_leaves_the_project_unchanged(user):
    editor = Editor(user)
    editor.click(editor.tab(editor.dialog.text).swatches[0])
    chooser = user.dialog(QColorDialog)
    chooser.setCurrentColor(QColor("#00AA00"))
    chooser.accept()
    editor.settle()
    green = where(editor.dialog.renderer.preview.pixels[..., :3] / 255, (0, 2 / 3, 0), 0.02)
    assert green.sum() > 1000
    assert user.window.isWindowModified()
    editor.push(editor.dialog.notes.undo)
    editor.close()
    assert user.app.document.storage.figure == FigureEdits()
    assert not user.window.isWindowModified()


def test_wrong_panels_are_refused_and_their_training_can_be_stopped(user):
    editor = Editor(user)
    dialog, panels = editor.dialog, editor.tab(editor.dialog.panels)
    user.pick(panels.keys[0], "C")
    user.type(panels.values[0], "1, -1")
    assert dialog.fault.text().startswith("C must be a number")
    assert not dialog.save.isEnabled()
    user.type(panels.values[0], "1, 2")
    user.until(lambda: dialog.renderer.training)
    job = dialog.renderer.training
    dialog.stop.trigger()
    assert job.cancelled
    assert not dialog.preview.is_current
    editor.push(dialog.stop)
    editor.settle()
    assert len(dialog.renderer.preview.targets) == 2
