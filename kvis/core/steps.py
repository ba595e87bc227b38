"""Long work that reports progress and can be given up part-way.

A generator of `Steps` is cancelled between its steps. Plain functions call `check_cancelled`, so
that no flag has to be passed through them.
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import TypeVar

Result = TypeVar("Result")
# Yields the fraction done, or None if that is unknown.
Steps = Generator[float | None, None, Result]
Pieces = Generator[None, None, Result]  # steps that never know it
_is_cancelled: ContextVar[Callable[[], bool] | None] = ContextVar("is_cancelled", default=None)


def at_once(work: Callable[[], Result]) -> Steps[Result]:
    """A plain function as a generator of one step."""
    yield None
    return work()


def within(steps: Steps[Result], start: float, end: float) -> Steps[Result]:
    """Report the steps' progress, 0 to 1, as `start` to `end` of a larger piece of work."""
    return relayed(steps, lambda share: start + (share or 0) * (end - start))


def relayed(steps: Steps[Result], relay: Callable[[float | None], float | None]) -> Steps[Result]:
    """The same work, with each report of progress passed through `relay`."""
    with closing(steps):
        while True:
            try:
                share = next(steps)
            except StopIteration as stop:
                return stop.value
            yield relay(share)


def finish(steps: Steps[Result]) -> Result:
    """Run all the steps on this thread, and return the result."""
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            return stop.value


class Cancelled(BaseException):
    """Like KeyboardInterrupt it is no Exception, so code that reports errors lets it pass."""


@contextmanager
def cancellable(is_cancelled: Callable[[], bool] | None) -> Iterator[None]:
    """Within this block and on this thread, `check_cancelled` asks `is_cancelled`."""
    token = _is_cancelled.set(is_cancelled)
    try:
        yield
    finally:
        _is_cancelled.reset(token)


def check_cancelled() -> None:
    """Long loops call this about ten times a second or more. `arrays.blocks` does it for them."""
    if (is_cancelled := _is_cancelled.get()) and is_cancelled():
        raise Cancelled
