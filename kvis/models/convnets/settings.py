"""The settings of the convolutional networks, and the layers that they stand for."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from kvis.core.arrays import SavedArrays, require
from kvis.core.errors import KvisError
from kvis.core.settings import Choice, Number, Widths, setting
from kvis.models.contracts import Classifier, ModelSettings, Problem, Run
from kvis.models.convnets.augment import AUGMENTATIONS
from kvis.models.convnets.model import LENET_UNITS, ConvnetModel
from kvis.models.convnets.parts import Arrays, Convolution, Dense, Fried, Part, Pooling, Sizes
from kvis.models.nets.network import saved_image

_LONGEST_MAP = 64  # the first convolution strides over a larger image to come down to this
_LEAST_UNPADDED = 8  # LeNet's convolutions are padded only where less than this would be left
_MOST_PARAMETERS = 50_000_000

# The kind, label and help of the settings that both networks have.
_SHARED: dict[str, tuple[Any, str, str]] = {
    "channels": (
        Widths(most_layers=6, most_units=512),
        "Channels",
        "The number of filters in each stage; pooling then halves the sides of its maps.",
    ),
    "units": (
        Number(1, 16_384, slider=(8, 4096), log=True, whole=True),
        "Units",
        "The size of the layer after the convolutions, which is the feature space.",
    ),
    "epochs": (
        Number(1, 10**5, slider=(1, 100), log=True, whole=True),
        "Epochs",
        "How many passes over the images are made.",
    ),
    "augment": (
        AUGMENTATIONS,
        "Augment",
        "Moves each training image a little at random; mirroring does not suit digits or letters.",
    ),
    "learning_rate": (
        Number(0, 10, slider=(1e-4, 1), log=True),
        "Rate",
        "Adam's highest learning rate, from which it falls until the last epoch.",
    ),
    "batch_size": (
        Number(1, 10**6, slider=(1, 512), log=True, whole=True),
        "Batch size",
        "How many images each step learns from.",
    ),
    "dropout": (
        Number(0, 0.95, slider=(0, 0.9)),
        "Dropout",
        "The share of the last maps, and of the units, that is silenced at random in each step.",
    ),
    "weight_decay": (
        Number(0, 0.1, slider=(0, 0.1)),
        "Decay",
        "Each step shrinks filters and dense weights by this share, times the learning rate.",
    ),
}


def _shared(key: str, default: Any, *, rare: bool = False) -> Any:
    return setting(default, *_SHARED[key], rare=rare)


@dataclass(frozen=True)
class ConvnetSettings(ModelSettings):
    family = "Convnet"
    step_name = "batch"
    is_solver = False
    takes_points = False
    takes_images = True

    if TYPE_CHECKING:  # each network declares these, with its own defaults
        channels: tuple[int, ...]
        units: int
        epochs: int
        augment: str
        learning_rate: float
        batch_size: int
        dropout: float
        weight_decay: float

    @abstractmethod
    def _hidden(self, image: Sizes) -> list[Part]: ...

    def parts(self, image: Sizes, classes: int) -> tuple[Part, ...]:
        """The last gives the logits."""
        parts = *self._hidden(image), Dense((self.units,), classes, relu=False)
        if (count := sum(part.parameters for part in parts)) > _MOST_PARAMETERS:
            raise KvisError(
                f"This network would have {count:,} parameters, and the limit is "
                f"{_MOST_PARAMETERS:,}. Choose fewer units or channels, or smaller images."
            )
        return parts

    def _stages(self, image: Sizes, *, lenet: bool, depth: int = 1) -> list[Part]:
        parts: list[Part] = []
        shape, stride = image, -(-max(image[1:]) // _LONGEST_MAP)
        for channels in self.channels:
            for _ in range(depth):
                side = (5 if lenet else 3) + 2 * (stride - 1)
                padded = not lenet or min(shape[1:]) - side + 1 < _LEAST_UNPADDED
                padding = side // 2 if padded else 0
                parts.append(Convolution(shape, channels, side, stride, padding, not lenet))
                shape, stride = parts[-1].shape, 1
            if min(shape[1:]) >= 2:
                parts.append(Pooling(shape))
                shape = parts[-1].shape
        return parts

    def start(self, problem: Problem, device: str = "auto") -> Run:
        from kvis.models.convnets.run import ConvnetRun

        return ConvnetRun(problem, self, device)

    def resume(self, problem: Problem, device: str, model: Classifier, steps: int) -> Run:
        from kvis.models.convnets.run import ConvnetRun

        assert isinstance(model, ConvnetModel)
        return ConvnetRun(problem, self, device, model, steps)

    def thaw(self, stored: SavedArrays, features: int) -> ConvnetModel:
        labels, image = stored.take("labels", int, None), saved_image(stored, features)
        parts = self.parts(image, len(labels))
        state = tuple(_thawed(stored, layer, part) for layer, part in enumerate(parts))
        return ConvnetModel(labels, parts, state)


def _thawed(stored: SavedArrays, layer: int, part: Part) -> Arrays:
    own = {
        name: stored.take(f"{name}{layer}", int if name == "order" else np.float32, *size)
        for name, size in part.sizes.items()
    }
    if "order" in own:
        require((np.sort(own["order"]) == np.arange(own["order"].size)).all(), "the permutation")
    if "variance" in own:
        require((own["variance"] >= 0).all(), "the variances")
    return own


_QUICK = {
    "epochs": 5,
    "augment": "none",
    "learning_rate": 0.003,
    "batch_size": 32,
    "dropout": 0.0,
    "weight_decay": 0.01,
}
_FULL = _QUICK | {"batch_size": 64, "weight_decay": 0.05}
_PRESET_HELP = "Sets all the others: Quick learns in seconds, and Full takes minutes to do best."


@dataclass(frozen=True)
class CnnSettings(ConvnetSettings):
    name = "cnn"
    title = "Convolutional network"
    presets: ClassVar = {
        "quick": _QUICK | {"design": "modern", "channels": (16, 32), "depth": 1, "units": 64},
        "lenet": _QUICK
        | {"design": "lenet", "channels": (20, 50), "depth": 1, "units": LENET_UNITS},
        "full": _FULL
        | {"design": "modern", "channels": (24, 48), "depth": 2, "units": 128}
        | {"epochs": 6, "dropout": 0.2},
    }

    preset: str = setting(
        "quick",
        Choice({"quick": "Quick", "lenet": "LeNet", "full": "Full"}),
        "Preset",
        _PRESET_HELP,
    )
    channels: tuple[int, ...] = _shared("channels", (16, 32))
    depth: int = setting(
        1,
        Number(1, 4, slider=(1, 4), whole=True),
        "Depth",
        "The number of convolutions in each stage.",
    )
    units: int = _shared("units", 64)
    epochs: int = _shared("epochs", 5)
    augment: str = _shared("augment", "none")
    design: str = setting(
        "modern",
        Choice({"modern": "3×3, normalised, ReLU", "lenet": "5×5, as in LeNet"}),
        "Filters",
        "3×3 with batch normalisation and a ReLU, or LeNet's 5×5 with neither.",
        rare=True,
    )
    learning_rate: float = _shared("learning_rate", 0.003, rare=True)
    batch_size: int = _shared("batch_size", 32, rare=True)
    dropout: float = _shared("dropout", 0.0, rare=True)
    weight_decay: float = _shared("weight_decay", 0.01, rare=True)

    @property
    def formula(self) -> str:
        maps = r"K_i \ast h_{i-1} + b_i"
        maps = maps if self.design == "lenet" else rf"\mathrm{{ReLU}}({maps})"
        return rf"h_i = {maps},\;\; \varphi = \mathrm{{ReLU}}(W h + b)"

    def _hidden(self, image: Sizes) -> list[Part]:
        stages = self._stages(image, lenet=self.design == "lenet", depth=self.depth)
        return [*stages, Dense(stages[-1].shape, self.units)]


_FRIED = {"channels": (20, 50), "units": 1024, "fastfood": "adaptive"}


@dataclass(frozen=True)
class FriedSettings(ConvnetSettings):
    name = "fried"
    title = "Deep Fried Convnet"
    presets: ClassVar = {
        "quick": _QUICK | _FRIED,
        "full": _FULL
        | _FRIED
        | {"epochs": 8, "augment": "shift", "learning_rate": 0.005, "dropout": 0.1},
    }

    preset: str = setting(
        "quick", Choice({"quick": "Quick", "full": "Full"}), "Preset", _PRESET_HELP
    )
    channels: tuple[int, ...] = _shared("channels", (20, 50))
    units: int = _shared("units", 1024)
    fastfood: str = setting(
        "adaptive",
        Choice({"adaptive": "Adaptive", "fixed": "Fixed"}),
        "Fastfood",
        "Whether the diagonals S, G and B are learned, or stay as they were drawn.",
    )
    epochs: int = _shared("epochs", 5)
    augment: str = _shared("augment", "none")
    learning_rate: float = _shared("learning_rate", 0.003, rare=True)
    batch_size: int = _shared("batch_size", 32, rare=True)
    dropout: float = _shared("dropout", 0.0, rare=True)
    weight_decay: float = _shared("weight_decay", 0.01, rare=True)

    @property
    def formula(self) -> str:
        return r"h_i = K_i \ast h_{i-1} + b_i,\;\; \varphi = \mathrm{ReLU}(S H G \Pi H B\, h)"

    def _hidden(self, image: Sizes) -> list[Part]:
        stages = self._stages(image, lenet=True)
        return [*stages, Fried(stages[-1].shape, self.units, self.fastfood == "adaptive")]
