"""The pictures of images, against scikit-learn and plain sums."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

from kvis.core.palette import LIGHT
from kvis.models import MODELS
from kvis.plots import items_of, plots_for
from kvis.plots.camera import Box, Camera
from kvis.plots.geometry import point_notes, scene_geometry
from kvis.plots.images.gallery import draw_gallery, draw_pad
from kvis.plots.images.layers import draw_layers, draw_steps
from kvis.plots.images.scenes import draw_image_lift, draw_image_surface
from kvis.plots.items import Hotspot, Photo
from kvis.plots.marks import SKETCH, Line, Scene
from kvis.plots.text import Label
from kvis.plots.viewpoint import PIXELS, Viewpoint
from tests.engine.digits import digits
from tests.engine.support import solved
from tests.plots.support import SIZE, assert_finite, words_of


@pytest.fixture(scope="module")
def trained():
    cache = {}

    def context(name="cnn", **looks):
        if name not in cache:
            cache[name] = solved(digits(name))
        experiment = cache[name]
        viewpoint = Viewpoint(**{"pair": None} | looks)
        return experiment.context(experiment.trained.fitted, viewpoint=viewpoint)

    return context


def assert_all_drawable(context):
    for plot in plots_for("images"):
        picture = plot.draw(context)
        if isinstance(picture, Scene):
            box = Box.of(picture)
            places, projector = (
                box.place(scene_geometry(picture, LIGHT).places),
                box.projector(Camera(), SIZE),
            )
            assert (np.abs(places) <= box.half + 1e-9).all()
            items = point_notes(picture.points, projector.project(places), projector.scale)
        else:
            items = items_of(picture, SIZE) + items_of(picture, (160, 70))
        for item in items:
            assert_finite(item)


@pytest.mark.parametrize("name", [m.name for m in MODELS if "images" in m.takes and m.reads_pixels])
def test_every_view_draws_every_model(trained, name):
    sketch = trained(name).data.batch(slice(1))
    assert_all_drawable(replace(trained(name, sketch=sketch, sorting="support"), detail=0.5))
    assert_all_drawable(replace(trained(name, pair=(0, 2), image=5, opened=1), detail=0.5))


@pytest.mark.parametrize("count", [0, 1, 2, 30])
def test_every_view_draws_without_a_model(count):
    experiment = digits()
    experiment = experiment.with_data(experiment.data.take(slice(count)))
    assert_all_drawable(experiment.context(None, viewpoint=Viewpoint(pair=None)))


def test_the_pixels_are_seen_along_their_principal_components(trained):
    context = trained(layer=PIXELS)
    points = draw_image_lift(context).points
    X = context.data.X[points.ids] / 255
    assert pdist(points.places) == pytest.approx(pdist(PCA(3).fit_transform(X)), abs=1e-4)
    assert np.array_equal(points.photos.reshape(len(X), -1), context.data.X[points.ids])


@pytest.mark.parametrize("name", ["cnn", "svm"])
def test_a_pairs_height_is_the_distance_to_its_plane_and_no_distance_grows(trained, name):
    context = trained(name, pair=(0, 2))
    points, space = draw_image_lift(context).points, context.fitted.space(0, 2)
    X = context.data.X[points.ids]
    assert points.places[:, 2] == pytest.approx(space.f(X) / space.norm, abs=1e-4)
    gram = space.inner(X, X)
    squares = np.diag(gram) + np.diag(gram)[:, None] - 2 * gram
    true = np.sqrt(squares[np.triu_indices(len(X), 1)].clip(min=0))
    assert (pdist(points.places) <= true + 1e-3 * true.max()).all()
    assert np.array_equal(points.faint, points.labels == 1)


def test_the_overview_does_not_turn_between_frames(trained):
    context = trained()
    first = draw_image_lift(context).points
    context.memory["images"] = first.ids, first.places[:, ::-1]
    assert draw_image_lift(replace(context)).points.places == pytest.approx(
        first.places[:, ::-1], abs=1e-6
    )


def test_a_sketch_lands_where_its_twin_is_and_gets_its_verdict(trained):
    data = trained().data
    context = trained(sketch=data.batch(np.array([7])))
    points = draw_image_lift(context).points
    sketch, twin = (points.places[points.ids == key] for key in (SKETCH, 7))
    assert sketch == pytest.approx(twin, abs=1e-3)
    assert words_of(draw_pad(context))[0] == data.classes[context.fitted.predict(data.X[[7]])[0]]


def test_the_surface_lies_over_the_true_triangle_of_the_chosen_images(trained):
    context = trained(chosen=(9, 4, 2))
    scene, X = draw_image_surface(context), context.data.X[[9, 4, 2]].astype(float)
    flat = scene.points.places[:, :2]
    assert pdist(flat) == pytest.approx(pdist(X) / pdist(X)[0])
    xs, ys = scene.height_field.field.extent.grid(41, 41)
    weights = np.linalg.solve(np.vstack([flat.T, np.ones(3)]), [xs[10], ys[30], 1])
    lead = context.fitted.model.decide(context.fitted.scores((weights @ X)[None]))[1]
    assert scene.height_field.heights[30, 10] == pytest.approx(lead[0], abs=1e-3)


def test_the_gallery_puts_the_worst_mistake_first_and_a_cell_filters_it(trained):
    context = trained(sorting="worst")
    data = context.data
    logits = context.fitted.scores(data.X)
    own = np.arange(3)[:, None] == data.y
    leads = logits.T[own.T] - np.where(own, -np.inf, logits).max(axis=0)
    assert (np.diff(leads[draw_gallery(context).rows]) >= -1e-5).all()
    expected = context.held_out & (data.y == 1) & (logits.argmax(axis=0) == 1)
    assert draw_gallery(trained(cell=(1, 1))).rows.tolist() == np.flatnonzero(expected).tolist()


@pytest.mark.parametrize("name", ["svm", "ckn"])
def test_the_gallery_lists_the_support_vectors(trained, name):
    context = trained(name, sorting="support")
    assert sorted(draw_gallery(context).ids) == sorted(context.fitted.model.support_keys)


def test_the_gallery_gives_a_mistake_both_names_and_marks_the_held_out(trained):
    context = trained()
    data, right = context.data, draw_gallery(context).verdicts == context.data.y
    row = np.flatnonzero(right & context.held_out)[0]
    label = (data.y[row] + 1) % 3
    gallery = draw_gallery(replace(context, data=data.relabelled([row], label)))

    def cell(place):
        return [*gallery.cell_items(place, (0, 0, 80, 100))]

    assert [item.text for item in cell(row)[-2:]] == [f"{label}", f"✕ {data.y[row]}"]
    marked = [any(isinstance(item, Line) for item in cell(place)) for place in range(len(data))]
    assert marked == context.held_out.tolist()
    assert gallery.describe(row).endswith("held out")
    assert gallery.legend[-1].text == "held out"


def test_the_gallery_shows_the_pixels_that_the_model_gets_and_the_unlabelled_first(trained):
    context = trained()
    data = context.data.with_unsorted(context.data.batch(np.array([3])))
    gallery = draw_gallery(replace(context, data=data))
    photos = [item.pixels.ravel() for item in gallery.items(SIZE) if isinstance(item, Photo)]
    assert np.array_equal(photos[:3], data.X[[3, 0, 1]])
    assert gallery.verdicts[0] == gallery.verdicts[4]


def test_hovering_an_activation_gives_the_sum_behind_it(trained):
    context = trained(image=4)

    def third_channel(context):
        return [s for s in draw_layers(context).items(SIZE) if getattr(s, "follows", None)][2]

    asked = third_channel(context).follows(np.array([3.5, 5.5]) / 8)
    spot = third_channel(replace(context, viewpoint=replace(context.viewpoint, **asked)))
    words = [item.text for item in spot.shows() if isinstance(item, Label)]
    assert words[0] == "channel 3, row 6, column 4"
    patch = context.data.X[4].reshape(8, 8)[4:7, 2:5] / 255
    product = (patch * context.fitted.model.layers()[0].filters[2, 0]).sum()
    assert f"{product:.3g}".replace("-", "−") in words


def test_fastfood_is_stepped_through_in_its_order(trained):
    picture = draw_steps(trained("fried"))
    assert "B H Π G H S" in " ".join(words_of(picture))
    assert [s.looks["stage"] for s in picture.items(SIZE) if isinstance(s, Hotspot)] == [*range(8)]
    assert "steps" in draw_steps(trained("cnn")).hint


@pytest.mark.parametrize("name", ["cnn", "fried", "ckn"])
def test_the_layers_parameters_add_up(trained, name):
    context = trained(name)
    counts = [w.split()[0] for w in words_of(draw_layers(context)) if w.endswith(" parameters")]
    total = next(fact.value for fact in context.fitted.model.facts() if fact.key == "n_parameters")
    assert sum(int(count.replace(",", "")) for count in counts) == total


@pytest.mark.parametrize("layer", [0, 1])
def test_filters_that_labels_have_trained_are_shown_beside_their_start(layer):
    experiment = digits("ckn")
    settings = replace(experiment.model, input="patch", filters=(4, 4), epochs=2)
    experiment = solved(experiment.with_model(settings))
    fitted = experiment.trained.fitted
    context = experiment.context(fitted, viewpoint=Viewpoint(pair=None, opened=layer))
    shown = fitted.model.layers()[layer]
    chords = np.linalg.norm((shown.filters - shown.first_filters).reshape(4, -1), axis=1)
    angle = np.degrees(2 * np.arcsin(chords / 2)).mean()
    assert angle > 2
    assert f"= filters, turned by {angle:.0f}°" in words_of(draw_layers(context))


@pytest.mark.parametrize("name", ["cnn", "svm", "ckn"])
@pytest.mark.parametrize("left", [0, 1])
def test_every_view_bears_a_model_whose_images_have_been_removed(trained, name, left):
    experiment = digits(name)
    context = experiment.with_data(experiment.data.take(slice(left))).context(trained(name).fitted)
    pictures = {plot.name: plot.draw(context) for plot in plots_for("images")}
    assert bool(pictures["confusion"].hint) == (left == 0)
