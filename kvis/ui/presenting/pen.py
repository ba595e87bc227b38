"""A pen that draws over the whole presentation. Its strokes belong to the step, not to the data."""

from functools import partial
from weakref import WeakKeyDictionary

from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPolygonF, QTransform
from PySide6.QtWidgets import QWidget

from kvis.lessons.lesson import Step
from kvis.ui.state import AppState
from kvis.ui.views import painting
from kvis.ui.views.panes import Panes
from kvis.ui.views.scene import SceneView

Strokes = tuple[QPolygonF, ...]  # in shares of the window's width and height
_WIDTH, _RIM = 3.0, 1.4  # pixels, before they are magnified
_OWN_WORK = Step()  # stands for a presentation without a lesson


class Ink(QWidget):
    """It lies over its parent. A 3D view is a window above it, and so paints its own part."""

    changed = Signal()

    def __init__(self, app: AppState, parent: QWidget, panes: Panes) -> None:
        super().__init__(parent)
        self._app, self._parent, self._panes = app, parent, panes
        self._histories = WeakKeyDictionary[Step, dict[bool, list[Strokes]]]()
        self._history: list[Strokes] = [()]  # the last entry is on show
        self._is_down = self._is_drawing = False
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setAccessibleName("Pen strokes")
        parent.installEventFilter(self)
        self.hide()

    @property
    def strokes(self) -> Strokes:
        return self._history[-1]

    @property
    def can_undo(self) -> bool:
        return len(self._history) > 1

    def show_step(self, step: Step | None, *, is_bare: bool) -> None:
        """Without its text a step's pictures lie elsewhere, and so it has other strokes."""
        self._history = self._histories.setdefault(step or _OWN_WORK, {}).setdefault(is_bare, [()])
        self._is_drawing = False
        self._refresh()

    def put_away(self) -> None:
        """A step's strokes wait for the next presentation. The user's own work may change."""
        self._histories.pop(_OWN_WORK, None)
        self._history, self._is_down, self._is_drawing = [()], False, False
        self._refresh()

    def take_up(self, is_down: bool) -> None:
        self._is_down, self._is_drawing = is_down, False
        self._refresh()

    def undo(self) -> None:
        if self.can_undo:
            self._history.pop()
            self._is_drawing = False
            self._refresh()

    def clear(self) -> None:
        if self.strokes:
            self._history.append(())
            self._is_drawing = False
            self._refresh()

    def _refresh(self, changed: QRectF | None = None) -> None:
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents, not self._is_down)
        self.setGeometry(self._parent.rect())
        self.setVisible(self._is_down or bool(self.strokes))
        self.update(changed.toAlignedRect() if changed else self.rect())
        for view in (view for view in self._panes.views.values() if isinstance(view, SceneView)):
            corner = view.mapTo(self._parent, QPoint())
            is_touched = not changed or changed.intersects(view.rect().translated(corner))
            if is_touched and (view.ink or self.strokes):
                view.ink = partial(self._paint_in, view) if self.strokes else None
                view.update()
        self.changed.emit()

    def _paint_in(self, view: SceneView, painter: QPainter) -> None:
        painter.scale(1 / view.magnification, 1 / view.magnification)
        painter.translate(-view.mapTo(self._parent, QPoint()))
        self._paint(painter)

    def _paint(self, painter: QPainter) -> None:
        """With a rim in the paper's colour, so that a stroke shows on any shading."""
        theme, times = self._app.appearance.theme, self._app.appearance.type_magnification
        to_pixels = QTransform.fromScale(self.width(), self.height())
        for colour, width in ((theme.paper, _WIDTH + _RIM), (theme.negative, _WIDTH)):
            painting.smooth(painter).setPen(painting.pen(colour, width * times))
            for stroke in self.strokes:
                painter.drawPolyline(to_pixels.map(stroke))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._paint(painter)

    def _extend(self, at: QPointF) -> None:
        stroke, size = self.strokes[-1], (self.width(), self.height())
        stroke.append(QPointF(at.x() / size[0], at.y() / size[1]))
        last = stroke.at(max(0, stroke.size() - 2))
        reach = (_WIDTH + _RIM) * self._app.appearance.type_magnification
        box = QRectF(QPointF(last.x() * size[0], last.y() * size[1]), at).normalized()
        self._refresh(box.adjusted(-reach, -reach, reach, reach))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._history.append((*self.strokes, QPolygonF()))
            self._is_drawing = True
            for nudge in (0, 0.1):  # Qt draws no line of one point, and a click should leave a dot
                self._extend(event.position() + QPointF(nudge, 0))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._is_drawing:
            self._extend(event.position())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._is_drawing = False

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and self.isVisible():
            self._refresh()
        return False
