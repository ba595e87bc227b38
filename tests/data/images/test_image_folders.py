import os
import sys

import numpy as np
import pytest

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.data import limits
from kvis.data.images import reading
from kvis.data.images.batch import Framing
from kvis.data.images.imageset import ImageSet
from kvis.data.images.reading import is_images, read_images, read_unsorted
from tests.data.images.support import labelled, noise, read, save, tree

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs links, pipes and any name")


def test_clutter_and_a_truncated_file_are_left_out_and_listed(tmp_path):
    root = tree(tmp_path / "pets", "cat/1.png", "dog/1.PNG", ".ipynb_checkpoints/1.png")
    tree(root, "__MACOSX/cat/1.png")
    for name in ("cat/._1.png", ".DS_Store", "dog/Thumbs.db", "dog/notes.txt"):
        (root / name).write_bytes(b"\0\5\26\7")
    broken = save(root / "dog/2.jpg", noise(40, 40))
    broken.write_bytes(broken.read_bytes()[:700])
    imported = read(root)
    assert imported.dataset.classes == ("cat", "dog")
    assert labelled(imported.dataset) == [("cat/1.png", "cat"), ("dog/1.PNG", "dog")]
    assert imported.warnings == (
        "Skipped 2 files of pets: dog/2.jpg (damaged, or cut short); dog/notes.txt (not an image).",
        "Left out as hidden: “.DS_Store”, “.ipynb_checkpoints”, “__MACOSX”, “cat/._1.png”, "
        "“dog/Thumbs.db”.",
    )


@pytest.mark.parametrize(("train", "test"), [("train", "test"), ("Training", "VAL")])
@pytest.mark.parametrize("wrapper", ["", "archive/archive/"])
def test_a_test_folder_is_the_test_set(tmp_path, train, test, wrapper):
    names = f"{train}/a/1.png", f"{train}/c/deep/2.png", f"{test}/c/3.png", f"{test}/b/4.png"
    imported = read(tree(tmp_path, *(wrapper + name for name in names)))
    data = imported.dataset
    assert labelled(data) == [(wrapper + names[n], "accb"[n]) for n in (0, 1, 3, 2)]
    assert data.X[:, 0].tolist() == [0, 1, 3, 2]
    assert data.held_out(0).tolist() == [False, False, True, True]
    assert imported.notes == ("The test set has classes that the training data lacks: “b”.",)


def test_train_may_be_a_class(tmp_path):
    assert read(tree(tmp_path, "car/1.png", "train/1.png")).dataset.classes == ("car", "train")


def test_classes_are_sorted_by_value_and_stay_text(tmp_path):
    assert read(tree(tmp_path / "n", "10/a.png", "9/a.png")).dataset.classes == ("9", "10")
    data = read(tree(tmp_path / "t", "=1+1/a.png", "$a_$/a.png", "e\u0301/a.png")).dataset
    assert data.classes == ("$a_$", "=1+1", "\u00e9")


def test_several_folders_are_classes_and_loose_files_are_unsorted(tmp_path):
    root = tree(tmp_path / "all", "cat/1.png", "dog/2.png", "3.png")
    for data in (read(root).dataset, read(root / "dog", root / "3.png", root / "cat").dataset):
        assert sorted(labelled(data)) == [("cat/1.png", "cat"), ("dog/2.png", "dog")]
        assert (data.unsorted.names.tolist(), data.source) == (["3.png"], "all")
    photographs = read(root / "cat").dataset
    assert (len(photographs), len(photographs.unsorted)) == (0, 1)


def test_an_empty_folder_is_no_class(tmp_path):
    (tree(tmp_path, "a/1.png", "b/1.png") / "c").mkdir()
    imported = read(tmp_path)
    assert imported.dataset.classes == ("a", "b")
    assert imported.notes == ("The folder “c” holds no images.",)


def test_nothing_to_read_is_an_error_that_says_why(tmp_path):
    with pytest.raises(KvisError, match=r"holds no images that kvis can read\.$"):
        read(tmp_path)
    with pytest.raises(KvisError, match=r"gone\.png does not exist"):
        read(tmp_path / "gone.png")
    (tmp_path / "a.png").touch()
    with pytest.raises(KvisError, match=r"a\.png cannot be used \(empty\)"):
        read(tmp_path / "a.png")


@on_linux
def test_links_pipes_and_odd_names_are_survived(tmp_path):
    tree(tmp_path, "a/1.png", os.fsdecode(b"b\xff/\xfe.png"))
    (tmp_path / "a/loop").symlink_to(tmp_path)
    (tmp_path / "a/broken.png").symlink_to("nowhere")
    os.mkfifo(tmp_path / "a/pipe.png")
    imported = read(tmp_path)
    assert labelled(imported.dataset) == [("a/1.png", "a"), (r"b\xff/\xfe.png", r"b\xff")]
    assert {one.file for one in imported.skipped} == {"a/loop", "a/broken.png", "a/pipe.png"}


@pytest.mark.parametrize(
    ("shapes", "framing"),
    [
        ([(28, 28), (28, 28)], Framing(28, "crop", "grey")),
        ([(28, 28), (28, 28, 3)], Framing(28, "crop", "colour")),
        ([(20, 16), (20, 16)], Framing(20, "pad", "grey")),
        ([(1, 1), (1, 1)], Framing(4, "crop", "grey")),
        ([(28, 28), (90, 70, 3)], Framing(32, "crop", "colour")),
        ([(300, 200, 3), (90, 70)], Framing(64, "crop", "colour")),
    ],
)
def test_the_framing_suits_the_images(tmp_path, shapes, framing):
    for index, shape in enumerate(shapes):
        save(tmp_path / f"{index}/a.png", noise(*shape))
    data = read(tmp_path).dataset
    assert data.framing == framing
    assert (data.X.dtype, data.X.shape) == (np.uint8, (2, np.prod(framing.shape)))


def test_grey_that_is_stored_as_colour_is_grey(tmp_path):
    assert read(save(tmp_path / "a.png", noise(8, 8, 1).repeat(3, 2))).dataset.shape == (1, 8, 8)


def test_a_limit_takes_a_seeded_sample_in_the_classes_shares(tmp_path):
    counts = {"train/a": 30, "train/b": 10, "test/a": 3}
    tree(tmp_path, *(f"{name}/{n}.png" for name in counts for n in range(counts[name])))
    for n in range(4):
        (tmp_path / f"train/a/bad{n}.png").touch()
    first, again, other = (read(tmp_path, limit=12, seed=seed).dataset for seed in (0, 0, 1))
    assert labelled(first) == labelled(again) != labelled(other)
    for data in (first, other):
        assert np.bincount(data.y[~data.held_out(0)]).tolist() == [9, 3]
        assert data.held_out(0).sum() == 3
    assert len(read(tmp_path, limit=1000).dataset) == 43


def test_added_images_are_all_the_images_whatever_their_folder(tmp_path):
    (tree(tmp_path, "a/1.png", "b/c/2.png", "3.png") / "4.jpg").write_text("<html>")
    like = ImageSet.empty(Framing(5))
    found = finish(read_unsorted([tmp_path], like))
    batch, skipped = found.dataset.unsorted, found.skipped
    names = [f"{tmp_path.name}/{name}" for name in ("3.png", "a/1.png", "b/c/2.png")]
    assert (batch.shape, batch.names.tolist()) == ((3, 5, 5), names)
    assert [(one.file, one.reason) for one in skipped] == [("4.jpg", "damaged, or not an image")]
    assert len(finish(read_unsorted([tmp_path / "4.jpg"], like)).dataset.unsorted) == 0


def test_reading_pauses_before_each_file_and_its_share_grows(tmp_path):
    tree(tmp_path, *(f"{name}/{n}.png" for name in "ab" for n in range(10)))
    shares = [share for share in read_images([tmp_path]) if share is not None]
    assert len(set(shares)) >= 20
    assert shares == sorted(shares)
    assert shares[-1] <= 1


def test_the_limits_on_the_whole_are_named(tmp_path, monkeypatch):
    tree(tmp_path, *(f"{n}/a.png" for n in range(101)))
    with pytest.raises(KvisError, match="at most 100 classes"):
        read(tmp_path)
    (tmp_path / "100/a.png").unlink()
    monkeypatch.setattr(limits, "MOST_PIXEL_MEGABYTES", 1)
    with pytest.raises(KvisError, match=r"100 images of this size take 3 MB.*smaller size"):
        read(tmp_path, framing=Framing(100))
    monkeypatch.setattr(reading, "MOST_ORIGINAL_MEGABYTES", 0.001)
    with pytest.raises(KvisError, match=r"at most 0\.001 MB of reduced copies"):
        read(tmp_path)


def test_a_table_is_not_taken_for_an_image(tmp_path):
    (tmp_path / "data").write_text("BMI,P1,class\n1,2,a\n")
    assert not any(map(is_images, [tmp_path / "data", tmp_path / "gone", tmp_path / ("x" * 999)]))
    assert all(map(is_images, [tmp_path, tmp_path / "A.JPG"]))


def test_the_cifar_sample(public_data):
    imported = read(public_data / "cifar10_jpeg_sample")
    data = imported.dataset
    assert (data.shape, imported.warnings, data.classes[0]) == ((3, 32, 32), (), "airplane")
    assert np.bincount(data.y[data.held_out(0)]).tolist() == [50] * 10
    assert np.bincount(data.y[~data.held_out(0)]).tolist() == [100] * 10
