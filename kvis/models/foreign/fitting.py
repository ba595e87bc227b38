"""One fit of a copy of the user's estimator. It may run in another process."""

import re
import warnings
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from kvis.core.arrays import Array
from kvis.models.contracts import Fact, Problem
from kvis.models.fitted import Fitted
from kvis.models.foreign.columns import Columns
from kvis.models.foreign.opaque import Caller
from kvis.models.foreign.reading import read_estimator
from kvis.models.foreign.structure import EstimatorError, blamed, parameters_of, title_of

_NO_TEXT = re.compile(
    r"could not convert string|Cannot cast (?:str|object)|dtypes? (?:for data )?must be"
)
_NO_BLANKS = re.compile(r"contains NaN|accept missing values|'NAType'")
_MOST_WARNINGS, _LONGEST_WARNING = 2, 200
_AS_FITTED = Fact(
    "fitted",
    "Fitted",
    None,
    "This is the model as you fitted it, and kvis cannot tell whether that was on these rows. "
    "After an edit, a copy is fitted to them.",
    text="by you",
)


@dataclass(frozen=True, eq=False)
class Outcome:
    fitted: Fitted
    warnings: tuple[str, ...] = ()
    is_converged: bool = True


@dataclass(frozen=True, eq=False)
class Fit:
    estimator: Any  # never changed
    changes: dict[str, Any]  # of its parameters
    columns: Columns
    problem: Problem  # NaN is a blank
    values: Array  # what the estimator calls each class

    def __call__(self) -> Outcome:
        """An estimator that refuses text or blanks gets kvis's own encoding of them."""
        columns, title, said = self.columns, title_of(self.estimator), list[str]()
        while True:
            try:
                outcome = self._attempt(columns)
                return replace(outcome, warnings=(*said, *outcome.warnings))
            except EstimatorError as error:
                if _NO_TEXT.search(str(error.__cause__)) and columns.parts:
                    columns = replace(columns, container="array", names=(), parts=())
                    said.append(f"Your {title} takes no text, so it gets one-hot features instead.")
                elif self._needs_fillers(error, columns):
                    columns = self._filling(columns)
                    said.append(self._filling_note)
                else:
                    raise

    def as_fitted(self, estimator: Any) -> Outcome:
        """No fit, but a copy of the estimator that the user has fitted."""
        with blamed(estimator, "while being copied"):
            estimator = deepcopy(estimator)
        try:
            fitted, said = self._read(estimator, self.columns), tuple[str, ...]()
        except EstimatorError as error:
            if not self._needs_fillers(error, self.columns):
                raise
            fitted, said = self._read(estimator, self._filling(self.columns)), (self._filling_note,)
        remarks = _AS_FITTED, *fitted.remarks
        return Outcome(replace(fitted, remarks=remarks, came_fitted=True), said)

    def _attempt(self, columns: Columns) -> Outcome:
        problem = self.problem
        y = self.values[problem.y] if problem.task == "classify" else problem.y.copy()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            with blamed(self.estimator, "while fitting", columns):
                estimator = self._copy()
                estimator.fit(columns(problem.X), *[y] * (problem.task != "novelty"))
            fitted = self._read(estimator, columns)
        # A warning about a future version is for the user's own program, which gets it as well.
        caught = [one for one in caught if issubclass(one.category, UserWarning | RuntimeWarning)]
        said = dict.fromkeys(self._warning(str(one.message)) for one in caught)
        is_short = any(one.category.__name__ == "ConvergenceWarning" for one in caught)
        return Outcome(fitted, tuple(said)[:_MOST_WARNINGS], not is_short)

    def _copy(self) -> Any:
        """A random_state of None becomes the seed, or the picture would flicker during a drag."""
        estimator = clone(self.estimator, safe=False)
        own = parameters_of(estimator).items()
        unseeded = (p for p, value in own if p.split("__")[-1] == "random_state" and value is None)
        if changes := dict.fromkeys(unseeded, self.problem.seed) | self.changes:
            estimator.set_params(**changes)
        return estimator

    def _read(self, estimator: Any, columns: Columns) -> Fitted:
        if columns.has_blanks is not None:  # the training rows may have none, and others have
            row = np.where(columns.has_blanks, np.nan, self.problem.X[:1])
            try:
                Caller(estimator, columns)("predict", row)
            except EstimatorError as error:
                if self._needs_fillers(error, columns):
                    raise
        fitted = read_estimator(estimator, columns, self.problem, self.values)
        return replace(fitted, is_foreign=True, blank_features=columns.has_blanks)

    def _needs_fillers(self, error: EstimatorError, columns: Columns) -> bool:
        is_refused = bool(_NO_BLANKS.search(str(error.__cause__)))
        return is_refused and columns.has_blanks is not None and columns.fillers is None

    def _filling(self, columns: Columns) -> Columns:
        X = self.problem.X
        blank = np.full((1, X.shape[1]), np.nan)
        fillers = columns.schema.filled(blank, np.isnan(blank), X, np.isnan(X))[0]
        return replace(columns, fillers=fillers)

    @property
    def _filling_note(self) -> str:
        return (
            f"Your {title_of(self.estimator)} takes no blanks, so each is filled with its column's "
            "median or commonest value."
        )

    def _warning(self, message: str) -> str:
        first = " ".join(message.strip().split("\n\n")[0].split())
        first = first if len(first) <= _LONGEST_WARNING else first[:_LONGEST_WARNING] + "…"
        return f"Your {title_of(self.estimator)} warns: {first}{'.' * (first[-1:] not in '.…')}"
