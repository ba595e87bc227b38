"""Data, model and result, from top to bottom. The result stays in sight while the rest scrolls."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from kvis.ui.files.opening import Opener
from kvis.ui.panels.data import DataPanel
from kvis.ui.panels.model import ModelPanel
from kvis.ui.panels.result import ResultPanel
from kvis.ui.widgets import STRETCH, column, holding
from kvis.ui.workbench import Workbench

_WIDTH, _INSET, _GUTTER = 272, 4, 10  # the gutter is where the scroll bar appears


class Sidebar(QWidget):
    def __init__(self, bench: Workbench, opener: Opener) -> None:
        super().__init__()
        self.data = DataPanel(bench, opener)
        self.model = ModelPanel(bench)
        self.result = ResultPanel(bench)
        settings = holding(column(self.data, self.model, STRETCH))
        for part in (settings, self.result):
            part.setFixedWidth(_WIDTH - _GUTTER)
        scroll = QScrollArea(widgetResizable=True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroll.setWidget(settings)
        self.setLayout(column(scroll, self.result))
        self.setContentsMargins(_INSET, 0, 0, 0)
        self.setFixedWidth(_INSET + _WIDTH)
