"""The numbers behind the views, as tables to copy or save. To add one, list it in NUMBERS."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.data.dataset import POINT_FORMS
from kvis.data.images.imageset import ImageSet
from kvis.data.tables.delimited import Cell
from kvis.features import MAPS
from kvis.kernels import ExplicitMap
from kvis.models.fitted import Fitted
from kvis.plots.calibration import BINS, Calibration, draw_calibration
from kvis.plots.comparison import compared, described, figures_of
from kvis.plots.context import PlotContext
from kvis.plots.feature_space import lift_of
from kvis.plots.games import policy_of
from kvis.plots.metrics import CLASS_SCORES
from kvis.plots.rows.reasons import Reasons, row_to_explain
from kvis.plots.theory.dual import Dual, alpha_columns, why_no_dual
from kvis.plots.theory.probe import NO_SUM, Terms
from kvis.project import (
    column_numbers,
    kernel_numbers,
    novelty_numbers,
    own_kernel_numbers,
    study_numbers,
    value_numbers,
    wide_numbers,
)
from kvis.project.point_rows import Rows, by_point, of_columns, with_ids
from kvis.project.study_numbers import finding_of
from kvis.project.trials import trial_numbers
from kvis.studies.approximation import MEASURES
from kvis.studies.cover import Cover, counted_share
from kvis.studies.tuning import TuningMap

MOST_GRAM_POINTS = 2000


@dataclass(frozen=True)
class Numbers:
    title: str
    rows: Callable[[PlotContext, Fitted], Rows]
    takes: tuple[str, ...] = ("points",)


def _results(context: PlotContext, fitted: Fitted) -> Rows:
    return [["figure", "value"], *figures_of(context).items()]


def _comparison(context: PlotContext, fitted: Fitted) -> Rows:
    pinned = context.pinned
    if not pinned or not pinned.fitted or pinned.lagging:
        raise KvisError("There is no pinned model for these points.")
    rows = ([name, *values] for name, values in compared(context).items())
    return [["figure", described(context, pinned), f"pinned: {described(pinned, context)}"], *rows]


def _slacks(context: PlotContext, fitted: Fitted) -> Rows:
    if why := why_no_dual(context):
        raise KvisError(why)
    return of_columns(alpha_columns(context, Dual.of(context)))


def _terms(context: PlotContext, fitted: Fitted) -> Rows:
    if not context.expansion:
        raise KvisError(NO_SUM)
    terms = Terms.of(context)
    values = np.column_stack([terms.c, terms.k, terms.values])
    table = by_point(context, terms.rows, (terms.coefficient[0], "k", "term"), values)
    return [*table, ["−b", "", None, None, -terms.bias], ["f(x)", "", None, None, terms.f]]


def _reasons(context: PlotContext, fitted: Fitted) -> Rows:
    """The row, its neighbours, and every term of its score."""
    data, reasons = context.data, Reasons.of(context, row_to_explain(context)[0])
    near, terms, none = reasons.neighbours, reasons.terms, [None] * 3

    def named(role: str, row: int) -> list[Cell]:
        target = context.task.target_column(data, np.array([row]))[1][0]
        return [role, data.row_name(row), target] if row >= 0 else [role, "", ""]

    label = context.task.target_column(data, near.rows)[0]
    table: Rows = [["role", "row", label, "distance", fitted.model.coefficient[0], "k", "term"]]
    table.append([*named("explained", reasons.row), 0, *none])
    for row, distance in zip(near.rows.tolist(), near.distances.tolist(), strict=True):
        table.append([*named("neighbour", row), distance, *none])
    if linear := reasons.column_terms:
        parts = zip(linear.columns.tolist(), linear.values.tolist(), strict=True)
        table += [["column", data.schema.inputs[n].name, "", *none, value] for n, value in parts]
        table.append(["average row", "", "", *none, linear.average])
        table.append(["f(x)", "", "", *none, linear.average + float(linear.values.sum())])
    elif terms:
        numbers = np.column_stack([terms.c, terms.k, terms.values]).tolist()
        pairs = zip(terms.rows.tolist(), numbers, strict=True)
        table += [[*named("term", row), None, *values] for row, values in pairs]
        table += [["−b", "", "", *none, -terms.bias], ["f(x)", "", "", *none, terms.f]]
    return table


def _spectrum(context: PlotContext, fitted: Fitted) -> Rows:
    return [["rank", "eigenvalue"], *enumerate(context.gram[2].eigenvalues.tolist(), 1)]


def _tuning(context: PlotContext, fitted: Fitted) -> Rows:
    found = TuningMap.of(finding_of(context, "tuning").arrays)
    steps, gammas = found.steps.tolist(), found.gammas.tolist() or [None]
    rows = (
        [steps[i], gammas[j], float(score), int(found.capped[i, j])]
        for (i, j), score in np.ndenumerate(found.scores)
        if np.isfinite(score)
    )
    return [[found.key, "gamma", f"cross-validated {context.task.metric_name}", "cut short"], *rows]


def _cover(context: PlotContext, fitted: Fitted) -> Rows:
    finding, titles = finding_of(context, "cover"), ("points", "trials", "separable")
    assert isinstance(finding.study, Cover)
    counts = zip(*(finding.arrays[title].tolist() for title in titles), strict=True)
    rows = ([*row, counted_share(row[0], finding.study.freedom)] for row in counts)
    return [[*titles, "counted share"], *rows]


def _approximation(context: PlotContext, fitted: Fitted) -> Rows:
    found = finding_of(context, "approximation").arrays
    rows = (
        [name, count, *values]
        for name, measured in zip(MAPS, found["measured"].tolist(), strict=True)
        for count, values in zip(found["features"].tolist(), measured, strict=True)
    )
    return [["map", "features", *MEASURES], ["exact", None, *found["exact"].tolist()], *rows]


def _points(context: PlotContext, fitted: Fitted) -> Rows:
    data, model = context.data, fitted.classifier
    scores = context.scores_of(np.arange(len(data)))
    winners, leads = fitted.decide(scores)
    two = len(model.labels) == 2
    count = len(data.features) if data.has_coordinates else 0
    f = model.between(scores, *model.labels) if two else leads
    values = np.column_stack([data.X[:, :count], context.held_out, f])
    titles = *data.features[:count], "held out", "f(x)" if two else "lead"
    table = by_point(context, np.arange(len(data)), titles, values)
    table = with_ids(context, np.arange(len(data)), table)
    verdicts = ["predicted", *(data.classes[winner] for winner in winners)]
    columns = [verdicts, ["file", *data.names]] if isinstance(data, ImageSet) else [verdicts]
    return [[*row, *more] for row, *more in zip(table, *columns, strict=True)]


def _alphas(context: PlotContext, fitted: Fitted) -> Rows:
    data, model = context.data, fitted.classifier
    alphas = model.alphas()
    if alphas is None:
        raise KvisError("Only a kernel machine has α.")
    rows = np.searchsorted(data.ids, model.support_keys)
    titles = [f"α against {data.classes[label]}" for label in model.labels]
    if len(titles) == 2:
        titles, alphas = ["α"], np.nansum(alphas, axis=1, keepdims=True)
    order = np.argsort(rows)
    values = np.hstack([data.X[rows], alphas])[order]
    return by_point(context, rows[order], (*data.features, *titles), values)


def _gram(context: PlotContext, fitted: Fitted) -> Rows:
    rows = np.flatnonzero(~context.held_out)
    if len(rows) > MOST_GRAM_POINTS:
        raise KvisError(f"The Gram matrix is written for at most {MOST_GRAM_POINTS:,} points.")
    X = context.inputs(rows)
    gram = fitted.space(*context.labels[:2]).inner(X, X)
    return by_point(context, rows, map(str, rows + 1), gram)


def _lifted(context: PlotContext, fitted: Fitted) -> Rows:
    if context.expansion and isinstance(kernel := context.expansion.kernel, ExplicitMap):
        lifted = kernel.lift(fitted.scaler(context.data.X))
        return by_point(context, np.arange(len(lifted)), kernel.axes, lifted)
    projection, _, axes = lift_of(context, fitted)
    return by_point(context, np.arange(len(context.data)), axes, projection(context.inputs()))


def _weights(context: PlotContext, fitted: Fitted) -> Rows:
    data = context.data
    scaled = fitted.scaler.is_affine and not fitted.scaler.is_identity
    inputs = tuple(f"{name} (scaled)" if scaled else name for name in context.input_names)
    weights = fitted.model.named_weights(inputs, data.classes)
    if not weights:
        raise KvisError("Only the linear kernel and networks have explicit weights; see α.")
    return [["from", "to", "weight"], *weights]


def _curves(context: PlotContext, fitted: Fitted) -> Rows:
    metric = context.task.metric_name
    titles = [f"{p} {what}" for p in ("training", "held-out") for what in (metric, "loss")]
    header = [context.curves.step_name, "dual objective", *titles]
    table: Rows = [header, *((r.step, r.dual, *r.numbers[2:]) for r in context.curves.readings)]
    if fitted.model.objective is None:
        return [[step, *scores] for step, _, *scores in table]
    return table


def _by_class(context: PlotContext, titles: Iterable[str], values: Array) -> Rows:
    names = (context.data.classes[label] for label in context.metrics.labels)
    rows = zip(names, values.tolist(), strict=True)
    return [["true class", *titles], *([name, *row] for name, row in rows)]


def _confusion(context: PlotContext, fitted: Fitted) -> Rows:
    titles = (f"predicted {context.data.classes[label]}" for label in context.metrics.labels)
    return _by_class(context, titles, context.metrics.confusion)


def _class_scores(context: PlotContext, fitted: Fitted) -> Rows:
    values = np.column_stack([context.metrics.class_scores, context.metrics.confusion.sum(axis=1)])
    return _by_class(context, (*CLASS_SCORES, "points"), values)


def _roc(context: PlotContext, fitted: Fitted) -> Rows:
    curves = context.metrics.rocs.items()
    rows = ([context.data.classes[c], *place] for c, curve in curves for place in curve.tolist())
    return [["class", "false positive rate", "true positive rate"], *rows]


def _precision_recall(context: PlotContext, fitted: Fitted) -> Rows:
    curves = context.metrics.precision_recalls.items()
    rows = ([context.data.classes[c], *place] for c, curve in curves for place in curve.tolist())
    return [["class", "recall", "precision"], *rows]


def _calibration(context: PlotContext, fitted: Fitted) -> Rows:
    if not (found := Calibration.of(context.metrics)):
        raise KvisError(draw_calibration(context).hint)
    bins = enumerate(
        zip(found.counts.tolist(), found.predicted.tolist(), found.observed.tolist(), strict=True)
    )
    rows = ([index / BINS, (index + 1) / BINS, *values] for index, values in bins if values[0])
    return [["from", "to", "points", "mean probability", "share that came true"], *rows]


def _game_curves(context: PlotContext, fitted: Fitted) -> Rows:
    history = context.curves.history or policy_of(context).history
    checks, titles = dict(history.checks.tolist()), ("return", "loss", "highest Q", "random")
    rows = (
        [int(move), *(None if np.isnan(value) else value for value in values), checks.get(move)]
        for move, *values in history.readings.tolist()
    )
    return [["move", *titles, "greedy return"], *rows]


def _test_episodes(context: PlotContext, fitted: Fitted) -> Rows:
    if not len(returns := policy_of(context).test_returns):
        raise KvisError("The network is tested when its training ends.")
    return [["episode", "return"], *enumerate(returns.tolist(), 1)]


def _own_episodes(context: PlotContext, fitted: Fitted) -> Rows:
    return [["episode", "return"], *enumerate(context.viewpoint.scores, 1)]


_BOTH, _ALL = ("points", "images"), ("points", "images", "games")
_VALUES, _POINTS = ("values",), POINT_FORMS
_ODD_POINTS, _ODD = ("unlabelled points",), ("unlabelled points", "unlabelled images")
NUMBERS = (
    Numbers("Ranking by oddness", novelty_numbers.ranking, _ODD),
    Numbers("Points and predictions", _points, _BOTH),
    Numbers("Points and predictions", value_numbers.predictions, _VALUES),
    Numbers("Support vectors and α", _alphas),
    Numbers("Support vectors and α", value_numbers.coefficients, _VALUES),
    Numbers("Weights", _weights, _POINTS),
    Numbers("Permutation importance", column_numbers.importance, ("points", *_VALUES)),
    Numbers("Partial dependence", column_numbers.dependence, _POINTS),
    Numbers("Linear weights", column_numbers.weights, _POINTS),
    Numbers("Component loadings", column_numbers.loadings, _POINTS),
    Numbers("Gram matrix", _gram, _POINTS),
    Numbers("Lifted coordinates", _lifted),
    Numbers("Lifted coordinates", value_numbers.lifted, _VALUES),
    Numbers("Lifted coordinates", novelty_numbers.lifted, _ODD_POINTS),
    Numbers("Learning curves", _curves, (*_BOTH, *_VALUES, *_ODD)),
    Numbers("Learning curves", _game_curves, ("games",)),
    Numbers("Test episodes", _test_episodes, ("games",)),
    Numbers("Your episodes", _own_episodes, ("games",)),
    Numbers("Confusion matrix", _confusion, _BOTH),
    Numbers("Scores by class", _class_scores, _BOTH),
    Numbers("ROC curves", _roc, _BOTH),
    Numbers("Precision and recall", _precision_recall, _BOTH),
    Numbers("Calibration", _calibration, _BOTH),
    Numbers("Figures of the model", _results, (*_ALL, *_VALUES, *_ODD)),
    Numbers("α, slack and role", _slacks),
    Numbers("α, slack and role", value_numbers.slacks, _VALUES),
    Numbers("α, slack and role", novelty_numbers.slacks, _ODD_POINTS),
    Numbers("Why this row", _reasons, _POINTS),
    Numbers("Probe", _terms, _POINTS),
    Numbers("Gram spectrum", _spectrum, _POINTS),
    Numbers("The race", wide_numbers.race, ("points", *_VALUES)),
    Numbers("Spectral bias", wide_numbers.spectral_bias, ("points", *_VALUES)),
    Numbers("Random networks", kernel_numbers.random_networks, _VALUES),
    Numbers("Histograms of random networks", kernel_numbers.histograms, _VALUES),
    Numbers("Learned metric", kernel_numbers.metric, ("points", "values")),
    Numbers("Own kernels", own_kernel_numbers.kernels, ("points", "values")),
    Numbers("Kernel curves", own_kernel_numbers.curves, ("points", "values")),
    Numbers("Before and after", own_kernel_numbers.before_and_after, _BOTH),
    Numbers("Choosing C and γ", _tuning),
    Numbers("Tuning", _tuning, _VALUES),
    Numbers("Approximating the kernel", _approximation),
    Numbers("Cover’s theorem", _cover),
    Numbers("Bias and variance", study_numbers.bias_variance, ("points", "values")),
    Numbers("Error against data", study_numbers.more_data, ("points", "values")),
    Numbers("Double descent", study_numbers.double_descent, ("points", "values")),
    Numbers("Suspect labels", study_numbers.suspects, (*_BOTH, *_VALUES)),
    Numbers("Compare models", trial_numbers, (*_BOTH, *_VALUES)),
    Numbers("Comparison", _comparison, _POINTS),
)
