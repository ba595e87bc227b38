"""What the window asks of the worker, and what it gets back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kvis.lab.experiment import Experiment
from kvis.lab.player import Progress
from kvis.models.fitted import Fitted, Score
from kvis.plots.marks import Picture
from kvis.plots.subject import Viewpoint


@dataclass(frozen=True)
class Request:
    experiment: Experiment
    plots: tuple[str, ...] = ()  # the names of those on screen
    viewpoint: Viewpoint = field(default_factory=Viewpoint)
    device: str = "auto"


@dataclass(frozen=True)
class Snapshot:
    number: int  # of the last request or command that it answers
    experiment: Experiment
    progress: Progress = field(default_factory=Progress)
    fitted: Fitted | None = None
    pictures: Mapping[str, Picture] = field(default_factory=dict)  # none for a plot that failed
    training: Score | None = None
    held_out: Score | None = None
    sampled: bool = False  # whether those scores are from a sample of the points
    trouble: str = ""
    settled: bool = False  # whether it is the last word, until the next request
