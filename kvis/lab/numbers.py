"""The numbers behind the views, as tables to copy or save. A new one is an entry in NUMBERS."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.data.images.imageset import ImageSet
from kvis.data.tables.writing import Cell
from kvis.features import MAPS
from kvis.kernels import ExplicitMap
from kvis.models.fitted import Fitted
from kvis.plots.comparison import compared, described, figures_of
from kvis.plots.exam import CLASS_SCORES
from kvis.plots.feature_space import lift_of
from kvis.plots.findings.common import is_stale
from kvis.plots.games.common import policy_of
from kvis.plots.subject import Subject
from kvis.plots.theory.alphas import alpha_columns
from kvis.plots.theory.dual import Dual, why_no_dual
from kvis.plots.theory.probe import NO_SUM, Terms
from kvis.studies.approximation import MEASURES
from kvis.studies.base import Finding
from kvis.studies.cover import Cover, counted_share

MOST_GRAM_POINTS = 2000
Rows = list[Sequence[Cell]]  # the first is the header


@dataclass(frozen=True)
class Numbers:
    title: str
    rows: Callable[[Subject, Fitted], Rows]
    takes: tuple[str, ...] = ("points",)


def _by_point(subject: Subject, rows: Array, titles: Iterable[str], values: Array) -> Rows:
    """Points are numbered as in the table of points."""
    names = [subject.data.classes[label] for label in subject.data.y[rows]]
    lines = zip((rows + 1).tolist(), names, values.tolist(), strict=True)
    return [["point", "class", *titles], *([number, name, *row] for number, name, row in lines)]


def _results(subject: Subject, fitted: Fitted) -> Rows:
    return [["figure", "value"], *figures_of(subject).items()]


def _comparison(subject: Subject, fitted: Fitted) -> Rows:
    pinned = subject.pinned
    if not pinned or not pinned.fitted or pinned.lagging:
        raise KvisError("There is no pinned model for these points.")
    rows = ([name, *values] for name, values in compared(subject).items())
    return [["figure", described(subject, pinned), f"pinned: {described(pinned, subject)}"], *rows]


def _slacks(subject: Subject, fitted: Fitted) -> Rows:
    if why := why_no_dual(subject):
        raise KvisError(why)
    columns = alpha_columns(subject, Dual.of(subject))
    return [[*columns], *zip(*(values.tolist() for values in columns.values()), strict=True)]


def _terms(subject: Subject, fitted: Fitted) -> Rows:
    if not subject.expansion:
        raise KvisError(NO_SUM)
    terms = Terms.of(subject)
    values = np.column_stack([terms.c, terms.k, terms.values])
    table = _by_point(subject, terms.rows, ("α·y", "k", "term"), values)
    return [*table, ["−b", "", None, None, -terms.bias], ["f(x)", "", None, None, terms.f]]


def _spectrum(subject: Subject, fitted: Fitted) -> Rows:
    return [["rank", "eigenvalue"], *enumerate(subject.gram[2].eigenvalues.tolist(), 1)]


def _found(subject: Subject, name: str) -> Finding:
    finding = subject.findings.get(name)
    if finding is None or is_stale(subject, finding):
        raise KvisError("This study has not been run on these points. Open it in View ▸ Studies.")
    return finding


def _tuning(subject: Subject, fitted: Fitted) -> Rows:
    found = _found(subject, "tuning").arrays
    prices, gammas = found["C"].tolist(), found["gamma"].tolist() or [None]
    rows = (
        [prices[i], gammas[j], float(accuracy), int(found["capped"][i, j])]
        for (i, j), accuracy in np.ndenumerate(found["accuracy"])
        if np.isfinite(accuracy)
    )
    return [["C", "gamma", "cross-validated accuracy", "cut short"], *rows]


def _cover(subject: Subject, fitted: Fitted) -> Rows:
    finding, titles = _found(subject, "cover"), ("points", "trials", "separable")
    assert isinstance(finding.study, Cover)
    counts = zip(*(finding.arrays[title].tolist() for title in titles), strict=True)
    rows = ([*row, counted_share(row[0], finding.study.freedom)] for row in counts)
    return [[*titles, "counted share"], *rows]


def _approximation(subject: Subject, fitted: Fitted) -> Rows:
    found = _found(subject, "approximation").arrays
    rows = (
        [name, count, *values]
        for name, measured in zip(MAPS, found["measured"].tolist(), strict=True)
        for count, values in zip(found["features"].tolist(), measured, strict=True)
    )
    return [["map", "features", *MEASURES], ["exact", None, *found["exact"].tolist()], *rows]


def _points(subject: Subject, fitted: Fitted) -> Rows:
    data, model = subject.data, fitted.model
    scores = subject.scores_of(np.arange(len(data)))
    winners, leads = model.decide(scores)
    two = len(model.labels) == 2
    count = len(data.features) if subject.kind == "points" else 0
    f = model.between(scores, *model.labels) if two else leads
    values = np.column_stack([data.X[:, :count], subject.held_out, f])
    titles = *data.features[:count], "held out", "f(x)" if two else "lead"
    table = _by_point(subject, np.arange(len(data)), titles, values)
    verdicts = ["predicted", *(data.classes[winner] for winner in winners)]
    columns = [verdicts, ["file", *data.names]] if isinstance(data, ImageSet) else [verdicts]
    return [[*row, *more] for row, *more in zip(table, *columns, strict=True)]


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
    if subject.expansion and isinstance(kernel := subject.expansion.kernel, ExplicitMap):
        lifted = kernel.lift(fitted.scaler(subject.data.X))
        return _by_point(subject, np.arange(len(lifted)), kernel.axes, lifted)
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
    if subject.kind == "games":
        return _game_curves(subject)
    titles = [
        f"{part} {what}" for part in ("training", "held-out") for what in ("accuracy", "loss")
    ]
    header = [subject.curves.step_name, "dual objective", *titles]
    table: Rows = [header, *(reading.numbers for reading in subject.curves.readings)]
    if fitted.model.objective is None:
        return [[step, *scores] for step, _, *scores in table]
    return table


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


def _game_curves(subject: Subject) -> Rows:
    history = subject.curves.history or policy_of(subject).history
    checks, titles = dict(history.checks.tolist()), ("return", "loss", "highest Q", "ε")
    rows = (
        [int(move), *(None if np.isnan(value) else value for value in values), checks.get(move)]
        for move, *values in history.readings.tolist()
    )
    return [["move", *titles, "greedy return"], *rows]


def _test_episodes(subject: Subject, fitted: Fitted) -> Rows:
    if not len(returns := policy_of(subject).test_returns):
        raise KvisError("The network is tested when its training ends.")
    return [["episode", "return"], *enumerate(returns.tolist(), 1)]


def _own_episodes(subject: Subject, fitted: Fitted) -> Rows:
    return [["episode", "return"], *enumerate(subject.viewpoint.scores, 1)]


_BOTH, _ALL = ("points", "images"), ("points", "images", "games")
NUMBERS = (
    Numbers("Points and predictions", _points, _BOTH),
    Numbers("Support vectors and α", _alphas),
    Numbers("Weights", _weights),
    Numbers("Gram matrix", _gram),
    Numbers("Lifted coordinates", _lifted),
    Numbers("Learning curves", _curves, _ALL),
    Numbers("Test episodes", _test_episodes, ("games",)),
    Numbers("Your episodes", _own_episodes, ("games",)),
    Numbers("Confusion matrix", _confusion, _BOTH),
    Numbers("Scores by class", _class_scores, _BOTH),
    Numbers("ROC curves", _roc, _BOTH),
    Numbers("Figures of the model", _results, _ALL),
    Numbers("α, slack and role", _slacks),
    Numbers("Probe", _terms),
    Numbers("Gram spectrum", _spectrum),
    Numbers("Choosing C and γ", _tuning),
    Numbers("Approximating the kernel", _approximation),
    Numbers("Cover’s theorem", _cover),
    Numbers("Comparison", _comparison),
)
