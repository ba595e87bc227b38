"""Kernel ridge, against known values and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import pairwise_kernels

from kvis.core.errors import KvisError, without_options
from kvis.core.steps import finish
from kvis.kernels import Formula, Gaussian, Laplacian, Linear, Polynomial, Sigmoid
from kvis.models.cholesky import Gram
from kvis.models.gp import GpSettings
from kvis.models.logistic import LogisticSettings
from kvis.models.ridge import RidgeSettings
from tests.models.training import finished, preset, problem_of, trained
from tests.models.values import SIX, edits, value_preset, values_of, wavy

KERNELS = Gaussian(0.3), Gaussian(4.0), Laplacian(0.5), Linear(), Polynomial(0.5, 1.0, 3)


def gram(kernel, A, B):
    return pairwise_kernels(A, B, kernel.name, **{key: v for key, _, v in kernel.entries()})


def test_six_points():
    settings = RidgeSettings(Gaussian(0.5), 0.1)
    f = trained(settings, SIX).scores(np.array([[2.5], [7]]))[0]
    assert f == pytest.approx([0.539903, -0.095316], abs=1e-6)


def test_the_first_leave_one_out_residual_of_six_points():
    factor = finish(finish(Gram.of(Gaussian(0.5), SIX.X, 0.1)).factored(0.1))
    c, diagonal = factor.solve(SIX.y[:, None])[:, 0], factor.squares(np.eye(6))
    assert c[0] / diagonal[0] == pytest.approx(-0.307313, abs=1e-6)


@examples(max_examples=20)
@given(
    st.sampled_from(KERNELS),
    st.sampled_from([2, 9, 130, 260]),
    st.integers(1, 3),
    st.sampled_from([1e-4, 0.1, 30]),
    st.integers(0, 99),
)
def test_values_agree_with_scikit_learn_after_each_edit(kernel, count, features, penalty, seed):
    elsewhere = 1.5 * wavy(20, features, seed + 1).X
    for problem in edits(wavy(count, features, seed), seed):
        X, z = problem.X, problem.y
        model = trained(RidgeSettings(kernel, penalty), problem)
        theirs = KernelRidge(penalty, kernel="precomputed").fit(gram(kernel, X, X), z - z.mean())
        expected = theirs.predict(gram(kernel, elsewhere, X)) + z.mean()
        np.testing.assert_allclose(model.scores(elsewhere)[0], expected, atol=1e-5)


@pytest.mark.parametrize("name", ["moons", "three-classes"])
def test_classes_are_a_regression_on_one_hot_targets(name):
    problem = preset(name, 90)
    Z = np.eye(problem.y.max() + 1)[problem.y]
    theirs = KernelRidge(0.1, kernel="rbf", gamma=1).fit(problem.X, Z - Z.mean(axis=0))
    expected = theirs.predict(problem.X) + Z.mean(axis=0)
    model = trained(RidgeSettings.for_drawing(), problem)
    scores = model.scores(problem.X)
    np.testing.assert_allclose(scores.T, expected, atol=1e-8)
    assert model.loss(scores, problem.y) == pytest.approx(np.square(expected - Z).sum(1).mean())


@pytest.mark.parametrize(
    ("kernel", "features", "is_low_rank"),
    [(Gaussian(1.0), 1, True), (Gaussian(0.1), 2, True), (Laplacian(1.0), 2, False)],
)
def test_both_factors_solve_as_the_dense_matrix_does(kernel, features, is_low_rank):
    X, random = wavy(400, features, 0).X, np.random.default_rng(1)
    scales, B = random.uniform(0, 1, len(X)), random.normal(size=(len(X), 3))
    lazy = finish(Gram.of(kernel, X, 0.01))
    factor, K = finish(lazy.factored(0.01, scales)), gram(kernel, X, X)
    M = K * np.outer(scales, scales) + 0.01 * np.eye(len(X))
    expected = np.linalg.solve(M, B)
    assert (lazy.R is not None) == is_low_rank
    assert np.linalg.norm(factor.solve(B) - expected) < 1e-8 * np.linalg.norm(expected)
    assert factor.squares(B) == pytest.approx((B * expected).sum(axis=0), rel=1e-8)
    assert factor.log_determinant == pytest.approx(np.linalg.slogdet(M)[1], abs=1e-7)
    np.testing.assert_allclose(finish(lazy.times(B)), K @ B, atol=1e-9)


def test_a_tiny_penalty_interpolates():
    x = np.linspace(-2, 2, 300)
    model = trained(RidgeSettings(Gaussian(1.0), 1e-11), values_of(x, np.sin(2 * x)))
    np.testing.assert_allclose(model.scores(x[:, None])[0], np.sin(2 * x), atol=1e-5)


def test_equal_values_give_a_level_plane():
    model = trained(RidgeSettings(), values_of(range(3), [0.1] * 3))
    assert model.space().norm == 0
    assert model.scores(np.array([[9.0]])).item() == pytest.approx(0.1)


@pytest.mark.parametrize("kind", [GpSettings, LogisticSettings])
def test_too_many_points_are_refused_before_any_work(kind):
    many = problem_of(np.zeros((kind.most_points + 1, 1)), np.arange(kind.most_points + 1) % 2)
    with pytest.raises(KvisError, match=r"at most [\d,]+ training .*--model features") as refusal:
        kind().start(many)
    assert "Choose Random features, which" in without_options(str(refusal.value))


@pytest.mark.parametrize("kind", [RidgeSettings, GpSettings, LogisticSettings])
def test_a_kernel_without_a_feature_space_is_refused_before_any_work(kind):
    for kernel in Sigmoid(), Formula("-dist(s, t)"):
        with pytest.raises(KvisError, match="needs a feature space"):
            kind(kernel).start(preset("moons", 20))


def test_numbers_beyond_rounding_are_reported_with_a_remedy():
    problem = value_preset("saddle")
    with pytest.raises(KvisError, match=r"penalty is lost in the rounding.*Raise it"):
        trained(RidgeSettings(Linear(), 1e-12), replace(problem, X=1e6 * problem.X))
    with pytest.raises(KvisError, match="overflows"):
        trained(RidgeSettings(Polynomial(1.0, 1.0, 50)), replace(problem, X=1e6 * problem.X))


def test_a_fit_that_is_often_paused_gives_the_same_model():
    problem, settings = wavy(300, 3, 0), RidgeSettings(Laplacian(1.0))
    run, pauses = settings.start(problem), 0
    while not run.ready:
        run.advance(0, 0.0)
        pauses += 1
    assert pauses > 3
    assert (run.finished, run.steps, run.converged) == (True, 0, True)
    np.testing.assert_array_equal(run.freeze().c, finished(settings.start(problem)).freeze().c)
