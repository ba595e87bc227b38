"""A loaded project in scikit-learn's tools, against the same steps as a pipeline."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.base import clone, is_classifier, is_outlier_detector, is_regressor
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR, OneClassSVM
from sklearn.utils import estimator_html_repr

import kvis
from kvis.cli import main
from tests.api.test_load import people

COLUMNS = ["age", "pay", "town"]
EXACT = {"gamma": 0.2, "tol": 1e-8}
SVM = "--set gamma=0.2 --set tol=1e-8"


def table(count, seed):
    rows = people(count, seed)
    return rows.assign(top=rows["class"] == "top", worth=rows.pay / 9000 + (rows.town == "Oslo"))


TRAINING, NEW = table(90, 0), table(60, 1)


@pytest.fixture
def fit(tmp_path):
    def fit(options):
        TRAINING.to_csv(tmp_path / "a.csv", index=False)
        options = f"--fill-blanks --columns {','.join(COLUMNS)} {options} --save".split()
        assert main(["fit", str(tmp_path / "a.csv"), *options, str(tmp_path / "a.kvis")]) == 0
        return kvis.load(tmp_path / "a.kvis")

    return fit


def pipeline(last):
    steps = make_column_transformer(
        (SimpleImputer(strategy="median"), ["age", "pay"]),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()), ["town"]),
        sparse_threshold=0,
    )
    return make_pipeline(steps, StandardScaler(), last)


@pytest.mark.parametrize("label", ["top", "class"])
def test_a_classifier_has_the_methods_of_the_pipeline(fit, label):
    model = fit(f"--label {label} {SVM}")
    oracle = pipeline(SVC(**EXACT)).fit(TRAINING, TRAINING[label])
    assert is_classifier(model)
    np.testing.assert_allclose(
        model.decision_function(NEW), oracle.decision_function(NEW), atol=1e-5
    )
    np.testing.assert_allclose(model.transform(NEW), oracle[:-1].transform(NEW), atol=1e-12)
    assert model.score(NEW, NEW[label]) == oracle.score(NEW, NEW[label]) > 0.6
    assert model.feature_names_in_.tolist() == COLUMNS
    assert model.n_features_in_ == 3
    assert not hasattr(model, "predict_proba")
    assert len(model.decision_function(NEW[:0])) == len(model.transform(NEW[:0])) == 0
    names = model.set_output(transform="pandas").transform(NEW).columns.tolist()
    assert names == ["age", "pay", "town = Bath", "town = Köln", "town = Oslo"]
    assert "gamma=0.2" in repr(model)
    assert "gamma" in estimator_html_repr(model)


@pytest.mark.parametrize(
    ("options", "last"), [("--label class", SVC(**EXACT)), ("--label worth", SVR(**EXACT))]
)
def test_importances_and_cross_validation_are_the_pipelines(fit, options, last):
    model, label = fit(f"{options} {SVM} --set C=1 --set epsilon=0.1"), options.split()[1]
    oracle, X = pipeline(last).fit(TRAINING, TRAINING[label]), NEW[COLUMNS]
    assert is_regressor(model) == is_regressor(last)
    ours, theirs = (
        permutation_importance(each, X, NEW[label], n_repeats=1, random_state=0).importances
        for each in (model, oracle)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
    assert ours.max() > 0.1
    ours, theirs = (cross_val_score(each, X, NEW[label], cv=2) for each in (model, oracle))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_partial_dependence_on_a_text_column(fit):
    model, X = fit(f"--label top {SVM}"), NEW[COLUMNS].dropna()
    oracle = pipeline(SVC(**EXACT)).fit(TRAINING[COLUMNS], TRAINING.top)
    ours, theirs = (
        partial_dependence(each, X, ["town"], categorical_features=["town"]).average
        for each in (model, oracle)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_its_settings_can_be_searched_and_the_loaded_model_stays(fit):
    model = fit(f"--label class {SVM}")
    before, grid = model.decision_function(NEW), {"C": [0.01, 10], "kernel": ["linear"]}
    search = GridSearchCV(model, grid, cv=2).fit(NEW, NEW["class"])
    assert search.best_params_ == {"C": 10, "kernel": "linear"}
    oracle = pipeline(SVC(kernel="linear", C=10, tol=1e-8)).fit(NEW, NEW["class"])
    assert search.predict(TRAINING).tolist() == oracle.predict(TRAINING).tolist()
    np.testing.assert_array_equal(model.decision_function(NEW), before)
    with pytest.raises(NotFittedError):
        clone(model).predict(NEW)
    with pytest.raises(ValueError, match="no setting 'depth'"):
        model.set_params(depth=3)
    with pytest.raises(ValueError, match="All points are in class top"):
        clone(model).fit(NEW, ["top"] * len(NEW))


def test_probabilities_are_offered_before_a_clone_is_fitted(fit):
    model = pickle.loads(pickle.dumps(fit("--label top --model logistic")))
    chances = cross_val_predict(model, NEW, NEW.top, cv=2, method="predict_proba")
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert roc_auc_score(NEW.top, chances[:, 1]) > 0.8
    assert hasattr(clone(fit("--label top")).set_params(probability="on"), "predict_proba")


def test_a_threshold_moves_the_predictions_and_not_the_scores(fit):
    model, plain = fit("--label top --threshold -0.5"), fit("--label top")
    f = model.decision_function(NEW)
    np.testing.assert_array_equal(f, plain.decision_function(NEW))
    np.testing.assert_array_equal(model.predict(NEW) == "True", f > -0.5)
    assert (model.predict(NEW) != plain.predict(NEW)).any()
    assert model.threshold_ == clone(model).fit(NEW, NEW.top).threshold_ == -0.5


def test_a_measurement_is_scored_by_its_bins(fit):
    model = fit("--label worth --bins 2")
    edge = float(model.classes_[0].removeprefix("under "))
    right = (model.predict(NEW) == model.classes_[0]) == (NEW.worth < edge)
    assert model.score(NEW, NEW.worth) == right.mean() > 0.7


def test_a_detector_scores_as_a_one_class_machine(fit):
    model = fit(f"--task novelty {SVM} --set nu=0.2")
    oracle = pipeline(OneClassSVM(nu=0.2, **EXACT)).fit(TRAINING)
    assert is_outlier_detector(model)
    np.testing.assert_allclose(
        model.decision_function(NEW), oracle.decision_function(NEW), atol=1e-5
    )
    assert model.score(NEW) == (oracle.predict(NEW) == 1).mean() < 1
    assert model.score(NEW, oracle.predict(NEW)) == 1
    ours, theirs = model.fit(NEW), oracle.fit(NEW)
    np.testing.assert_allclose(*(m.decision_function(TRAINING) for m in (ours, theirs)), atol=1e-5)


@pytest.mark.parametrize(
    "options", ["--model features", "--model wide --set steps=5", "--model mlp --set epochs=2"]
)
@pytest.mark.slow
def test_the_decision_function_is_a_plane_in_the_features(fit, options):
    model, rows = fit(f"--label top {options}"), table(2500, 2)
    assert model.set_params(**model.get_params()).get_params() == clone(model).get_params()
    features, f = model.transform(rows), model.decision_function(rows)
    assert features.shape[1] == len(model.get_feature_names_out()) != 5
    with_bias = np.column_stack([features, np.ones(len(f))]).astype(float)
    np.testing.assert_allclose(with_bias @ np.linalg.lstsq(with_bias, f)[0], f, atol=1e-4)


def test_categories_that_pandas_has_read_as_numbers(tmp_path):
    head = "@relation r\n@attribute k {1,2}\n@attribute class {a,b}\n@data\n"
    (tmp_path / "a.arff").write_text(head + "1,a\n1,a\n2,b\n" * 2)
    assert main(["fit", f"{tmp_path}/a.arff", "--fill-blanks", f"--save={tmp_path}/a.kvis"]) == 0
    frame = pd.DataFrame({"k": [2, None, 1]})
    assert kvis.load(tmp_path / "a.kvis").predict(frame).tolist() == ["b", "a", "a"]


@pytest.mark.slow
def test_a_network_of_images_gives_its_logits_and_features_and_trains_again(tmp_path):
    options = "--model cnn --limit 100 --set epochs=1 --set batches=30 --save"
    assert main(["fit", "digits", *options.split(), str(tmp_path / "a.kvis")]) == 0
    model = kvis.load(tmp_path / "a.kvis")
    data = model._experiment.data
    images, y = data.X[:40].reshape(40, *data.shape[1:]), model.classes_[data.y[:40]]
    logits = model.decision_function(images)
    np.testing.assert_allclose(softmax(logits, axis=1), model.predict_proba(images), atol=1e-6)
    assert model.score(images, y) == (model.classes_[logits.argmax(axis=1)] == y).mean()
    assert model.transform(images).shape == (40, len(model.get_feature_names_out()))
    is_even = y % 2 == 0
    assert clone(model).fit(images, is_even).predict(images).dtype == bool
