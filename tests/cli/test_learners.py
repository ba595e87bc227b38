"""The perceptron and random features, from the command line to a script and back."""

import runpy

import numpy as np
import pytest

from kvis import load
from kvis.cli import main
from kvis.features import MAPS
from kvis.kernels import KERNELS

CASES = [("features", {"map": map, "n_components": 51}) for map in MAPS] + [
    ("perceptron", {"kernel": kernel.name, "max_iter": 200}) for kernel in KERNELS
]


@pytest.mark.slow
@pytest.mark.parametrize(("model", "settings"), CASES, ids=str)
def test_a_saved_model_and_its_script_predict_as_the_fit_did(fit, kvis, capsys, model, settings):
    report = fit(f"three-classes --model {model} --seed 3 --save m.kvis", **settings)
    assert (report["model"], report["classes"]) == (model, ["A", "B", "C"])
    assert 0 < report["n_support"] <= report["n_samples"]
    assert bool(report["warnings"]) != report["converged"]

    kvis("export m.kvis m.py")
    names = runpy.run_path("m.py", run_name="__main__")
    assert capsys.readouterr().out == f"Training accuracy: {report['train_accuracy']:.4%}\n"
    rows = np.loadtxt(names["DATA"].splitlines(), delimiter=",")
    X, y, classes = rows[:, :2], rows[:, 2].astype(int), np.array(report["classes"])
    kvis("export m.kvis m.csv")
    assert (kvis("predict m.kvis m.csv")[0] == classes[y]).mean() == report["train_accuracy"]
    elsewhere = np.random.default_rng(0).normal(size=(1000, 2))
    theirs = classes[names["train"](X, y)(elsewhere)]
    assert (theirs == load("m.kvis").predict(elsewhere)).mean() > 0.995


def test_the_report_has_the_figures_that_apply(fit):
    exact = fit("moons")
    near = fit("moons --model features", map="nystrom")
    assert near.keys() == exact.keys()
    for key in "bias", "objective", "margin":
        assert near[key] == pytest.approx(exact[key], abs=2e-3)
    perceptron = fit("circles --model perceptron")
    assert perceptron.keys() == exact.keys()
    assert (perceptron["bias"], perceptron["objective"], perceptron["margin"]) == (0, None, None)


@pytest.mark.parametrize("model", ["features", "perceptron"])
def test_they_are_listed_and_have_no_libsvm_file(fit, kvis, capsys, tmp_path, model):
    assert any(line.split()[:1] == [model] for line in kvis("list")[0])
    fit(f"circles --model {model} --save m.kvis")
    assert main(["export", "m.kvis", "m.model"]) == 2
    assert f"not the model {model}" in capsys.readouterr().err
    assert not (tmp_path / "m.model").exists()
