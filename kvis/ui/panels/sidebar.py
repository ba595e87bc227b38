"""Data, model and result, from top to bottom. The result stays in sight while the rest scrolls."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from kvis.ui.files.opening import Opener
from kvis.ui.panels.data import DataPanel
from kvis.ui.panels.model import ModelPanel
from kvis.ui.panels.result import ResultPanel
from kvis.ui.state import AppState
from kvis.ui.widgets import STRETCH, column, holding

_WIDTH, _INSET, _GUTTER = 272, 4, 10  # the gutter is where the scroll bar appears


class Sidebar(QWidget):
    def __init__(self, app: AppState, opener: Opener) -> None:
        super().__init__()
        self.data = DataPanel(app, opener)
        self.model = ModelPanel(app)
        self.result = ResultPanel(app)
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
