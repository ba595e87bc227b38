"""The built-in lessons and the timeline, from `resources/lessons`.

A step in their TOML names a preset or lists points, where a lesson file holds a whole project.
The TOML is internal to the course, and may change between versions.
"""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from kvis.core.files import asset
from kvis.core.steps import Steps
from kvis.engine.experiment import Experiment
from kvis.engine.pin import Pin
from kvis.lessons.answers import Question, Questionnaire
from kvis.lessons.lesson import Lesson, Step, task_of
from kvis.lessons.setups import Table, experiment_of, layout_of
from kvis.lessons.tasks import Task
from kvis.project import Project

TALK = "talk"


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    summary: str
    part: str  # of the course
    number: int | None  # None for the talk


@dataclass(frozen=True)
class Milestone:
    year: int
    result: str
    authors: str
    lesson: str


@cache
def _source(name: str) -> Table:
    return tomllib.loads(asset(f"lessons/{name}.toml").read_text(encoding="utf-8"))


def contents() -> list[Entry]:
    listed = [(n, part["title"]) for part in _source("course")["parts"] for n in part["lessons"]]
    numbered = [(name, part, number) for number, (name, part) in enumerate(listed, 1)]
    return [
        Entry(name, _source(name)["title"], _source(name)["summary"], part, number)
        for name, part, number in (*numbered, (TALK, "A one-hour talk", None))
    ]


def milestones() -> list[Milestone]:
    return [Milestone(**entry) for entry in _source("course")["timeline"]]


def index_of(name: str, step: str) -> int:
    """Of the step with this id in a lesson. No id stands for the first step."""
    return [entry["id"] for entry in _source(name)["steps"]].index(step) if step else 0


@cache
def questionnaires() -> tuple[Questionnaire, ...]:
    """Of the numbered lessons. Much quicker than loading them, as no data is made."""
    return tuple(_questionnaire(entry) for entry in contents() if entry.number)


def _questionnaire(lesson: Entry) -> Questionnaire:
    questions = (
        Question(number, entry["title"], task)
        for number, (_, entry) in enumerate(_entries(lesson.name), 1)
        if (task := _task(entry)) and task.takes_reply(has_panes="setup" in entry)
    )
    return Questionnaire(lesson.title, lesson.name, tuple(questions))


def _entries(name: str) -> Iterator[tuple[str, Table]]:
    """Each step, and the lesson that holds its setups. The talk borrows steps from others."""
    for entry in _source(name)["steps"]:
        if "from" in entry:
            home, key = entry["from"].split("#")
            yield home, next(step for step in _source(home)["steps"] if step["id"] == key) | entry
        else:
            yield name, entry


def load_lesson(name: str) -> Steps[Lesson]:
    entries, steps = list(_entries(name)), list[Step]()
    made: dict[tuple[str, str], Experiment] = {}
    for home, entry in entries:
        yield len(steps) / len(entries)
        for setup in filter(None, (entry.get("setup"), entry.get("pin"))):
            if (home, setup) not in made:
                made[home, setup] = experiment_of(_source(home)["setups"][setup])
        steps.append(_step(entry, {s: e for (h, s), e in made.items() if h == home}))
    return Lesson(_source(name)["title"], tuple(steps))


def _unwrapped(text: str) -> str:
    """Join the source's wrapped lines, as a step's text has each paragraph on one line."""
    return re.sub(r"(?<=[^\n])(?<!\$\$)\n *(?!\n|- |\$\$)", " ", text.strip())


def _task(entry: Table) -> Task | None:
    if not (asked := entry.get("task")):
        return None
    words = {key: _unwrapped(asked[key]) for key in ("text", "answer")}
    choices = [_unwrapped(choice) for choice in asked.get("choices", ())]
    return task_of({"when": [], **asked, **words, "choices": choices})


def _step(entry: Table, setups: dict[str, Experiment]) -> Step:
    project = None
    if "setup" in entry:
        experiment = setups[entry["setup"]]
        pin = Pin(setups[entry["pin"]]) if "pin" in entry else None
        project = Project(experiment, replace(layout_of(entry, experiment), pin=pin))
    text, controls = _unwrapped(entry["text"]), tuple(entry.get("controls", ()))
    options = {key: entry[key] for key in ("tool", "start") if key in entry}
    step = Step(entry["title"], text, project, controls, task=_task(entry), **options)
    notes = _unwrapped(entry.get("notes", ""))
    return replace(step, has_timeline=entry.get("timeline", False), notes=notes)
