"""Model and range files against LIBSVM's own programs, in both directions."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_svmlight_file

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.data import libsvm
from kvis.data.dataset import Dataset
from kvis.data.scaling import Scaler
from kvis.kernels import Gaussian, Laplacian, Linear, Polynomial, Sigmoid
from kvis.models.nets.model import MlpSettings
from kvis.models.svm.libsvm import model_text, parse_model, range_text
from kvis.models.svm.settings import SvmSettings
from tests.data.support import parsed, read
from tests.models.training import facts, fitted, preset, trained

KERNELS = {
    "-t 0": Linear(),
    "-t 1 -g 0.5 -r 1 -d 2": Polynomial(0.5, 1.0, 2),
    "-t 2 -g 0.7": Gaussian(0.7),
    "-t 3 -g 0.1 -r -0.5": Sigmoid(0.1, -0.5),
}
CLASSES = [("-1", "1"), ("0", "5"), ("-2", "0", "3", "10")]
MODEL = """svm_type c_svc
kernel_type rbf
gamma 0.5
nr_class 2
total_sv 2
rho 0.25
label 7 3
nr_sv 1 1
SV
1 1:1
-1 2:1
"""


@pytest.fixture
def tool(tmp_path):
    if not shutil.which("svm-train"):
        pytest.skip("LIBSVM's programs are not installed")

    def run(command):
        options = {"cwd": tmp_path, "check": True, "capture_output": True, "text": True}
        return subprocess.run(command.split(), **options).stdout

    return run


def blobs(classes, count, seed):
    """They overlap, so that votes tie, and have zeros, which the files leave out."""
    random = np.random.default_rng(seed)
    y = random.permutation(count) % len(classes)
    X = (random.normal(size=(count, 4)) + 1.5 * np.eye(4)[y]).round(3)
    X[random.random(X.shape) < 0.2] = 0
    X[-1] = 0
    return Dataset.of(X, y, classes, "pqrs")


def write(path, data):
    path.write_text(libsvm.data_text(data)[0])


def write_model(path, model, classes, first=1):
    path.write_text(model_text(model, libsvm.class_numbers(classes)[0], first))


def predictions(text, rows):
    file = finish(parse_model(text.split("\n"), "model"))
    schema = libsvm.schema_of(file.vectors, rows)
    model, classes = file.model(schema)
    return [classes[c] for c in model.decide(model.scores(rows.encoded(schema).X))[0]]


@pytest.mark.parametrize("classes", CLASSES, ids=" ".join)
@pytest.mark.parametrize("options", [*KERNELS, "-b 1 -c 10"])
def test_we_predict_as_svm_predict_from_its_model(tmp_path, tool, options, classes):
    write(tmp_path / "train", blobs(classes, 80, 0))
    write(tmp_path / "test", blobs(classes, 400, 1))
    tool(f"svm-train {options} train model")
    tool("svm-predict test model out")
    theirs = (tmp_path / "out").read_text().split()
    assert predictions((tmp_path / "model").read_text(), read(tmp_path / "test")) == theirs
    assert set(theirs) == set(classes)


@pytest.mark.parametrize("scale", ["none", "range", "standard"])
@pytest.mark.parametrize("classes", CLASSES[1:], ids=" ".join)
@pytest.mark.parametrize("kernel", KERNELS.values(), ids=lambda kernel: kernel.name)
def test_svm_predict_predicts_as_we_do_from_our_model(tmp_path, tool, kernel, classes, scale):
    data, test = blobs(classes, 80, 0), blobs(classes, 400, 1)
    if scale != "none":  # far from the origin, in unlike units, and with a constant column
        data, test = (replace(d, X=d.X * (1, 500, 1, 0) + (40, 0, 0, 3)) for d in (data, test))
    svm = fitted(SvmSettings(kernel, C=5), data.X, data.y, scale)
    write_model(tmp_path / "model", svm.model, classes)
    write(tmp_path / "test", test)
    if scale != "none":
        (tmp_path / "range").write_text(range_text(svm.scaler, 1))
        (tmp_path / "test").write_text(tool("svm-scale -r range test"))
        scaled = load_svmlight_file(tmp_path / "test", n_features=4)[0].toarray()
        np.testing.assert_allclose(scaled, svm.scaler(test.X), rtol=1e-5, atol=1e-12)  # 6 digits
    tool("svm-predict test model out")
    ours = [classes[c] for c in svm.predict(test.X)]
    assert (tmp_path / "out").read_text().split() == ours
    assert len(set(ours)) > 1


def test_our_range_file_is_the_one_svm_scale_saves(tmp_path, tool):
    write(tmp_path / "train", data := blobs(CLASSES[0], 50, 0))
    tool("svm-scale -s range train")
    ours, theirs = range_text(Scaler.fit("range", data.X), 1), (tmp_path / "range").read_text()
    assert ours.split()[0] == theirs.split()[0] == "x"
    np.testing.assert_allclose(
        *(np.array(t.split()[1:], float) for t in (ours, theirs)), rtol=1e-12
    )


@pytest.mark.parametrize("options", KERNELS)
def test_a_read_model_has_the_objective_that_svm_train_printed(tmp_path, tool, options):
    write(tmp_path / "train", blobs(CLASSES[0], 80, 0))
    printed = re.search(r"obj = (\S+), rho = (\S+)", tool(f"svm-train {options} train model"))
    file = finish(parse_model((tmp_path / "model").read_text().split("\n"), "model"))
    model, classes = file.model(libsvm.schema_of(file.vectors))
    assert classes == ("-1", "1")
    assert facts(model)["objective"] == pytest.approx(float(printed[1]), abs=1e-4)
    assert facts(model)["bias"] == pytest.approx(float(printed[2]), abs=1e-6)


def test_a_tie_goes_the_same_way_in_both_programs(tmp_path, tool):
    svm = fitted(SvmSettings(Linear()), np.array([[-1.0], [1.0]]), [0, 1])
    write_model(tmp_path / "model", svm.model, ("3", "7"))
    (tmp_path / "test").write_text("0 1:0\n")
    tool("svm-predict test model out")
    assert (svm.scores(np.zeros((1, 1))).item(), svm.predict(np.zeros((1, 1))).item()) == (0, 0)
    assert (tmp_path / "out").read_text().split() == ["3"]
    assert predictions((tmp_path / "model").read_text(), read(tmp_path / "test")) == ["3"]


@pytest.mark.parametrize("first", [0, 1])
def test_features_that_no_support_vector_has_still_count(tmp_path, tool, first):
    (tmp_path / "model").write_text(MODEL)
    (tmp_path / "test").write_text(f"0 1:1\n0 1:1 9:3\n0 {'0:3 1:1' if first == 0 else '2:1'}\n")
    tool("svm-predict test model out")
    theirs = (tmp_path / "out").read_text().split()
    assert predictions(MODEL, read(tmp_path / "test")) == theirs == ["7", "3", "3"]


def test_a_class_that_was_not_trained_on_is_left_out(tmp_path, tool):
    data = blobs(CLASSES[2], 80, 0)
    svm = fitted(SvmSettings(), data.X[data.y != 1], data.y[data.y != 1])
    write_model(tmp_path / "model", svm.model, data.classes)
    write(tmp_path / "test", data)
    tool("svm-predict test model out")
    assert (tmp_path / "out").read_text().split() == [data.classes[c] for c in svm.predict(data.X)]


@settings(max_examples=20)
@given(st.sampled_from([*KERNELS.values()]), st.sampled_from(CLASSES), st.integers(0, 99))
def test_a_model_comes_back(kernel, classes, seed):
    data, first = blobs(classes, 24, seed), seed % 2
    model = fitted(SvmSettings(kernel), data.X, data.y).model
    file = finish(
        parse_model(model_text(model, list(map(int, classes)), first).split("\n"), "model")
    )
    schema = libsvm.schema_of(file.vectors)
    again, names = file.model(schema)
    assert (names, again.kernel, schema.first_index) == (classes, kernel, first)
    for name in "vectors", "coefficients", "biases", "counts":
        np.testing.assert_array_equal(getattr(again, name), getattr(model, name))
    assert again.objective == pytest.approx(model.objective, rel=1e-4)


def test_what_the_format_cannot_hold_is_refused_by_name():
    problem = preset("moons", 20)
    for model, name in (
        (SvmSettings(Laplacian()), "Laplacian"),
        (MlpSettings(epochs=1), "kernel SVM"),
    ):
        with pytest.raises(KvisError, match=name):
            model_text(trained(model, problem), [-1, 1], 1)


def test_a_precomputed_kernel_is_refused_by_name(tmp_path, tool):
    (tmp_path / "train").write_text("1 0:1 1:1 2:0.5\n-1 0:2 1:0.5 2:1\n")
    tool("svm-train -t 4 train model")
    with pytest.raises(KvisError, match="“precomputed”"):
        finish(parse_model((tmp_path / "model").read_text().split("\n"), "model"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("SV\n1 1:1\n-1 2:1\n", "", "cut short"),
        ("-1 2:1\n", "", "1 support vectors, which its header contradicts"),
        ("nr_sv 1 1", "nr_sv 3 -1", "header contradicts"),
        ("gamma 0.5\n", "", "“gamma” is missing"),
        ("gamma 0.5", "gamma 0,5", "“gamma”"),
        ("gamma 0.5", "gamma -1", "gamma|γ"),
        ("gamma", "width", "line 3: “width” is not a keyword"),
        ("kernel_type rbf\n", "", "needs a kernel_type"),
        ("rho 0.25", "rho nan", "“rho”"),
        ("label 7 3", "label 7 7", "repeats a label"),
        ("c_svc", "svr", "svm_type “svr”; kvis reads c_svc, nu_svc"),
        ("nr_sv", "probA -1\nnr_sv", "“probB” is missing"),
        ("nr_sv", "probA -1 -2\nprobB 0\nnr_sv", "“probA”.* 1 fitting value"),
        ("c_svc", "nu_svr\nprobA -1", "not negative"),
        ("c_svc", "one_class\nprob_density_marks 1 2", "10 fitting values"),
        ("c_svc", "one_class\nprob_density_marks 1 2 3 4 5 6 7 8 9 0", "rising order"),
        ("nr_class 2", "nr_class 1", "at least two classes"),
        ("nr_class 2", "nr_class 101", "at most 100 classes"),
        ("-1 2:1", "-1 1 2:1", "line 11: a coefficient"),
        ("-1 2:1", "-1 2:1 2:1", "line 11: index 2 is repeated"),
    ],
)
def test_a_damaged_model_is_refused_with_the_cause(old, new, cause):
    with pytest.raises(KvisError, match=rf"\Amodel.*({cause})"):
        predictions(MODEL.replace(old, new), parsed("1 1:1"))


@pytest.mark.parametrize(
    "name", ["heart_linear", "heart_poly", "heart_rbf", "heart_sigmoid", "iris_rbf"]
)
def test_the_reference_outputs_of_libsvm(public_data, name):
    folder = public_data / "libsvm"
    rows = read(folder / ("heart_scale" if "heart" in name else "iris.libsvm"))
    model, expected = (
        (folder / "reference_outputs" / f"{name}.{kind}").read_text()
        for kind in ("model", "predict")
    )
    assert predictions(model, rows) == expected.split()
