"""With images, changes wait for Train."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import transformers

import kvis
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


def test_other_images_of_the_same_name_drop_the_model(tmp_path):
    finish(write_project(Project(digits()), tmp_path / "untrained.kvis"))
    session = start(solved(digits()))
    assert session.edit(read_project(tmp_path / "untrained.kvis").experiment).fitted is None


def resized(experiment, size):
    data = experiment.data
    return experiment.with_data(finish(data.reframed(replace(data.framing, size=size))))


def test_each_size_of_the_images_keeps_its_model():
    session = start(digits())
    small = session.do("play")
    waiting = session.edit(resized(session.experiment, 12))
    assert (waiting.fitted, waiting.trained().fitted) == (None, small.fitted)
    large = session.do("play")
    assert large.trained().fitted is large.fitted is not None
    back = session.edit(resized(session.experiment, 8))
    assert (back.fitted, back.held_out) == (small.fitted, small.held_out)
    assert (back.progress.state, back.progress.outdated) == ("finished", False)
    assert session.edit(resized(session.experiment, 12)).fitted is large.fitted
    assert session.do("reset").trained() is None


def test_a_project_keeps_the_model_of_another_size(tmp_path):
    session, path = start(digits()), tmp_path / "a.kvis"
    done = session.do("play")
    waiting = session.edit(resized(session.experiment, 12))
    finish(write_project(Project(session.experiment.with_trained(waiting.trained())), path))
    images = done.experiment.data.X.reshape(-1, 8, 8)
    expected = done.fitted.predict(done.experiment.data.X)
    assert np.array_equal(kvis.load(path).predict(images), expected)
    session = start(read_project(path).experiment)
    assert (session.experiment.data.shape, session.first.fitted) == ((1, 12, 12), None)
    session.edit(session.experiment.with_class_name(0, "zero"))
    assert session.edit(resized(session.experiment, 8)).held_out == done.held_out


def test_a_reopened_project_trains_on_its_saved_features(tmp_path):
    settings = PretrainedSettings(save_tiny_network(tmp_path / "tiny"))
    experiment = replace(digits(), data=digits().data.take(slice(40)), model=settings)
    finish(write_project(Project(solved(experiment)), tmp_path / "a.kvis"))
    expected = solved(replace(experiment, model=replace(settings, C=0.5))).trained.fitted.model
    shutil.rmtree(tmp_path / "tiny")
    session = start(read_project(tmp_path / "a.kvis").experiment)
    session.edit(replace(session.experiment, model=replace(settings, C=0.5)))
    done = session.do("play")
    assert (done.trouble, done.fitted.model.objective) == ("", pytest.approx(expected.objective))
