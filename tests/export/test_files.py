import re
import sys
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from PIL import Image

from kvis.core.errors import KvisError
from kvis.core.palette import DARK, rgb
from kvis.core.steps import finish
from kvis.export import fonts
from kvis.export.figure import Panel, make_panel, save_figure
from kvis.export.page import SIZES, Page, Size
from kvis.export.typesetting import outlines
from kvis.kernels import Linear
from kvis.models import MODELS
from kvis.models.nets.wide import WideSettings
from kvis.models.rfm import RfmSettings
from kvis.plots import plots_for
from kvis.plots.camera import Camera
from kvis.plots.extent import Extent
from kvis.plots.items import Drawing, Photo
from kvis.plots.viewpoint import Viewpoint
from kvis.project import Project
from kvis.project.layout import Layout
from tests.engine.support import EVERY_MODEL, SVM, drawn, preset
from tests.export.support import SVG, page_of, pixels_of, run, save, save_shot, text_of, where
from tests.plots.support import context_of, islands, whole_lab

TITLES = {plot.name: plot.title for plot in plots_for("points") if not plot.least_columns}
every_view = pytest.mark.parametrize("view", TITLES)
OF_THE_MLP = "network", "tangent", "kernel-curves", "before-lift", "after-lift", "before-after"
OTHER_MODELS = {"metric": RfmSettings(), "weights": replace(SVM, kernel=Linear())} | dict.fromkeys(
    ("race", "zero-lines", "spectral"), WideSettings(width=16, steps=20)
)
NO_CHARACTER = "\u0378"  # unassigned, so no font has it


@pytest.mark.slow
@pytest.mark.parametrize("view", ["input", "lift", "surface", "confusion", "all"])
def test_a_png_has_its_exact_size_and_the_same_framing_at_four_times(context, view, tmp_path):
    small, large = (
        save(page_of(context, view, (801 * n, 601 * n), theme=DARK), tmp_path / f"{n}.png")
        for n in (1, 4)
    )
    with Image.open(large) as image:
        assert image.size == (3204, 2404)
        reduced = np.asarray(image.convert("RGB").reduce(4)) / 255
    small = pixels_of(small)
    assert small.shape == (601, 801, 3)
    assert where(small[0, 0], rgb(DARK.paper))
    assert (np.abs(reduced - small).max(axis=2) > 0.2).mean() < 0.01
    assert (~where(small, rgb(DARK.paper))).mean() > 0.02


@pytest.mark.parametrize("per_inch", [96, 144, 192, 600])
def test_no_size_loses_a_pixel_to_rounding(context, per_inch, tmp_path):
    for pixels in [(width, width - 56) for width in range(106, 480, 93)]:
        path = save(Page(context, Layout(), "scores", Size(pixels, per_inch)), tmp_path / "a.png")
        assert pixels_of(path).shape[1::-1] == pixels


@pytest.mark.parametrize("pixels", [(49, 100), (16_001, 100), (9000, 8000)])
def test_a_size_past_the_limits_names_them(pixels):
    with pytest.raises(KvisError, match="50 to 16,000 pixels and at most 64 megapixels"):
        Size(pixels)


@pytest.mark.parametrize(
    ("name", "view", "millimetres", "least_points"),
    [
        ("slide", "input", 338.7, 13),
        ("slide", "all", 338.7, 11),
        ("column", "input", 88, 7),
        ("page", "all", 180, 7),
    ],
)
def test_a_named_size_has_its_width_and_text_that_can_be_read(
    context, name, view, millimetres, least_points, tmp_path
):
    layout = Layout(("input", "curves", "confusion", "roc"))
    path = save(Page(context, layout, view, SIZES[name]), tmp_path / "a.svg")
    root = ElementTree.parse(path).getroot()
    assert float(root.get("width").removesuffix("pt")) * 25.4 / 72 == pytest.approx(
        millimetres, abs=0.1
    )
    sizes = [re.search(r"([\d.]+)px", text.get("style"))[1] for text in root.iter(SVG + "text")]
    assert min(map(float, sizes)) >= least_points


def test_a_transparent_figure_is_the_opaque_one_without_its_ground(context, tmp_path):
    page = page_of(context, "lift", (420, 320), theme=DARK)
    with Image.open(save(replace(page, transparent=True), tmp_path / "clear.png")) as image:
        assert (np.asarray(image)[..., 3] == 0).mean() > 0.5
        Image.alpha_composite(Image.new("RGBA", image.size, DARK.paper), image).save(
            tmp_path / "laid.png"
        )
    opaque = pixels_of(save(page, tmp_path / "opaque.png"))
    assert where(pixels_of(tmp_path / "laid.png"), opaque, 0.03).mean() > 0.999


def test_all_panes_stand_where_the_layout_has_them(context, tmp_path):
    layout = Layout(("roc", "points", "scores", "confusion"), (0.25, 0.5, 0.4), size=(800, 600))
    root = ElementTree.parse(save(page_of(context, "all", (800, 600), layout), tmp_path / "a.svg"))
    corners = {
        text.text: (float(text.get("x")) / 0.75, float(text.get("y")) / 0.75)
        for text in root.iter(SVG + "text")
        if text.text in TITLES.values()
    }
    expected = {"roc": (12, 20), "scores": (212, 20), "confusion": (212, 260)}
    assert corners == {TITLES[v]: pytest.approx(place, abs=3) for v, place in expected.items()}
    assert list(page_of(context, "all", layout=replace(layout, maximised=2)).boxes) == ["scores"]


def test_a_page_has_the_screens_camera_lift_and_extent(context):
    layout = Layout(cameras={"lift": Camera(70, 40, 2)}, lifted=0.5)
    panel = make_panel(page_of(context, "lift", layout=layout), "lift")
    assert (panel.camera, panel.lifted) == (Camera(70, 40, 2), 0.5)
    zoomed = replace(context, viewpoint=Viewpoint(Extent(0, 1, 0, 1)))
    extent = make_panel(page_of(zoomed, "input", (900, 400)), "input").picture.field.extent
    assert (*extent.middle, extent.size[1]) == pytest.approx((0.5, 0.5, 1))
    assert extent.size[0] > 2  # the field fills the wider page


def test_the_users_matplotlib_settings_change_nothing(context, tmp_path):
    page = page_of(context, "curves")
    usual = pixels_of(save(page, tmp_path / "a.png"))
    with matplotlib.rc_context({"savefig.bbox": "tight", "font.family": "serif"}):
        assert np.array_equal(pixels_of(save(page, tmp_path / "b.png")), usual)


@pytest.fixture(scope="module")
def lab():
    return whole_lab()


@pytest.mark.slow
@every_view
def test_svg_and_pdf_are_vectors_with_real_text(lab, view, vector_path):
    context = replace(lab.context(), detail=0.4)
    context = context.pinned if view in OF_THE_MLP else context
    if model := OTHER_MODELS.get(view):
        context = context_of(preset(model, count=24), detail=0.4)
    if view == "suspects":
        moons = preset(count=24)
        moons = moons.with_data(moons.data.relabelled([0], 1 - moons.data.y[0]))
        context = finish(Project(moons).with_findings([view])).context()
    picture = next(plot for plot in plots_for("points") if plot.name == view).draw(context)
    has_heat_maps = view in ("gram", "network", "metric", "tangent", "spectral")
    text = text_of(save(page_of(context, view, (800, 600)), vector_path))
    assert not picture.hint
    names = [picture.across] if hasattr(picture, "across") else getattr(picture, "axes", ())[:2]
    for words in (
        TITLES[view],
        *picture.caption.split(" · "),
        *names,
        *(key.text for key in picture.legend),
    ):
        assert "".join(words.split()) in "".join(text.split())
    numbers = sum(bool(re.fullmatch(r"−?[\d.]+%?", word)) for word in text.split())
    few = dict.fromkeys(("metric", "tangent", "before-after", "more-data"), 6)
    assert numbers >= ({"confusion": 4, "network": 1, "maps": 3, "weights": 4} | few).get(view, 8)
    if vector_path.suffix == ".pdf":
        assert (b"/Subtype /Image" in vector_path.read_bytes()) == has_heat_maps
        assert "600 x 450 pts" in run("pdfinfo", vector_path)
        assert "Type 3" not in run("pdffonts", vector_path)
    else:
        root = ElementTree.parse(vector_path).getroot()
        assert bool(list(root.iter(SVG + "image"))) == has_heat_maps
        assert root.get("viewBox") == "0 0 600 450"


def with_names(classes, features=("a", "b")):
    experiment = islands(classes)
    schema = experiment.data.schema
    inputs = tuple(replace(i, name=name) for i, name in zip(schema.inputs, features, strict=True))
    data = replace(experiment.data, schema=replace(schema, inputs=inputs))
    return context_of(experiment.with_data(data), detail=0.3)


@pytest.mark.parametrize("view", ["input", "surface", "confusion", "roc"])
def test_a_users_names_stay_text(view, vector_path):
    classes, features = (
        ("$a_$", "$a_b$", "<b>x</b>", "=1+1", '"); import os', "猫"),
        ("$x^$", "a&b"),
    )
    text = text_of(save(page_of(with_names(classes, features), view), vector_path))
    for name in classes + features * (view in ("input", "surface")):
        assert name in text.replace("\n", "")  # Poppler breaks slanted text into lines


def test_a_control_character_leaves_the_svg_readable(tmp_path):
    path = save(page_of(with_names(("a\x01b", "c\nd")), "scores"), tmp_path / "a.svg")
    assert {"a\ufffdb", "c d"} <= set(text_of(path).split("\n"))


def test_another_font_stands_in_for_a_missing_character_or_the_user_is_told(tmp_path):
    rare = "\U0001d49c"  # a script A: matplotlib brings it in STIX, but not in DejaVu Sans
    assert len(fonts.families(rare)) == 2
    assert fonts.lacking(f"a{rare}{NO_CHARACTER}") == NO_CHARACTER
    page = page_of(with_names((rare, NO_CHARACTER)), "scores")
    png, svg = (finish(save_figure(page, tmp_path / name)) for name in ("a.png", "a.svg"))
    assert f"No installed font has “{NO_CHARACTER}”" in png
    assert svg == f"Saved {tmp_path / 'a.svg'}."


@every_view
def test_a_picture_without_points_carries_its_hint(view, tmp_path):
    empty = context_of(drawn([], []))
    assert empty.hint in text_of(save(page_of(empty, view), tmp_path / "a.svg")).split("\n")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("kept.txt", "end its name in .png, .svg, .pdf"),
        ("bare", "end its name in"),
        ("missing/a.png", "Cannot write"),
        ("kept.txt/a.svg", "Cannot write"),
        ("folder.pdf", "Cannot write"),
    ],
)
def test_a_bad_place_gives_a_message_and_harms_nothing(context, name, words, tmp_path):
    (tmp_path / "kept.txt").write_text("mine")
    (tmp_path / "folder.pdf").mkdir()
    with pytest.raises(KvisError, match=words):
        save(page_of(context, "scores"), tmp_path / name)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["folder.pdf", "kept.txt"]
    assert (tmp_path / "kept.txt").read_text() == "mine"


def test_the_old_file_stays_until_the_last_step(context, tmp_path):
    path = tmp_path / "a.PNG"
    path.write_bytes(b"old")
    assert {path.read_bytes() for _ in save_figure(page_of(context, "curves"), path)} == {b"old"}
    assert path.read_bytes().startswith(b"\x89PNG")


def test_what_the_window_imports_at_once_needs_no_matplotlib():
    modules = ", ".join(f"kvis.export.{name}" for name in ("page", "storyboard", "files"))
    loaded = run(sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)")
    assert "matplotlib" not in loaded.split()


@pytest.mark.parametrize("model", [*EVERY_MODEL.values(), *(model() for model in MODELS)])
def test_every_formula_is_typeset_on_one_line(model):
    width, height = np.ptp(np.vstack(outlines(model.formula)), axis=0)
    assert 0.5 < height < 2 < width


@pytest.mark.parametrize("suffix", ["png", "pdf"])
def test_an_image_is_the_right_way_up(suffix, tmp_path):
    corners = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (0, 0, 0)]], np.uint8)
    picture = Drawing(lay_out=lambda size: [Photo((0, 0, *size), corners)])
    pixels = pixels_of(save_shot(Panel("", picture, (400, 400)), tmp_path / f"a.{suffix}"))
    assert pixels[100:301:200, 100:301:200] == pytest.approx(corners / 255, abs=0.02)
