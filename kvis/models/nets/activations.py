"""Activation functions, each by its name in torch.nn and as numpy for frozen networks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array


@dataclass(frozen=True)
class Activation:
    title: str
    symbol: str  # in mathtext
    torch_name: str
    function: Callable[[Array], Array]


def _logistic(z: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(z / 2)  # this form cannot overflow


ACTIVATIONS = {
    "tanh": Activation("Tanh", r"\tanh", "Tanh", np.tanh),
    "relu": Activation("ReLU", r"\mathrm{ReLU}", "ReLU", lambda z: np.maximum(z, 0)),
    "silu": Activation("SiLU", r"\mathrm{SiLU}", "SiLU", lambda z: z * _logistic(z)),
    "sigmoid": Activation("Sigmoid", r"\sigma", "Sigmoid", _logistic),
    "linear": Activation("None (linear)", "", "Identity", lambda z: z),
}
