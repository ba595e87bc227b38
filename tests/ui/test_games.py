"""Games in the real window."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from kvis.core.palette import LIGHT, rgb
from kvis.plots.games import usual_frames, usual_turns
from kvis.plots.play import board_and_panel
from kvis.project import read_project
from tests.export.support import text_of
from tests.ui.driver import Driver

pytestmark = pytest.mark.slow

SAVED = Path(__file__).parents[1] / "lab" / "version-1" / "game-dqn.kvis"


@pytest.fixture
def catch(user):
    """Set to train briefly."""
    model = user.window.sidebar.model
    user.window.opener.games["catch"].trigger()
    user.settle()
    user.type(model.form.fields["steps"].entry, "1000")
    user.click(user.panes.views["curves"])
    user.settle()
    return user


@pytest.fixture
def trained(user):
    user.open(SAVED)
    return user


def press(user, *keys):
    user.keys(*keys)
    return user.settle()


def paddle_on_screen(user, view):
    """The column in which the paddle's colour shows."""
    (left, top, side, _), _ = board_and_panel(view.area)
    strip = user.look(view)[round(top + 0.97 * side), round(left) : round(left + side)]
    is_paddle = np.abs(strip - 255 * rgb(LIGHT.accent)).max(axis=1) < 8
    return int(np.flatnonzero(is_paddle).mean() / side * 10)


def test_from_choosing_a_game_to_reopening_its_network(catch, tmp_path):
    user, transport = catch, catch.window.transport
    assert user.app.engine.snapshot.pictures.keys() == {"game", "curves", "lift", "play"}
    assert (transport.status.text(), user.results) == ("press Train", {})
    assert press(user, "S").progress.step == 500
    assert "Last check" in user.results
    done = press(user, "T")
    assert (done.progress.step, transport.play.iconText()) == (1000, "Train more")
    assert float(user.results["Mean return"].replace("−", "-")) == done.fitted.model.mean_return
    user.click(transport.timeline, (2, 8))
    assert user.settle().progress.step < 1000
    values = user.app.engine.snapshot.fitted.model.q_values(usual_frames(user.app.data.game))
    assert np.array_equal(user.panes.views["game"].picture.usual_values, values)
    assert press(user, "T").progress.step == 2000
    results = user.results
    assert press(user, "R").fitted is None
    press(user, "Ctrl+Z")
    assert user.results == results

    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "catch.kvis")
    user.settle()
    user.push(user.window.opener.games["breakout"])
    assert (user.settle().fitted, user.panes.views["play"].match.game.name) == (None, "breakout")
    user.window.sidebar.data.presets["moons"].trigger()
    assert user.settle().pictures.keys() == {"input", "curves", "lift", "surface"}
    assert user.window.classes.isVisible()
    assert not user.panes.views["game"].clock.isActive()
    user.open(tmp_path / "catch.kvis")
    user.settle()
    assert (user.results, user.window.projects.modified) == (results, False)


def test_a_training_is_offered_back_after_a_crash(user, tmp_path):
    first = Driver(home=tmp_path)
    first.open(SAVED)
    first.type(first.window.sidebar.model.form.fields["steps"].entry, "600")
    first.click(first.panes.views["curves"])
    step, results = press(first, "T").progress.step, first.results
    first.close(keep_work=True)
    second = Driver(home=tmp_path)
    try:
        second.push(second.window.recovery.recover)
        assert (second.settle().progress.step, second.results) == (step, results)
        assert second.app.engine.request.viewpoint.scores == (-1, 1, 1)
    finally:
        second.close()


def test_the_network_plays_its_best_moves_while_it_can_be_seen(trained):
    user, view = trained, trained.panes.views["game"]
    user.until(lambda: view.match.turn.moves == 2)
    user.click(view)
    press(user, "Space")
    assert not view.clock.isActive()
    policy = user.app.engine.snapshot.fitted.model
    while not (turn := view.turn).is_last:
        assert paddle_on_screen(user, view) == turn.paddle
        press(user, "Right")
        assert view.turn.paddle == np.clip(turn.paddle + policy.act(turn.frame) - 1, 0, 9)
    assert user.settle().context.viewpoint.turn is turn  # which a figure then shows
    user.push(view.pause)
    user.until(lambda: not view.turn.is_last)
    user.click(user.panes.views["curves"])
    press(user, "X")
    assert not view.clock.isActive()
    press(user, "X")
    assert view.clock.isActive()


def test_a_frame_of_the_lift_shows_on_hover_and_cannot_be_edited(trained):
    user, lift, view = trained, trained.panes.lift, trained.panes.views["game"]
    assert [entry.text for entry in lift.legend] == ["best action", "left", "stay", "right"]
    places = lift.picture.points.places
    user.pick(lift.colouring, "Colour by value")
    user.settle()
    assert lift.legend[0].text == "max Q"
    np.testing.assert_allclose(lift.picture.points.places, places, atol=1e-6)
    before = user.look(lift)
    user.click(lift, lift.pixels[37])
    turn = usual_turns(view.picture.game)[user.app.pointer.hovered]
    assert (view.turn, paddle_on_screen(user, view)) == (turn, turn.paddle)
    assert (user.look(lift) != before).any(axis=2).sum() > 90 * 90
    experiment = user.app.experiment
    press(user, "Ctrl+A", "Delete", "Shift+L", "C", "N", "2", "Ctrl+Delete", "Ctrl+1", "Ctrl+P")
    assert user.app.experiment is experiment


def test_the_user_plays_by_keyboard_and_keeps_the_scores(catch, tmp_path):
    user, view = catch, catch.panes.views["play"]
    view.clock.setInterval(10**6)  # the test ticks
    assert view.prompt[0] == "Click here to play"
    user.click(view)
    for catches in True, False, True:
        user.keys("Space")
        assert (view.prompt, view.match.turn.moves) == ((), 0)
        while view.clock.isActive():
            turn = view.match.turn
            goal = turn.ball[1] if catches else (turn.ball[1] + 5) % 10
            view.tick()
            if view.match.turn.moves and (away := goal - view.match.turn.paddle):
                user.keys("Right" if away > 0 else "Left")
        assert paddle_on_screen(user, view) == goal
    user.settle()
    assert user.app.engine.request.viewpoint.scores == (1, -1, 1)
    assert view.picture.standings[0].mean == pytest.approx(1 / 3)
    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "played.kvis")
    user.settle()
    assert read_project(tmp_path / "played.kvis").layout.viewpoint.scores == (1, -1, 1)
    user.push(user.window.opener.games["breakout"])
    assert user.settle().context.viewpoint.scores == ()
    assert press(user, "Ctrl+Z").context.viewpoint.scores == (1, -1, 1)
    user.push(view.clear)
    assert user.settle().context.viewpoint.scores == ()


def test_a_score_is_unsaved_work_and_survives_undo_and_redo(trained, tmp_path):
    user, view = trained, trained.panes.views["play"]
    view.clock.setInterval(1)
    user.panes.reveal(view)
    user.settle()
    before = user.app.engine.request.viewpoint.scores
    user.click(view)
    user.keys("Space")
    user.until(user.window.isWindowModified)
    scores = user.settle().context.viewpoint.scores
    assert scores[:-1] == before
    user.until(user.window.recovery.path.exists)
    assert read_project(user.window.recovery.path).layout.viewpoint.scores == scores
    for there, back in (("Ctrl+Z", "Ctrl+Shift+Z"), ("", "Ctrl+Z")):
        user.keys(there) if there else user.window.sidebar.data.presets["moons"].trigger()
        assert user.settle().context.viewpoint.scores == ()
        assert press(user, back).context.viewpoint.scores == scores
    user.keys("Ctrl+Shift+S")
    user.choose_file(tmp_path / "played.kvis")
    user.settle()
    assert not user.window.isWindowModified()


def test_a_held_key_goes_on_moving_and_losing_the_focus_pauses(catch):
    user, view = catch, catch.panes.views["play"]
    view.clock.setInterval(10**6)
    user.click(view)
    user.keys("Space")
    QTest.keyPress(user.window.windowHandle(), Qt.Key.Key_Right)
    while view.match.turn.moves < 3:
        view.tick()
    user.click(user.panes.views["curves"])
    assert (view.match.turn.paddle, view.clock.isActive()) == (7, False)
    QTest.keyRelease(user.window.windowHandle(), Qt.Key.Key_Right)
    user.click(view)
    assert view.prompt[0] == "Press Space to go on"
    view.clock.setInterval(1)
    user.keys("Space")
    user.until(lambda: user.app.engine.request.viewpoint.scores)
    assert view.match.turn.paddle == 7


def test_every_command_on_offer_leaves_the_game_in_order(trained):
    user, tried = trained, set()
    menus = {entry.text(): entry.menu() for entry in user.window.menuBar().actions()}
    transport, experiment = user.window.transport, user.app.experiment
    leave = {transport.play, transport.step, transport.reset, user.window.sidebar.data.line}
    leave |= {user.window.editor.undo, user.window.opener.paste}
    for title in "&Edit", "&Draw", "&Model", "&View":
        for command in menus[title].actions():
            if (
                command.isVisible()
                and command.isEnabled()
                and command.text()
                and command not in leave
            ):
                tried.add((title, command.text()))
                command.trigger()
                assert (user.settle().trouble, user.window.banners.fault.text) == ("", "")
    assert user.app.experiment is experiment
    assert {text for title, text in tried if title != "&View"} == {"Deep Q-network"}
    exporter = user.window.exporter
    offered = [a for a in exporter.menu.actions() if a.isVisible() and a.isEnabled()]
    pictures = [exporter.figure, exporter.web_page]
    assert offered == [*pictures, exporter.numbers, exporter.script, exporter.onnx]
    assert not user.window.predictor.predict.isEnabled()
    assert not user.window.opener.test.isEnabled()


def test_the_paused_frame_and_the_play_are_exported(trained, tmp_path):
    user, view = trained, trained.panes.views["game"]
    user.click(view)
    user.keys("Space")
    user.push(view.again)
    press(user, "Right", "Right")
    for motion, name in ("None", "still.svg"), ("The game being played", "play.webp"):
        user.keys("Ctrl+E")
        form = user.open_dialog.form
        user.pick(user.open_dialog.motion.motion, motion)
        for side in form.sides:
            side.setValue(120)
        user.until(user.open_dialog.save.isEnabled)
        user.open_dialog.save.click()
        user.choose_file(tmp_path / name)
        user.settle()
    assert "move 3" in text_of(tmp_path / "still.svg").split("\n")
    with Image.open(tmp_path / "play.webp") as film:
        assert film.n_frames > 60
