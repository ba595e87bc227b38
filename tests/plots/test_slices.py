"""Slices through tables with columns of text, and of 0 and 1."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC

from kvis.core.palette import TONES
from kvis.core.steps import finish
from kvis.data.dataset import Dataset
from kvis.data.schema import Input, Schema
from kvis.engine.experiment import Experiment, Preparation
from kvis.export.figure import figure_bytes
from kvis.export.page import Page, Size
from kvis.plots.axes import frame, lay_out_map
from kvis.plots.camera import Box, Camera
from kvis.plots.extent import Extent, Graph
from kvis.plots.feature_space import draw_feature_space
from kvis.plots.input_space import draw_input_space
from kvis.plots.items import Annotations
from kvis.plots.plane import Plane
from kvis.plots.surface import draw_surface
from kvis.plots.viewpoint import Viewpoint
from kvis.project import Project, read_project, write_project
from kvis.project.decoding import decode
from kvis.project.encoding import encode
from kvis.project.layout import Layout
from tests.engine.support import MLP, SVM
from tests.plots.support import SIZE, assert_drawable, context_of, pictures_of

SEX, TOWN = Input("sex", ("female", "male")), Input("town", ("Bath", "Köln", "Oslo"))
AGE, PAY, SMOKER = Input("age"), Input("pay"), Input("smoker")
ALL = AGE, SEX, PAY, TOWN, SMOKER  # whose first features are 0, 1, 3, 4 and 7


def table(*inputs, model=SVM, count=60):
    random = np.random.default_rng(0)
    columns = []
    for column in inputs:
        if column.levels:
            columns.append(
                np.eye(len(column.levels))[random.integers(len(column.levels), size=count)]
            )
        else:
            size = count, 1
            columns.append(
                random.random(size) < 0.3 if column is SMOKER else random.normal(40, 9, size)
            )
    X, schema = np.hstack(columns).astype(float), Schema(inputs)
    y = scale(X) @ random.normal(size=X.shape[1]) > 0
    data = Dataset.of(X, y, features=schema.features, equal_axes=False)
    return Experiment(replace(data, schema=schema), model, Preparation(scale="standard"))


def looking(experiment, columns=None, **options):
    return context_of(experiment, viewpoint=Viewpoint(plane=experiment.plane(columns)), **options)


def laid_out(picture):
    graph = Graph.of_map(SIZE, picture.extent, picture.equal_axes, picture.levels[1])
    axes = lay_out_map(picture, graph)[0]
    notes = [item for mark in axes.marks if isinstance(mark, Annotations) for item in mark.items]
    return axes, notes


def assert_possible(schema, X):
    for column, span in schema.spans():
        if column.levels or column.name == "smoker":
            assert np.isin(X[:, span], (0, 1)).all()
        if column.levels:
            assert (X[:, span].sum(axis=1) == 1).all()


@pytest.mark.parametrize(
    "inputs", [ALL, (SEX, TOWN, SMOKER), (AGE, SEX, TOWN), (TOWN,), (SEX,), (AGE, SMOKER)]
)
def test_every_place_on_every_slice_is_a_possible_row(inputs):
    experiment = table(*inputs)
    data, places = experiment.data, np.random.default_rng(1).normal(0, 3, (60, 2))
    features = range(len(data.features))
    for columns in None, (), *((a, b) for a, b in product(features, features) if a != b):
        plane = experiment.plane(columns)
        assert_possible(data.schema, plane.points_at(places))
        assert_possible(data.schema, plane.moved(data.X, places))
        assert plane.moved(data.X, plane.flatten(data.X)) == pytest.approx(data.X)


def test_a_slice_along_sex_shows_what_scikit_learn_predicts_for_women_and_for_men():
    experiment = table(AGE, SEX, PAY)
    X, y = experiment.data.X, experiment.data.y
    picture = draw_input_space(looking(experiment, (0, 1)))
    assert (picture.axes, picture.levels) == (("age", "sex"), ((), ("female", "male")))
    scaler = StandardScaler().fit(X)
    oracle = SVC(C=10, gamma=1).fit(scaler.transform(X), y)
    winners = picture.field.tones // TONES
    ages, heights = picture.extent.grid(*winners.shape[::-1])
    for sex, band in ((1, 0), heights < 0.5), ((0, 1), heights >= 0.5):
        f = oracle.decision_function(
            scaler.transform([(a, *sex, np.median(X[:, 3])) for a in ages])
        )
        assert (winners[band] == (f > 0))[:, np.abs(f) > 0.01].all()
    assert np.array_equal(picture.points.places[:, 1].round(), X[:, 2])
    assert laid_out(picture)[0].ticks["left"] == [(0, "female"), (1, "male")]


def test_components_are_those_of_the_numbers_at_the_commonest_categories():
    experiment = table(*ALL)
    X, plane = experiment.data.X, experiment.plane()
    assert abs(plane.flatten(X)) == pytest.approx(abs(PCA(2).fit_transform(scale(X[:, [0, 3]]))))
    row = plane.points_at(np.array([5.0, -3.0]))
    assert (row[4:7].argmax(), row[7]) == (X[:, 4:7].sum(axis=0).argmax(), 0)
    assert "2 numeric columns" in plane.note


def test_a_table_of_text_opens_on_the_columns_that_decide_and_names_what_it_holds_fixed():
    experiment = table(SEX, SMOKER, TOWN)
    X = experiment.data.X
    data = replace(experiment.data, y=(X[:, 2] + X[:, 3] > 0).astype(int))
    plane = replace(experiment, data=data).plane()
    assert plane.axes == ("smoker", "town")
    assert plane.note.endswith(f"at sex = {SEX.levels[X[:, :2].sum(axis=0).argmax()]}")


def test_zero_and_one_are_coordinates_in_xor_and_categories_beside_an_age():
    xor = Dataset.of([(0, 0), (1, 1), (0, 1), (1, 0)], [0, 0, 1, 1], equal_axes=False)
    assert Experiment(xor, SVM).plane().is_whole
    assert table(AGE, SMOKER, count=9).plane().levels == ((), ("0", "1"))


def test_coinciding_points_show_their_count_by_class_on_screen_and_in_a_figure():
    experiment = table(SEX, TOWN, SMOKER)
    context, data = looking(experiment, (0, 2)), experiment.data
    axes, notes = laid_out(draw_input_space(context))
    stacks, sizes = np.unique(
        np.column_stack([data.X[:, 1], data.X[:, 2:5].argmax(axis=1), data.y]),
        axis=0,
        return_counts=True,
    )
    expected = {(*stack, f"×{n}") for stack, n in zip(stacks.tolist(), sizes, strict=True) if n > 1}
    places = axes.graph.to_places(np.array([(note.x, note.y) for note in notes]))
    found = zip(places.tolist(), notes, strict=True)
    assert {(round(x), round(y), x > round(x), note.text) for (x, y), note in found} == expected
    svg = finish(figure_bytes(Page(context, Layout(), "input", Size(SIZE)), ".svg")).decode()
    assert all(f">{text}<" in svg for text in ("Köln", "female", f"×{sizes.max()}"))


def test_equal_points_of_a_drawing_show_their_count():
    data = Dataset.of([(1, 2), (1, 2), (1, 2), (0, 0), (3, 1)], [0, 0, 1, 1, 1])
    _, notes = laid_out(draw_input_space(context_of(Experiment(data, SVM), detail=0.2)))
    assert [note.text for note in notes] == ["×3"]


def test_the_scenes_name_categories_and_lift_nothing_between_them():
    context = looking(table(*ALL), (0, 4), detail=0.3)
    lift = draw_feature_space(context)
    assert lift.surface is None
    assert {y for line in lift.lines for y in line.flat[:, 1]} == {0, 1, 2}
    for scene, lifted, is_named in (
        (draw_surface(context), 1, True),
        (lift, 0, True),
        (lift, 1, False),
    ):
        box = Box.of(scene, lifted)
        texts = {label.text for label in frame(box, box.projector(Camera(), SIZE)).labels}
        assert (texts >= set(TOWN.levels)) == is_named


@pytest.mark.parametrize("model", [SVM, replace(MLP, epochs=2)], ids=["svm", "mlp"])
@pytest.mark.parametrize(
    ("inputs", "columns"),
    [((SEX,), None), ((AGE, SMOKER), None), ((SEX, TOWN, SMOKER), None), ((SEX, TOWN, SMOKER), ())],
)
def test_every_view_draws_categories(inputs, columns, model):
    experiment = table(*inputs, model=model, count=20)
    viewpoint = Viewpoint(plane=experiment.plane(columns))
    assert_drawable(pictures_of(experiment, viewpoint=viewpoint, detail=0.2))


def test_a_project_keeps_its_slice_through_categories(tmp_path):
    experiment, extent = table(*ALL), Extent(-0.5, 1, 0, 2)
    layout = Layout(viewpoint=Viewpoint(extent, plane=experiment.plane((7, 4))))
    path = finish(write_project(Project(experiment, layout), tmp_path / "a.kvis"))
    viewpoint = read_project(path).layout.viewpoint
    assert (viewpoint.extent, viewpoint.plane.levels) == (extent, (("0", "1"), TOWN.levels))


@pytest.mark.parametrize(
    ("columns", "axes"),
    [([2, 0], ("sex", "age")), ([1, 2], ("sex", "age")), ([3, 0], ("pay", "age")), ([], None)],
)
def test_a_slice_that_the_first_release_saved_opens_as_possible_rows(columns, axes):
    """That release took every one-hot feature for a number."""
    experiment = table(*ALL)
    numbers = Dataset.of(experiment.data.X, experiment.data.y, features=experiment.data.features)
    old = replace(experiment, data=numbers).plane(tuple(columns))
    viewpoint = Viewpoint(Extent(0, 1, 0, 1), plane=old)
    manifest, arrays = encode(Project(experiment, Layout(viewpoint=viewpoint)))
    assert "plane/binary" not in arrays
    viewpoint = decode(json.loads(json.dumps(manifest)), arrays).layout.viewpoint
    assert viewpoint.plane.axes == (axes or old.axes)
    assert (viewpoint.extent is None) == ("sex" in viewpoint.plane.axes)
    assert_possible(experiment.data.schema, viewpoint.plane.points_at(np.array([(0.3, 0.6)])))


def test_the_places_of_a_long_table_follow_its_edits(monkeypatch):
    monkeypatch.setattr("kvis.plots.plane._MANY_ROWS", 5)
    X = np.random.default_rng(0).normal(size=(20, 3))
    data = Dataset.of(X, np.arange(20) % 2, features="abc")
    plane = Plane.of(data, columns=())
    plane.places_of(data)[:] = 0  # which must not reach the places that it keeps
    np.testing.assert_allclose(abs(plane.places_of(data)), abs(PCA(2).fit_transform(X)))
    moved = plane.with_moved(data, np.array([3]), np.array([(7.0, 8.0)]))
    np.testing.assert_allclose(plane.places_of(moved, np.array([3])), [(7, 8)])
