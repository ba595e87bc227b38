"""The pyqtgraph widget, with a ViewBox and its AxisItems for each `Axes` of a picture."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QPaintEvent, QPen, QResizeEvent, QTransform
from PySide6.QtWidgets import QGraphicsView, QWidget

from kvis.core.palette import Theme
from kvis.plots.extent import Extent
from kvis.plots.graph import Graph
from kvis.plots.items import Annotations, Axes, Hotspot, Item
from kvis.plots.text import TICK_GAP
from kvis.ui.canvas2d.marks import ITEM_TYPES, AnnotationItem
from kvis.ui.state import AppState
from kvis.ui.views import painting

_TICK_ROOM = 400  # pixels; an AxisItem leaves out any text that does not fit its rectangle


class AxesItem(pg.ItemGroup):
    """The view decides its range, so pyqtgraph's own mouse handling and menu are off."""

    def __init__(self) -> None:
        super().__init__()
        self.view_box = pg.ViewBox(self, enableMouse=False, enableMenu=False, defaultPadding=0)
        self.axis_items: dict[str, pg.AxisItem] = {}  # by side
        self.mark_items: list[Any] = []
        self._layout: object = None

    def set_axes(self, axes: Axes, app: AppState, ratio: float) -> None:
        graph, box = axes.graph, self.view_box
        if (layout := (graph, axes.ticks, axes.tick_size, app.theme)) != self._layout:
            self._layout = layout
            box.setGeometry(*graph.box)
            box.setRange(xRange=graph.extent[:2], yRange=graph.extent[2:])
            self._set_ticks(axes, app.theme)
        box.setFlag(box.GraphicsItemFlag.ItemClipsChildrenToShape, axes.clips)
        unused, self.mark_items = self.mark_items, []
        for order, mark in enumerate(axes.marks):
            kind = ITEM_TYPES[type(mark)]
            item = next((item for item in unused if type(item) is kind), None)
            if item is None:
                item = kind()
                box.addItem(item, ignoreBounds=True)
            else:
                unused.remove(item)
            item.setZValue(order)
            item.set_mark(mark, graph, app, ratio)
            self.mark_items.append(item)
        for item in unused:
            box.removeItem(item)

    def _set_ticks(self, axes: Axes, theme: Theme) -> None:
        left, top, width, height = axes.graph.box
        boxes = {
            "left": (left - _TICK_ROOM, top, _TICK_ROOM, height),
            "bottom": (left, top + height, width, _TICK_ROOM),
            "top": (left, top - _TICK_ROOM, width, _TICK_ROOM),
        }
        for side in axes.ticks.keys() - self.axis_items.keys():
            axis = pg.AxisItem(side, QPen(Qt.PenStyle.NoPen), linkView=self.view_box, parent=self)
            axis.enableAutoSIPrefix(False)
            axis.linkedViewChanged(self.view_box)
            axis.setStyle(
                tickLength=0, tickAlpha=0, tickTextOffset=TICK_GAP, hideOverlappingLabels=_TICK_ROOM
            )
            (axis.setWidth if side == "left" else axis.setHeight)(_TICK_ROOM)
            self.axis_items[side] = axis
        for side, axis in self.axis_items.items():
            axis.setTicks([axes.ticks.get(side, ())])
            axis.setTextPen(theme.colour(axes.tick_paint))
            axis.setStyle(tickFont=painting.font(axes.tick_size))
            axis.setGeometry(*boxes[side])


class Canvas(pg.GraphicsView):
    """The scene's units are the picture's pixels. Mouse and keys go to the parent."""

    def __init__(self, parent: QWidget, paint: Callable[[Callable[[], None]], None]) -> None:
        """`paint` handles each paint event. It is given the function that paints the scene."""
        super().__init__(parent, useOpenGL=False, background=None)
        self._paint = paint
        self.axes_items: list[AxesItem] = []
        self._annotations = AnnotationItem()
        self._annotations.setZValue(1)
        self.addItem(self._annotations)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop)
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.scene().setItemIndexMethod(self.scene().ItemIndexMethod.NoIndex)
        # Items change at the start of a paint, which must not ask for another.
        self.setViewportUpdateMode(self.ViewportUpdateMode.NoViewportUpdate)
        self.viewport().setAutoFillBackground(False)

    def set_items(self, items: Sequence[Item], app: AppState) -> None:
        times = app.magnification
        area = Graph(0, 0, self.width() / times, self.height() / times, Extent(0, 1, 0, 1))
        self.setSceneRect(*area.box)
        self.setTransform(QTransform.fromScale(times, times))
        ratio = self.devicePixelRatioF() * times
        all_axes = [item for item in items if isinstance(item, Axes)]
        while len(self.axes_items) > len(all_axes):
            self.removeItem(self.axes_items.pop())
        while len(self.axes_items) < len(all_axes):
            self.axes_items.append(AxesItem())
            self.addItem(self.axes_items[-1])
        for axes_item, axes in zip(self.axes_items, all_axes, strict=True):
            axes_item.set_axes(axes, app, ratio)
        others = tuple(item for item in items if not isinstance(item, Axes | Hotspot))
        self._annotations.set_mark(Annotations(others), area, app, ratio)

    def paintEvent(self, event: QPaintEvent) -> None:
        self._paint(partial(super().paintEvent, event))

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        """Unlike pyqtgraph's, it keeps the transform, which holds the magnification."""
        if event:
            QGraphicsView.resizeEvent(self, event)
