"""What the window asks of the worker, and what it gets back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kvis.core.arrays import Array
from kvis.engine.experiment import Experiment
from kvis.engine.pin import Pin
from kvis.engine.player import Progress
from kvis.engine.timeline import Frame
from kvis.engine.trained import Ending, Trained
from kvis.models.contracts import ModelSettings
from kvis.models.fitted import Fitted, Score
from kvis.plots.context import PlotContext, Viewpoint
from kvis.plots.marks import Picture
from kvis.studies.base import Finding


@dataclass(frozen=True)
class Request:
    experiment: Experiment
    plots: tuple[str, ...] = ()  # the names of those on screen
    viewpoint: Viewpoint = field(default_factory=Viewpoint)
    device: str = "auto"
    findings: dict[str, Finding] = field(default_factory=dict)  # it fills in as studies run
    pin: Pin | None = None


@dataclass(frozen=True)
class Snapshot:
    number: int  # of the last request or command that it answers
    experiment: Experiment
    progress: Progress = field(default_factory=Progress)
    fitted: Fitted | None = None
    pictures: Mapping[str, Picture] = field(default_factory=dict)  # none for a plot that failed
    training: Score | None = None
    held_out: Score | None = None
    pinned: tuple[Fitted, Score, Score | None] | None = None  # its training and held-out scores
    sampled: bool = False  # whether those scores are from a sample of the points
    trouble: str = ""
    settled: bool = False  # whether it is the last word, until the next request
    context: PlotContext | None = None  # what the pictures were drawn from
    frames: tuple[Frame, ...] = ()  # the timeline
    seen: Array | None = None  # the ids of the images that it was trained on
    settings: ModelSettings | None = None  # of the model on show, while changes wait for Train

    def trained(self) -> Trained | None:
        """The model on show, unless it is a solver's on its way to the answer."""
        state, step = self.progress.state, self.progress.step
        settings = self.settings or self.experiment.model
        if not (self.fitted and self.context) or (state == "training" and settings.is_solver):
            return None
        ending: Ending = state if state in ("converged", "finished", "stopped") else "paused"
        readings = tuple(r for r in self.context.curves.readings if r.step <= step)
        earlier = None if settings == self.experiment.model else settings
        alignment = self.context.memory.get("lift")
        return Trained(self.fitted, ending, step, readings, alignment, earlier, self.seen)
