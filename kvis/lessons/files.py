"""Lesson files: a lesson as JSON and named arrays, and back. Shared arrays are stored once."""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from kvis.core.arrays import Array, SavedArrays, require
from kvis.data.dataset import Dataset
from kvis.data.limits import MOST_UNPACKED_MEGABYTES, check_limit
from kvis.engine.experiment import Experiment
from kvis.lessons.lesson import MOST_STEPS, Lesson, Start, Step, opened
from kvis.lessons.tasks import MOST_CONDITIONS, Condition, Relation, Task, is_measure
from kvis.project import Project, decoding, encoding
from kvis.project.archive import LESSON_SUFFIX, Format
from kvis.project.encoding import Json

# The parts of a saved project (JSON keys and array folders) that hold its data, and its layout.
_OF_DATA, _OF_LAYOUT = ("data", "unsorted"), ("layout", "findings", "pin", "plane")


def encode(lesson: Lesson) -> tuple[Json, dict[str, Array]]:
    arrays: dict[str, Array] = {}

    def keep(array: Array) -> str:
        digest = hashlib.sha256(f"{array.dtype} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
        arrays[name := f"arrays/{digest.hexdigest()[:32]}"] = array
        return name

    steps = []
    for step in lesson.steps:
        project, own = encoding.encode(step.project) if step.project else (None, {})
        steps.append(
            {
                "title": step.title,
                "text": step.text,
                "controls": step.controls,
                "tool": step.tool,
                "start": step.start,
                "task": step.task and _task_entry(step.task),
                "picture": keep(np.frombuffer(step.picture, np.uint8)) if step.picture else None,
                "timeline": step.has_timeline,
                "project": project,
                "arrays": {name: keep(array) for name, array in own.items()},
            }
        )
    return {"title": lesson.title, "steps": steps}, arrays


def _task_entry(task: Task) -> Json:
    """JSON has no infinity, so it is written as a string."""
    when = [
        [c.measure, c.relation, str(c.value) if c.value in (math.inf, -math.inf) else c.value]
        for c in task.conditions
    ]
    return {"text": task.text, "when": when, "answer": task.answer}


def decode(manifest: Json, arrays: Mapping[str, Array]) -> Lesson:
    require(len(manifest["steps"]) <= MOST_STEPS, "the number of steps")
    projects = _Projects(arrays)
    steps = tuple(_step(entry, arrays, projects) for entry in manifest["steps"])
    return Lesson(decoding.texts([manifest["title"]])[0], steps)


class _Projects:
    """Decodes the steps' projects. Equal data and equal experiments become one shared object."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._arrays, self._bytes = arrays, 0
        self._data: dict[str, Dataset] = {}
        self._experiments: dict[str, Experiment] = {}

    def of(self, entry: Json) -> Project:
        manifest, members = entry["project"], entry["arrays"]
        own = {name: self._arrays[member] for name, member in members.items()}
        parts = [(name.split("/")[0], name, v) for name, v in (*manifest.items(), *members.items())]
        data = json.dumps([part for part in parts if part[0] in _OF_DATA])
        is_known = data in self._data
        self.count(a for name, a in own.items() if not (is_known and name.startswith(_OF_DATA)))
        if not is_known:
            self._data[data] = decoding.decode_data(manifest["data"], own)
        project = decoding.decode(manifest, own, self._data[data])
        key = json.dumps([part for part in parts if part[0] not in _OF_LAYOUT])
        return replace(project, experiment=self._experiments.setdefault(key, project.experiment))

    def count(self, arrays: Iterable[Array]) -> None:
        """Limit the memory used: a small file could name one large array in every step."""
        self._bytes += sum(array.nbytes for array in arrays)
        check_limit("it", self._bytes / 1e6, MOST_UNPACKED_MEGABYTES, "MB in its steps")


def _step(entry: Json, arrays: Mapping[str, Array], projects: _Projects) -> Step:
    title, text, tool = decoding.texts([entry["title"], entry["text"], entry["tool"]])
    require(entry["start"] in get_args(Start), "how a step starts")
    project, picture = projects.of(entry) if entry["project"] else None, b""
    if entry["picture"]:
        projects.count([arrays[entry["picture"]]])
        picture = SavedArrays(arrays).take(entry["picture"], np.uint8, None).tobytes()
        opened(picture)
    controls, task = decoding.texts(entry["controls"]), entry["task"] and task_of(entry["task"])
    start, has_timeline = entry["start"], bool(entry["timeline"])
    return Step(title, text, project, controls, tool, start, task or None, picture, has_timeline)


def task_of(entry: Json) -> Task:
    text, answer = decoding.texts([entry["text"], entry["answer"]])
    require(len(entry["when"]) <= MOST_CONDITIONS, "the number of conditions")
    return Task(text, tuple(_condition(*parts) for parts in entry["when"]), answer)


def _condition(measure: Any, relation: Any, value: Any) -> Condition:
    is_known = is_measure(decoding.texts([measure])[0]) and relation in get_args(Relation)
    require(is_known, "a task's condition")
    if isinstance(value, str) and value not in ("inf", "-inf"):
        return Condition(measure, relation, decoding.texts([value])[0])
    require(not math.isnan(float(value)), "a task's value")
    return Condition(measure, relation, float(value))


LESSON = Format[Lesson]("lesson", LESSON_SUFFIX, 1, encode, decode)
