"""The controls under the table of points that choose which rows it lists."""

from dataclasses import replace
from typing import Any

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QSizePolicy, QWidget

from kvis.plots.rows.query import MOST_LETTERS, TESTS
from kvis.plots.text import shortened
from kvis.ui.state import AppState
from kvis.ui.views.points_rows import TableRows
from kvis.ui.widgets import (
    STRETCH,
    Entry,
    Picker,
    action,
    button,
    column,
    holding,
    label,
    row,
    tip,
)

_MISTAKES = {
    "classify": ("Mistakes", "List only the rows whose prediction is not their label."),
    "regress": ("Large errors", "List only the rows whose residual is over twice the RMSE of all."),
    "novelty": ("Outliers", "List only the rows outside the boundary."),
}


class FilterBar(QWidget):
    def __init__(self, app: AppState, listing: TableRows, why: QAction) -> None:
        super().__init__()
        self._app, self._listing = app, listing
        self.search, self.value = _entry("Search the rows"), _entry("Value to compare with")
        self.search.setPlaceholderText("Search")
        self.search.setClearButtonEnabled(True)
        self.search.textChanged.connect(lambda text: self._change(search=text))
        self.value.textChanged.connect(lambda text: self._change(value=text))
        self.mistakes = action(self, "", lambda: self._change(mistakes=self.mistakes.isChecked()))
        self.held_out = action(
            self,
            "Held out",
            lambda: self._change(held_out=self.held_out.isChecked()),
            help="List only the rows that are kept out of training.",
        )
        help = "List only the rows that meet a condition on one column."
        self.where = action(self, "Where…", self._toggle_condition, help=help)
        for switch in (self.mistakes, self.held_out, self.where):
            switch.setCheckable(True)
        self.column, self.test = Picker("Column to test"), Picker("Test", {t: t for t in TESTS})
        self.column.setMinimumContentsLength(9)
        self.test.setMinimumContentsLength(6)
        self.column.activated.connect(lambda: self._change(column=self.column.currentData()))
        self.test.activated.connect(lambda: self._change(test=self.test.currentData()))
        self.all_cells = action(self, "Show all", lambda: app.engine.look(cell=None))
        self._cell_note, self._titles = label(role="note"), dict[str, str]()
        self._cell_note.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        cell = row(2, self._cell_note, button(self.all_cells, "link"))
        cell.setStretch(1, 1)
        self._cell = holding(cell)
        self._condition = holding(row(self.column, self.test, self.value, STRETCH))
        self._held_out = button(self.held_out, "tile")
        switches = button(self.mistakes, "tile"), self._held_out, button(self.where, "tile")
        always = row(self.search, *switches, STRETCH, button(why, "link"))
        always.setStretch(0, 3)
        self.setLayout(column(self._cell, self._condition, always))
        listing.changed.connect(self._follow)
        self._follow()

    def _change(self, **changes: Any) -> None:
        if (query := replace(self._listing.query, **changes)) != self._listing.query:
            self._listing.ask(query)

    def _toggle_condition(self) -> None:
        features = (column.key for column in self._listing.columns if column.role == "feature")
        self._change(column=next(features) if self.where.isChecked() else "", test="=", value="")
        if self.where.isChecked():
            self.value.setFocus()

    def _follow(self) -> None:
        listing, query = self._listing, self._listing.query
        experiment, data = listing.experiment, listing.experiment.data
        for entry, text in ((self.search, query.search), (self.value, query.value)):
            if entry.text() != text:
                entry.setText(text)
        title, help = _MISTAKES[data.task]
        self.mistakes.setText(title)
        self.mistakes.setToolTip(tip(help))
        self.mistakes.setChecked(query.mistakes)
        self.held_out.setChecked(query.held_out)
        titles = {column.key: shortened(column.title, 40) for column in listing.columns}
        self._held_out.setVisible("held out" in titles)
        self.where.setChecked(query.column in titles)
        self._condition.setVisible(query.column in titles)
        if query.column in titles:
            if titles != self._titles:
                self._titles = titles
                self.column.fill(titles)
            self.column.choose(query.column)
            self.test.choose(query.test)
            self.value.setEnabled(query.test != "is blank")
        self._cell.setVisible(listing.cell is not None)
        if listing.cell:
            true, said = (shortened(data.classes[label], 20) for label in listing.cell)
            which = "Held-out rows" if experiment.held_out.any() else "Rows"
            self._cell_note.setText(f"{which} of {true} that are predicted as {said}")


def _entry(name: str) -> Entry:
    entry = Entry()
    entry.setAccessibleName(name)
    entry.setMaxLength(MOST_LETTERS)
    entry.setMinimumWidth(60)
    entry.setMaximumWidth(220)
    return entry
