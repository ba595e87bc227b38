import ast
import runpy
import sys
from dataclasses import replace

import numpy as np
import pytest

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.export.script import forms, save_script
from kvis.models.gp import GpSettings
from tests.engine.support import EVERY_MODEL, MLP, SVM, drawn, preset, solved, survey
from tests.export.support import run

THREE = ("low", "middle", "high")
CASES = {name: preset(model, holdout=0.3) for name, model in EVERY_MODEL.items()} | {
    "gamma=scale": survey(SVM.with_value("gamma", "scale"), THREE, holdout=0.3),
    "range": survey(replace(SVM, max_iter=10**12, tol=1e-5), scale="range"),
    "balanced": survey(replace(SVM, class_weight="balanced", C=0.2), THREE, count=11),
    "weights": survey(replace(SVM, class_weight=(("yes", 9),), C=0.2), holdout=0.3),
    "relu, sgd, l1": survey(replace(MLP, activation="relu", optimizer="sgd", l1=0.01), THREE),
    "momentum": survey(replace(MLP, hidden=(5, 3), optimizer="momentum", batch_size=7), seed=3),
    "rmsprop": preset(replace(MLP, activation="silu", optimizer="rmsprop", l2=0), seed=5),
    "dropout": preset(replace(MLP, activation="sigmoid", dropout=0.4), "three-classes"),
}


def exported(experiment, folder):
    finish(save_script(experiment, folder / "model.py"))
    return folder / "model.py"


def report(experiment):
    right = experiment.trained.fitted.predict(experiment.data.X) == experiment.data.y
    parts = {"Training": right[~experiment.held_out], "Held-out": right[experiment.held_out]}
    return [f"{name} accuracy: {part.mean():.4%}" for name, part in parts.items() if len(part)]


@pytest.mark.parametrize("experiment", CASES.values(), ids=CASES)
def test_a_script_trains_the_same_model_and_prints_its_accuracy(experiment, tmp_path, capsys):
    experiment = solved(experiment)
    names = runpy.run_path(str(exported(experiment, tmp_path)), run_name="__main__")
    assert capsys.readouterr().out.splitlines() == report(experiment)
    problem = experiment.problem()[0]
    elsewhere = np.random.default_rng(0).normal(size=(1000, problem.X.shape[1]))
    model = experiment.trained.fitted.model
    theirs = names["train"](problem.X, problem.y)(elsewhere)
    assert (theirs == model.decide(model.scores(elsewhere))[0]).mean() > 0.995


@pytest.mark.parametrize("model", [SVM, replace(SVM, nu=0.3), GpSettings.for_drawing()])
def test_a_script_of_values_prints_the_same_rmse(model, tmp_path, capsys):
    experiment = solved(preset(model, "saddle", holdout=0.3, scale="standard"))
    runpy.run_path(str(exported(experiment, tmp_path)), run_name="__main__")
    printed = dict(line.split(": ") for line in capsys.readouterr().out.splitlines())
    data, test = experiment.data, experiment.held_out
    squares = (experiment.trained.fitted.predict(data.X) - data.targets) ** 2
    for name, rows in ("Training RMSE", ~test), ("Held-out RMSE", test):
        assert float(printed[name]) == pytest.approx(squares[rows].mean() ** 0.5, abs=1e-3)


@pytest.mark.parametrize("probability", ["off", "on"])
@pytest.mark.parametrize(
    ("name", "nu"),
    [("moons", "off"), ("three-classes", 0.3), ("cloud", 0.3), ("sine", "off"), ("saddle", 0.31)],
)
def test_a_script_of_each_type_of_svm_gives_our_numbers(name, nu, probability, tmp_path, capsys):
    experiment = solved(preset(replace(SVM, nu=nu, probability=probability, tol=1e-6), name))
    problem, model = experiment.problem()[0], experiment.trained.fitted.model
    predict = runpy.run_path(str(exported(experiment, tmp_path)))["train"](problem.X, problem.y)
    elsewhere = np.random.default_rng(0).normal(size=(200, problem.X.shape[1]))
    scores = model.scores(elsewhere)
    np.testing.assert_allclose(predict(elsewhere), model.predict(scores), atol=2e-3)
    if probability == "on" and problem.task == "classify":
        ours = model.probabilities(scores).T
        np.testing.assert_allclose(predict.probabilities(elsewhere), ours, atol=1e-3)
    if probability == "on" and problem.task == "regress":
        scale = capsys.readouterr().out.removeprefix("Laplace scale: ")
        assert float(scale) == pytest.approx(model.laplace, rel=2e-3)


def test_a_script_with_a_moved_threshold_keeps_its_probabilities(tmp_path):
    experiment = solved(preset(replace(SVM, probability="on", tol=1e-6))).with_threshold(0.5)
    problem, fitted = experiment.problem()[0], experiment.trained.fitted
    predict = runpy.run_path(str(exported(experiment, tmp_path)))["train"](problem.X, problem.y)
    np.testing.assert_array_equal(predict(problem.X), fitted.predict(problem.X))
    ours = fitted.model.probabilities(fitted.scores(problem.X)).T
    np.testing.assert_allclose(predict.probabilities(problem.X), ours, atol=1e-3)


def test_a_script_of_outliers_prints_the_same_share_outside(tmp_path, capsys):
    experiment = solved(preset(replace(SVM, nu=0.3), "cloud"))
    runpy.run_path(str(exported(experiment, tmp_path)), run_name="__main__")
    share = (experiment.trained.fitted.predict(experiment.data.X) < 0).mean()
    assert capsys.readouterr().out == f"Training outside: {share:.4%}\n"


@pytest.mark.slow
def test_a_drawings_script_stands_alone_and_a_users_names_stay_text(tmp_path):
    classes = ('"); import os', '"""\nraise SystemExit(3)', "{0}\\", "猫")
    experiment = survey(classes=classes, holdout=0.2)
    drawing = replace(experiment.data, source=classes[1], equal_axes=True)
    experiment = solved(experiment.with_data(drawing))
    path = exported(experiment, tmp_path)
    assert run(sys.executable, path).splitlines() == report(experiment)
    assert runpy.run_path(str(path))["CLASSES"] == list(classes)
    text = path.read_text(encoding="utf-8")
    nodes = [n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Import | ast.ImportFrom)]
    modules = {getattr(node, "module", node.names[0].name).split(".")[0] for node in nodes}
    assert modules == {"numpy", "sklearn"}
    assert text.count("\n") - len(experiment.data) < 40


def test_what_cannot_be_a_script_is_refused(tmp_path, monkeypatch):
    with pytest.raises(KvisError, match=r"no trained model to export\. All points are in class A"):
        exported(drawn([(0, 0)], [0]), tmp_path)
    monkeypatch.setattr(forms, "MOST_SCRIPT_CELLS", 119)
    with pytest.raises(KvisError, match="at most 119 numbers"):
        exported(solved(preset()), tmp_path)
    assert not list(tmp_path.iterdir())
