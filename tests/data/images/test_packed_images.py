import gzip
import struct
from pathlib import Path

import numpy as np
import pytest

from kvis.core.errors import KvisError
from kvis.data.images.batch import Framing
from kvis.data.images.reading import is_images
from tests.data.images.support import archive, batch, idx, noise, read, save_idx

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
PIXELS, COLOURED = noise(4, 6, 6), noise(5, 3, 32, 32)
BATCHES = {
    "data_batch_1.bin": batch(COLOURED[:2], [9, 0]),
    "data_batch_2.bin": batch(COLOURED[2:4], [3, 0]),
    "test_batch.bin": batch(COLOURED[4:], [3]),
    "readme.html": b"<html>",
}


def labels_of(data):
    return [data.classes[y] for y in data.y]


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_idx_labels_lie_beside_the_images(tmp_path, suffix):
    path = save_idx(tmp_path, "train", PIXELS, [10, 2, 2, 7], suffix)
    save_idx(tmp_path, "t10k", PIXELS[:1], [7], suffix)
    data = read(path).dataset
    assert (data.classes, labels_of(data)) == (("2", "7", "10"), ["10", "2", "2", "7"])
    assert np.array_equal(data.X, PIXELS.reshape(4, 36))
    assert not data.has_test_set
    both = read(tmp_path, limit=3).dataset
    assert labels_of(both) == ["10", "2", "2", "7"]
    assert both.held_out(0).tolist() == [False, False, False, True]


def test_idx_files_are_read_as_browsers_and_unpackers_leave_them(tmp_path):
    (tmp_path / "train-images.idx3-ubyte.gz").write_bytes(idx(PIXELS))
    (tmp_path / "train-labels.idx1-ubyte").write_bytes(gzip.compress(idx([0, 1, 0, 1])))
    assert read(tmp_path).dataset.y.tolist() == [0, 1, 0, 1]
    (tmp_path / "train-images-idx3-ubyte").mkdir()
    (tmp_path / "train-images.idx3-ubyte").write_bytes(idx(PIXELS))
    assert read(tmp_path).dataset.y.tolist() == [0, 1, 0, 1]


def test_idx_images_without_labels_are_unsorted(tmp_path):
    (tmp_path / "pictures").write_bytes(idx(PIXELS[:, :4]))
    assert is_images(tmp_path / "pictures")
    data = read(tmp_path / "pictures").dataset
    assert (len(data), data.framing) == (0, Framing(6, "pad", "grey"))
    assert np.array_equal(data.unsorted.pixels.reshape(4, 6, 6)[:, 1:5], PIXELS[:, :4])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (idx(PIXELS)[:-1], "ends too early"),
        (idx(PIXELS) + b"\0", "longer than its header says"),
        (gzip.compress(idx(PIXELS))[:-9], "damaged, or ends too early"),
        (idx(PIXELS)[:9], "not an IDX file of 8-bit images"),
        (b"<html>Not found</html>", "not an IDX file of 8-bit images"),
        (idx([1, 2]), "holds only labels"),
        (idx(PIXELS[:3]), "has 3 images, but train-labels-idx1-ubyte has 4 labels"),
        (idx(PIXELS[:0]), "is empty"),
        (struct.pack(">4I", 2051, 2**31, 28, 28), "at most 200,000 images"),
        (struct.pack(">4I", 2051, 4, 2**31, 2**31), "at most 300 MB of pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_idx_file_is_refused_by_name(tmp_path, content, cause):
    path = save_idx(tmp_path, "train", PIXELS, [0, 1, 0, 1], "")
    path.write_bytes(content)
    with pytest.raises(KvisError, match=f"^{path.name}.*{cause}"):
        read(path)


def test_a_folder_of_several_sets_is_not_guessed_at(tmp_path):
    for part in ("digits-train", "letters-train"):
        save_idx(tmp_path, part, PIXELS, [0, 1, 0, 1])
    with pytest.raises(KvisError, match=r"several sets.*digits-train.*letters-train"):
        read(tmp_path)


def test_cifar_batches_come_from_a_folder_or_from_their_archive(tmp_path):
    (folder := tmp_path / "unpacked/cifar-10-batches-bin").mkdir(parents=True)
    for name, content in BATCHES.items():
        (folder / name).write_bytes(content)
    (packed := tmp_path / "cifar-10-binary.tar.gz").write_bytes(
        archive(dict(reversed(BATCHES.items())))
    )
    for path in (folder, folder.parent, packed):
        data = read(path).dataset
        assert labels_of(data) == ["truck", "airplane", "cat", "airplane", "cat"]
        assert data.held_out(0).tolist() == [False] * 4 + [True]
        assert np.array_equal(data.batch().original(1), COLOURED[1].transpose(1, 2, 0))
    assert labels_of(read(folder / "test_batch.bin").dataset) == ["cat"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("data_batch_1.bin", BATCHES["data_batch_1.bin"][:-1], "records of 3,073 bytes"),
        ("data_batch_1.bin", batch(COLOURED[:1], [10]), "a label above 9"),
        ("cifar-10-binary.tar.gz", archive(BATCHES)[:5000], "ends too early"),
        ("cifar-10-binary.tar.gz", archive({"a.txt": b"a"}), "holds no batches"),
    ],
    ids=range(4),
)
def test_a_bad_batch_is_refused_by_name(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(KvisError, match=f"^{name}.*{cause}"):
        read(tmp_path)


def test_mnist(public_data):
    data = read(public_data / "mnist").dataset
    training = ~data.held_out(0)
    assert (training.sum(), len(data), data.shape) == (60_000, 70_000, (1, 28, 28))
    assert data.y[:5].tolist() == [5, 0, 4, 1, 9]
    assert data.X[training].mean() / 255 == pytest.approx(0.1307, abs=1e-4)


@pytest.mark.skipif(not FASHION.is_dir(), reason="Fashion-MNIST is not installed")
def test_fashion_mnist_is_known_by_its_labels():
    data = read(FASHION / "t10k-images-idx3-ubyte.gz").dataset
    assert labels_of(data)[:3] == ["Ankle boot", "Pullover", "Trouser"]
