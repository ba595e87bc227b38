"""Kernel functions. A new kernel is one module and one entry in KERNELS."""

from kvis.kernels.base import Kernel
from kvis.kernels.dot_product import Linear, Polynomial, Sigmoid
from kvis.kernels.explicit_map import ExplicitMap
from kvis.kernels.formula import Formula
from kvis.kernels.networks import ArcCosine, Nngp, Ntk
from kvis.kernels.radial import Gaussian, Laplacian

KERNELS: tuple[type[Kernel], ...] = (
    Linear,
    Polynomial,
    Gaussian,
    Laplacian,
    Sigmoid,
    Formula,
    ExplicitMap,
    Ntk,
    Nngp,
    ArcCosine,
)

__all__ = [
    "KERNELS",
    "ArcCosine",
    "ExplicitMap",
    "Formula",
    "Gaussian",
    "Kernel",
    "Laplacian",
    "Linear",
    "Nngp",
    "Ntk",
    "Polynomial",
    "Sigmoid",
]
