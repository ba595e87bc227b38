from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from kvis.cli import main
from kvis.data.presets import PRESETS
from kvis.kernels import KERNELS
from kvis.models import MODELS

ALWAYS = {"model", "device", "n_samples", "n_features", "classes", "skipped", "train_accuracy"}
ALWAYS |= {"task", "label", "features", "seconds", "warnings"}
SOMETIMES = {"test_accuracy", "converged", "n_support", "bias", "objective", "margin"}
SOMETIMES |= {"n_parameters", "mean_return", "train_rmse", "test_rmse", "test_r2"}
TESTED = {"test_accuracy", "test_accuracy_interval"}
SOMETIMES |= {"train_outside", "test_outside", *TESTED}
SOMETIMES |= {"epsilon", "log_evidence", "threshold", "solver", "centres", "components"}


def write(rows, name="data.csv"):
    Path(name).write_text("x,y,class\n" + rows.replace(" ", "\n"), encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "filled"),
    [
        ("moons", {"converged", "n_support", "bias", "objective", "margin", "threshold"}),
        ("three-classes --holdout 0.2", {"converged", "n_support", *TESTED}),
        (
            "moons --model mlp --set epochs=2 --test moons",
            {"n_parameters", *TESTED, "threshold"},
        ),
    ],
)
def test_the_json_has_every_key_and_null_where_one_does_not_apply(fit, line, filled):
    report = fit(line)
    assert set(report) == ALWAYS | SOMETIMES
    assert {key for key, value in report.items() if value is not None} == ALWAYS | filled


def test_a_worked_example(fit):
    write("1,1,+1 2,3,1.0 4,2,1 3,3.5,1 0,-1,-1 -1,0,-1 -2,-1,-1 ,7,1")
    report = fit("data.csv --scale none", kernel="linear", C=1e6, tol=1e-9)
    expected = {"n_samples": 7, "n_features": 2, "skipped": 1, "train_accuracy": 1, "n_support": 3}
    expected |= {"bias": 1 / 3, "margin": 3 / 2**0.5, "objective": -4 / 9}
    assert {key: report[key] for key in expected} == pytest.approx(expected)
    assert report["classes"] == ["-1", "1"]
    assert report["warnings"] == ["Skipped 1 row of data.csv: line 9 (“x” is blank)."]


@pytest.mark.parametrize(
    ("option", "scaler"),
    [("", StandardScaler()), ("--scale range", MinMaxScaler((-1, 1))), ("--scale none", None)],
)
def test_a_table_scores_as_a_pipeline_fitted_on_the_training_rows(fit, option, scaler):
    rows = np.random.default_rng(0).permutation(np.column_stack(load_wine(return_X_y=True)))
    header = ",".join("abcdefghijklmn")
    for name, part in ("train.csv", rows[:100]), ("test.csv", rows[100:]):
        np.savetxt(name, part, "%g", ",", header=header, comments="")
    report = fit(f"train.csv --test test.csv --limit 60 --label n --columns a,m {option}", tol=1e-6)
    X, y = rows[:, [0, 12]], rows[:, 13]
    oracle = make_pipeline(scaler, SVC(tol=1e-6)).fit(X[:60], y[:60])
    assert (report["n_samples"], report["n_support"]) == (60, oracle[-1].n_support_.sum())
    assert report["train_accuracy"] == pytest.approx(oracle.score(X[:60], y[:60]))
    assert report["test_accuracy"] == pytest.approx(oracle.score(X[100:], y[100:]))


def test_the_seed_decides_the_result(capsys):
    outputs = []
    for seed in "112":
        assert main(["fit", "xor", "--model=mlp", "--set=epochs=2", "--seed", seed]) == 0
        outputs.append(capsys.readouterr().out.splitlines()[1:])  # the first line has the time
    assert outputs[0] == outputs[1] != outputs[2]
    assert any(line.startswith("Training accuracy") for line in outputs[0])


@pytest.mark.parametrize(
    ("line", "converged", "warning"),
    [
        ("moons --set max_iter=3", False, "did not converge"),
        ("moons --model mlp --set optimizer=sgd --set learning_rate=1e9", False, "learning rate"),
        ("moons --set degree=2", True, "degree has no effect"),
        ("moons --holdout 0.001", True, "too small"),
        ("moons --test three-classes", True, "count as errors: C"),
    ],
)
def test_a_warning_is_no_failure(fit, line, converged, warning):
    report = fit(line)
    (text,) = report["warnings"]
    assert warning in text
    assert report["converged"] is converged


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        ("1,99999,A 2,99999,B", {"degree": 2, "gamma": 0.5}),
        ("100,100,A -100,-100,A 100,-100,B -100,100,B", {"degree": 10, "gamma": 1, "coef0": 1}),
    ],
)
def test_huge_kernel_values_are_fitted(fit, rows, settings):
    write(rows)
    report = fit("data.csv --scale none", kernel="poly", **settings)
    assert (report["converged"], report["train_accuracy"]) == (True, 1)


def test_an_indefinite_kernel_has_no_margin(fit):
    write("1,0,A 2,0,B 3,0,B")
    report = fit("data.csv --scale none", kernel="sigmoid", gamma=1)
    assert (report["converged"], report["margin"]) == (True, None)


def test_the_same_point_in_both_classes_has_a_note_and_no_margin(fit):
    write("1,2,A 1,2,B")
    report = fit("data.csv")
    assert report["margin"] is None
    assert "points of different classes" in report["warnings"][0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit", "DATA"),
        ("fit moon", "neither a file nor built-in data"),
        ("fit missing.csv", "missing.csv does not exist"),
        ("fit .", "holds no images"),
        pytest.param("fit " + "long" * 100, "cannot be read", id="a name that is too long"),
        ("fit one.csv", "one.csv: training needs two classes"),
        ("fit data.csv --label colour", "colour"),
        ("fit data.csv --test=", "is empty"),
        ("fit data.csv --set kernel=poly --set degree=100 --set gamma=1e6", "kernel overflows"),
        ("fit moons --label x", "--label is for tables"),
        ("fit moons --model oracle", "--model must be one of svm, mlp"),
        ("fit moons --set C", "KEY=VALUE"),
        ("fit moons --set C=-1", "C must be"),
        ("fit moons --set epochs=3", "svm has no setting 'epochs'"),
        ("fit moons --set class_weight=Z:2", "the classes are A, B"),
        ("fit moons --scale log", "scale must be"),
        ("fit moons --holdout 1", "holdout must be"),
        ("fit moons --holdout 0.1 --test moons", "not allowed with"),
        ("fit moons --limit 0", "--limit must be"),
        ("fit moons --seed -1", "seed must be"),
        ("fit moons --device tpu", "device must be"),
        ("fit moons --js", "unrecognized"),
        ("fitt", "neither a file nor a command"),
    ],
)
def test_bad_input_exits_with_2_and_one_line(capsys, line, cause):
    write("0,0,A 1,1,B")
    write("0,0,A 1,1,A", "one.csv")
    assert main(line.split()) == 2
    out, err = capsys.readouterr()
    (message,) = err.splitlines()
    assert not out
    assert cause in message


def test_the_list_names_all_that_can_be_chosen(capsys):
    assert main(["list"]) == 0
    out = capsys.readouterr().out
    assert "source=facebook/dinov2-small " in out  # too long for its column
    names = {line.split()[0].split("=")[0] for line in out.splitlines() if line}
    assert names >= {*PRESETS, "input", "lift", "surface", "curves"}
    for group in *MODELS, *KERNELS:
        assert names >= {group.name, *group.declarations()}
