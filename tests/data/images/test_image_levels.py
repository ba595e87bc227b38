"""Images of more than 8 bits share one range, that of their data set."""

import struct
import zlib

import numpy as np
import pytest

from kvis.core.steps import finish
from kvis.data.images.labelling import Overrides
from kvis.data.images.levels import Levels
from kvis.data.images.reading import read_test_set, read_unsorted
from tests.data.images.support import read, save


def flat(root, values, suffix=".png", kind=np.uint16):
    """A class for each value, with one image that is all of that value."""
    for place, value in enumerate(values):
        save(root / f"{place}/a{suffix}", np.full((8, 8), value, kind))
    return root


def colour_png(path, pixels):
    """Pillow cannot write 16-bit colour."""

    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + zlib.crc32(content).to_bytes(4)

    header = b"IHDR" + struct.pack(">IIBBBBB", *pixels.shape[1::-1], 16, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, (header, b"IDAT" + rows, b"IEND"))))
    return path


@pytest.mark.parametrize(
    ("values", "suffix", "kind", "greys"),
    [
        ((10, 120), ".png", np.uint16, [0, 255]),
        ((0, 1000, 1016, 4095), ".tif", np.uint16, [0, 62, 63, 255]),
        ((32768, 33768, 36863), ".png", np.uint16, [0, 62, 255]),
        ((2570, 51400), ".png", np.uint16, [10, 200]),  # these fill the type's range
        ((-1000, 0, 3000), ".tif", np.int32, [0, 64, 255]),
        ((0.001, 0.002, 0.006), ".tif", np.float32, [0, 51, 255]),
        ((0, 100, 500), ".tif", np.float32, [0, 51, 255]),
    ],
)
def test_the_range_is_that_of_the_data_set(tmp_path, values, suffix, kind, greys):
    assert read(flat(tmp_path, values, suffix, kind)).dataset.X[:, 0].tolist() == greys


def test_twelve_bit_colour_keeps_its_low_bits(tmp_path):
    path = colour_png(tmp_path / "a.png", np.full((4, 4, 3), (0, 200, 4080)))
    assert read(path).dataset.unsorted.pixels[0, ::16].tolist() == [0, 12, 255]


def test_the_range_is_said_and_can_be_given(tmp_path):
    assert read(flat(tmp_path, (10, 120))).guesses == (
        "The images do not have 8 bits: 10 is taken as black, and 120 as white.",
    )
    given = read(tmp_path, overrides=Overrides(levels=Levels.parse("0:255")))
    assert (given.dataset.X[:, 0].tolist(), given.guesses) == ([10, 120], ())


def test_later_images_get_the_training_range(tmp_path):
    training = read(flat(tmp_path / "train", (0, 1020))).dataset
    later = flat(tmp_path / "later", (400, 4000))
    test, added = finish(read_test_set(later, training)), finish(read_unsorted([later], training))
    assert test.dataset.X[:, 0].tolist() == added.dataset.unsorted.pixels[:, 0].tolist()
    assert test.dataset.X[:, 0].tolist() == [100, 255]
    assert test.notes == ("Values outside the range 0 to 1020 are clipped, in 1 image.",)
