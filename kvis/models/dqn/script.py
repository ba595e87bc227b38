"""Deep Q-learning as torch code that draws the same weights, moves and batches as kvis."""

import inspect
import re
from dataclasses import asdict

from kvis.data.games import Game
from kvis.models.contracts import Problem
from kvis.models.dqn.policy import TEST_EPISODES, episode_seeds
from kvis.models.dqn.settings import DqnSettings, Schedule, game_of

_COPYING = """\
        if step % {} == 0:
            target.load_state_dict(net.state_dict())
"""
_SCRIPT = '''\
"""A deep Q-network for {title}, exported from kvis. Run it to train and print the mean return."""

import numpy as np
import torch
from abc import ABC, abstractmethod
from collections import deque
from copy import deepcopy
from torch import nn
from typing import Any, ClassVar

Array, KvisError = np.ndarray, ValueError

{game}


def floats(values):
    return torch.tensor(np.array(values), dtype=torch.float32)


def mean_return(Game, net, seeds):
    """Of greedy play, with one episode for each seed."""
    game, total = Game(), 0.0
    for seed in seeds:
        frame, terminated, truncated = game.reset(seed=seed)[0], False, False
        while not (terminated or truncated):
            frame, reward, terminated, truncated, _ = game.step(int(net(floats([frame])).argmax()))
            total += reward
    return total / len(seeds)


def train(Game):
    """Returns the network that played best."""
    channels, rows, columns = Game.shape()
    net = nn.Sequential(
        nn.Conv2d(channels, {filters}, 3), nn.ReLU(), nn.Flatten(),
        nn.Linear({filters} * (rows - 2) * (columns - 2), {units}), nn.ReLU(),
        nn.Linear({units}, len(Game.actions)),
    )
    random = np.random.default_rng({seed})
    for layer in net[0], net[3], net[5]:
        drawn = 2 * random.random(layer.weight.shape, np.float32) - 1
        weight = torch.tensor(drawn * layer.weight[0].numel() ** -0.5)
        layer.load_state_dict(dict(weight=weight, bias=torch.zeros(len(weight))))
    target = {target}
    optimizer = torch.optim.Adam(net.parameters(), eps={adam_epsilon!r})

    random = np.random.default_rng([{seed}, 0, 1])
    games = [Game() for _ in range({games})]
    frames = [game.reset(seed={training_seed} + i)[0] for i, game in enumerate(games)]
    memory, best_return, best = deque(maxlen={memory}), -np.inf, net
    for step in range(1, {steps} + 1):
        i = (step - 1) % len(games)
        if i == 0:  # ε-greedy actions for all the games
            epsilon = 1 + min(1, (step - 1) / {exploration}) * ({epsilon!r} - 1)
            explores = random.random(len(games)) < epsilon
            guesses = random.integers(len(Game.actions), size=len(games))
            actions = np.where(explores, guesses, net(floats(frames)).argmax(dim=1).numpy())
        frame, reward, terminated, truncated, _ = games[i].step(actions[i])
        memory.append((frames[i], actions[i], reward, frame, terminated))
        frames[i] = games[i].reset()[0] if terminated or truncated else frame

        if i == len(games) - 1 and len(memory) >= {warm_up}:
            batch = {batch}
            before, action, reward, after, ended = map(floats, zip(*batch))
            with torch.no_grad():
                aim = reward + {discount!r} * (1 - ended) * target(after).amax(dim=1)
            loss = nn.functional.huber_loss(net(before)[range(len(aim)), action.long()], aim)
            optimizer.zero_grad()
            loss.backward()
            optimizer.param_groups[0]["lr"] = {learning_rate!r} * (1 - {fall:g} * step / {steps})
            optimizer.step()
{copying}
        if step * {checks} % {steps} < {checks}:
            score = mean_return(Game, net, range({checking_seed}, {checking_seed} + {episodes}))
            print(f"Move {{step}}: greedy play scores {{score:.2f}}")
            if score >= best_return:
                best_return, best = score, deepcopy(net)
    return best


if __name__ == "__main__":
    fresh = range({first}, {first} + {test_episodes})
    print(f"Mean return: {{mean_return({name}, train({name}), fresh):.2f}}")
'''


def game_script(settings: DqnSettings, problem: Problem) -> str:
    """A whole script, with the game's own source in it, so that it needs no kvis."""
    settings, game = settings.resolved(problem), game_of(problem)
    has_target = settings.target_network == "on"
    drawn = f"[memory[j] for j in random.integers(len(memory), size={settings.batch_size})]"
    return _SCRIPT.format(
        **asdict(settings),
        seed=problem.seed,
        training_seed=episode_seeds("training", problem.seed, 1)[0],
        checking_seed=episode_seeds("checking", problem.seed, 1)[0],
        target="deepcopy(net)" if has_target else "net",
        copying=_COPYING.format(settings.target_period) if has_target else "",
        memory=settings.memory,
        warm_up=min(Schedule.WARM_UP, settings.memory),
        batch=drawn if settings.replay == "on" else "memory  # only the newest moves",
        adam_epsilon=Schedule.ADAM_EPSILON,
        fall=1 - Schedule.LAST_RATE,
        checks=Schedule.CHECKS,
        episodes=Schedule.CHECK_EPISODES,
        title=game.title,
        name=game.__name__,
        game=f"{_source_after_imports(Game)}\n\n\n{_source_after_imports(game)}",
        first=episode_seeds("testing", problem.seed, 1)[0],
        test_episodes=TEST_EPISODES,
    )


def _source_after_imports(game: type) -> str:
    module = inspect.getmodule(game)
    assert module
    return re.split(r"^from .*$", inspect.getsource(module), flags=re.MULTILINE)[-1].strip()
