"""The kinds of layer: their sizes, and the arrays that each holds."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import prod

import numpy as np

from kvis.core.arrays import Array, SavedArrays, require
from kvis.features.hadamard import drawn, stack_shape

Sizes = tuple[int, ...]
Arrays = dict[str, Array]

VARIANCE_FLOOR = 1e-5  # of batch normalisation


@dataclass(frozen=True)
class Part(ABC):
    source: Sizes  # the shape of its input

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    @abstractmethod
    def shape(self) -> Sizes:
        """Of its output."""

    @property
    def sizes(self) -> dict[str, Sizes]:
        """The shapes of its arrays. The names are part of the file format."""
        return {}

    @property
    def learned(self) -> tuple[str, ...]:
        """The arrays that follow a gradient."""
        return tuple(name for name in self.sizes if name not in ("mean", "variance", "order"))

    @property
    def parameters(self) -> int:
        return sum(prod(self.sizes[name]) for name in self.learned)

    @property
    def weights(self) -> int:
        """Its parameters, biases aside."""
        return self.parameters - prod(self.sizes.get("biases", (0,)))

    def drawn(self, random: np.random.Generator) -> Arrays:
        """Its arrays before training."""
        arrays: Arrays = {}
        for name, size in self.sizes.items():
            if name == "weights":
                reach = prod(size[1:]) ** -0.5  # torch's
                arrays[name] = (2 * random.random(size, np.float32) - 1) * reach
            else:
                arrays[name] = np.full(size, name in ("gains", "variance"), np.float32)
        return arrays

    def thawed(self, stored: SavedArrays, layer: int) -> Arrays:
        own = {
            name: stored.take(f"{name}{layer}", int if name == "order" else np.float32, *size)
            for name, size in self.sizes.items()
        }
        if "order" in own:
            require(
                (np.sort(own["order"]) == np.arange(own["order"].size)).all(), "the permutation"
            )
        if "variance" in own:
            require((own["variance"] >= 0).all(), "the variances")
        return own


@dataclass(frozen=True)
class Convolution(Part):
    channels: int
    side: int
    stride: int
    padding: int
    relu: bool  # whether a ReLU follows
    normalised: bool = True  # whether batch normalisation comes before that ReLU
    # Training then pools before it normalises, which leaves a quarter of the numbers. The gains
    # stay 1, as the two orders agree only while they are positive.
    is_pooled_first: bool = False

    @property
    def title(self) -> str:
        stride = f", stride {self.stride}" if self.stride > 1 else ""
        return f"convolution {self.side}×{self.side}{stride}"

    @property
    def shape(self) -> Sizes:
        spare = 2 * self.padding - self.side
        return self.channels, *((size + spare) // self.stride + 1 for size in self.source[1:])

    @property
    def sizes(self) -> dict[str, Sizes]:
        names = "biases", *(("gains", "mean", "variance") if self.relu and self.normalised else ())
        filters = self.channels, self.source[0], self.side, self.side
        return {"weights": filters, **dict.fromkeys(names, (self.channels,))}

    @property
    def learned(self) -> tuple[str, ...]:
        return ("weights", "biases") if self.is_pooled_first else super().learned


@dataclass(frozen=True)
class Pooling(Part):
    """An odd last row or column is left out."""

    title = "max pooling 2×2"

    @property
    def shape(self) -> Sizes:
        return self.source[0], self.source[1] // 2, self.source[2] // 2


@dataclass(frozen=True)
class Dense(Part):
    units: int
    relu: bool = True  # whether a ReLU follows
    title = "dense"

    @property
    def shape(self) -> Sizes:
        return (self.units,)

    @property
    def sizes(self) -> dict[str, Sizes]:
        return {"weights": (self.units, prod(self.source)), "biases": (self.units,)}


@dataclass(frozen=True)
class Fried(Part):
    """ReLU(S H G Π H B h)."""

    units: int
    adaptive: bool

    @property
    def title(self) -> str:
        return "adaptive Fastfood" if self.adaptive else "fixed Fastfood"

    @property
    def shape(self) -> Sizes:
        return (self.units,)

    @property
    def sizes(self) -> dict[str, Sizes]:
        stacks = stack_shape(prod(self.source), self.units)
        return {"signs": stacks, "order": (prod(stacks),), "gains": stacks, "scales": self.shape}

    @property
    def learned(self) -> tuple[str, ...]:
        return super().learned if self.adaptive else ()

    @property
    def parameters(self) -> int:
        """As in the paper, the diagonals count whether they are learned or not."""
        return 2 * prod(self.sizes["signs"]) + self.units

    def drawn(self, random: np.random.Generator) -> Arrays:
        return drawn(prod(self.source), self.units, random)


def folded(arrays: Arrays) -> Arrays:
    """With batch normalisation, if there is any, multiplied into the filters and biases."""
    if "variance" not in arrays:
        return arrays
    factor = arrays["gains"] / np.sqrt(arrays["variance"] + VARIANCE_FLOOR)
    return {
        "weights": arrays["weights"] * factor[:, None, None, None],
        "biases": arrays["biases"] - arrays["mean"] * factor,
    }
