"""A random forest (Breiman, 2001). scikit-learn grows the trees, and kvis keeps them as arrays."""

from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from kvis.core.arrays import Array, SavedArrays, blocks, require
from kvis.core.devices import choose_device
from kvis.core.errors import KvisError
from kvis.core.settings import Number, Settings, setting
from kvis.models.baselines.base import BaselineSettings, Shares, estimator_code
from kvis.models.contracts import Fact, Model, Problem, Regressor
from kvis.models.settings import Code, Run
from kvis.models.stepwise import ON_THE_CPU

MOST_CELLS = 500_000  # points × features that a split tries, as one tree cannot be interrupted
MOST_NUMBERS = 20_000_000  # trees × points × outputs, which bounds the memory
_CELLS_AT_ONCE, _TREES_AT_ONCE = 10_000, 10
_VISITS = 1 << 19  # of a row to a tree, in one call of a compiled loop
_LARGEST = float(np.finfo(np.float32).max)
_Tree = tuple[Array, Array, Array, Array]  # a forest of one tree


@dataclass(frozen=True, eq=False)
class Forest(Model):
    """The mean of its trees' leaves. A place i ≥ 0 is a node, and ~i is a leaf."""

    support_keys = np.empty(0, dtype=np.int64)

    roots: Array  # a place for each tree
    nodes: Array  # (nodes, 3): a feature, the place to go at or below the threshold, and above it
    thresholds: Array
    leaves: Array  # (leaves, outputs): a value, or each class's share

    def scores(self, X: Array) -> Array:
        from kvis.models.baselines.trees import add_leaves

        sums = np.zeros((len(X), self.leaves.shape[1]))
        for rows in blocks(len(X), len(self.roots), _VISITS):
            trees = self.roots, self.nodes, self.thresholds, self.leaves
            add_leaves(*trees, _as_it_was_trained(X[rows]), sums[rows])
        return sums.T / len(self.roots)

    def grid_scores(self, xs: Array, ys: Array) -> Array:
        from kvis.models.baselines.trees import add_boxes

        sums = np.zeros((self.leaves.shape[1], len(ys), len(xs)))
        axes = _as_it_was_trained(xs), _as_it_was_trained(ys)
        for some in blocks(len(self.roots), len(xs) * len(ys), 8 * _VISITS):
            add_boxes(self.roots[some], self.nodes, self.thresholds, self.leaves, *axes, sums)
        return sums.reshape(len(sums), -1) / len(self.roots)

    def facts(self) -> tuple[Fact, ...]:
        leaves = round(len(self.leaves) / len(self.roots))
        return (
            Fact("n_estimators", "Trees", len(self.roots), "Each learns from its own resample."),
            Fact("n_leaves", "Leaves in a tree", leaves, "The boxes that it cuts, on average."),
        )

    def arrays(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in ("roots", "nodes", "thresholds", "leaves")}


def _as_it_was_trained(X: Array) -> Array:
    """scikit-learn's trees see their inputs in single precision."""
    return np.ascontiguousarray(X.clip(-_LARGEST, _LARGEST).astype(np.float32), float)


class ForestRegressor(Forest, Regressor):
    pass


@dataclass(frozen=True, eq=False)
class ForestClassifier(Forest, Shares):
    labels: Array

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"labels": self.labels}


@dataclass(frozen=True)
class ForestSettings(BaselineSettings):
    name = "forest"
    title = "Random forest"
    step_name = "tree"

    n_estimators: int = setting(
        100,
        Number(1, 1000, slider=(1, 300), log=True, whole=True),
        "Trees",
        "How many trees are averaged: more give a steadier answer, and do not overfit.",
    )
    min_samples_leaf: int = setting(
        1,
        Number(1, 10**6, slider=(1, 100), log=True, whole=True),
        "Leaf size",
        "The fewest training points in a leaf: larger leaves give a smoother function.",
    )

    @property
    def formula(self) -> str:
        return r"\frac{1}{T}\, \Sigma_t\, \mathrm{tree}_t(x)"

    def start(self, problem: Problem, device: str = "auto") -> Run:
        self.check_size(problem)
        return ForestRun(problem, self, device)

    def check_size(self, problem: Problem) -> None:
        super().check_size(problem)
        count, features = problem.X.shape
        if count > (most := MOST_CELLS // _tried(problem)):
            raise KvisError(
                f"With {features:,} features, a random forest takes at most {most:,} training "
                f"points, not {count:,}. Hold more of them out, or choose fewer columns."
            )
        outputs = 1 if problem.task == "regress" else len(np.unique(problem.y))
        most = MOST_NUMBERS * self.min_samples_leaf // (count * outputs)
        if self.n_estimators > most:
            raise KvisError(
                f"On {count:,} points there is room for at most {most:,} trees. Lower "
                "n_estimators, or raise min_samples_leaf."
            )
        if np.abs(problem.X).max() > _LARGEST:
            raise KvisError("A random forest takes features up to 3e38 in size. Scale the data.")

    def thaw(self, stored: SavedArrays, features: int) -> Forest:
        """The compiled loops check no index, so all are checked here."""
        labels = stored.take("labels", int, None) if stored.has("labels") else None
        roots, nodes = stored.take("roots", int, None), stored.take("nodes", int, None, 3)
        thresholds = stored.take("thresholds", float, len(nodes))
        leaves = stored.take("leaves", float, None, 1 if labels is None else len(labels))
        places = np.append(roots, nodes[:, 1:])
        are_later = (nodes[:, 1:] < 0) | (nodes[:, 1:] > np.arange(len(nodes))[:, None])
        is_once = np.array_equal(np.sort(places), np.arange(-len(leaves), len(nodes)))
        require(len(roots) and is_once and are_later.all(), "the trees")
        require(((nodes[:, 0] >= 0) & (nodes[:, 0] < features)).all(), "the trees' features")
        require(labels is None or ((leaves >= 0) & (leaves <= 1)).all(), "the trees' leaves")
        return _forest((roots, nodes, thresholds, leaves), labels)

    def code(self, problem: Problem, steps: int) -> Code:
        more = f"min_samples_leaf={self.min_samples_leaf}, random_state={problem.seed}"
        return estimator_code(problem, "ensemble", "RandomForest", f"{steps}, {more}")


def _tried(problem: Problem) -> int:
    """How many features a split tries, by scikit-learn's defaults."""
    features = problem.X.shape[1]
    return features if problem.task == "regress" else int(features**0.5)


def _forest(trees: _Tree, labels: Array | None) -> Forest:
    roots, nodes, thresholds, leaves = trees
    parts = roots.astype(np.int32), nodes.astype(np.int32, copy=False), thresholds, leaves
    return ForestRegressor(*parts) if labels is None else ForestClassifier(*parts, labels)


class ForestRun:
    """A step is a tree. Pauses do not change the forest, as each tree has a seed of its own."""

    device = "cpu"
    converged: bool | None = None

    def __init__(self, problem: Problem, settings: ForestSettings, device: str) -> None:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        is_gpu_asked = choose_device(device, worth_a_gpu=False) != "cpu"
        self.warnings: tuple[str, ...] = (ON_THE_CPU,) if is_gpu_asked else ()
        self._labels = None if problem.task == "regress" else np.unique(problem.y)
        kind = RandomForestRegressor if self._labels is None else RandomForestClassifier
        self._forest = kind(
            min_samples_leaf=settings.min_samples_leaf, random_state=problem.seed, warm_start=True
        )
        self._X, self._y = problem.X.astype(np.float32), problem.y
        self._count, cells = settings.n_estimators, len(problem.y) * _tried(problem)
        self._at_once = int(np.clip(_CELLS_AT_ONCE // cells, 1, _TREES_AT_ONCE))
        self._trees: list[_Tree] = []
        self.steps = self._nodes = self._leaves = 0

    @property
    def ready(self) -> bool:
        return self.steps > 0

    @property
    def finished(self) -> bool:
        return self.steps >= self._count

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        return False

    def advance(self, until_step: int, deadline: float) -> None:
        while self.steps < (goal := min(max(1, until_step), self._count)):
            self._forest.n_estimators = min(goal, self.steps + self._at_once)
            for tree in self._forest.fit(self._X, self._y).estimators_[self.steps :]:
                self._add(tree.tree_)
            if perf_counter() > deadline:
                return

    def _add(self, tree: Any) -> None:
        is_node = tree.children_left >= 0
        places = np.where(
            is_node, self._nodes + is_node.cumsum() - 1, ~(self._leaves + (~is_node).cumsum() - 1)
        )
        children = places[tree.children_left], places[tree.children_right]
        nodes = np.column_stack([tree.feature, *children])[is_node].astype(np.int32)
        leaves = tree.value[~is_node].reshape(len(nodes) + 1, -1)
        self._trees.append((places[:1].copy(), nodes, tree.threshold[is_node], leaves))
        self._nodes, self._leaves = self._nodes + len(nodes), self._leaves + len(leaves)
        self.steps += 1

    def freeze(self) -> Forest:
        roots, nodes, thresholds, leaves = map(np.concatenate, zip(*self._trees, strict=True))
        return _forest((roots, nodes, thresholds, leaves), self._labels)
