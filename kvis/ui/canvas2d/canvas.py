"""The pyqtgraph widget, with a ViewBox and its AxisItems for each `Axes` of a picture."""

from collections.abc import Callable, Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen, QTransform
from PySide6.QtWidgets import QWidget

from kvis.core.palette import Theme
from kvis.plots.items import Axes, Item
from kvis.plots.text import TICK_GAP, Label, text_width
from kvis.ui.canvas2d.marks import ITEM_TYPES
from kvis.ui.state import AppState
from kvis.ui.views import painting
from kvis.ui.views.items import draw_items

_TICK_ROOM = 400  # pixels; an AxisItem leaves out any text that does not fit its rectangle


class TicksItem(pg.AxisItem):
    """Only the ticks' text, which is never read as HTML. The grid is one of the marks."""

    def __init__(self, side: str, parent: "AxesItem") -> None:
        super().__init__(side, QPen(Qt.PenStyle.NoPen), linkView=parent.view_box, parent=parent)
        self.enableAutoSIPrefix(False)
        self.setStyle(tickLength=0, tickAlpha=0, tickTextOffset=TICK_GAP)
        self.setStyle(hideOverlappingLabels=_TICK_ROOM)
        self.linkedViewChanged(parent.view_box)
        (self.setWidth if side == "left" else self.setHeight)(_TICK_ROOM)
        self._look: object = None
        self._ticks: object = None
        self.is_kept = False  # whether the frame has its text already

    def paint(self, painter: QPainter, *options: Any) -> None:
        if not self.is_kept:
            super().paint(painter, *options)

    def set_axes(self, axes: Axes, theme: Theme) -> None:
        """It sets only what has changed, since each setter lays the text out again."""
        side, (left, top, width, height) = self.orientation, axes.graph.box
        if (look := (theme.colour(axes.tick_paint), axes.tick_size)) != self._look:
            self._look = look
            self.setTextPen(look[0])
            self.setTickFont(painting.font(axes.tick_size))
        if (ticks := axes.ticks.get(side, [])) != self._ticks:
            self._ticks = ticks
            self.setTicks([ticks])
        if side == "left":
            self.setGeometry(left - _TICK_ROOM, top, _TICK_ROOM, height)
        else:
            y = top - _TICK_ROOM if side == "top" else top + height
            self.setGeometry(left, y, width, _TICK_ROOM)


class AxesItem(pg.ItemGroup):
    """The view decides its range, so pyqtgraph's own mouse handling and menu are off."""

    def __init__(self) -> None:
        super().__init__()
        self.view_box = pg.ViewBox(self, enableMouse=False, enableMenu=False, defaultPadding=0)
        self.ticks_items: dict[str, TicksItem] = {}  # by side
        self.mark_items: list[Any] = []
        self._graph: object = None

    def set_axes(self, axes: Axes, app: AppState, ratio: float) -> None:
        graph, box = axes.graph, self.view_box
        if graph != self._graph:
            self._graph = graph
            box.setGeometry(*graph.box)
            box.setRange(xRange=graph.extent[:2], yRange=graph.extent[2:])
        box.setFlag(box.GraphicsItemFlag.ItemClipsChildrenToShape, axes.clips)
        for side in axes.ticks.keys() - self.ticks_items.keys():
            self.ticks_items[side] = TicksItem(side, self)
        for ticks_item in self.ticks_items.values():
            ticks_item.set_axes(axes, app.appearance.theme)
        unused, self.mark_items = self.mark_items, []
        for order, mark in enumerate(axes.marks):
            kind = ITEM_TYPES[type(mark)]
            if item := next((item for item in unused if type(item) is kind), None):
                unused.remove(item)
            else:
                box.addItem(item := kind(), ignoreBounds=True)
            if item.zValue() != order:
                item.setZValue(order)
            source = mark, graph, app.appearance.theme, ratio
            if getattr(item, "source", None) != source:
                item.source = source
                item.set_mark(mark, graph, app, ratio)
            self.mark_items.append(item)
        for item in unused:
            box.removeItem(item)


class Canvas(pg.GraphicsView):
    """The scene's units are the picture's pixels. Mouse and keys go to the parent."""

    def __init__(self, parent: QWidget, paint: Callable[[QPainter], None]) -> None:
        """`paint` handles each paint event, and calls `draw` when the picture has changed."""
        super().__init__(parent, useOpenGL=False, background=None)
        self._paint = paint
        self.axes_items: list[AxesItem] = []
        self._frame = QImage()
        self._around: object = None  # what that frame has outside its plot
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.scene().setItemIndexMethod(self.scene().ItemIndexMethod.NoIndex)
        # It is repainted with its parent, and not whenever an item changes.
        self.viewport().setAutoFillBackground(False)
        self.setViewportUpdateMode(self.ViewportUpdateMode.NoViewportUpdate)

    def draw(self, items: Sequence[Item], app: AppState) -> QImage:
        """The `Axes` by pyqtgraph, and then the text and diagrams over them.

        While only the marks of a plot change, as in a drag, what lies round it is kept.
        """
        times, ratio = app.appearance.magnification, self.devicePixelRatioF()
        all_axes = [item for item in items if isinstance(item, Axes)]
        while len(self.axes_items) > len(all_axes):
            self.removeItem(self.axes_items.pop())
        while len(self.axes_items) < len(all_axes):
            self.axes_items.append(AxesItem())
            self.addItem(self.axes_items[-1])
        for axes_item, axes in zip(self.axes_items, all_axes, strict=True):
            axes_item.set_axes(axes, app, ratio * times)
        theme = app.appearance.theme
        area = QRectF(0, 0, self.width() / times, self.height() / times)
        around = _around_plot(items), theme, ratio, times, self.size()
        is_kept, self._around = around[0] is not None and around == self._around, around
        if not is_kept:
            self._frame = painting.canvas(self.width(), self.height(), ratio, theme.paper)
        for axes_item in self.axes_items:
            for ticks_item in axes_item.ticks_items.values():
                ticks_item.is_kept = is_kept
        with QPainter(self._frame) as painter:
            painter.scale(times, times)
            if is_kept:
                box = QRectF(*all_axes[0].graph.box).adjusted(0, 0, 1, 1)  # as a ViewBox clips
                plot = _whole_pixels(box, ratio * times)
                painter.setClipRect(plot)
                painter.fillRect(area, QColor(theme.paper))
                items = [item for item in items if not _is_text_outside(item, plot)]
            self.scene().prepareForPaint()
            self.scene().render(painting.smooth(painter), area, area)
            draw_items(painter, items, app)
        return self._frame

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            self._paint(painter)


def _around_plot(items: Sequence[Item]) -> object:
    """All but the marks of a picture's one plot, or None if they may reach beyond that plot."""
    match items:
        case [Axes(clips=True) as axes, *others] if not any(isinstance(i, Axes) for i in others):
            return axes.graph, axes.ticks, axes.tick_size, axes.tick_paint, others
    return None


def _whole_pixels(box: QRectF, ratio: float) -> QRectF:
    """Grown to the screen's pixels, of which `ratio` make one of the picture's."""
    to_screen = QTransform.fromScale(ratio, ratio)
    return to_screen.inverted()[0].mapRect(QRectF(to_screen.mapRect(box).toAlignedRect()))


def _is_text_outside(item: Item, box: QRectF) -> bool:
    if not (isinstance(item, Label) and item.angle in (0, 90)):
        return False
    across, down = (text_width(item.text, item.size), item.size)[:: -1 if item.angle else 1]
    return not box.adjusted(-across, -down, across, down).contains(item.x, item.y)
