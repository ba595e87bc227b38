"""A game in the engine and in projects."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.data.games import GAMES
from kvis.data.images.batch import Framing
from kvis.data.images.imageset import ImageSet
from kvis.data.presets import Recipe
from kvis.engine.messages import Command
from kvis.models.dqn.policy import episode_seeds
from kvis.plots import plots_for
from kvis.plots.viewpoint import Viewpoint
from kvis.project import Project, read_project, write_project
from kvis.project.decoding import decode
from kvis.project.encoding import encode
from kvis.project.layout import Layout
from kvis.project.numbers import NUMBERS
from tests.engine.support import Session, game, preset, solved

VIEWS = tuple(plot.name for plot in plots_for("games"))


class GameSession(Session):
    def __init__(self, experiment):
        super().__init__(experiment, VIEWS)

    def change(self, key, value):
        return self.edit(
            replace(self.experiment, model=self.experiment.model.with_value(key, value))
        )

    def do(self, *messages):
        snapshot = super().do(*messages)
        assert (snapshot.settled, snapshot.trouble, set(snapshot.pictures)) == (True, "", {*VIEWS})
        return snapshot


def values(snapshot):
    return snapshot.pictures["game"].usual_values


def test_each_kind_of_data_gets_a_model_that_takes_it():
    images = ImageSet.empty(Framing())
    for start in preset(holdout=0.3, scale="range", seed=7), game().with_images(images):
        playing = start.with_game("breakout")
        assert (playing.kind, playing.model.name, playing.obstacle) == ("games", "dqn", "")
        assert playing.problem()[0].game is GAMES["breakout"]
        assert playing.problem()[0].seed == start.preparation.seed
        assert "points" in playing.with_recipe(Recipe()).model.takes
        assert "images" in playing.with_images(images).model.takes
    with pytest.raises(KvisError, match="no game 'pong'; there are catch, breakout"):
        game().with_game("pong")


def test_a_form_shows_numbers_but_what_it_leaves_alone_follows_the_game():
    catch = preset().with_game("catch").resolved()
    edited = catch.with_shown_model(catch.shown_model.with_value("discount", 0.5))
    assert edited.model == replace(catch.model, discount=0.5)
    shown = edited.with_game("breakout").shown_model
    assert shown.discount == 0.5
    assert shown.steps > edited.shown_model.steps > 1000
    full = edited.with_shown_model(edited.shown_model.with_value("preset", "full"))
    assert full.model == replace(catch.model, preset="full")


def test_it_waits_for_train_with_the_network_that_training_starts_from():
    session = GameSession(game())
    assert (session.first.fitted, session.first.progress.state) == (None, "waiting")
    done = session.do("play")
    assert (done.progress.state, done.progress.step) == ("finished", 1000)
    start = session.do(Command("seek", 0))
    assert (start.progress.state, start.progress.step) == ("rewound", 0)
    np.testing.assert_equal(values(start), values(session.first))
    # The curves stay whole, and mark the moment.
    assert (start.pictures["curves"].now, start.pictures["curves"].charts[0].extent.right) == (
        0,
        1000,
    )
    assert session.do("reset").fitted is None


def test_steps_end_in_the_same_network_as_one_training_and_train_more_goes_on():
    session = GameSession(game(steps=1200))
    assert [session.do("step").progress.step for _ in range(3)] == [500, 1000, 1200]
    whole = solved(session.experiment).trained.fitted.model
    np.testing.assert_equal(
        session.do(Command("seek", 10**6)).fitted.model.arrays(), whole.arrays()
    )
    more = session.do("play")
    assert more.progress.step == more.fitted.model.history.steps[-1] == 2400


def test_a_switch_waits_for_train_and_is_then_drawn_against_the_training_before():
    session = GameSession(game())
    before = session.do("play")
    waiting = session.change("replay", "off")
    assert (waiting.fitted, waiting.progress.outdated) == (before.fitted, True)
    assert waiting.trained().settings.replay == "on"
    after = session.do("play")
    curves = after.pictures["curves"]
    assert (after.progress.step, curves.legend[-1].text) == (1000, "before: Replay on")
    (ghost,) = (line for line in curves.charts[0].lines if line.paint == "negative")
    np.testing.assert_equal(ghost.places, before.fitted.model.history.checks)
    blank = session.do("reset").pictures["curves"]
    assert (blank.charts, blank.legend, blank.hint) == ((), (), "Press Train (T).")


def test_another_project_of_the_same_game_does_not_show_the_last_network():
    session = GameSession(game())
    session.do("play")
    assert session.edit(game()).fitted is None


@pytest.mark.parametrize(
    "settings", [{"units": 1, "filters": 1}, {"learning_rate": 10, "discount": 1}, {"steps": 1}]
)
def test_every_view_draws_a_degenerate_network(settings):
    pictures = GameSession(game("breakout", **settings)).do("play").pictures
    assert np.isfinite(pictures["lift"].points.places).all()
    for item in pictures["game"].items((500, 300)):
        assert np.isfinite(getattr(item, "outline", 0)).all()


@pytest.mark.parametrize("name", GAMES)
def test_a_project_reopens_as_it_was_shown_and_trains_on(name, tmp_path):
    session = GameSession(game(name))
    done = session.do("play")
    layout = Layout(viewpoint=Viewpoint(scores=(1.0, -1.0), colouring="action")).suited_to("games")
    project = Project(session.experiment.with_trained(done.trained()), layout)
    again = read_project(finish(write_project(project, tmp_path / "game.kvis")))
    assert (again.experiment.model, again.layout) == (session.experiment.model, layout)
    other = GameSession(again.experiment)
    np.testing.assert_equal(other.first.fitted.model.arrays(), done.fitted.model.arrays())
    places = [snapshot.pictures["lift"].points.places for snapshot in (done, other.first)]
    np.testing.assert_allclose(*places, atol=1e-6)
    assert other.do("play").progress.step == 2000


@pytest.mark.parametrize(
    "change",
    [
        {"data": {"game": "breakout"}},
        {"data": {"game": "pong"}},
        {"data": {"game": ["catch"]}},
        {"model": "svm", "settings": {}},
        {"trained": {"ending": "finished", "step": 1, "model": "mlp", "settings": {}}},
        {"layout": {"scores": ["1"]}},
        {"layout": {"scores": [float("nan")]}},
        {"layout": {"colouring": "mood"}},
    ],
)
def test_a_wrong_entry_is_refused(change):
    manifest, arrays = encode(Project(solved(game(steps=1))))
    manifest["layout"] = {
        k: list(v) if type(v) is tuple else v for k, v in manifest["layout"].items()
    }
    assert decode(manifest, arrays).experiment.trained
    layout = manifest["layout"] | change.get("layout", {})
    with pytest.raises((KvisError, ValueError)):
        decode(manifest | change | {"layout": layout}, arrays)


def test_a_game_of_format_1_opens_whole_and_scores_what_it_did():
    project = read_project(Path(__file__).parents[1] / "lab" / "version-1" / "game-dqn.kvis")
    policy, viewpoint = project.experiment.trained.fitted.model, project.layout.viewpoint
    assert (policy.game.name, project.experiment.model.target_network) == ("catch", "off")
    assert (viewpoint.scores, viewpoint.colouring) == ((-1, 1, 1), "action")
    returns = finish(policy.greedy_returns(episode_seeds("testing", 3, 100)))
    assert returns.mean() == policy.mean_return > 0.5


def test_the_tables_hold_the_curves_and_the_episodes():
    layout = Layout(viewpoint=Viewpoint(scores=(3.0, 0.0)))
    context = Project(solved(game("breakout")), layout).context()
    policy = context.fitted.model
    tables = {n.title: n.rows(context, context.fitted)[1:] for n in NUMBERS if "games" in n.takes}
    checks = [[row[0], row[-1]] for row in tables["Learning curves"] if row[-1] is not None]
    assert checks == policy.history.checks.tolist()
    mean = np.mean([score for _, score in tables["Test episodes"]])
    assert mean == dict(tables["Figures of the model"])["Mean return"]
    assert tables["Your episodes"] == [(1, 3), (2, 0)]
