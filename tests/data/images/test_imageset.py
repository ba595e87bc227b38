import weakref

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.data.dataset import Dataset, conflict_note
from kvis.data.images.batch import Framing
from kvis.data.images.builtin import draw_shapes, load_built_in
from kvis.data.images.imageset import ImageSet
from tests.data.images.support import labelled, noise

GREY = Framing(4, colour="grey")


def greys(*values, framing=GREY):
    """Each is named by its value."""
    return framing.batch([Image.new("L", (9, 6), v) for v in values], list(map(str, values)))


def built_in(name, seed=0):
    return finish(load_built_in(name, seed)).dataset


def test_names_and_originals_follow_their_pixels_through_edits():
    data = ImageSet.empty(GREY).with_unsorted(greys(10, 20, 30, 40)).with_images(greys(50), 0)
    data = data.labelled([2, 0], 1).without_unsorted([1]).with_new_class().with_images(greys(60), 2)
    data = data.removed([1]).relabelled([0], 2).with_class_name(2, "dog")
    assert labelled(data) == [("50", "dog"), ("30", "B"), ("60", "dog")]
    assert data.X[:, 0].tolist() == [50, 30, 60]
    assert [data.batch().original(row).getpixel((8, 5)) for row in range(3)] == [50, 30, 60]
    assert (data.ids.tolist(), data.unsorted.names.tolist()) == ([0, 2, 3], ["20"])
    assert (data.X.dtype, data.blanks.shape, data.blanks.strides) == (np.uint8, (3, 16), (0, 0))


def test_each_class_is_split_in_the_asked_share_however_it_was_labelled():
    data = ImageSet.empty(GREY)
    for count in range(1, 31):
        for label in (0, 1):
            data = data.with_images(greys(count), label)
        held_out = np.bincount(data.y[data.held_out(0.2)], minlength=2)
        assert np.abs(held_out - 0.2 * count).max() < 1.5
        assert np.unique(data.y[~data.held_out(0.95)]).tolist() == [0, 1]


def test_framing_again_loses_nothing():
    photographs = [Image.fromarray(noise(50, 70, 3, seed=seed)) for seed in range(2)]
    batch = Framing(20).batch(photographs)
    files = ImageSet.empty(Framing(20)).with_images(batch, 0).with_unsorted(batch)
    for data in (files, built_in("digits").take(slice(50))):
        small = finish(data.reframed(Framing(5, "pad", "colour")))
        assert (small.X.shape[1], len(small.features), small.unsorted.shape) == (75, 75, (3, 5, 5))
        assert small.origin != data.origin
        back = finish(small.reframed(data.framing))
        assert np.array_equal(back.X, data.X)
        assert np.array_equal(back.unsorted.pixels, data.unsorted.pixels)
        assert np.array_equal(back.split_keys, data.split_keys)


def test_images_of_another_framing_are_brought_to_this_one():
    test = ImageSet.empty(Framing(7)).with_images(greys(9, framing=Framing(7)), 0)
    data = ImageSet.empty(GREY).with_images(greys(5, framing=Framing(7)), 0)
    data = data.with_test_set(test.with_class_name(0, "new"))
    assert labelled(data) == [("5", "A"), ("9", "new")]
    assert (data.X.tolist(), data.held_out(0).tolist()) == ([[5] * 16, [9] * 16], [False, True])
    with pytest.raises(KvisError, match="holds no images"):
        data.with_test_set(Dataset.of([[0, 0]], [0]))


def test_the_same_image_in_two_classes_is_noted():
    data = ImageSet.empty(GREY).with_images(greys(1, 2, 2), 0).with_images(greys(3), 1)
    assert conflict_note(data.X, data.y) == ""
    data = data.with_images(greys(2), 1)
    assert conflict_note(data.X, data.y).startswith("1 place holds")


def test_digits_are_scikit_learns():
    data, digits = built_in("digits"), load_digits()
    assert np.array_equal(np.rint(data.X / 255 * 16), digits.data)
    assert np.array_equal(data.y, digits.target)


def test_shapes_are_seeded_and_no_plane_through_the_pixels_parts_them():
    data, other = built_in("shapes"), built_in("shapes", 1)
    assert np.array_equal(data.X, finish(draw_shapes(0))[0].reshape(data.X.shape))
    assert np.bincount(data.y).tolist() == [400] * 6
    linear = RidgeClassifier(alpha=10).fit(data.X / 255, data.y)
    assert 1 / 6 < linear.score(other.X / 255, other.y) < 0.5


def test_a_set_that_is_opened_again_takes_no_more_memory():
    data = built_in("digits", 41)
    assert built_in("digits", 41) is data
    assert not np.array_equal(built_in("digits", 42).split_keys, data.split_keys)
    remembered = weakref.ref(data)
    del data
    assert remembered() is None
