"""The Help menu's commands, and the log of unexpected errors that one of them shows."""

import logging
import platform
from contextlib import suppress
from functools import partial
from logging.handlers import RotatingFileHandler
from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QGuiApplication, QTextCursor
from PySide6.QtWidgets import QMessageBox, QPlainTextEdit, QWidget

from kvis import __version__
from kvis.ui.dialogs.base import Dialog
from kvis.ui.state import AppState
from kvis.ui.widgets import action, column, label

_LOG_BYTES = 500_000
_MOUSE = """\
Input space
    Drag: use the tool.  Right or middle drag: pan.  Wheel: zoom.
    With Move, Shift adds to the selection, and arrow keys nudge it.

Feature space and decision surface
    Drag or arrow keys: turn.  Right or Shift drag: pan.  Wheel: zoom.
    Click: select a point.  Double-click: reset the camera.

ROC and precision-recall curves
    Drag, or Left and Right: move the threshold.  Home: reset it.

Without a mouse
    N adds a point: type its coordinates and class, with Tab between them.
    Alt+8 shows the table of points, where typing moves one.

Every key stands beside its command in the menus."""


class _Log(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """Ignore a failure to write the log: the banner shows the error anyway."""


class Help(QObject):
    def __init__(self, app: AppState, window: QWidget, log: Path) -> None:
        super().__init__(window)
        self._app, self._window, self.path = app, window, log
        self._log = _Log(log, "a", _LOG_BYTES, 1, "utf-8", delay=True, errors="replace")
        system = f"kvis {__version__}, Python {platform.python_version()}, {platform.system()}"
        self._log.setFormatter(logging.Formatter(f"\n%(asctime)s  {system}"))
        logging.getLogger("kvis").addHandler(self._log)
        self.commands = [
            action(self, "&Mouse and Keys", partial(self._inform, _MOUSE), "F1"),
            action(self, "&Error Log", self._show_log),
            action(self, "&About kvis", partial(self._inform, f"kvis {__version__}")),
        ]

    def close(self) -> None:
        logging.getLogger("kvis").removeHandler(self._log)
        with suppress(OSError):
            self._log.close()

    def _inform(self, text: str) -> None:
        box = QMessageBox(QMessageBox.Icon.NoIcon, "kvis", text, parent=self._window)
        box.addButton(QMessageBox.StandardButton.Ok)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()

    def _show_log(self) -> None:
        if not self.path.is_file():
            self._app.notices.tell("No error has been logged.")
            return
        dialog = Dialog(self._window, self._app, "Error Log", "Close")
        text = QPlainTextEdit(self.path.read_text("utf-8", "replace").strip(), readOnly=True)
        text.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        text.moveCursor(QTextCursor.MoveOperation.End)
        text.moveCursor(QTextCursor.MoveOperation.StartOfLine)
        dialog.add_button("&Copy", lambda: QGuiApplication.clipboard().setText(text.toPlainText()))
        dialog.set_body(column(label(str(self.path), "muted", wrap=True), text, gap=8))
        dialog.resize(820, 480)
        dialog.open()
