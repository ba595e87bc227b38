"""The order in which a lift shows things, and how it fills its frame."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from kvis.core.palette import LIGHT
from kvis.kernels import ExplicitMap
from kvis.plots import PLOTS
from kvis.plots.axes import FLOOR
from kvis.plots.camera import Box, Camera, filling_height
from kvis.plots.geometry import scene_geometry
from kvis.plots.lifting import with_legend_at
from tests.engine.support import SVM, preset
from tests.plots.support import context_of

LIFT = next(plot for plot in PLOTS if plot.name == "lift")
SHARES = np.linspace(0, 1, 81)


@cache
def circles(is_explicit=True):
    model = replace(SVM, kernel=ExplicitMap("x1, x2, x1^2 + x2^2")) if is_explicit else SVM
    return LIFT.draw(context_of(preset(model, "circles", 40), detail=0.3))


@pytest.mark.parametrize("is_explicit", [True, False])
def test_the_points_rise_then_the_plane_comes_then_the_cut_and_last_its_shadow(is_explicit):
    scene = circles(is_explicit)
    geometry, seen = scene_geometry(scene, LIGHT), []
    last, strokes = Box.of(scene), geometry.strokes
    is_shadow = (strokes.ends[-1, :, :, 2] == -1).all(axis=1)
    assert is_shadow.any()
    for lifted in SHARES:
        box, now = Box.of(scene, lifted), with_legend_at(scene, lifted)
        opacities = strokes.at(box)[1][:, 3]
        texts = [entry.text for entry in now.legend]
        has_cut = opacities[strokes.is_boundary].any()
        is_shaded = np.ptp(geometry.mesh.colours_at(box), axis=(0, 1)).any()
        assert (
            has_cut == is_shaded == geometry.points_at(box).support.any() == ("boundary" in texts)
        )
        assert (box.arrival > 0) == ("plane" in texts)
        assert {*now.legend, *now.spare_legend} == {*scene.legend, *scene.spare_legend}
        has_risen = np.allclose(box.place(geometry.places), last.place(geometry.places), atol=1e-9)
        is_in_place = np.array_equal(geometry.plane_at(box), geometry.plane_at(last))
        seen.append((has_risen, box.arrival > 0, is_in_place, has_cut, opacities[is_shadow].any()))
    firsts = np.argmax(seen, axis=0)
    assert (np.diff(firsts) >= 0).all()
    assert 0 < firsts[1] < firsts[3] < firsts[4]
    assert np.array_equal(seen, np.arange(len(SHARES))[:, None] >= firsts)


def test_the_shadow_falls_from_the_cut_to_the_floor():
    scene = circles(is_explicit=False)
    geometry = scene_geometry(scene, LIGHT)
    is_shadow = (geometry.strokes.ends[-1, :, :, 2] == -1).all(axis=1)
    boxes = [Box.of(scene, lifted) for lifted in (0.8, 0.9, 1)]
    start, halfway, end = (geometry.strokes.at(b)[0][is_shadow, :, 2] / b.half[2] for b in boxes)
    assert start == pytest.approx(geometry.plane[0, 2])
    assert end == pytest.approx(-1)
    assert ((end < halfway) & (halfway < start)).all()


@pytest.mark.parametrize("size", [(800, 450), (400, 400), (900, 330)])
def test_the_flat_plane_fills_the_frame_and_the_floor_never_jumps(size):
    scene, floors = circles(), []
    for lifted in SHARES:
        box = Box.of(scene, lifted, filling_height(scene, size))
        floors.append(box.projector(Camera(elevation=15), size).project(FLOOR * box.half)[:, :2])
    assert np.ptp(floors[0], axis=0)[1] > 0.65 * size[1]
    assert floors[0].mean(axis=0) == pytest.approx(np.divide(size, 2), rel=0.2)
    assert np.abs(np.diff(floors, axis=0)).max() < 0.04 * max(size)
