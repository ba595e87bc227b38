"""Choosing a Gaussian process's settings by their evidence: how likely they make the values."""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from kvis.core.arrays import Array
from kvis.core.devices import one_blas_thread
from kvis.core.errors import KvisError
from kvis.core.steps import check_cancelled, finish
from kvis.kernels import Gaussian, Kernel
from kvis.kernels.base import KernelOverflow
from kvis.models.cholesky import Gram, Singular
from kvis.models.contracts import Problem
from kvis.models.gp import GpSettings, log_evidence, rounded
from kvis.models.stepwise import FEW_POINTS

# The search is over powers of ten: first of λ/mean k(x, x), and then of γ/(gamma=scale).
_BOUNDS = (-8, 4), (-6, 6)
_GRID = np.arange(-5, 2.0), np.arange(-3, 3.1, 0.5)
_SAMPLE = 300  # points for the grid
_NO_EVIDENCE = 1e300  # in place of minus the log evidence; with inf the search would warn


def with_greatest_evidence(settings: GpSettings, problem: Problem) -> GpSettings:
    """The noise, the amplitude and any γ with the greatest evidence, to three digits.

    For a given λ = noise/amplitude the best amplitude is zᵀ(K + λI)⁻¹z/n, which leaves λ and γ.
    The evidence has local maxima. So Nelder and Mead's method starts from the best cell of a
    coarse grid, or from the present settings if they are better. It can be cancelled.
    """
    from scipy.optimize import minimize

    kernel, X = settings.checked_kernel(problem), problem.X
    if not np.ptp(problem.y):
        raise KvisError("The evidence has no maximum while all values are the same. Add points.")
    z, count = problem.y - problem.y.mean(), 1 + ("gamma" in kernel.declarations())
    usual_gamma = float(Gaussian().resolved(X).gamma)

    def fit(powers: Array, rows: Array | slice) -> tuple[float, GpSettings]:
        """Minus the log evidence of these rows, and the settings that give it."""
        check_cancelled()
        tried = kernel
        if count == 2:
            gamma = min(1e12, float(f"{usual_gamma * 10 ** powers[1]:.12g}"))
            tried = kernel.with_value("gamma", gamma)
        shift = 10 ** powers[0] * _size(tried, X)
        try:
            factor = finish(finish(Gram.of(tried, X[rows], shift)).factored(shift))
        except (Singular, KernelOverflow):
            return _NO_EVIDENCE, settings
        square, points = factor.squares(z[rows, None]).item(), len(z[rows])
        evidence = log_evidence(square, factor.log_determinant, points, square / points or math.nan)
        if not math.isfinite(evidence):
            return _NO_EVIDENCE, settings
        noise, amplitude = rounded(shift * square / points), rounded(square / points)
        return -evidence, replace(settings, kernel=tried, noise=noise, amplitude=amplitude)

    def cost(powers: Array) -> float:
        return fit(powers, slice(None))[0]

    with np.errstate(all="ignore"), one_blas_thread(len(z) <= FEW_POINTS):
        now = settings.resolved(problem)
        ratio = float(now.noise) / float(now.amplitude) / _size(kernel, X)
        present = np.log10([ratio, getattr(kernel, "gamma", 1) / usual_gamma])[:count]
        sample = np.random.default_rng(0).permutation(len(z))[:_SAMPLE]
        cell = min(map(np.array, product(*_GRID[:count])), key=lambda at: fit(at, sample)[0])
        low, high = np.array(_BOUNDS[:count]).T
        start = min(cell, np.nan_to_num(present).clip(low, high), key=cost)
        simplex = np.vstack([start, start - np.diag(np.copysign(0.3, start))])  # within the bounds
        options = {"initial_simplex": simplex, "xatol": 1e-3, "fatol": 1e-3, "maxfev": 300}
        best = minimize(cost, start, method="Nelder-Mead", bounds=_BOUNDS[:count], options=options)
        least, found = fit(best.x, slice(None))
    if least == _NO_EVIDENCE:
        raise KernelOverflow
    if count == 2:
        found = found.with_value("gamma", float(f"{vars(found.kernel)['gamma']:.3g}"))
    return found


def _size(kernel: Kernel, X: Array) -> float:
    return float(kernel.diagonal(X).mean()) or 1.0
