"""The window's end of the engine: it sends requests, and announces what comes back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import inf
from time import perf_counter
from typing import Any
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from kvis.engine.experiment import Experiment
from kvis.engine.messages import Command, Painted, Request, Snapshot
from kvis.engine.worker import EngineState, Worker
from kvis.plots.viewpoint import Viewpoint

MakeWorker = Callable[[Callable[[], None]], Worker]
LATE = 0.4  # seconds after an edit, from which a picture of the experiment before it is dimmed
_READABLE = 120  # milliseconds between two announcements of figures that keep changing


class EngineClient(QObject):
    published = Signal()  # the snapshot has a new model, progress or trouble
    drawn = Signal()  # it has a new result for some view
    aged = Signal()  # `is_outdated` may give another answer now
    switched = Signal()  # to other work
    looked = Signal()  # the request has another viewpoint

    _news = Signal()

    def __init__(self, parent: QObject, experiment: Experiment, make_worker: MakeWorker) -> None:
        super().__init__(parent)
        self.request = Request(experiment, viewpoint=Viewpoint(plane=experiment.plane()))
        self.snapshot = Snapshot(0, experiment)
        self._held_back: list[Command] | None = None  # inside `together`
        self._replaced_at: WeakKeyDictionary[Experiment, float] = WeakKeyDictionary()
        self._ageing = QTimer(self, interval=100)
        self._ageing.timeout.connect(self._age)
        self._pace = QTimer(self, singleShot=True, interval=_READABLE)
        self._pace.timeout.connect(self.published)
        self._news.connect(self._receive, Qt.ConnectionType.QueuedConnection)
        self.worker = make_worker(self._news.emit)
        self.state = self.worker.state
        self.worker.start()

    @property
    def answered(self) -> bool:
        """Whether the snapshot takes in every request and command so far."""
        return self.snapshot.number == self.worker.number

    def is_outdated(self, experiment: Experiment) -> bool:
        """Whether what is shown of it should be dimmed.

        Other data or another kind of model dims at once. After a smaller edit the answer usually
        comes within a frame or two, and dimming would only flicker.
        """
        current = self.request.experiment
        if experiment is current:
            return False
        age = perf_counter() - self._replaced_at.get(experiment, -inf)
        return age > LATE or not current.follows(experiment)

    def ask(self, **changes: Any) -> None:
        """Change fields of the request."""
        old, request = self.request, replace(self.request, **changes)
        if request == old:
            return
        self.request = request
        if self._held_back is None:
            self.worker.send(request, to=self.state)
        if request.experiment is not old.experiment:
            self._replaced_at[old.experiment] = perf_counter()
            if not self._ageing.isActive():
                self._ageing.start()
            if request.experiment.model is not old.experiment.model or self.is_outdated(
                old.experiment
            ):
                self.aged.emit()
        if request.viewpoint is not old.viewpoint:
            self.looked.emit()

    def look(self, **changes: Any) -> None:
        """Change fields of the request's viewpoint."""
        self.ask(viewpoint=replace(self.request.viewpoint, **changes))

    def command(self, command: Command) -> None:
        if self._held_back is None:
            self.worker.send(command)
        else:
            self._held_back.append(command)

    def report_painted(self, view: str, seconds: float) -> None:
        self.worker.send(Painted(view, seconds))

    @contextmanager
    def together(self) -> Iterator[None]:
        """The worker sees no state between these changes, which could turn the lift's axes."""
        if self._held_back is not None:
            yield
            return
        commands = self._held_back = []
        try:
            yield
        finally:
            self._held_back = None
            self.worker.send(self.request, *commands, to=self.state)

    def switch_to(self, state: EngineState, experiment: Experiment) -> None:
        if state is not self.state:
            self.state = state
            self.snapshot = state.latest or Snapshot(self.worker.number, experiment)
            self.switched.emit()

    def _receive(self) -> None:
        old, latest = self.snapshot, self.state.latest
        if latest and latest is not old:
            self.snapshot = latest
            if latest.results is not old.results:
                self.drawn.emit()
            if latest.version == old.version:
                return
            if latest.settled or _headline(latest) != _headline(old):
                self._pace.stop()
                self.published.emit()
            elif not self._pace.isActive():
                self._pace.start()

    def _age(self) -> None:
        if self.answered and self.snapshot.settled:
            self._ageing.stop()
        self.aged.emit()


def _headline(snapshot: Snapshot) -> object:
    """What must reach the widgets at once when it changes."""
    return snapshot.progress.state, snapshot.trouble, snapshot.settled, type(snapshot.settings)
