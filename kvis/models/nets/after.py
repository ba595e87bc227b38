"""The SVM on a finite network's own kernel, which training has changed (Long, 2021).

Either kernel is Σₗ (Δₗ(s)·Δₗ(t)) (Hₗ(s)·Hₗ(t)), so each point goes through the network once, and
the solver gets all its Δₗ and Hₗ as one row. The last layer's kernel has one term, with Δ = 1.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import pairwise
from time import perf_counter

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.steps import check_cancelled
from kvis.kernels import Kernel
from kvis.kernels.base import KernelOverflow
from kvis.models.contracts import FeatureSpace, Problem
from kvis.models.layered import Network
from kvis.models.nets.tangent import DenseNetwork
from kvis.models.svm.model import SvmModel
from kvis.models.svm.settings import SvmSettings

C = 10.0
Factors = Callable[[Array], list[Array]]  # from points to Δ₁, H₁, Δ₂, H₂, …, each with their rows
_CELLS = 1 << 21  # of the rows that are made at a time
_SLICE = 0.02  # seconds between two chances to cancel


def tangent_factors(network: DenseNetwork, X: Array) -> list[Array]:
    layers = zip(network.gradients(X), network.weight_factors, network.bias_factors, strict=True)
    return [part for (h, delta), w, b in layers for part in (delta, _with_bias(h, w, b))]


def last_factors(network: DenseNetwork | Network, X: Array) -> list[Array]:
    if isinstance(network, Network):
        return [np.ones((len(X), 1)), _with_bias(network.features(X), 1, 1)]
    h, w, b = network.forward(X)[0][-1], network.weight_factors[-1], network.bias_factors[-1]
    return [np.ones((len(X), 1)), _with_bias(h, w, b)]


def _with_bias(h: Array, w: float, b: float) -> Array:
    """Rows whose products are w·h·h′ + b."""
    return np.column_stack([np.sqrt(w) * h, np.full(len(h), np.sqrt(b))])


@dataclass(frozen=True)
class Layerwise(Kernel):
    """Of rows that hold the factors side by side."""

    mathtext = ""

    edges: tuple[int, ...]  # where each factor starts, and where the last ends
    divisor: float = 1.0

    def _summed(self, product: Callable[[slice], Array]) -> Array:
        products = (product(slice(*ends)) for ends in pairwise(self.edges))
        total = next(products) * next(products)
        for deltas in products:
            total += deltas * next(products)
        return total / self.divisor

    def __call__(self, A: Array, B: Array) -> Array:
        return self._summed(lambda part: A[:, part] @ B[:, part].T)

    def diagonal(self, A: Array) -> Array:
        return self._summed(lambda part: np.einsum("ij,ij->i", A[:, part], A[:, part]))


def _rows(factors: Factors, X: Array) -> Array:
    return np.hstack(factors(X), dtype=float)


@dataclass(frozen=True, eq=False)
class NetworkSvm(SvmModel):
    """It takes the network's inputs. Its `kernel` and `vectors` are those of the factors."""

    factors: Factors = field(kw_only=True)

    def _mapped(self, function: Callable[[Array], Array], X: Array) -> Array:
        """The function's values go along the last axis."""
        parts = [*blocks(len(X), self.vectors.shape[1], _CELLS)] or [slice(0)]
        return np.concatenate([function(_rows(self.factors, X[some])) for some in parts], axis=-1)

    def scores(self, X: Array) -> Array:
        return self._mapped(super().scores, X)

    def space(self, *classes: int) -> FeatureSpace:
        space = super().space(*classes)

        def inner(A: Array, B: Array) -> Array:
            return self._mapped(partial(space.inner, _rows(self.factors, B)), A).T

        return replace(space, inner=inner, f=partial(self._mapped, space.f))

    def expansion(self, *classes: int) -> None:  # type: ignore[override]
        """No kernel that a view could call takes its inputs."""


def fit_on_network(factors: Factors, problem: Problem) -> NetworkSvm:
    """The kernel is divided by its mean diagonal, so that C means the same for every network."""
    from kvis.models.svm.run import SvmRun

    with np.errstate(all="ignore"):
        parts = factors(problem.X)
        rows = np.hstack(parts, dtype=float)
        kernel = Layerwise(tuple(np.cumsum([0, *(part.shape[1] for part in parts)]).tolist()))
        kernel = replace(kernel, divisor=float(kernel.diagonal(rows).mean()))
    if not np.isfinite(kernel.divisor):
        raise KernelOverflow
    run = SvmRun(replace(problem, X=rows), SvmSettings(C=C), "cpu", kernel=kernel)
    while not run.finished:
        check_cancelled()
        run.advance(2**62, perf_counter() + _SLICE)
    model = run.freeze()
    return NetworkSvm(**{f.name: getattr(model, f.name) for f in fields(model)}, factors=factors)
