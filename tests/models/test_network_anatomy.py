"""What the networks show of their insides is what they compute."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.linalg import hadamard
from torch import nn

from kvis.models.convnets.settings import CnnSettings, FriedSettings
from kvis.models.nets.model import MlpSettings
from tests.models.training import facts, stripes, trained

PROBLEM = stripes((3, 20, 17))
X = PROBLEM.X
NETS = {
    "cnn": CnnSettings(depth=2),
    "lenet": CnnSettings().with_value("preset", "lenet"),
    "fried": FriedSettings(units=1500),
    "mlp": MlpSettings(),
}


@pytest.fixture(scope="module")
def models():
    return {name: trained(replace(net, epochs=2), PROBLEM) for name, net in NETS.items()}


def test_the_network_computes_what_torch_layers_with_its_arrays_do(models):
    def convolution(inputs, outputs):
        convolving = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        return convolving, nn.BatchNorm2d(outputs), nn.ReLU()

    net = nn.Sequential(
        *(*convolution(3, 16), *convolution(16, 16), nn.MaxPool2d(2)),
        *(*convolution(16, 32), *convolution(32, 32), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 5 * 4, 64), nn.ReLU(), nn.Linear(64, 3)),
    ).eval()
    names = "weights", "gains", "biases", "mean", "variance"
    arrays = [own[name] for own in models["cnn"].state for name in names if name in own]
    keys = [key for key in net.state_dict() if "num_batches" not in key]
    net.load_state_dict(dict(zip(keys, map(torch.tensor, arrays), strict=True)), strict=False)
    expected = net(torch.tensor(X).reshape(-1, 3, 20, 17)).detach().T
    np.testing.assert_allclose(models["cnn"].scores(X), expected, atol=1e-5)
    assert facts(models["cnn"])["n_parameters"] == sum(p.numel() for p in net.parameters())


def test_lenet_has_its_published_layers():
    model = NETS["lenet"].start(stripes((1, 28, 28)), "cpu").freeze()
    assert [(layer.title, layer.shape, layer.parameters) for layer in model.layers()] == [
        ("convolution 5×5", (20, 24, 24), 520),
        ("max pooling 2×2", (20, 12, 12), 0),
        ("convolution 5×5", (50, 8, 8), 25_050),
        ("max pooling 2×2", (50, 4, 4), 0),
        ("dense", (500,), 400_500),
    ]


@pytest.mark.parametrize("name", NETS)
def test_the_last_layer_is_the_space_that_the_planes_cut(models, name):
    model = models[name]
    phi = model.activations(X, len(model.layers()) - 1).astype(float)
    weights, biases = model.head
    space, w = model.space(0, 2), weights[2] - weights[0]
    np.testing.assert_allclose(space.f(X), phi @ w + biases[2] - biases[0], atol=1e-5)
    np.testing.assert_allclose(space.inner(X[:5], X), phi[:5] @ phi.T, rtol=1e-4, atol=1e-5)
    assert space.norm == pytest.approx(np.linalg.norm(w))
    assert model.scores(X[:0]).shape == (3, 0)


@pytest.mark.parametrize("name", ["cnn", "lenet"])
@pytest.mark.parametrize("shape", [(3, 20, 17), (1, 130, 70)], ids=str)
def test_an_account_ends_in_the_activation(name, shape):
    problem = stripes(shape, 6)
    model, x = trained(replace(NETS[name], epochs=1), problem), problem.X[1]
    source = x.reshape(shape)
    for index, layer in enumerate(model.layers()[:-1]):
        maps = model.activations(x[None], index)[0]
        for flat in 0, maps.size - 1, maps.argmax():
            place = np.unravel_index(flat, maps.shape)
            account = model.account(x, index, place)
            assert account.sums[-1][1] == pytest.approx(maps[place], abs=1e-5)
            left, top, width, height = np.add(account.box, (9, 9, 0, 0))
            seen = np.pad(source, ((0, 0), (9, 9), (9, 9)))[:, top:, left:][:, :height, :width]
            if layer.filters is None:
                np.testing.assert_array_equal(account.patch, seen[[place[0]]])
            else:
                np.testing.assert_array_equal(account.patch, seen)
                np.testing.assert_array_equal(account.filter, layer.filters[place[0]])
        source = maps
    assert model.account(x, index + 1, (0, 0, 0)) is None


def test_the_stages_of_fastfood_are_its_factors_in_turn(models):
    model = models["fried"]
    stages, own = model.stages(X[0], 4), model.state[4]
    assert [stage.title for stage in stages] == ["input", "B", "H", "Π", "G", "H", "S", "ReLU"]
    h, b, hb, p, g, hg, s, phi = (stage.values for stage in stages)
    maps = model.activations(X[:1], 3).ravel()
    np.testing.assert_array_equal(h, np.pad(maps, (0, 1024 - len(maps))))
    H = np.kron(np.eye(2), hadamard(1024) / 32)
    for values, expected in [
        (b, (own["signs"] * h).ravel()),
        (hb, H @ b),
        (p, hb[own["order"]]),
        (g, own["gains"].ravel() * p),
        (hg, H @ g),
        (s, own["scales"] * hg[:1500]),
        (phi, model.features(X[:1])[0]),
    ]:
        np.testing.assert_allclose(values, expected, atol=1e-5)
    assert model.stages(X[0], 0) == ()


def test_the_filters_of_a_perceptron_are_its_first_weights(models):
    first, second = models["mlp"].layers()
    assert (first.parameters, second.parameters, second.filters) == (16 * 1021, 16 * 17, None)
    sums = (first.filters * X[0].reshape(3, 20, 17)).sum(axis=(1, 2, 3)) + models["mlp"].biases[0]
    np.testing.assert_allclose(models["mlp"].activations(X[:1], 0)[0], np.tanh(sums), atol=1e-5)
