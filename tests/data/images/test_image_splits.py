"""Which folders are classes and which are splits, in the layouts that data sets come in."""

import pytest

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.data.images.labelling import Overrides
from kvis.data.images.overlap import overlap_note
from kvis.data.images.reading import read_test_set
from tests.data.images.support import parts, read, save, tree


def pets(*folders):
    """A cat and a dog in each folder, where {} stands for the class."""
    return {f"{folder.format(pet)}/1.png": pet for folder in folders for pet in ("cat", "dog")}


@pytest.mark.parametrize(
    ("training", "test", "unlabelled", "unused"),
    [
        (pets("training_set/{}"), pets("test_set/{}"), [], []),
        (pets("train/train/{}"), pets("test/test/{}"), [], []),
        (pets("train/train/{}"), {}, [], []),
        (pets("train/train/{}"), {}, ["test/test/1.png"], []),
        (pets("seg_train/seg_train/{}"), pets("seg_test/seg_test/{}"), ["seg_pred/a/1.png"], []),
        (pets("data/TrainImages/{}"), pets("data/TestImages/{}"), [], []),
        (pets("train/{}"), pets("validation/{}"), ["test/1.png"], []),
        (pets("train/{}"), pets("val/{}"), ["test/unknown/1.png"], []),
        (pets("train/{}"), pets("test/{}"), [], [*pets("valid/{}")]),
        (pets("training_set/{}"), pets("test_set/{}"), ["single_prediction/1.png"], []),
        (pets("{}/train"), pets("{}/test"), [], []),
        (pets("{}"), pets("test/{}"), [], []),
        # The names say nothing, but each "class" holds the same subfolders.
        (pets("lernen/{}", "lernen/{}/mehr"), pets("pruefen/{}"), [], []),
        (pets("训练/{}", "训练/{}/b"), pets("测试/{}"), [], []),
        (pets("a/{}", "a/{}/x", "b/{}", "b/{}/x"), pets("c/{}"), [], []),
        (pets("train/{}"), {"test/Cat/1.png": "cat", "test/DOG/1.png": "dog"}, [], []),
        (pets("train/{}"), {"test/dog/1.png": "dog"}, [], []),
    ],
)
def test_splits_are_told_from_classes(tmp_path, training, test, unlabelled, unused):
    imported = read(tree(tmp_path, *training, *test, *unlabelled, *unused))
    assert parts(imported.dataset) == (training, test, unlabelled)
    assert imported.dataset.classes == ("cat", "dog")
    assert len(imported.guesses) == bool(test or unlabelled)


@pytest.mark.parametrize(
    "folders",
    [
        ("car", "train", "freight train"),
        ("test tube", "beaker"),
        ("valid", "invalid"),
        ("cat/images", "dog/images"),
        ("cat/siamese", "cat/tabby", "dog/pug", "dog/terrier"),
        ("cat/old", "cat/young", "dog"),
        ("train/steam", "train/diesel", "car/saloon", "car/estate"),
    ],
)
def test_classes_are_not_taken_for_splits(tmp_path, folders):
    expected = {f"{folder}/1.png": folder.split("/")[0] for folder in folders}
    imported = read(tree(tmp_path, *expected))
    assert (parts(imported.dataset), imported.guesses) == ((expected, {}, []), ())


def test_the_guess_is_one_line_and_can_be_overridden(tmp_path):
    tree(tmp_path, *pets("train/{}", "val/{}", "test/{}"), "pred/1.png")
    assert read(tmp_path).guesses == (
        "Taken as splits, not classes: training on “train”; testing on “test”; no labels in "
        "“pred”; not using “val”.",
    )
    assert parts(read(tmp_path, overrides=Overrides(test="val")).dataset)[1] == pets("val/{}")
    assert parts(read(tmp_path, overrides=Overrides(test="")).dataset)[:2] == (pets("train/{}"), {})
    top = read(tmp_path, overrides=Overrides("top-folders"))
    assert (top.dataset.classes, top.guesses) == (("pred", "test", "train", "val"), ())


@pytest.mark.parametrize("folder", ["{}", "test/{}", "wrapped/twice/{}"])
def test_a_test_folder_has_the_training_classes(tmp_path, folder):
    training = read(tree(tmp_path / "train", *pets("{}"))).dataset
    name = f"{folder.format('Dog')}/2.png"
    test = finish(read_test_set(tree(tmp_path / "later", name), training)).dataset
    assert parts(training.with_test_set(test))[1] == {f"later/{name}": "dog"}


def test_a_test_folder_without_classes_is_refused(tmp_path):
    training = read(tree(tmp_path / "train", *pets("{}"))).dataset
    with pytest.raises(KvisError, match="needs a folder for each class, or a table of labels"):
        finish(read_test_set(tree(tmp_path / "flat", "1.png", "2.png"), training))


def test_test_images_that_are_also_in_training_are_counted(tmp_path):
    data = read(tree(tmp_path, *pets("train/{}", "test/{}"))).dataset
    assert overlap_note(data, data.held_out(0)) == ""
    save(tmp_path / "test/dog/copy.bmp", 1)
    data = read(tmp_path).dataset
    assert overlap_note(data, data.held_out(0)) == (
        "1 of the 3 test images is also in training (test/dog/copy.bmp is train/dog/1.png), so "
        "the held-out accuracy may be too high."
    )
