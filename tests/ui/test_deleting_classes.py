"""A class can be deleted with its rows, and no model goes on with the old numbering."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.svm import SVC

from kvis.core.errors import KvisError
from kvis.data.dataset import Dataset
from kvis.models.nets.model import MlpSettings
from kvis.project import read_project
from tests.ui.test_images import bar, train
from tests.ui.test_projects import save

pytestmark = pytest.mark.slow


def delete(user, label):
    user.keys(str(label + 1))
    user.window.classes.delete.trigger()
    return user.settle()


@pytest.mark.parametrize("label", range(3))
def test_a_class_of_a_table_goes_with_its_points_and_its_weight(user, wine, tmp_path, label):
    app, (X, y) = user.app, load_wine(return_X_y=True)
    names = app.data.classes
    weighted = replace(app.experiment.model, class_weight=((names[label], 3.0),), tol=1e-6)
    app.edit(replace(app.experiment, model=weighted), "Weight")
    user.settle()
    fitted = delete(user, label).fitted
    assert f"its {(y == label).sum()} points" in user.window.banners.notice.text
    assert app.data.classes == tuple(name for name in names if name != names[label])
    np.testing.assert_array_equal(app.data.X, X[y != label])
    assert [app.data.classes[n] for n in app.data.y] == [names[n] for n in y[y != label]]
    assert not user.window.classes.delete.isEnabled()

    problem, model = app.experiment.problem()[0], app.experiment.model
    peer = SVC(C=model.C, gamma=model.kernel.gamma, tol=1e-6).fit(problem.X, problem.y)
    scores = fitted.model.scores(problem.X)[0]
    np.testing.assert_allclose(scores, peer.decision_function(problem.X), atol=1e-3)
    save(user, tmp_path / "two.kvis")
    assert read_project(tmp_path / "two.kvis").experiment.data.classes == app.data.classes

    user.keys("Ctrl+Z")
    assert (app.data.classes, app.data.y.tolist()) == (names, y.tolist())
    assert len(user.settle().fitted.model.labels) == 3


def test_a_network_starts_again_when_its_classes_are_renumbered(user):
    app = user.app
    user.keys("C")
    data = app.data.added(np.array([[3.0, 3.0]]), 2)
    app.edit(replace(app.experiment.with_data(data), model=MlpSettings(epochs=5)), "Network")
    assert user.settle().progress.step == 5
    assert delete(user, 0).progress.step == 5  # and not 10
    assert app.data.classes == ("B", "C")


def test_a_model_of_images_does_not_stay_under_other_names_and_undo_restores_it(user, tmp_path):
    (tmp_path / "bars").mkdir()
    for seed in range(20):
        bar(tmp_path / "bars" / ("level", "upright")[seed % 2] / f"{seed}.png", seed % 2, seed)
    user.open(tmp_path / "bars")
    fitted = train(user).fitted
    user.keys("C")
    assert delete(user, 2).fitted is fitted  # the model never knew that class
    user.keys("C")
    user.settle()
    assert delete(user, 0).fitted is None
    user.keys("Ctrl+Z")
    assert user.settle().fitted is fitted


def test_two_classes_stay():
    with pytest.raises(KvisError, match="Two classes are needed"):
        Dataset.of(np.eye(2), np.arange(2)).without_class(0)
