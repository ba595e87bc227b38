"""Kernel functions. A new kernel is one module and one entry in KERNELS."""

from kvis.kernels.base import Kernel
from kvis.kernels.dot_product import Linear, Polynomial, Sigmoid
from kvis.kernels.explicit_map import ExplicitMap
from kvis.kernels.formula import Formula
from kvis.kernels.radial import Gaussian, Laplacian

KERNELS: tuple[type[Kernel], ...] = (
    Linear,
    Polynomial,
    Gaussian,
    Laplacian,
    Sigmoid,
    Formula,
    ExplicitMap,
)

__all__ = [
    "KERNELS",
    "ExplicitMap",
    "Formula",
    "Gaussian",
    "Kernel",
    "Laplacian",
    "Linear",
    "Polynomial",
    "Sigmoid",
]
