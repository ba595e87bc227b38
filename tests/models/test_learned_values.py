"""The network and random features on values to predict."""

import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from kvis.core.arrays import grid_points
from kvis.core.errors import KvisError
from kvis.features import MAPS
from kvis.models.features.model import FeaturesSettings
from kvis.models.nets.model import MlpSettings
from tests.models.training import finished, scripted, trained
from tests.models.values import thawed, value_preset, values_of, wavy

PLACES = np.random.default_rng(1).uniform(-2, 2, (50, 2))
SMALL = MlpSettings(hidden=(6, 5), epochs=5)


@pytest.mark.parametrize("map", MAPS)
@pytest.mark.parametrize("width", [31, 200])  # fewer than the points, and more
def test_random_features_are_a_ridge_regression_on_them(map, width):
    problem, settings = wavy(110, 2, 0), FeaturesSettings(map, width, 0.7, penalty=0.05)
    model, mean = trained(settings, problem), problem.y.mean()
    peer = Ridge(0.05, fit_intercept=False).fit(model.map(problem.X), problem.y - mean)
    f = model.scores(PLACES)[0]
    assert f == pytest.approx(peer.predict(model.map(PLACES)) + mean, abs=1e-7)
    assert model.space().norm == pytest.approx(np.linalg.norm(peer.coef_))
    assert scripted(settings, problem)(PLACES) == pytest.approx(f, abs=1e-6)
    assert np.array_equal(thawed(settings, model, 2).scores(PLACES)[0], f)
    xs, ys = np.linspace(-2, 2, 7), np.linspace(-1, 3, 5)
    assert model.grid_scores(xs, ys) == pytest.approx(model.scores(grid_points(xs, ys)))


def test_with_every_point_as_a_landmark_they_are_kernel_ridge():
    problem = wavy(60, 2, 1)
    model, mean = trained(FeaturesSettings("nystrom", 60, 0.7), problem), problem.y.mean()
    peer = KernelRidge(kernel="rbf", gamma=0.7).fit(problem.X, problem.y - mean)
    assert model.scores(PLACES)[0] == pytest.approx(peer.predict(PLACES) + mean, abs=1e-3)


def test_too_many_features_are_refused_before_any_work():
    with pytest.raises(KvisError, match="2,000 points takes at most 33,554 features, not 40,000"):
        FeaturesSettings(n_components=40_000).start(wavy(2000, 2, 0))


def test_the_network_fits_a_sine_to_its_noise():
    problem = value_preset("sine")
    f = trained(MlpSettings(epochs=150), problem).scores(problem.X)[0]
    assert np.sqrt(np.square(f - problem.y).mean()) < 0.4 * problem.y.std()


def test_the_network_learns_the_same_in_any_unit():
    problem = wavy(40, 2, 0)
    f = trained(SMALL, problem).scores(PLACES)[0]
    other = trained(SMALL, replace(problem, y=1e60 * (problem.y + 1e6)))
    assert other.scores(PLACES)[0] / 1e60 - 1e6 == pytest.approx(f, abs=1e-4)
    assert np.array_equal(thawed(SMALL, other, 2).scores(PLACES), other.scores(PLACES))


@pytest.mark.slow
def test_the_networks_script_trains_the_same_network():
    problem = wavy(40, 2, 0)
    f = trained(SMALL, problem).scores(PLACES)[0]
    assert scripted(SMALL, problem, SMALL.epochs)(PLACES) == pytest.approx(f, abs=1e-4)


def test_a_saved_network_goes_on_from_its_weights():
    problem = wavy(40, 2, 0)
    model = trained(SMALL, problem)
    run = SMALL.resume(problem, "cpu", thawed(SMALL, model, 2), SMALL.epochs)
    assert run.freeze().scores(PLACES) == pytest.approx(model.scores(PLACES), abs=1e-5)
    later = finished(run).freeze()
    losses = [each.loss(each.scores(problem.X), problem.y) for each in (later, model)]
    assert losses[0] < losses[1]


def test_the_last_hidden_layer_is_the_space_of_the_networks_plane():
    model = trained(SMALL, wavy(40, 2, 0))
    space, centring = model.space(), np.eye(len(PLACES)) - 1 / len(PLACES)
    inverse = np.linalg.pinv(centring @ space.inner(PLACES, PLACES) @ centring, 1e-12, True)
    f = centring @ space.f(PLACES)
    assert math.sqrt(f @ inverse @ f) == pytest.approx(space.norm, rel=1e-4)


def test_equal_values_are_predicted():
    problem = values_of(range(5), [0.1] * 5)
    assert trained(FeaturesSettings(), problem).space().norm == 0
    assert trained(MlpSettings(epochs=80), problem).scores(problem.X) == pytest.approx(0.1, abs=0.1)
