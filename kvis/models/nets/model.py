"""A multilayer perceptron as plain arrays, which can be drawn without torch, and its settings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, SavedArrays, blocks
from kvis.core.settings import Choice, Declaration, Number, Widths, setting
from kvis.core.steps import check_cancelled
from kvis.models.contracts import Fact, FeatureSpace, Model, Problem, Regressor, Weight
from kvis.models.layered import Layer, Network, inner_products, parameter_count, saved_image
from kvis.models.nets.tangent import DenseNetwork
from kvis.models.settings import Code, NetworkSettings, Run

_PENALTY = Number(0, 1e3, slider=(0, 1e-1), log=True)
_PRESET = Declaration(
    Choice({"points": "For points", "pixels": "For pixels", "full": "Full, for pixels"}),
    "Preset",
    "Sets all the others: a small network for points, or a quick or a large one for images.",
    rare=True,
)
_FOR_PIXELS = {"activation": "relu", "l2": 0.0}


@dataclass(frozen=True)
class Activation:
    title: str
    symbol: str  # in mathtext
    torch_name: str
    function: Callable[[Array], Array]
    slope: Callable[[Array], Array]  # its derivative


def _logistic(z: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(z / 2)  # this form cannot overflow


def _bell(z: Array) -> Array:
    """The slope of the logistic function."""
    return (1 - np.tanh(z / 2) ** 2) / 4


ACTIVATIONS = {
    "tanh": Activation("Tanh", r"\tanh", "Tanh", np.tanh, lambda z: 1 - np.tanh(z) ** 2),
    "relu": Activation(
        "ReLU", r"\mathrm{ReLU}", "ReLU", lambda z: np.maximum(z, 0), lambda z: z > 0
    ),
    "silu": Activation(
        "SiLU",
        r"\mathrm{SiLU}",
        "SiLU",
        lambda z: z * _logistic(z),
        lambda z: _logistic(z) + z * _bell(z),
    ),
    "sigmoid": Activation("Sigmoid", r"\sigma", "Sigmoid", _logistic, _bell),
    "linear": Activation("None (linear)", "", "Identity", lambda z: z, np.ones_like),
}


def weights_between(
    weights: tuple[Array, ...],
    biases: tuple[Array, ...],
    inputs: tuple[str, ...],
    outputs: list[str],
) -> list[Weight]:
    hidden = enumerate(biases[:-1], 1)
    units = [[f"layer {n} unit {u + 1}" for u in range(len(b))] for n, b in hidden]
    layers = zip(pairwise([list(inputs), *units, outputs]), weights, biases, strict=True)
    return [
        (source, target, weight)
        for (sources, targets), W, b in layers
        for target, row in zip(targets, np.column_stack([W, b]).tolist(), strict=True)
        for source, weight in zip([*sources, "1"], row, strict=True)
    ]


@dataclass(frozen=True, eq=False)
class Mlp(Model):
    """The layers, whatever their outputs mean."""

    weights: tuple[Array, ...]  # (outputs, inputs) for each layer; the last gives the scores
    biases: tuple[Array, ...]
    activation: str
    image: tuple[int, ...] = ()  # channels, rows and columns, if the inputs are pixels

    @property
    def head(self) -> tuple[Array, Array]:
        return self.weights[-1], self.biases[-1]

    def activations(self, X: Array, layer: int) -> Array:
        depth = range(len(self.weights) - 1)[layer] + 1
        result = np.empty((len(X), len(self.biases[depth - 1])), np.result_type(X, np.float32))
        for rows in self._blocks(X):
            result[rows] = self._forward(X[rows], depth).T
        return result

    def features(self, X: Array) -> Array:
        return self.activations(X, -1)

    def hidden_layers(self) -> tuple[Callable[[Array], Array], ...]:
        return tuple(partial(self.activations, layer=n) for n in range(len(self.weights) - 1))

    def dense_weights(self) -> tuple[Array, ...]:
        return self.weights

    def scores(self, X: Array) -> Array:
        sums = np.empty((len(self.biases[-1]), len(X)))
        for rows in self._blocks(X):
            sums[:, rows] = self.weights[-1] @ self._forward(X[rows], len(self.weights) - 1)
        return sums + self.biases[-1][:, None]

    def _forward(self, X: Array, depth: int) -> Array:
        """h ← σ(Wh + b) for so many layers, from h = Xᵀ. Shape (units, len(X))."""
        h = X.T
        for weights, biases in zip(self.weights[:depth], self.biases, strict=False):
            check_cancelled()
            h = weights @ h
            h += biases[:, None]
            h = ACTIVATIONS[self.activation].function(h)
        return h

    def _blocks(self, X: Array) -> Iterator[slice]:
        """Narrow layers take as many rows as stay in the cache, and wide ones 256 at a time."""
        quick = max(8, BLOCK_WORK // max(weights.size for weights in self.weights))
        return blocks(len(X), 1, min(quick, max(256, (1 << 14) // max(map(len, self.biases)))))

    def layers(self) -> tuple[Layer, ...]:
        filters = self.weights[0].reshape(-1, *self.image) if self.image else None
        return tuple(
            Layer("dense", biases.shape, weights.size + biases.size, None if index else filters)
            for index, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True))
        )[:-1]

    def _network(self, w: Array, b: Array) -> DenseNetwork:
        """With this output layer, of shapes (1, units) and (1,)."""
        activation, ones = ACTIVATIONS[self.activation], (1.0,) * len(self.weights)
        parameters = (*self.weights[:-1], w), (*self.biases[:-1], b)
        functions = activation.function, activation.slope
        return DenseNetwork(*parameters, *functions, ones, ones, activation_title=activation.title)

    def arrays(self) -> dict[str, Array]:
        arrays = {"image": np.array(self.image)} if self.image else {}
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            arrays |= {f"weights{layer}": weights, f"biases{layer}": biases}
        return arrays


@dataclass(frozen=True, eq=False)
class MlpModel(Mlp, Network):
    labels: Array = field(kw_only=True)

    def named_weights(self, inputs: tuple[str, ...], classes: tuple[str, ...]) -> list[Weight]:
        outputs = [f"logit of {classes[c]}" for c in self.labels]
        return weights_between(self.weights, self.biases, inputs, outputs)

    def network(self, *classes: int) -> DenseNetwork:
        """f is the difference of two logits, so both of their rows of weights count."""
        w, b = (self.between(part, *classes)[None] for part in self.head)
        network = self._network(w, b)
        factors = (*network.weight_factors[:-1], 2.0)
        return replace(network, weight_factors=factors, bias_factors=factors)

    def arrays(self) -> dict[str, Array]:
        return {"labels": self.labels} | super().arrays()


@dataclass(frozen=True, eq=False)
class MlpRegressor(Mlp, Regressor):
    """The last layer is in the values' own units, and in double precision to hold any of them."""

    support_keys = Network.support_keys

    def space(self, *classes: int) -> FeatureSpace:
        return FeatureSpace(
            inner=partial(inner_products, self.features),
            f=lambda X: self.scores(X)[0],
            norm=float(np.linalg.norm(self.weights[-1])),
            support_keys=self.support_keys,
        )

    def network(self, *classes: int) -> DenseNetwork:
        return self._network(*self.head)

    def facts(self) -> tuple[Fact, ...]:
        return (parameter_count(self.layers(), self.head),)

    def named_weights(self, inputs: tuple[str, ...], classes: tuple[str, ...]) -> list[Weight]:
        return weights_between(self.weights, self.biases, inputs, ["f"])


@dataclass(frozen=True)
class MlpSettings(NetworkSettings):
    name = "mlp"
    title = "Multilayer perceptron"
    family = "Network"
    step_name = "epoch"
    takes = ("points", "images", "values")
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

    def resume(self, problem: Problem, device: str, model: Mlp | None, steps: int) -> Run:
        from kvis.models.nets.run import MlpRun

        return MlpRun(problem, self, device, model, steps)

    def thaw(self, stored: SavedArrays, features: int) -> Mlp:
        labels = stored.take("labels", int, None) if stored.has("labels") else None
        widths = features, *self.hidden, 1 if labels is None else len(labels)
        kinds = [np.float32] * len(self.hidden) + [np.float64 if labels is None else np.float32]
        layers = list(enumerate(pairwise(widths)))
        weights = tuple(stored.take(f"weights{n}", kinds[n], b, a) for n, (a, b) in layers)
        biases = tuple(stored.take(f"biases{n}", kinds[n], b) for n, (_, b) in layers)
        if labels is None:
            return MlpRegressor(weights, biases, self.activation)
        image: tuple[int, ...] = ()
        if stored.prefix + "image" in stored.arrays:
            image = saved_image(stored, features)
        return MlpModel(weights, biases, self.activation, image, labels=labels)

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
        parts = _OF_VALUES if problem.task == "regress" else _OF_CLASSES
        body = _BODY.format(
            **parts,
            seed=problem.seed,
            layers="\n".join([*layers, f"    nn.Linear({widths[-1]}, {parts['outputs']}),"]),
            optimizer=_OPTIMIZERS[self.optimizer].format(repr(self.learning_rate)),
            epochs=steps,
            batch_size=self.batch_size,
            penalties="".join(penalties),
        )
        return Code(("import torch", "from torch import nn"), body, _F)


_OPTIMIZERS = {
    "adam": "Adam(net.parameters(), lr={})",
    "sgd": "SGD(net.parameters(), lr={})",
    "momentum": "SGD(net.parameters(), lr={}, momentum=0.9)",
    "rmsprop": "RMSprop(net.parameters(), lr={})",
}
_F = "lambda X: net(torch.tensor(X, dtype=torch.float32)).diff()[:, 0].detach().numpy()"
_OF_CLASSES = {
    "targets": "classes, y = np.unique(y, return_inverse=True)",
    "outputs": "len(classes)",
    "loss": "cross_entropy",
    "result": "classes[net(torch.tensor(X, dtype=torch.float32)).argmax(dim=1).numpy()]",
}
_OF_VALUES = {
    "targets": "mean, spread = y.mean(), y.std() if np.ptp(y) else 1.0\n"
    "y = ((y[:, None] - mean) / spread).astype(np.float32)",
    "outputs": "1",
    "loss": "mse_loss",
    "result": "mean + spread * net(torch.tensor(X).float()).detach().double().numpy()[:, 0]",
}
_BODY = """\
{targets}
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
        loss = nn.functional.{loss}(net(X[rows]), y[rows])
{penalties}        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
net.eval()
return lambda X: {result}"""
