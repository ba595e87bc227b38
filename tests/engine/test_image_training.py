"""With images, changes wait for Train."""

from dataclasses import replace

import numpy as np
import pytest
import transformers

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.engine.experiment import Preparation
from kvis.models.pretrained.model import PretrainedSettings
from kvis.project import Project, read_project, write_project
from tests.engine.digits import digits
from tests.engine.support import Session, solved
from tests.models.pixels import save_tiny_network


def start(experiment):
    return Session(experiment, ("gallery",))


def test_nothing_trains_until_train_and_the_last_model_stays_through_changes():
    session = start(digits())
    assert (session.first.fitted, session.first.progress.state) == (None, "waiting")
    done = session.do("play")
    assert (done.progress.state, done.sampled) == ("finished", False)
    wider = replace(session.experiment, model=session.experiment.model.with_value("channels", (6,)))
    waiting = session.edit(wider)
    assert waiting.fitted is done.fitted
    assert waiting.progress.outdated
    assert waiting.trained().settings == done.experiment.model
    again = session.do("play")
    assert all(snapshot.fitted for snapshot in session.snapshots)
    assert again.fitted.model.layers()[0].shape[0] == 6
    assert again.trained().settings is None


@pytest.mark.parametrize("saved", [False, True])
def test_train_goes_on_for_more_epochs(saved):
    session = start(solved(digits()) if saved else digits())
    first = session.first if saved else session.do("play")
    second = session.do("play")
    assert second.progress.step == 2 * first.progress.step
    assert second.training.loss < first.training.loss


def test_step_takes_one_batch_and_pause_keeps_the_place():
    session = start(digits())
    assert [session.do("step").progress.step for _ in range(2)] == [1, 2]
    paused = session.do("play", "pause")
    assert (paused.progress.state, paused.progress.step) == ("paused", 2)
    assert session.do("reset").fitted is None


def test_an_image_that_was_trained_on_is_no_test():
    session = start(digits())
    before = session.do("play")
    after = session.edit(replace(session.experiment, preparation=Preparation(0.6)))
    assert np.array_equal(after.context.held_out, before.context.held_out)
    assert after.held_out == before.held_out


def test_a_failed_training_keeps_the_last_model_and_says_why(monkeypatch):
    session = start(digits())
    done = session.do("play")

    def refuse(*_):
        raise KvisError("The GPU is out of memory.")

    monkeypatch.setattr(type(session.trainer.training.run), "advance", refuse)
    failed = session.do("play")
    assert (failed.fitted, failed.trouble) == (done.fitted, "The GPU is out of memory.")
    monkeypatch.undo()
    assert not session.do("play").trouble


def test_other_images_drop_the_model():
    session = start(solved(digits()))
    other = session.experiment.with_data(replace(session.experiment.data, source="other"))
    assert session.edit(other).fitted is None


def test_nor_is_it_after_saving(tmp_path):
    session = start(digits())
    before = session.do("play")
    after = session.edit(replace(session.experiment, preparation=Preparation(0.6)))
    project = Project(session.experiment.with_trained(after.trained()))
    project = read_project(finish(write_project(project, tmp_path / "a.kvis")))
    again = start(project.experiment).first
    assert (again.held_out, again.progress.outdated) == (before.held_out, True)
    assert np.array_equal(project.context().held_out, before.context.held_out)


def test_a_model_outlives_the_removal_of_its_images():
    done = start(solved(digits())).first
    emptied = done.experiment.with_data(done.experiment.data.take(slice(1)))
    shown = start(emptied.with_trained(done.trained())).first
    assert (shown.fitted, shown.trouble) == (done.fitted, "")


def test_pretrained_features_are_made_where_training_can_stop_and_only_once(tmp_path, monkeypatch):
    save_tiny_network(tmp_path)
    session = start(replace(digits(), model=PretrainedSettings(str(tmp_path))))
    calls, forward = [], transformers.Dinov2Model.forward

    def counted(self, pixel_values, **more):
        calls.append(len(pixel_values))
        return forward(self, pixel_values, **more)

    monkeypatch.setattr(transformers.Dinov2Model, "forward", counted)
    done = session.do("play")
    assert (done.progress.state, done.trouble) == ("converged", "")
    assert sum(calls) == 90
    assert any("held-out images" in snapshot.progress.phase for snapshot in session.snapshots)
    session.edit(replace(session.experiment, model=session.experiment.model.with_value("C", 1)))
    assert session.do("play").fitted is not done.fitted
    assert sum(calls) == 90
