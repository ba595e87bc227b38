"""Why this row: its neighbours, the terms of its score, and the slice through it."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import euclidean_distances, polynomial_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from kvis.data.dataset import Dataset
from kvis.data.values import ValueSet
from kvis.engine.experiment import Experiment, Preparation
from kvis.kernels import Polynomial
from kvis.models import MODELS, models_for
from kvis.plots import items_of
from kvis.plots.plane import Plane
from kvis.plots.rows import reasons
from kvis.plots.rows.reasons import Reasons, row_to_explain
from kvis.plots.rows.why import NO_TERMS, draw_why_row
from kvis.plots.viewpoint import Viewpoint
from tests.engine.support import SVM
from tests.plots.support import assert_finite, context_of, words_of
from tests.plots.test_rows import patients

X, Y = (part[::3] for part in load_iris(return_X_y=True))
FLOWERS = Dataset.of(X, Y, "ABC", "abcd", equal_axes=False).removed(np.array([0, 20]))
TWO = replace(FLOWERS.take(FLOWERS.y > 0), y=FLOWERS.y[FLOWERS.y > 0] - 1, classes=("B", "C"))
VALUES = ValueSet.over(FLOWERS, 100 * FLOWERS.X[:, 0] * FLOWERS.X[:, 3])
DATA = {"two": TWO, "three": FLOWERS, "values": VALUES, "odd": FLOWERS.with_task("novelty")}
SCALED = Preparation(holdout=0.25, scale="standard")
SUMS = {"svm", "ridge", "gp", "logistic", "rfm"}
QUICK = {"epochs": 3, "n_estimators": 5, "width": 16, "n_components": 16}


def named(name):
    return next(model for model in MODELS if model.name == name)()


def context_for(data, model, row=None, preparation=SCALED):
    viewpoint = Viewpoint(row=None if row is None else int(data.ids[row]))
    return context_of(Experiment(data, model, preparation), viewpoint=viewpoint)


def numbers_under(title, picture, size):
    """As they are written in the column of this title."""
    labels = [item for item in items_of(picture, size) if hasattr(item, "text")]
    head = next(label for label in labels if label.text == title)
    cells = (label.text for label in labels if label.x == head.x and label.y > head.y)
    return [float(cell.replace("−", "-").replace(",", "")) for cell in cells]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        pytest.param(kind, model.name, marks=[pytest.mark.slow] * (model.name != "svm"))
        for kind, data in DATA.items()
        for model in models_for(data.form)
    ],
)
def test_every_model_has_neighbours_and_its_terms_add_up_to_its_score(kind, name):
    model, data = named(name).for_task(DATA[kind].task), DATA[kind]
    for key in QUICK.keys() & {key for key, _, _ in model.entries()}:
        model = model.with_value(key, QUICK[key])
    context = context_for(data, model, row=-2)
    found, picture = Reasons.of(context, len(data) - 2), draw_why_row(context)
    fitted, near = context.fitted, found.neighbours
    assert not context.held_out[near.rows].any()
    assert found.row not in near.rows
    assert (np.diff(near.distances) > -1e-6).all()
    for size in (160, 70), (490, 260), (1000, 700):
        for item in items_of(picture, size):
            assert_finite(item)
    assert {data.row_name(found.row), data.row_name(near.rows[0])} <= set(words_of(picture))
    assert found.terms or name not in SUMS
    if not (found.terms or found.column_terms):
        assert NO_TERMS in words_of(picture)
        return
    scores = fitted.scores(data.X[[found.row]])
    f = (fitted.classifier.between(scores, *found.pair) if found.pair else scores).item()
    assert not found.terms or found.terms.f == pytest.approx(f, rel=1e-6, abs=1e-6)
    for size in (490, 220), (900, 600):
        *parts, total = numbers_under("term", picture, size)
        slack = 6e-4 * len(parts) * max(1, *np.abs(parts))  # each is rounded
        assert (sum(parts), total) == pytest.approx((f, f), abs=slack)


def test_the_terms_and_the_distances_are_those_of_scikit_learns_svm():
    kernel = Polynomial(degree=2, gamma=0.5, coef0=1)
    context = context_for(TWO, replace(SVM, kernel=kernel, C=1.0))
    training, row = np.flatnonzero(~context.held_out), int(context.held_out.argmax())
    Z = StandardScaler().fit(TWO.X[training]).transform(TWO.X)
    gram = polynomial_kernel(Z, degree=2, gamma=0.5, coef0=1)
    svc = SVC(kernel="precomputed", tol=1e-8).fit(gram[np.ix_(training, training)], TWO.y[training])
    found, vectors = Reasons.of(context, row), training[svc.support_]
    expected, own = np.zeros((2, len(TWO)))
    expected[vectors] = svc.dual_coef_[0] * gram[row, vectors]
    own[found.terms.rows] = found.terms.values
    np.testing.assert_allclose(own, expected, atol=0.02)
    assert (np.diff(np.abs(found.terms.values)) <= 0).all()
    distances = np.sqrt(gram[row, row] - 2 * gram[row, training] + gram[training, training])
    assert found.neighbours.rows.tolist() == training[np.argsort(distances)].tolist()
    np.testing.assert_allclose(found.neighbours.distances, np.sort(distances))


@pytest.mark.parametrize(
    ("model", "is_standardised", "space"),
    [
        (named("knn"), False, "by the model's own distance"),
        (named("forest").with_value("n_estimators", 3), True, "by the standardised features"),
        (SVM.with_value("gamma", 1e5), False, "in the model's feature space"),  # all k are 0
    ],
)
def test_without_a_feature_space_or_in_a_tie_the_features_decide(model, is_standardised, space):
    data = replace(TWO, X=TWO.X * (1, 30, 1, 1) + np.random.default_rng(0).random(TWO.X.shape) / 20)
    near = Reasons.of(context_for(data, model, preparation=Preparation()), 4).neighbours
    Z = StandardScaler().fit_transform(data.X) if is_standardised or "space" in space else data.X
    assert near.rows.tolist() == np.argsort(euclidean_distances(Z)[4])[1:31].tolist()
    assert near.space == space


def test_a_search_among_only_some_rows_says_so(monkeypatch):
    monkeypatch.setattr(reasons, "_MOST_IN_A_DRAFT", 10)
    context = context_for(TWO, SVM)
    draft, exact = (Reasons.of(c, 3).neighbours for c in (replace(context, detail=0.5), context))
    assert draft.space.endswith("among the 10 rows with the nearest features")
    assert draft.rows.tolist() == exact.rows[:10].tolist()


def test_of_several_classes_the_terms_are_of_the_predicted_against_the_true_or_the_runner_up():
    context = context_for(FLOWERS, SVM)
    assert Reasons.of(context, len(FLOWERS) - 1).pair == (1, 2)
    wrong = replace(context, data=FLOWERS.relabelled(np.array([len(FLOWERS) - 1]), 0))
    assert Reasons.of(wrong, len(FLOWERS) - 1).pair == (0, 2)


def test_until_a_row_is_selected_it_shows_the_worst_held_out_mistake():
    context = context_for(FLOWERS, SVM)
    row = int(context.held_out.argmax())  # a setosa, of which the model is sure
    wrong = replace(context, data=FLOWERS.relabelled(np.array([row]), 2))
    assert row_to_explain(wrong) == (row, "the worst held-out mistake")
    assert "held out · mistake" in words_of(draw_why_row(wrong))
    chosen = replace(wrong, viewpoint=Viewpoint(row=int(FLOWERS.ids[30])))
    assert row_to_explain(chosen) == (30, "")


@pytest.mark.parametrize(
    ("data", "columns"),
    [(FLOWERS, ()), (FLOWERS, (1, 3)), (VALUES, (2,)), (None, ()), (None, (0, 1))],
)
def test_the_slice_through_a_row_holds_it_and_moves_no_point(data, columns):
    data = data or patients()
    usual = Plane.of(data, "standard", columns)
    plane = usual.through(data, 3)
    assert not usual.holds(data.X[3])
    np.testing.assert_allclose(plane.points_at(plane.flatten(data.X[3])), data.X[3])
    np.testing.assert_allclose(plane.places_of(data), usual.places_of(data), atol=1e-9)
    assert plane.note.startswith(f"slice through {data.row_name(3)}, along")


def test_the_row_that_a_slice_is_put_through_is_lit():
    context = context_for(FLOWERS, SVM)
    viewpoint = Viewpoint(plane=context.plane.through(FLOWERS, 30))
    assert context.points.lit == ()
    assert replace(context, viewpoint=viewpoint).points.lit == (FLOWERS.ids[30],)
