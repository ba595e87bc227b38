"""Works the real window as a user does: by mouse and keyboard, reading pixels and text."""

import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QImage, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMessageBox,
    QToolButton,
)

from kvis.engine.experiment import Experiment
from kvis.engine.worker import Worker
from kvis.ui.window import Window
from tests.engine.support import InlineWorker

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
NO_KEY = Qt.KeyboardModifier.NoModifier
slow = partial(pytest.param, marks=pytest.mark.slow)  # for one case of a test


def pixels(picture):
    image = picture.toImage().convertToFormat(QImage.Format.Format_RGBX8888)
    return (
        np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)
    )


class Driver:
    def __init__(self, size=(1280, 720), home=None, threaded=False):
        """Unless it is `threaded`, the engine works only while the test waits in `until`."""
        self._scratch = TemporaryDirectory()
        self.home = home or Path(self._scratch.name)
        self.window = Window(
            Experiment.opening(), self.home, make_worker=Worker if threaded else InlineWorker
        )
        self.app, self.panes = self.window.app, self.window.panes
        self.window.setGeometry(0, 0, *size)
        self.window.show()
        self.activate()
        self.settle()

    def close(self, keep_work=False):
        for dialog in self.window.findChildren(QDialog):
            dialog.close()
        self.window.shut_down(keep_work=keep_work)
        self._scratch.cleanup()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def activate(self):
        """What a window manager does when a dialog has closed."""
        if self.window.isVisible() and not self.open_dialog:
            self.window.activateWindow()
            self.until(
                lambda: self.window.isActiveWindow() or self.open_dialog or self.window.isHidden()
            )

    @property
    def open_dialog(self):
        return next((d for d in self.window.findChildren(QDialog) if d.isVisible()), None)

    def until(self, condition, seconds=90):
        deadline = time.monotonic() + seconds
        while True:
            QApplication.processEvents()
            if result := condition():
                return result
            assert time.monotonic() < deadline, "the window never got there"
            if not (
                isinstance(self.app.engine.worker, InlineWorker) and self.app.engine.worker.pump()
            ):
                time.sleep(0.002)

    def settle(self):
        app = self.app
        self.until(
            lambda: (
                app.engine.answered
                and app.engine.snapshot.settled
                and not app.jobs.running
                and all(view.up_to_date for view in self.panes.pictures)
            )
        )
        return app.engine.snapshot

    def look(self, widget):
        """What the screen shows there, which `grab` would not prove."""
        for _ in range(8):  # the views draw in turns, and each shows its frame two turns later
            QApplication.processEvents()
        corner = widget.mapTo(self.window, QPoint())
        area = corner.x(), corner.y(), widget.width(), widget.height()
        return pixels(self.window.screen().grabWindow(self.window.winId(), *area))

    def _send(self, send, widget, at, *buttons):
        point = widget.rect().center() if at is None else QPoint(*np.round(at).astype(int).tolist())
        send(self.window.windowHandle(), *buttons, widget.mapTo(self.window, point))

    def move(self, widget, at):
        self._send(QTest.mouseMove, widget, at)

    def press(self, widget, at=None, button=LEFT, held=NO_KEY):
        self.move(widget, at)
        self._send(QTest.mousePress, widget, at, button, held)

    def release(self, widget, at=None, button=LEFT):
        self._send(QTest.mouseRelease, widget, at, button, NO_KEY)

    def drag(self, widget, path, button=LEFT, held=NO_KEY):
        self.press(widget, path[0], button, held)
        for at in path[1:]:
            self.move(widget, at)
        self.release(widget, path[-1], button)

    def click(self, widget, at=None):
        self.drag(widget, [at])

    def push(self, action):
        """Click the button of this action."""
        QApplication.processEvents()
        buttons = self.window.findChildren(QToolButton)
        self.click(next(b for b in buttons if b.defaultAction() is action and b.isVisible()))

    def keys(self, *sequences):
        for sequence in sequences:
            QTest.keySequence(self.window.windowHandle(), QKeySequence(sequence))

    def type(self, entry, text):
        entry.setFocus()
        entry.selectAll()
        QTest.keyClicks(entry, text)
        QTest.keyClick(entry, Qt.Key.Key_Return)

    def pick(self, picker, text):
        index = picker.findText(text, Qt.MatchFlag.MatchStartsWith)
        assert index >= 0, text
        picker.setCurrentIndex(index)
        picker.activated.emit(index)

    def at(self, *places):
        """Pixels of the input view."""
        return self.panes.input.graph.to_pixels(np.array(places, dtype=float))

    def stroke(self, *places, **options):
        self.drag(self.panes.input, self.at(*places), **options)

    def dialog(self, kind):
        return self.until(
            lambda: next((d for d in self.window.findChildren(kind) if d.isVisible()), None)
        )

    def choose_file(self, path: Path):
        dialog = self.dialog(QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.activate()

    def answer(self, button):
        """The question about unsaved work: Save, Discard or Cancel."""
        question = self.dialog(QMessageBox)
        question.button(getattr(QMessageBox.StandardButton, button)).click()
        self.activate()

    def open(self, path):
        """As the command line does. The dialog, if the file brings one."""
        self.window.opener.open_path(path)
        self.settle()
        return self.open_dialog

    def confirm(self, dialog):
        self.until(dialog.confirm.isEnabled)
        dialog.confirm.click()
        self.activate()
        return self.settle()

    @property
    def results(self):
        return {row.label: row.text for row in self.window.sidebar.result.rows}
