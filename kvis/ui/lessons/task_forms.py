"""The parts of the task dialog that differ by the kind of task."""

from functools import partial
from typing import get_args

from PySide6.QtWidgets import QButtonGroup, QLineEdit, QRadioButton, QWidget

from kvis.core.errors import KvisError, quoted
from kvis.data.imported import shortest
from kvis.lessons.lesson import MOST_TEXT
from kvis.lessons.measures import Value
from kvis.lessons.tasks import MOST_CHOICES, MOST_CONDITIONS, Condition, Relation, Task
from kvis.lessons.typed_numbers import MOST_CHARACTERS, readings
from kvis.plots.text import figure, shortened
from kvis.ui.widgets import STRETCH, FittedEntry, Picker, action, button, column, label, row

_RELATIONS: tuple[Relation, ...] = get_args(Relation)


class ConditionLine(QWidget):
    def __init__(self, names: dict[str, str], now: dict[str, Value | None]) -> None:
        super().__init__()
        self._now = now
        self.measure, self.relation = Picker("Measure", names), Picker("Relation")
        self.value = FittedEntry(90)
        self.relation.addItems(_RELATIONS)
        self.value.setAccessibleName("Value")
        self.current = label(role="note")
        self.remove = action(self, "Remove", self.hide)
        self.relation.setFixedWidth(96)
        self.current.setMinimumWidth(110)
        parts = self.measure, self.relation, self.value, self.current, button(self.remove, "link")
        self.setLayout(line := row(*parts, gap=6))
        line.setStretch(0, 1)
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
        self.current.setText(f"now: {shortened(text, 20)}" if self._now else "")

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


class ConditionsForm(QWidget):
    def __init__(self, task: Task, names: dict[str, str]) -> None:
        super().__init__()
        self._names, self._now = names, dict[str, Value | None]()
        self.lines: list[ConditionLine] = []
        self._lines = column()
        self.add = button(action(self, "Add a condition", self._add), "tile")
        note = label("Solved when all of these hold.", "muted")
        self.setLayout(column(note, self._lines, row(self.add, STRETCH)))
        for condition in task.conditions:
            self._line().show_condition(condition)

    def show_now(self, now: dict[str, Value | None]) -> None:
        self._now |= now
        for line in self.lines:
            line.show_current()

    def _line(self) -> ConditionLine:
        self.lines.append(line := ConditionLine(self._names, self._now))
        self._lines.addWidget(line)
        line.remove.triggered.connect(partial(self._remove, line))
        self.add.setEnabled(len(self.lines) < MOST_CONDITIONS)
        return line

    def _add(self) -> None:
        line = self._line()
        line.show()
        line.suggest()
        line.measure.setFocus()

    def _remove(self, line: ConditionLine) -> None:
        self.lines.remove(line)
        self.add.setEnabled(True)

    def task(self, text: str, answer: str) -> Task:
        if not self.lines:
            raise KvisError("Add a condition, or choose another kind of task.")
        return Task(text, tuple(line.condition() for line in self.lines), answer)


class ChoiceLine(QWidget):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.right, self.entry = QRadioButton(), QLineEdit(text, maxLength=MOST_TEXT)
        self.right.setAccessibleName("This choice is right")
        self.entry.setAccessibleName("A choice")
        self.entry.setCursorPosition(0)
        self.remove = action(self, "Remove", self.hide)
        self.setLayout(row(self.right, self.entry, button(self.remove, "link"), gap=6))


class ChoicesForm(QWidget):
    def __init__(self, task: Task) -> None:
        super().__init__()
        self.lines: list[ChoiceLine] = []
        self._lines, self._group = column(), QButtonGroup(self)
        self.add = button(action(self, "Add a choice", self._add), "tile")
        note = label(
            "Mark the right one. A choice may hold a formula, such as $2/\\|w\\|$.", "muted"
        )
        self.setLayout(column(note, self._lines, row(self.add, STRETCH)))
        for place, text in enumerate(task.choices or ("",) * 3):
            self._line(text).right.setChecked(place == task.right)

    def _line(self, text: str) -> ChoiceLine:
        self.lines.append(line := ChoiceLine(text))
        self._lines.addWidget(line)
        self._group.addButton(line.right)
        line.remove.triggered.connect(partial(self._remove, line))
        self.add.setEnabled(len(self.lines) < MOST_CHOICES)
        return line

    def _add(self) -> None:
        line = self._line("")
        line.show()
        line.entry.setFocus()

    def _remove(self, line: ChoiceLine) -> None:
        self.lines.remove(line)
        self.add.setEnabled(True)

    def task(self, text: str, answer: str) -> Task:
        """Lines that were left empty do not count."""
        lines = [line for line in self.lines if line.entry.text().strip()]
        if not lines:
            raise KvisError("Write at least two choices.")
        right = next((place for place, line in enumerate(lines) if line.right.isChecked()), None)
        return Task(text, (), answer, tuple(line.entry.text().strip() for line in lines), right)


class NumberForm(QWidget):
    def __init__(self, task: Task) -> None:
        super().__init__()
        self.number, self.within = FittedEntry(120), FittedEntry(120)
        self.accepted = label(role="muted", wrap=True)
        for entry, name in ((self.number, "The right number"), (self.within, "The tolerance")):
            entry.setAccessibleName(name)
            entry.setMaxLength(MOST_CHARACTERS)
            entry.textChanged.connect(self._say_what_counts)
        if task.number is not None:
            self.number.setText(shortest(task.number))
            self.within.setText(shortest(task.within))
        self._say_what_counts()
        parts = label("The right number"), self.number, 6, label("within ±"), self.within
        self.setLayout(column(row(*parts, STRETCH, gap=6), self.accepted))

    def _values(self) -> tuple[float, float]:
        typed, tolerance = self.number.text().strip(), self.within.text().strip() or "0"
        if not typed:
            raise KvisError("Type the right number, and how far from it an answer may be.")
        number, within = _value_of(typed), _value_of(tolerance)
        if isinstance(number, str) or isinstance(within, str):
            wrong = typed if isinstance(number, str) else tolerance
            raise KvisError(f"{quoted(wrong)} is not a number such as 0.5.")
        is_relative = tolerance.endswith("%") and not typed.endswith("%")
        return number, within * abs(number) / 100 if is_relative else within

    def _say_what_counts(self) -> None:
        try:
            task = self.task("", "")
        except KvisError as error:
            self.accepted.setText(str(error))
            return
        assert task.number is not None
        low, high = (f"{task.number + side * task.within:.12g}" for side in (-1, 1))
        said = f"Answers from {low} to {high} count" if task.within else f"Only {low} counts"
        self.accepted.setText(said.replace("-", "−") + " as right.")

    def task(self, text: str, answer: str) -> Task:
        number, within = self._values()
        return Task(text, answer=answer, number=number, within=within)


def _value_of(text: str) -> Value:
    """The text itself if it is no number. "50 %" is 50, as measures are given in per cent."""
    meant = readings(text.removesuffix("%"))
    if len(set(meant)) > 1:
        raise KvisError(f"{quoted(text)} could be {meant[0]:g} or {meant[1]:g}. Type one of those.")
    return meant[0] if meant else text
