"""Working sets for all machines at once, against scikit-learn, on problems made small."""

import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC, NuSVC

from kvis.core.errors import KvisError
from kvis.kernels import Gaussian, Laplacian, Linear, Sigmoid
from kvis.kernels.blocks import Blocks, SingleBlocks
from kvis.models.svm import run as svm_run
from kvis.models.svm.joint import method
from kvis.models.svm.separation import Inseparable
from kvis.models.svm.settings import SvmSettings
from tests.models import test_svm_agreement as agreement
from tests.models.oracle import KERNELS, assert_agrees_with_svc, clouds, gram
from tests.models.test_svm_types import TYPES, assert_agrees, edited, random_case
from tests.models.training import facts, finished, preset, problem_of, trained

SUITS_SEPARATE = svm_run.SvmRun._suits_separate_solvers
SIX = problem_of(*clouds(np.random.default_rng(0), 600, 20, 6))
SVM = SvmSettings(Gaussian(0.5), C=3, tol=1e-4)


@pytest.fixture(autouse=True)
def always_joint(monkeypatch):
    monkeypatch.setattr(svm_run.SvmRun, "_suits_separate_solvers", lambda _: False)


@pytest.fixture(params=["no rows are kept", "rows are replaced", "all rows are kept"])
def any_store(request, monkeypatch):
    sizes = {"no rows are kept": 1, "rows are replaced": 400_000, "all rows are kept": 1 << 24}
    monkeypatch.setattr(svm_run, "CACHE_BYTES", sizes[request.param])
    monkeypatch.setattr(method, "_FEWEST_ROWS", 64)


@pytest.fixture
def computed(monkeypatch):
    """The blocks of kernel values that have been asked for, as their rows and columns."""
    asked = []
    for kind in Blocks, SingleBlocks:

        def fill(blocks, rows, columns, out, fill=kind.fill):
            asked.append((rows, np.arange(len(blocks.diagonal))[columns]))
            fill(blocks, rows, columns, out)

        monkeypatch.setattr(kind, "fill", fill)
    return asked


def pair_scores(peer, problem):
    peer.set_params(gamma=0.5, tol=1e-6, decision_function_shape="ovo")
    return -peer.fit(problem.X, problem.y, problem.weights).decision_function(problem.X).T


@pytest.mark.usefixtures("any_store")
@pytest.mark.parametrize("kernel", KERNELS[:4], ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("kind", TYPES)
def test_each_machine_agrees_with_scikit_learn(kind, kernel):
    random = np.random.default_rng(TYPES.index(kind))
    problem, settings = random_case(kind, random, 400, 20, kernel)
    for weights in None, random.uniform(0.5, 2, 400):
        weighted = replace(problem, weights=weights)
        assert_agrees(trained(settings, weighted), weighted, settings)


@pytest.mark.usefixtures("any_store")
@pytest.mark.parametrize(
    ("change", "peer"),
    [
        ({}, SVC(C=3)),
        ({"class_weight": "balanced"}, SVC(C=3, class_weight="balanced")),
        ({"nu": 0.2}, NuSVC(nu=0.2)),
    ],
    ids=["c_svc", "balanced", "nu_svc"],
)
def test_many_classes_agree_with_scikit_learn(change, peer):
    model = trained(replace(SVM, **change), SIX)
    assert model.device == "cpu"
    np.testing.assert_allclose(model.scores(SIX.X), pair_scores(peer, SIX), atol=1e-3)


@pytest.mark.parametrize("tol", [1e-2, 1e-3, 1e-5, 1e-9])
@pytest.mark.parametrize(("C", "gamma"), [(1, 0.5), (1e4, 0.02)])
def test_the_conditions_hold_to_tol_in_double_precision(C, gamma, tol):
    """Single precision may add as much again, and no more."""
    problem = problem_of(*clouds(np.random.default_rng(0), 500, 5))
    model = trained(SvmSettings(Gaussian(gamma), C, tol=tol), problem)
    c, signs = agreement.coefficients(model, 500), 2 * problem.y - 1
    slopes = signs - gram(Gaussian(gamma), problem.X, problem.X) @ c
    rises, falls = c < np.maximum(C * signs, 0), c > np.minimum(C * signs, 0)
    assert slopes[rises].max() - slopes[falls].min() < 2 * tol


@pytest.mark.parametrize("kind", TYPES)
def test_overlapping_classes_are_solved_on_the_sets_own_gram_matrices(kind, monkeypatch, computed):
    monkeypatch.setattr(method, "_LARGE", 0)
    problem, settings = random_case(kind, np.random.default_rng(0), 1500, 3)
    settings = replace(settings, C=0.3, nu="off" if settings.nu == "off" else 0.6)
    model = trained(settings, problem)
    assert_agrees(model, problem, settings)
    assert any(np.array_equal(rows, columns) for rows, columns in computed)


@pytest.mark.parametrize("kind", TYPES)
def test_each_machine_follows_edits(kind):
    random = np.random.default_rng(TYPES.index(kind))
    problem, settings = random_case(kind, random, 90, 5)
    run = finished(settings.start(problem))
    for _ in range(20):
        problem, settings = edited(kind, random, problem, settings)
        assert run.carry_on(problem, settings)
        for _ in range(random.integers(4)):  # the next edit may come at any point
            run.advance(3, deadline=0)
        if random.random() < 0.7:
            assert finished(run).converged
            assert_agrees(run.freeze(), problem, settings)


@pytest.mark.usefixtures("any_store")
def test_many_classes_follow_edits():
    random = np.random.default_rng(0)
    problem, settings = problem_of(*clouds(random, 150, 3, 4)), replace(SVM, tol=1e-8)
    run = finished(settings.start(problem))
    for _ in range(20):
        problem, settings = agreement.edited(random, problem, settings)
        assert run.carry_on(problem, settings)
        assert_agrees_with_svc(finished(run).freeze(), problem, settings, problem.X)


def test_no_value_is_computed_twice_even_for_folds_or_another_c(computed):
    run = finished(replace(SVM, probability="on").start(SIX))
    assert run.carry_on(replace(SIX, X=SIX.X.copy()), replace(SVM, C=1))
    finished(run)
    counts = np.zeros((600, 600), int)
    for rows, columns in computed:
        counts[np.ix_(rows, columns)] += 1
    assert counts.max() == 1


def test_adding_a_point_that_is_no_support_vector_costs_its_one_row(computed):
    run = finished(SVM.start(SIX))
    row = np.setdiff1d(SIX.keys, run.freeze().support)[0]
    rows = np.append(SIX.keys, row)
    computed.clear()
    assert run.carry_on(replace(SIX, X=SIX.X[rows], y=SIX.y[rows], keys=np.arange(601)), SVM)
    assert finished(run).converged
    assert [(len(rows), len(columns)) for rows, columns in computed] == [(1, 601)]


@pytest.mark.slow
@pytest.mark.usefixtures("any_store")
@pytest.mark.parametrize("kind", TYPES)
def test_probabilities_are_those_of_the_separate_solvers(kind, monkeypatch):
    problem, settings = random_case(kind, np.random.default_rng(0), 200, 5)
    if kind.endswith("svc"):
        problem = problem_of(*clouds(np.random.default_rng(0), 200, 5, 3))
    settings = replace(settings, probability="on", nu="off" if settings.nu == "off" else 0.4)
    found = trained(settings, problem).arrays()
    monkeypatch.setattr(svm_run.SvmRun, "_suits_separate_solvers", lambda _: True)
    expected = trained(settings, problem).arrays()
    (name,) = expected.keys() & {"sigmoids", "laplace", "marks"}
    np.testing.assert_allclose(found[name], expected[name], atol=5e-3)


def test_a_hard_margin_is_found_or_shown_not_to_exist():
    problem, hard = preset("moons", 100), SvmSettings(Laplacian(1.0), math.inf, tol=1e-6)
    expected = SVC(kernel="precomputed", C=1e9, tol=1e-6)
    K = gram(hard.kernel, problem.X, problem.X)
    f = expected.fit(K, problem.y).decision_function(K)
    np.testing.assert_allclose(trained(hard, problem).scores(problem.X)[0], f, atol=1e-3)
    with pytest.raises(Inseparable):
        trained(replace(hard, kernel=Linear()), problem)


@pytest.mark.usefixtures("any_store")
def test_deadlines_change_nothing():
    run = SVM.start(SIX)
    while not run.finished:
        run.advance(2**62, 0)
    np.testing.assert_equal(run.freeze().arrays(), trained(SVM, SIX).arrays())


@pytest.mark.usefixtures("any_store")
def test_a_step_moves_one_pair_of_points_in_each_machine():
    run, objectives = SVM.start(SIX), []
    for step in range(8):
        run.advance(step, math.inf)
        model = run.freeze()
        assert (run.ready, set(run.iterations)) == (True, {step})
        assert len(model.moved(1, 4)) == 2 * (step > 0)
        objectives.append(model.objectives)
    assert (np.diff(objectives, axis=0) < 0).all()


def test_an_indefinite_kernel_ends_and_an_overflow_is_named():
    run = finished(SvmSettings(Sigmoid(1.0, -1.0)).start(problem := preset("moons")))
    assert run.converged
    assert facts(run.freeze())["margin"] is None
    with pytest.raises(KvisError, match="kernel overflows"):
        trained(SvmSettings(Linear()), replace(problem, X=problem.X * 1e140))


@pytest.mark.parametrize(
    ("rows", "columns", "classes", "kernel", "is_separate"),
    [
        (1000, 2, 2, Gaussian(1.0), True),
        (300, 20, 3, Linear(), True),
        (50_000, 2, 2, Gaussian(1.0), True),
        (50_000, 2, 10, Gaussian(1.0), True),
        (3000, 2, 100, Gaussian(1.0), False),
        (3000, 20, 2, Gaussian(1.0), False),
        (300, 784, 2, Gaussian(1.0), False),
    ],
)
def test_the_shape_chooses_the_method(rows, columns, classes, kernel, is_separate):
    X, y = np.random.default_rng(0).normal(size=(rows, columns)), np.arange(rows) % classes
    problem = replace(problem_of(X, y), classes=tuple(map(str, range(classes))))
    assert SUITS_SEPARATE(SvmSettings(kernel).start(problem)) == is_separate
