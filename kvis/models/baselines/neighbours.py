"""k nearest neighbours: the mean of their values, or each class's share of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kvis.core.arrays import Array, SavedArrays, blocks, require
from kvis.core.settings import Number, setting
from kvis.core.steps import Pieces
from kvis.models.baselines.base import BaselineSettings, Shares, estimator_code
from kvis.models.contracts import Fact, Model, Problem, Regressor
from kvis.models.settings import Code, Run
from kvis.models.stepwise import StepwiseRun

_FURTHEST = 1e150  # the square of a distance must stay finite
_WORK = 1 << 27  # differences in one block, if a search has to try every point
_MOST_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class Neighbours(Model):
    support_keys = np.empty(0, dtype=np.int64)

    points: Array  # (n, features), scaled
    targets: Array
    k: int

    @cached_property
    def _index(self) -> Any:
        from sklearn.neighbors import NearestNeighbors

        return NearestNeighbors(n_neighbors=self.k).fit(self.points.clip(-_FURTHEST, _FURTHEST))

    def _averaged(self, X: Array, labels: Array | None) -> Array:
        """Over each row's neighbours: their values, or whether they have each of these labels."""
        scores = np.empty((1 if labels is None else len(labels), len(X)))
        for rows in blocks(len(X), max(self.points.size, _WORK // _MOST_AT_ONCE), _WORK):
            places = X[rows].clip(-_FURTHEST, _FURTHEST)
            near = self.targets[self._index.kneighbors(places, return_distance=False)]
            parts = [near] if labels is None else (near == label for label in labels)
            scores[:, rows] = [part.mean(axis=1) for part in parts]
        return scores

    def distances(self, X: Array, x: Array) -> Array:
        return np.linalg.norm((X - x).clip(-_FURTHEST, _FURTHEST), axis=1)

    def facts(self) -> tuple[Fact, ...]:
        help = "How many points each prediction averages. A training point is its own nearest."
        return (Fact("n_neighbors", "Neighbours k", self.k, help),)

    def arrays(self) -> dict[str, Array]:
        return {"points": self.points, "targets": self.targets}


class NeighboursRegressor(Neighbours, Regressor):
    def scores(self, X: Array) -> Array:
        return self._averaged(X, None)


@dataclass(frozen=True, eq=False)
class NeighboursClassifier(Neighbours, Shares):
    labels: Array

    def scores(self, X: Array) -> Array:
        return self._averaged(X, self.labels)


@dataclass(frozen=True)
class NeighboursSettings(BaselineSettings):
    name = "knn"
    title = "k nearest neighbours"
    step_name = "step"
    has_steps = False

    n_neighbors: int = setting(
        5,
        Number(1, 1000, slider=(1, 100), log=True, whole=True),
        "Neighbours k",
        "How many of the nearest training points decide, if there are so many: more are smoother.",
    )

    @property
    def formula(self) -> str:
        return r"\mathrm{vote\ or\ mean\ of\ the\ } k \mathrm{\ nearest}"

    def start(self, problem: Problem, device: str = "auto") -> Run:
        self.check_size(problem)
        return StepwiseRun(self._fitting(problem), problem, device)

    def _fitting(self, problem: Problem) -> Pieces[Model]:
        yield None
        return self._model(problem.X, problem.y, are_values=problem.task == "regress")

    def _model(self, points: Array, targets: Array, *, are_values: bool) -> Neighbours:
        k = min(self.n_neighbors, len(points))
        if are_values:
            return NeighboursRegressor(points, targets.astype(float), k)
        return NeighboursClassifier(points, targets, k, np.unique(targets))

    def thaw(self, stored: SavedArrays, features: int) -> Neighbours:
        points = stored.take("points", float, None, features)
        require(0 < len(points) <= self.most_points, "the training points")
        are_values = stored.arrays[stored.prefix + "targets"].dtype.kind == "f"
        targets = stored.take("targets", float if are_values else int, len(points))
        return self._model(points, targets, are_values=are_values)

    def code(self, problem: Problem, steps: int) -> Code:
        k = min(self.n_neighbors, len(problem.y))
        return estimator_code(problem, "neighbors", "KNeighbors", f"n_neighbors={k}")
