"""The optimiser and backpropagation in pieces, against torch's own."""

import subprocess
import sys

import numpy as np
import pytest
import torch

from kvis.core.steps import finish
from kvis.models.nets import training
from kvis.models.nets.training import Parameters

RULES = {
    "adam": lambda groups: torch.optim.AdamW(groups, 0.01),
    "sgd": lambda groups: torch.optim.SGD(groups, 0.01),
    "momentum": lambda groups: torch.optim.SGD(groups, 0.01, momentum=0.9),
    "rmsprop": lambda groups: torch.optim.RMSprop(groups, 0.01),
}


@pytest.mark.parametrize("cells", [5, 1000])
@pytest.mark.parametrize("rule", RULES)
def test_each_rule_equals_torchs_in_one_piece_or_many(rule, cells, monkeypatch):
    monkeypatch.setattr(training, "_CPU_CELLS", cells)
    random, shapes, decay = np.random.default_rng(0), [(4, 3), (4,)], 0.3 * (rule == "adam")
    start = [random.normal(size=shape).astype(np.float32) for shape in shapes]
    ours, theirs = Parameters(shapes, 1, "cpu"), [torch.tensor(array) for array in start]
    ours.assign(start)
    groups = zip(theirs, (decay, 0), strict=True)
    optimizer = RULES[rule]([{"params": [tensor], "weight_decay": d} for tensor, d in groups])
    for _ in range(120):
        for own, other in zip(ours.tensors, theirs, strict=True):
            other.grad = torch.tensor(random.normal(size=own.shape), dtype=torch.float32)
            own.grad += other.grad
        assert finish(ours.update(rule, 0.01, decay=decay))
        optimizer.step()
    for own, other in zip(ours.arrays(), theirs, strict=True):
        np.testing.assert_allclose(own, other, atol=1e-6)


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="came with torch 2.9")
@pytest.mark.parametrize("cells", [5, 1000])
def test_muon_equals_torchs_and_leaves_the_rest_to_adam(cells, monkeypatch):
    monkeypatch.setattr(training, "_CPU_CELLS", cells)
    monkeypatch.setattr(torch.Tensor, "bfloat16", lambda t: t.clone())  # which torch rounds to
    random, shapes = np.random.default_rng(0), [(4, 2, 3), (7, 3), (2, 3)]
    start = [random.normal(size=shape).astype(np.float32) for shape in shapes]
    ours = Parameters(shapes, 3, "cpu", muon=2)
    theirs = [torch.tensor(array).flatten(1) for array in start]
    ours.assign(start)
    optimizers = (
        torch.optim.Muon(theirs[:2], 0.01, 0.3, 0.9, ns_steps=3, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(theirs[2:], 0.01, weight_decay=0.3),
    )
    for _ in range(50):
        for own, other in zip(ours.tensors, theirs, strict=True):
            other.grad = torch.tensor(random.normal(size=other.shape), dtype=torch.float32)
            own.grad += other.grad.view(own.shape)
        assert finish(ours.update("adam", 0.01, decay=0.3))
        for optimizer in optimizers:
            optimizer.step()
    for own, other in zip(ours.arrays(), theirs, strict=True):
        np.testing.assert_allclose(own.reshape(other.shape), other, atol=3e-4)


def test_half_an_update_is_never_seen(monkeypatch):
    monkeypatch.setattr(training, "_CPU_CELLS", 2)
    parameters = Parameters([(7,)], 1, "cpu")
    parameters.tensors[0].grad += 1
    seen = [parameters.arrays()[0] for _ in parameters.update("sgd", 1)]
    assert len(seen) == 6
    assert not np.any(seen)
    assert parameters.arrays()[0].tolist() == [-1] * 7


def test_only_moments_too_small_to_matter_are_dropped():
    values, mean, square = torch.zeros(3, 3)
    training._step("adam", 1, 1e-8, 100, values, torch.tensor([-1e-33, -1e-10, 1]), mean, square)
    np.testing.assert_allclose(mean, [0, -1e-11, 0.1], rtol=1e-5)


@pytest.mark.slow
def test_training_does_not_load_torchs_compiler():
    code = """if True:
        import sys
        from kvis.models.nets.model import MlpSettings
        from tests.models.training import preset, trained
        trained(MlpSettings(epochs=1), preset("moons"))
        assert "torch._dynamo" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)
