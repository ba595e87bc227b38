"""What suits the convolutional networks to few images: their defaults, budget and validation."""

import math
from dataclasses import replace

import numpy as np
import pytest
from torch.nn import functional

from kvis.core.arrays import SavedArrays
from kvis.core.steps import finish
from kvis.models.convnets import run as convnet_run
from kvis.models.convnets.model import ConvnetModel
from kvis.models.convnets.settings import CnnSettings, FriedSettings
from kvis.models.convnets.validation import Validation, held_back
from tests.data.images.support import photographs
from tests.models.training import accuracy, facts, finished, image_problem, stripes, trained

TINY = CnnSettings(channels=(4,), units=8)
each_kind = pytest.mark.parametrize("kind", [CnnSettings, FriedSettings])


@each_kind
def test_the_defaults_follow_the_images_until_the_user_changes_them(kind):
    pixels, y = photographs(60)
    photos = kind().suited_to(image_problem(pixels, y))
    assert photos == kind().with_value("preset", "photos")
    lit_from_the_left = (pixels * np.linspace(1, 0.2, 24) ** 2).astype(np.uint8)
    assert photos.suited_to(image_problem(lit_from_the_left, y)) == replace(photos, augment="warp")
    assert photos.suited_to(stripes((1, 20, 20), 40)) == kind(epochs="auto")
    assert photos.suited_to(stripes((1, 20, 20), 500)) == kind()
    for own in kind(epochs=7), kind().with_value("preset", "full"), replace(photos, units=9):
        assert own.suited_to(image_problem(pixels, y)) == own.suited_to(stripes()) == own


@each_kind
def test_the_released_presets_have_none_of_the_later_settings(kind):
    later = {"update": "adam", "smoothing": 0, "validation": 0}
    for name in {"quick", "lenet", "full"} & set(kind.presets):
        settings = kind().with_value("preset", name)
        assert {key: getattr(settings, key) for key in later} == later
    assert (FriedSettings().design, FriedSettings().depth) == ("lenet", 1)


@pytest.mark.parametrize(("count", "steps", "epochs"), [(6, 20, 20), (96, 21, 7), (320, 30, 3)])
def test_a_budget_in_batches_gives_few_images_more_epochs(count, steps, epochs):
    run = finished(replace(TINY, epochs="auto", batches=20).start(stripes(count=count), "cpu"))
    assert (run.steps, run.phase) == (steps, f"epoch {epochs} of {epochs}")


@pytest.mark.parametrize("is_halved", [False, True])
def test_pooling_first_trains_the_network_that_is_shown(is_halved, monkeypatch):
    """With one batch and no rate, the statistics are that batch's, so the losses must agree."""
    monkeypatch.setattr(convnet_run, "has_fast_bfloat16", lambda: is_halved)
    problem, settings = stripes((3, 13, 18), 200), CnnSettings(design="fast", depth=2, epochs=2)
    begun, seen, loss = trained(settings, problem), [], functional.cross_entropy
    monkeypatch.setattr(functional, "cross_entropy", lambda *a: seen.append(a) or loss(*a))
    still = replace(settings, epochs=1, learning_rate=0, batch_size=200)
    model = finished(still.resume(problem, "cpu", begun, 0)).freeze()
    assert [part.title[:4] for part in model.parts[:3]] == ["conv", "max ", "conv"]
    assert (model.state[0]["gains"] == 1).all()
    assert (model.state[2]["gains"] != 1).all()
    logits = np.sort(seen[0][0].detach().numpy().T)
    assert np.ptp(logits) > 1
    np.testing.assert_allclose(
        np.sort(model.scores(problem.X)), logits, atol=0.05 if is_halved else 0.01
    )


def test_smoothing_caps_the_probability_of_the_right_class():
    problem, settings = stripes(), replace(TINY, units=32, epochs=60, learning_rate=0.01)
    model = trained(replace(settings, smoothing=0.3), problem)
    right = model.probabilities(model.scores(problem.X))[problem.y, np.arange(48)]
    assert right.mean() == pytest.approx(1 - 0.3 + 0.3 / 3, abs=0.03)


def test_validation_takes_its_share_of_each_class_or_nothing():
    problem, none = stripes((1, 2, 2), 330), np.empty(0)
    held = held_back(problem, 0.1, none)
    assert np.bincount(problem.y[held]).tolist() == [11, 11, 11]
    assert not held_back(problem, 0.08, none).any()
    assert held_back(stripes((1, 2, 2), 6000), 0.5, none).sum() == 999
    assert np.array_equal(held_back(problem, 0.5, problem.keys[~held]), held)


def test_validation_images_are_in_no_batch_even_when_training_goes_on():
    problem, settings = stripes(count=90), replace(TINY, epochs=2, validation=0.4)
    held = held_back(problem, 0.4, np.empty(0))
    other = replace(problem, X=np.where(held[:, None], 1 - problem.X, problem.X))
    models = []
    for each in problem, other:
        run = finished(settings.start(each, "cpu"))
        assert run.carry_on(each, replace(settings, validation=0.5))
        models.append(finished(run).freeze())
    assert [model.checkpoint[::2] for model in models] == [(8, 36)] * 2
    np.testing.assert_equal(models[0].state, models[1].state)


@pytest.mark.parametrize(("wrong_at_last", "kept"), [(0, 3), (4, 3), (5, 2), (40, 2)])
def test_an_earlier_network_is_kept_only_if_it_is_clearly_better(wrong_at_last, kept, monkeypatch):
    model = TINY.start(stripes(), "cpu").freeze()
    validation = Validation(np.zeros((40, 144)), np.zeros(40, int), 0, 3)
    for step, wrong in enumerate([20, 0, wrong_at_last], 1):
        monkeypatch.setattr(ConvnetModel, "predict", lambda *_, wrong=wrong: np.arange(40) < wrong)
        chosen = finish(validation.check(model, step))
    assert chosen.checkpoint == (kept, 40 - wrong_at_last * (kept == 3), 40)


def test_a_training_that_goes_wrong_ends_on_its_best_network(monkeypatch):
    monkeypatch.setattr(convnet_run, "rate_share", lambda done, _: 1 if done < 70 else 500)
    problem, settings = stripes(count=120), replace(TINY, epochs=40, learning_rate=0.01)
    assert accuracy(trained(replace(settings, batch_size=60), problem), problem) < 0.7
    run = finished(replace(settings, batch_size=45, validation=0.25).start(problem, "cpu"))
    model, held = run.freeze(), held_back(problem, 0.25, np.empty(0))
    right = model.predict(model.scores(problem.X[held])) == problem.y[held]
    assert (run.steps, facts(model)["best_step"]) == (80, 64)
    assert facts(model)["validation_accuracy"] == right.mean() > 0.85
    assert facts(settings.thaw(SavedArrays(model.arrays()), 144)) == facts(model)
    with pytest.raises(ValueError, match="checkpoint"):
        settings.thaw(SavedArrays(model.arrays() | {"checkpoint": np.array([1, 0, 0])}), 144)
    run.advance(81, math.inf)
    assert run.freeze().checkpoint is None
