"""The pad to sketch on, and the view that steps through a layer."""

import numpy as np
from PIL import Image, ImageDraw
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter

from kvis.core.arrays import Array
from kvis.data.images.imageset import ImageSet
from kvis.plots import Plot
from kvis.plots.images.gallery import as_photos
from kvis.plots.items import Photo
from kvis.ui.state import AppState
from kvis.ui.views.base import arrow
from kvis.ui.views.flat import FlatView
from kvis.ui.views.items import draw_items
from kvis.ui.widgets import action

_SIDE, _PEN = 224, 20  # pixels of the sketch


class PadView(FlatView):
    """It draws light on dark if the images have a dark ground, and else dark on light."""

    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        self.clear = action(self, "Clear the pad", self._clear, glyph="ph.eraser")
        self.buttons = [self.clear]
        self._canvas = Image.new("L", (_SIDE, _SIDE))
        self._ink, self._last = 255, np.zeros(2)
        self._drawn: object = None  # the sketch that the canvas has given
        self._down = False
        self.setCursor(Qt.CursorShape.CrossCursor)

    @property
    def box(self) -> tuple[float, float, float, float]:
        return self.spots[0].box if self.spots else (0, 0, 1, 1)

    def _clear(self) -> None:
        self.app.engine.look(sketch=None)

    def _on_canvas(self, event: QMouseEvent) -> Array:
        return (self.position(event) - self.box[:2]) / self.box[2] * _SIDE

    def mousePressEvent(self, event: QMouseEvent) -> None:
        data, self._last = self.app.data, self._on_canvas(event)
        self._down = bool(((self._last >= 0) & (self._last <= _SIDE)).all())
        if not (self._down and isinstance(data, ImageSet)):
            return
        sketch = self.app.engine.request.viewpoint.sketch
        if sketch is not self._drawn or sketch is None:
            edges = as_photos(data.X[data.sample(200)], data.shape)[:, (0, -1)]
            self._ink = 255 if edges.size and np.median(edges) < 128 else 0
            self._canvas = Image.new("L", (_SIDE, _SIDE), 255 - self._ink)
            if sketch and not sketch.names[0]:  # one that was saved or resized, not a dropped file
                self._canvas = sketch.original(0).convert("L").resize((_SIDE, _SIDE))
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        data = self.app.data
        if not (self._down and event.buttons() and isinstance(data, ImageSet)):
            return
        at, pen = self._on_canvas(event), ImageDraw.Draw(self._canvas)
        pen.line([*self._last.tolist(), *at.tolist()], self._ink, _PEN)
        pen.ellipse([*(at - _PEN / 2).tolist(), *(at + _PEN / 2).tolist()], self._ink)
        self._last, self._drawn = at, data.framing.batch([self._canvas], [""])
        self.app.engine.look(sketch=self._drawn, image=None)
        self.update()

    def draw_over(self, painter: QPainter) -> None:
        """The stroke does not wait for the model."""
        if sketch := self.app.engine.request.viewpoint.sketch:
            photo = Photo(self.box, as_photos(sketch.pixels, sketch.shape)[0])
            draw_items(painter, [photo], self.app)


class StepsView(FlatView):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = arrow(event.key())
        if step is None or not self.spots:
            super().keyPressEvent(event)
            return
        now = min(self.app.engine.request.viewpoint.stage, len(self.spots) - 1)
        self.app.engine.look(stage=int(np.clip(now + step.sum(), 0, len(self.spots) - 1)))
