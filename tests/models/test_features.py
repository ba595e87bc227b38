import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC

from kvis.core.errors import KvisError
from kvis.features import MAPS
from kvis.kernels import Gaussian
from kvis.models.features import descent, mapped, run
from kvis.models.features.model import FeaturesSettings
from kvis.plots.projection import Projection
from tests.models.training import facts, finished, preset, problem_of, trained

SMALL = FeaturesSettings(n_components=41, gamma=1.0, C=10.0)
MOONS = preset("moons", 150)


def assert_is_the_linear_svm(model, problem, C):
    Z = model.map(problem.X)
    svc = SVC(kernel="linear", C=C, tol=1e-7, decision_function_shape="ovo").fit(Z, problem.y)
    sign = 1 if len(model.labels) == 2 else -1  # with more, SVC is positive for the earlier class
    expected = sign * svc.decision_function(Z).reshape(len(Z), -1).T
    np.testing.assert_allclose(model.scores(problem.X), expected, atol=0.01)
    dual = (svc.coef_**2).sum() / 2 - np.abs(svc.dual_coef_).sum()
    assert model.objective == pytest.approx(dual, rel=1e-4)


@pytest.mark.parametrize("seed", range(30))
def test_it_is_the_linear_svm_of_its_features(seed):
    random = np.random.default_rng(seed)
    count, inputs, classes = random.integers((20, 1, 2), (120, 6, 5))
    X = random.normal(size=(count, inputs))
    y = np.digitize(X[:, 0] + random.normal(0, 0.5, count), np.linspace(0, 1, classes - 1))
    C, gamma = 10 ** random.uniform((-6, -2), (1.5, 1))
    settings = FeaturesSettings(list(MAPS)[seed % 3], random.integers(1, 90), gamma, C)
    problem = problem_of(X, y, seed)
    fit = finished(settings.start(problem))
    assert (fit.converged, fit.warnings) == (True, ())
    assert_is_the_linear_svm(fit.freeze(), problem, C)


@pytest.mark.parametrize("map", MAPS)
def test_many_features_give_nearly_the_exact_machine(map):
    model = trained(FeaturesSettings(map, 4096, 1.0), MOONS)
    svc = SVC(gamma=1).fit(MOONS.X, MOONS.y)
    errors = model.scores(MOONS.X)[0] - svc.decision_function(MOONS.X)
    # f is a sum of terms c·k, and each k is off by about 1/√4096. Nyström has every point.
    expected = 0.002 if map == "nystrom" else np.linalg.norm(svc.dual_coef_) / 64
    assert np.sqrt((errors**2).mean()) < expected


@pytest.mark.parametrize("map", MAPS)
def test_edits_are_followed(map):
    settings, three = replace(SMALL, map=map), preset("three-classes", 150)
    fit = finished(settings.start(MOONS))
    before = fit.freeze().map(MOONS.X)
    relabelled = replace(MOONS, y=np.where(np.arange(150) % 20, MOONS.y, 1 - MOONS.y))
    assert fit.carry_on(relabelled, settings)
    np.testing.assert_array_equal(finished(fit).freeze().map(MOONS.X), before)
    for problem, changed in [
        (relabelled, settings),
        (replace(MOONS, X=MOONS.X[9:], y=MOONS.y[9:], keys=MOONS.keys[9:]), settings),
        (MOONS, replace(settings, C=0.1)),
        (three, replace(settings, gamma=5.0, n_components=20)),
        (replace(three, y=three.y.clip(min=1)), settings),
    ]:
        assert fit.carry_on(problem, changed)
        assert_is_the_linear_svm(finished(fit).freeze(), problem, changed.C)


def test_a_warm_start_outlives_edits_that_were_never_solved():
    fit = finished(SMALL.start(MOONS))
    solved = fit.freeze().weights
    assert fit.carry_on(MOONS, SMALL)
    assert fit.carry_on(MOONS, SMALL)
    fit.advance(0, math.inf)
    np.testing.assert_allclose(fit.freeze().weights, solved, atol=1e-9)


def test_features_that_do_not_fit_in_memory_are_mapped_again(monkeypatch):
    monkeypatch.setattr(mapped, "STORE_BYTES", 4 * 41 * 30)
    monkeypatch.setattr(descent, "WORKING_BYTES", 4 * 41 * 40)
    assert_is_the_linear_svm(trained(SMALL, MOONS), MOONS, SMALL.C)


def test_slices_do_not_change_the_result():
    fit = SMALL.start(MOONS)
    while not fit.finished:
        fit.advance(2**62, 0)
    np.testing.assert_array_equal(fit.freeze().weights, trained(SMALL, MOONS).weights)


def test_it_stops_at_a_step_and_says_when_it_gives_up(monkeypatch):
    monkeypatch.setattr(run, "MOST_ROUNDS", 2)
    fit = SMALL.start(MOONS)
    fit.advance(0, math.inf)
    assert (fit.ready, fit.steps, fit.freeze().weights.any()) == (True, 0, False)
    assert not finished(fit).converged
    assert "did not converge in 2 iterations" in fit.warnings[0]


def test_its_size_does_not_grow_with_the_points():
    sizes = {trained(SMALL, preset("moons", count)).nbytes for count in (50, 500)}
    assert sizes == {8 * (21 * 2 + 41 + 1)}  # V, w and b


@pytest.mark.parametrize("map", MAPS)
def test_the_lift_of_three_features_keeps_every_distance(map):
    model = trained(replace(SMALL, map=map, n_components=3), MOONS)
    lifted, Z = Projection.of(model.space(0, 1), MOONS.X[:40])(MOONS.X), model.map(MOONS.X)
    distances = (np.linalg.norm(P[:, None] - P, axis=2) for P in (lifted, Z))
    np.testing.assert_allclose(*distances, atol=1e-8)


def test_the_named_weights_give_f():
    model = trained(SMALL, MOONS)
    sources, targets, values = zip(*model.named_weights(("x", "y"), ("A", "B")), strict=True)
    assert (sources[0], sources[-1], set(targets)) == ("feature 1", "1", {"f: B against A"})
    f = model.map(MOONS.X) @ values[:-1] + values[-1]
    np.testing.assert_allclose(f, model.scores(MOONS.X)[0], atol=1e-12)


@pytest.mark.parametrize("map", MAPS)
@pytest.mark.parametrize("places", [[(1, 2)], [(1, 2), (0, 0)]])
def test_the_same_points_in_both_classes_give_no_plane(map, places):
    problem = problem_of(places * 2, np.repeat([0, 1], len(places)))
    fit = finished(replace(SMALL, map=map).start(problem))
    assert fit.converged
    assert (fit.freeze().space(0, 1).norm, facts(fit.freeze())["margin"]) == (0, None)


def test_overflow_is_named():
    with pytest.raises(KvisError, match="overflow"):
        trained(replace(SMALL, gamma=1e12), problem_of([(1e305, 0), (0, 1)], [0, 1]))


def test_past_its_deadline_a_nystrom_fit_maps_only_a_few_points_at_a_time(monkeypatch):
    rows, plain = [], Gaussian.__call__
    monkeypatch.setattr(Gaussian, "__call__", lambda k, A, B: rows.append(len(A)) or plain(k, A, B))
    problem, settings = preset("spirals", 2000), FeaturesSettings("nystrom", 1024, gamma=1.0)
    run, mapped = settings.start(problem), []
    for _ in "cold", "warm":
        while not run.finished:
            rows.clear()
            run.advance(2**62, deadline=0)
            mapped.append(sum(rows))
        assert run.carry_on(problem, settings)
    assert sum(mapped) == 2 * (1024 + 2000)
    assert max(mapped) < 300
