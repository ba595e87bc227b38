"""The user's own estimator in the window."""

import numpy as np
import pytest
from PySide6.QtGui import QGuiApplication
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.svm import SVC

from kvis.api.inputs import read_inputs
from kvis.models.foreign.processes import fitting_apart
from kvis.ui.window import Window
from tests.api.own import patients, pipeline

pytestmark = pytest.mark.slow
FRAME, VERDICTS, _ = patients()


def accuracy(model):
    return f"{model.score(FRAME, VERDICTS):.1%}"


def test_it_is_shown_tuned_left_for_another_and_saved(user, tmp_path):
    panel, status = user.window.sidebar.model, user.window.transport.status
    assert not panel.own.choice.isVisible()
    model = pipeline(SVC()).fit(FRAME[:30], VERDICTS[:30])
    user.app.load(read_inputs(FRAME, VERDICTS, model).experiment, "Open")
    user.settle()
    as_fitted = user.results
    assert (as_fitted["Accuracy"], as_fitted["Fitted"]) == (accuracy(model), "by you")
    assert status.text() == "as you fitted it"

    user.type(panel.form.fields["own_svc__C"].entry, "300")
    user.settle()
    refitted = pipeline(SVC(C=300)).fit(FRAME, VERDICTS)
    assert user.results["Training accuracy"] == accuracy(refitted) != accuracy(model)
    assert "Fitted" not in user.results
    panel.own.copy.trigger()
    assert QGuiApplication.clipboard().text() == "model.set_params(svc__C=300.0)"
    user.keys("Ctrl+Z")
    user.settle()
    assert user.results == as_fitted

    user.push(panel.families["Kernel machine"])
    assert user.settle().settings.name == "svm"
    user.push(panel.own.choice)
    user.settle()
    assert user.results == as_fitted

    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "mine.kvis")
    user.settle()
    assert "leaves out the SVC pipeline" in user.window.banners.fault.text
    user.keys("Ctrl+N")
    user.settle()
    assert not panel.own.choice.isVisible()
    user.open(tmp_path / "mine.kvis")
    assert "leaves out the SVC pipeline" in user.window.banners.fault.text


def test_the_panes_say_so_during_a_slow_first_fit(user):
    X = np.random.default_rng(0).normal(size=(300, 2))
    slow = read_inputs(X, X[:, 0], GradientBoostingRegressor(n_estimators=10**6)).experiment
    with fitting_apart():
        window = Window(slow, user.home)
        try:
            window.show()
            views = [pane.view for pane in window.panes.shown if pane.view.name != "input"]
            user.until(lambda: all(view.picture and view.picture.hint for view in views), 20)
            assert {view.picture.hint for view in views} == {"Training…"}
        finally:
            window.shut_down(keep_work=False)
            window.deleteLater()
