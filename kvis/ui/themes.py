"""Light, dark, or as the system has it."""

from functools import partial

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QActionGroup, QGuiApplication

from kvis.core.palette import DARK, LIGHT, Theme
from kvis.ui.look import apply_theme
from kvis.ui.widgets import action
from kvis.ui.workbench import Workbench


class Themes(QActionGroup):
    def __init__(self, bench: Workbench, window: QObject) -> None:
        super().__init__(window)
        self._bench, self._window = bench, window
        self._chosen: Theme | None = None
        for text, theme in (("Follow the &System", None), ("&Light", LIGHT), ("&Dark", DARK)):
            choice = self.addAction(action(self, text, partial(self.choose, theme)))
            choice.setCheckable(True)
            choice.setChecked(theme is None)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self.apply)

    def choose(self, theme: Theme | None) -> None:
        self._chosen = theme
        self.apply()

    def apply(self) -> None:
        dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        theme = self._chosen or (DARK if dark else LIGHT)
        apply_theme(theme, self._window)
        self._bench.set_theme(theme)
