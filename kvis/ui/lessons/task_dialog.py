"""The dialog in which an author writes a step's task."""

import math
from collections.abc import Callable
from functools import partial
from typing import get_args

from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from kvis.core.errors import KvisError
from kvis.core.steps import at_once
from kvis.lessons.lesson import Step
from kvis.lessons.measures import Situation, Value
from kvis.lessons.tasks import MOST_CONDITIONS, Condition, Relation, Task
from kvis.plots.text import figure
from kvis.ui.dialogs.base import Dialog
from kvis.ui.state import AppState
from kvis.ui.widgets import STRETCH, Picker, action, button, column, label, row

_RELATIONS: tuple[Relation, ...] = get_args(Relation)


class ConditionLine(QWidget):
    def __init__(self, names: dict[str, str], now: dict[str, Value | None]) -> None:
        super().__init__()
        self._now = now
        self.measure, self.relation = Picker("Measure", names), Picker("Relation")
        self.value = QLineEdit()
        self.relation.addItems(_RELATIONS)
        self.value.setAccessibleName("Value")
        self.current = label(role="note")
        self.remove = action(self, "Remove", self.hide)
        for part, width in ((self.relation, 96), (self.value, 90), (self.current, 110)):
            part.setFixedWidth(width)
        parts = self.measure, self.relation, self.value, self.current, button(self.remove)
        self.setLayout(row(*parts, gap=6))
        self.measure.activated.connect(self.suggest)

    @property
    def _found(self) -> Value | None:
        return self._now.get(self.measure.currentData())

    def show_condition(self, condition: Condition) -> None:
        if self.measure.findData(condition.measure) < 0:  # a measure of another model
            self.measure.addItem(condition.measure, condition.measure)
        self.measure.choose(condition.measure)
        self.relation.setCurrentText(condition.relation)
        value = condition.value
        self.value.setText(value if isinstance(value, str) else f"{value:.12g}")
        self.show_current()

    def suggest(self) -> None:
        self.show_current()
        found = self._found
        if not isinstance(found, str):
            is_count = float(found or 0).is_integer()
            found = format(found or 0, ".12g" if is_count else ".4g")
        self.value.setText(found)

    def show_current(self) -> None:
        found = self._found
        text = "none" if found is None else found if isinstance(found, str) else figure(found)
        self.current.setText(f"now: {text}" if self._now else "")

    def condition(self) -> Condition:
        relation, title = _RELATIONS[self.relation.currentIndex()], self.measure.currentText()
        text, value = self.value.text().strip(), _value_of(self.value.text().strip())
        if self._found in ("yes", "no") and (value := text.lower()) not in ("yes", "no"):
            raise KvisError(f"“{title}” is yes or no, not “{text}”.")
        if isinstance(self._found, str):
            if relation not in _RELATIONS[:2]:
                raise KvisError(f"“{title}” is a word, so choose “is” or “is not”.")
        elif isinstance(value, str) and (self._found is not None or relation not in _RELATIONS[:2]):
            raise KvisError(f"“{title}” is a number such as 0.5, not “{text}”.")
        return Condition(self.measure.currentData(), relation, value)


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
        task = task or Task("")
        self._then, self._names = then, situation.titles() if situation else {}
        self._now: dict[str, Value | None] = {}
        self.text, self.answer = QPlainTextEdit(task.text), QPlainTextEdit(task.answer)
        for box, name in ((self.text, "What to do"), (self.answer, "The answer")):
            box.setAccessibleName(name)
            box.setTabChangesFocus(True)
            box.setFixedHeight(76)
        self.lines: list[ConditionLine] = []
        self._lines = column()
        self.add = self.add_button("Add a &Condition", self._add_line)
        self.add.setEnabled(situation is not None)
        self.add_button("&Remove the Task", partial(self._end, None))
        self.confirm = self.add_button("OK", self._confirm, default=True)
        note = "Solved when all of these hold. Without any, it is a question to think about."
        self.set_body(
            column(
                *(label("What to do"), self.text, 6, label(note, wrap=True), self._lines, 6),
                *(label("The answer, shown once it is solved"), self.answer, self.fault, STRETCH),
            )
        )
        self.setMinimumWidth(680)
        for condition in task.conditions:
            self._add_line().show_condition(condition)
        if situation:
            self.run_job(at_once(partial(_measured, situation)), self._show_now, "tasks")

    def _show_now(self, now: dict[str, Value | None]) -> None:
        self._now |= now
        for line in self.lines:
            line.show_current()

    def _add_line(self) -> ConditionLine:
        self.lines.append(line := ConditionLine(self._names, self._now))
        self._lines.addWidget(line)
        line.show()
        line.suggest()
        return line

    def _confirm(self) -> None:
        try:
            conditions = tuple(line.condition() for line in self.lines if not line.isHidden())
            if len(conditions) > MOST_CONDITIONS:
                raise KvisError(f"A task has at most {MOST_CONDITIONS} conditions.")
            if not self.text.toPlainText().strip():
                raise KvisError("Say what the student is to do.")
            task = Task(self.text.toPlainText(), conditions, self.answer.toPlainText())
            Step(task=task)  # raises if a text is too long, while the dialog is still open
            self._end(task)
        except KvisError as error:
            self.complain(str(error))

    def _end(self, task: Task | None) -> None:
        self._then(task)
        self.accept()


def _measured(situation: Situation) -> dict[str, Value | None]:
    return {name: situation.measure(name) for name in situation.titles()}


def _value_of(text: str) -> Value:
    try:
        value = float(text.replace("−", "-").replace("∞", "inf").removesuffix("%"))
    except ValueError:
        return text
    return text if math.isnan(value) else value
