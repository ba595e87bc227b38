"""Deep Q-learning: play, remember, learn, and now and then check how good the play is."""

from collections.abc import Mapping
from dataclasses import replace
from math import nan
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kvis.core.arrays import Array, blocks
from kvis.core.devices import choose_device, device_lock, memory_explained
from kvis.core.settings import Settings
from kvis.core.steps import Steps
from kvis.models.contracts import Problem
from kvis.models.convnets.parts import Arrays
from kvis.models.dqn.policy import TEST_EPISODES, History, Policy, episode_seeds, q_values
from kvis.models.dqn.settings import DqnSettings, Schedule, game_of
from kvis.models.nets.training import NetworkRun, Parameters, rows_at_once

Tensors = Mapping[str, Tensor]


class DqnRun(NetworkRun):
    """A step is one move in one of the games. Randomness comes from the run's own generators."""

    @memory_explained("a smaller memory")
    def __init__(
        self, problem: Problem, settings: DqnSettings, device: str, model: Policy | None, steps: int
    ) -> None:
        """With `model`, it goes on from those weights. The memory and Adam's start afresh."""
        self._game, self._seed = game_of(problem), problem.seed
        self._settings = settings = settings.resolved(problem)
        # An update is too small to repay the trip to a GPU.
        self.device = choose_device(device, worth_a_gpu=False)
        self.steps = steps
        self._random = np.random.default_rng([problem.seed, steps, 1])  # not the weights' stream
        weights = (model or settings.untrained(problem)).weights
        with device_lock(self.device):
            self._parameters = Parameters([a.shape for a in weights.values()], 0, self.device)
            self._parameters.assign(list(weights.values()))
            self._net = dict(zip(weights, self._parameters.tensors, strict=True))
            has_target = settings.target_network == "on"
            self._target = on_device(weights, self.device) if has_target else self._net

        self._games = [self._game() for _ in range(int(settings.games))]
        seeds = episode_seeds("training", problem.seed, len(self._games))
        starts = zip(self._games, seeds, strict=True)
        self._frames = np.array([game.reset(seed=seed)[0] for game, seed in starts])
        self._scores = np.zeros(len(self._games))
        self._chosen: list[int] = []  # the actions that are still to be made in this round
        self._replay = Replay(settings.memory, self._game.shape())
        self._warm_up = min(Schedule.WARM_UP, settings.memory)

        self._history = model.history if model else History()
        self._recent: tuple[list[float], ...] = [], [], []  # returns, losses and values
        self._best: tuple[float, Policy] | None = None
        self._result: Policy | None = None
        self._evaluation_due = False
        self._work = self._evaluate(model, record=False) if model else None
        self._set_settings(settings)

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        """Only more moves or another rate: after other changes the curves would mix two methods."""
        if not isinstance(settings, DqnSettings) or self._diverged:
            return False
        if (problem.game, problem.seed) != (self._game, self._seed):
            return False
        new, old = settings.resolved(problem), self._settings
        if replace(new, steps=old.steps, learning_rate=old.learning_rate) != old:
            return False
        self._set_settings(new)
        return True

    def _set_settings(self, settings: DqnSettings) -> None:
        self._settings, self._result = settings, None
        self._schedule = Schedule(self.steps, int(settings.steps))

    def advance(self, until_step: int, deadline: float) -> None:
        with np.errstate(all="ignore"):  # Q-values that overflow are reported as divergence
            super().advance(until_step, deadline)

    def _has_work(self, until_step: int) -> bool:
        return not self.finished and (self.steps < until_step or self._is_played_out)

    def _next_work(self) -> Steps[None]:
        if self._evaluation_due:
            self._evaluation_due = False
            return self._evaluate(self._now())
        return self._test() if self._is_played_out else self._move()

    @property
    def _is_played_out(self) -> bool:
        return self._schedule.share_done(self.steps) >= 1

    @property
    def epsilon(self) -> float:
        explored = min(1, self.steps / int(self._settings.exploration))
        return 1 + explored * (float(self._settings.epsilon) - 1)

    def _move(self) -> Steps[None]:
        if not self._chosen:
            self._chosen = self._choose().tolist()
        place = len(self._games) - len(self._chosen)
        game, action = self._games[place], self._chosen.pop(0)
        frame, reward, terminated, truncated, _ = game.step(action)
        self._replay.add(self._frames[place], action, reward, frame, terminated)
        self._scores[place] += reward
        if terminated or truncated:
            self._recent[0].append(self._scores[place])
            frame, self._scores[place] = game.reset()[0], 0
        self._frames[place] = frame
        if not self._chosen and len(self._replay) >= self._warm_up:
            yield from self._learn()
        self.steps += 1

        if self._target is not self._net and self.steps % int(self._settings.target_period) == 0:
            for name, tensor in self._net.items():
                self._target[name].copy_(tensor.detach())
        if self._schedule.is_due(self.steps, Schedule.READINGS):
            means = [float(np.mean(values)) if values else nan for values in self._recent]
            self._history = self._history.with_reading(self.steps, *means, self.epsilon)
            self._recent = [], [], []
        self._evaluation_due = self._schedule.is_due(self.steps, Schedule.CHECKS)

    def _choose(self) -> Array:
        count = len(self._games)
        greedy = q_values(as_arrays(self._net), self._frames).argmax(axis=1)
        explores = self._random.random(count) < self.epsilon
        guesses = self._random.integers(len(self._game.actions), size=count)
        return np.where(explores, guesses, greedy)

    def _learn(self) -> Steps[None]:
        settings = self._settings
        if settings.replay == "on":
            moves = self._replay.sample(int(settings.batch_size), self._random)
        else:
            moves = self._replay.whole()
        count, loss, value = len(moves.actions), 0.0, 0.0
        cost = self._net["weights1"].numel() * 2  # for the network and its target
        for rows in blocks(count, 1, rows_at_once(cost, self.device)):
            if rows.start:
                yield None
            some, share = Moves(*(each[rows] for each in moves)), (rows.stop - rows.start) / count
            mean, values = td_loss(self._net, self._target, some, float(settings.discount))
            (share * mean).backward()
            loss += share * mean.item()
            value += share * values.amax(dim=1).mean().item()
        rate = float(settings.learning_rate) * self._schedule.rate_share(self.steps + 1)
        yield from self._update(loss, "adam", rate, eps=Schedule.ADAM_EPSILON)
        if not self._diverged:
            self._recent[1].append(loss)
            self._recent[2].append(value)

    def _evaluate(self, policy: Policy, record: bool = True) -> Steps[None]:
        """Always on the same episodes, so that the scores of checkpoints compare."""
        seeds = episode_seeds("checking", self._seed, Schedule.CHECK_EPISODES)
        score = float((yield from policy.greedy_returns(seeds)).mean())
        if self._best is None or score >= self._best[0]:  # of equals, the later has learned more
            self._best = score, policy
        if record:
            self._history = self._history.with_check(policy.step, score)

    def _test(self) -> Steps[None]:
        assert self._best
        policy = self._best[1]
        seeds = episode_seeds("testing", self._seed, TEST_EPISODES)
        returns = yield from policy.greedy_returns(seeds)
        if self._is_played_out:
            self._result = replace(policy, history=self._history, test_returns=returns)

    def _now(self) -> Policy:
        weights = dict(zip(self._net, self._parameters.arrays(), strict=True))
        return Policy(self._game, weights, self.steps, self._history)

    @property
    def phase(self) -> str:
        if self._is_played_out:
            return "testing the best network"
        return f"{self._schedule.share_done(self.steps):.0%}, {self.epsilon:.0%} random"

    @property
    def finished(self) -> bool:
        return self._diverged or self._result is not None

    def freeze(self) -> Policy:
        """The network as it is, or at the end the one that played best."""
        return self._result or self._now()


class Moves(NamedTuple):
    frames: Array
    actions: Array
    rewards: Array
    next_frames: Array
    terminated: Array  # not where only the time ran out, as that frame still has a future


class Replay:
    """The newest `size` moves, with their frames as bytes."""

    def __init__(self, size: int, shape: tuple[int, ...]) -> None:
        self._size, self._added = size, 0
        self._moves = Moves(
            np.zeros((size, *shape), np.uint8),
            np.zeros(size, np.int64),
            np.zeros(size, np.float32),
            np.zeros((size, *shape), np.uint8),
            np.zeros(size, bool),
        )

    def __len__(self) -> int:
        return min(self._added, self._size)

    def add(
        self, frame: Array, action: int, reward: float, next_frame: Array, terminated: bool
    ) -> None:
        place = self._added % self._size
        move = frame, action, reward, next_frame, terminated
        for column, value in zip(self._moves, move, strict=True):
            column[place] = value
        self._added += 1

    def sample(self, count: int, random: np.random.Generator) -> Moves:
        return self._at(random.integers(len(self), size=count))

    def whole(self) -> Moves:
        return self._at(np.arange(len(self)))

    def _at(self, numbers: Array) -> Moves:
        """Counting from the oldest move."""
        places = (self._added - len(self) + numbers) % self._size
        return Moves(*(column[places] for column in self._moves))


def torch_q_values(net: Tensors, frames: Tensor) -> Tensor:
    maps = functional.conv2d(frames.float(), net["weights0"], net["biases0"]).relu_()
    hidden = functional.linear(maps.flatten(1), net["weights1"], net["biases1"]).relu_()
    return functional.linear(hidden, net["weights2"], net["biases2"])


def td_loss(net: Tensors, target: Tensors, moves: Moves, discount: float) -> tuple[Tensor, Tensor]:
    """The mean Huber loss of Q(x, a) against r + discount·max Q⁻(x′, ·), and all of Q(x, ·)."""
    frames, actions, rewards, next_frames, terminated = (
        torch.from_numpy(column).to(net["biases0"].device) for column in moves
    )
    with torch.no_grad():
        future = torch_q_values(target, next_frames).amax(dim=1).masked_fill_(terminated, 0)
        aims = rewards.add(future, alpha=discount)
    values = torch_q_values(net, frames)
    return functional.huber_loss(values.gather(1, actions[:, None])[:, 0], aims), values.detach()


def on_device(weights: Arrays, device: str) -> dict[str, Tensor]:
    return {name: torch.tensor(array, device=device) for name, array in weights.items()}


def as_arrays(net: Tensors) -> Arrays:
    """On the CPU these share the tensors' memory, and so change with them."""
    return {name: tensor.detach().cpu().numpy() for name, tensor in net.items()}
