"""A step's task, and how a student's reply to it is marked."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from kvis.core.errors import KvisError
from kvis.lessons.measures import Situation, Value
from kvis.lessons.typed_numbers import readings

# "do" is done in the panes and checked by conditions; "think" takes no reply.
Kind = Literal["do", "choice", "number", "written", "think"]
Relation = Literal["is", "is not", "at least", "at most"]
# "overdone" is solved but for too many changes. "recorded" is answered, and not marked.
Verdict = Literal["open", "solved", "overdone", "wrong", "recorded"]
Measured = Mapping[str, Value | None]
Reply = str | Measured  # the text that was chosen or typed, or the measures of the window
MOST_CONDITIONS, MOST_CHOICES = 8, 8
HEADINGS: dict[Kind, str] = {
    "do": "Try it",
    "choice": "Choose one",
    "number": "Work it out",
    "written": "In your own words",
    "think": "Think",
}


@dataclass(frozen=True)
class Condition:
    measure: str
    relation: Relation
    value: Value

    def accepts(self, found: Value | None) -> bool:
        """False if the measure has no value, such as the margin when there is no model."""
        wanted = self.value
        if found is None:
            return False
        if isinstance(found, str) or isinstance(wanted, str):
            return self.relation == ("is" if found == wanted else "is not")
        # Authors copy values from the screen, which shows four digits, so compare only those.
        if math.isclose(found, wanted, rel_tol=0 if float(found).is_integer() else 5e-4):
            return self.relation != "is not"
        return self.relation in ("is not", "at least" if found > wanted else "at most")


@dataclass(frozen=True)
class Task:
    """It has conditions, choices or a number, or is written. Else it is one to think about."""

    text: str
    conditions: tuple[Condition, ...] = ()
    answer: str = ""  # shown once it is solved
    choices: tuple[str, ...] = ()
    right: int | None = None  # an index into the choices
    number: float | None = None
    within: float = 0.0
    written: bool = False
    # A students' copy keeps the task's kind, and what its conditions measured.
    withheld: Kind | None = None
    recorded: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        kinds = self.conditions, self.choices, self.number is not None, self.written
        if sum(map(bool, kinds)) > 1:
            raise KvisError("A task is of one kind: conditions, choices, a number or free text.")
        if max(len(self.conditions), len(self.recorded)) > MOST_CONDITIONS:
            raise KvisError(f"A task has at most {MOST_CONDITIONS} conditions.")
        if not (math.isfinite(self.number or 0) and 0 <= self.within < math.inf):
            raise KvisError("A task's number is finite, and its tolerance is 0 or more.")
        if self.kind == "choice":
            self._check_choices()

    def _check_choices(self) -> None:
        if not 2 <= len(self.choices) <= MOST_CHOICES:
            raise KvisError(f"A task has from 2 to {MOST_CHOICES} choices.")
        if len({choice.strip() for choice in self.choices} - {""}) < len(self.choices):
            raise KvisError("Each choice needs a text of its own.")
        if not self.withheld and self.right not in range(len(self.choices)):
            raise KvisError("Mark the right choice.")

    @property
    def kind(self) -> Kind:
        if self.withheld:
            return self.withheld
        if self.conditions:
            return "do"
        if self.choices:
            return "choice"
        return "number" if self.number is not None else "written" if self.written else "think"

    @property
    def texts(self) -> tuple[str, ...]:
        """All its prose, which may hold formulas."""
        return self.text, *self.choices, self.answer

    @property
    def measures(self) -> tuple[str, ...]:
        return self.recorded or tuple(dict.fromkeys(c.measure for c in self.conditions))

    @property
    def solution(self) -> str:
        """As prose: the right choice or number, then the answer. Empty if it is withheld."""
        right = "" if self.right is None else self.choices[self.right]
        if self.number is not None:
            right = f"{self.number:.12g}" + f" (within {self.within:.12g})" * bool(self.within)
            right = right.replace("-", "−")
        return "\n".join(filter(None, (right, self.answer)))

    def without_answer(self) -> "Task":
        return Task(self.text, choices=self.choices, withheld=self.kind, recorded=self.measures)

    def measured(self, situation: Situation) -> Measured:
        return {name: situation.measure(name) for name in self.measures}

    def takes_reply(self, *, has_panes: bool) -> bool:
        return self.kind != "think" and (has_panes or self.kind != "do")

    def can_mark(self, reply: Reply) -> bool:
        """Not if the task was edited since, and has other choices or measures."""
        if isinstance(reply, str):
            return reply in self.choices or self.kind in ("number", "written")
        return self.kind == "do" and all(name in reply for name in self.measures)

    def is_done_by(self, reply: Reply | None) -> bool:
        return self.mark(reply) in ("solved", "recorded")

    def mark(self, reply: Reply | None) -> Verdict:
        if not (reply and self.can_mark(reply)):
            return "open"
        if self.withheld or self.written:
            return "recorded"
        if not isinstance(reply, str):
            return self._mark_state(reply)
        if self.right is not None:
            return "solved" if reply == self.choices[self.right] else "wrong"
        return "solved" if any(map(self.is_near, readings(reply))) else "wrong"

    def is_near(self, value: float) -> bool:
        """With room for rounding: in floating point, 2.13 − 2.12 may be over 0.01."""
        assert self.number is not None
        return abs(value - self.number) <= self.within + 1e-12 * (self.within + abs(self.number))

    def _mark_state(self, found: Measured) -> Verdict:
        unmet = [c for c in self.conditions if not c.accepts(found.get(c.measure))]
        if not unmet:
            return "solved"
        changed = found.get("changed") or 0
        overdone = (
            c.measure == "changed"
            and not (isinstance(c.value, str) or isinstance(changed, str))
            and changed > c.value
            for c in unmet
        )
        return "overdone" if all(overdone) else "open"
