"""Many fits as `Steps`, spread by joblib. They report progress, and can be stopped.

A study declares `n_jobs: int | str = setting_like(Workers, "n_jobs", "auto")`, and passes it to
`spread`. It describes the computer and changes no result, so fingerprints and projects omit it.
"""

import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import Event, Lock, Thread
from typing import Any

from kvis.core.settings import Number, Settings, setting
from kvis.core.steps import Steps, cancellable, check_cancelled, finish, relayed, within

Call = Callable[[], Any]  # it gives its result, or `Steps` that end in its result
_POLL = 0.05  # seconds
_GRACE = 2.0  # seconds to wait for a back end that cannot drop the calls in hand
# All calls share one pool of processes, and stopping ends the whole pool. So they take turns.
_turn = Lock()


class _WorkerCount(Number):
    def check(self, value: Any) -> float | str:
        if (count := super().check(value)) == 0:
            raise ValueError(value)
        return count

    def describe(self) -> str:
        return f"auto, a whole number from 1 to {self.high:.0f}, or -1 for every core"


@dataclass(frozen=True)
class Workers(Settings):
    n_jobs: int | str = setting(
        "auto",
        _WorkerCount(-1, 256, whole=True, words=("auto",)),
        "Workers",
        "scikit-learn's n_jobs: how many fits run at once, or −1 for one on each core. auto is "
        "one, unless the program that opened kvis is within joblib.parallel_config.",
        rare=True,
    )


def joblib_choices() -> Callable[[], AbstractContextManager[Any]]:
    """This thread's `joblib.parallel_config`, to enter on another: each thread has its own."""
    config = getattr(sys.modules.get("joblib"), "parallel_config", None)
    if config is None:  # nobody has chosen anything, and launch need not import it
        return nullcontext
    with config() as chosen:
        return lambda: config(**chosen)


def spread(
    calls: Iterable[Call],
    n_jobs: int | str = "auto",
    each: Callable[[int, Any], object] = lambda place, result: None,
) -> Steps[list[Any]]:
    """The calls' results, in order. `each` gets every one as it comes, on the caller's thread.

    For other processes the calls must be picklable, as a `partial` of `cross_validate` is.
    Closing the steps drops the calls that are left, and ends the processes that are at work.
    """
    import joblib

    calls, count = list(calls), None if n_jobs == "auto" else n_jobs
    results: dict[int, Any] = {}

    def keep(place: int, result: Any) -> None:
        results[place] = result
        each(place, result)

    yield 0.0
    if calls and joblib.effective_n_jobs(count) != 1:
        yield from _Dispatch(calls, count).results(keep)
    else:
        for place, call in enumerate(calls):
            result, done = call(), place / len(calls)
            if isinstance(result, Generator):
                result = yield from within(result, done, done + 1 / len(calls))
            keep(place, result)
            yield (place + 1) / len(calls)
    return [results[place] for place in range(len(calls))]


@dataclass
class _Task:
    place: int
    call: Call
    stopped: Event | None  # for threads; a process gets none, and is ended from outside

    def __reduce__(self) -> tuple[type, tuple[int, Call, None]]:
        return _Task, (self.place, self.call, None)

    def __call__(self) -> tuple[int, Any]:
        with cancellable(self.stopped.is_set if self.stopped else None):
            check_cancelled()
            result = self.call()
            if isinstance(result, Generator):
                result = finish(_checking(result))
        return self.place, result


def _checking(steps: Steps[Any]) -> Steps[Any]:
    return relayed(steps, lambda _: check_cancelled())


@dataclass
class _Dispatch:
    """joblib blocks while it waits, so it gets a thread, and the caller's stays free to stop."""

    calls: list[Call]
    n_jobs: int | str | None
    stopped: Event = field(default_factory=Event)
    news: SimpleQueue[Any] = field(default_factory=SimpleQueue)
    parallel: Any = None

    def results(self, keep: Callable[[int, Any], None]) -> Steps[None]:
        thread = Thread(target=self._run, args=(joblib_choices(),), name="kvis joblib", daemon=True)
        thread.start()
        try:
            kept = 0
            while kept < len(self.calls):
                try:
                    news = self.news.get(timeout=_POLL)
                except Empty:
                    check_cancelled()
                else:
                    if isinstance(news, BaseException):
                        raise news
                    keep(*news)
                    kept += 1
                yield max(kept, getattr(self.parallel, "n_completed_tasks", 0)) / len(self.calls)
            thread.join()
        finally:
            self.stopped.set()
            if self.parallel is not None:
                self.parallel.timeout = 0  # it then gives up, and aborts its workers
            thread.join(_GRACE)

    def _run(self, choices: Callable[[], AbstractContextManager[Any]]) -> None:
        while not _turn.acquire(timeout=_POLL):
            if self.stopped.is_set():
                return
        try:
            with choices():
                self._dispatch()
        except BaseException as error:
            self.news.put(error)
        finally:
            _turn.release()

    def _dispatch(self) -> None:
        from joblib import Parallel, delayed

        # The self-contained app has no Python that joblib could start.
        options = {"prefer": "threads"} if getattr(sys, "frozen", False) else {}
        try:
            self.parallel = Parallel(self.n_jobs, return_as="generator_unordered", **options)
        except ValueError:  # this back end gives all results at the end
            self.parallel = Parallel(self.n_jobs, **options)
        tasks = (_Task(place, call, self.stopped) for place, call in enumerate(self.calls))
        for news in self.parallel(delayed(task)() for task in tasks if not self.stopped.is_set()):
            self.news.put(news)
