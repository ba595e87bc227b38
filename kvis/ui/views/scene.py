"""A view into space, with a camera to turn."""

from time import perf_counter

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QWheelEvent

from kvis.core.arrays import Array
from kvis.plots import Plot
from kvis.plots.camera import Camera, Projector
from kvis.plots.frame import frame
from kvis.plots.geometry import SceneGeometry, Strokes, scene_geometry
from kvis.plots.items import thumbnail
from kvis.plots.marks import LegendEntry, Scene
from kvis.plots.text import Label
from kvis.ui.state import AppState
from kvis.ui.views.base import arrow
from kvis.ui.views.items import draw_items
from kvis.ui.views.painted import PaintedView
from kvis.ui.views.renderer import Renderer
from kvis.ui.widgets import action

NO_OPENGL = (
    "This view needs OpenGL 2, which was not found. Install your graphics driver or Mesa "
    "(on Debian, libgl1-mesa-dri). The view can still be exported."
)
_EASING = 0.08  # seconds in which the axes cover most of the way to a new range
_CALM = 180  # milliseconds without a change before the fine picture is drawn
_ROOM_FOR_LEGEND = 900  # pixels of width; a smaller pane relies on the input view's legend


class SceneView(PaintedView[Scene]):
    def __init__(self, app: AppState, plot: Plot, renderer: Renderer) -> None:
        super().__init__(app, plot)
        self._renderer = renderer
        self.camera = self._home = plot.camera
        self.lifted = 1.0
        self._bounds: Array | None = None  # on their way to the picture's
        self._frames: dict[object, tuple[Projector, Strokes, list[Label]]] = {}
        self._drawn_at = 0.0
        self._pressed = self._last = np.zeros(2)
        self._fine = False
        self._calm = QTimer(self, singleShot=True, interval=_CALM)
        self._calm.timeout.connect(self._refine)
        self.buttons = [action(self, "Reset Camera", self.fit, glyph="ph.frame-corners")]
        self.setCursor(Qt.CursorShape.OpenHandCursor)

    @property
    def legend(self) -> tuple[LegendEntry, ...]:
        return super().legend if self.area[0] > _ROOM_FOR_LEGEND else self._own_marks

    @property
    def _own_marks(self) -> tuple[LegendEntry, ...]:
        """The input view's legend has them all, and the gallery's has the classes."""
        kind, entries = self.app.experiment.kind, super().legend
        if not {"input", "gallery"} & {*self.app.request.plots}:
            return entries
        if kind == "images":
            return tuple(entry for entry in entries if entry.symbol != "class")
        return ()

    @property
    def up_to_date(self) -> bool:
        return super().up_to_date and not self._calm.isActive()

    def fit(self) -> None:
        self.set_camera(self._home)

    def zoom(self, factor: float) -> None:
        self.set_camera(self.camera.zoomed(factor))

    def set_camera(self, camera: Camera) -> None:
        self.camera = camera
        self.moved.emit()
        self.redraw()

    def take(self, picture: Scene) -> None:
        if self.picture is None or self.picture.axes != picture.axes:
            self._bounds = None
        self.picture = picture

    def draw(self, painter: QPainter) -> None:
        theme = self.app.theme
        if not self._renderer.works:
            self.draw_hint(painter, NO_OPENGL)
        elif self.picture:
            geometry = scene_geometry(
                self.picture, theme, self.lifted, self._eased(self.picture.bounds)
            )
            projector, strokes, labels = self._framed(geometry)
            image = self._renderer.render(
                geometry, strokes, projector, theme, self.ratio, self._fine
            )
            painter.drawImage(0, 0, image)
            draw_items(painter, [*geometry.halos(projector), *labels], self.app)
            self.ids, self.pixels = (
                geometry.points.ids,
                projector.project(geometry.points.places)[:, :2],
            )
            self.dim_if_stale(painter)
            if geometry.surface and not self._fine:
                self._calm.start()
            self._fine = False

    def draw_over(self, painter: QPainter) -> None:
        """The image under the cursor, enlarged."""
        points = self.picture.points if self.picture else None
        if points and points.photos is not None and len(points.ids) == len(self.pixels):
            for row in np.flatnonzero(points.ids == self.app.hovered):
                middle = (self.pixels[row] + (0, -52)).clip(44, np.subtract(self.area, 44))
                items = thumbnail(middle, 80, points.photos[row], int(points.labels[row]))
                draw_items(painter, items, self.app)

    def draw_hint(self, painter: QPainter, hint: str) -> None:
        if self._renderer.works or hint == NO_OPENGL:
            super().draw_hint(painter, hint)

    def _framed(self, geometry: SceneGeometry) -> tuple[Projector, Strokes, list[Label]]:
        """Kept for as long as the box and the camera stand still."""
        theme = self.app.theme
        key = geometry.axes, *geometry.half, geometry.upright, self.camera, self.area, theme
        if key not in self._frames:
            projector = geometry.projector(self.camera, self.area)
            self._frames = {key: (projector, *frame(geometry, projector, theme))}
        return self._frames[key]

    def _refine(self) -> None:
        self._fine = super().up_to_date
        if self._fine:
            self.redraw()

    def _eased(self, target: Array) -> Array:
        """Axes glide to a new range, unless it is so far off that the picture would be lost."""
        elapsed, self._drawn_at = min(perf_counter() - self._drawn_at, 0.06), perf_counter()
        bounds = target if self._bounds is None else self._bounds
        sizes = np.minimum(np.ptp(target, axis=1), np.ptp(bounds, axis=1))
        if 0.004 < (np.abs(bounds - target).max(axis=1) / sizes).max() < 0.6:
            self._bounds = target + (bounds - target) * np.exp(-elapsed / _EASING)
            self.redraw_soon()
        else:
            self._bounds = target
        return self._bounds

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._last = self.position(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = self.position(event)
        (right, down), self._last = at - self._last, at
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if not event.buttons():
            self.app.hover(self.point_at(at))
        elif event.buttons() == Qt.MouseButton.LeftButton and not shifted:
            self.set_camera(self.camera.turned(-0.45 * right, 0.45 * down))
        else:
            self.set_camera(self.camera.panned(right / self.area[1], down / self.area[1]))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if np.hypot(*(self.position(event) - self._pressed)) < 3:
            self.select_at(self._pressed, event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.fit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(1.0012 ** event.angleDelta().y())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = arrow(event.key())
        if step is None:
            super().keyPressEvent(event)
        else:
            self.set_camera(self.camera.turned(-6 * step[0], 6 * step[1]))
