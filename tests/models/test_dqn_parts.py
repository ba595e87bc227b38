"""The Q-network, its loss and its memory, each against an independent answer."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from kvis.core.arrays import SavedArrays
from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.data.games import GAMES
from kvis.models.dqn.policy import episode_seeds
from kvis.models.dqn.run import Moves, Replay, on_device, td_loss, torch_q_values
from kvis.models.dqn.settings import DqnSettings
from tests.models.games import brief, game_problem, greedy_episode
from tests.models.training import facts, preset, trained


def noisy(name):
    """A network whose biases count too."""
    policy, random = DqnSettings().untrained(game_problem(name)), np.random.default_rng(0)
    noise = {
        k: 0.05 * random.standard_normal(w.shape, np.float32) for k, w in policy.weights.items()
    }
    return replace(policy, weights={k: w + noise[k] for k, w in policy.weights.items()})


@pytest.mark.parametrize("name", GAMES)
def test_numpy_and_torch_give_the_same_layers(name):
    policy = noisy(name)
    frames = np.random.default_rng(1).integers(2, size=(400, *policy.image), dtype=np.uint8)
    convolution = nn.Conv2d(policy.image[0], 16, 3), nn.ReLU()
    net = nn.Sequential(*convolution, nn.Flatten(), nn.Linear(1024, 128), nn.ReLU())
    net.append(nn.Linear(128, 3)).requires_grad_(False)
    for parameter, array in zip(net.parameters(), policy.weights.values(), strict=True):
        parameter.copy_(torch.from_numpy(array))
    x, rows = torch.from_numpy(frames), frames.reshape(400, -1).astype(float)
    for ours, layers in (
        (policy.activations(frames, 0), net[:2]),
        (policy.features(rows), net[:5]),
        (policy.q_values(frames), net),
        (policy.scores(rows).T, net),
        (torch_q_values(on_device(policy.weights, "cpu"), x), net),
    ):
        np.testing.assert_allclose(ours, layers(x.float()), atol=1e-5)
    assert facts(policy)["n_parameters"] == sum(p.numel() for p in net.parameters())
    assert policy.q_values(frames[:0]).shape == (0, 3)


def test_the_account_of_an_activation_ends_in_it():
    policy = noisy("breakout")
    frame = greedy_episode(policy, 0).frames[2]
    maps = policy.activations(frame[None], 0)[0]
    for place in (0, 0, 7), (5, 2, 1), (15, 7, 3), np.unravel_index(maps.argmax(), maps.shape):
        assert policy.account(frame, 0, place).sums[-1][1] == pytest.approx(maps[place], abs=1e-6)
    assert policy.account(frame, 1, (0, 0, 0)) is None


def constant(values, learning):
    """A network that gives every frame these Q-values, which are its last biases."""
    weights = {k: 0 * w for k, w in brief().untrained(game_problem()).weights.items()}
    weights |= {"biases2": np.float32(values)}
    return {name: torch.tensor(array, requires_grad=learning) for name, array in weights.items()}


@pytest.mark.parametrize(
    ("target", "loss", "gradient"),
    [
        # The aims are 1 + 0.5·4 = 3, 1 and 0 + 0.5·4 = 2, so the errors are −2.5, 0 and −0.25.
        ([4, -1, 2], (2.5 - 0.5) + 0 + 0.25**2 / 2, [-1, 0, -0.25]),
        # Its own target: the aims are 1.875, 1 and 0.875, and no gradient goes through them.
        (None, (1.375 - 0.5) + 0 + 0.875**2 / 2, [-1, 0, 0.875]),
    ],
)
def test_the_loss_and_its_gradient_are_those_worked_by_hand(target, loss, gradient):
    net, frames = constant([0.5, 1, 1.75], True), np.ones((3, 1, 10, 10), np.uint8)
    moves = Moves(frames, np.arange(3), np.float32([1, 1, 0]), frames, np.array([0, 1, 0], bool))
    mean, _ = td_loss(net, constant(target, False) if target else net, moves, 0.5)
    mean.backward()
    assert 3 * mean.item() == pytest.approx(loss)
    np.testing.assert_allclose(3 * net["biases2"].grad, gradient, atol=1e-6)


def test_replay_keeps_the_newest_moves_as_bytes_and_draws_evenly_from_them():
    replay, random = Replay(5, (2,)), np.random.default_rng(0)
    for n in range(1, 13):
        replay.add(np.full(2, n), n, -n, np.full(2, n + 1), n % 2)
        kept = list(range(max(1, n - 4), n + 1))
        assert replay.whole().actions.tolist() == kept
        frames, actions, rewards, after, terminated = replay.sample(3000, random)
        np.testing.assert_allclose(np.bincount(actions)[kept] / 3000, 1 / len(kept), atol=0.03)
        for column in frames[:, 0], -rewards, after[:, 1] - 1:
            np.testing.assert_array_equal(column, actions)
        np.testing.assert_array_equal(terminated, actions % 2)
    assert frames.dtype == after.dtype == np.uint8


def test_episodes_side_by_side_score_as_they_do_alone():
    policy = trained(brief(steps=4000, filters=8, units=32), game_problem("breakout"))
    alone = [greedy_episode(policy, seed) for seed in range(12)]
    returns = [episode.rewards.sum() for episode in alone]
    assert len({len(episode.actions) for episode in alone}) > 1
    assert finish(policy.greedy_returns(range(12))).tolist() == returns
    for episode in alone:
        assert episode.actions.tolist() == policy.q_values(episode.frames[:-1]).argmax(1).tolist()


def test_no_episode_serves_two_uses_or_two_seeds():
    uses = "watching", "training", "checking", "testing"
    seeds = [s for use in uses for seed in range(4) for s in episode_seeds(use, seed, 256)]
    assert len(set(seeds)) == len(seeds)


def test_auto_follows_the_game_and_the_preset_and_a_number_stays():
    catch, breakout = (DqnSettings(discount=0.5).resolved(game_problem(name)) for name in GAMES)
    assert catch.steps < breakout.steps
    assert catch.discount == breakout.discount == 0.5
    full = catch.with_value("preset", "full")
    assert full == DqnSettings(preset="full")
    for name in GAMES:
        settings = full.resolved(game_problem(name))
        assert "auto" not in [value for _, _, value in settings.entries()]
        assert settings.steps > DqnSettings().resolved(game_problem(name)).steps


def test_it_says_that_it_needs_a_game():
    with pytest.raises(KvisError, match="catch or breakout"):
        DqnSettings().start(preset("moons"))


@pytest.fixture(scope="module")
def saved():
    return trained(brief(), game_problem("breakout")).arrays()


def test_a_saved_policy_comes_back_whole(saved):
    policy = brief().thaw(SavedArrays(saved), 400)
    assert (policy.game.name, policy.mean_return) == ("breakout", saved["test_returns"].mean())
    np.testing.assert_equal(policy.arrays(), saved)


@pytest.mark.parametrize(
    "damage",
    [
        {"image": np.array([1, 20, 20])},
        {"weights0": np.zeros((3, 1, 3, 3), np.float32)},
        {"biases2": np.float32([0, np.nan, 0])},
        {"step": np.array(-1)},
        {"test_returns": np.zeros(7)},
        {"readings": np.full((2, 5), np.nan)},
        {"checks": np.array([[2.0, 0], [1, 0]])},
    ],
    ids=lambda damage: next(iter(damage)),
)
def test_damaged_arrays_are_refused(saved, damage):
    with pytest.raises(ValueError, match="wrong values"):
        brief().thaw(SavedArrays(saved | damage), 400)


def test_a_saved_policy_plays_without_torch(saved, tmp_path):
    np.savez(tmp_path / "policy.npz", **saved)
    code = """if True:
        import sys, numpy
        from kvis.core.arrays import SavedArrays
        from tests.models.games import greedy_episode
        from kvis.models.dqn.settings import DqnSettings
        policy = DqnSettings(filters=3, units=8).thaw(SavedArrays(numpy.load(sys.argv[1])), 400)
        print(greedy_episode(policy, 1).actions, "torch" in sys.modules)"""
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "policy.npz"])
    actions = greedy_episode(brief().thaw(SavedArrays(saved), 400), 1).actions
    assert printed.decode().split() == f"{actions} False".split()
