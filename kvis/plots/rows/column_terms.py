"""A linear model's score of one row, as a term for each column."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.columns.weights import LinearWeights, f_at
from kvis.plots.context import PlotContext
from kvis.studies.columns import spans_of

MOST_FEATURES = 500  # finding the weights takes a prediction for each
_TOLERANCE = 1e-4  # of the terms' sizes


@dataclass(frozen=True, eq=False)
class ColumnTerms:
    """f(x) = f(x̄) + Σ wⱼ (xⱼ − x̄ⱼ), where x̄ is the mean of the training rows.

    The largest come first. A text column's one-hot features share a term.
    """

    columns: Array  # places among the table's columns
    values: Array
    average: float  # f(x̄)

    @classmethod
    def of(cls, context: PlotContext, row: int, pair: tuple[int, ...]) -> Self | None:
        """None unless the terms add up to the row's f between these classes."""
        data = context.data
        viewpoint = replace(context.viewpoint, pair=(pair[0], pair[1]) if pair else None)
        context = replace(context, viewpoint=viewpoint)
        if len(data.features) > MOST_FEATURES or not (weights := LinearWeights.of(context)):
            return None
        mean = data.X.mean(axis=0, where=~context.held_out[:, None])
        spans, x = spans_of(data), data.X[row]
        values = np.add.reduceat(weights.w * (x - mean), [span.start for span in spans])
        average, given = (
            weights.intercept + float(weights.w @ mean),
            context.inputs(np.array([row])),
        )
        for column, span in enumerate(spans):
            if np.isnan(given[0, span.start]):  # the user's model may fill it otherwise than kvis
                both = np.array([x, x])
                both[1, span] = np.nan
                values[column] += np.diff(f_at(context, both)).item()
        error = f_at(context, given).item() - average - values.sum()
        if not abs(error) <= _TOLERANCE * (abs(average) + np.abs(values).sum()):
            return None
        order = np.argsort(-np.abs(values), kind="stable")
        return cls(order, values[order], average)
