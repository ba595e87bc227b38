"""A widget that shows a lesson's prose, with its formulas."""

from functools import lru_cache

from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from kvis.core.arrays import Array
from kvis.lessons.prose import Row, Style, flow, formulas
from kvis.ui.state import AppState
from kvis.ui.views import painting

_GUTTER = 2.0  # between columns, in font sizes
_DIRECTIONS = Qt.LayoutDirection.LeftToRight, Qt.LayoutDirection.RightToLeft


@lru_cache(maxsize=64)
def _font(style: Style, size: float) -> QFont:
    font = painting.font(size, style == "bold")
    font.setItalic(style == "italic")
    return font


@lru_cache(maxsize=20_000)
def _width(text: str, style: Style, size: float) -> float:
    return QFontMetricsF(_font(style, size)).horizontalAdvance(text)


class Tall(QWidget):
    """A widget whose height depends on its width."""

    def __init__(self) -> None:
        super().__init__()
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def sizeHint(self) -> QSize:
        return QSize(self.width(), self.heightForWidth(self.width()))


class _Ruler:
    maths_scale = 1.16
    width = staticmethod(_width)

    def __init__(self, app: AppState) -> None:
        self._typesetter = app.typesetter

    def outlines(self, formula: str) -> list[Array]:
        return self._typesetter.outlines.get(formula, [])


class Prose(Tall):
    def __init__(self, app: AppState, style: Style = "plain", paint: str = "ink") -> None:
        super().__init__()
        self._app, self._style, self._paint = app, style, paint
        self.text, self._size, self._columns = "", 14.0, 1
        self._waiting: set[str] = set()
        self._laid: dict[int, list[list[Row]]] = {}
        app.typesetter.finished.connect(self._follow_typesetter)

    def show_text(self, text: str, size: float, columns: int = 1) -> None:
        self.setVisible(bool(text))
        if (text, round(size), columns) == (self.text, self._size, self._columns):
            return
        self.text, self._size, self._columns = text, round(size), columns
        typesetter = self._app.typesetter
        self._waiting = set(formulas(text)) - typesetter.outlines.keys()
        for formula in self._waiting:
            typesetter.path(formula, is_authored=True)
        self.setAccessibleName(text)
        self._renew()

    @property
    def font_size(self) -> float:
        return self._size

    def _follow_typesetter(self) -> None:
        if self._waiting and self._waiting <= self._app.typesetter.outlines.keys():
            self._waiting = set()
            self._renew()

    def _renew(self) -> None:
        self._laid.clear()
        self.updateGeometry()
        self.update()

    def _pitch(self, width: int) -> float:
        return (width + _GUTTER * self._size) / self._columns

    def columns(self, width: int) -> list[list[Row]]:
        """The rows in one column, or in two, split between passages, if that is less tall."""
        if width not in self._laid:
            drafts = [[self._flow(width)]]
            if self._columns > 1:
                rows = self._flow(self._pitch(width) - _GUTTER * self._size)
                drafts += [
                    [rows[:at], rows[at:]] for at in range(1, len(rows)) if not rows[at].is_tied
                ]
            self._laid[width] = min(drafts, key=_height)
        return self._laid[width]

    def _flow(self, room: float) -> list[Row]:
        room = max(4 * self._size, room)
        return flow(self.text, room, self._size, _Ruler(self._app), self._style)

    def heightForWidth(self, width: int) -> int:
        return round(_height(self.columns(width)))

    def height_of(self, text: str, width: int) -> int:
        """Of another text, at this one's size."""
        return round(_height([flow(text, width, self._size, _Ruler(self._app), self._style)]))

    def paintEvent(self, event: QPaintEvent) -> None:
        colour = QColor(self._app.appearance.theme.colour(self._paint))
        with QPainter(self) as painter:
            painting.smooth(painter).setPen(colour)
            for index, rows in enumerate(self.columns(self.width())):
                left, top = index * self._pitch(self.width()), -rows[0].gap if rows else 0
                for line in rows:
                    self._draw(painter, line, left, round(top + line.baseline), colour)
                    top += line.height

    def _draw(self, painter: QPainter, row: Row, left: float, y: float, colour: QColor) -> None:
        for piece in row.pieces:
            if piece.style == "maths":
                painter.save()
                painter.translate(left + piece.x, y)
                painter.scale(piece.size, piece.size)
                painter.fillPath(self._app.typesetter.path(piece.text), colour)
                painter.restore()
            else:
                painter.setFont(_font(piece.style, piece.size))
                painter.setLayoutDirection(_DIRECTIONS[piece.level % 2])
                painter.drawText(QPointF(left + piece.x, y), piece.text)


def _height(columns: list[list[Row]]) -> float:
    return max(sum(row.height for row in rows) for rows in columns)
