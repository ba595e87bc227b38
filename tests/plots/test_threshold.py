"""What a moved threshold does to each picture, and the curves on which it is moved."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn import metrics
from sklearn.svm import SVC

from kvis.core.errors import KvisError
from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment, Preparation
from kvis.engine.results import result_rows
from kvis.kernels import ExplicitMap
from kvis.plots import PLOTS, plots_for
from kvis.plots.threshold import percent, read_threshold, threshold_for
from kvis.plots.verdict import verdict_on
from kvis.plots.viewpoint import Viewpoint
from kvis.project import Project
from tests.engine.digits import digits
from tests.engine.support import SVM, drawn, preset, solved
from tests.plots.support import assert_drawable, words_of

MOVED = 0.7
NOTE = "threshold moved to f(x) = 0.7"


@cache
def noisy():
    data = Recipe("moons", 120, 0.4).generate()
    return solved(Experiment(data, replace(SVM, tol=1e-8), Preparation(holdout=0.5)))


@cache
def oracle():
    data, training = noisy().data, ~noisy().held_out
    return SVC(C=10, gamma=1, tol=1e-8).fit(data.X[training], data.y[training]).decision_function


def held_out():
    """The held-out points' classes, and f there by scikit-learn."""
    data, rows = noisy().data, noisy().held_out
    return data.y[rows], oracle()(data.X[rows])


def draw(name, experiment, **changes):
    context = replace(Project(experiment).context(), **changes)
    return next(plot for plot in PLOTS if plot.name == name).draw(context)


def places_of(line):
    return line.places[np.isfinite(line.places).all(axis=1)]


def test_the_boundary_and_the_crosses_move_and_the_margins_stay():
    picture, data = draw("input", noisy().with_threshold(MOVED)), noisy().data
    margins, own, boundary = (oracle()(places_of(line)) for line in picture.lines)
    assert boundary == pytest.approx(MOVED, abs=0.01)
    assert own == pytest.approx(0, abs=0.01)
    assert np.abs(margins) == pytest.approx(1, abs=0.01)
    assert margins.min() < 0 < margins.max()
    assert np.array_equal(picture.points.wrong, (oracle()(data.X) > MOVED) != data.y)
    assert (picture.points.wrong != draw("input", noisy()).points.wrong).any()


def test_in_the_lift_the_plane_rises_between_the_margins_and_the_points_stay():
    before, after = draw("lift", noisy()), draw("lift", noisy().with_threshold(MOVED))
    unit = before.margins[1]  # 1/‖w‖
    assert after.offset == pytest.approx(MOVED * unit)
    assert np.add(after.margins, after.offset) == pytest.approx([-unit, unit])
    assert after.points.places == pytest.approx(before.points.places)
    cut = after.lines[-1]
    assert places_of(cut)[:, 2] == pytest.approx(after.offset)
    assert oracle()(cut.flat[np.isfinite(cut.flat[:, 0])]) == pytest.approx(MOVED, abs=0.05)
    assert np.array_equal(after.points.wrong, (oracle()(noisy().data.X) > MOVED) != noisy().data.y)


def test_the_plane_of_a_typed_map_moves_along_w():
    experiment = solved(preset(replace(SVM, kernel=ExplicitMap()), "circles"))
    before, after = draw("lift", experiment), draw("lift", experiment.with_threshold(MOVED))
    assert (after.normal, after.offset) == (before.normal, pytest.approx(before.offset + MOVED))
    assert np.add(after.margins, after.offset) == pytest.approx(np.add((-1, 1), before.offset))


def test_on_the_surface_only_the_plane_rises():
    before, after = draw("surface", noisy()), draw("surface", noisy().with_threshold(MOVED))
    assert after.height_field.heights == pytest.approx(before.height_field.heights)
    assert after.points.places[:, 2] == pytest.approx(oracle()(noisy().data.X), abs=1e-4)
    boundary = places_of(after.lines[0])
    assert (after.offset, set(boundary[:, 2])) == (MOVED, {MOVED})
    assert oracle()(boundary[:, :2]) == pytest.approx(MOVED, abs=0.03)


def test_the_counts_the_scores_and_the_accuracy_follow():
    experiment, (y, f) = noisy().with_threshold(MOVED), held_out()
    counts = np.array(draw("confusion", experiment).texts).astype(int)
    assert counts.tolist() == metrics.confusion_matrix(y, f > MOVED).tolist()
    assert draw("scores", experiment).texts[1][1] == f"{metrics.recall_score(y, f > MOVED):.1%}"
    context = Project(experiment).context()
    scores = context.score(~context.held_out), context.score(context.held_out)
    rows = {row.label: row.text for row in result_rows(context.fitted, *scores)}
    assert rows["Held-out accuracy"] == f"{metrics.accuracy_score(y, f > MOVED):.1%}"
    assert rows["Threshold"] == "0.7"
    assert scores[1].loss == pytest.approx(metrics.hinge_loss(y, f), abs=1e-4)  # the model's own


def test_the_probe_and_the_readout_give_the_models_own_f_and_the_moved_verdict():
    X, experiment = noisy().data.X, noisy().with_threshold(MOVED)
    point = X[np.abs(oracle()(X) - MOVED / 2).argmin()]
    f = oracle()([point]).item()
    assert 0 < f < MOVED
    said = verdict_on(experiment.trained.fitted, experiment.data, point)
    assert said == f"f(x) = {f:+#.3g}, below the threshold → A"
    picture = draw("probe", experiment, viewpoint=Viewpoint(probe=tuple(point)))
    assert f"= {f:.4g} → A" in words_of(picture)


@pytest.mark.parametrize(
    "name",
    ["input", "lift", "surface", "bumps", "confusion", "scores", "roc", "precision", "probe"],
)
def test_a_picture_says_so_while_the_threshold_is_moved(name):
    assert draw(name, noisy().with_threshold(MOVED), detail=0.3).caption.startswith(NOTE)
    assert "threshold" not in draw(name, noisy(), detail=0.3).caption


@pytest.mark.parametrize("threshold", [-1e100, 1e-300, 1e100])
def test_a_threshold_beyond_every_point_is_drawn(threshold):
    context = replace(Project(noisy().with_threshold(threshold)).context(), detail=0.3)
    assert_drawable({plot.name: plot.draw(context) for plot in plots_for("points")})


def test_the_pictures_of_images_follow():
    three = digits("svm")
    experiment = solved(three.without_class(2)).with_threshold(1.05)
    data, fitted = experiment.data, experiment.trained.fitted
    taken = fitted.scores(data.X)[0] > 1.05
    assert 0 < taken.sum() < data.y.sum()
    pictures = {name: draw(name, experiment) for name in ("gallery", "lift", "surface", "pad")}
    assert all("threshold moved to f(x) = 1.05" in p.caption for p in pictures.values())
    assert np.array_equal(pictures["gallery"].verdicts, taken)
    lift, rows = pictures["lift"], np.searchsorted(data.ids, pictures["lift"].points.ids)
    assert np.array_equal(lift.points.places[:, 2] > lift.offset, taken[rows])
    assert np.array_equal(lift.points.wrong, (taken != data.y)[rows])
    assert pictures["surface"].offset == 1.05


def test_the_precision_recall_curve_is_that_of_scikit_learn():
    picture, (y, f) = draw("precision", noisy()), held_out()
    precision, recall, _ = metrics.precision_recall_curve(y, f)
    assert picture.stops == pytest.approx(np.column_stack([recall, precision])[::-1])
    average = metrics.average_precision_score(y, f)
    assert picture.legend[0].text == f"B, average precision {average:.3f}"
    across, up = picture.charts[0].lines[-1].places.T
    assert np.diff(across) @ up[1:] == pytest.approx(average)  # the area under what is drawn


def test_the_threshold_of_each_stop_gives_that_place_on_both_curves():
    roc, precision, (y, f) = draw("roc", noisy()), draw("precision", noisy()), held_out()
    assert len(roc.stops) == len(precision.stops) == len(y) + 1
    for stop in range(len(roc.stops)):
        threshold = roc.threshold_at(stop)
        taken = f > threshold
        assert roc.stops[stop] == pytest.approx([taken[y == 0].mean(), taken[y == 1].mean()])
        assert precision.stops[stop, 1] == pytest.approx(y[taken].mean() if stop else 1)
        assert roc.stop_of(threshold) == stop
        assert len(repr(abs(threshold))) <= 7
    assert roc.threshold_at(roc.stop_of(0)) == 0


def test_no_threshold_parts_points_that_tie():
    X = np.repeat([(0, 0), (1, 0), (2, 0)], 4, axis=0)
    experiment = solved(drawn(X, [0, 0, 0, 1, 0, 0, 1, 1, 0, 1, 1, 1]))
    roc, f = draw("roc", experiment), experiment.trained.fitted.scores(X)[0]
    assert [(f > roc.threshold_at(stop)).sum() for stop in range(len(roc.stops))] == [0, 4, 8, 12]


def test_more_classes_have_a_curve_each_and_no_threshold():
    experiment = solved(preset(name="three-classes", holdout=0.5)).with_threshold(MOVED)
    assert experiment.trained.fitted.threshold == 0
    for picture in (draw("roc", experiment), draw("precision", experiment)):
        assert (len(picture.legend), len(picture.stops)) == (3 + 1, 0)  # and chance
        assert picture.advice == "a threshold needs two classes"
        assert "moved" not in picture.caption
    with pytest.raises(KvisError, match="needs two classes"):
        threshold_for(experiment.trained.fitted, "1")


def test_a_typed_threshold():
    assert [read_threshold(t) for t in ("−1.5", " 80 % ")] == [(-1.5, False), (0.8, True)]
    for text in ("", "high", "nan", "inf", "0%", "100%", "1e999"):
        with pytest.raises(KvisError, match="A threshold is a value of f"):
            read_threshold(text)
    with pytest.raises(KvisError, match="probability=on"):
        threshold_for(noisy().trained.fitted, "80%")


def test_a_probability_is_never_rounded_to_certainty():
    shown = [percent(p) for p in (0.5, 0.70123, 0.99996, 1, 2e-5)]
    assert shown == ["50%", "70.1%", "99.996%", "100%", "0.002%"]
