"""View ▸ Marks, which switches the kinds of mark that the open views have."""

from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from kvis.plots.hiding import HIDEABLE, kinds_of, switched
from kvis.ui.state import AppState
from kvis.ui.widgets import action


class MarksMenu(QMenu):
    def __init__(self, app: AppState, parent: QWidget) -> None:
        super().__init__("&Marks", parent)
        self._app = app
        self._offered: object = None
        self.switches = {
            kind: action(self, title, partial(self._switch, kind))
            for kind, title in HIDEABLE.items()
        }
        for kind, switch in self.switches.items():
            if kind in ("plane", "legend", "dual"):  # of 3D views, of panes, and of the mathematics
                self.addSeparator()
            switch.setCheckable(True)
            self.addAction(switch)
        app.engine.published.connect(self._offer)  # Ctrl+K finds them without opening the menu
        self.aboutToShow.connect(self._offer)
        self._offer()

    def _offer(self) -> None:
        engine = self._app.engine
        kinds = set(kinds_of(*engine.snapshot.pictures.values()))
        kinds |= {row.kind for row in engine.snapshot.rows}
        hidden = engine.request.viewpoint.hidden
        if (kinds, hidden) != self._offered:
            self._offered = kinds, hidden
            for kind, switch in self.switches.items():
                switch.setVisible(kind in kinds)
                switch.setChecked(kind not in hidden)

    def _switch(self, kind: str) -> None:
        hidden = self._app.engine.request.viewpoint.hidden
        self._app.engine.look(hidden=switched(hidden, [kind], on=kind in hidden))
