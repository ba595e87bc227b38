"""Long work that no edit supersedes, such as an import or an export, on a second thread."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from typing import Any

from kvis.core.errors import explain
from kvis.core.steps import Cancelled, Steps, cancellable, check_cancelled
from kvis.studies.parallel import joblib_choices


@dataclass(eq=False)
class Job:
    title: str
    steps: Steps[Any]
    share: float | None = None
    cancelled: bool = False
    done: bool = False
    result: Any = None
    failure: str = ""


class JobQueue:
    def __init__(self, notify: Callable[[Job], None]) -> None:
        """`notify` is called on the jobs' thread after each step, and at the end."""
        self._notify = notify
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="kvis jobs")
        self._closing = False

    def start(self, job: Job) -> None:
        self._pool.submit(self._run, job, joblib_choices())

    def close(self) -> None:
        self._closing = True
        self._pool.shutdown()

    def _run(self, job: Job, choices: Callable[[], AbstractContextManager[Any]]) -> None:
        try:
            with choices(), closing(job.steps), cancellable(lambda: job.cancelled or self._closing):
                while True:
                    check_cancelled()
                    job.share = next(job.steps)
                    self._notify(job)
        except Cancelled:
            job.cancelled = True
        except StopIteration as end:
            job.result = end.value
        except Exception as error:
            job.failure = explain(error)
        job.done = True
        self._notify(job)
