"""Opening a file or pasted text. The window does not change until it has been read."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtWidgets import QWidget

from kvis.core.errors import KvisError
from kvis.core.steps import Steps, at_once
from kvis.data import libsvm
from kvis.data.dataset import Dataset
from kvis.data.games import GAMES
from kvis.data.imported import Imported
from kvis.data.leakage import overlap_note
from kvis.data.presets import Recipe
from kvis.data.sources import (
    SUFFIXES,
    Source,
    full_name,
    parse_source,
    read_source,
    to_test_dataset,
)
from kvis.data.tables.table import Table
from kvis.engine.experiment import Preparation
from kvis.engine.training import with_test_set
from kvis.lessons.lesson import LESSON
from kvis.models.svm.libsvm import ModelFile
from kvis.plots.viewpoint import Viewpoint
from kvis.project import Project, is_project
from kvis.project.document import Storage, Version
from kvis.project.opening import model_project, read_any
from kvis.project.saved_file import SavedFile
from kvis.ui.dialogs.base import ask_what_to_open
from kvis.ui.dialogs.importing import ImportDialog
from kvis.ui.dialogs.reading import read_rows
from kvis.ui.files.choices import Choices
from kvis.ui.files.images import ImageOpener
from kvis.ui.files.projects import ProjectController
from kvis.ui.state import AppState
from kvis.ui.widgets import action

_ROWS = " ".join(f"*{suffix}" for suffix in SUFFIXES)
ROW_FILTERS = [f"Tables and LIBSVM data ({_ROWS})"]
_FILTERS = [f"Projects, tables and LIBSVM files (*.kvis {_ROWS} *.model)", "Projects (*.kvis)"]
_Keys = QKeySequence.StandardKey


class Opener(QObject):
    opened = Signal(object)  # the path
    lesson_wanted = Signal(object)

    def __init__(
        self, app: AppState, window: QWidget, projects: ProjectController, images: ImageOpener
    ) -> None:
        super().__init__(window)
        self._app, self._window, self._projects = app, window, projects
        self.images = images
        self._last: tuple[Path | None, Choices, Storage] | None = None
        self._tests: dict[Version, Source] = {}  # each test file, by the version that added it
        begin = partial(projects.before_discarding, self._begin)
        self.new = action(self, "&New Drawing", begin, _Keys.New)
        browse = partial(ask_what_to_open, window, "Open", _FILTERS, self.open_path)
        hint = "A table, a project, a LIBSVM file, or images in one file."
        self.open = action(
            self, "&Open…", browse, "Ctrl+O", glyph="ph.folder-open", help=hint, short="Open…"
        )
        self.paste = action(self, "&Paste a Table", self._paste, _Keys.Paste)
        hint = "Of a table that was opened as a file. A project holds only those in use."
        self.columns = action(
            self, "Choose &Columns…", self._choose_again, help=hint, short="Columns…"
        )
        browse = partial(ask_what_to_open, window, "Open Test File", ROW_FILTERS, self.open_test)
        hint = "Its rows become the held-out points."
        self.test = action(self, "Open &Test File…", browse, help=hint, short="Test file…")
        self.games = {
            name: action(self, game.title, partial(self._choose_game, name), help=game.rule)
            for name, game in GAMES.items()
        }
        for choice in self.games.values():
            choice.setCheckable(True)
        app.edited.connect(self._refresh)
        self._refresh()

    def open_path(self, path: Path) -> None:
        if LESSON.names(path):
            self.lesson_wanted.emit(path)
        else:
            take = partial(self._take, path, file=SavedFile(path) if is_project(path) else None)
            self._app.jobs.start(f"Reading {path.name}", read_any(path), take)

    def open_test(self, path: Path) -> None:
        if self._app.experiment.kind == "images":
            self.images.open_test(path)
        else:
            read_rows(self._window, self._app, path, "the test rows", self._encode_test)

    def _begin(self) -> None:
        """It keeps the task, and for regression a line stays a line."""
        blank = Dataset.of(np.empty((0, 2)), np.empty(0))
        if (task := self._app.experiment.task).name != "classify":
            is_plane = task.name == "regress" and not self._app.plane.has_heights
            example = Recipe("saddle" if is_plane else task.first_preset).generate()
            blank = replace(example.cleared(), source=blank.source)
        experiment = self._app.experiment.with_table(blank, Preparation())
        self._app.load(experiment, "New Drawing", Storage(experiment))

    def _choose_game(self, name: str) -> None:
        self._refresh()
        if not self.games[name].isChecked():
            self._projects.before_discarding(partial(self._begin_game, name))

    def _begin_game(self, name: str) -> None:
        project = self._projects.project()
        layout = replace(project.layout, viewpoint=Viewpoint(), findings={}, pin=None)
        project = Project(project.experiment.with_game(name), layout)
        self._projects.restore(project, GAMES[name].title, None)

    def _paste(self) -> None:
        app = self._app
        if text := QGuiApplication.clipboard().text():
            steps = parse_source(text, "pasted table")
            app.jobs.start("Reading the clipboard", steps, partial(self._take, None))
        else:
            app.notices.warn("The clipboard holds no text. Copy cells from a spreadsheet first.")

    def _take(
        self,
        path: Path | None,
        content: Source | Imported | Project | ModelFile,
        file: SavedFile | None = None,
    ) -> None:
        if isinstance(content, Project):
            self._replace_work(path, partial(self._projects.restore, content, "Open Project", file))
        elif isinstance(content, ModelFile):
            assert path
            project, note = model_project(content, path)
            self._replace_work(path, partial(self._load_model, project, path, note))
        elif isinstance(content, Imported):
            self.images.offer(path, content)
        elif isinstance(content, Table):
            self._convert(partial(_first_look, content), content.name, partial(self._offer, path))
        else:
            convert = partial(libsvm.to_dataset, content)
            self._convert(convert, content.name, partial(self._accept, path, None))

    def _convert(self, work: Callable[[], object], name: str, then: Callable[..., object]) -> None:
        self._app.jobs.start(f"Reading {name}", at_once(work), then)

    def _replace_work(self, path: Path | None, load: Callable[[], object]) -> None:
        def go_on() -> None:
            load()
            if path:
                self.opened.emit(path)

        self._projects.before_discarding(go_on)

    def _load_model(self, project: Project, path: Path, range_note: str) -> None:
        self._projects.restore(project, "Open Model", None)
        note = f"The points are the support vectors of {path.name}. An edit trains on them alone."
        if project.experiment.data.task == "regress":
            note += " The file does not hold their values, so each has the model's own."
        self._app.notices.tell(f"{note} {range_note}".strip())

    def _offer(self, path: Path | None, look: tuple[Choices, Imported | None]) -> None:
        choices, plain = look
        if plain:
            self._accept(path, choices, plain, previewed=False)
        else:
            self._preview(path, choices).chosen.connect(partial(self._accept, path))

    def _preview(self, path: Path | None, choices: Choices) -> ImportDialog:
        dialog = ImportDialog(self._window, self._app, choices)
        if path:
            dialog.reading_wanted.connect(
                lambda sheet, encoding: dialog.show_when_read(_table(path, sheet, encoding))
            )
        dialog.open()
        return dialog

    def _accept(
        self, path: Path | None, choices: Choices | None, imported: Imported, previewed: bool = True
    ) -> None:
        def load() -> None:
            self._load(path, choices, Storage(), imported)
            if not previewed:
                self._app.notices.tell(" ".join(imported.guesses))

        self._replace_work(path, load)

    def _load(
        self, path: Path | None, choices: Choices | None, storage: Storage, imported: Imported
    ) -> None:
        app, data = self._app, imported.dataset
        preparation = choices.preparation(data) if choices else Preparation.for_table(data)
        experiment = app.experiment.with_table(data, preparation)
        if storage is not app.document.storage:
            self._tests.clear()
            if path:
                storage.experiment = experiment  # a file counts as saved; pasted text does not
        self._last = (path, choices, storage) if choices else None
        app.load(experiment, "Open Table", storage)
        lost_test = choices and choices.test is not None and not data.has_test_set
        notes = imported.warnings if choices else (*imported.guesses, *imported.warnings)
        note = " ".join(notes) if lost_test or not choices else imported.summary()
        app.notices.tell(note)

    def _choose_again(self) -> None:
        assert self._last
        path, choices, storage = self._last
        choices, preparation = choices.for_task_of(self._app.data), self._app.experiment.preparation
        again = replace(
            choices, scale=preparation.scale, holdout=preparation.holdout, test=self._test_source
        )

        def load(chosen: Choices, imported: Imported) -> None:
            if chosen.table.sheet == again.table.sheet:
                self._load(path, chosen, storage, imported)
            else:
                self._accept(path, chosen, imported)

        self._preview(path, again).chosen.connect(load)

    @property
    def _test_source(self) -> Source | None:
        """The test file that is in use, which undo may have changed."""
        if not self._app.data.has_test_set:
            return None
        versions = reversed(self._app.document.history)
        return next((self._tests[v] for v in versions if v in self._tests), None)

    def _encode_test(self, source: Source) -> None:
        data = self._app.data
        encode = partial(_test_set, source, data)
        self._convert(encode, source.name, partial(self._test, source, data))

    def _test(self, source: Source, training: Dataset, test: Imported) -> None:
        app, now = self._app, self._app.experiment
        if now.data.schema != training.schema:
            return
        experiment = with_test_set(app.with_model() if now.trained else now, test.dataset)
        app.edit(experiment, "Open Test File")
        if self._last and self._last[2] is app.document.storage:
            self._tests[app.document.version] = source
        notes = [f"Held out: the {len(test.dataset):,} rows of {full_name(source)}."]
        if experiment.trained and (freed := now.held_out.sum() - now.data.held_out(0).sum()):
            notes.append(
                f"The model is still the saved one. After an edit it trains on the {freed:,} "
                "points that were held out too."
            )
        app.notices.tell(" ".join((*notes, *test.warnings, *test.guesses)))

    def _refresh(self) -> None:
        app, last = self._app, self._last
        same = last and last[2] is app.document.storage and last[1].table.name == app.data.source
        for name, choice in self.games.items():
            choice.setChecked((app.experiment.kind, app.data.source) == ("games", name))
        self.columns.setEnabled(bool(same))
        self.test.setEnabled(app.data.has_rows and not app.data.equal_axes)


def _first_look(table: Table) -> tuple[Choices, Imported | None]:
    """The guessed choices; and the data too, if the table is so plain that it needs no preview."""
    choices = Choices.guessed(table)
    features = set(choices.selection.features) & set(table.numeric_columns)
    is_plain = len(features) == len(table.columns) - 1 == 2 and choices.selection.task == "classify"
    if not is_plain or len(table.sheets) > 1 or table.encoding:
        return choices, None
    outcome = choices.outcome()
    return choices, None if isinstance(outcome, str) or outcome.warnings else outcome


def _table(path: Path, sheet: str | None, encoding: str | None) -> Steps[Table]:
    table = yield from read_source(path, sheet, encoding)
    if not isinstance(table, Table):
        raise KvisError(f"{sheet} holds LIBSVM data. Unpack it, and open it by itself.")
    return table


def _test_set(source: Source, training: Dataset) -> Imported:
    test = to_test_dataset(source, training)
    both = training.with_test_set(test.dataset)
    note = overlap_note(both, both.held_out(0))
    return replace(test, notes=(*test.notes, note)) if note else test
