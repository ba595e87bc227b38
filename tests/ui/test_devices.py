"""The device that is chosen in the window, with a pretend GPU."""

from dataclasses import replace

import numpy as np
import pytest

from kvis.core.steps import finish
from kvis.models.nets import run
from kvis.models.nets.model import MlpSettings
from tests.models.pretend_gpu import pretend_gpu
from tests.ui.test_exporting import export_dialog

pytestmark = pytest.mark.slow


@pytest.fixture
def gpu(monkeypatch):
    """Ask for it before `user`, so that the window's threads have it."""
    monkeypatch.setattr(run, "_GPU_WORK", 0)
    with pretend_gpu() as gpu:
        yield gpu


def train_a_network(user):
    user.app.edit(replace(user.app.experiment, model=MlpSettings(epochs=1)), "Network")
    return user.settle()


@pytest.mark.parametrize("title", ["CPU", "Automatic"])
def test_the_choice_reaches_the_pinned_model_and_films(gpu, user, title):
    app, panel, is_used = user.app, user.window.sidebar.model, title != "CPU"
    panel.fold.toggle.toggle()
    user.settle()
    user.pick(panel.device, title)
    assert train_a_network(user).progress.device == ("mps" if is_used else "cpu")
    for motion in "A sweep", "Training":
        dialog, before = export_dialog(user, motion=motion), gpu.operations
        finish(dialog._plan(dialog.page()))
        assert (gpu.operations > before) == is_used
        dialog.reject()
        user.activate()
    user.keys("Ctrl+P", "Ctrl+1")
    user.settle()
    before = gpu.operations
    app.edit_data(app.data.added(np.zeros((1, 2)), 0), "Draw")
    user.settle()
    assert app.engine.request.pin.suits(app.experiment.study_input)
    assert (gpu.operations > before) == is_used


def test_the_window_says_why_it_has_left_the_gpu(gpu, user):
    gpu.fault = "MPS backend out of memory"
    done = train_a_network(user)
    assert (done.progress.device, done.progress.step) == ("cpu", 1)
    assert "(MPS backend out of memory), so the model trains on the CPU" in done.trouble
