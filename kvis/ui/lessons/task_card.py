"""A step's task as the student sees it: the question, a place to reply, and the verdict."""

from dataclasses import dataclass

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from kvis.lessons.lesson import Step
from kvis.lessons.tasks import HEADINGS, Reply, Task, Verdict
from kvis.ui.lessons.prose import Prose
from kvis.ui.lessons.replies import ChoiceList, NumberEntry, TextEntry
from kvis.ui.state import AppState
from kvis.ui.widgets import STRETCH, action, button, column, holding, label, row

_MARGIN, _GAP = 10, 5
_OUTCOMES = {"solved": "✓ SOLVED", "recorded": "✓ ANSWER RECORDED"}
_HINTS = {
    "overdone": "Nearly: you have changed too many points. Undo, or start again with Shift+R.",
    "wrong": "That is not it. Try again.",
}


@dataclass(frozen=True)
class Attempt:
    """How far the student has got with a task."""

    verdict: Verdict = "open"
    reply: Reply | None = None
    is_earlier: bool = False  # the reply is from before the lesson was opened


class TaskCard(QFrame):
    replied = Signal(str)
    state_offered = Signal()  # the student asks to record the panes as the reply
    grown = Signal()

    def __init__(self, app: AppState) -> None:
        super().__init__()
        self.setProperty("role", "task")
        self._shown: tuple[Step, float, Attempt] = Step(), 0, Attempt()
        self._is_revealed, self._fault = False, ""
        self.heading, self.text, self.answer = label(role="kicker"), Prose(app), Prose(app)
        self.hint = Prose(app, paint="alert")
        self.choices, self.number, self.written = ChoiceList(app), NumberEntry(), TextEntry()
        self.record = action(self, "Record my solution", self.state_offered.emit)
        self._record = holding(row(button(self.record, "tile"), STRETCH))
        self.reveal = action(self, "Show the answer", self._reveal)
        self._reveal_button = button(self.reveal, "link")
        # The link is taller than the heading, so the card would jump when it goes.
        policy = self._reveal_button.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self._reveal_button.setSizePolicy(policy)
        self.controls = column()
        head = row(self.heading, STRETCH, self._reveal_button)
        replies = self.choices, self.number, self.written
        parts = head, self.text, self.controls, *replies, self._record, self.hint, self.answer
        self.setLayout(column(*parts, STRETCH, gap=_GAP, margin=_MARGIN))
        for part in replies:
            part.replied.connect(self._pass_on)
        self.number.refused.connect(self._complain)

    def show_task(self, step: Step, size: float, attempt: Attempt) -> None:
        # A reply comes and goes by other means too: progress is cleared, or hidden to present.
        is_other = attempt.reply != self._shown[2].reply
        is_new = step is not self._shown[0]
        is_new |= is_other and (attempt.reply is None or attempt.is_earlier)
        self._shown = step, size, attempt
        self.setVisible(step.task is not None)
        if not (task := step.task):
            return
        kind = step.task_kind
        verdict, typed = attempt.verdict, attempt.reply if isinstance(attempt.reply, str) else ""
        if is_new:
            self._is_revealed, self._fault = False, ""
            self.number.begin(typed if kind == "number" else "", records=bool(task.withheld))
            self.written.begin(typed if kind == "written" else "")
        again = "  ·  ✓ SOLVED BEFORE" * (task.mark(attempt.reply) == "solved")
        self.heading.setText(_OUTCOMES.get(verdict, HEADINGS[kind].upper() + again))
        self.text.show_text(task.text, size)
        self.choices.show_choices(task.choices, size, typed, verdict)
        self.number.setVisible(kind == "number")
        self.written.setVisible(kind == "written")
        for part in (self.number, self.written):
            part.set_size(size)
        self.record.setIconText(
            "Record it again" if verdict == "recorded" else "Record my solution"
        )
        self._record.setVisible(kind == "do" and bool(task.withheld))
        self.hint.show_text(self._fault or _HINTS.get(verdict, ""), size)
        self._show_answer(task, size, verdict)
        if self.property("solved") != (verdict == "solved"):
            self.setProperty("solved", verdict == "solved")
            for polished in (self, self.heading):
                self.style().polish(polished)
            if verdict == "solved":  # so that letters are the window's keys again, such as the pen
                self.number.entry.clearFocus()

    def _show_answer(self, task: Task, size: float, verdict: Verdict) -> None:
        answer = task.answer if verdict == "solved" else task.solution
        is_shown = verdict == "solved" or self._is_revealed
        self.answer.show_text(answer, size)
        self.answer.setVisible(is_shown and bool(answer))
        self.reveal.setIconText("Compare with the answer" if task.written else "Show the answer")
        self._reveal_button.setVisible(bool(answer) and not is_shown)

    def height_to_come(self, width: int) -> int:
        """What the answer will add when it is shown, in a card of this width."""
        task = self._shown[0].task
        if not (task and task.answer and self.answer.isHidden()):
            return 0
        return self.answer.height_of(task.answer, width - 2 * _MARGIN) + _GAP

    def _pass_on(self, reply: str) -> None:
        self._fault = ""
        self.replied.emit(reply)

    def _complain(self, sentence: str) -> None:
        self._fault = sentence
        self.show_task(*self._shown)
        self.grown.emit()

    def _reveal(self) -> None:
        self._is_revealed = True
        self.show_task(*self._shown)
        self.grown.emit()
