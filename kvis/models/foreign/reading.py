"""A fitted estimator as a kvis model, with all the capabilities that it can be shown to have.

An SVM, a linear model or a multilayer perceptron is rebuilt from its fitted attributes, which gives
it a feature space. That copy is used only if it gives what the estimator gives on a sample of the
rows. Anything else is called through its own methods.
"""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.data.scaling import Scaler
from kvis.models.contracts import Classifier, Fact, Model, Problem
from kvis.models.fitted import Fitted
from kvis.models.foreign import linear, opaque
from kvis.models.foreign.calibrated import Calibrated
from kvis.models.foreign.columns import Columns
from kvis.models.foreign.front import Front
from kvis.models.foreign.machines import is_machine, read_machine
from kvis.models.foreign.structure import blamed, is_search, taken_apart, title_of
from kvis.models.multiclass import OneAgainstOne
from kvis.models.nets.model import MlpModel, MlpRegressor

_SAMPLE = 64  # rows
_ROUNDING = 1e-5  # of the scores' size; an estimator may compute in single precision
_LIBSVM_ERROR = 0.01  # its iteration for the probabilities stops within 0.005 / classes
_ACTIVATIONS = {"identity": "linear", "logistic": "sigmoid", "tanh": "tanh", "relu": "relu"}
_LONGEST_CHOICE = 18


def read_estimator(estimator: Any, columns: Columns, problem: Problem, values: Array) -> Fitted:
    """`values` are what the estimator calls each of the problem's classes."""
    call, sample = opaque.Caller(estimator, columns), problem.X[:: 1 + len(problem.X) // _SAMPLE]
    own = labels = np.empty(0, int)
    if problem.task == "classify":
        own = np.asarray(getattr(estimator, "classes_", values[np.unique(problem.y)]))
        labels = _labels(estimator, own, values)
    fitted = _rebuilt(call, problem, labels, sample)
    if fitted is None:
        model: Model
        if problem.task == "classify":
            model = opaque.opaque_classifier(call, own, labels, sample)
        else:
            model = (
                opaque.OpaqueRegressor if problem.task == "regress" else opaque.OpaqueDetector
            )(call)
            model.scores(sample)  # so that an estimator that cannot predict says so now
        fitted = Fitted(model, Scaler.fit("none", sample))
    return replace(fitted, remarks=tuple(_search_facts(estimator)))


def _labels(estimator: Any, own: Array, values: Array) -> Array:
    places = {value: place for place, value in enumerate(values.tolist())}
    if own.ndim != 1 or len(own) < 2 or not set(own.tolist()) <= set(places):
        raise KvisError(
            f"Your {title_of(estimator)} must predict one label for each row, from two or more "
            "classes of y."
        )
    return np.array([places[value] for value in own.tolist()])


def _rebuilt(call: opaque.Caller, problem: Problem, labels: Array, sample: Array) -> Fitted | None:
    final = taken_apart(call.estimator)[1]
    if len(labels) == 2 and len(getattr(final, "calibrated_classifiers_", ())) == 1:
        return _calibrated(call, problem, labels, sample)
    is_known = is_machine(final) or hasattr(final, "coef_") or hasattr(final, "coefs_")
    if not is_known or (np.diff(labels) < 0).any() or getattr(final, "break_ties", False):
        return None
    # Another library may use the same names for something else.
    with suppress(ValueError, TypeError, AttributeError, LookupError):
        if scaler := Front.of(call.estimator, call.columns, problem.X):
            if is_machine(final):
                candidates = [read_machine(final, scaler, problem, labels)]
            else:
                read = _networks if hasattr(final, "coefs_") else _linear_models
                candidates = [Fitted(model, scaler) for model in read(final, problem, labels)]
            return next((one for one in candidates if _agrees(one, call, sample)), None)
    return None


def _calibrated(
    call: opaque.Caller, problem: Problem, labels: Array, sample: Array
) -> Fitted | None:
    steps, final = taken_apart(call.estimator)
    (only,) = final.calibrated_classifiers_
    inner = opaque.Caller(make_pipeline(*steps, only.estimator), call.columns)
    sigmoid = only.calibrators[0]
    if not (hasattr(sigmoid, "a_") and (own := _rebuilt(inner, problem, labels, sample))):
        return None
    fitted = Fitted(Calibrated(own.classifier, -float(sigmoid.a_), -float(sigmoid.b_)), own.scaler)
    return fitted if _agrees(fitted, call, sample) else None


def _linear_models(final: Any, problem: Problem, labels: Array) -> list[Model]:
    weights = np.atleast_2d(np.array(final.coef_, float))
    if problem.task == "novelty":
        return [linear.LinearDetector(weights, -np.ravel(final.offset_))]
    biases = np.zeros(len(weights)) + np.ravel(getattr(final, "intercept_", 0))
    if problem.task == "regress":
        return [linear.LinearRegressor(weights, biases)]
    kind = linear.LinearClassifier
    if len(labels) == 2:
        weights, biases = _for_two(weights), _for_two(biases)
        kind = linear.LinearWithMargins if "hinge" in str(getattr(final, "loss", "")) else kind
    links = ("softmax", "sigmoids") if hasattr(final, "predict_proba") else ("",)
    return [kind(weights, biases, labels, link) for link in links]


def _networks(final: Any, problem: Problem, labels: Array) -> list[Model]:
    weights = [np.array(layer, float).T for layer in final.coefs_]
    biases = [np.array(layer, float) for layer in final.intercepts_]
    if len(labels) == 2:
        weights[-1], biases[-1] = _for_two(weights[-1]), _for_two(biases[-1])
    if len(weights) == 1:  # it has no hidden layer
        plain = linear.LinearClassifier(weights[0], biases[0], labels, "softmax")
        return [plain if len(labels) else linear.LinearRegressor(weights[0], biases[0])]
    parts = tuple(weights), tuple(biases), _ACTIVATIONS[final.activation]
    return [MlpModel(*parts, labels=labels) if len(labels) else MlpRegressor(*parts)]


def _for_two(one: Array) -> Array:
    """From the one row that gives f to a row for each of two classes."""
    return np.concatenate([np.zeros_like(one), one])


def _agrees(fitted: Fitted, call: opaque.Caller, sample: Array) -> bool:
    model, scores = fitted.model, fitted.scores(sample)
    if not isinstance(model, Classifier):
        method = "predict" if model.task == "regress" else "decision_function"
        return _is_close(scores, call(method, sample).T)
    if hasattr(call.estimator, "predict_proba"):
        own, error = model.probabilities(scores), _ROUNDING
        error = _LIBSVM_ERROR if isinstance(model, OneAgainstOne) else error
        if own is None or not _is_close(own, call("predict_proba", sample).T, error):
            return False
    if not hasattr(call.estimator, "decision_function"):
        return hasattr(call.estimator, "predict_proba")
    if len(model.labels) == 2:
        scores = model.between(scores, *model.labels)[None]
    elif isinstance(model, OneAgainstOne):
        by_pair = copy(taken_apart(call.estimator)[1])
        by_pair.decision_function_shape = "ovo"
        inputs = call.columns(sample)
        with blamed(call.estimator, "in decision_function", call.columns):
            for step in taken_apart(call.estimator)[0]:
                inputs = step.transform(inputs)
            return _is_close(scores, -by_pair.decision_function(inputs).T)
    return _is_close(scores, call("decision_function", sample).T)


def _is_close(own: Array, theirs: Array, error: float = _ROUNDING) -> bool:
    size = float(np.abs(theirs).max())
    return own.shape == theirs.shape and bool(np.abs(own - theirs).max() <= error * size + 1e-12)


def _search_facts(estimator: Any) -> Iterator[Fact]:
    searches = (part for part in (estimator, *dict(getattr(estimator, "steps", ())).values()))
    for search in (part for part in searches if is_search(part)):
        for path, value in getattr(search, "best_params_", {}).items():
            text = f"{value:.4g}" if isinstance(value, float) else " ".join(str(value).split())
            text = text if len(text) <= _LONGEST_CHOICE else text[: _LONGEST_CHOICE - 1] + "…"
            help = f"What {type(search).__name__} chose for {path}."
            yield Fact(path, f"Best {path.rpartition('__')[2]}", None, help, text=text)
        if hasattr(search, "best_score_"):
            help = "The search's own best_score_. It is hopeful, as the best of many was picked."
            yield Fact("best_score", "Search's score", float(search.best_score_), help)
