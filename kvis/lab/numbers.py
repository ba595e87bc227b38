"""The numbers behind the views, as tables to copy or save. A new one is an entry in NUMBERS."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.data.tables.writing import Cell
from kvis.models.fitted import Fitted
from kvis.plots.exam import CLASS_SCORES
from kvis.plots.feature_space import lift_of
from kvis.plots.subject import Subject

MOST_GRAM_POINTS = 2000
Rows = list[Sequence[Cell]]  # the first is the header


@dataclass(frozen=True)
class Numbers:
    title: str
    rows: Callable[[Subject, Fitted], Rows]


def _by_point(subject: Subject, rows: Array, titles: Iterable[str], values: Array) -> Rows:
    """Points are numbered as in the table of points."""
    names = [subject.data.classes[label] for label in subject.data.y[rows]]
    lines = zip((rows + 1).tolist(), names, values.tolist(), strict=True)
    return [["point", "class", *titles], *([number, name, *row] for number, name, row in lines)]


def _results(subject: Subject, fitted: Fitted) -> Rows:
    return [["figure", "value"], *([fact.label, fact.value] for fact in fitted.model.facts())]


def _points(subject: Subject, fitted: Fitted) -> Rows:
    data, model = subject.data, fitted.model
    scores = fitted.scores(data.X)
    winners, leads = model.decide(scores)
    two = len(model.labels) == 2
    values = np.column_stack(
        [data.X, subject.held_out, model.between(scores, *model.labels) if two else leads]
    )
    titles = *data.features, "held out", "f(x)" if two else "lead"
    table = _by_point(subject, np.arange(len(data)), titles, values)
    verdicts = ["predicted", *(data.classes[winner] for winner in winners)]
    return [[*row, verdict] for row, verdict in zip(table, verdicts, strict=True)]


def _alphas(subject: Subject, fitted: Fitted) -> Rows:
    data, model = subject.data, fitted.model
    alphas = model.alphas()
    if alphas is None:
        raise KvisError("Only a kernel machine has α.")
    rows = np.searchsorted(data.ids, model.support_keys)
    titles = [f"α against {data.classes[label]}" for label in model.labels]
    if len(titles) == 2:
        titles, alphas = ["α"], np.nansum(alphas, axis=1, keepdims=True)
    order = np.argsort(rows)
    values = np.hstack([data.X[rows], alphas])[order]
    return _by_point(subject, rows[order], (*data.features, *titles), values)


def _gram(subject: Subject, fitted: Fitted) -> Rows:
    rows = np.flatnonzero(~subject.held_out)
    if len(rows) > MOST_GRAM_POINTS:
        raise KvisError(f"The Gram matrix is written for at most {MOST_GRAM_POINTS:,} points.")
    X = subject.data.X[rows]
    gram = fitted.space(*fitted.model.labels[:2]).inner(X, X)
    return _by_point(subject, rows, map(str, rows + 1), gram)


def _lifted(subject: Subject, fitted: Fitted) -> Rows:
    projection, _, axes = lift_of(subject, fitted)
    return _by_point(subject, np.arange(len(subject.data)), axes, projection(subject.data.X))


def _weights(subject: Subject, fitted: Fitted) -> Rows:
    data = subject.data
    scaled = (fitted.scaler.centre != 0).any() or (fitted.scaler.spread != 1).any()
    inputs = tuple(f"{name} (scaled)" if scaled else name for name in data.features)
    weights = fitted.model.named_weights(inputs, data.classes)
    if not weights:
        raise KvisError("Only the linear kernel and networks have explicit weights; see α.")
    return [["from", "to", "weight"], *weights]


def _curves(subject: Subject, fitted: Fitted) -> Rows:
    titles = [
        f"{part} {what}" for part in ("training", "held-out") for what in ("accuracy", "loss")
    ]
    header = [subject.curves.step_name, "dual objective", *titles]
    return [header, *(reading.numbers for reading in subject.curves.readings)]


def _by_class(subject: Subject, titles: Iterable[str], values: Array) -> Rows:
    names = (subject.data.classes[label] for label in subject.exam.labels)
    rows = zip(names, values.tolist(), strict=True)
    return [["true class", *titles], *([name, *row] for name, row in rows)]


def _confusion(subject: Subject, fitted: Fitted) -> Rows:
    titles = (f"predicted {subject.data.classes[label]}" for label in subject.exam.labels)
    return _by_class(subject, titles, subject.exam.confusion)


def _class_scores(subject: Subject, fitted: Fitted) -> Rows:
    values = np.column_stack([subject.exam.class_scores, subject.exam.confusion.sum(axis=1)])
    return _by_class(subject, (*CLASS_SCORES, "points"), values)


def _roc(subject: Subject, fitted: Fitted) -> Rows:
    curves = subject.exam.rocs.items()
    rows = ([subject.data.classes[c], *place] for c, curve in curves for place in curve.tolist())
    return [["class", "false positive rate", "true positive rate"], *rows]


NUMBERS = (
    Numbers("Points and predictions", _points),
    Numbers("Support vectors and α", _alphas),
    Numbers("Weights", _weights),
    Numbers("Gram matrix", _gram),
    Numbers("Lifted coordinates", _lifted),
    Numbers("Learning curves", _curves),
    Numbers("Confusion matrix", _confusion),
    Numbers("Scores by class", _class_scores),
    Numbers("ROC curves", _roc),
    Numbers("Figures of the model", _results),
)
