"""Bringing images in: as new data, onto a class, onto the pad, or to be predicted."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from kvis.data.images.builtin import BUILT_IN, load_built_in
from kvis.data.images.framing import Framing
from kvis.data.images.imageset import ImageSet
from kvis.data.images.reading import read_images, read_stills
from kvis.data.images.stills import Stills
from kvis.data.imported import Imported, Skipped, skipped_summary
from kvis.lab.document import Storage
from kvis.models.convnets.settings import CnnSettings
from kvis.ui.dialogs.base import ask_for_files, ask_for_folder
from kvis.ui.files.keeping import Keeper
from kvis.ui.widgets import action
from kvis.ui.workbench import Workbench

Read = tuple[Stills, tuple[Skipped, ...]]


class ImageOpener(QObject):
    opened = Signal(object)  # the path

    def __init__(self, bench: Workbench, window: QWidget, keeper: Keeper) -> None:
        super().__init__(window)
        self._bench, self._keeper = bench, keeper
        browse = partial(
            ask_for_folder, window, "Open Image Folder", lambda path: self.open([path])
        )
        self.folder = action(self, "Open Image &Folder…", browse, "Ctrl+Shift+O")
        self.built_in = {
            name: action(
                self, entry.title + " (download)" * entry.download, partial(self._fetch, name)
            )
            for name, entry in BUILT_IN.items()
        }
        empty = Imported(ImageSet.empty(Framing()), ())
        self.new = action(self, "&New Image Set", partial(self.offer, None, empty))
        self.add = action(
            self,
            "&Add Images to the Current Class…",
            partial(
                ask_for_files,
                window,
                "Add Images",
                lambda paths: self.bring(paths, bench.pen.label),
            ),
        )
        bench.kind_changed.connect(self._refresh)
        self._refresh()

    def open(self, paths: Sequence[Path]) -> None:
        path = paths[0] if len(paths) == 1 else None
        self._bench.start(_reading(paths), read_images(paths), partial(self.offer, path))

    def bring(self, paths: Sequence[Path], label: int | None) -> None:
        """Into the images at hand; without a label, as unlabelled ones."""
        data = self._bench.data
        assert isinstance(data, ImageSet)
        steps = read_stills(paths, data.framing)
        self._bench.start(_reading(paths), steps, partial(self._join, label))

    def put_on_pad(self, path: Path) -> None:
        bench, data = self._bench, self._bench.data
        assert isinstance(data, ImageSet)

        def put(read: Read) -> None:
            if not len(read[0]):
                bench.warn(
                    skipped_summary(read[1], path.parent.name) or f"{path.name} has no image."
                )
            elif bench.data.origin == data.origin:
                bench.look(sketch=read[0].take(slice(1)), image=None)

        bench.start(_reading([path]), read_stills([path], data.framing), put)

    def _fetch(self, name: str) -> None:
        title = f"Loading {BUILT_IN[name].title}"
        self._bench.start(title, load_built_in(name), partial(self.offer, None))

    def offer(self, path: Path | None, imported: Imported) -> None:
        self._keeper.before_discarding(partial(self._load, path, imported))

    def _load(self, path: Path | None, imported: Imported) -> None:
        bench, data = self._bench, imported.dataset
        assert isinstance(data, ImageSet)
        experiment = bench.experiment.with_images(data)
        if bench.experiment.kind != "images":  # its model was not chosen for these
            experiment = replace(experiment, model=CnnSettings())
        bench.load(experiment, "Open Images", Storage(experiment))
        bench.tell(" ".join(imported.warnings))
        if path:
            self.opened.emit(path)

    def _join(self, label: int | None, read: Read) -> None:
        bench, data, (stills, skipped) = self._bench, self._bench.data, read
        note = skipped_summary(skipped, "those given")
        if not len(stills):
            bench.warn(f"There is no image to add. {note}".strip())
        elif isinstance(data, ImageSet) and (label or 0) < len(data.classes):
            more = data.with_unsorted(stills) if label is None else data.with_images(stills, label)
            bench.edit_data(more, "Add Images")
            bench.tell(note)

    def _refresh(self) -> None:
        self.add.setEnabled(self._bench.experiment.kind == "images")


def _reading(paths: Sequence[Path]) -> str:
    return f"Reading {paths[0].name if len(paths) == 1 else f'{len(paths):,} files'}"
