"""The models of a row or grid of panels: which they are, and training them."""

import re
from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod

from kvis.core.errors import KvisError, quoted
from kvis.core.settings import Declaration, Settings, Variant, parse
from kvis.core.steps import Steps, within
from kvis.engine.experiment import Experiment, Preparation
from kvis.engine.training import Training
from kvis.models import models_for
from kvis.plots.context import PlotContext
from kvis.plots.description import setting_phrase, short_title
from kvis.project.figure import MOST_PANELS, Variation

MODEL = "model"
_FIRST = MODEL, "preset", "kernel"  # each decides what the later ones mean
_OF_THE_DATA = "scale", "seed"  # of the preparation; the split is the same in every panel


@dataclass(frozen=True, eq=False)
class Version:
    """What one panel is to show."""

    heading: str  # such as "C = 10"
    experiment: Experiment


@dataclass(frozen=True, eq=False)
class Cell:
    """One panel's model, trained."""

    heading: str
    context: PlotContext
    is_converged: bool = True


def variable(experiment: Experiment) -> dict[str, Declaration]:
    """What panels can differ in, by key."""
    model, kinds = experiment.model, tuple(models_for(experiment.data.form))
    found = {MODEL: Declaration(Variant(kinds), "Model", "", rare=False)}
    unused = model.unused(experiment.data.task)
    found |= {key: declaration for key, declaration, _ in model.entries() if key not in unused}
    return found | {key: Preparation.declarations()[key] for key in _OF_THE_DATA}


def values_in(text: str) -> tuple[str, ...]:
    """Those between the commas. A value with commas of its own is in brackets, as in (8,8)."""
    values, depth = [""], 0
    for letter in text:
        depth += (letter in "([") - (letter in ")]")
        if letter == "," and depth <= 0:
            values.append("")
        else:
            values[-1] += letter
    return tuple(value.strip() for value in values if value.strip())


def variation_in(text: str) -> Variation:
    if not (match := re.fullmatch(r"\s*(\w+)\s*=(.*)", text)):
        raise KvisError(f"--panels takes KEY=V1,V2,…, such as C=0.1,1,10; not {quoted(text)}.")
    return Variation(match[1], values_in(match[2]))


def versions(experiment: Experiment, variations: Sequence[Variation]) -> list[Version]:
    """Row by row; the first variation runs across. Raises if any value is wrong."""
    keys = [variation.key for variation in variations]
    if len(keys) > 2 or len(set(keys)) < len(keys):
        raise KvisError("Panels differ in one setting, or in two different ones.")
    if few := [variation.key for variation in variations if len(variation.values) < 2]:
        raise KvisError(f"Give at least two values of {few[0]}, with commas between them.")
    if (count := prod(len(variation.values) for variation in variations)) > MOST_PANELS:
        raise KvisError(f"A figure has at most {MOST_PANELS} panels, not {count:,}.")
    if experiment.obstacle:
        raise KvisError(f"There is no model for the panels. {experiment.obstacle}")
    rows = product(*(variation.values for variation in reversed(variations)))
    return [_version(experiment, dict(zip(keys, row[::-1], strict=True))) for row in rows]


def _version(experiment: Experiment, texts: dict[str, str]) -> Version:
    own, phrases = experiment.as_trained(), dict.fromkeys(texts, "")
    for key in sorted(texts, key=[*_FIRST, *texts].index):
        if key not in (known := variable(own)):
            raise KvisError(
                f"{own.model.title} has no setting {quoted(key)} here; it has {', '.join(known)}."
            )
        value = parse(key, known[key].kind, texts[key])
        phrase = setting_phrase(key, known[key], value)
        phrases[key] = short_title(value) if key == MODEL else phrase
        own = _with_value(own, key, value)
    heading = ", ".join(phrases.values())
    is_word = heading[0].isascii() and heading[1].islower()
    return Version(heading[0].upper() + heading[1:] if is_word else heading, own)


def _with_value(experiment: Experiment, key: str, value: object) -> Experiment:
    """Another model or kernel gets the settings that choosing it in the window would give."""
    model = experiment.model
    if key in _OF_THE_DATA:
        return replace(experiment, preparation=experiment.preparation.with_value(key, value))
    if not isinstance(value, Settings):
        return experiment.with_model(model.with_value(key, value))
    if type(value) is type(model if key == MODEL else getattr(model, key)):
        return experiment
    if key == MODEL:
        kind = next(kind for kind in models_for(experiment.data.form) if kind is type(value))
        other = experiment.default_model(kind).with_kernel_of(model)
        return experiment.with_model(other.with_classes(experiment.data.classes))
    kernel = experiment.default_kernel(model, type(value))
    return experiment.with_model(model.with_value(key, kernel))


def trained_cells(
    wanted: Sequence[Version],
    context: PlotContext,
    device: str = "auto",
    known: MutableMapping[object, Cell] | None = None,
) -> Steps[tuple[Cell, ...]]:
    """Each trains from the start. `known` keeps the cells of the same data for later calls."""
    known, cells = {} if known is None else known, []
    for index, version in enumerate(wanted):
        key = version.experiment.model, version.experiment.preparation
        if key not in known:
            steps = _trained(version, context, device)
            known[key] = yield from within(steps, index / len(wanted), (index + 1) / len(wanted))
        cells.append(replace(known[key], heading=version.heading))
    return tuple(cells)


def _trained(version: Version, context: PlotContext, device: str) -> Steps[Cell]:
    experiment = version.experiment
    try:
        yield 0
        training = Training(experiment, device)
        yield from training.to_the_end()
    except KvisError as error:
        raise KvisError(f"The panel {quoted(version.heading)} cannot be trained. {error}") from None
    own = context.afresh(
        fitted=training.freeze().at_threshold(experiment.threshold),
        hint="",
        curves=training.curves,
        study_input=experiment.study_input,
    )
    return Cell(version.heading, own, training.ending != "stopped")
