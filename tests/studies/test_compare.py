"""The table of models tried: its scores against scikit-learn's, its verdicts and its files."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from kvis.api.inputs import read_inputs
from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.data.values import ValueSet
from kvis.engine.candidates import candidates
from kvis.engine.experiment import Experiment, Preparation
from kvis.kernels import Linear
from kvis.models.gp import GpSettings
from kvis.models.svm.settings import SvmSettings
from kvis.plots.compare.picture import draw_compare
from kvis.plots.compare.ranking import Ranking
from kvis.project import Project, read_project, write_project
from kvis.project.decoding import decode
from kvis.project.encoding import encode
from kvis.project.layout import Layout
from kvis.project.trials import trial_numbers
from kvis.studies.compare import MOST_TRIALS, Compare
from kvis.studies.trials import MEASURES, Scores, Trial
from tests.api.own import patients, pipeline
from tests.engine.digits import digits
from tests.plots.support import assert_finite, words_of
from tests.studies.support import MOONS, recording_back_end, table

EXACT = SvmSettings(tol=1e-9)
LINEAR = replace(EXACT, kernel=Linear())
TABLE = Experiment(table(), EXACT, Preparation(0.2, "standard"))
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def compared(experiment, *others, study=None):
    study = (study or Compare()).with_shown(experiment.study_input).with_trials(others)
    *_, last = study.run(experiment.study_input)
    assert (last.share, last.fingerprint) == (1, last.study.fingerprint(experiment.study_input))
    return last


@cache
def two_models():
    return compared(TABLE, Trial(LINEAR, "standard", seed=7))


def project_of(experiment, finding):
    return Project(experiment, Layout(findings={"compare": finding}))


def training(experiment):
    return experiment.data.X[~experiment.held_out], experiment.data.targets[~experiment.held_out]


@pytest.mark.parametrize("measure", ["accuracy", "balanced_accuracy", "f1_macro", "roc_auc"])
def test_every_fold_has_the_score_of_scikit_learns_pipeline(measure):
    theirs = (make_pipeline(StandardScaler(), SVC(kernel=k, tol=1e-9)) for k in ("rbf", "linear"))
    for trial, model in zip(two_models().study.trials, (DummyClassifier(), *theirs), strict=True):
        expected = cross_val_score(model, *training(TABLE), cv=FOLDS, scoring=measure)
        np.testing.assert_allclose(trial.scores.of(measure), expected)
        assert (trial.scores.seconds > 0).all()


def test_values_have_the_scores_of_an_svr_and_the_least_error_leads():
    experiment = replace(TABLE, data=ValueSet.over(table(), np.cos(table().X[:, 0])))
    study = compared(experiment, Trial(LINEAR, "standard")).study
    theirs = DummyRegressor(), make_pipeline(StandardScaler(), SVR(tol=1e-9))
    names = {"rmse": "neg_root_mean_squared_error", "mae": "neg_mean_absolute_error", "r2": "r2"}
    folds = KFold(5, shuffle=True, random_state=0)
    for trial, model in zip(study.trials, theirs, strict=False):
        for key, name in names.items():
            expected = cross_val_score(model, *training(experiment), cv=folds, scoring=name)
            np.testing.assert_allclose(
                MEASURES[key].best * trial.scores.of(key), expected, atol=1e-5
            )
    ranking = Ranking.of(study, experiment.study_input)
    assert [row.title for row in ranking.models] == ["SVM", "Linear SVM"]
    assert ranking.models[0].mean < ranking.models[1].mean


def test_a_moved_threshold_is_a_model_of_its_own():
    moved = TABLE.with_threshold(-0.8)
    study = compared(moved, study=two_models().study).study

    def right(model, X, y):
        return ((model.decision_function(X) > -0.8) == y).mean()

    theirs = make_pipeline(StandardScaler(), SVC(tol=1e-9))
    expected = cross_val_score(theirs, *training(TABLE), cv=FOLDS, scoring=right)
    np.testing.assert_allclose(study.trials[3].scores.of("accuracy"), expected)
    (shown,) = (row for row in Ranking.of(study, moved.study_input).models if row.is_shown)
    assert shown.telling.startswith("threshold = −0.8")


@pytest.mark.slow
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_users_pipeline_is_scored_as_by_cross_val_score_and_only_its_words_are_saved(
    n_jobs, tmp_path
):
    (frame, y, _), model = patients(), pipeline(SVC(C=3))
    experiment = read_inputs(frame, y, model).experiment
    finding = compared(experiment, study=Compare(n_jobs=n_jobs))
    expected = cross_val_score(model, frame, y, cv=FOLDS)
    np.testing.assert_allclose(finding.study.trials[1].scores.of("accuracy"), expected)

    project = project_of(replace(experiment, model=EXACT), finding)
    again = read_project(finish(write_project(project, tmp_path / "a.kvis")))
    study = again.layout.findings["compare"].study
    (row,) = Ranking.of(study, again.experiment.study_input).models
    assert (row.trial.model, row.status, row.mean) == (None, "", pytest.approx(expected.mean()))
    assert row.title.startswith("Your ")
    assert study.n_jobs == "auto"


@pytest.mark.slow
def test_the_users_module_is_scored_as_it_came_but_not_ranked_and_is_not_saved(tmp_path):
    from torch import nn

    (X, y), module = training(TABLE), nn.Linear(table().X.shape[1], 2)
    experiment = read_inputs(X, y, module).experiment
    finding = compared(experiment, Trial(LINEAR))
    rows = Ranking.of(finding.study, experiment.study_input).models
    assert [(row.title, row.status) for row in rows] == [
        ("Linear SVM", ""),
        ("Your Linear module", "not ranked"),
    ]
    weights, biases = (parameter.detach().numpy() for parameter in module.parameters())
    is_right = (X @ weights.T + biases).argmax(axis=1) == y
    expected = [is_right[test].mean() for _, test in FOLDS.split(X, y)]
    np.testing.assert_allclose(rows[1].trial.scores.of("accuracy"), expected)
    assert (rows[1].settings, rows[1].seconds) == ("may have seen these rows", None)
    project = project_of(replace(experiment, model=LINEAR), finding)
    again = read_project(finish(write_project(project, tmp_path / "a.kvis")))
    assert [trial.model for trial in again.layout.findings["compare"].study.trials] == [
        None,
        LINEAR,
    ]


def test_only_what_is_missing_is_measured_and_a_back_end_gets_each_fold():
    given, study = TABLE.study_input, two_models().study
    half = study.trials[1].scores
    half = replace(half, seconds=np.where(np.arange(5) < 3, half.seconds, np.nan))
    study = study.with_scores({study.trials[1].key: half})
    assert Ranking.of(study, given).models[1].status == "3 of 5 folds"
    with recording_back_end(2) as record:
        study = compared(TABLE, Trial(replace(EXACT, C=9), "standard"), study=study).study
    assert record.calls == 2 + 5
    assert not study.pending(given)
    np.testing.assert_equal(study.trials[1].scores.values, half.values)


def test_an_edit_of_the_training_rows_outdates_the_scores_and_other_data_drops_them():
    data, study = TABLE.data, two_models().study
    tested, trained = (np.flatnonzero(rows)[:1] for rows in (TABLE.held_out, ~TABLE.held_out))
    assert not study.pending(TABLE.with_data(data.removed(tested)).study_input)
    edited = TABLE.with_data(data.relabelled(trained, 1 - data.y[trained]))
    assert len(study.pending(edited.study_input)) == 3
    words = words_of(draw_compare(project_of(edited, two_models()).context()), (900, 300))
    assert words.count("data has changed") == 3
    assert "best" not in words
    assert len(study.for_data(MOONS).trials) == 1


def test_a_model_that_fails_says_why_and_costs_the_others_nothing():
    study = compared(TABLE, Trial(SvmSettings(nu=1.0)), Trial(GpSettings())).study
    first, second, third = Ranking.of(study, TABLE.study_input).models
    assert (first.status, second.status, third.status) == ("", "failed", "failed")
    assert "ν" in second.trial.scores.failure
    assert not study.pending(TABLE.study_input)


def ranked(baseline, *folds):
    study = Compare(measure="accuracy").for_data(TABLE.data)
    study = study.with_trials(Trial(SvmSettings(C=n + 1)) for n in range(len(folds)))
    basis, ones = study.basis(TABLE.study_input), np.ones(len(MEASURES))
    scores = (Scores(basis, np.outer(own, ones), np.ones(2)) for own in (baseline, *folds))
    return study.with_scores(dict(zip(study.scores, scores, strict=True)))


@pytest.mark.parametrize(
    ("baseline", "second", "verdict"),
    [
        (0.5, 0.86, "Both are within the spread"),
        (0.5, 0.84, "The best model leads by more than its spread."),
        (0.88, 0.6, "No model beats the baseline"),
    ],
)
def test_a_difference_counts_only_beyond_the_best_models_spread(baseline, second, verdict):
    ranking = Ranking.of(ranked([baseline] * 2, [second] * 2, [0.85, 0.95]), TABLE.study_input)
    assert (ranking.best.mean, ranking.best.spread) == pytest.approx((0.9, 0.05))
    assert ranking.verdict.startswith(verdict)


def test_a_long_table_keeps_the_latest_models_and_says_how_many_it_shows():
    study = ranked([0.5] * 2, *[[0.7, 0.7]] * MOST_TRIALS).with_trials([Trial(LINEAR)])
    assert [trial.model for trial in study.trials[:2]] == [None, SvmSettings(C=2)]
    picture = draw_compare(project_of(TABLE, replace(two_models(), study=study)).context())
    assert {"Models 1 to 10 of 100", "Baseline"} <= set(words_of(picture, (500, 290)))
    for item in picture.items((160, 70)):
        assert_finite(item)


def test_a_rare_class_brings_balanced_accuracy_and_a_weighted_candidate():
    rare = TABLE.with_data(TABLE.data.removed(np.flatnonzero(TABLE.data.y)[10:]))
    for experiment, key in ((rare, "balanced_accuracy"), (Experiment(MOONS, EXACT), "accuracy")):
        assert Ranking.of(Compare(), experiment.study_input).key == key
        weights = [getattr(trial.model, "class_weight", "") for trial in candidates(experiment)]
        assert ("balanced" in weights) == (experiment is rare)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["points", "values", "images"])
def test_every_candidate_is_scored_and_the_best_beats_the_baseline(form, monkeypatch):
    monkeypatch.setattr("kvis.engine.candidates.is_downloaded", lambda source: False)
    values = replace(TABLE, data=ValueSet.over(table(), table().X[:, 1]))
    experiment = {"points": Experiment(MOONS, EXACT), "values": values, "images": digits()}[form]
    study = compared(experiment, *candidates(experiment), study=Compare(folds=2)).study
    ranking = Ranking.of(study, experiment.study_input)
    assert [row.status for row in ranking.models] == [""] * len(ranking.models)
    assert len({row.title for row in ranking.models}) >= 4
    assert not ranking.baseline.is_tied


def test_it_is_saved_whole_and_exported_as_numbers(tmp_path):
    project = project_of(TABLE, two_models())
    again = read_project(finish(write_project(project, tmp_path / "a.kvis")))
    study = again.layout.findings["compare"].study
    assert list(study.scores) == list(two_models().study.scores)
    assert not study.pending(again.experiment.study_input)
    header, best, second, baseline = rows = trial_numbers(again.context(), None)
    assert rows == trial_numbers(project.context(), None)
    theirs = make_pipeline(StandardScaler(), SVC(kernel="linear", tol=1e-9))
    expected = cross_val_score(theirs, *training(TABLE), cv=FOLDS)
    own = dict(zip(header, best, strict=True))
    assert (own["model"], own["status"], baseline[0]) == ("Linear SVM", "best", "Baseline")
    assert best[3] > second[3] > baseline[3]
    assert (own["accuracy mean"], own["accuracy std"]) == pytest.approx(
        (expected.mean(), expected.std())
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry, _: entry["trials"].pop(0),
        lambda entry, _: entry["trials"].extend(entry["trials"][1:] * 60),
        lambda entry, _: entry["trials"][1]["scores"].update(folds=20),
        lambda entry, _: entry["trials"][1].update(model="own"),
        lambda entry, _: entry["trials"][1].update(words=["a", 3]),
        lambda _, scores: scores.fill(1e200),
        lambda _, scores: scores.fill(-1),
    ],
)
def test_a_damaged_table_is_refused(damage):
    manifest, arrays = encode(project_of(TABLE, two_models()))
    manifest = json.loads(json.dumps(manifest))
    decode(manifest, arrays)
    damage(manifest["findings"]["compare"], arrays["findings/compare/scores"])
    with pytest.raises(KvisError):
        decode(manifest, arrays)
