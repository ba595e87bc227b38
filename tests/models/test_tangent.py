"""A finite network's own kernels, against explicit Jacobians."""

import numpy as np
import pytest
import torch

from kvis.models.nets.model import ACTIVATIONS, MlpSettings
from kvis.models.nets.tangent import alignment
from tests.models.training import preset, trained


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_tangent_kernel_is_the_product_of_the_jacobians(activation):
    problem = preset("three-classes", 12)
    model = trained(MlpSettings(hidden=(5, 4), activation=activation, epochs=2), problem)
    layers = [
        [torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in layer]
        for layer in zip(model.weights, model.biases, strict=True)
    ]
    bend, rows = getattr(torch.nn, ACTIVATIONS[activation].torch_name)(), []
    for x in torch.tensor(problem.X):
        for w, b in layers[:-1]:
            x = bend(w @ x + b)
        logits = layers[-1][0] @ x + layers[-1][1]
        parts = torch.autograd.grad(logits[2] - logits[0], [p for layer in layers for p in layer])
        rows.append(torch.cat([part.ravel() for part in parts]).numpy())
    J, network = np.array(rows), model.network(0, 2)
    np.testing.assert_allclose(network.tangent(problem.X, problem.X[:5]), J @ J[:5].T, 1e-4, 1e-5)
    head = J[:, -15:]
    np.testing.assert_allclose(network.conjugate(problem.X, problem.X), head @ head.T, 1e-4, 1e-5)


def test_alignment_ignores_scale_and_offset():
    X, Z = np.random.default_rng(0).normal(size=(2, 30, 1))
    assert alignment(X @ X.T, 3 * (X + 5) @ (X + 5).T) == pytest.approx(1)
    assert alignment(X @ X.T, Z @ Z.T) == pytest.approx(np.corrcoef(X.T, Z.T)[0, 1] ** 2)
