from dataclasses import replace

import numpy as np
import pytest

from kvis.core.arrays import grid_points
from kvis.core.errors import KvisError
from kvis.core.palette import LIGHT, TONES, marker_paints
from kvis.data.dataset import Dataset
from kvis.engine.experiment import Experiment, Preparation
from kvis.kernels import Linear, Polynomial
from kvis.models.svm.settings import SvmSettings
from kvis.plots.extent import Extent
from kvis.plots.input_space import GRID_SIDE, draw_input_space
from kvis.plots.markers import legend_parts, parts, styles
from kvis.plots.surface import draw_surface
from kvis.plots.viewpoint import Viewpoint
from tests.engine.support import EVERY_MODEL, MLP, SVM, drawn, preset
from tests.plots.support import CLASS_NAMES, assert_drawable, context_of, islands, pictures_of

every_model = pytest.mark.parametrize("model", EVERY_MODEL.values(), ids=EVERY_MODEL)


def assert_regions_are_predictions(field, fitted):
    nodes = grid_points(*field.extent.grid(*field.tones.shape[::-1]))
    assert np.array_equal(field.tones.ravel() // TONES, fitted.predict(nodes))


@every_model
@pytest.mark.parametrize("name", ["moons", "three-classes"])
def test_every_model_has_every_picture(model, name):
    experiment = preset(model, name, holdout=0.2, scale="standard")
    pictures, fitted = pictures_of(experiment), context_of(experiment).fitted
    assert_drawable(pictures)
    assert_regions_are_predictions(pictures["input"].field, fitted)
    assert_regions_are_predictions(pictures["surface"].height_field.field, fitted)
    points, data = pictures["input"].points, experiment.data
    assert np.array_equal(points.wrong, fitted.predict(data.X) != data.y)
    assert np.array_equal(points.held_out, experiment.held_out)
    assert set(points.ids[points.support]) == set(fitted.model.support_keys)
    accuracy = pictures["curves"].charts[1].lines[-1].places[-1, 1]
    assert accuracy == pytest.approx(100 * (~points.wrong[~points.held_out]).mean())


def test_the_lines_and_the_surface_lie_on_f():
    context = context_of(preset())
    margins, boundary = (
        context.fitted.scores(line.places[~np.isnan(line.places[:, 0])])[0]
        for line in draw_input_space(context).lines
    )
    assert np.unique(margins.round(2)).tolist() == [-1, 1]
    assert np.abs(boundary).max() < 0.01
    scene = draw_surface(context)
    nodes = grid_points(*scene.height_field.field.extent.grid(*scene.height_field.heights.shape))
    assert scene.height_field.heights.ravel() == pytest.approx(context.fitted.scores(nodes)[0])
    assert scene.points.places[:, 2] == pytest.approx(context.fitted.scores(context.data.X)[0])


def test_regions_follow_the_vote_where_the_top_score_differs():
    X = [(0, 0), (1, 0), (4, 0), (4, 2), (0, 3), (2, 4)]
    context = context_of(drawn(X, [0, 0, 1, 1, 2, 2], SvmSettings(Linear(), C=100), "ABC"))
    field = draw_input_space(context).field
    ab, ac, bc = context.fitted.scores(grid_points(*field.extent.grid(GRID_SIDE, GRID_SIDE)))
    votes = np.array([(ab <= 0, ac <= 0), (ab > 0, bc <= 0), (ac > 0, bc > 0)]).sum(axis=1)
    assert (votes.argmax(axis=0) != np.argmax([-ab - ac, ab - bc, ac + bc], axis=0)).any()
    assert np.array_equal(field.tones.ravel() // TONES, votes.argmax(axis=0))


def test_the_field_follows_the_view_and_finishing_in_blocks_changes_nothing(monkeypatch):
    view = Viewpoint(Extent(-9, 1, 0, 0.5))
    whole = draw_input_space(context_of(preset(), viewpoint=view))
    monkeypatch.setattr("kvis.plots.context._MOST_SCORES", 16 * 2 * GRID_SIDE)
    in_blocks = draw_input_space(context_of(preset(), viewpoint=view))
    assert whole.extent == whole.field.extent == view.extent
    assert np.array_equal(whole.field.tones, in_blocks.field.tones)


@pytest.mark.parametrize(
    ("X", "y", "words"),
    [([], [], "Draw points"), ([(1, 2)], [0], "class A"), ([(1, 2), (3, 4)], [1, 1], "class B")],
    ids=["no points", "one point", "one class"],
)
def test_too_few_classes_give_a_hint_in_every_picture(X, y, words):
    pictures = pictures_of(drawn(X, y))
    assert_drawable(pictures)
    needs_no_model = {"maps"} if len(y) > 1 else set()
    assert {name for name, shown in pictures.items() if words not in shown.hint} == needs_no_model
    assert pictures["input"].field is None
    assert pictures["input"].points.labels.tolist() == y


@pytest.mark.parametrize("model", [SVM, MLP], ids=["svm", "mlp"])
def test_colours_stay_with_their_classes_when_one_is_erased(model):
    experiment = preset(model, "three-classes")
    pictures = pictures_of(experiment.with_data(experiment.data.take(experiment.data.y != 0)))
    assert_drawable(pictures)
    assert set(pictures["input"].field.tones.ravel() // TONES) == {1, 2}
    for name in ("input", "lift", "surface"):
        entries = [(entry.text, entry.paint) for entry in pictures[name].legend[:3]]
        assert entries == [("A", 0), ("B (−1)", 1), ("C (+1)", 2)]
        assert set(pictures[name].points.labels) == {1, 2}


def test_the_legend_says_that_colours_repeat_past_24_classes():
    legend = draw_input_space(context_of(islands([f"c{n}" for n in range(26)]))).legend
    assert [entry.text for entry in legend[23:25]] == ["c23", "and 2 more, whose colours repeat"]


@pytest.mark.parametrize("names", CLASS_NAMES.values(), ids=CLASS_NAMES)
def test_points_regions_legends_and_scenes_agree_on_every_class(names):
    pictures = pictures_of(islands(names))
    for name in ("input", "lift", "surface"):
        points, looks = pictures[name].points, set()
        for label, style in enumerate(styles(points).tolist()):
            entry = pictures[name].legend[label]
            body, key = parts(style, 1.0)[0], legend_parts(entry)[0]
            assert entry.text.split(" (")[0] == names[label]
            assert body.fill == key.fill == marker_paints(label)[0]
            assert body.outline / body.outline.max() == pytest.approx(
                key.outline / key.outline.max()
            )
            looks.add(LIGHT.colour(body.fill))
        assert len(looks) == len(names)
    for field in (pictures["input"].field, pictures["surface"].height_field.field):
        xs, ys = field.extent.grid(*field.tones.shape[::-1])
        x, y = pictures["input"].points.places.T
        beneath = field.tones[np.searchsorted(ys, y), np.searchsorted(xs, x)] // TONES
        assert beneath.tolist() == list(range(len(names)))


@pytest.mark.parametrize("name", ["linear", "poly", "rbf", "laplacian"])
def test_the_same_point_in_both_classes_has_no_plane_and_a_note(name):
    pictures = pictures_of(drawn([(1, 2), (1, 2)], [0, 1], EVERY_MODEL[name]))
    assert_drawable(pictures)
    assert "different classes" in pictures["input"].caption
    assert "w = 0" in pictures["lift"].caption
    assert not pictures["lift"].has_plane
    assert not pictures["lift"].margins


RAMP = np.linspace(0, 1, 20)
AWKWARD = {
    "unequal scales": np.column_stack([20 + 40 * RAMP, 20_000 + 130_000 * (RAMP * 7 % 1)]),
    "constant column": np.column_stack([RAMP, np.full(20, 7.1)]),
    "zero column": np.column_stack([np.zeros(20), RAMP]),
    "collinear": np.column_stack([RAMP, 3 * RAMP + 1]),
}


@pytest.mark.slow
@every_model
@pytest.mark.parametrize("X", AWKWARD.values(), ids=AWKWARD)
def test_awkward_columns_keep_their_units_on_a_grid_of_fixed_size(model, X):
    data = Dataset.of(X, RAMP > 0.5, features=("age", "pay"), equal_axes=False)
    pictures = pictures_of(Experiment(data, model, Preparation(scale="standard")))
    assert_drawable(pictures)
    flat, spread = pictures["input"], np.ptp(X, axis=0)
    assert flat.field.tones.shape == (GRID_SIDE, GRID_SIDE)
    assert flat.axes == pictures["surface"].axes[:2] == ("age", "pay")
    assert np.array_equal(flat.points.places, X)
    padding = flat.extent.size[spread > 0] / spread[spread > 0]
    assert ((padding > 1) & (padding < 1.5)).all()
    assert np.ptp(padding) < 1e-9


XOR = np.array([(1, 1), (-1, -1), (1, -1), (-1, 1)])
STEEP = SvmSettings(Polynomial(gamma=1.0, coef0=1.0, degree=10))


def test_xor_with_a_steep_polynomial_is_finite_and_right():
    pictures = pictures_of(drawn(100 * XOR, [0, 0, 1, 1], STEEP))
    assert_drawable(pictures)
    assert not pictures["input"].points.wrong.any()
    assert not pictures["lift"].points.wrong.any()


def test_a_view_where_f_overflows_is_refused_rather_than_drawn():
    context = context_of(drawn(100 * XOR, [0, 0, 1, 1], STEEP))
    with pytest.raises(KvisError, match="overflow"):
        draw_input_space(replace(context, viewpoint=Viewpoint(Extent(-1e60, 1e60, -1e60, 1e60))))
