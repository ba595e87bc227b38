"""LIBSVM's five machines, against scikit-learn and against published figures."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes, load_svmlight_file
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

from kvis.core.arrays import SavedArrays
from kvis.core.errors import KvisError
from kvis.kernels import Gaussian, Linear, Sigmoid
from kvis.models.svm import run as svm_run
from kvis.models.svm.settings import SvmSettings
from tests.models.oracle import KERNELS, clouds, gram
from tests.models.training import (
    facts,
    finished,
    novelty_problem,
    preset,
    problem_of,
    stripes,
    trained,
    values_problem,
)

TYPES = "c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr"


def posed(kind, X, y):
    """For regression, `y` holds the values."""
    if kind == "one_class":
        return novelty_problem(X)
    return values_problem(X, y) if kind.endswith("svr") else problem_of(X, np.array(y) > 0)


def random_case(kind, random, count=60, features=2, kernel=KERNELS[2]):
    X = clouds(random, count, features)[0]
    y = np.sin(3 * X[:, 0]) + X[:, -1] + random.normal(0, 0.5, count)
    nu = "off" if kind in ("c_svc", "epsilon_svr") else random.uniform(0.1, 0.7)
    nu = random.uniform(0.65, 0.75) if kind == "nu_svc" else nu
    C, epsilon = 10 ** random.uniform(-1, 1), random.uniform(0, 0.4)
    settings = SvmSettings(kernel, C, tol=1e-4, epsilon=epsilon, nu=nu)
    return posed(kind, X, y - np.median(y)), settings


def oracle(problem, settings):
    is_nu, common = settings.nu != "off", {"kernel": "precomputed", "tol": 1e-6}
    if problem.task == "novelty":
        return OneClassSVM(nu=settings.nu, **common)
    if problem.task == "classify":
        return NuSVC(nu=settings.nu, **common) if is_nu else SVC(C=settings.C, **common)
    if is_nu:
        return NuSVR(C=settings.C, nu=settings.nu, **common)
    return SVR(C=settings.C, epsilon=settings.epsilon, **common)


def assert_agrees(model, problem, settings, atol=2e-3):
    K = gram(settings.kernel, problem.X, problem.X).astype(float)
    theirs = oracle(problem, settings).fit(K, problem.y, sample_weight=problem.weights)
    f = theirs.predict(K) if problem.task == "regress" else theirs.decision_function(K)
    expansion = model.expansion(*(0, 1) * (problem.task == "classify"))
    # SVC keeps its kernel values in single precision.
    atol *= max(1, np.abs(expansion.c).max(initial=0) / 10)
    ours = model.scores(problem.X)[0]
    np.testing.assert_allclose(ours + expansion.bias, f - theirs.intercept_, atol=atol)
    # Without a free support vector a whole range of b is optimal, and rounding picks LIBSVM's.
    weights = 1 if problem.weights is None else problem.weights[theirs.support_]
    shares = np.abs(theirs.dual_coef_[0]) / weights
    is_free = (shares > 1e-6 * shares.max(initial=0)) & (shares < 0.999 * shares.max(initial=0))
    if len(set(theirs.dual_coef_[0, is_free] > 0)) > (problem.task != "novelty"):
        assert expansion.bias == pytest.approx(-theirs.intercept_[0], abs=atol)


@pytest.mark.parametrize("kernel", KERNELS[:4], ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("kind", TYPES)
def test_a_cold_fit_agrees_with_scikit_learn(kind, kernel):
    for features in 2, 30:
        random = np.random.default_rng([features, TYPES.index(kind)])
        problem, settings = random_case(kind, random, random.integers(30, 120), features, kernel)
        assert_agrees(trained(settings, problem), problem, settings)
        weighted = replace(problem, weights=random.uniform(0.5, 2, len(problem.y)))
        assert_agrees(trained(settings, weighted), weighted, settings)


def edited(kind, random, problem, settings):
    X, y, keys = problem.X.copy(), problem.y.copy(), problem.keys
    rows = random.choice(len(y), random.choice([1, 1, 3, 12]), replace=False)
    fresh, other = random_case(kind, random, 20, X.shape[1], KERNELS[random.integers(1, 4)])
    edit = random.choice(["add", "add", "move", "target", "remove", "settings", "kernel"])
    if edit == "add":
        X, y = np.vstack([X, fresh.X[: len(rows)]]), np.append(y, fresh.y[: len(rows)])
        keys = np.append(keys, keys.max() + 1 + np.arange(len(rows)))
    elif edit == "move":
        X[rows] += random.normal(0, 0.5, X[rows].shape)
    elif edit == "target":
        y[rows] = fresh.y[: len(rows)]
    elif edit == "remove":
        X, y, keys = (np.delete(array, rows, axis=0) for array in (X, y, keys))
    elif edit == "kernel":
        settings = replace(settings, kernel=other.kernel)
    else:
        settings = replace(other, kernel=settings.kernel)
    if kind == "nu_svc":
        settings = replace(settings, nu=min(settings.nu, 1.95 * np.bincount(y).min() / len(y)))
    return replace(problem, X=X, y=y, keys=keys), settings


@pytest.mark.parametrize(
    "cache", [pytest.param(1, marks=pytest.mark.slow), 1 << 24], ids=["tiny cache", "ample cache"]
)
@pytest.mark.parametrize("kind", TYPES)
def test_a_fit_after_edits_agrees_with_scikit_learn(kind, cache, monkeypatch):
    monkeypatch.setattr(svm_run, "CACHE_BYTES", cache)
    random = np.random.default_rng([cache, TYPES.index(kind)])
    problem, settings = random_case(kind, random, 80)
    run = finished(settings.start(problem))
    for _ in range(25):
        problem, settings = edited(kind, random, problem, settings)
        assert run.carry_on(problem, settings)
        if random.random() < 0.3:  # as in a drag, the next edit may come before the solver ends
            run.advance(3, deadline=0)
        else:
            assert finished(run).converged
            assert_agrees(run.freeze(), problem, settings)


@pytest.mark.slow
@pytest.mark.parametrize("kind", TYPES)
@given(st.integers(0, 2**32), st.sampled_from(KERNELS[:4]), st.sampled_from([1, 2, 5, 30]))
def test_any_problem_agrees_with_scikit_learn_cold_and_after_edits(kind, seed, kernel, features):
    random = np.random.default_rng(seed)
    problem, settings = random_case(kind, random, random.integers(50, 100), features, kernel)
    run = settings.start(problem)
    for _ in range(4):
        # Where ν leaves no margin, LIBSVM divides by its own rounding errors.
        if not any("overlap too much" in warning for warning in finished(run).warnings):
            assert_agrees(run.freeze(), problem, settings)
        assert run.converged
        problem, settings = edited(kind, random, problem, settings)
        assert run.carry_on(problem, settings)


@pytest.mark.parametrize("kind", ["c_svc", "epsilon_svr"])
def test_nu_can_be_turned_on_and_off_in_one_run(kind):
    problem, settings = random_case(kind, np.random.default_rng(0))
    run = finished(settings.start(problem))
    for nu in 0.7, "off":
        assert run.carry_on(problem, replace(settings, nu=nu))
        assert_agrees(finished(run).freeze(), problem, replace(settings, nu=nu))
    assert not run.carry_on(novelty_problem(problem.X), settings)


@pytest.mark.slow
@pytest.mark.parametrize("kind", TYPES[1:])
def test_working_sets_agree_with_scikit_learn(kind):
    problem, settings = random_case(kind, np.random.default_rng(0), 2300)
    settings = replace(settings, C=0.3, tol=1e-5)
    assert_agrees(trained(settings, problem), problem, settings)


@pytest.mark.parametrize(
    ("kind", "objective", "bias", "counts", "more"),
    [
        ("c_svc", -100.87729, 0.424508, (132, 107), {}),
        ("nu_svc", 9.56363, 0.226564, (145, 125), {"equivalent_c": 0.465965}),
        ("one_class", 3366.935, 54.42572, (141, 130), {"distance": 0.663242}),
        ("epsilon_svr", -95.50997, 0.225342, (200, 145), {"epsilon": 0.1}),
        ("nu_svr", -107.40505, 0.332139, (154, 114), {"epsilon": 0.225923}),
    ],
)
def test_heart_scale_as_svm_train(public_data, kind, objective, bias, counts, more):
    X, y = load_svmlight_file(public_data / "libsvm" / "heart_scale")
    settings = SvmSettings(Gaussian("auto"), nu=0.5 if kind.startswith("nu") else "off")
    model = trained(settings, problem := posed(kind, X.toarray(), y))
    found, c = facts(model), np.abs(model.expansion(*(0, 1) * kind.endswith("svc")).c)
    assert found["objective"] == pytest.approx(objective, rel=1e-6)
    assert (found["n_support"], (c == c.max()).sum()) == counts
    assert {key: found[key] for key in ("bias", *more)} == pytest.approx(
        {"bias": bias} | more, abs=1e-5
    )
    if kind == "one_class":
        assert model.space().norm == pytest.approx(82.0602, abs=1e-4)
    if kind == "nu_svc":
        with pytest.raises(KvisError, match=r"ν = 0\.89 is infeasible.*largest.* 0\.888\.$"):
            replace(settings, nu=0.89).start(problem)


def test_six_points():
    problem = values_problem(range(6), [0, 0.8, 0.9, 0.1, -0.8, -1])
    model = trained(SvmSettings(Gaussian(0.5), C=10), problem)
    found = model.bias, *model.scores(np.array([[2.5], [7]]))[0]
    assert found == pytest.approx((0.085408, 0.510725, -0.173196), abs=1e-6)


def test_nu_svc_is_c_svc_at_its_equivalent_c():
    problem = preset("moons", 80)
    by_nu = trained(SvmSettings(Gaussian(1.0), nu=0.3), problem)
    by_c = trained(SvmSettings(Gaussian(1.0), facts(by_nu)["equivalent_c"]), problem)
    np.testing.assert_allclose(by_nu.scores(problem.X), by_c.scores(problem.X), atol=1e-7)


def test_nu_svc_of_three_classes_agrees_with_scikit_learn():
    problem = preset("three-classes", 90)
    theirs = NuSVC(nu=0.3, gamma=1, tol=1e-6, decision_function_shape="ovo")
    f = theirs.fit(problem.X, problem.y).decision_function(problem.X)
    ours = trained(SvmSettings(Gaussian(1.0), nu=0.3), problem)
    np.testing.assert_allclose(ours.scores(problem.X), -f.T, atol=1e-3)


def test_the_largest_nu_that_the_message_names_works():
    problem = problem_of(np.arange(10)[:, None], [0, 0, 1, 1, 1, 2, 2, 2, 2, 2])
    with pytest.raises(KvisError, match=r"class A is too small beside class C.* is 0\.571\.$"):
        SvmSettings(nu=0.6).start(problem)
    for nu in 0.571, 4 / 7:
        run = finished(SvmSettings(nu=nu).start(problem))
        assert run.converged
        assert np.isfinite(run.freeze().biases).all()


def test_a_nu_that_leaves_no_margin_is_explained():
    run = finished(SvmSettings(Linear(), nu=0.1).start(problem := preset("xor", 60)))
    assert "overlap too much for ν = 0.1" in run.warnings[0]
    assert not run.freeze().scores(problem.X).any()


@pytest.mark.parametrize("nu", [0.01, 0.1, 0.37, 0.9, 1])
@pytest.mark.parametrize("gamma", [0.1, 3.0, 300.0])
def test_nu_bounds_the_shares_of_outliers_and_support_vectors(gamma, nu):
    X = preset("moons", 100).X
    model = trained(SvmSettings(Gaussian(gamma), nu=nu), novelty_problem(X))
    assert (model.predict(model.scores(X)) < 0).mean() <= nu <= len(model.c) / 100


def test_free_support_vectors_touch_the_tube_and_bounded_ones_lie_outside():
    problem, settings = random_case("nu_svr", np.random.default_rng(0), 100)
    model = trained(settings, problem)
    c = np.zeros(100)
    c[model.support_keys] = model.c
    errors, is_bounded = problem.y - model.scores(problem.X)[0], np.abs(c) == settings.C
    is_free = (c != 0) & ~is_bounded
    assert is_free.any()
    np.testing.assert_allclose(errors[is_free], model.tube * np.sign(c[is_free]), atol=1e-8)
    assert (errors * np.sign(c))[is_bounded].min() > model.tube > np.abs(errors[c == 0]).max()
    assert is_bounded.mean() <= settings.nu <= (c != 0).mean()


@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e9)])
@pytest.mark.parametrize("kind", TYPES[3:])
def test_regression_does_not_depend_on_the_values_unit(kind, unit, offset):
    problem, settings = random_case(kind, np.random.default_rng(1))
    usual = trained(settings := replace(settings, tol=1e-3), problem)
    scaled = replace(settings, C=settings.C * unit, epsilon=settings.epsilon * unit)
    run = finished(scaled.start(replace(problem, y=problem.y * unit + offset)))
    assert run.converged
    f = (run.freeze().scores(problem.X) - offset) / unit
    np.testing.assert_allclose(f, usual.scores(problem.X), atol=1e-5)
    assert run.freeze().tube == pytest.approx(usual.tube * unit, rel=1e-5)


@pytest.mark.parametrize("nu", ["off", 0.5])
def test_equal_values_give_a_constant(nu):
    model = trained(SvmSettings(nu=nu), values_problem(range(7), [0.1] * 7))
    np.testing.assert_allclose(model.scores(np.array([[-3.0], [2.5]])), 0.1)


def test_suited_settings_learn_a_table_that_the_defaults_cannot():
    problem = values_problem(*load_diabetes(return_X_y=True))
    suited = SvmSettings().suited_to(problem)
    assert (suited.C, suited.epsilon) == (80, 8)
    assert "Try C=80 and epsilon=8." in finished(SvmSettings().start(problem)).warnings[0]
    run = finished(suited.start(problem))
    assert not run.warnings
    assert np.var(run.freeze().scores(problem.X)[0] - problem.y) < 0.45 * problem.y.var()


def test_regression_needs_a_finite_c():
    with pytest.raises(KvisError, match="finite C"):
        SvmSettings(C=np.inf).start(values_problem(range(3), range(3)))


@pytest.mark.parametrize("kind", TYPES[1:])
def test_each_step_moves_two_points_and_lowers_the_objective(kind):
    problem, settings = random_case(kind, np.random.default_rng(0))
    run, objectives = settings.start(problem), []
    for step in range(8):
        run.advance(step, np.inf)
        model = run.freeze()
        assert (run.steps, len(model.moved(*(0, 1) * (kind == "nu_svc")))) == (step, 2 * (step > 0))
        objectives.append(model.objective)
    assert (np.diff(objectives) < 0).all()


@pytest.mark.parametrize("kind", TYPES[1:])
def test_an_indefinite_kernel_ends(kind):
    problem, settings = random_case(kind, np.random.default_rng(0), kernel=Sigmoid(1.0, -1.0))
    run = finished(replace(settings, tol=1e-3).start(problem))
    assert run.converged
    assert np.isfinite(run.freeze().scores(problem.X)).all()


@pytest.mark.parametrize("probability", ["off", "on"])
@pytest.mark.parametrize("kind", TYPES)
def test_a_model_comes_back_from_its_arrays(kind, probability):
    problem, settings = random_case(kind, np.random.default_rng(0))
    model = trained(settings := replace(settings, probability=probability), problem)
    again = settings.thaw(SavedArrays(model.arrays()), 2)
    assert (type(again), again.facts()) == (type(model), model.facts())
    np.testing.assert_equal(again.arrays(), model.arrays())


@pytest.mark.parametrize("kind", ["nu_svc", "one_class"])
def test_images(kind, monkeypatch):
    monkeypatch.setattr(svm_run, "_SMALL_CELLS", 0)  # or so few would be solved in double precision
    images = stripes()
    task = "novelty" if kind == "one_class" else "classify"
    problem = replace(images, y=images.y % 2, task=task)
    settings = SvmSettings(Gaussian(0.05), nu=0.4, tol=1e-4)
    model = trained(settings, problem)
    assert_agrees(model, problem, settings)
    again = settings.thaw(SavedArrays(model.arrays()), 144)
    np.testing.assert_array_equal(again.scores(problem.X), model.scores(problem.X))
    if kind == "one_class":
        assert model.vectors.dtype == np.float32
        assert 0 < (model.predict(model.scores(problem.X)) < 0).mean() <= 0.4
