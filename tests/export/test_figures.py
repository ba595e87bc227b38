"""A figure's defaults, the user's edits, and its panels of several models."""

import math
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from kvis.core.errors import KvisError
from kvis.core.palette import CLASS_COLOURS, rgb
from kvis.core.steps import finish
from kvis.engine.pin import Pin
from kvis.export.figure import blank_canvas, draw_panels, make_panel, make_panels, save_figure
from kvis.export.page import Page, screen_size
from kvis.export.targets import placed
from kvis.export.variants import trained_cells, variation_in, versions
from kvis.export.wording import usual_title
from kvis.kernels import ExplicitMap, Gaussian, Linear
from kvis.models.svm.settings import SvmSettings
from kvis.plots.description import default_caption
from kvis.plots.extent import Extent
from kvis.plots.viewpoint import Viewpoint
from kvis.project import Project
from kvis.project.figure import FigureEdits, FigureStyle, Note
from kvis.project.layout import Layout
from tests.engine.support import MLP, preset
from tests.export.support import SVG, pixels_of, save, text_of, where
from tests.plots.support import context_of

SOFT = SvmSettings(Linear(), C=0.5)
SMALL = {"shape": "custom", "pixels": (600, 450)}


def figure(experiment=None, view="input", *panels, layout=None, edits=None, **style):
    experiment = experiment or preset(SOFT, "blobs")
    project = finish(Project(experiment, layout or Layout()).with_model())
    variations = tuple(map(variation_in, panels))
    edits = FigureEdits(view, FigureStyle(**style), panels=variations, **(edits or {}))
    page = Page.of(project.context(), project.layout, edits)
    wanted = versions(experiment, variations) if panels else ()
    return replace(page, cells=finish(trained_cells(wanted, page.context)))


def targets_of(page):
    return finish(draw_panels(blank_canvas(page), finish(make_panels(page))))


def with_notes(page, *notes):
    return replace(page, edits=replace(page.edits, notes=notes))


@pytest.mark.parametrize(
    ("model", "name", "title", "caption"),
    [
        (SOFT, "blobs", "Soft-margin SVM", "SVM, linear kernel, C = 0.5"),
        (replace(SOFT, C=math.inf), "separable", "Hard-margin SVM", "SVM, linear kernel, C = ∞"),
        (replace(SOFT, nu=0.3), "blobs", "ν-SVM", "SVM, linear kernel, ν = 0.3"),
        (
            SvmSettings(ExplicitMap("x1, sqrt(2)*x2, x1^2 + x2^2"), C=3),
            "circles",
            "Soft-margin SVM",
            "SVM, φ(x) = (x₁, √2·x₂, x₁² + x₂²), C = 3",
        ),
        (
            SvmSettings(Gaussian(2), C=3, class_weight="balanced"),
            "moons",
            "Soft-margin SVM",
            "SVM, Gaussian kernel, γ = 2, C = 3, class weights = balanced",
        ),
    ],
)
def test_the_title_says_what_the_model_is_and_the_caption_its_settings(model, name, title, caption):
    panel = make_panel(figure(preset(model, name)), "input")
    assert (panel.title, panel.caption) == (title, caption)


def test_the_title_names_the_pinned_model_only_if_it_is_in_the_figure():
    pin = finish(Pin(preset(replace(SOFT, nu=0.3))).refitted(preset(SOFT, "blobs")))
    layout = Layout(("input", "lift", "pinned-input", "pinned-lift"), pin=pin)
    titles = [usual_title(figure(view=view, layout=layout)) for view in ("all", "input")]
    assert titles == ["Soft-margin SVM against ν-SVM", "Soft-margin SVM"]


def test_the_caption_gives_the_number_for_gamma_scale():
    experiment = preset(SvmSettings())
    gamma = re.search(r"γ = ([\d.]+)", default_caption(context_of(experiment)))[1]
    assert float(gamma) == pytest.approx(1 / (2 * experiment.data.X.var()), rel=1e-3)


def test_the_caption_keeps_what_the_picture_leaves_out():
    caption = make_panel(figure(preset(), "lift"), "lift").caption
    assert re.fullmatch(r"SVM, Gaussian kernel, .* · \d+% of variance.*", caption)


@pytest.mark.parametrize("shape", ["slide", "column", "page"])
def test_the_data_fills_the_plot_and_not_the_plane_that_a_wide_pane_added(shape):
    experiment = preset(SOFT, "blobs")
    usual = context_of(experiment).around_data(0.1)
    wide = Viewpoint(Extent.centred(usual.middle, usual.size / 2 * (2.5, 1)))
    page = figure(experiment, layout=Layout(viewpoint=wide), shape=shape)
    graph = make_panel(page, "input").graph
    shares = np.ptp(experiment.data.X, axis=0) / graph.extent.size
    assert shares.max() > 0.9
    assert shares.min() > 0.75
    assert graph.width / graph.height == pytest.approx(np.divide(*graph.extent.size))
    assert graph.height / page.area[1] > (0.5 if shape == "column" else 0.8)


def test_the_caption_says_nothing_twice():
    caption = make_panel(figure(preset(name="sine")), "input").caption
    assert caption.count("ε = 0.1") == 1


def test_a_zoom_is_kept_and_equal_axes_can_be_given_up():
    zoomed = Layout(viewpoint=Viewpoint(Extent(0, 1, 0, 1)))
    extent = make_panel(figure(layout=zoomed, shape="slide"), "input").graph.extent
    assert (*extent.middle, extent.size[1]) == pytest.approx((0.5, 0.5, 1))
    page = figure(shape="slide", stretched=True)
    assert make_panel(page, "input").graph.width > 0.85 * page.area[0]


@pytest.mark.parametrize("size", [(1000, 400), (500, 900), (2000, 1400)])
def test_the_shape_on_screen_is_the_panes_shape(size):
    layout = Layout(("input", "points", "lift", "surface"), (0.3, 0.5, 0.25), size=size)
    for view, (across, down) in {"input": (0.3, 0.5), "surface": (0.7, 0.75)}.items():
        expected = across * size[0] / (down * size[1])
        assert np.divide(*screen_size(layout, view)) == pytest.approx(expected, rel=0.005)


def test_far_fewer_rings_overlap_in_a_column_than_at_the_screens_marker_size():
    panel = make_panel(figure(preset(SvmSettings(Gaussian(1)), count=200), shape="column"), "input")
    points = panel.picture.points
    gaps = pdist(panel.graph.to_pixels(points.places[points.support]))
    diameter = 2 * (1.3 * points.radius + 1.6)
    assert (gaps < diameter * panel.marker_scale).sum() < 0.5 * (gaps < diameter).sum()


def test_text_and_markers_are_sized_apart(tmp_path):
    def measured(**style):
        marks = dict.fromkeys(("shading", "slacks", "legend", "rings"), False)
        page = figure(**SMALL, marks=marks, **style)
        root = ElementTree.parse(save(page, tmp_path / "a.svg"))
        [name] = (text for text in root.iter(SVG + "text") if text.text == "x₁")
        orange = where(pixels_of(save(page, tmp_path / "a.png")), rgb(CLASS_COLOURS[0]), 0.25)
        return np.array(
            [float(re.search(r"([\d.]+)px", name.get("style"))[1]), orange.sum() ** 0.5]
        )

    usual = measured()
    assert measured(text_scale=1.5) / usual == pytest.approx((1.5, 1), rel=0.15)
    assert measured(marker_scale=1.5) / usual == pytest.approx((1, 1.5), rel=0.15)


def test_the_users_words_stay_text(vector_path):
    words = {"titles": {"input": r"$5 <b>& $\beta$"}, "captions": {"input": "$x_1$ costs"}}
    words["notes"] = (Note("text", "$y^2$", "input", (0.5, 0.5)),)
    page = figure(edits=words, axis_names={"x₂": "$ per $"}, class_names={"B": "$b$"})
    text = text_of(save(page, vector_path))
    for typed in (r"$5 <b>& $\beta$", "$x_1$ costs", "$y^2$", "$ per $", "$b$ (+1)"):
        assert typed.replace(" ", "") in "".join(text.split())


def test_a_formula_is_typeset_and_a_wrong_one_refused(tmp_path):
    page = figure(**SMALL)
    formula = Note("formula", r"$\frac{2}{\|w\|}$", "input", (0.9, 0.1))
    plain, noted = (
        save(p, tmp_path / "a.svg").read_text() for p in (page, with_notes(page, formula))
    )
    assert "frac" not in noted
    assert noted.count("<path") == plain.count("<path") + 2  # its patch and its glyphs
    with pytest.raises(KvisError, match="cannot be typeset"):
        save(with_notes(page, replace(formula, text=r"\frac{")), tmp_path / "a.png")


@pytest.mark.parametrize("view", ["input", pytest.param("lift", marks=pytest.mark.slow)])
def test_an_arrow_stays_on_its_point_at_another_size(view, tmp_path):
    def only_point(page):
        """The mean of the pixels in the third class's colour, which a single point has."""
        pixels = pixels_of(save(page, tmp_path / "a.png"))
        return np.argwhere(where(pixels, (1, 0, 1), 0.3)).mean(axis=0)[::-1] + 0.5, pixels

    experiment = preset(SOFT, "blobs", count=20)
    y = np.where(np.arange(20) == experiment.data.X[:, 1].argmax(), 2, experiment.data.y)
    experiment = experiment.with_data(replace(experiment.data, y=y, classes=("A", "B", "C")))
    style = {"colours": ("", "", "#FF00FF"), "shape": "custom"}
    style["marks"] = dict.fromkeys(("shading", "legend", "rings", "crosses", "plane"), False)
    layout = Layout(viewpoint=Viewpoint(pair=(0, 2)))
    wide, tall = (
        figure(experiment, view, layout=layout, **style, pixels=p) for p in ((900, 400), (500, 700))
    )
    tip = only_point(wide)[0] / wide.scale
    note = placed(Note("arrow", "", "", ()), targets_of(wide), tip + np.array([-50, 20]), tip)
    point, before = only_point(tall)
    drawn = np.argwhere(~where(only_point(with_notes(tall, note))[1], before, 0.2))[:, ::-1]
    assert len(drawn) > 20
    assert np.linalg.norm(drawn - point, axis=1).min() < 6 * tall.scale


@pytest.mark.parametrize("view", ["input", "lift", "surface"])
def test_black_and_white_has_no_colour(view, tmp_path):
    page = figure(preset(name="three-classes"), view, **SMALL, theme="bw", colours=("#FF0000",))
    assert np.ptp(pixels_of(save(page, tmp_path / "a.png")), axis=2).max() <= 1 / 255


def test_regions_in_black_and_white_differ_in_grey_or_in_hatching(tmp_path):
    page = figure(preset(name="three-classes"), theme="bw", marks={"margins": False})
    pixels, [target] = pixels_of(save(page, tmp_path / "a.png"))[..., 0], targets_of(page)
    data = page.context.data
    places = np.random.default_rng(0).uniform(data.X.min(axis=0), data.X.max(axis=0), (3000, 2))
    x, y = (target.pixel(0, places) * page.scale).astype(int).T
    winners = page.context.fitted.predict(places)
    greys = [pixels[y, x][winners == label] for label in range(3)]
    assert np.median(greys[0]) < 0.88 < 0.94 < np.median(greys[1])
    assert (greys[2] < 0.88).mean() > (greys[1] < 0.88).mean() + 0.06


def boundary_of(panel):
    [line] = (line for line in panel.picture.lines if line.kind == "boundary")
    return line.places[~np.isnan(line.places[:, 0])]


def test_each_panel_of_a_grid_draws_the_model_that_it_names():
    experiment = preset(count=80)
    page = figure(experiment, "input", "C=0.3,30", "gamma=0.5,4", shape="page")
    panels, (X, y) = finish(make_panels(page)), (experiment.data.X, experiment.data.y)
    settings = [(0.3, 0.5), (30, 0.5), (0.3, 4), (30, 4)]
    for panel, (C, gamma) in zip(panels, settings, strict=True):
        oracle = SVC(C=C, gamma=gamma, tol=1e-6).fit(X, y)
        assert panel.title == f"C = {C}, γ = {gamma}"
        assert np.abs(oracle.decision_function(boundary_of(panel))).max() < 0.02
        assert f"{oracle.n_support_.sum()} support vectors" in panel.caption
    assert len({panel.graph for panel in panels}) == 1
    (left, top), (right, level), (under, bottom), _ = (panel.corner for panel in panels)
    assert left == under < right
    assert top == level < bottom


def test_a_row_states_the_margins_and_has_one_legend_and_one_y_axis(tmp_path):
    experiment = preset(SOFT, "blobs")
    page = figure(experiment, "input", "C=0.01,1,100", shape="slide")
    text, data = text_of(save(page, tmp_path / "a.svg")), experiment.data
    oracles = (SVC(kernel="linear", C=C, tol=1e-6).fit(data.X, data.y) for C in (0.01, 1, 100))
    margins = [2 / np.linalg.norm(oracle.coef_) for oracle in oracles]
    assert [*map(float, re.findall(r"margin ([\d.]+)", text))] == pytest.approx(margins, rel=0.01)
    words = text.splitlines()
    assert [words.count(word) for word in ("support vector", "x₂", "x₁")] == [1, 1, 3]
    assert "SVM, linear kernel" in words


def test_panels_over_kernels_and_over_models():
    experiment = preset()
    X, y = experiment.data.X, experiment.data.y
    probes = np.random.default_rng(0).normal(size=(200, 2))
    linear, poly = figure(experiment, "input", "kernel=linear,poly").cells
    for cell, oracle in ((linear, SVC(kernel="linear")), (poly, SVC(kernel="poly", coef0=1))):
        f = oracle.set_params(C=experiment.model.C, gamma=1, tol=1e-6).fit(X, y).decision_function
        assert cell.context.fitted.scores(probes)[0] == pytest.approx(f(probes), rel=0.02, abs=0.02)
    page = figure(experiment, "input", "model=svm,knn")
    svm, knn = finish(make_panels(page))
    assert (svm.title, knn.title) == ("SVM", "k nearest neighbours")
    assert svm.heading.caption.endswith("C = 10 · k nearest neighbours, neighbours k = 5")
    expected = KNeighborsClassifier(5).fit(X, y).predict(probes)
    assert np.array_equal(page.cells[1].context.fitted.predict(probes), expected)


def test_panels_in_3d_share_their_camera_and_their_box():
    first, second = finish(make_panels(figure(preset(), "surface", "C=1,3")))
    assert first.camera == second.camera
    assert np.array_equal(first.picture.bounds, second.picture.bounds)
    panels = finish(make_panels(figure(preset(), "surface", "C=0.001,1000")))
    assert "each panel has its own scale" in panels[0].heading.caption


def test_a_value_with_commas_is_written_in_brackets():
    found = versions(preset(MLP), [variation_in("hidden=4, (8,8)")])
    assert [version.experiment.model.hidden for version in found] == [(4,), (8, 8)]


@pytest.mark.parametrize(
    ("panels", "message"),
    [
        (["C=1"], "at least two values of C"),
        (["C=1,-2"], "C must be a number"),
        (["epsilon=1,2"], "has no setting “epsilon” here; it has model, kernel, C"),
        (["C=1,2", "C=3,4"], "two different ones"),
        (["C=1,2,3,4", "seed=1,2,3,4"], "at most 12 panels, not 16"),
        (["model=svm,knn", "C=1,2"], "k nearest neighbours has no setting “C”"),
        (["model=svm,cnn"], "model must be one of svm"),
        (["C=1,inf"], "The panel “C = ∞” cannot be trained"),
    ],
)
def test_wrong_panels_are_refused_by_name(panels, message):
    with pytest.raises(KvisError, match=message):
        figure(preset(SOFT, "xor"), "input", *panels)


def test_panels_that_leave_no_room_for_their_plots_are_refused():
    page = figure(None, "input", "C=1,2,3", "seed=1,2,3,4", shape="column")
    with pytest.raises(KvisError, match="12 panels do not fit"):
        finish(make_panels(page))


def test_long_names_of_classes_leave_a_column_room_for_its_plot():
    names = {name: f"{name} IS A CLASS WHOSE NAME IS MUCH TOO LONG" for name in "ABC"}
    page = figure(preset(name="three-classes", holdout=0.2), shape="column", class_names=names)
    panel = make_panel(page, "input")
    keys = [(entry.text[:10], y) for entry, _, y in panel.surround.keys if entry.symbol == "class"]
    assert [text for text, _ in keys] == ["A IS A CLA", "B IS A CLA", "C IS A CLA"]
    assert len({y for *_, y in panel.surround.keys}) <= 4
    assert panel.graph.height > 0.45 * page.area[1]


def test_a_view_that_shrinks_its_text_for_a_column_says_so(tmp_path):
    for view, is_warned in (("input", False), ("gram", True)):
        page = figure(preset(count=20), view, shape="column")
        assert ("smallest text" in finish(save_figure(page, tmp_path / "a.svg"))) == is_warned
