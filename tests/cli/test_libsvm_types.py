"""`kvis fit` and `kvis predict` against `svm-train` and `svm-predict`, for all five types."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from kvis.cli import main
from kvis.core.steps import finish
from kvis.plots import plots_for
from kvis.project import read_project, write_project
from kvis.project.opening import model_project, read_any

pytestmark = pytest.mark.skipif(not shutil.which("svm-train"), reason="needs LIBSVM's programs")

# Our options, and the labels of the data.
TYPES = {
    "c_svc": ("", "classes"),
    "nu_svc": ("--set nu=0.5", "classes"),
    "one_class": ("--task novelty --set nu=0.5", "classes"),
    "epsilon_svr": ("", "values"),
    "nu_svr": ("--set nu=0.5", "values"),
}
ONE_CLASS = """svm_type one_class
kernel_type linear
nr_class 2
total_sv 1
rho 1
prob_density_marks -9 -7 -5 -3 -1 1 3 5 7 9
SV
1 1:1
"""


def slow(*values):
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


def tool(command):
    return subprocess.run(command.split(), check=True, capture_output=True, text=True).stdout


def write_data(labels="classes", classes=(7, 3)):
    random = np.random.default_rng(0)
    for name, count in ("train", 90), ("test", 150):
        codes = np.arange(count) % len(classes)
        X = (random.normal(size=(count, 4)) + 1.5 * np.eye(4)[codes]).round(3)
        X[random.random(X.shape) < 0.2] = 0
        values = (3 + np.sin(X[:, 0]) + X[:, 1] + random.normal(0, 0.2, count)).round(4)
        y = values if labels == "values" else np.array(classes)[codes]
        dump_svmlight_file(X, y, name, zero_based=False)


def svm_predict(options="", data="test"):
    tool(f"svm-predict {options} {data} a.model out")
    return Path("out").read_text().splitlines()


def numbers(lines):
    return np.array([line.split() for line in lines], dtype=float)


def their_probabilities():
    """With the classes in rising order, as ours are."""
    header, *lines = svm_predict("-b 1")
    return numbers(lines)[:, 1:][:, np.argsort([int(label) for label in header.split()[1:]])]


@pytest.mark.parametrize("kernel", ["rbf", *slow("linear", "poly", "sigmoid")])
@pytest.mark.parametrize("kind", TYPES)
def test_svm_predict_gives_our_numbers_from_our_file(kvis, kind, kernel):
    options, labels = TYPES[kind]
    write_data(labels)
    kvis(f"fit train {options} --set kernel={kernel} --save a.kvis")
    kvis("export a.kvis a.model")
    assert Path("a.model").read_text().startswith(f"svm_type {kind}\n")
    ours = numbers(kvis("predict a.kvis test")[0])
    np.testing.assert_allclose(numbers(svm_predict()), ours, atol=1e-9)
    np.testing.assert_allclose(numbers(kvis("predict a.model test")[0]), ours, atol=1e-9)
    assert np.ptp(ours)


@pytest.mark.parametrize("kernel", [2, *slow(0, 1, 3)])
@pytest.mark.parametrize("kind", TYPES)
def test_we_give_the_numbers_of_svm_predict_from_its_file(kvis, kind, kernel):
    write_data(TYPES[kind][1])
    tool(f"svm-train -s {list(TYPES).index(kind)} -t {kernel} train a.model")
    theirs = numbers(svm_predict())
    np.testing.assert_allclose(numbers(kvis("predict a.model test")[0]), theirs, atol=1e-9)
    assert np.ptp(theirs)


@pytest.mark.parametrize("trainer", ["kvis", "svm-train"])
@pytest.mark.parametrize("classes", [(7, 3), (3, 7), (5, -2, 9, 0)], ids=str)
@pytest.mark.parametrize("kind", ["c_svc", *slow("nu_svc")])
def test_probabilities(kvis, kind, classes, trainer):
    write_data(classes=classes)
    if trainer == "kvis":
        kvis(f"fit train {TYPES[kind][0]} --set probability=on --save a.kvis")
        kvis("export a.kvis a.model")
    else:
        tool(f"svm-train -b 1 -s {list(TYPES).index(kind)} train a.model")
    # LIBSVM couples more than two classes by an iteration, which it stops early.
    theirs, gap = their_probabilities(), 1e-6 if len(classes) == 2 else 3e-3
    for model in ["a.model"] + ["a.kvis"] * (trainer == "kvis"):
        ours = numbers(kvis(f"predict {model} test --probabilities")[0])
        np.testing.assert_allclose(ours[:, 1:], theirs, atol=gap)
        np.testing.assert_array_equal(ours[:, :1], numbers(svm_predict()))


def test_the_probabilities_of_iris(kvis, public_data):
    shutil.copy(public_data / "libsvm" / "iris.libsvm", "test")
    tool("svm-train -b 1 test a.model")
    ours = numbers(kvis("predict a.model test --probabilities")[0])
    np.testing.assert_allclose(ours[:, 1:], their_probabilities(), atol=0.0016)


def test_a_moved_threshold_changes_the_labels_and_keeps_the_probabilities(kvis):
    write_data()
    kvis("fit train --set probability=on --save a.kvis")
    notes = kvis("fit train --set probability=on --threshold 75% --save a.model")[1]
    assert "rho includes the threshold" in notes
    usual = numbers(kvis("predict a.kvis test --probabilities")[0])
    np.testing.assert_allclose(their_probabilities(), usual[:, 1:], atol=1e-5)
    labels = numbers(svm_predict())[:, 0]
    assert labels.tolist() == np.where(usual[:, 2] > 0.75, 7, 3).tolist() != usual[:, 0].tolist()


@pytest.mark.parametrize("training", ["kvis", "svm-train"])
def test_the_laplace_scale_of_a_regression(kvis, training):
    write_data("values")
    if training == "kvis":
        kvis("fit train --set probability=on --save a.model")
    else:
        tool("svm-train -s 3 -b 1 train a.model")
    sigma = re.search(r"sigma=(\S+)", tool("svm-predict -b 1 test a.model out"))[1]
    lines, notes = kvis("predict a.model test --probabilities")
    assert f"σ = {sigma}." in notes
    assert 0.2 < float(sigma) < 0.6
    np.testing.assert_allclose(numbers(lines), numbers(svm_predict("-b 1")), atol=1e-9)


def test_one_class_probabilities_step_up_at_the_marks(kvis):
    Path("a.model").write_text(ONE_CLASS)
    Path("test").write_text("".join(f"0 1:{f + 1}\n" for f in (-10, -8, -0.5, 0.5, 6, 10)))
    lines, notes = kvis("predict a.model test --probabilities")
    assert "those of: “-1”, “1”." in notes
    usual = np.array([0.001, 0.1, 0.5, 0.5, 0.8, 0.999])
    np.testing.assert_allclose(numbers(lines).T, [[-1, -1, -1, 1, 1, 1], 1 - usual, usual])


def test_one_class_probabilities_in_both_programs(kvis):
    write_data()
    try:
        tool("svm-train -s 2 -b 1 train a.model")
    except subprocess.CalledProcessError:
        pytest.skip("this version of LIBSVM has no one-class probabilities")
    marks = []
    for _ in "theirs", "ours":
        ours = numbers(kvis("predict a.model test --probabilities")[0])
        np.testing.assert_allclose(ours[:, (0, 2, 1)], numbers(svm_predict("-b 1")[1:]))
        marks.append(finish(read_any(Path("a.model"))).calibration)
        kvis("fit train --task novelty --set gamma=auto --set probability=on --save a.model")
    # Rounding decides on which side LIBSVM counts the points on the boundary.
    np.testing.assert_allclose(*marks, atol=0.1 * np.ptp(marks))


@pytest.mark.parametrize("kind", ["one_class", "nu_svr"])
def test_without_probabilities_the_way_to_them_is_named(kind, capsys):
    write_data("values")
    tool(f"svm-train -s {list(TYPES).index(kind)} train a.model")
    assert main(["predict", "a.model", "test", "--probabilities"]) == 2
    assert "probability=on. In LIBSVM, that is svm-train -b 1." in capsys.readouterr().err


def test_a_tube_that_holds_all_points_leaves_a_constant(kvis):
    write_data("values")
    for train in "kvis", "svm-train":
        if train == "kvis":
            kvis("fit train --set epsilon=50 --save a.model")
        else:
            tool("svm-train -s 3 -p 50 train a.model")
        assert "total_sv 0" in Path("a.model").read_text()
        np.testing.assert_allclose(numbers(kvis("predict a.model test")[0]), numbers(svm_predict()))


def test_a_range_file_scales_a_regressions_features_and_values(kvis):
    write_data("values")
    Path("scaled").write_text(tool("svm-scale -y 0 1 -s a.range train"))
    tool("svm-train -s 3 scaled a.model")
    lines, notes = kvis("predict a.model train")
    values = load_svmlight_file("train")[1]
    expected = values.min() + np.ptp(values) * numbers(svm_predict(data="scaled"))
    np.testing.assert_allclose(numbers(lines), expected, atol=1e-4)  # svm-scale writes 6 digits
    assert "predicts unscaled values" in notes


def test_a_regression_of_a_table_goes_out_with_its_scaling(kvis):
    write_data("values")
    X, y = load_svmlight_file("train")
    table = np.column_stack([X.toarray() * 100, y])
    np.savetxt("t.csv", table, delimiter=",", header="p,q,r,s,price", comments="")
    kvis("fit t.csv --save a.kvis")
    assert "numbered" not in kvis("export a.kvis a.model")[1] + kvis("export a.kvis a.libsvm")[1]
    Path("scaled").write_text(tool("svm-scale -r a.range a.libsvm"))
    ours = numbers(kvis("predict a.kvis t.csv")[0])
    np.testing.assert_allclose(numbers(svm_predict(data="scaled")), ours, atol=1e-4)
    np.testing.assert_allclose(numbers(kvis("predict a.model t.csv")[0]), ours, atol=1e-9)


@pytest.mark.parametrize("kind", TYPES)
def test_an_opened_model_can_be_saved_exported_and_trained_again(kvis, kind):
    write_data(TYPES[kind][1])
    tool(f"svm-train -s {list(TYPES).index(kind)} -e 1e-8 train a.model")
    project, _ = model_project(finish(read_any(path := Path("a.model"))), path)
    finish(write_project(project, Path("a.kvis")))
    theirs = svm_predict()
    kvis("export a.kvis a.model")
    assert path.read_text().startswith(f"svm_type {kind.replace('nu_svc', 'c_svc')}\n")
    np.testing.assert_allclose(numbers(svm_predict()), numbers(theirs), atol=1e-9)
    kvis("fit a.kvis --save b.kvis")
    X = load_svmlight_file("test")[0].toarray()
    fits = (read_project(Path(name)).experiment.trained.fitted for name in ("a.kvis", "b.kvis"))
    np.testing.assert_allclose(*(fitted.scores(X) for fitted in fits), atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("kind", TYPES)
def test_the_views_of_an_opened_model_can_be_drawn(kind):
    write_data(TYPES[kind][1])
    tool(f"svm-train -s {list(TYPES).index(kind)} train a.model")
    project, _ = model_project(finish(read_any(path := Path("a.model"))), path)
    plots = plots_for(project.experiment.data.form)
    hints = {plot.name: plot.draw(project.context()).hint for plot in plots}
    assert not any(hints[name] for name in ("input", "lift", "surface", "alphas", "bumps"))
    assert ("LIBSVM" in hints["maths"]) == kind.endswith("svr")


def test_a_study_that_is_not_for_the_task_is_refused_as_such(fit, capsys):
    fit("cloud --save a.kvis")
    assert main(["export", "a.kvis", "a.png", "--view", "tuning"]) == 2
    assert "The view tuning is not for unlabelled points" in capsys.readouterr().err


def test_the_task_of_libsvm_data(fit):
    write_data("values")
    report = fit("train --test test", gamma="auto")
    tool("svm-train -s 3 -e 1e-6 train a.model")
    error = re.search(r"Mean squared error = (\S+)", tool("svm-predict test a.model out"))[1]
    assert report["test_rmse"] ** 2 == pytest.approx(float(error), rel=1e-4)
    odd = fit("train --test test --task novelty", nu=0.2)
    assert odd["task"] == "novelty"
    assert 0.1 < odd["train_outside"] <= 0.2
    assert 0.05 < odd["test_outside"] < 0.5
    assert "result may be too good" in fit("train --test train --task novelty")["warnings"][0]
    assert fit("train --test test --bins 3")["test_accuracy"] > 0.7
    write_data()
    assert fit("train --test test --task regress")["test_r2"] > 0.2


@pytest.mark.parametrize("line", ["sine --model ridge", "sine --model gp", "xor --model logistic"])
def test_a_kernel_sum_that_is_no_svm_is_refused(line, capsys):
    assert main(["fit", *line.split(), "--save", "a.model"]) == 2
    assert f"only an SVM, not the model {line.split()[-1]}." in capsys.readouterr().err
    assert not Path("a.model").exists()
