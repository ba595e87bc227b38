"""Long work that no edit supersedes, such as an import or an export, on a second thread."""

from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from kvis.core.errors import explain

Result = TypeVar("Result")
Steps = Generator[float | None, None, Result]  # yields the share done, if it is known


@dataclass(eq=False)
class Job:
    title: str
    steps: Steps[Any]
    share: float | None = None
    cancelled: bool = False
    done: bool = False
    result: Any = None
    failure: str = ""


class Jobs:
    def __init__(self, notify: Callable[[Job], None]) -> None:
        """`notify` is called on the jobs' thread after each step, and at the end."""
        self._notify = notify
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="kvis jobs")
        self._closing = False

    def start(self, job: Job) -> None:
        self._pool.submit(self._run, job)

    def close(self) -> None:
        self._closing = True
        self._pool.shutdown()

    def _run(self, job: Job) -> None:
        try:
            while not (job.cancelled or self._closing):
                job.share = next(job.steps)
                self._notify(job)
            job.cancelled = True
            job.steps.close()
        except StopIteration as end:
            job.result = end.value
        except Exception as error:
            job.failure = explain(error)
        job.done = True
        self._notify(job)


def at_once(work: Callable[[], Result]) -> Steps[Result]:
    """A job of a single step."""
    yield None
    return work()


def finish(steps: Steps[Result]) -> Result:
    """Do a job here and now."""
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value
