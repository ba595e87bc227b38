"""Lesson 16."""

from functools import cache

import numpy as np

from kvis.data.games import GAMES
from kvis.plots.games import policy_of
from tests.course.answers import choices_are, number_is
from tests.course.oracles import near


def _play(name, choose, seed):
    """The frames before each move, and the rewards."""
    game, frames, rewards, is_over = GAMES[name](), [], [], False
    frame = game.reset(seed=seed)[0]
    while not is_over:
        frames.append(frame)
        frame, reward, ended, cut, _ = game.step(choose(frame))
        rewards.append(reward)
        is_over = ended or cut
    return frames, rewards


@cache
def at_random(name):
    random = np.random.default_rng(0)
    return [_play(name, lambda _: int(random.integers(3)), seed)[1] for seed in range(1500)]


def dqn__game(s):
    rewards = np.array(at_random("catch"))
    s.says("0 until the ninth move", rewards.shape[1] == 9 and not rewards[:, :8].any())
    s.says("$0.1 - 0.9 = -0.8$", near(rewards[:, 8].mean(), -0.8, 0.04))
    yield
    view = s.views["play"]
    view.clock.setInterval(10**6)  # the script ticks
    s.user.click(view)
    for _ in range(3):
        s.is_not_enough()
        s.user.keys("Space")
        while view.clock.isActive():
            view.tick()
            turn = view.match.turn
            if turn.moves and (away := turn.ball[1] - turn.paddle):
                s.user.keys("Right" if away > 0 else "Left")


def dqn__return(s):
    discount = s.app.experiment.model.discount
    s.says("a discount of 0.9", discount == 0.9)
    rewards = next(rewards for rewards in at_random("catch") if rewards[-1] == 1)
    returns = [np.polyval(rewards[move:][::-1], discount) for move in range(9)]
    s.says("= 0.81$ from the seventh", near(returns[6:], (0.81, 0.9, 1)))
    number_is(s, returns[0])


def dqn__values(s):
    untrained, frames = policy_of(s.app.engine.snapshot.context), _play("catch", lambda _: 1, 0)[0]
    s.says("all near 0", abs(untrained.q_values(np.array(frames))) < 0.2)
    yield
    s.train()
    has_learned_to_catch(s)


def has_learned_to_catch(s):
    policy = s.fitted.model
    frames, rewards = zip(*(_play("catch", policy.act, seed) for seed in range(50)), strict=True)
    s.says("catches nearly every ball", np.mean(np.sum(rewards, axis=1) == 1) >= 0.9)
    values = np.mean([policy.q_values(np.array(one)).max(axis=1) for one in frames], axis=0)
    s.says("from about 0.43 to 1", near(values, 0.9 ** np.arange(8, -1, -1), 0.12))


def dqn__learning(s):
    policy = s.fitted.model
    games = [_play("catch", policy.act, seed) for seed in range(20)]
    values = np.array([policy.q_values(np.array(frames)).max(axis=1) for frames, _ in games])
    rewards = np.array([rewards for _, rewards in games])
    targets = rewards + 0.9 * np.pad(values[:, 1:], ((0, 0), (0, 1)))
    s.says("moves towards $y$", abs(values - targets).mean() < 0.05)
    number_is(s, 0 + 0.9 * max(0.2, 0.7, -0.5))


def dqn__exploring(s):
    history = s.fitted.model.history
    shares = history.readings[:, 4]
    s.says("At first nearly every move is random", shares[0] > 0.9 > 0.2 > shares[-1])
    s.says("still below", history.returns[-30:].mean() < history.check_returns[-6:].mean())
    is_discounted = np.nanmax(abs(history.returns)) <= 0.9**8
    choices_are(s, history.check_returns[-1] < 0.8, is_discounted, shares[-1] > 0)


def worst_frames(s, is_linear, has_128):
    """The ball's row and column and the paddle's column, in the 20 frames of the lowest value."""
    policy, random = s.fitted.model, np.random.default_rng(0)
    games = (_play("catch", lambda _: int(random.integers(3)), seed) for seed in range(60))
    frames = np.concatenate([frames for frames, _ in games])
    features, values = policy.features(frames), policy.q_values(frames)
    plane = np.column_stack([features, np.ones(len(frames))]).astype(float)
    s.says(is_linear, near(plane @ np.linalg.lstsq(plane, values)[0], values))
    s.says(has_128, features.shape[1] == 128)
    worst = values.max(axis=1).argsort()[:20]
    assert (values[worst] < 0).all()
    rows, balls, _, paddles = np.transpose([np.argwhere(x[0]).ravel() for x in frames[worst]])
    return rows, balls, paddles


def dqn__hidden(s):
    rows, balls, paddles = worst_frames(s, "a linear function", "128 neurons")
    is_too_far = abs(balls - paddles) > 9 - rows
    choices_are(s, (rows < 2).all(), is_too_far.all(), (balls == paddles).any())


def dqn__replay(s):
    yield
    checks = s.fitted.model.history.check_returns
    s.pick("replay", "Off")
    s.is_not_enough()
    s.train()
    s.says("later and less surely", s.fitted.model.history.check_returns.mean() < checks.mean())
    s.says("The earlier training stays", s.app.engine.snapshot.context.curves.earlier is not None)
    s.pick("replay", "On")
    s.pick("target_network", "Off")
    s.train()
    scores = [sum(_play("catch", s.fitted.model.act, seed)[1]) for seed in range(50)]
    s.says("learn without the second remedy", np.mean(scores) >= 0.8)


def dqn__breakout(s):
    s.says("averages 0.4 bricks", near(np.mean([sum(r) for r in at_random("breakout")]), 0.4, 0.06))
    s.says("the ball's trail", "trail" in s.data.game.channels)
