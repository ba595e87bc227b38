"""The charts of importance, dependence, weights and loadings."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from kvis.core.errors import KvisError
from kvis.data.dataset import Dataset
from kvis.kernels import Gaussian, Linear, Polynomial
from kvis.models.baselines.neighbours import NeighboursSettings
from kvis.models.logistic import LogisticSettings
from kvis.models.svm.settings import SvmSettings
from kvis.plots import PLOTS, items_of
from kvis.plots.columns.loadings import loadings_of
from kvis.plots.columns.weights import NOT_LINEAR, LinearWeights
from kvis.plots.items import Hotspot
from kvis.plots.text import Label
from kvis.project.numbers import NUMBERS
from kvis.studies.dependence import Dependence
from kvis.studies.importance import Importance
from tests.engine.support import MLP
from tests.plots.support import SIZE, assert_finite, words_of
from tests.studies.tables import CODED, FIRSTS, explained, pipeline, table

NAMES = "importance", "dependence", "weights", "loadings"
VIEWS = {plot.name: plot for plot in PLOTS if plot.name in NAMES}
LINEAR, LOGISTIC = SvmSettings(Linear(), tol=1e-9), LogisticSettings(Linear(), C=1.0)


def studied(context):
    studies = Importance("accuracy", repeats=2), Dependence()
    findings = {study.name: [*study.run(context.for_studies)][-1] for study in studies}
    return replace(context, findings=findings)


@cache
def usual():
    return studied(explained(table(), LOGISTIC, column=FIRSTS["ward"]))


def spots_of(picture, size=SIZE):
    return [item for item in items_of(picture, size) if isinstance(item, Hotspot)]


def numbers(name, context):
    return next(n for n in NUMBERS if n.title == VIEWS[name].title).rows(context, context.fitted)


@pytest.mark.parametrize(
    ("classes", "model", "estimator"),
    [
        (2, LINEAR, SVC(kernel="linear", tol=1e-9)),
        (2, LOGISTIC, LogisticRegression(tol=1e-10)),
        (0, replace(LINEAR, epsilon=0.1), SVR(kernel="linear", tol=1e-9)),
    ],
)
def test_the_weights_are_scikit_learns_coefficients(classes, model, estimator):
    context = explained(table(classes), model)
    ours, theirs = LinearWeights.of(context), pipeline(estimator, context)
    scaled = theirs[-1].coef_[0]
    raw = scaled / theirs[1].scale_
    raw[1:4] -= raw[2]  # the north ward is the commonest
    np.testing.assert_allclose(ours.w, raw, atol=1e-4)
    np.testing.assert_allclose(ours.effects[[0, 4, 5]], scaled[[0, 4, 5]], atol=1e-4)
    f = getattr(theirs, "decision_function", theirs.predict)(CODED)
    np.testing.assert_allclose(context.data.X @ ours.w + ours.intercept, f, atol=1e-3)


def test_the_weights_of_three_classes_are_those_of_the_chosen_pair():
    context = explained(table(3), LINEAR, pair=(1, 2))
    theirs = -pipeline(SVC(kernel="linear", tol=1e-9), context)[-1].coef_[2]
    ours = LinearWeights.of(context).effects
    np.testing.assert_allclose(ours[[0, 4, 5]], theirs[[0, 4, 5]], atol=1e-4)
    assert "highest against high" in VIEWS["weights"].draw(context).caption


@pytest.mark.parametrize(
    ("model", "is_linear"),
    [
        (SvmSettings(Polynomial(degree=1)), True),
        pytest.param(replace(MLP, activation="linear", epochs=1), True, marks=pytest.mark.slow),
        (SvmSettings(Polynomial(degree=2)), False),
        (SvmSettings(Gaussian(gamma=0.01)), False),
        (SvmSettings(Gaussian(gamma=1000.0)), False),
        (NeighboursSettings(), False),
    ],
)
def test_a_model_has_weights_if_its_answers_are_linear(model, is_linear):
    hint = VIEWS["weights"].draw(explained(table(), model)).hint
    assert hint == ("" if is_linear else NOT_LINEAR)


def test_the_weights_say_their_units():
    picture = VIEWS["weights"].draw(usual())
    words = words_of(picture)
    assert "change in log odds of high" in words
    assert picture.caption == "per standard deviation, or for a category against the commonest"
    assert {"ward = east", "ward = west"} <= set(words)
    assert "ward = north" not in words
    west = next(spot for spot in spots_of(picture) if spot.tip.startswith("ward = west"))
    assert (west.looks, "against ward = north" in west.tip) == ({"column": 1}, True)
    values = words_of(VIEWS["weights"].draw(explained(table(0), LINEAR)))
    assert "change in predicted outcome" in values


def test_the_bar_of_a_column_of_0_and_1_is_for_that_whole_step():
    X = np.column_stack([CODED[:, 0], CODED[:, 1] == 2, CODED[:, 2]])
    context = explained(Dataset.of(X, table().y, features=tuple("abc"), equal_axes=False), LINEAR)
    found = LinearWeights.of(context)
    spread = X[~context.held_out].std(axis=0)
    np.testing.assert_allclose(found.effects, found.w * (spread[0], 1, spread[2]))
    assert any("from 0 to 1" in spot.tip for spot in spots_of(VIEWS["weights"].draw(context)))


def test_the_loadings_are_scikit_learns_components():
    used, ours, titles = loadings_of(usual())
    theirs = PCA(2).fit(StandardScaler().fit_transform(CODED[:, [0, 2, 3]]))
    assert used.tolist() == [0, 4, 5]
    np.testing.assert_allclose(ours, theirs.components_, atol=1e-9)
    assert titles[0] == f"component 1 ({theirs.explained_variance_ratio_[0]:.0%})"


def test_the_importances_are_ranked_and_say_on_which_rows():
    picture = VIEWS["importance"].draw(usual())
    spots, found = spots_of(picture), 100 * usual().findings["importance"].arrays["importances"]
    ranked = np.argsort(-found.mean(axis=1), kind="stable")
    assert [spot.looks["column"] for spot in spots] == [[*FIRSTS.values()][n] for n in ranked]
    assert f"{found[0].mean():.1f} ± {found[0].std():.1f}" in words_of(picture)
    assert picture.caption.startswith(f"2 shuffles of {usual().held_out.sum()} held-out rows")
    unsplit = VIEWS["importance"].draw(studied(explained(table(), LINEAR, holdout=0)))
    assert unsplit.caption.startswith("nothing is held out")


def test_correlated_columns_are_marked():
    X = np.column_stack([CODED[:, 0], 2 * CODED[:, 0] + 0.1 * CODED[:, 3], CODED[:, 2]])
    data = Dataset.of(X, table().y, features=("dose", "double", "age"))
    picture = VIEWS["importance"].draw(studied(explained(data, LINEAR)))
    assert {"dose *", "double *", "age"} <= set(words_of(picture))
    assert any("shares credit with double (r = 1)" in spot.tip for spot in spots_of(picture))
    assert "share credit" in picture.legend[-1].text


def test_a_text_columns_dependence_names_its_categories_and_counts_their_rows():
    words, wards = words_of(VIEWS["dependence"].draw(usual())), CODED[~usual().held_out, 1]
    assert {"ward = west", f"{(wards == 2).sum()} rows", "P(high), %"} <= set(words)
    means = 100 * usual().findings["dependence"].arrays["average"][0]
    assert numbers("dependence", usual())[3] == ["west", means[2]]


@pytest.mark.parametrize("name", ["importance", "dependence"])
def test_a_finding_of_another_model_is_out_of_date_and_one_of_other_columns_is_not_drawn(name):
    other = replace(explained(table(), LINEAR, column=1), findings=usual().findings)
    assert VIEWS[name].draw(other).caption.startswith("Out of date")
    with pytest.raises(KvisError, match="not been run"):
        numbers(name, other)
    renamed = Dataset.of(table().X, table().y, features=tuple("abcdef"))
    other = replace(explained(renamed, LINEAR), findings=usual().findings)
    assert "not been measured" in VIEWS[name].draw(other).hint


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("column", [0, 1])
def test_every_chart_can_be_laid_out_at_any_size(classes, column):
    context = studied(explained(table(classes), LINEAR, column=column))
    for name, plot in VIEWS.items():
        picture = plot.draw(context)
        assert not picture.hint
        for item in items_of(picture, SIZE) + items_of(picture, (160, 70)):
            assert_finite(item)
        assert len({len(row) for row in numbers(name, context)}) == 1


def test_of_many_columns_with_long_names_the_first_are_shown_and_told_apart():
    X = np.random.default_rng(0).normal(size=(40, 120))
    names = [f"expression of the marker in the morning sample, probe {n}" for n in range(120)]
    context = studied(explained(Dataset.of(X, X[:, 77] > 0, features=names), LINEAR))
    for name in ("importance", "weights", "loadings"):
        picture = VIEWS[name].draw(context)
        labels = [item for item in items_of(picture, SIZE) if isinstance(item, Label)]
        shown = [label.text for label in labels if label.text.startswith("expression")]
        assert len(set(shown)) == len(shown) == len(spots_of(picture)) > 15
        assert labels[-1].text.startswith(f"and {120 - len(shown)} more, none ")
        assert all(0 < label.y < SIZE[1] for label in labels)
        assert len(numbers(name, context)) > 120
    assert spots_of(VIEWS["weights"].draw(context))[0].looks == {"column": 77}
