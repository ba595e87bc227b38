"""Importance, dependence and weights of the user's own pipeline, on a data frame with text."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from kvis.api.inputs import read_inputs
from kvis.plots.columns.weights import LinearWeights
from kvis.studies.dependence import RESOLUTION, Dependence
from kvis.studies.importance import Importance
from tests.api.own import patients, pipeline
from tests.studies.support import found
from tests.studies.tables import CODED, FIRSTS, VALUE, WARDS

FRAME = pd.DataFrame(CODED, columns=[*FIRSTS]).astype({"age": int})
FRAME["ward"] = np.array(WARDS)[CODED[:, 1].astype(int)]
OUTCOME = np.where(np.median(VALUE) < VALUE, "yes", "no")


def brought(estimator, y=OUTCOME):
    front = make_column_transformer((OneHotEncoder(), ["ward"]), remainder=StandardScaler())
    model = make_pipeline(front, estimator).fit(FRAME, y)
    inputs = read_inputs(FRAME, y, model)
    return model, inputs.experiment.context(inputs.fitted)


@pytest.mark.slow
@pytest.mark.parametrize(
    "estimator", [RandomForestClassifier(5, random_state=0), SVC()], ids=["forest", "svc"]
)
def test_importance_and_dependence_equal_scikit_learns_on_the_frame(estimator):
    model, context = brought(estimator)
    given = context.for_studies
    theirs = permutation_importance(
        model, FRAME, OUTCOME, scoring="roc_auc", n_repeats=2, random_state=given.seed
    )
    ours = found(Importance(repeats=2), given)["importances"]
    np.testing.assert_allclose(ours, theirs.importances, atol=1e-3)
    options = {"categorical_features": ["ward"], "grid_resolution": RESOLUTION}
    for column in ("ward", "dose"):
        theirs = partial_dependence(model, FRAME, [column], **options)
        ours = found(Dependence(), replace(given, column=FIRSTS[column]))
        np.testing.assert_allclose(ours["average"], theirs["average"], atol=1e-6)


@pytest.mark.slow
def test_blanks_stay_blank_while_another_column_is_shuffled_or_set():
    frame, y, _ = patients()
    model = pipeline(SVC()).fit(frame, y)
    inputs = read_inputs(frame, y, model)
    given = inputs.experiment.context(inputs.fitted).for_studies
    theirs = permutation_importance(
        model, frame, y, scoring="roc_auc", n_repeats=2, random_state=given.seed
    )
    ours = found(Importance(repeats=2), given)["importances"]
    np.testing.assert_allclose(ours, theirs.importances[1:], atol=1e-9)  # all but the names
    theirs = partial_dependence(
        model, frame.astype({"age": float}), ["age"], grid_resolution=RESOLUTION
    )
    ours = found(Dependence(), replace(given, column=0))
    np.testing.assert_allclose(ours["average"], theirs["average"], atol=1e-6)


@pytest.mark.parametrize(
    ("estimator", "y", "output"),
    [
        (LogisticRegression(), OUTCOME, "log odds of yes"),
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.7), OUTCOME, "log odds of yes"),
        (Ridge(), VALUE, "predicted y"),
    ],
)
def test_the_weights_are_the_estimators_coefficients(estimator, y, output):
    model, context = brought(estimator, y)
    theirs = getattr(model[-1], "estimator_", model[-1]).coef_.ravel()  # the wards come first
    ours = LinearWeights.of(context)
    np.testing.assert_allclose(ours.effects[[0, 4, 5]], theirs[3:], atol=1e-6)
    np.testing.assert_allclose(ours.effects[1:4], theirs[:3] - theirs[1], atol=1e-6)
    assert ours.output == output


def test_a_forest_has_no_weights_and_two_fits_of_it_are_told_apart():
    first, second = (brought(RandomForestClassifier(3))[1] for _ in range(2))
    assert LinearWeights.of(first) is None
    assert first.for_studies.fitted_text == first.afresh().for_studies.fitted_text
    assert first.for_studies.fitted_text != second.for_studies.fitted_text
