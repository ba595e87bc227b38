"""What the window sends to the engine, and what it gets back. All of it is frozen."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from kvis.core.arrays import Array
from kvis.engine.experiment import Experiment
from kvis.engine.pin import Pin
from kvis.engine.results import Row
from kvis.engine.timeline import Frame
from kvis.engine.trained import Ending, Trained
from kvis.models.contracts import Fact
from kvis.models.fitted import Fitted, Score
from kvis.models.settings import ModelSettings
from kvis.plots.context import PlotContext
from kvis.plots.marks import Picture
from kvis.plots.viewpoint import Viewpoint
from kvis.studies.base import Finding

State = Literal["waiting", "training", "paused", "rewound", "converged", "finished", "stopped"]


@dataclass(frozen=True)
class Request:
    """What the window wants to show. A newer request replaces one that is still waiting."""

    experiment: Experiment
    plots: tuple[str, ...] = ()  # the names of those on screen
    viewpoint: Viewpoint = field(default_factory=Viewpoint)
    device: str = "auto"
    findings: dict[str, Finding] = field(default_factory=dict)  # it fills in as studies run
    pin: Pin | None = None


@dataclass(frozen=True)
class Command:
    """One use of the training controls. None is dropped: three clicks on Step are three steps.

    `start` is `play`, unless training is under way or has ended.
    """

    action: Literal["play", "start", "pause", "step", "reset", "seek"]
    frame: int = 0  # of the timeline, for `seek`


@dataclass(frozen=True)
class Painted:
    """A view has put its newest picture on the screen, and can take another."""

    view: str
    seconds: float  # that painting took


Message = Request | Command | Painted


@dataclass(frozen=True)
class Progress:
    state: State = "waiting"
    step: int = 0
    frame: int = 0  # the place on the timeline
    frames: int = 0
    device: str = "cpu"
    phase: str = ""  # such as "encoding images, 40%"
    outdated: bool = False  # there are changes that wait for Train

    @property
    def is_complete(self) -> bool:
        return self.state in ("converged", "finished")


@dataclass(frozen=True, eq=False)
class ViewResult:
    request: Request  # that it answers, which during a drag is not always the newest
    picture: Picture | None  # None if the model or the plot failed
    trouble: str = ""
    settings: ModelSettings | None = None  # of the model that it shows


@dataclass(frozen=True)
class Snapshot:
    """The model on show, its figures, and the newest result of each view.

    The window reads the figures and the pictures. It only passes `fitted`, `context` and `frames`
    on to jobs, such as saving or exporting.
    """

    number: int  # of the last request or command that it answers
    experiment: Experiment
    progress: Progress = field(default_factory=Progress)
    version: int = 0  # goes up when anything but `results` changes
    results: Mapping[str, ViewResult] = field(default_factory=dict)
    training: Score | None = None
    held_out: Score | None = None
    sampled: bool = False  # whether those scores are from a sample of the points
    facts: tuple[Fact, ...] = ()
    rows: tuple[Row, ...] = ()  # of the result panel
    pinned_rows: tuple[Row, ...] = ()
    trouble: str = ""
    settled: bool = False  # whether nothing more will come before the next request or command
    settings: ModelSettings | None = None  # of the model on show, while changes wait for Train
    seen: Array | None = None  # the ids of the images that it was trained on
    fitted: Fitted | None = None
    other_size: Trained | None = None  # in place of `fitted`, after the images were resized
    context: PlotContext | None = None
    frames: tuple[Frame, ...] = ()  # the timeline

    @property
    def pictures(self) -> dict[str, Picture]:
        return {name: result.picture for name, result in self.results.items() if result.picture}

    def trained(self) -> Trained | None:
        """The model on show, unless it is a solver's on its way to the answer."""
        state, step = self.progress.state, self.progress.step
        settings = self.settings or self.experiment.model
        if not (self.fitted and self.context) or (state == "training" and settings.is_solver):
            return self.other_size
        ending: Ending = state if state in ("converged", "finished", "stopped") else "paused"
        readings = tuple(r for r in self.context.curves.readings if r.step <= step)
        earlier = None if settings == self.experiment.model else settings
        alignment = self.context.memory.get("lift")
        return Trained(self.fitted, ending, step, readings, alignment, earlier, self.seen)
