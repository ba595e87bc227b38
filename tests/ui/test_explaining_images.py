"""Why this image and Suspect labels in the real window."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt

from tests.engine.digits import digits
from tests.engine.support import solved
from tests.plots.support import words_of

pytestmark = pytest.mark.slow


@pytest.fixture
def images(user):
    """Digits, of which the first three have the next class's label."""
    experiment = digits("svm")
    data = experiment.data.relabelled(np.arange(3), (experiment.data.y[:3] + 1) % 3)
    user.app.load(solved(replace(experiment, data=data)), "Open")
    user.settle()
    return user


def show(user, name):
    user.panes.reveal(view := user.panes.views[name])
    user.settle()
    return view


def middle(box):
    return box[0] + box[2] / 2, box[1] + box[3] / 2


def test_a_click_leads_from_the_gallery_to_why_and_on_to_a_neighbour(images):
    user, gallery, why = images, images.panes.views["gallery"], images.panes.views["why-image"]
    user.click(gallery, gallery.cells()[4].center().toTuple())
    assert not why.isVisible()
    user.click(gallery, gallery.why_button(5).center().toTuple())
    user.settle()
    assert why.isVisible()
    assert why.caption.startswith("image 6 · ")
    assert f"predicted {user.app.data.y[5]}" in words_of(why.picture)

    other = [spot for spot in why.spots if spot.looks][-1]
    user.click(why, middle(other.box))
    user.settle()
    assert f"what mattered for {other.looks['explained']}" in words_of(why.picture)
    nearest = next(spot for spot in why.spots if spot.tip.startswith("image"))
    user.click(why, middle(nearest.box))
    user.settle()
    assert why.caption.startswith(nearest.tip.split(" · ")[0] + " · ")
    assert f"what mattered for {other.looks['explained']}" not in words_of(why.picture)


def test_a_map_that_was_stopped_stays_so_until_another_image_is_selected(images):
    user, why = images, show(images, "why-image")
    user.app.pointer.select(np.array([7]))
    user.until(lambda: why.job)
    why.toggle.trigger()
    user.settle()
    assert (why.job, why.toggle.text()) == (None, "Run")
    user.app.pointer.select(np.array([8]))
    user.settle()
    assert (why.finding.share, why.caption.split(" · ")[0]) == (1, "image 9")
    assert "what mattered" in " ".join(words_of(why.picture))


def test_a_large_image_is_shown_from_its_file_before_any_training(user, tmp_path):
    (tmp_path / "photos").mkdir()
    Image.radial_gradient("L").resize((900, 500)).save(tmp_path / "photos" / "unlabelled.png")
    user.open(tmp_path / "photos")
    assert {"900 × 500 pixels", "no label"} <= set(words_of(show(user, "why-image").picture))


def test_suspects_are_accepted_and_kept_in_turn_with_undo(images):
    user, app, view = images, images.app, show(images, "suspects")
    finding, fitted, rows = view.finding, app.engine.snapshot.fitted, view.picture.rows
    assert set(rows[:3]) == {0, 1, 2}
    assert not view.accept.isEnabled()
    user.click(view, view.cells()[0].center().toTuple())
    assert app.pointer.selection.tolist() == [rows[0]]
    user.push(view.keep)
    user.settle()
    assert not app.engine.snapshot.progress.outdated
    user.push(view.accept)
    user.settle()
    assert app.data.y[rows[1]] == digits().data.y[rows[1]]
    assert view.picture.states[:3].tolist() == ["kept", "accepted", ""]
    assert app.pointer.selection.tolist() == [rows[2]]
    assert view.finding is finding
    assert app.engine.snapshot.fitted.is_same_model(fitted)

    user.keys("Ctrl+Z")
    assert view.picture.states[:3].tolist() == ["kept", "", ""]
    user.keys("Ctrl+Z", "Return")
    user.settle()
    assert not "".join(view.picture.states)
    assert user.panes.views["why-image"].caption.startswith(f"image {rows[2] + 1} ")


def test_a_tables_suspects_stay_while_they_are_accepted_and_run_ranks_afresh(user, wine):
    app, rows = user.app, np.array([3, 170])
    app.edit_data(app.data.relabelled(rows, 1), "Relabel")
    view = show(user, "suspects")
    finding = view.finding
    assert set(view.picture.rows[:2]) == set(rows)
    user.click(view, view.why_button(0).center().toTuple())
    user.settle()
    assert (view.isVisible(), user.panes.views["why-row"].isVisible()) == (True, True)
    user.drag(view, [view.cells()[1].center().toTuple()], held=Qt.KeyboardModifier.ShiftModifier)
    user.push(view.accept)
    user.settle()
    assert (app.data.y[rows].tolist(), view.finding) == ([0, 2], finding)
    user.push(view.toggle)
    user.settle()
    assert not set(view.picture.rows) & set(rows)
