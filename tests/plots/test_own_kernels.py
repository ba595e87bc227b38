"""A network's own kernels: beside the infinite ones, over the timeline, and under the SVM."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.svm import SVC
from torch import nn

from kvis import tangent_kernel
from kvis.core.steps import Cancelled, cancellable, finish
from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment
from kvis.engine.training import Training, with_test_set
from kvis.kernels import Nngp, Ntk
from kvis.models.nets.model import MlpSettings
from kvis.models.nets.tangent import DenseNetwork
from kvis.models.nets.wide import WideSettings
from kvis.plots.own_kernel.after import (
    MOMENTS,
    draw_after,
    draw_before,
    draw_before_and_after,
    outcome_of,
)
from kvis.plots.own_kernel.curves import draw_kernel_curves, measured
from kvis.plots.own_kernel.networks import gram_rows, untrained
from kvis.plots.own_kernel.tangent import draw_tangent, kernels_between
from kvis.plots.viewpoint import Viewpoint
from kvis.project import Project
from tests.engine.digits import digits
from tests.engine.support import MLP, preset
from tests.plots.support import words_of

WIDE = WideSettings(width=32, steps=10)


def watched(experiment, **options):
    """The context in the window, and that of the project when it is opened again."""
    training = Training(experiment)
    finish(training.to_the_end())
    live = experiment.context(
        training.timeline.frames[-1].fitted, curves=training.curves, **options
    )
    return live, Project(experiment.with_trained(training.trained())).context()


def by_torch(model, X, Z, kind, mix=(-1.0, 1.0)):
    """The perceptron's kernel, for this mix of its outputs."""
    parts = []
    for weights, biases in zip(model.weights, model.biases, strict=True):
        layer = nn.Linear(*weights.shape[::-1]).double().requires_grad_(kind == "tangent")
        layer.load_state_dict({"weight": torch.tensor(weights), "bias": torch.tensor(biases)})
        parts += layer, nn.Tanh()
    parts[-2].requires_grad_(True)
    mixer = nn.Linear(len(mix), 1, bias=False).double().requires_grad_(False)
    mixer.weight[0] = torch.tensor(mix)
    return tangent_kernel(nn.Sequential(*parts[:-1], mixer), X, Z)


def cka(K, y):
    H = np.eye(len(y)) - 1 / len(y)
    a, b = H @ K @ H, H @ np.outer(y, y) @ H
    return np.trace(a @ b) / np.sqrt(np.trace(a @ a) * np.trace(b @ b))


def test_the_perceptron_is_compared_in_shape_and_says_so():
    context, _ = watched(preset(MLP, count=30, scale="standard"))
    X = context.data.X[gram_rows(context)]
    scaled, picture = context.fitted.scaler(X), draw_tangent(context)
    for kind, limit in ("tangent", Ntk(1, "erf")), ("last", Nngp(1, "erf")):
        own, infinite = by_torch(context.fitted.model, scaled, scaled, kind), limit(scaled, scaled)
        np.testing.assert_allclose(kernels_between(context, X, X)[kind].own, own, 1e-4, 1e-4)
        own, infinite = (K / np.diag(K).mean() for K in (own, infinite))
        gap = np.linalg.norm(own - infinite) / np.linalg.norm(infinite)
        assert f"gap {gap:.1%} in shape" in words_of(picture)
    assert "mean diagonal, and erf stands in for Tanh" in picture.caption
    assert (np.diff(context.data.y[gram_rows(context)]) >= 0).all()


def test_the_kernel_of_a_regression_does_not_depend_on_the_values_unit():
    small = preset(replace(MLP, epochs=2), "sine", 20)
    large = small.with_data(small.data.relabelled(np.arange(20), 1000 * small.data.targets))
    grams = [kernels_between(watched(e)[0], e.data.X, e.data.X) for e in (small, large)]
    np.testing.assert_allclose(grams[0]["tangent"].own, grams[1]["tangent"].own, 1e-3, 1e-3)


@pytest.mark.parametrize("activation", ["erf", "relu"])
def test_the_wide_networks_kernels_meet_the_infinite_ones(activation):
    gaps = []
    for width in 8, 4096:
        context, _ = watched(preset(WideSettings(width, activation=activation, steps=1), count=20))
        grams = kernels_between(context, context.data.X, context.data.X).values()
        gaps.append([gram.gap(in_shape=False) for gram in grams])
    assert min(gaps[0]) > 0.1 > 0.06 > max(gaps[1])
    assert f"gap {gaps[1][0]:.1%}" in words_of(draw_tangent(replace(context, detail=0.3)))


def test_the_curves_measure_each_frame_once_and_follow_the_timeline(monkeypatch):
    context, _ = watched(preset(MLP, count=30))
    X, y, frames = context.data.X, context.data.y, context.curves.frames
    expected = [[7], [], []]
    for kind in "last", "tangent":
        start, now = (by_torch(frames[step][1].model, X, X, kind) for step in (0, 7))
        expected[1].append(np.linalg.norm(now - start) / np.linalg.norm(start))
        expected[2].append(cka(now, y))
    rewound = replace(context, fitted=frames[7][1], curves=replace(context.curves, now=7))
    table = measured(rewound)
    np.testing.assert_allclose(table[table[:, 0] == 7][0], np.concatenate(expected), 1e-4)
    assert (table[0, :3].tolist(), table[-1, 0]) == ([0, 0, 0], MLP.epochs)
    monkeypatch.delattr(DenseNetwork, "kernels")
    assert draw_kernel_curves(rewound).now == 7


def test_a_draft_measures_few_frames_and_the_full_picture_the_rest():
    context, _ = watched(preset(replace(MLP, epochs=40), count=20))
    draft = measured(replace(context, detail=0.5))
    assert (len(draft) <= 8, draft[0, 0], draft[-1, 0]) == (True, 0, 40)
    np.testing.assert_array_equal(measured(context), measured(replace(context, memory={})))
    with cancellable(lambda: True), pytest.raises(Cancelled):
        measured(replace(context, memory={}))


@pytest.mark.parametrize(
    "experiment",
    [preset(MLP, "three-classes", 30, seed=3), preset(MLP, "sine", 20), preset(WIDE, count=20)],
    ids=["classes", "values", "wide"],
)
def test_a_reopened_project_has_the_true_ends_and_no_line_between_them(experiment):
    live, reopened = watched(experiment)
    np.testing.assert_allclose(measured(reopened), measured(live)[[0, -1]])
    picture = draw_kernel_curves(reopened)
    assert "keeps no timeline" in picture.caption
    assert all(np.isnan(line.places[1, 1]) for chart in picture.charts for line in chart.lines)
    assert "timeline" not in draw_kernel_curves(live).caption


def test_the_start_is_drawn_anew_when_a_class_was_added():
    three = preset(MLP, "three-classes", 30)
    training = Training(three.with_data(three.data.take(three.data.y < 2)))
    finish(training.to_the_end())
    assert training.carry_on(three)
    finish(training.to_the_end())
    viewpoint = Viewpoint(pair=(1, 2))
    context = three.context(training.freeze(), curves=training.curves, viewpoint=viewpoint)
    first = training.timeline.frames[0].fitted.model
    np.testing.assert_array_equal(untrained(context).model.weights[0], first.weights[0])
    assert np.isfinite(measured(context)).all()


@pytest.mark.parametrize("kind", ["last", "tangent"])
def test_before_and_after_are_the_svms_on_the_two_kernels_with_exact_lifts(kind):
    experiment = preset(MLP, count=60, holdout=0.5)
    context, _ = watched(experiment, viewpoint=Viewpoint(own_kernel=kind), detail=0.3)
    X, y, known = context.data.X, context.data.y, ~context.held_out
    networks = context.curves.frames[0][1].model, context.fitted.model
    for moment, network, draw in zip(MOMENTS, networks, (draw_before, draw_after), strict=True):
        K = by_torch(network, X, X[known], kind)
        K /= np.diag(K[known]).mean()
        oracle = SVC(kernel="precomputed", C=10, tol=1e-7).fit(K[known], y[known])
        c, support = oracle.dual_coef_[0], oracle.support_
        heights = oracle.decision_function(K) / np.sqrt(c @ K[known][support][:, support] @ c)
        outcome, scene = outcome_of(context, moment), draw(context)
        np.testing.assert_allclose(scene.points.places[:, 2], heights, atol=2e-3)
        assert outcome.error == pytest.approx(1 - oracle.score(K[~known], y[~known]))
        assert outcome.support == scene.points.support.sum() == len(support)
        assert draw(context) is scene is not draw(replace(context, detail=1))
        assert outcome.alignment == pytest.approx(cka(K[known], y[known]), 1e-4)
        assert f"{outcome.error:.1%}" in words_of(draw_before_and_after(context))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cnn", "fried", "mlp"])
def test_the_last_layer_on_images(name):
    experiment = digits(name)
    live, reopened = watched(experiment, viewpoint=Viewpoint(pair=None))
    y, known = live.data.y, ~live.held_out
    for moment, fitted in zip(MOMENTS, (live.curves.frames[0][1], live.fitted), strict=True):
        H = fitted.model.features(fitted.scaler(live.data.X)).astype(float)
        K = H @ H[known].T + 1
        K /= np.diag(K[known]).mean()
        oracle = SVC(kernel="precomputed", C=10, tol=1e-7).fit(K[known], y[known])
        for context in live, reopened:
            outcome = outcome_of(context, moment)
            assert outcome.error == pytest.approx(1 - oracle.score(K[~known], y[~known]))
            assert abs(outcome.support - len(oracle.support_)) <= 1
    scene = draw_before(live)
    assert (scene.has_plane, len(scene.margins), scene.points.photos is None) == (True, 2, False)
    hint = draw_after(replace(live, viewpoint=Viewpoint(own_kernel="tangent"))).hint
    assert ("dense layers" in hint) == (name != "mlp")


@pytest.mark.slow
def test_training_makes_the_kernel_suit_the_spirals():
    """The figures are another implementation's, whose first weights were other random draws."""
    model = MlpSettings(epochs=1000, batch_size=200, l2=0.0)
    test, found = Recipe("spirals", 1000, 0.15, seed=1).generate(), []
    for seed in range(5):
        experiment = preset(model, "spirals", 200, seed=seed)
        project = finish(Project(with_test_set(experiment, test)).with_model())
        contexts = (
            replace(project.context(), viewpoint=Viewpoint(own_kernel=kind))
            for kind in ("last", "tangent")
        )
        outcomes = (outcome_of(context, moment) for context in contexts for moment in MOMENTS)
        found.append([(100 * o.error, o.support, o.alignment) for o in outcomes])
    before, after, tangent_before, tangent_after = np.median(found, axis=0)
    assert (np.abs(before - (36, 130, 0.13)) <= (4, 10, 0.04)).all()
    assert (np.abs(after - (0.6, 12, 0.315)) <= (0.6, 3, 0.045)).all()
    assert abs(tangent_before[0] - 38) <= 6
    assert tangent_after[0] <= 1.2


def test_other_models_get_a_hint():
    context, _ = watched(preset(count=10))
    for draw in draw_tangent, draw_kernel_curves, draw_before, draw_before_and_after:
        assert "not a network" in draw(context).hint
    assert draw_after(Experiment.opening().context(None)).hint
