from dataclasses import replace

import numpy as np
import pytest

from kvis.core.palette import LIGHT
from kvis.kernels import Gaussian, Polynomial, Sigmoid
from kvis.models.svm.settings import SvmSettings
from kvis.plots.camera import Box, caption_at, filling_height
from kvis.plots.feature_space import draw_feature_space, lift_of
from kvis.plots.geometry import scene_geometry
from kvis.plots.lifting import RISE
from kvis.plots.viewpoint import Viewpoint
from tests.engine.support import EVERY_MODEL, MLP, SVM, drawn, preset
from tests.plots.support import context_of

DEFINITE = ["linear", "poly", "rbf", "laplacian", "ntk"]


def distances(gram):
    squares = np.diag(gram)
    return np.sqrt((squares[:, None] + squares - 2 * gram).clip(min=0))


def lifted(model, name="moons", **options):
    context = context_of(preset(model, name), **options)
    return context, draw_feature_space(context)


@pytest.mark.parametrize("name", DEFINITE)
def test_the_height_is_the_distance_to_the_plane_and_no_distance_grows(name):
    context, scene = lifted(EVERY_MODEL[name])
    model, X, places = context.fitted.model, context.data.X, scene.points.places
    [c] = model.coefficients
    norm = np.sqrt(c @ model.kernel(model.vectors, model.vectors) @ c)
    assert places[:, 2] == pytest.approx(context.fitted.scores(X)[0] / norm)
    assert scene.has_plane
    assert scene.margins == pytest.approx((-1 / norm, 1 / norm))
    assert (distances(places @ places.T) <= distances(model.kernel(X, X)) + 1e-6).all()


def test_a_network_has_the_plane_of_its_last_layer_and_no_margins():
    context, scene = lifted(MLP)
    model, X, places = context.fitted.model, context.data.X, scene.points.places
    [w], [f] = np.diff(model.weights[-1], axis=0), np.diff(model.scores(X), axis=0)
    assert places[:, 2] == pytest.approx(f / np.linalg.norm(w), rel=1e-5)
    assert (scene.has_plane, scene.margins) == (True, ())
    hidden = model.features(X)
    assert (distances(places @ places.T) <= distances(hidden @ hidden.T) + 1e-5).all()


def test_a_feature_space_of_three_dimensions_is_shown_whole():
    context, scene = lifted(SvmSettings(Polynomial(gamma=1.0, degree=2)), "circles")
    X, places = context.data.X, scene.points.places
    assert distances(places @ places.T) == pytest.approx(distances((X @ X.T) ** 2), abs=1e-6)
    assert "100% of variance" in scene.caption


def test_tanh_says_that_it_has_no_feature_space():
    X, model = np.array([(1, 0), (2, 0), (3, 0)]), SvmSettings(Sigmoid(gamma=1.0))
    context = context_of(drawn(X, [0, 1, 1], model))
    scene, least = draw_feature_space(context), np.linalg.eigvalsh(np.tanh(X @ X.T))[0]
    assert "no feature space" in scene.caption
    assert "clipped" in scene.caption
    assert f"−{-least:.3g}" in scene.caption
    assert not scene.margins
    assert scene.points.places[:, 2] == pytest.approx(context.fitted.scores(X)[0])


def test_a_pair_of_classes_has_its_own_plane_and_the_overview_has_none():
    context, scene = lifted(SVM, "three-classes", viewpoint=Viewpoint(pair=(1, 2)))
    f = context.fitted.model.between(context.scores, 1, 2)
    assert scene.points.places[:, 2] == pytest.approx(f * scene.margins[1])
    assert np.array_equal(scene.points.faint, context.data.y == 0)
    _, overview = lifted(SVM, "three-classes", viewpoint=Viewpoint(pair=None))
    assert (overview.has_plane, overview.margins) == (False, ())
    assert np.ptp(overview.points.places, axis=0).min() > 0.1


@pytest.mark.parametrize("name", ["moons", "circles", "xor"])
def test_the_lift_neither_flips_nor_jumps_while_a_point_is_dragged(name):
    experiment, memory, frames = preset(replace(SVM, C=1), name, count=120), {}, []
    for shift in np.linspace(0, 0.6, 16):
        data = experiment.data.moved(np.array([0]), experiment.data.X[:1] + shift)
        context = context_of(experiment.with_data(data), memory=memory)
        frames.append(draw_feature_space(context).points.places[1:])
    moves = np.linalg.norm(np.diff(frames, axis=0), axis=2)
    assert 0 < moves.max() < 0.1 * np.ptp(frames)


def test_the_lift_starts_as_the_flat_input_plane():
    context, scene = lifted(SVM)
    geometry, boxes = scene_geometry(scene, LIGHT), [Box.of(scene, at) for at in (0, 0.25, 1)]
    flat, halfway, whole = (box.place(geometry.places) for box in boxes)
    assert [box.arrival for box in boxes[::2]] == [0, 1]  # of the plane
    wires = geometry.strokes.ends[:, geometry.strokes.phases == RISE]
    heights = [boxes[0].place(part)[..., 2] for part in (wires, geometry.mesh.places)]
    assert np.ptp(np.concatenate([flat[:, 2], *heights], axis=None)) < 1e-12
    offsets, true_offsets = (X - X[0] for X in (flat[:, :2], context.data.X))
    assert offsets / offsets.max() == pytest.approx(true_offsets / true_offsets.max())
    assert [axis and axis[0] for axis in boxes[0].axes] == [*context.data.features, None]
    assert [axis[0] for axis in boxes[1].axes] == ["x₁ → u₁", "x₂ → u₂", "f(x)/‖w‖"]
    assert halfway == pytest.approx((flat + whole) / 2)
    assert np.array_equal(geometry.places[-1, :, 2] > geometry.plane[0, 2], context.scores[0] > 0)


@pytest.mark.parametrize("model", [SVM, MLP], ids=["svm", "mlp"])
def test_the_sheet_has_the_colour_of_the_class_that_wins_there(model):
    context, scene = lifted(model)
    surface = scene.surface
    winners = context.fitted.predict(surface.flat.reshape(-1, 2))
    assert np.array_equal(surface.labels.ravel(), winners)
    assert np.array_equal(surface.places[..., 2].ravel() > 0, winners == 1)


def test_the_net_is_drawn_only_when_it_is_asked_for():
    def inner_wires(**options):
        scene = lifted(SVM, **options)[1]
        flat = np.vstack([line.flat for line in scene.lines if line.paint != "ink"])
        return (~np.isin(flat, scene.origin.extent).any(axis=1)).sum()

    assert inner_wires() == 0
    assert inner_wires(viewpoint=Viewpoint(hidden=())) > 1000


@pytest.mark.parametrize("size", [(900, 300), (400, 900)])
def test_the_caption_says_how_much_the_height_on_show_is_stretched(size):
    _, scene = lifted(SVM)
    height = filling_height(scene, size)
    shown = Box.of(scene, height=height).place(scene_geometry(scene, LIGHT).places)
    across, depth, up = np.ptp(shown, axis=0) / np.ptp(scene.points.places, axis=0)
    assert across == pytest.approx(depth)
    said = caption_at(scene, height=height).split("height ")[1]
    assert said.startswith("stretched" if up > across else "shrunk")
    assert float(said.split("×")[1]) == pytest.approx(up / across, rel=0.05)


@pytest.mark.parametrize("kernel", [Gaussian(1), Gaussian(30), Polynomial(degree=2)], ids=str)
def test_a_draft_finds_nearly_the_same_axes_and_keeps_them_orthonormal(kernel):
    experiment = replace(preset("moons"), model=SvmSettings(kernel=kernel))
    earlier = context_of(experiment)
    draw_feature_space(earlier)
    data = experiment.data.moved(np.array([0]), np.array([0.3, 0.9]))
    context = context_of(experiment.with_data(data))
    draft, exact = (
        lift_of(replace(context, detail=detail, memory=dict(earlier.memory)), context.fitted)[0]
        for detail in (0.4, 1)
    )
    heights, sums = draft.at_landmarks[:, 2], draft.directions
    rest = draft.space.inner(draft.landmarks, draft.landmarks) - np.outer(heights, heights)
    assert sums.T @ rest @ sums == pytest.approx(np.eye(2), abs=1e-8)
    assert heights == pytest.approx(exact.at_landmarks[:, 2])
    assert draft.share == pytest.approx(exact.share, abs=1e-3)
    assert np.abs(draft.at_landmarks - exact.at_landmarks).max() < 0.02 * np.ptp(exact.at_landmarks)


def test_a_stretch_that_rounds_to_one_is_not_mentioned():
    _, scene = lifted(SVM)
    sizes = np.ptp(scene.bounds, axis=1)
    assert caption_at(scene, height=1.04 * sizes[2] / sizes[:2].max()) == scene.caption
