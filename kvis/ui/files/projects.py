"""Saving the project, asking before it is discarded, and setting it aside during a lesson."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QWidget

from kvis.core.errors import listed
from kvis.engine.experiment import Experiment
from kvis.engine.worker import EngineState
from kvis.models.fitted import Fitted
from kvis.plots.text import shortened
from kvis.project import PROJECT, Project
from kvis.project.document import Document, Storage
from kvis.project.figure import FigureEdits
from kvis.project.layout import Layout
from kvis.project.left_out import left_out_note, without_foreign
from kvis.project.saved_file import SavedFile
from kvis.ui.dialogs.base import Then, ask_to_give_up, ask_to_save
from kvis.ui.files.autosave import Unsaved
from kvis.ui.files.saving import Saver
from kvis.ui.shared import Pen
from kvis.ui.state import AppState
from kvis.ui.views.panes import Panes
from kvis.ui.widgets import action


@dataclass(frozen=True)
class _Aside:
    """The user's own work, kept while the window shows a lesson."""

    document: Document
    engine_state: EngineState
    layout: Layout
    pen: Pen
    unsaved: Unsaved[Project] | None


class ProjectController(QObject):
    saved = Signal(object)  # the path
    leaving = Signal()  # just before a lesson's step is replaced by the user's own work
    taken_back = Signal()  # just after

    def __init__(self, app: AppState, window: QWidget, panes: Panes) -> None:
        super().__init__(window)
        self._app, self._window, self._panes = app, window, panes
        self._aside: _Aside | None = None
        # Unsaved work that other work has replaced without a question. Only Undo or Redo holds it.
        self._left: dict[Storage, Unsaved[Project]] = {}
        self._given_up: Experiment | None = None  # the work that the user chose not to save
        app.replacing.connect(self._make_way)
        app.engine.published.connect(self._follow_example)
        self.save = action(self, "&Save Project", self._save, QKeySequence.StandardKey.Save)
        self.save_as = action(self, "Save Project &As…", self._save_as, "Ctrl+Shift+S")

    @property
    def name(self) -> str:
        path = self._app.document.storage.path
        return path.name if path else self._app.data.source

    @property
    def stem(self) -> str:
        return Path(self.name).stem

    @property
    def modified(self) -> bool:
        """Whether there is unsaved work. Further training counts; turning a camera does not."""
        app = self._app
        storage, experiment, snapshot = app.document.storage, app.experiment, app.engine.snapshot
        if app.document.version.experiment is not storage.experiment:
            return True
        if app.engine.request.viewpoint.own_work not in (storage.in_views, ()):
            return True
        if storage.figure != storage.saved_figure:
            return True
        if storage.is_starting:
            return False
        is_answered = snapshot.experiment is experiment
        if is_answered and not snapshot.other_size:
            step, fitted = snapshot.progress.step, snapshot.fitted
        elif trained := snapshot.other_size if is_answered else experiment.any_trained:
            step, fitted = trained.step, trained.fitted
        else:
            return False
        if experiment.waits_for_train:
            return not fitted.is_same_model(storage.fitted) if fitted else bool(storage.fitted)
        return not experiment.model.is_solver and storage.step not in (None, step)

    @property
    def is_aside(self) -> bool:
        return self._aside is not None

    def unsaved(self) -> Unsaved[Project] | None:
        """The user's unsaved work, even while it is set aside for a lesson."""
        if self._aside:
            return self._aside.unsaved
        app = self._app
        state = app.experiment, app.engine.snapshot.progress, app.engine.request.viewpoint.own_work
        storage = app.document.storage
        work = Unsaved((*state, storage.figure), self.name, storage.file, self.project)
        return work if self.modified else None

    def left_behind(self) -> list[Unsaved[Project]]:
        return list(self._left.values())

    def _frozen(self) -> Unsaved[Project] | None:
        """The unsaved work as it is now, whatever the window shows later."""
        unsaved, project = self.unsaved(), self.project()
        return unsaved and replace(unsaved, content=lambda: project)

    def _worth_keeping(self, *, figure_goes_on: bool = False) -> Unsaved[Project] | None:
        """The work on show, if leaving it would lose something that one click cannot bring back."""
        experiment, storage = self._app.experiment, self._app.document.storage
        has_figure = storage.figure != storage.saved_figure and not figure_goes_on
        is_worked_on = experiment.touched or storage.file or has_figure
        is_mere_preset = experiment.recipe and not is_worked_on
        if self._aside or is_mere_preset or experiment is self._given_up:
            return None
        return self._frozen()

    def _make_way(self, coming: Experiment, storage: Storage) -> None:
        document = self._app.document
        if storage is document.storage:
            return
        if not self._app.data.has_coordinates:  # a game's scores, for one, are in the layout
            document.version.layout = self._panes.arrangement()
        # A preset keeps its figure when its noise or its number of points changes.
        old, new = self._app.experiment.recipe, coming.recipe
        is_same_preset = bool(old and new and old.preset == new.preset and not storage.experiment)
        if is_same_preset and storage.figure == FigureEdits():
            storage.figure = document.storage.figure
        if work := self._worth_keeping(figure_goes_on=storage.figure is document.storage.figure):
            self._left[document.storage] = work
        # A preset is unsaved work only if it takes over settings that nothing else keeps.
        if (
            coming.recipe
            and not coming.touched
            and not storage.file
            and (work or not self.modified)
        ):
            storage.experiment = coming
        self._given_up = None

    def set_aside(self) -> None:
        """Keep the user's history, training, panes and tool. The caller then loads other work."""
        if not self._aside:
            app, layout, unsaved = self._app, self._panes.arrangement(), self._frozen()
            state, pen = app.engine.state, app.pointer.pen
            self._aside = _Aside(app.document, state, layout, pen, unsaved)

    def take_back(self) -> None:
        if aside := self._aside:
            self.leaving.emit()
            self._aside = None
            with self._app.engine.together():
                self._app.use(aside.document, aside.engine_state)
                self._panes.arrange(aside.layout)
            self._app.pointer.set_pen(**asdict(aside.pen))
            self.taken_back.emit()

    def project(self) -> Project:
        return Project(self._app.with_model(), self._panes.arrangement())

    def restore(
        self, project: Project, action: str, file: SavedFile | None, *, on_disk: bool = True
    ) -> None:
        experiment = project.experiment.resolved()
        storage = Storage(experiment if on_disk else None, file, *_saved_of(project))
        storage.figure = storage.saved_figure = project.layout.figure
        self._app.document.version.layout = self._panes.arrangement()
        with self._app.engine.together():
            self._app.load(experiment, action, storage)
            self._panes.arrange(project.layout)
        if note := left_out_note(project):
            self._app.notices.warn(note)

    def open_example(self, project: Project, title: str) -> bool:
        """It asks nothing, as a preset does. Returns whether Undo now holds unsaved work."""
        before = self._app.document.storage
        self.restore(project, title, None)
        self._app.document.storage.is_starting = self._app.experiment.waits_for_train
        return before in self._left

    def _follow_example(self) -> None:
        """One click brings an example's first model back, so it counts as saved."""
        app = self._app
        storage, snapshot = app.document.storage, app.engine.snapshot
        if storage.is_starting and snapshot.progress.is_complete and app.engine.answered:
            storage.is_starting = False
            if app.document.version.experiment is storage.experiment:
                storage.step, storage.fitted = snapshot.progress.step, snapshot.fitted

    def travel(self, move: Callable[[Document], None]) -> None:
        """Undo or redo. Another file brings back its model and panes, and a layout its panes."""
        document = self._app.document
        left, project, work = document.version, self.project(), self._worth_keeping()
        count = len(document.history)
        with self._app.engine.together():
            move(document)
            crossed = left if len(document.history) < count else document.version
            if document.storage is not left.storage:
                left.with_model = project.experiment
                self._left.pop(document.storage, None)
                if work:
                    self._left[left.storage] = work
                layout = document.version.layout
                if layout or not project.experiment.data.has_coordinates:
                    left.layout = project.layout
                if layout:
                    self._panes.arrange(layout)
            elif crossed.moved_panes and document.version is not left and document.version.layout:
                left.layout = project.layout
                self._panes.arrange(document.version.layout)

    def before_quitting(self, then: Then) -> None:
        """Call `then`, asking first if a save or an export is still running."""
        if jobs := self._app.jobs.writing:
            text = f"{shortened(jobs[0].title, 80)} has not finished. Quit without it?"
            ask_to_give_up(self._window, "Unfinished Work", text, "&Quit Anyway", then)
        else:
            then()

    def before_discarding(self, then: Then) -> None:
        """Offer to save the user's own work, then call `then`. This ends any lesson's step."""

        def go_on(how: Then) -> None:
            self.take_back()
            how()

        def give_up() -> None:
            self._given_up = self._app.experiment
            then()

        if unsaved := self.unsaved():
            how = "" if unsaved.file else " as a project"
            text = f"Save your work on “{shortened(unsaved.name, 60)}”{how}?"
            save = partial(go_on, partial(self._save, then))
            ask_to_save(self._window, text, save, partial(go_on, give_up))
        else:
            go_on(then)

    def before_closing(self, then: Then) -> None:
        """Offer to save the work on show, then the work that only Undo holds, the latest first."""
        self.before_discarding(partial(self._ask_about_left, then))

    def _ask_about_left(self, then: Then) -> None:
        if not self._left:
            then()
            return
        *others, (storage, work) = self._left.items()
        project, stem = work.content(), Path(work.name).stem

        def go_on(file: SavedFile) -> None:
            self._left.pop(storage, None)
            self._report(storage, project.experiment, project, file)
            self._ask_about_left(then)

        def give_up() -> None:
            self._left.clear()
            then()

        text = f"Your earlier work on “{shortened(work.name, 60)}” is only in Undo. Save it?"
        if others:
            names = listed([shortened(other.name, 30) for _, other in reversed(others)])
            text += f"\n\nUndo also holds unsaved work on {names}."
        saver = Saver(self._app, self._window, PROJECT, stem, lambda: (project, go_on))
        verb, save = "&Don’t Save Any" if others else "&Don’t Save", partial(saver.save, work.file)
        ask_to_give_up(self._window, "Unsaved Work", text, verb, give_up, save)

    def recover(self, project: Project, file: SavedFile | None) -> None:
        self.take_back()
        self.restore(project, "Recover", file, on_disk=False)

    def _save(self, then: Then | None = None) -> None:
        self._saver(then).save(self._app.document.storage.file)

    def _save_as(self) -> None:
        self._saver(None).save_as(self._app.document.storage.file)

    def _saver(self, then: Then | None) -> Saver[Project]:
        def take() -> tuple[Project, Callable[[SavedFile], None]]:
            project, version = self.project(), self._app.document.version
            version.with_model, experiment = project.experiment, version.experiment

            def report(file: SavedFile) -> None:
                self._report(version.storage, experiment, project, file)
                if then and self._app.document.version is version:
                    then()
                elif then:  # edited during a slow save
                    self.before_discarding(then)

            return project, report

        return Saver(self._app, self._window, PROJECT, self.stem, take)

    def _report(
        self, storage: Storage, experiment: Experiment, project: Project, file: SavedFile
    ) -> None:
        storage.experiment, storage.file, storage.is_starting = experiment, file, False
        storage.step, storage.fitted, storage.in_views = _saved_of(project)
        storage.saved_figure = project.layout.figure
        whole = project.experiment.any_trained or experiment.obstacle
        remark = "" if whole else ", which has no trained model yet"
        if note := left_out_note(without_foreign(project)):
            self._app.notices.warn(f"Saved {file.path}. {note}")
        else:
            self._app.notices.tell(f"Saved {file.path}{remark}.")
        self.saved.emit(file.path)


def _saved_of(project: Project) -> tuple[int | None, Fitted | None, tuple[object, ...]]:
    trained, in_views = project.experiment.any_trained, project.layout.viewpoint.own_work
    return (trained.step, trained.fitted, in_views) if trained else (None, None, in_views)
