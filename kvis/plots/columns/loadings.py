"""How much of each feature is in the two principal components that the input view slices along."""

from dataclasses import replace
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.plots.categories import Categories
from kvis.plots.columns.bars import MOST_ROWS, Bars, aligned, chart_of, feature_rows, lay_out_bars
from kvis.plots.context import PlotContext
from kvis.plots.items import Drawing
from kvis.plots.plane import Plane
from kvis.plots.shapes import SIGNS
from kvis.plots.text import caption, figure
from kvis.plots.theory.cards import is_scaled


def loadings_of(context: PlotContext) -> tuple[Array, Array, tuple[str, ...]]:
    """The features that the components are made of, their loadings (2, those), and two titles.

    A component has length 1 in the scaled features, as a row of scikit-learn's `components_`.
    """
    data, plane = context.data, context.viewpoint.plane
    if len(data.features) < 2 or len(data) < 3:
        raise KvisError("Principal components need at least two features and three rows.")
    if not plane or plane.columns:
        scale = context.study_input.scale if context.study_input else "none"
        plane = Plane.along_components(data, Categories.of(data), scale)
    # A plane holds a component times the scaling's spread, and divided by it.
    loadings = np.sign(plane.directions) * np.sqrt(plane.directions * plane.projector.T)
    numbers = ~plane.categories.mask(len(data.features))
    used = np.flatnonzero(numbers | (numbers.sum() < 2))
    return used, loadings[:, used], plane.axes


def draw_loadings(context: PlotContext) -> Drawing:
    try:
        used, loadings, titles = loadings_of(context)
    except KvisError as error:
        return Drawing(hint=context.hint or str(error))
    largest = np.abs(loadings).max(axis=0)
    order = np.argsort(-largest, kind="stable")[:MOST_ROWS]
    panels = tuple(
        Bars(title, own, tuple(SIGNS[int(value > 0)] for value in own), aligned(own, 0.5, 2))
        for title, own in zip(titles, loadings[:, order], strict=True)
    )
    tips = [
        f"{figure(first, 3)} in component 1, and {figure(second, 3)} in component 2."
        for first, second in loadings.T[order].tolist()
    ]
    rests = tuple(f", none beyond ±{text}" for text in aligned(largest[order], 0.5, 2))
    rows = feature_rows(context, used[order], tips, len(used))
    which = "features" if len(used) == len(context.data.features) else "numeric columns"
    scaled = "scaled" if is_scaled(context) else "unscaled"
    return replace(
        chart_of(rows),
        caption=caption(f"of {len(used):,} {scaled} {which}", "% = share of their variance"),
        lay_out=partial(lay_out_bars, rows, panels, rests),
    )
