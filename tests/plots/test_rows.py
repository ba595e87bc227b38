"""The table of points: its columns, its sort and filters, and its file."""

import csv
import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.engine.experiment import Experiment, Preparation
from kvis.export.rows import save_rows
from kvis.plots.evaluation import draw_confusion
from kvis.plots.items import Hotspot
from kvis.plots.rows.columns import table_columns
from kvis.plots.rows.query import RowQuery, listed_rows
from kvis.plots.rows.verdicts import PREDICTED, PROBABILITY, SCORE, Verdicts
from kvis.plots.table import lay_out_grid
from kvis.project import Project
from kvis.project.decoding import decode
from kvis.project.encoding import encode
from kvis.project.layout import Layout
from kvis.project.numbers import NUMBERS
from tests.data.support import imported, parsed
from tests.engine.support import SVM, preset, solved
from tests.plots.support import context_of

LINES = (
    "name,age,town,smokes,score,note,ill",
    "P10,30,Oslo,True,7,=1+1,no",
    "p2,,Rome,False,,,yes",
    "Ann,50,,True,-3,Tall,yes",
    "Bob,41.5,Rome,False,12,,no",
    "Cy,30,oslo east,True,7,small,no",
)
HELD_OUT = np.array([False, True, False, True, False])
# The model is wrong on p2 and on Cy.
SAID = Verdicts(np.arange(5), np.array([[0, 0, 1, 0, 1], [-2, -1, 3, -0.5, 0.1], [np.nan] * 5]))


@cache
def patients():
    table = parsed(*LINES)
    data = imported(table, "ill", ["age", "town", "smokes"], fill_blanks=True, one_hot_truth=False)
    return data.dataset.refilled(~HELD_OUT)


def shown(data):
    columns = table_columns(data, HELD_OUT[: len(data)], SAID)
    return {column.title: [column.text(row) for row in range(len(data))] for column in columns}


def listed(cell=None, **query):
    data = patients()
    columns = table_columns(data, HELD_OUT, SAID)
    rows = listed_rows(RowQuery(**query), columns, data, HELD_OUT, cell)
    return " ".join(map(data.row_name, rows))


def test_the_columns_are_the_files_with_the_models_verdicts():
    table, (header, *rows) = shown(patients()), (line.split(",") for line in LINES)
    assert {title: table[title] for title in header} == dict(
        zip(header, map(list, zip(*rows, strict=True)), strict=True)
    )
    assert [*table][:5] == ["name", "ill", "predicted", "score (2)", "held out"]
    assert table["predicted"] == ["no", "no", "yes", "no", "yes"]
    assert table["held out"] == ["no", "yes", "no", "yes", "no"]


def test_a_blank_that_is_typed_into_or_dragged_is_blank_no_more():
    data = patients()
    age, town, _ = (span for _, span in data.schema.spans())
    assert shown(data.with_cell(1, age, data.X[1, 0]))["age"][1] == "30"
    assert shown(data.with_cell(2, town, 1).refilled(~HELD_OUT))["town"][2] == "Rome"
    for level in 1, 2:  # whichever it was filled with, and although the first feature stays 0
        row = data.with_cell(2, town, level).X[2]
        start = replace(data, X=data.with_cell(2, town, 3 - level).X)
        assert not start.moved(np.array([2]), row).blanks[2].any()


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ({}, "P10 p2 Ann Bob Cy"),
        ({"search": " OSLO "}, "P10 Cy"),
        ({"search": "all"}, "Ann Cy"),
        ({"search": "41.5"}, "Bob"),
        ({"search": "yes"}, "p2 Ann"),
        ({"mistakes": True}, "p2 Cy"),
        ({"held_out": True}, "p2 Bob"),
        ({"held_out": True, "mistakes": True}, "p2"),
        ({"column": "column:age", "test": "≥", "value": "41.5"}, "Ann Bob"),
        ({"column": "column:age", "test": "≠", "value": "30"}, "Ann Bob"),
        ({"column": "column:age", "test": "is blank"}, "p2"),
        ({"column": "column:town", "value": "oslo"}, "P10"),
        ({"column": "column:town", "test": "≠", "value": "Rome"}, "P10 Cy"),
        ({"column": "column:note", "test": "is blank"}, "p2 Bob"),
        ({"column": "column:score", "test": "<", "value": "−1"}, "Ann"),
        ({"column": "score", "test": ">", "value": "0"}, "Ann Cy"),
        ({"column": "column:gone", "value": "1", "sort": "column:gone"}, "P10 p2 Ann Bob Cy"),
        ({"sort": "column:name"}, "Ann Bob Cy p2 P10"),
        ({"sort": "column:age", "descending": True}, "Ann Bob P10 Cy p2"),
        ({"sort": "column:town"}, "P10 Cy p2 Bob Ann"),
        ({"sort": "column:score"}, "Ann P10 Cy Bob p2"),
        ({"sort": "column:note", "descending": True}, "Ann Cy P10 p2 Bob"),
        ({"sort": "score", "descending": True, "mistakes": True}, "Cy p2"),
        ({"cell": (1, 0)}, "p2"),
        ({"cell": (0, 0)}, "Bob"),
    ],
)
def test_rows_are_filtered_and_sorted(query, names):
    assert listed(**query) == names


@pytest.mark.parametrize(
    ("column", "test", "cause"),
    [("age", "=", "is not one"), ("age", "contains", "holds numbers"), ("town", "<", "holds text")],
)
def test_a_condition_that_cannot_be_tested_says_why(column, test, cause):
    with pytest.raises(KvisError, match=cause):
        listed(column=f"column:{column}", test=test, value="old")


def test_verdicts_are_the_models_at_its_threshold():
    context = context_of(preset(replace(SVM, probability="on"), "moons", 40))
    data, fitted = context.data, context.fitted.at_threshold(1.0)
    said, scores = finish(Verdicts.of(fitted, data, np.arange(40))), fitted.scores(data.X)
    np.testing.assert_allclose(said.values[SCORE], scores[0])
    np.testing.assert_allclose(said.values[PROBABILITY], fitted.model.probabilities(scores)[1])
    assert said.values[PREDICTED].tolist() == (scores[0] > 1).tolist()
    assert np.isnan(said.at(SCORE, np.array([3, 99]))).tolist() == [False, True]


def test_saved_rows_and_numbers_carry_the_ids_and_a_formula_stays_text(tmp_path):
    experiment = solved(Experiment(patients(), SVM, Preparation(scale="standard")))
    query = RowQuery(search="oslo", sort="column:name")
    finish(save_rows(experiment, query, None, path := tmp_path / "rows.csv"))
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert [(row["name"], row["note"]) for row in rows] == [("Cy", "small"), ("P10", "'=1+1")]
    context = Project(experiment).context()
    f = context.fitted.scores(experiment.data.X)[0]
    assert [float(row["score (2)"]) for row in rows] == pytest.approx(f[[4, 0]])
    numbers = next(entry for entry in NUMBERS if entry.title == "Points and predictions")
    table = numbers.rows(context, context.fitted)
    assert [row[1] for row in table] == ["name", "P10", "p2", "Ann", "Bob", "Cy"]


def test_a_project_keeps_the_query_and_refuses_a_wrong_one():
    query = RowQuery("o", True, True, "column:age", "≥", "30", "score", True)
    manifest, arrays = encode(Project(Experiment(patients(), SVM), Layout(rows=query)))
    manifest = json.loads(json.dumps(manifest))
    assert decode(manifest, arrays).layout.rows == query
    for wrong in {"test": "~"}, {"mistakes": "yes"}, {"search": 3}, {"value": "9" * 201}:
        with pytest.raises(KvisError, match="the table's filters"):
            decode(manifest | {"layout": manifest["layout"] | {"rows": wrong}}, arrays)


def test_each_cell_of_the_confusion_matrix_selects_the_rows_that_it_counts():
    experiment = preset(SVM.with_value("gamma", 300), "three-classes", 90, holdout=0.4)
    context = context_of(experiment.with_data(experiment.data.removed(np.arange(5))))
    data, grid = context.data, draw_confusion(context)
    predicted = context.fitted.predict(data.X)
    spots = [item for item in lay_out_grid(grid, (400, 300)) if isinstance(item, Hotspot)]
    assert len(spots) > 3
    assert sum(len(spot.selects) for spot in spots) == context.held_out.sum()
    for spot in spots:
        true, said = spot.looks["cell"]
        rows = context.held_out & (data.y == true) & (predicted == said)
        assert spot.selects.tolist() == data.ids[rows].tolist()
        assert grid.texts[true][said] == str(rows.sum())
