"""A trained network: its layers give φ, and each class has a score ⟨w, φ(x)⟩ − b."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from torch import Tensor

from kvis.core.arrays import Array, SavedArrays, blocks, require
from kvis.core.devices import choose_device, device_lock, memory_explained
from kvis.data.images.batch import Shape
from kvis.models.ckn.forward import Network, as_filters
from kvis.models.ckn.head import signs_of, squared_hinge
from kvis.models.ckn.layer import Bank, Layout
from kvis.models.contracts import Fact, FeatureSpace
from kvis.models.feature_cache import FeatureCache, digest
from kvis.models.layered import ActivationDetail, Layer, Layered, LayerStep

MEMO_BYTES = 192 << 20
_CELLS = 1 << 22  # of features at a time
_SUPPORT = "The images with α > 0, or with a changed copy that has."
_BEST = "The filters are those after this epoch, which did best on the validation images."
_OPTIONAL = {"dual": float, "chosen_C": float, "best_epoch": int}


def _as_array(maps: Tensor) -> Array:
    return maps.permute(0, 3, 1, 2).contiguous().cpu().numpy()


class Encoder:
    """φ, on a device. The models of one run share a memory of recent images."""

    def __init__(
        self, banks: tuple[Bank, ...], device: str = "cpu", memo: FeatureCache | None = None
    ) -> None:
        self.banks, self.device = banks, device
        self._network: Network | None = None
        self.width = math.prod(banks[-1].layout.gives)
        self._memo = memo or FeatureCache(MEMO_BYTES)
        self._name = digest(b"".join(bank.filters.tobytes() for bank in banks))

    @property
    def network(self) -> Network:
        """Another thread may change `device`, so its user locks the network's own."""
        network, device = self._network, self.device
        if network is None or network.device != device:
            with device_lock(device):
                network = self._network = Network(self.banks, device)
        return network

    def __call__(self, X: Array) -> Array:
        if not len(X):
            return np.empty((0, self.width), np.float32)
        keys = [self._name + digest(row.astype(np.float32).tobytes()) for row in X]
        return self._memo.rows(keys, lambda rows: self._in_pieces(Network.features, X[rows]))

    def _in_pieces(self, function: Callable[[Network, Array], Array], X: Array) -> Array:
        network, found = self.network, []
        for some in network.pieces(len(X)):
            with memory_explained("fewer filters or smaller images"), device_lock(network.device):
                found.append(function(network, X[some]))
        return np.concatenate(found)

    def maps(self, X: Array, layer: int) -> Array:
        """That layer's output, as (images, channels, rows, columns)."""
        if not len(X):
            return np.empty((0, *self.banks[layer].layout.gives), np.float32)
        return self._in_pieces(lambda network, X: _as_array(network.maps(X, layer + 1)), X)

    def stages(self, x: Array, layer: int) -> list[Array]:
        """Of one image in that layer, each as (channels, rows, columns)."""
        network = self.network
        with device_lock(network.device):
            stages = network.layers[layer].stages(network.maps(x[None], layer))
            return [_as_array(values)[0] for values in stages]

    def patch(self, x: Array, layer: int, row: int, column: int) -> Array:
        """As that layer's filters meet it."""
        network = self.network
        with device_lock(network.device):
            patches = network.layers[layer].patches(network.maps(x[None], layer))
            return as_filters(patches[:, row, column], self.banks[layer].layout)[0]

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
    dual: float | None  # None if labels train the filters, as it then measures no progress
    support_keys: Array
    supporting: Array  # (classes, support vectors): whether its α for that class is positive
    chosen_C: float | None = None  # for C=auto
    best_epoch: int | None = None  # whose filters it has, once labels have trained them

    def use_device(self, device: str) -> None:
        self.encoder.device = choose_device(device, worth_a_gpu=True)

    def scores(self, X: Array) -> Array:
        return self.encoder.sums(self.weights, X) - self.biases[:, None]

    def loss(self, scores: Array, y: Array) -> float:
        """The mean of max(0, 1 − t·f)² over images and classes, with t = +1 for the true class."""
        return squared_hinge(scores.T, signs_of(y, self.labels))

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
        last = len(self.encoder.banks)
        layer = range(last + 1)[layer]
        return self.encoder(X) if layer == last else self.encoder.maps(X, layer)

    def account(self, x: Array, layer: int, place: tuple[int, int, int]) -> ActivationDetail | None:
        banks = self.encoder.banks
        if (layer := range(len(banks) + 1)[layer]) == len(banks):
            return None
        return _account(self.encoder, x, layer, place)

    def stages(self, x: Array, layer: int) -> tuple[LayerStep, ...]:
        banks = self.encoder.banks
        if (layer := range(len(banks) + 1)[layer]) == len(banks):
            return ()
        steps = zip(_WORDS[banks[layer].layout.method], self.encoder.stages(x, layer), strict=True)
        return tuple(LayerStep(title, help, values) for (title, help, _), values in steps)

    def facts(self) -> tuple[Fact, ...]:
        size = sum(bank.parameters for bank in self.encoder.banks)
        size += self.weights.size + self.biases.size
        is_descending = self.dual is None and self.best_epoch is None
        support = None if is_descending else len(self.support_keys)
        facts = (
            Fact("n_components", "Features", self.encoder.width, "The length of φ(x) and of w."),
            Fact("n_parameters", "Parameters", size, "The filters, and the SVM's w and b."),
            Fact("n_support", "Support vectors", support, _SUPPORT),
            Fact("chosen_C", "Chosen C", self.chosen_C, "It has the least leave-one-out loss."),
            Fact("best_epoch", "Best epoch", self.best_epoch, _BEST),
        )
        return tuple(fact for fact in facts if fact.value is not None)

    def arrays(self) -> dict[str, Array]:
        names = "labels", "weights", "biases", "support_keys", "supporting"
        arrays = {name: getattr(self, name) for name in names}
        for number, bank in enumerate(self.encoder.banks):
            arrays |= {f"layer{number}/{name}": array for name, array in bank.arrays().items()}
        numbers = {name: getattr(self, name) for name in _OPTIONAL}
        numbers["shape"] = self.encoder.banks[0].layout.takes
        return arrays | {name: np.array(n) for name, n in numbers.items() if n is not None}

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
        biases = stored.take("biases", float, len(labels))
        dual, C, epoch = (
            stored.take(name, kind).item() if stored.has(name) else None
            for name, kind in _OPTIONAL.items()
        )
        supporting = stored.take("supporting", bool, len(labels), len(keys))
        return cls(encoder, labels, weights, biases, dual, keys, supporting, C, epoch)

    @property
    def objective(self) -> float | None:
        return self.dual

    @property
    def nbytes(self) -> int:
        """The models of one run share their layers, unless labels train them."""
        if self.dual is None:
            return 2 * super().nbytes  # the device has a copy
        return self.weights.nbytes + self.support_keys.nbytes + self.supporting.nbytes


def _thawed(saved: SavedArrays, number: int, layout: Layout) -> Bank:
    stored = SavedArrays(saved.arrays, f"{saved.prefix}layer{number}/")
    count, whitened = layout.count, layout.method == "nystrom"

    def optional(name: str, *shape: int) -> Array | None:
        return stored.take(name, np.float32, *shape) if stored.has(name) else None

    return Bank(
        layout,
        stored.take("filters", np.float32, count, *layout.patch),
        stored.take("slope", float).item(),
        stored.take("offsets", np.float32, count),
        stored.take("whitening", np.float32, count, count) if whitened else None,
        optional("patch_whitening", layout.patch_length, layout.patch_length),
        optional("first_filters", count, *layout.patch),
    )


# For each stage: its title, its sentence, and its line in the account of one activation.
_COSINE = "The cosine between the gradient and each of the twelve directions."
_PRODUCT = "Each filter's dot product with the patch, divided by the patch's norm."
_AVERAGE = "A Gaussian average over nearby positions, which makes small shifts matter little."
_MIXING = "K^(−1/2), for the filters’ Gram matrix K, mixes the maps so like filters count once."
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
        ("κ", "√η exp(−‖x̃ − w‖²/δ²), for the patch x̃ at unit length.", "√η exp(−‖x̃ − w‖²/δ²)"),
        *_AFTER,
    ),
    "nystrom": (
        *_BEFORE,
        ("κ", "κ(u) = exp((u − 1)/δ²) is near 1 where a patch looks like the filter.", "κ of that"),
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
    return Layer(title, layout.gives, bank.parameters, bank.filters, bank.first_filters)


def _account(
    encoder: Encoder, x: Array, layer: int, place: tuple[int, int, int]
) -> ActivationDetail:
    """It follows the patch at the middle of the pooling, whose box may reach over the border."""
    bank, (channel, row, column) = encoder.banks[layer], place
    layout = bank.layout
    top, left = int(layout.centres(0)[row]), int(layout.centres(1)[column])
    values = encoder.stages(x, layer)
    sums = [values[0][0, top, left], *(each[channel, top, left] for each in values[1:_POOLED])]
    sums += [each[place] for each in values[_POOLED:]]
    words = (line for _, _, line in _WORDS[layout.method])
    return ActivationDetail(
        patch=encoder.patch(x, layer, top, left),
        filter=bank.filters[channel],
        box=(left - layout.padding, top - layout.padding, layout.size, layout.size),
        sums=tuple(zip(words, map(float, sums), strict=True)),
    )
