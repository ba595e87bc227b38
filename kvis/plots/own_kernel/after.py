"""The SVM on a network's kernel before and after training: two exact lifts, and their figures."""

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from kvis.core.errors import KvisError
from kvis.kernels.base import KernelOverflow
from kvis.models.contracts import Problem
from kvis.models.fitted import NO_SPACE, Fitted
from kvis.models.layered import Network
from kvis.models.nets.after import C, Factors, fit_on_network, last_factors, tangent_factors
from kvis.plots.context import PlotContext
from kvis.plots.feature_space import draw_feature_space
from kvis.plots.images.scenes import draw_image_lift, empty_scene
from kvis.plots.marks import Grid, Scene
from kvis.plots.own_kernel.networks import (
    NO_NETWORK,
    OVERFLOW,
    TITLES,
    label_alignment,
    network_of,
    untrained,
)
from kvis.plots.text import UNTRAINED, caption
from kvis.tasks.intervals import INTERVAL, interval_text

MOMENTS = "before", "after"
MOST_POINTS = 1000  # to fit on, and to test on
_MOST_CELLS = 1 << 23  # of the solver's rows, which a very wide network makes long
_MOST_ALIGNED = 300
_NO_CONVNET = "This model is not a network. Choose a convnet in the Model menu, and train it."
_NO_TANGENT = "The tangent kernel is for networks of dense layers. Choose the last layer’s kernel."


@dataclass(frozen=True, eq=False)
class Outcome:
    fitted: Fitted
    error: float  # a share of the held-out points, or else of the training points
    is_held_out: bool
    tested: int  # the number of those points
    alignment: float
    points: int  # that it was fitted on
    note: str  # says so, if those are not all

    @property
    def support(self) -> int:
        return len(self.fitted.model.support_keys)

    @property
    def error_name(self) -> str:
        return "held-out error" if self.is_held_out else "training error"


def outcome_of(context: PlotContext, moment: str) -> Outcome:
    """Raises if there is no such network. The last one of each moment is kept."""
    if not (context.fitted and len(context.data)):
        raise KvisError(context.hint or UNTRAINED)
    model, data, kind = context.fitted.model, context.data, context.viewpoint.own_kernel
    if not model.network(*context.pair):
        if not isinstance(model, Network):
            usual = NO_NETWORK if data.has_coordinates else _NO_CONVNET
            raise KvisError(NO_SPACE if model.is_given else usual)
        if kind == "tangent":
            raise KvisError(_NO_TANGENT)
    network = untrained(context) if moment == "before" else context.fitted
    # Each pair of classes has an f, and so a tangent kernel, of its own.
    classes = context.pair if kind == "tangent" else context.labels
    key = network.model, network.scaler, data, kind, classes, context.held_out.tobytes()
    known, outcome = context.memory.get(f"{moment} svm", (None, None))
    if known != key:
        try:
            outcome = _fit(context, network, classes)
        except KernelOverflow:
            raise KvisError(OVERFLOW) from None
        context.memory[f"{moment} svm"] = key, outcome
    assert isinstance(outcome, Outcome)
    return outcome


def _factors(context: PlotContext, network: Fitted) -> Factors:
    model = network.model
    if context.viewpoint.own_kernel == "tangent":
        return partial(tangent_factors, network_of(context, model))
    return partial(
        last_factors, model if isinstance(model, Network) else network_of(context, model)
    )


def _fit(context: PlotContext, network: Fitted, classes: tuple[int, ...]) -> Outcome:
    data, factors = context.data, _factors(context, network)
    among = np.isin(data.y, classes)
    training, held_out = among & ~context.held_out, among & context.held_out
    if len(np.unique(data.y[training])) < 2:
        raise KvisError(f"The SVM needs training {context.kind} of two of the network's classes.")
    with np.errstate(all="ignore"):
        width = sum(part.size for part in factors(network.scaler(data.X[:1])))
    rows = data.sample(max(2, min(MOST_POINTS, _MOST_CELLS // width)), training)
    firsts = np.unique(data.y[training], return_index=True)[1]  # a sample may miss a rare class
    missed = np.flatnonzero(training)[firsts]
    rows = np.union1d(rows, missed[~np.isin(data.y[missed], data.y[rows])])
    problem = Problem(
        network.scaler(context.inputs(rows)), data.y[rows], data.ids[rows], data.classes
    )
    fitted = Fitted(fit_on_network(factors, problem), network.scaler)
    tested = data.sample(MOST_POINTS, held_out) if held_out.any() else rows
    error = float((fitted.predict(context.inputs(tested)) != data.y[tested]).mean())
    some = data.sample(_MOST_ALIGNED, training)
    gram = fitted.space(*fitted.classifier.labels[:2]).inner(
        context.inputs(some), context.inputs(some)
    )
    note = caption(
        f"fitted on {len(rows):,} of {training.sum():,}" * int(len(rows) < training.sum()),
        f"tested on {len(tested):,} of {held_out.sum():,}" * int(len(tested) < held_out.sum()),
    )
    alignment = label_alignment(context, some, gram)
    return Outcome(fitted, error, bool(held_out.any()), len(tested), alignment, len(rows), note)


def _kernel_name(context: PlotContext) -> str:
    return TITLES[context.viewpoint.own_kernel].lower()


def _lift(context: PlotContext, moment: str) -> Scene:
    try:
        outcome = outcome_of(context, moment)
    except KvisError as error:
        return empty_scene(str(error))
    pair = context.pair[0], context.pair[1]
    viewpoint = replace(context.viewpoint, pair=pair, layer=None, sketch=None)
    memory = dict(context.memory.get(f"{moment} lift", {}))  # an export may be reading the old one
    key = outcome, viewpoint, context.is_draft
    if memory.get("key") == key:  # the untrained network's picture stands still during training
        return cast(Scene, memory["scene"])
    own = replace(context, fitted=outcome.fitted, viewpoint=viewpoint, memory=memory, views=())
    scene = (draw_feature_space if context.data.has_coordinates else draw_image_lift)(own)
    sure = f" ({INTERVAL} {interval_text(outcome.error, outcome.tested)})" * outcome.is_held_out
    figures = f"{outcome.error:.1%} {outcome.error_name}{sure}, {outcome.support:,} support vectors"
    said = caption(figures, f"SVM on the {_kernel_name(context)}", scene.caption)
    scene = replace(scene, caption=said)
    context.memory[f"{moment} lift"] = memory | {"key": key, "scene": scene}
    return scene


def draw_before(context: PlotContext) -> Scene:
    return _lift(context, "before")


def draw_after(context: PlotContext) -> Scene:
    return _lift(context, "after")


def draw_before_and_after(context: PlotContext) -> Grid:
    try:
        both = before, _ = [outcome_of(context, moment) for moment in MOMENTS]
    except KvisError as error:
        return Grid(hint=str(error))
    values = np.array([(each.error, each.support, -each.alignment) for each in both]).T
    texts = [(f"{o.error:.1%}", f"{o.support:,}", f"{o.alignment:.2f}") for o in both]
    intervals = (interval_text(each.error, each.tested) for each in both)
    return Grid(
        caption=caption(
            f"SVM with C = {C:g} on the {_kernel_name(context)}, divided by its mean diagonal",
            context.pair_note * (context.viewpoint.own_kernel == "tangent"),
            before.note,
            f"{INTERVAL}s of the errors: {' and '.join(intervals)}" * before.is_held_out,
        ),
        advice=f"hold out some {context.kind} for a fair test" * (not before.is_held_out),
        rows=(before.error_name.capitalize(), "Support vectors", "Alignment"),
        columns=("before training", "after training"),
        texts=tuple(zip(*texts, strict=True)),
        shades=0.3 * (values < values[:, ::-1]),
        paints=("accent",) * 3,
    )
