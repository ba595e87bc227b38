"""The current experiment and its unlimited history."""

from collections.abc import Callable
from dataclasses import dataclass

from kvis.lab.experiment import Experiment


@dataclass(frozen=True)
class _Version:
    experiment: Experiment
    action: str  # what led to it


class Document:
    def __init__(self, experiment: Experiment) -> None:
        self._past = [_Version(experiment, "")]
        self._future: list[_Version] = []
        self._gesture: object = None
        self._watchers: list[Callable[[], None]] = []

    @property
    def experiment(self) -> Experiment:
        return self._past[-1].experiment

    @property
    def undoable(self) -> str:
        """The action that undo would take back; empty if there is none."""
        return self._past[-1].action

    @property
    def redoable(self) -> str:
        return self._future[-1].action if self._future else ""

    def watch(self, watcher: Callable[[], None]) -> None:
        self._watchers.append(watcher)

    def edit(self, experiment: Experiment, action: str, gesture: object = None) -> None:
        """Edits in a row with one `gesture` object, such as a stroke's, are one step."""
        if gesture is not None and gesture is self._gesture:
            self._past.pop()
        self._past.append(_Version(experiment, action))
        self._future.clear()
        self._changed(gesture)

    def undo(self) -> None:
        if self.undoable:
            self._future.append(self._past.pop())
            self._changed()

    def redo(self) -> None:
        if self.redoable:
            self._past.append(self._future.pop())
            self._changed()

    def _changed(self, gesture: object = None) -> None:
        self._gesture = gesture
        for watcher in self._watchers:
            watcher()
