"""The rules of the games, case by case."""

import numpy as np
import pytest

from kvis.core.errors import KvisError
from kvis.data.games import GAMES, Breakout, Catch

LEFT, STAY, RIGHT = range(3)
every_game = pytest.mark.parametrize("kind", GAMES.values(), ids=GAMES)


def cells(channel):
    return [tuple(cell) for cell in np.argwhere(channel).tolist()]


def played(game, seed, actions):
    """The frames and rewards of one episode."""
    frames, rewards = [game.reset(seed=seed)[0]], []
    for action in actions:
        frame, reward, terminated, truncated, _ = game.step(action)
        frames.append(frame)
        rewards.append(reward)
        if terminated or truncated:
            break
    return np.array(frames), rewards


def breakout(ball, heading, paddle=4, bricks=None):
    """A game in mid-play, whose paddle obeys."""
    game = Breakout()
    game.reset(seed=0)
    game.stickiness, game.paddle = 0, paddle
    (game.row, game.column), (game.downward, game.rightward) = ball, heading
    if bricks is not None:
        game.bricks[:] = 0
        for cell in bricks:
            game.bricks[cell] = 1
    return game


def path(game, moves):
    return [cells(game.step(STAY)[0][1])[0] for _ in range(moves)]


@every_game
def test_the_calls_are_gymnasiums(kind):
    game = kind()
    first, info = game.reset(seed=1, options=None)
    kept = first.copy()
    frame, *rest = game.step(np.int64(RIGHT))
    assert (info, rest) == ({}, [0.0, False, False, {}])
    assert (frame.dtype, frame.shape) == (np.uint8, (len(kind.channels), 10, 10))
    np.testing.assert_array_equal(first, kept)


@every_game
def test_a_seed_decides_an_episode_and_those_after_it(kind):
    def episodes(seed):
        game, actions = kind(), [LEFT, RIGHT, RIGHT] * 9
        return [played(game, s, actions)[0].tobytes() for s in (seed, *[None] * 7)]

    assert episodes(5) == episodes(5) != episodes(6)
    assert len(set(episodes(5))) > 1


@every_game
def test_only_a_known_action_in_a_live_episode_is_taken(kind):
    game = kind()
    with pytest.raises(KvisError, match="reset"):
        game.step(STAY)
    game.reset(seed=0)
    for action in -1, 3, 0.5, "left", None:
        with pytest.raises(KvisError, match="An action is"):
            game.step(action)
    assert game.moves == 0
    played(game, 0, [LEFT] * 100)
    with pytest.raises(KvisError, match="reset"):
        game.step(STAY)


def random_return(game, actions):
    game.reset(seed=0)
    episodes = np.random.default_rng(0).choice(actions, (4000, 100))
    return np.mean([sum(played(game, None, episode)[1]) for episode in episodes])


@every_game
def test_random_play_scores_what_the_game_says(kind):
    assert random_return(kind(), [LEFT, STAY, RIGHT]) == pytest.approx(kind.chance, abs=0.04)


def test_chance_is_the_published_figure():
    assert Catch.chance == pytest.approx(0.1 - 0.9)
    minatars_actions = [LEFT, RIGHT, *[STAY] * 4]
    assert random_return(Breakout(), minatars_actions) == pytest.approx(0.5, abs=0.04)


def test_catch_drops_a_ball_straight_down_from_any_column():
    columns = set()
    for seed in range(60):
        frames, rewards = played(Catch(), seed, [STAY] * 20)
        column = cells(frames[0, 0])[0][1]
        for row, frame in enumerate(frames):
            assert set(cells(frame[0])) == {(row, column), (9, 4)}
        assert rewards == [0] * 8 + [1 if column == 4 else -1]
        columns.add(column)
    assert columns == set(range(10))


def test_catch_ends_and_is_not_cut_short():
    game = Catch()
    played(game, 0, [STAY] * 8)
    assert game.step(STAY)[2:4] == (True, False)


@pytest.mark.parametrize(
    ("action", "columns"),
    [(LEFT, [4, 3, 2, 1, 0, 0, 0, 0]), (RIGHT, [4, 5, 6, 7, 8, 9, 9, 9])],
)
def test_the_paddle_stops_at_the_walls(action, columns):
    assert played(Catch(), 0, [action] * 7)[0][:, 0, 9].argmax(axis=1).tolist() == columns


def test_a_catch_counts_the_paddles_last_move():
    game = Catch()
    played(game, 0, [STAY] * 8)
    game.column = 5
    assert game.step(RIGHT)[1] == 1


def test_breakout_serves_from_either_edge_down_and_inwards():
    serves = set()
    for seed in range(10):
        (paddle, ball, trail, bricks), after = played(Breakout(), seed, [STAY])[0]
        assert cells(paddle) == [(9, 4)]
        assert bricks.sum(axis=1).tolist() == [0, 10, 10, 10, 0, 0, 0, 0, 0, 0]
        assert cells(trail) == cells(ball) == cells(after[2])
        serves.add((*cells(ball), *cells(after[1])))
    assert serves == {((3, 0), (4, 1)), ((3, 9), (4, 8))}


@pytest.mark.parametrize(
    ("ball", "heading", "expected"),
    [
        ((5, 0), (1, -1), [(6, 0), (7, 1)]),
        ((5, 9), (1, 1), [(6, 9), (7, 8)]),
        ((0, 4), (-1, 1), [(0, 5), (1, 6)]),
        ((0, 0), (-1, -1), [(0, 0), (1, 1)]),
    ],
    ids=["left", "right", "top", "corner"],
)
def test_the_ball_comes_off_the_walls(ball, heading, expected):
    assert path(breakout(ball, heading, bricks=[]), 2) == expected


def test_a_brick_scores_goes_and_turns_the_ball():
    game = breakout((4, 4), (-1, 1))
    frame, reward, *_ = game.step(STAY)
    assert (reward, cells(frame[1]), cells(frame[2])) == (1, [(4, 5)], [(4, 4)])
    assert (frame[3].sum(), frame[3, 3, 5]) == (29, 0)
    assert path(game, 1) == [(5, 6)]


def test_right_after_a_brick_the_ball_passes_through_bricks():
    game = breakout((2, 2), (-1, 1), bricks=[(1, 3), (3, 4)])
    assert [game.step(STAY)[1] for _ in range(2)] == [1, 0]
    assert cells(game.frame()[1]) == cells(game.bricks) == [(3, 4)]
    assert path(game, 1) == [(4, 5)]


@pytest.mark.parametrize(
    ("paddle", "expected"), [(4, [(8, 5), (7, 6)]), (5, [(8, 5), (7, 4)])], ids=["under", "edge"]
)
def test_the_paddle_returns_the_ball(paddle, expected):
    assert path(breakout((8, 4), (1, 1), paddle), 2) == expected


def test_the_paddle_moves_before_the_ball():
    assert not breakout((8, 4), (1, 1), paddle=3).step(RIGHT)[2]


@pytest.mark.parametrize("paddle", [3, 6])
def test_a_miss_ends_breakout(paddle):
    frame, *rest = breakout((8, 4), (1, 1), paddle).step(STAY)
    assert (cells(frame[1]), rest) == ([(9, 5)], [0, True, False, {}])


@pytest.mark.parametrize(("bricks", "count"), [([], 30), ([(1, 1)], 1)])
def test_only_an_empty_wall_is_refilled_once_the_ball_is_down(bricks, count):
    game = breakout((7, 3), (1, 1), bricks=bricks)
    assert [game.step(STAY)[0][3].sum() for _ in range(2)] == [len(bricks), count]


def test_one_action_in_ten_is_the_last_one_again():
    game, repeats = Breakout(), []
    game.reset(seed=0)
    for _ in range(4000):
        columns = played(game, None, [LEFT, RIGHT])[0][:, 0, 9].argmax(axis=1)
        repeats.append(np.diff(columns).tolist())
    first, second = np.array(repeats).T
    assert set(first) == {-1, 0}  # before the first action, the paddle was still
    assert (first == 0).mean() == pytest.approx(0.1, abs=0.015)
    assert (second == first).mean() == pytest.approx(0.1, abs=0.015)


def test_the_time_limit_truncates_and_does_not_terminate():
    game = breakout((4, 1), (1, 1))
    endings = []
    for _ in range(Breakout.time_limit):
        game.paddle = game.column
        endings.append(game.step(STAY)[2:4])
    assert endings == [(False, False)] * (Breakout.time_limit - 1) + [(False, True)]
