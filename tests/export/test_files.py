import re
import sys
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

from kvis.core.errors import KvisError
from kvis.core.palette import DARK, LIGHT, rgb
from kvis.export.figure import save_figure
from kvis.export.formula import outlines
from kvis.export.shot import Shot
from kvis.models import MODELS
from kvis.plots import PLOTS
from tests.export.support import SVG, pixels_of, run, save, text_of, where
from tests.lab.support import EVERY_MODEL, drawn
from tests.plots.support import islands, pictures_of

every_view = pytest.mark.parametrize("view", [plot.name for plot in PLOTS])


@every_view
def test_a_png_has_its_exact_size_and_the_same_framing_at_four_times(pictures, view, tmp_path):
    shot = Shot("Title", pictures[view], (801, 601))
    small, large = (pixels_of(save(shot, tmp_path / "a.png", DARK, scale)) for scale in (1, 4))
    assert (small.shape, large.shape) == ((601, 801, 3), (2404, 3204, 3))
    assert where(small[0, 0], rgb(DARK.paper))
    difference = np.abs(large.reshape(601, 4, 801, 4, 3).mean(axis=(1, 3)) - small)
    assert (difference.max(axis=2) > 0.2).mean() < 0.01
    assert (~where(small, rgb(DARK.paper))).mean() > 0.02


@pytest.mark.parametrize("scale", [1, 1.5, 2, 3])
def test_no_size_loses_a_pixel_to_rounding(pictures, scale, tmp_path):
    for size in [(width, width - 86) for width in range(106, 480, 62)]:
        path = save(Shot("", pictures["curves"], size), tmp_path / "a.png", scale=scale)
        assert pixels_of(path).shape[1::-1] == (size[0] * scale, size[1] * scale)


def test_the_users_matplotlib_settings_change_nothing(pictures, tmp_path):
    shot = Shot("Title", pictures["curves"])
    usual = pixels_of(save(shot, tmp_path / "a.png"))
    with matplotlib.rc_context({"savefig.bbox": "tight", "font.family": "serif"}):
        assert np.array_equal(pixels_of(save(shot, tmp_path / "b.png")), usual)


@every_view
def test_svg_and_pdf_are_vectors_with_real_text(pictures, view, vector_path):
    picture = pictures[view]
    text = text_of(save(Shot("My title", picture, (800, 600)), vector_path))
    names = [picture.time_axis] if view == "curves" else picture.axes[:2]
    for words in ("My title", picture.caption, *names, *(entry.text for entry in picture.legend)):
        assert words.replace(" ", "") in text.replace(" ", "")
    assert sum(bool(re.fullmatch(r"−?[\d.]+", word)) for word in text.split()) >= 8
    if vector_path.suffix == ".pdf":
        assert b"/Subtype /Image" not in vector_path.read_bytes()
        assert "600 x 450 pts" in run("pdfinfo", vector_path)
    else:
        root = ElementTree.parse(vector_path).getroot()
        assert not list(root.iter(SVG + "image"))
        assert root.get("viewBox") == "0 0 600 450"


@pytest.mark.parametrize("view", ["input", "lift", "surface"])
def test_names_that_look_like_markup_stay_text(view, vector_path):
    names = ("$a_$", "<b>x</b>", "=1+1", '"); import os')
    experiment = islands(names)
    data = replace(experiment.data, features=("$x^$", "a&b"))
    picture = pictures_of(experiment.with_data(data), detail=0.3)[view]
    text = text_of(save(Shot("Title", picture), vector_path))
    for name in (*names, *picture.axes[:2]):
        assert name in text.replace("\n", "")  # Poppler breaks slanted text into lines


@every_view
def test_a_picture_without_points_carries_its_hint(view, tmp_path):
    picture = pictures_of(drawn([], []))[view]
    assert picture.hint in text_of(save(Shot("Title", picture), tmp_path / "a.svg")).split("\n")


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
def test_a_bad_place_gives_a_message_and_harms_nothing(pictures, name, words, tmp_path):
    (tmp_path / "kept.txt").write_text("mine")
    (tmp_path / "folder.pdf").mkdir()
    with pytest.raises(KvisError, match=words):
        save(Shot("Title", pictures["curves"]), tmp_path / name)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["folder.pdf", "kept.txt"]
    assert (tmp_path / "kept.txt").read_text() == "mine"


def test_the_old_file_stays_until_the_last_step(pictures, tmp_path):
    path = tmp_path / "a.PNG"
    path.write_bytes(b"old")
    steps = save_figure(Shot("Title", pictures["curves"]), path, LIGHT)
    assert {path.read_bytes() for _ in steps} == {b"old"}
    assert path.read_bytes().startswith(b"\x89PNG")


def test_export_needs_neither_qt_nor_opengl():
    loaded = run(sys.executable, "-c", "import sys, kvis.export.figure; print(*sys.modules)")
    assert not {"PySide6", "vispy", "matplotlib.pyplot"} & set(loaded.split())


@pytest.mark.parametrize("model", [*EVERY_MODEL.values(), *(model() for model in MODELS)])
def test_every_formula_is_typeset_on_one_line(model):
    width, height = np.ptp(np.vstack(outlines(model.formula)), axis=0)
    assert 0.5 < height < 2 < width
