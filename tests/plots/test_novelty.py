"""The pictures of the one-class SVM, against scikit-learn and against geometry."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file
from sklearn.svm import OneClassSVM

from kvis.core.palette import NO_CLASS, TONES
from kvis.core.steps import finish
from kvis.data.dataset import Dataset
from kvis.engine.experiment import Experiment, Preparation
from kvis.engine.pin import Pin
from kvis.kernels import Gaussian, Linear, Polynomial, Sigmoid
from kvis.models.svm.settings import SvmSettings
from kvis.plots import PLOTS, plots_for
from kvis.plots.novelty.mathematics import objectives
from kvis.plots.novelty.points import Shares
from kvis.plots.novelty.ranking import OneClassDual
from kvis.project.numbers import NUMBERS
from kvis.studies.dependence import Dependence
from tests.engine.digits import digits
from tests.engine.support import preset
from tests.plots.support import assert_drawable, context_of

DRAW = {plot.name: plot.draw for plot in PLOTS}
ONE_CLASS = SvmSettings(Gaussian(1.0), nu=0.2, tol=1e-9)


@cache
def cloud(model=ONE_CLASS, holdout=0.0):
    return context_of(preset(model, "cloud", 60, holdout=holdout))


def unlabelled(X, model=ONE_CLASS, **preparation):
    names = [f"x{n}" for n in range(X.shape[1])]
    data = Dataset.of(X, [0] * len(X), ("points",), names, equal_axes=False)
    return context_of(Experiment(data.with_task("novelty"), model, Preparation(**preparation)))


def oracle_f(context, X):
    training = context.data.X[~context.held_out]
    return OneClassSVM(gamma=1, nu=0.2, tol=1e-9).fit(training).decision_function(X)


def test_the_tint_is_where_scikit_learn_says_inside():
    field = DRAW["input"](cloud()).field
    xs, ys = np.meshgrid(*field.extent.grid(*field.tones.shape[::-1]))
    f = oracle_f(cloud(), np.column_stack([xs.ravel(), ys.ravel()]))
    is_tinted, is_clear = field.tones.ravel() // TONES != NO_CLASS, np.abs(f) > 1e-3
    assert 0.05 < is_tinted.mean() < 0.5
    np.testing.assert_array_equal(is_tinted[is_clear], f[is_clear] > 0)


@pytest.mark.parametrize("nu", [0.02, 0.1, 0.35, 0.9])
def test_nu_lies_between_the_shares_that_are_crossed_and_ringed(nu):
    context = cloud(replace(ONE_CLASS, nu=nu, tol=1e-3))
    points, shares = DRAW["input"](context).points, Shares.of(context)
    assert points.wrong.mean() <= nu <= points.support.mean()
    assert (shares.outside, shares.support) == (points.wrong.mean(), points.support.mean())
    assert f"outside ≤ ν = {nu:.1%} ≤" in DRAW["input"](context).caption


def test_the_lift_has_the_origin_at_zero_and_the_points_in_the_unit_ball():
    context = cloud()
    scene, f = DRAW["lift"](context), oracle_f(context, context.data.X)
    norm = context.fitted.space().norm
    np.testing.assert_allclose((scene.points.places[:, 2] - scene.offset) * norm, f, atol=1e-5)
    assert np.linalg.norm(scene.points.places, axis=1).max() <= 1
    assert "unit ball" in [entry.text for entry in scene.legend]
    # Far from all points φ(x) is at right angles to all three axes.
    far = replace(context, data=context.data.added(np.array([[90.0, 90]]), 0))
    far = replace(far, held_out=np.arange(61) == 60)
    np.testing.assert_allclose(DRAW["lift"](far).points.places[-1], 0, atol=1e-9)


def test_the_lift_of_a_linear_kernel_only_turns_the_points_about_the_origin():
    X = np.random.default_rng(0).normal((3, 1, 2), 0.5, (30, 3))
    scene = DRAW["lift"](unlabelled(X, replace(ONE_CLASS, kernel=Linear())))
    places = scene.points.places
    np.testing.assert_allclose(places @ places.T, X @ X.T, atol=1e-7)
    assert "unit ball" not in [entry.text for entry in scene.legend]


def test_the_plane_of_heart_scale_lies_at_the_published_height(public_data):
    X = load_svmlight_file(public_data / "libsvm" / "heart_scale")[0].toarray()
    context = unlabelled(X, SvmSettings(Gaussian(1 / 13), nu=0.5, tol=1e-9))
    assert DRAW["lift"](context).offset == pytest.approx(0.663242, abs=1e-6)


def test_the_ranking_has_the_oddest_first_and_includes_the_held_out():
    context = cloud(holdout=0.25)
    columns, f = DRAW["ranking"](context).columns, oracle_f(context, context.data.X)
    assert columns["rank"].tolist() == [*range(1, 61)]
    np.testing.assert_allclose(columns["f(x)"], f[columns["point"] - 1], atol=1e-5)
    assert (np.diff(columns["oddness"]) <= 0).all()
    unseen = np.char.endswith(columns["side"], "held out")
    assert unseen.sum() == 15
    np.testing.assert_array_equal(columns["oddness"][unseen], -columns["f(x)"][unseen])


def test_an_outlier_that_its_own_term_lifts_to_the_boundary_is_still_the_oddest():
    X = np.random.default_rng(0).normal(size=(40, 30))
    X[7] += 3
    context = unlabelled(X, SvmSettings(nu=0.1, tol=1e-9))
    columns = DRAW["ranking"](context).columns
    assert (columns["point"][0], columns["f(x)"][0]) == (8, pytest.approx(0, abs=1e-6))
    theirs = OneClassSVM(nu=0.1, tol=1e-9).fit(X)
    own = theirs.dual_coef_[0, theirs.support_ == 7].item()
    assert columns["oddness"][0] == pytest.approx(own, abs=1e-5)


def test_the_chart_crosses_zero_at_the_share_outside():
    context = cloud()
    places = DRAW["shares"](context).charts[0].lines[-1].places
    assert places[places[:, 0] < 0, 1].max() == pytest.approx(100 * context.points.wrong.mean())


def test_the_primal_and_the_dual_meet_at_scikit_learns_objective():
    context = cloud()
    gap, X = objectives(OneClassDual.of(context)), context.data.X
    theirs = OneClassSVM(gamma=1, nu=0.2, tol=1e-9).fit(X)
    sums = theirs.score_samples(X[theirs.support_])
    assert [gap.primal, gap.dual] == pytest.approx([-theirs.dual_coef_[0] @ sums / 2] * 2, 1e-5)


ROUND = np.random.default_rng(0).normal(size=(24, 4))
AWKWARD = {
    "a line": lambda: unlabelled(ROUND[:, :1]),
    "a slice": lambda: unlabelled(ROUND, scale="standard", holdout=0.25),
    "equal points": lambda: unlabelled(np.ones((3, 2))),
    "one point": lambda: unlabelled(np.ones((1, 2))),
    "round the origin": lambda: unlabelled(ROUND[:, :2], replace(ONE_CLASS, kernel=Linear())),
    "cubic": lambda: cloud(replace(ONE_CLASS, kernel=Polynomial(gamma=1.0))),
    "indefinite": lambda: cloud(replace(ONE_CLASS, kernel=Sigmoid(gamma=1.0))),
    "all outside": lambda: cloud(replace(ONE_CLASS, nu=1.0)),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_every_picture_and_table_is_whole(name):
    context = AWKWARD[name]()
    if context.fitted:
        *_, finding = Dependence().run(context.for_studies)
        context = replace(context, findings={Dependence.name: finding})
    assert_drawable({plot.name: plot.draw(context) for plot in plots_for("unlabelled points")})
    left_out = {"Weights", "Linear weights", "Comparison"}  # of a linear model, and a pinned one
    left_out |= {"Component loadings"} if len(context.data.features) == 1 else set()
    for numbers in NUMBERS if context.fitted else ():
        if "unlabelled points" in numbers.takes and numbers.title not in left_out:
            header, *rows = numbers.rows(context, context.fitted)
            assert {len(row) for row in rows} == {len(header)}


def test_an_inverted_digit_leads_the_gallery_and_lies_under_the_plane():
    data = digits().data.take(slice(60))
    X = data.X.copy()
    X[17] = 255 - X[17]
    data = replace(data, X=X).with_task("novelty")
    context = context_of(Experiment(data, SvmSettings(nu=0.2)))
    gallery, scene = DRAW["gallery"](context), DRAW["lift"](context)
    assert gallery.rows[0] == 17
    assert gallery.describe(0).endswith("outside")
    heights = scene.points.places[:, 2]
    assert scene.points.ids[heights.argmin()] == 17
    np.testing.assert_array_equal(heights < scene.offset, scene.points.wrong)
    assert np.linalg.norm(scene.points.places, axis=1).max() <= 1


def test_a_model_of_other_points_claims_no_bound():
    context = replace(cloud(holdout=0.25), held_out=np.zeros(60, dtype=bool))
    assert Shares.of(context) is None
    assert "Press Train" in DRAW["shares"](context).hint


def test_a_pinned_classifier_takes_the_windows_nu_for_outliers():
    pin = finish(Pin(preset()).refitted(preset().with_task("novelty")))
    assert pin.experiment.model.nu == 0.1
