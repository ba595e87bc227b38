"""The input space of a table, worked by hand."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from kvis.data.dataset import Dataset
from kvis.engine.experiment import Experiment, Preparation
from tests.engine.support import SVM
from tests.plots.support import words_of
from tests.plots.test_slices import ALL, table


def test_a_text_column_is_one_choice_and_a_point_is_dragged_to_another_category(user):
    user.app.load(table(*ALL), "Import")
    view, X = user.panes.input, user.app.data.X
    offered = [view.slicer.up.itemText(index) for index in range(view.slicer.up.count())]
    assert offered == ["age", "sex", "pay", "town", "smoker"]
    user.pick(view.slicer.across, "age")
    user.pick(view.slicer.up, "town")
    row = np.argmax(X[:, 0] * X[:, 4])  # the oldest in Bath
    start = user.settle().pictures["input"].points.places[row]
    user.keys("M")
    user.stroke(start, (start[0], 1.8))
    assert user.app.data.X[row, 1:].tolist() == [*X[row, 1:4], 0, 0, 1, X[row, 7]]
    assert ", Oslo)" in view.readout
    user.keys("Down")
    assert user.app.data.X[row, 4:7].tolist() == [0, 1, 0]


def test_the_probe_and_the_readout_agree_and_say_whether_of_a_point_or_of_the_slice(user):
    cancer = load_breast_cancer()
    names = cancer.feature_names.tolist()
    data = Dataset.of(cancer.data[::4], cancer.target[::4], features=names, equal_axes=False)
    model = SVM.with_value("gamma", 0.1)
    user.app.load(Experiment(data, model, Preparation(scale="standard")), "Import")
    user.panes.reveal(user.panes.views["probe"])
    fitted, plane, view = user.settle().fitted, user.app.plane, user.panes.input
    places = plane.flatten(data.X)
    row = np.flatnonzero(fitted.predict(plane.points_at(places)) != fitted.predict(data.X))[0]
    empty = view.graph.extent.middle + 0.45 * view.graph.extent.size
    for place, whose in (places[row], f"point {row + 1}"), (empty, "on the slice"):
        user.stroke(place)
        probe = user.settle().pictures["probe"]
        said, name = view.readout.split(f"{whose}: f(x) = ")[1].replace("−", "-").split(" → ")
        verdict = next(word for word in words_of(probe) if "→" in word).replace("−", "-").split()
        assert (float(verdict[1]), verdict[3]) == (pytest.approx(float(said), rel=0.01), name)
        assert probe.caption.startswith(f"{whose} · ")


def test_the_readout_covers_nothing_in_the_plot(user):
    view = user.panes.input
    user.keys("M")
    before = user.look(view)
    left, top, width, height = map(round, view.graph.box)
    user.move(view, (left + width - 5, top + 5))
    user.settle()
    changed = np.flatnonzero((user.look(view) != before).any(axis=(1, 2)))
    assert changed.min() > top + height
