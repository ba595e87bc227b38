"""The user's scikit-learn estimators as kvis models. scikit-learn's own answers are the oracle."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier, SGDOneClassSVM
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    KFold,
    PredefinedSplit,
    cross_val_predict,
)
from sklearn.neighbors import LocalOutlierFactor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, NuSVC, NuSVR, OneClassSVM
from sklearn.tree import DecisionTreeClassifier

from kvis.api.inputs import read_inputs
from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.engine.training import Training
from kvis.plots import plots_for
from kvis.plots.feature_space import lift_of
from kvis.plots.theory.dual import Dual
from kvis.plots.threshold import probability_at
from kvis.project import Project
from kvis.project.layout import Layout
from kvis.studies import samples, tuning
from kvis.studies.estimators import SettingsEstimator, inputs_of
from tests.api.own import patients, pipeline

FRAME, VERDICTS, RISK = patients()
X = np.random.default_rng(1).normal(size=(45, 2)) * (1, 20) + (0, 100)
TWO, THREE = np.where(X[:, 0] > 0, 7, 3), np.digitize(X[:, 0], (-0.4, 0.4))
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def trained(experiment):
    training = Training(experiment)
    finish(training.to_the_end())
    return training


def rows_of(experiment):
    return np.where(experiment.data.blanks, np.nan, experiment.data.X)


def f_of(fitted, rows):
    scores = fitted.scores(rows)
    return fitted.model.between(scores, 0, 1) if fitted.has_two_classes else scores[0]


@pytest.mark.parametrize("is_fitted", [True, False])
@pytest.mark.parametrize(
    "last",
    [
        SVC(C=3, class_weight={"ill": 2}),
        SVC(kernel="poly", degree=2, coef0=1),
        SVC(kernel=laplacian_kernel),
        NuSVC(nu=0.4),
        LinearSVC(random_state=0),
        LogisticRegression(),
        LinearDiscriminantAnalysis(),
    ],
)
def test_the_height_of_the_lift_is_the_pipelines_decision_function(last, is_fitted):
    model = pipeline(clone(last)).fit(FRAME, VERDICTS)
    inputs = read_inputs(FRAME, VERDICTS, model if is_fitted else clone(model))
    experiment = inputs.experiment
    assert (inputs.fitted is not None) == is_fitted
    fitted = inputs.fitted or trained(experiment).freeze()
    projection = lift_of(experiment.context(fitted), fitted)[0]
    heights = projection(rows_of(experiment))[:, 2] * projection.space.norm
    np.testing.assert_allclose(heights, model.decision_function(FRAME), atol=1e-9)
    assert set(fitted.model.support_keys) == set(getattr(model[-1], "support_", ()))


def test_the_feature_space_is_that_of_the_kernel_after_the_pipelines_steps():
    model = pipeline(SVC(gamma=0.3)).fit(FRAME, VERDICTS)
    inputs, svc = read_inputs(FRAME, VERDICTS, model), model[-1]
    space, rows = inputs.fitted.space(0, 1), rows_of(inputs.experiment)
    gram = rbf_kernel(model[:-1].transform(FRAME), gamma=0.3)
    np.testing.assert_allclose(space.inner(rows, rows), gram, atol=1e-12)
    c = svc.dual_coef_[0]
    assert space.norm**2 == pytest.approx(c @ gram[np.ix_(svc.support_, svc.support_)] @ c)


@pytest.mark.parametrize(
    ("last", "has_space"),
    [
        (SVR(), True),
        (NuSVR(), True),
        (Ridge(), True),
        (MLPRegressor(hidden_layer_sizes=(5, 4), max_iter=5), True),
        (GaussianProcessRegressor(), False),
        (OneClassSVM(nu=0.2), True),
        (SGDOneClassSVM(), True),
        (IsolationForest(n_estimators=5), False),
    ],
)
def test_regressors_and_detectors_give_their_own_values(last, has_space):
    model = pipeline(clone(last)).fit(FRAME, RISK)
    inputs = read_inputs(FRAME, RISK, model)
    rows, own = rows_of(inputs.experiment), getattr(model, "decision_function", model.predict)
    np.testing.assert_allclose(f_of(inputs.fitted, rows), own(FRAME), atol=1e-9)
    assert inputs.fitted.has_space == has_space
    if isinstance(last, GaussianProcessRegressor):
        deviations = model.predict(FRAME, return_std=True)[1]
        np.testing.assert_allclose(inputs.fitted.deviations(rows), deviations)


@pytest.mark.parametrize("y", [TWO, THREE])
@pytest.mark.parametrize(
    ("last", "has_space"),
    [
        (SVC(), True),
        (LogisticRegression(), True),
        (SGDClassifier(loss="log_loss", alpha=0.1), True),
        (MLPClassifier((6,), activation="logistic", max_iter=5), True),
        (RandomForestClassifier(5), False),
    ],
)
def test_predictions_and_probabilities_hold_off_the_rows_too(last, has_space, y):
    model = make_pipeline(StandardScaler(), clone(last)).fit(X, y)
    fitted, others = read_inputs(X, y, model).fitted, X[::-1] * 1.1 - (0, 10)
    assert model.classes_[fitted.predict(others)].tolist() == model.predict(others).tolist()
    assert fitted.has_space == has_space
    assert fitted.has_probabilities == hasattr(model, "predict_proba")
    if fitted.has_probabilities:
        chances = fitted.model.probabilities(fitted.scores(others)).T
        np.testing.assert_allclose(chances, model.predict_proba(others), atol=1e-9)


def test_a_classifier_with_its_own_threshold_has_its_boundary_there():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.8).fit(X, TWO)
    fitted = read_inputs(X, TWO, model).fitted
    assert model.classes_[fitted.predict(X)].tolist() == model.predict(X).tolist()
    assert probability_at(fitted, 0) == pytest.approx(0.8)


def test_a_calibrated_svm_has_both_probabilities_and_a_lift():
    model = pipeline(CalibratedClassifierCV(SVC(), cv=2, ensemble=False)).fit(FRAME, VERDICTS)
    inputs = read_inputs(FRAME, VERDICTS, model)
    rows, p = rows_of(inputs.experiment), model.predict_proba(FRAME)
    np.testing.assert_allclose(inputs.fitted.space(0, 1).f(rows), np.log(p[:, 1] / p[:, 0]))
    terms = inputs.fitted.model.expansion(0, 1)
    sums = terms.c @ terms.kernel(terms.vectors, inputs.fitted.scaler(rows))
    np.testing.assert_allclose(sums - terms.bias, np.log(p[:, 1] / p[:, 0]))


@pytest.mark.parametrize("last", [SVC(C=2, class_weight="balanced"), NuSVC(nu=0.4)])
def test_the_primal_and_the_dual_of_the_users_svm_meet(last):
    model = pipeline(clone(last).set_params(tol=1e-9)).fit(FRAME, VERDICTS)
    dual = Dual.of(Project(read_inputs(FRAME, VERDICTS, model).experiment).context())
    assert dual.primal == pytest.approx(dual.dual, rel=1e-5)


def test_scikit_learns_configuration_reaches_other_threads():
    by_name = make_column_transformer((StandardScaler(), ["x0"]))
    with config_context(transform_output="pandas"):
        model = make_pipeline(StandardScaler(), by_name, DecisionTreeClassifier()).fit(X, TWO)
        fitted, predicted = read_inputs(X, TWO, model).fitted, model.predict(X)
    assert model.classes_[fitted.predict(X)].tolist() == predicted.tolist()


def test_cross_validation_equals_scikit_learns_on_the_frame():
    model, folds = pipeline(SVC()), KFold(2)
    experiment = read_inputs(FRAME, VERDICTS, model).experiment
    own = pickle.loads(pickle.dumps(SettingsEstimator.of(experiment.study_input)))
    rows = inputs_of(experiment.data, np.arange(len(FRAME))), experiment.data.y
    np.testing.assert_allclose(
        cross_val_predict(own, *rows, cv=folds, method="decision_function"),
        cross_val_predict(model, FRAME, VERDICTS, cv=folds, method="decision_function"),
        atol=1e-9,
    )


@pytest.mark.slow
def test_the_tuning_map_equals_a_grid_search_of_the_pipeline(monkeypatch):
    monkeypatch.setattr(tuning, "_round_numbers", lambda a, b: 10 ** (np.array([a + 4, b - 5]) / 2))
    study_input = read_inputs(FRAME, VERDICTS, pipeline(SVC())).experiment.study_input
    study = tuning.Tuning(folds=2)
    *_, finding = study.run(study_input)
    found, (rows, folds) = tuning.TuningMap.of(finding.arrays), study.split(study_input)
    grid = {"svc__C": found.steps, "svc__gamma": found.gammas}
    search = GridSearchCV(pipeline(SVC()), grid, cv=PredefinedSplit(folds))
    search.fit(FRAME.iloc[rows], VERDICTS.iloc[rows])
    np.testing.assert_allclose(found.scores.ravel(), search.cv_results_["mean_test_score"])
    assert found.gammas[1] == pytest.approx(search.estimator.fit(FRAME, VERDICTS)[-1]._gamma, 0.8)
    tuned = replace(study_input, model=study_input.model.with_value("own_svc__C", 9))
    assert study.fingerprint(tuned) == finding.fingerprint
    with pytest.raises(KvisError, match="has no C"):
        next(study.run(read_inputs(X, TWO, DecisionTreeClassifier()).experiment.study_input))


def test_a_study_of_samples_leaves_the_blanks_to_the_pipeline():
    model, rows = pipeline(SVC()), np.arange(40)
    study_input = read_inputs(FRAME, VERDICTS, model).experiment.study_input
    fitted = finish(samples.fitting(study_input, samples.Sample.of(study_input.data, rows), 0))
    expected = model.fit(FRAME[:40], VERDICTS[:40]).decision_function(FRAME)
    np.testing.assert_allclose(
        fitted.space(0, 1).f(fitted.inputs(study_input.data)), expected, atol=1e-9
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "last",
    [
        SVC(kernel="linear"),
        MLPClassifier((4,), max_iter=3),
        DecisionTreeClassifier(),
        NuSVR(),
        Ridge(),
        OneClassSVM(),
        SGDOneClassSVM(),
        IsolationForest(n_estimators=2),
    ],
)
def test_every_view_is_drawn_or_says_why_not(last):
    y = RISK if is_regressor(last) else VERDICTS
    model = pipeline(clone(last)).fit(FRAME, y)
    for rows in (slice(None), slice(20, None)):
        project = Project(read_inputs(FRAME[rows], y[rows], model).experiment)
        plots = plots_for(project.experiment.data.form)
        hints = {plot.name: plot.draw(project.context()).hint for plot in plots}
        assert not hints["input"] + hints["surface"]
        first = Layout.first_for_own(project.experiment)
        assert not any(hints[view] for view in first.boxes(first.size))
        assert bool(hints["lift"]) == isinstance(last, DecisionTreeClassifier | IsolationForest)
        assert bool(hints["maths"]) != (hasattr(model[-1], "support_") and not rows.start)


class Flipped(SVC):
    def decision_function(self, X):
        return -super().decision_function(X)

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]


def test_an_estimator_that_only_looks_like_an_svm_is_asked_itself():
    model = Flipped().fit(X, TWO)
    fitted = read_inputs(X, TWO, model).fitted
    assert not fitted.has_space
    np.testing.assert_allclose(f_of(fitted, X), model.decision_function(X))


def test_a_model_fitted_on_other_rows_is_shown_as_it_is():
    model = SVC().fit(X[:30], TWO[:30])
    fitted = read_inputs(X[15:], TWO[15:], model).fitted
    np.testing.assert_allclose(fitted.space(0, 1).f(X), model.decision_function(X), atol=1e-9)
    keys = fitted.model.support_keys
    assert sorted(keys[keys >= 0] + 15) == sorted(row for row in model.support_ if row >= 15)
    assert (fitted.model.expansion(0, 1), fitted.equivalent) == (None, None)


def test_the_pipeline_gets_back_the_very_frame_and_valid_rows_for_a_slice():
    frame = FRAME.assign(
        ward=pd.Categorical(np.arange(60) % 3, ordered=True),
        visits=pd.array([None, *range(59)], "Int64"),
        seen=pd.date_range("2020-01-01", periods=60),
        weight=np.linspace(50, 90, 60, dtype=np.float32),
    )
    inputs = read_inputs(frame, VERDICTS, DecisionTreeClassifier())
    pd.testing.assert_frame_equal(inputs.columns(inputs.experiment.problem()[0].X), frame)
    model = pipeline(RandomForestClassifier(3)).fit(FRAME, VERDICTS)
    inputs = read_inputs(FRAME, VERDICTS, model)
    assert [one.name for one in inputs.experiment.data.schema.inputs] == list(FRAME.columns[1:])
    assert inputs.experiment.data.row_name(4) == "patient 4"
    node = inputs.experiment.plane((0, 5)).points_at(np.array([[41.5, 1.3]]))
    row = inputs.columns(node)
    assert (row.age[0], row.slope[0]) == (41.5, 3)
    np.testing.assert_allclose(inputs.fitted.scores(node).T, model.predict_proba(row))


def test_an_edit_refits_a_copy_and_leaves_the_users_objects_alone():
    model, frame = pipeline(SVC()).fit(FRAME, VERDICTS), FRAME.copy()
    before, experiment = pickle.dumps(model), read_inputs(frame, VERDICTS, model).experiment
    data, edited = experiment.data, FRAME.copy()
    moved = data.moved(np.array([0]), data.X[0] + np.eye(len(data.features))[1] * 25)
    edited.loc[0, "pressure"] += 25
    settings = experiment.model.with_value("own_svc__C", 20.0)
    experiment = experiment.with_data(moved).with_model(settings)
    f = f_of(trained(experiment).freeze(), rows_of(experiment))
    oracle = pipeline(SVC(C=20)).fit(edited, VERDICTS)
    np.testing.assert_allclose(f, oracle.decision_function(edited), atol=1e-9)
    assert pickle.dumps(model) == before
    pd.testing.assert_frame_equal(frame, FRAME)


def test_held_out_rows_keep_their_blanks():
    frame = FRAME[["age", "pressure"]].assign(pressure=FRAME.pressure.mask(VERDICTS == "ill"))
    model = HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=3)
    experiment = read_inputs(frame, VERDICTS, model).experiment
    experiment = replace(experiment, preparation=replace(experiment.preparation, holdout=0.3))
    held_out, fitted = experiment.held_out, trained(experiment).freeze()
    oracle = model.fit(frame[~held_out], VERDICTS[~held_out]).predict_proba(frame[held_out])
    np.testing.assert_allclose(fitted.scores(fitted.inputs(experiment.data, held_out)).T, oracle)


def test_an_estimator_that_refuses_text_and_blanks_gets_them_encoded():
    experiment = read_inputs(FRAME.drop(columns="name"), VERDICTS, SVC()).experiment
    training, rows = trained(experiment), experiment.data.X
    oracle = SVC().fit(rows, VERDICTS).decision_function(rows)
    np.testing.assert_allclose(f_of(training.freeze(), rows), oracle, atol=1e-9)
    assert ["no text" in training.warnings[0], "no blanks" in training.warnings[1]] == [True] * 2


def test_free_text_types_and_other_containers_reach_the_estimator():
    frame = pd.DataFrame({"note": [f"{v} case {n}" for n, v in enumerate([*VERDICTS] * 2)]})
    frame, y = frame.assign(age=[*FRAME.age] * 2), [*VERDICTS] * 2
    whole = make_column_selector(dtype_include="integer")
    columns = make_column_transformer((CountVectorizer(), "note"), (StandardScaler(), whole))
    objects = np.array(FRAME[["slope", "name"]], object)
    encoder = make_column_transformer((OneHotEncoder(), [0]))
    for rows, labels, model in (
        (frame, y, make_pipeline(columns, LogisticRegression())),
        (objects, VERDICTS, make_pipeline(encoder, LogisticRegression())),
        (csr_matrix(X), TWO, SVC()),
    ):
        inputs = read_inputs(rows, labels, model.fit(rows, labels))
        f = f_of(inputs.fitted, rows_of(inputs.experiment))
        np.testing.assert_allclose(f, model.decision_function(rows), atol=1e-9)
        assert inputs.fitted.has_space


def test_a_search_is_shown_by_its_best_and_keeps_what_it_searches():
    search = GridSearchCV(pipeline(SVC()), {"svc__C": [0.01, 5]}, cv=2).fit(FRAME, VERDICTS)
    inputs = read_inputs(FRAME, VERDICTS, search)
    f = inputs.fitted.space(0, 1).f(rows_of(inputs.experiment))
    np.testing.assert_allclose(f, search.decision_function(FRAME), atol=1e-9)
    assert {fact.label: fact.text for fact in inputs.fitted.remarks}["Best C"] == "5"
    labels = [d.label for d in inputs.experiment.model.declarations().values()]
    assert ("gamma" in labels, "cv" in labels, "C" in labels) == (True, True, False)


class Stump:
    """It follows the interface, and inherits nothing."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return self.classes_[(X[:, 0] > 0).astype(int)]


def test_fit_and_predict_are_enough():
    for model in (Stump(), Stump().fit(X, TWO)):
        inputs = read_inputs(X, TWO, model)
        fitted = inputs.fitted or trained(inputs.experiment).freeze()
        assert (np.array([3, 7])[fitted.predict(X)] == TWO).all()


def test_classes_can_be_renamed_and_added():
    experiment = read_inputs(X, TWO, SVC(class_weight={7: 9})).experiment.with_class_name(1, "big")
    data = experiment.data.with_new_class().relabelled(np.arange(5), 2)
    fitted = trained(experiment.with_data(data)).freeze()
    oracle = SVC(class_weight={1: 9}).fit(X, data.y)
    assert fitted.has_space
    assert fitted.predict(X).tolist() == oracle.predict(X).tolist()


class Broken(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        raise RuntimeError("out of\nideas")

    def predict(self, X):
        return X


def test_what_cannot_be_shown_says_why():
    with pytest.raises(KvisError, match="Your Broken raised RuntimeError while fitting: out of id"):
        trained(read_inputs(X, TWO, Broken()).experiment)
    search = GridSearchCV(Broken(), {}, cv=2)
    with pytest.raises(KvisError, match="Broken search raised an error while fitting: RuntimeErr"):
        trained(read_inputs(X, TWO, search).experiment)
    for model, y, kind, words in (
        (KMeans(), TWO, TypeError, "not KMeans"),
        (SVC, TWO, TypeError, "not its class"),
        (SVC(), None, KvisError, "needs a y"),
        (SVC(kernel="precomputed"), TWO, KvisError, "precomputed"),
        (LocalOutlierFactor(), None, KvisError, "novelty=True"),
        (SVC().fit(X, TWO), TWO + 1, KvisError, "classes are “3”, “7”, but y holds “4”, “8”"),
        (
            SVC().fit(X[:, :1], TWO),
            TWO,
            KvisError,
            "Your SVC raised ValueError in predict: X has 2",
        ),
    ):
        with pytest.raises(kind, match=words):
            read_inputs(X, y, model)


def test_a_frame_with_text_and_blanks_opens_without_a_model():
    inputs = read_inputs(FRAME, VERDICTS)
    data = inputs.experiment.data
    assert data.features[2:5] == ("pain = atypical", "pain = none", "pain = typical")
    assert data.X[3, 1] == FRAME.pressure.median()
    assert (data.schema.label, len(data), data.row_name(2)) == ("verdict", 60, "patient 2")
    assert "“name”" in inputs.notes[0]
