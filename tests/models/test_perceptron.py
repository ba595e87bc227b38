import math
from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.svm import SVC

from kvis.core.errors import KvisError
from kvis.kernels import Gaussian, Laplacian, Linear, Polynomial, Sigmoid
from kvis.models.perceptron import PerceptronSettings
from tests.models.training import accuracy, facts, finished, preset, problem_of, trained

KERNELS = Linear(), Polynomial(gamma=0.5, coef0=1), Gaussian(2.0), Laplacian(1.0), Sigmoid(0.3)


def plain_loop(K, y, order, cap):
    """The coefficients, and the points of its mistakes in turn."""
    c, mistakes = np.zeros(len(y)), []
    while True:
        before = len(mistakes)
        for i in order:
            if y[i] * (c @ K[:, i]) <= 0 and len(mistakes) < cap:
                c[i] += y[i]
                mistakes.append(i)
        if len(mistakes) == before:
            return c, mistakes


def gram(kernel, X):
    values = {key: value for key, _, value in kernel.entries()}
    bias = kernel.name not in ("rbf", "laplacian")
    return pairwise_kernels(X, metric=kernel.name, **values) + bias


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("name", ["moons", "three-classes"])
def test_it_makes_the_mistakes_of_a_plain_loop(kernel, name):
    problem = preset(name, 60, seed=4)
    run, seen = PerceptronSettings(kernel, max_iter=40).start(problem), []
    pairs = list(combinations(np.unique(problem.y), 2))
    assert not any(len(run.freeze().moved(*pair)) for pair in pairs)
    while not run.finished:
        run.advance(run.steps + 1, math.inf)
        seen += [(pair, key) for pair in pairs for key in run.freeze().moved(*pair)]
    model, K = run.freeze(), gram(kernel, problem.X)
    assert len(seen) == run.steps == facts(model)["n_mistakes"] == np.nansum(model.alphas())
    order = np.random.default_rng(4).random(60).argsort()
    for pair in pairs:
        own = [i for i in order if problem.y[i] in pair]
        c, mistakes = plain_loop(K, np.where(problem.y == pair[1], 1, -1), own, 40)
        assert [key for which, key in seen if which == pair] == mistakes
        np.testing.assert_allclose(model.between(model.scores(problem.X), *pair), c @ K, atol=1e-9)
        terms = model.expansion(*pair)
        assert dict(zip(terms.keys, terms.c, strict=True)) == {i: c[i] for i in mistakes}


@pytest.mark.parametrize("seed", range(8))
def test_novikoffs_bound_holds(seed):
    X = np.random.default_rng(seed).normal(size=(80, 2))
    X = X[np.abs(X[:, 0] * X[:, 1]) > 0.2]
    y = X[:, 0] * X[:, 1] > 0
    problem = problem_of(X, y, seed)
    run = finished(PerceptronSettings(Gaussian(1.0)).start(problem))
    assert (run.converged, run.warnings, accuracy(run.freeze(), problem)) == (True, (), 1)
    # Any w that separates the points without a bias gives a bound, (R‖w‖ / min y·f)², and R = 1.
    svc = SVC(C=1e6, gamma=1).fit(X, y)
    sums, c = svc.decision_function(X) - svc.intercept_, svc.dual_coef_[0]
    least = np.where(y, sums, -sums).min()
    assert least > 0
    assert run.steps <= c @ rbf_kernel(svc.support_vectors_, gamma=1) @ c / least**2


def test_its_plane_is_the_sum_of_its_mistakes_and_can_leave_the_origin():
    problem = problem_of([(1, 1), (2, 1), (3, 3), (4, 3)], [0, 0, 1, 1])
    model = trained(PerceptronSettings(Linear()), problem)
    *w, constant = (value for _, _, value in model.named_weights(("x", "y"), ("A", "B")))
    np.testing.assert_array_equal(problem.X @ w + constant > 0, problem.y)
    assert facts(model)["bias"] == -constant > 0
    assert model.space(0, 1).norm == pytest.approx(np.hypot(*w))
    assert (model.has_margins, model.objective) == (False, None)
    assert model.loss(model.scores(problem.X), problem.y) == 0
    assert model.loss(np.array([[2.0, -1, -4, 1]]), problem.y) == 1.5


def test_xor_stops_a_linear_one_at_its_cap():
    problem = problem_of([(1, 1), (-1, -1), (1, -1), (-1, 1)], [0, 0, 1, 1])
    settings = PerceptronSettings(Linear(), max_iter=25)
    run = finished(settings.start(problem))
    assert (run.converged, run.steps) == (False, 25)
    assert "after 25 mistakes: with this kernel the classes overlap" in run.warnings[0]
    assert not run.carry_on(problem, settings)


def test_overflow_is_named():
    with pytest.raises(KvisError, match="overflows"):
        trained(
            PerceptronSettings(Polynomial(1.0, degree=10)),
            problem_of([(1e40, 0), (0, 1e40)], [0, 1]),
        )
