"""Training on some points and testing on others, in short steps."""

from dataclasses import dataclass
from time import perf_counter
from typing import Self

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.errors import KvisError
from kvis.core.kinds import Number
from kvis.core.steps import Steps
from kvis.data.dataset import Dataset
from kvis.data.scaling import Scaler
from kvis.models.contracts import Classifier, Problem, Run
from kvis.models.fitted import Fitted
from kvis.studies.base import StudyInput

MOST_CELLS = 4_000_000  # points times features
SAMPLE = (
    Number(50, 5000, slider=(100, 5000), log=True, whole=True),
    "Most points",
    "Larger data is judged by a sample of about this size, which keeps the classes' shares.",
)
_SLICE = 0.02  # seconds of training between two chances to cancel


@dataclass(frozen=True, eq=False)
class Split:
    """A training problem and its test points. The scaler is fitted to the training points only."""

    problem: Problem
    scaler: Scaler
    X: Array  # the test points, in the data's own units
    y: Array

    @classmethod
    def of(cls, study_input: StudyInput, training: Array, test: Array) -> Self:
        data = study_input.data
        scaler = Scaler.fit(study_input.scale, data.X[training])
        X, y, keys = scaler(data.X[training]), data.y[training], data.ids[training]
        problem = Problem(X, y, keys, data.classes, study_input.seed)
        return cls(problem, scaler, data.X[test], data.y[test])

    def accuracy(self, model: Classifier) -> Steps[float]:
        fitted, right = Fitted(model, self.scaler), 0
        for rows in blocks(len(self.y), 1, cells=128):
            right += int((fitted.predict(self.X[rows]) == self.y[rows]).sum())
            yield None
        return right / len(self.y)


def solving(run: Run) -> Steps[None]:
    while not run.finished:
        run.advance(2**62, perf_counter() + _SLICE)
        yield None


def stratified(study_input: StudyInput, among: Array, most: int) -> Array:
    """A shuffled sample of about `most` marked rows, sorted by class, with 2 or more of each."""
    random, y = np.random.default_rng(study_input.seed), study_input.data.y
    groups = (random.permutation(np.flatnonzero(among & (y == c))) for c in np.unique(y[among]))
    kept = [rows[: max(2, round(len(rows) * most / among.sum()))] for rows in groups]
    return np.concatenate([np.zeros(0, dtype=int), *kept])


def counted(rows: Array, among: Array) -> str:
    count = int(among.sum())
    return f"{count:,}" if len(rows) == count else f"a sample of {len(rows):,} of {count:,}"


def check_size(rows: Array, data: Dataset) -> None:
    if len(rows) * data.X.shape[1] > MOST_CELLS:
        raise KvisError(
            f"A study takes at most {MOST_CELLS:,} values, and {len(rows):,} points of "
            f"{data.X.shape[1]:,} features are more. Use a smaller sample, or fewer columns."
        )
