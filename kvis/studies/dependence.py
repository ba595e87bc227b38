"""Partial dependence: the model's mean answer when all rows are given one value of a column."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kvis.core.arrays import Array, SavedArrays, blocks, require
from kvis.core.palette import MOST_CLASSES
from kvis.core.settings import Number, setting, setting_like
from kvis.core.steps import Steps
from kvis.models.contracts import Classifier
from kvis.models.fitted import Fitted
from kvis.studies.base import Finding, Study, StudyInput, counted
from kvis.studies.columns import model_of, model_parts, rows_among, spans_of, table_key
from kvis.studies.parallel import Workers, spread

RESOLUTION = 50  # values along a column of numbers
_PERCENTILES = 0.05, 0.95  # scikit-learn's default
_CURVES = 30  # of single rows; more would bury the mean
_PROBED = 40  # rows, by which a column is chosen if the user has chosen none
_CALLS = 10


@dataclass(frozen=True)
class Dependence(Study):
    """`average` has the shape (outputs, `grid`), and `individual` (some rows, `grid`).

    There is one output, or one for each of over two `labels`, and then there are no single rows.
    `values` has each row's own value, or NaN for a blank. A text column's values are the indices
    of its categories. `level` is the answer at which the prediction changes, or NaN.
    """

    name = "dependence"
    title = "Partial dependence"
    needs_fitted = True

    sample: int = setting(
        500,
        Number(20, 20_000, slider=(50, 5000), log=True, whole=True),
        "Most rows",
        "If there are more training rows than this, the mean is taken over a sample of them.",
        rare=True,
    )
    n_jobs: int | str = setting_like(Workers, "n_jobs", "auto")

    def rows(self, study_input: StudyInput) -> Array:
        return rows_among(study_input.data, ~study_input.held_out, self.sample)

    def fingerprint(self, study_input: StudyInput) -> str:
        parts = model_parts(study_input, self.rows(study_input))
        return self._digest(*parts, int((~study_input.held_out).sum()), str(study_input.column))

    def run(self, study_input: StudyInput) -> Iterator[Finding]:
        from kvis.studies.response import Response, individual_curves

        data, fitted, rows = study_input.data, model_of(study_input), self.rows(study_input)
        response, X, spans = Response.of(fitted, data), fitted.inputs(data, rows), spans_of(data)
        chosen = [place for place, span in enumerate(spans) if span.start == study_input.column]
        place = chosen[0] if chosen else _strongest(response.answers, X, spans)
        span, levels = spans[place], data.schema.inputs[place].levels
        filled = data.X[rows, span]
        values = filled.argmax(axis=1).astype(float) if levels else filled[:, 0]
        known = np.where(data.blanks[rows, span.start], np.nan, values)
        grid = np.arange(float(len(levels))) if levels else _grid(known, values)
        labels = fitted.model.labels if isinstance(fitted.model, Classifier) else np.zeros(0, int)
        outputs = len(labels) if len(labels) > 2 else 1
        arrays = {
            "table": table_key(data),
            "column": np.array(span.start),
            "labels": labels.astype(int),
            "probability": np.array(fitted.has_probabilities),
            "level": np.array(_level(fitted)),
            "values": known,
            "grid": grid,
            "average": np.full((outputs, len(grid)), np.nan),
            "individual": np.full((min(len(X), _CURVES) * (outputs == 1), len(grid)), np.nan),
        }
        curves = partial(individual_curves, response.along(X, span, is_text=bool(levels)), values)
        note = f"mean over {counted(rows, ~study_input.held_out)} {study_input.training_word} rows"
        note += "" if chosen or len(spans) == 1 else " · the column that moves the model most"
        yield from self._findings(study_input, arrays, note, self._fill(arrays, curves))

    def _fill(self, arrays: dict[str, Array], curves: Callable[[Array], Any]) -> Steps[None]:
        grid, individual = arrays["grid"], arrays["individual"]
        parts = np.array_split(np.arange(len(grid)), min(len(grid), _CALLS))
        some = np.linspace(0, len(arrays["values"]) - 1, len(individual)).astype(int)

        def keep(place: int, found: Any) -> None:
            arrays["average"][:, parts[place]] = found["average"]
            individual[:, parts[place]] = found["individual"][0, some]

        yield from spread((partial(curves, grid[part]) for part in parts), self.n_jobs, keep)

    def thaw(self, stored: SavedArrays) -> dict[str, Array]:
        labels, grid = stored.take("labels", int, None), stored.take("grid", float, None)
        require(((labels >= 0) & (labels < MOST_CLASSES)).all(), "labels")
        require(len(labels) != 1 and (np.diff(labels) > 0).all(), "labels")
        require(len(grid) and (np.diff(grid) > 0).all(), "grid")
        outputs = len(labels) if len(labels) > 2 else 1
        numbers = {
            "level": stored.take("level", float, gaps=True),
            "values": stored.take("values", float, None, gaps=True),
            "grid": grid,
            "average": stored.take("average", float, outputs, len(grid), gaps=True),
            "individual": stored.take("individual", float, None, len(grid), gaps=True),
        }
        for name, array in numbers.items():
            require(not (np.abs(array) > 1e300).any(), name)
        require(len(numbers["individual"]) <= _CURVES, "individual")
        whole = {name: stored.take(name, int) for name in ("table", "column")}
        return whole | {"labels": labels, "probability": stored.take("probability", bool)} | numbers


def _grid(known: Array, filled: Array) -> Array:
    """As scikit-learn's: the values themselves if few, else even steps over their middle 90%.

    Where that middle is a single value, which scikit-learn refuses, it is their whole range.
    """
    from scipy.stats.mstats import mquantiles

    values = filled if np.isnan(known).all() else known[~np.isnan(known)]
    if len(distinct := np.unique(values)) < RESOLUTION:
        return distinct
    low, high = mquantiles(values, prob=_PERCENTILES)
    ends = (low, high) if high - low > 1e-9 * abs(high) else distinct[[0, -1]]
    return np.unique(np.linspace(ends[0], ends[1], RESOLUTION))


def _level(fitted: Fitted) -> float:
    if not fitted.has_two_classes:
        return 0.0 if fitted.model.task == "novelty" else np.nan
    model = fitted.classifier
    with np.errstate(over="ignore"):
        chances = model.probabilities(model.scores_at(np.array([fitted.threshold])))
    return fitted.threshold if chances is None else float(chances[1, 0])


def _strongest(answers: Callable[[Array], Array], X: Array, spans: list[slice]) -> int:
    """The column that changes the answers most when a few rows exchange their values of it."""
    random, changes = np.random.default_rng(0), []
    X = X[random.permutation(len(X))[:_PROBED]]
    others, before = np.roll(X, 1, axis=0), answers(X)
    for some in blocks(len(spans), X.size):
        copies = np.stack([X] * len(spans[some]))
        for copy, span in zip(copies, spans[some], strict=True):
            copy[:, span] = others[:, span]
        after = answers(np.vstack([*copies])).reshape(len(copies), *before.shape)
        changes += np.abs(after - before).reshape(len(copies), -1).mean(axis=1).tolist()
    return int(np.argmax(changes))
