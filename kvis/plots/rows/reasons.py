"""The evidence on one row: the training rows nearest to it, and the terms of its score."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.errors import KvisError
from kvis.data.scaling import Scaler
from kvis.plots.context import PlotContext
from kvis.plots.rows.column_terms import ColumnTerms
from kvis.plots.theory.probe import Terms

MOST_NEIGHBOURS = 30
_MOST_LIFTED, _MOST_IN_A_DRAFT = 20_000, 2000  # rows whose ‖φ(x)‖ must come from Gram matrices
_GRAM_SIDE = 100
_DIGITS = 12  # squared distances that agree in so many are ties


@dataclass(frozen=True, eq=False)
class Neighbours:
    rows: Array  # the nearest first
    distances: Array
    space: str  # in which they are measured, for a caption

    @classmethod
    def of(cls, context: PlotContext, row: int, pair: tuple[int, ...]) -> Self:
        """Among the other training rows, by ‖φ(x) − φ(z)‖² = k(x, x) − 2k(x, z) + k(z, z).

        Nearest neighbours have a distance of their own. Any other model with no feature space, or
        with an indefinite kernel, gets the distance of the features. That also breaks ties, as all
        far rows are equally far under a narrow Gaussian kernel.
        """
        fitted, X = context.fitted, context.data.X
        assert fitted
        rows = np.flatnonzero(~context.held_out)
        rows = rows[rows != row]
        scaler, space = _scaling(context)
        squares = plain = np.zeros(len(rows))
        for block in blocks(len(rows), X.shape[1]):
            plain[block] = np.square((X[rows[block]] - X[row]) / scaler.spread).sum(axis=1)
        if fitted.has_space and fitted.space(*pair).definite:
            space = "in the model's feature space"
            most = _MOST_IN_A_DRAFT if context.is_hurried else _MOST_LIFTED
            if len(rows) > most and (context.is_hurried or not fitted.model.terms(*pair)):
                near = np.sort(np.argpartition(plain, most)[:most])
                rows, plain = rows[near], plain[near]
                space += f", among the {most:,} rows with the nearest features"
            squares = _lifted_squares(context, row, rows, pair)
        elif (own := _own_distances(context, row, rows)) is not None:
            squares, space = np.square(own), "by the model's own distance"
        ranked = np.round(squares / (squares.max(initial=0) or 1), _DIGITS)
        if len(rows) > MOST_NEIGHBOURS:
            is_near = ranked <= np.partition(ranked, MOST_NEIGHBOURS)[MOST_NEIGHBOURS]
            rows, plain, squares, ranked = (a[is_near] for a in (rows, plain, squares, ranked))
        nearest = np.lexsort((plain, ranked))[:MOST_NEIGHBOURS]
        return cls(rows[nearest], np.sqrt(squares[nearest]), space)


def _scaling(context: PlotContext) -> tuple[Scaler, str]:
    """The model's own. Without any, the column with the largest unit would decide alone."""
    assert context.fitted
    scaler, data = context.fitted.scaler, context.data
    if (scaler.spread != 1).any():
        return scaler, "by the scaled features"
    if data.equal_axes:
        return scaler, "by the features"
    some = data.sample(data.most_for_settings, ~context.held_out)
    return Scaler.fit("standard", data.X[some]), "by the standardised features"


def _own_distances(context: PlotContext, row: int, rows: Array) -> Array | None:
    fitted, X = context.fitted, context.inputs()
    assert fitted
    x, distances = fitted.scaler(X[[row]]), np.zeros(len(rows))
    for block in blocks(len(rows), X.shape[1]):
        if (found := fitted.model.distances(fitted.scaler(X[rows[block]]), x)) is None:
            return None
        distances[block] = found
    return distances


def _lifted_squares(context: PlotContext, row: int, rows: Array, pair: tuple[int, ...]) -> Array:
    fitted, X = context.fitted, context.inputs()
    assert fitted
    inner, expansion = fitted.space(*pair).inner, fitted.model.terms(*pair)
    x, squares = X[[row]], np.zeros(len(rows))
    own = inner(x, x).item()
    for block in blocks(len(rows), X.shape[1]) if expansion else blocks(len(rows), 1, _GRAM_SIDE):
        Z = X[rows[block]]
        if expansion:
            across, norms = inner(Z, x)[:, 0], expansion.kernel.diagonal(fitted.scaler(Z))
        else:
            gram = inner(Z, np.vstack([Z, x]))
            across, norms = gram[:, -1], np.diag(gram)
        squares[block] = own - 2 * across + norms
    return squares.clip(min=0)


@dataclass(frozen=True, eq=False)
class Reasons:
    row: int
    scores: Array  # the model's outputs for it, (outputs, 1)
    predicted: float
    pair: tuple[int, ...]  # the two classes whose f the terms add up to; none without classes
    neighbours: Neighbours
    terms: Terms | None  # if the model is a sum over points
    column_terms: ColumnTerms | None  # if it is linear, and has no support vectors to show

    @classmethod
    def of(cls, context: PlotContext, row: int) -> Self:
        fitted, x = context.fitted, context.inputs(np.array([row]))[0]
        assert fitted
        scores = fitted.scores(x[None])
        predicted = fitted.predictions(scores).item()
        pair = _pair(context, scores, int(predicted), int(context.data.y[row]))
        expansion = fitted.model.terms(*pair)
        terms = Terms.at(context, x, expansion) if expansion else None
        has_support = terms and not fitted.model.keeps_every_point
        by_column = None if has_support else ColumnTerms.of(context, row, pair)
        near = Neighbours.of(context, row, pair)
        return cls(row, scores, predicted, pair, near, terms, by_column)


def _pair(context: PlotContext, scores: Array, predicted: int, label: int) -> tuple[int, ...]:
    """The predicted class and the true one; if those are the same, it and the runner-up."""
    if len(context.labels) <= 2:
        return context.labels
    assert context.fitted
    between = context.fitted.classifier.between

    def winner(first: int, second: int) -> int:
        return second if between(scores, first, second).item() > 0 else first

    rivals = [other for other in context.labels if other != predicted]
    return tuple(sorted((predicted, label if label in rivals else reduce(winner, rivals))))


def row_to_explain(context: PlotContext) -> tuple[int, str]:
    """The selected row. Until there is one, the one that most needs explaining, and what it is."""
    data, fitted = context.data, context.fitted
    if not (fitted and len(data)):
        raise KvisError("There is no row to explain.")
    if (key := context.viewpoint.row) is not None and len(found := data.rows_of(np.array([key]))):
        return int(found[0]), ""
    rows, scores = context.shown, context.scores
    is_held_out = context.held_out[rows]
    which = "held-out " * bool(is_held_out.any())
    if data.task == "classify":
        predicted, leads = fitted.decide(scores)
        is_wrong = predicted != data.y[rows]
        badness = np.where(is_wrong, leads, -1 - leads)
        has_mistakes = (is_wrong & is_held_out if which else is_wrong).any()
        what = f"worst {which}mistake" if has_mistakes else f"least certain {which}row"
    elif data.task == "regress":
        badness, what = np.abs(scores[0] - data.targets[rows]), f"largest {which}error"
    else:
        badness, what = -scores[0], f"{which}row with the lowest score"
    worst = np.where(is_held_out, badness, -np.inf).argmax() if which else badness.argmax()
    sample = f" of a sample of {len(rows):,}" * (len(rows) < len(data))
    return int(rows[worst]), f"the {what}{sample}"
