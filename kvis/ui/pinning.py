"""Pinning a model, and keeping it fitted to the points as they change."""

from PySide6.QtCore import QObject

from kvis.lab.jobs import Job
from kvis.lab.pin import Pin
from kvis.ui.views.panes import Panes
from kvis.ui.widgets import action
from kvis.ui.workbench import Workbench

_SIDE_BY_SIDE = "input", "lift", "pinned-input", "pinned-lift"


class Pinner(QObject):
    def __init__(self, bench: Workbench, panes: Panes) -> None:
        super().__init__(panes)
        self._bench, self._panes = bench, panes
        self._job: Job | None = None
        self._fitting: object = None  # which pin the job is for, and on which source of points
        self._before = panes.arrangement()
        self.pin = action(self, "&Pin This Model", self._pin, "Ctrl+P")
        self.unpin = action(self, "&Unpin", self._unpin, "Ctrl+Shift+P")
        for signal in (bench.edited, bench.published):
            signal.connect(self._follow)
        self._follow()

    def _pin(self) -> None:
        bench, layout = self._bench, self._panes.arrangement()
        with bench.warning(), bench.together():
            first = bench.request.pin is None
            bench.ask(pin=Pin.of(bench.trained()))
            if first:
                self._before = layout
                self._panes.show_views(_SIDE_BY_SIDE, (0.5, 0.5, 0.5))
            bench.tell("Pinned. Change the model or its settings to compare the two.")

    def _unpin(self) -> None:
        with self._bench.together():
            self._bench.ask(pin=None)
            self._bench.tell("")
            if any(name.startswith("pinned") for name in self._panes.arrangement().panes):
                self._panes.show_views(self._before.panes, self._before.splits)

    def _follow(self) -> None:
        bench, pin = self._bench, self._bench.request.pin
        self.pin.setEnabled(bench.experiment.kind == "points")
        if pin and bench.experiment.kind != "points":
            bench.ask(pin=None)
            pin = None
        self.unpin.setEnabled(pin is not None)
        experiment = bench.experiment
        if self._job and self._fitting != (pin, experiment.data.origin):
            self._job.cancelled, self._job = True, None
        if self._job or pin is None or experiment.obstacle or pin.suits(experiment.material):
            return

        def adopt(refitted: Pin) -> None:
            self._job = None
            if bench.request.pin is pin:
                bench.ask(pin=refitted)

        self._fitting = pin, experiment.data.origin
        self._job = bench.start("", pin.refitted(experiment), adopt, lane="pinned")
