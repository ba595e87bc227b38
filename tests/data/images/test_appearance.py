"""Photographs are told from drawings, and classes that survive a mirror from those that do not."""

import numpy as np

from kvis.core.steps import finish
from kvis.data.images.appearance import are_photographs, may_be_mirrored
from kvis.data.images.batch import ImageBatch
from kvis.data.images.builtin import load_built_in
from kvis.data.images.packed import read_packed
from tests.data.images.support import noise, photographs, read


def test_photographs_in_colour_and_in_grey():
    pixels, _ = photographs()
    assert are_photographs(ImageBatch.of(pixels))
    assert are_photographs(ImageBatch.of(pixels[:, 1:2]))
    assert are_photographs(ImageBatch.of(pixels.repeat(5, 2).repeat(5, 3)))


def test_what_is_no_photograph():
    pixels, _ = photographs()
    for other in noise(9, 3, 32, 32), np.zeros_like(pixels), pixels[:0], pixels[:, :, :8]:
        assert not are_photographs(ImageBatch.of(other))
    assert not are_photographs(finish(load_built_in("shapes")).dataset.batch())


def test_classes_that_a_mirror_would_exchange_or_that_are_named_as_letters():
    pixels, y = photographs(60)
    assert may_be_mirrored(ImageBatch.of(pixels), y, ("temple", "flower"))
    assert not may_be_mirrored(ImageBatch.of(pixels), y, ("a", "b", "12"))
    assert not may_be_mirrored(ImageBatch.of(pixels[:2]), np.arange(2), ("too", "few"))
    pixels[:60, :, 6:18, 3:6] = pixels[60:, :, 6:18, -6:-3] = 0
    assert not may_be_mirrored(ImageBatch.of(pixels), y, ("left", "right"))


def test_public_sets(public_data):
    photos = read(public_data / "cifar10_jpeg_sample").dataset
    assert are_photographs(photos.batch())
    assert may_be_mirrored(photos.batch(), photos.y, photos.classes)
    digits = finish(read_packed(public_data / "mnist/t10k-images-idx3-ubyte.gz", None))
    assert not are_photographs(digits.batch())
    assert not may_be_mirrored(digits.batch(), digits.y, ("not", "named"))
