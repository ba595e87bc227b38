"""The settings of the convolutional networks, and the layers that they stand for."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from kvis.core.arrays import SavedArrays, require
from kvis.core.errors import KvisError
from kvis.core.settings import Choice, Declaration, Number, Widths, setting, setting_like
from kvis.data.dataset import TaskName
from kvis.data.images.appearance import are_photographs, may_be_mirrored
from kvis.models.augmentation import AUGMENTATIONS
from kvis.models.contracts import Problem
from kvis.models.convnets.model import LENET_UNITS, Checkpoint, ConvnetModel
from kvis.models.convnets.parts import Convolution, Dense, Fried, Part, Pooling, Sizes
from kvis.models.layered import saved_image
from kvis.models.settings import NetworkSettings, Run

FEWEST_VALIDATING = 30  # fewer images could not tell two networks apart
# For each design: the first convolution strides over a larger image to come down to this side.
_LONGEST_MAP = {"modern": 64, "lenet": 64, "fast": 40}
_FEW = 400  # images, for which five epochs are too few steps
_LEAST_EPOCHS = 3  # with epochs=auto
_LEAST_UNPADDED = 8  # LeNet's convolutions are padded only where less than this would be left
_MOST_PARAMETERS = 50_000_000
_FIRST = "preset", "channels", "depth", "units", "fastfood", "epochs", "batches", "augment"
_FULL = {"batch_size": 64, "weight_decay": 0.05}
_FAST = {"design": "fast", "depth": 2, "update": "muon", "smoothing": 0.1, "weight_decay": 0.1}
_PHOTOS = dict(
    _FAST, channels=(32, 64, 96), epochs="auto", batches=1000, augment="photo", validation=0.1
)
_PRESETS = {"quick": "Quick", "photos": "Photographs", "full": "Full", "best": "Best"}
_PRESET_HELP = (
    "Sets all the others: Quick learns in seconds, Photographs within a minute, and Full and Best "
    "take minutes on many small images."
)


@dataclass(frozen=True)
class ConvnetSettings(NetworkSettings):
    family = "Convnet"
    step_name = "batch"
    takes = ("images",)
    feature_formula: ClassVar[str]  # what the ReLU of φ takes

    preset: str = setting("quick", Choice(_PRESETS), "Preset", _PRESET_HELP)
    epochs: int | str = setting(
        5,
        Number(1, 10**5, slider=(1, 100), log=True, whole=True, words=("auto",)),
        "Epochs",
        "How many passes over the images are made; with auto, Batches decides.",
    )
    batches: int = setting(
        250,
        Number(1, 10**7, slider=(10, 10_000), log=True, whole=True),
        "Batches",
        f"How many steps are made, however few the images; rounded up to {_LEAST_EPOCHS} or more "
        "whole epochs.",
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
    depth: int = setting(
        1,
        Number(1, 4, slider=(1, 4), whole=True),
        "Depth",
        "The number of convolutions in each stage.",
    )
    units: int = setting(
        64,
        Number(1, 16_384, slider=(8, 4096), log=True, whole=True),
        "Units",
        "The size of the layer after the convolutions, which is the feature space.",
    )
    design: str = setting(
        "modern",
        Choice(
            {
                "modern": "3×3, normalised, ReLU",
                "lenet": "5×5, as in LeNet",
                "fast": "3×3, pooled early",
            }
        ),
        "Filters",
        "3×3 with batch normalisation and a ReLU, or LeNet's 5×5 with neither. Pooling after the "
        "first convolution of each stage trains faster.",
        rare=True,
    )
    learning_rate: float = setting(
        0.003,
        Number(0, 10, slider=(1e-4, 1), log=True),
        "Rate",
        "The highest learning rate, from which it falls until the last epoch.",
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
        Number(0, 1, slider=(0, 0.5)),
        "Decay",
        "Each step shrinks filters and dense weights by this share, times the learning rate.",
        rare=True,
    )
    update: str = setting(
        "adam",
        Choice({"adam": "Adam", "muon": "Muon"}),
        "Update",
        "Muon moves a hidden layer's weights equally far in every direction of its gradient, "
        "and needs fewer steps.",
        rare=True,
    )
    smoothing: float = setting(
        0.0,
        Number(0, 0.9, slider=(0, 0.5)),
        "Smoothing",
        "The share of each label that is spread over all classes, against overconfidence.",
        rare=True,
    )
    validation: float = setting(
        0.0,
        Number(0, 0.5, slider=(0, 0.5)),
        "Validation",
        "The share of the training images that is held back to choose the best step, if that is "
        f"{FEWEST_VALIDATING} or more.",
        rare=True,
    )

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        """In the order of the form, where a network's own settings stand among the common ones."""
        found = super().declarations()
        return {key: found[key] for key in _FIRST if key in found} | found

    def unused(self, task: TaskName) -> tuple[str, ...]:
        return () if self.epochs == "auto" else ("batches",)

    def epochs_of(self, batches_each: int) -> int:
        if isinstance(self.epochs, int):
            return self.epochs
        return max(_LEAST_EPOCHS, -(-self.batches // batches_each))

    def suited_to(self, problem: Problem) -> Self:
        """Settings that the user has changed stay as they are."""
        usual, photos = type(self)(), self.with_value("preset", "photos")
        few, unmirrored = replace(usual, epochs="auto"), replace(photos, augment="warp")
        if (images := problem.images) is None or self not in (usual, few, photos, unmirrored):
            return self
        if are_photographs(images):
            return photos if may_be_mirrored(images, problem.y, problem.classes) else unmirrored
        return few if len(images) < _FEW else usual

    @property
    def formula(self) -> str:
        maps = r"K_i \ast h_{i-1} + b_i"
        maps = maps if self.design == "lenet" else rf"\mathrm{{ReLU}}({maps})"
        return rf"h_i = {maps},\;\; \varphi = \mathrm{{ReLU}}({self.feature_formula})"

    @abstractmethod
    def _feature_layer(self, maps: Sizes) -> Part: ...

    def parts(self, image: Sizes, classes: int) -> tuple[Part, ...]:
        """The last gives the logits."""
        stages, head = self._stages(image), Dense((self.units,), classes, relu=False)
        parts = *stages, self._feature_layer(stages[-1].shape), head
        if (count := sum(part.parameters for part in parts)) > _MOST_PARAMETERS:
            raise KvisError(
                f"This network would have {count:,} parameters, and the limit is "
                f"{_MOST_PARAMETERS:,}. Choose fewer units or channels, or smaller images."
            )
        return parts

    def _stages(self, image: Sizes) -> list[Part]:
        parts: list[Part] = []
        lenet, is_fast = self.design == "lenet", self.design == "fast"
        shape, stride = image, -(-max(image[1:]) // _LONGEST_MAP[self.design])
        for channels in self.channels:
            for number in range(self.depth):
                side = (5 if lenet else 3) + 2 * (stride - 1)
                padded = not lenet or min(shape[1:]) - side + 1 < _LEAST_UNPADDED
                padding = side // 2 if padded else 0
                convolution = Convolution(shape, channels, side, stride, padding, not lenet)
                parts.append(convolution)
                shape, stride = convolution.shape, 1
                if number == (0 if is_fast else self.depth - 1) and min(shape[1:]) >= 2:
                    parts[-1:] = replace(convolution, is_pooled_first=is_fast), Pooling(shape)
                    shape = parts[-1].shape
        return parts

    def resume(self, problem: Problem, device: str, model: ConvnetModel | None, steps: int) -> Run:
        from kvis.models.convnets.run import ConvnetRun

        return ConvnetRun(problem, self, device, model, steps)

    def thaw(self, stored: SavedArrays, features: int) -> ConvnetModel:
        labels, image = stored.take("labels", int, None), saved_image(stored, features)
        parts = self.parts(image, len(labels))
        state = tuple(part.thawed(stored, layer) for layer, part in enumerate(parts))
        kept = None
        if stored.has("checkpoint"):
            kept = Checkpoint(*stored.take("checkpoint", int, 3).tolist())
            require(min(kept) >= 0 and kept.images >= max(1, kept.right), "the checkpoint")
        return ConvnetModel(labels, parts, state, checkpoint=kept)


@dataclass(frozen=True)
class CnnSettings(ConvnetSettings):
    name = "cnn"
    title = "Convolutional network"
    feature_formula = "W h + b"
    presets: ClassVar = {
        "quick": {},
        "photos": _PHOTOS,
        "lenet": {"design": "lenet", "channels": (20, 50), "units": LENET_UNITS},
        "full": dict(_FULL, channels=(24, 48), depth=2, units=128, epochs=6, dropout=0.2),
        "best": dict(
            _FAST,
            channels=(48, 96, 128),
            units=128,
            epochs=10,
            augment="nudge",
            batch_size=128,
            learning_rate=0.004,
            weight_decay=0.25,
        ),
    }

    preset: str = setting(
        "quick",
        Choice({"quick": "Quick", "photos": "Photographs", "lenet": "LeNet"} | _PRESETS),
        "Preset",
        _PRESET_HELP,
    )

    def _feature_layer(self, maps: Sizes) -> Part:
        return Dense(maps, self.units)


@dataclass(frozen=True)
class FriedSettings(ConvnetSettings):
    name = "fried"
    title = "Deep Fried Convnet"
    feature_formula = r"S H G \Pi H B\, h"
    presets: ClassVar = {
        "quick": {},
        "photos": _PHOTOS,
        "full": dict(_FULL, epochs=8, augment="shift", learning_rate=0.005, dropout=0.1),
        "best": dict(
            _FULL, epochs=20, augment="warp", learning_rate=0.005, update="muon", smoothing=0.1
        ),
    }

    channels: tuple[int, ...] = setting_like(ConvnetSettings, "channels", (20, 50))
    units: int = setting_like(ConvnetSettings, "units", 1024)
    design: str = setting_like(ConvnetSettings, "design", "lenet")
    fastfood: str = setting(
        "adaptive",
        Choice({"adaptive": "Adaptive", "fixed": "Fixed"}),
        "Fastfood",
        "Whether the diagonals S, G and B are learned, or stay as they were drawn.",
    )

    def _feature_layer(self, maps: Sizes) -> Part:
        return Fried(maps, self.units, self.fastfood == "adaptive")
