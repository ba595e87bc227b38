"""The student's progress in the open lesson, which is written down a moment after each change."""

from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from kvis.core.errors import KvisError
from kvis.lessons.answers import LessonAnswers, Question, Questionnaire
from kvis.lessons.lesson import Lesson
from kvis.lessons.progress import ProgressStore
from kvis.lessons.tasks import Reply
from kvis.ui.state import AppState

_DELAY = 500  # milliseconds


class ProgressKeeper(QObject):
    cleared = Signal()

    def __init__(self, app: AppState, parent: QObject, folder: Path) -> None:
        super().__init__(parent)
        self._app, self._folder = app, folder
        self.store = ProgressStore(folder)
        self._passing = ProgressStore()  # for a lesson whose progress is not kept
        self._in_use = self._passing
        self.asked: Questionnaire | None = None
        self._questions: dict[int, Question] = {}  # these three by a step's index
        self.replies: dict[int, Reply] = {}
        self.given_now: set[int] = set()  # since the lesson was opened
        self._said: set[str] = set()
        self._timer = QTimer(self, singleShot=True, interval=_DELAY)
        self._timer.timeout.connect(self.write)

    def start_of(self, lesson: Lesson, name: str) -> int:
        return self.store.read(Questionnaire.of(lesson, name)).start_in(lesson)

    def follow(self, lesson: Lesson | None, name: str, index: int, *, is_kept: bool) -> None:
        """Call at each turn of the page, which also brings in what other windows have done."""
        asked = Questionnaire.of(lesson, name) if lesson else None
        if asked != self.asked:
            self._passing, self.given_now = ProgressStore(), set()
        self.asked, self._in_use = asked, self.store if is_kept else self._passing
        self._questions = {q.step - 1: q for q in asked.questions} if asked else {}
        self._read()
        if asked and lesson and lesson.steps and is_kept:
            self.store.reach(asked, (index, lesson.steps[index].title))
            self._timer.start()

    def _read(self) -> None:
        self.replies = {}
        if self.asked:
            progress = self._in_use.read(self.asked)
            matched = self.asked.matched(progress.answers).items()
            self.replies = {question.step - 1: answer.reply for question, answer in matched}
            if progress.is_damaged:
                self._say("The saved progress in this lesson cannot be read, so it starts afresh.")

    def is_done(self, index: int) -> bool:
        question = self._questions.get(index)
        return bool(question and question.task.is_done_by(self.replies.get(index)))

    def keep(self, index: int, reply: Reply) -> None:
        """A right answer stays, though the student may go on to try the wrong ones."""
        if not (self.asked and (question := self._questions.get(index))):
            return
        self.given_now.add(index)
        mark = question.task.mark
        if mark(reply) == "solved" or mark(self.replies.get(index)) != "solved":
            self.replies[index] = reply
            self._in_use.reply(self.asked, question, reply)
            self._timer.start()

    def answered(self) -> LessonAnswers | None:
        return self._in_use.answers_to(self.asked) if self.asked else None

    def clear(self, only: Questionnaire | None) -> None:
        with self._app.notices.warning():
            self.store.clear(only)
        self._passing.clear(only)
        self._read()
        self.cleared.emit()

    def write(self) -> None:
        self._timer.stop()
        try:
            self.store.write()
        except KvisError:
            self._say(
                f"Your progress cannot be kept, as {self._folder} cannot be written. Use Learn ▸ "
                "Save My Answers before you quit."
            )

    def _say(self, sentence: str) -> None:
        if sentence not in self._said:
            self._said.add(sentence)
            self._app.notices.warn(sentence)
