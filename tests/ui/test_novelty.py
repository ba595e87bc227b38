"""Finding outliers in the real window."""

import numpy as np
import pytest

from kvis.project import read_project
from tests.data.images.support import noise, save


def choose_task(user, title):
    user.pick(user.window.sidebar.data.task, title)
    return user.settle()


def test_a_stray_point_is_ranked_first_and_a_click_on_its_row_selects_it(user):
    choose_task(user, "Find outliers")
    assert [pane.view.name for pane in user.panes.shown] == ["input", "shares", "lift", "ranking"]
    user.keys("P")
    user.stroke((-1.9, -1.7))
    user.settle()
    view, new = user.panes.views["ranking"], user.app.data.ids[-1]
    assert (len(user.app.data), view.picture.ids[0]) == (201, new)
    cell = view.table.visualRect(view.table.model().index(0, 1)).center()
    user.click(view.table.viewport(), (cell.x(), cell.y()))
    assert user.app.pointer.selection.tolist() == [new]


@pytest.mark.slow
def test_an_unlabelled_folder_is_ranked_saved_and_given_back_unlabelled(user, tmp_path):
    for number, pixels in enumerate(noise(20, 8, 8) // 8):
        save(tmp_path / "set" / f"{number}.png", pixels)
    save(tmp_path / "set" / "bright.png", np.full((8, 8), 250, np.uint8))
    user.open(tmp_path / "set")
    choose_task(user, "Find outliers")
    user.push(user.window.transport.play)
    user.until(lambda: user.app.engine.snapshot.progress.state == "converged")
    user.settle()
    assert user.panes.views["gallery"].picture.describe(0).startswith("bright.png · rank 1")
    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "odd.kvis")
    user.settle()
    assert read_project(tmp_path / "odd.kvis").experiment.trained.fitted.model.task == "novelty"
    choose_task(user, "Classify")
    assert (len(user.app.data), len(user.app.data.unsorted)) == (0, 21)
