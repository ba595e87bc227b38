"""LIBSVM's five machines as one problem: minimise ½cᵀKc − qᵀc, in boxes and with fixed sums.

`bounds` holds each point's largest α, which is its weight, times C where the machine has one.
"""

from typing import NamedTuple

import numpy as np

from kvis.core.arrays import Array


class Form(NamedTuple):
    """Its arrays have an entry for each coefficient: n, or with twins n positive and n negative."""

    limits: Array  # the far end of each box, whose other end is 0
    q: Array
    sums: tuple[float, ...]  # Σc, or that of the negative and that of the positive coefficients
    is_scaled: bool = False  # ν-SVC's margin lies at f = ±r, until c and b are divided by r
    # A regression's values are offset + unit·q, so that the solver meets numbers of a usual size.
    offset: float = 0.0
    unit: float = 1.0


def c_svc(signs: Array, bounds: Array) -> Form:
    return Form(signs * bounds, signs, (0.0,))


def nu_svc(signs: Array, bounds: Array, nu: float) -> Form:
    """A ν beyond `largest_nu` counts as that."""
    half = min(nu, largest_nu(signs, bounds)) * float(bounds.sum()) / 2
    return Form(signs * bounds, np.zeros(len(signs)), (-half, half), is_scaled=True)


def largest_nu(signs: Array, bounds: Array) -> float:
    """Each class has to supply half of Σα."""
    return 2 * float(min(bounds[signs > 0].sum(), bounds[signs < 0].sum()) / bounds.sum())


def one_class(bounds: Array, nu: float) -> Form:
    return Form(bounds, np.zeros(len(bounds)), (nu * float(bounds.sum()),))


def epsilon_svr(targets: Array, bounds: Array, epsilon: float, unit: float) -> Form:
    offset = float(targets.mean())
    q = np.concatenate([targets - offset - epsilon, targets - offset + epsilon]) / unit
    return Form(np.concatenate([bounds, -bounds]) / unit, q, (0.0,), offset=offset, unit=unit)


def nu_svr(targets: Array, bounds: Array, nu: float, unit: float) -> Form:
    half = nu * float(bounds.sum()) / unit / 2
    return epsilon_svr(targets, bounds, 0.0, unit)._replace(sums=(-half, half))
