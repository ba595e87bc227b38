import csv
import io

import numpy as np
import pytest
from openpyxl import Workbook
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment, Preparation
from kvis.export.files import with_predictions
from kvis.kernels import Linear, Polynomial
from kvis.models.svm.settings import SvmSettings
from kvis.project import Project
from kvis.project.predicting import predict
from tests.data.support import imported, parsed, read

LINEAR = SvmSettings(Linear(), C=100, tol=1e-9)
TRAINING = ("x,y,class", "-1,0,no", "1,0,yes")  # f is x


def learned(data, model=LINEAR, **preparation):
    return finish(
        Project(Experiment(data, model, Preparation(**preparation))).with_model()
    ).experiment


def from_lines(*lines, model=LINEAR, **steps):
    return learned(imported(parsed(*lines), **steps).dataset, model)


def predicted(experiment, source):
    return finish(predict(experiment, experiment.trained.fitted, source))


def saved(experiment, source):
    return with_predictions(source, predicted(experiment, source), experiment).decode("utf-8-sig")


@pytest.fixture(scope="module")
def sign():
    return from_lines(*TRAINING)


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n2,7\n-0.5,8",
        "Y,name,X\n7,p,2\n8,q,-0.5",
        "class,y,x\n,7,2\n,8,-0.5",
        "New points\n\nx;y\n2;7\n\n-0,5;8",
        "2,7\n-0.5,8",
        "2,7,no\n-0.5,8,no",
        "0 1:2 2:7\n0 1:-0.5 2:8",
        "1:2 2:7\n1:-0.5 2:8",
    ],
)
def test_columns_are_matched_by_name_or_else_by_position(sign, text):
    result = predicted(sign, parsed(text))
    assert (result.labels, result.warnings) == (["yes", "no"], ())
    assert result.scores == pytest.approx([2, -0.5])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,z\n1,2", "no column “y”, which the model needs. Its columns are “x”, “z”"),
        ("1,2,3,4\n5,6,7,8", "has 4 columns and the training data has 3"),
        ("x\ty\n1,234\t2", "line 2: “1,234” in column “x” is ambiguous"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(sign, text, cause):
    with pytest.raises(KvisError, match=cause):
        predicted(sign, parsed(text))


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    "bad", [",5", "5,", "oops,5", "NA,NA", "oops,again", "5", "1,2,3", "inf,1"]
)
def test_an_unusable_row_keeps_its_place(sign, bad, place):
    rows, labels = ["2,0", "-2,0"], ["yes", "no"]
    rows.insert(place, bad)
    labels.insert(place, "")
    result = predicted(sign, parsed("x,y", *rows))
    assert result.labels == labels
    assert np.isnan(result.scores).tolist() == [not label for label in labels]
    assert result.warnings[0].startswith(f"Skipped 1 row of data.csv: line {place + 2} (")


def test_a_table_with_no_usable_row_gets_blanks(sign):
    assert saved(sign, parsed("x,y", "1,", "2,")).splitlines()[1:] == ["1,,,", "2,,,"]


def test_a_row_that_overflows_costs_only_itself():
    experiment = from_lines(*TRAINING, model=SvmSettings(Polynomial(1.0, 1.0, 5)))
    result = predicted(experiment, parsed("x,y", "2,0", "1e99,0", "-2,0"))
    assert result.labels == ["yes", "", "no"]
    assert "line 3 (the model's values overflow)" in result.warnings[0]


def test_a_model_of_one_feature_takes_a_table_of_one_column():
    experiment = from_lines(*TRAINING, features=["x"])
    for lines in ("x", "2.5", "-1"), ("2.5", "-1"), ("x", "2,5", "-1,5"):
        assert predicted(experiment, parsed(*lines)).labels == ["yes", "no"]


def test_the_steps_of_the_import_are_repeated():
    rows = ["x,town,class", "0,Oslo,no", "1,Oslo,no", "9,Rome,yes"]
    experiment = from_lines(*rows, features=["x", "town"], fill_blanks=True)
    result = predicted(experiment, parsed("town,x", "Oslo,1", ",1", "Oslo,", "Rome,90", "Bern,1"))
    assert result.labels == ["no", "no", "no", "yes", ""]
    assert result.scores[:3] == pytest.approx([-1] * 3)


@pytest.mark.parametrize("name", ["moons", "three-classes"])
def test_labels_and_scores_equal_scikit_learns(name):
    data = Recipe(name, 90).generate()
    experiment = learned(data, SvmSettings(tol=1e-8), scale="standard", holdout=0.3)
    training = data.take(~experiment.held_out)
    oracle = make_pipeline(StandardScaler(), SVC(tol=1e-8)).fit(training.X, training.y)
    X = np.random.default_rng(0).normal(size=(2100, 2))
    result = predicted(experiment, parsed("x2,x1", *(f"{v},{u}" for u, v in X.tolist())))
    assert result.labels == [data.classes[c] for c in oracle.predict(X)]
    if len(data.classes) == 2:
        np.testing.assert_allclose(result.scores, oracle.decision_function(X), atol=1e-5)


def test_progress_is_reported(sign):
    steps = predict(sign, sign.trained.fitted, parsed("x,y", *["1,2"] * 4096))
    assert list(steps) == [None, 0, 0.25, 0.5, 0.75]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            ',code,x,y\n0,007,2.50,0\n1,"a, b",oops,0',
            ',code,x,y,predicted class,score\n0,007,2.50,0,yes,2.5\n1,"a, b",oops,0,,\n',
        ),
        ("x;y\n-1,5;0", "x;y;predicted class;score\n-1,5;0;no;-1,5\n"),
        ("x\ty\tscore\n2\t0\t9", "x\ty\tscore\tpredicted class\tscore (2)\n2\t0\t9\tyes\t2\n"),
        ("2 0\n3 0", "column 1,column 2,predicted class,score\n2,0,yes,2\n3,0,yes,3\n"),
        ("x,y\n2,0\n3,0\n1,2,3", "x,y,,predicted class,score\n2,0,,yes,2\n3,0,,yes,3\n1,2,3,,\n"),
        ("7 1:2", "class,x,y,predicted class,score\n7,2,0,yes,2\n"),
    ],
)
def test_the_saved_rows_are_the_original_ones(sign, text, expected):
    assert saved(sign, parsed(text)) == expected


def test_a_workbooks_rows_are_saved_as_csv(sign, tmp_path):
    book = Workbook()
    for row in ["y", "x", "who"], [0, 1.125, "Zoë"], [0, None, "Al"]:
        book.active.append(row)
    book.save(path := tmp_path / "new.xlsx")
    assert saved(sign, read(path)).splitlines()[1:] == ["0,1.125,Zoë,yes,1.125", "0,,Al,,"]


def test_users_text_stays_text_and_comes_back():
    experiment = from_lines("x,=kind", "-1,=1+1", "1,@b")
    text = saved(experiment, parsed("x,+note", "-$2,=SUM(A1)", "+2,-1+2", "-1e-1,-"))
    assert list(csv.reader(io.StringIO(text))) == [
        ["x", "'+note", "predicted =kind", "score"],
        ["-$2", "'=SUM(A1)", "'=1+1", "-2"],
        ["+2", "'-1+2", "'@b", "2"],
        ["-1e-1", "-", "'=1+1", "-0.1"],
    ]
    again = imported(parsed(text), "predicted =kind", ["x"]).dataset
    assert (again.classes, again.X.tolist()) == (("=1+1", "@b"), [[-2], [2], [-0.1]])
