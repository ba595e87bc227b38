"""kvis.tangent_kernel, against explicit Jacobians and the infinite network."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from torch import nn

from kvis import FastfoodLinear, tangent_kernel
from kvis.api import tangent
from kvis.data.presets import Recipe
from kvis.kernels import Ntk


class Wired(nn.Module):
    """Three dense layers, which a function puts together."""

    def __init__(self, function):
        super().__init__()
        self.a, self.b, self.out = nn.Linear(4, 4), nn.Linear(4, 4), nn.Linear(4, 1)
        self.function = function

    def forward(self, x):
        return self.out(self.function(self, x))


class Attending(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.out = nn.Embedding(5, 4), nn.Linear(4, 1)
        self.layer = nn.TransformerEncoderLayer(4, 2, 6, batch_first=True)

    def forward(self, x):
        return self.out(self.layer(self.words(x)).mean(dim=1))


def dense(*middle):
    return nn.Sequential(nn.Linear(4, 4), *middle, nn.Tanh(), nn.Linear(4, 1))


def tied():
    net = dense(nn.Tanh(), nn.Linear(4, 4))
    net[2].weight = net[0].weight
    return net


def frozen():
    net = dense(nn.Tanh(), nn.Linear(4, 4))
    for parameter in net[0].weight, net[2].bias:
        parameter.requires_grad_(False)
    return net


def normalised():
    net = dense(nn.BatchNorm1d(4), nn.Dropout(0.5))
    net(3 * torch.randn(20, 4))  # so that its running statistics are not the first ones
    return net


def hooked():
    net = dense()
    net[0].register_forward_hook(lambda layer, inputs, z: 3 * z)
    return net


def convolutional():
    square, flat = nn.Unflatten(1, (1, 2, 2)), nn.Flatten()
    return nn.Sequential(square, nn.Conv2d(1, 3, 2, padding=1), nn.Tanh(), flat, nn.Linear(27, 1))


MODULES = {
    "dense": dense,
    "no bias": lambda: nn.Linear(4, 1, bias=False),
    "in place": lambda: nn.Sequential(nn.ELU(inplace=True), dense(nn.ReLU(inplace=True))),
    "shared weights": tied,
    "a layer used twice": lambda: Wired(lambda m, x: m.a(m.a(x).tanh())),
    "a weight used outside its layer": lambda: Wired(lambda m, x: m.a(x).tanh() @ m.a.weight),
    "a result that is not used": lambda: Wired(lambda m, x: (m.a(x), x @ m.a.weight)[1]),
    "rows in another order": lambda: Wired(lambda m, x: m.a(x.flip(0)).flip(0).tanh()),
    "a keyword": lambda: Wired(lambda m, x: x + m.b(input=m.a(x).tanh())),
    "frozen parameters": frozen,
    "batch norm and dropout": normalised,
    "weight norm": lambda: dense(nn.utils.parametrizations.weight_norm(nn.Linear(4, 4))),
    "a hook": hooked,
    "convolution": convolutional,
    "fastfood": lambda: dense(FastfoodLinear(4, 4)),
    "attention": Attending,
}


def jacobian(module, X):
    module = deepcopy(module).eval()
    parameters, rows = [p for p in module.parameters() if p.requires_grad], []
    for x in X:
        module.zero_grad()
        module(x[None].clone()).sum().backward()
        parts = (torch.zeros_like(p) if p.grad is None else p.grad for p in parameters)
        rows.append(torch.cat([part.ravel() for part in parts]))
    return torch.stack(rows)


@pytest.mark.parametrize("name", MODULES)
def test_it_is_the_product_of_the_jacobians_and_changes_nothing(name):
    torch.manual_seed(0)
    module = MODULES[name]().double()
    X = torch.randint(5, (7, 3)) if name == "attention" else torch.randn(7, 4).double()
    next(module.children(), module).eval()
    J, given, state = jacobian(module, X), X.clone(), deepcopy(module.state_dict())
    before = [(part.training, len(part._forward_hooks)) for part in module.modules()]
    torch.testing.assert_close(tangent_kernel(module, X), J @ J.T, rtol=1e-12, atol=1e-12)
    across = tangent_kernel(module, X[:3].numpy(), X[3:].tolist())
    np.testing.assert_allclose(across, J[:3] @ J[3:].T, rtol=1e-12, atol=1e-12)
    assert [(part.training, len(part._forward_hooks)) for part in module.modules()] == before
    assert all(torch.equal(value, state[key]) for key, value in module.state_dict().items())
    assert all(p.grad is None for p in module.parameters())
    assert torch.equal(X, given)


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_dense_layers_need_no_jacobian_in_any_mode(mode, monkeypatch):
    monkeypatch.delattr(tangent, "_jacobian")
    torch.manual_seed(0)
    module, X = dense(nn.ReLU(), nn.Dropout(), nn.Linear(4, 4)), torch.randn(5, 4)
    J = jacobian(module, X)
    with mode():
        torch.testing.assert_close(tangent_kernel(module, X.clone()), J @ J.T)


def test_whole_numbers_are_coordinates():
    gram = tangent_kernel(nn.Linear(2, 1), [[1, 2], [3, 4]])
    np.testing.assert_array_equal(gram, [[6, 12], [12, 26]])


@pytest.mark.parametrize(
    ("module", "points", "words"),
    [
        (nn.Linear(2, 3), [np.ones((4, 2))], r"one output for each of the 4 rows.*\(4, 3\)"),
        (nn.LSTM(2, 1), [np.ones((4, 2))], "not tuple"),
        (nn.Linear(2, 1), [np.ones((4, 3))], r"fails on an input of shape \(4, 3\)"),
        (nn.Linear(2, 1), [np.ones((4, 2)), np.ones((4, 3))], "X and Z must have one shape"),
        (nn.Linear(2, 1), [np.ones((4, 2)), [[1, np.nan]]], "Z contains NaN"),
        (nn.Linear(2, 1), [np.ones((0, 2))], "at least one row"),
        (nn.Linear(2, 1), [[["a", "b"]]], "of numbers"),
        (nn.Linear(2, 1).requires_grad_(False), [np.ones((4, 2))], "no parameter"),
        (Wired(lambda m, x: 100 * (x - x.mean(dim=0))), [np.eye(4)], "depends on the other rows"),
    ],
)
def test_bad_input_is_named(module, points, words):
    with pytest.raises(ValueError, match=words):
        tangent_kernel(module, *points)
    assert module.training
    assert not any(part._forward_hooks for part in module.modules())


def test_only_a_module_is_taken():
    with pytest.raises(TypeError, match="Module, not ufunc"):
        tangent_kernel(np.sin, [[1.0]])


class Scaled(nn.Module):
    """Layers z = σw·Wh/√fan_in + σb·β, with σw² = 2 and σb² = 0.1."""

    def __init__(self, widths, activation):
        super().__init__()
        self.layers = nn.ModuleList(map(nn.Linear, widths[:-1], widths[1:]))
        self.activation = getattr(torch, activation)

    def forward(self, h):
        for number, layer in enumerate(self.layers):
            h = self.activation(h) if number else h
            h = 0.1**0.5 * layer(h * (20 / h.shape[1]) ** 0.5)
        return h


@pytest.mark.slow
@pytest.mark.parametrize(
    ("activation", "layers", "medians"),
    [
        ("relu", 1, {64: 0.21, 1024: 0.045, 4096: 0.024}),
        ("relu", 3, {64: 0.33, 1024: 0.063, 4096: 0.041}),
        ("erf", 3, {64: 0.23, 1024: 0.060}),
    ],
)
def test_a_wider_network_is_nearer_to_the_infinite_one(activation, layers, medians):
    """The medians are those of another implementation, and twice as much is allowed."""
    X = Recipe("moons", 40, 0.15).generate().X
    limit, found = Ntk(layers, activation)(X, X), []
    for width, expected in medians.items():
        net, gaps = Scaled((2, *[width] * layers, 1), activation), []
        for seed in range(12):
            torch.manual_seed(seed)
            for parameter in net.parameters():
                nn.init.normal_(parameter)
            gaps.append(np.linalg.norm(tangent_kernel(net, X) - limit) / np.linalg.norm(limit))
        found.append(np.median(gaps))
        assert expected / 2 < found[-1] < 2 * expected
    assert found == sorted(found, reverse=True)
