"""What every model promises to the plots."""

from itertools import combinations

import numpy as np
import pytest

from kvis.core.arrays import grid_points
from kvis.core.errors import KvisError
from kvis.data.presets import Recipe
from kvis.kernels import Linear
from kvis.models import MODELS
from kvis.models.baselines.base import Shares
from kvis.models.nets.wide import Wide
from kvis.models.svm.settings import SvmSettings
from kvis.tasks import TASKS
from tests.models.training import fitted

CLASSIFICATION = TASKS["classify"]
DATA = Recipe("three-classes", 60).generate()
X, Y = DATA.X * (10, 3e4) + (40, 9e4), 2 * DATA.y  # classes 1 and 3 have no points


@pytest.fixture(
    scope="module", params=[m for m in MODELS if "points" in m.takes], ids=lambda m: m.name
)
def model(request):
    return fitted(request.param.for_drawing(), X, Y, "standard")


def test_it_learns_in_the_units_and_classes_of_the_data(model):
    assert model.model.labels.tolist() == [0, 2, 4]
    assert CLASSIFICATION.evaluate(model, X, Y).metric > 0.95


def test_unknown_classes_are_errors_without_a_loss(model):
    score = CLASSIFICATION.evaluate(model, X, Y + 1)
    assert (score.metric, score.loss) == (0, None)


def test_the_field_equals_the_scores_of_its_nodes(model):
    xs, ys = np.linspace(10, 70, 13), np.linspace(2e4, 15e4, 9)
    expected = model.scores(grid_points(xs, ys))
    np.testing.assert_allclose(model.grid_scores(xs, ys), expected, atol=1e-9)


def test_each_pair_has_a_plane_in_its_feature_space(model):
    if isinstance(model.model, Shares):
        with pytest.raises(KvisError, match="no feature space"):
            model.space(0, 2)
        return
    for first, second in combinations([0, 2, 4], 2):
        space = model.space(first, second)
        f = space.f(X)
        np.testing.assert_allclose(f, model.model.between(model.scores(X), first, second))
        assert f[first == Y].mean() < 0 < f[second == Y].mean()
        # The shortest w that gives these values of f has the length that the model states.
        centring = np.eye(len(X)) - 1 / len(X)
        if terms := model.model.expansion(first, second):  # its Σc need not be 0, so b is not free
            centring, f = np.eye(len(X)), f + terms.bias
        inverse = np.linalg.pinv(centring @ space.inner(X, X) @ centring, 1e-13, hermitian=True)
        shortest = np.sqrt((centring @ f) @ inverse @ (centring @ f))
        if isinstance(model.model, Wide):  # it has more features than there are points here
            assert shortest < space.norm
        else:
            assert shortest == pytest.approx(space.norm, 1e-3)


def test_the_regions_are_those_of_the_vote():
    points = np.array([(0, 0), (1, 0), (4, 0), (4, 2), (0, 3), (2, 4)], dtype=float)
    model = fitted(SvmSettings(Linear(), C=100), points, [0, 0, 1, 1, 2, 2])
    xs, ys = np.linspace(-1, 5, 100), np.linspace(-1.013, 5, 100)  # no node on a boundary
    scores = model.grid_scores(xs, ys)
    winners, leads = model.model.decide(scores)
    votes = np.where(scores > 0, [[1], [2], [2]], [[0], [0], [1]])
    np.testing.assert_array_equal(winners, [np.bincount(cast).argmax() for cast in votes.T])
    np.testing.assert_array_equal(winners, model.predict(grid_points(xs, ys)))
    np.testing.assert_array_equal(leads < 0, (np.sort(votes, axis=0).T == [0, 1, 2]).all(axis=1))
