"""What a point says under the mouse: its row of the data, and the model's verdict on it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from kvis.core.arrays import Array, is_among
from kvis.core.errors import KvisError
from kvis.export.web.store import Json, Store
from kvis.plots.categories import columns_of
from kvis.plots.context import PlotContext
from kvis.plots.text import caption, figure, shortened

MOST_COLUMNS = 8


@dataclass(frozen=True)
class Tips:
    store: Store
    context: PlotContext
    has_verdicts: bool  # not in a view of some other model than the context's
    _made: dict[bytes, list[Json]] = field(default_factory=dict)  # for the second theme

    def of(self, ids: Array) -> list[Json]:
        """Lists with a text for each id. The first stays the same while a slider moves."""
        if (key := ids.tobytes()) not in self._made:
            data = self.context.data
            is_row = is_among(ids, data.ids) if data.has_rows else np.zeros(len(ids), bool)
            rows = np.searchsorted(data.ids, ids[is_row])
            self._made[key] = []
            for texts in (self._rows(rows), self._verdicts(rows)) if len(rows) else ():
                spread = np.full(len(ids), "", object)
                spread[is_row] = texts
                self._made[key].append(self.store.shared(spread.tolist()))
        return self._made[key]

    def _rows(self, rows: Array) -> list[str]:
        context, data = self.context, self.context.data
        title, targets = context.task.target_column(data, rows)
        named = [_named(title, targets)] if data.task != "novelty" else []
        columns = columns_of(data) if data.has_coordinates else {}
        for column, name in list(columns.items())[:MOST_COLUMNS]:
            categories = context.plane.categories
            values = categories.values(data.X[rows], column).tolist()
            levels = categories.names(column)
            named.append(_named(name, [levels[int(v)] for v in values] if levels else values))
        if (more := len(columns) - MOST_COLUMNS) > 0:
            named.append([f"and {more:,} more"] * len(rows))
        named.append(["held out" * is_out for is_out in context.held_out[rows].tolist()])
        return ["\n".join(filter(None, lines)) for lines in zip(*named, strict=True)]

    def _verdicts(self, rows: Array) -> list[str]:
        context, fitted = self.context, self.context.fitted
        if not (fitted and self.has_verdicts):
            return [""] * len(rows)
        try:
            scores = context.scores_of(rows)
        except KvisError:  # a typed formula may overflow
            return [""] * len(rows)
        names = [shortened(name) for name in context.data.classes]
        is_named = fitted.model.has_margins and "rings" not in context.viewpoint.hidden
        keys = fitted.model.support_keys if is_named else np.empty(0, int)
        return [
            caption(context.task.verdict(names, fitted, scores[:, [n]]), "support vector" * is_one)
            for n, is_one in enumerate(is_among(context.data.ids[rows], keys).tolist())
        ]


def _named(name: str, values: Iterable[str | float]) -> list[str]:
    name = shortened(name)
    return [f"{name}: {shortened(v) if isinstance(v, str) else figure(v)}" for v in values]
