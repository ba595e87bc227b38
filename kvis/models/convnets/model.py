"""A trained convolutional network, as plain arrays. torch runs it, on any device."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, blocks
from kvis.core.devices import choose_device, device_lock, memory_explained
from kvis.core.steps import check_cancelled
from kvis.features.hadamard import STEPS, each_step
from kvis.models.contracts import Fact
from kvis.models.convnets.parts import Arrays, Convolution, Dense, Fried, Part, Pooling, folded
from kvis.models.layered import ActivationDetail, Layer, LayerStep, Network

LENET_UNITS = 500
_CELLS, _GPU_CELLS = 1 << 20, 1 << 24  # in the largest layer of one block of images
_STEP_HELP = (
    "Each number is multiplied by its own entry of B, which starts as a random sign.",
    "The Hadamard transform mixes every number into every other, in d log d additions.",
    "A fixed random permutation shuffles the numbers.",
    "Each number is multiplied by its own entry of G, which starts as a Gaussian draw.",
    "A second Hadamard transform mixes them again.",
    "Each output is multiplied by its own entry of S, which starts as 1.",
)


class Checkpoint(NamedTuple):
    """Where training ended with validation."""

    step: int  # that the weights are from
    right: int  # of the validation images
    images: int


@dataclass(frozen=True, eq=False)
class ConvnetModel(Network):
    labels: Array
    parts: tuple[Part, ...]  # the last gives the logits
    state: tuple[Arrays, ...]  # of each part
    device: str = field(default="cpu", kw_only=True)
    checkpoint: Checkpoint | None = field(default=None, kw_only=True)

    def use_device(self, device: str) -> None:
        vars(self)["device"] = choose_device(device, worth_a_gpu=True)

    @cached_property
    def plain(self) -> tuple[Arrays, ...]:
        """The state with batch normalisation folded in: what is computed, shown and exported."""
        return tuple(map(folded, self.state))

    @property
    def image(self) -> tuple[int, ...]:
        return self.parts[0].source

    @property
    def head(self) -> tuple[Array, Array]:
        return self.state[-1]["weights"], self.state[-1]["biases"]

    @memory_explained("fewer channels or smaller images")
    def activations(self, X: Array, layer: int) -> Array:
        import torch

        from kvis.models.convnets.forward import through

        parts, device = self.parts[: range(len(self.parts) - 1)[layer] + 1], self.device
        with device_lock(device):  # anew each time, so that a timeline takes no memory there
            tensors = [
                {name: torch.from_numpy(array).to(device) for name, array in own.items()}
                for own in self.plain[: len(parts)]
            ]
        result = np.empty((len(X), *parts[-1].shape), np.float32)
        for rows in blocks(len(X), self._widest, _CELLS if device == "cpu" else _GPU_CELLS):
            images = torch.from_numpy(X[rows].astype(np.float32).reshape(-1, *self.image))
            with device_lock(device):
                h = images.to(device)
                for part, own in zip(parts, tensors, strict=True):
                    check_cancelled()
                    h = through(part, own, h)
                result[rows] = h.cpu().numpy()
        return result

    @property
    def images_in_a_block(self) -> int:
        return max(1, (_CELLS if self.device == "cpu" else _GPU_CELLS) // self._widest)

    @property
    def _widest(self) -> int:
        """The most numbers in one layer for one image, or more where the layer is costly."""
        costs = (p.weights * prod(p.shape[1:]) * _CELLS // (2 * BLOCK_WORK) for p in self.parts)
        return max(*costs, *(prod(part.source) for part in self.parts))

    def scores(self, X: Array) -> Array:
        weights, biases = (array.astype(float) for array in self.head)
        logits = np.empty((len(self.labels), len(X)))
        for rows in blocks(len(X), weights.shape[1], _CELLS):
            logits[:, rows] = weights @ self.features(X[rows]).T
        return logits + biases[:, None]

    def layers(self) -> tuple[Layer, ...]:
        layers = []
        for part, own in zip(self.parts[:-1], self.plain, strict=False):
            filters = own["weights"] if isinstance(part, Convolution) else None
            layers.append(Layer(part.title, part.shape, part.parameters, filters))
        return tuple(layers)

    def _input(self, x: Array, layer: int) -> Array:
        x = x.reshape(1, -1)
        return (self.activations(x, layer - 1) if layer else x).reshape(self.parts[layer].source)

    def account(self, x: Array, layer: int, place: tuple[int, int, int]) -> ActivationDetail | None:
        part, own, (channel, row, column) = self.parts[layer], self.plain[layer], place
        if isinstance(part, Pooling):
            top, left = 2 * row, 2 * column
            patch = self._input(x, layer)[[channel], top : top + 2, left : left + 2]
            largest = "the largest", float(patch.max())
            return ActivationDetail(patch, None, (left, top, 2, 2), (largest,))
        if not isinstance(part, Convolution):
            return None
        side, margin = part.side, (part.padding, part.padding)
        top, left = row * part.stride, column * part.stride
        padded = np.pad(self._input(x, layer), ((0, 0), margin, margin))
        patch, weights = padded[:, top : top + side, left : left + side], own["weights"][channel]
        product = float(np.vdot(patch.astype(float), weights))
        total = product + float(own["biases"][channel])
        sums = [("patch · filter", product), ("with the bias", total)]
        if part.relu:
            sums.append(("after ReLU", max(total, 0.0)))
        box = left - part.padding, top - part.padding, side, side
        return ActivationDetail(patch, weights, box, tuple(sums))

    def stages(self, x: Array, layer: int) -> tuple[LayerStep, ...]:
        if not isinstance(self.parts[layer], Fried):
            return ()
        h, own = self._input(x, layer).ravel(), self.state[layer]
        padded = np.pad(h, (0, own["signs"].shape[1] - len(h)))
        values = [rows[0] for rows in each_step(padded[None], **own)]
        about = "The maps laid end to end, with zeros up to a power of two."
        return (
            LayerStep("input", about, padded),
            *map(LayerStep, STEPS, _STEP_HELP, values),
            LayerStep("ReLU", "Negative numbers become 0, which gives φ.", values[-1].clip(min=0)),
        )

    def facts(self) -> tuple[Fact, ...]:
        return *super().facts(), *self._fastfood_facts(), *self._validation_facts()

    def _validation_facts(self) -> tuple[Fact, ...]:
        if not self.checkpoint:
            return ()
        step, right, images = self.checkpoint
        about = f"On {images:,} of the training images, which were kept out of the batches."
        kept = (
            "The step that these weights are from: the last, unless another validated far better."
        )
        return (
            Fact(
                "validation_accuracy", "Validation accuracy", right / images, about, is_share=True
            ),
            Fact("best_step", "Kept from step", step, kept),
        )

    def _fastfood_facts(self) -> tuple[Fact, ...]:
        *before, last, _ = self.parts
        if not isinstance(last, Fried):
            return ()
        dense = Dense(last.source, LENET_UNITS), Dense((LENET_UNITS,), len(self.labels))
        ours, theirs = (sum(p.weights for p in net) for net in (self.parts, (*before, *dense)))
        help = f"Its weights with LeNet's dense layer of {LENET_UNITS} units in Fastfood's place."
        return (
            Fact("n_weights", "Weights", ours, "Filters, diagonals and output weights; no biases."),
            Fact("n_dense_weights", "Weights if dense", theirs, help),
        )

    def arrays(self) -> dict[str, Array]:
        own = {"labels": self.labels, "image": np.array(self.image)}
        own |= {"checkpoint": np.array(self.checkpoint)} if self.checkpoint else {}
        return own | named_arrays(self.state)


def named_arrays(state: Sequence[Arrays]) -> Arrays:
    """The arrays of all layers, by their names in a file: weights0, biases0, weights1, …."""
    return {f"{name}{layer}": own[name] for layer, own in enumerate(state) for name in own}
