"""The table of points and Why this row, for the user's own pipeline on a data frame."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR, OneClassSVM

from kvis.api.inputs import read_inputs
from kvis.core.steps import finish
from kvis.plots.compare.ranking import Ranking
from kvis.plots.rows.columns import table_columns
from kvis.plots.rows.reasons import Reasons
from kvis.plots.rows.verdicts import Verdicts
from kvis.plots.rows.why import NO_TERMS, draw_why_row
from kvis.plots.viewpoint import Viewpoint
from kvis.studies.compare import Compare
from kvis.studies.trials import Trial
from tests.api.own import patients, pipeline
from tests.plots.support import words_of

FRAME, VERDICT, RISK = patients()
ROW = 11  # it has two blanks


def shown(model, y, rows=slice(None)):
    inputs = read_inputs(FRAME[rows], None if y is None else y[rows], model)
    return replace(inputs.experiment.context(inputs.fitted), viewpoint=Viewpoint(row=ROW))


@pytest.mark.parametrize(
    "last", [RandomForestClassifier(3, random_state=0), LogisticRegression()], ids=type
)
def test_the_table_has_the_frames_cells_and_the_pipelines_answers(last):
    model = pipeline(last).fit(FRAME, VERDICT)
    context = shown(model, VERDICT)
    data, rows = context.data, np.arange(len(FRAME))
    said = finish(Verdicts.of(context.fitted, data, rows))
    columns = {column.title: column for column in table_columns(data, context.held_out, said)}
    for name in "name", "age", "pain", "slope", "smokes":
        assert [*map(columns[name].text, rows)] == FRAME[name].fillna("").astype(str).tolist()
    np.testing.assert_array_equal(columns["pressure"].all(), FRAME.pressure)
    assert [*map(columns["predicted"].text, rows)] == model.predict(FRAME).tolist()
    np.testing.assert_allclose(columns["P(well)"].all(), model.predict_proba(FRAME)[:, 1])
    terms = "Columns that pull most" if isinstance(last, LogisticRegression) else NO_TERMS
    assert {"patient 11", terms} <= set(words_of(draw_why_row(context)))


def test_a_linear_model_has_a_term_for_each_column_and_for_its_blanks():
    model = pipeline(LogisticRegression()).fit(FRAME, VERDICT)
    context = shown(model, VERDICT)
    found = Reasons.of(context, ROW).column_terms
    names = [context.data.schema.inputs[column].name for column in found.columns]
    assert found.average + found.values.sum() == pytest.approx(model.decision_function(FRAME)[ROW])
    ages = model[0].transform(FRAME)[:, 0]  # standardised, so their mean is 0
    assert found.values[names.index("age")] == pytest.approx(model[-1].coef_[0, 0] * ages[ROW])


@pytest.mark.parametrize("X", [FRAME[["age", "slope"]], FRAME[["age", "slope"]].to_numpy()])
def test_a_row_without_an_id_goes_by_its_place_in_x(X):
    data = read_inputs(X, VERDICT).experiment.data
    assert (data.row_name(0), data.row_name(17)) == ("row 0", "row 17")


def test_models_of_one_class_are_told_apart():
    given = [shown(pipeline(LogisticRegression(C=C)), VERDICT).study_input for C in (0.01, 100)]
    study = Compare().for_data(given[0].data).with_trials(map(Trial.of, given))
    assert [row.telling for row in Ranking.of(study, given[0]).models] == ["C = 0.01", "C = 100"]


@pytest.mark.parametrize("rows", [slice(None), slice(30)], ids=["its own rows", "half of them"])
@pytest.mark.parametrize(
    ("last", "y"),
    [(SVC(gamma=0.2), VERDICT), (SVR(gamma=0.2), RISK), (OneClassSVM(gamma=0.2), None)],
    ids=["svc", "svr", "one-class"],
)
def test_the_terms_of_the_users_machine_add_up_to_its_decision_value(last, y, rows):
    model = pipeline(last).fit(FRAME, y)
    context = shown(model, y, rows)
    found, Z, count = Reasons.of(context, ROW), model[:-1].transform(FRAME), len(context.data)
    k = rbf_kernel(Z, gamma=0.2)[ROW]
    f = getattr(model, "decision_function", model.predict)(FRAME)[ROW]
    assert found.terms.f == pytest.approx(f)
    terms = last.dual_coef_[0] * k[last.support_]
    order = np.argsort(-np.abs(terms))
    np.testing.assert_allclose(found.terms.values, terms[order])
    assert found.terms.rows.tolist() == [r if r < count else -1 for r in last.support_[order]]
    assert found.neighbours.rows[:5].tolist() == np.argsort(-k[:count])[1:6].tolist()
    assert ("not in this data" in words_of(draw_why_row(context))) == (count < len(FRAME))


@pytest.mark.parametrize(
    ("last", "y"),
    [(KNeighborsClassifier(p=1), VERDICT), (KNeighborsRegressor(p=3), RISK)],
    ids=["classes", "values"],
)
def test_the_neighbours_of_the_users_knn_are_those_that_it_finds(last, y):
    model = pipeline(last).fit(FRAME, y)
    near = Reasons.of(shown(model, y), ROW).neighbours
    distances, rows = last.kneighbors(model[:-1].transform(FRAME)[[ROW]], 6)
    assert near.rows[:5].tolist() == rows[0, 1:].tolist()
    np.testing.assert_allclose(near.distances[:5], distances[0, 1:])


def test_the_users_detector_of_outliers_has_neighbours():
    model = pipeline(IsolationForest(n_estimators=3, random_state=0)).fit(FRAME)
    found = Reasons.of(shown(model, None), ROW)
    assert found.scores.item() == pytest.approx(model.decision_function(FRAME)[ROW])
    assert found.neighbours.space == "by the standardised features"


@pytest.mark.slow
def test_the_neighbours_under_the_users_network_are_the_nearest_in_its_last_hidden_layer():
    import torch

    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(3, 6), torch.nn.Tanh(), torch.nn.Linear(6, 2))
    X = torch.randn(40, 3)
    inputs = read_inputs(X.numpy(), np.arange(40) % 2, network)
    context, hidden = inputs.experiment.context(inputs.fitted), network[:2](X).detach().numpy()
    distances = np.linalg.norm(hidden - hidden[ROW], axis=1)
    near = Reasons.of(context, ROW).neighbours
    np.testing.assert_allclose(near.distances, np.sort(distances)[1:31], atol=1e-4)
    assert "Nearest given rows" in words_of(draw_why_row(context))
