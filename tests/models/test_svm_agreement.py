from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.svm import SVC

from kvis.kernels import Gaussian, Linear, Sigmoid
from kvis.models.svm import run as svm_run
from kvis.models.svm.settings import SvmSettings
from tests.models.oracle import KERNELS, assert_agrees_with_svc, clouds, gram
from tests.models.training import facts, finished, preset, problem_of, trained

WEIGHTS = ("none", "balanced", (("A", 3.0), ("B", 0.5)))


@pytest.fixture(params=[1, 1 << 24], ids=["tiny cache", "ample cache"])
def any_cache(request, monkeypatch):
    monkeypatch.setattr(svm_run, "CACHE_BYTES", request.param)


@pytest.mark.usefixtures("any_cache")
@pytest.mark.parametrize(("features", "classes"), [(1, 2), (2, 2), (3, 4), (40, 2), (200, 3)])
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
def test_a_cold_fit_agrees_with_svc(kernel, features, classes):
    random = np.random.default_rng([features, classes])
    for weights in WEIGHTS:
        problem = problem_of(*clouds(random, random.integers(20, 120), features, classes))
        settings = SvmSettings(kernel, 10 ** random.uniform(-1.5, 1), weights, tol=1e-8)
        probes = np.vstack([problem.X, clouds(random, 30, features)[0]])
        assert_agrees_with_svc(trained(settings, problem), problem, settings, probes)


def test_a_large_fit_agrees_with_svc():
    X, y = make_moons(6000, noise=0.25, random_state=0)
    model = trained(SvmSettings(Gaussian(1.0), tol=1e-6), problem_of(X, y))
    expected = SVC(gamma=1, tol=1e-6).fit(X, y).decision_function(X[:300])
    np.testing.assert_allclose(model.scores(X[:300])[0], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("kernel", "features"), [(KERNELS[1], 2), (KERNELS[2], 20), (KERNELS[3], 3)], ids=str
)
def test_working_sets_agree_with_svc_cold_and_after_edits(kernel, features):
    random = np.random.default_rng(features)
    problem = problem_of(*clouds(random, 2200, features))
    settings = SvmSettings(kernel, C=0.3, class_weight="balanced", tol=1e-7)
    run = finished(settings.start(problem))
    assert_agrees_with_svc(run.freeze(), problem, settings, problem.X[:200])
    problem = replace(problem, X=np.vstack([-problem.X[:100], problem.X[100:]]))
    assert run.carry_on(problem, settings)
    assert_agrees_with_svc(finished(run).freeze(), problem, settings, problem.X[:200])


def edited(random, problem, settings):
    """One random edit, of one point or of many. The first two points always stay as they are."""
    X, y, keys = problem.X.copy(), problem.y.copy(), problem.keys
    count = min(random.choice([1, 1, 3, 25]), len(y) // 2 - 1)
    rows = 2 + random.choice(len(y) - 2, count, replace=False)
    labels = random.integers(len(problem.classes), size=count)
    edit = random.choice(["add", "add", "move", "relabel", "remove", "C", "kernel", "weights"])
    if edit == "add":
        X, y = np.vstack([X, clouds(random, 25, X.shape[1])[0][:count]]), np.append(y, labels)
        keys = np.append(keys, keys.max() + 1 + np.arange(count))
    elif edit == "move":
        X[rows] += random.normal(0, 0.5, X[rows].shape)
    elif edit == "relabel":
        y[rows] = labels
    elif edit == "remove":
        X, y, keys = (np.delete(array, rows, axis=0) for array in (X, y, keys))
    elif edit == "C":
        settings = replace(settings, C=10 ** random.uniform(-1.5, 1))
    elif edit == "kernel":
        settings = replace(settings, kernel=KERNELS[random.integers(4)])
    else:
        settings = replace(settings, class_weight=WEIGHTS[random.integers(3)])
    return replace(problem, X=X, y=y, keys=keys), settings


@pytest.mark.usefixtures("any_cache")
@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 12))]
)
def test_a_fit_after_edits_agrees_with_svc(seed):
    random = np.random.default_rng(seed)
    features, classes = [(2, 2), (2, 3), (20, 2)][seed % 3]
    problem = problem_of(*clouds(random, 60, features, classes))
    settings = SvmSettings(KERNELS[seed % 4], tol=1e-8)
    run = finished(settings.start(problem))
    for _ in range(30):
        problem, settings = edited(random, problem, settings)
        assert run.carry_on(problem, settings)
        # As in a drag, the next edit may come before the solver has started, or finished.
        patience = random.integers(5)
        if patience == 1:
            run.advance(3, deadline=0)
        elif patience > 1:
            assert finished(run).converged
            assert_agrees_with_svc(run.freeze(), problem, settings, problem.X)


def test_classes_may_come_and_go():
    whole, settings = preset("three-classes", 90), SvmSettings(Gaussian(1.0), tol=1e-8)
    run = finished(settings.start(whole))
    for present in [(0, 2), (1, 2), (0, 1, 2), (0, 1)]:
        rows = np.isin(whole.y, present)
        problem = replace(whole, X=whole.X[rows], y=whole.y[rows], keys=whole.keys[rows])
        assert run.carry_on(problem, settings)
        assert_agrees_with_svc(finished(run).freeze(), problem, settings, whole.X)


def coefficients(model, count):
    c = np.zeros(count)
    c[model.support] = model.coefficients[0]
    return c


def test_a_large_c_is_solved_to_a_closed_duality_gap():
    """SVC is no oracle here: its single-precision kernel values, times C, move f visibly."""
    X, y = make_moons(300, noise=0.25, random_state=0)
    model = trained(SvmSettings(Gaussian(1.0), C=1e4, tol=1e-8), problem_of(X, y))
    c, K = coefficients(model, len(y)), gram(Gaussian(1.0), X, X)
    slack = (1 - (2 * y - 1) * (K @ c - model.biases[0])).clip(min=0)
    assert np.abs(c).max() <= 1e4
    assert c.sum() == pytest.approx(0, abs=1e-6)
    assert c @ K @ c / 2 + 1e4 * slack.sum() == pytest.approx(-model.objective, rel=1e-8)
    assert c @ K @ c / 2 - np.abs(c).sum() == pytest.approx(model.objective, rel=1e-9)


@pytest.mark.parametrize("name", ["moons", "xor", "circles"])
def test_an_indefinite_problem_ends_at_a_stationary_point(name):
    problem, kernel = preset(name), Sigmoid(1.0, -1.0)
    model = trained(SvmSettings(kernel, C=10, tol=1e-6), problem)
    c, K = coefficients(model, len(problem.y)), gram(kernel, problem.X, problem.X)
    margins = (2 * problem.y - 1) * (K @ c - model.biases[0])
    assert np.linalg.eigvalsh(K)[0] < -1
    assert c.sum() == pytest.approx(0, abs=1e-9)
    assert margins[np.abs(c) < 10].min() > 1 - 1e-5
    assert margins[c != 0].max() < 1 + 1e-5


def test_a_worked_example():
    X = [(1, 1), (2, 3), (4, 2), (3, 3.5), (0, -1), (-1, 0), (-2, -1)]
    model = trained(SvmSettings(Linear(), C=1e6, tol=1e-10), problem_of(X, [1] * 4 + [0] * 3))
    assert coefficients(model, 7) == pytest.approx(np.array([4, 0, 0, 0, -2, -2, 0]) / 9)
    expected = {"n_support": 3, "margin": 3 / 2**0.5, "bias": 1 / 3, "objective": -4 / 9}
    assert facts(model) == pytest.approx(expected)
