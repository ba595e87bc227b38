"""A 3D view: a canvas for the geometry, an overlay for what is flat, and a camera to turn."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEasingCurve, QEvent, QRectF, Qt, QVariantAnimation
from PySide6.QtGui import QImage, QKeyEvent, QMouseEvent, QPainter, QWheelEvent
from PySide6.QtWidgets import QWidget

from kvis.core.palette import MOST_DRAWN_CLASSES
from kvis.plots import Plot
from kvis.plots.axes import Frame, frame
from kvis.plots.camera import Box, Camera, Projector, caption_at, filling_height
from kvis.plots.crowd import scene_points
from kvis.plots.geometry import MARKER_SCALE, SceneGeometry, point_notes, scene_geometry
from kvis.plots.items import Item
from kvis.plots.legend import beside_input
from kvis.plots.lifting import with_legend_at
from kvis.plots.markers import distinct, styles
from kvis.plots.marks import LegendEntry, Scene
from kvis.plots.shapes import thumbnail
from kvis.plots.text import caption
from kvis.ui.canvas3d.canvas import SceneCanvas
from kvis.ui.canvas3d.window import has_opengl
from kvis.ui.frame_timer import FrameTimer
from kvis.ui.state import AppState
from kvis.ui.style import faded
from kvis.ui.views import painting
from kvis.ui.views.base import PictureView, arrow
from kvis.ui.views.items import MOST_FRAMED, draw_items, pointed_markers, rings_of
from kvis.ui.views.lasso import Lasso
from kvis.ui.views.sprites import atlas_of
from kvis.ui.widgets import action, column

NO_OPENGL = (
    "This view needs OpenGL 2, which was not found. Install your graphics driver or Mesa "
    "(on Debian, libgl1-mesa-dri). The view can still be exported."
)
_EASING = 110  # milliseconds in which the axes glide to a new range
# A gist must not push the rest of a caption out. It needs these pixels of width, and more for each
# letter of the rest, which has two lines.
_ROOM_FOR_GIST, _LETTER = 290, 2.6
_ROOM_FOR_LEGEND = 900  # pixels of width; a smaller pane relies on the input view's legend


class SceneView(PictureView[Scene]):
    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        self.camera = self._home = plot.camera
        self.lifted = 1.0
        self.is_moving = False  # the user is turning or lifting it, so speed matters most
        self.canvas: SceneCanvas | None = None  # made when the view is first shown
        self.ink: Callable[[QPainter], None] | None = None  # paints a presenter's strokes
        self._bounds = self._earlier_bounds = np.zeros((3, 2))  # shown, and where they glide from
        self._easing = QVariantAnimation(self, startValue=0.0, endValue=1.0, duration=_EASING)
        self._easing.setEasingCurve(QEasingCurve.Type.OutQuad)
        self._easing.valueChanged.connect(self._ease)
        self._uploaded: tuple[object, SceneGeometry] | None = None  # each with what it is made of
        self._framed: tuple[object, Projector, Frame] | None = None
        self._labels = QImage()  # the axes and their text, which are slow to draw
        self._notes: list[Item] = []
        self._placed: object = None  # what those and the points' pixels are made of
        self._overlaid: object = None  # what the canvas's overlay is made of
        self._pressed = self._last = np.zeros(2)
        self._lasso: Lasso | None = None
        self._preparing = FrameTimer(self, app.drawing_turn, self._prepare_markers)
        help = "Drag round points to select them, instead of turning the view. So does Ctrl+drag."
        self.lassoing = action(self, "Lasso", self._show_cursor, glyph="mdi6.lasso", help=help)
        self.lassoing.setCheckable(True)
        reset = action(self, "Reset Camera", self.fit, glyph="ph.frame-corners")
        self.buttons = [reset, self.lassoing]
        for command in self.buttons:  # until there is something to reset, or images to label
            command.setVisible(False)
        self._show_cursor()

    def _show_cursor(self) -> None:
        shapes = Qt.CursorShape
        self.setCursor(shapes.CrossCursor if self.lassoing.isChecked() else shapes.OpenHandCursor)

    @property
    def caption(self) -> str:
        if not (self.picture and super().caption):
            return ""
        height = filling_height(self.picture, self.area)
        details = caption_at(self.picture, self.lifted, height)
        has_room = self.area[0] > _ROOM_FOR_GIST + _LETTER * len(details)
        return caption(self._gist(self.picture) * has_room, details, self.picture.advice)

    def _gist(self, scene: Scene) -> str:
        """What the picture is, in words for a newcomer, where its own caption is terse."""
        return "the model’s score at each place" * (scene.caption == "height = f(x)")

    @property
    def legend(self) -> tuple[LegendEntry, ...]:
        return self._own(with_legend_at(self.picture, self.lifted).legend if self.picture else ())

    @property
    def spare_legend(self) -> tuple[LegendEntry, ...]:
        scene = self.picture and with_legend_at(self.picture, self.lifted)
        return self._own(scene.spare_legend if scene else ())

    def _own(self, entries: tuple[LegendEntry, ...]) -> tuple[LegendEntry, ...]:
        """A small pane leaves out what the input view's legend or the gallery's already has."""
        plots = self.app.engine.request.plots
        if self.area[0] > _ROOM_FOR_LEGEND or not {"input", "input-3d", "gallery"} & set(plots):
            return entries
        if "gallery" in plots:
            return tuple(entry for entry in entries if entry.symbol not in ("class", "none"))
        return beside_input(entries)

    @property
    def hint(self) -> str:
        return super().hint if has_opengl() else NO_OPENGL

    @property
    def _is_easing(self) -> bool:
        return self._easing.state() == QVariantAnimation.State.Running

    @property
    def up_to_date(self) -> bool:
        return super().up_to_date and not self._is_easing

    def fit(self) -> None:
        self.set_camera(self._home)

    def zoom(self, factor: float) -> None:
        self.set_camera(self.camera.zoomed(factor))

    def set_camera(self, camera: Camera) -> None:
        self.camera = camera
        self.buttons[0].setVisible(camera != self._home)
        self.moved.emit()
        self.redraw()

    def set_moving(self, is_moving: bool) -> None:
        if is_moving != self.is_moving:
            self.is_moving = is_moving
            self.set_camera(self.camera)

    def take(self, picture: Scene) -> None:
        """Axes glide to a new range, unless it is far off. Drafts keep them if they can."""
        self._easing.stop()
        if len(self.app.data.classes) > MOST_DRAWN_CLASSES:
            self._preparing.start()
        has_images = picture.points.photos is not None and len(picture.points.ids) > MOST_FRAMED
        if self.lassoing.isChecked() and not has_images:
            self.lassoing.trigger()
        self.lassoing.setVisible(has_images)
        is_alike = self.picture and self.picture.axes == picture.axes
        self.picture, shown, wanted = picture, self._bounds, picture.bounds
        sizes = np.minimum(np.ptp(wanted, axis=1), np.ptp(shown, axis=1))
        gap = (np.abs(shown - wanted).max(axis=1) / sizes).max() if is_alike else 0
        if picture.is_draft and is_alike and gap <= 0.05:
            return  # new axes would have to be laid out and lettered
        if not 0.004 < gap < 0.6:
            self._bounds = wanted
        elif not picture.is_draft:
            self._earlier_bounds = shown
            self._easing.start()
        else:
            self._bounds = (shown + wanted) / 2

    def _prepare_markers(self) -> None:
        """The sprites of 100 classes take longer than a frame, so they get a turn of their own."""
        if points := self.picture and self.picture.points:
            kinds = distinct(styles(points))[0]
            atlas_of(kinds, points.radius * MARKER_SCALE, self.theme, self.ratio)

    def _ease(self, share: float) -> None:
        if self.picture:
            self._bounds = (1 - share) * self._earlier_bounds + share * self.picture.bounds
            self.redraw()

    def update(self) -> None:  # type: ignore[override]
        (self.canvas.window.redraw if self.canvas else super().update)()

    def _paint_canvas(self) -> None:
        assert self.canvas
        is_new = not self._is_drawn
        with self.drawing():
            if self.picture:
                self._draw_scene(self.canvas, self.picture, is_new)
            else:
                self.canvas.clear(self.theme)
            self._draw_overlay(self.canvas)

    def _draw_scene(self, canvas: SceneCanvas, picture: Scene, is_new: bool) -> None:
        scene = replace(picture, bounds=self._bounds)
        if scene.is_draft and self.lifted == 1:  # it is soon replaced, so it needs no other stop
            scene = replace(scene, origin=None)
        source = picture, self._bounds.tobytes(), scene.origin, self.theme, self.ratio
        if not self._uploaded or self._uploaded[0] != source:
            self._uploaded = source, scene_geometry(scene, self.theme)
            canvas.upload(self._uploaded[1], self.theme, self.ratio)
        box = Box.of(scene, self.lifted, filling_height(scene, self.area))
        projector, axes = self._frame(box)
        is_busy = scene.is_draft or self.is_moving or self._is_easing
        canvas.draw(box, projector, axes.grid, not is_busy, is_new)
        geometry = self._uploaded[1]
        if (placing := (geometry, projector, self.lifted)) != self._placed:
            self._placed, seen = placing, projector.project(box.place(geometry.places))
            self.ids, self.pixels = scene.points.ids, seen[:, :2]
            self.crowd = scene.points if geometry.has_many_points else None
            self._notes = scene_points(geometry, box, projector, seen) if self.crowd else []
            self._notes += point_notes(scene.points, seen, projector.scale)

    def _frame(self, box: Box) -> tuple[Projector, Frame]:
        """Kept for as long as the box and the camera stand still."""
        source = (
            box.axes,
            box.half.tobytes(),
            box.tilt,
            self.camera,
            self.area,
            self.ratio,
            self.theme,
        )
        if not self._framed or self._framed[0] != source:
            projector = box.projector(self.camera, self.area)
            axes = frame(box, projector)
            self._framed = source, projector, axes
            self._labels = painting.canvas(*self.area, self.ratio)
            with QPainter(self._labels) as painter:
                draw_items(painting.smooth(painter), [*axes.lines, *axes.labels], self.app)
        return self._framed[1:]

    def _draw_overlay(self, canvas: SceneCanvas) -> None:
        """During a drag only the rings move, so the image of the rest is kept."""
        items = [*(self._notes if self.picture else ()), *self.insets()]
        labels = self._labels.cacheKey() if self.picture else None
        look = self.theme, self.ratio, canvas.window.size()
        source = labels, items, self.is_dimmed, self.hint, look, self.ink
        if source != self._overlaid:
            self._overlaid = source
            canvas.upload_overlay(self._paint_overlay, self.ratio)
        canvas.draw_overlay(rings_of(self) * self.ratio, self.theme.accent)

    def _paint_overlay(self, painter: QPainter) -> None:
        theme, area = self.theme, QRectF(0, 0, *self.area)
        if self.picture:
            painter.drawImage(0, 0, self._labels)
        draw_items(painting.smooth(painter), self._notes if self.picture else (), self.app)
        if self.is_dimmed:
            painter.fillRect(area, faded(theme.paper, 0.65))
        if self.hint:
            painting.draw_note(painter, self.hint, area, Qt.AlignmentFlag.AlignCenter, theme)
        draw_items(painter, self.insets(), self.app)
        if self.ink:
            self.ink(painter)

    def insets(self) -> Iterator[Item]:
        """The image under the cursor, enlarged, or the markers that are pointed at in a crowd."""
        yield from pointed_markers(self)
        yield from self._lasso.items if self._lasso else ()
        points = self.picture.points if self.picture else None
        if points and points.photos is not None and len(points.ids) == len(self.pixels):
            for row in np.flatnonzero(points.ids == self.app.pointer.hovered):
                middle = (self.pixels[row] + (0, -52)).clip(44, np.subtract(self.area, 44))
                yield from thumbnail(middle, 80, points.photos[row], int(points.labels[row]))

    def showEvent(self, event: QEvent) -> None:
        if not self.canvas and has_opengl():
            self.canvas = SceneCanvas(self._paint_canvas, self.app.drawing_turn)
            self.canvas.window.showing.connect(self._report)
            container = QWidget.createWindowContainer(self.canvas.window)
            container.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            container.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            self.setLayout(column(container))
            container.resize(self.size())  # a layout that is added this late waits for a resize
            container.show()
        if self.canvas:
            self.canvas.window.lower()  # under the banners

    def paintEvent(self, event: QEvent) -> None:
        if not self.canvas:
            with self.drawing(), QPainter(self) as painter:
                painter.scale(self.magnification, self.magnification)
                self._paint_overlay(painter)
            self._report()

    def resizeEvent(self, event: QEvent) -> None:
        self.redraw()
        self.changed.emit()  # the caption says how much the height is stretched

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._last = self.position(event)
        held, keys = event.modifiers(), Qt.KeyboardModifier
        selects = self.lassoing.isChecked() or held & keys.ControlModifier
        if selects and event.button() == Qt.MouseButton.LeftButton:
            adding = bool(held & keys.ShiftModifier)
            self._lasso = Lasso(self.app.pointer, self._pressed, adding=adding)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = self.position(event)
        (right, down), self._last = at - self._last, at
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if not event.buttons():
            self.app.pointer.hover(self.point_at(at))
            return
        if self._lasso:
            self._lasso.reach(at)
            self.update()
            return
        self.set_moving(True)
        if event.buttons() == Qt.MouseButton.LeftButton and not shifted:
            self.set_camera(self.camera.turned(-0.45 * right, 0.45 * down))
        else:
            self.set_camera(self.camera.panned(right / self.area[1], down / self.area[1]))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.set_moving(False)
        lasso, self._lasso = self._lasso, None
        if lasso and not lasso.is_click:
            lasso.select(self.ids, self.pixels)
        elif np.hypot(*(self.position(event) - self._pressed)) < 3:
            self.select_at(self._pressed, event)
        self.update()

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
