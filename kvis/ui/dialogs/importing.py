"""The import preview: what was understood of a table, and the choices that change it."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QLabel,
    QPlainTextEdit,
    QTableWidget,
    QTableWidgetItem,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from kvis.core.errors import counted, first_few, without_options
from kvis.core.palette import Theme
from kvis.core.steps import Steps, at_once
from kvis.data.dataset import Dataset, TaskName
from kvis.data.imported import Imported, Skipped
from kvis.data.scaling import SCALINGS
from kvis.data.tables.label_guess import guess_label
from kvis.data.tables.one_hot_label import members
from kvis.data.tables.selection import Selection, first_guess, task_for
from kvis.data.tables.table import Table, with_header
from kvis.data.text import ENCODINGS
from kvis.engine.experiment import Preparation
from kvis.plots.text import caption, figure, shortened
from kvis.tasks import TASKS
from kvis.ui.dialogs.base import Dialog
from kvis.ui.files.choices import Choices
from kvis.ui.state import AppState
from kvis.ui.style import faded
from kvis.ui.widgets import Picker, column, holding, label, row, tip

_ROWS, _COLUMNS = 100, 60
_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces", "|": "bars"}
_TASKS = {
    **{str(name): task.title for name, task in TASKS.items()},
    **{str(count): f"Classify into {count} ranges of values" for count in (2, 3, 4, 5, 10)},
}
_MOST_LISTED, _MOST_CLASSES_NAMED = 1000, 6


class ColumnList(QTreeWidget):
    ticked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setAccessibleName("Features")
        self.setHeaderLabels(["Feature", "Holds"])
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.header().setSectionResizeMode(self.header().ResizeMode.Stretch)
        self.entries: dict[str, QTreeWidgetItem] = {}
        self.itemChanged.connect(self._tick)

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(
            name
            for name, entry in self.entries.items()
            if entry.checkState(0) == _CHECKED and not entry.isHidden()
        )

    def show_columns(self, contents: Mapping[str, str], features: tuple[str, ...]) -> None:
        self.clear()
        self.entries, chosen = {}, set(features)
        for name, holds in contents.items():
            entry = self.entries[name] = QTreeWidgetItem([shortened(name, 40), holds])
            entry.setCheckState(0, _CHECKED if name in chosen else _UNCHECKED)
            entry.setToolTip(0, tip(shortened(name, 200)))
        self.addTopLevelItems([*self.entries.values()])

    def set_aside(self, label: Collection[str]) -> None:
        for name, entry in self.entries.items():
            entry.setHidden(name in label)

    def _tick(self, entry: QTreeWidgetItem) -> None:
        """Ticking one of several selected columns ticks them all."""
        with QSignalBlocker(self):
            for other in self.selectedItems() if entry.isSelected() else ():
                other.setCheckState(0, entry.checkState(0))
        self.ticked.emit()


class FirstRows(QTableWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("First rows")
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWordWrap(False)
        self.verticalHeader().setDefaultSectionSize(24)

    def show_rows(
        self, table: Table, selection: Selection, skipped: tuple[Skipped, ...], theme: Theme
    ) -> None:
        labels = members(selection.label, table.columns) if selection.label else ()
        lines = table.lines[:_ROWS]
        # In a wide table, the label is shown even if the columns before it are not.
        names = [*dict.fromkeys((*table.columns[:_COLUMNS], *labels))]
        reasons = {row.line: row.reason for row in skipped[:_ROWS]}
        self.setRowCount(len(lines))
        self.setColumnCount(len(names))
        self.setHorizontalHeaderLabels([shortened(name) for name in names])
        self.setVerticalHeaderLabels([str(line) for line in lines])
        for across, name in enumerate(names):
            used = name in labels or name in selection.features
            for down, line in enumerate(lines):
                cell = QTableWidgetItem(shortened(table.by_name[name].cells[down]))
                cell.setForeground(QColor(theme.ink) if used else faded(theme.muted, 0.6))
                if line in reasons:
                    font = cell.font()
                    font.setStrikeOut(True)
                    cell.setFont(font)
                    cell.setBackground(faded(theme.muted, 0.14))
                    cell.setToolTip(tip(f"Skipped: {reasons[line]}"))
                elif name in labels:
                    cell.setBackground(faded(theme.accent, 0.12))
                self.setItem(down, across, cell)
        self.resizeColumnsToContents()


class ImportDialog(Dialog):
    chosen = Signal(object, object)  # the Choices, and what they gave
    reading_wanted = Signal(object, object)  # a sheet and an encoding; None for the default

    def __init__(self, parent: QWidget, app: AppState, choices: Choices) -> None:
        super().__init__(parent, app, f"Import {choices.table.name}")
        self._choices = choices
        self._imported: Imported | None = None
        self._offered = choices.selection  # its guesses hold until the user chooses otherwise
        self.sheet, self.label = Picker("Sheet"), Picker("Label")
        self.scale = Picker("Scaling", SCALINGS.titles)
        self.encoding, self.task = Picker("Encoding", ENCODINGS), Picker("Task", _TASKS)
        self.header = QCheckBox("The first row is a header")
        self.as_text = QCheckBox("Read the labels as text")
        self.as_text.setToolTip(tip("As they are written: NA is a class, and 01 is not 1."))
        self.fill = QCheckBox("Fill blank cells")
        self.merge = QCheckBox("Merge spellings of a label")
        self.fill.setToolTip(
            tip("From the training rows. Otherwise a row with a blank is skipped.")
        )
        self.merge.setToolTip(tip("Labels that differ only in case or spacing become one class."))
        self.columns, self._rows = ColumnList(), FirstRows()
        self._understood = label(role="muted")
        self.verdict = label(wrap=True)
        self.remarks = QPlainTextEdit(readOnly=True)
        self.remarks.setAccessibleName("Remarks and skipped rows")
        self.remarks.setFixedHeight(116)
        self.confirm = self.add_button("Import", self._confirm, default=True)

        self._form = QFormLayout()
        for picker in (self.sheet, self.encoding, self.label, self.task, self.scale):
            self._form.addRow(picker.accessibleName(), picker)
        boxes = self.fill, self.merge, self.as_text
        options = holding(column(self._form, self.columns, self.header, *boxes, gap=8))
        options.setFixedWidth(300)
        shown = column(self._understood, self._rows, self.verdict, self.fault, self.remarks, gap=8)
        shown.setStretch(1, 1)
        self.set_body(row(options, shown, gap=16))
        self.resize(1040, 580)

        self.sheet.activated.connect(self._ask_to_read)
        self.encoding.activated.connect(self._ask_to_read)
        self.header.clicked.connect(self._change_header)
        self.scale.activated.connect(self._scale)
        self.label.activated.connect(self._choose_label)
        self.task.activated.connect(self._choose_task)
        for signal in (self.columns.ticked, *(box.clicked for box in boxes)):
            signal.connect(self._select)
        self.show_table(choices)

    def show_table(self, choices: Choices) -> None:
        self._choices, table, selection = choices, choices.table, choices.selection
        self._offered = selection
        self.sheet.offer(table.sheets, table.sheet)
        title = self._form.labelForField(self.sheet)
        assert isinstance(title, QLabel)
        title.setText(table.part.capitalize())
        self._form.setRowVisible(self.sheet, len(table.sheets) > 1)
        self.encoding.choose(table.encoding)
        self._form.setRowVisible(self.encoding, bool(table.encoding))
        self.task.choose(str(selection.bins or selection.task))
        self._offer_labels(selection.label)
        # Tick the label's column too, so that it becomes a feature if another label is chosen.
        spare = table.by_name.get(selection.label)
        kinds = {"numbers", *(table.by_name[name].kind for name in selection.features)}
        ticked = (spare.name,) if spare and spare.kind in kinds else ()
        self.columns.show_columns(choices.contents, (*selection.features, *ticked))
        self.header.setChecked(table.has_header)
        self.header.setVisible(table.is_header_guessed)
        self.fill.setChecked(selection.fill_blanks)
        self.merge.setChecked(selection.merge_spellings)
        self.as_text.setChecked(selection.text_labels)
        self._understood.setText(_understood(table))
        self._rows.show_rows(table, selection, (), self.app.appearance.theme)
        self._select()

    def _ask_to_read(self) -> None:
        table, sheet = self._choices.table, self.sheet.currentData()
        encoding = self.encoding.currentData() if sheet in (None, table.sheet) else None
        self.sheet.choose(table.sheet)  # until it has been read
        self.encoding.choose(table.encoding)
        self.reading_wanted.emit(sheet, encoding)

    def _change_header(self) -> None:
        table = self._choices.table
        self.header.setChecked(table.has_header)  # likewise
        self.show_when_read(with_header(table, has_header=not table.has_header))

    def show_when_read(self, reading: Steps[Table]) -> None:
        def guessed() -> Steps[Choices]:
            return Choices.guessed((yield from reading))

        self.run_job(guessed(), self.show_table)

    def _offer_labels(self, current: str) -> None:
        self.label.offer(self._choices.labels, current)
        if self.task.currentData() == "novelty":
            self.label.insertItem(0, "None", "")
            self.label.choose(current)

    def _choose_label(self) -> None:
        """The task follows the label, unless the label suits that task too."""
        table, name = self._choices.table, self.label.currentData()
        if task_for(table, name) == "regress" and self.task.currentData() == "classify":
            self.task.choose("regress")
        elif name not in table.numeric_columns and self.task.currentData() != "novelty":
            self.task.choose("classify")
        self._select()

    def _choose_task(self) -> None:
        """Likewise the label follows the task."""
        table, name = self._choices.table, self.label.currentData()
        task, _ = _task_and_bins(self.task.currentData())
        is_values = task_for(table, name) == "regress"
        suits = name in table.numeric_columns if task == "regress" else name and not is_values
        is_guessed = task == "regress" and not is_values and name == guess_label(table).name
        if task == "novelty" or is_guessed or not suits:
            name = first_guess(table, task).label
        self._offer_labels(name)
        self._select()

    def _scale(self) -> None:
        self._choices = replace(self._choices, scale=self.scale.currentData())

    def _select(self) -> None:
        name = self.label.currentData()
        self.columns.set_aside(members(name, self._choices.table.columns))
        ticks = self.fill.isChecked(), self.merge.isChecked(), self.as_text.isChecked()
        task, bins = _task_and_bins(self.task.currentData())
        selection = Selection(name, self.columns.features, *ticks, task, bins)
        offered = self._offered
        if (
            replace(offered, fill_blanks=ticks[0], merge_spellings=ticks[1], text_labels=ticks[2])
            == selection
        ):
            selection = replace(selection, guesses=offered.guesses, doubts=offered.doubts)
        for box in self.merge, self.as_text:
            box.setVisible(task == "classify")
        self._choices = replace(self._choices, selection=selection)
        self.confirm.setEnabled(False)
        self.run_job(at_once(partial(Choices.outcome, self._choices)), self._show_outcome)

    def _show_outcome(self, outcome: Imported | str) -> None:
        choices = self._choices
        imported = self._imported = None if isinstance(outcome, str) else outcome
        skipped = imported.skipped if imported else ()
        self._rows.show_rows(choices.table, choices.selection, skipped, self.app.appearance.theme)
        self.complain(outcome if isinstance(outcome, str) else "")
        self.verdict.setVisible(bool(imported))
        self.confirm.setEnabled(bool(imported))
        guessed = "\n".join((*choices.selection.doubts, *choices.selection.guesses))
        self.remarks.setPlainText(_remarks(imported) if imported else without_options(guessed))
        if imported:
            preparation = choices.preparation(imported.dataset)
            self.scale.choose(preparation.scale)
            self.verdict.setText(_verdict(imported.dataset, preparation))

    def complain(self, sentence: str) -> None:
        super().complain(sentence)
        self.fault.setVisible(bool(sentence))

    def _confirm(self) -> None:
        self.accept()
        self.chosen.emit(self._choices, self._imported)


def _task_and_bins(key: str) -> tuple[TaskName, int]:
    return ("regress", int(key)) if key.isdecimal() else (cast(TaskName, key), 0)


def _understood(table: Table) -> str:
    delimiter = "" if table.sheets and table.part == "sheet" else _DELIMITERS.get(table.delimiter)
    return caption(
        f"{len(table):,} rows of {len(table.columns):,} columns",
        f"separated by {delimiter}" if delimiter else "",
        "decimal commas" if table.decimal_mark == "," else "",
        ("with a header" if table.has_header else "no header") if table.is_header_guessed else "",
    )


def _verdict(data: Dataset, preparation: Preparation) -> str:
    sizes = zip(data.classes, np.bincount(data.y, minlength=len(data.classes)), strict=True)
    named = [f"{shortened(name, 20)} ({size:,})" for name, size in sizes]
    ends = float(data.targets.min()), float(data.targets.max())
    share = f"{preparation.holdout:.0%} held out" if preparation.holdout else ""
    test = f"{data.held_out(0).sum():,} in the test set" if data.has_test_set else ""
    return caption(
        f"{len(data):,} rows",
        counted(len(data.features), "feature"),
        caption(share, test) or "none held out",
        f"classes: {first_few(named, _MOST_CLASSES_NAMED)}" if data.task == "classify" else "",
        "values from {} to {}".format(*map(figure, ends)) if data.task == "regress" else "",
    )


def _remarks(imported: Imported) -> str:
    skipped = imported.skipped
    total = f"Rows skipped: {len(skipped):,}" if skipped else "No row is skipped."
    lines = [f"Warning: {without_options(note)}" for note in imported.notes]
    lines += [*map(without_options, imported.guesses), total]
    lines += [f"    line {line.line}: {line.reason}" for line in skipped[:_MOST_LISTED]]
    if len(skipped) > _MOST_LISTED:
        lines.append(f"    and {len(skipped) - _MOST_LISTED:,} more")
    return "\n".join(lines)
