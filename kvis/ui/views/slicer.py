"""Choosing the plane that is shown of data with more than two columns."""

from functools import partial

from PySide6.QtWidgets import QWidget

from kvis.plots.categories import columns_of
from kvis.plots.text import shortened
from kvis.ui.state import AppState
from kvis.ui.widgets import STRETCH, Picker, label, row

_COMPONENTS = "Principal components"


class Slicer(QWidget):
    def __init__(self, app: AppState) -> None:
        super().__init__()
        self._app = app
        self._names: dict[int, str] = {}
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
        firsts = list(self._names)
        column, columns = firsts[index - (axis == 0)], list(self._app.plane.columns or firsts[:2])
        if columns[1 - axis] == column:
            columns.reverse()
        columns[axis] = column
        self._app.slice_through(tuple(columns))

    def _refresh(self) -> None:
        data, columns = self._app.data, self._app.plane.columns
        self.setHidden(len(data.schema.inputs) <= 2 or not data.has_coordinates)
        if self.isHidden():
            return
        if (offered := columns_of(data)) != self._names:
            self._names, names = offered, [shortened(name, 40) for name in offered.values()]
            for picker, titles in ((self.across, [_COMPONENTS, *names]), (self.up, names)):
                picker.clear()
                picker.addItems(titles)
        places = [list(offered).index(column) for column in columns if column in offered]
        across, up = places if len(places) == 2 else (-1, -1)
        self.across.setCurrentIndex(across + 1)
        self.up.setCurrentIndex(up)
        for part in (self._against, self.up):
            part.setVisible(bool(columns))
