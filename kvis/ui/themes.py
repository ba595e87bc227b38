"""Light, dark, or as the system has it. The choice holds for later windows."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Qt
from PySide6.QtGui import QActionGroup, QGuiApplication

from kvis.core.palette import DARK, LIGHT, Theme
from kvis.ui.state import AppState
from kvis.ui.style import apply_theme
from kvis.ui.widgets import action

_CHOICES = {"Follow the &System": None, "&Light": LIGHT, "&Dark": DARK}


class Themes(QActionGroup):
    def __init__(self, app: AppState, window: QObject, store: Path) -> None:
        super().__init__(window)
        self._app, self._window = app, window
        self._settings = QSettings(str(store), QSettings.Format.IniFormat, self)
        self._chosen = {LIGHT.name: LIGHT, DARK.name: DARK}.get(str(self._settings.value("theme")))
        for text, theme in _CHOICES.items():
            choice = self.addAction(action(self, text, partial(self.choose, theme)))
            choice.setCheckable(True)
            choice.setChecked(theme is self._chosen)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self.apply)

    def choose(self, theme: Theme | None) -> None:
        self._chosen = theme
        self._settings.setValue("theme", theme.name if theme else "")
        self._settings.sync()
        self.apply()

    def apply(self) -> None:
        dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        theme = self._chosen or (DARK if dark else LIGHT)
        apply_theme(theme, self._window)
        self._app.appearance.set_theme(theme)
