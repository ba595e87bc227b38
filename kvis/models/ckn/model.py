"""A trained network: its layers give φ, and each class has a score ⟨w, φ(x)⟩ − b."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from torch import Tensor

from kvis.core.arrays import Array, SavedArrays, blocks, require
from kvis.data.images.batch import Shape
from kvis.models.ckn.forward import DeviceBank, Network, as_filters, patches_of
from kvis.models.ckn.layer import Bank, Layout
from kvis.models.contracts import Fact, FeatureSpace
from kvis.models.feature_cache import FeatureCache, digest
from kvis.models.layered import ActivationDetail, Layer, Layered, LayerStep

MEMO_BYTES = 192 << 20
_CELLS = 1 << 22  # of features at a time


class Encoder:
    """φ, on the CPU. All the models of one run share one, and so its memory of recent images."""

    def __init__(self, banks: tuple[Bank, ...]) -> None:
        self.banks, self.network = banks, Network(banks)
        self.width = math.prod(banks[-1].layout.gives)
        self._memo = FeatureCache(MEMO_BYTES)

    def __call__(self, X: Array) -> Array:
        if not len(X):
            return np.empty((0, self.width), np.float32)
        keys = [digest(row.astype(np.float32).tobytes()) for row in X]
        return self._memo.rows(keys, lambda rows: self._anew(X[rows]))

    def _anew(self, X: Array) -> Array:
        return np.vstack([self.network.features(X[some]) for some in self.network.pieces(len(X))])

    def sums(self, weights: Array, X: Array) -> Array:
        """weights @ φ(X).T, in bounded memory."""
        weights, result = weights.astype(float), np.empty((len(weights), len(X)))
        for rows in blocks(len(X), max(self.width, X.shape[1]), _CELLS):
            result[:, rows] = weights @ self(X[rows]).T
        return result


@dataclass(frozen=True, eq=False)
class CknModel(Layered):
    """Two classes' plane is where theirs are equal, and has no margins."""

    loss_name = "squared hinge loss"

    encoder: Encoder
    labels: Array
    weights: Array  # (classes, features)
    biases: Array
    dual: float
    support_keys: Array
    supporting: Array  # (classes, support vectors): whether its α for that class is positive

    def scores(self, X: Array) -> Array:
        return self.encoder.sums(self.weights, X) - self.biases[:, None]

    def loss(self, scores: Array, y: Array) -> float:
        """The mean of max(0, 1 − t·f)² over images and classes, with t = +1 for the true class."""
        signs = np.where(self.labels[:, None] == y, 1, -1)
        return float(np.square((1 - signs * scores).clip(min=0)).mean())

    def space(self, *classes: int) -> FeatureSpace:
        w, b = (self.between(part, *classes) for part in (self.weights, self.biases))
        supporting = self.supporting[np.searchsorted(self.labels, classes)].any(axis=0)
        return FeatureSpace(
            inner=lambda A, B: self.encoder.sums(self.encoder(B), A).T,
            f=lambda X: self.encoder.sums(w[None], X)[0] - b,
            norm=float(np.linalg.norm(w)),
            support_keys=self.support_keys[supporting],
        )

    def layers(self) -> tuple[Layer, ...]:
        last = Layer("centre, and scale to unit length", (self.encoder.width,), 0)
        return (*map(_described, self.encoder.banks), last)

    def activations(self, X: Array, layer: int) -> Array:
        banks, network = self.encoder.banks, self.encoder.network
        layer = range(len(banks) + 1)[layer]
        if layer == len(banks):
            return self.encoder(X)
        maps = np.empty((len(X), *banks[layer].layout.gives), np.float32)
        for some in network.pieces(len(X)):
            maps[some] = network.maps(X[some], layer + 1).permute(0, 3, 1, 2).numpy()
        return maps

    def account(self, x: Array, layer: int, place: tuple[int, int, int]) -> ActivationDetail | None:
        banks = self.encoder.banks
        if (layer := range(len(banks) + 1)[layer]) == len(banks):
            return None
        return _account(banks[layer], self.encoder.network.maps(x[None], layer), place)

    def stages(self, x: Array, layer: int) -> tuple[LayerStep, ...]:
        banks = self.encoder.banks
        if (layer := range(len(banks) + 1)[layer]) == len(banks):
            return ()
        return _stages(banks[layer], self.encoder.network.maps(x[None], layer))

    def facts(self) -> tuple[Fact, ...]:
        size = sum(bank.parameters for bank in self.encoder.banks)
        size += self.weights.size + self.biases.size
        return (
            Fact("n_components", "Features", self.encoder.width, "The length of φ(x) and of w."),
            Fact("n_parameters", "Parameters", size, "The filters, and the SVM's w and b."),
            Fact("n_support", "Support vectors", len(self.support_keys), "The images with α > 0."),
        )

    def arrays(self) -> dict[str, Array]:
        names = "labels", "weights", "biases", "support_keys", "supporting"
        arrays = {name: getattr(self, name) for name in names}
        for number, bank in enumerate(self.encoder.banks):
            arrays |= {f"layer{number}/{name}": array for name, array in bank.arrays().items()}
        shape = self.encoder.banks[0].layout.takes
        return arrays | {"shape": np.array(shape), "dual": np.array(self.dual)}

    @classmethod
    def thaw(
        cls, stored: SavedArrays, layouts: Callable[[Shape], tuple[Layout, ...]], features: int
    ) -> Self:
        channels, rows, columns = shape = stored.take("shape", int, 3).tolist()
        require(min(shape) > 0 and math.prod(shape) == features, "the images' shape")
        layers = enumerate(layouts((channels, rows, columns)))
        encoder = Encoder(tuple(_thawed(stored, number, layout) for number, layout in layers))
        labels, keys = (stored.take(name, int, None) for name in ("labels", "support_keys"))
        weights = stored.take("weights", np.float32, len(labels), encoder.width)
        biases, dual = stored.take("biases", float, len(labels)), stored.take("dual", float).item()
        supporting = stored.take("supporting", bool, len(labels), len(keys))
        return cls(encoder, labels, weights, biases, dual, keys, supporting)

    @property
    def objective(self) -> float:
        return self.dual

    @property
    def nbytes(self) -> int:
        """Without the layers, which the models of one run share."""
        return self.weights.nbytes + self.support_keys.nbytes + self.supporting.nbytes


def _thawed(saved: SavedArrays, number: int, layout: Layout) -> Bank:
    stored = SavedArrays(saved.arrays, f"{saved.prefix}layer{number}/")
    count, whitened = layout.count, layout.method == "nystrom"
    return Bank(
        layout,
        stored.take("filters", np.float32, count, *layout.patch),
        stored.take("slope", float).item(),
        stored.take("offsets", np.float32, count),
        stored.take("whitening", np.float32, count, count) if whitened else None,
    )


# For each stage: its title, its sentence, and its line in the account of one activation.
_COSINE = "The cosine between the gradient and each of the twelve directions."
_PRODUCT = "Each filter's dot product with the patch, divided by the patch's norm."
_AVERAGE = "A Gaussian average over nearby positions, which makes small shifts matter little."
_MIXING = "κ(ZZᵀ)^(−1/2) mixes the channels, so that like filters do not count twice."
_BEFORE = (
    ("patch norms", "The length ‖x‖ of the patch at each position.", "norm of the patch"),
    ("normalised products", _PRODUCT, "patch · filter, over the norm"),
)
_AFTER = (
    ("times the norm", "Stronger patches count for more.", "times the norm"),
    ("pooling", _AVERAGE, "pooled with its neighbours"),
)
_WORDS = {
    "gradient": (
        ("gradient norms", "How steeply the brightness changes.", "length of the gradient"),
        ("normalised products", _COSINE, "cosine with the direction"),
        ("κ", "A Gaussian of the distance between the two directions.", "κ of that"),
        *_AFTER,
    ),
    "gaussian": (
        *_BEFORE,
        ("κ", "√η exp(−‖x̃ − w‖²/σ²), for the patch x̃ at unit length.", "√η exp(−‖x̃ − w‖²/σ²)"),
        *_AFTER,
    ),
    "nystrom": (
        *_BEFORE,
        ("κ", "κ(u) = exp((u − 1)/σ²) is near 1 where a patch looks like the filter.", "κ of that"),
        *_AFTER,
        ("whitening", _MIXING, "whitened with the other channels"),
    ),
}
_POOLED = 4  # the first stage with the output's rows and columns


def _described(bank: Bank) -> Layer:
    layout = bank.layout
    title = {
        "gradient": f"gradients at {layout.count} angles",
        "gaussian": f"Gaussian kernel {layout.size}×{layout.size}",
        "nystrom": f"Nyström kernel {layout.size}×{layout.size}",
    }[layout.method]
    title += f", pooled by {layout.stride}" if layout.stride > 1 else ""
    return Layer(title, layout.gives, bank.parameters, bank.filters)


def _stages(bank: Bank, maps: Tensor) -> tuple[LayerStep, ...]:
    """`maps` is the layer's input for one image."""
    steps = zip(_WORDS[bank.layout.method], DeviceBank(bank, "cpu").stages(maps), strict=True)
    return tuple(
        LayerStep(title, help, values[0].permute(2, 0, 1).numpy().copy())
        for (title, help, _), values in steps
    )


def _account(bank: Bank, maps: Tensor, place: tuple[int, int, int]) -> ActivationDetail:
    """It follows the patch at the middle of the pooling, whose box may reach over the border."""
    layout, (channel, row, column) = bank.layout, place
    top, left = int(layout.centres(0)[row]), int(layout.centres(1)[column])
    values = [stage.values for stage in _stages(bank, maps)]
    sums = [values[0][0, top, left], *(each[channel, top, left] for each in values[1:_POOLED])]
    sums += [each[place] for each in values[_POOLED:]]
    words = (line for _, _, line in _WORDS[layout.method])
    return ActivationDetail(
        patch=as_filters(patches_of(maps, layout)[:, top, left], layout)[0],
        filter=bank.filters[channel],
        box=(left - layout.padding, top - layout.padding, layout.size, layout.size),
        sums=tuple(zip(words, map(float, sums), strict=True)),
    )
