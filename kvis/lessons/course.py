"""The built-in lessons and the timeline, from `resources/lessons`.

A step in their TOML names a preset or lists points, where a lesson file holds a whole project.
The TOML is internal to the course, and may change between versions.
"""

import re
import tomllib
from dataclasses import dataclass, replace
from functools import cache

from kvis.core.files import asset
from kvis.core.steps import Steps
from kvis.engine.experiment import Experiment
from kvis.engine.pin import Pin
from kvis.lessons.lesson import Lesson, Step, task_of
from kvis.lessons.setups import Table, experiment_of, layout_of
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


def load_lesson(name: str) -> Steps[Lesson]:
    entries, steps = _source(name)["steps"], list[Step]()
    made: dict[tuple[str, str], Experiment] = {}
    for entry in entries:
        yield len(steps) / len(entries)
        home = name
        if "from" in entry:
            home, key = entry["from"].split("#")
            entry = next(step for step in _source(home)["steps"] if step["id"] == key) | entry
        for setup in filter(None, (entry.get("setup"), entry.get("pin"))):
            if (home, setup) not in made:
                made[home, setup] = experiment_of(_source(home)["setups"][setup])
        steps.append(_step(entry, {s: e for (h, s), e in made.items() if h == home}))
    return Lesson(_source(name)["title"], tuple(steps))


def _unwrapped(text: str) -> str:
    """Join the source's wrapped lines, as a step's text has each paragraph on one line."""
    return re.sub(r"(?<=[^\n])(?<!\$\$)\n *(?!\n|- |\$\$)", " ", text.strip())


def _step(entry: Table, setups: dict[str, Experiment]) -> Step:
    project = task = None
    if "setup" in entry:
        experiment = setups[entry["setup"]]
        pin = Pin(setups[entry["pin"]]) if "pin" in entry else None
        project = Project(experiment, replace(layout_of(entry, experiment), pin=pin))
    if asked := entry.get("task"):
        words = {key: _unwrapped(asked[key]) for key in ("text", "answer")}
        choices = [_unwrapped(choice) for choice in asked.get("choices", ())]
        task = task_of({"when": [], **asked, **words, "choices": choices})
    text, controls = _unwrapped(entry["text"]), tuple(entry.get("controls", ()))
    options = {key: entry[key] for key in ("tool", "start") if key in entry}
    step = Step(entry["title"], text, project, controls, task=task or None, **options)
    notes = _unwrapped(entry.get("notes", ""))
    return replace(step, has_timeline=entry.get("timeline", False), notes=notes)
