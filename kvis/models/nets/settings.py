"""The settings of the multilayer perceptron."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np

from kvis.core.arrays import SavedArrays
from kvis.core.settings import Choice, Declaration, Number, Widths, setting
from kvis.models.contracts import Classifier, Code, ModelSettings, Problem, Run
from kvis.models.nets.activations import ACTIVATIONS
from kvis.models.nets.model import MlpModel
from kvis.models.nets.network import saved_image
from kvis.models.nets.script import mlp_code

_PENALTY = Number(0, 1e3, slider=(0, 1e-1), log=True)
_PRESET = Declaration(
    Choice({"points": "For points", "pixels": "For pixels", "full": "Full, for pixels"}),
    "Preset",
    "Sets all the others: a small network for points, or a quick or a large one for images.",
    rare=True,
)
_PRESET_KEYS = "hidden", "activation", "learning_rate", "batch_size", "epochs", "l2", "dropout"
_PRESET_VALUES = {
    "points": ((16, 16), "tanh", 0.01, 32, 200, 5e-4, 0.0),
    "pixels": ((128, 64), "relu", 0.001, 64, 20, 0.0, 0.0),
    "full": ((512, 256), "relu", 0.0005, 128, 30, 0.0, 0.3),
}


@dataclass(frozen=True)
class MlpSettings(ModelSettings):
    name = "mlp"
    title = "Multilayer perceptron"
    family = "Network"
    step_name = "epoch"
    is_solver = False
    takes_images = True
    presets: ClassVar = {
        name: dict(zip(_PRESET_KEYS, values, strict=True), optimizer="adam", l1=0.0)
        for name, values in _PRESET_VALUES.items()
    }

    preset: str = field(default="points", kw_only=True, metadata={"declaration": _PRESET})
    hidden: tuple[int, ...] = setting(
        (16, 16),
        Widths(most_layers=8, most_units=2048),
        "Layers",
        "The number of units in each hidden layer; the last one is the feature space.",
    )
    activation: str = setting(
        "tanh",
        Choice({name: activation.title for name, activation in ACTIVATIONS.items()}),
        "Activation",
        "The function that bends each layer's output.",
    )
    learning_rate: float = setting(
        0.01,
        Number(0, 1e9, slider=(1e-4, 10), log=True),
        "Rate",
        "The learning rate: how far the weights move with each batch.",
    )
    optimizer: str = setting(
        "adam",
        Choice({"adam": "Adam", "sgd": "SGD", "momentum": "Momentum", "rmsprop": "RMSprop"}),
        "Optimiser",
        "The rule that turns gradients into steps; momentum is SGD with a momentum of 0.9.",
        rare=True,
    )
    batch_size: int = setting(
        32,
        Number(1, 10**6, slider=(1, 512), log=True, whole=True),
        "Batch size",
        "How many points each step learns from.",
        rare=True,
    )
    epochs: int = setting(
        200,
        Number(1, 10**7, slider=(10, 10_000), log=True, whole=True),
        "Epochs",
        "How many passes over the data are made; in the window, after each edit.",
        rare=True,
    )
    l1: float = setting(
        0.0, _PENALTY, "L1", "Adds this times Σ|w| to the loss, driving weights to 0.", rare=True
    )
    l2: float = setting(
        5e-4, _PENALTY, "L2", "Adds this times Σw² to the loss, keeping weights small.", rare=True
    )
    dropout: float = setting(
        0.0,
        Number(0, 0.95, slider=(0, 0.9)),
        "Dropout",
        "The share of hidden units that is silenced at random in each step.",
        rare=True,
    )

    @property
    def formula(self) -> str:
        symbol = ACTIVATIONS[self.activation].symbol
        return rf"h_{{i}} = {symbol}(W_i\, h_{{i-1}} + b_i),\;\; \varphi = h_{len(self.hidden)}"

    def suited_to(self, problem: Problem) -> Self:
        is_misfit = problem.images is not None and self.preset == "points"
        return self.with_value("preset", "pixels") if is_misfit else self

    def start(self, problem: Problem, device: str = "auto") -> Run:
        from kvis.models.nets.run import MlpRun

        return MlpRun(problem, self, device)

    def resume(self, problem: Problem, device: str, model: Classifier, steps: int) -> Run:
        from kvis.models.nets.run import MlpRun

        assert isinstance(model, MlpModel)
        return MlpRun(problem, self, device, model, steps)

    def thaw(self, stored: SavedArrays, features: int) -> MlpModel:
        labels = stored.take("labels", int, None)
        layers = list(enumerate(pairwise((features, *self.hidden, len(labels)))))
        weights = tuple(stored.take(f"weights{n}", np.float32, b, a) for n, (a, b) in layers)
        biases = tuple(stored.take(f"biases{n}", np.float32, b) for n, (_, b) in layers)
        image: tuple[int, ...] = ()
        if stored.prefix + "image" in stored.arrays:
            image = saved_image(stored, features)
        return MlpModel(labels, weights, biases, self.activation, image)

    def code(self, problem: Problem, steps: int) -> Code:
        return mlp_code(self, problem, steps)
