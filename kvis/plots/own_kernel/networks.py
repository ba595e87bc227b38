"""What these views share: the network on show, the one that it began as, and their points."""

from dataclasses import replace
from time import perf_counter

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.steps import check_cancelled
from kvis.data.images.imageset import ImageSet
from kvis.models.contracts import Classifier, Model, Problem
from kvis.models.fitted import Fitted
from kvis.models.nets.model import MlpRegressor
from kvis.models.nets.tangent import DenseNetwork, alignment
from kvis.models.svm.settings import spread_of
from kvis.plots.context import PlotContext

NO_NETWORK = "This model is not a network. Choose the multilayer perceptron in the Model menu."
NO_TANGENT = (
    "The tangent kernel is drawn for a module of two or more dense layers, with or without norms "
    "and skips. For any other there is kvis.tangent_kernel."
)
NO_START = "kvis gets your model only once it is trained, and does not know what it was before."
OVERFLOW = "The network's kernel overflows on these points. Scale the data, or lower the rate."
TITLES = {"tangent": "Tangent kernel", "last": "Last layer’s kernel"}
_MOST_ROWS = 100
_SLICE = 0.02  # seconds between two chances to cancel


def why_no_network(context: PlotContext) -> str:
    """Empty if the model on show is a network of dense layers."""
    if not context.fitted:
        return context.hint or NO_NETWORK
    model = context.fitted.model
    return "" if model.network(*context.pair) else NO_TANGENT if model.is_given else NO_NETWORK


def network_of(context: PlotContext, model: Model) -> DenseNetwork:
    """As it is trained: the perceptron learns standardised values, whatever units it gives."""
    network = model.network(*context.pair)
    assert network
    if context.is_foreign or not isinstance(model, MlpRegressor):
        return network
    head = network.weights[-1] / _spread(context)
    return replace(network, weights=(*network.weights[:-1], head))


def _spread(context: PlotContext) -> float:
    is_regression = context.data.task == "regress"
    return spread_of(context.data.targets[~context.held_out]) if is_regression else 1.0


def gram_rows(context: PlotContext) -> Array:
    """Some training rows of the two classes in question, by class and then round their middle.

    A network's kernel depends mostly on the angle, so this order makes its Gram matrix smooth.
    """
    data = context.data
    among = ~context.held_out & (np.isin(data.y, context.pair) if context.pair else True)
    rows = data.sample(_MOST_ROWS, among)
    x, y = (context.plane.flatten(data.X[rows]) - context.around_data(0).middle).T
    return rows[np.lexsort((x if context.plane.is_line else np.arctan2(y, x), data.y[rows]))]


def rows_note(context: PlotContext, rows: Array) -> str:
    training = int((~context.held_out).sum())
    of_all = f" of {training:,}" if len(rows) < training else ""
    return f"{len(rows):,}{of_all} {context.training_word} {context.kind}"


def label_alignment(context: PlotContext, rows: Array, gram: Array) -> float:
    """CKA(K, yyᵀ). For classes, yyᵀ is 1 for two points of one class, and otherwise 0."""
    y = context.data.targets[rows]
    if context.data.task == "regress":
        y = (y - y.mean()) / spread_of(y)
    return alignment(gram, np.equal.outer(y, y) * 1.0 if context.pair else np.outer(y, y))


def knows_the_classes(context: PlotContext, model: Model) -> bool:
    """An earlier network may lack a class that was added since."""
    return not isinstance(model, Classifier) or tuple(model.labels.tolist()) == context.labels


def untrained(context: PlotContext) -> Fitted:
    """The timeline's first frame. A project keeps none, so its start is drawn from the seed."""
    assert context.fitted
    if context.fitted.is_given or context.is_foreign:
        raise KvisError(NO_START)
    frames = context.curves.frames
    if frames and frames[0][0] == 0 and knows_the_classes(context, frames[0][1].model):
        return frames[0][1]
    source, data = context.curves.source or context.study_input, context.data
    assert source
    key = source.model, source.seed, context.labels, data.X.shape[1], _spread(context)
    known, model = context.memory.get("untrained", (None, None))
    if known != key:
        run = source.model.start(_problem(context, source.seed), "cpu")
        while not run.ready:
            check_cancelled()
            run.advance(0, perf_counter() + _SLICE)
        model = run.freeze()
        context.memory["untrained"] = key, model
    return Fitted(model, context.fitted.scaler)


def _problem(context: PlotContext, seed: int) -> Problem:
    """First weights do not depend on the images, so one for each class will do."""
    assert context.fitted
    data, images = context.data, None
    rows = np.flatnonzero(~context.held_out)
    y = data.targets[rows]
    if isinstance(data, ImageSet):
        rows, y = np.zeros(len(context.labels), dtype=int), np.array(context.labels)
        images = data.batch(rows)
    X, keys = context.fitted.scaler(data.X[rows]), np.arange(len(rows))
    return Problem(X, y, keys, data.classes, seed, images, task=data.task)
