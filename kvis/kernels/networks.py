"""The kernels of infinitely wide networks.

The finite network that they match has layers z = σw·Wh/√fan_in + σb·β, with every entry of W and β
drawn from N(0, 1). Cho and Saul (2009); Lee and others (2018); Jacot, Gabriel and Hongler (2018).
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.settings import Choice, Number, setting
from kvis.kernels.base import Kernel, KernelOverflow

WEIGHT_VARIANCE, BIAS_VARIANCE = 2.0, 0.1  # σw² and σb²
MOST_LAYERS = 16
_LARGEST, _LEAST = 1e150, 1e-150  # of k(x, x), as a layer multiplies two of them
Products = tuple[Array, Array, Array]  # s·t (n, m), s·s (n, 1) and t·t (m,)


def products_of(A: Array, B: Array) -> Products:
    """For all rows s of A and t of B."""
    A, B = np.asarray(A, dtype=float), np.asarray(B, dtype=float)
    return A @ B.T, _squares(A)[:, None], _squares(B)


def _squares(A: Array) -> Array:
    return np.einsum("ij,ij->i", A, A, dtype=float)


def _on_diagonal(activation: str, a: Array) -> tuple[Array, Array | float]:
    """E[σ(u)²] and E[σ′(u)²], for a normal u of variance a."""
    if activation == "relu":
        return a / 2, 0.5
    root = np.sqrt(1 + 4 * a)
    return 2 / np.pi * np.arctan2(2 * a, root), 4 / np.pi / root


def infinite_kernels(
    products: Products,
    layers: int,
    activation: str,
    weight_variance: float = WEIGHT_VARIANCE,
    bias_variance: float = BIAS_VARIANCE,
) -> tuple[Array, Array]:
    """The NNGP kernel Σ and the tangent kernel Θ, both (n, m), from the products divided by d.

    Both start at σw²·s·t/d + σb². Each hidden layer sets Σ ← σw²E + σb², and Θ ← Σ + σw²ĖΘ, where
    E = E[σ(u)σ(v)] and Ė = E[σ′(u)σ′(v)] for normal u and v of the covariance Σ.
    """
    from kvis.kernels.layers import erf_layer, relu_layer

    weight, bias = float(weight_variance), float(bias_variance)
    c, a, b = (np.ascontiguousarray(weight * each + bias) for each in products)
    tangent, a = c.copy(), a.ravel()
    for _ in range(layers):
        (relu_layer if activation == "relu" else erf_layer)(c, tangent, a, b, weight, bias)
        a, b = (weight * _on_diagonal(activation, v)[0] + bias for v in (a, b))
    return c, tangent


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
    def _of_products(self, products: Products, features: int) -> Array: ...

    @abstractmethod
    def _of_squares(self, squares: Array, features: int) -> Array: ...

    def __call__(self, A: Array, B: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):  # those who use the values report it
            return self._of_products(products_of(A, B), A.shape[1])

    def diagonal(self, A: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return self._of_squares(_squares(A), A.shape[1])

    def resolved(self, X: Array) -> Self:
        """Raises if its values on these points are out of range."""
        if not _squares(X).max(initial=0) < _LARGEST:
            raise KernelOverflow("The kernel overflows on these coordinates. Scale the data.")
        return self

    def code(self) -> tuple[tuple[str, ...], str]:
        return ("import numpy as np",), f"kernel=lambda A, B: {self.name}(A, B)"

    def cost(self, features: int) -> int:
        return 64 + 128 * self.layers + features


@dataclass(frozen=True)
class InfiniteNetwork(NetworkKernel):
    is_tangent: ClassVar[bool]

    activation: str = setting(
        "relu",
        Choice({"relu": "ReLU", "erf": "erf, which is like tanh"}),
        "Activation",
        "The function that bends each layer's output. tanh itself has no closed form.",
    )

    def _of_products(self, products: Products, features: int) -> Array:
        c, a, b = products
        c /= features
        both = infinite_kernels((c, a / features, b / features), self.layers, self.activation)
        return both[self.is_tangent]

    def _of_squares(self, squares: Array, features: int) -> Array:
        a = tangent = WEIGHT_VARIANCE * squares / features + BIAS_VARIANCE
        for _ in range(self.layers):
            mean, slope = _on_diagonal(self.activation, a)
            a = WEIGHT_VARIANCE * mean + BIAS_VARIANCE
            tangent = a + WEIGHT_VARIANCE * slope * tangent
        return tangent if self.is_tangent else a

    @property
    def definition(self) -> str:
        return _INFINITE_CODE.format(
            name=self.name,
            layers=self.layers,
            weight=WEIGHT_VARIANCE,
            bias=BIAS_VARIANCE,
            means=_MEANS_CODE[self.activation],
            result="tangent" if self.is_tangent else "c",
        )


@dataclass(frozen=True)
class Nngp(InfiniteNetwork):
    name = "nngp"
    title = "Random network (NNGP)"
    mathtext = r"k(s, t) = \mathrm{E}_\theta\, [\,f_\theta(s)\, f_\theta(t)\,]"
    is_tangent = False


@dataclass(frozen=True)
class Ntk(InfiniteNetwork):
    name = "ntk"
    title = "Neural tangent (NTK)"
    mathtext = r"k(s, t) = \mathrm{E}_\theta\, [\nabla_\theta f(s) \cdot \nabla_\theta f(t)]"
    is_tangent = True


@dataclass(frozen=True)
class ArcCosine(NetworkKernel):
    """‖s‖ᵖ‖t‖ᵖ Jₚ(θ)/π. Each further layer applies it to the last one's feature space."""

    name = "arccos"
    title = "Arc-cosine kernel"
    mathtext = r"k(s, t) = \Vert s \Vert^p\, \Vert t \Vert^p\, J_p(\mathrm{angle})\, /\, \pi"

    order: int = setting(
        1,
        Number(0, 2, slider=(0, 2), whole=True),
        "Order p",
        "The network's activation: 0 is a step, 1 is ReLU, and 2 is ReLU squared.",
    )

    def _of_products(self, products: Products, features: int) -> Array:
        from kvis.kernels.layers import arc_cosine_layer

        c, a, b = products[0], products[1].ravel(), products[2]
        for _ in range(self.layers):
            arc_cosine_layer(c, a, b, self.order)
            a, b = self._next_squares(a), self._next_squares(b)
        return c

    def _of_squares(self, squares: Array, features: int) -> Array:
        for _ in range(self.layers):
            squares = self._next_squares(squares)
        return squares

    def _next_squares(self, a: Array) -> Array:
        if self.order == 0:
            return np.where(a * a > 0, 1, 0.5)
        return a if self.order == 1 else 3 * a * a

    def resolved(self, X: Array) -> Self:
        if self.order == 2 and X.any():
            largest = self.diagonal(X).max()
            remedy = "as each layer of order 2 squares its values. Use fewer layers or order 1"
            if not largest < _LARGEST:
                raise KernelOverflow(
                    f"The arc-cosine kernel overflows, {remedy}, or scale the data."
                )
            if largest < _LEAST:
                raise KvisError(f"The arc-cosine kernel falls to 0, {remedy}, or scale the data.")
        return super().resolved(X)

    @property
    def definition(self) -> str:
        return _ARC_COSINE_CODE.format(layers=self.layers, value=_ORDERS_CODE[self.order])


# For scripts. a, b and c are the kernel's values at (s, s), (t, t) and (s, t).
_ANGLE_CODE = """\
        r = np.sqrt(np.where(c * c < (1 - 1e-14) * a * b, a * b - c * c, 0))
        rest = np.pi - np.arctan2(r, c)  # pi less the angle between s and t
"""
_MEANS_CODE = {
    "relu": _ANGLE_CODE + "        return (r + rest * c) / (2 * np.pi), rest / (2 * np.pi)",
    "erf": """\
        root = np.sqrt(1 + 2 * (a + b) + 4 * np.maximum(a * b - c * c, 0))
        return 2 / np.pi * np.arctan2(2 * c, root), 4 / np.pi / root""",
}
_INFINITE_CODE = """\
def {name}(A, B, layers={layers}, weight_variance={weight}, bias_variance={bias}):
    def means(c, a, b):
        \"\"\"Of the product of a unit's outputs at s and t, and of its slopes.\"\"\"
{means}

    def dense(values):
        return weight_variance * values + bias_variance

    products = A @ B.T, (A * A).sum(axis=1)[:, None], (B * B).sum(axis=1)
    c, a, b = (dense(each / A.shape[1]) for each in products)
    tangent = c
    for _ in range(layers):
        mean, slope = means(c, a, b)
        c, a, b = dense(mean), dense(means(a, a, a)[0]), dense(means(b, b, b)[0])
        tangent = c + weight_variance * slope * tangent
    return {result}

"""
_ORDERS_CODE = (
    "np.where(a * b > 0, rest / np.pi, 0.5)",
    "(r + rest * c) / np.pi",
    "(3 * r * c + rest * (a * b + 2 * c * c)) / np.pi",
)
_ARC_COSINE_CODE = f"""\
def arccos(A, B, layers={{layers}}):
    def layer(c, a, b):
{_ANGLE_CODE}\
        return {{value}}

    c, a, b = A @ B.T, (A * A).sum(axis=1)[:, None], (B * B).sum(axis=1)
    for _ in range(layers):
        c, a, b = layer(c, a, b), layer(a, a, a), layer(b, b, b)
    return c

"""
