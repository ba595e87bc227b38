"""k nearest neighbours and the random forest, against scikit-learn's own estimators."""

import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import brier_score_loss
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from kvis.core.arrays import grid_points
from kvis.core.errors import KvisError
from kvis.core.steps import Cancelled, cancellable
from kvis.models.baselines.forest import ForestSettings
from kvis.models.baselines.neighbours import NeighboursSettings
from tests.models.training import preset, problem_of, scripted, trained
from tests.models.values import thawed, values_of, wavy

KNN, FOREST = NeighboursSettings(4), ForestSettings(12, 2)
BOTH = pytest.mark.parametrize("settings", [KNN, FOREST], ids=["knn", "forest"])
PLACES = np.random.default_rng(1).uniform(-2, 2, (300, 2))


@BOTH
@pytest.mark.parametrize("name", ["moons", "three-classes"])
def test_classes_and_probabilities_are_scikit_learns(settings, name):
    problem = preset(name, 80, seed=3)
    problem = replace(problem, y=2 * problem.y)
    forest = RandomForestClassifier(12, min_samples_leaf=2, random_state=3)
    peer = (KNeighborsClassifier(4) if settings is KNN else forest).fit(problem.X, problem.y)
    model = thawed(settings, trained(settings, problem), 2)
    scores = model.scores(PLACES)
    assert pytest.approx(peer.predict_proba(PLACES), abs=1e-15) == model.probabilities(scores).T
    assert np.array_equal(model.predict(scores), peer.predict(PLACES))
    assert np.array_equal(model.predict(scores), scripted(settings, problem, 12)(PLACES))
    brier = brier_score_loss(problem.y, peer.predict_proba(problem.X), pos_label=2)
    assert model.loss(model.scores(problem.X), problem.y) == pytest.approx(brier)


@BOTH
def test_values_are_scikit_learns(settings):
    problem = wavy(80, 2, 0)
    forest = RandomForestRegressor(12, min_samples_leaf=2, random_state=0)
    peer = (KNeighborsRegressor(4) if settings is KNN else forest).fit(problem.X, problem.y)
    f = thawed(settings, trained(settings, problem), 2).scores(PLACES)[0]
    assert f == pytest.approx(peer.predict(PLACES), abs=1e-14)
    assert f == pytest.approx(scripted(settings, problem, 12)(PLACES), abs=1e-14)


def test_a_forests_field_is_its_nodes_scores_also_on_the_thresholds():
    X = np.random.default_rng(0).integers(-3, 4, (60, 2))
    model = trained(FOREST, problem_of(X, X.sum(axis=1) % 3))
    xs, ys = np.linspace(-4, 4, 17), np.linspace(-1, 2.5, 8)
    assert np.array_equal(model.grid_scores(xs, ys), model.scores(grid_points(xs, ys)))


def test_a_forest_grown_tree_by_tree_is_the_same_and_stops_at_the_deadline():
    problem = preset("moons", 60)
    run = FOREST.start(problem)
    for step in range(13):
        run.advance(step, math.inf)
        assert len(run.freeze().roots) == max(1, step)
    assert run.finished
    assert np.array_equal(run.freeze().scores(PLACES), trained(FOREST, problem).scores(PLACES))
    hurried = ForestSettings().start(problem)
    hurried.advance(100, 0)
    assert 0 < hurried.steps <= 10


@BOTH
def test_few_points_far_places_and_cancelling(settings):
    model = trained(settings, values_of([0, 1], [3, 3]))
    assert model.scores(np.array([[-1e300], [0.5]])).tolist() == [[3, 3]]
    with cancellable(lambda: True), pytest.raises(Cancelled):
        model.scores(PLACES[:, :1])


@pytest.mark.parametrize(
    ("settings", "shape", "message"),
    [
        (KNN, (100_001, 1), "at most 100,000 training points, not 100,001. Hold more"),
        (FOREST, (5001, 100), "100 features, a random forest takes at most 5,000 training"),
        (ForestSettings(1000), (25_000, 1), "room for at most 800 trees"),
    ],
)
def test_a_size_past_the_limits_is_refused_before_any_work(settings, shape, message):
    with pytest.raises(KvisError, match=message):
        settings.start(values_of(np.zeros(shape), np.zeros(shape[0])))


def test_a_forest_refuses_features_beyond_single_precision():
    with pytest.raises(KvisError, match="Scale the data"):
        FOREST.start(values_of([0, 1e39], [0, 1]))


@pytest.mark.parametrize(("column", "value"), [(0, 2), (0, -1), (1, 0), (2, 10**6), (2, -(10**6))])
def test_a_saved_forest_cannot_point_outside_itself_or_in_a_circle(column, value):
    model = trained(ForestSettings(2), preset("moons", 30))
    nodes = model.nodes.copy()
    nodes[0, column] = value
    with pytest.raises(KvisError, match="the trees"):
        thawed(FOREST, model, 2, nodes=nodes)
