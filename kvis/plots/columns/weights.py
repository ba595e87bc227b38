"""The weights of any model that is linear in the columns. They are read off its answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.plots.categories import Categories
from kvis.plots.columns.bars import MOST_ROWS, Bars, aligned, chart_of, feature_rows, lay_out_bars
from kvis.plots.context import PlotContext
from kvis.plots.items import Drawing
from kvis.plots.marks import LegendEntry
from kvis.plots.text import caption, figure, shortened
from kvis.plots.threshold import probability_at

NOT_LINEAR = (
    "This model is not linear in the columns, so it has no weight for each. "
    "Choose a linear model or kernel, or see Permutation importance."
)
_CHECKED = 64  # training rows, and as many made-up ones
_TOLERANCE = 1e-4  # as a share of f's range; a network computes in single precision
_LEAST_CHANCE = 1e-10
_MOST_CELLS = 4_000_000  # of the training rows that the ranges and deviations are taken from


@dataclass(frozen=True, eq=False)
class LinearWeights:
    """f(x) = w · x + intercept, in the data's own units. Each array has the shape (features,).

    A row has exactly one category of a text column, so only the differences between their weights
    count. The commonest is the reference, whose weight is 0.
    """

    w: Array
    intercept: float
    deviations: Array  # the standard deviation on the training rows, or 1 for a category or 0/1
    references: Array  # for a category, the feature of its reference; for a number, −1
    is_step: Array  # whether it is a category, or only 0 or 1
    output: str = ""  # what f is

    @classmethod
    def of(cls, context: PlotContext) -> Self | None:
        """None if the model is not linear. One that gives only probabilities may be in log odds."""
        assert context.fitted
        if found := cls._of_function(context, partial(f_at, context)):
            return replace(found, output=_output_name(context))
        if context.fitted.has_probabilities:
            found = cls._of_function(context, partial(_log_odds, context))
        return found and replace(found, output=_odds_name(context))

    @classmethod
    def _of_function(cls, context: PlotContext, f: Callable[[Array], Array]) -> Self | None:
        """From a middling row, one column at a time is set to another value that it has."""
        data, categories = context.data, Categories.of(context.data)
        most = max(_CHECKED, _MOST_CELLS // len(data.features))
        X = data.X[data.sample(most, ~context.held_out)]
        base, references = np.quantile(X, 0.5, axis=0, method="lower"), np.full(X.shape[1], -1)
        other = np.where(X.max(axis=0) - base >= base - X.min(axis=0), X.max(axis=0), X.min(axis=0))
        for span in (span for column, span in data.schema.spans() if column.levels):
            references[span] = span.start + X[:, span].sum(axis=0).argmax()
        is_category, is_step = references >= 0, categories.mask(len(base))
        base[is_category], other[is_category] = 0, 1
        base[references[is_category]] = 1
        w, start = np.zeros(len(base)), f(base[None])[0]
        for some in blocks(len(base), len(base)):
            features = np.arange(len(base))[some]
            probes, own = np.tile(base, (len(features), 1)), np.flatnonzero(is_category[features])
            probes[own, references[features[own]]] = 0
            probes[range(len(features)), features] = other[features]
            steps = (other - base)[features]
            w[some] = (f(probes) - start) / np.where(steps, steps, np.inf)
        tried = _trial_rows(X, categories)
        answers = f(tried)
        errors, known = answers - start - (tried - base) @ w, np.isfinite(answers)
        if known.mean() < 0.5:
            return None
        allowed = _TOLERANCE * np.ptp(answers[known]) + 1e-12 * np.abs(answers[known]).max()
        if not np.abs(errors[known]).max() <= allowed:
            return None
        deviations = np.where(is_step, 1, X.std(axis=0))
        return cls(w + 0.0, float(start - base @ w), deviations, references, is_step)

    @property
    def effects(self) -> Array:
        """The change in f for one standard deviation, or for a whole step."""
        return self.w * self.deviations


def f_at(context: PlotContext, X: Array) -> Array:
    assert context.fitted
    scores = context.fitted.with_gaps().scores(X)
    f = context.fitted.classifier.between(scores, *context.pair) if context.pair else scores[0]
    return f.astype(float)


def _log_odds(context: PlotContext, X: Array) -> Array:
    """Of the pair's second class against its first. NaN where rounding has taken their digits."""
    assert context.fitted
    scores = np.nan_to_num(context.fitted.with_gaps().scores(X))
    chances = np.asarray(context.fitted.classifier.probabilities(scores), float)
    pair = chances[[context.labels.index(label) for label in context.pair]]
    return np.diff(np.log(np.where(pair > _LEAST_CHANCE, pair, np.nan)), axis=0)[0]


def _trial_rows(X: Array, categories: Categories) -> Array:
    """Some rows, and made-up ones that take each column from another row.

    A column with two values gets values between them too, as two points always lie on a line.
    """
    random, low, high = np.random.default_rng(0), X.min(axis=0), X.max(axis=0)
    mixed = np.take_along_axis(X, random.integers(len(X), size=(_CHECKED, len(low))), axis=0)
    has_two = ((low == X) | (high == X)).all(axis=0)
    made_up = np.where(has_two, random.uniform(low, high, mixed.shape), mixed)
    return np.vstack([X[random.permutation(len(X))[:_CHECKED]], categories.nearest_rows(made_up)])


def _output_name(context: PlotContext) -> str:
    assert context.fitted
    if context.data.task == "regress":
        return f"predicted {shortened(context.data.schema.label, 24)}".strip()
    if context.fitted.has_two_classes and context.fitted.has_probabilities:
        chances = [probability_at(context.fitted, f) or 0 for f in (-1.0, 2.0)]
        if np.allclose(chances, 1 / (1 + np.exp([1.0, -2.0])), rtol=1e-6, atol=0):
            return _odds_name(context)
    return "f(x)"


def _odds_name(context: PlotContext) -> str:
    return f"log odds of {shortened(context.data.classes[context.pair[1]], 16)}"


def draw_weights(context: PlotContext) -> Drawing:
    if not context.fitted:
        return Drawing(hint=context.hint)
    if not (found := LinearWeights.of(context)):
        return Drawing(hint=NOT_LINEAR)
    references, output = found.references, found.output
    features = np.flatnonzero(references != np.arange(len(references)))
    if not len(features):
        return Drawing(hint="No column has two values, so there is nothing to weigh.")
    order = features[np.argsort(-np.abs(found.effects[features]), kind="stable")][:MOST_ROWS]
    effects = found.effects[order]
    texts = aligned(effects, float(np.abs(effects).max()), 3)
    tips = [_tip(context, found, feature) for feature in order.tolist()]
    paints = tuple(context.sign_paints[int(effect > 0)] for effect in effects)
    title = f"change in {output}"
    rests = tuple(f", none beyond ±{text.lstrip('−')}" for text in texts)
    rows = feature_rows(context, order, tips, len(features))
    return replace(
        chart_of(rows),
        caption=caption(context.pair_note, _units(found)),
        legend=_legend(context),
        lay_out=partial(lay_out_bars, rows, (Bars(title, effects, paints, texts),), rests),
    )


def _units(found: LinearWeights) -> str:
    units = {
        "per standard deviation": (~found.is_step).any(),
        "from 0 to 1": (found.is_step & (found.references < 0)).any(),
        "for a category against the commonest": (found.references >= 0).any(),
    }
    *first, last = (words for words, is_used in units.items() if is_used)
    return ", ".join([*first, f"or {last}" if first else last])


def _tip(context: PlotContext, found: LinearWeights, feature: int) -> str:
    w, reference, output = found.w[feature], found.references[feature], found.output
    if reference >= 0:
        return (
            f"{figure(w)} in {output}, against {shortened(context.data.features[reference], 60)}."
        )
    if found.is_step[feature]:
        return f"{figure(w)} in {output}, from 0 to 1."
    return (
        f"{figure(w)} in {output} per unit, or {figure(found.effects[feature])} "
        f"per standard deviation of {figure(found.deviations[feature])}."
    )


def _legend(context: PlotContext) -> tuple[LegendEntry, ...]:
    words = [f"towards {shortened(context.data.classes[label], 24)}" for label in context.pair]
    if context.data.task == "novelty":
        words = ["towards odd", "towards usual"]
    pairs = zip(words or ("lowers it", "raises it"), context.sign_paints, strict=True)
    return tuple(LegendEntry(text, "area", paint, 0.8) for text, paint in pairs)
