"""The sliders and lists of a page, and the values that each offers."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from kvis.core.errors import KvisError
from kvis.core.settings import Choice, Declaration, Kind, Number, Settings, Variant, Widths
from kvis.data.presets import Recipe
from kvis.engine.experiment import Preparation
from kvis.engine.trained import Trained
from kvis.export.web.states import State
from kvis.export.wording import plot_named
from kvis.expressions.typed import Typed
from kvis.kernels import ExplicitMap
from kvis.lessons.measures import key_of
from kvis.lessons.tasks import Task
from kvis.models.dqn.policy import Policy
from kvis.models.nets.drawn import most_width
from kvis.models.settings import ModelSettings
from kvis.plots.extent import ticks
from kvis.plots.play import MOVES_BEFORE_A_FIGURE, watched_match
from kvis.plots.readings import Curves
from kvis.plots.regression.random_networks import RandomNetworks
from kvis.plots.surface import Bumps
from kvis.plots.text import figure
from kvis.project import Project

TRAINING = "training"
MOST_VALUES, MOST_MOMENTS = 13, 24  # that a setting's slider offers, and any other
_FINE = 60  # values of a setting, in the search for one that solves a task
_SEEDS, _TURNS = 8, 40
_MAIN = "C", "gamma", "degree", "nu", "penalty", "noise", "epsilon", "n_components", "width"
_NICE = np.array([1, 2, 3, 5, 10])
# Typed maps to choose among, for inputs of one and of two coordinates.
_MAPS = {
    1: ("x, x^2", "x, x^3", "x, abs(x)", "x, x^2, x^3"),
    2: tuple(f"x1, x2, {last}" for last in ("x1^2 + x2^2", "x1 + x2", "x1^2", "x1*x2", "x2^3")),
}
_NUMBER = re.compile(r"(?<![\w.^])-?\d+(?:\.\d+)?")
_WIDTHS = re.compile(r"(?<![\w.,])\d{1,4}(?:,\d{1,4})*(?![\w%]|[.,]\d)")
_FORMULA = re.compile(r"[-\w(][\w.*/^()]*(?: ?[-+*/,] ?[\w.*/^()]+)*")


@dataclass(frozen=True, eq=False)
class Control:
    key: str
    label: str
    start: Any
    values: Sequence[Any]
    text: Callable[[Any], str]
    applied: Callable[[Project, Any], Project]
    kind: Kind | None = None  # of a setting

    @property
    def is_list(self) -> bool:
        return isinstance(self.kind, Choice | Variant | Typed)

    def ordered(self, values: Collection[Any]) -> list[Any]:
        """A word such as `scale` comes before the numbers."""
        if self.is_list:
            return [value for value in dict.fromkeys([*self.values, *values]) if value in values]
        return sorted(values, key=lambda value: (not isinstance(value, str), value))

    def nearest_first(self) -> list[Any]:
        """So that the values round the start are there, if time runs out."""
        values = self.ordered({*self.values, self.start})
        at = values.index(self.start)
        return sorted(values, key=lambda value: abs(values.index(value) - at))[1:]

    def named_in(self, task: Task) -> list[Any]:
        """The values that its answer may be naming. A formula may add or replace a feature."""
        answer, text = (t.replace("\\*", "*").replace("−", "-") for t in (task.answer, task.text))
        if isinstance(self.kind, Widths):
            return [self.kind.parse(widths) for widths in _WIDTHS.findall(answer)]
        if isinstance(self.kind, Typed):
            found = _FORMULA.findall(f"{answer}\n{text}")
            typed = [formula.rstrip(".") for formula in found if set(formula) & set("*^(")]
            heads = (self.start, self.start.rpartition(",")[0]) if self.kind.most > 1 else ()
            lasts = (formula for formula in typed if "," not in formula)
            return [*(f"{head}, {last}" for last in lasts for head in heads if head), *typed]
        if not (isinstance(self.kind, Number) and self.kind.slider):
            return []
        (low, high), whole = self.kind.slider, self.kind.whole
        named = (value for value in map(float, _NUMBER.findall(answer)) if low <= value <= high)
        return [int(value) if whole else value for value in named if not (whole and value % 1)]

    def fine_grid(self) -> list[Any]:
        if not (isinstance(self.kind, Number) and self.kind.slider):
            return []
        fine = (np.geomspace if self.kind.log else np.linspace)(*self.kind.slider, _FINE)
        return [round(v) if self.kind.whole else v for v in _rounded(fine.tolist(), 2)]


def _rounded(values: Sequence[float], digits: int) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in values]


def spaced(kind: Number, low: float, high: float) -> list[float]:
    """Round values from end to end."""
    if kind.whole and high - low < MOST_VALUES:
        return list(range(int(low), int(high) + 1))
    if not (kind.log and low > 0):
        values = _rounded([value for value, _ in ticks(low, high, MOST_VALUES - 1)], 6)
    elif kind.whole and math.log2(high).is_integer():
        values = np.exp2(np.linspace(math.log2(low), math.log2(high), MOST_VALUES).round()).tolist()
    else:
        exact = np.geomspace(low, high, MOST_VALUES)
        powers = 10 ** np.floor(np.log10(exact))
        nearest = np.abs(np.log(exact / powers)[:, None] - np.log(_NICE)).argmin(axis=1)
        values = _rounded(
            (_NICE[nearest] * powers).tolist() if high > 30 * low else exact.tolist(), 2
        )
    inside = [low, *(value for value in values if low < value < high), high]
    return list(dict.fromkeys(round(value) if kind.whole else value for value in inside))


def _offered(kind: Kind, start: Any, features: int) -> list[Any]:
    match kind:
        case Number(slider=(low, high)):
            return [*spaced(kind, low, high), *[math.inf] * kind.infinite]
        case Number(whole=True) if isinstance(start, int):
            return [seed for seed in range(start, start + _SEEDS) if seed <= kind.high]
        case Choice():
            return list(kind.titles)
        case Variant():
            return [option.name for option in kind.options]
        case Widths():
            return [(units,) * len(start) for units in (1, 2, 3, 4, 6, 8, 16, 32, 64)]
        case Typed(most=1):
            return list(kind.examples.values())
        case Typed():
            examples = (text for text in kind.examples.values() if ExplicitMap(text).fits(features))
            return list(_MAPS.get(features, examples))
    return []


def _text(kind: Kind, value: Any) -> str:
    match kind:
        case Number() if not isinstance(value, str):
            return figure(value)
        case Choice():
            return kind.titles[value]
        case Variant():
            return kind.parse(value).title
    return kind.show(value)


def _set(group: Settings, key: str, kind: Kind, project: Project, value: Any) -> Project:
    """As the window's forms do. `group` tells whose setting it is."""
    experiment, layout = project.experiment, project.layout
    if isinstance(group, Recipe) and experiment.recipe:
        experiment = experiment.with_recipe(experiment.recipe.with_value(key, value))
    elif isinstance(group, Preparation):
        experiment = replace(experiment, preparation=experiment.preparation.with_value(key, value))
    elif isinstance(group, ModelSettings):
        model = experiment.shown_model
        if isinstance(kind, Variant):
            value = experiment.default_kernel(model, type(kind.parse(value)))
        experiment = experiment.with_shown_model(model.with_value(key, value))
    else:
        finding = layout.findings[group.name]
        stale = replace(finding, study=finding.study.with_value(key, value), fingerprint="")
        layout = replace(layout, findings={**layout.findings, group.name: stale})
    return replace(project, experiment=experiment, layout=layout)


def _of_setting(
    group: Settings, key: str, about: Declaration, value: Any, features: int
) -> Control:
    start, kind = value.name if isinstance(value, Settings) else value, about.kind
    values, applied = _offered(kind, start, features), partial(_set, group, key, kind)
    return Control(
        key_of(group, key), about.label, start, values, partial(_text, kind), applied, kind
    )


def settings(
    project: Project, keys: Collection[str], study_keys: Collection[str] = ()
) -> list[Control]:
    """For those of its settings, and of the studies that it shows, that a list of values suits."""
    experiment, layout = project.experiment, project.layout
    views, features = layout.boxes(layout.size), len(experiment.data.features)
    own = experiment.recipe, experiment.preparation, experiment.shown_model
    groups: list[tuple[Settings, Collection[str]]] = [(group, keys) for group in own if group]
    groups += [(one.study, study_keys) for name, one in layout.findings.items() if name in views]
    controls = (
        _of_setting(group, key, declaration, value, features)
        for group, wanted in groups
        for key, declaration, value in group.entries()
        if key_of(group, key) in wanted
    )
    return [control for control in controls if control.values]


def main_settings(project: Project) -> list[Control]:
    """The saved figure's sweep, or else the one or two settings that change the model most."""
    experiment, model = project.experiment, project.experiment.shown_model
    features, unused = len(experiment.data.features), model.unused(experiment.data.task)
    known = {
        key: _of_setting(model, key, declaration, value, features)
        for key, declaration, value in model.entries()
        if isinstance(declaration.kind, Number) and declaration.kind.slider
    }
    if (sweep := project.layout.figure.sweep) and (control := known.get(sweep[0])):
        assert isinstance(control.kind, Number)
        with suppress(ValueError, TypeError):  # its ends are as they were typed
            low, high = sorted(float(control.kind.check(control.kind.parse(e))) for e in sweep[1:])
            if low < high < math.inf:
                return [replace(control, values=spaced(control.kind, low, high))]
    usable = [key for key in known if key not in unused and known[key].start != "off"]
    main = [key for key in map(model.key_for, _MAIN) if key in usable]
    return [known[key] for key in main[:2] or usable[:1]]


def training(state: State, curves: Curves) -> Control | None:
    """Through the moments of these curves, to the state's own model."""
    experiment, end = state.project.experiment, state.project.experiment.trained
    moments = {step: fitted for step, fitted in curves.frames if end and step < end.step}
    if not (end and moments):
        return None
    steps = np.array(list(moments))
    # Most happens at the start, so the moments lie closer there.
    wanted = np.linspace(0, 1, MOST_MOMENTS) ** 2 * end.step
    chosen = np.abs(steps - wanted[:-1, None]).argmin(axis=1)
    values = (steps if len(steps) < MOST_MOMENTS else np.unique(steps[chosen])).tolist()

    def applied(project: Project, step: int) -> Project:
        moment = Trained(moments[step], "paused", step, tuple(curves.readings), end.alignment)
        return replace(project, experiment=experiment.with_trained(moment))

    def text(step: int) -> str:
        return f"{curves.step_name} {step:,}"

    return Control(TRAINING, "Training", end.step, values, text, applied)


def _look(name: str, project: Project, value: Any) -> Project:
    viewpoint = replace(project.layout.viewpoint, **{name: value})
    return replace(project, layout=replace(project.layout, viewpoint=viewpoint))


def _at_threshold(project: Project, value: float) -> Project:
    return replace(project, experiment=project.experiment.with_threshold(value))


def of_views(state: State) -> Iterator[Control]:
    """The sliders that some views have in the window. They need no training."""
    context, layout = state.context, state.project.layout
    views, look = layout.boxes(layout.size), layout.viewpoint
    if not (fitted := context.fitted):
        return
    if "roc" in views and fitted.has_two_classes:
        reach = float(np.quantile(np.abs(context.scores[0]), 0.8)) or 1.0
        values = _rounded([value for value, _ in ticks(-reach, reach, MOST_MOMENTS)], 6)
        yield Control("threshold", "Threshold", fitted.threshold, values, figure, _at_threshold)
    if "game" in views and look.turn is None and isinstance(fitted.model, Policy):
        match, turns = watched_match(fitted.model.game), []
        for _ in range(_TURNS):
            turns.append(match.turn)
            match.play(fitted.model.act(match.turn.frame))

        def played(project: Project, move: int) -> Project:
            return _look("turn", project, turns[move])

        def text(move: int) -> str:
            return f"frame {move + 1}"

        yield Control("turn", "Game", MOVES_BEFORE_A_FIGURE, range(_TURNS), text, played)
    for view in (view for view in ("bumps", "random-networks") if view in views):
        with suppress(KvisError):
            picture = plot_named(view).draw(context)
            if isinstance(picture, Bumps):
                counts = np.linspace(0, picture.total, MOST_VALUES).round().astype(int).tolist()
                start = picture.total if look.bumps is None else min(look.bumps, picture.total)
                yield Control("bumps", "Bumps", start, counts, figure, partial(_look, "bumps"))
            elif isinstance(picture, RandomNetworks):
                most, applied = most_width(picture.draws.kernel), partial(_look, "random_width")
                widths = [2**power for power in range(most.bit_length())]
                yield Control("random_width", "Width", look.random_width, widths, figure, applied)
