"""Permutation importance and partial dependence, against scikit-learn on models of its own."""

from dataclasses import replace
from functools import cache

import joblib
import numpy as np
import pytest
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, OneClassSVM

from kvis.core.arrays import SavedArrays
from kvis.core.errors import KvisError
from kvis.core.steps import Cancelled, cancellable
from kvis.data.dataset import Dataset
from kvis.kernels import Gaussian, Linear
from kvis.models.baselines.neighbours import NeighboursSettings
from kvis.models.logistic import LogisticSettings
from kvis.models.svm.settings import SvmSettings
from kvis.studies.dependence import RESOLUTION, Dependence
from kvis.studies.importance import Importance
from tests.studies.support import found
from tests.studies.tables import CODED, FIRSTS, explained, pipeline, table

SVM = SvmSettings(Gaussian(gamma=0.2), C=2.0, tol=1e-9)
NEIGHBOURS = NeighboursSettings(n_neighbors=7)
MODELS = {
    "svm": (2, SVM, SVC(gamma=0.2, C=2.0, tol=1e-9)),
    "logistic": (2, LogisticSettings(Linear(), C=1.0), LogisticRegression(tol=1e-10)),
    "three classes": (3, NEIGHBOURS, KNeighborsClassifier(7)),
    "values": (0, NEIGHBOURS, KNeighborsRegressor(7)),
}


@cache
def both(name):
    classes, model, estimator = MODELS[name]
    context = explained(table(classes), model)
    return context.for_studies, pipeline(estimator, context)


def shuffled(estimator, given, scoring, rows):
    y = given.data.targets[rows]
    options = {"scoring": scoring, "n_repeats": 3, "random_state": given.seed}
    return permutation_importance(estimator, CODED[rows], y, **options).importances


@pytest.mark.parametrize(
    ("name", "measure", "scoring"),
    [
        ("svm", "accuracy", "accuracy"),
        ("svm", "auc", "roc_auc"),
        ("logistic", "balanced", "balanced_accuracy"),
        ("three classes", "balanced", "balanced_accuracy"),
        ("three classes", "auc", "roc_auc_ovr"),
        ("values", "accuracy", "neg_root_mean_squared_error"),
    ],
)
def test_importances_equal_scikit_learns_with_the_text_column_as_one(name, measure, scoring):
    given, theirs = both(name)
    given = replace(given, seed=5)
    ours = found(Importance(measure, repeats=3), given)["importances"]
    np.testing.assert_allclose(ours, shuffled(theirs, given, scoring, given.held_out), atol=1e-9)
    assert ours.mean(axis=1).argmax() == 0


def test_a_moved_threshold_changes_the_importances_as_in_scikit_learn():
    given = both("svm")[0]
    context = explained(table(), SVM, threshold=0.7)
    theirs = pipeline(FixedThresholdClassifier(MODELS["svm"][2], threshold=0.7), context)
    study, moved = Importance("accuracy", repeats=3), context.for_studies
    ours = found(study, moved)["importances"]
    np.testing.assert_allclose(ours, shuffled(theirs, moved, "accuracy", moved.held_out), atol=1e-9)
    assert not np.allclose(ours, found(study, given)["importances"])
    assert study.fingerprint(moved) != study.fingerprint(given)


def test_with_nothing_held_out_the_training_rows_are_shuffled():
    context = explained(table(), SVM, holdout=0)
    given, theirs = context.for_studies, pipeline(SVC(gamma=0.2, C=2.0, tol=1e-9), context)
    *_, last = Importance("accuracy", repeats=3).run(given)
    expected = shuffled(theirs, given, "accuracy", slice(None))
    np.testing.assert_allclose(last.arrays["importances"], expected, atol=1e-9)
    assert last.note == "3 shuffles of 120 training rows"


def test_the_most_correlated_column_is_found():
    X = np.column_stack([CODED[:, 0], CODED[:, 3], CODED[:, 3] - CODED[:, 0], np.full(120, 0.1)])
    given = explained(Dataset.of(X, table().y, features=tuple("abcd")), SVM).for_studies
    arrays, r = found(Importance(repeats=2), given), np.corrcoef(X[~given.held_out, :3].T)
    assert arrays["twins"].tolist() == [2, 2, 0, -1]
    np.testing.assert_allclose(arrays["correlations"], [r[0, 2], r[1, 2], r[0, 2], 0])


@pytest.mark.parametrize("column", ["dose", "ward", "age"])
@pytest.mark.parametrize("name", MODELS)
def test_partial_dependence_equals_scikit_learns(name, column):
    (given, theirs), place = both(name), [*FIRSTS].index(column)
    ours = found(Dependence(), replace(given, column=FIRSTS[column]))
    options = {"categorical_features": [1], "grid_resolution": RESOLUTION, "kind": "both"}
    expected = partial_dependence(theirs, CODED[~given.held_out], [place], **options)
    np.testing.assert_allclose(ours["grid"], expected["grid_values"][0])
    np.testing.assert_allclose(ours["average"], expected["average"], atol=1e-5)
    np.testing.assert_equal(ours["values"], CODED[~given.held_out, place])
    if name != "three classes":
        ends = expected["individual"][0, [0, -1]]
        np.testing.assert_allclose(ours["individual"][[0, -1]], ends, atol=1e-5)


def test_the_dependence_of_a_one_class_machine_is_its_mean_f():
    model = SVM.with_value("nu", 0.3)
    context = explained(table().with_task("novelty"), model, column=FIRSTS["ward"])
    theirs = pipeline(OneClassSVM(gamma=0.2, nu=0.3, tol=1e-9), context)
    rows, means = CODED[~context.held_out], []
    for ward in range(3):
        rows[:, 1] = ward
        means.append(theirs.decision_function(rows).mean())
    np.testing.assert_allclose(found(Dependence(), context.for_studies)["average"], [means], 1e-4)


def test_without_a_choice_the_column_that_moves_the_model_most_is_taken():
    X = CODED[:, [3, 2, 0]]
    given = explained(Dataset.of(X, table().y, features=tuple("abc")), SVM).for_studies
    assert found(Dependence(), given)["column"] == 2


def test_blanks_are_in_neither_the_grid_nor_the_rug():
    data = table()
    blanks = np.zeros_like(data.blanks)
    blanks[::2, 0] = True
    context = explained(replace(data, blanks=blanks), SVM, column=0)
    arrays, rows = found(Dependence(), context.for_studies), ~context.held_out
    np.testing.assert_equal(np.isnan(arrays["values"]), blanks[rows, 0])
    np.testing.assert_equal(arrays["grid"], np.sort(CODED[rows & ~blanks[:, 0], 0]))


@pytest.mark.parametrize("kind", [Importance, Dependence])
def test_workers_change_no_result(kind):
    given = both("svm")[0]
    with joblib.parallel_config("threading"):
        np.testing.assert_equal(found(kind(n_jobs=2), given), found(kind(), given))
    assert kind(n_jobs=2).fingerprint(given) == kind().fingerprint(given)


@pytest.mark.slow
def test_other_processes_find_the_same():
    given = both("logistic")[0]
    for kind in Importance, Dependence:
        np.testing.assert_equal(found(kind(n_jobs=2), given), found(kind(), given))


@pytest.mark.parametrize("kind", [Importance, Dependence])
def test_a_study_can_be_stopped_and_needs_a_model(kind):
    findings = kind().run(both("svm")[0])
    assert next(findings).share == 0
    with cancellable(lambda: True), pytest.raises(Cancelled):
        list(findings)
    with pytest.raises(KvisError, match="no model"):
        next(kind().run(replace(both("svm")[0], fitted=None)))


@pytest.mark.parametrize(
    ("kind", "name", "wrong"),
    [
        (Importance, "twins", np.full(4, 4)),
        (Importance, "importances", np.zeros((4, 3))),
        (Importance, "correlations", np.full(4, 2.0)),
        (Dependence, "grid", np.zeros(RESOLUTION)),
        (Dependence, "labels", np.array([1])),
        (Dependence, "average", np.zeros((2, RESOLUTION))),
    ],
)
def test_a_damaged_finding_is_refused(kind, name, wrong):
    arrays = found(kind(), both("logistic")[0])
    with pytest.raises(KvisError, match="wrong values"):
        kind().thaw(SavedArrays({**arrays, name: wrong}))
