"""What suits the Convolutional Kernel Network to photographs: whitening, copies and a chosen C."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.linalg import fractional_matrix_power
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.svm import LinearSVC

from kvis.core.steps import finish
from kvis.models.ckn import run as running
from kvis.models.ckn.head import (
    CHOICES_OF_C,
    choosing_C,
    left_out_scores,
    packed,
    signs_of,
    unpacked,
)
from kvis.models.ckn.learning import whitened
from kvis.models.ckn.settings import CknSettings
from tests.data.images.support import photographs
from tests.models.pixels import digits, image_problem, stripes, thawed
from tests.models.training import accuracy, facts, finished, trained

SMALL = CknSettings(filters=(16,), patches=500)
SEEN, NEW = digits(0, 100), digits(500, 700)


def test_photographs_get_their_preset_unless_the_user_has_changed_a_setting():
    (pixels, y), usual = photographs(60), CknSettings()
    photos, preset = image_problem(pixels, y), usual.with_value("preset", "photos")
    assert usual.suited_to(photos) == preset
    one_sided = image_problem(pixels * np.linspace(1, 0.2, 24) ** 2, y)
    assert preset.suited_to(one_sided) == replace(preset, augment="none")
    assert preset.suited_to(SEEN) == usual
    assert SMALL.suited_to(photos) == SMALL


@pytest.mark.parametrize("name", ["quick", "full"])
def test_the_released_presets_have_none_of_the_later_settings(name):
    settings = CknSettings().with_value("preset", name)
    assert (settings.whiten, settings.epochs, settings.augment) == ("off", 0, "none")
    assert (settings.C, settings.grid, settings.filters[0] in (128, 400)) == (10, 4, True)


def test_few_images_or_large_ones_get_fewer_copies():
    settings = CknSettings().with_value("preset", "photos")
    small, large = (settings.layouts((3, side, side)) for side in (32, 64))
    assert settings.copies_of(40, small) == 800
    assert settings.copies_of(5000, small) // 4 == settings.copies_of(5000, large) > 1000
    assert replace(settings, copies=7).copies_of(40, small) == 7
    assert replace(settings, augment="none").copies_of(40, small) == 0


def test_whitening_equals_its_formula():
    patches = np.random.default_rng(0).normal(size=(300, 4)) @ np.tri(4)
    moment = patches.T @ patches
    expected = fractional_matrix_power(4 * moment / moment.trace() + 0.1 * np.eye(4), -0.5)
    found, matrix = whitened(torch.tensor(patches, dtype=torch.float32))
    np.testing.assert_allclose(matrix, expected, atol=1e-4)
    patches = patches @ expected
    np.testing.assert_allclose(found, patches / np.linalg.norm(patches, axis=1)[:, None], atol=1e-4)


def test_a_whitened_layer_meets_whitened_patches_and_is_saved_whole():
    settings, problem = replace(SMALL, input="patch", whiten="on", C="auto"), stripes((3, 8, 8))
    model = trained(settings, problem)
    account = model.account(problem.X[0], 0, (5, 1, 2))
    left, top, *_ = account.box
    cut = problem.X[0].reshape(3, 8, 8)[:, top : top + 3, left : left + 3].transpose(1, 2, 0)
    expected = (cut - cut.mean()).ravel() @ model.encoder.banks[0].patch_whitening
    np.testing.assert_allclose(account.patch.transpose(1, 2, 0).ravel(), expected, atol=1e-5)
    assert account.sums[0][1] == pytest.approx(np.linalg.norm(expected), rel=1e-5)
    again = thawed(settings, model, problem)
    np.testing.assert_allclose(again.scores(problem.X), model.scores(problem.X), atol=1e-5)
    assert facts(again)["chosen_C"] == facts(model)["chosen_C"] in CHOICES_OF_C


def test_left_out_scores_equal_those_of_refitting():
    X = np.random.default_rng(0).normal(size=(9, 12))
    signs = signs_of(np.arange(9) % 3, np.arange(3))
    ridge = Ridge(alpha=1 / (2 * CHOICES_OF_C[1]), fit_intercept=False)
    expected = cross_val_predict(ridge, np.c_[X, np.ones(9)], signs, cv=LeaveOneOut())
    np.testing.assert_allclose(left_out_scores(X @ X.T, signs)[1], expected, atol=1e-9)


def test_noisy_labels_get_a_smaller_c():
    features = packed(trained(SMALL, SEEN).activations(NEW.X, -1))
    clean, noise = (finish(choosing_C(features, y)) for y in (NEW.y, np.sort(NEW.y)))
    assert noise == min(CHOICES_OF_C) <= clean / 10


def test_copies_teach_it_shifts_and_do_not_depend_on_earlier_settings():
    images = np.pad(NEW.images.pixels.reshape(-1, 1, 8, 8), [(0, 0)] * 3 + [(1, 0)], "edge")
    shifted = image_problem(images[..., :8], NEW.y)
    settings = replace(SMALL, augment="shift", copies=1000)
    model = trained(settings, SEEN)
    assert accuracy(model, shifted) > accuracy(trained(SMALL, SEEN), shifted) + 0.05
    assert set(model.support_keys) <= set(SEEN.keys)
    run = finished(replace(settings, C=1).start(SEEN, "cpu"))
    assert run.carry_on(SEEN, settings)
    np.testing.assert_array_equal(finished(run).freeze().weights, model.weights)


def test_unchanged_copies_act_as_a_larger_c(monkeypatch):
    """At this C every image is inside the margin, so each gets three copies."""
    monkeypatch.setattr(running, "augmented", lambda images, *_: images)
    monkeypatch.setattr(running, "_COPY_GAP", running.GAP)  # the oracle is the exact optimum
    model = trained(replace(SMALL, C=0.01, augment="shift", copies=300), SEEN)
    features = model.activations(SEEN.X, -1).astype(float)
    oracle = LinearSVC(C=0.04, dual=False, tol=1e-8).fit(features, SEEN.y)
    np.testing.assert_allclose(
        model.scores(SEEN.X), oracle.decision_function(features).T, atol=2e-3
    )


def test_copies_stay_within_the_memory_for_features(monkeypatch):
    monkeypatch.setattr(running, "MOST_BYTES", 2 * 16 * 16 * 130)
    monkeypatch.setattr(running, "_COPIES", (100, 100))
    run = finished(replace(SMALL, augment="warp", copies=400).start(SEEN, "cpu"))
    assert (run.converged, run._head.filled, len(run._features)) == (True, 130, 130)
    rows = run._head.alphas * signs_of(SEEN.y[run._head.sources], np.arange(10))
    np.testing.assert_allclose(rows.T @ unpacked(run._features), run.freeze().weights, atol=1e-4)
