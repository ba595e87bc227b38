"""A network from Hugging Face or a folder, with its own image processor."""

import atexit
import inspect
from concurrent.futures import Future, wait
from pathlib import Path
from threading import Lock, Thread
from typing import Any

import numpy as np
import torch
from PIL import Image

from kvis.core.arrays import Array, blocks
from kvis.core.devices import device_lock, memory_explained
from kvis.core.errors import KvisError, remedy
from kvis.core.steps import check_cancelled
from kvis.data.images.batch import ImageBatch
from kvis.models.feature_cache import FeatureCache, digest
from kvis.models.pretrained.model import stamp_of

MEMO_BYTES = 256 << 20
WAIT = 0.02  # seconds for which a caller waits at a time while the network loads
_PATIENCE_AT_EXIT = 10  # seconds: enough to leave torch, but no reason to finish a download
_choosing = Lock()
_kept: dict[object, "Backbone"] = {}  # the last one, by its source and its files' times


def keys_of(batch: ImageBatch) -> list[bytes]:
    """One for each image, from its content alone."""
    shape = repr(tuple(map(int, batch.shape))).encode()
    return [
        digest(original or shape + pixels.tobytes())
        for original, pixels in zip(batch.originals, batch.pixels, strict=True)
    ]


def images_at_once(device: str) -> int:
    return 1 if device == "cpu" else 32


class Backbone:
    """It loads on a thread of its own. Any thread may use it."""

    def __init__(self, source: str) -> None:
        self.loaded: Future[tuple[Any, Any]] = Future()
        self._source, self._memo, self._lock = source, FeatureCache(MEMO_BYTES), Lock()
        thread = Thread(target=self._load, name="kvis-pretrained", daemon=True)
        thread.start()
        atexit.register(thread.join, _PATIENCE_AT_EXIT)

    def _load(self) -> None:
        try:
            self.loaded.set_result(_loaded(self._source))
        except Exception as error:
            self.loaded.set_exception(error)

    def features(self, batch: ImageBatch, device: str) -> Array:
        """Of unit length, for at least one image."""
        return self._memo.rows(keys_of(batch), lambda rows: self._anew(batch, rows, device))

    def _anew(self, batch: ImageBatch, rows: list[int], device: str) -> Array:
        features = []
        for some in blocks(len(rows), 1, images_at_once(device)):
            images = [batch.original(row).convert("RGB") for row in rows[some]]
            features.append(self._forward(images, device))
        return np.vstack(features)

    def _forward(self, images: list[Image.Image], device: str) -> Array:
        while not wait([self.loaded], WAIT).done:
            check_cancelled()
        processor, network = self.loaded.result()
        with (
            self._lock,
            device_lock(network.device.type if device == "cpu" else device),  # it may leave a GPU
            memory_explained("a smaller pretrained model"),
            torch.no_grad(),
        ):
            network.to(device)
            inputs = [_prepared(processor, image) for image in images]
            alike = len({each.shape for each in inputs}) == 1  # some processors keep proportions
            batches = [torch.cat(inputs)] if alike else inputs
            found = torch.cat([_summary(network, batch.to(device)) for batch in batches])
            features = torch.nn.functional.normalize(found).cpu().numpy()
        if not np.isfinite(features).all():
            raise KvisError(f"The model {self._source} gives no finite features. Choose another.")
        return features


def backbone(source: str) -> Backbone:
    """The last one stays loaded, with the features of recent images. A failure is not kept."""
    if stamp := stamp_of(source):
        source = str(Path(source).expanduser().resolve())
    with _choosing:
        found = _kept.get((source, stamp))
        if not found or (found.loaded.done() and found.loaded.exception()):
            _kept.clear()
            found = _kept[source, stamp] = Backbone(source)
        return found


def _loaded(source: str) -> tuple[Any, Any]:
    try:
        from transformers import AutoImageProcessor, AutoModel
        from transformers.utils import logging
    except ImportError:
        how = remedy("pretrained", '"transformers>=5.18"')
        raise KvisError(f"Pretrained models need an extra package: {how}.") from None
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        processor = AutoImageProcessor.from_pretrained(
            source, backend="pil", trust_remote_code=False
        )
        network, report = AutoModel.from_pretrained(
            source, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
        )
    except Exception as error:  # each file format has exceptions of its own
        raise KvisError(_failure(source, error)) from None
    missing = report["missing_keys"]
    if any("pooler" not in key for key in missing):
        raise KvisError(f"The model {source} lacks some of its weights. Choose another.")
    if missing:  # a classifier's files have no pooler, which would be left random
        network.pooler = None
    network = getattr(network, "vision_model", network)  # of a model for both images and text
    if network.main_input_name != "pixel_values":
        raise KvisError(f"The model {source} does not take images. Choose one that does.")
    parameters = inspect.signature(network.forward).parameters.values()
    if sum(p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters) > 1:
        raise KvisError(
            f"The model {source} needs more input than an image's pixels, as the NaFlex kinds of "
            "SigLIP 2 do. Choose one for a fixed size of image."
        )
    if network.config.model_type == "vit_mae":  # it would hide most patches, at random
        network.config.mask_ratio = 0.0
    return processor, network.eval()


def _failure(source: str, error: Exception) -> str:
    if "trust_remote_code" in str(error):
        return f"The model {source} brings its own code, which kvis never runs. Choose another."
    if isinstance(error, ImportError):
        return f"The model {source} needs another package: {_first_sentence(error)}"
    if Path(source).is_dir():
        return (
            f"{source} holds no model of images that can be read. It needs config.json, "
            f"preprocessor_config.json and the weights. ({_first_sentence(error)})"
        )
    return (
        f"{source} is no folder, and no model of images by that name could be had from Hugging "
        "Face. Check the name and the network; or, offline, copy the model's files into a folder "
        "and give that as the source."
    )


def _first_sentence(error: Exception) -> str:
    return " ".join(str(error).split()).split(". ")[0][:200]


def _prepared(processor: Any, image: Image.Image) -> torch.Tensor:
    # The format is stated, as that of an image with one or three rows would be guessed wrongly.
    inputs = processor(images=[image], return_tensors="pt", input_data_format="channels_last")
    return inputs["pixel_values"]


def _summary(network: Any, pixels: torch.Tensor) -> torch.Tensor:
    """Its pooled output, or else its class token, or else the mean over its positions."""
    order = {}
    if network.config.model_type == "vit_mae":  # it would shuffle the patches at random
        places = torch.arange(network.embeddings.patch_embeddings.num_patches, device=pixels.device)
        order = {"noise": places.expand(len(pixels), -1)}
    output = network(pixel_values=pixels, **order)
    if (pooled := getattr(output, "pooler_output", None)) is not None:
        return pooled.flatten(1)
    hidden = output.last_hidden_state
    if hasattr(getattr(network, "embeddings", None), "cls_token"):
        return hidden[:, 0]
    return hidden.mean(dim=1 if hidden.ndim == 3 else (2, 3))
