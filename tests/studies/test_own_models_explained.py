"""Why this image and Suspect labels for the user's own models, which are the oracles."""

import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from torch import nn

from kvis.api.inputs import read_inputs
from kvis.plots.suspects import draw_suspects
from tests.api.own import patients, pipeline
from tests.engine.digits import digits
from tests.plots.support import words_of
from tests.studies.test_suspects import studied
from tests.studies.test_why_image import VIEW, explained

pytestmark = pytest.mark.slow
FRAME, VERDICTS, RISK = patients()


def small_images():
    data = digits().data
    return data.X.reshape(-1, *data.shape) / 255, data.y


def fall_at_the_corner(lead, X):
    """Only one patch covers the corner's cell. The digits' usual colour is their median."""
    covered, side = X[:1].copy(), round(X.shape[-1] / 3)
    covered[..., :side, :side] = np.floor(255 * np.median(X)) / 255
    return lead(X[:1]) - lead(covered)


def leads_of(scores):
    return scores - [np.delete(scores, k).max() for k in range(len(scores))]


def test_a_forests_scores_and_map_are_its_own_and_its_nearest_are_by_pixels():
    X, y = small_images()
    forest = RandomForestClassifier(10, random_state=0).fit(X.reshape(len(X), -1), y)
    context, found = explained(read_inputs(X, y, forest).experiment, patch="large")

    def chances(images):
        return forest.predict_proba(images.reshape(1, -1))[0]

    np.testing.assert_allclose(found["chances"], chances(X[:1]))
    fall = fall_at_the_corner(lambda images: leads_of(chances(images)), X)
    np.testing.assert_allclose(found["falls"][:, 0, 0], fall, atol=1e-9)
    apart = np.linalg.norm((X[1:] - X[0]).reshape(len(X) - 1, -1), axis=1)
    np.testing.assert_allclose(found["distances"], np.sort(apart)[:12])
    assert VIEW.draw(context).caption.endswith("89 given images, by their pixels")


def test_a_pipelines_nearest_are_in_its_kernels_space_after_its_own_steps():
    X, y = small_images()
    rows = X.reshape(len(X), -1)
    model = make_pipeline(PCA(4, random_state=0), SVC(gamma=0.3)).fit(rows, y)
    found = explained(read_inputs(X, y, model).experiment, patch="large")[1]
    Z = model[0].transform(rows)
    apart = np.sqrt(2 - 2 * np.exp(-0.3 * ((Z[1:] - Z[0]) ** 2).sum(axis=1)))
    np.testing.assert_allclose(found["distances"], np.sort(apart)[:12], 1e-4)
    assert found["winner"] == model.predict(rows[:1])


@pytest.mark.parametrize("has_layers", [True, False])
def test_a_modules_map_is_its_own_and_it_is_not_said_to_have_trained_on_the_images(has_layers):
    X, y = small_images()
    torch.manual_seed(0)
    front = nn.Sequential(*[nn.Conv2d(1, 1, 3, padding=1), nn.Tanh()] * has_layers, nn.Flatten())
    module = nn.Sequential(front, nn.Linear(X[0].size, 3)).double().requires_grad_(False)
    experiment = read_inputs(X, y, module).experiment
    context, found = explained(experiment, patch="large")
    fall = fall_at_the_corner(lambda images: leads_of(module(torch.tensor(images))[0].numpy()), X)
    assert fall.any()
    np.testing.assert_allclose(found["falls"][:, 0, 0], fall, atol=1e-6)
    features = front(torch.tensor(X)).numpy()
    apart = np.linalg.norm(features[1:] - features[0], axis=1)
    np.testing.assert_allclose(found["distances"], np.sort(apart)[:12], 1e-5)
    assert "nearest given images" in words_of(VIEW.draw(context))
    assert "not cross-validated" in draw_suspects(studied(experiment).context()).caption


def test_a_pipelines_suspects_are_the_mistakes_of_its_cross_validation_on_the_frame():
    model = pipeline(LogisticRegression())
    shown = draw_suspects(studied(read_inputs(FRAME, VERDICTS, model).experiment).context())
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    f = cross_val_predict(model, FRAME, VERDICTS, cv=folds, method="decision_function")
    own = np.where(VERDICTS == "well", f, -f)
    assert shown.rows.tolist() == np.argsort(own)[: (own < 0).sum()].tolist()
    assert shown.describe(0).startswith(f"1. patient {own.argmin()} · ")


def test_a_pipelines_suspect_value_gets_its_cross_validated_prediction():
    model, values = pipeline(Ridge()), RISK.where(RISK.index != 20, 9.0)
    shown = draw_suspects(studied(read_inputs(FRAME, values, model).experiment).context())
    theirs = cross_val_predict(model, FRAME, values, cv=KFold(5, shuffle=True, random_state=0))
    assert shown.rows[0] == 20
    assert shown.found.suggested[0] == pytest.approx(theirs[20], abs=0.005)
