"""A step's task and its answer on paper, for a reader who may not have the app."""

import re
from dataclasses import replace
from string import ascii_lowercase

from kvis.export.blocks import Block, Column, after
from kvis.lessons.lesson import Lesson, Step
from kvis.lessons.tasks import HEADINGS, Task

# A question that kvis does not check may still tell the reader to use it.
_ORDERS = re.compile(r"(^|[.!?:]\s+)(Drag|Click|Hover|Slide|Press|Point at|Type|Turn)\b")


def needs_app(step: Step) -> bool:
    if not (step.task and step.project):
        return False
    has_controls = bool(set(step.controls) - {"result"})
    return step.task.kind == "do" or has_controls or bool(_ORDERS.search(step.task.text))


def about_tasks(lesson: Lesson) -> str:
    """What a reader without the app should know."""
    if not any(map(needs_app, lesson.steps)):
        return ""
    return (
        "A task marked “with kvis” uses the kvis app, where the pictures are live. "
        "Without the app, predict what would happen."
    )


def question(step: Step, column: Column) -> list[Block]:
    assert step.task
    heading = HEADINGS[step.task_kind] + " (with kvis)" * needs_app(step)
    return column.text(_led(f"**{heading}.**", step.task.text))


def choices(task: Task, column: Column) -> list[Block]:
    lettered = zip(ascii_lowercase, task.choices, strict=False)
    return [block for letter, text in lettered for block in column.item(f"({letter})", text)]


def answer(task: Task, heading: str, column: Column) -> list[Block]:
    """Empty if the task has none, or it is withheld."""
    if not task.solution:
        return []
    letter = "" if task.right is None else f" ({ascii_lowercase[task.right]})"
    first, *rest = column.text(_led(f"**{heading}**{letter}", task.solution))
    return [replace(first, gap=0.6 * column.size), *after(0.25 * column.size, rest)]


def _led(heading: str, text: str) -> str:
    """A list must start on a line of its own."""
    return heading + ("\n" if text.lstrip().startswith("- ") else " ") + text.strip()
