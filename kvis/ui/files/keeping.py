"""Saving the project, and asking before work is discarded, and coming back to it."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMessageBox, QWidget

from kvis.lab.document import Storage
from kvis.lab.projects import SUFFIX, Project, write_project
from kvis.models.fitted import Fitted
from kvis.plots.text import shortened
from kvis.ui.dialogs.base import ask_where_to_save
from kvis.ui.views.panes import Panes
from kvis.ui.widgets import action
from kvis.ui.workbench import Workbench

Then = Callable[[], object]
_Answer = QMessageBox.StandardButton


class Keeper(QObject):
    saved = Signal(object)  # the path

    def __init__(self, bench: Workbench, window: QWidget, panes: Panes) -> None:
        super().__init__(window)
        self._bench, self._window, self._panes = bench, window, panes
        self.save = action(self, "&Save Project", self._save, QKeySequence.StandardKey.Save)
        self.save_as = action(self, "Save Project &As…", self._save_as, "Ctrl+Shift+S")

    @property
    def name(self) -> str:
        path = self._bench.document.storage.path
        return path.name if path else self._bench.data.source

    @property
    def stem(self) -> str:
        return Path(self.name).stem

    @property
    def modified(self) -> bool:
        """Further training is work too. Turning a camera is not, although it is saved."""
        bench = self._bench
        storage, experiment, snapshot = bench.document.storage, bench.experiment, bench.snapshot
        if bench.document.version.experiment is not storage.experiment:
            return True
        if experiment.is_images:
            return snapshot.experiment is experiment and snapshot.fitted is not storage.fitted
        runs_on = snapshot.experiment is experiment and not experiment.model.is_solver
        return runs_on and storage.step not in (None, snapshot.progress.step)

    def project(self) -> Project:
        return Project(self._bench.with_model(), self._panes.arrangement())

    def restore(
        self, project: Project, action: str, path: Path | None, *, on_disk: bool = True
    ) -> None:
        experiment = project.experiment.resolved()
        storage = Storage(experiment if on_disk else None, path, *_model_in(project))
        self._bench.document.version.layout = self._panes.arrangement()
        with self._bench.together():
            self._bench.load(experiment, action, storage)
            self._panes.arrange(project.layout)

    def travel(self, move: Then) -> None:
        """Undo or redo. If that leads to other work, each keeps its own model and panes."""
        document = self._bench.document
        left, project = document.version, self.project()
        with self._bench.together():
            move()
            if document.storage is not left.storage:
                left.with_model = project.experiment
                if layout := document.version.layout:
                    left.layout = project.layout
                    self._panes.arrange(layout)

    def before_quitting(self, then: Then) -> None:
        """Asks if that would abandon a save or an export."""
        if not (jobs := self._bench.writing):
            then()
            return
        text = f"{shortened(jobs[0].title, 80)} has not finished. Quit without it?"
        question = self._question("Unfinished Work", text, {_Answer.Discard: then})
        question.button(_Answer.Discard).setText("&Quit Anyway")
        question.setDefaultButton(_Answer.Cancel)
        question.open()

    def before_discarding(self, then: Then) -> None:
        if not self.modified:
            then()
            return
        text = f"Save your work on “{shortened(self.name, 60)}” as a project?"
        answers: dict[_Answer, Then]
        answers = {_Answer.Save: partial(self._save, then), _Answer.Discard: then}
        question = self._question("Unsaved Work", text, answers)
        question.button(_Answer.Discard).setText("&Don’t Save")
        question.setDefaultButton(_Answer.Save)
        question.open()

    def _question(self, title: str, text: str, answers: Mapping[_Answer, Then]) -> QMessageBox:
        question = QMessageBox(self._window)
        question.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        question.setWindowTitle(title)
        question.setTextFormat(Qt.TextFormat.PlainText)
        question.setText(text)
        for answer in (*answers, _Answer.Cancel):
            question.addButton(answer)
        question.finished.connect(lambda answer: answers.get(answer, lambda: None)())
        return question

    def _save(self, then: Then | None = None) -> None:
        if path := self._bench.document.storage.path:
            self._write(then, path)
        else:
            self._save_as(then)

    def _save_as(self, then: Then | None = None) -> None:
        path = self._bench.document.storage.path
        name = str(path.with_suffix("")) if path else self.stem
        kinds = {SUFFIX: "kvis project"}
        ask_where_to_save(self._window, "Save Project", name, kinds, partial(self._write, then))

    def _write(self, then: Then | None, path: Path) -> None:
        bench, project = self._bench, self.project()
        version = bench.document.version
        storage, experiment = version.storage, version.experiment
        version.with_model = project.experiment

        def report(written: Path) -> None:
            storage.experiment, storage.path = experiment, written
            storage.step, storage.fitted = _model_in(project)
            whole = project.experiment.trained or experiment.obstacle
            bench.tell(f"Saved {written}" + ("." if whole else ", which has no trained model yet."))
            self.saved.emit(written)
            if then and bench.document.version is version:
                then()
            elif then:  # edited during a slow save
                self.before_discarding(then)

        bench.start(f"Saving {path.name}", write_project(project, path), report, lane="saves")


def _model_in(project: Project) -> tuple[int | None, Fitted | None]:
    trained = project.experiment.trained
    return (trained.step, trained.fitted) if trained else (None, None)
