"""The document of one window, and the objects that all its parts share."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.data.dataset import Dataset
from kvis.data.images.imageset import ImageSet
from kvis.engine.experiment import Experiment
from kvis.engine.worker import EngineState
from kvis.plots.plane import Plane
from kvis.plots.text import UNTRAINED
from kvis.plots.viewpoint import Viewpoint
from kvis.project.document import Document, Storage
from kvis.ui.engine_client import EngineClient, MakeWorker
from kvis.ui.jobs import Jobs
from kvis.ui.shared import Appearance, Notices, Pointer
from kvis.ui.typesetter import Typesetter


class AppState(QObject):
    """Its own job is to pass each edit of the document on to the engine and the pointer."""

    edited = Signal()
    dragged = Signal()  # instead of `edited`, while a drag changes nothing but coordinates
    kind_changed = Signal()  # between points, images and a game, or between tasks
    source_changed = Signal()  # to other data or other columns, after `kind_changed`
    replacing = Signal(object, object)  # just before other work comes: its experiment and storage
    refit_wanted = Signal()
    view_wanted = Signal(str)

    def __init__(self, experiment: Experiment, make_worker: MakeWorker) -> None:
        super().__init__()
        self.document = Document(experiment)
        self.engine = EngineClient(self, experiment, make_worker)
        self.pointer, self.appearance, self.notices = Pointer(self), Appearance(self), Notices(self)
        self.jobs = Jobs(self, self.notices)
        self.typesetter = Typesetter(self.jobs)
        self.drawing_turn = QTimer(self, singleShot=True)  # see `FrameTimer`
        self._storage = self.document.storage
        self.document.watch(self._follow_document)
        self.pointer.selected.connect(self._choose_images)
        self._suit_pointer()

    def close(self) -> None:
        self.engine.worker.close()
        self.jobs.close()

    @property
    def experiment(self) -> Experiment:
        return self.document.experiment

    @property
    def data(self) -> Dataset:
        return self.experiment.data

    @property
    def plane(self) -> Plane:
        """What the flat views show. It stays where it is while points are edited."""
        assert self.engine.request.viewpoint.plane
        return self.engine.request.viewpoint.plane

    @property
    def selected_rows(self) -> Array:
        return self.data.rows_of(self.pointer.selection)

    @property
    def target(self) -> float:
        """What the pen gives a point: its class's index, or its value."""
        return self.pointer.pen.value if self.data.task == "regress" else self.pointer.pen.label

    def edit(self, experiment: Experiment, action: str, gesture: object = None) -> None:
        if self.experiment.waits_for_train and self.experiment.any_trained:
            # Undo brings this version's model back, so that must be the one trained last.
            self.document.version.with_model = self.with_model()
        self.document.edit(experiment, action, gesture)

    def edit_data(self, data: Dataset, action: str, gesture: object = None) -> None:
        self.edit(self.experiment.with_data(data), action, gesture)

    def load(
        self,
        experiment: Experiment,
        action: str,
        storage: Storage | None = None,
        gesture: object = None,
    ) -> None:
        """An edit that brings other points altogether. Without a storage, no file holds them."""
        storage = storage or Storage()
        self.replacing.emit(experiment, storage)
        self.document.version.with_model = self.with_model()
        self.pointer.select(None)
        plane = self.plane
        self.document.begin(experiment, action, storage, gesture)
        if self.plane is plane:
            self.slice_through_row(None)

    def use(self, document: Document, engine_state: EngineState) -> None:
        """Other work, with its own history and training. Call it `together` with `arrange`."""
        self.pointer.select(None)
        self.pointer.hover(None)
        self.document = document
        document.watch(self._follow_document)
        self.engine.switch_to(engine_state, document.experiment)
        self._follow_document()

    def with_model(self) -> Experiment:
        """The experiment with the model on show, if that is its own."""
        if not self.experiment.trains_as(self.engine.snapshot.experiment):
            return self.experiment
        return self.experiment.with_trained(self.engine.snapshot.trained())

    def trained(self) -> Experiment:
        """The same, or a refusal if it has no model."""
        experiment = self.with_model()
        if experiment.trained:
            return experiment
        snapshot = self.engine.snapshot
        if experiment.other_size:
            raise KvisError(experiment.other_size.framing_note)
        if why := experiment.obstacle or ("" if snapshot.fitted else snapshot.trouble):
            raise KvisError(f"There is no model yet. {why}")
        if experiment.waits_for_train and snapshot.progress.state == "waiting":
            raise KvisError(f"There is no model yet. {UNTRAINED}")
        raise KvisError("The model is still training. Wait, or pause it (T) to take it as it is.")

    def slice_through(self, columns: tuple[int, ...]) -> None:
        """Along these columns. A slice that was put through a row still holds it."""
        self._slice(columns, self.plane.row)

    def slice_through_row(self, key: int | None) -> None:
        """Through the point of this id, or with None through the middle of the data."""
        self._slice(self.plane.columns, key)

    def _slice(self, columns: tuple[int, ...], key: int | None) -> None:
        plane = self.experiment.plane(columns)
        for row in self.data.rows_of(np.array([-1 if key is None else key])).tolist():
            plane = plane.through(self.data, row)
        self.engine.look(plane=plane)
        self.refit_wanted.emit()

    def _keep_row_on_slice(self) -> None:
        """The slice follows its row through an edit, and returns to the middle if that is gone."""
        plane, rows = self.plane, self.data.rows_of(np.array([self.plane.row]))
        if not len(rows):
            self.slice_through_row(None)
        elif not plane.holds(self.data.X[rows[0]]):
            self.engine.look(plane=plane.through(self.data, int(rows[0])))

    def bring_into_view(self, point: Array, value: Array | None = None) -> None:
        """One point or many. Their values count where they are drawn as heights."""
        if not (extent := self.engine.request.viewpoint.extent):
            return
        place = self.plane.flatten(point)
        if self.plane.has_heights:
            place[..., 1] = extent.middle[1] if value is None else value
        if (np.abs(place - extent.middle) >= extent.size / 2).any():
            self.refit_wanted.emit()

    def _choose_images(self) -> None:
        ids = self.pointer.selection.tolist() if len(self.pointer.selection) <= 3 else []
        if ids and self.experiment.kind == "images":
            kept = [key for key in self.engine.request.viewpoint.chosen if key not in ids]
            labelled = [key for key in ids if key >= 0]
            self.engine.look(image=ids[-1], chosen=(*kept, *labelled)[-3:], explained=None)

    def _follow_document(self) -> None:
        old, new, data = self.engine.request.experiment, self.experiment, self.data
        is_drag = self.document.is_continued and data.is_moved_from(old.data)
        if is_drag and new.preparation is old.preparation:
            self.engine.ask(experiment=new)
            self.dragged.emit()
            return
        other_data = data.origin != old.data.origin
        # Principal components are those of the scaled data.
        turned = not self.plane.columns and new.preparation.scale != old.preparation.scale
        if other_data or turned:
            alike = len(data.features) == len(old.data.features)
            maps = self.engine.request.viewpoint.maps if alike else ()
            pair = (0, 1) if data.has_coordinates else None
            hidden = self.engine.request.viewpoint.hidden
            viewpoint = Viewpoint(pair=pair, plane=new.plane(), hidden=hidden, maps=maps)
            if isinstance(data, ImageSet) and data.is_resized(old.data):
                sketch = self.engine.request.viewpoint.sketch
                viewpoint = replace(viewpoint, sketch=sketch).resized_for(data)
            self.engine.ask(experiment=new, viewpoint=viewpoint)
            if old.data.form != data.form:
                self.kind_changed.emit()
            if other_data:
                self.source_changed.emit()
            self.pointer.hover(None)
            self.refit_wanted.emit()
        self.engine.ask(experiment=new)
        if self.plane.row is not None:
            self._keep_row_on_slice()
        self.pointer.select(None if other_data else data.ids[self.selected_rows])
        if self.pointer.pen.label >= len(data.classes):
            self.pointer.set_pen(label=len(data.classes) - 1)
        if other_data or self.document.storage is not self._storage:
            self._storage = self.document.storage
            self._suit_pointer()
        self.edited.emit()

    def _suit_pointer(self) -> None:
        self.pointer.can_select = self.data.has_rows
        self.pointer.suit_tool(is_drawing=self.data.equal_axes)
