"""Five-fold cross-validation of one machine, which gives the scores that probabilities rest on."""

from collections.abc import Callable
from time import perf_counter

import numpy as np

from kvis.core.arrays import Array
from kvis.core.steps import Steps
from kvis.models.svm.forms import Form
from kvis.models.svm.solver import Solver
from kvis.models.svm.state import Start

FOLDS = 5
_SLICE = 0.005  # seconds


def shuffle_ranks(keys: Array, seed: int) -> Array:
    """Numbers that sort the keys into a shuffled order, in which an edit moves no other point.

    They are the keys after the mixing function of SplitMix64 (Steele, Lea and Flood, 2014).
    """
    mixed = keys.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed


def left_out_folds(ranks: Array) -> list[Array]:
    return np.array_split(np.argsort(ranks), min(FOLDS, len(ranks)))


def held_out_scores(
    solver: Solver,
    ranks: Array,
    pose: Callable[[Array], Form | float],
    starts: dict[int, Start],
    tol: float,
    cap: int,
) -> Steps[Array]:
    """Each point's f from the machine that was trained without its fold, shape (n,).

    `pose` gives the problem of the points that a mask keeps, or a constant f if they make none.
    The folds share the solver's kernel cache. Each starts from its last solution in `starts`,
    which is updated, or else from the solver's own.
    """
    scores = np.empty(len(ranks))
    for fold, left_out in enumerate(left_out_folds(ranks)):
        kept = np.ones(len(ranks), dtype=bool)
        kept[left_out] = False
        if not isinstance(form := pose(kept), Form):
            scores[left_out] = form
            continue
        fork = solver.fork(form, starts.get(fold))
        fork.polishes = False
        while not (fork.finished or fork.is_at(cap)):
            yield None
            fork.advance(cap, tol, perf_counter() + _SLICE)
        solution, starts[fold] = fork.solution(), fork.as_start()
        scores[left_out] = solution.sums[left_out] - solution.bias
    return scores
