"""Planning an animation: the list of its moments, before any is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kvis.core.errors import KvisError
from kvis.core.settings import Declaration, Number
from kvis.core.steps import Steps, at_once, within
from kvis.engine.experiment import Experiment
from kvis.engine.results import number
from kvis.engine.timeline import Frame
from kvis.engine.training import Training
from kvis.export.page import Page
from kvis.models.fitted import NO_SPACE
from kvis.plots import PLOTS
from kvis.plots.context import PlotContext
from kvis.plots.games import policy_of
from kvis.plots.play import watched_match
from kvis.project.timing import Timing

_STEP, _FIT, _MOVE = 2, 3, 3  # the least frames for a step of training, a fit, and a game's move
_NETWORKS = 7  # how many stages of training play a game
_LEAST_FRAMES = 8  # a timeline with fewer is recorded again


@dataclass(frozen=True, eq=False)
class Moment:
    context: PlotContext
    stamp: str = ""  # added to the titles, such as "epoch 20"
    lifted: float | None = None
    turn: float = 0  # degrees
    length: int = 1  # frames


@dataclass(frozen=True, eq=False)
class Storyboard:
    moments: Sequence[Moment]
    moving: tuple[str, ...]  # the views that change
    timing: Timing = field(default_factory=Timing)

    @property
    def playlist(self) -> list[tuple[int, int]]:
        """One loop: the index of each moment as it is shown, and for how many frames."""
        timing, lengths = self.timing, [moment.length for moment in self.moments]
        lengths[0] += round(timing.first_hold * timing.per_second)
        lengths[-1] += round(timing.last_hold * timing.per_second)
        there = list(enumerate(lengths))
        return there + there[-2:0:-1] * timing.there_and_back


@dataclass(frozen=True)
class Sweep:
    key: str
    first: float
    last: float


def plan(
    page: Page,
    experiment: Experiment,
    motion: str | Sweep,
    frames: Sequence[Frame] = (),
    device: str = "auto",
) -> Steps[Storyboard]:
    """`motion` is a sweep, or a name that `--animate` takes. Raises now if it suits no view."""
    if isinstance(motion, Sweep):
        return sweep_storyboard(page, experiment, motion, device)
    if motion == "training":
        return training_storyboard(page, experiment, frames, device)
    made = {"lift": lift_storyboard, "turn": turn_storyboard, "play": play_storyboard}[motion](page)
    return at_once(lambda: made)


def timing_of(page: Page, motion: str) -> Timing:
    return (page.edits and page.edits.timing) or Timing.usual(
        motion, not page.context.data.has_rows
    )


def lift_storyboard(page: Page) -> Storyboard:
    if not page.context.data.has_coordinates:
        raise KvisError(
            f"{page.context.kind.capitalize()} have no flat plane to be lifted from. "
            "Animate a turn, or training."
        )
    if "lift" not in page.boxes:
        raise KvisError("The lift is animated in the feature-space view: choose the view “lift”.")
    if page.context.fitted and not page.context.fitted.has_space:
        raise KvisError(f"{NO_SPACE} Animate a turn, or training.")
    timing = timing_of(page, "lift")
    heights = np.linspace(0, 1, timing.frames).tolist()
    moving = tuple(view for view in ("lift", "pinned-lift") if view in page.boxes)
    return Storyboard([Moment(page.context, lifted=h) for h in heights], moving, timing)


def turn_storyboard(page: Page) -> Storyboard:
    scenes = [plot.name for plot in PLOTS if plot.is_scene]
    moving = tuple(view for view in scenes if view in page.boxes)
    if not moving:
        raise KvisError(f"Only a 3D view has a camera to turn: choose {' or '.join(scenes)}.")
    timing = timing_of(page, "turn")
    turns = np.linspace(0, 360, timing.frames, endpoint=False).tolist()
    return Storyboard([Moment(page.context, turn=turn) for turn in turns], moving, timing)


def play_storyboard(page: Page) -> Storyboard:
    if "game" not in page.boxes:
        raise KvisError("Only a game is played: open one, and choose the view “game”.")
    timing = timing_of(page, "play")
    return Storyboard(_played(Moment(page.context, length=timing.frames)), ("game",), timing)


def _played(moment: Moment) -> list[Moment]:
    """The network plays for as long as the moment lasts. Each starts on the same episode."""
    context, policy = moment.context, policy_of(moment.context)
    match, moments, left = watched_match(policy.game), [], moment.length
    while left:
        shown = replace(context, viewpoint=replace(context.viewpoint, turn=match.turn))
        length = min(left, _MOVE * (3 if match.turn.is_last else 1))
        left -= length
        moments.append(replace(moment, context=shown, length=length))
        match.play(policy.act(match.turn.frame))
    return moments


def training_storyboard(
    page: Page, experiment: Experiment, frames: Sequence[Frame] = (), device: str = "auto"
) -> Steps[Storyboard]:
    """Projects save no timeline, so the model is trained again unless `frames` are given."""
    if experiment.model.is_foreign:
        raise KvisError("kvis gets your model only once it is trained, so it cannot film that.")
    curves = page.context.curves
    if len(frames) < _LEAST_FRAMES:
        training = Training(experiment, device)
        yield from training.to_the_end()
        frames, curves = training.timeline.frames, training.curves
    timing = timing_of(page, "training")
    count = max(2, min(_NETWORKS if "game" in page.boxes else len(frames), timing.frames // _STEP))
    chosen = np.unique(np.linspace(0, len(frames) - 1, count).round().astype(int))
    moments = [
        Moment(
            replace(
                page.context,
                fitted=frame.fitted.at_threshold(experiment.threshold),
                curves=replace(curves, now=frame.step),
            ),
            f"{curves.step_name} {frame.step:,}",
        )
        for frame in (frames[index] for index in chosen)
    ]
    moments = _spread(moments, timing)
    if "game" in page.boxes:
        moments = [turn for moment in moments for turn in _played(moment)]
    return Storyboard(moments, tuple(page.boxes), timing)


def sweepable(experiment: Experiment) -> dict[str, Declaration]:
    return {
        key: declaration
        for key, declaration, _ in experiment.model.entries()
        if isinstance(declaration.kind, Number) and declaration.kind.slider
    }


def sweep_storyboard(
    page: Page, experiment: Experiment, sweep: Sweep, device: str = "auto"
) -> Steps[Storyboard]:
    """Each value trains from the start, so a frame does not depend on those before it."""
    declaration = sweepable(experiment)[sweep.key]
    kind = declaration.kind
    assert isinstance(kind, Number)
    spaced = np.geomspace if kind.log and min(sweep.first, sweep.last) > 0 else np.linspace
    timing = timing_of(page, "sweep")
    exact = spaced(sweep.first, sweep.last, max(2, timing.frames // _FIT)).tolist()
    values = list(dict.fromkeys(round(v) if kind.whole else float(f"{v:.3g}") for v in exact))
    moments = []
    for index, value in enumerate(values):
        model = experiment.model.with_value(sweep.key, value)
        training = Training(replace(experiment, model=model), device)
        steps = training.to_the_end(recording="curves" in page.boxes)
        yield from within(steps, index / len(values), (index + 1) / len(values))
        yield (index + 1) / len(values)
        study_input, curves = training.experiment.study_input, training.curves
        fitted = training.freeze().at_threshold(experiment.threshold)
        context = replace(page.context, fitted=fitted, curves=curves, study_input=study_input)
        stamp = f"{declaration.label} = {number(value)}"
        stamp += ", not converged" if training.ending == "stopped" else ""
        moments.append(Moment(context, stamp))
    return Storyboard(_spread(moments, timing), tuple(page.boxes), timing)


def _spread(moments: list[Moment], timing: Timing) -> list[Moment]:
    """With the frames shared out among them."""
    lengths = np.diff(np.linspace(0, timing.frames, len(moments) + 1).round()).astype(int).tolist()
    return [replace(moment, length=n) for moment, n in zip(moments, lengths, strict=True)]
