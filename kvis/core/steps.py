"""Long work as a generator, so that it can report progress and be cancelled between steps."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import TypeVar

Result = TypeVar("Result")
# Yields the fraction done, or None if that is unknown.
Steps = Generator[float | None, None, Result]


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
