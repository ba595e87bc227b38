"""The view of charts, grids and drawings."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QToolTip

from kvis.core.arrays import Array
from kvis.plots import Plot, items_of
from kvis.plots.items import Hotspot, Item
from kvis.plots.marks import Line, Picture
from kvis.plots.shapes import corners
from kvis.ui.canvas2d.view import CanvasView
from kvis.ui.state import AppState
from kvis.ui.views.base import arrow
from kvis.ui.views.items import draw_items
from kvis.ui.widgets import tip

_CLICKS = Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter


class FlatView(CanvasView[Picture]):
    waits_its_turn = True

    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        self.spots: list[Hotspot] = []
        self._cursor: Array | None = None
        self._is_keyed = False  # whether the arrows have put the cursor there
        app.typesetter.finished.connect(self.redraw)

    @property
    def spot(self) -> Hotspot | None:
        """The one under the cursor."""
        if self._cursor is None:
            return None
        x, y = self._cursor
        held = (
            s for s in self.spots if 0 <= x - s.box[0] < s.box[2] and 0 <= y - s.box[1] < s.box[3]
        )
        return next(held, None)

    def lay_out(self) -> list[Item]:
        items = items_of(self.picture, self.area) if self.picture else []
        self.spots = [item for item in items if isinstance(item, Hotspot)]
        return self.veiled(items)

    def draw_over(self, painter: QPainter) -> None:
        if spot := self.spot:
            draw_items(painter, spot.shows(), self.app)
            if self._is_keyed and self.hasFocus():
                draw_items(painter, [Line(corners(spot.box), "accent", 2.4)], self.app)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        before, self._cursor = self.spot, self.position(event)
        self._is_keyed = False
        self.app.pointer.hover(self.point_at(self._cursor))
        if (spot := self.spot) is not before:
            QToolTip.showText(event.globalPosition().toPoint(), tip(spot.tip if spot else ""), self)
            hand, plain = Qt.CursorShape.PointingHandCursor, Qt.CursorShape.ArrowCursor
            self.setCursor(hand if spot and _acts(spot) else plain)
            self.update()
        if spot and spot.follows:
            self.app.engine.look(**spot.follows((self._cursor - spot.box[:2]) / spot.box[2:]))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._cursor = self.position(event)
        if (spot := self.spot) and _acts(spot):
            self._apply(spot)
        elif len(self.ids):
            self.select_at(self._cursor, event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The arrows go to what can be clicked, and Space or Enter clicks it."""
        step, spot = arrow(event.key()), self.spot
        if step is not None and any(map(_acts, self.spots)):
            self._go(step)
        elif event.key() in _CLICKS and spot and _acts(spot):
            self._apply(spot)
        else:
            super().keyPressEvent(event)

    def _go(self, step: Array) -> None:
        boxes = np.array([spot.box for spot in self.spots if _acts(spot)])
        middles = boxes[:, :2] + boxes[:, 2:] / 2
        if self._is_keyed and self.spot:
            along, aside = (middles - self._cursor) @ step, (middles - self._cursor) @ step[::-1]
            if (along > 1).any():
                self._cursor = middles[np.where(along > 1, along + 3 * abs(aside), np.inf).argmin()]
        else:
            self._cursor, self._is_keyed = middles[0], True
        self.update()

    def _apply(self, spot: Hotspot) -> None:
        app, model = self.app, self.app.experiment.model
        if not spot.settings:
            with app.engine.together():
                app.engine.look(**spot.looks)
                if spot.selects is not None:
                    app.pointer.select(spot.selects)
        elif set(map(model.key_for, spot.settings)) <= {key for key, _, _ in model.entries()}:
            for name, value in spot.settings.items():
                model = model.with_value(model.key_for(name), value)
            app.edit(replace(app.experiment, model=model), "Apply Settings")

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self._cursor = None
        self.update()


def _acts(spot: Hotspot) -> bool:
    return bool(spot.settings or spot.looks) or spot.selects is not None
