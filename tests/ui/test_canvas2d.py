"""The 2D views are drawn by pyqtgraph, and agree with the exports pixel by pixel."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from kvis.core.palette import LIGHT, class_colour, rgb
from kvis.data.dataset import Dataset
from kvis.engine.experiment import Experiment, Preparation
from kvis.export.canvas import Canvas, draw_items
from kvis.export.page import Size
from kvis.plots import items_of
from kvis.plots.marks import Map
from tests.engine.support import SVM, preset
from tests.export.support import draw_map

TOLERANCE = 1.5  # logical pixels; the screen centres markers on whole pixels, and exports do not


def plot_area(view):
    """The device pixels of the view's first plot, without its frame."""
    box = view.canvas.axes_items[0].view_box.geometry().adjusted(3, 3, -3, -3)
    left, top, right, bottom = np.round(np.multiply(box.getCoords(), view.ratio)).astype(int)
    return np.s_[top:bottom, left:right]


def exported(view):
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    size = tuple(round(side * view.ratio) for side in view.area)
    canvas = Canvas(Size(size), view.ratio, LIGHT)
    if isinstance(view.picture, Map):
        draw_map(canvas, view.picture, view.area)
    else:
        draw_items(canvas, items_of(view.picture, view.area))
    canvas.figure.set_dpi(96)
    (agg := FigureCanvasAgg(canvas.figure)).draw()
    return np.array(agg.buffer_rgba())[..., :3].astype(int)


def save_screens_and_exports(path, magnification):
    """It runs in a process of its own, since Qt reads the scale factor once."""
    from kvis.ui.app import application
    from tests.ui.driver import Driver

    application()
    user = Driver()
    try:
        user.app.appearance.magnify(magnification)
        user.app.load(preset(count=40), "Open")  # so few that no marker is hidden by others
        user.panes.show_views(("input", "curves", "gram", "confusion"), (0.5, 0.5, 0.5))
        user.settle()
        views = [user.panes.views[name] for name in ("input", "curves", "gram")]
        images = {v.name: [i[plot_area(v)] for i in (user.look(v), exported(v))] for v in views}
        np.savez(path, **images)
    finally:
        user.close()


def farthest(first, second, colour):
    """The greatest distance from a pixel of this colour in one image to one in the other."""
    errors = [np.abs(image - 255 * rgb(colour)).max(axis=2) for image in (first, second)]
    assert min((error < 30).sum() for error in errors) > 50
    return max(
        ndimage.distance_transform_edt(other > 100)[own < 30].max()
        for own, other in (errors, errors[::-1])
    )


def colour_error(first, second):
    """How far a pixel's colour is outside those at or next to its place in the other image."""
    low, high = (f(second, (3, 3, 1)) for f in (ndimage.minimum_filter, ndimage.maximum_filter))
    return np.maximum(low - first, first - high)[1:-1, 1:-1].max()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs X11")
@pytest.mark.parametrize(("factor", "magnification"), [(1, 1), (1.5, 1), (2, 1), (1, 1.5)])
def test_screen_and_export_put_marks_on_the_same_pixels(qapp, tmp_path, factor, magnification):
    path = tmp_path / "images.npz"
    call = f"save_screens_and_exports({str(path)!r}, {magnification})"
    subprocess.run(
        [sys.executable, "-c", f"from tests.ui.test_canvas2d import *; {call}"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"QT_SCALE_FACTOR": str(factor)},
        check=True,
    )
    ratio = factor * magnification
    shift = round(3 * ratio)  # which must be noticed
    with np.load(path) as images:
        marks = [("input", colour) for colour in (class_colour(0), class_colour(1), LIGHT.ink)]
        for name, colour in [*marks, ("curves", LIGHT.accent)]:
            screen, export = images[name]
            assert farthest(screen, export, colour) <= TOLERANCE * ratio, (name, colour)
            assert farthest(screen[shift:], export[:-shift], colour) > TOLERANCE * ratio
        screen, export = images["gram"]
        assert colour_error(screen, export) <= 8  # of 255
        assert colour_error(screen[shift:], export[:-shift]) > 8


def test_plots_are_pyqtgraph_items_that_are_kept_and_hidden_views_have_none(user):
    import pyqtgraph as pg

    view = user.panes.input
    assert isinstance(view.canvas, pg.GraphicsView)
    assert view.canvas.isVisible()
    assert user.panes.views["roc"].canvas is None
    (axes,) = view.canvas.axes_items
    before = field, *_, boundary, _ = list(axes.mark_items)
    user.stroke((0, 0))
    picture = user.settle().pictures["input"]
    assert axes.mark_items == before
    assert isinstance(field, pg.ImageItem)
    assert field.image.shape[:2] == picture.field.tones.shape
    assert np.array_equal(np.transpose(boundary.getData()), picture.lines[-1].places, True)
    assert np.ravel(axes.view_box.viewRange()) == pytest.approx(view.graph.extent)


@pytest.mark.parametrize("magnification", [1, 1.3])
def test_after_an_edit_only_the_plot_is_drawn_again_and_it_looks_as_if_all_were(
    user, magnification
):
    view = user.panes.input
    user.app.appearance.magnify(magnification)
    for place in (0, 0), (0.5, -1), (-1, 1):
        user.stroke(place)
        user.settle()
    kept, ticks = user.look(view), view.canvas.axes_items[0].ticks_items["left"]
    assert ticks.is_kept
    view.canvas._around = None
    view.redraw()
    assert np.array_equal(user.look(view), kept)
    assert not ticks.is_kept


@pytest.mark.slow
@pytest.mark.parametrize(("size", "offset"), [(1e-30, 0), (1e30, 0), (1, 1e9)])
def test_data_of_any_magnitude_looks_the_same(user, size, offset):
    data, view, looks = user.app.data, user.panes.input, []
    for X in (data.X, data.X * size + offset):
        experiment = Experiment(Dataset.of(X, data.y), SVM, Preparation(scale="standard"))
        user.app.load(experiment, "Open")
        user.settle()
        looks.append(user.look(view)[plot_area(view)])
    assert (np.abs(looks[0] - looks[1]).max(axis=2) > 40).mean() < 0.005


@pytest.mark.slow
def test_markup_in_a_name_along_an_axis_is_drawn_as_it_is_typed(user):
    view, widths = user.panes.views["confusion"], []
    user.panes.reveal(view)
    for name in ("x", "<b>x</b>"):
        user.app.edit_data(replace(user.app.data, classes=(name, "y")), "Rename")
        user.settle()
        rows, columns = plot_area(view)
        above = user.look(view)[rows.start - 22 : rows.start - 5, columns][:, :100]
        widths.append(np.ptp(np.flatnonzero((above < 128).any(axis=(0, 2)))))
    assert widths[1] > 5 * widths[0]
