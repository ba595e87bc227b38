import copy
import pickle

import numpy as np
import pytest
import torch
from scipy.linalg import hadamard
from torch import nn

from kvis import FastfoodLinear


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield


def multiplied_out(layer):
    B, G, S = (part.detach().numpy() for part in (layer.signs, layer.gains, layer.scales))
    d = B.shape[1]
    H, orders = hadamard(d) / d**0.5, layer.order.numpy().reshape(B.shape) % d
    stacks = [
        H @ np.diag(g) @ np.eye(d)[order] @ H @ np.diag(b)
        for b, g, order in zip(B, G, orders, strict=True)
    ]
    return S[:, None] * np.vstack(stacks)[: len(S), : layer.in_features]


@pytest.mark.parametrize("sizes", [(1, 1), (1, 3), (5, 3), (8, 8), (13, 40), (200, 300)])
def test_it_is_the_product_of_its_factors(sizes):
    layer = FastfoodLinear(*sizes, dtype=torch.float64)
    for parameter in layer.parameters():
        nn.init.normal_(parameter)
    x, matrix = torch.randn(4, sizes[0], dtype=torch.float64), multiplied_out(layer)
    with torch.no_grad():
        np.testing.assert_allclose(layer(x), x.numpy() @ matrix.T + layer.bias.numpy(), atol=1e-10)
        np.testing.assert_allclose(layer.weight, matrix, atol=1e-12)


@pytest.mark.parametrize("sizes", [(5, 11), (100, 20)])
def test_its_gradients_are_those_of_finite_differences(sizes):
    layer = FastfoodLinear(*sizes).double()
    names, values = zip(*layer.named_parameters(), strict=True)

    def output(x, *values):
        return torch.func.functional_call(layer, dict(zip(names, values, strict=True)), x)

    x = torch.randn(2, sizes[0], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(output, (x, *values))


@pytest.mark.parametrize("inputs", [6, 100])
@pytest.mark.parametrize("leading", [(), (0,), (3,), (2, 3), (2, 0, 3)])
def test_it_takes_the_shapes_that_a_dense_layer_does(inputs, leading):
    x = torch.randn(*leading, inputs)
    assert FastfoodLinear(inputs, 9)(x).shape == nn.Linear(inputs, 9)(x).shape


def test_it_has_three_diagonals_which_a_fixed_layer_does_not_learn():
    def count(*options, **more):
        return sum(p.numel() for p in FastfoodLinear(800, 1024, *options, **more).parameters())

    assert (count(bias=False), count(), count(False)) == (3 * 1024, 4 * 1024, 1024)


def test_it_starts_by_keeping_lengths():
    x = torch.randn(50, 800)
    ratio = FastfoodLinear(800, 1024)(x).norm() / x.norm()
    assert ratio.item() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("adaptive", [True, False])
def test_a_checkpoint_a_copy_and_a_seed_each_give_the_same_layer(adaptive):
    x = torch.randn(3, 20)
    torch.manual_seed(1)
    layer, other = (FastfoodLinear(20, 50, adaptive) for _ in range(2))
    assert not torch.equal(layer(x), other(x))
    other.load_state_dict(layer.state_dict())
    torch.manual_seed(1)
    seeded = FastfoodLinear(20, 50, adaptive)
    for twin in other, seeded, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)):
        assert torch.equal(twin(x), layer(x))


def test_a_network_with_it_learns_exclusive_or():
    X = torch.randn(200, 2)
    y = (X.prod(dim=1) > 0).long()
    net = nn.Sequential(FastfoodLinear(2, 32), nn.ReLU(), nn.Linear(32, 2))
    optimizer = torch.optim.Adam(net.parameters(), 0.05)
    for _ in range(100):
        optimizer.zero_grad()
        nn.functional.cross_entropy(net(X), y).backward()
        optimizer.step()
    assert (net(X).argmax(dim=1) == y).float().mean() > 0.97


def test_wrong_sizes_are_refused():
    with pytest.raises(ValueError, match="out_features must be a positive whole number, not 0"):
        FastfoodLinear(3, 0)
    with pytest.raises(RuntimeError, match=r"must be 6; its shape is \(2, 3\)"):
        FastfoodLinear(6, 4)(torch.ones(2, 3))
