import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.svm import SVC

from kvis import load
from kvis.cli import main
from kvis.project import read_project
from tests.data.images.support import noise, photograph_folder, save, save_idx, stripes, tree
from tests.models.pixels import save_tiny_network


def saved(name="a.kvis"):
    return read_project(Path(name)).experiment


def test_a_folder_is_fitted_saved_and_used_on_another(fit, kvis):
    (stripes(Path("set/train")) / "down/bad.jpg").write_text("<html>")
    stripes(Path("set/test"), 3, seed=1)
    report = fit("set --save a.kvis")
    assert (report["n_samples"], report["n_features"], report["skipped"]) == (20, 144, 1)
    assert (report["classes"], report["test_accuracy"]) == (["across", "down"], 1)
    Path("set").rename("moved")
    stripes(Path("new"), 1, seed=2)
    Path("new/bad.png").touch()
    across, bad, down = map(Path, ("new/across/0.png", "new/bad.png", "new/down/0.png"))
    lines, errors = kvis("predict a.kvis new")
    assert lines == [f"{across}\tacross", f"{bad}\t", f"{down}\tdown"]
    assert errors == "warning: Skipped 1 file of new: bad.png (empty).\n"
    assert kvis("predict a.kvis", down, across)[0] == [f"{down}\tdown", f"{across}\tacross"]
    assert kvis("predict a.kvis", down)[0] == [f"{down}\tdown"]
    assert kvis("predict a.kvis a.kvis")[0][9:11] == ["across", "down"]


def test_the_svm_on_digits_is_scikit_learns(fit, kvis):
    report = fit("digits --holdout 0.3 --limit 300 --save a.kvis", C=10)
    experiment = saved()
    X, y, held_out = experiment.data.X / 255, experiment.data.y, experiment.held_out
    oracle = SVC(C=10).fit(X[~held_out], y[~held_out])
    assert report["n_samples"] == 300
    assert report["test_accuracy"] == pytest.approx(
        oracle.score(X[held_out], y[held_out]), abs=0.004
    )
    assert len(kvis("predict a.kvis digits")[0]) == 1797


def test_a_network_starts_from_its_settings_for_pixels(fit):
    report = fit("digits --model mlp --holdout 0.2 --save a.kvis", epochs=8)
    assert (saved().model.preset, saved().model.epochs) == ("pixels", 8)
    assert report["test_accuracy"] > 0.85


@pytest.mark.slow
@pytest.mark.parametrize("model", ["cnn", "fried", "ckn"])
def test_a_model_of_images_predicts_from_its_project_as_it_did_in_training(fit, kvis, model):
    stripes(Path("set/train"), 20, side=20)
    stripes(Path("set/test"), 5, seed=1, side=20)
    report = fit(f"set --model {model} --save a.kvis")
    answers = [line.split("\t") for line in kvis("predict a.kvis set/test")[0]]
    right = [Path(path).parent.name == label for path, label in answers]
    assert (len(right), np.mean(right), report["test_accuracy"]) == (10, 1, 1)


def test_a_few_photographs_get_their_preset_and_a_word_on_pretrained_features(kvis):
    photograph_folder(Path("set"))
    _, said = kvis("fit set --model cnn --holdout 0.2 --set epochs=2 --save a.kvis")
    assert (saved().model.preset, saved().trained.step) == ("photos", 2)
    assert "With 32 photographs to learn from" in said
    assert "Try --model pretrained." in said
    assert "pretrained" not in kvis("fit", stripes(Path("lines"), side=20))[1]


def test_the_framing_applies_to_the_test_set_and_to_a_project(fit):
    stripes(Path("train"))
    stripes(Path("test"), 2, seed=1, side=14)
    report = fit("train --test test --size 10 --fit pad --colour colour --save a.kvis")
    assert (report["n_features"], saved().held_out.sum()) == (300, 4)
    assert fit("a.kvis --colour grey")["n_features"] == 100


@pytest.mark.parametrize("options", ["", "--holdout 0.25"])
def test_a_limit_on_a_folder_keeps_the_classes_shares(fit, options):
    tree(Path("set"), *(f"a/{n}.png" for n in range(24)), *(f"b/{n}.png" for n in range(8)))
    fit(f"set --limit 8 --save a.kvis {options}")
    assert np.bincount(saved().data.y[~saved().held_out]).tolist() == [6, 2]


def test_idx_files_are_limited_to_their_first_and_predicted_by_row(fit, kvis):
    pixels, labels = noise(12, 5, 5), [7, 3] * 6
    train = save_idx(Path("idx"), "train", pixels, labels)
    test = save_idx(Path("idx"), "t10k", pixels[:3], labels[:3])
    for data in ("idx", f"{train} --test {test}", f"{train} --test idx"):
        assert fit(f"{data} --limit 6 --save a.kvis", C=100)["test_accuracy"] == 1
        assert np.array_equal(saved().data.X, pixels[[*range(6), *range(3)]].reshape(9, 25))
    assert kvis("predict a.kvis", test)[0] == ["7", "3", "7"]


def test_a_held_out_share_takes_the_place_of_the_datas_test_set(fit):
    stripes(Path("set/train"))
    stripes(Path("set/test"), 3, seed=1)
    assert fit("set --holdout 0.2 --save a.kvis")["n_samples"] == 16
    assert (saved().held_out.sum(), saved().data.has_test_set) == (4, False)


def test_splits_are_said_and_can_be_overridden(fit, kvis):
    for seed, (name, count) in enumerate({"training_set": 5, "test_set": 2, "val": 3}.items()):
        stripes(Path("set", name), count, seed)
    shutil.make_archive("set", "zip", "set")
    for data in ("set", "set.zip"):
        assert "training on “training_set”; testing on “test_set”" in kvis(f"fit {data}")[1]
        report = fit(f"{data} --test {data}/val --save a.kvis")
        assert (report["classes"], report["test_accuracy"]) == (["across", "down"], 1)
        assert (report["n_samples"], saved().held_out.sum(), report["warnings"]) == (10, 6, [])
    assert fit("set --labels-from top-folders")["classes"] == ["test_set", "training_set", "val"]


def test_test_images_that_are_in_training_get_a_warning(fit):
    (warning,) = fit("--test", stripes(Path("b"), 2), stripes(Path("a")))["warnings"]
    assert warning.startswith("4 of the 4 test images are also in training (b/across/0.png is")


def test_exported_labels_have_paths_and_can_be_read_again(fit, kvis):
    fit("--save a.kvis", tree(Path("set"), "cat/1.png", "dog/1.png", "dog/old/1.png", "2.png"))
    kvis("export a.kvis fixed.csv")
    text = Path("fixed.csv").read_text("utf-8-sig")
    rows = ["file,label", "cat/1.png,cat", "dog/1.png,dog", "dog/old/1.png,dog", "2.png,"]
    assert text.splitlines() == rows
    Path("fixed.csv").write_text(text.replace("old/1.png,dog", "old/1.png,cat"))
    fit("set --labels-from fixed.csv --save a.kvis")
    assert saved().data.y.tolist() == [0, 1, 0]


def test_a_project_predicts_deep_images_on_its_own_range(fit, kvis):
    for name, value in {"set/dim/1": 10, "set/lit/1": 120, "a": 30, "b": 100}.items():
        save(Path(f"{name}.png"), np.full((8, 8), value, np.uint16))
    assert fit("set --save a.kvis")["train_accuracy"] == 1
    assert kvis("predict a.kvis a.png b.png")[0] == ["a.png\tdim", "b.png\tlit"]
    for images in (["a.png", "b.png"], np.full((8, 8, 2), (30, 100), np.uint16).T):
        assert load("a.kvis").predict(images).tolist() == ["dim", "lit"]


def test_arrays_of_images_are_images_unless_one_is_named_as_a_table(fit, kvis):
    X, y = noise(12, 8, 8) / 255, [7, 3] * 6
    np.savez("set.npz", x_train=X, y_train=y, x_test=X[:3], y_test=y[:3])
    np.save("new.npy", X[1:4])
    assert fit("set.npz --limit 6 --save a.kvis", C=100)["test_accuracy"] == 1
    assert (saved().data.shape, saved().held_out.sum(), len(saved().data)) == ((1, 8, 8), 3, 9)
    assert kvis("predict a.kvis new.npy")[0] == ["3", "7", "3"]
    assert load("a.kvis").predict(X[1:4]).tolist() == [3, 7, 3]
    fit("set.npz --sheet x_train --save a.kvis")
    assert (saved().kind, len(saved().data.features)) == ("points", 64)


def test_a_project_is_fitted_again_on_its_saved_features(fit):
    source = save_tiny_network(Path("tiny"))
    first = fit("--model pretrained --save a.kvis", stripes(Path("set"), 3), source=source)
    shutil.rmtree("tiny")
    assert first["objective"] < fit("a.kvis", C=0.01)["objective"]


def test_every_skipped_file_is_named(kvis):
    for n in range(8):
        (stripes(Path("set"), 2) / f"down/bad{n}.png").touch()
    errors = kvis("fit set")[1]
    assert all(f"skipped down/bad{n}.png: empty\n" in errors for n in range(8))


def test_the_list_names_the_built_in_images(kvis):
    words = {line.split()[0] for line in kvis("list")[0] if line}
    assert {"digits", "shapes", "mnist", "fashion-mnist", "cifar10"} <= words


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit set/down", "has no labelled images"),
        ("fit set --model perceptron", "which the model perceptron does not take"),
        ("fit set --size 2", "size must be a whole number from 4 to 256"),
        ("fit set --label x", "--label is for tables"),
        ("fit set --sheet x", "not a workbook"),
        ("fit set --test moons", "the model takes images"),
        ("fit set --test rows.csv", "the model takes images"),
        ("fit set --test set/down", "needs a folder for each class"),
        ("fit moons --test set", "the model takes rows of numbers"),
        ("fit moons --test a.kvis", "the model takes rows of numbers"),
        ("fit moons --model cnn", "which the model cnn does not take"),
        ("fit moons --size 8", "--size is for images"),
        ("fit gone.png", "does not exist"),
        ("predict set a.kvis", "MODEL comes first"),
        ("predict a.kvis rows.csv", "takes images"),
        ("predict a.kvis moons", "takes images"),
        ("predict a.kvis empty", "holds no images"),
        ("predict moons.kvis set", "not images such as set"),
        ("predict moons.kvis rows.csv rows.csv", "only one DATA"),
        *((f"export a.kvis a.{end}", "not images") for end in ("libsvm", "model", "py")),
    ],
)
def test_bad_input_exits_with_2_and_one_line(fit, capsys, line, cause):
    Path("rows.csv").write_text("x,y,class\n1,2,a\n3,4,b\n")
    Path("empty").mkdir()
    fit("--save a.kvis", stripes(Path("set"), 2))
    fit("moons --limit 20 --save moons.kvis")
    assert main(line.split()) == 2
    out, errors = capsys.readouterr()
    assert (out, errors.count("\n")) == ("", 1)
    assert cause in errors
