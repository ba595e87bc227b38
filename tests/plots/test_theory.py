"""The kernel lab's numbers, against worked examples and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from kvis.core.palette import LIGHT
from kvis.data.dataset import Dataset
from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment, Preparation
from kvis.engine.training import Training
from kvis.kernels import ExplicitMap, Formula, Gaussian, Linear, Polynomial, Sigmoid
from kvis.models.features.model import FeaturesSettings
from kvis.models.perceptron import PerceptronSettings
from kvis.models.ridge import RidgeSettings
from kvis.models.svm.settings import SvmSettings
from kvis.plots.extent import Graph
from kvis.plots.feature_space import draw_feature_space
from kvis.plots.geometry import scene_geometry
from kvis.plots.input_space import draw_input_space
from kvis.plots.marks import Line
from kvis.plots.surface import draw_bumps
from kvis.plots.theory.dual import Dual, draw_alphas, draw_mathematics
from kvis.plots.theory.gram import draw_gram, eigenfunctions
from kvis.plots.theory.maps import draw_maps
from kvis.plots.theory.probe import Terms, draw_probe
from kvis.plots.viewpoint import Viewpoint
from tests.engine.support import MLP, SVM, drawn, preset, survey
from tests.plots.support import SIZE, assert_drawable, context_of, pictures_of, words_of

HARD = SvmSettings(Linear(), C=np.inf)
EXACT = replace(SVM, tol=1e-9)
TEXTBOOK = [(1, 1), (2, 3), (4, 2), (3, 3.5), (0, -1), (-1, 0), (-2, -1)], [1] * 4 + [0] * 3


def on_a_line(model):
    data = Dataset.of([-2, -1.5, -0.5, 0.5, 1.5, 2], [0, 0, 1, 1, 0, 0], features=("x",))
    return Experiment(data, model)


def test_the_textbook_example_is_written_out_to_four_digits():
    context = context_of(drawn(*TEXTBOOK, HARD))
    text = " ".join(" ".join(words_of(draw_mathematics(context))).split())
    assert "w = (0.6667, 0.6667) ‖w‖ = 0.9428 margin 2/‖w‖ = 2.1213" in text
    assert "b = 0.3333 (a book that adds b has −0.3333)" in text
    assert "b⁺ = 1.333 b⁻ = −0.6667 (b⁺ + b⁻)/2 = 0.3333" in text
    assert "0.6667 x₁ + 0.6667 x₂ − 0.3333 = 0" in text
    assert text.count("0.444444") == 2
    table = draw_alphas(context)
    assert [table.text(row, "α") for row in range(4)] == ["0.4444", "0.2222", "0.2222", "0"]
    assert table.columns["role"].tolist() == ["on the margin"] * 3 + ["outside"] * 4


def test_a_gap_that_the_tolerance_leaves_is_explained_and_a_lower_one_closes_it():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(240, 20)), np.arange(240) % 12
    data = Dataset.of(X, y, tuple("abcdefghijkl"), [f"x{n}" for n in range(20)])

    def solved(**settings):
        context = context_of(Experiment(data, SvmSettings(Gaussian(0.05), C=100, **settings)))
        dual = Dual.of(context)
        return dual.gap / dual.primal, "tolerance" in draw_mathematics(context).caption

    assert solved() == (pytest.approx(0.03, abs=0.029), True)
    assert solved(tol=1e-8) == (pytest.approx(0, abs=1e-5), False)
    assert not solved(max_iter=5)[1]


def test_scaling_is_stated_and_w_and_b_come_in_the_original_units():
    X, y = np.array(TEXTBOOK[0]) * (10, 0.1) + (50, 0), TEXTBOOK[1]
    experiment = replace(drawn(X, y, HARD), preparation=Preparation(scale="standard"))
    scaler = StandardScaler().fit(X)
    svc = SVC(kernel="linear", C=1e9, tol=1e-9).fit(scaler.transform(X), y)
    origin, *units = svc.decision_function(scaler.transform([(0, 0), (1, 0), (0, 1)]))
    text = " ".join(" ".join(words_of(draw_mathematics(context_of(experiment)))).split())
    assert "(x − mean) / deviation" in text
    w = np.array(units) - origin
    assert f"Original units w = ({w[0]:.4g}, {w[1]:.4g}) b = {-origin:.4g}" in text


@given(
    seed=st.integers(0, 999),
    kernel=st.sampled_from([Linear(), Gaussian(1.0), Polynomial(1.0, 1.0, 2)]),
    C=st.sampled_from([0.1, 1, 30]),
    weights=st.sampled_from(["none", (("A", 3.0),)]),
)
def test_the_primal_lies_above_the_dual_until_they_meet(seed, kernel, C, weights):
    data = Recipe("moons", 20, 0.3, seed).generate()
    experiment = Experiment(data, SvmSettings(kernel, C, weights, tol=1e-9))
    training, duals = Training(experiment), []
    for step in (0, 1, 4, 10**9):
        training.advance(step, np.inf)
        duals.append(Dual.of(experiment.context(training.freeze())))
    assert all(dual.primal >= duals[-1].dual - 1e-7 for dual in duals)
    assert (np.diff([dual.dual for dual in duals]) >= -1e-9).all()
    last = duals[-1]
    assert last.primal == pytest.approx(last.dual, rel=1e-6)
    c = last.alpha * last.y
    assert last.dual == pytest.approx(last.alpha.sum() - c @ kernel(data.X, data.X) @ c / 2)
    assert (last.alpha[last.roles == "outside"] == 0).all()
    assert np.allclose(last.alpha[last.slack > 0], last.price[last.slack > 0])


def test_the_hard_primal_is_infinite_until_the_classes_are_apart():
    experiment = preset(replace(SVM, C=np.inf), "circles")
    training = Training(experiment)
    training.advance(1, np.inf)
    assert "∞" in words_of(draw_mathematics(experiment.context(training.freeze())))


@pytest.mark.parametrize("downwards", [False, True])
@pytest.mark.parametrize("title", ["point", "α", "slack ξ", "role"])
def test_the_table_sorts_whole_rows_of_the_chosen_pair(title, downwards):
    experiment = preset(EXACT, "three-classes", holdout=0.2)
    viewpoint = Viewpoint(pair=(1, 2), order=(title, downwards))
    table, data = draw_alphas(context_of(experiment, viewpoint=viewpoint)), experiment.data
    values, rows = table.columns[title].tolist(), table.columns["point"] - 1
    assert values == sorted(values, reverse=downwards)
    assert sorted(rows) == np.flatnonzero(~experiment.held_out & (data.y > 0)).tolist()
    svc = SVC(gamma=1, C=10, tol=1e-9).fit(data.X[rows], data.y[rows])
    reach = svc.decision_function(data.X[rows]) * table.columns["y"]
    assert table.columns["slack ξ"] == pytest.approx((1 - reach).clip(min=0), abs=1e-4)


def test_each_slack_runs_from_its_point_to_its_own_margin():
    experiment = preset(SvmSettings(Linear(), tol=1e-9), "moons", scale="standard")
    context = context_of(experiment)
    picture = draw_input_space(context)
    graph = Graph.of_map(SIZE, picture.extent, picture.equal_axes)
    slacks = picture.lines[-2:]
    for line, side in zip(slacks, (-1, 1), strict=True):
        assert context.fitted.scores(line.places[1::3]) == pytest.approx(side)
    assert sum(len(line.places) for line in slacks) / 3 >= (Dual.of(context).slack > 0).sum() > 5
    w = next(item for item in picture.notes[0](graph) if isinstance(item, Line))
    tail, head = context.fitted.scores(graph.to_places(w.places))[0]
    assert tail == pytest.approx(0, abs=1e-9)
    assert head > 0


@pytest.mark.parametrize(("model", "count"), [(SVM, 2), (PerceptronSettings.for_drawing(), 1)])
def test_a_step_lights_just_the_points_whose_alpha_it_changed(model, count):
    experiment = preset(model)
    training, before = Training(experiment), {}
    for step in range(1, 5):
        training.advance(step, np.inf)
        context = experiment.context(training.freeze())
        now = dict(zip(context.expansion.keys.tolist(), context.expansion.c, strict=True))
        changed = {key for key in now | before if now.get(key) != before.get(key)}
        assert set(draw_input_space(context).points.lit) == changed
        assert len(changed) == count
        before = now


def test_nothing_is_lit_once_the_solver_has_converged():
    assert not context_of(preset()).points.lit


def test_the_probe_lists_the_terms_of_f_the_largest_first():
    experiment = survey(replace(EXACT, kernel=Gaussian(0.3)))
    point, X = (45.0, 52_000.0, 1.0, 0.0), experiment.data.X
    context = context_of(experiment, viewpoint=Viewpoint(probe=point), views=("probe",))
    scale = StandardScaler().fit(X).transform
    svc = SVC(gamma=0.3, C=10, tol=1e-9).fit(scale(X), experiment.data.y)
    expected = svc.dual_coef_[0] * rbf_kernel(svc.support_vectors_, scale([point]), 0.3)[:, 0]
    terms, order = Terms.of(context), np.argsort(-np.abs(expected))
    assert terms.rows.tolist() == svc.support_[order].tolist()
    assert terms.values == pytest.approx(expected[order], abs=1e-4)
    assert f"{svc.decision_function(scale([point]))[0]:.4g}".replace("-", "−") in words_of(
        draw_probe(context)
    )
    assert draw_input_space(context).overlays
    assert not draw_input_space(replace(context, views=())).overlays


@pytest.mark.parametrize("count", [0, 1, None])
def test_the_bumps_add_up_from_nothing_to_f_plus_b(count):
    experiment = preset(EXACT)
    context = context_of(experiment, viewpoint=Viewpoint(bumps=count))
    scene, X = draw_bumps(context), experiment.data.X
    svc = SVC(gamma=1, C=10, tol=1e-9).fit(X, experiment.data.y)
    if count is None:
        expected = svc.decision_function(X) - svc.intercept_
    else:
        rows = np.flatnonzero(scene.points.support)
        c = svc.dual_coef_[0][np.isin(svc.support_, rows)]
        expected = c @ rbf_kernel(X, gamma=1)[rows]
        assert np.abs(c) == pytest.approx([np.abs(svc.dual_coef_).max()] * count, rel=1e-4)
    assert scene.points.places[:, 2] == pytest.approx(expected, abs=1e-4)
    assert scene.offset == pytest.approx(-svc.intercept_[0], abs=1e-4)


def test_a_line_is_lifted_to_the_parabola_and_cut_by_a_straight_line():
    scene = draw_feature_space(context_of(on_a_line(replace(HARD, kernel=ExplicitMap("x, x^2")))))
    x, _, height = scene.points.places.T
    assert (scene.upright, scene.axes) == (True, ("x", "", "x²"))
    assert height == pytest.approx(x**2)
    assert (*scene.normal, scene.offset) == pytest.approx((0, 0, -1, -1.25))
    feet = scene.lines[-1].places[1::3]
    assert feet[:, 0] == pytest.approx([-(1.25**0.5), 1.25**0.5], abs=1e-3)


@pytest.mark.parametrize(
    "phi", ["x, norm(x)^2", "x1^2, sqrt(2)*x1*x2, x2^2", "x1^2, x2^2", "norm(x)"]
)
def test_the_plane_of_a_typed_map_is_the_linear_svm_of_its_coordinates(phi):
    experiment = preset(SvmSettings(ExplicitMap(phi), tol=1e-9), "circles")
    context = context_of(experiment)
    scene = draw_feature_space(context)
    svc = SVC(kernel="linear", tol=1e-9).fit(scene.points.places, experiment.data.y)
    assert (*scene.normal, -scene.offset) == pytest.approx(
        (*svc.coef_[0], *svc.intercept_), abs=1e-3
    )
    cut = scene.lines[-2]
    drawn_rows = ~np.isnan(cut.flat[:, 0])
    assert context.fitted.scores(cut.flat[drawn_rows]) == pytest.approx(0, abs=0.02)
    assert cut.places[drawn_rows] @ scene.normal == pytest.approx(scene.offset, abs=0.02)
    geometry = scene_geometry(scene, LIGHT)
    normal, offset = geometry.equation[:3], geometry.equation[3]
    assert ((geometry.places[-1] @ normal > offset) == (context.scores[0] > 0)).all()
    assert geometry.plane @ normal == pytest.approx(offset)


def test_two_maps_of_one_kernel_agree_and_a_third_does_not():
    viewpoint = Viewpoint(chosen=(0, 4))
    words = words_of(draw_maps(context_of(on_a_line(SVM), viewpoint=viewpoint)))
    assert words[0].endswith("k(s, t) = −3")
    assert {"⟨φ(s), φ(t)⟩ = −3", "⟨ψ(s), ψ(t)⟩ = −3", "ψ(t) = (1.061, 1.061)"} <= set(words)
    assert words.count("= k for all pairs") == 2
    viewpoint = replace(viewpoint, maps=("dot(s, t)", "x", "x, x"))
    words = words_of(draw_maps(context_of(on_a_line(SVM), viewpoint=viewpoint)))
    assert {"⟨ψ(s), ψ(t)⟩ = −6", "not this kernel"} <= set(words)


@pytest.mark.parametrize("kernel", [Formula("-dist(s, t)"), Sigmoid.for_drawing(), Gaussian(1.0)])
def test_a_failed_mercer_verdict_lights_points_that_show_it(kernel):
    experiment, fails = preset(SvmSettings(kernel)), not isinstance(kernel, Gaussian)
    context = context_of(experiment, views=("gram",))
    assert f"Mercer's test {'fails' if fails else 'passes'}" in words_of(draw_gram(context))
    lit = experiment.data.X[list(draw_input_space(context).points.lit)]
    assert bool(len(lit)) == fails
    assert not fails or np.linalg.eigvalsh(kernel(lit, lit))[0] < -1e-6
    assert (np.diff(experiment.data.y[context.gram[0]]) >= 0).all()


def test_the_linear_kernel_has_two_eigenfunctions_which_are_its_principal_axes():
    X = np.array([(2, 0), (-2, 0), (0, 1), (0, -1)])
    across, up = eigenfunctions(context_of(drawn(X, [0, 1, 0, 1], SvmSettings(Linear()))))
    assert np.abs(across[0, [0, -1]]) == pytest.approx(2.4 / 8**0.5)
    assert np.ptp(across, axis=0) == pytest.approx(0)
    assert np.ptp(up, axis=1) == pytest.approx(0)


MODELS = {
    "linear": SvmSettings(Linear()),
    "map": SvmSettings(ExplicitMap()),
    "constant map": SvmSettings(ExplicitMap("1")),
    "root map": SvmSettings(ExplicitMap("sqrt(x1 + 2.05), x1")),
    "root formula": SvmSettings(Formula("sqrt(s1 + 2.05) * sqrt(t1 + 2.05)")),
    "zero": SvmSettings(Formula("0")),
    "perceptron": replace(PerceptronSettings(Linear()), max_iter=20),
    "features": FeaturesSettings(n_components=8),
    "network": replace(MLP, hidden=(1, 40, 2), epochs=2),
}
POINTS = {
    "line": on_a_line(SVM).data,
    "one place": Dataset.of([(1, 1), (1, 1)], [0, 1]),
    "three classes": Recipe("three-classes", 12, noise=0).generate(),
}


@pytest.mark.parametrize("data", POINTS.values(), ids=POINTS)
@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_every_view_draws_every_learner_on_awkward_points(model, data):
    assert_drawable(pictures_of(Experiment(data, model), detail=0.2, views=("probe", "gram")))


def test_among_three_classes_the_probe_names_the_pairs_winner_and_that_of_the_vote():
    experiment = preset(SVM, "three-classes")
    point = tuple(experiment.data.X[experiment.data.y == 2][0])
    words = words_of(draw_probe(context_of(experiment, viewpoint=Viewpoint(probe=point))))
    assert " beats " in words[0]
    assert words[0].endswith("all pairs → C")


@pytest.mark.parametrize(
    ("model", "data", "name"),
    [
        (SVM, "moons", "α·y"),
        (RidgeSettings(), "moons", "α"),
        (RidgeSettings(), "sine", "α"),
        (SVM, "sine", "β"),
    ],
)
def test_the_probe_names_a_coefficient_as_the_models_mathematics_does(model, data, name):
    context = context_of(Experiment(Recipe(data, count=20).generate(), model))
    words = words_of(draw_probe(context))
    assert words[words.index("point") + 1] == name


def test_a_tables_whole_boundary_is_written_out():
    X, y = np.random.default_rng(0).normal(size=(30, 9)), np.arange(30) % 2
    data = Dataset.of(X, y, features=[f"column_{n}" for n in range(9)])
    words = words_of(draw_mathematics(context_of(Experiment(data, SvmSettings(Linear())))))
    equation = " ".join(words[words.index("Boundary") :])
    assert all(name in equation for name in data.features)
    assert equation.endswith("= 0")


def test_an_indefinite_kernel_has_no_primal_and_no_gap():
    words = words_of(draw_mathematics(context_of(preset(SvmSettings(Sigmoid.for_drawing())))))
    assert "none" in words
    assert "Gap" not in words


@pytest.mark.parametrize(
    ("formula", "proved"), [("(1 + dot(s, t))^2", True), ("1/(1 + abs(s1 - t1)) - 0.001", False)]
)
def test_only_a_kernel_that_its_form_does_not_prove_is_doubted(formula, proved):
    words = words_of(draw_gram(context_of(preset(SvmSettings(Formula(formula)), count=10))))
    assert words[1].endswith("Nor is any on other points.") == proved
