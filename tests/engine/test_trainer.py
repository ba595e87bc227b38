from dataclasses import replace

import numpy as np
import pytest

from kvis.engine.messages import Command
from kvis.engine.trainer import Trainer
from kvis.models.features.model import FeaturesSettings
from kvis.models.ridge import RidgeSettings
from tests.engine import support
from tests.engine.support import MLP, Session, preset, trained

# The solver's path depends on where it is stopped, so only its answer is compared.
SVM = replace(support.SVM, tol=1e-9)
both_models = pytest.mark.parametrize("model", [SVM, MLP], ids=["svm", "mlp"])


def seek(frame):
    return Command("seek", frame)


def where(snapshot):
    return snapshot.progress.state, snapshot.progress.step


def after(session, *commands):
    return where(session.do(*commands))


def scores(session):
    return session.last.fitted.scores(preset().data.X)


def with_point(experiment, label=0):
    return experiment.with_data(experiment.data.added(np.array([(0.5, -0.6)]), label))


@pytest.mark.parametrize(("model", "state"), [(SVM, "converged"), (MLP, "finished")])
def test_it_trains_to_the_end_and_keeps_the_path_from_step_0(model, state):
    experiment = preset(model)
    session, reference = Session(experiment), trained(experiment)
    assert session.last.progress.state == state
    assert scores(session) == pytest.approx(reference.freeze().scores(experiment.data.X), abs=1e-6)
    steps = [frame.step for frame in session.last.frames]
    assert steps[:5] == [0, 1, 2, 3, 4]
    assert steps == sorted(set(steps))


@pytest.mark.parametrize("model", [SVM, replace(MLP, epochs=30)], ids=["svm", "mlp"])
def test_reset_step_pause_and_play(model):
    session = Session(preset(model, count=24))
    end, end_scores = session.last.progress.state, scores(session)
    assert after(session, "reset") == ("paused", 0)
    assert after(session, "step") == ("paused", 1)
    assert after(session, "step", "step", "step") == ("paused", 4)
    session.do("play", until=lambda snapshot: snapshot.progress.step > 4)
    assert session.last.progress.state == "training"
    reached = session.last.progress.step
    assert after(session, "pause") == ("paused", reached)
    assert after(session, "play")[0] == end
    assert scores(session) == pytest.approx(end_scores, abs=1e-6)


@both_models
def test_scrubbing_shows_the_model_as_it_was_and_play_returns_to_the_end(model):
    session = Session(preset(model, count=24))
    end, frames = after(session), session.last.progress.frames
    stepped = Session(preset(model, count=24))
    for command in ("reset", "step", "step"):
        after(stepped, command)
    assert after(session, seek(2)) == ("rewound", 2)
    assert scores(session) == pytest.approx(scores(stepped))
    assert after(session, "step") == ("rewound", 3)
    assert after(session, seek(-5)) == ("rewound", 0)
    assert after(session, seek(10**6)) == end
    assert after(session, seek(frames - 4), "play") == end
    assert session.last.progress.frames == frames


def test_from_the_end_a_solver_starts_again_and_a_network_trains_on():
    assert after(Session(preset(SVM)), "step") == ("paused", 1)
    assert after(Session(preset(MLP)), "step") == ("paused", MLP.epochs + 1)
    assert after(Session(preset(MLP)), "play") == ("finished", 2 * MLP.epochs)


def test_a_network_goes_on_from_its_weights_on_edited_data():
    experiment = preset(MLP)
    session = Session(experiment)
    corner = np.random.default_rng(0).normal((-1.5, -1.5), 0.1, (30, 2))
    experiment = experiment.with_data(experiment.data.with_new_class().added(corner, 2))
    assert where(session.edit(experiment)) == ("finished", 2 * MLP.epochs)
    assert (session.last.fitted.predict(corner) == 2).all()
    assert where(session.edit(replace(experiment, model=replace(MLP, hidden=(4,))))) == (
        "finished",
        MLP.epochs,
    )


@pytest.mark.parametrize(("model", "state"), [(SVM, "converged"), (MLP, "paused")])
def test_only_a_networks_pause_outlasts_an_edit(model, state):
    session = Session(preset(model))
    after(session, "reset", "step")
    assert where(session.edit(with_point(preset(model))))[0] == state


@both_models
@pytest.mark.parametrize("command", ["pause", seek(1)], ids=["pause", "scrub"])
def test_an_edit_after_the_end_always_trains(model, command):
    session = Session(preset(model))
    end, _ = after(session)
    after(session, command)
    assert where(session.edit(with_point(preset(model))))[0] == end


@both_models
def test_a_pause_before_the_first_slice_still_leaves_a_model_to_show(model):
    first = Session(preset(model), (), "pause").first
    assert where(first) == ("paused", 0)
    assert first.fitted


def test_a_loss_that_is_no_number_stops_at_the_last_finite_step_and_says_why():
    wild = replace(MLP, activation="relu", optimizer="sgd", learning_rate=1e6, epochs=100)
    session = Session(preset(wild))
    state, step = after(session)
    assert state == "stopped"
    assert step < wild.epochs
    assert np.isfinite(scores(session)).all()
    assert "learning rate" in session.last.trouble
    assert where(session.edit(preset(replace(wild, learning_rate=0.05, epochs=5)))) == (
        "finished",
        5,
    )


def test_commands_do_nothing_without_two_classes():
    session = Session(preset())
    session.edit(preset().with_data(preset().data.take(slice(1))))
    for command in ("play", "step", "pause", "reset", seek(0)):
        assert after(session, command) == ("waiting", 0)


def holding_out(experiment, share):
    return replace(experiment, preparation=replace(experiment.preparation, holdout=share))


@pytest.mark.parametrize("saved", [False, True])
def test_a_network_is_never_scored_on_points_that_it_has_trained_on(saved):
    experiment = preset(MLP, holdout=0.2)
    session = Session(support.solved(experiment) if saved else experiment)
    assert where(session.edit(holding_out(experiment, 0.5))) == ("finished", MLP.epochs)
    assert np.array_equal(scores(session), scores(Session(holding_out(experiment, 0.5))))
    assert where(session.edit(holding_out(experiment, 0.1))) == ("finished", 2 * MLP.epochs)
    assert where(session.edit(holding_out(experiment, 0.5))) == ("finished", MLP.epochs)


def test_a_network_remembers_the_points_that_were_erased():
    half = preset(MLP, holdout=0.5)
    session = Session(holding_out(half, 0))
    assert where(session.edit(half.with_data(half.data.take(~half.held_out)))) == (
        "finished",
        2 * MLP.epochs,
    )
    assert where(session.edit(half)) == ("finished", MLP.epochs)


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("model", [SVM, FeaturesSettings("nystrom", 40)], ids=["svm", "nystrom"])
def test_a_set_up_is_done_in_slices(monkeypatch, model, edited):
    experiment = preset(model)
    trainer = Trainer(experiment, "cpu")
    monkeypatch.setattr("kvis.engine.trainer.SET_UP_TIME", -1.0)  # every deadline has passed
    trainer.adopt(experiment, "cpu")
    trainer.train(-1.0, 1)
    trainer.show()
    assert model is SVM or (trainer.frame, trainer.training.run.ready) == (None, False)
    assert trainer.progress.state == "training"
    monkeypatch.undo()
    if edited:
        trainer.adopt(experiment := with_point(experiment), "cpu")
    while trainer.status.is_training:
        trainer.train(0.01, 1)
    trainer.show()
    assert trainer.progress.state == "converged"
    found = trainer.frame.fitted.scores(preset().data.X)
    assert found == pytest.approx(scores(Session(experiment)), abs=0.02)


def test_long_steps_are_shown_once_each_and_not_replayed(monkeypatch):
    experiment = preset(RidgeSettings(solver="falkon", centres=10), count=300)
    trainer, frames = Trainer(experiment, "cpu"), []
    monkeypatch.setattr("kvis.engine.trainer.SET_UP_TIME", -1.0)  # every deadline has passed
    trainer.adopt(experiment, "cpu")
    while trainer.status.is_training:
        trainer.train(-1.0, 1)
        trainer.show()
        frames += [trainer.frame] if trainer.frame else []
    steps = trainer.progress.step
    assert 2 <= steps < len(frames) - 2
    assert len(set(map(id, frames))) == steps + 1
    assert not trainer.status.wants_replay


@pytest.mark.parametrize("has_room", [True, False])
def test_gaps_are_replayed_only_if_the_timeline_has_room(monkeypatch, has_room):
    experiment = preset(RidgeSettings(solver="eigenpro", passes=2))
    trainer = Trainer(experiment, "cpu")
    monkeypatch.setattr("kvis.engine.trainer.MOST_BYTES", 10**9 * has_room)
    trainer.adopt(experiment, "cpu")
    trainer.train(60, 100)
    assert (trainer.status.is_training, trainer.status.wants_replay) == (False, has_room)
