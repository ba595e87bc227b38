"""A step's panes have shapes that suit their pictures."""

from dataclasses import replace

import numpy as np
import pytest

from kvis.lessons.lesson import Lesson, Step
from kvis.lessons.setups import experiment_of, layout_of
from kvis.lessons.shaping import AROUND, fitted, open_views, proportions, shaped
from kvis.plots.proportions import Proportions
from kvis.project import Project
from kvis.project.layout import Layout
from tests.lessons.support import rest, saved

SQUARE, ANY = Proportions(1, 1, (1, 1)), Proportions(0.01, 100, (1, 1))
TWO = Layout(("input", "curves", "lift", "surface"), (0.5, 0.5, 0.5), closed=(1, 3))


def circles(*views):
    experiment = experiment_of({"data": "circles", "recipe": {"count": 40}})
    return Project(experiment, layout_of({"views": views, "splits": (0.3, 0.5, 0.5)}, experiment))


def pictures(layout):
    return {view: np.subtract(box[2:], AROUND) for view, box in layout.boxes(layout.size).items()}


@pytest.mark.parametrize(
    ("room", "side", "is_stacked"),
    [
        ((1000, 800), 500 - AROUND[0], False),
        ((600, 1000), 500 - AROUND[1], True),
        ((3000, 400), 400 - AROUND[1], False),
    ],
)
def test_two_squares_are_as_large_as_the_room_allows(room, side, is_stacked):
    layout = fitted(TWO, {"input": SQUARE, "lift": SQUARE}, room)
    assert np.allclose([*pictures(layout).values()], side, atol=1)
    assert (layout.boxes(layout.size)["lift"][1] > 0) == is_stacked
    assert open_views(layout) == ("input", "lift")


def test_the_authors_splits_stay_where_any_shape_would_do():
    own = Layout(splits=(0.35, 0.7, 0.4))
    layout = fitted(own, dict.fromkeys(own.panes, ANY), (100_000, 80_000))
    assert (layout.panes, layout.size) == (own.panes, (100_000, 80_000))
    assert layout.splits == pytest.approx(own.splits, abs=0.005)


@pytest.mark.parametrize(
    "views",
    [
        (["input"],),
        (["input"], ["lift"]),
        (["input", "curves"], ["gram"]),
        (["input", "curves"], ["lift", "surface"]),
    ],
)
def test_every_picture_has_a_shape_that_suits_it_in_any_room(views):
    project = circles(*views)
    shapes = proportions(project, open_views(project.layout))
    for room in ((880, 640), (1030, 780), (1500, 1000), (2100, 600), (640, 1500)):
        layout = shaped(project, room)
        assert 0.98 < np.divide(layout.size, room).max() <= 1
        for view, (width, height) in pictures(layout).items():
            assert 0.98 * shapes[view].narrowest < width / height < 1.02 * shapes[view].widest


def test_a_maximised_pane_stays_so_and_a_tiny_room_is_no_fault():
    project = circles(["input"], ["lift"])
    alone = replace(project, layout=replace(project.layout, maximised=2))
    assert (shaped(alone, (900, 700)).maximised, shaped(alone, (900, 700)).size) == (2, (900, 700))
    assert min(shaped(project, (3, 2)).size) >= 1


@pytest.mark.slow
def test_the_data_fills_a_steps_pane_at_any_size_and_a_dragged_splitter_stays(user, tmp_path):
    panes, own = user.panes, user.panes.arrangement()
    steps = Step(project=circles(["input"], ["lift"])), Step(project=circles(["input"]))
    user.open(saved(Lesson("", steps), tmp_path))
    for size in ((1000, 1400), (2400, 700), (1440, 860)):
        user.window.resize(*size)
        user.until(lambda size=size: user.window.size().toTuple() == size)
        rest(user)
        graph = panes.input.graph
        assert (np.ptp(user.app.data.X, axis=0) / graph.extent.size).min() > 0.5
        assert graph.width > 380
        assert 0.7 < panes.lift.width() / panes.lift.height() < 2
    width = panes.input.width()
    user.drag(panes.handle(1), [(4, 400), (-50, 400), (-50, 400)])
    rest(user)
    dragged = panes.input.width()
    assert dragged < width - 40
    for keys, expected in ((("PgDown", "PgUp"), dragged), (("Shift+R",), width)):
        user.keys(*keys)
        rest(user)
        assert panes.input.width() == pytest.approx(expected, abs=2)
    user.keys("Ctrl+W")
    rest(user)
    back = panes.arrangement()
    assert (back.panes, back.size) == (own.panes, panes.size().toTuple())
    assert back.splits == pytest.approx(own.splits, abs=0.005)
