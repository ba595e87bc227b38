"""`kvis marks`: a folder of students' answers as one table."""

import os
from argparse import Namespace
from pathlib import Path

from kvis.cli.arguments import check_folder
from kvis.cli.progress import say, warn, with_progress
from kvis.core.errors import KvisError, quoted
from kvis.core.files import write_atomically
from kvis.lessons import course
from kvis.lessons.answers import Questionnaire
from kvis.lessons.lesson import LESSON
from kvis.lessons.marking import mark_folder


def marks(arguments: Namespace) -> None:
    out: Path = arguments.out
    if out.suffix.lower() != ".csv":
        raise KvisError("The table is written as CSV: give a name that ends in .csv.")
    check_folder(out)
    steps = mark_folder(arguments.folder, _lessons(arguments.lesson))
    table = with_progress(steps, f"reading {arguments.folder}")
    warn(table.left_out)
    if not table.rows[1:]:
        raise KvisError(f"{arguments.folder} holds no answers to {arguments.lesson}.")
    write_atomically(out, table.packed())
    say(f"Saved {out}. {table.summary}")


def _lessons(given: str) -> list[Questionnaire]:
    whole = course.questionnaires()
    if not os.path.isfile(given):  # noqa: PTH113 (pathlib's raises on a name that is too long)
        numbered = {str(number): [asked] for number, asked in enumerate(whole, 1)}
        if found := (numbered | {"course": list(whole)}).get(given):
            return found
        if not LESSON.names(Path(given)):
            raise KvisError(
                f"{quoted(given)} is not a lesson. Give a {LESSON.suffix} file, the number of a "
                f"built-in lesson (1 to {len(whole)}), or the word course."
            )
    return [Questionnaire.of(LESSON.read(Path(given)))]
