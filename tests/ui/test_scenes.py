"""The 3D views on the real screen: what they upload, where they are, and that exports agree."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication, QWidget
from scipy.ndimage import distance_transform_edt, uniform_filter
from vispy.gloo.glir import GlirParser

from kvis.core.palette import DARK, LIGHT, class_colour, rgb
from kvis.export.canvas import Canvas
from kvis.export.figure import Panel, draw_panel, picture_size
from kvis.export.page import Size
from kvis.plots.axes import frame
from kvis.plots.camera import Box, Camera, filling_height
from kvis.plots.geometry import scene_geometry, visibility
from kvis.project import read_project
from kvis.ui.marks_menu import MarksMenu
from kvis.ui.views import painting
from tests.export.support import pixels_of
from tests.ui.driver import Driver

ROOT = Path(__file__).parents[2]
TOLERANCE = 1.5  # logical pixels between a mark on the screen and the same mark in an export


@pytest.fixture
def commands(user, monkeypatch):
    """The name of each command that vispy passes to OpenGL. DATA and SIZE fill its memory.

    The overlay is left out: it is the axes' text and the rings, which move with the camera.
    """
    names, parse, overlays = [], GlirParser._parse, set()
    for view in user.panes.lift, user.panes.views["surface"]:
        overlays |= {view.canvas._overlay_image.id, view.canvas._overlay._buffers["pixel"].id}
        overlays.add(view.canvas._rings._buffers["ring"].id)

    def record(parser, command):
        if command[1] not in overlays:
            names.append(command[0])
        parse(parser, command)

    monkeypatch.setattr(GlirParser, "_parse", record)
    return names


@pytest.mark.slow
@pytest.mark.parametrize("model", ["Ctrl+1", "Ctrl+2"], ids=["svm", "network"])
def test_turning_and_lifting_upload_nothing_but_an_edit_does(user, commands, model):
    lift, surface = user.panes.lift, user.panes.views["surface"]
    user.keys(model)
    user.settle()
    commands.clear()
    for view in (lift, surface):
        user.press(view, (100, 100))
        for step in range(1, 4):
            before = user.look(view)
            user.move(view, (100 + 30 * step, 110))
            assert (user.look(view) != before).any()
        user.release(view, (190, 110))
        view.zoom(1.2)
    for share in (0, 0.3, 0.5, 0.8, 1):  # which passes the network's hidden layer
        before = user.look(lift)
        lift.set_lifted(share)
        assert (user.look(lift) != before).any()
    assert "DRAW" in commands
    assert not {"DATA", "SIZE"} & {*commands}
    user.stroke((0, 1))
    user.settle()
    assert "DATA" in commands


def test_hovering_does_not_draw_the_surfaces_again(user, commands):
    view = user.panes.lift
    user.move(view, view.pixels[1])  # the first ring sends its shader
    before = user.look(view)
    commands.clear()
    user.move(view, view.pixels[0])
    assert (user.look(view) != before).any()
    assert not {"FRAMEBUFFER", "DATA", "SIZE"} & {*commands}  # their finished image is used again
    view.zoom(1.1)
    user.settle()
    assert "FRAMEBUFFER" in commands


@pytest.mark.slow
def test_a_hovered_point_gets_a_ring_of_ten_pixels(user):
    view = user.panes.lift
    before = user.look(view)
    user.move(view, view.pixels[2])
    [middle] = view.pixels[view.ids == user.app.pointer.hovered]
    changed = np.argwhere((user.look(view) != before).any(axis=2))[:, ::-1] + 0.5
    distances = np.hypot(*(changed - middle).T)
    assert len(distances) > 2 * np.pi * 10 * 2.4
    assert distances == pytest.approx(10, abs=2)


def test_the_window_is_whole_again_after_another_has_covered_it(user):
    before, cover = user.look(user.window), QWidget(styleSheet="background: red")
    cover.setGeometry(200, 100, 900, 500)
    cover.show()
    user.until(lambda: (user.look(user.window) == (255, 0, 0)).all(axis=2).mean() > 0.4)
    cover.close()
    user.until(lambda: np.array_equal(user.look(user.window), before), seconds=10)


def exported(view, factor, folder):
    """The view's picture as a figure, cut to the part that the view itself would show."""
    width, height = view.area
    picture = replace(view.picture, caption="", is_metric=False, legend=view.picture.legend[:1])
    panel = Panel("", picture, (width, height + 56), view.camera, view.lifted)
    assert picture_size(panel) == view.area
    canvas = Canvas(Size(tuple(round(factor * side) for side in panel.size)), factor, LIGHT)
    draw_panel(canvas, panel)
    path = Path(folder, "figure.png")
    canvas.figure.savefig(path, dpi=96)
    return 255 * pixels_of(path)[round(32 * factor) :]


def share_in_place(screen, figure, factor, has_boundary=True):
    """Of the pixels of each class's markers and of the boundary, the least share that has a pixel
    of its kind within the tolerance in the other picture."""
    shares = []
    for colour, near, far in (
        (class_colour(0), 12, 48),  # a marker behind the plane is translucent
        (class_colour(1), 12, 48),
        *[(LIGHT.ink, 50, 110)] * has_boundary,
    ):
        gaps = [np.abs(image - 255 * rgb(colour)).max(axis=2) for image in (screen, figure)]
        for here, there in gaps, gaps[::-1]:
            assert (here < near).sum() > 100
            distances = distance_transform_edt(there >= far)[here < near]
            shares.append((distances <= TOLERANCE * factor).mean())
    return min(shares)


def assert_screen_matches_export(user, factor, folder):
    lift, surface = user.panes.lift, user.panes.views["surface"]
    turned = Camera(azimuth=50, elevation=35, zoom=1.2, pan=(0.05, -0.04))
    rising, falling = (lift, turned, 0.3), (lift, turned, 0.92)  # the points, and the shadow
    for view, camera, lifted in (lift, None, 1), rising, falling, (surface, turned, 1):
        lift.set_lifted(lifted)
        view.set_camera(camera or view.camera)
        user.settle()
        screen, figure = user.look(view), exported(view, factor, folder)
        rows, columns, _ = np.minimum(screen.shape, figure.shape) - 1
        screen, figure = screen[:rows, :columns], figure[:rows, :columns]
        box = Box.of(view.picture, view.lifted, filling_height(view.picture, view.area))
        down, across = np.indices((rows, columns)) / factor
        for label in frame(box, box.projector(view.camera, view.area)).labels:  # fonts differ
            is_text = np.hypot(across - label.x, down - label.y) < 4 + 3.5 * len(label.text)
            screen[is_text] = figure[is_text] = 255
        assert share_in_place(screen, figure, factor, lifted > 0.9) > 0.97
        # Shading: blurred over five pixels, colours differ by under 1% in the mean.
        assert np.abs(uniform_filter(screen - figure, (5 * factor, 5 * factor, 1))).mean() < 2.5
        # The comparison can fail: it notices a shift of four pixels.
        shifted = np.roll(figure, round(4 * factor), axis=0)
        assert share_in_place(screen, shifted, factor, lifted > 0.9) < 0.7


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs X11")
@pytest.mark.parametrize("factor", [1, 1.5, 2])
def test_points_boundary_and_shading_land_on_the_same_pixels_in_an_export(qapp, factor, tmp_path):
    script = f"""
from kvis.ui.app import application
from tests.ui.driver import Driver
from tests.ui.test_scenes import assert_screen_matches_export
app, user = application(), Driver()
try:
    assert_screen_matches_export(user, {factor}, {str(tmp_path)!r})
finally:
    user.close()"""
    environment = os.environ | {"QT_SCALE_FACTOR": str(factor)}
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, timeout=200)
    assert done.returncode == 0, done.stderr.decode()


def test_a_point_behind_the_surface_is_faint_but_never_buried(user):
    view = user.panes.views["surface"]
    user.panes.toggle_maximised(user.panes.panes[3])
    view.set_camera(Camera(azimuth=140, elevation=30))
    user.settle()
    scene, with_points = view.picture, user.look(view)
    box = Box.of(scene, height=filling_height(scene, view.area))
    geometry, projector = scene_geometry(scene, LIGHT), box.projector(view.camera, view.area)
    shares = visibility(geometry, box, projector, box.place(geometry.places))
    x, y = view.pixels.astype(int).T
    gaps = np.linalg.norm(view.pixels[:, None] - view.pixels, axis=2) + 99 * np.eye(len(x))
    is_plain = (gaps.min(axis=1) > 5) & ~scene.points.wrong
    view.take(replace(scene, points=replace(scene.points, places=scene.points.places + 1e3)))
    view.redraw()
    behind = user.look(view)[y, x]
    colours = 255 * np.array([rgb(class_colour(label)) for label in scene.points.labels])
    expected = behind + shares[:, None] * (colours - behind)
    assert (shares[is_plain] < 0.3).sum() > 5
    assert (shares[is_plain] > 0.8).sum() > 5
    assert shares.min() > 0.2
    assert (np.abs(with_points[y, x] - expected).max(axis=1) < 12)[is_plain].mean() > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("theme", [LIGHT, DARK], ids=["light", "dark"])
def test_a_canvas_follows_its_pane_and_stays_under_a_banner(user, theme):
    panes, view = user.panes, user.panes.views["surface"]
    user.window.themes.choose(theme)
    for change in (
        lambda: panes.place(panes.panes[1], view),
        lambda: user.window.sidebar.hide(),
        lambda: panes.toggle_maximised(panes.panes[1]),
    ):
        change()
        QApplication.processEvents()
        user.settle()
        x, y = view.pixels.astype(int).T
        is_blue = user.look(view)[y, x] @ (-1, 0, 1) > 0
        assert (is_blue == view.picture.points.labels).mean() > 0.9
    user.app.notices.warn("Trouble.")
    panes.place(panes.panes[1], panes.views["bumps"])  # whose canvas is newer than the banner
    user.settle()
    seen = user.look(user.window.banners.fault)
    assert (np.abs(seen - 255 * rgb(theme.alert_wash)).max(axis=2) < 2).mean() > 0.8


def test_a_draft_keeps_the_axes_still_and_the_last_picture_has_its_own(user):
    view = user.panes.views["surface"]
    scene, before = view.picture, view.pixels
    wider = replace(scene, bounds=scene.bounds * 1.04)
    for picture, is_still in (replace(wider, is_draft=True), True), (wider, False):
        view.take(picture)
        view.redraw()
        user.settle()
        assert np.array_equal(view.pixels, before) == is_still
    box = Box.of(wider, height=filling_height(wider, view.area))
    places = box.place(scene_geometry(wider, LIGHT).places)
    assert view.pixels == pytest.approx(
        box.projector(view.camera, view.area).project(places)[:, :2]
    )


@pytest.mark.slow
def test_the_net_is_an_option_that_the_project_keeps(user, tmp_path):
    view = user.panes.lift
    plain = user.look(view)
    net = user.window.findChild(MarksMenu).switches["net"]
    assert (net.isVisible(), net.isChecked()) == (True, False)
    net.trigger()
    user.settle()
    assert (np.abs(user.look(view) - plain).max(axis=2) > 10).mean() > 0.02
    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "net.kvis")
    user.settle()
    assert read_project(tmp_path / "net.kvis").layout.viewpoint.hidden == ()
    net.trigger()
    user.settle()
    assert (np.abs(user.look(view) - plain).max(axis=2) > 10).mean() < 0.001


def test_a_canvas_is_as_large_as_its_view_from_the_start(qapp):
    user = Driver((1440, 860))
    try:
        for view in user.panes.lift, user.panes.views["surface"]:
            assert view.canvas.window.size() == view.size()
    finally:
        user.close()


@pytest.mark.slow
def test_the_overlay_is_not_read_from_memory_that_has_been_freed(user, monkeypatch):
    view, images = user.panes.lift, []
    before, make, draw = user.look(view), painting.canvas, view.canvas.draw_overlay

    def kept(*size):
        images.append(make(*size))
        return images[-1]

    def draw_after_reuse(*rings):
        images[-1].fill(0xFF00FF00)  # as the next allocation may
        draw(*rings)

    monkeypatch.setattr(painting, "canvas", kept)
    monkeypatch.setattr(view.canvas, "draw_overlay", draw_after_reuse)
    view._overlaid = None
    view.redraw()
    user.until(lambda: images)
    assert np.abs(user.look(view) - before).mean() < 0.2
