"""The views that lead from a mistake to its row: the confusion matrix, and Why this row."""

import numpy as np
from PySide6.QtGui import QShowEvent

from kvis.plots import Plot
from kvis.plots.marks import Grid, Picture
from kvis.plots.rows.why import WhyPicture
from kvis.project.layout import POINTS_VIEW
from kvis.ui.state import AppState
from kvis.ui.views.flat import FlatView
from kvis.ui.widgets import STRETCH, action, button

_THROUGH, _BACK = "Slice through this row", "Back to the usual slice"


class ConfusionView(FlatView):
    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        self.to_table = action(
            self, "List this cell’s rows in the table of points", self._show_table, glyph="ph.table"
        )
        self.to_table.setVisible(False)
        self.buttons = [self.to_table]

    def take(self, picture: Picture) -> None:
        super().take(picture)
        self.to_table.setVisible(isinstance(picture, Grid) and picture.picked in picture.members)

    def _show_table(self) -> None:
        self.wants_beside.emit(POINTS_VIEW)


class WhyRowView(FlatView):
    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        help = "Show the input space with the other columns held at this row's values."
        self.through = action(self, _THROUGH, self._slice, help=help)
        self._button = button(self.through, "link")
        self.set_footer(self._button, STRETCH)
        app.pointer.selected.connect(self._follow_selection)

    @property
    def _key(self) -> int | None:
        return self.picture.key if isinstance(self.picture, WhyPicture) else None

    def _follow_selection(self) -> None:
        """Of several selected rows it shows the first, unless it shows one of them already."""
        selection, engine = self.app.pointer.selection, self.app.engine
        if self.isVisible() and len(selection) and engine.request.viewpoint.row not in selection:
            engine.look(row=int(selection[0]))

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_selection()

    def take(self, picture: Picture) -> None:
        super().take(picture)
        plane, key = self.app.plane, self._key
        self._button.setVisible(bool(plane.note))  # or else the plane holds every row
        self.through.setEnabled(key is not None)
        self.through.setText(_BACK if key is not None and plane.row == key else _THROUGH)

    def _slice(self) -> None:
        app, key = self.app, self._key
        with app.engine.together():
            app.slice_through_row(None if app.plane.row == key else key)
            app.pointer.select(np.array([key]))
        self.wants_beside.emit("input")
