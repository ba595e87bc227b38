"""Giving up a long computation part-way, without passing a flag through every function."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_cancelled: ContextVar[Callable[[], bool] | None] = ContextVar("is_cancelled", default=None)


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
