"""Long work as a generator, which can show its progress and be dropped between steps."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import TypeVar

Result = TypeVar("Result")
Steps = Generator[float | None, None, Result]  # yields the share done, if it is known


def at_once(work: Callable[[], Result]) -> Steps[Result]:
    """Work of a single step."""
    yield None
    return work()


def within(steps: Steps[Result], start: float, end: float) -> Steps[Result]:
    """The steps as one stretch of a larger piece of work."""
    return relayed(steps, lambda share: start + (share or 0) * (end - start))


def relayed(steps: Steps[Result], relay: Callable[[float | None], float | None]) -> Steps[Result]:
    """The same work, with each share passed through `relay`."""
    with closing(steps):
        while True:
            try:
                share = next(steps)
            except StopIteration as stop:
                return stop.value
            yield relay(share)


def finish(steps: Steps[Result]) -> Result:
    """Do the work here and now."""
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            return stop.value
