"""All points are drawn: as a density where they crowd, and as markers elsewhere."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from kvis.core.palette import DARK, LIGHT, class_colour, rgb
from kvis.data.dataset import conflict_note
from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment
from kvis.kernels import Laplacian
from kvis.plots import plots_for
from kvis.plots.axes import lay_out_map
from kvis.plots.camera import Box, Camera
from kvis.plots.crowd import scene_points
from kvis.plots.density import MOST_MARKERS, Density
from kvis.plots.extent import Extent, Graph
from kvis.plots.feature_space import lift_of
from kvis.plots.geometry import scene_geometry
from kvis.plots.input_space import draw_input_space
from kvis.plots.items import Markers
from kvis.plots.marks import Map, Points
from tests.engine.support import SVM, trained
from tests.plots.support import SIZE

COUNT = 7000
SPREAD = np.random.default_rng(0).normal(size=(COUNT, 2))
EXTENT = Extent(-10, 10, -10, 10)


def points_at(places, labels=0):
    no = np.zeros(len(places), dtype=bool)
    return Points(places, np.zeros(len(no), int) + labels, np.arange(len(no)), no, no, no, no)


def laid_out(points, extent=EXTENT, size=SIZE):
    """The density, if there is one, and the markers."""
    picture = Map(extent=extent, axes=("x", "y"), equal_axes=True, points=points)
    marks = lay_out_map(picture, Graph.of_map(size, extent, True))[0].marks
    return [next((m for m in marks if isinstance(m, kind)), None) for kind in (Density, Markers)]


def colours_at(density, pixels, theme=LIGHT):
    (left, top, width, height), image = density.image(theme)
    columns, rows = ((pixels - (left, top)) / (width, height) * image.shape[1::-1]).astype(int).T
    return image[rows, columns] / 255


@cache
def context_of(preset, kernel=SVM.kernel):
    experiment = Experiment(Recipe(preset, COUNT).generate(), replace(SVM, C=1, kernel=kernel))
    return experiment.context(trained(experiment).freeze())


def test_every_point_leaves_a_trace_and_an_outlier_keeps_its_marker():
    density, markers = laid_out(points_at(np.vstack([SPREAD, [(8, 8)]])))
    assert colours_at(density, density.pixels)[:, 3].min() > 0.4
    assert COUNT in markers.ids
    assert np.hypot(*markers.places.T).min() > 2
    assert colours_at(density, density.pixels[-1:] + np.array([0, 40]))[0, 3] == 0


@pytest.mark.parametrize("theme", [LIGHT, DARK], ids=["light", "dark"])
@pytest.mark.parametrize("classes", [2, 5])
def test_a_crowd_has_its_class_s_colour_and_stands_out_more_where_it_is_denser(theme, classes):
    labels, own = np.arange(COUNT) % classes, np.array([rgb(class_colour(k)) for k in range(5)])
    centres = np.column_stack([np.linspace(-8, 8, classes), np.zeros(classes)])
    density, _ = laid_out(points_at(centres[labels] + SPREAD / 2, labels))
    colours, distances = colours_at(density, density.pixels, theme), np.hypot(*SPREAD.T)
    rim, core = (distances > 2) & (distances < 2.5), distances < 0.5
    nearest = np.linalg.norm(colours[rim, None, :3] - own, axis=2).argmin(axis=1)
    np.testing.assert_array_equal(nearest, labels[rim])
    contrast = np.abs(colours[:, :3] - rgb(theme.paper)).sum(axis=1) * colours[:, 3]
    assert contrast[core].mean() > 1.2 * contrast[rim].mean()


def test_an_image_for_print_has_more_pixels_and_the_same_look():
    coarse = laid_out(points_at(SPREAD, np.arange(COUNT) % 2))[0]
    fine = coarse.for_scale(2.5)
    assert fine.image(LIGHT)[1].size > 8 * coarse.image(LIGHT)[1].size
    own, usual = (colours_at(each, coarse.pixels).mean(axis=0) for each in (fine, coarse))
    np.testing.assert_allclose(own, usual, atol=0.03)


def test_mixed_classes_look_the_same_in_any_order():
    labels = (np.arange(COUNT) < COUNT // 3).astype(int)
    images = [laid_out(points_at(SPREAD[::by], labels[::by]))[0].image(LIGHT)[1] for by in (1, -1)]
    np.testing.assert_array_equal(*images)


def test_zooming_in_brings_every_marker_back():
    density, markers = laid_out(points_at(SPREAD), Extent(-0.3, 0.3, -0.3, 0.3))
    assert density is None
    assert np.isin(np.flatnonzero(np.abs(SPREAD).max(axis=1) < 0.3), markers.ids).all()
    density, markers = laid_out(points_at(SPREAD[:MOST_MARKERS]))
    assert (density, len(markers.ids)) == (None, MOST_MARKERS)


def test_points_in_a_few_places_get_one_marker_for_each_place_and_class():
    places, labels = np.sign(SPREAD), np.arange(COUNT) % 2
    _, markers = laid_out(points_at(places, labels))
    assert len(markers.ids) == len({(*places[i], labels[i]) for i in markers.ids}) == 8


@pytest.mark.parametrize("size", [SIZE, (160, 70), (1, 1)])
def test_a_huge_coordinate_or_a_tiny_pane_does_no_harm(size):
    density, markers = laid_out(points_at(np.vstack([SPREAD, [(1e100, -1e100)]])), size=size)
    assert density.image(LIGHT)[1].any()
    assert COUNT not in markers.ids


@pytest.mark.parametrize("preset", ["three-classes", "saddle", "cloud"])
def test_the_views_of_each_task_have_all_points_even_in_a_draft(preset):
    context = replace(context_of(preset), detail=0.5, most_examined=1000)
    draw = {plot.name: plot.draw for plot in plots_for(context.data.form)}
    assert "density" in draw["input"](context).caption
    for name in "input", "lift", "surface":
        picture = draw[name](context)
        assert len(picture.points.ids) == COUNT
        assert "sample" not in picture.caption
        if name != "input":
            geometry, box = scene_geometry(picture, LIGHT), Box.of(picture)
            projector = box.projector(Camera(), SIZE)
            seen = projector.project(box.place(geometry.places))
            density, *over, markers = scene_points(geometry, box, projector, seen)
            assert len(over) == any(line.kind == "boundary" for line in picture.lines)
            assert colours_at(density, seen[:, :2])[:, 3].min() > 0.1
            assert len(markers.ids) < COUNT / 10


def test_the_lift_of_many_points_is_that_of_a_few_at_a_time():
    context = context_of("three-classes")
    projection, X = lift_of(context, context.fitted)[0], context.data.X
    np.testing.assert_allclose(projection(X)[:300], projection(X[:300]), atol=1e-7)


def test_drafts_repeat_the_last_count_of_conflicts():
    data = Recipe("moons", COUNT).generate()
    other = np.flatnonzero(data.y != data.y[0])[:1]
    context = Experiment(data.moved(other, data.X[0]), SVM).context(None)
    note = conflict_note(context.data.X, data.y)
    assert note
    assert note in draw_input_space(context).caption
    assert note in draw_input_space(replace(context, data=data, detail=0.5)).caption
    assert note not in draw_input_space(replace(context, data=data)).caption


def test_a_slow_model_s_draft_scores_a_sample_and_says_so():
    context = context_of("separable", Laplacian(1.0))
    draft, whole = draw_input_space(replace(context, detail=0.5)), draw_input_space(context)
    assert len(draft.points.ids) == len(whole.points.ids) == COUNT
    assert "among a sample of 6,000" in draft.caption
    assert "sample" not in whole.caption
    assert whole.points.support.sum() == len(context.fitted.model.support_keys)
