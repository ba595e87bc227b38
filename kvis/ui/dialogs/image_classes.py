"""Where the classes and the test set of a folder of images come from, and how to change that."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from kvis.core.errors import KvisError, first_few
from kvis.data.images.labelling import FOLDERS, TABLE_SUFFIXES, TOP_FOLDERS, Labelling, Overrides
from kvis.data.images.levels import Levels
from kvis.data.images.reading import survey
from kvis.plots.text import caption, shortened
from kvis.ui.dialogs.base import Dialog, ask_what_to_open
from kvis.ui.state import AppState
from kvis.ui.widgets import STRETCH, Picker, column, label

_SOURCES = {"": "Automatic", FOLDERS: "Folders, within any splits", TOP_FOLDERS: "The top folders"}
_BROWSE = "\0"  # no file has this name
_MOST_CLASSES_NAMED = 6


class ClassesDialog(Dialog):
    """Each choice is previewed from the files' names alone, so it answers at once."""

    chosen = Signal(object)  # the Overrides

    def __init__(
        self,
        parent: QWidget,
        app: AppState,
        paths: Sequence[Path],
        overrides: Overrides,
        levels: Levels | None,
    ) -> None:
        super().__init__(parent, app, "Classes and Test Set")
        self._paths, self._overrides, self._sources = paths, overrides, dict(_SOURCES)
        self._levels = str(levels or "")
        self.source, self.label = Picker("Classes from"), Picker("Column")
        self.test, self.levels = Picker("Test set"), QLineEdit(self._levels)
        self.levels.setAccessibleName("Black:white")
        self.verdict, self.remarks = label(wrap=True), label(role="muted", wrap=True)
        self.confirm = self.add_button("Open", self._confirm, default=True)
        self._form = QFormLayout()
        for control in (self.source, self.label, self.test, self.levels):
            self._form.addRow(control.accessibleName(), control)
        self._form.setRowVisible(self.levels, levels is not None)
        self.set_body(column(self._form, self.verdict, self.remarks, self.fault, STRETCH, gap=10))
        self.resize(520, 320)
        self.source.activated.connect(self._pick_source)
        self.label.activated.connect(lambda: self._preview(label=self.label.currentData()))
        self.test.activated.connect(lambda: self._preview(test=self.test.currentData()))
        self._preview()

    def _pick_source(self) -> None:
        def use(source: str | Path) -> None:
            self._sources.setdefault(str(source), shortened(Path(source).name, 60))
            self._preview(labels_from=str(source) or None, label=None, test=None)

        if self.source.currentData() != _BROWSE:
            use(self.source.currentData())
            return
        self._offer_sources()
        patterns = " ".join(f"*{suffix}" for suffix in TABLE_SUFFIXES)
        ask_what_to_open(self, "Table of Labels", [f"Tables ({patterns})"], use)

    def _offer_sources(self) -> None:
        current = self._overrides.labels_from or ""
        self._sources.setdefault(current, shortened(Path(current).name, 60))
        self.source.fill(self._sources | {_BROWSE: "Another table…"}, current)

    def _preview(self, **changes: str | None) -> None:
        self._overrides = replace(self._overrides, **changes)  # type: ignore[arg-type]
        self._offer_sources()
        self.confirm.setEnabled(False)
        self.verdict.clear()
        self.remarks.clear()
        self.run_job(survey(self._paths, self._overrides), self._show)

    def _show(self, found: Labelling) -> None:
        if self._overrides.labels_from is None:
            self._sources |= {t.file.name: shortened(t.file.name, 60) for t in found.tables}
            self._offer_sources()
        columns = dict.fromkeys(name for table in found.tables for name in table.columns)
        self.label.offer(columns, found.label or "")
        self._form.setRowVisible(self.label, bool(columns))
        splits = {name: shortened(name, 60) for name in found.division.candidates}
        self.test.fill({"": "None: hold out a share"} | splits, found.division.test or "")
        self._form.setRowVisible(self.test, bool(splits))
        self.verdict.setText(_verdict(found))
        self.remarks.setText("\n".join((*found.guesses, *found.notes)))
        self.complain("")
        self.confirm.setEnabled(True)

    def _confirm(self) -> None:
        overrides, typed = self._overrides, self.levels.text().strip()
        try:
            if typed != self._levels:
                overrides = replace(overrides, levels=Levels.parse(typed) if typed else None)
        except KvisError as error:
            self.complain(str(error))
            return
        self.accept()
        self.chosen.emit(overrides)


def _verdict(found: Labelling) -> str:
    sizes = sorted(Counter(str(entry.label) for entry in found.training).items())
    named = [f"{shortened(name, 20)} ({size:,})" for name, size in sizes]
    return caption(
        f"Classes: {first_few(named, _MOST_CLASSES_NAMED)}" if named else "No classes",
        f"{len(found.test):,} test images" if found.test else "",
        f"{len(found.unsorted):,} unlabelled" if found.unsorted else "",
    )
