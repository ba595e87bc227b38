"""A moved threshold in every way that predictions leave kvis."""

import json
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.svm import SVC

from kvis import load
from kvis.cli import main
from kvis.models import models_for
from kvis.project import read_project

MOVED = 0.45


@pytest.fixture
def table(tmp_path):
    random = np.random.default_rng(0)
    y = np.arange(80) % 2
    X = (random.normal(size=(80, 2)) + y[:, None]).round(3)
    lines = (f"{a},{b},{3 + 4 * label}\n" for (a, b), label in zip(X, y, strict=True))
    (tmp_path / "t.csv").write_text("a,b,label\n" + "".join(lines))
    return X, y


def test_fit_predict_and_load(table, fit, kvis):
    X, y = table
    taken = SVC(gamma=1, tol=1e-8).fit(X, y).decision_function(X) > MOVED
    report = fit(f"t.csv --scale none --threshold {MOVED} --save t.kvis", gamma=1, tol=1e-8)
    assert (report["threshold"], report["train_accuracy"]) == (MOVED, (taken == y).mean())
    lines, notes = kvis("predict t.kvis t.csv")
    assert lines == [str(3 + 4 * each) for each in taken] == kvis("predict t.kvis t.kvis")[0]
    assert "The threshold is moved: “7” where f(x) > 0.45." in notes
    assert np.array_equal(load("t.kvis").predict(X), 3 + 4 * taken)
    assert fit("t.kvis", C=2)["threshold"] == MOVED
    assert fit("t.kvis --model perceptron", max_iter=9)["threshold"] == 0
    assert fit("t.kvis --threshold 0")["threshold"] == 0
    assert fit("three-classes")["threshold"] is None


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("moons --threshold high", "A threshold is a value of f(x)"),
        ("moons --threshold 80%", "probability=on"),
        ("three-classes --threshold 1", "needs two classes, and three-classes has 3"),
        ("sine --threshold 1", "needs two classes, and sine holds values to predict"),
    ],
)
def test_a_threshold_that_cannot_be_is_refused(line, words, capsys):
    assert main(["fit", *line.split()]) != 0
    assert words in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("name", [model.name for model in models_for("points")])
def test_a_script_decides_at_it(name, table, fit, kvis):
    X, _ = table
    settings = {"mlp": {"epochs": 30}, "features": {"n_components": 32}}.get(name, {})
    threshold = 2.5 if name == "perceptron" else MOVED
    fit(f"t.csv --scale none --model {name} --threshold {threshold} --save t.kvis", **settings)
    kvis("export t.kvis t.py")
    experiment = read_project(Path("t.kvis")).experiment
    fitted, elsewhere = experiment.trained.fitted, np.random.default_rng(1).normal(size=(500, 2))
    theirs = runpy.run_path("t.py")["train"](X, experiment.data.y)(elsewhere)
    assert (theirs == fitted.predict(elsewhere)).mean() > 0.99
    assert (theirs == fitted.at_threshold(0).predict(elsewhere)).mean() < 0.99


@pytest.mark.skipif(not shutil.which("svm-predict"), reason="LIBSVM is not installed")
def test_libsvm_decides_at_it(table, fit, kvis, tmp_path):
    fit(f"t.csv --scale none --threshold {MOVED} --save t.kvis")
    assert "Its rho includes the threshold, 0.45." in kvis("export t.kvis t.model")[1]
    kvis("export t.kvis t.libsvm")
    subprocess.run(["svm-predict", "-q", "t.libsvm", "t.model", "out"], check=True)
    assert (tmp_path / "out").read_text().split() == kvis("predict t.kvis t.csv")[0]


def test_an_onnx_file_gains_a_decision_and_keeps_its_logits(table, fit, kvis):
    X, _ = table
    fit(f"t.csv --model mlp --threshold {MOVED} --save t.kvis", epochs=30)
    assert "take the class from the output decision" in kvis("export t.kvis t.onnx")[1]
    import onnxruntime  # only now, with its telemetry off

    session = onnxruntime.InferenceSession("t.onnx")
    logits, decision = session.run(["logits", "decision"], {"input": X.astype(np.float32)})
    assert np.array_equal(3 + 4 * decision, load("t.kvis").predict(X))
    assert np.array_equal(decision, logits[:, 1] - logits[:, 0] > MOVED)
    assert (decision != logits.argmax(axis=1)).any()
    assert json.loads(session.get_modelmeta().custom_metadata_map["threshold"]) == MOVED
