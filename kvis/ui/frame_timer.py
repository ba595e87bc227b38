"""Lets the views draw one at a time, so that the mouse and the keys are heard in between."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer


class FrameTimer(QTimer):
    """Once started, it calls `draw` in the next turn of the event loop that no other view takes."""

    def __init__(self, parent: QObject, taken: QTimer, draw: Callable[[], None]) -> None:
        """`taken` is shared by a window's views, and runs until the turn is over."""
        super().__init__(parent, singleShot=True)
        self._taken, self._draw = taken, draw
        self.timeout.connect(self._take_turn)

    def _take_turn(self) -> None:
        if self._taken.isActive():
            self.start()
        else:
            self._taken.start()
            self._draw()
