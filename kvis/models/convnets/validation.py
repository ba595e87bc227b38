"""Training images that are held back, to choose the step whose weights are kept."""

from dataclasses import replace

import numpy as np

from kvis.core.arrays import Array
from kvis.core.steps import Steps
from kvis.models.contracts import Problem
from kvis.models.convnets.model import Checkpoint, ConvnetModel
from kvis.models.convnets.settings import FEWEST_VALIDATING

_MOST_VALIDATING = 1000
_CHECKS = 10
_CLEAR_LEAD = 2  # standard errors


def held_back(problem: Problem, share: float, seen: Array) -> Array:
    """Marks that share of each class, among the images whose keys no batch has had."""
    y, marked = problem.y, np.zeros(len(problem.y), bool)
    share = min(share, _MOST_VALIDATING / len(y))
    order = np.random.default_rng(problem.seed).permutation(len(y))
    order = order[~np.isin(problem.keys[order], seen)]
    for label, count in zip(*np.unique(y, return_counts=True), strict=True):
        marked[order[y[order] == label][: int(share * count + 1e-9)]] = True
    return marked & (marked.sum() >= FEWEST_VALIDATING)


class Validation:
    """Scores the network at evenly spaced steps, and remembers the best."""

    def __init__(self, X: Array, y: Array, first_step: int, last_step: int) -> None:
        self._X, self._y = X, y
        self.steps = set(np.linspace(first_step, last_step, _CHECKS + 1)[1:].round().tolist())
        self._best: tuple[ConvnetModel, Array] | None = None  # and which images it gets right

    def check(self, model: ConvnetModel, step: int) -> Steps[ConvnetModel]:
        """Returns the network to end on, if this step is the last.

        The best of ten noisy scores is mostly luck, and a network gains as its rate falls. So an
        earlier one must win a sign test on the images where the two differ.
        """
        is_right, size = np.empty(len(self._y), bool), model.images_in_a_block
        for rows in (slice(start, start + size) for start in range(0, len(self._y), size)):
            yield None
            is_right[rows] = model.predict(model.scores(self._X[rows])) == self._y[rows]
        model = replace(model, checkpoint=Checkpoint(step, int(is_right.sum()), len(is_right)))
        if self._best is None or is_right.sum() >= self._best[1].sum():
            self._best = model, is_right
        best, was_right = self._best
        lead, differing = was_right.sum() - is_right.sum(), (was_right != is_right).sum()
        return best if lead > _CLEAR_LEAD * differing**0.5 else model
