"""The menu of files that were opened or saved lately, which all windows share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QMenu, QWidget

from kvis.ui.widgets import literal, tip

_MOST_RECENT = 10


class Recent(QMenu):
    def __init__(self, window: QWidget, store: Path, open_path: Callable[[Path], object]) -> None:
        super().__init__("Open &Recent", window)
        self._open = open_path
        self._settings = QSettings(str(store), QSettings.Format.IniFormat, self)
        self.setToolTipsVisible(True)
        self.aboutToShow.connect(self._list)

    @property
    def paths(self) -> list[Path]:
        self._settings.sync()
        names = self._settings.value("recent", [], list)
        assert isinstance(names, list)
        return [Path(name) for name in names]

    def remember(self, path: Path) -> None:
        self._keep([*dict.fromkeys([path.absolute(), *self.paths])][:_MOST_RECENT])

    def _keep(self, paths: list[Path]) -> None:
        self._settings.setValue("recent", [str(path) for path in paths])
        self._settings.sync()

    def _list(self) -> None:
        self.clear()
        paths = self.paths
        for path in paths:
            title = f"{literal(path.name, 48)}  –  {literal(path.parent.name)}"
            self.addAction(title, partial(self._open, path)).setToolTip(tip(str(path)))
        self.addSeparator()
        self.addAction("Clear This List", partial(self._keep, [])).setEnabled(bool(paths))
