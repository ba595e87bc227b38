"""The hard margin as the gap between the two classes' convex hulls in feature space.

SMO would chase a gap of 0 for ever, and a narrow one almost as long. Wolfe's method (1976) finds
the hulls' nearest points in finitely many steps, and so the margin or proof that there is none.
"""

import numpy as np

from kvis.core.arrays import BLOCK_CELLS, BLOCK_WORK, Array, blocks
from kvis.core.errors import KvisError
from kvis.core.steps import Steps
from kvis.kernels import Kernel, Linear
from kvis.kernels.radial import RadialKernel
from kvis.models.svm.active_set import settling, typical
from kvis.models.svm.working_set import worst_and_others

NARROWEST = 1e-6  # of the lifted points' length; within a narrower margin, f is mostly rounding
MOST_SUPPORT = 1500
_WORST, _OTHERS = 64, 192  # of the points that break the conditions, those that join a round


class Inseparable(KvisError):
    without_kernel = ""  # the message for a reader from whom kernels are hidden, if it has one

    @classmethod
    def of(cls, first: str, second: str, kernel: Kernel, X: Array, y: Array) -> "Inseparable":
        start = f"Classes {first} and {second} cannot be separated"
        if {row.tobytes() for row in X[y > 0] + 0.0} & {row.tobytes() for row in X[y < 0] + 0.0}:
            return cls(f"{start}, as one point lies in both. Use a finite C.")
        if isinstance(kernel, RadialKernel):  # which separates any distinct points in theory
            return cls(
                f"{start} in practice, as the margin is lost in rounding. "
                "Use a finite C or a larger γ."
            )
        error = cls(
            f"{start} by this kernel, to within rounding. "
            "Use a finite C or another kernel, or scale the data if it is far from the origin."
        )
        if isinstance(kernel, Linear):
            error.without_kernel = f"{start} by any straight boundary."
        return error


def widest_margin(kernel: Kernel, X: Array, y: Array) -> Steps[tuple[Array, Array] | None]:
    """The hard margin's c and Kc, or None if the hulls meet. `y` holds ±1.

    Past MOST_SUPPORT support vectors, it returns the best so far.
    """
    diagonal, groups = kernel.diagonal(X), (y > 0).astype(np.int64)
    sizes = (diagonal + typical(diagonal)) / 4
    cells = min(BLOCK_CELLS, BLOCK_WORK // kernel.cost(X.shape[1]))
    c, g, before = np.zeros(len(X)), np.empty(len(X)), np.inf
    c[y.argmin()], c[y.argmax()] = -1, 1  # each class's weights sum to 1
    while True:
        support = np.flatnonzero(c)
        for rows in blocks(len(X), len(support), cells):
            g[rows] = c[support] @ kernel(X[support], X[rows])
            yield None
        squared_gap, size = float(c @ g), float(np.abs(c) @ sizes)
        if squared_gap <= NARROWEST**2 * size:
            return None
        pulls = y * (np.bincount(groups, np.abs(c) * g)[groups] - g)
        tol = max(1e-10 * squared_gap, 1e-15 * size)
        if pulls.max() <= tol or not squared_gap < before or len(support) > MOST_SUPPORT:
            return 2 * c / squared_gap, 2 * g / squared_gap
        before = squared_gap

        chosen = np.union1d(support, worst_and_others(pulls - tol, _WORST, _OTHERS))
        K, part, limits = np.empty((len(chosen),) * 2), c[chosen], y[chosen] * np.inf
        for rows in blocks(len(chosen), len(chosen), cells):
            K[rows] = kernel(X[chosen[rows]], X[chosen])
            yield None
        box = limits.clip(max=0), limits.clip(min=0)
        yield from settling(K, part, -g[chosen], *box, groups[chosen], tol, 20 * len(chosen))
        c[chosen] = part
