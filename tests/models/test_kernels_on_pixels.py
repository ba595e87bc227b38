"""The SVM and random features on images."""

import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC

from kvis.core.errors import KvisError
from kvis.features import MAPS
from kvis.features.tensors import Placed
from kvis.kernels import Formula, Gaussian, Laplacian, Linear, Polynomial, Sigmoid
from kvis.kernels.blocks import SingleBlocks
from kvis.kernels.single import Columns, is_single_enough
from kvis.models.features.model import FeaturesSettings
from kvis.models.svm import run as svm_run
from kvis.models.svm.settings import SvmSettings
from tests.models.pixels import digits, image_problem, in_slices, out_of_memory, stripes, thawed
from tests.models.training import accuracy, finished, trained

SEEN, NEW = digits(), digits(500, 800)
PRODUCTS = [Gaussian(0.1), Linear(), Polynomial(0.1, 1, 3), Sigmoid(0.01, -0.5)]
TIGHT = SvmSettings(Gaussian(0.1), C=10, tol=1e-4)


def as_points(problem):
    return replace(problem, X=problem.X.astype(float), images=None)


def assert_like_points(model, settings, problem=SEEN, atol=1e-3):
    expected = trained(settings, as_points(problem)).scores(as_points(NEW).X)
    np.testing.assert_allclose(model.scores(NEW.X), expected, atol=atol)


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    """These images are so few and small that they would be solved in double precision."""
    monkeypatch.setattr(svm_run, "_SMALL_CELLS", 0)


@pytest.fixture(params=["rows are kept", "no rows are kept"])
def memory(request, monkeypatch):
    if request.param == "no rows are kept":
        monkeypatch.setattr(svm_run, "CACHE_BYTES", 1)


@pytest.mark.parametrize("kernel", PRODUCTS, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("shape", [(1, 8, 8), (3, 224, 224)], ids=str)
def test_single_precision_blocks_are_near_the_kernel(kernel, shape):
    X = stripes(shape).X
    if "gamma" in kernel.declarations():
        kernel = replace(kernel, gamma=kernel.gamma * 64 / X.shape[1])
    assert is_single_enough(kernel, X)
    expected = kernel(X[:5].astype(float), X.astype(float))
    np.testing.assert_allclose(Columns(kernel, X, "cpu")(X[:5]), expected, rtol=1e-4, atol=1e-6)
    blocks, found = SingleBlocks(kernel, X, np.arange(len(X)), "cpu"), np.empty((5, 12), "f4")
    blocks.fill(np.arange(5), slice(None), found)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)


@pytest.mark.usefixtures("memory")
@pytest.mark.parametrize("kernel", PRODUCTS, ids=lambda kernel: kernel.name)
def test_it_agrees_with_svc(kernel):
    model = trained(replace(TIGHT, kernel=kernel, tol=4e-4), SEEN)  # which single precision meets
    assert (model.device, model.vectors.dtype) == ("cpu", np.float32)
    values = {key: value for key, _, value in kernel.entries()}
    oracle = SVC(kernel=kernel.name, C=10, tol=1e-6, decision_function_shape="ovo", **values)
    expected = -oracle.fit(SEEN.X, SEEN.y).decision_function(NEW.X).T
    np.testing.assert_allclose(model.scores(NEW.X), expected, atol=2e-3)
    np.testing.assert_allclose(model.space(0, 2).f(NEW.X), expected[1], atol=2e-3)


@pytest.mark.parametrize(
    "change",
    [
        {"C": math.inf, "tol": 1e-7},
        {"kernel": Laplacian(0.05)},
        {"kernel": Gaussian(1e6)},
        {"kernel": Polynomial(1, 1, 30)},
        {"kernel": Formula("(1 + dot(s, t) / 10)**2")},
    ],
    ids=["hard margin", "laplacian", "narrow", "huge values", "formula"],
)
def test_what_single_precision_would_spoil_is_done_in_double(change):
    settings, problem = replace(TIGHT, **change), digits(0, 100)
    model = trained(settings, problem)
    assert (model.device, thawed(settings, model, problem).device) == (None, None)
    expected = trained(settings, as_points(problem))
    np.testing.assert_allclose(model.objectives, expected.objectives, rtol=1e-3)
    assert accuracy(model, problem) == accuracy(expected, as_points(problem))


def test_one_image_in_two_classes_has_no_hard_margin():
    problem = image_problem(SEEN.images.pixels[[0, 1, 1, 2]].reshape(4, 1, 8, 8), [0, 0, 1, 1])
    with pytest.raises(KvisError, match="one point lies in both"):
        trained(replace(TIGHT, C=math.inf), problem)


def test_images_and_rows_of_the_same_numbers_give_the_same_model():
    images, rows = (trained(TIGHT, problem) for problem in (SEEN, as_points(SEEN)))
    np.testing.assert_array_equal(images.coefficients, rows.coefficients)
    again = thawed(TIGHT, rows, SEEN)
    np.testing.assert_array_equal(again.scores(NEW.X), images.scores(NEW.X))


@pytest.mark.usefixtures("memory")
def test_edits_go_on_warm_to_the_cold_result():
    run = finished(TIGHT.start(SEEN, "cpu"))
    for problem, settings in [
        (SEEN, replace(TIGHT, C=0.5, class_weight="balanced")),
        (SEEN, replace(TIGHT, kernel=Gaussian(0.3))),
        (replace(SEEN, keys=SEEN.keys[::-1]), replace(TIGHT, kernel=Gaussian(0.3))),
        (replace(SEEN, y=np.where(np.arange(500) < 9, 4, SEEN.y)), TIGHT),
        (digits(0, 400), replace(TIGHT, C=1e5)),
        (replace(SEEN, y=SEEN.y % 3 * 2), TIGHT),
    ]:
        assert run.carry_on(problem, settings)
        assert_like_points(finished(run).freeze(), settings, problem)


def test_a_long_fit_says_how_many_pairs_are_solved(monkeypatch):
    monkeypatch.setattr(svm_run, "_LONG_WORK", 0)
    monkeypatch.setattr(svm_run, "CACHE_BYTES", 1)
    assert "solving, 7 of 45 pairs of classes" in in_slices(TIGHT.start(SEEN, "cpu"))


@pytest.mark.usefixtures("memory")
def test_running_out_of_memory_is_explained_and_spoils_nothing(monkeypatch):
    run = TIGHT.start(SEEN, "cpu")
    run.advance(2**62, 0)
    with monkeypatch.context() as patch:
        patch.setattr(SingleBlocks, "_values", out_of_memory)
        with pytest.raises(KvisError, match=r"out of memory. Choose less data, or the CPU"):
            finished(run)
    assert run.carry_on(SEEN, TIGHT)
    assert_like_points(finished(run).freeze(), TIGHT)


def test_the_svm_is_saved_in_single_precision():
    model = trained(SvmSettings(), SEEN)
    again = thawed(SvmSettings(), model, SEEN)
    assert again.vectors.dtype == np.float32
    np.testing.assert_array_equal(again.scores(NEW.X), model.scores(NEW.X))


@pytest.mark.parametrize("name", MAPS)
@pytest.mark.parametrize("width", [1, 77, 256])
def test_a_map_on_a_device_equals_the_map(name, width):
    X = stripes((3, 9, 10), 100).X
    map = MAPS[name].make(X, 0.02, width)
    np.testing.assert_allclose(Placed(map, "cpu")(X), map(X.astype(float)), atol=1e-4)


@pytest.mark.parametrize("name", MAPS)
def test_random_features_learn_images_as_they_do_points(name):
    settings = FeaturesSettings(name, n_components=256, gamma=0.05, C=10)
    run = settings.start(SEEN, "cpu")
    assert "computing the features, 100%" in in_slices(run)
    model = run.freeze()
    assert accuracy(model, NEW) > 0.88
    assert_like_points(model, settings, atol=0.02)
    again = thawed(settings, model, SEEN)
    np.testing.assert_allclose(again.scores(NEW.X), model.scores(NEW.X), atol=1e-3)
