"""The course's table of contents, and its timeline."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QGridLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QTabWidget,
    QToolButton,
    QWidget,
)

from kvis.core.errors import counted
from kvis.lessons import course
from kvis.ui.dialogs.base import Dialog
from kvis.ui.lessons.handing_in import AnswersDialog, ClearingDialog
from kvis.ui.lessons.progress import ProgressKeeper
from kvis.ui.state import AppState
from kvis.ui.views import painting
from kvis.ui.widgets import STRETCH, action, button, column, holding, label, row

_RAIL = 24  # pixels
_ACROSS = 5
_HEIGHT, _TALK_HEIGHT = 100, 72  # of a tile, in pixels


class TimelineView(QWidget):
    """In two columns, so that it fits on a slide. A result's authors stand under it."""

    def __init__(self, app: AppState, open_lesson: Callable[[str], object]) -> None:
        super().__init__()
        self._app = app
        self.links: list[QToolButton] = []
        self._years = [label(str(event.year), "figure") for event in course.milestones()]
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(10)
        grid.setVerticalSpacing(0)
        self._rows = -(-len(self._years) // 2)
        entries = {entry.name: entry for entry in course.contents()}
        for place, milestone in enumerate(course.milestones()):
            entry = entries[milestone.lesson]
            opens = action(self, f"Lesson {entry.number}", partial(open_lesson, entry.name))
            opens.setToolTip(entry.title)
            self.links.append(link := button(opens, "link"))
            link.setCursor(Qt.CursorShape.PointingHandCursor)
            left, line = 5 * (place // self._rows), place % self._rows
            texts = label(milestone.result), label(milestone.authors, "note")
            grid.addWidget(self._years[place], line, left)
            grid.addLayout(column(STRETCH, *texts, STRETCH, gap=0), line, left + 2)
            grid.addWidget(link, line, left + 3)
        for left in 0, 5:
            grid.setColumnMinimumWidth(left + 1, _RAIL)
            grid.setColumnStretch(left + 2, 1)
        grid.setColumnMinimumWidth(4, _RAIL)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, times = self._app.appearance.theme, self._app.appearance.type_magnification
        years = [QRectF(year.geometry()) for year in self._years]
        dots = [QPointF(year.right() + 5 + _RAIL / 2, year.center().y()) for year in years]
        with QPainter(self) as painter:
            painting.smooth(painter).setPen(painting.pen(theme.rule, 2 * times))
            for side in dots[: self._rows], dots[self._rows :]:
                painter.drawLine(side[0], side[-1])
            painter.setPen(painting.pen(theme.paper, 2 * times))
            painter.setBrush(QColor(theme.accent))
            for dot in dots:
                painter.drawEllipse(dot, 5 * times, 5 * times)


class Contents(Dialog):
    def __init__(
        self,
        parent: QWidget,
        app: AppState,
        then: Callable[[str], object],
        progress: ProgressKeeper,
    ) -> None:
        super().__init__(parent, app, "The Course", "Close")
        self._then, self._progress = then, progress
        self.ticks: dict[str, QLabel] = {}
        self.tiles: dict[str, QPushButton] = {}
        self.timeline = TimelineView(app, self._choose)
        self.tabs = QTabWidget()
        lessons = QScrollArea(widgetResizable=True)
        lessons.setFrameShape(QScrollArea.Shape.NoFrame)
        lessons.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        lessons.setWidget(holding(self._lessons()))
        self.tabs.addTab(lessons, "&Lessons")
        self.tabs.addTab(holding(column(self.timeline, margin=16)), "&Timeline")
        self.note = label(role="muted")
        self.save = self.add_button(
            "Save My &Answers…", lambda: AnswersDialog(self, app, progress).open()
        )
        self.clear = self.add_button(
            "Clear My &Progress…", lambda: ClearingDialog(self, app, progress).open()
        )
        self.set_body(column(self.tabs, self.note, gap=8))
        progress.cleared.connect(self._show_progress)
        self._show_progress()
        self.resize(1240, min(760, max(600, parent.height() - 70)))

    def _show_progress(self) -> None:
        whole, finished = course.questionnaires(), 0
        for asked in whole:
            progress, tick = self._progress.store.read(asked), self.ticks[asked.name]
            done, count = asked.done(progress.answers), len(asked.questions)
            begun = f"{done} of {count}" if progress.answers or progress.reached[0] else ""
            tick.setText("✓ Done" if done == count else begun)
            finished += done == count
            tile = self.tiles[asked.name]
            tile.setAccessibleDescription(f"{done} of {counted(count, 'task')} done")
            tile.setToolTip(tile.accessibleDescription())
            tile.setProperty("solved", done == count)
            for part in (tile, tick):
                self.style().polish(part)
        kept = "Your own work is kept as it is, and comes back when you leave."
        self.note.setText(f"{finished} of {len(whole)} lessons done. " * bool(finished) + kept)

    def _lessons(self) -> QLayout:
        *entries, talk = course.contents()
        grid = QGridLayout()
        grid.setSpacing(6)
        for place, entry in enumerate(entries):
            grid.addWidget(self._tile(entry), *divmod(place, _ACROSS))
        grid.addWidget(self._tile(talk), grid.rowCount(), 0, 1, _ACROSS)
        for line in range(grid.rowCount()):
            grid.setRowMinimumHeight(line, _TALK_HEIGHT if line == grid.rowCount() - 1 else _HEIGHT)
        return column(grid, margin=10)

    def _tile(self, entry: course.Entry) -> QPushButton:
        tile = self.tiles[entry.name] = QPushButton()
        tile.setProperty("role", "lesson")
        tile.setAccessibleName(entry.title)
        tile.setCursor(Qt.CursorShape.PointingHandCursor)
        tile.setSizePolicy(tile.sizePolicy().Policy.Ignored, tile.sizePolicy().Policy.Ignored)
        where = " · ".join(filter(None, (str(entry.number or ""), entry.part)))
        texts = label(entry.title, "figure", wrap=True), label(entry.summary, "note", wrap=True)
        tick = self.ticks[entry.name] = label(role="tick")
        head = row(label(where, "kicker"), STRETCH, tick)
        tile.setLayout(row(column(head, *texts, STRETCH, gap=2), margin=9))
        tile.clicked.connect(partial(self._choose, entry.name))
        return tile

    def _choose(self, name: str) -> None:
        self.accept()
        self._then(name)
