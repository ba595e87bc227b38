"""Opening images: as a new data set, into a class of the current one, or onto the drawing pad."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from kvis.data.images.batch import Framing, ImageBatch
from kvis.data.images.builtin import BUILT_IN, load_built_in
from kvis.data.images.imageset import ImageSet
from kvis.data.images.reading import read_batch, read_images
from kvis.data.imported import Imported, Skipped, skipped_summary
from kvis.models.convnets.settings import CnnSettings
from kvis.project.document import Storage
from kvis.ui.dialogs.base import ask_for_files, ask_for_folder
from kvis.ui.files.projects import ProjectController
from kvis.ui.state import AppState
from kvis.ui.widgets import action

Read = tuple[ImageBatch, tuple[Skipped, ...]]


class ImageOpener(QObject):
    opened = Signal(object)  # the path

    def __init__(self, app: AppState, window: QWidget, projects: ProjectController) -> None:
        super().__init__(window)
        self._app, self._projects = app, projects
        folder = partial(ask_for_folder, window, "Open Image Folder", lambda p: self.open([p]))
        self.folder = action(self, "Open Image &Folder…", folder, "Ctrl+Shift+O")
        self.built_in = {
            name: action(self, one.title + " (download)" * one.download, partial(self._fetch, name))
            for name, one in BUILT_IN.items()
        }
        empty = Imported(ImageSet.empty(Framing()), ())
        self.new = action(self, "&New Image Set", partial(self.offer, None, empty))
        files = partial(ask_for_files, window, "Add Images", self._add)
        self.add = action(self, "&Add Images to the Current Class…", files)
        app.kind_changed.connect(self._refresh)
        self._refresh()

    def open(self, paths: Sequence[Path]) -> None:
        path = paths[0] if len(paths) == 1 else None
        self._app.jobs.start(_reading(paths), read_images(paths), partial(self.offer, path))

    def bring(self, paths: Sequence[Path], label: int | None) -> None:
        """Add images to the current set, in class `label`, or unlabelled if that is None."""
        data = self._app.data
        assert isinstance(data, ImageSet)
        steps = read_batch(paths, data.framing)
        self._app.jobs.start(_reading(paths), steps, partial(self._join, label))

    def _add(self, paths: Sequence[Path]) -> None:
        self.bring(paths, self._app.pointer.pen.label)

    def put_on_pad(self, path: Path) -> None:
        app, data = self._app, self._app.data
        assert isinstance(data, ImageSet)

        def put(read: Read) -> None:
            if not len(read[0]):
                cause = skipped_summary(read[1], path.parent.name)
                app.notices.warn(cause or f"{path.name} has no image.")
            elif app.data.origin == data.origin:
                app.engine.look(sketch=read[0].take(slice(1)), image=None)

        app.jobs.start(_reading([path]), read_batch([path], data.framing), put)

    def _fetch(self, name: str) -> None:
        title = f"Loading {BUILT_IN[name].title}"
        self._app.jobs.start(title, load_built_in(name), partial(self.offer, None))

    def offer(self, path: Path | None, imported: Imported) -> None:
        self._projects.before_discarding(partial(self._load, path, imported))

    def _load(self, path: Path | None, imported: Imported) -> None:
        app, data = self._app, imported.dataset
        assert isinstance(data, ImageSet)
        experiment = app.experiment.with_images(data)
        if app.experiment.kind != "images":  # the previous model was chosen for other data
            experiment = replace(experiment, model=CnnSettings())
        app.load(experiment, "Open Images", Storage(experiment))
        app.notices.tell(" ".join(imported.warnings))
        if path:
            self.opened.emit(path)

    def _join(self, label: int | None, read: Read) -> None:
        app, data, (batch, skipped) = self._app, self._app.data, read
        note = skipped_summary(skipped, "those given")
        if not len(batch):
            app.notices.warn(f"There is no image to add. {note}".strip())
        elif isinstance(data, ImageSet) and (label or 0) < len(data.classes):
            more = data.with_unsorted(batch) if label is None else data.with_images(batch, label)
            app.edit_data(more, "Add Images")
            app.notices.tell(note)

    def _refresh(self) -> None:
        self.add.setEnabled(self._app.experiment.kind == "images")


def _reading(paths: Sequence[Path]) -> str:
    return f"Reading {paths[0].name if len(paths) == 1 else f'{len(paths):,} files'}"
