"""Choosing the plane that is shown of data with more than two features."""

from functools import partial

from PySide6.QtWidgets import QWidget

from kvis.plots.text import shortened
from kvis.ui.state import AppState
from kvis.ui.widgets import STRETCH, Picker, label, row

_COMPONENTS = "Principal components"


class Slicer(QWidget):
    def __init__(self, app: AppState) -> None:
        super().__init__()
        self._app = app
        self._features: tuple[str, ...] = ()
        self.across, self.up = Picker("Column across"), Picker("Column up")
        self._against = label("and", "note")
        for axis, picker in enumerate((self.across, self.up)):
            picker.setMinimumContentsLength(15)
            picker.activated.connect(partial(self._pick, axis))
        title = label("slice along", "note")
        self.setLayout(row(title, self.across, self._against, self.up, STRETCH, gap=6))
        app.refit_wanted.connect(self._refresh)
        self._refresh()

    def _pick(self, axis: int, index: int) -> None:
        if axis == 0 and index == 0:
            self._app.slice_through(())
            return
        column = index - (axis == 0)
        columns = list(self._app.plane.columns or (0, 1))
        if columns[1 - axis] == column:
            columns.reverse()
        columns[axis] = column
        self._app.slice_through(tuple(columns))

    def _refresh(self) -> None:
        features, columns = self._app.data.features, self._app.plane.columns
        self.setHidden(len(features) <= 2 or not self._app.data.has_coordinates)
        if self.isHidden():
            return
        if features != self._features:
            self._features, names = features, [shortened(name, 40) for name in features]
            for picker, titles in ((self.across, [_COMPONENTS, *names]), (self.up, names)):
                picker.clear()
                picker.addItems(titles)
        self.across.setCurrentIndex(columns[0] + 1 if columns else 0)
        self.up.setCurrentIndex(columns[1] if columns else -1)
        for part in (self._against, self.up):
            part.setVisible(bool(columns))
