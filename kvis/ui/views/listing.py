"""The base of the views whose cells scroll and can be selected, such as the gallery."""

from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QScrollBar, QToolTip

from kvis.core.arrays import Array
from kvis.plots import Plot
from kvis.plots.items import Item, Polygon
from kvis.plots.listing import Listing
from kvis.plots.marks import Picture
from kvis.plots.shapes import rounded
from kvis.plots.text import Label
from kvis.ui.canvas2d.view import CanvasView
from kvis.ui.state import AppState
from kvis.ui.style import faded
from kvis.ui.views import painting
from kvis.ui.views.base import arrow
from kvis.ui.views.items import draw_items
from kvis.ui.widgets import action, tip

_Held = Qt.KeyboardModifier
_WHY = 40, 17  # pixels: the size of the button on the cell under the mouse


class ListingView(CanvasView[Picture]):
    def __init__(self, app: AppState, plot: Plot, *more: Any) -> None:
        """`more` is for the next base of a view that has two."""
        super().__init__(app, plot, *more)
        self.bar = QScrollBar(Qt.Orientation.Vertical, self)
        self.bar.setSingleStep(30)
        self.bar.valueChanged.connect(self.redraw)
        self.bar.hide()
        self.explain = action(self, "Why?", self._explain)
        self.addAction(self.explain)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self._anchor = self._reached = 0  # the two ends of a run
        self._hovered: int | None = None  # a place

    @property
    def listing(self) -> Listing | None:
        return self.picture if isinstance(self.picture, Listing) else None

    @property
    def room(self) -> tuple[float, float]:
        return self.area[0] - self.bar.width() / self.magnification, self.area[1]

    def cells(self) -> dict[int, QRectF]:
        """Those in sight, by their place."""
        boxes = self.listing.boxes(self.room, self.bar.value()) if self.listing else ()
        return {place: QRectF(*box) for place, box in boxes}

    def why_button(self, place: int) -> QRectF:
        corner = self.cells()[place].topLeft()
        return QRectF(corner.x() + 3, corner.y() + 2, *_WHY)

    def take(self, picture: Picture) -> None:
        super().take(picture)
        self._measure()

    def rewind(self) -> None:
        self._anchor = self._reached = 0
        self.bar.setValue(0)

    def go_to(self, place: int, *, lengthens: bool = False) -> None:
        """Select this cell, or the run that ends in it, and scroll to it."""
        assert self.listing
        self._anchor, self._reached = self._anchor if lengthens else place, place
        first, last = sorted((self._anchor, place))
        self.app.pointer.select(np.sort(self.listing.ids[first : last + 1]))
        columns, _, height = self.listing.grid(self.room[0])
        top = place // columns * height
        self.bar.setValue(round(min(top, max(self.bar.value(), top + height - self.area[1]))))

    def lay_out(self) -> list[Item]:
        items = self.listing.items(self.room, self.bar.value()) if self.listing else ()
        return self.veiled([*items])

    def draw_over(self, painter: QPainter) -> None:
        app, cells = self.app, self.cells()
        ids = self.listing.ids[list(cells)] if self.listing else np.empty(0, int)
        for (place, cell), key, chosen in zip(
            cells.items(), ids, np.isin(ids, app.pointer.selection), strict=True
        ):
            if chosen or key == app.pointer.hovered:
                painter.setPen(painting.pen(app.appearance.theme.accent, 1.8 if chosen else 1))
                painter.setBrush(faded(app.appearance.theme.accent, 0.14 if chosen else 0))
                painter.drawRoundedRect(cell.adjusted(1, 1, -1, -1), 4, 4)
            if place == self._hovered and key == app.pointer.hovered:
                box = self.why_button(place)
                words = Label(box.center().x(), box.center().y(), "Why?", 11, "paper", bold=True)
                patch = Polygon(rounded((box.x(), box.y(), *_WHY), 5), "accent")
                draw_items(painter, [patch, words], app)

    def _explain(self) -> None:
        if self.app.data.has_coordinates:
            self.wants_beside.emit("why-row")
        else:
            self.app.view_wanted.emit("why-image")

    def _place_at(self, at: Array) -> int | None:
        return next((place for place, cell in self.cells().items() if cell.contains(*at)), None)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at, listing = self.position(event), self.listing
        place = self._hovered = self._place_at(at)
        key = None if place is None or not listing else int(listing.ids[place])
        if key != self.app.pointer.hovered:
            text = "" if place is None or not listing else listing.describe(place)
            QToolTip.showText(event.globalPosition().toPoint(), tip(text), self)
            self.app.pointer.hover(key)
        is_on_button = place is not None and self.why_button(place).contains(*at)
        shapes = Qt.CursorShape.ArrowCursor, Qt.CursorShape.PointingHandCursor
        self.setCursor(shapes[is_on_button])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Ctrl adds or removes one, and Shift a run."""
        app, at, held = self.app, self.position(event), event.modifiers()
        place, listing = self._place_at(at), self.listing
        if place is None or not listing:
            app.pointer.select(None)
        elif event.button() == Qt.MouseButton.RightButton:
            key = listing.ids[[place]]
            app.pointer.select(app.pointer.selection if key in app.pointer.selection else key)
        elif held & _Held.ShiftModifier:
            self._reached = place
            first, last = sorted((self._anchor, place))
            app.pointer.select(np.union1d(app.pointer.selection, listing.ids[first : last + 1]))
        else:
            self._anchor = self._reached = place
            key, toggles = listing.ids[[place]], held & _Held.ControlModifier
            app.pointer.select(np.setxor1d(app.pointer.selection, key) if toggles else key)
            is_double = event.type() == event.Type.MouseButtonDblClick
            if not toggles and (is_double or self.why_button(place).contains(*at)):
                self._explain()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The arrows move the selection, and with Shift they lengthen it. Enter asks why."""
        step, listing, goes_on = arrow(event.key()), self.listing, len(self.app.pointer.selection)
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and goes_on:
            self._explain()
        elif step is None or not listing or not len(listing.ids):
            super().keyPressEvent(event)
        else:
            place = self._reached + bool(goes_on) * int(step @ (1, listing.grid(self.room[0])[0]))
            lengthens = bool(goes_on and event.modifiers() & _Held.ShiftModifier)
            self.go_to(min(max(place, 0), len(listing.ids) - 1), lengthens=lengthens)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.bar.setValue(self.bar.value() - event.angleDelta().y())

    def resizeEvent(self, event: QResizeEvent) -> None:
        width = self.bar.sizeHint().width()
        self.bar.setGeometry(self.width() - width, 0, width, self.height())
        self._measure()

    def _measure(self) -> None:
        whole = 0.0
        if self.listing:
            columns, _, height = self.listing.grid(self.room[0])
            whole = -(-len(self.listing.rows) // columns) * height
        self.bar.setRange(0, max(0, round(whole - self.area[1])))
        self.bar.setPageStep(round(self.area[1]))
        self.bar.setVisible(self.bar.maximum() > 0)
