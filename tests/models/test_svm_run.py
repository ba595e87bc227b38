import math
import tracemalloc
from dataclasses import replace
from time import perf_counter, process_time

import numpy as np
import pytest
from sklearn.metrics import hinge_loss

from kvis.core.arrays import SavedArrays, grid_points
from kvis.core.errors import KvisError
from kvis.data.scaling import Scaler
from kvis.kernels import Formula, Gaussian, Linear, Polynomial, Sigmoid
from kvis.models.fitted import Fitted
from kvis.models.svm import run as svm_run
from kvis.models.svm.settings import SvmSettings
from kvis.tasks import TASKS
from tests.models.training import accuracy, facts, finished, preset, problem_of, trained

XOR = problem_of([(100, 100), (-100, -100), (100, -100), (-100, 100)], [0, 0, 1, 1])


@pytest.fixture(scope="module", autouse=True)
def _compiled():
    trained(SvmSettings(), XOR)


@pytest.mark.parametrize("count", [200, 3000])
def test_each_step_is_one_iteration_that_lowers_the_objective(count):
    run, objectives = SvmSettings().start(preset("moons", count)), []
    for step in range(20):
        run.advance(step, math.inf)
        assert run.steps == step
        objectives.append(run.freeze().objective)
    assert objectives[0] == 0
    assert (np.diff(objectives) < 0).all()


def test_a_warm_start_needs_few_iterations():
    problem, settings = preset("moons", 1000), SvmSettings(Gaussian(1.0))
    run = finished(settings.start(problem))
    cold, X = run.steps, problem.X.copy()
    assert run.carry_on(problem, settings)
    assert finished(run).steps == 0
    X[run.freeze().support[0]] += 0.01
    assert run.carry_on(replace(problem, X=X), settings)
    assert 0 < finished(run).steps < cold / 2


def test_the_cache_bounds_the_memory(monkeypatch):
    monkeypatch.setattr(svm_run, "CACHE_BYTES", 2 << 20)
    problem = preset("three-classes", 4500)  # each pair's Gram matrix would take 72 MB
    tracemalloc.start()
    try:
        assert finished(SvmSettings().start(problem)).converged
        assert tracemalloc.get_traced_memory()[1] < 5 << 20
    finally:
        tracemalloc.stop()


def test_a_hopeless_fit_stops_at_its_deadline():
    random = np.random.default_rng(0)
    problem = problem_of(random.normal(size=(1000, 2)), random.integers(2, size=1000))
    run = SvmSettings(Polynomial(1.0, 1.0, 5), C=1e6).start(problem)
    started = process_time()
    run.advance(2**62, perf_counter() + 0.05)
    assert process_time() - started < 0.5
    assert run.steps > 0
    assert not run.finished
    assert np.isfinite(run.freeze().scores(problem.X)).all()


def test_catching_up_with_a_new_kernel_stops_at_its_deadline():
    problem = preset("spirals", 1000)
    run = finished(SvmSettings(Gaussian(1.0)).start(problem))
    assert run.carry_on(problem, SvmSettings(Gaussian(1.1)))
    run.advance(2**62, deadline=0)
    assert not run.ready
    assert finished(run).converged


def test_the_iteration_cap_ends_a_fit_with_a_warning():
    run = finished(SvmSettings(max_iter=5).start(preset("three-classes")))
    assert (run.iterations, run.converged) == ([5, 5, 5], False)
    assert "did not converge in 5 iterations" in run.warnings[0]


def test_a_weight_for_an_unknown_class_is_refused():
    with pytest.raises(KvisError, match="'Z', but the classes are A, B"):
        SvmSettings(class_weight=(("Z", 2),)).start(XOR)


def test_the_loss_is_the_hinge_loss():
    problem = preset("moons", 1500)
    model = trained(SvmSettings(), problem)
    fitted = Fitted(model, Scaler.fit("none", problem.X))
    score = TASKS["classify"].evaluate(fitted, problem.X, problem.y)
    assert score.loss == pytest.approx(hinge_loss(problem.y, model.scores(problem.X)[0]))
    assert score.metric == accuracy(model, problem)


@pytest.mark.parametrize("far", [99999, 1e7, 1e9, 1e12])
@pytest.mark.parametrize("y", [[0, 1], [0, 0, 1, 1]])
def test_huge_coordinates_give_a_right_fit_or_advice_to_scale(far, y):
    problem = problem_of([(1 + i, far) for i in range(len(y))], y)
    started = process_time()
    run = finished(SvmSettings(Polynomial(0.5, degree=2)).start(problem))
    assert process_time() - started < 2
    if run.converged:
        assert accuracy(run.freeze(), problem) == 1
    else:
        assert "Scale the data" in run.warnings[0]


def test_xor_at_degree_ten_is_finite_and_right():
    model = trained(SvmSettings(Polynomial(1.0, 1.0, 10)), XOR)
    assert model.scores(XOR.X)[0] == pytest.approx([-1, -1, 1, 1], abs=1e-3)
    field = model.grid_scores(np.array([-100.0, 100]), np.array([-100.0, 100]))
    assert field[0] == pytest.approx([-1, 1, 1, -1], abs=1e-3)


@pytest.mark.parametrize(("rows", "middle"), [(256, 0), (3, 0), (201, 1e9)])
@pytest.mark.parametrize("gamma", [1e-4, 0.05, 1, 9, 100])
def test_an_interpolated_field_equals_the_plain_sum(gamma, rows, middle):
    problem = preset("three-classes", 60)
    model = trained(SvmSettings(Gaussian(gamma)), replace(problem, X=problem.X + middle))
    xs, ys = middle + np.linspace(-3, 2.5, 255), middle + np.linspace(2, -1, rows)
    expected = model.scores(grid_points(xs, ys))
    np.testing.assert_allclose(model.grid_scores(xs, ys), expected, rtol=0, atol=1e-12, strict=True)


@pytest.mark.parametrize("place", [0.3, 1e15])
def test_a_grid_with_no_width_has_a_field(place):
    model, xs = trained(SvmSettings(Gaussian(1e-3)), preset("moons")), np.full(64, place)
    np.testing.assert_allclose(model.grid_scores(xs, xs), model.scores(grid_points(xs, xs)))


def test_a_field_that_fades_to_zero_keeps_its_sign():
    model = trained(SvmSettings(Gaussian(1.0)), problem_of([(-1, 0), (1, 0)], [0, 1]))
    xs = np.linspace(-7, 7, 256)
    assert model.biases[0] == 0
    assert (np.sign(model.grid_scores(xs, xs)[0]) == np.sign(grid_points(xs, xs)[:, 0])).all()


def test_an_overflow_is_named():
    with pytest.raises(KvisError, match="kernel overflows"):
        trained(SvmSettings(Polynomial(1.0, 1.0, 100)), XOR)
    model = Fitted(trained(SvmSettings(Polynomial(1.0, 1.0, 10)), XOR), Scaler.fit("none", XOR.X))
    far, space = np.full((1, 2), 1e90), model.space(0, 1)
    for look in model.scores, space.f, lambda X: space.inner(X, X):
        with pytest.raises(KvisError, match="overflow"):
            look(far)


def test_an_indefinite_kernel_trains_and_has_no_margin():
    problem, kernel = problem_of([(1, 0), (2, 0), (3, 0)], [0, 1, 1]), Sigmoid(1.0)
    least = np.linalg.eigvalsh(kernel(problem.X[:2], problem.X[:2]))[0]
    assert least == pytest.approx(-0.0909, abs=1e-4)
    run = finished(SvmSettings(kernel).start(problem))
    assert run.converged
    assert run.freeze().objective < 0
    assert facts(run.freeze())["margin"] is None
    assert not run.freeze().space(0, 1).definite


@pytest.mark.parametrize("C", [1, 1e6])
@pytest.mark.parametrize("kernel", [Linear(), Gaussian(1.0), Polynomial(1.0, 1.0)], ids=repr)
@pytest.mark.parametrize("places", [[(0.3, 0.7)], [(0.3, 0.7), (1.1, -2.3), (0.1, 0.2)]])
def test_the_same_points_in_both_classes_have_no_plane(places, kernel, C):
    problem = problem_of(places * 2, np.repeat([0, 1], len(places)))
    model = trained(SvmSettings(kernel, C), problem)
    assert facts(model)["margin"] is None
    assert model.space(0, 1).norm == 0
    assert model.scores(problem.X) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("count", [60, 3000])
def test_a_step_names_the_pair_that_it_moved(count):
    problem, before = preset("moons", count), np.zeros(count + 100)
    run = SvmSettings().start(replace(problem, keys=problem.keys + 100))
    run.advance(0, math.inf)
    assert not len(run.freeze().moved(0, 1))
    for step in range(1, 15):
        run.advance(step, math.inf)
        model, after = run.freeze(), np.zeros_like(before)
        after[model.support_keys] = model.coefficients[0]
        assert sorted(model.moved(0, 1)) == np.flatnonzero(after != before).tolist()
        before = after
    assert not len(finished(run).freeze().moved(0, 1))


def test_a_formula_that_passed_mercers_test_starts_warm_and_thaws_with_its_margin():
    settings, problem = SvmSettings(Formula("sum(min(s, t))")), preset("moons")
    positive = replace(problem, X=problem.X + 5)
    run = finished(settings.start(positive))
    assert facts(settings.thaw(SavedArrays(run.freeze().arrays()), 2)) == facts(run.freeze())
    assert facts(run.freeze())["margin"] > 0
    assert run.carry_on(positive, settings)
    assert finished(run).steps == 0
    assert not run.carry_on(problem, settings)
