"""Training the Convolutional Kernel Network's filters with labels."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power
from sklearn.svm import LinearSVC

from kvis.core.steps import finish
from kvis.models.ckn import forward
from kvis.models.ckn.forward import Network
from kvis.models.ckn.head import signs_of
from kvis.models.ckn.settings import CknSettings
from kvis.models.ckn.supervised import (
    RIDGE,
    FilterTraining,
    InverseRoot,
    MovingBank,
    differentiating,
    validating_rows,
)
from tests.models.pixels import digits, in_slices, stripes, thawed
from tests.models.training import accuracy, facts, finished, trained

SMALL = CknSettings(input="patch", filters=(4, 6), patches=500, grid=2, epochs=4, learning_rate=0.3)
SEEN, NEW = digits(0, 240), digits(500, 800)


def slope_along(function, x, direction, step):
    return (function(x + step * direction) - function(x - step * direction)) / (2 * step)


@pytest.mark.parametrize(
    "eigenvalues",
    [(0.2, 0.5, 1, 2, 4), (1, 1, 1, 1, 1), (0.3, 0.3, 2, 2, 2), (0, 0, 0, 1, 4)],
    ids=["distinct", "all equal", "repeated", "singular"],
)
def test_the_whitenings_backward_pass_equals_finite_differences(eigenvalues):
    random = np.random.default_rng(0)
    U, G = np.linalg.qr(random.normal(size=(5, 5)))[0], random.normal(size=(5, 5))
    K = U * eigenvalues @ U.T

    def oracle(K):
        return fractional_matrix_power(K + RIDGE * np.eye(5), -0.5).real

    root = InverseRoot(K)
    np.testing.assert_allclose(root.value, oracle(K), atol=1e-9)
    for change in random.normal(size=(3, 5, 5)):
        change += change.T
        expected = slope_along(lambda K: (G * oracle(K)).sum(), K, change, 1e-7)
        assert (root.backward(G) * change).sum() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("input", ["patch", "gradient"])
def test_the_gradient_by_every_layers_filters_equals_finite_differences(input, monkeypatch):
    """With two filters alike, a blank image, and a batch in several pieces."""
    settings = replace(SMALL, input=input, whiten="on", filters=(4, 5), epochs=0)
    model, random = trained(settings, digits(0, 30)), np.random.default_rng(0)
    *fixed, first, second = model.encoder.banks
    layers = MovingBank(first), MovingBank(replace(second, filters=second.filters[[0, 0, 2, 3, 4]]))
    X, signs = NEW.X[:6] * np.sign(np.arange(6))[:, None], signs_of(NEW.y[:6], model.labels)
    plane = random.normal(size=(10, model.encoder.width + 1))
    monkeypatch.setattr(forward, "_CPU_CELLS", 1 << 13)

    def banks():
        return *fixed, *(layer.bank for layer in layers)

    def loss(plane):
        scores = Network(banks()).features(X) @ plane[:, :-1].T - plane[:, -1]
        return np.square((1 - signs * scores).clip(min=0)).sum() / len(X)

    by_plane, *rest = finish(differentiating(banks(), plane, X, signs, "cpu"))
    assert np.square(by_plane).sum() == pytest.approx(
        slope_along(loss, plane, by_plane, 1e-4), 1e-3
    )
    for layer, *parts in zip(layers, rest[::2], rest[1::2], strict=True):
        Z, gradient = layer.Z, layer.gradient(*parts)
        direction = gradient / np.linalg.norm(gradient) + 0.1 * random.normal(size=Z.shape)
        expected = slope_along(lambda Z, at=layer: at.place(Z) or loss(plane), Z, direction, 1e-3)
        assert (gradient * direction).sum() == pytest.approx(expected, rel=0.01)
        layer.place(Z)


@pytest.fixture(scope="module")
def frames():
    run, frames = SMALL.start(SEEN, "cpu"), []
    while not run.finished:
        run.advance(len(frames), math.inf)
        assert run.steps == len(frames)
        frames.append(run.freeze())
    return frames


def test_one_network_improves_while_its_filters_turn(frames):
    first, last = frames[0], frames[-1]
    start, end = (model.layers()[0] for model in (first, last))
    np.testing.assert_array_equal(start.filters, end.first_filters)
    np.testing.assert_allclose(np.square(end.filters).sum(axis=(1, 2, 3)), 1, rtol=1e-5)
    assert (start.filters * end.filters).sum() / 4 < math.cos(0.2)
    without_labels = trained(replace(SMALL, epochs=0), SEEN)
    np.testing.assert_allclose(without_labels.layers()[0].filters, start.filters, atol=1e-6)
    assert accuracy(last, NEW) > accuracy(without_labels, NEW) + 0.02
    losses = [model.loss(model.scores(NEW.X), NEW.y) for model in (first, frames[-2], last)]
    assert max(losses[1:]) < 0.95 * losses[0]
    assert {model.objective for model in frames} == {None}  # so the curves show the loss


def test_it_ends_with_the_svm_of_all_the_images(frames):
    features = frames[-1].activations(SEEN.X, -1).astype(float)
    expected = LinearSVC(C=10, dual=False, tol=1e-7).fit(features, SEEN.y).decision_function
    np.testing.assert_allclose(frames[-1].scores(SEEN.X), expected(features).T, atol=0.01)


@pytest.mark.parametrize("place", [7, -1])
def test_any_frame_is_saved_whole(frames, place):
    model = frames[place]
    again = thawed(SMALL, model, SEEN)
    np.testing.assert_allclose(again.scores(NEW.X), model.scores(NEW.X), atol=1e-5)
    np.testing.assert_equal(again.arrays(), model.arrays())
    assert (again.facts(), "best_epoch" in facts(again)) == (model.facts(), place == -1)


def test_the_seed_decides_and_the_deadlines_do_not(frames):
    run = SMALL.start(SEEN, "cpu")
    assert "filter epoch 4 of 4" in in_slices(run)
    np.testing.assert_array_equal(run.freeze().weights, frames[-1].weights)


@pytest.mark.parametrize(("losses", "best"), [((5, 3, 4), 1), ((3, 5, 4), 0)])
def test_the_filters_that_validate_best_are_kept(losses, best, monkeypatch):
    seen, losses, solving = [], iter(losses), FilterTraining._solving

    def spied(training, features):
        seen.append(training.banks[0].filters)
        return solving(training, features)

    monkeypatch.setattr(FilterTraining, "_solving", spied)
    monkeypatch.setattr("kvis.models.ckn.supervised.squared_hinge", lambda *_: next(losses))
    run = finished(replace(SMALL, epochs=2).start(digits(0, 90), "cpu"))
    assert facts(run.freeze())["best_epoch"] == best
    assert ("first filters" in "".join(run.warnings)) == (best == 0)
    np.testing.assert_array_equal(run.freeze().layers()[0].filters, seen[best])


def test_validation_takes_a_sixth_of_each_class():
    y = np.repeat([0, 2, 3], [60, 13, 5])
    rows = validating_rows(y, np.random.default_rng(0))
    assert (len(set(rows)), np.bincount(y[rows], minlength=4).tolist()) == (12, [10, 0, 2, 0])


def test_too_few_images_to_validate_keep_the_last_filters():
    assert trained(replace(SMALL, epochs=2), stripes((3, 8, 8), 4)).best_epoch == 2


def test_other_labels_or_another_c_need_a_new_run():
    run = SMALL.start(SEEN, "cpu")
    assert not run.carry_on(replace(SEEN, y=SEEN.y % 3), SMALL)
    assert not run.carry_on(SEEN, replace(SMALL, C=1))
