"""Lesson 16."""

import numpy as np

from kvis.data.games import GAMES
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


def _at_random(name):
    random = np.random.default_rng(0)
    return [_play(name, lambda _: int(random.integers(3)), seed)[1] for seed in range(1500)]


def dqn__game(s):
    rewards = np.array(_at_random("catch"))
    s.says("after the ninth move", rewards.shape[1] == 9 and not rewards[:, :8].any())
    s.says("averages $-0.8$", near(rewards[:, 8].mean(), -0.8, 0.04))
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


def dqn__values(s):
    s.says(r"$\gamma = 0.9$", s.app.experiment.model.discount == 0.9)
    yield
    s.train()
    policy = s.fitted.model
    frames, rewards = zip(*(_play("catch", policy.act, seed) for seed in range(50)), strict=True)
    s.says("catches nearly every ball", np.mean(np.sum(rewards, axis=1) == 1) >= 0.9)
    values = np.mean([policy.q_values(np.array(one)).max(axis=1) for one in frames], axis=0)
    s.says("from about $0.9^8 = 0.43$ to 1", near(values, 0.9 ** np.arange(8, -1, -1), 0.12))


def dqn__learning(s):
    history = s.fitted.model.history
    epsilons = history.readings[:, 4]
    s.says("falls from 1", epsilons[0] > 0.9 > 0.2 > epsilons[-1])
    yield
    s.says("stay below", history.returns[-30:].mean() < history.check_returns[-6:].mean())
    s.says("keeps some random moves", epsilons[-1] > 0)


def dqn__hidden(s):
    policy, random = s.fitted.model, np.random.default_rng(0)
    games = (_play("catch", lambda _: int(random.integers(3)), seed) for seed in range(60))
    frames = np.concatenate([frames for frames, _ in games])
    features, values = policy.features(frames), policy.q_values(frames)
    plane = np.column_stack([features, np.ones(len(frames))]).astype(float)
    s.says("linear in the network's last", near(plane @ np.linalg.lstsq(plane, values)[0], values))
    yield
    for frame in frames[values.max(axis=1).argsort()[:20]]:
        (row, ball), (_, paddle) = np.argwhere(frame[0])
        s.says("too far away to reach the ball", abs(ball - paddle) > 9 - row)


def dqn__replay(s):
    yield
    checks = s.fitted.model.history.check_returns
    s.pick("replay", "Off")
    s.is_not_enough()
    s.train()
    s.says("later and less surely", s.fitted.model.history.check_returns.mean() < checks.mean())
    s.says("The earlier training stays", s.app.engine.snapshot.context.curves.earlier is not None)


def dqn__breakout(s):
    s.says(
        "averages 0.4 bricks", near(np.mean([sum(r) for r in _at_random("breakout")]), 0.4, 0.06)
    )
    s.says("the ball's trail", "trail" in s.data.game.channels)
