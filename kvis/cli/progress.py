"""Progress and warnings, which go to standard error."""

import sys
from collections.abc import Callable, Iterable

from kvis.core.progress import reporting
from kvis.core.steps import Result, Steps
from kvis.project import Project
from kvis.project.left_out import left_out_note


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
    return reporting(steps, title, say)
