"""The settings of the multilayer perceptron."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np

from kvis.core.arrays import SavedArrays
from kvis.core.settings import Choice, Declaration, Number, Widths, setting
from kvis.models.contracts import Code, NetworkSettings, Problem, Run
from kvis.models.layered import saved_image
from kvis.models.nets.model import ACTIVATIONS, MlpModel

_PENALTY = Number(0, 1e3, slider=(0, 1e-1), log=True)
_PRESET = Declaration(
    Choice({"points": "For points", "pixels": "For pixels", "full": "Full, for pixels"}),
    "Preset",
    "Sets all the others: a small network for points, or a quick or a large one for images.",
    rare=True,
)
_FOR_PIXELS = {"activation": "relu", "l2": 0.0}


@dataclass(frozen=True)
class MlpSettings(NetworkSettings):
    name = "mlp"
    title = "Multilayer perceptron"
    family = "Network"
    step_name = "epoch"
    presets: ClassVar = {
        "points": {},
        "pixels": dict(_FOR_PIXELS, hidden=(128, 64), learning_rate=1e-3, batch_size=64, epochs=20),
        "full": dict(_FOR_PIXELS, hidden=(512, 256), learning_rate=5e-4, batch_size=128, epochs=30)
        | {"dropout": 0.3},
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

    def resume(self, problem: Problem, device: str, model: MlpModel | None, steps: int) -> Run:
        from kvis.models.nets.run import MlpRun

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
        """torch code that draws the same weights and batches as kvis."""
        widths = (problem.X.shape[1], *self.hidden)
        after = f"nn.{ACTIVATIONS[self.activation].torch_name}(),"
        after += f" nn.Dropout({self.dropout!r})," if self.dropout else ""
        layers = [f"    nn.Linear({a}, {b}), {after}" for a, b in pairwise(widths)]
        penalties = (
            f"        loss += {factor!r} * sum(layer.weight.{size}().sum() for layer in linears)\n"
            for factor, size in ((self.l1, "abs"), (self.l2, "square"))
            if factor
        )
        body = _BODY.format(
            seed=problem.seed,
            layers="\n".join([*layers, f"    nn.Linear({widths[-1]}, len(classes)),"]),
            optimizer=_OPTIMIZERS[self.optimizer].format(repr(self.learning_rate)),
            epochs=steps,
            batch_size=self.batch_size,
            penalties="".join(penalties),
        )
        return Code(("import torch", "from torch import nn"), body)


_OPTIMIZERS = {
    "adam": "Adam(net.parameters(), lr={})",
    "sgd": "SGD(net.parameters(), lr={})",
    "momentum": "SGD(net.parameters(), lr={}, momentum=0.9)",
    "rmsprop": "RMSprop(net.parameters(), lr={})",
}
_BODY = """\
classes, y = np.unique(y, return_inverse=True)
X, y = torch.tensor(X, dtype=torch.float32), torch.tensor(y)
random = np.random.default_rng({seed})
net = nn.Sequential(
{layers}
)
linears = [layer for layer in net if isinstance(layer, nn.Linear)]
for layer in linears:  # Glorot's initialisation
    reach = (6 / (layer.in_features + layer.out_features)) ** 0.5
    drawn = random.uniform(-reach, reach, (layer.out_features, layer.in_features + 1))
    layer.load_state_dict(dict(weight=torch.tensor(drawn[:, 1:]), bias=torch.tensor(drawn[:, 0])))

torch.manual_seed({seed})  # for dropout
optimizer = torch.optim.{optimizer}
for _ in range({epochs}):
    for rows in reversed(torch.tensor(random.permutation(len(y))).split({batch_size})):
        loss = nn.functional.cross_entropy(net(X[rows]), y[rows])
{penalties}        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
net.eval()
return lambda X: classes[net(torch.tensor(X, dtype=torch.float32)).argmax(dim=1).numpy()]"""
