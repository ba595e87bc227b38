from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import minimize

from kvis.models.probability import couple, fit_sigmoid, sigmoid


def test_a_known_sigmoid():
    f = np.array([-2, -1, -0.5, 0.2, -0.1, 0.5, 1, 2])
    assert fit_sigmoid(f, np.arange(8) >= 4) == pytest.approx((-1.087397, 0.017744), abs=1e-6)


def test_a_weight_counts_as_copies_of_its_point():
    random = np.random.default_rng(0)
    y, copies = random.random(40) < 0.3, random.integers(0, 4, 40)
    f = y + random.normal(size=40)
    repeated = fit_sigmoid(f.repeat(copies), y.repeat(copies))
    assert fit_sigmoid(f, y, copies.astype(float)) == pytest.approx(repeated)


@pytest.mark.parametrize("size", [1e-3, 1, 1e6, 1e200])
def test_separated_scores_of_any_size_get_the_softened_targets(size):
    y = np.arange(12) < 4
    f = np.where(y, size, -size)
    assert sigmoid(f[[0, -1]], *fit_sigmoid(f, y)) == pytest.approx([5 / 6, 1 / 10], abs=1e-3)


@pytest.mark.parametrize("score", [0.0, 1.0, -3.0])
def test_equal_scores_give_the_mean_target(score):
    y, f = np.arange(120_000) < 40_000, np.full(120_000, score)
    assert sigmoid(f[0], *fit_sigmoid(f, y)) == pytest.approx(1 / 3, abs=1e-4)


def test_a_known_coupling():
    p = couple(1 - np.array([[0.9], [0.4], [0.7]]))
    assert p.ravel() == pytest.approx([0.457233, 0.202129, 0.340638], abs=1e-6)


@pytest.mark.parametrize("count", [2, 3, 7, 30])
def test_pairs_that_agree_give_back_the_probabilities_they_came_from(count):
    p = np.random.default_rng(count).dirichlet(np.full(count, 2), 500).T
    later = np.array([p[j] / (p[i] + p[j]) for i, j in combinations(range(count), 2)])
    np.testing.assert_allclose(couple(later), p, atol=1e-12)


def test_pairs_that_disagree_give_the_least_squares_answer():
    later, pairs = np.random.default_rng(0).random(10), list(combinations(range(5), 2))

    def misfit(p):
        return sum((r * p[i] - (1 - r) * p[j]) ** 2 for r, (i, j) in zip(later, pairs, strict=True))

    total = {"type": "eq", "fun": lambda p: p.sum() - 1}
    best = minimize(misfit, np.full(5, 0.2), constraints=total, tol=1e-14).x
    np.testing.assert_allclose(couple(later[:, None]).ravel(), best, atol=1e-6)


def test_certain_pairs_and_gaps():
    p = couple(np.array([[0, 1, np.nan], [0, 0, 0.5], [0.5, 1, 0.5]]))
    np.testing.assert_allclose(p.T, [[1, 0, 0], [1 / 3] * 3, [np.nan] * 3], atol=1e-6)
