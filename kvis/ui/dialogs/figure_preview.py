"""The export dialog's picture, in which notes are placed and moved with the mouse."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QWidget

from kvis.core.arrays import Array
from kvis.core.palette import LIGHT, Theme
from kvis.export.targets import placed, with_text_at
from kvis.project.figure import Note
from kvis.ui.dialogs.figure_notes import NoteBar
from kvis.ui.dialogs.figure_rendering import Renderer
from kvis.ui.state import AppState
from kvis.ui.views import painting

if TYPE_CHECKING:
    from kvis.export.notes import Drawn

_CHEQUER, _GRIP = 10, 7  # pixels
_FIRST_TEXT = {"text": "Text", "formula": "f(x) = 0", "arrow": ""}
_FIRST_ARROW = np.array([36, -30])  # from the tip of one that is placed by a click, to its start
_NUDGES = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


@dataclass(eq=False)
class _Drag:
    """In the page's logical pixels."""

    start: Array
    middle: Array
    tip: Array | None
    moves: tuple[bool, bool]  # the text, and the tip
    is_new: bool = False
    has_moved: bool = field(default=False, init=False)


class PreviewView(QWidget):
    resized = Signal()

    def __init__(self, app: AppState, renderer: Renderer, bar: NoteBar) -> None:
        super().__init__()
        self._app, self._renderer, self._bar = app, renderer, bar
        self._drag: _Drag | None = None
        self.setMinimumSize(420, 260)
        self.setAccessibleName("Preview")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setMouseTracking(True)
        renderer.changed.connect(self.update)
        bar.changed.connect(self.update)

    @property
    def is_current(self) -> bool:
        return self._renderer.is_current

    @property
    def image(self) -> QImage:
        """The page with its notes."""
        preview, layer = self._renderer.preview, self._renderer.layer
        if not (preview and layer):
            return QImage()
        image = _image(preview.pixels).convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
        with QPainter(image) as painter:
            painter.drawImage(0, 0, _image(layer.pixels))
        return image

    def area_for(self, pixels: tuple[float, float]) -> QRectF:
        """Where a page of this shape is shown."""
        size = QSizeF(*pixels).scaled(QSizeF(self.size()), Qt.AspectRatioMode.KeepAspectRatio)
        width, height = max(1, int(size.width())), max(1, int(size.height()))
        return QRectF((self.width() - width) // 2, (self.height() - height) // 2, width, height)

    @property
    def _mapping(self) -> tuple[Array, float]:
        """The page's corner in this widget, and the pixels here for each of its logical ones."""
        assert self._renderer.preview
        page = self._renderer.preview.page
        area = self.area_for(page.size.pixels)
        return np.array([area.left(), area.top()]), area.width() / page.area[0]

    def to_widget(self, pixel: Array) -> Array:
        corner, scale = self._mapping
        return corner + pixel * scale

    def _on_page(self, event: QMouseEvent) -> Array:
        assert self._renderer.preview
        corner, scale = self._mapping
        pixel = (np.array([event.position().x(), event.position().y()]) - corner) / scale
        return pixel.clip(0, self._renderer.preview.page.area)

    def _drawn(self, index: int | None) -> "Drawn | None":
        layer = self._renderer.layer
        return next((one for one in layer.drawn if one.index == index), None) if layer else None

    def _grabbed(self, pixel: Array) -> "tuple[Drawn, tuple[bool, bool]] | None":
        """The topmost note there, and which of its text and its tip a drag would move."""
        layer, reach = self._renderer.layer, _GRIP / self._mapping[1]
        for one in reversed(layer.drawn if layer and self.is_current else ()):
            if one.tip is not None and np.hypot(*(pixel - one.tip)) < reach:
                return one, (False, True)
            if (np.abs(pixel - one.middle) < np.maximum(np.divide(one.box[2:], 2), reach)).all():
                return one, (True, False)
            if one.tip is not None:
                way = one.tip - one.middle
                share = np.clip((pixel - one.middle) @ way / max(1e-9, way @ way), 0, 1)
                if np.hypot(*(one.middle + share * way - pixel)) < reach:
                    return one, (True, True)
        return None

    def _placed(self, note: Note, middle: Array, tip: Array | None) -> Note:
        """Without `tip`, an arrow's stays where it is."""
        assert self._renderer.preview
        targets = self._renderer.preview.targets
        if tip is None:
            return with_text_at(note, targets, middle)
        return placed(note, targets, middle, tip)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or not self._renderer.is_page_current:
            return
        pixel, bar = self._on_page(event), self._bar
        if kind := bar.tool:
            tip = pixel if kind == "arrow" else None
            self._drag = _Drag(pixel, pixel, tip, (tip is None, True), is_new=True)
            middle = pixel if tip is None else pixel + _FIRST_ARROW
            bar.add(self._placed(Note(kind, _FIRST_TEXT[kind], "", ()), middle, tip), self._drag)
        elif found := self._grabbed(pixel):
            self._drag = _Drag(pixel, found[0].middle, found[0].tip, found[1])
            bar.select(found[0].index)
        else:
            bar.select(None)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._renderer.is_page_current:
            return
        pixel, drag, note = self._on_page(event), self._drag, self._bar.note
        if not (drag and note):
            shapes = Qt.CursorShape
            shape = shapes.SizeAllCursor if self._grabbed(pixel) else shapes.ArrowCursor
            self.setCursor(shapes.CrossCursor if self._bar.tool else shape)
            return
        shift = pixel - drag.start
        drag.has_moved |= bool(np.hypot(*shift) * self._mapping[1] > 3)  # less is a shaky click
        if drag.has_moved:
            tip = drag.tip + shift if drag.tip is not None and drag.moves[1] else None
            self._bar.put(self._placed(note, drag.middle + shift * drag.moves[0], tip), drag)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag = self._drag, None
        if drag and drag.is_new:
            self._bar.edit_text()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        if self._bar.note:
            self._bar.edit_text()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        note, drawn, key = self._bar.note, self._drawn(self._bar.selected), Qt.Key(event.key())
        if note and key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self._bar.remove()
        elif note and drawn and key in _NUDGES:
            self._bar.put(self._placed(note, drawn.middle + _NUDGES[key], None), self)
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.resized.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        preview, theme = self._renderer.preview, self._app.appearance.theme
        if not preview:
            return
        area, page = self.area_for(preview.page.size.pixels), preview.page
        with QPainter(self) as painter:
            painter.setClipRect(area)
            painter.fillRect(area, QColor(page.theme.paper))
            for y in range(self.height() // _CHEQUER + 1 if page.transparent else 0):
                for x in range(y % 2, self.width() // _CHEQUER + 1, 2):
                    square = x * _CHEQUER, y * _CHEQUER, _CHEQUER, _CHEQUER
                    painter.fillRect(*square, QColor(page.theme.rule))
            painting.smooth(painter).setOpacity(1 if self._renderer.is_page_current else 0.6)
            painter.drawImage(area, self.image)
            painter.setOpacity(1)
            painter.setPen(painting.pen(theme.rule, 2))
            painter.drawRect(area)
            if drawn := self._drawn(self._bar.selected):
                self._draw_handles(
                    painter, drawn, LIGHT if page.theme.is_monochrome else page.theme
                )

    def _draw_handles(self, painter: QPainter, drawn: "Drawn", theme: Theme) -> None:
        painter.setPen(painting.pen(theme.accent, 1.5))
        corner, size = np.array(drawn.box[:2]), np.array(drawn.box[2:])
        if size.any():
            start, end = (QPointF(*self.to_widget(at).tolist()) for at in (corner, corner + size))
            painter.drawRoundedRect(QRectF(start, end), 3, 3)
        for end_place in (None if size.any() else corner, drawn.tip):
            if end_place is not None:
                painter.drawEllipse(QPointF(*self.to_widget(end_place).tolist()), 4.5, 4.5)


def _image(pixels: Array) -> QImage:
    """A view of the array, which must outlive it."""
    height, width, _ = pixels.shape
    return QImage(pixels.data, width, height, 4 * width, QImage.Format.Format_RGBA8888)
