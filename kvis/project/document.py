"""The current experiment and its unlimited history."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kvis.engine.experiment import Experiment
from kvis.models.fitted import Fitted
from kvis.project.layout import Layout


@dataclass
class Storage:
    """What is on disk of the work in hand."""

    experiment: Experiment | None = None
    path: Path | None = None  # if that is a project
    step: int | None = None  # of the model in it
    fitted: Fitted | None = None  # that model itself


@dataclass(eq=False)
class Version:
    experiment: Experiment
    action: str  # what led to it
    storage: Storage  # shared until other work is opened, so that undo brings back the file too
    # What undo and redo come back to, once the version has been saved or left for other work.
    with_model: Experiment | None = None
    layout: Layout | None = None


class Document:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self._past = [Version(experiment, "", Storage(experiment))]
        self._future: list[Version] = []
        self._gesture: object = None
        self._watchers: list[Callable[[], None]] = []

    @property
    def version(self) -> Version:
        return self._past[-1]

    @property
    def history(self) -> tuple[Version, ...]:
        """From the first version to the current one."""
        return tuple(self._past)

    @property
    def storage(self) -> Storage:
        return self._past[-1].storage

    @property
    def undoable(self) -> str:
        """The action that undo would take back; empty if there is none."""
        return self._past[-1].action

    @property
    def redoable(self) -> str:
        return self._future[-1].action if self._future else ""

    def watch(self, watcher: Callable[[], None]) -> None:
        if watcher not in self._watchers:
            self._watchers.append(watcher)

    def keep(self, with_model: Experiment) -> None:
        """The current experiment with its model, to come back to after other work."""
        self.experiment = self.version.with_model = with_model

    def edit(self, experiment: Experiment, action: str, gesture: object = None) -> None:
        """Edits in a row with one `gesture` object, such as a stroke's, are one step."""
        version = Version(experiment, action, self.storage)
        if gesture is not None and gesture is self._gesture:
            self._past.pop()
        self._add(version, gesture)

    def begin(
        self, experiment: Experiment, action: str, storage: Storage, gesture: object = None
    ) -> None:
        """An edit that opens other work."""
        self._add(Version(experiment, action, storage), gesture)

    def _add(self, version: Version, gesture: object = None) -> None:
        self._past.append(version)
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
        self.experiment = self.version.with_model or self.version.experiment
        for watcher in self._watchers:
            watcher()
