"""How a table is to be imported: what was guessed, or what the user chose in the preview."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from kvis.core.errors import KvisError
from kvis.data.dataset import Dataset, TaskName
from kvis.data.imported import Imported
from kvis.data.leakage import overlap_note
from kvis.data.sources import Source, full_name, to_dataset, to_test_dataset
from kvis.data.tables import one_hot_label
from kvis.data.tables.ids import id_remark
from kvis.data.tables.selection import Selection, first_guess
from kvis.data.tables.table import Table
from kvis.engine.experiment import Preparation


@dataclass(frozen=True)
class Choices:
    table: Table
    selection: Selection
    labels: tuple[str, ...]  # those on offer: each column, and each run of one-hot columns
    contents: Mapping[str, str]  # what each column holds, such as "numbers" or "ids"
    scale: str = ""  # by default, what suits the table
    holdout: float | None = None  # likewise
    test: Source | None = None

    @classmethod
    def guessed(cls, table: Table) -> Self:
        """It looks at every cell, so it belongs in a job."""
        contents = {
            name: id_remark(table, column)
            or (column.kind if column.is_numeric else f"{column.kind}, one-hot")
            for name, column in table.by_name.items()
        }
        labels = *table.columns, *one_hot_label.runs(table)
        return cls(table, first_guess(table), labels, contents)

    def for_task_of(self, data: Dataset) -> Self:
        """With the task that the imported data has been switched to since."""
        old, is_binned = self.selection, data.task == "classify" and bool(data.schema.bins)
        task: TaskName = "regress" if is_binned else data.task
        if not old.label or (task, is_binned) == (old.task, bool(old.bins)):
            return self
        label = "" if (old.task, task) == ("regress", "novelty") else old.label
        bins = len(data.schema.bins) + 1 if is_binned else 0
        new = replace(old, label=label, task=task, bins=bins, guesses=(), doubts=())
        return replace(self, selection=new)

    def outcome(self) -> Imported | str:
        """The imported data, or a sentence that says why it cannot be imported."""
        table = replace(self.table, test=None) if self.test is not None else self.table
        try:
            imported = self._with_test_file(to_dataset(table, self.selection))
        except KvisError as error:
            return str(error)
        data = imported.dataset
        note = overlap_note(data, data.held_out(self.preparation(data).holdout))
        return replace(imported, notes=(*imported.notes, note)) if note else imported

    def _with_test_file(self, imported: Imported) -> Imported:
        if self.test is None:
            return imported
        try:
            test = to_test_dataset(self.test, imported.dataset)
            data = imported.dataset.with_test_set(test.dataset)
        except KvisError as error:
            note = f"The test file, {full_name(self.test)}, is left out. {error}"
            return replace(imported, notes=(note, *imported.notes))
        return replace(imported, dataset=data, notes=(*imported.notes, *test.warnings))

    def preparation(self, data: Dataset) -> Preparation:
        usual = Preparation.for_table(data)
        lost_test = self.test is not None and not data.has_test_set
        holdout = usual.holdout if self.holdout is None or lost_test else self.holdout
        return replace(usual, scale=self.scale or usual.scale, holdout=holdout)
