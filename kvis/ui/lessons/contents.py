"""The course's table of contents, and its timeline."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLayout, QPushButton, QTabWidget, QWidget

from kvis.lessons import course
from kvis.ui.dialogs.base import Dialog
from kvis.ui.lessons.timeline import TimelineView
from kvis.ui.state import AppState
from kvis.ui.widgets import STRETCH, column, holding, label, row

_ACROSS = 4


class Contents(Dialog):
    def __init__(self, parent: QWidget, app: AppState, then: Callable[[str], object]) -> None:
        super().__init__(parent, app, "The Course", "Close")
        self._then = then
        self.tiles: dict[str, QPushButton] = {}
        self.timeline = TimelineView(app, self._choose)
        self.tabs = QTabWidget()
        self.tabs.addTab(holding(self._lessons()), "&Lessons")
        self.tabs.addTab(holding(column(self.timeline, margin=16)), "&Timeline")
        note = label("Your own work is kept as it is, and comes back when you leave.", "muted")
        self.set_body(column(self.tabs, note, gap=8))
        self.resize(1040, 620)

    def _lessons(self) -> QLayout:
        *entries, talk = course.contents()
        grid = QGridLayout()
        grid.setSpacing(6)
        for place, entry in enumerate(entries):
            grid.addWidget(self._tile(entry), *divmod(place, _ACROSS))
        grid.addWidget(self._tile(talk), grid.rowCount(), 0, 1, _ACROSS)
        for line in range(grid.rowCount()):
            grid.setRowStretch(line, 2 if line == grid.rowCount() - 1 else 3)
        return column(grid, margin=10)

    def _tile(self, entry: course.Entry) -> QPushButton:
        tile = self.tiles[entry.name] = QPushButton()
        tile.setProperty("role", "lesson")
        tile.setAccessibleName(entry.title)
        tile.setCursor(Qt.CursorShape.PointingHandCursor)
        tile.setSizePolicy(tile.sizePolicy().Policy.Ignored, tile.sizePolicy().Policy.Ignored)
        where = " · ".join(filter(None, (str(entry.number or ""), entry.part)))
        texts = label(entry.title, "figure", wrap=True), label(entry.summary, "note", wrap=True)
        tile.setLayout(row(column(label(where, "kicker"), *texts, STRETCH, gap=2), margin=9))
        tile.clicked.connect(partial(self._choose, entry.name))
        return tile

    def _choose(self, name: str) -> None:
        self.accept()
        self._then(name)
