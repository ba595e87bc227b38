"""The dialog in which an author writes a step's task."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QLayout, QPlainTextEdit, QWidget

from kvis.core.errors import KvisError
from kvis.core.steps import at_once
from kvis.lessons.lesson import Step
from kvis.lessons.measures import Situation, Value
from kvis.lessons.tasks import Task
from kvis.ui.dialogs.base import Dialog
from kvis.ui.focus import move_focus
from kvis.ui.lessons.task_forms import ChoicesForm, ConditionsForm, NumberForm
from kvis.ui.state import AppState
from kvis.ui.widgets import Picker, column, label, row

_WIDTH = 680
_KINDS = {
    "do": "Hands-on: something to do in the panes",
    "choice": "Multiple choice",
    "number": "A number, with a tolerance",
    "written": "Free text",
    "think": "A question to think about",
}
_ANSWERS = {
    "written": "A model answer, which the student compares with their own",
    "think": "The answer, shown on request",
}
_WITHHELD = "This is a students' copy, so the task's solution is not in it."


class TaskDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        app: AppState,
        task: Task | None,
        situation: Situation | None,
        then: Callable[[Task | None], object],
    ) -> None:
        """`situation` is None for a step of text alone, which has nothing to check."""
        super().__init__(parent, app, "Task")
        self._then, first = then, task.kind if task else ""
        task = task or Task("")
        kinds = {k: title for k, title in _KINDS.items() if situation or k != "do" or k == first}
        self.kind = Picker("Kind of task", kinds, first)
        self.kind.activated.connect(self._follow_kind)
        self.text, self.answer = QPlainTextEdit(task.text), QPlainTextEdit(task.answer)
        for box, name in ((self.text, "What to do"), (self.answer, "The answer")):
            box.setAccessibleName(name)
            box.setTabChangesFocus(True)
            box.setFixedHeight(76)
            box.setMinimumWidth(_WIDTH)
        self.conditions = ConditionsForm(task, situation.titles() if situation else {})
        self.conditions.add.setVisible(situation is not None)
        self.choices, self.number = ChoicesForm(task), NumberForm(task)
        self._forms: dict[str, ConditionsForm | ChoicesForm | NumberForm] = {
            "do": self.conditions,
            "choice": self.choices,
            "number": self.number,
        }
        self._answer_name = label()
        self.add_button("&Remove the Task", partial(self._end, None))
        self.confirm = self.add_button("OK", self._confirm, default=True)
        kind = row(label("Kind"), self.kind, gap=10)
        kind.setStretch(1, 1)
        asking = kind, 6, label("The question, or what to do"), self.text, 6
        answering = 6, self._answer_name, self.answer, self.fault
        self.set_body(column(*asking, *self._forms.values(), *answering))
        layout = self.layout()
        assert layout
        layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)  # it follows its lines
        self._follow_kind()
        self.complain(_WITHHELD if task.withheld else "")
        self.text.setFocus()
        if situation:
            self.run_job(at_once(partial(_measured, situation)), self.conditions.show_now, "tasks")

    def focusNextPrevChild(self, forwards: bool) -> bool:
        move_focus(self, forwards=forwards)  # Qt would put a new line's fields last
        return True

    def _follow_kind(self) -> None:
        kind = self.kind.currentData()
        for name, form in self._forms.items():
            form.setVisible(name == kind)
        self._answer_name.setText(_ANSWERS.get(kind, "The explanation, shown once it is solved"))
        self.complain("")

    def _confirm(self) -> None:
        kind, text = self.kind.currentData(), self.text.toPlainText()
        answer, form = self.answer.toPlainText(), self._forms.get(kind)
        try:
            if not text.strip():
                raise KvisError("Say what the student is to do.")
            plain = Task(text, answer=answer, written=kind == "written")
            task = form.task(text, answer) if form else plain
            Step(task=task)  # raises if a text is too long, while the dialog is still open
            self._end(task)
        except KvisError as error:
            self.complain(str(error))

    def _end(self, task: Task | None) -> None:
        self._then(task)
        self.accept()


def _measured(situation: Situation) -> dict[str, Value | None]:
    return {name: situation.measure(name) for name in situation.titles()}
