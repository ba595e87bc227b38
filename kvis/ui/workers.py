"""The menu that sets how many fits the studies run at once."""

from functools import partial

from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QMenu, QWidget

from kvis.ui.state import AppState
from kvis.ui.widgets import action

_COUNTS: dict[int | str, str] = {
    "auto": "Automatic",
    1: "One Worker",
    2: "2 Workers",
    4: "4 Workers",
    8: "8 Workers",
    -1: "One for Each Core",
}


def workers_menu(app: AppState, parent: QWidget) -> QMenu:
    """The choice holds from the next run of a study on."""
    menu, group = QMenu("&Workers for Studies", parent), QActionGroup(parent)
    for count, title in _COUNTS.items():
        choice = action(group, title, partial(setattr, app.jobs, "n_jobs", count))
        choice.setCheckable(True)
        choice.setChecked(count == app.jobs.n_jobs)
        menu.addAction(group.addAction(choice))
    app.kind_changed.connect(lambda: menu.setEnabled(app.data.has_rows))  # a game has no studies
    return menu
