"""The class that is drawn with; adding, naming and deleting classes."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QMenu, QWidget

from kvis.core.errors import counted, quoted
from kvis.core.palette import MOST_CLASSES
from kvis.ui.state import AppState
from kvis.ui.views.legend import class_icon
from kvis.ui.widgets import action, attach_menu, button, literal, row, show_text, tip

_ROOM_FOR_NAMES = 84  # pixels; with longer ones, only the current class shows its name
# What a class's button is for, how many fit, and that room. Images have no drawing tools beside.
_DRAWN, _DROPPED = ("Draw class", 5, _ROOM_FOR_NAMES), ("Drop images here for class", 10, 260)


class ClassBar(QWidget):
    def __init__(self, app: AppState) -> None:
        super().__init__()
        self._app = app
        self._shown: object = None
        self.choices = [
            action(self, "", partial(self._choose, index), *([str(index + 1)] if index < 9 else []))
            for index in range(MOST_CLASSES)
        ]
        self.new = action(self, "&New Class", self._add, "C", glyph="ph.plus")
        self.rename = action(self, "&Rename Class…", self._ask_for_name, "Ctrl+Shift+R")
        self.delete = action(self, "&Delete Class", self._delete)
        self.menu = QMenu("&Class", self)
        self.menu.addActions(self.choices)
        self.menu.addSeparator()
        self.menu.addActions([self.new, self.rename, self.delete])
        more = button(action(self, "All classes", lambda: None, glyph="ph.dots-three"))
        attach_menu(more, self.menu)
        self.chips = [button(choice, size=20) for choice in self.choices]
        for choice, chip in zip(self.choices, self.chips, strict=True):
            choice.setCheckable(True)
            choice.setIconVisibleInMenu(True)
            chip.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.setLayout(row(*self.chips, button(self.new, size=16), more, gap=2))
        for signal in (app.edited, app.pointer.pen_changed, app.appearance.theme_changed):
            signal.connect(self._refresh)
        app.kind_changed.connect(self._follow_kind)
        self._refresh()

    def _follow_kind(self) -> None:
        self.setVisible(self._has_classes)

    @property
    def _has_classes(self) -> bool:
        return self._app.data.has_rows and self._app.data.task == "classify"

    def _choose(self, label: int) -> None:
        self._shown = None
        self._app.pointer.set_pen(label=label)

    def _add(self) -> None:
        app = self._app
        with app.notices.warning():
            app.edit_data(app.data.with_new_class(), "New Class")
            app.pointer.set_pen(label=len(app.data.classes) - 1)

    def _ask_for_name(self) -> None:
        dialog = QInputDialog(self)
        dialog.setWindowTitle("Rename Class")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setLabelText("Name of the class:")
        dialog.setTextValue(self._app.data.classes[self._app.pointer.pen.label])
        dialog.textValueSelected.connect(self._name)
        dialog.open()

    def _name(self, name: str) -> None:
        app, label = self._app, self._app.pointer.pen.label
        with app.notices.warning():
            app.edit(app.experiment.with_class_name(label, name.strip()), "Rename Class")

    def _delete(self) -> None:
        app, label = self._app, self._app.pointer.pen.label
        name, count = quoted(app.data.classes[label]), int((app.data.y == label).sum())
        rows = f" and its {counted(count, app.data.kind.removesuffix('s'))}" if count else ""
        app.document.version.with_model = app.with_model()  # so that undo brings the model back
        app.edit(app.experiment.without_class(label), "Delete Class")
        app.notices.tell(f"Deleted the class {name}{rows}. Undo brings it back.")

    def _refresh(self) -> None:
        app = self._app
        classes, active, kind = app.data.classes, app.pointer.pen.label, app.data.form
        if (classes, active, app.appearance.theme, kind) == self._shown:
            return
        self._shown = classes, active, app.appearance.theme, kind
        for command in (self.menu.menuAction(), self.new, self.rename, *self.choices):
            command.setEnabled(self._has_classes)
        self.delete.setEnabled(self._has_classes and len(classes) > 2)
        metrics, (use, most, room) = self.fontMetrics(), _DRAWN if kind == "points" else _DROPPED
        all_named = sum(metrics.horizontalAdvance(name) + 8 for name in classes) <= room
        for index, (choice, chip) in enumerate(zip(self.choices, self.chips, strict=True)):
            choice.setVisible(index < len(classes))
            in_bar = index < most - 1 or index == max(active, most - 1)
            chip.setVisible(index < len(classes) and in_bar)
            if index < len(classes):
                name = classes[index]
                brief = metrics.elidedText(name, Qt.TextElideMode.ElideRight, _ROOM_FOR_NAMES)
                choice.setText(literal(name))
                choice.setIconText(literal(brief))
                choice.setToolTip(tip(f"{use} {name}"))
                choice.setIcon(class_icon(index, app.appearance.theme))
                choice.setChecked(index == active)
                show_text(chip, all_named or index == active)
