"""Picking the two columns and the label of a table."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from kvis.core.errors import KvisError
from kvis.data.tables import Selection, Table, select
from kvis.plots.text import shortened
from kvis.ui.widgets import Picker, column, label

_PREVIEW_ROWS, _PREVIEW_COLUMNS = 8, 60


class ColumnsDialog(QDialog):
    chosen = Signal(object)  # a Selection

    def __init__(self, parent: QWidget, table: Table, start: Selection) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Open {table.name}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._table = table
        form = QFormLayout()
        self.pickers = []
        for title, names, name in (
            ("Across", table.numeric_columns, start.features[0]),
            ("Up", table.numeric_columns, start.features[:2][-1]),
            ("Label", table.columns, start.label),
        ):
            picker = Picker(title)
            for option in names:
                picker.addItem(shortened(option, 60), option)
            picker.setCurrentIndex(names.index(name))
            picker.currentIndexChanged.connect(self._check)
            form.addRow(title, picker)
            self.pickers.append(picker)
        self._message = label(role="fault", wrap=True)
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Open | kinds.Cancel)
        self._open = buttons.button(kinds.Open)
        buttons.accepted.connect(self._choose)
        buttons.rejected.connect(self.reject)
        size = label(f"{len(table):,} rows of {len(table.columns):,} columns", "muted")
        self.setLayout(
            column(size, _preview(table), form, self._message, buttons, gap=8, margin=16)
        )
        self.resize(720, 460)
        self._check()

    def _selection(self) -> Selection:
        across, up, name = (picker.currentData() for picker in self.pickers)
        return select(self._table, name, (across, up))

    def _check(self) -> None:
        try:
            self._selection()
            self.complain("")
        except KvisError as error:
            self.complain(str(error))

    def complain(self, sentence: str) -> None:
        self._message.setText(sentence)
        self._open.setEnabled(not sentence)

    def _choose(self) -> None:
        self.chosen.emit(self._selection())
        self.accept()


def _preview(table: Table) -> QTableWidget:
    rows, names = table.preview(_PREVIEW_ROWS), table.columns[:_PREVIEW_COLUMNS]
    preview = QTableWidget(len(rows), len(names))
    preview.setHorizontalHeaderLabels([shortened(name) for name in names])
    preview.verticalHeader().hide()
    preview.verticalHeader().setDefaultSectionSize(24)
    preview.setEditTriggers(preview.EditTrigger.NoEditTriggers)
    preview.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    for down, cells in enumerate(rows):
        for across, cell in enumerate(cells[: len(names)]):
            preview.setItem(down, across, QTableWidgetItem(shortened(cell)))
    preview.resizeColumnsToContents()
    return preview
