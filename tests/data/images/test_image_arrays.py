"""Images in NumPy files."""

import numpy as np
import pytest

from kvis.core.errors import KvisError
from kvis.data.images.labelling import Overrides
from kvis.data.images.reading import is_images
from tests.data.images.support import noise, read

GREY, COLOUR, Y = noise(6, 8, 8), noise(6, 8, 8, 3), np.array([10, 9, 10, 9, 2, 2])


@pytest.fixture
def npz(tmp_path):
    def saved(**arrays):
        np.savez_compressed(tmp_path / "a.npz", **arrays)
        return tmp_path / "a.npz"

    return saved


def labels(data):
    return [data.classes[y] for y in data.y]


@pytest.mark.parametrize(
    "keys",
    [
        ("x_train", "y_train", "x_test", "y_test"),
        ("train_images", "train_labels", "val_images", "val_labels"),
    ],
)
def test_the_names_give_the_labels_and_the_test_set(npz, keys):
    path = npz(**dict(zip(keys, (GREY[:4], Y[:4], GREY[4:], Y[4:, None]), strict=True)))
    assert is_images(path)
    imported = read(path)
    data = imported.dataset
    assert np.array_equal(data.X, GREY.reshape(6, 64))
    assert (labels(data), data.classes) == (list(map(str, Y)), ("9", "10", "2"))
    assert data.held_out(0).tolist() == [False] * 4 + [True] * 2
    assert imported.guesses == (
        "Taken as images: “{}” with the labels “{}”; “{}” with the labels “{}” is the test "
        "set.".format(*keys),
    )


@pytest.mark.parametrize(
    "stored",
    [
        lambda a: a,
        lambda a: a.transpose(0, 3, 1, 2),
        lambda a: a.astype(np.int64),
        lambda a: a.astype(np.float32),
        lambda a: a / 255,
        lambda a: a / 127.5 - 1,
        lambda a: a.astype(np.uint16) * 16,
    ],
)
def test_any_order_of_axes_and_any_range_give_the_same_pixels(npz, stored):
    data = read(npz(arr_0=stored(COLOUR), arr_1=Y)).dataset
    assert np.array_equal(data.X, COLOUR.transpose(0, 3, 1, 2).reshape(6, -1))


def test_labels_may_be_texts_one_hot_or_missing(npz):
    assert labels(read(npz(X=GREY, y=np.eye(3)[[0, 1, 2] * 2])).dataset) == [*"012012"]
    assert labels(read(npz(X=GREY, y=np.array([*"ababab"], "S"))).dataset) == [*"ababab"]
    data = read(npz(X=GREY, y=[1, 2, np.nan] * 2, x_test=GREY[:3])).dataset
    assert (labels(data), len(data.unsorted)) == ([*"1212"], 5)


def test_what_is_ambiguous_is_named(npz):
    path = npz(images=GREY, coarse=Y % 2, fine=Y)
    with pytest.raises(KvisError, match="could be the labels: “coarse”, “fine”"):
        read(path)
    assert read(path, overrides=Overrides(label="coarse")).dataset.classes == ("0", "1")
    with pytest.raises(KvisError, match="several arrays of images: “images”, “masks”"):
        read(npz(images=GREY, masks=GREY))
    with pytest.raises(KvisError, match="not one label for each of the 6 images"):
        read(npz(X=GREY, y=Y[:5]))
    with pytest.raises(KvisError, match=r"has images, but no labels.*np\.savez"):
        read(npz(X=GREY), needs_labels=True)
    with pytest.raises(KvisError, match="only pickle could load"):
        read(npz(X=GREY, y=Y.astype(object)))


@pytest.mark.parametrize("shape", [(6, 64), (6, 128, 9), (6, 3, 3), (6, 8, 8, 8)])
def test_other_shapes_are_tables(npz, shape):
    assert not is_images(npz(X=noise(*shape), y=Y))
