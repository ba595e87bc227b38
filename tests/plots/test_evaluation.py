from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from kvis.data.dataset import Dataset
from kvis.engine.experiment import Experiment, Preparation
from kvis.engine.results import result_rows
from kvis.kernels import Gaussian, Linear
from kvis.models.svm.settings import SvmSettings
from kvis.plots.axes import lay_out_charts
from kvis.plots.evaluation import draw_class_scores, draw_confusion, draw_curves
from kvis.plots.feature_space import draw_feature_space
from kvis.plots.input_space import draw_input_space
from kvis.plots.items import Hotspot
from kvis.plots.metrics import Metrics, area_under
from kvis.plots.shapes import corners
from kvis.plots.table import lay_out_grid
from kvis.plots.text import TICK_GAP, text_width
from kvis.plots.theory.dual import draw_mathematics
from kvis.plots.tradeoffs import draw_roc
from kvis.plots.viewpoint import Viewpoint
from tests.engine.support import MLP, SVM, drawn, preset, survey
from tests.models.training import facts
from tests.plots.support import assert_drawable, context_of, islands, pictures_of, words_of

TIGHT = replace(SVM, tol=1e-8)
CLASSES = {"two": ("no", "yes"), "four": ("a", "b", "c", "d")}
IRIS = Dataset.of(*load_iris(return_X_y=True), "abc", "wxyz", equal_axes=False)


def oracle_of(experiment):
    """SVC, and the held-out points as it takes them."""
    X, y, held_out = experiment.data.X, experiment.data.y, experiment.held_out
    X = StandardScaler().fit(X[~held_out]).transform(X)
    svc = SVC(C=10, gamma=1, tol=1e-8, decision_function_shape="ovo")
    return svc.fit(X[~held_out], y[~held_out]), X[held_out], y[held_out]


def metrics_of(scores, y):
    """Of a model that names the class with the highest score. `scores` is (classes, n)."""
    model = SimpleNamespace(
        labels=np.arange(len(scores)),
        has_margins=False,
        between=lambda scores, first, second: scores[second] - scores[first],
    )
    return Metrics(model, np.array(scores, float), np.array(y), np.argmax(scores, axis=0), "")


def test_the_counts_and_scores_of_a_worked_example():
    true, predicted = [0, 0, 0, 0, 1, 1, 1, 2, 2, 2], [0, 0, 0, 1, 1, 0, 0, 2, 2, 1]
    found = metrics_of(np.eye(3)[:, predicted], true)
    assert found.confusion.tolist() == [[3, 1, 0], [2, 1, 0], [0, 1, 2]]
    expected = np.array([(3 / 5, 3 / 4, 2 / 3), (1 / 3, 1 / 3, 1 / 3), (1, 2 / 3, 4 / 5)])
    assert found.class_scores == pytest.approx(expected)


def test_the_roc_curve_of_a_worked_example():
    """Of the 6 pairs of a positive and a negative, 4 are in order and 1 is tied: AUC = 4.5 / 6."""
    (curve,) = metrics_of([[0] * 5, [np.inf, 2, 2, -1, -3]], [1, 1, 0, 1, 0]).rocs.values()
    corners = [(0, 0), (0, 1 / 3), (1 / 2, 2 / 3), (1 / 2, 1), (1, 1)]
    assert curve == pytest.approx(np.array(corners))
    assert area_under(curve) == pytest.approx(4.5 / 6)


def test_as_many_classes_as_points_raise_no_warning():
    found = metrics_of(np.eye(60), range(60))
    assert (found.confusion == np.eye(60)).all()
    assert (found.class_scores == 1).all()


@pytest.mark.parametrize("classes", CLASSES.values(), ids=CLASSES)
def test_the_confusion_matrix_and_the_scores_are_those_of_svc(classes):
    experiment = survey(TIGHT, classes, count=120, holdout=0.5)
    context, (svc, X, y) = context_of(experiment), oracle_of(experiment)
    counts = metrics.confusion_matrix(y, svc.predict(X))
    assert (counts != counts.T).any()  # so rows cannot pass for columns
    confusion, scores = draw_confusion(context), draw_class_scores(context)
    assert np.array(confusion.texts).astype(int).tolist() == counts.tolist()
    assert (confusion.axes, confusion.rows) == (("predicted", "true"), classes)
    assert confusion.caption == scores.caption == "on 60 held-out points"
    rows = zip(*metrics.precision_recall_fscore_support(y, svc.predict(X)), strict=True)
    assert scores.texts == tuple((*(f"{s:.1%}" for s in row[:3]), str(row[3])) for row in rows)


def test_the_roc_curve_of_two_classes_is_that_of_svc():
    experiment = survey(TIGHT, count=120, holdout=0.5)
    context, (svc, X, y) = context_of(experiment), oracle_of(experiment)
    f = svc.decision_function(X)
    expected = np.column_stack(metrics.roc_curve(y, f, drop_intermediate=False)[:2])
    assert list(context.metrics.rocs) == [1]
    assert context.metrics.rocs[1] == pytest.approx(expected)
    picture, area = draw_roc(context), metrics.roc_auc_score(y, f)
    assert [entry.text for entry in picture.legend] == [f"yes, AUC {area:.3f}", "chance"]
    assert area_under(picture.charts[0].lines[1].places) == pytest.approx(area)


def test_each_of_more_classes_is_ranked_by_its_least_lead():
    experiment = survey(TIGHT, "abc", count=120, holdout=0.5)
    context, (svc, X, y) = context_of(experiment), oracle_of(experiment)
    ab, ac, bc = svc.decision_function(X).T  # positive for the earlier class
    for label, leads in enumerate([(ab, ac), (-ab, bc), (-ac, -bc)]):
        area = metrics.roc_auc_score(y == label, np.minimum(*leads))
        assert area_under(context.metrics.rocs[label]) == pytest.approx(area)


def test_a_network_is_ranked_by_its_logits_and_equal_scores_share_a_step():
    X = np.repeat([(0, 0), (1, 0), (2, 0)], 4, axis=0)
    y = np.array([0, 0, 0, 1, 0, 0, 1, 1, 0, 1, 1, 1])
    context = context_of(drawn(X, y, MLP))
    odds = np.diff(context.fitted.scores(X), axis=0)[0]
    expected = np.column_stack(metrics.roc_curve(y, odds, drop_intermediate=False)[:2])
    assert context.metrics.rocs[1] == pytest.approx(expected)
    assert (len(expected), context.metrics.note) == (4, "on 12 training points")


def test_a_class_that_only_the_test_set_has_counts_as_wrong():
    training = Dataset.of([(0, 0), (3, 0)], [0, 1])
    context = context_of(Experiment(training.with_test_set(Dataset.of([(3, 0)], [0], "Z")), SVM))
    assert context.metrics.confusion.tolist() == [[0, 0, 0], [0, 0, 0], [0, 1, 0]]
    assert draw_class_scores(context).texts == (
        ("–", "–", "–", "0"),
        ("0.0%", "–", "0.0%", "0"),
        ("–", "0.0%", "0.0%", "1"),
    )
    assert "needs points of two classes" in draw_roc(context).hint


def test_a_draft_says_that_it_examined_a_sample():
    metrics = context_of(survey(), most_examined=10).metrics
    assert (metrics.note, metrics.confusion.sum()) == ("on a sample of 10 training points", 10)


@pytest.mark.parametrize("size", [(430, 360), (900, 400)])
def test_a_matrix_of_ten_classes_shows_every_name_whole_and_within_the_picture(size):
    names = tuple(f"variety {number}" for number in range(10))
    grid = draw_confusion(context_of(islands(names)))
    axes, *labels = (item for item in lay_out_grid(grid, size) if not isinstance(item, Hotspot))
    assert [word for word in words_of(grid, size) if word in names] == [*names, *names]
    places = np.vstack([corners(axes.graph.box), [(label.x, label.y) for label in labels]])
    assert (axes.marks[0].values.size, ((places > 0) & (places < size)).all()) == (100, True)
    assert axes.graph.left > TICK_GAP + text_width(names[0], axes.tick_size)


@pytest.mark.parametrize("size", [(300, 600), (900, 300)])
def test_the_roc_chart_is_square_in_any_picture(size):
    axes = next(lay_out_charts(draw_roc(context_of(survey())), size))
    chance = axes.graph.to_pixels(axes.marks[1].places)
    across, down = chance[1] - chance[0]
    assert across == pytest.approx(-down)
    assert ((chance > 0) & (chance < size)).all()


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_the_plane_of_a_table_is_its_first_two_principal_components(scale):
    plane = Experiment(IRIS, SVM, Preparation(scale=scale)).plane()
    scaler = StandardScaler(with_std=scale == "standard").fit(IRIS.X)
    pca = PCA(2).fit(scaler.transform(IRIS.X))
    places = pca.transform(scaler.transform(IRIS.X))
    assert plane.flatten(IRIS.X) == pytest.approx(places)
    assert plane.points_at(places) == pytest.approx(
        scaler.inverse_transform(pca.inverse_transform(places))
    )
    shares = enumerate(pca.explained_variance_ratio_, 1)
    assert plane.axes == tuple(f"component {n} ({share:.0%})" for n, share in shares)


def test_a_slice_holds_the_other_columns_at_their_medians_and_says_so():
    experiment = Experiment(IRIS, SVM)
    plane = experiment.plane((3, 1))
    assert plane.points_at(np.array([(7.0, 8.0)])).tolist() == [[5.8, 8, 4.35, 7]]
    context = context_of(experiment, viewpoint=Viewpoint(plane=plane), detail=0.3)
    flat, lift = draw_input_space(context), draw_feature_space(context)
    assert np.array_equal(flat.points.places, IRIS.X[:, [3, 1]])
    assert flat.axes == ("z", "x")
    assert "other features at their medians" in flat.caption
    assert lift.caption.startswith("b against a · exact plane")
    f = SVC(C=10, gamma=1).fit(IRIS.X[:100], IRIS.y[:100]).decision_function(IRIS.X)
    assert lift.points.places[:, 2] / lift.margins[1] == pytest.approx(f, abs=0.01)


@pytest.mark.parametrize(
    "X",
    [np.arange(6)[:, None], np.outer(np.arange(6), (1, 2, 0)), np.ones((6, 3)), np.eye(6, 40)],
    ids=["one column", "one line", "one place", "more columns than rows"],
)
def test_a_table_without_two_components_is_drawn(X):
    data = Dataset.of(X, [0, 0, 0, 1, 1, 1], features=[f"c{n}" for n in range(X.shape[1])])
    assert_drawable(pictures_of(Experiment(data, SVM), detail=0.3))


@pytest.mark.parametrize(
    ("count", "scale", "C"),
    [
        (300, "standard", 1),
        (300, "standard", 100),
        (120, "none", 1),
        (2200, "standard", 1),  # too many for the polish, so f is known only to the tolerance
    ],
)
def test_an_f_of_two_values_has_the_roc_of_the_column_that_decides(count, scale, C):
    random = np.random.default_rng(0)
    female = random.random(count) < 0.35
    X = np.column_stack([female, random.normal(30, 12, count), random.integers(1, 4, count)])
    y = random.random(count) < np.where(female, 0.8, 0.15)
    data = Dataset.of(X, y, features=("female", "age", "class"))
    context = context_of(Experiment(data, SvmSettings(Linear(), C), Preparation(scale=scale)))
    assert np.abs(context.scores[0]) == pytest.approx(1, abs=1e-3)
    assert len(np.unique(context.scores)) > 2
    assert len(context.metrics.rocs[1]) == 3
    assert area_under(context.metrics.rocs[1]) == pytest.approx(metrics.roc_auc_score(y, female))


@pytest.mark.parametrize(
    "model", [SvmSettings(Linear(), 1e-6), SvmSettings(Linear()), SvmSettings(Gaussian(60.0))]
)
def test_small_but_real_differences_keep_their_ranks(model):
    context = context_of(preset(model, count=200, holdout=0.5))
    found = context.metrics
    assert area_under(found.rocs[1]) == pytest.approx(
        metrics.roc_auc_score(found.y, found.scores[0])
    )


def test_every_view_shows_the_maximised_dual():
    experiment = drawn(
        [(1, 1), (2, 2), (0, 0), (1, 0)], [1, 1, 0, 0], SvmSettings(Linear(), np.inf)
    )
    context = context_of(experiment)
    rows = result_rows(context.fitted, context.score(~context.held_out), None)
    assert {row.label: row.text for row in rows}["Dual objective"] == "2"
    assert draw_curves(context).charts[0].lines[0].places[[0, -1], 1] == pytest.approx([0, 2])
    words = " ".join(words_of(draw_mathematics(context)))
    assert "−2" not in words.split()
    assert facts(context.fitted.model)["objective"] == pytest.approx(-2)  # for --json and tasks
