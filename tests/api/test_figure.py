"""`kvis.figure`. What a figure says is read from its text, and compared with scikit-learn."""

import io
import pickle
import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, load_iris, make_moons
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import kvis
from kvis.api import figures
from kvis.cli import main
from kvis.core import progress
from kvis.core.errors import KvisError
from kvis.plots import PLOTS
from kvis.studies import STUDIES

LAB = Path(__file__).parents[1] / "lab" / "version-1"
X, Y = make_moons(80, noise=0.3, random_state=0)
NEW = make_moons(30, noise=0.3, random_state=1)


@pytest.fixture
def pages(monkeypatch):
    """The page of each figure, with its panels."""
    seen, draw = [], figures.inline_figure
    monkeypatch.setattr(figures, "inline_figure", lambda *page: seen.append(page) or draw(*page))
    return seen


@pytest.fixture(scope="module")
def patients():
    random = np.random.default_rng(0)
    table = pandas.DataFrame(
        {
            "name": [f"patient {n}" for n in range(120)],
            "age": random.integers(30, 80, 120),
            "pulse": random.normal(70, 9, 120).round(1),
            "weight": random.normal(80, 9, 120).round(1),
            "pain": random.choice(["none", "dull", "sharp"], 120),
        }
    )
    risk = (table.age - 55) / 8 + 2 * (table.pain == "sharp") + random.normal(0, 1, 120)
    table.loc[[3, 100], "pulse"] = np.nan
    return table, pandas.Series(np.where(risk > 0.5, "ill", "well"), name="state")


def pipeline(last):
    numbers = make_pipeline(SimpleImputer(), StandardScaler()), ["age", "pulse", "weight"]
    return make_pipeline(make_column_transformer(numbers, (OneHotEncoder(), ["pain"])), last)


@pytest.fixture(scope="module")
def given(patients):
    """A fitted pipeline, its training rows, and its test rows as a keyword."""
    table, y = patients
    rows = table[:80], y[:80]
    return (pipeline(SVC()).fit(*rows), *rows), {"test": (table[80:], y[80:])}


def words(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text))


def counts(page):
    """Of a confusion matrix of two classes."""
    members = page[1][0].picture.members
    return [[len(members.get((true, said), ())) for said in (0, 1)] for true in (0, 1)]


def pixels(figure, **options):
    figure.savefig(content := io.BytesIO(), **options)
    return np.asarray(Image.open(content))


def test_it_is_a_matplotlib_figure_of_the_size_that_was_asked_for():
    figure = kvis.figure(SVC().fit(X, Y), X, Y, size=(4, 3), title="Two moons", theme="dark")
    assert isinstance(figure, Figure)
    assert "Two moons" in words(figure)
    image = pixels(figure)
    assert image.shape[:2] == (576, 768)
    assert image[0, 0, :3].max() < 60
    with matplotlib.rc_context({"font.sans-serif": ["STIXGeneral"], "savefig.bbox": "tight"}):
        assert np.array_equal(pixels(figure), image)
    assert pixels(figure, dpi=100, bbox_inches="tight", pad_inches=0).shape[:2] == (300, 400)


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_it_saves_as_vectors(suffix, start, tmp_path):
    kvis.figure(SVC(), X, Y, view="confusion").savefig(path := tmp_path / f"a.{suffix}")
    assert path.read_bytes().startswith(start)
    assert (b">Confusion matrix<" if suffix == "svg" else b"/FontFile2") in path.read_bytes()


@pytest.mark.parametrize(
    "model",
    [
        SVC(C=5),
        kvis.KernelSVC(C=5),
        kvis.KernelSVC("laplacian", probability=True, random_state=0),
        make_pipeline(StandardScaler(), kvis.KernelSVC()),
    ],
    ids=["SVC", "KernelSVC", "probabilities", "pipeline"],
)
def test_a_fitted_svm_is_shown_as_it_is_with_its_lift(model, pages):
    model.fit(X, Y)
    before = pickle.dumps(model)
    kvis.figure(model, *NEW, view="lift")
    kvis.figure(model, X, Y, view="lift")
    assert pickle.dumps(model) == before
    (other, _), (page, [panel]) = pages
    assert other.context.scores[0] == pytest.approx(model.decision_function(NEW[0]))
    points, f = panel.picture.points, model.decision_function(X)
    assert points.places[:, 2] * page.context.fitted.space(0, 1).norm == pytest.approx(f)
    last = model[-1] if hasattr(model, "steps") else model
    assert set(points.ids[points.support]) == set(last.support_)


def test_a_model_that_is_not_fitted_learns_from_the_training_rows_alone(pages):
    model = LogisticRegression()
    figure = kvis.figure(model, X, Y, test=NEW, view="confusion")
    assert not hasattr(model, "coef_")
    assert "on 30 held-out points" in words(figure)
    expected = confusion_matrix(NEW[1], model.fit(X, Y).predict(NEW[0]))
    assert np.array_equal(counts(pages[0]), expected)


def test_rows_that_the_model_may_not_have_seen_are_not_called_training_rows():
    for model in (SVC(), kvis.KernelSVC()):
        text = words(kvis.figure(model.fit(X, Y), *NEW, view=("confusion", "importance")))
        assert "30 given points" in text
        assert "30 given rows" in text
        assert "training" not in text


def test_importances_are_those_of_scikit_learn_on_the_test_rows(given, pages):
    (model, *_), test = given[0], given[1]["test"]
    figure = kvis.figure(*given[0], **given[1], view="importance", repeats=3, measure="accuracy")
    assert "3 shuffles of 40 held-out rows" in words(figure)
    expected = permutation_importance(model, *test, n_repeats=3, random_state=0).importances
    found = pages[0][0].context.findings["importance"].arrays["importances"]
    assert found == pytest.approx(expected[1:])


def test_columns_and_rows_are_chosen_by_name_or_position(given, pages):
    def text(**options):
        return words(kvis.figure(*given[0], **given[1], **options))

    assert "slice through patient 82" in text(columns=("age", "pain"), row=2)
    assert pages[-1][1][0].picture.axes == ("age", "pain")
    assert "patient 119" in text(view="why-row", row=-1)
    text(view="why-row", row="patient 7")
    assert pages[-1][1][0].picture.key == 7
    assert "sharp" in text(view="dependence", column=3, sample=20)


def test_a_row_without_a_name_has_the_number_that_chooses_it():
    assert "row 4 (test set)" in words(kvis.figure(SVC(), X, Y, test=NEW, view="why-row", row=4))


def test_a_threshold_may_be_a_probability(pages):
    model = LogisticRegression().fit(X, Y)
    assert "(P = 20%)" in words(kvis.figure(model, X, Y, view="confusion", threshold="20%"))
    expected = confusion_matrix(Y, model.predict_proba(X)[:, 1] > 0.2)
    assert np.array_equal(counts(pages[0]), expected)


def test_a_pair_a_camera_and_hidden_marks(pages):
    iris = load_iris()
    y, pair = iris.target_names[iris.target], ("virginica", "versicolor")
    figure = kvis.figure(SVC(), iris.data, y, view="lift", pair=pair, camera=(9, 30), hide="plane")
    assert "virginica against versicolor" in words(figure)
    [panel] = pages[0][1]
    assert (panel.camera.azimuth, panel.camera.elevation) == (9, 30)
    assert not panel.picture.has_plane


def test_views_stand_in_reading_order_and_one_that_is_empty_warns(pages):
    views = "confusion", "roc", "scores", "weights"
    with pytest.warns(UserWarning, match="The view weights has nothing to show"):
        kvis.figure(SVC(), X, Y, view=views)
    assert tuple(p.view for p in sorted(pages[0][1], key=lambda p: p.corner[::-1])) == views


def test_other_models_are_compared_on_the_same_rows(pages):
    svm, linear = SVC().fit(X, Y), LogisticRegression().fit(X, Y)
    kvis.figure(svm, X, Y, view="comparison", against=linear)
    assert np.array_equal(pages[0][0].context.pinned.fitted.predict(X), linear.predict(X))
    text = words(kvis.figure(svm, X, Y, view="compare", against=[linear], folds=2))
    assert all(word in text for word in ("SVC", "LogisticRegression", "Baseline", "2 folds"))


def test_a_caption_does_not_repeat_the_name_in_the_title():
    model = LogisticRegression(C=3).fit(X, Y)
    for options in ({}, {"title": "Two moons"}, {"view": "confusion"}):
        said = words(kvis.figure(model, X, Y, **options))
        assert (said.count("LogisticRegression"), said.count("C = 3")) == (1, 1)


def test_a_regression_and_a_detector():
    assert "Residuals" in words(kvis.figure(Ridge(), X, X[:, 0] ** 2, view="residuals"))
    detector = IsolationForest(n_estimators=5, random_state=0)
    assert "held out" in words(kvis.figure(detector, X, test=(NEW[0], None), view="ranking"))


def test_a_project_is_shown_on_its_own_rows_or_on_new_ones(patients, tmp_path, pages):
    table, y = patients
    table.assign(state=y)[:100].to_csv(file := tmp_path / "patients.csv", index=False)
    main(["fit", str(file), "--fill-blanks", "--holdout=0.2", "--save", str(tmp_path / "a.kvis")])
    model = kvis.load(tmp_path / "a.kvis")
    for rows in ((), (table[:100], y[:100])):
        assert "on 20 held-out points" in words(kvis.figure(model, *rows, view="confusion"))
    assert np.array_equal(*map(counts, pages))
    kvis.figure(model, table[100:], y[100:], view="confusion")
    expected = confusion_matrix(y[100:], model.predict(table[100:]))
    assert np.array_equal(counts(pages[-1]), expected)
    assert len(pages[-1][0].context.data) == 100
    assert "patient 103" in words(kvis.figure(model, table[100:], y[100:], view="why-row", row=3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"view": "nothing"}, "There is no view 'nothing'; there are input, lift"),
        ({"view": ("roc", "roc")}, "one to four different views"),
        ({"view": "gallery"}, "not for this data, which has input"),
        ({"view": "input-3d"}, "not for this data"),
        ({"view": "lift"}, "no feature space"),
        ({"view": "importance", "column": 0}, "has no option 'column'; it has measure, repeats"),
        ({"view": "importance", "repeats": 1}, "repeats must be a whole number from 2 to 100"),
        ({"view": "comparison"}, "needs another model"),
        ({"against": SVC()}, "against is for the views"),
        ({"columns": ("x₁", "age")}, "takes no column 'age'"),
        ({"columns": (0, 0)}, "one or two different columns"),
        ({"row": 80}, "row must be a position below 80"),
        ({"view": "surface", "pair": (0, 2)}, "pair must be two classes among"),
        ({"view": "surface", "camera": 3}, "camera must be (azimuth, elevation)"),
        ({"test": NEW[0]}, "test must be a pair"),
        ({"test": (NEW[0], Y)}, "test has 30 rows and 80 labels"),
        ({"test": (NEW[0][:, :1], NEW[1])}, "must have the form of the others"),
        ({"size": (800, 600)}, "size, in inches, must be a number from 2 to 40"),
        ({"theme": "pink"}, "theme must be one of light, dark, bw"),
        ({"hide": "points"}, "hide takes some of"),
        ({"threshold": "120%"}, "A threshold is a value of f(x)"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        kvis.figure(RandomForestClassifier(3, random_state=0), X, Y, **options)


def test_progress_is_one_line_that_ends_blank(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_INTERVAL", -1)
    progress.in_one_line((share for share in (0.5, None)), "work")
    assert not capsys.readouterr().err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    progress.in_one_line((share for share in (0.5, None)), "work")
    assert capsys.readouterr().err.split("\r") == ["", "work: 50%", "work     ", " " * 9, ""]


@pytest.mark.slow
def test_a_torch_convnet_shows_its_layers_and_explains_an_image():
    import torch
    from torch import nn

    torch.manual_seed(0)
    images, y = load_digits().images[:60, None].astype("float32") / 16, load_digits().target[:60]
    net = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(144, 10))
    rows, test = (torch.tensor(images[:40]), torch.tensor(y[:40])), (images[40:], y[40:])
    views = "layers", "why-image", "lift"
    figure = kvis.figure(net, *rows, test=test, view=views, row=3, layer=1)
    assert words(figure).count("test[3]") > 1
    assert net.training
    with pytest.raises(ValueError, match="never trains your module"):
        kvis.figure(nn.Linear(2, 1), X, Y, view="more-data")


@pytest.mark.slow
def test_every_view_of_a_table_is_drawn_or_says_why_not(given):
    quick = {"repeats": 2, "folds": 2, "resamples": 5, "sample": 50, "trials": 10}
    studies = {study.name: study.declarations() for study in STUDIES}
    refused = set()
    for view in (plot.name for plot in PLOTS if "points" in plot.takes):
        options = {key: quick[key] for key in studies.get(view, ()) if key in quick}
        if view in ("compare", "comparison") or view.startswith("pinned"):
            options["against"] = pipeline(LogisticRegression())
        try:
            assert words(kvis.figure(*given[0], **given[1], view=view, **options))
        except KvisError:
            refused.add(view)
    drawn = "input lift surface input-3d overview importance dependence loadings why-row suspects"
    assert not refused & {*drawn.split(), "compare", "comparison", "maths", "alphas", "roc"}


@pytest.mark.slow
def test_released_projects_are_drawn_without_qt_or_pyplot():
    program = f"""
import pathlib, sys, kvis
for path in pathlib.Path({str(LAB)!r}).glob("*.kvis"):
    assert kvis.figure(kvis.load(path), view="lift", size=(4, 3))._repr_png_()[0][1:4] == b"PNG"
    print(path.stem)
assert not {{"PySide6", "pyqtgraph", "vispy", "matplotlib.pyplot"}} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert set(done.stdout.split()) == {path.stem for path in LAB.glob("*.kvis")}
