"""The current experiment and its unlimited history."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from kvis.engine.experiment import Experiment
from kvis.models.fitted import Fitted
from kvis.project.figure import FigureEdits
from kvis.project.layout import Layout
from kvis.project.patches import Patch, patch_of
from kvis.project.saved_file import SavedFile


@dataclass(eq=False)
class Storage:
    """What is saved on disk of the current work. Comparing with it shows unsaved changes."""

    experiment: Experiment | None = None
    file: SavedFile | None = None  # set if it is a project
    step: int | None = None  # the saved model's training step
    fitted: Fitted | None = None  # the saved model
    in_views: tuple[object, ...] = ()  # as `Viewpoint.own_work`
    is_starting: bool = False  # an example's first training, which is no work of the user's
    saved_figure: FigureEdits = field(default_factory=FigureEdits)
    # As it is now. It stays with its work, so other data starts without this title and these notes.
    figure: FigureEdits = field(default_factory=FigureEdits)

    @property
    def path(self) -> Path | None:
        return self.file.path if self.file else None


@dataclass(eq=False, repr=False)
class Version:
    """While it is packed, it has patches in place of `experiment` and `with_model`."""

    experiment: Experiment
    action: str  # the edit that made it, as named in the Undo menu
    storage: Storage  # shared by all edits of one file, so undo also restores the file's name
    # Set when the version is saved or another file is opened, so undo can restore model and panes.
    with_model: Experiment | None = None
    layout: Layout | None = None
    moved_panes: bool = False  # whether the edit that made it also arranged the panes
    _patches: list[Patch] = field(default_factory=list)

    def pack(self, base: "Version") -> None:
        if not self._patches:
            experiments = filter(None, (self.experiment, self.with_model))
            self._patches = [patch_of(each, base.experiment) for each in experiments]
            del self.experiment, self.with_model

    def unpack(self, base: "Version") -> None:
        if self._patches:
            self.experiment, *more = (each.applied_to(base.experiment) for each in self._patches)
            self.with_model, self._patches = next(iter(more), None), []


class Document:
    """The current version and its two neighbours are whole, so a drag does no packing.

    Every other version is packed against the next one on the way to the current version.
    """

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self._past = [Version(experiment, "", Storage(experiment))]
        self._future: list[Version] = []
        self._gesture: object = None
        self.is_continued = False  # whether the last edit went on with a gesture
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
    def gesture(self) -> object:
        """Of the last edit, if it was part of one, such as a drag."""
        return self._gesture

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
        """Attach the trained model to the current version, so that it is there on returning."""
        self.experiment = self.version.with_model = with_model

    def edit(self, experiment: Experiment, action: str, gesture: object = None) -> None:
        """Add a version. Consecutive edits with the same `gesture`, such as a drag, undo as one."""
        version = Version(experiment, action, self.storage)
        if gesture is not None and gesture is self._gesture:
            self._past.pop()
        self._add(version, gesture)

    def begin(
        self, experiment: Experiment, action: str, storage: Storage, gesture: object = None
    ) -> None:
        """Add a version that starts new work, such as another file, with its own `storage`."""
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
        self.is_continued = gesture is not None and gesture is self._gesture
        self._gesture = gesture
        for side in (self._past[-2:-4:-1], self._future[:-3:-1]):  # the nearest first
            if side:
                side[0].unpack(self.version)
            if side[1:]:
                side[1].pack(side[0])
        self.experiment = self.version.with_model or self.version.experiment
        for watcher in self._watchers:
            watcher()
