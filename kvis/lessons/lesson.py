"""A lesson as one frozen value, its pictures, and its file, which stores shared arrays once."""

import hashlib
import io
import json
import math
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self, get_args

import numpy as np
from PIL import Image

from kvis.core.arrays import Array, SavedArrays, require
from kvis.core.errors import KvisError
from kvis.data.dataset import Dataset
from kvis.data.images.originals import presentable
from kvis.data.limits import MOST_MEGAPIXELS, MOST_UNPACKED_MEGABYTES, check_limit
from kvis.engine.experiment import Experiment
from kvis.lessons.measures import is_measure
from kvis.lessons.tasks import MOST_CONDITIONS, Condition, Kind, Relation, Task
from kvis.models.settings import ModelSettings
from kvis.project import Project, decoding, encoding
from kvis.project.archive import LESSON_SUFFIX, Format
from kvis.project.encoding import Json
from kvis.project.json_values import texts

MOST_STEPS, MOST_TITLE, MOST_TEXT = 300, 120, 10_000
# What a step's `controls` may name, besides the settings of its model, preset and preparation.
PARTS = {
    "tools": "Drawing tools and classes",
    "transport": "Train, Step and the timeline",
    "result": "Result",
    "evidence": "Maximise the Evidence",
    "sidebar": "The whole side panel",
}
Start = Literal["train", "wait"]
LONG_SIDE = 2400

_FAULTS = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)
FORMATS = "PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF"


@dataclass(frozen=True, eq=False)
class Step:
    title: str = ""
    text: str = ""
    project: Project | None = None
    controls: tuple[str, ...] = ()
    tool: str = "move"
    start: Start = "train"  # what happens on opening, if its project has no model yet
    task: Task | None = None
    picture: bytes = b""  # a PNG or JPEG file
    has_timeline: bool = False
    notes: str = ""  # for the speaker

    def __post_init__(self) -> None:
        texts = self.text, self.notes, *(self.task.texts if self.task else ())
        _check_length("A title", self.title, MOST_TITLE)
        _check_length("A step's text", max(texts, key=len), MOST_TEXT)
        for model in _models(self.project) if self.project else ():
            if model.loads_weights:
                raise KvisError(
                    f"A lesson cannot hold the model {model.title}, which loads a network from "
                    "the internet or from a folder. Add a picture of it instead."
                )

    @property
    def task_kind(self) -> Kind:
        """Without panes, a hands-on task can only be thought about."""
        task = self.task
        return task.kind if task and task.takes_reply(has_panes=bool(self.project)) else "think"

    @property
    def waits_for_train(self) -> bool:
        """Whether it opens without a model."""
        return bool(self.project and self.start == "wait" and not self.project.experiment.trained)

    @property
    def offers_train(self) -> bool:
        return bool({"transport", "sidebar"} & set(self.controls))


@dataclass(frozen=True, eq=False)
class Lesson:
    title: str = "My lesson"
    steps: tuple[Step, ...] = ()

    def __post_init__(self) -> None:
        _check_length("A title", self.title, MOST_TITLE)
        if len(self.steps) > MOST_STEPS:
            raise KvisError(f"A lesson has at most {MOST_STEPS} steps.")

    @property
    def is_withheld(self) -> bool:
        """Whether it is a students' copy, whose tasks have no solutions."""
        return any(step.task and step.task.withheld for step in self.steps)

    @property
    def has_answers(self) -> bool:
        """Whether a students' copy would leave anything out."""
        return any(step.notes or (step.task and not step.task.withheld) for step in self.steps)

    def check_has_steps(self) -> None:
        if not self.steps:
            raise KvisError("The lesson has no steps yet.")

    def without_answers(self) -> Self:
        """The students' copy, with no solutions and no speaker's notes."""
        steps = (replace(s, notes="", task=s.task and s.task.without_answer()) for s in self.steps)
        return replace(self, steps=tuple(steps))

    def spliced(self, start: int, stop: int, *steps: Step) -> Self:
        return replace(self, steps=(*self.steps[:start], *steps, *self.steps[stop:]))

    def reordered(self, old: int, new: int) -> Self:
        return self.spliced(old, old + 1).spliced(new, new, self.steps[old])


def _check_length(what: str, text: str, most: int) -> None:
    if len(text) > most:
        raise KvisError(f"{what} has at most {most:,} characters.")


def _models(project: Project) -> list[ModelSettings]:
    pin = project.layout.pin
    experiments = (project.experiment, pin.experiment) if pin else (project.experiment,)
    trained = (one.any_trained.settings for one in experiments if one.any_trained)
    return [*(one.model for one in experiments), *filter(None, trained)]


def read_picture(path: Path) -> bytes:
    try:
        with Image.open(path, formats=FORMATS) as file:
            if file.width * file.height > MOST_MEGAPIXELS * 1e6:
                raise KvisError(f"{path.name} has more than {MOST_MEGAPIXELS} megapixels.")
            is_photo, image = file.format in ("JPEG", "MPO"), presentable(file)
    except KvisError:
        raise
    except _FAULTS:
        kinds = "PNG, JPEG, WebP, GIF, BMP or TIFF"
        raise KvisError(f"{path.name} cannot be read as a {kinds} picture.") from None
    image.thumbnail((LONG_SIDE, LONG_SIDE), Image.Resampling.LANCZOS)
    bare, content = Image.fromarray(np.asarray(image.convert("RGB"))), io.BytesIO()
    bare.save(content, "JPEG" if is_photo else "PNG", quality=92)
    return content.getvalue()


def opened(picture: bytes) -> Image.Image:
    """Decode a lesson's picture. The file may be from anyone, so it is checked."""
    with suppress(*_FAULTS):
        image = Image.open(io.BytesIO(picture), formats=("PNG", "JPEG"))
        if max(image.size) <= LONG_SIDE:
            return image.convert("RGB")
    raise KvisError("a picture is garbled, or too large")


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
                "notes": step.notes,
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
    entry: Json = {"text": task.text, "when": when, "answer": task.answer}
    entry |= {"choices": task.choices} if task.choices else {}
    if task.withheld:
        return entry | {"withheld": task.withheld, "recorded": task.recorded}
    entry |= {"right": task.right} if task.choices else {}
    entry |= {"number": task.number, "within": task.within} if task.kind == "number" else {}
    return entry | ({"written": True} if task.written else {})


def decode(manifest: Json, arrays: Mapping[str, Array]) -> Lesson:
    require(len(manifest["steps"]) <= MOST_STEPS, "the number of steps")
    projects = _Projects(arrays)
    steps = tuple(_step(entry, arrays, projects) for entry in manifest["steps"])
    return Lesson(texts([manifest["title"]])[0], steps)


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
    title, text, tool = texts([entry["title"], entry["text"], entry["tool"]])
    require(entry["start"] in get_args(Start), "how a step starts")
    project, picture = projects.of(entry) if entry["project"] else None, b""
    if entry["picture"]:
        projects.count([arrays[entry["picture"]]])
        picture = SavedArrays(arrays).take(entry["picture"], np.uint8, None).tobytes()
        opened(picture)
    controls, task = texts(entry["controls"]), entry["task"] and task_of(entry["task"])
    start, has_timeline = entry["start"], bool(entry["timeline"])
    step = Step(title, text, project, controls, tool, start, task or None, picture, has_timeline)
    return replace(step, notes=texts([entry.get("notes", "")])[0])


def task_of(entry: Json) -> Task:
    text, answer = texts([entry["text"], entry["answer"]])
    require(len(entry["when"]) <= MOST_CONDITIONS, "the number of conditions")
    choices = texts(entry.get("choices", []))
    if (withheld := entry.get("withheld")) is not None:
        recorded = texts(entry["recorded"])
        require(withheld in get_args(Kind) and all(map(is_measure, recorded)), "a withheld task")
        fits = (withheld == "do", withheld == "choice") == (bool(recorded), bool(choices))
        require(fits, "a withheld task")
        return Task(text, choices=choices, withheld=withheld, recorded=recorded)
    right, number = entry["right"] if choices else None, entry.get("number")
    within, written = entry.get("within", 0), entry.get("written", False)
    require(type(right) is int or not choices, "a task's right choice")
    require(number is None or {type(number), type(within)} <= {int, float}, "a task's number")
    require(isinstance(written, bool), "a task's kind")
    conditions = tuple(_condition(*parts) for parts in entry["when"])
    task = Task(text, conditions, answer, choices, right, written=written)
    return task if number is None else replace(task, number=float(number), within=float(within))


def _condition(measure: Any, relation: Any, value: Any) -> Condition:
    is_known = is_measure(texts([measure])[0]) and relation in get_args(Relation)
    require(is_known, "a task's condition")
    if isinstance(value, str) and value not in ("inf", "-inf"):
        return Condition(measure, relation, texts([value])[0])
    require(not math.isnan(float(value)), "a task's value")
    return Condition(measure, relation, float(value))


def check_not_full_copy(path: Path) -> None:
    """Call it before a students' copy is written there. It may replace only another such copy."""
    if os.path.isfile(path):  # noqa: PTH113 (pathlib's raises on a name that is too long)
        with suppress(KvisError):
            old = LESSON.read(path)
            if old.is_withheld or not old.has_answers:
                return
        raise KvisError(
            f"{path.name} was not replaced: it may be the only copy that has the answers. "
            "Give the students' copy another name."
        )


def _check_replacing(lesson: Lesson, path: Path) -> None:
    if lesson.is_withheld:
        check_not_full_copy(path)


LESSON = Format[Lesson]("lesson", LESSON_SUFFIX, 2, encode, decode, _check_replacing)
