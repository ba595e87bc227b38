"""The table of models tried, in the window."""

import time

import numpy as np
import pytest

from kvis.core.steps import check_cancelled
from kvis.models.baselines.forest import ForestSettings
from kvis.models.svm.settings import SvmSettings
from tests.engine.digits import digits
from tests.plots.support import words_of
from tests.studies.support import recording_back_end
from tests.ui.test_lab import middle, model_field, show
from tests.ui.test_layouts import find

pytestmark = pytest.mark.slow


def tried(user):
    return [trial.model for trial in user.panes.views["compare"].study.trials[1:]]


def bring_back(user, view, model):
    (key,) = (trial.key for trial in view.study.trials if trial.model == model)
    user.click(view, middle(next(spot for spot in view.spots if spot.settings == {"trial": key})))
    return user.settle()


def test_a_drag_is_one_model_and_a_click_brings_one_back_with_undo(user, tmp_path):
    first, slider = user.app.experiment.model, model_field(user, "C").slider
    user.press(slider, (20, 8))
    for x in (30, 50, 80):
        user.move(slider, (x, 8))
        user.settle()
    user.release(slider, (80, 8))
    last = user.app.experiment.model
    assert tried(user) == [first, last]

    with recording_back_end(1) as record:
        find(user, "2 workers")
        view = show(user, "compare")
    assert (record.n_jobs, record.calls) == ([2], 3 * 5)
    assert "5 folds of 200 training rows" in view.caption
    bring_back(user, view, first)
    assert (user.app.experiment.model, user.app.document.undoable) == (first, "Bring Back SVM")
    user.keys("Ctrl+Z")
    user.settle()
    assert user.app.experiment.model == last

    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "a.kvis")
    user.settle()
    seconds = view.study.trials[1].scores.seconds
    view.clear.trigger()
    assert tried(user) == [last]
    user.open(tmp_path / "a.kvis")
    assert tried(user) == [first, last]
    np.testing.assert_equal(view.study.trials[1].scores.seconds, seconds)


def test_scores_follow_an_edit_and_each_data_has_its_own_table(user):
    user.type(model_field(user, "C").entry, "0.05")
    user.settle()
    view, models = show(user, "compare"), tried(user)
    user.stroke((0, 0))
    user.until(lambda: "data has changed" in words_of(view.picture, (900, 300)))
    user.settle()
    assert "best" in words_of(view.picture)
    user.keys("Ctrl+N")
    user.answer("Discard")
    user.settle()
    assert models[0] not in tried(user)
    user.keys("Ctrl+Z")
    user.settle()
    assert tried(user) == models


def test_candidates_can_be_stopped_and_keep_what_was_scored(user, wine, monkeypatch):
    def endless(self, *arguments):
        while True:
            check_cancelled()
            time.sleep(0.005)

    monkeypatch.setattr(ForestSettings, "start", endless)
    view = user.panes.views["compare"]
    view.suggest.trigger()
    user.until(lambda: len(tried(user)) > 5 and 0.5 < view.finding.share < 1, seconds=30)
    user.push(view.toggle)
    user.settle()
    assert "% done" in view.caption
    assert 0 < len(view.study.pending(user.app.experiment.study_input)) < len(tried(user))
    user.pick(view.measure, "Balanced")
    assert "cross-validated balanced accuracy" in view.caption


def test_images_wait_for_run_and_a_trained_model_comes_back_at_once(user):
    user.app.load(digits("svm"), "Open")
    user.keys("T")
    first = user.settle().fitted
    user.app.edit(user.app.experiment.with_model(SvmSettings(C=0.01)), "C")
    user.settle()
    assert tried(user) == [SvmSettings()]
    user.keys("T")
    user.settle()
    view = show(user, "compare")
    assert words_of(view.picture).count("not scored yet") == 3
    user.push(view.toggle)
    user.settle()
    assert "5 folds of 72 training images" in view.caption
    assert bring_back(user, view, SvmSettings()).fitted.is_same_model(first)
