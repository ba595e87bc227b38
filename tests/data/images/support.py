"""Small image files of every kind that kvis reads."""

import gzip
import io
import struct
import tarfile

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images

from kvis.core.steps import finish
from kvis.data.images.reading import read_images


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


def save(path, pixels=0, **options):
    """A number stands for a small square of that grey."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(pixels, int):
        pixels = np.full((8, 8), pixels, np.uint8)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def tree(root, *names):
    for index, name in enumerate(names):
        save(root / name, index)
    return root


def stripes(root, count=10, seed=0, side=12):
    """Two classes that any model tells apart."""
    bands = np.tile(np.arange(side) // 2 % 2 * 190, (side, 1))
    for name, pattern in (("across", bands.T), ("down", bands)):
        for index, grain in enumerate(noise(count, side, side, seed=seed) // 4):
            save(root / name / f"{index}.png", (pattern + grain).astype(np.uint8))
    return root


def photographs(count=20, side=24):
    """Pixels (2·count, 3, side, side) and classes: pieces of two photographs, either way round."""
    random, pieces = np.random.default_rng(0), []
    for whole in load_sample_images().images:
        middle = whole[100:340:3, 150:450:3]
        for top, left, way in random.integers([80 - side, 100 - side, 2], size=(count, 3)):
            pieces.append(middle[top : top + side, left : left + side][:, :: 1 - 2 * way])
    return np.array(pieces).transpose(0, 3, 1, 2), np.repeat([0, 1], count)


def photograph_folder(root, count=20):
    for index, (pixels, label) in enumerate(zip(*photographs(count), strict=True)):
        save(root / ("temple", "flower")[label] / f"{index}.png", pixels.transpose(1, 2, 0))
    return root


def read(*paths, **options):
    return finish(read_images(paths, **options))


def pixels_of(path, **options):
    """Of a loose file, as (channels, rows, columns)."""
    imported = read(path, **options)
    return imported.dataset.unsorted.pixels.reshape(imported.dataset.shape)


def labelled(data):
    return [(name, data.classes[y]) for name, y in zip(data.names, data.y, strict=True)]


def idx(array):
    array = np.asarray(array, np.uint8)
    return struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape) + array.tobytes()


def save_idx(folder, part, pixels, labels, suffix=".gz"):
    pack = gzip.compress if suffix else bytes
    folder.mkdir(exist_ok=True)
    (folder / f"{part}-labels-idx1-ubyte{suffix}").write_bytes(pack(idx(labels)))
    (path := folder / f"{part}-images-idx3-ubyte{suffix}").write_bytes(pack(idx(pixels)))
    return path


def batch(pixels, labels):
    return b"".join(bytes([y]) + image.tobytes() for image, y in zip(pixels, labels, strict=True))


def archive(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return content.getvalue()


def parts(data):
    """The names and classes of the training images and the test images; the unlabelled names."""
    pairs = list(zip(labelled(data), data.held_out(0), strict=True))
    training, test = (dict(pair for pair, is_test in pairs if is_test == part) for part in (0, 1))
    return training, test, data.unsorted.names.tolist()
