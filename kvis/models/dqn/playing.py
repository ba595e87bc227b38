"""Greedy play, to measure a network, and the seeds of all episodes."""

from collections.abc import Iterable

import numpy as np

from kvis.core.arrays import Array
from kvis.core.steps import Steps
from kvis.models.dqn.policy import Policy

# Each use of a game has its own range of seeds, so that no episode serves two of them.
_USES = ("watching", "training", "checking", "testing")


def episode_seeds(use: str, seed: int, count: int) -> list[int]:
    first = (seed * len(_USES) + _USES.index(use)) * 10**6
    return list(range(first, first + count))


def greedy_returns(policy: Policy, seeds: Iterable[int]) -> Steps[Array]:
    """One episode for each seed, side by side. A step is one move in each."""
    games = {place: (policy.game(), seed) for place, seed in enumerate(seeds)}
    frames = {place: game.reset(seed=seed)[0] for place, (game, seed) in games.items()}
    returns = np.zeros(len(games))
    while frames:
        actions = policy.q_values(np.array(list(frames.values()))).argmax(axis=1)
        for place, action in zip(list(frames), actions.tolist(), strict=True):
            frames[place], reward, terminated, truncated, _ = games[place][0].step(action)
            returns[place] += reward
            if terminated or truncated:
                del frames[place]
        yield 1 - len(frames) / len(games)
    return returns
