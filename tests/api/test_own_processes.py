"""Fits in a child process, which can be ended."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from kvis.api.inputs import read_inputs
from kvis.models.foreign.processes import fitting_apart
from kvis.studies.more_data import MoreData
from tests.engine.support import Session, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="it sends signals")]
X = np.random.default_rng(0).normal(size=(30, 2))
Y = (X[:, 0] > 0).astype(int)


class Moody(ClassifierMixin, BaseEstimator):
    """It writes down the process that fits it."""

    def __init__(self, note=None, mood="quick"):
        self.note, self.mood = note, mood

    def fit(self, X, y):
        print("what it prints must not garble the reply")
        Path(self.note).write_text(str(os.getpid()))
        if self.mood == "endless":
            time.sleep(600)
        if self.mood == "crash":
            os._exit(7)
        if self.mood == "angry":
            raise RuntimeError("no")
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return (X[:, 0] > 0).astype(int)


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    status = Path(f"/proc/{pid}/status")
    return not (status.exists() and "zombie" in status.read_text())


def fitter(note):
    pid = int(wait_for(lambda: note.exists() and note.read_text()))
    note.unlink()
    return pid


def is_training(snapshot):
    return snapshot.progress.state == "training"


def test_pause_a_change_and_closing_each_end_an_endless_fit(tmp_path):
    note = tmp_path / "pid"
    quick = read_inputs(X, Y, Moody(str(note))).experiment
    endless, crash, angry = (
        quick.with_model(quick.model.with_value("own_mood", mood))
        for mood in ("endless", "crash", "angry")
    )
    with fitting_apart():
        session = Session(quick)
        first = fitter(note)
        assert (session.last.training.metric, first != os.getpid()) == (1, True)
        assert is_alive(first)  # it stays for the next fit

        session.edit(endless, until=is_training)
        first = fitter(note)
        assert session.do("pause").progress.state == "paused"
        wait_for(lambda: not is_alive(first))

        session.do("play", until=is_training)
        second = fitter(note)
        assert session.edit(angry).trouble == "Your Moody raised RuntimeError while fitting: no."
        wait_for(lambda: not is_alive(second))
        assert "has crashed while fitting (exit code 7)" in session.edit(crash).trouble

        note.unlink()
        session.edit(endless, until=is_training)
        last = fitter(note)
    assert not is_alive(last)


def test_what_cannot_be_pickled_is_fitted_in_a_thread_with_a_warning():
    lock = threading.Lock()
    model = make_pipeline(FunctionTransformer(lambda X: X if lock else None), SVC())
    with fitting_apart():
        snapshot = Session(read_inputs(X, Y, model).experiment).last
    assert snapshot.training.metric == model.fit(X, Y).score(X, Y)
    assert "cannot be fitted in another process" in snapshot.trouble


def test_a_self_contained_app_never_starts_itself_again(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(subprocess, "Popen", None)
    with fitting_apart():
        snapshot = Session(read_inputs(X, Y, SVC()).experiment).last
    assert snapshot.training.metric == SVC().fit(X, Y).score(X, Y)
    assert "has no Python to start" in snapshot.trouble


def test_stopping_a_study_ends_its_fit(tmp_path):
    note = tmp_path / "pid"
    study_input = read_inputs(X, Y, Moody(str(note), "endless")).experiment.study_input
    with fitting_apart():
        findings = MoreData().run(study_input)
        while not note.exists():
            next(findings)
        child = fitter(note)
        findings.close()
        wait_for(lambda: not is_alive(child))


SCRIPT = """
import os, sys, time
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier
from kvis.api.inputs import read_inputs
from kvis.models.foreign.processes import fitting_apart
from tests.engine.support import trained

print("the script runs once")
NOTE = sys.argv[1]

class Mine(DecisionTreeClassifier):
    def fit(self, X, y):
        self.pid_ = os.getpid()
        if self.max_depth:
            open(NOTE, "w").write(str(os.getpid()))
            time.sleep(600)
        return super().fit(X, y)

X, fit = np.arange(8.0).reshape(4, 2), Mine.fit
model = make_pipeline(FunctionTransformer(lambda X: -X), Mine())
experiment = read_inputs(X, [0, 0, 1, 1], model).experiment
with fitting_apart():
    fitted = trained(experiment).freeze()
    own = fitted.model.call.estimator[-1]
    print(fitted.predict(X), own.pid_ != os.getpid(), type(own) is Mine, Mine.fit is fit)
    trained(experiment.with_model(experiment.model.with_value("own_mine__max_depth", 2)))
"""


def test_a_script_needs_no_main_guard_and_its_child_ends_if_it_is_killed(tmp_path):
    script, note = tmp_path / "script.py", tmp_path / "pid"
    script.write_text(SCRIPT)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "-u", script, note]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            lines = [process.stdout.readline() for _ in range(2)]
            assert lines == ["the script runs once\n", "[0 0 1 1] True True True\n"]
            child = fitter(note)
        finally:
            process.kill()
    wait_for(lambda: not is_alive(child))
