"""A lesson as one frozen value."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from kvis.core.errors import KvisError
from kvis.lessons.tasks import Task
from kvis.models.contracts import ModelSettings
from kvis.project import Project

MOST_STEPS, MOST_TITLE, MOST_TEXT = 300, 120, 10_000
# What a step's `controls` may name, besides the settings of its model, preset and preparation.
PARTS = {
    "tools": "Drawing tools and classes",
    "transport": "Train, Step and the timeline",
    "result": "Result",
    "sidebar": "The whole side panel",
}
Start = Literal["train", "wait"]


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

    def __post_init__(self) -> None:
        texts = (self.text, self.task.text, self.task.answer) if self.task else (self.text,)
        _check_length("A title", self.title, MOST_TITLE)
        _check_length("A step's text", max(texts, key=len), MOST_TEXT)
        for model in _models(self.project) if self.project else ():
            if model.loads_weights:
                raise KvisError(
                    f"A lesson cannot hold the model {model.title}, which loads a network from "
                    "the internet or from a folder. Add a picture of it instead."
                )


@dataclass(frozen=True, eq=False)
class Lesson:
    title: str = "My lesson"
    steps: tuple[Step, ...] = ()

    def __post_init__(self) -> None:
        _check_length("A title", self.title, MOST_TITLE)
        if len(self.steps) > MOST_STEPS:
            raise KvisError(f"A lesson has at most {MOST_STEPS} steps.")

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
    return [model for one in experiments for model in (one.model, one.as_trained().model)]
