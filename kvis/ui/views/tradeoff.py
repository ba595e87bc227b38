"""The ROC and precision-recall curves, on which the user moves the threshold."""

from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.steps import at_once
from kvis.engine.experiment import Experiment
from kvis.plots import Plot, items_of
from kvis.plots.extent import Graph
from kvis.plots.items import Axes, Item
from kvis.plots.marks import Line
from kvis.plots.shapes import circle
from kvis.plots.threshold import THRESHOLDS, threshold_for
from kvis.plots.tradeoffs import HANDLE_RADIUS, Tradeoff
from kvis.ui.canvas2d.view import CanvasView
from kvis.ui.state import AppState
from kvis.ui.views.items import draw_items
from kvis.ui.widgets import STRETCH, FittedEntry, action, button, holding, label, row

_REACH = 14  # pixels from the curve, within which a press takes the threshold
_LONG_STEP = 0.05  # of the curve's stops, with Shift
_STEPS: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}


class TradeoffView(CanvasView[Tradeoff]):
    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        self.graph: Graph | None = None
        self._drag: object = None  # the gesture, so that a drag is one step of undo
        self._stepping = object()  # and so is a run of arrow keys
        self._pointed: Array | None = None  # the stop that the mouse is at, or would take
        self.reset = action(self, "Reset Threshold", self._reset, short="Reset")
        self.entry = FittedEntry(90)
        self.entry.setAccessibleName("Threshold")
        self.entry.setToolTip("A value of f(x), or a probability such as 80% if the model has them")
        self.entry.returnPressed.connect(self._read)
        reset = button(self.reset, "link", with_text=True)
        self._controls = holding(row(label("threshold", "note"), self.entry, reset, STRETCH, gap=6))
        self.set_footer(self._controls)
        app.edited.connect(self._follow_threshold)
        self._follow_threshold()

    def take(self, picture: Tradeoff) -> None:
        super().take(picture)
        self._pointed = self._pointed if self._drag else None
        self._controls.setVisible(len(picture.stops) > 0)

    def lay_out(self) -> list[Item]:
        items = items_of(self.picture, self.area) if self.picture else []
        self.graph = next((item.graph for item in items if isinstance(item, Axes)), None)
        return self.veiled(items)

    def draw_over(self, painter: QPainter) -> None:
        """A ring follows the mouse at once, and the dot when the other views have followed."""
        if self.graph and self._pointed is not None:
            ring = circle(self.graph.to_pixels(self._pointed), HANDLE_RADIUS + 3)
            draw_items(painter, [Line(ring, "accent", 1.6)], self.app)

    def ask_for_threshold(self) -> None:
        self.wanted.emit()
        self._controls.show()
        self.entry.setFocus()
        self.entry.selectAll()

    @property
    def _curve(self) -> Tradeoff | None:
        """The picture, if it has a threshold to move."""
        is_usable = self.picture and len(self.picture.stops) and not self.stale
        return self.picture if is_usable and (self._drag or not self.is_dimmed) else None

    def _point(self, at: Array) -> int | None:
        """The stop nearest the mouse, during a drag or where the mouse is on the curve."""
        curve, graph, stop = self._curve, self.graph, None
        if curve and graph:
            drawn = graph.to_pixels(curve.charts[0].lines[-1].places)
            if self._drag or _distance(at, drawn) <= _REACH:
                away = np.linalg.norm(graph.to_pixels(curve.stops) - at, axis=1)
                # Where many stops share a pixel, a mere click on the dot must not move it.
                now = curve.stop_of(self.app.experiment.threshold)
                stop = now if away[now] <= away.min() + 0.5 else int(away.argmin())
        self._pointed = None if stop is None or curve is None else curve.stops[stop]
        shapes = Qt.CursorShape
        self.setCursor(shapes.ArrowCursor if stop is None else shapes.PointingHandCursor)
        self.update()
        return stop

    def _move_to(self, stop: int | None, gesture: object) -> None:
        curve, experiment = self._curve, self.app.experiment
        if curve and stop is not None and stop != curve.stop_of(experiment.threshold):
            self._set(curve.threshold_at(stop), gesture)

    def _set(self, threshold: float, gesture: object = None, name: str = "Move Threshold") -> None:
        if threshold != self.app.experiment.threshold:
            self.app.edit(self.app.experiment.with_threshold(threshold), name, gesture)

    def _reset(self) -> None:
        self._set(0.0, name="Reset Threshold")

    def _read(self) -> None:
        app, text, fitted = self.app, self.entry.text(), self.app.engine.snapshot.fitted
        is_typed = self.entry.isModified()
        self.setFocus()  # leave the text box, so that keys work as shortcuts again
        self._follow_threshold()
        with app.notices.warning():
            if is_typed and not fitted:
                raise KvisError("There is no model yet, and so no threshold.")
            if is_typed and fitted:
                steps = at_once(partial(threshold_for, fitted, text))
                app.jobs.start("", steps, partial(self._adopt, app.experiment), queue="queries")

    def _adopt(self, asked_of: Experiment, threshold: float) -> None:
        if self.app.experiment.follows(asked_of):
            self._set(threshold)

    def _follow_threshold(self) -> None:
        threshold = self.app.experiment.threshold
        self.reset.setEnabled(bool(threshold))
        self.entry.setText(THRESHOLDS.show(threshold).replace("-", "−"))
        self.entry.setCursorPosition(0)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        stop = self._point(self.position(event))
        if stop is not None and event.button() == Qt.MouseButton.LeftButton:
            self._drag = object()
            self._move_to(stop, self._drag)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        stop = self._point(self.position(event))
        if self._drag:
            self._move_to(stop, self._drag)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not event.buttons():
            self._drag = None
            self._point(self.position(event))

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self._pointed = None
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Left and Right go along the curve from stop to stop, and Home to the model's own."""
        curve, step = self._curve, _STEPS.get(event.key())
        if curve and step:
            if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                step *= max(2, round(_LONG_STEP * len(curve.stops)))
            stop = curve.stop_of(self.app.experiment.threshold) + step
            self._move_to(min(max(0, stop), len(curve.stops) - 1), self._stepping)
        elif curve and event.key() == Qt.Key.Key_Home:
            self._reset()
        else:
            super().keyPressEvent(event)


def _distance(point: Array, line: Array) -> float:
    """From the point to the nearest of the segments that join the line's places."""
    starts, steps = line[:-1], np.diff(line, axis=0)
    along = ((point - starts) * steps).sum(axis=1) / np.square(steps).sum(axis=1).clip(min=1e-12)
    return float(np.linalg.norm(starts + along.clip(0, 1)[:, None] * steps - point, axis=1).min())
