"""The kernel machines on images give on a GPU what they give on the CPU."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from kvis.core.devices import device_lock
from kvis.core.steps import finish
from kvis.features import MAPS
from kvis.kernels import Gaussian, Laplacian, Linear, Polynomial
from kvis.models.ckn.head import signs_of
from kvis.models.ckn.model import Encoder
from kvis.models.ckn.settings import CknSettings
from kvis.models.ckn.supervised import differentiating
from kvis.models.features.model import FeaturesSettings
from kvis.models.pretrained import backbone
from kvis.models.pretrained.model import PretrainedSettings
from kvis.models.svm.joint import method as joint
from kvis.models.svm.settings import SvmSettings
from tests.models.pixels import digits, save_tiny_network
from tests.models.training import accuracy, finished, trained

GPU = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not GPU, reason="needs a CUDA or MPS device")]


def on_the_gpu(settings):
    run = finished(settings.start(digits(), GPU))
    assert (run.device, run.warnings) == (GPU, ())
    return run.freeze()


def assert_the_same_scores(settings, atol):
    X = digits(500, 800).X
    expected = trained(settings, digits(), "cpu").scores(X)
    np.testing.assert_allclose(on_the_gpu(settings).scores(X), expected, atol=atol)


@pytest.mark.parametrize("large", [0, 10**6], ids=["only sums come back", "rows come back"])
@pytest.mark.parametrize("kernel", [Gaussian(), Linear(), Polynomial()], ids=lambda k: k.name)
def test_the_svm(kernel, large, monkeypatch):
    monkeypatch.setattr(joint, "_LARGE", large)
    assert_the_same_scores(SvmSettings(kernel, C=10, tol=1e-5), atol=2e-3)


def test_the_svm_says_when_its_kernel_keeps_it_on_the_cpu():
    run = SvmSettings(Laplacian()).start(digits(), GPU)
    assert run.device == "cpu"
    assert "runs on the CPU" in run.warnings[0]


@pytest.mark.parametrize("name", MAPS)
def test_random_features(name):
    assert_the_same_scores(FeaturesSettings(name, n_components=256, C=10), atol=0.02)


@pytest.mark.parametrize("input", ["gradient", "patch"])
@pytest.mark.parametrize("method", ["nystrom", "gaussian"])
def test_the_kernel_network(input, method):
    """Rounding can lead k-means elsewhere, so only the same filters must give the same features."""
    settings, new = CknSettings(input=input, method=method, patches=3000), digits(500, 800)
    model = on_the_gpu(settings)
    expected = accuracy(trained(settings, digits(), "cpu"), new)
    assert accuracy(model, new) == pytest.approx(expected, abs=0.02)
    on_cpu = replace(model, encoder=Encoder(model.encoder.banks))
    for layer in 0, -1:
        found, expected = (each.activations(new.X, layer) for each in (model, on_cpu))
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_kernel_networks_filters_learn_from_labels():
    settings = CknSettings(input="patch", whiten="on", filters=(8, 16), patches=3000, epochs=3)
    model, new = on_the_gpu(replace(settings, augment="warp", copies=500)), digits(500, 800)
    assert model.best_epoch > 0
    assert accuracy(model, new) > 0.9
    batch = np.c_[model.weights, model.biases], new.X, signs_of(new.y, model.labels)
    with device_lock(GPU):
        found = finish(differentiating(model.encoder.banks, *batch, GPU))
    for own, right in zip(
        found, finish(differentiating(model.encoder.banks, *batch, "cpu")), strict=True
    ):
        np.testing.assert_allclose(own, right, atol=1e-2 * np.abs(right).max())


def test_a_pretrained_network(tmp_path):
    pytest.importorskip("transformers")
    settings, batch = PretrainedSettings(save_tiny_network(tmp_path)), digits().images
    expected = backbone.Backbone(settings.source).features(batch, "cpu")
    np.testing.assert_allclose(on_the_gpu(settings).read(batch), expected, atol=2e-3)
