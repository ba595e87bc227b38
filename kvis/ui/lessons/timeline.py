"""The history of the course's results. Each opens its lesson."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QGridLayout, QToolButton, QWidget

from kvis.lessons import course
from kvis.ui.state import AppState
from kvis.ui.views import painting
from kvis.ui.widgets import action, button, label

_RAIL = 36  # pixels


class TimelineView(QWidget):
    def __init__(self, app: AppState, open_lesson: Callable[[str], object]) -> None:
        super().__init__()
        self._app = app
        self.links: list[QToolButton] = []
        self._years = [label(str(event.year), "figure") for event in course.milestones()]
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(10)
        grid.setVerticalSpacing(4)
        entries = {entry.name: entry for entry in course.contents()}
        for line, milestone in enumerate(course.milestones()):
            entry = entries[milestone.lesson]
            opens = action(self, f"Lesson {entry.number}", partial(open_lesson, entry.name))
            opens.setToolTip(entry.title)
            self.links.append(link := button(opens, "link"))
            link.setCursor(Qt.CursorShape.PointingHandCursor)
            grid.addWidget(self._years[line], line, 0)
            grid.addWidget(label(milestone.result, wrap=True), line, 2)
            grid.addWidget(label(milestone.authors, "muted", wrap=True), line, 3)
            grid.addWidget(link, line, 4)
        grid.setColumnMinimumWidth(1, _RAIL)
        grid.setColumnStretch(2, 5)
        grid.setColumnStretch(3, 4)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, times = self._app.theme, self._app.magnification
        years = [QRectF(year.geometry()) for year in self._years]
        dots = [QPointF(year.right() + 5 + _RAIL / 2, year.center().y()) for year in years]
        with QPainter(self) as painter:
            painting.smooth(painter).setPen(painting.pen(theme.rule, 2 * times))
            painter.drawLine(dots[0], dots[-1])
            painter.setPen(painting.pen(theme.paper, 2 * times))
            painter.setBrush(QColor(theme.accent))
            for dot in dots:
                painter.drawEllipse(dot, 5 * times, 5 * times)
