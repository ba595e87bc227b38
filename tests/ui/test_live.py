"""The window with its real worker thread, looked at before anything has settled."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from kvis.core.steps import check_cancelled
from kvis.models.contracts import Classifier
from kvis.models.nets.model import MlpSettings
from kvis.plots import plots_for
from kvis.ui.views.study import StudyView
from tests.engine.digits import digits
from tests.engine.support import MLP, endless, game, preset, solved, wait_for

pytestmark = [pytest.mark.threaded, pytest.mark.slow]


def spread(user, name):
    """How much contrast a view has on the screen."""
    return user.look(user.panes.views[name]).std()


def test_the_boundary_the_lift_and_the_surface_all_move_during_a_drag(user):
    view, data = user.panes.input, user.app.data
    views = view, user.panes.lift, user.panes.views["surface"]
    start = view.pixels[view.ids == data.ids[data.X[:, 0].argmin()]][0]
    end = user.at(data.X[data.X[:, 0].argmax()] + (0.3, 0.5))[0]
    user.keys("M")
    user.press(view, start)
    seen, moves = [set() for _ in views], iter(range(10**6))

    def move_once_more():
        user.move(view, np.add(end, (next(moves) % 40, 0)))
        if not user.app.engine.snapshot.settled:
            for each, looks in zip(views, seen, strict=True):
                if not each.is_dimmed:  # only the left half, which the pointer is not in
                    looks.add(user.look(each)[: each.height() - 60, : each.width() // 2].tobytes())
        return min(map(len, seen)) >= 5

    user.until(move_once_more)
    for each in views:
        assert each.result.request.experiment.touched
    user.release(view, end)


@pytest.fixture
def held(monkeypatch):
    """While `held.on` is set, the worker is stuck in an update that can be cancelled."""
    from kvis.engine.trainer import Trainer

    class Held:
        on, entered, cancelled = threading.Event(), threading.Event(), threading.Event()

    show = Trainer.show

    def stuck(trainer):
        while Held.on.is_set():
            Held.entered.set()
            Held.cancelled.set()
            check_cancelled()
            Held.cancelled.clear()
            threading.Event().wait(0.005)
        show(trainer)

    monkeypatch.setattr(Trainer, "show", stuck)
    Held.on.set()
    yield Held
    Held.on.clear()


def test_earlier_work_is_dimmed_at_once_and_a_late_picture_soon(user, held):
    bright, panel = spread(user, "surface"), user.window.sidebar.result
    user.keys("Ctrl+2")
    assert all(view.is_dimmed for view in user.panes.pictures)
    assert not panel.isEnabled()
    user.until(lambda: spread(user, "surface") < 0.5 * bright)
    user.keys("Ctrl+Z")
    assert not any(view.is_dimmed for view in user.panes.pictures)
    user.stroke((0, 1))
    user.until(lambda: user.panes.lift.is_dimmed and not panel.isEnabled())
    held.on.clear()
    user.settle()
    assert panel.isEnabled()
    assert not any(view.is_dimmed for view in user.panes.pictures)
    assert spread(user, "surface") == pytest.approx(bright, rel=0.2)


def test_quit_does_not_wait_for_the_task_in_hand(user, held):
    user.stroke((0, 1))
    user.until(held.entered.is_set)
    user.window.shut_down(keep_work=False)
    assert held.on.is_set()
    assert held.cancelled.is_set()


@pytest.mark.parametrize(
    "experiment",
    [endless(), preset(MlpSettings(hidden=(512,) * 4, epochs=10**6))],
    ids=["svm", "mlp"],
)
def test_pause_and_another_model_end_an_endless_training(user, experiment):
    status = user.window.transport.status
    user.app.load(experiment, "Endless")
    user.until(lambda: status.text().startswith("training"))
    user.keys("T")
    user.until(lambda: status.text().startswith("paused"))
    user.keys("T")
    user.until(lambda: status.text().startswith("training"))
    user.app.edit(replace(experiment, model=MLP), "Small Network")
    assert user.settle().progress.state == "finished"


def every_subclass(kind):
    return {kind}.union(*map(every_subclass, kind.__subclasses__()))


@pytest.mark.parametrize(
    "make",
    [preset, lambda: preset(MLP), digits, lambda: game(steps=1)],
    ids=["svm", "mlp", "images", "game"],
)
def test_the_gui_thread_never_calls_a_model(user, monkeypatch, make):
    experiment, calls = solved(make()), {True: set(), False: set()}

    def watched(method):
        def call(*arguments, **more):
            calls[threading.current_thread() is threading.main_thread()].add(method.__qualname__)
            return method(*arguments, **more)

        return call

    for kind in every_subclass(Classifier):
        for name, method in vars(kind).items():
            if type(method) is type(watched) and not name.startswith("_"):
                monkeypatch.setattr(kind, name, watched(method))
    user.app.load(experiment, "Open")
    user.panes.toggle_maximised(user.panes.panes[0])
    for plot in plots_for(experiment.kind):
        view = user.panes.views[plot.name]
        if not isinstance(view, StudyView):
            user.panes.reveal(view)
            user.settle()
            for share in (0.3, 0.5, 0.7):
                user.move(view, share * np.array([view.width(), view.height()]))
                user.settle()
    assert calls[False]
    assert not calls[True]


def test_a_jobs_many_steps_do_not_pile_up_on_the_gui_thread(user):
    heard, results = [], []

    def steps():
        yield from range(1000)
        return "done"

    user.app.jobs.progressed.connect(heard.append)
    job = user.app.jobs.start("", steps(), results.append)
    wait_for(lambda: job.done)  # meanwhile the GUI thread is busy
    assert user.until(lambda: results) == ["done"]
    assert heard.count(job) <= 2
