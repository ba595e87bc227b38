"""Small problems whose rows are images."""

import json
from functools import cache

import numpy as np

from kvis.core.arrays import SavedArrays
from kvis.data.images.batch import ImageBatch
from kvis.models.contracts import Problem


def image_problem(pixels, y, seed=0):
    batch, y = ImageBatch.of(np.asarray(pixels, np.uint8)), np.asarray(y)
    classes = tuple(map(str, range(y.max() + 1)))
    X = batch.pixels / np.float32(255)
    return Problem(X, y, 3 * np.arange(len(y)), classes, seed, batch)


@cache
def digits(start=0, stop=500):
    from sklearn.datasets import load_digits

    data = load_digits()
    return image_problem(data.images[start:stop, None] * 15, data.target[start:stop])


def stripes(shape, count=12, seed=0):
    """Noisy waves of random phase, which run across in class 0 and down in class 2."""
    random, (rows, columns) = np.random.default_rng(seed), np.indices(shape[1:])
    y = 2 * (np.arange(count) % 2)
    phases = np.where(y[:, None, None, None], columns, rows) + random.uniform(
        0, 7, (count, 1, 1, 1)
    )
    return image_problem(128 + 90 * np.sin(phases) + random.uniform(-20, 20, (count, *shape)), y)


def in_slices(run):
    """To the end, with a deadline that has always passed. Returns the phases, in order."""
    phases = []
    while not run.finished:
        run.advance(2**62, 0)
        phases.append(run.phase)
    return list(dict.fromkeys(phases))


def out_of_memory(*_):
    raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")


def thawed(settings, model, problem):
    return settings.thaw(SavedArrays(model.arrays()), problem.X.shape[1])


def save_tiny_network(folder, seed=0, kind="Dinov2Model"):
    """A randomly initialised network with an image processor, as Hugging Face keeps them."""
    import torch
    import transformers

    network = getattr(transformers, kind)
    sizes = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {"image_size": 16, "patch_size": 4, "intermediate_size": 32}
    if kind.startswith("ResNet"):
        sizes = {"embedding_size": 8, "hidden_sizes": [24], "depths": [1]}
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network(network.config_class(**sizes)).save_pretrained(folder)
    processor = {"image_processor_type": "ViTImageProcessor", "size": {"height": 16, "width": 16}}
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    return str(folder)
