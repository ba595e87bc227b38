"""Opening images: as a new data set, into a class of the current one, or onto the drawing pad."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from kvis.core.errors import KvisError, listed
from kvis.core.steps import Steps
from kvis.data.images.batch import Framing
from kvis.data.images.builtin import BUILT_IN, load_built_in
from kvis.data.images.imageset import ImageSet
from kvis.data.images.labelling import Overrides
from kvis.data.images.overlap import overlap_note
from kvis.data.images.reading import (
    ImportedImages,
    holds_packed,
    is_images,
    read_images,
    read_test_set,
    read_unsorted,
)
from kvis.data.imported import Imported
from kvis.models.convnets.settings import CnnSettings
from kvis.project.document import Storage
from kvis.ui.dialogs.base import ask_for_files, ask_for_folder
from kvis.ui.dialogs.image_classes import ClassesDialog
from kvis.ui.files.projects import ProjectController
from kvis.ui.state import AppState
from kvis.ui.widgets import action


@dataclass(frozen=True)
class _Opened:
    """Image files and the choices that they were read with."""

    paths: Sequence[Path]
    overrides: Overrides = field(default_factory=Overrides)


class ImageOpener(QObject):
    opened = Signal(object)  # the path
    loaded = Signal()  # a new set of images, from files or not

    def __init__(self, app: AppState, window: QWidget, projects: ProjectController) -> None:
        super().__init__(window)
        self._app, self._window, self._projects = app, window, projects
        self._last: tuple[_Opened, Storage] | None = None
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
        hint = "Which folders or which table give the classes, and what is the test set."
        self.classes = action(self, "Choose C&lasses…", self._choose, help=hint, short="Classes…")
        browse = partial(ask_for_folder, window, "Open Test Folder", self.open_test)
        hint = "Its images become the held-out ones."
        self.test = action(self, "Open T&est Folder…", browse, help=hint, short="Test folder…")
        app.edited.connect(self._refresh)
        self._refresh()

    def open(self, paths: Sequence[Path]) -> None:
        self._read(_Opened(paths))

    def _read(self, source: _Opened, framing: Framing | None = None) -> None:
        steps = read_images(source.paths, framing, overrides=source.overrides)
        self._app.jobs.start(_reading(source.paths), steps, partial(self._offer, source))

    def _choose(self) -> None:
        assert self._last
        source, data = self._last[0], self._data
        dialog = ClassesDialog(self._window, self._app, source.paths, source.overrides, data.levels)
        dialog.chosen.connect(lambda new: self._read(_Opened(source.paths, new), data.framing))
        dialog.open()

    @property
    def _data(self) -> ImageSet:
        assert isinstance(self._app.data, ImageSet)
        return self._app.data

    def open_test(self, path: Path) -> None:
        app, training = self._app, self._data

        def read() -> Steps[tuple[ImageSet, str]]:
            if not is_images(path):
                raise KvisError(f"{path.name} holds no images, and the model takes images.")
            test = yield from read_test_set(path, training, label=label)
            data = training.with_test_set(test.dataset)
            new = [name for name in data.classes if name not in training.classes]
            new = new if training.task == "classify" else []
            return data, _said(
                test,
                f"Held out: the {len(test.dataset):,} images of {path.name}.",
                f"It has classes that the training data lacks: {listed(new)}." if new else "",
                overlap_note(data, data.held_out(0)),
            )

        def adopt(outcome: tuple[ImageSet, str]) -> None:
            if app.data is not training:
                raise KvisError(f"The images changed while {path.name} was read. Open it again.")
            whole = replace(app.experiment.preparation, holdout=0)
            tested = replace(app.experiment.with_data(outcome[0]), preparation=whole)
            app.edit(tested, "Open Test Images")
            app.notices.tell(outcome[1])

        label = self._last[0].overrides.label if self._last and self.classes.isEnabled() else None
        app.jobs.start(_reading([path]), read(), adopt)

    def bring(self, paths: Sequence[Path], label: int | None) -> None:
        """Add images to the current set, in class `label`, or unlabelled if that is None."""
        steps = read_unsorted(paths, self._data)
        self._app.jobs.start(_reading(paths), steps, partial(self._join, label))

    def _add(self, paths: Sequence[Path]) -> None:
        self.bring(paths, self._app.pointer.pen.label)

    def put_on_pad(self, path: Path) -> None:
        app, data = self._app, self._data

        def put(read: ImportedImages) -> None:
            if not len(read.dataset.unsorted):
                app.notices.warn(read.summary() or f"{path.name} has no image.")
            elif app.data.origin == data.origin:
                app.engine.look(sketch=read.dataset.unsorted.take(slice(1)), image=None)
                app.notices.tell(" ".join(read.notes))

        app.jobs.start(_reading([path]), read_unsorted([path], data), put)

    def _fetch(self, name: str) -> None:
        title = f"Loading {BUILT_IN[name].title}"
        self._app.jobs.start(title, load_built_in(name), partial(self.offer, None))

    def offer(self, path: Path | None, imported: Imported) -> None:
        self._offer(_Opened([path] if path else []), imported)

    def _offer(self, source: _Opened, imported: Imported) -> None:
        self._projects.before_discarding(partial(self._load, source, imported))

    def _load(self, source: _Opened, imported: Imported) -> None:
        app, data = self._app, imported.dataset
        assert isinstance(data, ImageSet)
        experiment = app.experiment
        if experiment.kind != "images":  # the previous model was chosen for other data
            experiment = replace(experiment, model=CnnSettings())
        experiment = experiment.with_images(data)
        storage, has_files = Storage(experiment), source.paths and not holds_packed(source.paths)
        self._last = (source, storage) if has_files else None
        app.load(experiment, "Open Images", storage)
        remedy = "File ▸ Choose Classes changes this." if imported.guesses and has_files else ""
        app.notices.tell(_said(imported, "", remedy, overlap_note(data, experiment.held_out)))
        self.loaded.emit()
        if len(source.paths) == 1:
            self.opened.emit(source.paths[0])
        if isinstance(imported, ImportedImages) and imported.labelling.is_undecided:
            self._choose()

    def _join(self, label: int | None, read: ImportedImages) -> None:
        app, data, batch = self._app, self._app.data, read.dataset.unsorted
        if not len(batch):
            app.notices.warn(f"There is no image to add. {read.summary()}".strip())
        elif isinstance(data, ImageSet) and (label or 0) < len(data.classes):
            more = data.with_unsorted(batch) if label is None else data.with_images(batch, label)
            app.edit_data(replace(more, levels=data.levels or read.dataset.levels), "Add Images")
            app.notices.tell(_said(read))

    def _refresh(self) -> None:
        has_images = self._app.experiment.kind == "images"
        self.add.setEnabled(has_images)
        self.classes.setEnabled(bool(self._last and self._last[1] is self._app.document.storage))
        self.classes.setVisible(self._app.data.form == "images")  # outliers need no classes
        self.test.setVisible(has_images)


def _said(imported: Imported, first: str = "", *more: str) -> str:
    return " ".join(filter(None, (first, *imported.guesses, *more, *imported.warnings)))


def _reading(paths: Sequence[Path]) -> str:
    return f"Reading {paths[0].name if len(paths) == 1 else f'{len(paths):,} files'}"
