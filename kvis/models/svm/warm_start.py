"""Turning the last solution into a feasible start for an edited problem."""

from functools import lru_cache

import numpy as np

from kvis.core.arrays import Array


def carried_over(c: Array, old_limits: Array, limits: Array) -> Array:
    """Coefficients inside their new boxes that sum to zero.

    A limit is the far end of a point's box, y·C. A point that changed class starts again at 0.
    """
    c = np.where(np.sign(old_limits) == np.sign(limits), c, 0.0)
    if np.isinf(limits).all():
        return _balanced(c, limits)
    at_limit = (c == old_limits) & (c != 0)
    if (np.abs(c) > np.abs(limits)).any() or (at_limit & (limits != old_limits)).any():
        ratio = np.divide(limits, old_limits, out=np.zeros_like(c), where=c != 0)
        c = np.where(at_limit, limits, c * ratio)
    return _balanced(c, limits)


def _balanced(c: Array, limits: Array) -> Array:
    """Shrink coefficients of the heavier class, free ones first, until Σc = 0."""
    excess, rounding = c.sum(), 1e-14 * np.abs(c).sum()
    if abs(excess) <= rounding:
        return c
    heavy = np.flatnonzero(np.sign(c) == np.sign(excess))
    heavy = heavy[np.argsort(c[heavy] == limits[heavy], kind="stable")]
    sizes = np.abs(c[heavy])
    left = np.cumsum(sizes) - abs(excess)
    left = np.where(left >= sizes - rounding, sizes, np.where(left <= rounding, 0.0, left))
    c[heavy] = np.sign(excess) * left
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
