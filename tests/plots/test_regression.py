"""The pictures of regression, against the model's own predictions and scikit-learn's."""

import io
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from kvis.core.errors import KvisError
from kvis.core.palette import LIGHT
from kvis.data.dataset import Dataset
from kvis.data.values import ValueSet
from kvis.engine.experiment import Experiment, Preparation
from kvis.engine.pin import Pin
from kvis.kernels import ExplicitMap, Gaussian, Linear, Polynomial, Sigmoid
from kvis.models.gp import GpSettings
from kvis.models.ridge import RidgeSettings
from kvis.plots import PLOTS, plots_for
from kvis.plots.camera import Box, into_cube
from kvis.plots.geometry import scene_geometry
from kvis.plots.items import Axes, Markers
from kvis.plots.regression.mathematics import svr_objectives
from kvis.plots.regression.terms import ABOVE, BELOW, INSIDE, ON, TrainingTerms
from kvis.plots.viewpoint import Viewpoint
from kvis.project.numbers import NUMBERS
from tests.engine.support import MLP, SVM, preset, solved
from tests.plots.support import assert_drawable, context_of, words_of
from tests.plots.test_plain_data import PlainPickler
from tests.ui.driver import slow

SVR = replace(SVM, epsilon=0.15, tol=1e-9)
RIDGE, GP = RidgeSettings(Gaussian(1.0), 0.1), GpSettings(Gaussian(1.0), 0.04, 2.0)
MODELS = {
    "svr": SVR,
    "nu": replace(SVR, nu=0.4),
    "ridge": RIDGE,
    "gp": GP,
    "linear": replace(SVR, kernel=Linear()),
    "cubic": replace(SVR, kernel=Polynomial(gamma=1.0, coef0=1.0), C=1.0),
    "mlp": MLP,
}
DRAW = {plot.name: plot.draw for plot in PLOTS}


@cache
def fitted(model, name="sine"):
    return context_of(preset(MODELS[model], name, 40))


def values(X, z, model=SVR, **preparation):
    X = np.array(X, dtype=float).reshape(len(z), -1)
    names = [f"x{n}" for n in range(X.shape[1])]
    points = Dataset.of(X, [0] * len(z), ("points",), names, equal_axes=False)
    return Experiment(ValueSet.over(points, z), model, Preparation(**preparation))


def table(model=SVR):
    """Values near 1,000, of four columns in different units."""
    X = np.random.default_rng(0).normal(size=(50, 4)) * (1, 10, 100, 0.1)
    z = 1000 + np.sin(X[:, 0]) + X[:, 1] / 10
    return values(X, z, model, scale="standard", holdout=0.2)


def residuals_of(context):
    return context.data.targets - context.fitted.predict(context.data.X)


def over_the_plane(scene):
    return (scene.points.places @ scene.normal - scene.offset) / scene.normal[2]


@pytest.mark.parametrize("name", ["sine", "saddle"])
@pytest.mark.parametrize("model", [*list(MODELS)[:-1], slow("mlp")])
def test_a_point_stands_over_the_lifted_plane_by_its_residual(model, name):
    context = fitted(model, name)
    scene = DRAW["lift"](context)
    assert over_the_plane(scene) == pytest.approx(residuals_of(context), abs=1e-5)
    assert scene.points.places[:, 2].tolist() == context.data.targets.tolist()
    feet, heads = scene.lines[0].places[0::3], scene.lines[0].places[1::3]
    assert heads == pytest.approx(scene.points.places)
    assert (heads - feet)[:, 2] == pytest.approx(residuals_of(context), abs=1e-5)


@pytest.mark.parametrize("model", ["svr", "nu", "cubic"])
def test_free_support_vectors_touch_the_tube_and_bounded_ones_lie_outside(model):
    context, C = fitted(model), MODELS[model].C
    scene, c = DRAW["lift"](context), np.abs(TrainingTerms.of(context).c)
    below, epsilon = scene.margins
    away, free = np.abs(over_the_plane(scene)), (c > 0) & (c < C)
    assert below == -epsilon
    assert free.sum() >= 3
    assert away[free] == pytest.approx(epsilon, abs=1e-6)
    assert (away[c == C] > epsilon).all()
    assert (away[c == 0] < epsilon).all()
    assert scene.points.support.tolist() == (c > 0).tolist()
    assert scene.points.bounded.tolist() == (c == C).tolist()


def test_the_floor_is_feature_space_along_w_and_the_top_component_across_it():
    X = np.random.default_rng(1).normal(size=(30, 3)) * (3, 2, 1)
    context = context_of(values(X, X @ (0.2, 1, -1), replace(RIDGE, kernel=Linear())))
    w = context.expansion.c @ X
    u = X @ w / np.linalg.norm(w)
    rest = X - np.outer(u, w / np.linalg.norm(w))
    left, sizes, _ = np.linalg.svd(rest - rest.mean(axis=0))
    places = DRAW["lift"](context).points.places
    assert places[:, 0] == pytest.approx(u)
    assert np.abs(places[:, 1]) == pytest.approx(np.abs(left[:, 0] * sizes[0]))


@pytest.mark.parametrize("name", ["sine", "saddle"])
def test_the_lift_starts_at_the_inputs_and_keeps_every_height(name):
    context = fitted("svr", name)
    scene = DRAW["lift"](context)
    count = len(context.data.features)
    assert scene.points.flat[:, :count].tolist() == context.data.X.tolist()
    places = scene_geometry(scene, LIGHT).places
    heights = into_cube(scene.points.places, scene.bounds)[:, 2]
    for lifted in 0, 0.4, 1:
        box = Box.of(scene, lifted)
        assert box.place(places)[:, 2] == pytest.approx(heights * box.half[2])
        assert box.axes[2][0] == "y"


def test_a_typed_map_is_its_own_floor():
    context = context_of(preset(replace(SVR, kernel=ExplicitMap("x, x^2")), "outliers", 30))
    scene, x = DRAW["lift"](context), context.data.X[:, 0]
    assert scene.points.places[:, :2] == pytest.approx(np.column_stack([x, x**2]))
    assert over_the_plane(scene) == pytest.approx(residuals_of(context))


def test_the_tube_over_a_line_is_scikit_learns_curve_with_epsilon_on_each_side():
    from sklearn.svm import SVR as Theirs

    context = fitted("svr")
    picture, data = DRAW["input"](context), context.data
    theirs = Theirs(C=10, gamma=1.0, epsilon=0.15, tol=1e-9).fit(data.X, data.targets)
    xs, f = picture.lines[-1].places.T
    assert f == pytest.approx(theirs.predict(xs[:, None]), abs=1e-4)
    low, high = np.split(picture.areas[0].outline[:, 1], 2)
    assert (low, high[::-1]) == (pytest.approx(f - 0.15), pytest.approx(f + 0.15))
    assert np.flatnonzero(picture.points.support).tolist() == theirs.support_.tolist()
    slacks = np.abs(picture.lines[1].places[0::3, 1] - picture.lines[1].places[1::3, 1])
    assert slacks == pytest.approx(np.abs(residuals_of(context))[picture.points.bounded] - 0.15)


def their_process(data):
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF

    theirs = GaussianProcessRegressor(2.0 * RBF(0.5**0.5), alpha=0.04, optimizer=None)
    return theirs.fit(data.X, data.targets - data.targets.mean())


def test_a_process_has_a_band_for_f_and_a_wider_one_for_a_new_observation():
    picture = DRAW["input"](context := fitted("gp"))
    xs, f = picture.lines[-1].places.T
    deviations = their_process(context.data).predict(xs[:, None], return_std=True)[1]
    of_f, of_new = (f - area.outline[: len(xs), 1] for area in picture.areas)
    assert of_f == pytest.approx(2 * deviations, abs=1e-6)
    assert of_new == pytest.approx(2 * np.sqrt(deviations**2 + 0.04), abs=1e-6)


def test_samples_of_the_posterior_pass_the_points_and_those_of_the_prior_do_not():
    context, errors = fitted("gp"), {}
    for wanted in "posterior", "prior":
        *samples, _ = DRAW["input"](replace(context, viewpoint=Viewpoint(uncertainty=wanted))).lines
        at_points = [np.interp(context.data.X[:, 0], *line.places.T) for line in samples]
        errors[wanted] = np.abs(at_points - context.data.targets).mean(axis=1)
    assert errors["posterior"].max() < 0.25 < 0.5 < errors["prior"].min()


def test_samples_of_the_prior_come_with_the_priors_own_mean_and_band():
    context = replace(fitted("gp"), viewpoint=Viewpoint(uncertainty="prior"))
    picture, mean = DRAW["input"](context), context.data.targets.mean()
    assert picture.lines[-1].places[:, 1] == pytest.approx(mean)
    assert np.abs(picture.areas[0].outline[:, 1] - mean) == pytest.approx(2 * 2**0.5)


@pytest.mark.parametrize("wanted", ["band", "deviation"])
def test_each_contour_is_where_the_mean_or_deviation_has_its_number(wanted):
    context = replace(fitted("gp", "saddle"), viewpoint=Viewpoint(uncertainty=wanted))
    contours, theirs = DRAW["input"](context).overlays[0].func.__self__, their_process(context.data)
    places = contours.raised[~np.isnan(contours.raised[:, 0])]
    mean, deviation = theirs.predict(places[:, :2], return_std=True)
    found = deviation if wanted == "deviation" else mean + context.data.targets.mean()
    assert len(np.unique(places[:, 2])) >= 5
    assert found == pytest.approx(places[:, 2], abs=0.02)


def test_a_level_field_has_no_contours():
    picture = DRAW["input"](context_of(values([(0, 0), (1, 2), (2, 1)], [1, 1, 1])))
    assert not np.isfinite(picture.lines[0].places).any()


def test_the_surface_is_f_with_a_net_at_each_edge_of_the_tube():
    scene = DRAW["surface"](context := fitted("svr", "saddle"))
    net = scene.lines[-1].places[~np.isnan(scene.lines[-1].places[:, 0])]
    below, above = np.split(net[:, 2] - context.fitted.predict(net[:, :2]), 2)
    assert (below, above) == (pytest.approx(-0.15), pytest.approx(0.15))
    corner = context.fitted.predict(scene.bounds[None, :2, 0])
    assert scene.height_field.heights[0, 0] == pytest.approx(corner.item(), abs=1e-4)


def markers_of(picture):
    axes = next(item for item in picture.items((600, 400)) if isinstance(item, Axes))
    return next(mark for mark in axes.marks if isinstance(mark, Markers))


def test_predictions_and_residuals_are_drawn_for_each_point_with_the_figures():
    from sklearn.metrics import r2_score, root_mean_squared_error

    context = context_of(table())
    z, f, test = context.data.targets, context.fitted.predict(context.data.X), context.held_out
    predicted, residuals = (DRAW[name](context) for name in ("predicted", "residuals"))
    assert markers_of(predicted).places == pytest.approx(np.column_stack([z, f]))
    assert markers_of(residuals).places == pytest.approx(np.column_stack([f, z - f]))
    words = words_of(predicted)
    for label, value in {
        "Held-out R²": r2_score(z[test], f[test]),
        "Held-out RMSE": root_mean_squared_error(z[test], f[test]),
        "RMSE of the mean": root_mean_squared_error(z[test], [z[~test].mean()] * test.sum()),
    }.items():
        assert words[words.index(label) + 1] == f"{value:.4g}"


@pytest.mark.parametrize("model", ["svr", "nu", "linear"])
def test_the_primal_meets_the_dual_which_is_the_solvers(model):
    context = fitted(model)
    primal, dual = map(sum, svr_objectives(MODELS[model], TrainingTerms.of(context)))
    assert dual == pytest.approx(-context.fitted.model.objective)
    assert primal == pytest.approx(dual, rel=1e-6)
    assert f"{dual:.6g}" in words_of(DRAW["maths"](context))


def test_ridge_and_the_process_show_their_own_numbers():
    ridge, process = fitted("ridge"), fitted("gp")
    X, z = ridge.data.X, ridge.data.targets - ridge.data.targets.mean()
    least = 0.1 * z @ np.linalg.solve(np.exp(-((X - X.T) ** 2)) + 0.1 * np.eye(len(X)), z)
    assert words_of(DRAW["maths"](ridge)).count(f"{least:.6g}") == 2
    evidence = their_process(process.data).log_marginal_likelihood_value_
    assert f"{evidence:.6g}".replace("-", "−") in words_of(DRAW["maths"](process))


def test_the_table_of_a_line_through_five_points_is_as_worked_by_hand():
    """With ε = 0.1 and C = 0.05 a level line is not quite flat: both ends pull with all of C."""
    model = replace(SVR, kernel=Linear(), C=0.05, epsilon=0.1)
    context = context_of(values([-1, 0, 0, 0, 1], [-1, 0.1, 0, -0.1, 1], model))
    columns = TrainingTerms.of(context).columns
    assert columns["α"] == pytest.approx([0, 0, 0, 0, 0.05])
    assert columns["α*"] == pytest.approx([0.05, 0, 0, 0, 0])
    assert columns["slack ξ"] == pytest.approx([0.8, 0, 0, 0, 0.8])
    assert columns["role"].tolist() == [BELOW, ON, INSIDE, ON, ABOVE]


def test_the_probe_and_the_bumps_add_up_to_f():
    context = replace(fitted("svr"), viewpoint=Viewpoint(probe=(0.4,)))
    f = context.fitted.predict(np.array([[0.4]])).item()
    assert f"= {f:.4g}" in words_of(DRAW["probe"](context))
    scene = DRAW["bumps"](context)
    xs, _, heights = scene.lines[-1].places.T
    assert heights == pytest.approx(context.fitted.predict(xs[:, None]))
    assert scene.points.places[:, 2] == pytest.approx(context.data.targets)


def test_the_comparison_shades_the_smaller_error():
    experiment = preset(SVR, "sine", 40)
    pin = Pin.of(solved(replace(experiment, model=MODELS["linear"])))
    grid = DRAW["comparison"](pin.beside(fitted("svr")))
    assert grid.rows[:2] == ("Training R²", "Training RMSE")
    assert (grid.shades[:2] > 0).tolist() == [[True, False]] * 2
    gap = np.sqrt(np.mean((residuals_of(fitted("svr")) - residuals_of(fitted("linear"))) ** 2))
    assert f"differ by {gap:.3g}" in grid.caption


AWKWARD = {
    "line": lambda: preset(SVR, "step", 20),
    "plane": lambda: preset(GP, "saddle", 20),
    "table": table,
    "one column of a table": lambda: table(GP),
    "equal values": lambda: values([0, 1, 2], [-5, -5, -5]),
    "one place": lambda: values([(1, 1), (1, 1)], [0, 1], RIDGE),
    "no model": lambda: values([0], [1]),
    "no kernel": lambda: preset(replace(SVR, kernel=Sigmoid.for_drawing()), "sine", 20),
    "gaps": lambda: values([0.1, 1, 3], [0, 1, 0], replace(GP, kernel=ExplicitMap("sqrt(x)"))),
    "network": lambda: preset(replace(MLP, epochs=2), "saddle", 20),
}


@pytest.mark.parametrize("name", [*list(AWKWARD)[:-1], slow("network")])
def test_every_view_and_table_takes_awkward_data_and_holds_no_model(name):
    experiment = AWKWARD[name]()
    plane = experiment.plane((1,) if name.startswith("one column") else None)
    viewpoint = Viewpoint(plane=plane, uncertainty="posterior")
    context = context_of(experiment, viewpoint=viewpoint, views=tuple(DRAW), detail=0.3)
    pictures = {plot.name: plot.draw(context) for plot in plots_for("values")}
    assert_drawable(pictures)
    PlainPickler(io.BytesIO()).dump(pictures)
    for numbers in NUMBERS if context.fitted else ():
        if "values" in numbers.takes:
            try:
                header, *rows = numbers.rows(context, context.fitted)
            except KvisError:
                continue
            assert {len(row) for row in rows} <= {len(header)}


def test_the_numbers_hold_each_prediction_with_its_residual_and_deviation():
    context = fitted("gp")
    numbers = next(numbers for numbers in NUMBERS if "values" in numbers.takes)
    header, *rows = numbers.rows(context, context.fitted)
    found, data = dict(zip(header, np.transpose(rows), strict=True)), context.data
    mean, deviation = their_process(data).predict(data.X, return_std=True)
    assert found["y"].tolist() == data.targets.tolist()
    assert found["residual"] == pytest.approx(data.targets - data.targets.mean() - mean)
    assert found["deviation of f"] == pytest.approx(deviation)
