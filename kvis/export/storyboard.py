"""Planning an animation: the list of its moments, before any is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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
from kvis.plots.play import MOVES_PER_SECOND, watched_match

PER_SECOND = 20
_LIFT, _TURN, _TRAINING, _SWEEP = 48, 90, 50, 30  # the number of moments in each kind
_PLAY = 80  # turns of a game
_NETWORKS, _TRIAL = 7, 20  # how many stages of training play a game, and the turns of each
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
    heights = (1 - np.cos(np.linspace(0, np.pi, _LIFT))) / 2
    moving = tuple(view for view in ("lift", "pinned-lift") if view in page.boxes)
    return Storyboard(_held([Moment(page.context, lifted=h) for h in heights.tolist()]), moving)


def turn_storyboard(page: Page) -> Storyboard:
    scenes = [plot.name for plot in PLOTS if plot.is_scene]
    moving = tuple(view for view in scenes if view in page.boxes)
    if not moving:
        raise KvisError(f"Only a 3D view has a camera to turn: choose {' or '.join(scenes)}.")
    return Storyboard([Moment(page.context, turn=360 * n / _TURN) for n in range(_TURN)], moving)


def play_storyboard(page: Page) -> Storyboard:
    if "game" not in page.boxes:
        raise KvisError("Only a game is played: open one, and choose the view “game”.")
    return Storyboard(_played(Moment(page.context), _PLAY), ("game",))


def _played(moment: Moment, turns: int) -> list[Moment]:
    """The moments of the network playing. Each starts on the same episode, for comparison."""
    context, policy = moment.context, policy_of(moment.context)
    match, moments = watched_match(policy.game), []
    for _ in range(turns):
        shown = replace(context, viewpoint=replace(context.viewpoint, turn=match.turn))
        length = PER_SECOND // MOVES_PER_SECOND * (3 if match.turn.is_last else 1)
        moments.append(replace(moment, context=shown, length=length))
        match.play(policy.act(match.turn.frame))
    return moments


def training_storyboard(
    page: Page, experiment: Experiment, frames: Sequence[Frame] = (), device: str = "auto"
) -> Steps[Storyboard]:
    """Projects save no timeline, so the model is trained again unless `frames` are given."""
    curves = page.context.curves
    if len(frames) < _LEAST_FRAMES:
        training = Training(experiment, device)
        yield from training.to_the_end()
        frames, curves = training.timeline.frames, training.curves
    count = _NETWORKS if "game" in page.boxes else _TRAINING
    chosen = np.unique(np.linspace(0, len(frames) - 1, count).round().astype(int))
    moments = [
        Moment(
            replace(
                page.context,
                fitted=frame.fitted.at_threshold(experiment.threshold),
                curves=replace(curves, now=frame.step),
            ),
            f"{curves.step_name} {frame.step:,}",
            length=max(2, _TRAINING // len(chosen)),
        )
        for frame in (frames[index] for index in chosen)
    ]
    if "game" in page.boxes:
        moments = [turn for moment in moments for turn in _played(moment, _TRIAL)]
    return Storyboard(_held(moments), tuple(page.boxes))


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
    exact = spaced(sweep.first, sweep.last, _SWEEP).tolist()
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
        moments.append(Moment(context, stamp, length=3 * _SWEEP // len(values)))
    return Storyboard(_held(moments), tuple(page.boxes))


def _held(moments: list[Moment]) -> list[Moment]:
    """Hold the first and the last moment longer, so that viewers see where the loop restarts."""
    for index, seconds in ((0, 0.5), (-1, 1.5)):
        length = max(moments[index].length, round(seconds * PER_SECOND))
        moments[index] = replace(moments[index], length=length)
    return moments
