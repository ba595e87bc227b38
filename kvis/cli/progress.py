"""Progress and warnings, which go to standard error."""

import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from time import perf_counter

from kvis.core.steps import Result, Steps, finish, relayed
from kvis.project import Project
from kvis.project.left_out import left_out_note

_INTERVAL = 2  # seconds


def say(line: str) -> None:
    print(line, file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}")


def warn_of_left_out(content: object) -> None:
    """For a project that was saved with the user's own model on show."""
    if isinstance(content, Project) and content.left_out:
        warn([left_out_note(content)])


def with_progress(steps: Steps[Result], title: Callable[[], str] | str) -> Result:
    """Run the steps, printing their progress every two seconds. Quick work prints nothing."""
    due = perf_counter() + _INTERVAL

    def report(share: float | None) -> None:
        nonlocal due
        if perf_counter() > due:
            due = perf_counter() + _INTERVAL
            text = title() if callable(title) else title
            say(text if share is None else f"{text}: {share:.0%}")

    with closing(steps):
        return finish(relayed(steps, report))
