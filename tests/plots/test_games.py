"""The pictures of a game say what the game and the network do."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

from kvis.data.games import GAMES
from kvis.plots.evaluation import draw_game_curves
from kvis.plots.games import board, draw_states, usual_frames, usual_turns
from kvis.plots.items import Polygon
from kvis.plots.play import draw_game, draw_play
from kvis.plots.projection import LANDMARKS
from kvis.plots.text import Label
from kvis.project import Project, read_project
from tests.engine.support import game

CATCH = Path(__file__).parents[1] / "lab" / "version-1" / "game-dqn.kvis"


def looked_at(**choices):
    context = read_project(CATCH).context()
    return replace(context, viewpoint=replace(context.viewpoint, **choices))


def number(text):
    return float(text.replace("−", "-"))


@pytest.mark.parametrize("kind", GAMES.values(), ids=GAMES)
def test_the_board_shows_each_lit_pixel_and_no_other(kind):
    assert len(np.unique(usual_frames(kind), axis=0)) == 400
    for turn in usual_turns(kind)[::9]:
        _, *pieces = (i for i in board(kind, turn, (0, 0, 100, 100)) if isinstance(i, Polygon))
        cells = [(piece.outline.mean(axis=0)[::-1] // 10).tolist() for piece in pieces]
        assert sorted(cells) == sorted(np.argwhere(turn.frame)[:, 1:].tolist())


@pytest.mark.parametrize("size", [(500, 300), (300, 600), (160, 70)])
def test_the_bars_are_the_q_values_and_the_highest_is_marked(size):
    for turn in usual_turns(GAMES["catch"])[::40]:
        context = looked_at(turn=turn)
        values, items = (
            context.fitted.model.q_values(turn.frame[None])[0],
            draw_game(context).items(size),
        )
        bars = [
            item.outline for item in items if isinstance(item, Polygon) and item.paint in range(3)
        ]
        labels = {item.text: item for item in items if isinstance(item, Label)}
        heights = np.array([2 * labels["0"].y - bar[:, 1].min() - bar[:, 1].max() for bar in bars])
        assert heights / np.abs(heights).max() == pytest.approx(values / np.abs(values).max())
        assert labels["chosen"].x == labels[("left", "stay", "right")[values.argmax()]].x
        assert all(0 <= label.x <= size[0] and 0 <= label.y <= size[1] for label in labels.values())


def test_the_curves_are_the_history_with_chance_marked():
    context = looked_at()
    history, (returns, losses) = context.fitted.model.history, draw_game_curves(context).charts
    chance, training, greedy = (line.places for line in returns.lines)
    assert chance.tolist() == [[0, -0.8], [history.steps[-1], -0.8]]
    np.testing.assert_equal(greedy, history.checks)
    np.testing.assert_equal(training[-1], history.readings[-1, :2])
    np.testing.assert_equal(losses.lines[-1].places[:, 1], history.losses)


def test_the_lift_is_the_principal_components_of_the_hidden_layer():
    context = looked_at()
    hidden = context.fitted.model.features(usual_frames(GAMES["catch"])).astype(float)
    oracle = PCA(3, svd_solver="full").fit(hidden[np.linspace(0, 399, LANDMARKS).astype(int)])
    picture = draw_states(context)
    np.testing.assert_allclose(
        pdist(picture.points.places), pdist(oracle.transform(hidden)), atol=1e-6
    )
    assert f"{oracle.explained_variance_ratio_.sum():.0%} of variance" in picture.caption


def test_the_lift_keeps_the_way_that_it_faces():
    context = looked_at()
    places = draw_states(context).points.places
    landmarks, earlier = context.memory["lift"]
    context.memory["lift"] = landmarks, -earlier[:, ::-1]
    np.testing.assert_allclose(draw_states(context).points.places, -places[:, ::-1], atol=1e-6)


def test_the_colours_are_the_best_action_or_its_value_as_the_legend_says():
    values = looked_at().fitted.model.q_values(usual_frames(GAMES["catch"]))
    picture = draw_states(looked_at(colouring="action"))
    names = {entry.paint: entry.text for entry in picture.legend}
    expected = np.array(["left", "stay", "right"])[values.argmax(axis=1)]
    assert [names[paint] for paint in picture.points.labels] == expected.tolist()
    picture = draw_states(looked_at(colouring="value"))
    paints, levels = np.transpose([(e.paint, number(e.text)) for e in picture.legend[1:]])
    read = np.interp(picture.points.labels, paints, levels)
    assert np.abs(read - values.max(axis=1)).max() <= (levels[1] - levels[0]) / 2


def test_the_standings_are_the_means():
    context = looked_at(scores=(1.0, -1.0, 1.0, 1.0))
    means = [entry.mean for entry in draw_play(context).standings]
    assert means == [0.5, context.fitted.model.test_returns.mean(), -0.8]
    assert [entry.mean for entry in draw_play(Project(game()).context()).standings[:2]] == [
        None
    ] * 2
