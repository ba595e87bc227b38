from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kvis.export.canvas import measure
from kvis.plots import PLOTS
from kvis.plots.axes import frame
from kvis.plots.camera import Box, Camera, filling_height, half_sizes
from kvis.plots.extent import Extent, Graph, ticks
from kvis.plots.surface import draw_surface
from tests.engine.support import preset, survey
from tests.plots.support import context_of

CORNERS = np.array(list(product((-1, 1), repeat=3)))


@pytest.mark.parametrize("size", [(320, 240), (400, 700), (801, 601), (1600, 400)])
@pytest.mark.parametrize("ground", [(1, 1), (1, 0.6), (0.6, 1)])
def test_the_camera_frames_the_whole_box_at_every_azimuth(size, ground):
    half = half_sizes(np.array(ground), equal_axes=True)
    for turn in range(0, 360, 5):
        pixels = Camera().turned(turn, 0).projector(half, size).project(CORNERS * half)[:, :2]
        assert ((pixels >= 0) & (pixels <= size)).all(), turn


@pytest.mark.parametrize("size", [(560, 340), (400, 700), (1140, 740), (600, 600), (980, 300)])
@pytest.mark.parametrize("view", ["lift", "surface"])
def test_a_scene_fills_its_pane_both_ways(view, size):
    plot = next(plot for plot in PLOTS if plot.name == view)
    scene = plot.draw(context_of(preset(), detail=0.3))
    box = Box.of(scene, height=filling_height(scene, size))
    pixels = box.projector(plot.camera, size).project(CORNERS * box.half)[:, :2]
    assert (np.ptp(pixels, axis=0) > 0.7 * np.array(size)).all()


def test_no_two_ticks_of_a_scene_overlap_at_any_azimuth():
    box = Box.of(draw_surface(context_of(preset(), detail=0.3)))
    for turn in range(0, 360, 5):
        projector = Camera(elevation=28).turned(turn, 0).projector(box.half, (570, 320))
        marks = [label for label in frame(box, projector).labels if label.paint == "muted"]
        assert len(marks) >= 5
        assert all(abs(a.x - b.x) >= 6 or abs(a.y - b.y) >= 9 for a, b in combinations(marks, 2))


def test_a_long_axis_name_stays_whole_within_a_scene():
    context = context_of(survey(), detail=0.3)
    box, size = Box.of(draw_surface(context)), (570, 280)
    labels = frame(box, box.projector(Camera(elevation=28), size)).labels
    names = [label for label in labels if label.text.startswith("component")]
    assert len(names) == 2
    for name in names:
        turn, half = np.radians(name.angle), measure(name.text, name.size) / 2
        lowest = name.y + half * abs(np.sin(turn)) + name.size / 2 * np.cos(turn)
        assert lowest <= size[1]


def test_from_the_front_x_runs_right_z_runs_up_and_y_runs_away():
    projector = Camera(azimuth=0, elevation=0).projector(np.ones(3), (400, 400))
    moves = projector.project(np.eye(3)) - projector.project(np.zeros(3))
    assert np.sign(moves.round(9)).tolist() == [[1, 0, 0], [0, 0, -1], [0, -1, 0]]


def test_equal_axes_have_one_scale_and_pixels_lead_back_to_places():
    graph = Graph.of_map((801, 601), Extent(0, 10, -1, 1), equal_axes=True)
    places = np.array([(0, -1), (2, 1), (10, 1)])
    pixels = graph.to_pixels(places)
    across, down = pixels[1] - pixels[0]
    assert across == pytest.approx(-down)
    assert graph.holds(pixels, slack=1e-9).all()
    assert graph.to_places(pixels) == pytest.approx(places)


@given(st.floats(-1e4, 1e4), st.integers(-12, 12))
def test_ticks_are_in_range_and_read_as_their_values(start, power):
    unit = 10.0**power
    found = ticks(start * unit, (start + 1) * unit, 6)
    assert 2 <= len(found) <= 7
    for value, text in found:
        assert start - 1e-6 <= value / unit <= start + 1 + 1e-6
        assert float(text.replace("−", "-")) == pytest.approx(value, abs=1e-6 * unit)


def test_the_name_of_the_height_stays_in_the_picture_at_any_azimuth():
    scene, size = draw_surface(context_of(preset(), detail=0.3)), (570, 360)
    box = Box.of(scene, height=filling_height(scene, size))
    for turn in range(0, 360, 5):
        labels = frame(box, box.projector(Camera(elevation=28).turned(turn, 0), size)).labels
        assert all(label.x > label.size / 2 for label in labels if label.text == "f(x)"), turn
