"""One-hot columns and filled blanks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer

from kvis.data.sources import to_test_dataset
from kvis.engine.experiment import Experiment, Preparation
from kvis.models.svm.settings import SvmSettings
from tests.data.support import imported, parsed, read


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "town": random.choice(["Rome", "Oslo", "Bern"], 80, p=[0.6, 0.2, 0.2]),
            "x": random.normal(size=80),
            "class": random.choice(["a", "b"], 80),
        }
    )
    frame.loc[::7, "x"] = frame.loc[3::9, "town"] = np.nan
    return frame


def dummies(frame):
    return pd.get_dummies(frame[["x", "town"]], prefix_sep=" = ", dtype=float)


def test_one_hot_columns_equal_pandas(frame):
    result = imported(parsed(frame.to_csv()), features=["x", "town"])
    expected = dummies(frame.dropna())
    assert result.dataset.features == tuple(expected.columns)
    np.testing.assert_array_equal(result.dataset.X, expected)
    assert len(result.skipped) == len(frame) - len(expected)


@pytest.mark.parametrize("shares", [(0,), (0.5,), (0.5, 0.2)])
def test_blanks_are_filled_as_by_imputers_fitted_to_the_training_rows(frame, shares):
    result = imported(parsed(frame.to_csv()), features=["x", "town"], fill_blanks=True)
    experiment = Experiment(result.dataset, SvmSettings())
    for share in shares:
        experiment = replace(experiment, preparation=Preparation(holdout=share))
    training = frame[~experiment.held_out]
    imputer = SimpleImputer(strategy="median").fit(training[["x"]])
    frame["x"] = imputer.transform(frame[["x"]])[:, 0]
    frame["town"] = frame["town"].fillna(training["town"].mode()[0])
    np.testing.assert_array_equal(experiment.data.X, dummies(frame))
    assert result.skipped == ()


def test_a_test_file_has_no_say_in_the_filling():
    steps = {"features": ["x", "town"], "fill_blanks": True}
    data = imported(parsed("x,town,class", "1,Oslo,a", "3,Rome,b", "-,Oslo,b"), **steps).dataset
    test = to_test_dataset(parsed("x,town,class", *["90,Rome,a"] * 5, ",,b"), data).dataset
    X = Experiment(data.with_test_set(test), SvmSettings()).data.X
    assert X[[2, -1]].tolist() == [[2, 1, 0], [2, 1, 0]]


def test_filling_spares_words_and_labels():
    result = imported(parsed("x,class", "1,a", "oops,a", "2,", "3,b"), fill_blanks=True)
    assert [row.reason for row in result.skipped] == ["“x” is “oops”", "“class” is blank"]


def test_a_skipped_row_adds_no_level():
    table = parsed("x,town,class", "1,Oslo,a", "x,town,class", "2,Bern,", "3,Rome,b")
    data = imported(table, features=["town", "x"]).dataset
    assert data.features == ("town = Oslo", "town = Rome", "x")
    assert data.X.tolist() == [[1, 0, 1], [0, 1, 3]]


def test_levels_match_across_case_and_composition_but_new_ones_are_reported():
    rows = ["x,v,class", "1,True,a", "1,Zoe\u0308,a", "1,Zoë,a", "1,mm,b", "1,Mm,b"]
    data = imported(parsed(*rows), features=["v"]).dataset
    rows = ["x,v,class", "1,TRUE,a", "1,Zoe\u0308,a", "1,mm,b", "1,MM,b"]
    test = to_test_dataset(parsed(*rows), data)
    assert data.features == ("v = Mm", "v = True", "v = Zoë", "v = mm")
    assert test.dataset.X.tolist() == np.eye(4)[1:].tolist()
    assert "line 5 (“v” is “MM”, which the training data never has)" in test.summary()


def test_in_a_table_of_text_alone_every_column_is_a_feature():
    table = parsed("cap,ring,class", "flat,yes,e", "bell,no,p")
    assert imported(table).dataset.X.tolist() == [[0, 1, 0, 1], [1, 0, 1, 0]]
    assert imported(table, features=["cap"]).dataset.X.tolist() == [[0, 1], [1, 0]]


def test_penguins_with_every_column(public_data):
    path = public_data / "tabular" / "penguins.csv"
    table = read(path)
    data = imported(table, features=table.columns[1:]).dataset
    expected = pd.get_dummies(pd.read_csv(path).dropna().iloc[:, 1:], prefix_sep=" = ", dtype=float)
    assert sorted(data.features) == sorted(expected.columns)
    np.testing.assert_array_equal(data.X, expected[list(data.features)])
