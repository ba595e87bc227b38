"""The surface of the input space in 3D, against known shapes and against the model's own zero."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC

from kvis.core.errors import KvisError
from kvis.data.dataset import Dataset
from kvis.data.presets import PRESETS, Recipe
from kvis.data.schema import Input, Schema
from kvis.engine.experiment import Experiment, Preparation
from kvis.kernels import Gaussian, Linear
from kvis.models.svm.settings import SvmSettings
from kvis.plots import PLOTS
from kvis.plots.camera import Box, filling_height
from kvis.plots.input_3d import NEEDS_THREE
from kvis.plots.isosurface import Shell, class_shells, joined
from kvis.plots.viewpoint import Viewpoint
from kvis.project import Project
from kvis.project.decoding import decode
from kvis.project.encoding import encode
from kvis.project.layout import Layout
from tests.plots.support import context_of

PLOT = next(plot for plot in PLOTS if plot.name == "input-3d")
BOUNDS = np.array([(-2.0, 2.0), (-2.0, 2.0), (-1.5, 1.5)])
NODES = np.stack(np.meshgrid(*np.linspace(*BOUNDS.T, 33).T, indexing="ij"), axis=-1)


def zero_of(f):
    return joined([Shell.of(f > 0, f, 0)], BOUNDS, 0.2)


def area(surface):
    a, b, c = surface.places[surface.triangles].transpose(1, 0, 2)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


def solid(name, count=120):
    return Experiment.opening().with_recipe(Recipe(name, count))


def table():
    """Of five columns in very different units. Only b, d and e and the text decide the class."""
    random = np.random.default_rng(0)
    numbers, kind = random.normal(size=(150, 5)), random.integers(2, size=150)
    y = numbers @ (0, 1, 0, 1, -1) + kind > 0.5
    X = np.column_stack([numbers * (1, 1000, 1, 0.01, 5) + (0, 5000, 3, 0, 0), np.eye(2)[kind]])
    schema = Schema((*map(Input, "abcde"), Input("kind", ("no", "yes"))))
    data = replace(Dataset.of(X, y, features=schema.features, equal_axes=False), schema=schema)
    return Experiment(data, SvmSettings(Linear()), Preparation(scale="standard"))


def test_a_sphere_has_its_radius_its_area_and_no_rim():
    f = 1.2 - np.linalg.norm(NODES, axis=-1)
    sphere = zero_of(f)
    np.testing.assert_allclose(np.linalg.norm(sphere.places, axis=1), 1.2, atol=0.003)
    assert area(sphere) == pytest.approx(4 * np.pi * 1.2**2, rel=0.01)
    normals = sphere.normals / np.ptp(BOUNDS, axis=1)
    cosines = (normals * sphere.places).sum(axis=1) / np.linalg.norm(normals, axis=1) / 1.2
    assert np.abs(cosines).min() > 0.99
    rim, net = Shell.of(f > 0, f, 0).lines(BOUNDS)
    assert not len(rim.places)
    assert len(net.places)


def test_a_plane_is_exact_and_its_rim_runs_round_the_walls():
    f = NODES @ (0.2, -0.1, 1) - 0.13
    plane = zero_of(f)
    np.testing.assert_allclose(plane.places @ (0.2, -0.1, 1), 0.13, atol=1e-6)
    assert area(plane) == pytest.approx(16 * 1.05**0.5)
    rim = Shell.of(f > 0, f, 0).lines(BOUNDS)[0].places
    length = np.nansum(np.linalg.norm(np.diff(rim, axis=0), axis=1))
    assert length == pytest.approx(8 * (1.04**0.5 + 1.01**0.5))


def test_a_border_between_two_of_several_classes_is_drawn_once():
    x = NODES[..., 0]
    winners, leads = np.digitize(x, (-0.7, 0.9)), np.minimum(abs(x + 0.7), abs(x - 0.9))
    walls = joined(list(class_shells(winners, leads)), BOUNDS, 0.2)
    assert set(walls.places[:, 0].round(4)) == {-0.7, 0.9}
    assert area(walls) == pytest.approx(2 * 4 * 3)


def test_there_is_a_hole_where_a_formula_has_no_value():
    half = zero_of(np.where(NODES[..., 0] < 0, np.nan, NODES[..., 2] - 0.1))
    assert half.places[:, 0].min() == 0
    assert area(half) == pytest.approx(8)


@pytest.mark.parametrize("threshold", [0, 0.4])
def test_the_surface_is_where_scikit_learns_svc_is_at_the_threshold(threshold):
    experiment = replace(solid("shell"), model=SvmSettings(Gaussian(0.5), C=3), threshold=threshold)
    scene, data = PLOT.draw(context_of(experiment)), experiment.data
    oracle = SVC(C=3, gamma=0.5).fit(data.X, data.y)
    f = oracle.decision_function(scene.isosurface.places)
    np.testing.assert_allclose(f, threshold, atol=0.01)
    assert set(scene.isosurface.labels) == {1}  # the ball's colour
    np.testing.assert_array_equal(scene.points.places, data.X)
    assert ("threshold" in scene.caption) == bool(threshold)


def test_a_sphere_stays_round_in_a_pane_of_any_shape():
    scene = PLOT.draw(solid("helices").context(None))
    for size in (300, 900), (900, 300):
        units = Box.of(scene, 1, filling_height(scene, size)).half / np.ptp(scene.bounds, axis=1)
        np.testing.assert_allclose(units, units[0])


def test_several_classes_meet_on_the_surface():
    context = context_of(solid("four-blobs", 60), detail=0.6)
    scene = PLOT.draw(context)
    surface, step = scene.isosurface, np.ptp(scene.bounds, axis=1) / 24
    places = surface.places[::20]
    around = [places + sign * way * step for sign in (-1, 1) for way in np.eye(3)]
    said = np.array([context.fitted.predict(near) for near in around])
    assert (said == surface.labels[::20]).any(axis=0).mean() > 0.98
    assert (said != surface.labels[::20]).any(axis=0).mean() > 0.98
    assert len(set(surface.labels)) == 3


def test_the_surfaces_of_a_regression_are_at_the_values_in_the_legend():
    context = context_of(solid("peak"))
    scene = PLOT.draw(context)
    entries = [entry for entry in scene.legend if entry.symbol == "area"]
    assert len(entries) >= 2
    for entry in entries:
        level = float(entry.text.removeprefix("f = ").replace("−", "-"))
        places = scene.isosurface.places[scene.isosurface.labels == entry.paint]
        np.testing.assert_allclose(context.fitted.predict(places), level, atol=0.01)


def test_the_surface_of_a_one_class_model_is_its_zero():
    context = context_of(solid("halo"))
    f = context.fitted.scores(PLOT.draw(context).isosurface.places)
    assert np.abs(f).max() < 0.02 * context.expansion.bias


def test_a_wider_table_is_seen_in_its_own_units_with_the_others_held_as_in_the_slice():
    experiment = table()
    context, X = context_of(experiment), experiment.data.X
    scene = PLOT.draw(context)
    assert scene.axes == ("b", "d", "e")
    assert "the others at their medians or commonest categories" in scene.caption
    np.testing.assert_array_equal(scene.points.places, X[:, [1, 3, 4]])
    rows = np.tile(experiment.plane((1, 3)).centre, (len(scene.isosurface.places), 1))
    rows[:, [1, 3, 4]] = scene.isosurface.places
    np.testing.assert_allclose(context.fitted.scores(rows), 0, atol=1e-5)


def test_a_column_of_text_can_be_an_axis():
    context = context_of(table(), viewpoint=Viewpoint(columns_3d=(1, 3, 5)))
    scene = PLOT.draw(context)
    assert Box.of(scene).axes[2] == ("kind", -0.5, 1.5, ("no", "yes"))
    for category in 0, 1:
        places = scene.isosurface.places[abs(scene.isosurface.places[:, 2] - category) < 0.4]
        rows = np.tile(np.median(context.data.X, axis=0), (len(places), 1))
        rows[:, [1, 3]], rows[:, 5:] = places[:, :2], np.eye(2)[category]
        assert len(rows)
        np.testing.assert_allclose(context.fitted.scores(rows), 0, atol=1e-5)


def test_it_says_why_there_is_no_surface():
    far = replace(solid("shell", 30), threshold=50.0)
    assert "predicts A all over this box" in PLOT.draw(context_of(far)).caption
    assert PLOT.draw(Experiment.opening().context(None)).hint == NEEDS_THREE
    empty = far.with_data(far.data.cleared())
    assert PLOT.draw(empty.context(None)).hint == empty.obstacle
    assert not PLOT.suits(Experiment.opening().data)


def test_hiding_the_boundary_removes_the_surface_and_its_key():
    viewpoint = Viewpoint(hidden=("boundary",))
    scene = PLOT.draw(context_of(solid("shell", 30), viewpoint=viewpoint, detail=0.3))
    assert scene.isosurface is None
    assert "boundary" in scene.kinds - {entry.kind for entry in scene.legend}


@pytest.mark.parametrize("name", PRESETS)
def test_it_is_what_opens_for_three_features(name):
    data = Recipe(name, 20).generate()
    layout = Layout.opening(data)
    assert layout.main_view == ("input-3d" if len(data.features) == 3 else "input")
    assert layout.flat() == Layout.first_for(data.form)


def test_a_project_keeps_its_three_columns_and_refuses_wrong_ones():
    layout = Layout(viewpoint=Viewpoint(columns_3d=(5, 0, 2)))
    manifest, arrays = encode(Project(table(), layout))
    manifest = json.loads(json.dumps(manifest))
    assert decode(manifest, arrays).layout.viewpoint.columns_3d == (5, 0, 2)
    for wrong in [0, 1], [0, 1, 1], [0, 1, 6], [0, 1, 2, 2]:
        manifest["layout"]["columns_3d"] = wrong
        with pytest.raises(KvisError, match="three columns"):
            decode(manifest, arrays)
