"""A blank reaches the user's model as a blank, although its row is drawn like a complete one."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from kvis.api.inputs import read_inputs
from kvis.core.steps import finish
from kvis.plots import PLOTS
from kvis.plots.columns.weights import LinearWeights
from kvis.plots.feature_space import draw_feature_space
from kvis.plots.rows.reasons import Reasons
from kvis.plots.rows.verdicts import SCORE, Verdicts
from kvis.project import Project
from kvis.project.predicting import predict
from kvis.studies.dependence import Dependence
from kvis.studies.importance import Importance
from tests.data.support import read

RANDOM = np.random.default_rng(0)
Y = RANDOM.random(120) < 0.4
# Few different rows, so that every filled one equals complete ones. A blank mostly means True.
X = pd.DataFrame(RANDOM.integers(0, 3, (120, 2)).astype(float), columns=["children", "rooms"])
X.loc[Y & (RANDOM.random(120) < 0.9), "children"] = np.nan


def shown(last):
    model = make_pipeline(SimpleImputer(add_indicator=True), last).fit(X, Y)
    return model, Project(read_inputs(X, Y, model).experiment)


def test_each_row_has_the_models_own_score_wherever_it_is_shown():
    model, project = shown(SVC())
    context, f, rows = project.context(), model.decision_function(X), np.arange(len(X))
    assert context.score(~context.held_out).metric == model.score(X, Y) > 0.9
    heights = draw_feature_space(context).points.places[:, 2]
    np.testing.assert_allclose(heights * context.fitted.space(0, 1).norm, f)
    verdicts = finish(Verdicts.of(context.fitted, context.data, rows))
    np.testing.assert_allclose(verdicts.values[SCORE], f)
    np.testing.assert_allclose([Reasons.of(context, row).terms.f for row in range(9)], f[:9])


def test_importance_and_dependence_are_scikit_learns():
    model, project = shown(LogisticRegression())
    for study in Importance(measure="accuracy"), Dependence():
        project = finish(project.with_finding(study))
    importance, dependence = (each.arrays for each in project.layout.findings.values())
    expected = permutation_importance(model, X, Y, n_repeats=10, random_state=0).importances
    np.testing.assert_allclose(importance["importances"], expected)
    assert dependence["column"] == 0
    expected = partial_dependence(model, X, [0], custom_values={0: [0.0, 1, 2]})["average"]
    np.testing.assert_allclose(dependence["average"], expected)


def test_a_linear_model_behind_an_imputer_has_its_weights():
    model, project = shown(LogisticRegression())
    np.testing.assert_allclose(LinearWeights.of(project.context()).w, model[-1].coef_[0, :2])


def test_the_blanks_of_a_new_file_go_to_the_users_imputer(tmp_path):
    model, project = shown(SVC())
    X[:20].to_csv(path := tmp_path / "new.csv", index=False)
    experiment = project.experiment
    found = finish(predict(experiment, experiment.trained.fitted, read(path)))
    np.testing.assert_allclose(found.scores, model.decision_function(X[:20]))


@pytest.mark.slow
def test_every_view_takes_them():
    project = shown(SVC())[1]
    plots = [plot for plot in PLOTS if plot.suits(project.experiment.data)]
    names = {plot.name for plot in plots} - {"cover", "approximation"}
    context = finish(project.with_findings(names)).context()
    empty = {plot.name for plot in plots if plot.draw(context).hint}
    assert not empty & {"input", "lift", "surface", "bumps", "probe", "gram", "more-data", "tuning"}
