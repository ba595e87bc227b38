"""Permutation importance, partial dependence, weights and loadings in the window."""

from dataclasses import replace

import numpy as np
import pytest

from kvis.engine.experiment import Experiment, Preparation
from kvis.kernels import Linear
from kvis.models.svm.settings import SvmSettings
from tests.engine.support import MLP
from tests.plots.support import words_of
from tests.studies.tables import FIRSTS, table
from tests.ui.test_lab import middle, model_field, show

pytestmark = pytest.mark.slow


def opened(user, classes, *views):
    experiment = Experiment(table(classes), SvmSettings(Linear()), Preparation(0.3, "standard"))
    user.app.load(experiment, "Open")
    user.panes.show_views(("input", *views), (0.5, 0.5, 0.5))
    user.settle()
    return [user.panes.views[name] for name in views]


def click(user, view, name):
    user.click(view, middle(next(spot for spot in view.spots if spot.tip.startswith(name))))
    user.settle()


def test_a_click_slices_along_a_column_and_chooses_it_and_both_are_saved(user, tmp_path):
    dependence, importance, weights = opened(user, 2, "dependence", "importance", "weights")
    assert dependence.picker.currentText() == "dose"
    finding = importance.finding
    click(user, importance, "age")
    assert user.panes.input.picture.axes == ("age", "dose")
    assert "age" in words_of(dependence.picture)
    click(user, weights, "ward = west")
    assert user.panes.input.picture.axes == ("ward", "age")
    assert dependence.picker.currentText() == "ward"
    assert "ward = north" in words_of(dependence.picture)
    assert importance.finding is finding

    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "a.kvis")
    user.settle()
    saved = dependence.finding
    user.pick(dependence.picker, "noise")
    user.until(lambda: dependence.finding.arrays["column"] == FIRSTS["noise"])
    user.open(tmp_path / "a.kvis")
    assert dependence.picker.currentText() == "ward"
    assert dependence.finding.fingerprint == saved.fingerprint


def test_a_regression_is_shown_as_a_curve_along_the_column(user):
    _, importance, loadings = opened(user, 0, "dependence", "importance", "loadings")
    assert not importance.form.isVisible()
    assert "rise in RMSE when shuffled" in words_of(importance.picture)
    click(user, loadings, "age")
    assert user.panes.input.picture.axes == ("age", "outcome")


def test_the_studies_follow_the_model_and_the_threshold_and_never_pass_for_current(user):
    dependence, importance, _ = opened(user, 2, "dependence", "importance", "weights")
    user.pick(importance.form.fields["measure"].picker, "Accuracy")
    user.settle()
    first = importance.finding.arrays["importances"]
    user.type(model_field(user, "C").entry, "0.001")
    user.until(lambda: importance.caption.startswith("Out of date"))
    user.settle()
    assert "held-out rows" in importance.caption
    assert not np.array_equal(importance.finding.arrays["importances"], first)
    assert f"{importance.finding.arrays['score']:.1%}" == user.results["Held-out accuracy"]

    user.app.edit(user.app.experiment.with_threshold(0.25), "Move Threshold")
    user.settle()
    assert dependence.finding.arrays["level"] == 0.25
    assert f"{importance.finding.arrays['score']:.1%}" == user.results["Held-out accuracy"]


@pytest.mark.threaded
def test_a_network_is_measured_once_it_is_paused(user):
    user.app.edit(user.app.experiment.with_model(replace(MLP, epochs=100_000)), "Change Model")
    user.until(lambda: user.app.engine.snapshot.progress.state == "training")
    view = user.panes.views["importance"]
    user.panes.reveal(view)
    user.until(lambda: "when training ends or is paused" in view.hint)
    assert view.finding is None
    user.keys("T")
    user.until(lambda: view.finding and view.finding.share == 1)
    assert "training rows" in show(user, "importance").caption
