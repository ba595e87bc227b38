"""A card that stands beside a part of the window and points at it. It blocks nothing."""

from collections.abc import Iterator

from PySide6.QtCore import QEvent, QObject, QPointF, QRect, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPolygonF,
    QRegion,
)
from PySide6.QtWidgets import QLayout, QToolButton, QWidget

from kvis.ui.magnifying import magnify_type
from kvis.ui.state import AppState
from kvis.ui.views import painting
from kvis.ui.widgets import action, button, column, label, row

_TIP, _CORNER, _PADDING, _EDGE = 9, 8, 14, 4  # pixels
_WIDEST, _NARROWEST = 520, 284


class Callout(QWidget):
    closed = Signal()

    def __init__(self, app: AppState, window: QWidget, body: QLayout, width: int) -> None:
        super().__init__(window)
        self._app, self._window, self._width = app, window, width
        self.target: QWidget | None = None
        self._sides: tuple[str, ...] = ()
        self._outline = QPainterPath()
        # Only a native window shows above the 3D canvases, which are native windows too.
        self.setAttribute(Qt.WidgetAttribute.WA_DontCreateNativeAncestors)
        self.setAttribute(Qt.WidgetAttribute.WA_NativeWindow)
        self.title = label(role="figure", wrap=True)
        self.dismiss = action(self, "Close (Esc)", self.end, glyph="ph.x")
        heading = row(self.title, button(self.dismiss, size=14))
        heading.setStretch(0, 1)
        self.setLayout(column(heading, body, gap=4, margin=_TIP + _PADDING))
        # The target has its new place only once the layouts have run.
        self._later = QTimer(self, singleShot=True, interval=0)
        self._later.timeout.connect(self._place)
        self.hide()

    def point_at(self, target: QWidget, *sides: str) -> None:
        """It takes the first side with room, among "left", "right", "above" and "below"."""
        self._watch(target)
        self._sides = sides
        magnify_type(self, self._app.appearance.magnification)
        self._place()

    def end(self) -> None:
        if self.target:
            self._watch(None)
            self.closed.emit()
            self.hide()

    def _watch(self, target: QWidget | None) -> None:
        for part in filter(None, (self.target, self._window)):
            part.removeEventFilter(self)
        self.target = target
        for part in (target, self._window) if target else ():
            part.installEventFilter(self)

    def _places(self, target: QRect) -> Iterator[tuple[str, QRect]]:
        """Beside the target, and inside the window. The last resort is the target's own corner."""
        room = self._window.rect().adjusted(-_EDGE, -_EDGE, _EDGE, _EDGE)  # its margin is clear
        times = self._app.appearance.magnification
        usual, widest = round(self._width * times), round(_WIDEST * times)
        beside = {"left": target.left() - room.left(), "right": room.right() - target.right()}
        for side in self._sides:
            across = max(round(_NARROWEST * times), min(widest, target.width()))
            width = min(usual, beside[side]) if side in beside else across
            box = QRect(0, 0, width, self.heightForWidth(width))
            left = min(target.center().x() - width // 2, room.right() - width)
            top = min(target.top(), room.bottom() - box.height())
            left, top = max(left, room.left()), max(top, room.top())
            corners = {
                "left": (target.left() - width, top),
                "right": (target.right() + 1, top),
                "above": (left, target.top() - box.height()),
                "below": (left, target.bottom() + 1),
            }
            box.moveTo(*corners[side])
            if width >= _NARROWEST and room.contains(box):
                yield side, box
        height = self.heightForWidth(usual)
        top = max(0, min(target.top() + 30, room.bottom() - height))
        yield "", QRect(max(0, target.right() - usual), top, usual, height)

    def _place(self) -> None:
        if not self.target:
            return
        if not self.target.isVisibleTo(self._window):
            self.end()
            return
        self.ensurePolished()
        corner = self.target.mapTo(self._window, self.target.rect().topLeft())
        target = self.target.rect().translated(corner)
        side, box = next(self._places(target))
        self.setGeometry(box)
        target.translate(-box.topLeft())
        self._outline = _outline(QRectF(self.rect()), side, QRectF(target))
        # A native window is opaque, so it is cut to its shape.
        self.setMask(QRegion(self._outline.toFillPolygon().toPolygon()))
        self.show()
        self.raise_()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = self._app.appearance.theme
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.accent_wash))
            painting.smooth(painter).setPen(painting.pen(theme.accent, 3))  # half is cut off
            painter.drawPath(self._outline)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kinds = QEvent.Type
        if event.type() in (kinds.Resize, kinds.Move, kinds.Hide, kinds.LayoutRequest):
            self._later.start()
        elif event.type() == kinds.KeyPress and watched is self._window and _is_escape(event):
            self.end()
            return True
        return False

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and _is_escape(event):
            event.accept()  # or Esc would end a presentation instead
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        focused = self.focusWidget()
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if is_enter and isinstance(focused, QToolButton):
            focused.click()
        else:
            event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        event.accept()


def _is_escape(event: QEvent) -> bool:
    return isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape


def _outline(whole: QRectF, side: str, target: QRectF) -> QPainterPath:
    """The card, with a tip towards the target."""
    card, path = whole.adjusted(_TIP, _TIP, -_TIP, -_TIP), QPainterPath()
    path.addRoundedRect(card, _CORNER, _CORNER)
    if not side:
        return path
    inset = _CORNER + _TIP + 2
    x = min(max(target.center().x(), card.left() + inset), card.right() - inset)
    y = target.top() + 48
    y = min(max(y, card.top() + inset), card.bottom() - inset)
    x, y = {
        "left": (card.right(), y),
        "right": (card.left(), y),
        "above": (x, card.bottom()),
        "below": (x, card.top()),
    }[side]
    steps = (_TIP, 0), (0, _TIP), (-_TIP, 0), (0, -_TIP), (_TIP, 0)
    diamond = QPainterPath()
    diamond.addPolygon(QPolygonF([QPointF(x + across, y + down) for across, down in steps]))
    return path.united(diamond)
