"""A lesson as one frozen value, and its pictures: upright, screen-sized and without metadata."""

import io
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np
from PIL import Image

from kvis.core.errors import KvisError
from kvis.data.images.originals import presentable
from kvis.data.limits import MOST_MEGAPIXELS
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
