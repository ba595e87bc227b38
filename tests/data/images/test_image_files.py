import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from kvis.core.errors import KvisError
from kvis.data.images import originals
from kvis.data.images.batch import Framing
from kvis.data.images.originals import opened
from tests.data.images.support import noise, pixels_of, read, save

RED = (255, 0, 0)
# What a camera stores of an upright picture, by EXIF orientation.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: np.transpose,
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).T,
    8: lambda a: np.rot90(a, -1),
}


def original(path):
    return np.asarray(opened(originals.read_original(path))).astype(int)


def reason(path):
    with pytest.raises(originals.Unreadable) as caught:
        originals.read_original(path)
    return str(caught.value)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", STORED)
def test_an_image_is_upright(tmp_path, suffix, orientation):
    upright = np.kron(np.arange(6).reshape(2, 3) * 50, np.ones((16, 16))).astype(np.uint8)
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = save(tmp_path / f"a{suffix}", STORED[orientation](upright), exif=exif, lossless=True)
    assert np.abs(np.atleast_3d(original(path))[..., 0] - upright).max() <= 3


def test_damaged_metadata_does_not_cost_the_picture(tmp_path):
    for exif in (b"Exif\0\0nonsense", b"Exif\0\0II*\0\x08\0\0\0\xff\xff\x12\x01"):
        for name in ("a.jpg", "a.png"):
            assert (original(save(tmp_path / name, 100, exif=exif)) == 100).all()


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
def test_sixteen_bits_are_rescaled_and_not_clipped(tmp_path, suffix):
    deep = np.tile(np.array([0, 1000, 30000, 65535], np.uint16), (4, 1))
    assert pixels_of(save(tmp_path / f"a{suffix}", deep))[0, 0].tolist() == [0, 4, 117, 255]


def test_fractions_run_from_black_to_white(tmp_path):
    fractions = np.tile(np.array([0, 0.2, 1, np.nan], np.float32), (4, 1))
    assert pixels_of(save(tmp_path / "a.tif", fractions))[0, 0].tolist() == [0, 51, 255, 0]


@pytest.mark.parametrize(
    ("mode", "name"), [("RGBA", "a.png"), ("LA", "a.png"), ("P", "a.png"), ("RGBA", "a.gif")]
)
def test_black_ink_on_a_transparent_ground_is_on_white(tmp_path, mode, name):
    ink = np.zeros((4, 4, 4), np.uint8)
    ink[..., 3] = np.eye(4) * 255
    path = save(tmp_path / name, Image.fromarray(ink).convert(mode))
    assert np.array_equal(pixels_of(path), [255 - np.eye(4) * 255])


def test_a_transparent_value_of_deep_grey_is_white(tmp_path):
    path = save(tmp_path / "a.png", np.eye(4, dtype=np.uint16) * 257 + 257, transparency=257)
    assert np.array_equal(pixels_of(path), [255 - np.eye(4) * 253])


@pytest.mark.parametrize(
    ("mode", "name"),
    [("P", "a.png"), ("P", "a.gif"), ("CMYK", "a.jpg"), ("YCbCr", "a.tif"), ("LAB", "a.tif")]
    + [("RGB", f"a{suffix}") for suffix in (".bmp", ".ppm", ".webp", ".jp2")],
)
def test_colour_is_converted_by_mode(tmp_path, mode, name):
    path = save(tmp_path / name, Image.new("RGB", (8, 8), RED).convert(mode))
    assert np.abs(original(path) - RED).max() <= 8


def test_the_content_decides_the_format(tmp_path):
    assert (original(save(tmp_path / "really-png.jpg", 7, format="PNG")) == 7).all()
    assert (original(save(tmp_path / "no suffix", 7, format="BMP")) == 7).all()


def test_crop_keeps_the_middle_and_pad_keeps_all(tmp_path):
    wide = np.full((4, 8), 200, np.uint8)
    wide[1:3, 3:5] = 0
    path = save(tmp_path / "a.png", wide)
    assert np.array_equal(pixels_of(path, framing=Framing(4, "crop", "grey"))[0], wide[:, 2:6])
    padded = pixels_of(path, framing=Framing(8, "pad", "grey"))[0]
    assert np.array_equal(padded, np.pad(wide, ((2, 2), (0, 0)), constant_values=200))


def test_pixels_are_by_channel_then_row_then_column(tmp_path):
    pixels = noise(6, 6, 3)
    path = save(tmp_path / "a.png", pixels)
    assert np.array_equal(pixels_of(path), pixels.transpose(2, 0, 1))
    grey = pixels_of(path, framing=Framing(6, colour="grey"))[0]
    assert np.abs(grey - pixels @ (0.299, 0.587, 0.114)).max() < 0.51


@given(
    st.sampled_from([1, 2, 5, 300, 5000]),
    st.sampled_from([1, 3, 270]),
    st.booleans(),
    st.builds(Framing, st.integers(4, 40), st.sampled_from(["crop", "pad"])),
)
def test_a_flat_colour_of_any_size_stays_that_colour(long, short, turned, framing):
    image = Image.new("RGB", (short, long) if turned else (long, short), (10, 120, 240))
    batch = framing.batch([image])
    assert np.abs(batch.pixels.reshape(3, -1).T.astype(int) - (10, 120, 240)).max() <= 2
    kept = batch.original(0).size
    assert min(kept) <= 256
    assert max(kept) <= 2048


def test_a_pasted_image_becomes_the_same_pixels_as_its_file(tmp_path):
    image, framing = Image.fromarray(noise(300, 400, 4)), Framing(16, "pad")
    from_file = pixels_of(save(tmp_path / "a.png", image), framing=framing)
    assert np.array_equal(framing.batch([image]).pixels[0], from_file.ravel())


@pytest.mark.parametrize("side", [9000, 10_000, 60_000])
def test_too_many_pixels_are_refused_before_they_are_unpacked(tmp_path, side):
    content = bytearray(save(tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    assert reason(tmp_path / "a.png") == "over 80 megapixels"


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".gif", ".bmp", ".webp", ".pgm"])
def test_a_file_that_is_cut_short_anywhere_is_refused(tmp_path, suffix):
    path = save(tmp_path / f"a{suffix}", noise(40, 40))
    content = path.read_bytes()
    for length in range(1, len(content) * 9 // 10, 37):
        path.write_bytes(content[:length])
        assert reason(path).startswith("damaged")


def test_postscript_is_not_run(tmp_path):
    assert reason(save(tmp_path / "a.png", format="EPS")) == "damaged, or not an image"


def test_heic_is_read(tmp_path):
    heif = pytest.importorskip("pillow_heif")
    heif.from_pillow(Image.new("RGB", (96, 64), RED)).save(tmp_path / "IMG_1.HEIC", quality=95)
    pixels = original(tmp_path / "IMG_1.HEIC")
    assert pixels.shape == (64, 96, 3)
    assert np.abs(pixels - RED).max() <= 8


def test_without_its_reader_heic_names_the_remedy(tmp_path, monkeypatch):
    others = tuple(name for name in originals._formats() if name != "HEIF")
    monkeypatch.setattr(originals, "_formats", lambda: others)
    (tmp_path / "IMG_1.HEIC").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(100))
    with pytest.raises(KvisError, match=r"IMG_1.HEIC \(HEIC: run `pip install pillow-heif`"):
        read(tmp_path)


def test_every_exif_file_is_the_same_upright_photograph(public_data):
    imported = read(public_data / "exif")
    batch = imported.dataset.unsorted
    assert [one.file for one in imported.skipped] == ["LICENSE.txt"]
    assert {batch.original(row).size for row in range(8)} == {(384, 256)}
    # Each shows its own number. Turned or mirrored, the first differs from itself by over 30.
    assert np.abs(batch.pixels.astype(int) - batch.pixels[0]).mean(axis=1).max() < 3


def test_every_pngsuite_file_loads_as_matplotlib_reads_it(public_data):
    from matplotlib.image import imread

    paths = sorted((public_data / "pngsuite").glob("*.png"))
    assert len(paths) == len(read(*paths).dataset.unsorted) == 161
    for path in paths:
        found = original(path)
        if path.name[3] == "i":  # interlaced
            twin = path.with_name(f"{path.name[:3]}n{path.name[4:]}")
            assert not twin.exists() or np.array_equal(found, original(twin)), path.name
        if path.name.startswith("tb"):  # a logo on a transparent ground
            assert (found[0, 0] == 255).all(), path.name
        elif path.name[4:6] != "0g" or path.name[6:8] not in ("02", "04"):  # which it misreads
            values = np.atleast_3d(imread(path))
            alpha = values[..., 3:] if values.shape[2] == 4 else 1
            expected = 255 * (values[..., :3] * alpha + 1 - alpha)
            assert np.abs(np.atleast_3d(found) - expected).max() <= 1, path.name
