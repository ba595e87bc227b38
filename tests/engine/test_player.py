from dataclasses import replace

import numpy as np
import pytest

from kvis.engine.player import Player
from kvis.models.features.settings import FeaturesSettings
from tests.engine import support
from tests.engine.support import MLP, drive, preset, trained

# The solver's path depends on where it is stopped, so only its answer is compared.
SVM = replace(support.SVM, tol=1e-9)
both_models = pytest.mark.parametrize("model", [SVM, MLP], ids=["svm", "mlp"])


def at_rest(experiment):
    player = Player()
    player.adopt(experiment, "cpu")
    drive(player)
    return player


def after(player, *commands):
    for command in commands:
        command(player)
    drive(player)
    return player.progress.state, player.progress.step


def scores(player):
    return player.frame.fitted.scores(preset().data.X)


def with_point(experiment, label=0):
    return experiment.with_data(experiment.data.added(np.array([(0.5, -0.6)]), label))


@pytest.mark.parametrize(("model", "state"), [(SVM, "converged"), (MLP, "finished")])
def test_it_trains_to_the_end_and_keeps_the_path_from_step_0(model, state):
    experiment = preset(model)
    player, reference = at_rest(experiment), trained(experiment)
    assert player.progress.state == state
    assert scores(player) == pytest.approx(reference.freeze().scores(experiment.data.X), abs=1e-6)
    steps = [frame.step for frame in player.training.timeline.frames]
    assert steps[:5] == [0, 1, 2, 3, 4]
    assert steps == sorted(set(steps))


@pytest.mark.parametrize("model", [SVM, replace(MLP, epochs=30)], ids=["svm", "mlp"])
def test_reset_step_pause_and_play(model):
    player = at_rest(preset(model, count=24))
    end, end_scores = player.progress.state, scores(player)
    assert after(player, Player.reset) == ("paused", 0)
    assert after(player, Player.step) == ("paused", 1)
    assert after(player, Player.step, Player.step, Player.step) == ("paused", 4)
    player.play()
    drive(player, until=lambda _: player.progress.step > 4)
    assert player.progress.state == "training"
    reached = player.progress.step
    assert after(player, Player.pause) == ("paused", reached)
    assert after(player, Player.play)[0] == end
    assert scores(player) == pytest.approx(end_scores, abs=1e-6)


@both_models
def test_scrubbing_shows_the_model_as_it_was_and_play_returns_to_the_end(model):
    player = at_rest(preset(model, count=24))
    end, frames = after(player), player.progress.frames
    stepped = at_rest(preset(model, count=24))
    for command in (Player.reset, Player.step, Player.step):
        after(stepped, command)
    assert after(player, lambda p: p.seek(2)) == ("rewound", 2)
    assert scores(player) == pytest.approx(scores(stepped))
    assert after(player, Player.step) == ("rewound", 3)
    assert after(player, lambda p: p.seek(-5)) == ("rewound", 0)
    assert after(player, lambda p: p.seek(10**6)) == end
    assert after(player, lambda p: p.seek(frames - 4), Player.play) == end
    assert player.progress.frames == frames


def test_from_the_end_a_solver_starts_again_and_a_network_trains_on():
    assert after(at_rest(preset(SVM)), Player.step) == ("paused", 1)
    assert after(at_rest(preset(MLP)), Player.step) == ("paused", MLP.epochs + 1)
    assert after(at_rest(preset(MLP)), Player.play) == ("finished", 2 * MLP.epochs)


def test_a_network_goes_on_from_its_weights_on_edited_data():
    experiment = preset(MLP)
    player = at_rest(experiment)
    corner = np.random.default_rng(0).normal((-1.5, -1.5), 0.1, (30, 2))
    experiment = experiment.with_data(experiment.data.with_new_class().added(corner, 2))
    player.adopt(experiment, "cpu")
    assert after(player) == ("finished", 2 * MLP.epochs)
    assert (player.frame.fitted.predict(corner) == 2).all()
    player.adopt(replace(experiment, model=replace(MLP, hidden=(4,))), "cpu")
    assert after(player) == ("finished", MLP.epochs)


@pytest.mark.parametrize(("model", "state"), [(SVM, "converged"), (MLP, "paused")])
def test_only_a_networks_pause_outlasts_an_edit(model, state):
    player = at_rest(preset(model))
    after(player, Player.reset, Player.step)
    player.adopt(with_point(preset(model)), "cpu")
    assert after(player)[0] == state


@both_models
@pytest.mark.parametrize("command", [Player.pause, lambda p: p.seek(1)], ids=["pause", "scrub"])
def test_an_edit_after_the_end_always_trains(model, command):
    player = at_rest(preset(model))
    end, _ = after(player)
    after(player, command)
    player.adopt(with_point(preset(model)), "cpu")
    assert after(player)[0] == end


@both_models
def test_a_pause_before_the_first_slice_still_leaves_a_model_to_show(model):
    player = Player()
    player.adopt(preset(model), "cpu")
    assert after(player, Player.pause) == ("paused", 0)


def test_a_loss_that_is_no_number_stops_at_the_last_finite_step_and_says_why():
    wild = replace(MLP, activation="relu", optimizer="sgd", learning_rate=1e6, epochs=100)
    player = at_rest(preset(wild))
    state, step = after(player)
    assert state == "stopped"
    assert step < wild.epochs
    assert np.isfinite(scores(player)).all()
    assert "learning rate" in player.training.run.warnings[0]
    player.adopt(preset(replace(wild, learning_rate=0.05, epochs=5)), "cpu")
    assert after(player) == ("finished", 5)


def test_commands_do_nothing_without_two_classes():
    player = at_rest(preset())
    player.adopt(preset().with_data(preset().data.take(slice(1))), "cpu")
    for command in (Player.play, Player.step, Player.pause, Player.reset, lambda p: p.seek(0)):
        assert after(player, command) == ("waiting", 0)


def holding_out(experiment, share):
    return replace(experiment, preparation=replace(experiment.preparation, holdout=share))


@pytest.mark.parametrize("saved", [False, True])
def test_a_network_is_never_scored_on_points_that_it_has_trained_on(saved):
    experiment = preset(MLP, holdout=0.2)
    player = at_rest(support.solved(experiment) if saved else experiment)
    player.adopt(holding_out(experiment, 0.5), "cpu")
    assert after(player) == ("finished", MLP.epochs)
    assert np.array_equal(scores(player), scores(at_rest(holding_out(experiment, 0.5))))
    player.adopt(holding_out(experiment, 0.1), "cpu")
    assert after(player) == ("finished", 2 * MLP.epochs)
    player.adopt(holding_out(experiment, 0.5), "cpu")
    assert after(player) == ("finished", MLP.epochs)


def test_a_network_remembers_the_points_that_were_erased():
    half = preset(MLP, holdout=0.5)
    player = at_rest(holding_out(half, 0))
    player.adopt(half.with_data(half.data.take(~half.held_out)), "cpu")
    assert after(player) == ("finished", 2 * MLP.epochs)
    player.adopt(half, "cpu")
    assert after(player) == ("finished", MLP.epochs)


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("model", [SVM, FeaturesSettings("nystrom", 40)], ids=["svm", "nystrom"])
def test_a_set_up_is_done_in_slices(monkeypatch, model, edited):
    player, experiment = Player(), preset(model)
    with monkeypatch.context() as hurried:
        hurried.setattr("kvis.engine.player.SLICE", -1.0)  # every deadline has passed
        player.adopt(experiment, "cpu")
        player.work()
        assert model is SVM or (player.frame, player.training.run.ready) == (None, False)
    if edited:
        player.adopt(experiment := with_point(experiment), "cpu")
    assert after(player)[0] == "converged"
    assert scores(player) == pytest.approx(scores(at_rest(experiment)), abs=0.02)
