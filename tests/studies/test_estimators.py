"""kvis's models within scikit-learn's own tools."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.impute import SimpleImputer
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from kvis.core.errors import KvisError
from kvis.core.steps import Cancelled, cancellable, finish
from kvis.data.values import ValueSet
from kvis.models import models_for
from kvis.models.pretrained.model import PretrainedSettings
from kvis.models.svm.settings import SvmSettings
from kvis.studies.cross_validation import folds_of, out_of_fold, splits_of
from kvis.studies.estimators import FittedEstimator, SettingsEstimator, inputs_of
from tests.engine.digits import digits
from tests.studies.support import MOONS, study_input, table

EXACT = SvmSettings(tol=1e-9)
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def everything(data):
    return np.arange(len(data))


def test_scores_with_blanks_and_scaling_are_those_of_a_pipeline():
    data = table(blanks=0.15)
    X, ours = inputs_of(data, everything(data)), study_input(data, EXACT, "standard")
    theirs = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), SVC(tol=1e-9))
    assert np.isnan(X).any()
    for scoring in ("accuracy", "roc_auc"):
        np.testing.assert_allclose(
            cross_val_score(SettingsEstimator.of(ours), X, data.y, cv=FOLDS, scoring=scoring),
            cross_val_score(theirs, X, data.y, cv=FOLDS, scoring=scoring),
        )


def test_values_are_scored_as_by_an_svr():
    data = ValueSet.over(table(), np.sin(table().X[:, 0]))
    ours = SettingsEstimator.of(study_input(data, EXACT, "standard"))
    theirs, folds = make_pipeline(StandardScaler(), SVR(tol=1e-9)), KFold(3)
    assert is_regressor(ours)
    assert not hasattr(ours, "decision_function")
    scores = (cross_val_score(one, data.X, data.targets, cv=folds) for one in (ours, theirs))
    np.testing.assert_allclose(*scores, atol=1e-5)


def test_a_fitted_model_is_inspected_as_an_svc_is():
    fitted = SettingsEstimator.of(study_input(model=EXACT)).fit(MOONS.X, MOONS.y).fitted_
    both = FittedEstimator.of(fitted, MOONS), SVC(tol=1e-9).fit(MOONS.X, MOONS.y)
    assert is_classifier(both[0])
    assert not hasattr(both[0], "predict_proba")
    drops = (permutation_importance(one, MOONS.X, MOONS.y, random_state=0) for one in both)
    np.testing.assert_allclose(*(found.importances for found in drops))
    curves = (partial_dependence(one, MOONS.X, [0], grid_resolution=5) for one in both)
    np.testing.assert_allclose(*(found.average for found in curves), atol=1e-5)


def test_out_of_fold_answers_are_cross_val_predicts_at_the_threshold():
    found = finish(out_of_fold(study_input(model=EXACT), everything(MOONS), threshold=0.5))
    f = cross_val_predict(SVC(tol=1e-9), MOONS.X, MOONS.y, cv=FOLDS, method="decision_function")
    np.testing.assert_allclose(found.scores, np.column_stack([-f, f]), atol=1e-5)
    np.testing.assert_equal(found.predicted, f > 0.5)
    assert found.probabilities is None


def test_a_class_of_one_row_is_never_predicted_for_that_row():
    data = MOONS.with_new_class().relabelled(np.array([7]), 2)
    given = study_input(data, SvmSettings(probability="on"))
    found = finish(out_of_fold(given, everything(data), 3))
    assert np.isnan(found.scores[7, 2])
    assert found.probabilities[7, 2] == 0
    np.testing.assert_allclose(found.probabilities.sum(axis=1), 1)


def test_few_rows_make_fewer_folds_and_too_few_are_refused():
    first, second = (np.flatnonzero(MOONS.y == label) for label in (0, 1))
    rows = np.hstack([first[:3], second[:2]])
    splits = splits_of(folds_of(MOONS, rows, 5))
    assert [set(MOONS.y[rows[training]]) for training, _ in splits] == [{0, 1}] * 3
    with pytest.raises(KvisError, match="two classes with two points each"):
        folds_of(MOONS, rows[:4], 5)


def test_a_fit_can_be_cancelled():
    with cancellable(lambda: True), pytest.raises(Cancelled):
        SettingsEstimator.of(study_input()).fit(MOONS.X, MOONS.y)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["points", "values", "images"])
def test_every_model_can_go_to_another_process_before_and_after_its_fit(form):
    values = ValueSet.over(MOONS, MOONS.X[:, 0])
    data = {"points": MOONS, "values": values, "images": digits().data}[form]
    X, y = inputs_of(data, everything(data)), data.targets
    brief = {"epochs": 1, "steps": 2, "n_estimators": 3}
    for kind in (kind for kind in models_for(form) if not kind.loads_weights):
        model = kind(**{key: brief[key] for key in brief if key in kind.declarations()})
        estimator = pickle.loads(pickle.dumps(SettingsEstimator.of(study_input(data, model))))
        predicted = estimator.fit(X, y).predict(X)
        np.testing.assert_equal(pickle.loads(pickle.dumps(estimator)).predict(X), predicted)


@pytest.mark.slow
def test_a_pretrained_network_reads_each_image_once_for_all_folds(tmp_path, monkeypatch):
    from kvis.models.pretrained.backbone import Backbone
    from tests.models.pixels import save_tiny_network

    save_tiny_network(tmp_path)
    data, read, features = digits().data, [], Backbone.features

    def counted(self, batch, device):
        read.append(len(batch))
        return features(self, batch, device)

    monkeypatch.setattr(Backbone, "features", counted)
    given = replace(study_input(data), model=PretrainedSettings(str(tmp_path)))
    found = finish(out_of_fold(given, everything(data), 3))
    assert sum(read) == len(data)
    assert found.scores.shape == (len(data), len(data.classes))
