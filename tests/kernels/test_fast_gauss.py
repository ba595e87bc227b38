"""The fast Gauss transform, against plain sums."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from kvis.core.arrays import grid_points
from kvis.kernels import Gaussian, Laplacian, fast_gauss


def plain(gamma, centres, weights, X):
    return weights @ np.exp(-gamma * cdist(centres, X, "sqeuclidean"))


@pytest.mark.parametrize(
    ("gamma", "features", "shift"),
    [(1e-6, 2, 0), (0.1, 2, 0), (1, 2, 1e6), (4, 2, -3), (1, 1, 0), (1000, 1, 7)],
)
def test_sums_are_within_the_stated_error(gamma, features, shift):
    random = np.random.default_rng(0)
    centres, X = (random.normal(shift, spread, (3000, features)) for spread in (1, 1.5))
    weights = np.vstack([random.normal(size=3000), np.eye(1, 3000)])  # the second is one kernel row
    errors = fast_gauss.sums(gamma, centres, weights, X) - plain(gamma, centres, weights, X)
    assert (np.abs(errors).max(axis=1) < fast_gauss.ERROR * np.abs(weights).sum(axis=1)).all()


def test_outliers_and_equal_points_are_summed_too():
    random = np.random.default_rng(1)
    centres = np.vstack([random.normal(size=(2000, 2)), np.ones((600, 2)), [[300, -200]]])
    X, weights = np.vstack([centres + 0.1, [[1e300, 0], [-1e9, 1e9]]]), np.ones((1, len(centres)))
    found = fast_gauss.sums(1.0, centres, weights, X)
    np.testing.assert_allclose(found, plain(1, centres, weights, X), rtol=0, atol=1e-10)


def test_far_from_the_centres_a_sum_keeps_its_sign_and_its_digits():
    random = np.random.default_rng(2)
    centres, weights = random.normal(0, 0.5, (4500, 2)), random.normal(size=(2, 4500))
    xs, ys = np.linspace(-12, 12, 31), np.linspace(-9, 10, 23)
    X = grid_points(xs, ys)
    expected = plain(1, centres, weights, X)
    assert np.abs(expected).min() < 1e-60
    np.testing.assert_allclose(Gaussian(1.0).sums(centres, weights, X), expected, rtol=1e-3)
    on_grid = Gaussian(1.0).grid_sums(centres, weights, xs, ys)
    np.testing.assert_allclose(on_grid.reshape(2, -1), expected, rtol=1e-3)


def test_where_no_grid_would_do_the_sums_are_plain():
    X, weights = np.random.default_rng(3).normal(size=(1500, 3)), np.ones((1, 1500))
    assert Gaussian(1.0).has_fast_sums(X[:, :2])
    assert not Laplacian(1.0).has_fast_sums(X[:, :2])
    for gamma, points in (1.0, X), (1e6, X[:, :2]), (1000.0, X[:, :2]):
        assert not Gaussian(gamma).has_fast_sums(points)
        found = Gaussian(gamma).sums(points, weights, points)
        np.testing.assert_allclose(found, plain(gamma, points, weights, points), rtol=1e-7)
