"""Data, model and result, from top to bottom. The result stays in sight while the rest scrolls."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QSizePolicy, QWidget

from kvis.ui.files.opening import Opener
from kvis.ui.panels.data import DataPanel
from kvis.ui.panels.model import ModelPanel
from kvis.ui.panels.result import ResultPanel
from kvis.ui.state import AppState
from kvis.ui.widgets import button, column, holding

_WIDTH, _INSET, _GUTTER = 272, 4, 10  # the gutter is where the scroll bar appears


class _Spare(QWidget):
    """Takes the room that the settings leave, and shows a part at its foot if that fits."""

    def __init__(self, part: QWidget) -> None:
        super().__init__()
        self._part = part
        part.setParent(self)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def resizeEvent(self, event: QResizeEvent) -> None:
        height = self._part.sizeHint().height()
        self._part.setGeometry(0, max(0, self.height() - height - 4), self.width(), height)
        self._part.setVisible(height <= self.height())


class Sidebar(QWidget):
    def __init__(self, app: AppState, opener: Opener, examples: QAction) -> None:
        super().__init__()
        self.data: DataPanel = DataPanel(app, opener)
        self.model: ModelPanel = ModelPanel(app)
        self.result = ResultPanel(app)
        self.examples = button(examples, "way")
        parts = column(self.data, 4, self.model, _Spare(self.examples), gap=0)
        parts.setStretch(3, 1)
        settings = holding(parts)
        for part in (settings, self.result):
            part.setFixedWidth(_WIDTH - _GUTTER)
        self.scroller = QScrollArea(widgetResizable=True)
        self.scroller.setFrameShape(QFrame.Shape.NoFrame)
        self.scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.scroller.setWidget(settings)
        self.setLayout(column(self.scroller, self.result))
        self.setContentsMargins(_INSET, 0, 0, 0)
        self.setFixedWidth(_INSET + _WIDTH)
