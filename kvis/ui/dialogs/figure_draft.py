"""The figure that the export dialog is editing, with its history."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from kvis.project.figure import FigureEdits, FigureStyle


class Draft(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, edits: FigureEdits) -> None:
        super().__init__(parent)
        self._past, self._future = [edits], list[FigureEdits]()
        self._gesture: object = None

    @property
    def edits(self) -> FigureEdits:
        return self._past[-1]

    @property
    def style(self) -> FigureStyle:
        return self.edits.style

    @property
    def in_force(self) -> FigureEdits:
        """An animation is of one model, so the panels wait until the figure is still again."""
        return self.edits if self.edits.motion == "still" else replace(self.edits, panels=())

    @property
    def can_undo(self) -> bool:
        return len(self._past) > 1

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def change(self, gesture: object = None, **fields: Any) -> None:
        """Changes in a row with the same `gesture`, such as typing in one box, undo as one."""
        if (edits := replace(self.edits, **fields)) == self.edits:
            return
        if gesture is not None and gesture is self._gesture:
            self._past.pop()
        self._past.append(edits)
        self._future.clear()
        self._announce(gesture)

    def restyle(self, gesture: object = None, **fields: Any) -> None:
        self.change(gesture, style=replace(self.style, **fields))

    def undo(self) -> None:
        if self.can_undo:
            self._future.append(self._past.pop())
            self._announce(None)

    def redo(self) -> None:
        if self.can_redo:
            self._past.append(self._future.pop())
            self._announce(None)

    def _announce(self, gesture: object) -> None:
        self._gesture = gesture
        self.changed.emit()
