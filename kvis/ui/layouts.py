"""View ▸ Layouts, which set up a model and its panes in one step, and the examples."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from kvis.core.steps import at_once
from kvis.engine.jobs import Job
from kvis.engine.messages import Command
from kvis.lessons.layouts import NamedLayout, named_layouts
from kvis.project import Project
from kvis.ui.dialogs.examples import ExamplesDialog
from kvis.ui.files.projects import ProjectController
from kvis.ui.state import AppState
from kvis.ui.views.panes import Panes
from kvis.ui.widgets import action


class Layouts(QObject):
    def __init__(
        self,
        app: AppState,
        window: QWidget,
        panes: Panes,
        projects: ProjectController,
        course: QAction,
    ) -> None:
        super().__init__(window)
        self._app, self._panes, self._projects = app, panes, projects
        self._opening: Job | None = None
        self.choices = {
            one: action(self, one.title, partial(self._apply, one), help=one.help)
            for one in named_layouts()
        }
        self.examples = action(
            self,
            "E&xamples…",
            lambda: ExamplesDialog(window, app, self.open_example, course).open(),
            "F3",
            help="Models and data that open ready to explore, and the way to the lessons.",
            short="Examples, lessons, images, games",
        )
        app.edited.connect(self._offer)
        self._offer()

    def open_example(self, example: NamedLayout) -> None:
        """With its own data, whatever is loaded. Making images takes a moment, so it is a job."""
        if self._opening:
            self._opening.cancelled = True
        steps, show = at_once(example.with_own_data), partial(self._show_example, example)
        self._opening = self._app.jobs.start(f"Opening {example.title}", steps, show)

    def _show_example(self, example: NamedLayout, project: Project) -> None:
        app = self._app
        self._projects.take_back()
        with app.engine.together():
            has_left_work = self._projects.open_example(project, example.title)
            app.engine.command(Command("start"))
        remark = " Undo brings your own work back." * has_left_work
        app.notices.explained.emit(example.help + remark)
        if app.data.has_coordinates:  # the examples ask for a drag, which must not spray points
            app.pointer.set_pen(tool="move")

    def _offer(self) -> None:
        for one, choice in self.choices.items():
            choice.setEnabled(one.suits(self._app.experiment))

    def _apply(self, named: NamedLayout) -> None:
        app = self._app
        with app.notices.warning(), app.engine.together():
            project, request = named.applied(app.experiment), app.engine.request
            experiment, layout = project.experiment, project.layout
            app.document.version.layout = self._panes.arrangement()
            if experiment.data is app.data:  # so the user's pin, studies and slice stay too
                viewpoint = replace(layout.viewpoint, plane=app.plane)
                findings = {**request.findings, **layout.findings}
                pin = layout.pin or request.pin
                layout = replace(layout, viewpoint=viewpoint, findings=findings, pin=pin)
                app.edit(experiment, named.title)
            else:
                app.load(experiment, named.title)
            app.document.version.moved_panes = True
            self._panes.arrange(layout)
            app.notices.explained.emit(named.help)
