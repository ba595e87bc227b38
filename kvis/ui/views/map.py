"""The input plane, where points are drawn."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QResizeEvent, QWheelEvent

from kvis.core.arrays import Array
from kvis.core.palette import shade
from kvis.data.values import ValueSet
from kvis.plots import Plot
from kvis.plots.axes import axis_names, lay_out_map
from kvis.plots.extent import Extent, Graph
from kvis.plots.input_space import points_now
from kvis.plots.items import Item
from kvis.plots.marks import Map
from kvis.plots.text import Label, shortened, text_width
from kvis.plots.verdict import verdict_on
from kvis.ui.canvas2d.view import CanvasView
from kvis.ui.state import AppState
from kvis.ui.style import faded
from kvis.ui.tools import TOOLS, Stroke, pointed_at, snapped
from kvis.ui.views import painting
from kvis.ui.views.base import arrow
from kvis.ui.views.slicer import Slicer
from kvis.ui.views.uncertainty import UncertaintyPicker
from kvis.ui.widgets import STRETCH, action, holding, row

_HOLD_INTERVAL = 90  # milliseconds
# After an edit the boundary usually comes within this time, and both are then painted at once.
_WAIT_FOR_MODEL = 35  # milliseconds


class MapView(CanvasView[Map]):
    """Points are drawn from the document, so they never wait for a slow model."""

    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        self._wanted = self._fitted = Extent(0, 1, 0, 1)
        self._plane = app.plane  # of the picture
        self._stroke: Stroke | None = None
        self._drawing = self._panning = False
        self._cursor: Array | None = None
        self._verdict = ""  # of the model, on the point under the cursor
        self._edit_timer = QTimer(self, interval=_WAIT_FOR_MODEL, singleShot=True)
        self._edit_timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._edit_timer.timeout.connect(self.redraw)
        self._holding = QTimer(self, interval=_HOLD_INTERVAL)
        self._holding.timeout.connect(self._hold)
        self._fitting = action(self, "Fit to data", self.fit, glyph="ph.frame-corners")
        self.buttons = [self._fitting]
        app.edited.connect(self._offer_fitting)
        self.slicer = Slicer(app)
        self.uncertainty = UncertaintyPicker(app)
        self.footer = holding(row(self.slicer, STRETCH, self.uncertainty))
        app.edited.connect(self._follow_edit)
        app.dragged.connect(self._follow_edit)
        app.refit_wanted.connect(self.fit)
        app.pointer.pen_changed.connect(self._follow_pen)
        self._follow_pen()
        self.fit()

    @property
    def up_to_date(self) -> bool:
        return super().up_to_date and not self._edit_timer.isActive()

    @property
    def graph(self) -> Graph:
        plane = self.app.plane
        return Graph.of_map(self.area, self._wanted, plane.equal_axes, plane.levels[1])

    @property
    def wanted_extent(self) -> Extent:
        """What was asked for. The pane's shape widens it."""
        return self._wanted

    def fit(self) -> None:
        self._fitted = self.app.plane.around(self.app.data, 0.1)
        self.show_extent(self._fitted)

    def _offer_fitting(self) -> None:
        """Only once the view or the points have moved."""
        self._fitting.setVisible(self._wanted != self._fitted or self.app.experiment.touched)

    def zoom(self, factor: float, about: Array | None = None) -> None:
        place = None if about is None else self.graph.to_places(about)
        self.show_extent(self.graph.extent.zoomed(factor, place))

    def _pan(self, pixels: Array) -> None:
        shift = self.graph.to_places(np.zeros(2)) - self.graph.to_places(pixels)
        self.show_extent(self.graph.extent.shifted(shift))

    def show_extent(self, extent: Extent) -> None:
        self._wanted = extent
        self._offer_fitting()
        self.app.engine.look(extent=self.graph.extent)
        if self._stroke:
            self._stroke.graph = self.graph
        self.moved.emit()
        self.redraw()

    def take(self, picture: Map) -> None:
        assert self.result
        self.picture, self._plane = picture, self.result.request.viewpoint.plane or self._plane
        self.uncertainty.follow(picture)
        if not self._stroke:
            self._ask_for_verdict()

    def receive(self) -> None:
        result = self.result
        super().receive()
        if self._stroke and self.result is not result:
            self.repaint()  # at once, or it would reach the screen only with the slower views

    def _follow_edit(self) -> None:
        if self._stroke and not self._drawing:  # such as undo, by key, in mid-stroke
            self._end_stroke()
        if not self._edit_timer.isActive():
            self._edit_timer.start()

    def redraw(self) -> None:
        self._edit_timer.stop()
        super().redraw()

    def _repaint_cursor(self) -> None:
        if not self._edit_timer.isActive():  # or else all is about to be painted anyway
            self.update()

    @contextmanager
    def _own_edit(self) -> Iterator[None]:
        self._drawing = True
        try:
            with self.app.notices.warning():
                yield
        finally:
            self._drawing = False

    def _follow_pen(self) -> None:
        shapes = Qt.CursorShape
        special = {"pan": shapes.OpenHandCursor, "move": shapes.ArrowCursor}
        self.setCursor(special.get(self.app.pointer.pen.tool, shapes.CrossCursor))
        self.update()

    def lay_out(self) -> list[Item]:
        graph, experiment, plane = self.graph, self.app.experiment, self.app.plane
        picture = self.picture if self._plane is plane else None
        known = picture.points if picture and not self.is_dimmed else None
        points = points_now(experiment.data, experiment.held_out, plane, known)
        if picture:
            picture = replace(picture, points=points, notes=() if self.is_dimmed else picture.notes)
        else:
            picture = Map(extent=graph.extent, axes=plane.axes, equal_axes=True, points=points)
            picture = replace(picture, levels=plane.levels)
        return lay_out_map(picture, graph, dimmed=self.is_dimmed)

    def draw_hint(self, painter: QPainter) -> None:
        place = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop
        painting.draw_note(painter, self.hint, QRectF(*self.graph.box), place, self.theme)

    def draw_over(self, painter: QPainter) -> None:
        graph, theme, pen = self.graph, self.theme, self.app.pointer.pen
        painter.setClipRect(QRectF(*graph.box))
        if self._stroke and self._stroke.lasso:
            painter.setPen(painting.pen(theme.accent, 1.2))
            painter.setBrush(faded(theme.accent, 0.1))
            painter.drawPolygon(painting.polygon(np.array(self._stroke.lasso)))
        if self._cursor is None or not graph.holds(self._cursor):
            return
        if TOOLS[pen.tool].is_round and not self._panning:
            colour = theme.colour("ink" if pen.tool == "erase" else self._pen_paint)
            painter.setPen(painting.pen(colour, 1.4))
            painter.setBrush(faded(colour, 0.12))
            painter.drawEllipse(QPointF(*self._cursor), pen.radius, pen.radius)
        painter.setClipping(False)
        self._draw_readout(painter)

    @property
    def _pen_paint(self) -> int | str:
        app, data = self.app, self.app.data
        if app.plane.has_heights:
            return "accent"
        if isinstance(data, ValueSet):
            return shade(float(data.shares(np.array(app.target))))
        return app.pointer.pen.label

    def _draw_readout(self, painter: QPainter) -> None:
        """In the row of the x axis's name, where it covers no point. A long one takes the row."""
        graph, text, (width, _) = self.graph, self.readout, self.area
        name = _x_name(graph, self.app.plane.axes[0])
        needed, taken = (text_width(words, name.size) for words in (text, name.text))
        if needed + 24 > name.x - taken / 2:
            painter.fillRect(QRectF(0, name.y - 9, width, 20), QColor(self.theme.paper))
        line = replace(name, x=12, text=text, align="left", room=width - 24)
        painting.draw_label(painter, line, self.theme)

    @property
    def readout(self) -> str:
        """What is under the cursor, and what the model last said of it."""
        if self._cursor is None:
            return ""
        plane, graph = self.app.plane, self.graph
        point, row = pointed_at(self.app, graph, self._cursor)
        is_near = row is None and not plane.columns and plane.has_steps  # and not on the plane
        place = graph.to_places(self._cursor) if is_near else plane.flatten(point)
        if plane.has_heights:
            own = snapped(self.app, graph, graph.to_places(self._cursor))[1]
            place[1] = own if row is None else self.app.data.targets[row]
        texts = graph.describe(place[: 1 if plane.is_line and not plane.has_heights else 2])
        for axis, column in enumerate(plane.columns):
            if column in plane.categories.texts:
                texts[axis] = shortened(plane.levels[axis][int(place[axis])])
        where = f"({', '.join(texts)})"
        return where if self._stroke else f"{where}   {self._verdict}".rstrip()

    def _ask_for_verdict(self) -> None:
        app, context = self.app, self.app.engine.snapshot.context
        context = context.pinned if context and self.group else context
        if not (context and context.fitted) or context.data.origin != app.data.origin:
            self._verdict = ""
        elif self._cursor is not None:
            point, row = pointed_at(app, self.graph, self._cursor)
            whose = app.plane.whose(app.data, row)
            if row is not None:
                point = context.fitted.with_blanks(point, app.data.blanks[row])
            work = partial(verdict_on, context.fitted, context.data, point, whose)
            app.jobs.query(self, work, self._show_verdict)

    def _hover(self, at: Array, *, is_pressed: bool) -> None:
        """The probe takes the hovered point, but where all is in view it can go anywhere."""
        is_probe = self.app.pointer.pen.tool == "probe"
        finds_points = bool(self.app.plane.note) if is_probe else not is_pressed
        self.app.pointer.hover(self.point_at(at) if finds_points else None)

    def _show_verdict(self, verdict: str) -> None:
        self._verdict = verdict
        self._repaint_cursor()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._cursor = at = self.position(event)
        stroke = TOOLS[self.app.pointer.pen.tool].stroke
        if self._stroke or self._panning or not self.graph.holds(at):
            return
        if event.button() != Qt.MouseButton.LeftButton or stroke is None:
            self._panning = True
            return
        adding = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        self._hover(at, is_pressed=True)
        with self._own_edit():
            self._stroke = stroke(self.app, self.graph, at, adding)
        self._holding.start()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = self.position(event)
        if self._panning and self._cursor is not None:
            self._pan(at - self._cursor)
        elif self._stroke:
            self._holding.start()
            self._hover(at, is_pressed=True)
            with self._own_edit():
                self._stroke.drag(at)
        else:
            self._hover(at, is_pressed=False)
        self._cursor = at
        if not self._stroke:
            self._ask_for_verdict()
        self._repaint_cursor()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not event.buttons():
            self._end_stroke()

    def _end_stroke(self) -> None:
        if self._stroke:
            self._verdict = ""  # it is of the place where the stroke began
        self._stroke, self._panning = None, False
        self._holding.stop()
        self._ask_for_verdict()
        self.update()

    def _hold(self) -> None:
        if self._stroke:
            with self._own_edit():
                self._stroke.hold()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(1.0015 ** event.angleDelta().y(), self.position(event))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Arrows nudge the selection, or else pan."""
        step, app = arrow(event.key()), self.app
        if step is None:
            super().keyPressEvent(event)
        elif len(rows := app.selected_rows):
            graph = self.graph
            pixel = graph.extent.size / (graph.width, graph.height)
            size = graph.steps if app.pointer.pen.snap else 2 * pixel
            size = np.where([bool(names) for names in app.plane.levels], 1, size)
            with app.notices.warning():
                places = app.plane.unspread(app.data, rows) + step * (1, -1) * size
                data = app.plane.with_moved(app.data, rows, places)
                app.edit_data(data, "Move", app.pointer.selection)
        else:
            self._pan(-30 * step)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        if not self._panning:
            self._cursor = None
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.show_extent(self._wanted)


@lru_cache(maxsize=4)
def _x_name(graph: Graph, name: str) -> Label:
    label = axis_names(graph, name)[0]
    assert isinstance(label, Label)
    return label
