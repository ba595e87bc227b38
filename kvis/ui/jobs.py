"""Starts work on other threads, and hands each result to a callback on the GUI thread."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, Qt, Signal

from kvis.core.steps import Steps, at_once
from kvis.engine.jobs import Job, JobQueue
from kvis.ui.shared import Notices


class _Callbacks(NamedTuple):
    queue: str
    then: Callable[[Any], object]
    failed: Callable[[str], object]


class Jobs(QObject):
    """Each queue has its own thread, so that exporting a film does not delay a save."""

    progressed = Signal(object)  # a job has started, taken a step or ended
    _news = Signal(object)

    def __init__(self, parent: QObject, notices: Notices) -> None:
        super().__init__(parent)
        self._notices = notices
        self.n_jobs: int | str = "auto"  # for every study that can spread its fits
        self.running: dict[Job, _Callbacks] = {}
        self._queries: dict[object, Job] = {}
        self._queues: dict[str, JobQueue] = defaultdict(lambda: JobQueue(self._notify))
        self._unheard: set[Job] = set()  # whose news is on its way to the GUI thread
        self._news.connect(self._follow, Qt.ConnectionType.QueuedConnection)

    def start(
        self,
        title: str,
        steps: Steps[Any],
        then: Callable[[Any], object],
        *,
        queue: str = "files",
        failed: Callable[[str], object] | None = None,
    ) -> Job:
        """`then` gets the result. A job with no title shows no progress."""
        job = Job(title, steps)
        self.running[job] = _Callbacks(queue, then, failed or self._notices.warn)
        self._queues[queue].start(job)
        if title:  # not at once: a banner that appears in the middle of a paint event crashes Qt
            self._news.emit(job)
        return job

    def query(self, asker: object, work: Callable[[], Any], then: Callable[[Any], object]) -> None:
        """A small question to a frozen model. It cancels the same asker's earlier one."""
        if earlier := self._queries.get(asker):
            earlier.cancelled = True
        self._queries[asker] = self.start("", at_once(work), then, queue="queries", failed=str)

    @property
    def writing(self) -> list[Job]:
        """The saves and exports that the user has asked for, and that have not ended."""
        jobs = (job for job, entry in self.running.items() if entry.queue in ("saves", "figures"))
        return [job for job in jobs if job.title and not job.cancelled]

    def close(self) -> None:
        self.running.clear()
        for queue in self._queues.values():
            queue.close()

    def _notify(self, job: Job) -> None:
        """News of thousands of short steps would pile up in front of the user's clicks."""
        if job not in self._unheard:
            self._unheard.add(job)
            self._news.emit(job)

    def _follow(self, job: Job) -> None:
        self._unheard.discard(job)  # first, so that no later step goes unheard
        callbacks = self.running.pop(job, None) if job.done else None
        self.progressed.emit(job)
        if not callbacks or job.cancelled:
            return
        if job.failure:
            callbacks.failed(job.failure)
        else:
            with self._notices.warning():
                callbacks.then(job.result)
