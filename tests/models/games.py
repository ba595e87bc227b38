"""Short trainings on the games, and the exact Q-values of Catch."""

from collections import namedtuple
from itertools import product

import numpy as np

from kvis.data.games import GAMES
from kvis.models.contracts import Problem
from kvis.models.dqn.settings import DqnSettings

Episode = namedtuple("Episode", "frames actions rewards")


def game_problem(name="catch", seed=0):
    return Problem.of_game(GAMES[name], seed)


def brief(**changes):
    """Enough to make some dozens of updates."""
    small = {"steps": 800, "games": 4, "batch_size": 8, "filters": 3, "units": 8}
    return DqnSettings(**small | {"exploration": 600, "target_period": 100} | changes)


def greedy_episode(policy, seed):
    """Move by move. There is one more frame than there are moves: the last shows the end."""
    game, is_over = policy.game(), False
    frames, actions, rewards = [game.reset(seed=seed)[0]], [], []
    while not is_over:
        actions.append(policy.act(frames[-1]))
        frame, reward, terminated, truncated, _ = game.step(actions[-1])
        frames.append(frame)
        rewards.append(reward)
        is_over = terminated or truncated
    return Episode(*map(np.array, (frames, actions, rewards)))


def solved_catch(discount):
    """Every frame that play can reach, and its Q-values by value iteration."""
    q = np.zeros((9, 10, 10, 3))  # the ball's row and column, the paddle, the action
    for row, ball, paddle, action in product(range(8, -1, -1), range(10), range(10), range(3)):
        moved = min(max(paddle + action - 1, 0), 9)
        last = 1 if moved == ball else -1
        q[row, ball, paddle, action] = (
            last if row == 8 else discount * q[row + 1, ball, moved].max()
        )
    states = [s for s in product(range(9), range(10), range(10)) if abs(s[2] - 4) <= s[0]]
    frames = np.zeros((len(states), 1, 10, 10), np.uint8)
    for frame, (row, ball, paddle) in zip(frames, states, strict=True):
        frame[0, row, ball] = frame[0, 9, paddle] = 1
    return frames, np.array([q[state] for state in states])
