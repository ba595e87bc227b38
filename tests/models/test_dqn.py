"""Deep Q-learning from its first move to its last check."""

import math
import runpy
from dataclasses import replace

import numpy as np
import pytest
import torch

from kvis.core.steps import finish
from kvis.data.games import GAMES, Breakout
from kvis.models.dqn import run as dqn_run
from kvis.models.dqn.policy import episode_seeds
from kvis.models.dqn.script import game_script
from kvis.models.dqn.settings import DqnSettings
from tests.models.games import brief, game_problem, greedy_episode, solved_catch
from tests.models.training import facts, finished, trained

GPU = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None


@pytest.fixture
def updates(monkeypatch):
    """For each update: the last biases of the network and of its target, and the moves."""
    seen, td_loss = [], dqn_run.td_loss

    def spy(net, target, moves, discount):
        seen.append((net["biases2"].tolist(), target["biases2"].tolist(), moves))
        return td_loss(net, target, moves, discount)

    monkeypatch.setattr(dqn_run, "td_loss", spy)
    return seen


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_the_defaults_learn_catch_and_its_true_values(seed):
    policy = trained(DqnSettings(), game_problem(seed=seed))
    assert facts(policy)["mean_return"] >= 0.9
    frames, exact = solved_catch(DqnSettings().resolved(game_problem()).discount)
    learned = policy.q_values(frames)
    # Frames that it seldom meets are only roughly right. Along its own play the values are close.
    assert np.corrcoef(learned.ravel(), exact.ravel())[0, 1] > 0.8
    played = np.concatenate([greedy_episode(policy, s).frames[:-1] for s in range(30)])
    places = [np.flatnonzero((frames == frame).all(axis=(1, 2, 3)))[0] for frame in played]
    assert np.abs(learned[places].max(axis=1) - exact[places].max(axis=1)).mean() < 0.08
    history = policy.history
    assert history.returns[:10].mean() < -0.5 < 0.5 < history.returns[-10:].mean()


@pytest.fixture(scope="module")
def player():
    return trained(DqnSettings(steps=40_000), game_problem("breakout"))


@pytest.mark.slow
def test_a_short_training_plays_breakout_far_above_chance(player):
    assert player.mean_return >= 3


@pytest.mark.slow
def test_it_ends_on_the_best_checkpoint_and_tests_it_on_fresh_episodes(player):
    steps, returns = player.history.checks.T
    assert steps.tolist() == list(range(2000, 40_001, 2000))
    assert facts(player)["best_step"] == steps[returns == returns.max()][-1]
    checking, testing = episode_seeds("checking", 0, 30), episode_seeds("testing", 0, 100)
    assert finish(player.greedy_returns(checking)).mean() == returns.max()
    np.testing.assert_array_equal(finish(player.greedy_returns(testing)), player.test_returns)


@pytest.mark.slow
def test_training_that_ruins_the_network_does_not_lose_the_best(player):
    ruinous = DqnSettings(steps=800, replay="off", learning_rate=10)
    policy = finished(ruinous.resume(game_problem("breakout"), "cpu", player, 40_000)).freeze()
    assert policy.history.check_returns[-1] < 2
    assert (policy.step, policy.mean_return) == (player.step, player.mean_return)
    np.testing.assert_equal(policy.weights, player.weights)


def test_the_seed_alone_decides_the_result_however_the_work_is_cut():
    problem = game_problem("breakout")
    whole, run = trained(brief(), problem), brief().start(problem)
    np.testing.assert_equal(run.freeze().arrays(), brief().untrained(problem).arrays())
    torch_state, idle_calls = torch.get_rng_state(), 0
    while not run.finished:
        before = run.steps
        assert run.freeze().mean_return is None
        run.advance(2**62, 0)
        assert run.steps - before in (0, 1)
        idle_calls += run.steps == before
    assert idle_calls > 100  # checks give way too
    np.testing.assert_equal(run.freeze().arrays(), whole.arrays())
    assert torch.equal(torch.get_rng_state(), torch_state)
    other = trained(brief(), game_problem("breakout", seed=1))
    assert not np.array_equal(other.weights["weights0"], whole.weights["weights0"])


def test_it_stops_at_the_step_asked_for_and_a_frozen_policy_stays_as_it_was():
    run = brief(epsilon=0.2).start(game_problem())
    run.advance(300, math.inf)
    assert (run.steps, run.phase) == (300, "38%, 60% random")
    frozen = run.freeze()
    before = {name: array.copy() for name, array in frozen.arrays().items()}
    run.advance(700, math.inf)
    assert run.epsilon == pytest.approx(0.2)
    np.testing.assert_equal(frozen.arrays(), before)
    assert run.freeze().weights["biases2"].any()


@pytest.mark.parametrize("steps", [1, 7, 503])
def test_any_number_of_moves_ends_in_a_tested_policy(steps):
    run = finished(brief(steps=steps).start(game_problem()))
    assert (run.steps, run.converged, run.warnings) == (steps, None, ())
    assert run.freeze().history.steps[-1] == steps
    assert -1 <= run.freeze().mean_return < 0


def test_the_target_is_an_old_copy_of_the_network(updates):
    trained(brief(), game_problem())
    nets, targets, _ = zip(*updates, strict=True)
    assert len(nets) == 76  # one for every 4 moves, from move 500
    assert len(set(map(tuple, nets))) == 76
    assert list(targets[1:]) == [nets[1 + 25 * (n // 25)] for n in range(75)]


def test_without_a_target_network_it_aims_at_itself(updates):
    trained(brief(target_network="off"), game_problem())
    assert updates
    assert all(net == target for net, target, _ in updates)


def test_without_replay_it_learns_once_from_each_move_in_turn(updates):
    trained(brief(replay="off", steps=36), game_problem())
    balls = [moves.frames[:, 0, :9].sum(axis=2).argmax(axis=1).tolist() for *_, moves in updates]
    assert balls == [[row] * 4 for row in range(9)]


def test_the_end_of_time_is_not_the_end_of_the_game(updates, monkeypatch):
    monkeypatch.setattr(Breakout, "time_limit", 3)
    trained(brief(replay="off", steps=24), game_problem("breakout"))
    assert not any(moves.terminated.any() for *_, moves in updates)
    balls = [moves.next_frames[0, 1].sum(axis=1).argmax() for *_, moves in updates]
    assert balls == [4, 5, 6, 4, 5, 6]  # never the next serve, in row 3


def test_train_more_goes_on_with_the_curves_and_without_exploring_anew():
    problem = game_problem("breakout")
    run = finished(brief().start(problem))
    first = run.freeze()
    assert run.carry_on(problem, brief(steps=400, learning_rate=0.01))
    assert not run.finished
    for more in run, brief(steps=400, learning_rate=0.01).resume(problem, "cpu", first, 800):
        assert more.epsilon == pytest.approx(brief().resolved(problem).epsilon)
        policy = finished(more).freeze()
        assert more.steps == policy.history.steps[-1] == 1200
        np.testing.assert_equal(policy.history.readings[:100], first.history.readings)


def test_other_changes_start_it_again():
    run = brief().start(game_problem())
    for change in {"replay": "off"}, {"target_network": "off"}, {"units": 9}, {"discount": 0.1}:
        assert not run.carry_on(game_problem(), brief(**change))
    assert not run.carry_on(game_problem(seed=1), brief())
    assert not run.carry_on(game_problem("breakout"), brief())


def test_values_that_overflow_pause_it_with_finite_weights():
    start = brief().untrained(game_problem())
    huge = replace(start, weights={name: w * 1e20 for name, w in start.weights.items()})
    run = finished(brief().resume(game_problem(), "cpu", huge, 0))
    assert (run.steps, run.converged) == (500, False)
    assert "no longer a number" in run.warnings[0]
    np.testing.assert_equal(run.freeze().weights, huge.weights)
    assert not run.carry_on(game_problem(), brief())


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("catch", {"replay_size": 600}),
        ("breakout", {}),
        ("breakout", {"replay": "off", "target_network": "off"}),
    ],
)
@pytest.mark.slow
def test_the_script_trains_the_same_network(name, changes, tmp_path, capsys):
    settings, problem = brief(**changes), game_problem(name, seed=2)
    text = game_script(settings, problem)
    assert not [line for line in text.splitlines() if "import" in line and "kvis" in line]
    (tmp_path / "play.py").write_text(text, encoding="utf-8")
    runpy.run_path(str(tmp_path / "play.py"), run_name="__main__")
    policy = trained(settings, problem)
    checks = [f"Move {s:.0f}: greedy play scores {r:.2f}" for s, r in policy.history.checks]
    last = f"Mean return: {policy.mean_return:.2f}"
    assert capsys.readouterr().out.splitlines() == [*checks, last]
    net = runpy.run_path(str(tmp_path / "play.py"))["train"](GAMES[name])
    for theirs, ours in zip(net.parameters(), policy.weights.values(), strict=True):
        np.testing.assert_allclose(theirs.detach(), ours, atol=1e-4)
    assert policy.weights["biases2"].any()


@pytest.mark.gpu
@pytest.mark.skipif(not GPU, reason="needs a CUDA or MPS device")
def test_it_learns_catch_on_a_gpu():
    run = finished(DqnSettings().start(game_problem(), GPU))
    assert (run.device, run.warnings) == (GPU, ())
    assert run.freeze().mean_return >= 0.9
