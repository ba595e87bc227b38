"""An SVM whose points are a pretrained network's features of the images, and its settings."""

import os
from dataclasses import dataclass, fields, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np

from kvis.core.arrays import Array, SavedArrays, require
from kvis.core.errors import KvisError
from kvis.core.settings import Choice, Kind, setting, setting_like
from kvis.data.dataset import TaskName
from kvis.data.images.batch import ImageBatch
from kvis.kernels import Gaussian, Kernel
from kvis.models.contracts import Fact, Model, Problem, Weight
from kvis.models.feature_cache import DIGEST_BYTES, FeatureCache, digest
from kvis.models.settings import ModelSettings, Run
from kvis.models.svm.model import SvmModel
from kvis.models.svm.settings import SvmSettings
from kvis.models.svm.single import OneClassModel

SEEN_BYTES = 128 << 20


def stamp_of(source: str) -> bytes:
    """A digest of the names and times of a folder's files; empty if the source is no folder."""
    folder = Path(os.path.expanduser(source))  # noqa: PTH111, as pathlib's raises on ~nobody
    if not os.path.isdir(folder):  # noqa: PTH112, as pathlib's raises on a long name
        return b""
    files = sorted(file for file in folder.iterdir() if file.is_file())
    return digest(ascii([(file.name, file.stat().st_mtime_ns) for file in files]).encode())


def is_downloaded(source: str) -> bool:
    """Whether that model from Hugging Face can be used without a download."""
    if not find_spec("transformers"):
        return False
    from huggingface_hub import try_to_load_from_cache

    return isinstance(try_to_load_from_cache(source, "model.safetensors"), str)


class Reader:
    """Images to features. It is saved with those it has seen, so a project needs no network."""

    def __init__(self, source: str, device: str = "cpu", stamp: bytes = b"") -> None:
        self.source, self.device, self.seen = source, device, FeatureCache(SEEN_BYTES)
        self.width: int | None = None
        self.stamp = stamp  # of the network that made them, if it is known

    def take_from(self, other: "Reader") -> None:
        """Its features, unless they are of another network: a folder's files may have changed."""
        has_changed = self.stamp and other.stamp and self.stamp != other.stamp
        if self.source == other.source and not has_changed:
            self.width, self.stamp = other.width, self.stamp or other.stamp
            self.seen.add(other.seen.contents())

    def __call__(self, batch: ImageBatch) -> Array:
        from kvis.models.pretrained.backbone import keys_of

        if not len(batch):
            return np.empty((0, self.width or 0), np.float32)
        return self.seen.rows(keys_of(batch), lambda rows: self.anew(batch.take(np.array(rows))))

    def anew(self, batch: ImageBatch) -> Array:
        from kvis.models.pretrained.backbone import backbone

        features = backbone(self.source).features(batch, self.device)
        self.width = self.width or features.shape[1]
        if features.shape[1] != self.width:
            raise KvisError(f"The model {self.source} has changed since training. Train again.")
        return features


@dataclass(frozen=True, eq=False, kw_only=True)
class Pretrained(Model):
    """What a pretrained network adds to the SVM that follows it among a class's bases."""

    images_at_once = 2

    reader: Reader

    @property
    def _width(self) -> int:
        assert self.reader.width
        return self.reader.width

    def read(self, batch: ImageBatch) -> Array:
        return self.reader(batch)

    def read_unsaved(self, batch: ImageBatch) -> Array:
        return self.reader.anew(batch)

    def facts(self) -> tuple[Fact, ...]:
        help = "The numbers that the pretrained network gives for an image."
        return Fact("n_components", "Features", self._width, help), *super().facts()

    def named_weights(self, inputs: tuple[str, ...], classes: tuple[str, ...]) -> list[Weight]:
        names = tuple(f"feature {n + 1}" for n in range(self._width))
        return super().named_weights(names, classes)

    def arrays(self) -> dict[str, Array]:
        seen = self.reader.seen.contents()
        keys = np.frombuffer(b"".join(seen), np.uint8).reshape(-1, DIGEST_BYTES)
        features = np.array([*seen.values()], np.float32).reshape(-1, self._width)
        stamp = np.frombuffer(self.reader.stamp, np.uint8)
        return super().arrays() | {  # type: ignore[safe-super]
            "seen/keys": keys,
            "seen/features": features,
            "seen/stamp": stamp,
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class PretrainedModel(Pretrained, SvmModel):
    pass


@dataclass(frozen=True, eq=False, kw_only=True)
class PretrainedDetector(Pretrained, OneClassModel):
    pass


def with_reader(svm: Any, reader: Reader) -> Pretrained:
    kind = PretrainedModel if isinstance(svm, SvmModel) else PretrainedDetector
    return kind(**{part.name: getattr(svm, part.name) for part in fields(svm)}, reader=reader)


@dataclass(frozen=True)
class Source(Kind):
    def check(self, value: Any) -> str:
        if not (isinstance(value, str) and value.strip() and value.isprintable()):
            raise ValueError(value)
        return value

    def describe(self) -> str:
        return "the name of a model on Hugging Face, or a folder"


@dataclass(frozen=True)
class PretrainedSettings(ModelSettings):
    name = "pretrained"
    title = "Pretrained features"
    takes = ("images", "unlabelled images")
    loads_weights = True
    reads_pixels = False

    source: str = setting(
        "facebook/dinov2-small",
        Source(),
        "Source",
        "The network that turns each image into features of unit length: its name on Hugging "
        "Face, from where it is downloaded once, or a folder.",
    )
    kernel: Kernel = setting_like(SvmSettings, "kernel", Gaussian())
    C: float = setting_like(SvmSettings, "C", 10.0)
    class_weight: str = setting(
        "none",
        Choice({"none": "Equal", "balanced": "Balanced"}),
        "Class weights",
        "Balanced gives rare classes as much say as common ones.",
        rare=True,
    )
    nu: float | str = setting_like(SvmSettings, "nu", "off")
    probability: str = setting_like(SvmSettings, "probability", "off")

    @property
    def svm(self) -> SvmSettings:
        common = self.kernel, self.C, self.class_weight
        return SvmSettings(*common, nu=self.nu, probability=self.probability)

    def unused(self, task: TaskName) -> tuple[str, ...]:
        return self.svm.unused(task)

    def prominent(self, task: TaskName) -> tuple[str, ...]:
        return self.svm.prominent(task)

    def for_task(self, task: TaskName) -> Self:
        return replace(self, nu=self.svm.for_task(task).nu)

    def resolved(self, problem: Problem) -> Self:
        return replace(self, nu=self.svm.one_class_nu) if problem.task == "novelty" else self

    @property
    def formula(self) -> str:
        return self.kernel.mathtext

    @classmethod
    def for_drawing(cls) -> Self:
        return cls(kernel=Gaussian(1.0))  # near `scale`, as the features have unit length

    def start(self, problem: Problem, device: str = "auto") -> Run:
        return self.start_after(None, problem, device)

    def start_after(self, earlier: Model | None, problem: Problem, device: str) -> Run:
        from kvis.models.pretrained.run import PretrainedRun

        reader = earlier.reader if isinstance(earlier, Pretrained) else None
        return PretrainedRun(problem, self, device, reader)

    def thaw(self, stored: SavedArrays, features: int) -> Pretrained:
        keys, reader = stored.take("seen/keys", np.uint8, None, DIGEST_BYTES), Reader(self.source)
        seen = stored.take("seen/features", np.float32, len(keys), None)
        reader.width = seen.shape[1]
        reader.seen.add({key.tobytes(): row for key, row in zip(keys, seen, strict=True)})
        if stored.has("seen/stamp"):
            reader.stamp = stored.take("seen/stamp", np.uint8, None).tobytes()
        require(reader.width and not stored.has("epsilon"), "the model")
        return with_reader(self.svm.thaw(stored, reader.width), reader)
