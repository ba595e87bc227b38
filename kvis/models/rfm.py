"""The Recursive Feature Machine (Radhakrishnan, Beaglehole, Pandit and Belkin, 2024).

It is kernel ridge with k(s, t) = exp(−D/L), where D² = (s − t)ᵀM(s − t). M starts as I. Each round
sets it to Σᵢ ∇f(xᵢ)∇f(xᵢ)ᵀ, divided by its largest entry, and solves again.
"""

from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np

from kvis.core.arrays import BLOCK_CELLS, BLOCK_WORK, Array, SavedArrays, blocks, require
from kvis.core.errors import KvisError
from kvis.core.settings import Number, setting, setting_like
from kvis.core.steps import Pieces
from kvis.kernels import Kernel
from kvis.kernels.metric import Exponential, MetricKernel
from kvis.models.cholesky import Gram, Singular
from kvis.models.contracts import Fact, Model, Problem
from kvis.models.kernel_sum import KernelSum
from kvis.models.ridge import (
    LOST_PENALTY,
    RidgeClassifier,
    RidgeModel,
    RidgeSettings,
    fitting_classes,
    fitting_values,
)
from kvis.models.settings import Code, ModelSettings, Run
from kvis.models.stepwise import StepwiseRun, Work

_SAME_PLACE = 1e-9  # of the points' spread; the direction between closer points is rounding


class _WithMetric(Model):
    kernel: Kernel

    def learned_metric(self) -> Array:
        assert isinstance(self.kernel, MetricKernel)
        return self.kernel.M

    def facts(self) -> tuple[Fact, ...]:
        M = self.learned_metric()
        help = "(tr M)²/tr M²: the number of features if all count alike, and 1 if M sees one line."
        directions = float(np.trace(M) ** 2 / np.square(M).sum())
        return Fact("directions", "Directions in use", directions, help), *super().facts()


@dataclass(frozen=True, eq=False)
class RfmRegressor(_WithMetric, RidgeModel):
    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"metric": self.learned_metric()}


@dataclass(frozen=True, eq=False)
class RfmClassifier(_WithMetric, RidgeClassifier):
    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"metric": self.learned_metric()}


class RfmRun(StepwiseRun):
    converged = None  # it ends after its rounds


@dataclass(frozen=True)
class RfmSettings(ModelSettings):
    name = "rfm"
    title = "Recursive Feature Machine"
    step_name = "round"
    takes = ("points", "values")
    most_points: ClassVar[int] = 5000
    most_features: ClassVar[int] = 500

    rounds: int = setting(
        5,
        Number(0, 100, slider=(0, 10), whole=True),
        "Rounds",
        "How often the metric M is learned from the slopes of f. With 0 it is plain kernel ridge.",
    )
    bandwidth: float = setting(
        10.0,
        Number(1e-12, 1e12, slider=(0.1, 100), log=True),
        "Bandwidth L",
        "The distance over which the kernel falls to 1/e. 10 suits standardised data.",
    )
    penalty: float = setting_like(RidgeSettings, "penalty", 1e-3)

    @property
    def formula(self) -> str:
        return MetricKernel.mathtext

    def start(self, problem: Problem, device: str = "auto") -> Run:
        count, features = problem.X.shape
        if count > self.most_points:
            raise KvisError(
                f"The {self.title} takes at most {self.most_points:,} training points, not "
                f"{count:,}, as each round factors their whole Gram matrix. Use fewer, or choose "
                "the network (--model mlp), which learns features at any size."
            )
        if features > self.most_features:
            raise KvisError(
                f"The {self.title} takes at most {self.most_features:,} features, not "
                f"{features:,}, as its metric has a number for each pair of them. Use fewer "
                "columns, or choose the network (--model mlp)."
            )
        return RfmRun(self._learning(problem), problem, device)

    def _kernel(self, M: Array, X: Array) -> MetricKernel:
        return MetricKernel(Exponential(self.bandwidth), M, X.mean(axis=0))

    def _learning(self, problem: Problem) -> Work:
        kernel = self._kernel(np.eye(problem.X.shape[1]), problem.X)
        for _ in range(self.rounds):
            model = yield from self._solving(kernel, problem)
            yield model
            M = yield from gradient_products(kernel, problem.X, np.atleast_2d(model.c))
            if M.any():  # a level f has no direction to offer
                kernel = self._kernel(M / np.abs(M).max(), problem.X)
        return (yield from self._solving(kernel, problem))

    def _solving(
        self, kernel: MetricKernel, problem: Problem
    ) -> Pieces[RfmRegressor | RfmClassifier]:
        stretched = replace(problem, X=kernel.stretched(problem.X))
        own: dict[str, Any] = {"kernel": kernel, "vectors": problem.X}
        try:
            if problem.task == "regress":
                found, _ = yield from fitting_values(kernel.plain, stretched, self.penalty, _whole)
                return RfmRegressor(**found | own)
            ridge = yield from fitting_classes(kernel.plain, stretched, self.penalty, _whole)
        except Singular:
            raise KvisError(LOST_PENALTY) from None
        return RfmClassifier(**{f.name: getattr(ridge, f.name) for f in fields(ridge)} | own)

    def thaw(self, stored: SavedArrays, features: int) -> Model:
        require(features <= self.most_features, "the features")
        M = stored.take("metric", float, features, features)
        vectors = stored.take("vectors", float, None, features)
        require(np.abs(M).max() == 1 and (M.diagonal() >= 0).all() and np.trace(M), "the metric")
        require(len(vectors), "the training points")
        kernel = self._kernel(M, vectors)
        if stored.has("labels"):
            return RfmClassifier.thaw(stored, kernel, features)
        saved = RfmRegressor(**KernelSum.saved_fields(stored, kernel, features))
        return replace(saved, device=None, vectors=vectors)  # it is never in single precision

    def code(self, problem: Problem, steps: int) -> Code:
        targets, predict = _VALUES if problem.task == "regress" else _CLASSES
        body = _BODY.format(
            targets=targets,
            predict=predict,
            bandwidth=self.bandwidth,
            penalty=self.penalty,
            rounds=steps,
            same=_SAME_PLACE,
        )
        f = "lambda points: np.diff(scores(points))[:, 0]"
        return Code(("from scipy.spatial.distance import cdist",), body, f)


def _whole(kernel: Kernel, X: Array, shift: float) -> Pieces[Gram]:
    """This kernel has a kink at each point, so no low-rank factor is worth looking for."""
    yield None
    return Gram(kernel, X, None)


def gradient_products(kernel: MetricKernel, X: Array, c: Array) -> Pieces[Array]:
    """Σ ggᵀ over the training points X and the outputs, up to a factor. c is (outputs, n).

    With z = √M·x, the gradient at xᵢ is g = √M Σⱼ cⱼKᵢⱼ(zⱼ − zᵢ)/(L·Dᵢⱼ). A term with D = 0 is left
    out, as the kernel has no slope at its peak.
    """
    Z, total = kernel.stretched(X), np.zeros(kernel.M.shape)
    c, least = c / (np.abs(c).max() or 1), _SAME_PLACE * np.abs(Z).max()
    for rows in blocks(len(Z), len(Z), min(BLOCK_CELLS, BLOCK_WORK // (4 * Z.shape[1]))):
        distances = kernel.plain.distances(Z[rows], Z)
        apart = np.where(distances > least, distances, np.inf)
        pulls = kernel.plain.of_distances(distances) / apart
        for coefficients in c:
            weights = pulls * coefficients
            gradients = weights @ Z - weights.sum(axis=1)[:, None] * Z[rows]
            total += gradients.T @ gradients
            yield None
    values, vectors = np.linalg.eigh(total)
    half = kernel.root @ (vectors * np.sqrt(values.clip(min=0)))
    return half @ half.T  # which rounding leaves symmetric, with no negative diagonal


_VALUES = "Y = y[:, None]", "scores(points)[:, 0]"
_CLASSES = (
    "classes = np.unique(y)\nY = (y[:, None] == classes).astype(float)  # a column for each class",
    "classes[scores(points).argmax(axis=1)]",
)
_BODY = """\
{targets}
bandwidth, penalty, rounds = {bandwidth!r}, {penalty!r}, {rounds}
M, centre = np.eye(X.shape[1]), X.mean(axis=0)
for done in range(rounds + 1):
    values, vectors = np.linalg.eigh(M)
    root = vectors * np.sqrt(values.clip(min=0)) @ vectors.T
    Z = (X - centre) @ root  # distances between these are those of the metric M
    D = cdist(Z, Z)
    K = np.exp(-D / bandwidth)
    C = np.linalg.solve(K + penalty * np.eye(len(X)), Y - Y.mean(axis=0))
    if done < rounds:
        pulls = K / np.where(D > {same} * np.abs(Z).max(), D, np.inf) / bandwidth
        G = np.vstack([(pulls * c) @ Z - (pulls @ c)[:, None] * Z for c in C.T]) @ root
        if G.any():  # its rows are the gradients of f at the training points
            M = G.T @ G / np.abs(G.T @ G).max()

def scores(points):
    return np.exp(-cdist((points - centre) @ root, Z) / bandwidth) @ C + Y.mean(axis=0)

return lambda points: {predict}"""
