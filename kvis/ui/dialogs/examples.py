"""The gallery of examples: a picture of each, which opens it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QAction, QImage, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QGridLayout, QPushButton, QSizePolicy, QWidget

from kvis.lessons.layouts import NamedLayout, examples
from kvis.ui.dialogs.base import Dialog
from kvis.ui.state import AppState
from kvis.ui.widgets import column, label

_ACROSS = 4
_SIZE = 1200, 680  # it fits a screen of 1280 × 720


class _Picture(QWidget):
    def __init__(self, image: QImage) -> None:
        super().__init__()
        self.image = image
        self.setMinimumHeight(48)

    def paintEvent(self, event: QPaintEvent) -> None:
        ratio = self.devicePixelRatioF()
        # QPainter's own scaling skips pixels, which breaks up thin lines.
        modes = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        scaled = self.image.scaled(self.size() * ratio, *modes)
        scaled.setDevicePixelRatio(ratio)
        box = QRectF(self.rect().topLeft(), scaled.deviceIndependentSize())
        box.moveCenter(QRectF(self.rect()).center())
        with QPainter(self) as painter:
            painter.drawImage(box.topLeft().toPoint(), scaled)


class ExamplesDialog(Dialog):
    def __init__(
        self, parent: QWidget, app: AppState, then: Callable[[NamedLayout], object], course: QAction
    ) -> None:
        super().__init__(parent, app, "Examples", "Close")
        self.tiles: dict[str, QPushButton] = {}
        grid = QGridLayout()
        grid.setSpacing(8)
        for place, example in enumerate(examples()):
            tile = self.tiles[example.name] = self._tile(example)
            tile.clicked.connect(partial(self._go, partial(then, example)))
            grid.addWidget(tile, *divmod(place, _ACROSS))
        lessons = partial(self._go, course.trigger)
        self.course = self.add_button("Open the &Lessons…", lessons, default=True)
        self.set_body(grid)
        room = parent.screen().availableSize()
        self.resize(min(_SIZE[0], room.width()), min(_SIZE[1], room.height() - 40))
        next(iter(self.tiles.values())).setFocus()

    def _tile(self, example: NamedLayout) -> QPushButton:
        tile = QPushButton()
        tile.setProperty("role", "example")
        tile.setAutoDefault(False)  # or the one in focus would be tinted round its picture
        tile.setAccessibleName(example.title)
        tile.setAccessibleDescription(example.summary)
        tile.setCursor(Qt.CursorShape.PointingHandCursor)
        tile.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        picture = _Picture(QImage(str(example.picture(self.app.appearance.theme.name))))
        summary = label(example.summary, "note", wrap=True)
        summary.setAlignment(Qt.AlignmentFlag.AlignTop)
        summary.setMinimumHeight(30)  # two lines, so that the titles of a row are level
        parts = column(picture, 2, label(example.title, "figure"), summary, gap=1, margin=8)
        parts.setStretch(0, 1)
        tile.setLayout(parts)
        return tile

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter opens the tile in focus."""
        tile = self.focusWidget()
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and isinstance(tile, QPushButton):
            tile.click()
        else:
            super().keyPressEvent(event)

    def _go(self, then: Callable[[], object]) -> None:
        self.accept()
        then()
