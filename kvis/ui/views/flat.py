"""The view of charts, grids and drawings."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QMouseEvent, QPainter
from PySide6.QtWidgets import QToolTip

from kvis.core.arrays import Array
from kvis.plots import Plot
from kvis.plots.canvas import Dots, Spot
from kvis.plots.flat import items_of
from kvis.plots.marks import Picture
from kvis.ui.views.base import PictureView
from kvis.ui.views.items import draw_items
from kvis.ui.widgets import tip
from kvis.ui.workbench import Workbench


class FlatView(PictureView[Picture]):
    rest = 12.0

    def __init__(self, bench: Workbench, plot: Plot) -> None:
        super().__init__(bench, plot)
        self.spots: list[Spot] = []
        self._cursor: Array | None = None
        bench.typeset.connect(self.redraw_soon)

    @property
    def spot(self) -> Spot | None:
        """The one under the cursor."""
        if self._cursor is None:
            return None
        x, y = self._cursor
        held = (
            s for s in self.spots if 0 <= x - s.box[0] < s.box[2] and 0 <= y - s.box[1] < s.box[3]
        )
        return next(held, None)

    def draw(self, painter: QPainter) -> None:
        items = items_of(self.picture, self.area) if self.picture else []
        draw_items(painter, items, self.bench)
        self.dim_if_stale(painter)
        dots = [item for item in items if isinstance(item, Dots)]
        self.ids = np.concatenate([self.ids[:0], *(some.ids for some in dots)])
        self.pixels = np.vstack([self.pixels[:0], *(some.pixels for some in dots)])
        self.spots = [item for item in items if isinstance(item, Spot)]

    def draw_over(self, painter: QPainter) -> None:
        if spot := self.spot:
            draw_items(painter, spot.shows(), self.bench)
            if spot.follows and self._cursor is not None:
                draw_items(painter, spot.follows(self._cursor), self.bench)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        before, self._cursor = self.spot, self.position(event)
        self.bench.hover(self.point_at(self._cursor))
        if (spot := self.spot) is not before:
            QToolTip.showText(event.globalPosition().toPoint(), tip(spot.tip if spot else ""), self)
            shapes = Qt.CursorShape
            self.setCursor(
                shapes.PointingHandCursor
                if spot and (spot.settings or spot.looks)
                else shapes.ArrowCursor
            )
        if spot is not before or (spot and spot.follows):
            self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._cursor, bench = self.position(event), self.bench
        model = bench.experiment.model
        if (spot := self.spot) and spot.settings:
            if set(spot.settings) <= {key for key, _, _ in model.entries()}:
                for key, value in spot.settings.items():
                    model = model.with_value(key, value)
                bench.edit(replace(bench.experiment, model=model), "Apply Settings")
        elif spot and spot.looks:
            bench.look(**spot.looks)
        elif len(self.ids):
            self.select_at(self._cursor, event)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self._cursor = None
        self.update()
