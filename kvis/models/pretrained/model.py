"""An SVM whose points are a pretrained network's features of the images."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from kvis.core.arrays import Array, SavedArrays
from kvis.core.errors import KvisError
from kvis.data.images.batch import ImageBatch
from kvis.kernels import Kernel
from kvis.models.contracts import Fact, Weight
from kvis.models.feature_cache import DIGEST_BYTES, FeatureCache
from kvis.models.svm.model import SvmModel

SEEN_BYTES = 128 << 20


class Reader:
    """Images to features. It is saved with those it has seen, so a project needs no network."""

    def __init__(self, source: str, device: str = "cpu") -> None:
        self.source, self.device, self.seen = source, device, FeatureCache(SEEN_BYTES)
        self.width: int | None = None

    def __call__(self, batch: ImageBatch) -> Array:
        from kvis.models.pretrained.backbone import backbone, keys_of

        def anew(rows: list[int]) -> Array:
            features = backbone(self.source).features(batch.take(np.array(rows)), self.device)
            self.width = self.width or features.shape[1]
            if features.shape[1] != self.width:
                raise KvisError(f"The model {self.source} has changed since training. Train again.")
            return features

        if not len(batch):
            return np.empty((0, self.width or 0), np.float32)
        return self.seen.rows(keys_of(batch), anew)


@dataclass(frozen=True, eq=False, kw_only=True)
class PretrainedModel(SvmModel):
    images_at_once = 2

    reader: Reader

    @classmethod
    def of(cls, svm: SvmModel, reader: Reader) -> Self:
        return cls(**{part.name: getattr(svm, part.name) for part in fields(svm)}, reader=reader)

    def read(self, batch: ImageBatch) -> Array:
        return self.reader(batch)

    def facts(self) -> tuple[Fact, ...]:
        help = "The numbers that the pretrained network gives for an image."
        return Fact("n_components", "Features", self.vectors.shape[1], help), *super().facts()

    def named_weights(self, inputs: tuple[str, ...], classes: tuple[str, ...]) -> list[Weight]:
        names = tuple(f"feature {n + 1}" for n in range(self.vectors.shape[1]))
        return super().named_weights(names, classes)

    def arrays(self) -> dict[str, Array]:
        seen = self.reader.seen.contents()
        keys = np.frombuffer(b"".join(seen), np.uint8).reshape(-1, DIGEST_BYTES)
        features = np.array([*seen.values()], np.float32).reshape(-1, self.vectors.shape[1])
        return super().arrays() | {"seen/keys": keys, "seen/features": features}


def thawed(stored: SavedArrays, kernel: Kernel, source: str) -> PretrainedModel:
    keys, reader = stored.take("seen/keys", np.uint8, None, DIGEST_BYTES), Reader(source)
    features = stored.take("seen/features", np.float32, len(keys), None)
    reader.width = features.shape[1]
    if len(keys):
        reader.seen.rows([key.tobytes() for key in keys], lambda rows: features[rows])
    return PretrainedModel.of(SvmModel.thaw(stored, kernel, reader.width), reader)
