"""f(x) = ⟨w, φ(x)⟩ − b for each pair of classes, with φ and w written out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kvis.core.arrays import Array, SavedArrays
from kvis.features import FeatureMap
from kvis.models.contracts import Fact, FeatureSpace, OneAgainstOne, Weight
from kvis.models.features.mapped import mapping


@dataclass(frozen=True, eq=False)
class FeaturesModel(OneAgainstOne):
    has_margins = True
    loss_name = "hinge loss"
    support_keys = np.empty(0, dtype=np.int64)

    map: FeatureMap
    labels: Array
    weights: Array  # (pairs, features)
    biases: Array
    objectives: Array
    n_support: int
    device: str | None = None  # where it maps images

    def scores(self, X: Array) -> Array:
        return mapping(self.map, self.device).sums(self.weights, X) - self.biases[:, None]

    def grid_scores(self, xs: Array, ys: Array) -> Array:
        sums = self.map.grid_sums(self.weights, xs, ys).reshape(len(self.biases), -1)
        sums -= self.biases[:, None]
        return sums

    def space(self, first: int, second: int) -> FeatureSpace:
        pair, map = self.pair(first, second), mapping(self.map, self.device)
        return FeatureSpace(
            inner=lambda A, B: map.sums(np.asarray(map(B), float), A).T,
            f=lambda X: map.sums(self.weights[None, pair], X)[0] - self.biases[pair],
            norm=float(np.linalg.norm(self.weights[pair])),
            support_keys=self.support_keys,
        )

    def facts(self) -> tuple[Fact, ...]:
        counts = (
            Fact("n_components", "Features", self.map.width, "The length of φ(x) and of w."),
            Fact("n_support", "Support vectors", self.n_support, "They made w, and are not kept."),
        )
        if len(self.labels) > 2:
            return counts
        norm = float(np.linalg.norm(self.weights))
        margin = 2 / norm if norm else None
        return (
            *counts,
            Fact("margin", "Margin 2/‖w‖", margin, "The margin's width in feature space."),
            Fact("bias", "Bias b", float(self.biases[0]), "f(x) = ⟨w, φ(x)⟩ − b."),
            Fact("objective", "Dual objective", self.objective, "½‖w‖² − Σα."),
        )

    def named_weights(self, inputs: tuple[str, ...], classes: tuple[str, ...]) -> list[Weight]:
        sources = [*(f"feature {n + 1}" for n in range(self.map.width)), "1"]
        names = [classes[label] for label in self.labels]
        rows = np.column_stack([self.weights, -self.biases]).tolist()
        return [
            (source, f"f: {names[j]} against {names[i]}", weight)
            for (i, j), row in zip(self.pairs, rows, strict=True)
            for source, weight in zip(sources, row, strict=True)
        ]

    def arrays(self) -> dict[str, Array]:
        names = "labels", "weights", "biases", "objectives", "n_support"
        own = {name: np.asarray(getattr(self, name)) for name in names}
        return own | {f"map/{name}": array for name, array in self.map.arrays().items()}

    @classmethod
    def thaw(cls, stored: SavedArrays, map: FeatureMap) -> Self:
        labels = stored.take("labels", int, None)
        pairs = len(labels) * (len(labels) - 1) // 2
        weights = stored.take("weights", float, pairs, map.width)
        biases, objectives = (stored.take(name, float, pairs) for name in ("biases", "objectives"))
        return cls(map, labels, weights, biases, objectives, stored.take("n_support", int).item())

    @property
    def objective(self) -> float:
        return float(self.objectives.sum())

    @property
    def nbytes(self) -> int:
        return self.map.nbytes + self.weights.nbytes + self.biases.nbytes
