"""A student's answers, the file that is handed in, and how answers find their tasks again."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import SequenceMatcher
from typing import Any, Self, TypeVar, get_args

from kvis import __version__
from kvis.core.arrays import require
from kvis.core.errors import KvisError
from kvis.data.limits import check_limit
from kvis.data.text import decoded
from kvis.lessons.lesson import MOST_STEPS, MOST_TEXT, MOST_TITLE, Lesson
from kvis.lessons.measures import Value
from kvis.lessons.tasks import MOST_CONDITIONS, Kind, Reply, Task
from kvis.project.archive import ANSWERS_SUFFIX
from kvis.project.encoding import Json
from kvis.project.json_values import texts

FORMAT, SUFFIX, VERSION = "kvis answers", ANSWERS_SUFFIX, 1
MOST_MEGABYTES, MOST_LESSONS = 20, 100
_ALIKE, _COMPARED = 0.8, 500  # a reworded question keeps this share of its first so many letters


@dataclass(frozen=True)
class Question:
    """A task that takes a reply, at its place in a lesson."""

    step: int  # from 1
    title: str
    task: Task

    @property
    def text(self) -> str:
        return self.task.text

    @property
    def kind(self) -> Kind:
        return self.task.kind

    def answered(self, reply: Reply) -> "Answer":
        return Answer(self.step, self.title, self.text, self.kind, reply)


@dataclass(frozen=True)
class Answer:
    """It repeats its question, by which it is found again in an edited lesson."""

    step: int
    title: str
    text: str
    kind: Kind
    reply: Reply


@dataclass(frozen=True)
class LessonAnswers:
    title: str
    name: str = ""  # of a built-in lesson
    answers: tuple[Answer, ...] = ()


@dataclass(frozen=True)
class Questionnaire:
    """What a lesson asks. Unlike the lesson, it holds no data or models."""

    title: str
    name: str
    questions: tuple[Question, ...]

    @classmethod
    def of(cls, lesson: Lesson, name: str = "") -> Self:
        questions = (
            Question(number, step.title, step.task)
            for number, step in enumerate(lesson.steps, 1)
            if step.task and step.task.takes_reply(has_panes=step.project is not None)
        )
        return cls(lesson.title, name, tuple(questions))

    @property
    def is_withheld(self) -> bool:
        return any(question.task.withheld for question in self.questions)

    def matched(self, answers: Sequence[Answer]) -> dict[Question, Answer]:
        """Steps may have been moved, renamed or slightly reworded since they were answered."""
        found: dict[Question, Answer] = {}
        for key in _KEYS:
            taken = set(map(id, found.values()))
            open_ones = _alone([q for q in self.questions if q not in found], key)
            for name, answer in _alone([a for a in answers if id(a) not in taken], key).items():
                if (question := open_ones.get(name)) and _are_alike(question.text, answer.text):
                    found[question] = answer
        return {question: found[question] for question in self.questions if question in found}

    def done(self, answers: Sequence[Answer]) -> int:
        return sum(q.task.is_done_by(a.reply) for q, a in self.matched(answers).items())


_Key = Callable[[Question | Answer], Hashable]
_Asked = TypeVar("_Asked", Question, Answer)
_KEYS: tuple[_Key, ...] = (
    lambda asked: (asked.kind, asked.text, asked.title, asked.step),
    lambda asked: (asked.kind, asked.text, asked.title),
    lambda asked: (asked.kind, asked.text),
    lambda asked: (asked.kind, asked.title, asked.step),
    lambda asked: (asked.kind, asked.title),
)


def _alone(items: list[_Asked], key: _Key) -> dict[Hashable, _Asked]:
    """Those whose key no other has."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return {name: group[0] for name, group in groups.items() if len(group) == 1}


def _are_alike(one: str, other: str) -> bool:
    if one == other:
        return True
    return SequenceMatcher(None, one[:_COMPARED], other[:_COMPARED], False).ratio() >= _ALIKE


@dataclass(frozen=True)
class Submission:
    student: str
    saved: datetime
    lessons: tuple[LessonAnswers, ...]

    def __post_init__(self) -> None:
        if not self.student.strip() or len(self.student) > MOST_TITLE:
            raise KvisError(f"The student's name is missing, or over {MOST_TITLE} characters.")

    def packed(self) -> bytes:
        head = {"format": FORMAT, "version": VERSION, "written_by": f"kvis {__version__}"}
        own = {"student": self.student, "saved": self.saved.isoformat(timespec="seconds")}
        return json_bytes(head | own | {"lessons": [encode(lesson) for lesson in self.lessons]})


def json_bytes(content: Json) -> bytes:
    text = json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n"
    return text.encode(errors="replace")  # a text box can hold half a surrogate pair


def parse_submission(content: bytes, name: str) -> Submission:
    check_limit(name, len(content) / 1e6, MOST_MEGABYTES, "MB of answers")
    with checked(name):
        entry = json.loads(decoded(content, name).text.lstrip("\ufeff"))
        require(entry["format"] == FORMAT and entry["version"] >= 1, "its format")
        if entry["version"] <= VERSION:
            require(len(entry["lessons"]) <= MOST_LESSONS, "the number of lessons")
            saved = datetime.fromisoformat(entry["saved"])
            saved = saved.astimezone(UTC) if saved.tzinfo else saved.replace(tzinfo=UTC)
            lessons = tuple(map(decode, entry["lessons"]))
            return Submission(_text(entry["student"], MOST_TITLE), saved, lessons)
    raise KvisError(f"{name} is from a newer kvis. Update kvis to read it.")


@contextmanager
def checked(name: str) -> Iterator[None]:
    """Report whatever a damaged file causes as one sentence."""
    try:
        yield
    except json.JSONDecodeError as error:
        raise KvisError(f"{name} is damaged (line {error.lineno} is garbled or cut off).") from None
    except KeyError as error:
        raise KvisError(f"{name} is damaged ({error} is missing).") from None
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        why = str(error) if str(error).startswith("wrong values") else "it holds a wrong value"
        raise KvisError(f"{name} is damaged ({why}).") from None


def encode(lesson: LessonAnswers) -> Json:
    answers = [
        {"step": a.step, "title": a.title, "task": a.text, "kind": a.kind, "reply": _plain(a.reply)}
        for a in lesson.answers
    ]
    return {"title": lesson.title, "built_in": lesson.name or None, "answers": answers}


def _plain(reply: Reply) -> str | Json:
    return reply if isinstance(reply, str) else {k: _finite(v) for k, v in reply.items()}


def _finite(value: Value | None) -> Value | None:
    """JSON has no infinity, so it is written as a string."""
    if value is None or isinstance(value, str):
        return value
    return None if math.isnan(value) else str(float(value)) if math.isinf(value) else float(value)


def decode(entry: Json) -> LessonAnswers:
    answers = entry["answers"]
    require(isinstance(answers, list) and len(answers) <= MOST_STEPS, "the number of answers")
    title, name = _text(entry["title"], MOST_TITLE), _text(entry["built_in"] or "", MOST_TITLE)
    return LessonAnswers(title, name, tuple(map(_answer, answers)))


def _answer(entry: Json) -> Answer:
    step, kind, reply = entry["step"], entry["kind"], entry["reply"]
    require(type(step) is int and 1 <= step <= MOST_STEPS and kind in get_args(Kind), "an answer")
    if kind == "do":
        require(len(reply) <= MOST_CONDITIONS, "an answer")
        reply = {_text(name, MOST_TEXT): _value(value) for name, value in reply.items()}
    else:
        reply = _text(reply, MOST_TEXT)
    title, text = _text(entry["title"], MOST_TITLE), _text(entry["task"], MOST_TEXT)
    return Answer(step, title, text, kind, reply)


def _value(value: Any) -> Value | None:
    if isinstance(value, str) and value not in ("inf", "-inf"):
        return _text(value, MOST_TEXT)
    return None if value is None or math.isnan(float(value)) else float(value)


def _text(value: Any, most: int) -> str:
    require(isinstance(value, str) and len(value) <= most, "a text")
    return texts([value])[0]
