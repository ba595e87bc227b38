"""Finding odd rows and odd images from the command line."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

from kvis.project import read_project
from tests.data.images.support import noise, save, stripes
from tests.models.pixels import save_tiny_network


def test_a_table_without_labels_is_scikit_learns_one_class_svm(fit, kvis):
    X, new = (np.random.default_rng(seed).normal(5, (1, 20, 3), (80, 3)) for seed in (0, 1))
    for name, rows in (("seen.csv", X), ("new.csv", new)):
        np.savetxt(name, rows, delimiter=",", header="a,b,c", comments="")
    report = fit("seen.csv --task novelty --save a.kvis", nu=0.2, tol=1e-9)
    scaler = StandardScaler().fit(X)
    theirs = OneClassSVM(nu=0.2, tol=1e-9).fit(scaler.transform(X))
    assert (report["task"], report["features"]) == ("novelty", ["a", "b", "c"])
    assert report["n_support"] == len(theirs.support_)
    expected = theirs.predict(scaler.transform(new)).tolist()
    assert list(map(int, kvis("predict a.kvis new.csv")[0])) == expected


def dark_images(folder, count, seed):
    for number, pixels in enumerate(noise(count, 8, 8, seed=seed) // 8):
        save(Path(folder, f"{number}.png"), pixels)


@pytest.mark.parametrize("model", ["svm", pytest.param("pretrained", marks=pytest.mark.slow)])
def test_a_folder_without_labels_finds_the_bright_image(fit, kvis, model):
    dark_images("set", 30, 0)
    dark_images("unseen", 6, 1)
    save(Path("bright.png"), np.full((8, 8), 250, np.uint8))
    more = {"source": save_tiny_network(Path("tiny"))} if model == "pretrained" else {}
    line = f"set --task novelty --model {model} --test unseen --save a.kvis"
    report = fit(line, nu=0.1, **more)
    assert (report["task"], report["n_samples"]) == ("novelty", 30)
    assert read_project(Path("a.kvis")).experiment.held_out.sum() == 6
    assert kvis("predict a.kvis bright.png")[0] == ["bright.png\t-1"]
    assert sum(line.endswith("\t1") for line in kvis("predict a.kvis set")[0]) >= 27


def test_unlabelled_images_join_the_labelled_for_novelty_and_leave_them_again(fit):
    stripes(Path("set"), 3)
    dark_images("set", 2, 0)
    assert fit("set --task novelty --save a.kvis")["n_samples"] == 8
    data = read_project(Path("a.kvis")).experiment.data.with_task("classify")
    assert (data.classes, len(data)) == (("across", "down"), 6)
    assert data.unsorted.names.tolist() == ["0.png", "1.png"]
