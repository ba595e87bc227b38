"""The settings of the convolutional networks, and the layers that they stand for."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from kvis.core.arrays import SavedArrays
from kvis.core.errors import KvisError
from kvis.core.settings import Choice, Declaration, Number, Widths, setting, setting_like
from kvis.models.augmentation import AUGMENTATIONS
from kvis.models.contracts import NetworkSettings, Problem, Run
from kvis.models.convnets.model import LENET_UNITS, ConvnetModel
from kvis.models.convnets.parts import Convolution, Dense, Fried, Part, Pooling, Sizes
from kvis.models.layered import saved_image

_LONGEST_MAP = 64  # the first convolution strides over a larger image to come down to this
_LEAST_UNPADDED = 8  # LeNet's convolutions are padded only where less than this would be left
_MOST_PARAMETERS = 50_000_000
_FIRST = "preset", "channels", "depth", "units", "fastfood", "epochs", "augment", "design"
_FULL = {"batch_size": 64, "weight_decay": 0.05}
_PRESET_HELP = "Sets all the others: Quick learns in seconds, and Full takes minutes to do best."


@dataclass(frozen=True)
class ConvnetSettings(NetworkSettings):
    family = "Convnet"
    step_name = "batch"
    takes = ("images",)

    preset: str = setting(
        "quick", Choice({"quick": "Quick", "full": "Full"}), "Preset", _PRESET_HELP
    )
    epochs: int = setting(
        5,
        Number(1, 10**5, slider=(1, 100), log=True, whole=True),
        "Epochs",
        "How many passes over the images are made.",
    )
    augment: str = setting(
        "none",
        AUGMENTATIONS,
        "Augment",
        "Moves each training image a little at random; mirroring does not suit digits or letters.",
    )
    channels: tuple[int, ...] = setting(
        (16, 32),
        Widths(most_layers=6, most_units=512),
        "Channels",
        "The number of filters in each stage; pooling then halves the sides of its maps.",
    )
    units: int = setting(
        64,
        Number(1, 16_384, slider=(8, 4096), log=True, whole=True),
        "Units",
        "The size of the layer after the convolutions, which is the feature space.",
    )
    learning_rate: float = setting(
        0.003,
        Number(0, 10, slider=(1e-4, 1), log=True),
        "Rate",
        "Adam's highest learning rate, from which it falls until the last epoch.",
        rare=True,
    )
    batch_size: int = setting(
        32,
        Number(1, 10**6, slider=(1, 512), log=True, whole=True),
        "Batch size",
        "How many images each step learns from.",
        rare=True,
    )
    dropout: float = setting(
        0.0,
        Number(0, 0.95, slider=(0, 0.9)),
        "Dropout",
        "The share of the last maps, and of the units, that is silenced at random in each step.",
        rare=True,
    )
    weight_decay: float = setting(
        0.01,
        Number(0, 0.1, slider=(0, 0.1)),
        "Decay",
        "Each step shrinks filters and dense weights by this share, times the learning rate.",
        rare=True,
    )

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        """In the order of the form, where a network's own settings stand among the common ones."""
        found = super().declarations()
        return {key: found[key] for key in _FIRST if key in found} | found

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

    def resume(self, problem: Problem, device: str, model: ConvnetModel | None, steps: int) -> Run:
        from kvis.models.convnets.run import ConvnetRun

        return ConvnetRun(problem, self, device, model, steps)

    def thaw(self, stored: SavedArrays, features: int) -> ConvnetModel:
        labels, image = stored.take("labels", int, None), saved_image(stored, features)
        parts = self.parts(image, len(labels))
        state = tuple(part.thawed(stored, layer) for layer, part in enumerate(parts))
        return ConvnetModel(labels, parts, state)


@dataclass(frozen=True)
class CnnSettings(ConvnetSettings):
    name = "cnn"
    title = "Convolutional network"
    presets: ClassVar = {
        "quick": {},
        "lenet": {"design": "lenet", "channels": (20, 50), "units": LENET_UNITS},
        "full": dict(_FULL, channels=(24, 48), depth=2, units=128, epochs=6, dropout=0.2),
    }

    preset: str = setting(
        "quick",
        Choice({"quick": "Quick", "lenet": "LeNet", "full": "Full"}),
        "Preset",
        _PRESET_HELP,
    )
    depth: int = setting(
        1,
        Number(1, 4, slider=(1, 4), whole=True),
        "Depth",
        "The number of convolutions in each stage.",
    )
    design: str = setting(
        "modern",
        Choice({"modern": "3×3, normalised, ReLU", "lenet": "5×5, as in LeNet"}),
        "Filters",
        "3×3 with batch normalisation and a ReLU, or LeNet's 5×5 with neither.",
        rare=True,
    )

    @property
    def formula(self) -> str:
        maps = r"K_i \ast h_{i-1} + b_i"
        maps = maps if self.design == "lenet" else rf"\mathrm{{ReLU}}({maps})"
        return rf"h_i = {maps},\;\; \varphi = \mathrm{{ReLU}}(W h + b)"

    def _hidden(self, image: Sizes) -> list[Part]:
        stages = self._stages(image, lenet=self.design == "lenet", depth=self.depth)
        return [*stages, Dense(stages[-1].shape, self.units)]


@dataclass(frozen=True)
class FriedSettings(ConvnetSettings):
    name = "fried"
    title = "Deep Fried Convnet"
    formula = r"h_i = K_i \ast h_{i-1} + b_i,\;\; \varphi = \mathrm{ReLU}(S H G \Pi H B\, h)"
    presets: ClassVar = {
        "quick": {},
        "full": dict(_FULL, epochs=8, augment="shift", learning_rate=0.005, dropout=0.1),
    }

    channels: tuple[int, ...] = setting_like(ConvnetSettings, "channels", (20, 50))
    units: int = setting_like(ConvnetSettings, "units", 1024)
    fastfood: str = setting(
        "adaptive",
        Choice({"adaptive": "Adaptive", "fixed": "Fixed"}),
        "Fastfood",
        "Whether the diagonals S, G and B are learned, or stay as they were drawn.",
    )

    def _hidden(self, image: Sizes) -> list[Part]:
        stages = self._stages(image, lenet=True)
        return [*stages, Fried(stages[-1].shape, self.units, self.fastfood == "adaptive")]
