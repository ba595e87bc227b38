"""The gallery, which scrolls, sorts and selects."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QAction, QKeyEvent, QMouseEvent, QPainter, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QScrollBar, QToolButton, QToolTip

from kvis.core.arrays import Array
from kvis.plots import Plot
from kvis.plots.images.gallery import SORTINGS, Gallery
from kvis.plots.items import Item
from kvis.ui.canvas2d.view import CanvasView
from kvis.ui.state import AppState
from kvis.ui.style import faded
from kvis.ui.views import painting
from kvis.ui.views.base import arrow
from kvis.ui.widgets import STRETCH, Picker, action, button, holding, row, tip

_Held = Qt.KeyboardModifier
_ROOM_FOR_BUTTONS = 380


class GalleryView(CanvasView[Gallery]):
    shows_model = False

    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        self.bar = QScrollBar(Qt.Orientation.Vertical, self)
        self.bar.setSingleStep(30)
        self.bar.valueChanged.connect(self.redraw)
        self.sorter = Picker("Order")
        self.sorter.addItems(list(SORTINGS.values()))
        self.sorter.setMinimumContentsLength(13)
        self.sorter.activated.connect(lambda index: app.engine.look(sorting=[*SORTINGS][index]))
        self.unfilter = action(self, "Show all", lambda: app.engine.look(cell=None))
        self._unfilter = button(self.unfilter, "link")
        self._commands = row(gap=4)
        self._buttons = holding(self._commands)
        self._buttons.setMinimumWidth(1)
        self.footer = holding(row(self.sorter, self._unfilter, STRETCH, self._buttons, gap=6))
        self._anchor = self._reached = 0  # the two ends of a run
        self._listing: object = None

    def offer(self, *commands: QAction) -> None:
        """What can be done with a selection."""
        for command in commands:
            self._commands.addWidget(button(command, "tile"))
        self.addActions(commands)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

    @property
    def room(self) -> tuple[float, float]:
        return self.area[0] - self.bar.width() / self.magnification, self.area[1]

    def take(self, picture: Gallery) -> None:
        super().take(picture)
        viewpoint = self.app.engine.request.viewpoint
        self.sorter.setCurrentIndex([*SORTINGS].index(viewpoint.sorting))
        self.sorter.setVisible(bool(picture.sortings))
        self._unfilter.setVisible(bool(picture.sortings) and viewpoint.cell is not None)
        for tile in self._buttons.findChildren(QToolButton):
            tile.setVisible(tile.defaultAction().isVisible())
        self._measure()
        if (listing := (viewpoint.sorting, viewpoint.cell, self.app.data.origin)) != self._listing:
            self._listing = listing
            self._anchor = self._reached = 0
            self.bar.setValue(0)

    def cells(self) -> dict[int, QRectF]:
        """Those in sight, by their place in the gallery."""
        boxes = self.picture.boxes(self.room, self.bar.value()) if self.picture else ()
        return {place: QRectF(*box) for place, box in boxes}

    def lay_out(self) -> list[Item]:
        items = self.picture.items(self.room, self.bar.value()) if self.picture else ()
        return self.veiled([*items])

    def draw_over(self, painter: QPainter) -> None:
        app, cells = self.app, self.cells()
        ids = self.picture.ids[list(cells)] if self.picture else np.empty(0, int)
        for cell, key, chosen in zip(
            cells.values(), ids, np.isin(ids, app.pointer.selection), strict=True
        ):
            if chosen or key == app.pointer.hovered:
                painter.setPen(painting.pen(app.appearance.theme.accent, 1.8 if chosen else 1))
                painter.setBrush(faded(app.appearance.theme.accent, 0.14 if chosen else 0))
                painter.drawRoundedRect(cell.adjusted(1, 1, -1, -1), 4, 4)

    def _place_at(self, at: Array) -> int | None:
        return next((place for place, cell in self.cells().items() if cell.contains(*at)), None)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place, picture = self._place_at(self.position(event)), self.picture
        key = None if place is None or not picture else int(picture.ids[place])
        if key != self.app.pointer.hovered:
            text = "" if place is None or not picture else picture.describe(place)
            QToolTip.showText(event.globalPosition().toPoint(), tip(text), self)
            self.app.pointer.hover(key)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Ctrl adds or removes one, and Shift a run."""
        app, place, held = self.app, self._place_at(self.position(event)), event.modifiers()
        if place is None or not self.picture:
            app.pointer.select(None)
        elif event.button() == Qt.MouseButton.RightButton:
            key = self.picture.ids[[place]]
            app.pointer.select(app.pointer.selection if key in app.pointer.selection else key)
        elif held & _Held.ShiftModifier:
            self._reached = place
            first, last = sorted((self._anchor, place))
            ids = self.picture.ids[first : last + 1]
            app.pointer.select(np.union1d(app.pointer.selection, ids))
        else:
            self._anchor = self._reached = place
            key, toggles = self.picture.ids[[place]], held & _Held.ControlModifier
            app.pointer.select(np.setxor1d(app.pointer.selection, key) if toggles else key)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The arrows move the selection, and with Shift they lengthen it."""
        step, picture = arrow(event.key()), self.picture
        if step is None or not picture or not len(picture.ids):
            super().keyPressEvent(event)
            return
        columns, _, height = picture.grid(self.room[0])
        goes_on = len(self.app.pointer.selection) > 0
        place = self._reached + goes_on * int(step @ (1, columns))
        place = self._reached = min(max(place, 0), len(picture.ids) - 1)
        if not (goes_on and event.modifiers() & _Held.ShiftModifier):
            self._anchor = place
        first, last = sorted((self._anchor, place))
        self.app.pointer.select(np.sort(picture.ids[first : last + 1]))
        top = place // columns * height
        self.bar.setValue(round(min(top, max(self.bar.value(), top + height - self.area[1]))))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.bar.setValue(self.bar.value() - event.angleDelta().y())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._buttons.setVisible(self.area[0] > _ROOM_FOR_BUTTONS)  # else the context menu serves
        width = self.bar.sizeHint().width()
        self.bar.setGeometry(self.width() - width, 0, width, self.height())
        self._measure()

    def _measure(self) -> None:
        if self.picture:
            columns, _, height = self.picture.grid(self.room[0])
            whole = -(-len(self.picture.rows) // columns) * height
            self.bar.setRange(0, max(0, round(whole - self.area[1])))
            self.bar.setPageStep(round(self.area[1]))
            self.bar.setVisible(self.bar.maximum() > 0)
