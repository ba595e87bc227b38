from dataclasses import replace

import numpy as np
import pytest
import torch

import kvis
from kvis.core.devices import memory_explained, present_devices
from kvis.core.errors import KvisError
from kvis.features.hadamard import hadamard
from kvis.models.convnets.settings import CnnSettings, FriedSettings
from kvis.models.features.model import FeaturesSettings
from kvis.models.nets.model import ACTIVATIONS, MlpSettings
from kvis.models.perceptron import PerceptronSettings
from kvis.models.svm.settings import SvmSettings
from tests.models.training import accuracy, finished, preset, stripes, trained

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


@pytest.mark.parametrize(
    "settings", [PerceptronSettings(), FeaturesSettings()], ids=lambda s: s.name
)
def test_the_other_kernel_machines_say_so_too(settings):
    run = settings.start(THREE, GPU)
    assert run.device == "cpu"
    assert "on the CPU" in run.warnings[0]


@pytest.mark.parametrize("size", [1, 64, 512, 4096])
def test_the_hadamard_transform_and_its_gradient_on_the_gpu(size):
    x, upstream = np.random.default_rng(0).integers(-9, 10, (2, 5, size)).astype(np.float32)
    tensor = torch.tensor(x, device=GPU, requires_grad=True)
    result = hadamard(tensor)
    result.backward(torch.tensor(upstream, device=GPU))
    np.testing.assert_array_equal(result.detach().cpu(), hadamard(x))
    np.testing.assert_array_equal(tensor.grad.cpu(), hadamard(upstream))


@pytest.mark.parametrize(("inputs", "width"), [(2, 7), (784, 4096)])
def test_the_sampler_keeps_a_tensor_on_the_gpu(inputs, width):
    X = np.random.default_rng(0).normal(size=(50, inputs)).astype(np.float32)
    tensor = torch.tensor(X, device=GPU)
    features = kvis.FastfoodSampler("scale", width, 0).fit_transform(tensor)
    assert (features.device, features.dtype) == (tensor.device, torch.float32)
    expected = kvis.FastfoodSampler("scale", width, 0).fit_transform(X)
    np.testing.assert_allclose(features.cpu(), expected, atol=1e-5)


CONVNETS = [CnnSettings(), CnnSettings().with_value("preset", "lenet"), FriedSettings()]


@pytest.mark.parametrize("settings", CONVNETS, ids=["cnn", "lenet", "fried"])
def test_a_convnet_trains_on_the_gpu_as_on_the_cpu(settings, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    problem, settings = stripes((3, 16, 16)), replace(settings, epochs=2, augment="mirror")
    run = finished(settings.start(problem))
    assert run.device == GPU
    expected = trained(settings, problem, "cpu").scores(problem.X)
    # Adam takes a full step even on a gradient that is only rounding.
    tolerance = 0.02 * np.abs(expected).max()
    np.testing.assert_allclose(run.freeze().scores(problem.X), expected, atol=tolerance)


@pytest.mark.parametrize("settings", CONVNETS, ids=["cnn", "lenet", "fried"])
def test_a_convnet_from_the_cpu_goes_on_with_dropout_on_the_gpu(settings):
    problem = stripes(count=96)
    begun = trained(replace(settings, epochs=1), problem, "cpu")
    run = replace(settings, epochs=20, dropout=0.1).resume(problem, GPU, begun, 3)
    assert accuracy(finished(run).freeze(), problem) > 0.95


@pytest.mark.parametrize("kind", [CnnSettings, FriedSettings], ids=["cnn", "fried"])
def test_the_preset_for_photographs_learns_there_and_predicts_as_on_the_cpu(kind, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    problem = stripes((3, 16, 16), 330)
    model = trained(replace(kind().with_value("preset", "photos"), batches=60), problem, GPU)
    assert (model.device, model.checkpoint.images) == (GPU, 33)
    assert accuracy(model, problem) > 0.9
    there = model.scores(problem.X), model.activations(problem.X, 0)
    model.use_device("cpu")
    np.testing.assert_allclose(there[0], model.scores(problem.X), atol=1e-3)
    np.testing.assert_allclose(there[1], model.activations(problem.X, 0), atol=1e-3)


def test_the_fastfood_layer_and_its_gradients_on_the_gpu():
    layer, results = kvis.FastfoodLinear(800, 2048), []
    x = torch.randn(5, 800, generator=torch.Generator().manual_seed(0))
    for device in "cpu", GPU:
        output = layer.to(device)(x.to(device))
        gradients = torch.autograd.grad(output.square().mean(), list(layer.parameters()))
        results.append([tensor.detach().cpu() for tensor in (output, *gradients)])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-3)


def test_the_gpu_is_listed():
    assert present_devices()[GPU]


@pytest.mark.skipif(GPU != "cuda", reason="needs a CUDA device")
def test_a_full_gpu_is_explained():
    with pytest.raises(KvisError, match="smaller batch size, or the CPU"), memory_explained():
        torch.empty(2**45, device=GPU)
