import time
from dataclasses import replace

import numpy as np
import pytest

from kvis.engine import player, studio
from kvis.engine.messages import Request
from kvis.engine.player import Player
from kvis.engine.studio import Studio, Superseded
from kvis.engine.training import CURVE_SAMPLE
from kvis.kernels import Gaussian, Polynomial
from kvis.models.svm import smo
from kvis.models.svm.settings import SvmSettings
from kvis.plots import Plot, plots_for
from kvis.plots.input_space import GRID_SIDE
from tests.engine.support import MLP, SVM, badly_scaled, drawn, drive, preset, trained

EVERY_PLOT = tuple(plot.name for plot in plots_for("points"))


def asked(experiment, plots=("input",), **options):
    context = Studio(**options)
    context.take(1, Request(experiment, plots), [])
    return context


def test_only_the_last_snapshot_is_settled_and_it_is_in_full_detail():
    *drafts, last = drive(asked(preset(holdout=0.25), ("input", "curves")))
    assert not any(draft.settled for draft in drafts)
    assert last.settled
    assert set(last.pictures) == {"input", "curves"}
    assert last.pictures["input"].field.tones.shape == (GRID_SIDE, GRID_SIDE)
    data, held_out = last.experiment.data, last.experiment.held_out
    right = last.fitted.predict(data.X) == data.y
    assert last.training.accuracy == right[~held_out].mean()
    assert last.held_out.accuracy == right[held_out].mean()


def test_scores_from_a_sample_say_so_and_are_replaced_by_exact_ones():
    first, *_, last = drive(asked(preset(count=CURVE_SAMPLE + 300)))
    data = last.experiment.data
    assert (first.sampled, last.sampled) == (True, False)
    assert last.training.accuracy == (last.fitted.predict(data.X) == data.y).mean()


def test_a_cold_solver_shows_step_0_only_after_reset(monkeypatch):
    optimise = smo.optimise

    def slow_to_load(*arguments):
        if not arguments[-2]:
            time.sleep(2 * player.SLICE)
        return optimise(*arguments)

    monkeypatch.setattr(smo, "optimise", slow_to_load)
    context = asked(preset())
    assert all(snapshot.progress.step > 0 for snapshot in drive(context))
    context.take(2, None, [Player.reset])
    assert {snapshot.progress.step for snapshot in drive(context)} == {0}


def test_each_move_of_a_slider_gets_a_picture_though_it_outlasts_a_slice(monkeypatch):
    experiment = preset(name="blobs", count=400)
    context = asked(experiment)
    drive(context)
    monkeypatch.setattr(player, "SLICE", 0)
    monkeypatch.setattr(studio, "_PATIENCE", 60)
    for number, gamma in enumerate((20, 21, 22, 23), start=2):
        moved = replace(experiment, model=replace(SVM, kernel=Gaussian(gamma)))
        context.take(number, Request(moved, ("input",)), [])
        snapshot = context.work()
        assert (snapshot.number, snapshot.fitted.model.kernel.gamma) == (number, gamma)


def test_finishing_work_gives_way_to_a_newer_request():
    def give_way():
        raise Superseded

    snapshots = drive(asked(preset(count=CURVE_SAMPLE + 1), pause=give_way))
    assert all(snapshot.sampled and not snapshot.trouble for snapshot in snapshots)
    assert snapshots


def test_a_failed_fit_is_trouble_until_an_edit_mends_it():
    huge = drawn([(1e90, 0), (0, 1e90)], [0, 1], SvmSettings(Polynomial(gamma=1.0)))
    context = asked(huge)
    failed = drive(context)[-1]
    assert "overflows" in failed.trouble
    assert failed.settled
    assert not failed.pictures
    context.take(2, Request(preset(), ("input",)), [])
    mended = drive(context)[-1]
    assert (mended.trouble, mended.progress.state) == ("", "converged")


def test_a_failed_plot_is_trouble_and_spares_the_others(monkeypatch):
    plots = Plot("bad", "Bad", lambda context: 1 / 0), *plots_for("points")
    monkeypatch.setattr(studio, "plots_for", lambda _: plots)
    last = drive(asked(preset(), ("bad", "input")))[-1]
    assert "ZeroDivisionError" in last.trouble
    assert set(last.pictures) == {"input"}


def test_a_diverged_network_is_drawn_and_says_why_it_stopped():
    wild = replace(MLP, activation="relu", optimizer="sgd", learning_rate=1e6, epochs=100)
    last = drive(asked(preset(wild), EVERY_PLOT))[-1]
    assert last.trouble.endswith("Lower the learning rate, or scale the data.")
    assert set(last.pictures) == set(EVERY_PLOT)


def test_badly_scaled_points_end_solved_or_with_advice():
    experiment = badly_scaled()
    last = drive(asked(experiment, EVERY_PLOT))[-1]
    if trained(experiment).run.converged:
        assert np.array_equal(last.fitted.predict(experiment.data.X), experiment.data.y)
    else:
        assert last.progress.state == "stopped"
        assert "did not converge" in last.trouble
        assert "Scale the data" in last.trouble


@pytest.mark.parametrize("command", [Player.play, Player.step, Player.reset])
def test_a_command_before_any_request_is_harmless(command):
    context = Studio()
    context.take(1, None, [command])
    assert drive(context) == []
