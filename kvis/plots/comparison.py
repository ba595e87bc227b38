"""The pinned model's own views, and its scores beside those of the model on show."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from kvis.core.settings import Settings
from kvis.data.scaling import SCALINGS
from kvis.plots.feature_space import draw_feature_space
from kvis.plots.input_space import draw_input_space
from kvis.plots.marks import Grid, Map, Picture, Scene
from kvis.plots.subject import Subject
from kvis.plots.surface import draw_surface
from kvis.plots.text import caption, figure

Shown = TypeVar("Shown", bound=Picture)
NO_PIN = "Pin a model in the Model menu, then change the model, to compare the two."


def described(subject: Subject, beside: Subject | None) -> str:
    """Its model, and its scaling if the other has another."""
    assert subject.material
    model, scale = subject.material.model, subject.material.scale
    parts = [
        value.title if isinstance(value, Settings) else f"{entry.label} = {entry.kind.show(value)}"
        for _, entry, value in model.entries()
        if not entry.rare
    ]
    differs = beside and beside.material and beside.material.scale != scale
    scaling = [f"scaling: {SCALINGS.titles[scale].lower()}"] if differs else []
    title = "SVM" if model.name == "svm" else model.title
    return ", ".join([title, *scaling, *parts])


def _pinned(subject: Subject, draw: Callable[[Subject], Shown]) -> Shown:
    if not subject.pinned:
        return draw(replace(subject, fitted=None, hint=subject.hint or NO_PIN))
    picture = draw(replace(subject.pinned, viewpoint=subject.viewpoint, detail=subject.detail))
    lag = "fitting anew…" if subject.pinned.lagging else ""
    return replace(
        picture, caption=caption(lag, described(subject.pinned, subject), picture.caption)
    )


def draw_pinned_input(subject: Subject) -> Map:
    return _pinned(subject, draw_input_space)


def draw_pinned_lift(subject: Subject) -> Scene:
    return _pinned(subject, draw_feature_space)


def draw_pinned_surface(subject: Subject) -> Scene:
    return _pinned(subject, draw_surface)


def figures_of(subject: Subject) -> dict[str, float | None]:
    assert subject.fitted
    fitted, figures = subject.fitted, dict[str, float | None]()
    for name, among in (("Training", ~subject.held_out), ("Held-out", subject.held_out)):
        if among.any() and (score := subject.score(among)):
            figures[f"{name} accuracy"] = score.accuracy
    return figures | {fact.label: fact.value for fact in fitted.model.facts()}


def compared(subject: Subject) -> dict[str, list[float | None]]:
    """Each figure for the model on show and for the pinned one."""
    assert subject.pinned
    sides = figures_of(subject), figures_of(subject.pinned)
    return {name: [side.get(name) for side in sides] for name in sides[0] | sides[1]}


def draw_comparison(subject: Subject) -> Grid:
    pinned = subject.pinned
    if not (pinned and subject.fitted and pinned.fitted):
        return Grid(hint=subject.hint or (pinned.hint if pinned else NO_PIN))
    if pinned.lagging:
        return Grid(hint="Fitting the pinned model anew…")
    table = compared(subject)
    texts, shades = [], np.zeros((len(table), 2))
    for row, (name, values) in enumerate(table.items()):
        is_share = name.endswith("accuracy")
        texts.append(
            tuple("–" if v is None else f"{v:.1%}" if is_share else figure(v) for v in values)
        )
        if is_share and values[0] != values[1]:
            shades[row, np.argmax(np.array(values))] = 0.3
    verdicts = [
        side.fitted.model.decide(side.scores)[0] for side in (subject, pinned) if side.fitted
    ]
    return Grid(
        caption=caption(
            f"they differ on {np.not_equal(*verdicts).sum():,} of {len(subject.shown):,} points",
            f"on show: {described(subject, pinned)}",
            f"pinned: {described(pinned, subject)}",
        ),
        rows=tuple(table),
        columns=("on show", "pinned"),
        texts=tuple(texts),
        shades=shades,
        paints=("accent",) * len(table),
    )
