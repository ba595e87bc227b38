"""The pictures and numbers of the models other than the C-SVM, and the field of probabilities."""

import contextlib
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.svm import NuSVC

from kvis.core.arrays import grid_points
from kvis.core.errors import KvisError
from kvis.core.palette import NO_CLASS, TONES
from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment, Preparation
from kvis.kernels import Formula, Gaussian
from kvis.models import MODELS
from kvis.models.fitted import NO_SPACE
from kvis.models.svm.settings import SvmSettings
from kvis.plots import PLOTS, items_of, plots_for
from kvis.plots.extent import Extent
from kvis.plots.input_space import draw_input_space
from kvis.plots.losses import draw_losses
from kvis.plots.marks import Map, Scene, UncertainMap
from kvis.plots.surface import draw_surface
from kvis.plots.theory.dual import Dual, nu_problem
from kvis.plots.theory.problems import draw_class_mathematics, logistic_problem, pair_terms
from kvis.plots.viewpoint import Viewpoint
from kvis.project.numbers import NUMBERS
from tests.plots.support import SIZE, assert_drawable, assert_finite, context_of, words_of

slow = pytest.mark.slow
SMALL = {"forest": {"n_estimators": "5"}, "mlp": {"epochs": "3"}, "svm": {"probability": "on"}}
PROBABILITY = Viewpoint(uncertainty="probability")


def experiment_of(name, preset="moons", count=40, **changes):
    kind = next(kind for kind in MODELS if kind.name == name)
    model = replace(kind.for_drawing().with_texts(SMALL.get(name, {}))[0], **changes)
    return Experiment(Recipe(preset, count, 0.3).generate(), model, Preparation(holdout=0.25))


@pytest.mark.parametrize(
    ("name", "preset"),
    [
        ("knn", "three-classes"),
        ("forest", "saddle"),
        *(
            pytest.param(name, preset, marks=slow)
            for name, presets in {
                "knn": "moons line sine saddle",
                "forest": "moons three-classes line sine",
                "logistic": "moons three-classes line",
                "ridge": "moons three-classes line",
                "rfm": "moons three-classes line sine saddle",
                "mlp": "sine saddle",
                "wide": "moons three-classes line sine saddle",
                "features": "sine saddle",
            }.items()
            for preset in presets.split()
        ),
    ],
)
def test_every_view_and_table_answers_or_says_why_not(name, preset):
    assert_every_view_answers(experiment_of(name, preset))


@slow
@pytest.mark.parametrize(
    ("solver", "preset", "components"),
    [("falkon", "three-classes", 1), ("eigenpro", "moons", "all"), ("falkon", "saddle", "all")],
)
def test_every_view_takes_a_large_ridge_model(solver, preset, components):
    changes = {"solver": solver, "components": components, "centres": 12, "passes": 2}
    assert_every_view_answers(experiment_of("ridge", preset, **changes))


def assert_every_view_answers(experiment):
    name, views = experiment.model.name, tuple(plot.name for plot in PLOTS)
    context = context_of(experiment, views=views, viewpoint=PROBABILITY, detail=0.3)
    form = experiment.data.form
    pictures = {plot.name: plot.draw(context) for plot in plots_for(form)}
    if form == "points":
        assert_drawable(pictures)
    for picture in pictures.values():
        for item in () if isinstance(picture, Map | Scene) else items_of(picture, SIZE):
            assert_finite(item)
    assert pictures["input"].hint == pictures["surface"].hint == ""
    hint = NO_SPACE if name in ("knn", "forest") else ""
    assert pictures["lift"].hint == pictures["gram"].hint == hint
    for numbers in (each for each in NUMBERS if form in each.takes):
        with contextlib.suppress(KvisError):
            assert numbers.rows(context, context.fitted)


def test_the_field_and_the_surface_show_the_logistic_function_of_f():
    extent = Extent(-3, 3, -2, 2)
    experiment = experiment_of("logistic").with_threshold(np.log(4))
    context = context_of(experiment, viewpoint=replace(PROBABILITY, extent=extent), detail=0.25)
    picture, scene = draw_input_space(context), draw_surface(context)

    def chance(X):
        return expit(context.fitted.scores(X)[0])

    p = chance(grid_points(*extent.grid(64, 64))).reshape(64, 64)
    classes, steps = np.divmod(picture.field.tones, TONES)
    assert np.array_equal(classes, p > 0.5)
    assert steps / (TONES - 1) == pytest.approx(np.abs(2 * p - 1), abs=0.51 / (TONES - 1))
    contours, boundary = (line.places[~np.isnan(line.places[:, 0])] for line in picture.lines)
    assert set(np.round(20 * chance(contours))) == {2, 5, 10, 15, 18}
    assert chance(boundary) == pytest.approx(0.8, abs=0.01)
    heights = scene.height_field.heights
    nodes = grid_points(*scene.height_field.field.extent.grid(*heights.shape))
    assert heights.ravel() == pytest.approx(chance(nodes), abs=1e-6)
    assert scene.points.places[:, 2] == pytest.approx(chance(context.data.X))
    assert scene.offset == pytest.approx(0.8)


def test_with_three_classes_the_height_is_the_highest_probability():
    context = context_of(experiment_of("svm", "three-classes"), viewpoint=PROBABILITY, detail=0.3)
    scene, p = draw_surface(context), context.fitted.model.probabilities(context.scores)
    assert scene.points.places[:, 2] == pytest.approx(p.max(axis=0))
    assert 1 / 3 <= scene.height_field.heights.min() < 0.5
    assert not scene.has_plane


def test_a_model_without_probabilities_offers_none_and_shows_f():
    context = context_of(experiment_of("ridge"), viewpoint=PROBABILITY, detail=0.2)
    assert not isinstance(draw_input_space(context), UncertainMap)
    assert draw_surface(context).caption == "height = f(x)"
    assert draw_losses(context).charts[-1].title.startswith("Squared error")


def test_there_is_no_probability_where_a_formula_has_no_value():
    experiment = experiment_of("logistic", kernel=Formula("sqrt(s1 + 4) * sqrt(t1 + 4)"))
    viewpoint = replace(PROBABILITY, extent=Extent(-6, 2, -2, 2))
    tones = draw_input_space(context_of(experiment, viewpoint=viewpoint, detail=0.1)).field.tones
    assert (tones[:, 0] == NO_CLASS * TONES).all()
    assert (tones[:, -1] < 2 * TONES).all()


def test_the_nu_problem_has_no_gap_at_scikit_learns_solution():
    experiment = replace(experiment_of("svm"), model=SvmSettings(Gaussian(1.0), tol=1e-9, nu=0.4))
    context, problem = context_of(experiment), experiment.problem()[0]
    _, gap, _ = nu_problem(Dual.of(context), 0.4, True)
    peer = NuSVC(nu=0.4, gamma=1, tol=1e-9).fit(problem.X, problem.y)
    c = peer.dual_coef_[0] * 0.4 * len(problem.y) / np.abs(peer.dual_coef_).sum()
    expected = -c @ Gaussian(1.0)(peer.support_vectors_, peer.support_vectors_) @ c / 2
    assert (gap.primal, gap.dual) == pytest.approx((expected, expected), rel=1e-5)
    assert any("divided by ρ" in word for word in words_of(draw_class_mathematics(context)))


@pytest.mark.parametrize("name", ["logistic", "ridge"])
def test_a_pair_among_three_classes_closes_its_gap(name):
    context = context_of(experiment_of(name, "three-classes"), viewpoint=Viewpoint(pair=(0, 2)))
    words = words_of(draw_class_mathematics(context))
    assert abs(float(words[words.index("Gap") + 1].replace("−", "-"))) < 1e-6
    assert float(words[words.index("PRIMAL") + 1]) > 0.1


def test_the_logistic_dual_has_no_value_outside_its_bounds():
    context = context_of(experiment_of("logistic"))
    terms = pair_terms(context, context.pair)
    cards, gap, _ = logistic_problem(10, replace(terms, c=-terms.c))
    assert (cards[1].value, gap) == (None, None)
