from dataclasses import replace

import numpy as np
import pytest
import torch

from kvis.models.nets.activations import ACTIVATIONS
from kvis.models.nets.settings import MlpSettings
from kvis.models.svm.settings import SvmSettings
from tests.models.training import accuracy, finished, preset, trained

GPU = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None
THREE = preset("three-classes")

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not GPU, reason="needs a CUDA or MPS device")]


@pytest.mark.parametrize(
    "change",
    [{"optimizer": name} for name in ("sgd", "momentum", "rmsprop")]
    + [{"activation": name} for name in ACTIVATIONS],
    ids=str,
)
def test_the_gpu_trains_as_the_cpu_does(change):
    settings = MlpSettings(epochs=3, **change)
    run = finished(settings.start(THREE, GPU))
    assert run.device == GPU
    expected = trained(settings, THREE, "cpu").scores(THREE.X)
    np.testing.assert_allclose(run.freeze().scores(THREE.X), expected, atol=2e-3)


def test_the_gpu_follows_a_change_of_classes_as_the_cpu_does():
    settings, scores = MlpSettings(epochs=2, optimizer="sgd", l1=1e-3), []
    for device in "cpu", GPU:
        run = finished(settings.start(replace(THREE, y=THREE.y.clip(min=1)), device))
        assert run.carry_on(THREE, settings)
        scores.append(finished(run).freeze().scores(THREE.X))
    np.testing.assert_allclose(*scores, atol=1e-4)


def test_dropout_on_the_gpu_learns_and_repeats():
    first, second = (trained(MlpSettings(epochs=60, dropout=0.1), THREE, GPU) for _ in range(2))
    assert accuracy(first, THREE) > 0.9
    np.testing.assert_allclose(first.scores(THREE.X), second.scores(THREE.X), atol=1e-4)


def test_divergence_on_the_gpu_pauses_at_a_finite_step():
    settings = MlpSettings(activation="relu", learning_rate=1e6, optimizer="sgd")
    run = finished(settings.start(THREE, GPU))
    assert run.converged is False
    assert np.isfinite(run.freeze().scores(THREE.X)).all()


def test_auto_takes_the_gpu_only_for_a_large_network():
    assert MlpSettings().start(THREE).device == "cpu"
    assert MlpSettings((2048,) * 3, batch_size=200).start(THREE).device == GPU


def test_the_svm_says_that_it_stays_on_the_cpu():
    run = SvmSettings().start(THREE, GPU)
    assert run.device == "cpu"
    assert "runs on the CPU" in run.warnings[0]
