import time
from dataclasses import replace

import numpy as np
import pytest

from kvis.core.steps import check_cancelled
from kvis.engine import engine
from kvis.engine.messages import Command, Request
from kvis.engine.scheduler import LEAST_DETAIL, SLICE
from kvis.engine.training_policy import POLICIES
from kvis.kernels import Gaussian, Polynomial
from kvis.models.svm import smo
from kvis.models.svm.settings import SvmSettings
from kvis.plots import Plot, plots_for
from kvis.plots.input_space import GRID_SIDE
from kvis.plots.marks import Charts
from tests.engine.support import (
    MLP,
    SVM,
    InlineWorker,
    Session,
    badly_scaled,
    drawn,
    endless,
    preset,
    trained,
)

EVERY_PLOT = tuple(plot.name for plot in plots_for("points"))


CURVE_SAMPLE = POLICIES["points"].sample


def published(experiment, plots=("input",)):
    return Session(experiment, plots).snapshots


def test_only_the_last_snapshot_is_settled_and_it_is_in_full_detail():
    *drafts, last = published(preset(holdout=0.25), ("input", "curves"))
    assert not any(draft.settled for draft in drafts)
    assert last.settled
    assert set(last.pictures) == {"input", "curves"}
    assert last.pictures["input"].field.tones.shape == (GRID_SIDE, GRID_SIDE)
    data, held_out = last.experiment.data, last.experiment.held_out
    right = last.fitted.predict(data.X) == data.y
    assert last.training.metric == right[~held_out].mean()
    assert last.held_out.metric == right[held_out].mean()


def test_scores_from_a_sample_say_so_and_are_replaced_by_exact_ones():
    first, *_, last = published(preset(count=CURVE_SAMPLE + 300))
    data = last.experiment.data
    assert (first.sampled, last.sampled) == (True, False)
    assert last.training.metric == (last.fitted.predict(data.X) == data.y).mean()


def test_a_cold_solver_shows_step_0_only_after_reset(monkeypatch):
    optimise = smo.optimise

    def slow_to_load(*arguments):
        if not arguments[-2]:
            time.sleep(2 * SLICE)
        return optimise(*arguments)

    monkeypatch.setattr(smo, "optimise", slow_to_load)
    session = Session(preset(), ("input",))
    assert all(snapshot.progress.step > 0 for snapshot in session.snapshots)
    session.do("reset")
    assert {snapshot.progress.step for snapshot in session.snapshots} == {0}


def test_each_move_of_a_slider_gets_a_model_though_it_outlasts_a_slice(monkeypatch):
    experiment = preset(name="blobs", count=400)
    session = Session(experiment, ("input",))
    monkeypatch.setattr(engine, "SLICE", 0)
    monkeypatch.setattr("kvis.engine.trainer.SET_UP_TIME", 60)
    for gamma in (20, 21, 22, 23):
        moved = replace(experiment, model=replace(SVM, kernel=Gaussian(gamma)))
        session.edit(moved, until=lambda snapshot, moved=moved: snapshot.experiment is moved)
        assert session.last.fitted.model.kernel.gamma == gamma


def test_each_view_is_published_by_itself_and_the_input_space_first():
    snapshots = published(preset(), ("curves", "lift", "input"))
    names = [tuple(snapshot.results) for snapshot in snapshots]
    assert names[:2] == [(), ("input",)]
    assert [len(each) for each in names[:4]] == [0, 1, 2, 3]


def with_plot(monkeypatch, draw):
    """One more plot, named `other`."""
    plots = *plots_for("points"), Plot("other", "Other", {"points": draw})
    monkeypatch.setattr(engine, "plots_for", lambda _: plots)


def test_finishing_work_gives_way_to_a_newer_request(monkeypatch):
    session, newer, finished = Session(preset(count=CURVE_SAMPLE + 1)), preset(count=30), []

    def draw(context):
        if len(context.data) > 30 and context.most_examined > CURVE_SAMPLE:
            session.worker.send(Request(newer, ("other",)))
            check_cancelled()
            finished.append(context)
        return Charts()

    with_plot(monkeypatch, draw)
    last = session.do(Request(session.experiment, ("other",)))
    assert (finished, last.experiment, last.trouble, last.settled) == ([], newer, "", True)


@pytest.mark.parametrize(
    ("message", "seconds"), [(Command("pause"), 0), (Request(preset(MLP), ("input",)), 0.6)]
)
def test_an_endless_picture_gives_way_to_pause_and_to_another_model(monkeypatch, message, seconds):
    session, calls = Session(preset()), []

    def draw(context):
        if not calls:
            calls.append(context)
            session.worker.send(message)
            session.worker.clock.skipped += seconds
            check_cancelled()
            calls.append("not cancelled")
        return Charts()

    with_plot(monkeypatch, draw)
    last = session.do(Request(session.experiment, ("other",)))
    assert (len(calls), last.number, last.settled) == (1, session.worker.number, True)


def test_a_slow_draft_begins_again_at_the_least_detail(monkeypatch):
    session, details = Session(preset()), []

    def draw(context):
        details.append(context.detail)
        session.worker.clock.skipped += 5
        check_cancelled()
        return Charts()

    with_plot(monkeypatch, draw)
    assert "other" in session.do(Request(session.experiment, ("other",))).pictures
    assert details[0] > details[1] == LEAST_DETAIL
    assert details[2:] == [1]


def test_pause_is_answered_before_any_more_is_computed():
    session = Session(preset())
    session.edit(endless(), until=lambda snapshot: snapshot.progress.state == "training")
    shown = session.last.fitted
    session.do("pause")
    first = session.snapshots[0]
    assert (first.progress.state, first.fitted) == ("paused", shown)


def test_a_failed_fit_is_trouble_until_an_edit_mends_it():
    huge = drawn([(1e90, 0), (0, 1e90)], [0, 1], SvmSettings(Polynomial(gamma=1.0)))
    session = Session(huge, ("input",))
    failed = session.first
    assert "overflows" in failed.trouble
    assert failed.settled
    assert not failed.pictures
    mended = session.edit(preset())
    assert (mended.trouble, mended.progress.state) == ("", "converged")


def test_a_failed_plot_is_trouble_and_spares_the_others(monkeypatch):
    with_plot(monkeypatch, lambda context: 1 / 0)
    last = published(preset(), ("other", "input"))[-1]
    assert "ZeroDivisionError" in last.trouble
    assert set(last.pictures) == {"input"}


def test_a_diverged_network_is_drawn_and_says_why_it_stopped():
    wild = replace(MLP, activation="relu", optimizer="sgd", learning_rate=1e6, epochs=100)
    last = published(preset(wild), EVERY_PLOT)[-1]
    assert last.trouble.endswith("Lower the learning rate, or scale the data.")
    assert set(last.pictures) == set(EVERY_PLOT)


def test_badly_scaled_points_end_solved_or_with_advice():
    experiment = badly_scaled()
    last = published(experiment, EVERY_PLOT)[-1]
    if trained(experiment).run.converged:
        assert np.array_equal(last.fitted.predict(experiment.data.X), experiment.data.y)
    else:
        assert last.progress.state == "stopped"
        assert "did not converge" in last.trouble
        assert "Scale the data" in last.trouble


@pytest.mark.parametrize("action", ["play", "step", "reset"])
def test_a_command_before_any_request_is_harmless(action):
    worker = InlineWorker(pytest.fail)
    worker.send(Command(action))
    assert not worker.pump()
