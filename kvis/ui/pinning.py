"""Pinning a model, and keeping it fitted to the points as they change."""

from PySide6.QtCore import QObject

from kvis.engine.jobs import Job
from kvis.engine.pin import Pin
from kvis.ui.state import AppState
from kvis.ui.views.panes import Panes
from kvis.ui.widgets import action

_SIDE_BY_SIDE = "input", "lift", "pinned-input", "pinned-lift"


class Pinner(QObject):
    def __init__(self, app: AppState, panes: Panes) -> None:
        super().__init__(panes)
        self._app, self._panes = app, panes
        self._job: Job | None = None
        self._fitting: object = None  # which pin the job is for, and on which source of points
        self._before = panes.arrangement()
        self.pin = action(self, "&Pin This Model", self._pin, "Ctrl+P")
        self.unpin = action(self, "&Unpin", self._unpin, "Ctrl+Shift+P")
        for signal in (app.edited, app.dragged, app.engine.published):
            signal.connect(self._follow)
        self._follow()

    def _pin(self) -> None:
        app, layout = self._app, self._panes.arrangement()
        with app.notices.warning(), app.engine.together():
            first = app.engine.request.pin is None
            app.engine.ask(pin=Pin.of(app.trained()))
            if first:
                self._before = layout
                self._panes.show_views(_SIDE_BY_SIDE, (0.5, 0.5, 0.5))
            app.notices.tell("Pinned. Change the model or its settings to compare the two.")

    def _unpin(self) -> None:
        with self._app.engine.together():
            self._app.engine.ask(pin=None)
            self._app.notices.tell("")
            if any(name.startswith("pinned") for name in self._panes.arrangement().panes):
                self._panes.show_views(self._before.panes, self._before.splits)

    def _follow(self) -> None:
        app, pin = self._app, self._app.engine.request.pin
        self.pin.setEnabled(app.data.has_coordinates)
        if pin and not app.data.has_coordinates:
            app.engine.ask(pin=None)
            pin = None
        self.unpin.setEnabled(pin is not None)
        experiment = app.experiment
        if self._job and self._fitting != (pin, experiment.data.origin):
            self._job.cancelled, self._job = True, None
        if self._job or pin is None or experiment.obstacle or pin.suits(experiment.study_input):
            return

        def adopt(refitted: Pin) -> None:
            self._job = None
            if app.engine.request.pin is pin:
                app.engine.ask(pin=refitted)

        self._fitting = pin, experiment.data.origin
        steps = pin.refitted(experiment, app.engine.request.device)
        self._job = app.jobs.start("", steps, adopt, queue="pinned")
