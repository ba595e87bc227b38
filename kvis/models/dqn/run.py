"""Deep Q-learning: play, remember, learn, and now and then check how good the play is."""

from dataclasses import replace
from math import isfinite, nan
from time import perf_counter

import numpy as np
import torch

from kvis.core.arrays import Array
from kvis.core.devices import choose_device, memory_explained
from kvis.core.settings import Settings
from kvis.core.steps import Steps
from kvis.models.contracts import Problem
from kvis.models.dqn import network
from kvis.models.dqn.history import History
from kvis.models.dqn.learner import as_arrays, drop_tiny_moments, on_device, td_loss
from kvis.models.dqn.playing import episode_seeds, greedy_returns
from kvis.models.dqn.policy import TEST_EPISODES, Policy
from kvis.models.dqn.replay import Replay
from kvis.models.dqn.schedule import (
    ADAM_EPSILON,
    CHECK_EPISODES,
    CHECKS,
    READINGS,
    WARM_UP,
    Schedule,
)
from kvis.models.dqn.settings import DqnSettings, game_of
from kvis.models.nets.guard import GuardedRun

_TIDY_EVERY = 100  # updates


class DqnRun(GuardedRun):
    """A step is one move in one of the games. Randomness comes from the run's own generators."""

    @memory_explained("a smaller memory")
    def __init__(
        self,
        problem: Problem,
        settings: DqnSettings,
        device: str = "auto",
        model: Policy | None = None,
        steps: int = 0,
    ) -> None:
        """With `model`, it goes on from those weights. The memory and Adam's start afresh."""
        self._game, self._seed = game_of(problem), problem.seed
        self._settings = settings = settings.resolved(problem)
        # An update is too small to repay the trip to a GPU.
        self.device = choose_device(device, worth_a_gpu=False)
        self.steps = steps
        self._random = np.random.default_rng([problem.seed, steps, 1])  # not the weights' stream
        weights = (model or settings.untrained(problem)).weights
        self._net = on_device(weights, self.device, learning=True)
        has_target = settings.target_network == "on"
        self._target = on_device(weights, self.device) if has_target else self._net
        self._guard(list(self._net.values()))
        self._optimizer = torch.optim.Adam(
            self._net.values(), eps=ADAM_EPSILON, fused=self.device != "mps"
        )

        self._games = [self._game() for _ in range(int(settings.games))]
        seeds = episode_seeds("training", problem.seed, len(self._games))
        self._frames = np.array(
            [game.reset(seed=seed)[0] for game, seed in zip(self._games, seeds, strict=True)]
        )
        self._scores = np.zeros(len(self._games))
        self._chosen: list[int] = []  # the actions that are still to be made in this round
        self._replay = Replay(settings.memory, self._game.shape())
        self._warm_up = min(WARM_UP, settings.memory)

        self._history = model.history if model else History()
        self._lately: tuple[list[float], ...] = [], [], []  # returns, losses and values
        self._best: tuple[float, Policy] | None = None
        self._result: Policy | None = None
        self._chore: Steps[object] | None = self._try_out(model) if model else None
        self._pose(settings)

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        """Only more moves or another rate: after other changes the curves would mix two methods."""
        if not isinstance(settings, DqnSettings) or self._diverged:
            return False
        if (problem.game, problem.seed) != (self._game, self._seed):
            return False
        new, old = settings.resolved(problem), self._settings
        if replace(new, steps=old.steps, learning_rate=old.learning_rate) != old:
            return False
        self._pose(new)
        return True

    def _pose(self, settings: DqnSettings) -> None:
        self._settings, self._result = settings, None
        self._schedule = Schedule(self.steps, int(settings.steps))

    @memory_explained()
    def advance(self, until_step: int, deadline: float) -> None:
        with np.errstate(all="ignore"):  # Q-values that overflow end in the guard
            while not self.finished and (self.steps < until_step or self._is_played_out):
                if self._chore:
                    if next(self._chore, "done") == "done":
                        self._chore = None
                elif self._is_played_out:
                    self._chore = self._test()
                else:
                    self._move()
                if perf_counter() > deadline:
                    break
        # The newest weights have not been through a loss yet.
        if not isfinite(sum(float(tensor.detach().sum()) for tensor in self._net.values())):
            self._go_back()

    @property
    def _is_played_out(self) -> bool:
        return self._schedule.share_done(self.steps) >= 1

    @property
    def epsilon(self) -> float:
        explored = min(1, self.steps / int(self._settings.exploration))
        return 1 + explored * (float(self._settings.epsilon) - 1)

    def _move(self) -> None:
        if not self._chosen:
            self._chosen = self._choose().tolist()
        place = len(self._games) - len(self._chosen)
        game, action = self._games[place], self._chosen.pop(0)
        frame, reward, terminated, truncated, _ = game.step(action)
        self._replay.add(self._frames[place], action, reward, frame, terminated)
        self._scores[place] += reward
        if terminated or truncated:
            self._lately[0].append(self._scores[place])
            frame, self._scores[place] = game.reset()[0], 0
        self._frames[place] = frame
        self.steps += 1

        if not self._chosen and len(self._replay) >= self._warm_up:
            self._learn()
        if self._target is not self._net and self.steps % int(self._settings.target_period) == 0:
            for name, tensor in self._net.items():
                self._target[name].copy_(tensor.detach())
        if self._schedule.is_due(self.steps, READINGS):
            means = [float(np.mean(values)) if values else nan for values in self._lately]
            self._history = self._history.with_reading(self.steps, *means, self.epsilon)
            self._lately = [], [], []
        if self._schedule.is_due(self.steps, CHECKS):
            self._chore = self._check()

    def _choose(self) -> Array:
        count = len(self._games)
        greedy = network.q_values(as_arrays(self._net), self._frames).argmax(axis=1)
        explores = self._random.random(count) < self.epsilon
        return np.where(
            explores, self._random.integers(len(self._game.actions), size=count), greedy
        )

    def _learn(self) -> None:
        settings = self._settings
        if settings.replay == "on":
            moves = self._replay.sample(int(settings.batch_size), self._random)
        else:
            moves = self._replay.whole()
        loss, values = td_loss(self._net, self._target, moves, float(settings.discount))
        if not isfinite(error := loss.item()):
            self._go_back()
            return
        self._lately[1].append(error)
        self._lately[2].append(values.amax(dim=1).mean().item())
        self._optimizer.zero_grad()
        loss.backward()
        self._keep()
        rate = float(settings.learning_rate) * self._schedule.rate_share(self.steps)
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.step()
        if self.steps // len(self._games) % _TIDY_EVERY == 0:
            drop_tiny_moments(self._optimizer)

    def _check(self) -> Steps[None]:
        policy = self._now()
        score = yield from self._try_out(policy)
        self._history = self._history.with_check(policy.step, score)

    def _try_out(self, policy: Policy) -> Steps[float]:
        """Always on the same episodes, so that the scores of checkpoints compare."""
        seeds = episode_seeds("checking", self._seed, CHECK_EPISODES)
        score = float((yield from greedy_returns(policy, seeds)).mean())
        if self._best is None or score >= self._best[0]:  # of equals, the later has learned more
            self._best = score, policy
        return score

    def _test(self) -> Steps[None]:
        assert self._best
        policy = self._best[1]
        seeds = episode_seeds("testing", self._seed, TEST_EPISODES)
        returns = yield from greedy_returns(policy, seeds)
        if self._is_played_out:
            self._result = replace(policy, history=self._history, test_returns=returns)

    def _now(self) -> Policy:
        weights = {name: array.copy() for name, array in as_arrays(self._net).items()}
        return Policy(self._game, weights, self.steps, self._history)

    @property
    def phase(self) -> str:
        if self._is_played_out:
            return "testing the best network"
        return f"{self._schedule.share_done(self.steps):.0%}, ε = {self.epsilon:.2f}"

    @property
    def finished(self) -> bool:
        return self._diverged or self._result is not None

    def freeze(self) -> Policy:
        """The network as it is, or at the end the one that played best."""
        return self._result or self._now()
