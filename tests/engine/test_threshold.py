"""Moving the threshold trains nothing, and other edits keep it or reset it."""

import json
from dataclasses import replace

import numpy as np
import pytest

from kvis.core.steps import finish
from kvis.data.presets import Recipe
from kvis.engine.pin import Pin
from kvis.models.fitted import Fitted
from kvis.project import Project, read_project, write_project
from kvis.project.decoding import decode
from kvis.project.encoding import encode
from kvis.project.layout import Layout
from tests.engine.digits import digits
from tests.engine.support import MLP, SVM, Session, preset, solved, survey

CASES = {
    "svm": lambda: preset(),
    "network": lambda: preset(MLP),
    "table with blanks": lambda: survey(MLP, holdout=0.3),
    "saved network": lambda: solved(preset(MLP)),
    "images": lambda: digits("svm").without_class(2),
}


@pytest.mark.parametrize("name", CASES)
def test_the_very_same_model_decides_anew(name):
    experiment = CASES[name]()
    session = Session(experiment, ("curves",), "start")
    before, moved = session.last, session.edit(experiment.with_threshold(1e6))
    assert moved.fitted.model is before.fitted.model
    assert (moved.progress, moved.frames) == (before.progress, before.frames)
    first = (experiment.data.y[~experiment.held_out] == 0).mean()
    assert {snapshot.training.metric for snapshot in session.snapshots} == {first}
    assert before.training.metric > first
    assert moved.context.curves.readings == before.context.curves.readings
    assert "own threshold" in moved.pictures["curves"].caption
    back = session.edit(experiment)
    assert (back.fitted.model, back.training) == (before.fitted.model, before.training)
    # A drag may come back to where it began between two updates.
    assert session.edit(experiment.with_threshold(0)).fitted.model is before.fitted.model


def test_a_saved_network_keeps_what_it_has_learned_since():
    experiment = solved(preset(MLP))
    session = Session(experiment)
    further = session.do("play")
    assert further.progress.step == 2 * MLP.epochs
    for edited in (experiment.with_threshold(1), experiment):
        assert session.edit(edited).fitted.model is further.fitted.model


def test_a_network_in_training_ends_as_it_would_have():
    experiment = preset(MLP)
    whole, session = Session(experiment).last, Session(experiment, (), "reset", "step")
    session.edit(experiment.with_threshold(2))
    assert (session.last.progress.state, session.last.progress.step) == ("paused", 1)
    end, X = session.do("play"), experiment.data.X
    assert np.array_equal(end.fitted.scores(X), whole.fitted.scores(X))
    assert end.context.curves.readings[-1] == whole.context.curves.readings[-1]


def test_no_image_is_scored_again(monkeypatch):
    experiment = solved(digits("svm").without_class(2))
    session = Session(experiment, ("gallery", "roc", "surface", "confusion"))
    monkeypatch.setattr(Fitted, "scores", None)
    moved = session.edit(experiment.with_threshold(0.5))
    assert (moved.trouble, len(moved.pictures)) == ("", 4)
    assert all("threshold moved" in picture.caption for picture in moved.pictures.values())


def test_which_edits_keep_it():
    moved = preset(name="three-classes").with_threshold(0.5)
    kept = (
        moved.with_data(moved.data.removed(np.array([0]))),
        moved.with_model(replace(SVM, C=1.0)),
        moved.with_class_name(0, "first"),
    )
    reset = moved.with_model(MLP), moved.with_recipe(Recipe("xor")), moved.without_class(0)
    assert [each.threshold for each in (*kept, *reset)] == [0.5] * 3 + [0] * 3


def test_a_project_and_its_pinned_model_each_keep_their_own(tmp_path):
    experiment, path = solved(preset()), tmp_path / "a.kvis"
    pin = Pin.of(experiment.with_threshold(-0.25))
    finish(write_project(Project(experiment.with_threshold(0.5), Layout(pin=pin)), path))
    project = read_project(path)
    assert project.experiment.trained.fitted.threshold == 0.5
    assert project.context().pinned.fitted.threshold == -0.25
    edited = project.experiment.with_data(project.experiment.data.removed(np.array([0])))
    assert finish(project.layout.pin.refitted(edited)).experiment.trained.fitted.threshold == -0.25
    assert "threshold" not in encode(Project(experiment))[0]


@pytest.mark.parametrize("value", ["high", {"a": 1}, [1], 1e301])
def test_a_damaged_threshold_is_refused(value):
    manifest, arrays = encode(Project(preset()))
    manifest = json.loads(json.dumps(manifest))
    assert decode(manifest | {"threshold": 2}, arrays).experiment.threshold == 2
    with pytest.raises(ValueError):  # noqa: PT011 (the file's reader puts it in words)
        decode(manifest | {"threshold": value}, arrays)
