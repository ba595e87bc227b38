"""What `show` opens the window on, and what it makes of the points that come back."""

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import kvis
from kvis.api import window
from kvis.cli import main
from tests.api.own import patients, pipeline
from tests.engine.support import solved

X = np.random.default_rng(0).normal(size=(40, 2))
VALUES, CLASSES = np.sin(X[:, 0]), np.where(X[:, 0] > 0, 7, 3)


@pytest.fixture
def opened(monkeypatch):
    """The experiments that were shown. The user removes the first point of each."""
    experiments = []

    def launch(experiment, hands_back, notice):
        experiments.append(experiment)
        return experiment.with_data(experiment.data.removed([0]))

    monkeypatch.setattr(window, "launch", launch)
    return experiments


@pytest.mark.parametrize(
    ("y", "task"), [(VALUES, "regress"), (CLASSES, "classify"), (CLASSES / 2, "classify")]
)
def test_measurements_open_as_a_regression(opened, y, task):
    points, targets = kvis.show(X, y)
    assert (opened[0].data.task, points.tolist()) == (task, X[1:].tolist())
    np.testing.assert_array_equal(targets, y[1:], strict=True)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (kvis.KernelSVC(C=3, class_weight={7: 4}), CLASSES),
        (kvis.KernelSVR(kernel="poly", nu=0.3), CLASSES),
        (kvis.KernelOneClassSVM(nu=0.2), None),
        (kvis.KernelOneClassSVM(), VALUES),
    ],
)
def test_an_estimator_opens_as_the_same_model(opened, model, y):
    kvis.show(X, y, model=model)
    f = getattr(model.fit(X, y), "decision_function", model.predict)(X)
    np.testing.assert_allclose(solved(opened[0]).trained.fitted.scores(X)[0], f, atol=1e-7)


def test_a_loaded_project_opens_on_its_own_points_or_on_others(opened, tmp_path):
    assert main(["fit", "saddle", "--model", "ridge", "--save", str(tmp_path / "a.kvis")]) == 0
    model = kvis.load(tmp_path / "a.kvis")
    points, values = kvis.show(model=model)
    assert opened[0].trained
    assert np.corrcoef(model.predict(points), values)[0, 1] > 0.8
    kvis.show(X, CLASSES, model=model)
    assert (opened[1].model.name, opened[1].data.targets.tolist()) == ("ridge", CLASSES.tolist())


def test_what_cannot_be_shown_is_refused(opened):
    with pytest.raises(TypeError, match="not StandardScaler"):
        kvis.show(X, VALUES, model=StandardScaler())
    with pytest.raises(ValueError, match="y of finite numbers"):
        kvis.show(X, model=kvis.KernelSVR())
    with pytest.raises(ValueError, match="kernel by name"):
        kvis.show(X @ X.T, CLASSES, model=kvis.KernelSVC("precomputed"))
    assert not opened


def test_a_frame_with_text_and_blanks_comes_back_as_one(opened):
    frame, verdicts, _ = patients()
    frame.index += 100
    edited, labels = kvis.show(frame, verdicts)
    pd.testing.assert_frame_equal(edited, frame[1:])
    assert labels.tolist() == verdicts[1:].tolist()


def test_a_new_row_is_blank_in_the_columns_that_are_no_features(monkeypatch):
    def launch(experiment, hands_back, notice):
        return experiment.with_data(experiment.data.added(experiment.data.X[:1], 1))

    monkeypatch.setattr(window, "launch", launch)
    frame, verdicts, _ = patients()
    edited, labels = kvis.show(frame, verdicts, model=pipeline(SVC()))
    assert (pd.isna(edited.name[60]), labels[60]) == (True, "well")
    assert edited.iloc[60, 1:].tolist() == frame.iloc[0, 1:].tolist()
