"""Kinds of mark are switched off one by one, and legends say exactly what is drawn."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from kvis.core.errors import KvisError
from kvis.core.palette import LIGHT
from kvis.kernels import Linear
from kvis.lessons.setups import experiment_of, layout_of
from kvis.plots import PLOTS, items_of
from kvis.plots.camera import caption_at
from kvis.plots.geometry import scene_geometry
from kvis.plots.hiding import HIDEABLE, kinds_of, switched
from kvis.plots.items import Axes, Maths
from kvis.plots.marks import Line
from tests.engine.support import SVM, preset
from tests.plots.support import SIZE, context_of, islands, whole_lab, words_of

SOFT = preset(replace(SVM, kernel=Linear()), "moons", 40)
EXPERIMENTS = {
    "soft": SOFT,
    "rbf": preset(SVM, "circles", 40),
    "process": experiment_of({"data": "sine", "model": "gp", "set": {"kernel": "nngp"}}),
    "apart": islands(("a", "b")),
    "tube": experiment_of({"values": [[x, np.sin(3 * x)] for x in np.linspace(0, 3, 20)]}),
}


@cache
def context(name):
    return context_of(EXPERIMENTS[name])


def picture(name, view, *hidden):
    whole = context(name)
    viewpoint = replace(whole.viewpoint, hidden=switched(whole.viewpoint.hidden, hidden, on=False))
    plot = next(plot for plot in PLOTS if plot.name == view)
    return plot.draw(replace(whole, viewpoint=viewpoint, detail=0.3))


def texts(entries):
    return [entry.text for entry in entries]


@pytest.mark.parametrize(
    ("name", "view", "kind", "entry"),
    [
        ("soft", "input", "margins", "margin"),
        ("process", "input", "noise", "the same, with noise"),
        ("soft", "input", "rings", "support vector"),
        ("soft", "input", "crosses", "misclassified"),
        ("soft", "input", "boundary", "boundary"),
        ("soft", "lift", "plane", "plane"),
        ("soft", "lift", "margins", "margin"),
        ("soft", "surface", "margins", "margin"),
        ("tube", "input", "margins", "tube f ± ε"),
        ("tube", "lift", "margins", "tube"),
        ("tube", "lift", "slacks", "residual"),
        ("tube", "surface", "margins", "tube f ± ε"),
    ],
)
def test_a_hidden_mark_goes_with_its_legend_entry_and_is_still_offered(name, view, kind, entry):
    whole, less = picture(name, view), picture(name, view, kind)
    assert [text for text in texts(whole.legend) if text not in texts(less.legend)] == [entry]
    assert kinds_of(less) == kinds_of(whole)
    assert kind in kinds_of(less)
    marks = *less.lines, *getattr(less, "areas", ()), *getattr(less, "shadows", ())
    assert kind not in [mark.kind for mark in marks]


@pytest.mark.parametrize("view", ["input", "lift", "surface"])
def test_with_all_hidden_only_the_points_are_left(view):
    bare = picture("soft", view, *HIDEABLE)
    assert (bare.lines, bare.legend, bare.caption) == ((), (), "")
    assert not (bare.points.support | bare.points.wrong).any()
    assert np.array_equal(bare.points.places, picture("soft", view).points.places)
    if view == "input":
        assert bare.field is None
        return
    geometry = scene_geometry(bare, LIGHT)
    assert (len(geometry.plane), geometry.strokes.ends.size, geometry.has_floor) == (0, 0, False)
    assert caption_at(bare, 0.5) == ""
    assert geometry.mesh is None or not np.ptp(geometry.mesh.colours, axis=(0, 1)).any()


def test_the_gram_matrix_can_be_shown_without_its_eigenvalues_and_eigenfunctions():
    def parts(*hidden):
        words = " ".join(words_of(picture("rbf", "gram", *hidden)))
        return [part in words for part in ("k from", "Mercer", "eigenvalues,", "eigenfunction 1")]

    assert parts() == [True, True, True, True]
    assert parts("eigenfunctions") == [True, True, True, False]
    assert parts("eigenvalues", "eigenfunctions") == [True, False, False, False]


def test_the_noise_goes_with_the_band_that_it_widens():
    assert len(picture("process", "input").areas) == 2
    bare = picture("process", "input", "margins")
    assert (bare.areas, texts(bare.legend)) == ((), ["f(x)"])


def test_random_networks_can_be_shown_without_their_process():
    alone = picture("process", "random-networks", "process")
    (axes,) = (item for item in items_of(alone, SIZE) if isinstance(item, Axes))
    assert np.array_equal([line.places[:, 1] for line in axes.marks[1:]], alone.draws.networks)
    assert texts(alone.legend) == ["networks"]
    assert "gap" not in " ".join([alone.caption, *words_of(alone)])
    assert "process" in kinds_of(alone)


def test_a_hidden_approximation_leaves_every_chart():
    def curves(*hidden):
        whole = whole_lab().context()
        plot = next(plot for plot in PLOTS if plot.name == "approximation")
        drawn = plot.draw(replace(whole, viewpoint=replace(whole.viewpoint, hidden=hidden)))
        charts = (item for item in items_of(drawn, SIZE) if isinstance(item, Axes))
        lines = ([mark.paint for mark in c.marks if isinstance(mark, Line)] for c in charts)
        maps = drawn.legend[:-2]  # before the exact kernel and its interval
        assert {tuple(paints[2:]) for paints in lines} == {tuple(entry.paint for entry in maps)}
        return texts(maps)

    assert curves() == ["Random Fourier features", "Nyström", "Fastfood"]
    assert curves("nystrom") == ["Random Fourier features", "Fastfood"]
    assert curves("nystrom", "fastfood") == ["Random Fourier features"]


def test_slack_and_bias_leave_the_table_and_the_mathematics():
    assert "slack ξ" in picture("soft", "alphas").columns
    assert "slack ξ" not in picture("soft", "alphas", "slacks").columns
    assert "Bias" in words_of(picture("soft", "maths"))
    assert "Bias" not in words_of(picture("soft", "maths", "bias"))


def test_the_legend_has_no_entry_for_a_mark_that_is_not_there_but_keeps_it_spare():
    apart = picture("apart", "input")
    assert "misclassified" not in texts(apart.legend)
    assert "misclassified" in texts(apart.spare_legend)
    assert not {"crosses", "slacks", "plane", "floor"} & set(kinds_of(apart))


def formulas(drawing):
    return [item.source for item in items_of(drawing, SIZE) if isinstance(item, Maths)]


def test_the_primal_can_stand_alone_and_is_written_with_x():
    assert {"PRIMAL", "DUAL", "Gap"} <= set(words_of(picture("soft", "maths")))
    assert "Gap" not in words_of(picture("soft", "maths", "gap"))
    alone = picture("soft", "maths", "dual", "kernel")
    assert {"PRIMAL", "DUAL", "Gap"} & set(words_of(alone)) == {"PRIMAL"}
    assert r"\langle w, x_i\rangle" in formulas(alone)[1]
    assert r"\langle x_i, x_j\rangle" in formulas(picture("soft", "maths", "kernel"))[2]
    assert "α" not in picture("soft", "alphas", "dual").columns


def test_phi_stays_where_it_is_not_x():
    drawing = picture("rbf", "maths", "kernel")
    assert "kernel" not in kinds_of(drawing)
    assert r"\varphi(x_i)" in formulas(drawing)[1]


def test_a_step_adds_to_the_marks_that_are_hidden_at_first():
    def hidden(**keys):
        return layout_of({"views": [["input"]], **keys}, SOFT).viewpoint.hidden

    assert hidden(hide=["dual", "margins"]) == ("margins", "net", "dual")
    assert hidden(show=["net"]) == ()
    with pytest.raises(KvisError, match=r"no mark .margin.; there are boundary, margins"):
        hidden(hide=["margin"])
