"""What a student has done so far, kept between runs as one small file for each lesson."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from kvis.core.arrays import require
from kvis.core.errors import KvisError
from kvis.core.files import write_atomically
from kvis.lessons import answers
from kvis.lessons.answers import Answer, LessonAnswers, Question, Questionnaire
from kvis.lessons.lesson import MOST_STEPS, MOST_TITLE, Lesson
from kvis.lessons.tasks import Reply

Place = tuple[int, str]  # a step's index and title


@dataclass(frozen=True)
class Progress:
    answers: tuple[Answer, ...] = ()  # perhaps also to tasks that the lesson no longer has
    reached: Place = 0, ""
    is_damaged: bool = False  # its file could not be read

    def start_in(self, lesson: Lesson) -> int:
        """The step to go on from. A lesson that was left at its end begins again."""
        index, title = self.reached
        named = [place for place, step in enumerate(lesson.steps) if step.title == title]
        index = min(named, key=lambda place: abs(place - index)) if index and named else index
        return index if index < len(lesson.steps) - 1 else 0


@dataclass
class _Changes:
    replies: dict[Question, Reply] = field(default_factory=dict)
    reached: Place | None = None


class ProgressStore:
    """It holds only what is not yet written, and merges that into the files as they are by then.

    So two windows do not undo each other's work, and if the folder cannot be written, or there is
    none, the progress still lasts until the window closes.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._unwritten: dict[Questionnaire, _Changes] = {}

    def reply(self, asked: Questionnaire, question: Question, reply: Reply) -> None:
        """An empty reply takes back an earlier one."""
        self._unwritten.setdefault(asked, _Changes()).replies[question] = reply

    def reach(self, asked: Questionnaire, place: Place) -> None:
        self._unwritten.setdefault(asked, _Changes()).reached = place

    def read(self, asked: Questionnaire) -> Progress:
        progress, changes = self._on_disk(asked), self._unwritten.get(asked)
        if not changes:
            return progress
        matched = asked.matched(progress.answers)
        others = [answer for answer in progress.answers if answer not in matched.values()]
        new = matched | {q: q.answered(reply) for q, reply in changes.replies.items()}
        own = [replace(a, step=q.step, title=q.title) for q, a in new.items() if a.reply]
        kept = (*own, *others)[:MOST_STEPS]
        return replace(progress, answers=kept, reached=changes.reached or progress.reached)

    def answers_to(self, asked: Questionnaire) -> LessonAnswers:
        own = asked.matched(self.read(asked).answers).values()
        return LessonAnswers(asked.title, asked.name, tuple(own))

    def write(self) -> None:
        """Raises KvisError if it cannot. The changes then wait for the next try."""
        for asked in list(self._unwritten) if self._folder else ():
            progress = self.read(asked)
            entry = answers.encode(LessonAnswers(asked.title, asked.name, progress.answers))
            content = answers.json_bytes(entry | {"reached": progress.reached})
            if progress.is_damaged and self._folder:  # it may yet be mended by hand
                with suppress(OSError):
                    path = self._folder / _file_name(asked)
                    path.replace(path.with_suffix(".damaged.json"))
            self._write(_file_name(asked), content)
            del self._unwritten[asked]

    def clear(self, only: Questionnaire | None = None) -> None:
        """Of one lesson, or of all, and then the student's name too."""
        names = _file_name(only) if only else "*.json"
        self._unwritten = {a: c for a, c in self._unwritten.items() if only and a != only}
        try:
            for path in self._folder.glob(names) if self._folder else ():
                path.unlink(missing_ok=True)
        except OSError as error:
            raise KvisError(f"The progress in {self._folder} stays: {error.strerror}.") from None

    @property
    def student(self) -> str:
        """The name under which answers were last saved."""
        with suppress(KvisError, OSError), answers.checked(""):
            return str(json.loads(self._bytes("student.json"))["name"])[:MOST_TITLE]
        return ""

    def remember_student(self, name: str) -> None:
        with suppress(KvisError):  # it only saves typing
            self._write("student.json", answers.json_bytes({"name": name}))

    def _on_disk(self, asked: Questionnaire) -> Progress:
        try:
            with answers.checked(""):
                entry = json.loads(self._bytes(_file_name(asked)))
                index, title = entry["reached"]
                require(type(index) is int and index >= 0 and isinstance(title, str), "the step")
                return Progress(answers.decode(entry).answers, (index, title))
        except (FileNotFoundError, NotADirectoryError):
            return Progress()
        except (KvisError, OSError):
            return Progress(is_damaged=True)

    def _bytes(self, name: str) -> bytes:
        if not self._folder:
            raise FileNotFoundError
        with (self._folder / name).open("rb") as file:
            return file.read(answers.MOST_MEGABYTES * 10**6)

    def _write(self, name: str, content: bytes) -> None:
        if self._folder:
            with suppress(OSError):  # writing then fails too, and names the cause
                self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._folder / name, content)


def _file_name(asked: Questionnaire) -> str:
    """A lesson file is known by its title, since students move it and download it again."""
    digest = hashlib.sha256(asked.title.encode(errors="replace")).hexdigest()[:16]
    return f"course-{asked.name}.json" if asked.name else f"lesson-{digest}.json"
