import shutil
from dataclasses import replace

import numpy as np
import pytest

from kvis.core.palette import DARK, LIGHT, TONES, class_colour, marker_paints, rgb, tone_table
from kvis.export.canvas import Canvas
from kvis.export.figure import Panel
from kvis.export.page import Size
from kvis.export.scene import draw_scene, lit
from kvis.plots import plots_for
from kvis.plots.camera import Box, Camera
from kvis.plots.extent import Extent, Graph
from kvis.plots.geometry import Mesh, SceneGeometry, Strokes
from kvis.plots.marks import Field, Grid, Line, Points
from kvis.project import Project
from kvis.project.layout import Layout
from tests.engine.digits import digits
from tests.export.support import draw_map, page_of, pixels_of, save, save_shot, text_of, where
from tests.plots.support import CLASS_NAMES, islands, pictures_of

SIZE = (600, 450)

# One flat view and one scene always run; `make test-all` adds the others.
every_view = pytest.mark.parametrize(
    "view",
    [
        pytest.param(plot.name, marks=() if plot.name in ("input", "lift") else pytest.mark.slow)
        for plot in plots_for("points")
        if not plot.least_columns  # test_three_dimensions.py has those
    ],
)


def painted(draw, tmp_path, theme=LIGHT):
    canvas = Canvas(Size(SIZE), 1, theme)
    draw(canvas)
    canvas.figure.savefig(tmp_path / "sheet.png", dpi=96)
    return pixels_of(tmp_path / "sheet.png")


def at(pixels, spot):
    return pixels[int(spot[1]), int(spot[0])]


def plain_points(places):
    index, no = np.arange(len(places)), np.zeros(len(places), dtype=bool)
    return Points(np.array(places, dtype=float), index, index, no, no, no, no)


@every_view
def test_tick_labels_and_axis_names_are_painted(pictures, view, tmp_path, monkeypatch):
    panel = Panel("", replace(pictures[view], caption="", legend=()))
    with_text = pixels_of(save_shot(panel, tmp_path / "a.png"))
    monkeypatch.setattr(Canvas, "label", lambda *arguments, **options: None)
    assert (~where(with_text, pixels_of(save_shot(panel, tmp_path / "b.png")))).sum() > 500


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="reading a PDF needs Poppler's tools")
@every_view
def test_a_pdf_looks_like_the_png(pictures, view, tmp_path):
    png, pdf = (
        pixels_of(save_shot(Panel("Title", pictures[view]), tmp_path / name, theme=DARK))
        for name in ("a.png", "a.pdf")
    )
    assert where(png, pdf, 0.25).mean() > 0.97


@pytest.mark.parametrize("shape", [(1, 1), (3, 1), (1, 3), (542, 418), (542, 406)])
def test_the_frame_is_just_the_field_with_one_scale(pictures, shape, tmp_path):
    extent, tone = Extent(0, shape[0], 0, shape[1]), TONES - 2
    field, nothing = Field(extent, np.full((8, 8), tone)), plain_points(np.empty((0, 2)))
    picture = replace(pictures["input"], extent=extent, field=field, points=nothing, lines=())
    pixels = painted(lambda canvas: draw_map(canvas, picture, SIZE), tmp_path)
    rows, columns = np.nonzero(where(pixels, tone_table(LIGHT)[tone], 0.1))  # grid lines too
    room = Graph.of_map(SIZE, extent, equal_axes=True)
    scale = min(room.width / shape[0], room.height / shape[1])
    assert (np.ptp(columns), np.ptp(rows)) == pytest.approx(scale * extent.size, abs=3)
    # Grid lines would show in an unpainted strip; a tick's label may stick out a little.
    assert where(pixels[: max(0, rows.min() - 4)], rgb(LIGHT.paper)).all()
    assert where(pixels[:, columns.max() + 12 :], rgb(LIGHT.paper)).all()


@pytest.mark.parametrize("theme", [LIGHT, DARK], ids=["light", "dark"])
@pytest.mark.parametrize("names", CLASS_NAMES.values(), ids=CLASS_NAMES)
def test_points_regions_and_legend_have_their_classes_colours(names, theme, tmp_path):
    picture = replace(pictures_of(islands(names), detail=0.4)["input"], equal_axes=False)
    pixels = painted(lambda canvas: draw_map(canvas, picture, SIZE), tmp_path, theme)
    graph = Graph.of_map(SIZE, picture.extent, equal_axes=False)
    no_points = replace(picture, points=plain_points(np.empty((0, 2))), field=None)
    key = pixels_of(save_shot(Panel("", no_points), tmp_path / "key.png", theme=theme))
    spots = []
    for label, spot in enumerate(graph.to_pixels(picture.points.places)):
        colour = rgb(theme.colour(marker_paints(label)[0]))
        assert where(at(pixels, spot), colour)
        tones = np.abs(tone_table(theme)[: len(names) * TONES] - at(pixels, spot + 9)).sum(axis=1)
        assert tones.argmin() // TONES == label
        row, column = np.argwhere(where(key, colour, 0.002)).mean(axis=0)
        spots.append((row, column))
    down, right = np.diff(spots, axis=0).T
    assert ((down > 9) | ((down > -9) & (right > 0))).all()  # in reading order


@pytest.mark.parametrize("elevation", [40, -40])
@pytest.mark.parametrize("azimuth", [20, 200])
def test_the_plane_hides_just_what_is_beyond_it(azimuth, elevation, tmp_path):
    red, grey = (1, 0, 0), (0.5, 0.5, 0.5)
    wall = np.array([[(x, 0, z) for x in (-0.8, -0.4)] for z in (-0.3, 0.3)])
    pole = Line(np.array([(0, 0, -0.3), (0, 0, 0.3)]), 2, width=6)
    points = plain_points([(0.5, 0, 0.2), (0.7, 0, -0.2)])
    geometry = SceneGeometry(
        points=points,
        places=points.places[None],
        strokes=Strokes.of([(pole, pole.places[None], 0.0)], LIGHT),
        mesh=Mesh(wall[None], np.full(wall.shape, red)),
        plane=np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], dtype=float),
        plane_colour=np.array([*grey, 1]),
    )
    box = Box(0, np.array([np.zeros(3), np.ones(3)]), (None,) * 3)
    projector = box.projector(Camera(azimuth, elevation), SIZE)
    pixels = painted(lambda canvas: draw_scene(canvas, geometry, box, projector), tmp_path)
    red = lit(geometry.mesh, box, projector)[0, 0, :3]
    assert red @ (1, -1, -1) > 0.5
    probes = [(place, rgb(class_colour(label))) for label, place in enumerate(points.places)]
    for z in (-0.25, -0.08, 0.08, 0.25):
        probes += [((-0.6, 0, z), red), ((0, 0, z), rgb(class_colour(2)))]
    for place, colour in probes:
        expected = colour if place[2] * elevation > 0 else grey
        assert where(at(pixels, projector.project(np.array(place))), expected), place


def test_a_scene_follows_the_shots_camera_and_lift(pictures, tmp_path):
    panel = Panel("", pictures["lift"], (420, 320))
    usual, *others = (
        pixels_of(save_shot(variant, tmp_path / "a.png"))
        for variant in (
            panel,
            replace(panel, lifted=0),
            replace(panel, camera=Camera().turned(90, 0)),
        )
    )
    assert all((~where(usual, other)).mean() > 0.05 for other in others)


@pytest.mark.parametrize(("pixels", "note"), [((420, 320), True), ((1400, 900), False)])
def test_a_gallery_says_how_many_of_its_images_fit(pixels, note, tmp_path):
    layout = Layout(("gallery", "curves", "lift", "layers"), maximised=0, size=pixels)
    path = save(page_of(Project(digits()).context(), "all", pixels, layout), tmp_path / "a.svg")
    shown, text = path.read_text().count("<image"), text_of(path)
    assert "90 images" in text
    assert (shown < 90, f"the first {shown} shown" in text) == (note, note)


def test_a_caption_breaks_between_its_parts():
    picture = Grid(caption="exact plane and margins · 54% of variance · height shrunk ×0.64")
    rows = Panel("Title", picture, (340, 300)).wrapped_caption
    assert rows == ["exact plane and margins · 54% of variance", "height shrunk ×0.64"]
