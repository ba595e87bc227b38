"""What all parts of one window share: the document, the worker, and what is pointed at."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, Signal

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.palette import LIGHT, Theme
from kvis.core.steps import Steps, at_once
from kvis.data.dataset import Dataset
from kvis.engine.experiment import Experiment
from kvis.engine.jobs import Job, JobQueue
from kvis.engine.worker import EngineState
from kvis.plots.context import Viewpoint
from kvis.plots.plane import Plane
from kvis.plots.text import UNTRAINED
from kvis.project.document import Document, Storage
from kvis.ui.engine_client import EngineClient, MakeWorker
from kvis.ui.typesetter import Typesetter

# A thread each, so that a film holds up no save.
QueueName = str  # files, saves, figures, previews, pinned, or a study's name


@dataclass(frozen=True)
class Pen:
    tool: str = "brush"
    label: int = 0
    radius: int = 22  # pixels
    snap: bool = False


@dataclass(frozen=True)
class _JobCallbacks:
    lane: QueueName
    then: Callable[[Any], object]
    failed: Callable[[str], object]


class AppState(EngineClient):
    edited = Signal()
    pointed = Signal()  # the hovered point or the selection changed
    pen_changed = Signal()
    theme_changed = Signal()
    magnified = Signal()
    refit_wanted = Signal()
    view_wanted = Signal(str)
    kind_changed = Signal()  # between points, images and a game
    typeset = Signal()  # a formula is ready
    noticed = Signal(str, bool)  # a sentence, and whether it reports a fault
    job_moved = Signal(object)

    _job_news = Signal(object)

    def __init__(self, experiment: Experiment, make_worker: MakeWorker) -> None:
        super().__init__(experiment, make_worker)
        self.document = Document(experiment)
        self.theme, self.pen = LIGHT, Pen()
        self.magnification = 1.0  # of type and marks
        self.hovered: int | None = None
        self.selection: Array = np.empty(0, dtype=np.int64)  # ids, like `hovered`
        self.typesetter = Typesetter(self)
        self._storage = self.document.storage
        self._drawing_tool: str | None = None  # while Move stands in for it
        self._queries: dict[object, Job] = {}
        self._errands: dict[Job, _JobCallbacks] = {}
        self._job_news.connect(self._follow_job, Qt.ConnectionType.QueuedConnection)
        self._lanes: dict[str, JobQueue] = defaultdict(lambda: JobQueue(self._job_news.emit))
        self.document.watch(self._follow_document)
        self._suit_tool()

    def close(self) -> None:
        self._errands.clear()
        self.worker.close()
        for lane in self._lanes.values():
            lane.close()

    @property
    def experiment(self) -> Experiment:
        return self.document.experiment

    @property
    def data(self) -> Dataset:
        return self.experiment.data

    @property
    def plane(self) -> Plane:
        """What the flat views show. It stays where it is while points are edited."""
        assert self.request.viewpoint.plane
        return self.request.viewpoint.plane

    @property
    def selected_rows(self) -> Array:
        return self.data.rows_of(self.selection)

    def edit(self, experiment: Experiment, action: str, gesture: object = None) -> None:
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
        self.document.version.with_model = self.with_model()
        self.select(self.selection[:0])
        plane = self.plane
        self.document.begin(experiment, action, storage or Storage(), gesture)
        if self.plane is plane:
            self.slice_through(plane.columns)

    def use(self, document: Document, engine_state: EngineState) -> None:
        """Other work, with its own history and training. Call it `together` with `arrange`."""
        self.select(self.selection[:0])
        self.hover(None)
        self.document = document
        document.watch(self._follow_document)
        self.switch_to(engine_state, document.experiment)
        self._follow_document()

    def with_model(self) -> Experiment:
        """The experiment with the model on show, if that is its own."""
        if self.snapshot.experiment is not self.experiment:
            return self.experiment
        return self.experiment.with_trained(self.snapshot.trained())

    def trained(self) -> Experiment:
        """The same, or a refusal if it has no model."""
        experiment = self.with_model()
        if experiment.trained:
            return experiment
        snapshot = self.snapshot
        if why := experiment.obstacle or ("" if snapshot.fitted else snapshot.trouble):
            raise KvisError(f"There is no model yet. {why}")
        if experiment.waits_for_train and snapshot.progress.state == "waiting":
            raise KvisError(f"There is no model yet. {UNTRAINED}")
        raise KvisError("The model is still training. Wait, or pause it (T) to take it as it is.")

    def slice_through(self, columns: tuple[int, ...]) -> None:
        self.look(plane=self.experiment.plane(columns))
        self.refit_wanted.emit()

    def bring_into_view(self, point: Array) -> None:
        extent = self.request.viewpoint.extent
        if extent and (np.abs(self.plane.flatten(point) - extent.middle) >= extent.size / 2).any():
            self.refit_wanted.emit()

    def set_pen(self, **changes: Any) -> None:
        if "tool" in changes:
            self._drawing_tool = None
        self.pen = replace(self.pen, **changes)
        self.pen_changed.emit()

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        self.theme_changed.emit()

    def magnify(self, times: float) -> None:
        if times != self.magnification:
            self.magnification = times
            self.magnified.emit()

    def hover(self, point: int | None) -> None:
        if point != self.hovered:
            self.hovered = point
            self.pointed.emit()

    def select(self, ids: Array) -> None:
        ids = ids[:0] if self.experiment.kind == "games" else ids  # whose frames cannot be edited
        if not np.array_equal(ids, self.selection):
            self.selection = ids
            if self.experiment.kind == "images" and 1 <= len(ids) <= 3:
                self._choose_images(ids.tolist())
            self.pointed.emit()

    def _choose_images(self, ids: list[int]) -> None:
        kept = [key for key in self.request.viewpoint.chosen if key not in ids]
        labelled = [key for key in ids if key >= 0]
        self.look(image=ids[-1], chosen=(*kept, *labelled)[-3:])

    def tell(self, sentence: str) -> None:
        self.noticed.emit(sentence, False)

    def warn(self, sentence: str) -> None:
        self.noticed.emit(sentence, True)

    @contextmanager
    def warning(self) -> Iterator[None]:
        """Shows a refusal in the banner."""
        try:
            yield
        except KvisError as error:
            self.warn(str(error))

    def start(
        self,
        title: str,
        steps: Steps[Any],
        then: Callable[[Any], object],
        *,
        lane: QueueName = "files",
        failed: Callable[[str], object] | None = None,
    ) -> Job:
        """`then` gets the result, on this thread. A job with no title shows no progress."""
        job = Job(title, steps)
        self._errands[job] = _JobCallbacks(lane, then, failed or self.warn)
        self._lanes[lane].start(job)
        self.job_moved.emit(job)
        return job

    def query(self, asker: object, work: Callable[[], Any], then: Callable[[Any], object]) -> None:
        """Put a small question to a frozen model off this thread. Only an asker's newest counts."""
        if earlier := self._queries.get(asker):
            earlier.cancelled = True
        self._queries[asker] = self.start("", at_once(work), then, lane="queries", failed=str)

    @property
    def jobs(self) -> list[Job]:
        return list(self._errands)

    @property
    def writing(self) -> list[Job]:
        """The saves and exports that the user has asked for and is still owed."""
        return [
            job
            for job, errand in self._errands.items()
            if errand.lane in ("saves", "figures") and job.title and not job.cancelled
        ]

    def _follow_document(self) -> None:
        old, new, data = self.request.experiment, self.experiment, self.data
        other_data = data.origin != old.data.origin
        # Principal components are those of the scaled data.
        turned = not self.plane.columns and new.preparation.scale != old.preparation.scale
        if other_data or turned:
            alike = len(data.features) == len(old.data.features)
            maps = self.request.viewpoint.maps if alike else ()
            pair = (0, 1) if new.kind == "points" else None
            self.ask(experiment=new, viewpoint=Viewpoint(pair=pair, plane=new.plane(), maps=maps))
            if old.kind != new.kind:
                self.kind_changed.emit()
            self.hover(None)
            self.refit_wanted.emit()
        self.ask(experiment=new)
        self.select(self.selection[:0] if other_data else data.ids[self.selected_rows])
        if self.pen.label >= len(data.classes):
            self.set_pen(label=len(data.classes) - 1)
        if other_data or self.document.storage is not self._storage:
            self._storage = self.document.storage
            self._suit_tool()
        self.edited.emit()

    def _suit_tool(self) -> None:
        """A stray click must not change a user's own data. A drawing gets its tool back."""
        if self.pen.tool == "probe":  # which changes nothing
            return
        tool = self._drawing_tool or self.pen.tool
        if self.data.equal_axes:
            self.set_pen(tool=tool)
        else:
            self.set_pen(tool="move")
            self._drawing_tool = tool

    def _publish(self) -> None:
        latest = self.engine_state.latest
        if latest and latest is not self.snapshot:
            self.snapshot = latest
            self.published.emit()

    def _follow_job(self, job: Job) -> None:
        errand = self._errands.pop(job, None) if job.done else None
        self.job_moved.emit(job)
        if not errand or job.cancelled:
            return
        if job.failure:
            errand.failed(job.failure)
        else:
            with self.warning():
                errand.then(job.result)
