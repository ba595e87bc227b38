"""The Gaussian process and its evidence, against known values and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, WhiteKernel

from kvis.core.arrays import grid_points
from kvis.core.errors import KvisError
from kvis.core.steps import Cancelled, cancellable
from kvis.kernels import ExplicitMap, Gaussian, Laplacian, Linear
from kvis.models.evidence import with_greatest_evidence
from kvis.models.gp import GpSettings
from tests.models.training import facts, trained
from tests.models.values import SIX, edits, thawed, value_preset, values_of, wavy


def peer(settings, problem):
    kernel = settings.kernel
    shape = DotProduct(0, "fixed") if kernel == Linear() else RBF((2 * kernel.gamma) ** -0.5)
    gp = GaussianProcessRegressor(settings.amplitude * shape, alpha=settings.noise, optimizer=None)
    return gp.fit(problem.X, problem.y - problem.y.mean())


def test_six_points():
    def evidence(gamma):
        return facts(trained(GpSettings(Gaussian(gamma), 0.1, 1), SIX))["log_evidence"]

    model, places = trained(GpSettings(Gaussian(0.5), 0.1, 1), SIX), np.array([[2.5], [7]])
    assert model.scores(places)[0] == pytest.approx([0.539903, -0.095316], abs=1e-6)
    assert model.deviations(places) == pytest.approx([0.279690, 0.988338], abs=1e-6)
    assert evidence(0.5) == pytest.approx(-5.765502, abs=1e-6)
    in_log_gamma = (evidence(0.5 * np.exp(1e-5)) - evidence(0.5 * np.exp(-1e-5))) / 2e-5
    assert in_log_gamma == pytest.approx(-1.277612, abs=1e-6)


@examples(max_examples=15)
@given(
    st.sampled_from([Gaussian(0.2), Gaussian(3.0), Linear()]),
    st.sampled_from([2, 12, 220]),
    st.integers(1, 3),
    st.sampled_from([(1e-3, 1), (0.1, 9), (20, 0.5)]),
    st.integers(0, 99),
)
def test_it_agrees_with_scikit_learn_after_each_edit(kernel, count, features, variances, seed):
    settings, elsewhere = GpSettings(kernel, *variances), 2 * wavy(20, features, seed + 1).X
    for problem in edits(wavy(count, features, seed), seed):
        model, theirs = trained(settings, problem), peer(settings, problem)
        mean, deviations = theirs.predict(elsewhere, return_std=True)
        np.testing.assert_allclose(model.scores(elsewhere)[0], mean + problem.y.mean(), atol=1e-5)
        np.testing.assert_allclose(model.deviations(elsewhere), deviations, atol=1e-5)
        assert model.log_evidence == pytest.approx(theirs.log_marginal_likelihood_value_, 1e-7)


@pytest.mark.parametrize("kernel", [Gaussian(0.3), Gaussian(2.0), Laplacian(1.0)], ids=repr)
def test_the_fast_field_of_deviations_equals_that_of_its_nodes(kernel):
    model = trained(GpSettings(kernel, 0.01, 2), value_preset("saddle", 40))
    xs, ys = np.linspace(-2, 2.5, 150), np.linspace(-1, 1, 90)
    expected = model.deviations(grid_points(xs, ys))
    np.testing.assert_allclose(model.grid_deviations(xs, ys), expected, atol=1e-9)


def test_the_fast_deviations_along_a_line_are_scikit_learns():
    settings, problem = GpSettings.for_drawing(), value_preset("sine", 200)
    X = np.linspace(-3, 4, 500)[:, None]
    _, expected = peer(settings, problem).predict(X, return_std=True)
    np.testing.assert_allclose(trained(settings, problem).deviations(X), expected, atol=1e-8)


@pytest.mark.parametrize("count", [8, 200])
def test_samples_have_the_mean_and_covariance_of_prior_and_posterior(count):
    settings, problem = GpSettings(Gaussian(1.0), 0.3, 4), wavy(count, 1, 0)
    model, theirs = trained(settings, problem), peer(settings, problem)
    X = np.linspace(-4, 4, 60)[:, None]
    for of_prior, (mean, covariance) in (
        (False, theirs.predict(X, return_cov=True)),
        (True, (0, theirs.kernel_(X))),
    ):
        samples, sizes = model.samples(X, 5000, of_prior=of_prior), covariance.diagonal() ** 0.5
        assert (np.abs(samples.mean(axis=0) - problem.y.mean() - mean) < 0.06 * sizes).all()
        assert (np.abs(np.cov(samples.T) - covariance) < 0.08 * np.outer(sizes, sizes)).all()
        np.testing.assert_allclose(model.samples(X, 3, of_prior=of_prior), samples[:3])


def test_samples_follow_a_drag_smoothly():
    problem, X = value_preset("sine", 300), np.linspace(-3, 3, 400)[:, None]
    moved = replace(problem, X=problem.X + 0.01 * (problem.keys == 5)[:, None])
    first, second = (trained(GpSettings.for_drawing(), p).samples(X, 5) for p in (problem, moved))
    assert np.abs(first - second).max() < 0.05


def test_outside_a_formulas_domain_there_are_gaps():
    model = trained(GpSettings(ExplicitMap("sqrt(x)")), values_of([1, 2, 3], [1, 2, 2]))
    X = np.array([[-1.0], [0], [2]])
    for values in model.deviations(X), model.samples(X, 1)[0]:
        assert np.isnan(values).tolist() == [True, False, False]


def test_a_saved_model_has_its_deviations_again():
    problem = wavy(30, 2, 0)
    model = trained(GpSettings(), problem)
    again = thawed(GpSettings(), model, 2)
    np.testing.assert_allclose(again.deviations(problem.X), model.deviations(problem.X))
    assert facts(again) == facts(model)
    with pytest.raises(KvisError, match="the amplitude"):
        thawed(GpSettings(), model, 2, amplitude=np.array(0.0))


def test_the_defaults_follow_the_units_of_the_values():
    problem = wavy(40, 2, 0)
    small, large = (trained(GpSettings(), replace(problem, y=k * problem.y)) for k in (1, 1000))
    assert large.amplitude == pytest.approx(1e6 * problem.y.var(), rel=0.005)
    np.testing.assert_allclose(large.deviations(problem.X), 1000 * small.deviations(problem.X))
    assert GpSettings(noise=5, amplitude=7).suited_to(problem).noise == small.noise


@pytest.mark.parametrize("name", ["sine", "saddle"])
def test_the_greatest_evidence_is_the_one_that_scikit_learn_finds(name):
    problem = value_preset(name)
    kernel = ConstantKernel() * RBF() + WhiteKernel(0.1)
    theirs = GaussianProcessRegressor(kernel).fit(problem.X, problem.y - problem.y.mean())
    best = with_greatest_evidence(GpSettings(Gaussian(500.0), 10, 1e-3), problem)
    assert trained(best, problem).log_evidence == pytest.approx(
        theirs.log_marginal_likelihood_value_, abs=0.01
    )
    amplitude, length, noise = np.exp(theirs.kernel_.theta)
    expected = pytest.approx((amplitude, 0.5 / length**2, noise), rel=0.03)
    assert (best.amplitude, best.kernel.gamma, best.noise) == expected


def test_the_search_needs_no_gamma_and_can_be_cancelled():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 2))
    X -= X.mean(axis=0)
    problem = values_of(X, X @ (30, -30) + random.normal(0, 2, 200))
    best = with_greatest_evidence(GpSettings(Linear()), problem)
    assert (best.noise, best.amplitude) == pytest.approx((4, 900), rel=0.15)
    with cancellable(lambda: True), pytest.raises(Cancelled):
        with_greatest_evidence(best, problem)
    with pytest.raises(KvisError, match="all values are the same"):
        with_greatest_evidence(best, replace(problem, y=np.ones(200)))


@pytest.mark.parametrize(("features", "gamma"), [(1, 3.0), (2, 0.3)])
def test_a_run_carries_its_low_rank_factor_through_a_drag(features, gamma):
    """The point is a pivot, and goes far from all others, where the factor needs more rows."""
    settings, random = GpSettings(Gaussian(gamma), 0.01, 1.0), np.random.default_rng(0)
    X = random.uniform(-2, 2, (500, features))
    z, places = np.sin(2 * X[:, 0]), random.uniform(-3, 5, (30, features))
    run, pivots = settings.start(values_of(X, z)), []
    for step in range(12):
        X = np.vstack([X[:1] + 0.3, X[1:], X[1:2] / 2 if step % 4 == 0 else X[:0]])
        problem = values_of(X, z := np.resize(z, len(X)))
        assert run.carry_on(problem, settings)
        run.advance(10, np.inf)
        pivots.append(run._gram.low_rank.pivots)
        if step % 3 == 2:
            model, theirs = run.freeze(), peer(settings, problem)
            mean, deviation = theirs.predict(places, return_std=True)
            assert model.scores(places)[0] == pytest.approx(mean + z.mean(), abs=1e-6)
            assert model.deviations(places) == pytest.approx(deviation, abs=1e-5)
            assert model.log_evidence == pytest.approx(theirs.log_marginal_likelihood_value_)
    assert len(pivots[-1]) > len(pivots[0])
    assert pivots[-1][: len(pivots[0])].tolist() == pivots[0].tolist()
