"""Saving the project, asking before it is discarded, and setting it aside during a lesson."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from kvis.engine.worker import EngineState
from kvis.models.fitted import Fitted
from kvis.plots.text import shortened
from kvis.project import SUFFIX, Project, write_project
from kvis.project.document import Document, Storage
from kvis.project.layout import Layout
from kvis.ui.dialogs.base import Then, ask_to_give_up, ask_to_save, ask_where_to_save
from kvis.ui.files.recovery import Unsaved
from kvis.ui.shared import Pen
from kvis.ui.state import AppState
from kvis.ui.views.panes import Panes
from kvis.ui.widgets import action, literal, tip

_MOST_RECENT = 10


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
        if snapshot.experiment is experiment:
            step, fitted = snapshot.progress.step, snapshot.fitted
        elif experiment.trained:
            step, fitted = experiment.trained.step, experiment.trained.fitted
        else:
            return False
        if experiment.waits_for_train:
            return fitted is not storage.fitted
        return not experiment.model.is_solver and storage.step not in (None, step)

    @property
    def is_aside(self) -> bool:
        return self._aside is not None

    def unsaved(self) -> Unsaved[Project] | None:
        """The user's unsaved work, even while it is set aside for a lesson."""
        if self._aside:
            return self._aside.unsaved
        app = self._app
        state, path = (app.experiment, app.engine.snapshot.progress), app.document.storage.path
        return Unsaved(state, self.name, path, self.project) if self.modified else None

    def set_aside(self) -> None:
        """Keep the user's history, training, panes and tool. The caller then loads other work."""
        if not self._aside:
            app, project, unsaved = self._app, self.project(), self.unsaved()
            unsaved = unsaved and replace(unsaved, content=lambda: project)
            state, pen = app.engine.state, app.pointer.pen
            self._aside = _Aside(app.document, state, project.layout, pen, unsaved)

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
        self, project: Project, action: str, path: Path | None, *, on_disk: bool = True
    ) -> None:
        experiment = project.experiment.resolved()
        storage = Storage(experiment if on_disk else None, path, *_model_in(project))
        self._app.document.version.layout = self._panes.arrangement()
        with self._app.engine.together():
            self._app.load(experiment, action, storage)
            self._panes.arrange(project.layout)

    def travel(self, move: Callable[[Document], None]) -> None:
        """Undo or redo. If that returns to another file, restore its model and panes too."""
        document = self._app.document
        left, project = document.version, self.project()
        with self._app.engine.together():
            move(document)
            if document.storage is not left.storage:
                left.with_model = project.experiment
                if layout := document.version.layout:
                    left.layout = project.layout
                    self._panes.arrange(layout)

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

        if unsaved := self.unsaved():
            how = "" if unsaved.path else " as a project"
            text = f"Save your work on “{shortened(unsaved.name, 60)}”{how}?"
            save = partial(go_on, partial(self._save, then))
            ask_to_save(self._window, text, save, partial(go_on, then))
        else:
            go_on(then)

    def recover(self, project: Project, path: Path | None) -> None:
        self.take_back()
        self.restore(project, "Recover", path, on_disk=False)

    def _save(self, then: Then | None = None) -> None:
        if path := self._app.document.storage.path:
            self._write(then, path)
        else:
            self._save_as(then)

    def _save_as(self, then: Then | None = None) -> None:
        path = self._app.document.storage.path
        name = str(path.with_suffix("")) if path else self.stem
        kinds = {SUFFIX: "kvis project"}
        ask_where_to_save(self._window, "Save Project", name, kinds, partial(self._write, then))

    def _write(self, then: Then | None, path: Path) -> None:
        app, project = self._app, self.project()
        version = app.document.version
        storage, experiment = version.storage, version.experiment
        version.with_model = project.experiment

        def report(written: Path) -> None:
            storage.experiment, storage.path = experiment, written
            storage.step, storage.fitted = _model_in(project)
            whole = project.experiment.trained or experiment.obstacle
            remark = "" if whole else ", which has no trained model yet"
            app.notices.tell(f"Saved {written}{remark}.")
            self.saved.emit(written)
            if then and app.document.version is version:
                then()
            elif then:  # edited during a slow save
                self.before_discarding(then)

        app.jobs.start(f"Saving {path.name}", write_project(project, path), report, queue="saves")


def _model_in(project: Project) -> tuple[int | None, Fitted | None]:
    trained = project.experiment.trained
    return (trained.step, trained.fitted) if trained else (None, None)


class Recent(QMenu):
    """The menu of files that were opened or saved lately, which all windows share."""

    def __init__(self, window: QWidget, store: Path, open_path: Callable[[Path], object]) -> None:
        super().__init__("Open &Recent", window)
        self._open = open_path
        self._settings = QSettings(str(store), QSettings.Format.IniFormat, self)
        self.setToolTipsVisible(True)
        self.aboutToShow.connect(self._list)

    @property
    def paths(self) -> list[Path]:
        self._settings.sync()
        names = self._settings.value("recent", [], list)
        assert isinstance(names, list)
        return [Path(name) for name in names]

    def remember(self, path: Path) -> None:
        self._keep([*dict.fromkeys([path.absolute(), *self.paths])][:_MOST_RECENT])

    def _keep(self, paths: list[Path]) -> None:
        self._settings.setValue("recent", [str(path) for path in paths])
        self._settings.sync()

    def _list(self) -> None:
        self.clear()
        paths = self.paths
        for path in paths:
            title = f"{literal(path.name, 48)}  –  {literal(path.parent.name)}"
            self.addAction(title, partial(self._open, path)).setToolTip(tip(str(path)))
        self.addSeparator()
        self.addAction("Clear This List", partial(self._keep, [])).setEnabled(bool(paths))
