"""The key under a view, and a class's marker as an icon."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QIcon, QPainter, QPaintEvent, QPixmap, QResizeEvent
from PySide6.QtWidgets import QWidget

from kvis.core.palette import Theme
from kvis.plots import legend
from kvis.plots.markers import class_style, legend_parts
from kvis.plots.marks import LegendEntry
from kvis.ui.state import AppState
from kvis.ui.views import painting, sprites


@lru_cache(maxsize=128)
def class_icon(label: int, theme: Theme, hollow: bool = False) -> QIcon:
    return QIcon(QPixmap.fromImage(sprites.sprite(class_style(label, hollow), 8, theme, 3)))


class Legend(QWidget):
    """While the classes stay, it never shrinks: the plane above must not move under the brush."""

    def __init__(self, app: AppState) -> None:
        super().__init__()
        self._app = app
        self.entries: tuple[LegendEntry, ...] = ()
        self._spare: tuple[LegendEntry, ...] = ()
        self._font = painting.font(legend.TEXT_SIZE)
        self._classes = 0
        self.setFixedHeight(0)
        app.appearance.theme_changed.connect(self.update)
        app.appearance.magnified.connect(lambda: self._fit(0))

    def show_entries(
        self, entries: tuple[LegendEntry, ...], spare: tuple[LegendEntry, ...] = ()
    ) -> None:
        """Room is kept for the spare ones, such as "misclassified" while no point is."""
        if (entries, spare) != (self.entries, self._spare):
            self._spare = spare
            classes = sum(entry.symbol in ("class", "ramp") for entry in entries)
            self.entries, self._classes, same = entries, classes, classes == self._classes
            self._fit(self.height() if same and classes else 0)
            self.update()

    def _spots(self, entries: tuple[LegendEntry, ...]) -> list[tuple[float, int]]:
        width = self.width() / self._app.appearance.magnification
        return legend.flow(entries, width, QFontMetricsF(self._font).horizontalAdvance)

    def _fit(self, least: int) -> None:
        spots = self._spots((*self.entries, *self._spare))
        height = (spots[-1][1] + 1) * legend.ROW_HEIGHT if spots else 0
        self.setFixedHeight(max(least, round(height * self._app.appearance.magnification)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._fit(0)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = self._app.appearance.theme
        with QPainter(self) as painter:
            painting.smooth(painter).setFont(self._font)
            painter.scale(self._app.appearance.magnification, self._app.appearance.magnification)
            for entry, (left, row) in zip(self.entries, self._spots(self.entries), strict=True):
                top = row * legend.ROW_HEIGHT
                middle = np.array([left + 9, top + legend.ROW_HEIGHT / 2])
                painting.draw_parts(painter, legend_parts(entry), middle, theme)
                painter.setPen(QColor(theme.muted))
                box = QRectF(left + legend.symbol_width(entry), top, 1000, legend.ROW_HEIGHT)
                painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, entry.text)
