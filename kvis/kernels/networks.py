"""The kernels of infinitely wide networks.

The finite network that they match has layers z = σw·Wh/√fan_in + σb·β, with every entry of W and β
drawn from N(0, 1). Cho and Saul (2009); Lee and others (2018); Jacot, Gabriel and Hongler (2018).
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array
from kvis.core.settings import Choice, Number, setting
from kvis.kernels.base import Kernel

WEIGHT_VARIANCE, BIAS_VARIANCE = 2.0, 0.1  # σw² and σb²
MOST_LAYERS = 16
_PARALLEL = 1e-14  # a sin²θ this small is rounding, whose root would cost half of the digits


def _sine_and_rest(c: Array, a: Array, b: Array) -> tuple[Array, Array]:
    """√(ab)·sin θ and π − θ, for two vectors of squared lengths a and b and the product c."""
    gap = a * b - c * c
    r = np.sqrt(np.where(gap <= _PARALLEL * a * b, 0, gap))
    return r, np.pi - np.arctan2(r, c)


def _expectations(activation: str, c: Array, a: Array, b: Array) -> tuple[Array, Array]:
    """E[σ(u)σ(v)] and E[σ′(u)σ′(v)], for normal u and v of variances a and b and covariance c."""
    if activation == "relu":
        r, rest = _sine_and_rest(c, a, b)
        return (r + rest * c) / (2 * np.pi), rest / (2 * np.pi)
    root = np.sqrt(1 + 2 * (a + b) + 4 * np.maximum(a * b - c * c, 0))  # √((1+2a)(1+2b) − 4c²)
    return 2 / np.pi * np.arctan2(2 * c, root), 4 / np.pi / root


def infinite_kernels(
    products: tuple[Array, Array, Array],
    layers: int,
    activation: str,
    weight_variance: float = WEIGHT_VARIANCE,
    bias_variance: float = BIAS_VARIANCE,
) -> tuple[Array, Array]:
    """The NNGP kernel Σ and the tangent kernel Θ, from s·t/d, s·s/d and t·t/d, which broadcast.

    Both start at σw²·s·t/d + σb². Each hidden layer sets Σ ← σw²E + σb², and Θ ← Σ + σw²ĖΘ.
    """
    c, a, b = (weight_variance * each + bias_variance for each in products)
    tangent = c
    for _ in range(layers):
        mean, slope = _expectations(activation, c, a, b)
        c = weight_variance * mean + bias_variance
        tangent = c + weight_variance * slope * tangent
        a, b = (
            weight_variance * _expectations(activation, v, v, v)[0] + bias_variance for v in (a, b)
        )
    return c, tangent


def products_of(A: Array, B: Array) -> tuple[Array, Array, Array]:
    """s·t, s·s and t·t for all rows s of A and t of B, in shapes that broadcast."""
    A, B = np.asarray(A, dtype=float), np.asarray(B, dtype=float)
    return A @ B.T, np.einsum("ij,ij->i", A, A)[:, None], np.einsum("ij,ij->i", B, B)


@dataclass(frozen=True)
class NetworkKernel(Kernel):
    """A function of s·t, s·s and t·t."""

    layers: int = setting(
        1,
        Number(1, MOST_LAYERS, slider=(1, 8), whole=True),
        "Layers",
        "How many hidden layers the infinitely wide network has.",
    )

    @abstractmethod
    def of_products(self, products: tuple[Array, Array, Array], features: int) -> Array: ...

    def __call__(self, A: Array, B: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):  # those who use the values report it
            return self.of_products(products_of(A, B), A.shape[1])

    def diagonal(self, A: Array) -> Array:
        squares = np.einsum("ij,ij->i", A, A, dtype=float)
        with np.errstate(over="ignore", invalid="ignore"):
            return self.of_products((squares, squares, squares), A.shape[1])

    def cost(self, features: int) -> int:
        return 400 * self.layers + features


@dataclass(frozen=True)
class InfiniteNetwork(NetworkKernel):
    activation: str = setting(
        "relu",
        Choice({"relu": "ReLU", "erf": "erf, which is like tanh"}),
        "Activation",
        "The function that bends each layer's output. tanh itself has no closed form.",
    )

    def both(self, products: tuple[Array, Array, Array], features: int) -> tuple[Array, Array]:
        c, a, b = (each / features for each in products)
        return infinite_kernels((c, a, b), self.layers, self.activation)


@dataclass(frozen=True)
class Nngp(InfiniteNetwork):
    name = "nngp"
    title = "Random network (NNGP)"
    mathtext = r"k(s, t) = \mathrm{E}_\theta\, [\,f_\theta(s)\, f_\theta(t)\,]"

    def of_products(self, products: tuple[Array, Array, Array], features: int) -> Array:
        return self.both(products, features)[0]


@dataclass(frozen=True)
class Ntk(InfiniteNetwork):
    name = "ntk"
    title = "Neural tangent (NTK)"
    mathtext = r"k(s, t) = \mathrm{E}_\theta\, [\nabla_\theta f(s) \cdot \nabla_\theta f(t)]"

    def of_products(self, products: tuple[Array, Array, Array], features: int) -> Array:
        return self.both(products, features)[1]


@dataclass(frozen=True)
class ArcCosine(NetworkKernel):
    """‖s‖ᵖ‖t‖ᵖ Jₚ(θ)/π. Each further layer applies it to the last one's feature space."""

    name = "arccos"
    title = "Arc-cosine kernel"
    mathtext = r"k(s, t) = \Vert s \Vert^p\, \Vert t \Vert^p\, J_p(\theta)\, /\, \pi"

    order: int = setting(
        1,
        Number(0, 2, slider=(0, 2), whole=True),
        "Order p",
        "The network's activation: 0 is a step, 1 is ReLU, and 2 is ReLU squared.",
    )

    def of_products(self, products: tuple[Array, Array, Array], features: int) -> Array:
        c, a, b = products
        for _ in range(self.layers):
            c, a, b = self._layer(c, a, b), self._layer(a, a, a), self._layer(b, b, b)
        return c

    def _layer(self, c: Array, a: Array, b: Array) -> Array:
        r, rest = _sine_and_rest(c, a, b)
        if (
            self.order == 0
        ):  # the step is ½ at 0, so the origin is at right angles to all, and itself
            return np.where(a * b > 0, rest / np.pi, 0.5)
        if self.order == 1:
            return (r + rest * c) / np.pi
        return (3 * r * c + rest * (a * b + 2 * c * c)) / np.pi
