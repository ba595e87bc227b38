"""Ridge regression on explicit features, which approximates kernel ridge at any size."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, blocks
from kvis.core.errors import KvisError
from kvis.core.steps import Pieces, Steps, relayed
from kvis.features import FeatureMap
from kvis.kernels import Linear
from kvis.models.cholesky import FullFactor, Singular
from kvis.models.contracts import Fact, FeatureSpace, Model, Problem, Regressor, Weight
from kvis.models.features.mapped import features_of, pieces
from kvis.models.ridge import LOST_PENALTY, fitting_values

MOST_FEATURES = 8192  # at any number of points: their products take 512 MB


@dataclass(frozen=True, eq=False)
class FeaturesRegressor(Regressor):
    """f(x) = ⟨w, φ(x)⟩ + the mean of the training values."""

    support_keys = np.empty(0, dtype=np.int64)

    map: FeatureMap
    w: Array
    mean: float

    def scores(self, X: Array) -> Array:
        return self.map.sums(self.w[None], X) + self.mean

    def grid_scores(self, xs: Array, ys: Array) -> Array:
        return self.map.grid_sums(self.w[None], xs, ys).reshape(1, -1) + self.mean

    def features(self, X: Array) -> Array:
        return np.asarray(self.map(X))

    def space(self, *classes: int) -> FeatureSpace:
        return FeatureSpace(
            inner=lambda A, B: self.map.sums(self.map(B), A).T,
            f=lambda X: self.scores(X)[0],
            norm=float(np.linalg.norm(self.w)),
            support_keys=self.support_keys,
        )

    def facts(self) -> tuple[Fact, ...]:
        return (
            Fact("n_components", "Features", self.map.width, "The length of φ(x) and of w."),
            Fact("norm", "‖w‖", self.space().norm, "The slope of the plane in feature space."),
        )

    def named_weights(self, inputs: tuple[str, ...], classes: tuple[str, ...]) -> list[Weight]:
        weights = [(f"feature {n}", "f", w) for n, w in enumerate(self.w.tolist(), 1)]
        return [*weights, ("1", "f", self.mean)]

    def arrays(self) -> dict[str, Array]:
        of_map = {f"map/{name}": array for name, array in self.map.arrays().items()}
        return {"w": self.w, "mean": np.array(self.mean)} | of_map


def check_size(points: int, features: int) -> None:
    if min(points, features) * features > MOST_FEATURES**2:
        most = max(MOST_FEATURES, MOST_FEATURES**2 // points)
        raise KvisError(
            f"A regression on {points:,} points takes at most {most:,} features, not "
            f"{features:,}. Lower n_components."
        )


def fitting(making: Steps[FeatureMap], problem: Problem, penalty: float) -> Pieces[Model]:
    """w minimises ‖Φw − z‖² + λ‖w‖², where Φ is (points, features) and z the centred values."""
    map = yield from cast("Pieces[FeatureMap]", relayed(making, lambda _: None))
    solving = _in_the_primal if map.width <= len(problem.y) else _in_the_dual
    try:
        w = yield from solving(map, problem, penalty)
    except Singular:
        raise KvisError(LOST_PENALTY) from None
    return FeaturesRegressor(map, w, float(problem.y.mean()))


def _in_the_primal(map: FeatureMap, problem: Problem, penalty: float) -> Pieces[Array]:
    """w = (ΦᵀΦ + λI)⁻¹Φᵀz. Φ is made a few rows at a time, and not kept."""
    z = (problem.y - problem.y.mean()) * (np.ptp(problem.y) > 0)  # a mean has rounding too
    products, sums = penalty * np.eye(map.width), np.zeros(map.width)
    for rows in pieces(map, len(z)):
        features = features_of(map, problem.X[rows])
        sums += z[rows] @ features
        for some in blocks(map.width, features.size, BLOCK_WORK):
            products[some] += features[:, some].T @ features
            yield None
    factor = yield from FullFactor.of(products)
    return factor.solve(sums[:, None])[:, 0]


def _in_the_dual(map: FeatureMap, problem: Problem, penalty: float) -> Pieces[Array]:
    """w = Φᵀ(ΦΦᵀ + λI)⁻¹z: kernel ridge, with the features' dot product as its kernel."""
    features = np.empty((len(problem.y), map.width))
    for rows in pieces(map, len(features)):
        features[rows] = features_of(map, problem.X[rows])
        yield None
    solved, _ = yield from fitting_values(Linear(), replace(problem, X=features), penalty)
    return solved["c"] @ features
