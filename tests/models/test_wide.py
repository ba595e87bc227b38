"""The wide network, against torch, its kernel's own gradient descent, and measured figures."""

from dataclasses import replace
from math import inf

import numpy as np
import pytest
from scipy import special

from kvis.core.arrays import SavedArrays, grid_points
from kvis.core.errors import KvisError
from kvis.data.presets import Recipe
from kvis.kernels.networks import Ntk
from kvis.models.nets.erf import erf
from kvis.models.nets.tangent import alignment
from kvis.models.nets.wide import WideSettings
from tests.models.training import facts, preset, problem_of, scripted, trained, values_problem

slow = pytest.mark.slow
SMALL = WideSettings(width=8, steps=12)
GRID = grid_points(*[np.linspace(-2, 2, 21)] * 2)
SINE = Recipe("sine", 20).generate()
PROBLEMS = {
    "two": preset("moons", 20),
    "three": preset("three-classes", 21),
    "values": values_problem(SINE.X, 300 + 40 * SINE.targets),
}


def closed_form(model, X):
    return model.now.limit(X, model.race.points) @ model.race.c


def rms(values):
    return np.sqrt(np.square(values).mean())


def test_erf_and_its_slope():
    z = np.r_[np.linspace(-9, 9, 4001), 1e200, -1e200]
    values, slopes = erf(z, with_slopes=True)
    np.testing.assert_allclose(values, special.erf(z), atol=3e-7)
    bell = 2 / np.pi**0.5 * np.exp(-np.square(z.clip(-20, 20)))
    np.testing.assert_allclose(slopes, bell, atol=2e-5)


@slow
@pytest.mark.parametrize(
    "settings",
    [SMALL, replace(SMALL, activation="relu", layers=2, laziness=0.02, learning_rate=0.5)],
    ids=["erf", "relu"],
)
@pytest.mark.parametrize("problem", PROBLEMS.values(), ids=PROBLEMS)
def test_torch_takes_the_same_steps(problem, settings):
    model, X = trained(settings, problem), GRID[:, : problem.X.shape[1]]
    theirs = scripted(settings, problem, settings.steps)(X)
    np.testing.assert_allclose(theirs, model.predict(model.scores(X)), rtol=1e-5)


@pytest.mark.parametrize("problem", PROBLEMS.values(), ids=PROBLEMS)
def test_its_plane_and_its_file(problem):
    model = trained(replace(SMALL, width=2, activation="erf", laziness=0.3), problem)
    X = np.random.default_rng(0).normal(size=(40, problem.X.shape[1]))
    space, centring = model.space(*[0, 1] * (problem.task == "classify")), np.eye(40) - 1 / 40
    inverse = np.linalg.pinv(centring @ space.inner(X, X) @ centring, 1e-13, hermitian=True)
    f = centring @ space.f(X)
    assert np.sqrt(f @ inverse @ f) == pytest.approx(space.norm, 1e-3)
    again = replace(SMALL, width=2, laziness=0.3).thaw(SavedArrays(model.arrays()), X.shape[1])
    assert np.array_equal(again.scores(X), model.scores(X))
    assert again.facts() == model.facts()


@pytest.mark.parametrize("laziness", [0.01, 100])
def test_the_closed_form_is_the_kernels_descent_at_the_rates_that_were_taken(laziness):
    problem = PROBLEMS["three"]
    run, time = WideSettings(32, laziness, activation="relu").start(problem), 0
    gram, y = Ntk()(problem.X, problem.X), 2 * np.eye(3)[problem.y] - 1
    c, rates = np.zeros_like(y), []
    for step in range(1, 31):
        run.advance(step, inf)
        race = run.freeze().race
        rates.append(step * race.rates[-1] - time)
        c, time = c + rates[-1] / len(y) * (y - gram @ c), time + rates[-1]
    np.testing.assert_allclose(race.c, c, atol=1e-10)
    assert (rates[-1] < rates[0] / 2) == (laziness < 1)


def test_a_lazy_network_follows_its_own_kernel_at_the_rate_of_its_diagonal():
    problem = PROBLEMS["two"]
    run = WideSettings(16, 1000, layers=2).start(problem)
    run.advance(0, inf)
    gram, y = run.freeze().network(0, 1).tangent(problem.X, problem.X), 2.0 * problem.y - 1
    run.advance(20, inf)
    left = np.linalg.matrix_power(np.eye(20) - gram / gram.trace(), 20) @ y
    np.testing.assert_allclose(run.freeze().space(0, 1).f(problem.X), y - left, atol=2e-3)


def test_pauses_change_nothing():
    run = SMALL.start(PROBLEMS["two"])
    while not run.finished:
        run.advance(2**62, 0)
        assert not run.ready or run.freeze().race.steps[-1] == run.steps
    np.testing.assert_equal(run.freeze().arrays(), trained(SMALL, PROBLEMS["two"]).arrays())


@slow
@pytest.mark.parametrize("activation", ["erf", "relu"])
@pytest.mark.parametrize("laziness", [1e-3, 1e-2, 1, 1e3])
def test_it_is_stable_on_any_data(activation, laziness):
    for problem in PROBLEMS["two"], PROBLEMS["three"]:
        for scale, width, layers, rate in (
            (1, 1, 1, "auto"),
            (1, 64, 4, "auto"),
            (1, 64, 1, 1000),
            (1e6, 16, 2, "auto"),
            (0, 16, 1, "auto"),
        ):
            scaled = replace(problem, X=problem.X * scale)
            model = trained(WideSettings(width, laziness, layers, activation, 60, rate), scaled)
            assert all(np.isfinite(array).all() for array in model.arrays().values())
            at_first = len(model.labels) / 4
            assert model.loss(model.scores(scaled.X), scaled.y) <= 1.25 * at_first
            assert (np.diff(model.race.predicted, axis=0) <= 1e-12).all()


@pytest.mark.parametrize(
    ("settings", "problem", "words"),
    [
        (SMALL, preset("moons", 1001), "at most 1,000 training points, not 1,001"),
        (WideSettings(4096, layers=2), PROBLEMS["two"], "Lower its width or its layers"),
        (SMALL, problem_of([[1e200], [-1e200]], [0, 1]), "overflow"),
    ],
)
def test_it_refuses_what_is_too_large(settings, problem, words):
    with pytest.raises(KvisError, match=words):
        trained(settings, problem)


def race_of(activation, width, seed):
    settings = WideSettings(width, activation=activation, learning_rate=0.5)
    model = trained(settings, preset("moons", 40, seed))
    assert model.race.rates[-1] == 0.5
    return model


def test_the_prediction_of_neural_tangents():
    found = closed_form(race_of("relu", 16, 0), np.array([(0, 0), (1, 0), (1, 1)]))
    np.testing.assert_allclose(found[:, 0], (0.3425, 0.1407, 1.3096), atol=1e-4)


@slow
@pytest.mark.parametrize(
    ("activation", "size", "most_gaps"),
    [("erf", 1.2, (0.48, 0.148, 0.08)), ("relu", 1.7, (0.62, 0.42, 0.2))],
)
def test_the_gap_closes_as_the_width_grows(activation, size, most_gaps):
    gaps, agreements, own = [], [], []
    for width in 64, 1024, 4096:
        models = [race_of(activation, width, seed) for seed in range(3)]
        F, predicted = np.array([m.outputs(GRID) for m in models]), closed_form(models[0], GRID)
        gaps.append(np.median([rms(one - predicted) for one in F]))
        agreements.append(np.median((F * predicted > 0).mean(axis=(1, 2))))
        own.append(np.median([facts(model)["kernel_gap"] for model in models]))
    assert rms(predicted) == pytest.approx(size, abs=0.05)
    assert (np.array(gaps) < most_gaps).all()
    assert gaps[0] > gaps[1] > gaps[2] > 0.005  # it is trained, and not drawn from the formula
    assert own[0] > own[1] > own[2] > 0
    assert activation == "relu" or (np.array(agreements) > (0.91, 0.986, 0.99)).all()


@slow
@pytest.mark.parametrize(
    ("laziness", "weights", "kernel", "aligned"),
    [(100, 0.002, 0.003, 0.216), (1, 0.13, 0.07, 0.229), (0.01, 3.5, 29, 0.297)],
)
def test_lazy_and_rich(laziness, weights, kernel, aligned):
    found = []
    for seed in range(3):
        problem = preset("xor", 100, seed)
        model = trained(WideSettings(256, laziness, activation="relu", steps=2000), problem)
        X, y = problem.X, 2.0 * problem.y - 1
        before, after = (
            one.network(0, 1).tangent(X, X) for one in (replace(model, now=model.start), model)
        )
        moved = np.linalg.norm(after - before) / np.linalg.norm(before)
        alignments = (alignment(gram, np.outer(y, y)) for gram in (before, after))
        found.append((facts(model)["weight_change"], moved, *alignments))
    medians = np.median(found, axis=0)
    assert np.abs(np.log2(medians[:2] / (weights, kernel))).max() < 1
    assert medians[2:] == pytest.approx((0.216, aligned), abs=0.02)


ANGLES = 2 * np.pi * np.arange(64) / 64
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
WAVES = np.sin(np.outer((1, 2, 3, 4, 8), ANGLES))


@slow
def test_low_frequencies_are_learned_first():
    y, halved = WAVES.sum(axis=0) / 5, []
    for seed in range(3):
        # Values are standardised, so this is α = 1 in their own units.
        settings = WideSettings(4096, 1 / y.std(), activation="relu", learning_rate=0.5)
        run, left = settings.start(values_problem(CIRCLE, y, seed)), []
        for step in range(160):
            run.advance(step, inf)
            left.append(WAVES[:4] @ (y - run.freeze().scores(CIRCLE)[0]) / (WAVES[:4] @ y))
        halved.append((np.array(left) <= 0.5).argmax(axis=0))
    assert np.median(halved, axis=0) == pytest.approx((3, 10, 127, 125), rel=0.1)
    race = run.freeze().race
    np.testing.assert_allclose(race.measured, race.predicted, atol=0.1)


@pytest.mark.parametrize(
    ("frequency", "value", "steps"),
    [(1, 0.5633, 2.1), (2, 0.1358, 9.9), (3, 0.01091, 127), (4, 0.01107, 125)],
)
def test_the_eigenvectors_on_a_circle_are_sines(frequency, value, steps):
    settings = WideSettings(64, activation="relu", steps=1, learning_rate=0.5)
    race = trained(settings, values_problem(CIRCLE, WAVES[frequency - 1])).race
    assert race.values == pytest.approx(value, rel=5e-4)
    assert race.halving_steps == pytest.approx(steps, rel=0.01)
