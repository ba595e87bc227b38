"""Choosing the plane that is shown of a table: two columns or components, or one and its values."""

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
        self._height = ""  # the choice that puts the values up, if there is one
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
        """A regression starts with its values going up, which is the last choice there."""
        app, firsts = self._app, list(self._names)
        columns = list(app.plane.columns)
        if axis == 0 and index == 0:
            app.slice_through(())
        elif axis == 1 and index == len(firsts):
            app.slice_through((columns[0],))
        elif axis == 0 and self._height and len(columns) < 2:
            app.slice_through((firsts[index - 1],))
        else:
            column = firsts[index - (axis == 0)]
            columns += [first for first in firsts[:2] if first not in columns][: 2 - len(columns)]
            if columns[1 - axis] == column:
                columns.reverse()
            columns[axis] = column
            app.slice_through(tuple(columns))

    def _refresh(self) -> None:
        data, columns = self._app.data, self._app.plane.columns
        is_table_of_values = data.task == "regress" and not self._app.experiment.is_drawing
        height = f"{shortened(data.schema.label, 24)} as height" if is_table_of_values else ""
        self.setHidden(len(data.schema.inputs) <= (1 if height else 2) or not data.has_coordinates)
        if self.isHidden():
            return
        if (offered := columns_of(data)) != self._names or height != self._height:
            self._names, self._height = offered, height
            names = [shortened(name, 40) for name in offered.values()]
            choices = [_COMPONENTS, *names], [*names, height] if height else names
            for picker, titles in zip((self.across, self.up), choices, strict=True):
                picker.clear()
                picker.addItems(titles)
        places = [list(offered).index(column) for column in columns if column in offered]
        places += [len(offered)] * self._app.plane.has_heights
        across, up = places if len(places) == 2 else (-1, -1)
        self.across.setCurrentIndex(across + 1)
        self.up.setCurrentIndex(up)
        for part in (self._against, self.up):
            part.setVisible(bool(columns))
