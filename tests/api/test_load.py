import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import kvis
from kvis.cli import main
from kvis.core.steps import finish
from kvis.project import Project, write_project
from tests.engine.support import MLP, drawn, preset, solved


def people(count, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": random.normal(40, 10, count).round(1),
            "town": random.choice(["Bath", "Köln", "Oslo"], count, p=[0.2, 0.6, 0.2]),
            "member": random.random(count) < 0.3,
            "pay": random.normal(50_000, 9000, count).round(),
        }
    )
    merit = table.age / 10 + table.pay / 9000 + 2 * (table.town == "Oslo") - table.member
    table["class"] = np.array(["low", "middle", "top"])[np.digitize(merit, (9, 10.5))]
    table.loc[::7, "age"] = table.loc[::9, "town"] = np.nan
    return table


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("load")
    people(90, 0).to_csv(folder / "people.csv", index=False)
    options = "--fill-blanks --columns age,town,member,pay --set tol=1e-8 --set gamma=0.2 --save"
    assert main(["fit", str(folder / "people.csv"), *options.split(), str(folder / "a.kvis")]) == 0
    return kvis.load(str(folder / "a.kvis"))


@pytest.fixture
def loaded(tmp_path):
    return lambda experiment: kvis.load(
        finish(write_project(Project(experiment), tmp_path / "a.kvis"))
    )


def test_a_saved_model_repeats_its_preprocessing_as_a_pipeline_would(model):
    steps = make_column_transformer(
        (SimpleImputer(strategy="median"), ["age", "pay"]),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()), ["town"]),
        (OneHotEncoder(), ["member"]),
        sparse_threshold=0,
    )
    training, new = people(90, 0), people(1100, 1)
    oracle = make_pipeline(steps, StandardScaler(), SVC(gamma=0.2, tol=1e-8))
    expected = oracle.fit(training, training["class"]).predict(new).tolist()
    assert model.classes_.tolist() == sorted(set(expected)) == ["low", "middle", "top"]
    inputs = new.drop(columns="class")
    for X in new, new[new.columns[::-1]], new.convert_dtypes(), inputs.to_numpy().tolist():
        assert model.predict(X).tolist() == expected
    assert pickle.loads(pickle.dumps(model)).predict(new).tolist() == expected
    assert model.predict(new[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("X", "words"),
    [
        (
            [[30, "Rome", True, 1]],
            "Row 0 of X has “Rome” for “town”, which the training data never",
        ),
        ([[30, "Bath", True, 1], ["old", "Bath", True, 1]], "Row 1 .* not a number"),
        ([[np.inf, "Bath", True, 1]], "coordinate must be"),
        ([30, "Bath", True, 1], r"shape \(4,\), and needs rows of 4"),
        (people(3, 0).drop(columns="pay"), "no column “pay”"),
    ],
)
def test_a_bad_row_is_named(model, X, words):
    with pytest.raises(ValueError, match=words):
        model.predict(X)


@pytest.mark.parametrize(
    ("classes", "expected"),
    [(("-1", "1"), [-1, 1]), (("0.5", "2"), [0.5, 2.0]), (("007", "8"), ["007", "8"])],
)
def test_numbers_come_back_as_numbers(loaded, classes, expected):
    model = loaded(solved(drawn([(0, 0), (2, 2)], [0, 1], classes=classes)))
    points = np.array([(0, 0), (2, 2)])
    for X in points, csr_array(points), pd.DataFrame(points, columns=["any", "names"]):
        np.testing.assert_array_equal(model.predict(X), np.array(expected), strict=True)
    with pytest.raises(ValueError, match="Row 0 of X has no value for “x₂”"):
        model.predict([(0, None)])


def test_an_erased_class_is_not_among_the_classes(loaded):
    model = loaded(solved(drawn([(0, 0), (2, 2)], [0, 2], classes="ABC")))
    assert model.classes_.tolist() == model.predict([(0, 0), (2, 2)]).tolist() == ["A", "C"]


def test_a_data_frame_may_have_read_a_text_column_as_truth_values(tmp_path):
    (path := tmp_path / "r.csv").write_text("x,member,class\n" + "1,TRUE,a\n1,FALSE,b\n" * 2)
    assert main(["fit", str(path), "--columns=x,member", f"--save={tmp_path / 'r.kvis'}"]) == 0
    frame = pd.read_csv(path)
    assert frame["member"].dtype == bool
    assert kvis.load(tmp_path / "r.kvis").predict(frame).tolist() == ["a", "b", "a", "b"]


def test_a_project_saved_before_it_had_a_model_is_trained(loaded):
    X = preset().data.X
    expected = solved(preset(MLP)).trained.fitted.predict(X)
    assert loaded(preset(MLP)).predict(X).tolist() == ["AB"[label] for label in expected]


def test_what_has_no_model_raises_a_value_error(loaded, tmp_path):
    with pytest.raises(ValueError, match=r"has no model\. Draw points"):
        loaded(drawn([], []))
    with pytest.raises(ValueError, match=r"missing\.kvis cannot be read"):
        kvis.load(tmp_path / "missing.kvis")
