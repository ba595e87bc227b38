"""Running steps in a command or a program, with their progress on standard error."""

import sys
from collections.abc import Callable
from contextlib import closing
from time import perf_counter

from kvis.core.steps import Result, Steps, finish, relayed

_INTERVAL = 2  # seconds


def reporting(
    steps: Steps[Result], title: Callable[[], str] | str, say: Callable[[str], None]
) -> Result:
    """Run the steps, and say their progress every two seconds. Of quick work it says nothing."""
    due = perf_counter() + _INTERVAL

    def report(share: float | None) -> None:
        nonlocal due
        if perf_counter() > due:
            due = perf_counter() + _INTERVAL
            text = title() if callable(title) else title
            say(text if share is None else f"{text}: {share:.0%}")

    with closing(steps):
        return finish(relayed(steps, report))


def in_one_line(steps: Steps[Result], title: str) -> Result:
    """In a terminal or a notebook, on a line that is blank again afterwards. A log gets nothing."""
    is_watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    widest = 0

    def say(text: str) -> None:
        nonlocal widest
        if is_watched and (widest := max(widest, len(text))):
            print(f"\r{text:{widest}}", end="\r" * (not text), file=sys.stderr, flush=True)

    try:
        return reporting(steps, title, say)
    finally:
        say("")
