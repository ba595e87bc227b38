"""Turning the last solution into a feasible start for an edited problem."""

from functools import lru_cache

import numpy as np

from kvis.core.arrays import Array
from kvis.models.svm.forms import Form


def carried_over(c: Array, old_limits: Array, form: Form) -> Array:
    """Coefficients inside the form's boxes and with its sums.

    A point that changed class starts again at 0.
    """
    limits = form.limits
    c = np.where(np.sign(old_limits) == np.sign(limits), c, 0.0)
    if np.isinf(limits).any():
        return feasible(c, form)
    at_limit = (c == old_limits) & (c != 0)
    if (np.abs(c) > np.abs(limits)).any() or (at_limit & (limits != old_limits)).any():
        ratio = np.divide(limits, old_limits, out=np.zeros_like(c), where=c != 0)
        c = np.where(at_limit, limits, c * ratio)
    return feasible(c, form)


def feasible(c: Array, form: Form) -> Array:
    """c, changed in place to have the form's sums. From c = 0, it is LIBSVM's start."""
    if len(form.sums) == 1:
        return _with_sum(c, form.limits, form.sums[0])
    for members, total in zip((form.limits < 0, form.limits > 0), form.sums, strict=True):
        c[members] = _with_sum(c[members], form.limits[members], total)
    return c


def _with_sum(c: Array, limits: Array, total: float) -> Array:
    """Move one coefficient after another to an end of its box, free ones first, until Σc is right.

    They shrink if that will do, and otherwise grow.
    """
    excess, rounding = c.sum() - total, 1e-14 * (np.abs(c).sum() + abs(total))
    if abs(excess) <= rounding:
        return c
    ends = limits if excess * total < 0 else np.zeros(len(c))
    some = np.flatnonzero(np.sign(c - ends) == np.sign(excess))
    some = some[np.argsort((c[some] == limits[some]) | (c[some] == 0), kind="stable")]
    room = np.abs(c[some] - ends[some])
    left = np.cumsum(room) - abs(excess)
    moved = ends[some] + np.sign(excess) * np.where(left <= rounding, 0.0, left)
    c[some] = np.where(left >= room - rounding, c[some], moved)
    return c


def content_keys(X: Array, y: Array) -> Array:
    """Unique keys for rows that have no ids: a row keeps its key for as long as it is unchanged.

    A clash would do no harm, because the solver compares the coordinates too.
    """
    bits, odd = np.ascontiguousarray(X).view(np.uint64), _odd_numbers(X.shape[1] + 1)
    mixed = (bits ^ (bits >> 32)) @ odd[1:] + y.astype(np.uint64) * odd[0]
    hashes = (mixed >> 28).astype(np.int64)
    if np.diff(np.sort(hashes)).all():
        return hashes << 27
    order = np.argsort(hashes)
    ordered, place = hashes[order], np.arange(len(X))
    run_starts = np.maximum.accumulate(np.where(np.diff(ordered, prepend=-1) != 0, place, 0))
    keys = np.empty_like(hashes)
    keys[order] = (ordered << 27) + place - run_starts  # equal rows are numbered
    return keys


@lru_cache(maxsize=4)
def _odd_numbers(count: int) -> Array:
    return np.random.default_rng(0).integers(2**63, size=count, dtype=np.uint64) * 2 + 1
