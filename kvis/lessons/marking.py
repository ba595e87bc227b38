"""The lecturer's table: a row for each student, marked against the lecturer's own lessons."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from string import ascii_lowercase

from kvis.core.errors import KvisError, counted, listed, quoted
from kvis.core.steps import Steps, within
from kvis.data.tables.cells import escaped, folded
from kvis.data.tables.delimited import Cell, Verbatim, csv_bytes
from kvis.lessons.answers import Answer, LessonAnswers, Question, Questionnaire
from kvis.lessons.handed_in import HandedIn, read_handed_in
from kvis.lessons.tasks import Task
from kvis.lessons.typed_numbers import readings


@dataclass(frozen=True)
class Marks:
    rows: list[list[Cell]]  # the first is the header
    left_out: list[str]  # a sentence for each file that has no part in them

    @property
    def summary(self) -> str:
        left = f" {counted(len(self.left_out), 'file')} left out." if self.left_out else ""
        return f"{counted(len(self.rows) - 1, 'student')}.{left}"

    def packed(self) -> bytes:
        return csv_bytes([[_guarded(cell) for cell in row] for row in self.rows])


@dataclass(frozen=True)
class _Copy:
    """One student's answers to one lesson, from one file."""

    file: str
    student: str
    saved: datetime
    given: LessonAnswers
    matched: dict[Question, Answer]


def mark_folder(folder: Path, lessons: Sequence[Questionnaire]) -> Steps[Marks]:
    """Of several lessons, only those that someone has answered get columns."""
    _check_markable(lessons)
    handed_in = yield from within(read_handed_in(folder), 0, 0.5)
    copies = yield from within(_copies(handed_in, lessons), 0.5, 1)
    if len(lessons) > 1:
        lessons = [asked for asked in lessons if any(asked in own for own in copies.values())]
    rows, used = [_header(lessons)], set[str]()
    for _, own in sorted(copies.items()):
        newest = {asked: found[-1] for asked, found in own.items()}
        used |= {copy.file for copy in newest.values()}
        replaced = {c.file: found[-1] for found in own.values() for c in found[:-1]}
        replaced = {file: copy for file, copy in replaced.items() if file not in used}
        handed_in.left_out += (
            f"{file} is not the newest file from {quoted(copy.student)}. The table has {copy.file}."
            for file, copy in replaced.items()
        )
        rows.append(_row(lessons, newest, [f"Also handed in {file}." for file in replaced]))
    return Marks(rows, sorted(map(_one_line, handed_in.left_out)))


def _check_markable(lessons: Sequence[Questionnaire]) -> None:
    for asked in lessons:
        if asked.is_withheld:
            raise KvisError(
                f"{quoted(asked.title)} is the students' copy, which holds no answers. "
                "Choose the author's own copy."
            )
    if not any(asked.questions for asked in lessons):
        raise KvisError("This lesson has no tasks that take an answer.")


def _copies(
    handed_in: HandedIn, lessons: Sequence[Questionnaire]
) -> Steps[dict[str, dict[Questionnaire, list[_Copy]]]]:
    """By student and lesson, the newest last."""
    copies: dict[str, dict[Questionnaire, list[_Copy]]] = defaultdict(lambda: defaultdict(list))
    by_age = sorted(handed_in.submissions.items(), key=lambda entry: entry[1].saved)
    for done, (file, submission) in enumerate(by_age):
        student, is_used = _one_line(submission.student), False
        for given in submission.lessons:
            yield done / len(by_age)
            for asked in lessons:
                if (matched := _matched(asked, given, is_sole=len(lessons) == 1)) is not None:
                    copy = _Copy(file, student, submission.saved, given, matched)
                    copies[folded(student)][asked].append(copy)
                    is_used = True
        if not is_used:
            titles = listed([given.title for given in submission.lessons], 3) or "no lesson"
            handed_in.left_out.append(
                f"{file} holds the answers of {quoted(student)} to other tasks, those of {titles}."
            )
    return copies


def _matched(
    asked: Questionnaire, given: LessonAnswers, *, is_sole: bool
) -> dict[Question, Answer] | None:
    """None if they answer another lesson. One that was renamed still has all their questions."""
    is_named = given.title == asked.title or bool(asked.name and given.name == asked.name)
    if not (is_named or is_sole):
        return None
    matched = asked.matched(given.answers)
    if is_named:
        return matched if matched or not given.answers else None
    same = [q for q, a in matched.items() if (q.title, q.text) == (a.title, a.text)]
    return matched if same and len(same) == len(given.answers) else None


def _label(asked: Questionnaire, question: Question, lessons: Sequence[Questionnaire]) -> str:
    return f"{asked.title}, " * (len(lessons) > 1) + f"step {question.step}"


def _header(lessons: Sequence[Questionnaire]) -> list[Cell]:
    columns, most = list[Cell](), 0
    for asked in lessons:
        for question in asked.questions:
            label = _label(asked, question, lessons)
            label = label[0].upper() + label[1:]
            columns.append(_one_line(f"{label}: {question.title}"))
            if question.kind != "written":
                columns.append(f"{label} mark" + " (self-reported)" * (question.kind == "do"))
                most += 1
    return ["Name", f"Total (of {most})", *columns, "Saved (UTC)", "File", "Remarks"]


def _row(
    lessons: Sequence[Questionnaire], copies: dict[Questionnaire, _Copy], remarks: list[str]
) -> list[Cell]:
    cells, total = list[Cell](), 0
    for asked in lessons:
        matched = copies[asked].matched if asked in copies else {}
        for question in asked.questions:
            task, answer = question.task, matched.get(question)
            cells.append(_shown(task, answer) if answer else None)
            if question.kind != "written":
                mark = int(task.mark(answer.reply if answer else None) == "solved")
                cells.append(mark)
                total += mark
            if answer and (remark := _remark(task, answer)):
                remarks.append(f"In {_label(asked, question, lessons)}, {remark}.")
        for answer in copies[asked].given.answers if asked in copies else ():
            if answer not in matched.values():
                remarks.append(f"Answered {quoted(answer.text)}, which the lesson does not ask.")
    last = max(copies.values(), key=lambda copy: copy.saved)
    files = ", ".join(dict.fromkeys(copy.file for copy in copies.values()))
    notes = f"{last.saved:%Y-%m-%d %H:%M}", _one_line(files), _one_line(" ".join(remarks))
    return [last.student, total, *cells, *notes]


def _remark(task: Task, answer: Answer) -> str:
    if not task.can_mark(answer.reply):
        return "the answer does not fit the task as it is now, and got 0"
    return "the task was worded differently" if answer.text != task.text else ""


def _shown(task: Task, answer: Answer) -> Cell:
    reply = answer.reply
    if not isinstance(reply, str):
        values = {k: f"{v:.6g}" if isinstance(v, int | float) else v for k, v in reply.items()}
        return _one_line(", ".join(f"{name} = {value or 'none'}" for name, value in values.items()))
    if reply in task.choices:
        return _one_line(f"{ascii_lowercase[task.choices.index(reply)]}) {reply}")
    if task.kind == "number" and (meant := readings(reply)):
        number = next(filter(task.is_near, meant), meant[0])
        return number if math.isfinite(number) else _one_line(reply)
    return _one_line(reply)


def _one_line(text: str) -> str:
    """Also without control codes, or the stray bytes that a file's name may hold."""
    text = text.encode(errors="replace").decode()
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def _guarded(cell: Cell) -> Cell:
    """Besides formulas: "1/2" would become a date, and some locales split cells at ";"."""
    if not isinstance(cell, str) or re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d|", cell):
        return cell
    text = re.sub(r";(?=\S)", "; ", cell)
    return Verbatim(escaped(text) if any(map(str.isalpha, text)) else f"'{text}")
