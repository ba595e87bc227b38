"""Cover's theorem as an experiment: how often a plane separates a random labelling."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb

import numpy as np

from kvis.core.arrays import Array, SavedArrays, blocks, require
from kvis.core.errors import KvisError
from kvis.core.settings import Choice, Number, setting
from kvis.core.steps import Steps
from kvis.studies.base import Finding, Study, StudyInput

_CELLS_PER_CALL = 4000  # coordinates per linear program, which then takes some tens of milliseconds


def counted_share(points: int, dimensions: int) -> float:
    """The fraction of labellings of n points in general position that are linearly separable.

    2¹⁻ⁿ Σ C(n − 1, j) over j < d, for planes through the origin of d dimensions (Cover, 1965). A
    bias counts as one more dimension.
    """
    n = int(points)
    return sum(comb(n - 1, k) for k in range(int(dimensions))) / 2 ** (n - 1)


def separable(labellings: list[Array]) -> Array:
    """For each (n, d) array of rows yᵢxᵢ, whether some w makes every yᵢxᵢ·w positive.

    Minimise t ≥ 0 subject to yᵢxᵢ·w + t ≥ 1: the optimum is 0 if so, and 1 if not. The programs are
    independent, so they are solved as one, which saves the solver's overhead per call.
    """
    from scipy.optimize import linprog
    from scipy.sparse import block_diag

    rows = block_diag([np.column_stack([np.ones(len(signed)), signed]) for signed in labellings])
    is_t = np.concatenate([np.arange(signed.shape[1] + 1) == 0 for signed in labellings])
    bounds = np.column_stack([np.where(is_t, 0, -np.inf), np.full(len(is_t), np.inf)])
    result = linprog(is_t, -rows, -np.ones(rows.shape[0]), bounds=bounds)
    if not result.success:
        raise KvisError("A linear program could not be solved. Try another seed.")
    return result.x[is_t] < 0.5


@dataclass(frozen=True)
class Cover(Study):
    """For each count in `points`: the labellings tried, `trials`, and those `separable`."""

    name = "cover"
    title = "Cover's theorem"

    dimensions: int = setting(
        5,
        Number(1, 30, slider=(1, 20), whole=True),
        "Dimensions",
        "The points' dimension d. Half of the labellings of 2d points can be separated.",
    )
    bias: str = setting(
        "none",
        Choice({"none": "Through the origin", "free": "With a bias"}),
        "Planes",
        "A bias lets the plane leave the origin, which counts as one more dimension.",
    )
    trials: int = setting(
        500,
        Number(1, 100_000, slider=(10, 10_000), log=True, whole=True),
        "Trials",
        "The random labellings that are tried for each number of points.",
    )

    @property
    def freedom(self) -> int:
        """The number of free parameters of a plane: d, or d + 1 with a bias."""
        return self.dimensions + (self.bias != "none")

    @property
    def _points(self) -> Array:
        return np.arange(1, 4 * self.freedom + 3)

    def fingerprint(self, study_input: StudyInput) -> str:
        return self._digest(study_input.seed)

    def run(self, study_input: StudyInput) -> Iterator[Finding]:
        points = self._points
        arrays = {"points": points, "trials": 0 * points, "separable": 0 * points}
        note = "Gaussian points with random labels, each set decided by a linear program."
        yield from self._findings(study_input, arrays, note, self._count(arrays, study_input.seed))

    def _count(self, arrays: dict[str, Array], seed: int) -> Steps[None]:
        random, points = np.random.default_rng(seed), arrays["points"]
        for _ in range(self.trials):
            for some in blocks(len(points), points[-1] * self.freedom, _CELLS_PER_CALL):
                labellings = [self._draw(random, n) for n in points[some]]
                arrays["separable"][some] += separable(labellings)
                arrays["trials"][some] += 1
                yield float(arrays["trials"].mean() / self.trials)

    def _draw(self, random: np.random.Generator, count: int) -> Array:
        X = np.ones((count, self.freedom))
        X[:, : self.dimensions] = random.normal(size=(count, self.dimensions))
        return X * random.choice([-1, 1], size=(count, 1))

    def thaw(self, stored: SavedArrays) -> dict[str, Array]:
        names = "points", "trials", "separable"
        arrays = {name: stored.take(name, int, len(self._points)) for name in names}
        points, trials, found = arrays.values()
        require(((points == self._points) & (found >= 0) & (found <= trials)).all(), "the counts")
        return arrays
