"""Images in the real window."""

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from kvis.plots.marks import SKETCH
from kvis.project import read_project
from tests.ui.driver import LEFT, NO_KEY


def drop(user, widget, *paths):
    mime = QMimeData()
    mime.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    at = QPointF(widget.mapTo(user.window, widget.rect().center()))
    user.window.dropEvent(QDropEvent(at, Qt.DropAction.CopyAction, mime, LEFT, NO_KEY))
    return user.settle()


def bar(path, upright, seed):
    pixels = np.random.default_rng(seed).integers(0, 40, (16, 16), dtype=np.uint8)
    (pixels.T if upright else pixels)[5 + seed % 4 : 8 + seed % 4, 2:14] = 255
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


@pytest.fixture
def folder(tmp_path):
    for seed in range(40):
        bar(tmp_path / "bars" / ("level", "upright")[seed % 2] / f"{seed}.png", seed % 2, seed // 2)
    (tmp_path / "bars" / "level" / "broken.png").write_bytes(b"\x89PNG")
    return tmp_path / "bars"


def train(user):
    user.push(user.window.transport.play)
    return user.settle()


def cell(gallery, place):
    return gallery.cells()[place].center().toTuple()


def test_from_dropping_a_folder_to_exporting_a_figure(user, folder, tmp_path):
    panes, app = user.panes, user.app
    drop(user, panes.input, folder)
    assert "broken.png" in user.window.banners.notice.text
    assert panes.arrangement().panes == ("gallery", "curves", "lift", "layers")
    assert user.window.transport.status.text() == "press Train"
    user.type(user.window.sidebar.model.form.fields["epochs"].entry, "30")
    train(user)
    assert user.results["Held-out accuracy"] == "100.0%"
    assert user.window.transport.status.text().endswith("CPU")

    gallery = panes.views["gallery"]
    user.click(gallery, cell(gallery, 3))
    user.settle()
    assert panes.views["layers"].caption.startswith(app.data.names[3])
    assert panes.lift.picture.points.lit == (3,)

    pad = panes.views["pad"]
    panes.reveal(pad)
    user.settle()
    left, top, side, _ = pad.box
    user.drag(pad, [(left + side / 2, top + 0.15 * side), (left + side / 2, top + 0.85 * side)])
    user.settle()
    points = panes.lift.picture.points
    assert points.labels[points.ids == SKETCH].tolist() == [1]

    panes.lift.setFocus()
    user.keys("Ctrl+E")
    user.until(user.open_dialog.save.isEnabled)
    user.open_dialog.save.click()
    user.choose_file(tmp_path / "lift.png")
    user.settle()
    assert len(Image.open(tmp_path / "lift.png").convert("RGB").getcolors(10**6)) > 100


def test_a_project_reopens_with_its_model_after_the_folder_has_moved(user, folder, tmp_path):
    drop(user, user.panes.input, folder)
    train(user)
    user.type(user.window.sidebar.model.form.fields["units"].entry, "8")
    user.settle()
    assert user.window.transport.status.text() == "changes wait for Train"
    results = user.results
    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "bars.kvis")
    user.settle()
    folder.rename(tmp_path / "moved")
    user.window.sidebar.data.presets["moons"].trigger()
    assert user.settle().pictures.keys() == {"input", "curves", "lift", "surface"}
    user.open(tmp_path / "bars.kvis")
    user.answer("Discard")
    user.settle()
    assert user.results == results
    assert user.window.transport.status.text() == "changes wait for Train"

    user.keys("Ctrl+D")
    user.choose_file(tmp_path / "moved" / "upright")
    user.until(lambda: user.open_dialog and "Save" in user.open_dialog.windowTitle())
    user.choose_file(tmp_path / "out.csv")
    user.settle()
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 21

    user.type(user.window.sidebar.data.framing.fields["size"].entry, "24")
    assert user.settle().fitted is None
    assert user.app.data.shape == (1, 24, 24)


def test_loose_images_are_labelled_removed_and_dropped_onto_a_class(user, tmp_path):
    app, gallery = user.app, user.panes.views["gallery"]
    drop(user, user.panes.input, *(bar(tmp_path / f"{n}.png", n % 2, n) for n in range(5)))
    assert (len(app.data), len(app.data.unsorted)) == (0, 5)
    user.click(gallery, cell(gallery, 0))
    user.drag(gallery, [cell(gallery, 2)], held=Qt.KeyboardModifier.ShiftModifier)
    user.keys("2")
    user.push(user.window.editor.relabel)
    user.settle()
    assert (app.data.y.tolist(), len(app.data.unsorted)) == ([1, 1, 1], 2)
    user.click(gallery, cell(gallery, 1))
    user.keys("Delete")
    drop(user, user.window.classes.chips[0], tmp_path / "4.png")
    assert (app.data.y.tolist(), list(app.data.unsorted.names)) == ([1, 1, 1, 0], ["3.png"])
    user.window.editor.clear.trigger()
    assert (len(app.data), len(app.data.unsorted)) == (0, 0)


def test_a_cell_of_the_confusion_matrix_filters_the_gallery(user):
    user.window.images.built_in["digits"].trigger()
    user.settle()
    user.keys("Ctrl+1")
    train(user)
    matrix, gallery = user.panes.views["confusion"], user.panes.views["gallery"]
    user.panes.place(user.panes.panes[3], matrix)
    user.settle()
    user.click(matrix, np.add(matrix.spots[33].box[:2], 3))
    user.settle()
    assert len(gallery.picture.rows) == int(matrix.picture.texts[3][3])
    assert set(user.app.data.y[gallery.picture.rows]) == {3}
    user.push(gallery.unfilter)
    user.settle()
    assert len(gallery.picture.rows) == 1797


def test_a_trained_model_is_unsaved_work_that_reset_does_not_lose(user, folder, tmp_path):
    drop(user, user.panes.input, folder)
    assert not user.window.isWindowModified()
    fitted = train(user).fitted
    assert user.window.isWindowModified()
    assert user.app.engine.snapshot.context.curves.readings[0].step == 0
    user.keys("R")
    assert user.settle().fitted is None
    user.keys("Ctrl+Z")
    assert user.settle().fitted is fitted
    gallery = user.panes.views["gallery"]
    for place in range(4):
        user.click(gallery, cell(gallery, place))
    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "a.kvis")
    user.settle()
    assert not user.window.isWindowModified()
    assert read_project(tmp_path / "a.kvis").layout.viewpoint.chosen == (1, 2, 3)
