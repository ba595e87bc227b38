"""What a student is asked to do, and whether it is done."""

import math
from dataclasses import dataclass
from typing import Literal

from kvis.lessons.measures import Situation, Value, measure

Relation = Literal["is", "is not", "at least", "at most"]
Verdict = Literal["open", "solved", "overdone"]  # overdone: solved but for too many changes
MOST_CONDITIONS = 8


@dataclass(frozen=True)
class Condition:
    measure: str
    relation: Relation
    value: Value

    def holds(self, situation: Situation) -> bool:
        """False if the measure has no value, such as the margin when there is no model."""
        found, wanted = measure(self.measure, situation), self.value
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
    text: str
    conditions: tuple[Condition, ...] = ()  # without any, it is a question to think about
    answer: str = ""  # shown once it is solved

    def verdict(self, situation: Situation) -> Verdict:
        unmet = [condition for condition in self.conditions if not condition.holds(situation)]
        if not unmet:
            return "solved" if self.conditions else "open"
        changed = measure("changed", situation) or 0
        overdone = (
            c.measure == "changed" and not isinstance(c.value, str) and float(changed) > c.value
            for c in unmet
        )
        return "overdone" if all(overdone) else "open"
