"""Permutation importance: how much worse the model on screen does when a column is shuffled."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kvis.core.arrays import Array, SavedArrays, blocks, require
from kvis.core.errors import KvisError
from kvis.core.settings import Choice, Number, setting, setting_like
from kvis.core.steps import Steps
from kvis.data.dataset import Dataset
from kvis.studies.base import Finding, Study, StudyInput, counted
from kvis.studies.columns import (
    MOST_CALLS,
    model_of,
    model_parts,
    rows_among,
    spans_of,
    table_key,
)
from kvis.studies.parallel import Workers, spread

Scorer = Callable[[Any, Array, Array], float]  # as in scikit-learn: more is better
MEASURES = {"auc": "ROC AUC", "accuracy": "Accuracy", "balanced": "Balanced accuracy"}
CORRELATED = 0.7  # |r| from which two columns are said to share credit
_MOST_CORRELATED = 2000  # columns


@dataclass(frozen=True)
class Importance(Study):
    """`importances` has the shape (columns, repeats), as in scikit-learn.

    `score` is the measure before any shuffle, or minus the RMSE. `twins` has for each column the
    one that it is most correlated with, or −1, and `correlations` has their r.
    """

    name = "importance"
    title = "Permutation importance"
    needs_fitted = True

    measure: str = setting(
        "auc",
        Choice(MEASURES),
        "Measure",
        "What a shuffle spoils. ROC AUC ignores the threshold, and is the steadiest on few rows. "
        "Balanced accuracy counts each class equally. A regression is measured by its RMSE.",
    )
    repeats: int = setting(
        10,
        Number(2, 100, slider=(2, 50), whole=True),
        "Shuffles",
        "How often each column is shuffled. The spread is that between the shuffles.",
        rare=True,
    )
    sample: int = setting(
        2000,
        Number(20, 100_000, slider=(100, 20_000), log=True, whole=True),
        "Most rows",
        "If more rows than this are held out, a sample of them is used.",
        rare=True,
    )
    n_jobs: int | str = setting_like(Workers, "n_jobs", "auto")

    def rows(self, study_input: StudyInput) -> tuple[Array, Array]:
        """Those that are shuffled, and a mask of all that they stand for."""
        held_out = study_input.held_out
        among = held_out if held_out.any() else ~held_out
        return rows_among(study_input.data, among, self.sample), among

    def fingerprint(self, study_input: StudyInput) -> str:
        rows, among = self.rows(study_input)
        split = int(among.sum()), int(study_input.held_out.sum())
        targets = study_input.data.targets[rows]
        return self._digest(*model_parts(study_input, rows), targets, *split, study_input.seed)

    def run(self, study_input: StudyInput) -> Iterator[Finding]:
        from kvis.studies.estimators import FittedEstimator

        data, (rows, among) = study_input.data, self.rows(study_input)
        estimator = FittedEstimator.of(model_of(study_input), data)
        X, y, spans = estimator.fitted.inputs(data, rows), data.targets[rows], spans_of(data)
        if len(rows) < 2:
            raise KvisError("One held-out row cannot be shuffled. Raise Held out, under Data.")
        scorer = _minus_rmse if data.task == "regress" else _SCORERS[self.measure]
        twins, correlations = _twins(data, rows_among(data, ~study_input.held_out, self.sample))
        arrays = {
            "table": table_key(data),
            "held_out": np.array(study_input.held_out.any()),
            "score": np.array(scorer(estimator, X, y), float),
            "importances": np.full((len(spans), self.repeats), np.nan),
            "twins": twins,
            "correlations": correlations,
        }
        shuffle = partial(_importances, estimator, X, y, scorer, self.repeats, study_input.seed)
        which = "held-out" if study_input.held_out.any() else study_input.training_word
        note = f"{self.repeats} shuffles of {counted(rows, among)} {which} rows"
        work = self._fill(arrays["importances"], shuffle, spans)
        yield from self._findings(study_input, arrays, note, work)

    def _fill(
        self, importances: Array, shuffle: Callable[[list[slice]], Array], spans: list[slice]
    ) -> Steps[None]:
        parts = np.array_split(np.arange(len(spans)), min(len(spans), MOST_CALLS))

        def keep(place: int, found: Array) -> None:
            importances[parts[place]] = found

        calls = (partial(shuffle, [spans[column] for column in part]) for part in parts)
        yield from spread(calls, self.n_jobs, keep)

    def thaw(self, stored: SavedArrays) -> dict[str, Array]:
        importances = stored.take("importances", float, None, self.repeats, gaps=True)
        score, count = stored.take("score", float), len(importances)
        require(count and not (np.abs(np.append(importances, score)) > 1e150).any(), "importances")
        twins, r = stored.take("twins", int, count), stored.take("correlations", float, count)
        require(((twins >= -1) & (twins < count) & (np.abs(r) <= 1)).all(), "twins")
        return {
            "table": stored.take("table", int),
            "held_out": stored.take("held_out", bool),
            "score": score,
            "importances": importances,
            "twins": twins,
            "correlations": r,
        }


def _importances(
    estimator: Any, X: Array, y: Array, scorer: Scorer, repeats: int, seed: int, spans: list[slice]
) -> Array:
    """(spans, repeats), by `sklearn.inspection.permutation_importance`.

    It is given one column, of the rows' numbers, and the scorer moves a span's features to match.
    So a text column's one-hot features move together, and the work can be cut up by column.
    scikit-learn shuffles every column in the same way, so the values are those of a single call.
    """
    from sklearn.inspection import permutation_importance

    numbers, shuffled = np.arange(len(X))[:, None], X.copy()

    def scoring(span: slice, estimator: Any, order: Array, y: Array) -> float:
        shuffled[:, span] = X[order[:, 0], span]
        return scorer(estimator, shuffled, y)

    found, options = [], {"n_repeats": repeats, "random_state": seed, "n_jobs": 1}
    for span in spans:
        own = permutation_importance(
            estimator, numbers, y, scoring=partial(scoring, span), **options
        )
        found.append(own.importances[0])
        shuffled[:, span] = X[:, span]
    return np.array(found)


def _accuracy(estimator: Any, X: Array, y: Array) -> float:
    return float(estimator.score(X, y))


def _balanced_accuracy(estimator: Any, X: Array, y: Array) -> float:
    """The mean recall of the classes that these rows have."""
    counts, right = np.bincount(y), np.bincount(y, estimator.predict(X) == y)
    return float((right[counts > 0] / counts[counts > 0]).mean())


def _auc(estimator: Any, X: Array, y: Array) -> float:
    """With more than two classes, the mean over each class against the rest."""
    classes = estimator.classes_
    is_measured = np.isin(classes, y) & (np.ptp(y) > 0)
    if len(classes) == 2 and is_measured.all():
        return _area(y == classes[1], estimator.decision_function(X))
    if not is_measured.any():
        raise KvisError("ROC AUC needs rows of two classes. Raise Held out, or choose Accuracy.")
    scores = getattr(estimator, "predict_proba", estimator.class_scores)(X)
    return float(np.mean([_area(y == classes[n], scores[:, n]) for n in is_measured.nonzero()[0]]))


def _area(is_positive: Array, scores: Array) -> float:
    """The share of pairs in which the positive row scores higher, a tie counting half.

    That is `roc_auc_score`, whose checks take far longer than the scoring of a small table.
    """
    negatives, positives = np.sort(scores[~is_positive]), scores[is_positive]
    below = (np.searchsorted(negatives, positives, side).mean() for side in ("left", "right"))
    return float(sum(below) / (2 * len(negatives)))


def _minus_rmse(estimator: Any, X: Array, y: Array) -> float:
    return -float(np.sqrt(np.square(estimator.predict(X) - y).mean()))


_SCORERS: dict[str, Scorer] = {"accuracy": _accuracy, "balanced": _balanced_accuracy, "auc": _auc}


def _twins(data: Dataset, rows: Array) -> tuple[Array, Array]:
    """For each column of numbers, the other one with the largest |r| on these rows, and that r."""
    inputs = list(data.schema.spans())
    twins, correlations = np.full(len(inputs), -1), np.zeros(len(inputs))
    numeric = np.flatnonzero([not column.levels for column, _ in inputs])
    if not 2 <= len(numeric) <= _MOST_CORRELATED:
        return twins, correlations
    X = data.X[np.ix_(rows, [inputs[place][1].start for place in numeric])]
    X = (X - X.mean(axis=0)) * (np.ptp(X, axis=0) > 0)
    X /= np.linalg.norm(X, axis=0).clip(min=1e-300)
    r = np.vstack([X.T[some] @ X for some in blocks(*X.T.shape)]).clip(-1, 1)
    np.fill_diagonal(r, 0)
    nearest = np.abs(r).argmax(axis=1)
    correlations[numeric] = r[range(len(r)), nearest]
    twins[numeric] = np.where(correlations[numeric] != 0, numeric[nearest], -1)
    return twins, correlations
