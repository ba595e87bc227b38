"""Images as an array: a model receives the user's own values, and the pictures look right."""

import pickle
from copy import deepcopy

import numpy as np
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from torch import nn

import kvis
from kvis.api import window
from kvis.api.inputs import read_inputs
from kvis.data.images.given import GivenImages
from kvis.plots.images.scenes import draw_image_lift
from kvis.plots.viewpoint import Viewpoint
from tests.engine.support import solved
from tests.models.modules import BYTES, KINDS, NORMALISED, RANDOM, Convnet, made

LAST = BYTES.transpose(0, 2, 3, 1)
GREY = RANDOM.normal(size=(24, 12, 9))


@pytest.mark.parametrize(
    "X", [BYTES, LAST, BYTES / 255, LAST / 127.5 - 1, NORMALISED, NORMALISED.astype(np.float32)]
)
def test_the_pictures_are_the_bytes_that_the_values_were_made_from(X):
    np.testing.assert_array_equal(GivenImages.of(X).pixels, BYTES.reshape(24, -1))


@pytest.mark.parametrize("X", [GREY, np.r_[GREY, GREY + 1e-9, GREY], RANDOM.random((3, 300, 280))])
def test_each_picture_leads_back_to_its_very_values(X):
    given = GivenImages.of(X)
    np.testing.assert_array_equal(given.values_of(given.pixels[::-1] * 1.0), X[::-1])


def test_another_picture_is_normalised_as_the_users_images_are():
    given = GivenImages.of(NORMALISED.transpose(0, 2, 3, 1))
    blend = given.values_of(given.pixels[:2].mean(axis=0, keepdims=True))
    np.testing.assert_allclose(blend[0].transpose(2, 0, 1), NORMALISED[:2].mean(axis=0), atol=1e-9)


@pytest.mark.parametrize(
    ("X", "build", "as_taken"),
    [
        (torch.tensor(NORMALISED).float(), Convnet, lambda x: x),
        (LAST, lambda: Convnet(lambda x: x.permute(0, 3, 1, 2) / 255), lambda x: x),
        (BYTES, lambda: Convnet(lambda x: x / 255 if x.dtype == torch.uint8 else x), lambda x: x),
        (LAST / 255, Convnet, lambda x: x.permute(0, 3, 1, 2).float()),
        (GREY, lambda: Convnet(channels=1), lambda x: x[:, None].float()),
        (GREY, lambda: nn.Sequential(nn.Flatten(), nn.Linear(108, 3)).double(), lambda x: x),
    ],
)
def test_a_module_gives_what_it_gives_the_user(X, build, as_taken):
    module = made(build)
    inputs = read_inputs(X, torch.tensor(KINDS), module)
    context = inputs.experiment.context(inputs.fitted)
    expected = module.eval()(as_taken(torch.as_tensor(X))).softmax(1).detach()
    np.testing.assert_allclose(
        inputs.fitted.model.probabilities(context.scores).T, expected, atol=1e-6
    )
    assert not inputs.notes


def test_bytes_for_a_module_of_floats_are_remarked_on():
    inputs = read_inputs(BYTES, KINDS, made(Convnet))
    assert "floats from 0 to 255" in inputs.notes[0]


def test_a_module_can_go_to_another_process():
    module = nn.Sequential(nn.Flatten(), nn.Linear(108, 4), nn.ReLU(), nn.Linear(4, 3))
    inputs = read_inputs(GREY, KINDS, module)
    sent, X = pickle.loads(pickle.dumps(inputs.fitted)), inputs.experiment.data.X
    np.testing.assert_array_equal(sent.scores(X), inputs.fitted.scores(X))


def flat(X):
    return X.reshape(len(X), -1)


@pytest.mark.parametrize(
    ("X", "estimator", "as_taken"),
    [
        (LAST, SVC(), flat),
        (LAST / 255, kvis.KernelSVC(gamma=0.02), flat),
        (NORMALISED, make_pipeline(StandardScaler(), LogisticRegression()), flat),
        (GREY, make_pipeline(FunctionTransformer(lambda X: X.mean(axis=2)), SVC()), np.asarray),
    ],
)
@pytest.mark.parametrize("is_fitted", [False, True])
def test_an_estimators_lift_of_images_has_its_decision_function(X, estimator, as_taken, is_fitted):
    y = KINDS % 2
    own = deepcopy(estimator)
    own.fit(as_taken(X), y)
    experiment = read_inputs(X, y, own if is_fitted else estimator).experiment
    fitted = (experiment if is_fitted else solved(experiment)).trained.fitted
    points = draw_image_lift(experiment.context(fitted)).points
    f = own.decision_function(as_taken(X))[points.ids]
    np.testing.assert_allclose(points.places[:, 2] * fitted.space(0, 1).norm, f, atol=1e-5)


def test_a_forest_of_images_shows_their_pixels_in_place_of_a_feature_space():
    forest = RandomForestClassifier(3, random_state=0).fit(flat(LAST), KINDS)
    inputs = read_inputs(LAST, KINDS, forest)
    context = inputs.experiment.context(inputs.fitted, viewpoint=Viewpoint(pair=(0, 1)))
    np.testing.assert_allclose(context.scores.T, forest.predict_proba(flat(LAST)), atol=1e-7)
    assert "no feature space" in draw_image_lift(context).caption


@pytest.mark.parametrize("X", [NORMALISED, RANDOM.random((24, 80, 70, 3)), GREY[:, :2]])
def test_show_gives_the_rows_back_as_they_were_given(monkeypatch, X):
    def launch(experiment, **_):
        assert experiment.kind == ("points" if X.shape[1:] == (2, 9) else "images")
        return experiment.with_data(experiment.data.removed([0]))

    monkeypatch.setattr(window, "launch", launch)
    rows, labels = kvis.show(X, KINDS)
    np.testing.assert_array_equal(rows, X[1:], strict=True)
    np.testing.assert_array_equal(labels, KINDS[1:])
