"""What every view has, and what every view of a picture does."""

from time import perf_counter
from typing import ClassVar, Generic, TypeVar

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QImage, QPainter, QPaintEvent, QResizeEvent, QSinglePointEvent
from PySide6.QtWidgets import QWidget

from kvis.core.arrays import Array
from kvis.lab.player import NO_MODEL
from kvis.plots import Plot
from kvis.plots.marks import LegendEntry, Picture
from kvis.plots.text import caption
from kvis.ui.look import faded
from kvis.ui.tools import nearest
from kvis.ui.views import painting
from kvis.ui.views.pairs import PairPicker
from kvis.ui.widgets import STRETCH, holding, row
from kvis.ui.workbench import Workbench

Shown = TypeVar("Shown", bound=Picture)
_MOST_RINGS = 1500


class View(QWidget):
    changed = Signal()  # its caption or legend may have
    wanted = Signal()  # it asks for a pane
    moved = Signal()  # its camera or its extent has

    def __init__(self, bench: Workbench, name: str, title: str) -> None:
        super().__init__()
        self.bench, self.name, self.title = bench, name, title
        self.group, self.pane = "", 1  # as for a plot
        self.takes: tuple[str, ...] = ("points",)
        self.buttons: list[QAction] = []  # for its pane's header
        self.footer: QWidget | None = None  # controls to go under it
        self.setAccessibleName(title)
        self.setMinimumSize(160, 70)

    @property
    def is_offered(self) -> bool:
        return self.bench.experiment.kind in self.takes

    @property
    def caption(self) -> str:
        return ""

    @property
    def legend(self) -> tuple[LegendEntry, ...]:
        return ()

    def fit(self) -> None:
        """Show everything again, if the view can be moved."""

    def zoom(self, factor: float) -> None:
        """Come closer, if the view can."""


class PictureView(View, Generic[Shown]):
    """The picture is drawn into a layer, so that hovering repaints only what lies over it."""

    # After drawing new results, a view rests for this many times as long as that took.
    rest: ClassVar[float] = 1.0

    def __init__(self, bench: Workbench, plot: Plot) -> None:
        super().__init__(bench, plot.name, plot.title)
        self.group, self.pane, self.takes = plot.group, plot.pane, plot.takes
        self._pair = PairPicker(bench) if plot.of_a_pair else None
        if self._pair:
            self.footer = holding(row(STRETCH, self._pair))
        self.picture: Shown | None = None
        self.stale = False  # the model has failed since this picture
        self.ids: Array = np.empty(0, dtype=np.int64)  # of the points drawn
        self.pixels: Array = np.empty((0, 2))
        self._layer: QImage | None = None
        self._layer_size = self.size()
        self._rested_at = self._painted_at = 0.0
        self._timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self.redraw)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        bench.published.connect(self._follow_snapshot)
        bench.theme_changed.connect(self.redraw)
        bench.pointed.connect(self.update)
        bench.switched.connect(self._forget)
        bench.magnified.connect(self._follow_magnification)

    @property
    def caption(self) -> str:
        if self.stale or not self.picture:
            return ""
        return caption(self.picture.caption, self.picture.advice)

    @property
    def legend(self) -> tuple[LegendEntry, ...]:
        return self.picture.legend if self.picture else ()

    @property
    def area(self) -> tuple[float, float]:
        """In the picture's pixels, which a presentation magnifies."""
        times = self.bench.magnification
        return self.width() / times, self.height() / times

    @property
    def ratio(self) -> float:
        """The screen's pixels for each of the picture's."""
        return self.devicePixelRatioF() * self.bench.magnification

    def position(self, event: QSinglePointEvent) -> Array:
        return np.array([event.position().x(), event.position().y()]) / self.bench.magnification

    @property
    def up_to_date(self) -> bool:
        return not self._timer.isActive() and (self._layer is not None or not self.isVisible())

    def set_footer(self, *parts: QWidget | int | None) -> None:
        self.footer = holding(row(*parts, *filter(None, [self._pair]), gap=6))

    def take(self, picture: Shown) -> None:
        self.picture = picture

    def draw(self, painter: QPainter) -> None:
        raise NotImplementedError

    def draw_over(self, painter: QPainter) -> None:
        """What follows the mouse."""

    def redraw(self) -> None:
        self._timer.stop()
        self._layer = None
        self.update()

    def redraw_soon(self, patience: float = 0.0) -> None:
        """Once it has rested, and no sooner than `patience` seconds after the last drawing."""
        due = max(self._rested_at, self._painted_at + patience)
        wait = max(0, round(1000 * (due - perf_counter())))
        if not self._timer.isActive() or wait < self._timer.remainingTime():
            self._timer.start(wait)

    def repaint_cursor(self) -> None:
        """Unless all is about to be drawn anyway."""
        if not self._timer.isActive():
            self.update()

    def point_at(self, at: Array) -> int | None:
        row = nearest(self.pixels, at)
        return None if row is None else int(self.ids[row])

    def select_at(self, at: Array, event: QSinglePointEvent) -> None:
        """Shift adds to the selection."""
        point, adding = self.point_at(at), event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        kept = self.bench.selection if adding else self.bench.selection[:0]
        self.bench.select(kept if point is None else np.union1d(kept, point))

    def _follow_snapshot(self) -> None:
        snapshot = self.bench.snapshot
        picture = snapshot.pictures.get(self.name)
        self.stale = picture is None and bool(snapshot.trouble)
        if not (picture or self.name in self.bench.request.plots):
            self._layer = None
            return
        if picture is self.picture and picture:  # only the progress is new
            return
        if picture:
            self.take(picture)  # type: ignore[arg-type]
            if self._pair:
                self._pair.refresh()
        self.changed.emit()
        if self.isVisible():
            self.redraw_soon()
        else:
            self._layer = None

    def _forget(self) -> None:
        self.picture, self.stale = None, False
        self.ids, self.pixels = self.ids[:0], self.pixels[:0]
        self.changed.emit()
        self.redraw()

    def _follow_magnification(self) -> None:
        self.resizeEvent(QResizeEvent(self.size(), self.size()))
        self.redraw()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, ratio = self.bench.theme, self.ratio
        layer = self._layer
        if layer is None or (self._layer_size, layer.devicePixelRatio()) != (self.size(), ratio):
            started = perf_counter()
            layer = self._layer = painting.canvas(*self.area, ratio, theme.paper)
            self._layer_size = self.size()
            with QPainter(layer) as painter:
                self.draw(painting.smooth(painter))
            now = self._painted_at = perf_counter()
            self._rested_at = now + self.rest * (now - started)
        with QPainter(self) as painter:
            painter.scale(self.bench.magnification, self.bench.magnification)
            painter.drawImage(0, 0, layer)
            painting.smooth(painter)
            self._draw_rings(painter)
            if self.picture and self.picture.hint and not self.stale:
                self.draw_hint(painter, self.picture.hint)
            elif self.stale and not self.picture:
                self.draw_hint(painter, NO_MODEL)
            self.draw_over(painter)

    def draw_hint(self, painter: QPainter, hint: str) -> None:
        centre = Qt.AlignmentFlag.AlignCenter
        painting.draw_note(painter, hint, QRectF(0, 0, *self.area), centre, self.bench.theme)

    def dim_if_stale(self, painter: QPainter) -> None:
        if self.stale:
            painter.fillRect(self.rect(), faded(self.bench.theme.paper, 0.65))

    def _draw_rings(self, painter: QPainter) -> None:
        accent = self.bench.theme.accent
        if self.bench.experiment.kind == "images":  # which are framed instead
            return
        selected = self.pixels[np.isin(self.ids, self.bench.selection)]
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(painting.pen(accent, 1.0 if len(selected) > 12 else 1.8))
        for x, y in selected[:: 1 + len(selected) // _MOST_RINGS].tolist():
            painter.drawEllipse(QPointF(x, y), 7, 7)
        painter.setPen(painting.pen(accent, 2.4))
        for x, y in self.pixels[self.ids == self.bench.hovered].tolist():
            painter.drawEllipse(QPointF(x, y), 10, 10)

    def leaveEvent(self, event: QEvent) -> None:
        self.bench.hover(None)


def arrow(key: int) -> Array | None:
    """An arrow key as a step to the right and downwards."""
    keys = Qt.Key
    steps = {
        keys.Key_Left: (-1, 0),
        keys.Key_Right: (1, 0),
        keys.Key_Up: (0, -1),
        keys.Key_Down: (0, 1),
    }
    return next((np.array(step) for known, step in steps.items() if known == key), None)
