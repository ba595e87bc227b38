import copy
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from kvis.models.nets.model import ACTIVATIONS, MlpSettings
from kvis.models.svm.settings import SvmSettings
from tests.models.training import accuracy, facts, finished, preset, problem_of, trained

MOONS, THREE = preset("moons", 128), preset("three-classes", 150)
OPTIMIZERS = {
    "adam": torch.optim.Adam,
    "sgd": torch.optim.SGD,
    "momentum": lambda parameters, lr: torch.optim.SGD(parameters, lr, momentum=0.9),
    "rmsprop": torch.optim.RMSprop,
}
BENDS = {"tanh": nn.Tanh, "relu": nn.ReLU, "silu": nn.SiLU, "sigmoid": nn.Sigmoid}


def as_torch(model):
    layers = []
    for weights, biases in zip(model.weights, model.biases, strict=True):
        layer = nn.Linear(*weights.T.shape)
        layer.load_state_dict({"weight": torch.tensor(weights), "bias": torch.tensor(biases)})
        layers += [layer, BENDS.get(model.activation, nn.Identity)()]
    return nn.Sequential(*layers[:-1])


def tensors(problem):
    return torch.tensor(problem.X, dtype=torch.float32), torch.tensor(problem.y)


def all_weights(model):
    return np.concatenate([weights.ravel() for weights in model.weights])


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_frozen_network_equals_torch(activation):
    model = trained(MlpSettings((7, 5), activation, epochs=3), THREE)
    net, (X, y), scores = as_torch(model), tensors(THREE), model.scores(THREE.X)
    logits = net(X).detach()
    np.testing.assert_allclose(scores.T, logits, atol=1e-5)
    loss = nn.functional.cross_entropy(logits, y).item()
    assert model.loss(scores, THREE.y) == pytest.approx(loss, rel=1e-5)
    winners, leads = model.decide(scores)
    top = logits.topk(2)
    np.testing.assert_array_equal(winners, top.indices[:, 0])
    np.testing.assert_allclose(leads, top.values[:, 0] - top.values[:, 1], atol=1e-5)
    assert facts(model) == {"n_parameters": sum(part.numel() for part in net.parameters())}


@pytest.mark.parametrize(
    ("optimizer", "activation"),
    [*((name, "tanh") for name in OPTIMIZERS), *(("sgd", name) for name in ACTIVATIONS)],
)
def test_training_equals_a_plain_torch_loop_with_the_penalties_in_its_loss(optimizer, activation):
    settings = MlpSettings((6,), activation, 0.02, optimizer, 1000, epochs=5, l1=0.01, l2=0.03)
    run = settings.start(THREE, "cpu")
    net, (X, y) = as_torch(run.freeze()), tensors(THREE)
    stepper = OPTIMIZERS[optimizer](net.parameters(), lr=0.02)
    for _ in range(5):
        stepper.zero_grad()
        penalty = sum((0.01 * w.abs() + 0.03 * w**2).sum() for w in (net[0].weight, net[2].weight))
        (nn.CrossEntropyLoss()(net(X), y) + penalty).backward()
        stepper.step()
    np.testing.assert_allclose(finished(run).freeze().scores(THREE.X).T, net(X).detach(), atol=1e-4)


@pytest.mark.parametrize(
    ("optimizer", "activation", "rate"),
    [("sgd", "tanh", 0.3), ("momentum", "tanh", 0.05), ("rmsprop", "tanh", 0.01)]
    + [("adam", name, 0.05) for name in BENDS],
)
def test_every_optimiser_and_bend_learns_xor(optimizer, activation, rate):
    problem, settings = preset("xor"), MlpSettings((16,), activation, rate, optimizer, epochs=40)
    assert accuracy(trained(settings, problem), problem) > 0.95


def test_a_linear_network_learns_only_lines():
    settings, lined, circles = MlpSettings(activation="linear", epochs=15), "separable", "circles"
    assert accuracy(trained(settings, preset(lined)), preset(lined)) == 1
    assert accuracy(trained(settings, preset(circles)), preset(circles)) < 0.75


def test_l2_shrinks_the_weights_and_l1_silences_most():
    plain, l1, l2 = (
        np.abs(all_weights(trained(MlpSettings(epochs=40, l1=a, l2=b), MOONS)))
        for a, b in [(0, 0), (0.005, 0), (0, 0.005)]
    )
    assert np.linalg.norm(l2) < np.linalg.norm(plain) / 2
    assert (l1 < 0.01).mean() > 0.7 > 0.1 > (plain < 0.01).mean()


def test_dropout_silences_its_share_and_scales_up_the_rest():
    """In one step on one point, a hidden unit's bias moves by its mask times the gradient."""
    problem = problem_of([(1, 2), (1, 2)], [0, 1])
    settings = MlpSettings((2000,), "linear", 1.0, "sgd", batch_size=1, l2=0, dropout=0.25)
    run = settings.start(problem, "cpu")
    before = run.freeze()
    run.advance(1, deadline=0)
    after = run.freeze()
    gradient = (before.biases[1] - after.biases[1]) @ before.weights[1]
    mask = ((before.biases[0] - after.biases[0]) / gradient)[np.abs(gradient) > 1e-3]
    assert (mask == 0).mean() == pytest.approx(0.25, abs=0.04)
    assert mask[mask != 0] == pytest.approx(4 / 3, rel=1e-3)


def test_the_seed_alone_decides_the_result():
    settings, torch_state = MlpSettings(epochs=4, dropout=0.2), torch.get_rng_state()
    first, interrupted = trained(settings, MOONS), settings.start(MOONS, "cpu")
    while not interrupted.finished:
        interrupted.advance(2**62, deadline=0)
    np.testing.assert_array_equal(all_weights(first), all_weights(interrupted.freeze()))
    assert (all_weights(first) != all_weights(trained(settings, replace(MOONS, seed=1)))).all()
    assert torch.equal(torch_state, torch.get_rng_state())


def test_a_small_network_trains_on_one_thread_and_gives_the_others_back():
    threads, seen = torch.get_num_threads(), set()
    with nn.modules.module.register_module_forward_hook(
        lambda *_: seen.add(torch.get_num_threads())
    ):
        trained(MlpSettings(epochs=1), MOONS)
    assert (seen, torch.get_num_threads()) == ({1}, threads)


def test_a_frozen_network_does_not_follow_its_run():
    run = MlpSettings(epochs=1).start(MOONS, "cpu")
    frozen = run.freeze()
    kept = copy.deepcopy(frozen)
    assert (all_weights(finished(run).freeze()) != all_weights(kept)).any()
    np.testing.assert_array_equal(all_weights(frozen), all_weights(kept))


@pytest.mark.parametrize("change", [{}, {"optimizer": "rmsprop"}, {"batch_size": 7}])
def test_it_carries_on_from_its_weights_and_learns_the_edit(change):
    settings, swapped = MlpSettings(epochs=25), replace(MOONS, y=1 - MOONS.y)
    run = finished(settings.start(MOONS, "cpu"))
    before = all_weights(run.freeze())
    assert run.carry_on(swapped, replace(settings, **change))
    np.testing.assert_array_equal(all_weights(run.freeze()), before)
    assert accuracy(finished(run).freeze(), swapped) > 0.8
    assert run.steps == 50


def test_a_new_learning_rate_applies_at_once():
    run = finished(MlpSettings(epochs=1).start(MOONS, "cpu"))
    before = all_weights(run.freeze())
    assert run.carry_on(MOONS, MlpSettings(epochs=1, learning_rate=0))
    np.testing.assert_array_equal(all_weights(finished(run).freeze()), before)


def test_epochs_pass_under_a_stream_of_edits():
    settings = MlpSettings()
    run = settings.start(MOONS, "cpu")
    for _ in range(12):
        assert run.carry_on(MOONS, settings)
        run.advance(2**62, deadline=0)  # one batch of an epoch's four
    assert run.steps == 3


def test_classes_that_stay_keep_what_they_have_learned():
    rows, settings = THREE.y != 1, MlpSettings(epochs=40)
    two = replace(THREE, X=THREE.X[rows], y=THREE.y[rows], keys=THREE.keys[rows])
    run = finished(settings.start(two, "cpu"))
    for problem in THREE, two:
        f = run.freeze().space(0, 2).f(THREE.X)
        assert run.carry_on(problem, settings)
        np.testing.assert_allclose(run.freeze().space(0, 2).f(THREE.X), f, atol=1e-12)
        assert accuracy(finished(run).freeze(), problem) > 0.9


def test_another_shape_seed_or_model_needs_a_new_run():
    run = MlpSettings().start(MOONS, "cpu")
    for settings in MlpSettings(hidden=(4,)), MlpSettings(activation="relu"), SvmSettings():
        assert not run.carry_on(MOONS, settings)
    assert not run.carry_on(replace(MOONS, seed=1), MlpSettings())
    assert not run.carry_on(replace(MOONS, X=MOONS.X[:, :1]), MlpSettings())


@pytest.mark.parametrize(
    ("settings", "unit"),
    [
        (MlpSettings(activation="relu", learning_rate=1e6, optimizer="sgd"), 1),
        (MlpSettings(activation="linear", learning_rate=10, optimizer="momentum"), 1),
        (MlpSettings(learning_rate=1e9, optimizer="sgd"), 1),
        (MlpSettings(), 1e60),
    ],
)
def test_divergence_pauses_at_the_last_finite_step_and_says_why(settings, unit):
    problem = replace(MOONS, X=MOONS.X * unit)
    run = settings.start(problem, "cpu")
    run.advance(2**62, math.inf)
    assert (run.finished, run.converged) == (True, False)
    assert "Lower the learning rate, or scale the data" in run.warnings[0]
    assert np.isfinite(run.freeze().scores(problem.X)).all()
    assert not run.carry_on(MOONS, MlpSettings(activation=settings.activation))
