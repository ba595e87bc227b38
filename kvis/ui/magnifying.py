"""Widgets that grow with a presentation."""

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from kvis.ui.state import AppState

# As in the style sheet, but for notes: a pane's caption has to be read from the back of a hall.
_ROLE_SIZES = {"note": 12.5, "heading": 11, "kicker": 11, "link": 12}
_TYPE_SIZES = {"": 13} | {f'[role="{role}"]': size for role, size in _ROLE_SIZES.items()}


def magnify_type(widget: QWidget, times: float) -> None:
    rules = (f"QWidget{r} {{ font-size: {round(s * times)}px; }}" for r, s in _TYPE_SIZES.items())
    if (sheet := "" if times == 1 else "".join(rules)) != widget.styleSheet():
        widget.setStyleSheet(sheet)


def keep_width(widget: QWidget, width: int, app: AppState) -> None:
    _Width(widget, width, app)


class _Width(QObject):
    """A child of its widget, so that its connection is removed when the widget is deleted."""

    def __init__(self, widget: QWidget, width: int, app: AppState) -> None:
        super().__init__(widget)
        self._widget, self._width, self._app = widget, width, app
        app.appearance.magnified.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        self._widget.setFixedWidth(round(self._width * self._app.appearance.type_magnification))
