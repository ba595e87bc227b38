"""Thousands of points in the real window."""

from dataclasses import replace

import numpy as np
import pytest

from kvis.ui.views.items import spaced
from tests.engine.support import SVM, preset
from tests.ui.test_canvas2d import exported, plot_area

pytestmark = pytest.mark.slow


@pytest.fixture
def crowd(user):
    user.app.load(preset(replace(SVM, C=1), count=8000), "Open")
    user.settle()
    return user


def test_the_screen_and_an_export_show_the_same_density_until_zooming_in(crowd):
    view = crowd.panes.input
    assert len(view.crowd.ids) == 8000
    screen, export = (image[plot_area(view)] for image in (crowd.look(view), exported(view)))
    assert np.abs(screen - export).mean() < 2  # of 255
    assert np.abs(screen[3:] - export[:-3]).mean() > 2
    view.zoom(4)
    crowd.settle()
    crowd.look(view)
    assert view.crowd is None
    assert 0 < len(view.ids) < 6000


def test_a_point_of_a_crowd_is_dragged_and_undone_and_a_lasso_takes_all_inside(crowd):
    before, graph = crowd.app.data, crowd.panes.input.graph
    crowd.keys("M")
    crowd.stroke(before.X[0], (0, 0), (1.5, -1))
    snapshot = crowd.settle()
    [row] = np.flatnonzero((crowd.app.data.X != before.X).any(axis=1))
    np.testing.assert_allclose(crowd.app.data.X[row], (1.5, -1), atol=0.05)
    assert snapshot.progress.state == "converged"
    assert len(crowd.panes.lift.ids) == 8000
    crowd.keys("Ctrl+Z")
    np.testing.assert_array_equal(crowd.app.data.X, before.X)

    corners = crowd.at((-1.9, 1.5), (0, 1.5), (0, -0.5), (-1.9, -0.5)).round()
    crowd.drag(crowd.panes.input, corners)
    pixels = graph.to_pixels(before.X)
    inside = ((pixels > corners[0]) & (pixels < corners[2])).all(axis=1)
    np.testing.assert_array_equal(crowd.app.pointer.selection, before.ids[inside])


def test_a_selected_crowd_gets_few_rings_and_a_point_far_from_it_keeps_its_own():
    pixels = np.random.default_rng(0).uniform(0, 120, (5000, 2))
    pixels[1] = 400, 300
    rows = spaced(pixels)
    assert (len(rows), 1 in rows) == (101, True)
    assert spaced(pixels[:50]).tolist() == list(range(50))
