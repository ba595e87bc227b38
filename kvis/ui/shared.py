"""Small pieces of state that many widgets follow. `AppState` holds one of each."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.palette import LIGHT, Theme


@dataclass(frozen=True)
class Pen:
    tool: str = "brush"
    label: int = 0
    value: float = 1.0  # in place of the label, for regression
    radius: int = 22  # pixels
    snap: bool = False


class Pointer(QObject):
    """The drawing tool, and the ids of the hovered point and of the selected ones."""

    pen_changed = Signal()
    selected = Signal()
    pointed = Signal()  # the hovered point or the selection has changed

    pen = Pen()
    hovered: int | None = None
    selection: Array = np.empty(0, dtype=np.int64)
    can_select = True
    _drawing_tool: str | None = None  # while Move stands in for it

    def set_pen(self, **changes: Any) -> None:
        if "tool" in changes:
            self._drawing_tool = None
        self.pen = replace(self.pen, **changes)
        self.pen_changed.emit()

    def suit_tool(self, *, is_drawing: bool) -> None:
        """A user's own data gets Move, so that a stray click adds no point to it."""
        if self.pen.tool != "probe":  # which changes nothing
            tool = self._drawing_tool or self.pen.tool
            self.set_pen(tool=tool if is_drawing else "move")
            self._drawing_tool = None if is_drawing else tool

    def hover(self, point: int | None) -> None:
        if point != self.hovered:
            self.hovered = point
            self.pointed.emit()

    def select(self, ids: Array | None) -> None:
        ids = self.selection[:0] if ids is None or not self.can_select else ids
        if not np.array_equal(ids, self.selection):
            self.selection = ids
            self.selected.emit()
            self.pointed.emit()


class Appearance(QObject):
    theme_changed = Signal()
    magnified = Signal()

    theme = LIGHT
    magnification = 1.0  # of the pictures, for a presentation
    type_magnification = 1.0  # of the text and the controls round them

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        self.theme_changed.emit()

    def magnify(self, times: float, type_times: float | None = None) -> None:
        if (both := (times, type_times or times)) != (self.magnification, self.type_magnification):
            self.magnification, self.type_magnification = both
            self.magnified.emit()


class Notices(QObject):
    posted = Signal(str, bool)  # a sentence for the banner, and whether it reports a fault
    explained = Signal(str)  # a sentence about the views on show

    def tell(self, sentence: str) -> None:
        self.posted.emit(sentence, False)

    def warn(self, sentence: str) -> None:
        self.posted.emit(sentence, True)

    @contextmanager
    def warning(self) -> Iterator[None]:
        """Shows a `KvisError` that is raised inside the block as a warning."""
        try:
            yield
        except KvisError as error:
            self.warn(str(error))
