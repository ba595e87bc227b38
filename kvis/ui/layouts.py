"""View ▸ Layouts, which set up a model and its panes in one step."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject

from kvis.lessons.layouts import NamedLayout, named_layouts
from kvis.ui.state import AppState
from kvis.ui.views.panes import Panes
from kvis.ui.widgets import action


class Layouts(QObject):
    def __init__(self, app: AppState, panes: Panes) -> None:
        super().__init__(panes)
        self._app, self._panes = app, panes
        self.choices = {
            one: action(self, one.title, partial(self._apply, one), help=one.help)
            for one in named_layouts()
        }
        app.edited.connect(self._offer)
        self._offer()

    def _offer(self) -> None:
        for one, choice in self.choices.items():
            choice.setEnabled(one.suits(self._app.experiment))

    def _apply(self, named: NamedLayout) -> None:
        app = self._app
        with app.notices.warning(), app.engine.together():
            project, request = named.applied(app.experiment), app.engine.request
            experiment, layout = project.experiment, project.layout
            if experiment.data is app.data:  # so the user's pin, studies and slice stay too
                viewpoint = replace(layout.viewpoint, plane=app.plane)
                findings = {**request.findings, **layout.findings}
                pin = layout.pin or request.pin
                layout = replace(layout, viewpoint=viewpoint, findings=findings, pin=pin)
                app.edit(experiment, named.title)
            else:
                app.load(experiment, named.title)
            self._panes.arrange(layout)
            app.notices.explained.emit(named.help)
