"""Labels keep clear of points, lines and each other."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from sklearn.svm import SVC

from kvis.kernels import Linear
from kvis.plots import PLOTS
from kvis.plots.extent import Graph
from kvis.plots.legend import flow
from kvis.plots.marks import LegendEntry
from kvis.plots.text import Label, text_width
from tests.engine.support import SVM, preset
from tests.plots.support import context_of

DRAW = {plot.name: plot.draw for plot in PLOTS}
LINEAR = replace(SVM, kernel=Linear(), C=1, tol=1e-6)


def corners(label):
    half = np.array([text_width(label.text, label.size), label.size]) / 2
    return (label.x, label.y) + half * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


@pytest.mark.parametrize("size", [(430, 330), (710, 340)], ids=["column", "slide"])
@pytest.mark.parametrize("name", ["moons", "blobs", "separable"])
def test_the_labels_of_a_linear_svm_cover_no_line_no_point_and_no_other_label(name, size):
    context = context_of(preset(LINEAR, name, 50), detail=0.2)
    picture = DRAW["input"](context)
    graph, data = Graph.of_map(size, picture.extent, True), context.data
    labels = [item for item in picture.notes[0](graph) if isinstance(item, Label)]
    assert [label.text[:5] for label in labels[:2]] == ["2/‖w‖", "w"]
    oracle, pixels = SVC(kernel="linear", C=1).fit(data.X, data.y), graph.to_pixels(data.X)
    for label in labels:
        box = corners(label)
        f = oracle.decision_function(graph.to_places(box))
        assert len(set(np.digitize(f, (-1, 0, 1)))) == 1, label.text
        assert not ((pixels > box[0] - 4) & (pixels < box[2] + 4)).all(axis=1).any(), label.text
        assert graph.holds(box).all()
    assert not any(a.collides(b, gap=2) for a, b in combinations(labels, 2))


def test_in_the_lift_each_slack_is_its_hinge_loss_over_the_norm_of_w():
    context = context_of(preset(LINEAR, "moons", 50), detail=0.2)
    data, scene = context.data, DRAW["lift"](context)
    oracle = SVC(kernel="linear", C=1, tol=1e-6).fit(data.X, data.y)
    hinges = 1 - (2 * data.y - 1) * oracle.decision_function(data.X)
    z = np.concatenate([line.places[:, 2] for line in scene.lines if line.kind == "slacks"])
    expected = np.sort(hinges[hinges > 0.01]) / np.linalg.norm(oracle.coef_)
    assert np.sort(np.abs(z[1::3] - z[::3])) == pytest.approx(expected, abs=1e-3)
    assert "slack ξ" in [entry.text for entry in scene.legend]


def test_no_entry_of_a_legend_is_left_alone_in_its_row():
    entries = [LegendEntry("name", "line")] * 6
    assert [row for _, row in flow(entries, 520, lambda _: 70)] == [0, 0, 0, 1, 1, 1]
