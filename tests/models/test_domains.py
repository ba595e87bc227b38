"""Typed formulas that have values on the training points, but not everywhere."""

from dataclasses import replace

import numpy as np
import pytest

from kvis.core.arrays import grid_points
from kvis.expressions.tree import FormulaError
from kvis.kernels import ExplicitMap, Formula, Polynomial
from kvis.kernels.base import KernelOverflow
from kvis.models.perceptron import PerceptronSettings
from kvis.models.svm.settings import SvmSettings
from tests.models.training import finished, fitted, preset

PROBLEM = preset("three-classes", 45)
X, Y = PROBLEM.X + 3, PROBLEM.y
KERNELS = ExplicitMap("sqrt(x1), x2"), Formula("sqrt(s1*t1) + s2*t2")


@pytest.fixture(params=[SvmSettings, PerceptronSettings])
def learner(request):
    return lambda kernel: request.param(kernel, max_iter=200)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_a_point_outside_the_domain_is_named(learner, kernel):
    model, points = fitted(learner(kernel), X, Y), np.array([(1.0, 1), (-4, 7)])
    space, [(_, _, text)] = model.space(0, 2), kernel.entries()
    for look in (
        *(model.predict, space.f, lambda A: space.inner(A, X), lambda A: space.inner(X, A)),
        lambda A: model.grid_scores(A[:, 0], A[1:, 1]),
    ):
        with pytest.raises(FormulaError, match=r"^A point is outside .* domain.*4, 7\)") as caught:
            look(points)
        assert text[caught.value.start : caught.value.end] in ("sqrt(x1)", "sqrt(s1*t1)")


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_a_picture_has_gaps_just_outside_the_domain(learner, kernel):
    model, xs, ys = fitted(learner(kernel), X, Y), np.linspace(-2, 5, 9), np.linspace(0, 5, 4)
    nodes, drawn = grid_points(xs, ys), model.with_gaps()
    outside, space = nodes[:, 0] < 0, drawn.space(0, 1)
    for scores in drawn.grid_scores(xs, ys), drawn.scores(nodes):
        np.testing.assert_allclose(scores[:, ~outside], model.scores(nodes[~outside]), atol=1e-9)
        np.testing.assert_array_equal(np.isnan(model.model.decide(scores)[1]), outside)
    for values in space.f(nodes), *space.inner(X, nodes):
        np.testing.assert_array_equal(np.isnan(values), outside)


def test_the_error_says_that_its_point_is_scaled():
    model = fitted(SvmSettings(ExplicitMap("log(x1 + 2), x2")), X, Y, "range")
    with pytest.raises(FormulaError, match="After scaling"):
        model.predict(np.array([(-50.0, 0)]))


def test_an_overflow_is_no_gap():
    model = fitted(SvmSettings(Polynomial(0.1, 1.0, 10), max_iter=50), X, Y).with_gaps()
    with pytest.raises(KernelOverflow):
        model.scores(np.full((1, 2), 1e90))


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_an_edit_that_leaves_the_domain_is_refused_and_the_run_goes_on(kernel):
    problem, settings = replace(PROBLEM, X=X), SvmSettings(kernel)
    run = finished(settings.start(problem))
    with pytest.raises(FormulaError, match="is not defined"):
        run.carry_on(replace(problem, X=X - 9 * np.eye(len(X), 1)), settings)
    assert run.carry_on(problem, settings)
    assert finished(run).steps == 0
