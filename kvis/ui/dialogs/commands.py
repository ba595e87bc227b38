"""Finding any command of the menus by typing part of its name."""

from collections.abc import Iterator

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QLineEdit,
    QListWidget,
    QMainWindow,
    QMenu,
    QWidget,
)

from kvis.ui.widgets import column

_MOVES = Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown


def commands_in(
    menu: QWidget, submenus: dict[QAction, QMenu], path: str = ""
) -> Iterator[tuple[str, QAction]]:
    """Those that can be used now, each with its way through the menus."""
    for entry in menu.actions():
        if entry.isVisible() and entry.isEnabled() and not entry.isSeparator():
            name = path + entry.text().replace("&&", "\0").replace("&", "").replace("\0", "&")
            if submenu := submenus.get(entry):
                yield from commands_in(submenu, submenus, f"{name} ▸ ")
            else:
                yield name, entry


class CommandDialog(QDialog):
    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self.setWindowTitle("Find a Command")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        submenus = {menu.menuAction(): menu for menu in window.findChildren(QMenu)}
        self._commands = list(commands_in(window.menuBar(), submenus))
        self._found: list[QAction] = []
        self.entry = QLineEdit(placeholderText="Type part of a command, a view or a layout")
        self.entry.setAccessibleName("Command to find")
        self.entry.installEventFilter(self)
        self.entry.textChanged.connect(self._search)
        self.entry.returnPressed.connect(self._run)
        self.list = QListWidget()
        self.list.setAccessibleName("Commands")
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.itemClicked.connect(self._run)
        self.setLayout(column(self.entry, self.list, gap=8, margin=12))
        self.resize(520, 400)
        self._search()

    def _search(self) -> None:
        """Every word must occur. Matches in a command's own name come before those in its help."""
        words = self.entry.text().casefold().split()

        def rank(name: str, command: QAction) -> int | None:
            texts = name.rpartition("▸")[2], name, f"{name} {command.toolTip()}"
            fits = (all(word in text.casefold() for word in words) for text in texts)
            return next((place for place, fit in enumerate(fits) if fit), None)

        ranked = ((rank(*command), *command) for command in self._commands)
        found = sorted((one for one in ranked if one[0] is not None), key=lambda one: one[0] or 0)
        self._found = [command for _, _, command in found]
        self.list.clear()
        for _, name, command in found:
            key = command.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            self.list.addItem(f"{name}    ({key})" if key else name)
        self.list.setCurrentRow(0)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_press = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress
        if is_press and isinstance(event, QKeyEvent) and event.key() in _MOVES:
            return QApplication.sendEvent(self.list, event)
        return False

    def _run(self) -> None:
        if self._found:
            command = self._found[self.list.currentRow()]
            self.accept()
            command.trigger()


def find_command(window: QMainWindow) -> None:
    CommandDialog(window).open()
