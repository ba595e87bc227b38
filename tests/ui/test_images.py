"""Images in the real window."""

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from kvis.plots.marks import SKETCH
from kvis.project import read_project
from tests.data.images.support import labelled, photograph_folder, stripes, tree
from tests.ui.driver import LEFT, NO_KEY

pytestmark = pytest.mark.slow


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


def test_a_few_photographs_get_their_preset_and_an_offer(user, folder, tmp_path):
    hint, app, panel = user.window.pretrained_hint, user.app, user.window.sidebar.model
    drop(user, user.panes.input, photograph_folder(tmp_path / "photos"))
    assert (app.experiment.model.name, app.experiment.model.preset) == ("cnn", "photos")
    assert "batches" in panel.form.fields
    assert hint.banner.isVisible()
    assert "With 32 photographs" in hint.banner.text
    hint.accept.trigger()
    assert (app.experiment.model.name, hint.banner.text) == ("pretrained", "")
    panel.choices["fried"].trigger()
    assert app.experiment.model.preset == "photos"

    user.open(folder)
    user.answer("Discard")
    user.settle()
    assert (app.experiment.model.preset, hint.banner.text) == ("quick", "")
    panel.choices["cnn"].trigger()
    assert (app.experiment.model.preset, app.experiment.model.epochs) == ("quick", "auto")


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


def quick_model(user, folder):
    drop(user, user.panes.input, folder)
    user.keys("Ctrl+1")
    return train(user).fitted


def resize(user, size):
    user.type(user.window.sidebar.data.framing.fields["size"].entry, str(size))
    user.panes.views["gallery"].setFocus()
    return user.settle()


def save_as(user, path):
    user.keys("Ctrl+Shift+S")
    user.choose_file(path)
    user.settle()
    return path


def sketch(user):
    return user.app.engine.request.viewpoint.sketch


def test_results_name_their_model_and_are_dimmed_under_another(user, folder, tmp_path):
    result = user.window.sidebar.result
    drop(user, user.panes.input, folder)
    untrained = save_as(user, tmp_path / "untrained.kvis")
    user.keys("Ctrl+1")
    train(user)
    assert (result.owner.text(), result.isEnabled()) == ("Support vector machine", True)
    user.keys("Ctrl+2")
    user.settle()
    stale = "Support vector machine, the last model trained", False
    assert (result.owner.text(), result.isEnabled()) == stale
    changed = save_as(user, tmp_path / "changed.kvis")
    user.open(untrained)
    assert (user.results, result.owner.text()) == ({}, "")
    user.open(changed)
    assert (result.owner.text(), result.isEnabled()) == stale


def test_the_model_and_the_sketch_outlast_resizing_undo_and_saving(user, folder, tmp_path):
    fitted, pad = quick_model(user, folder), user.panes.views["pad"]
    user.panes.reveal(pad)
    user.settle()
    left, top, side, _ = pad.box
    user.drag(pad, [(left + side / 2, top + 0.15 * side), (left + side / 2, top + 0.85 * side)])
    results, drawn = user.results, sketch(user).pixels
    assert (resize(user, 24).fitted, sketch(user).shape) == (None, (1, 24, 24))
    assert "kept for images as 16 × 16" in user.window.sidebar.result.owner.text()
    path = save_as(user, tmp_path / "a.kvis")
    assert not user.window.isWindowModified()
    user.keys("Ctrl+Z")
    assert user.settle().fitted is fitted
    assert np.array_equal(sketch(user).pixels, drawn)
    user.open(path)
    user.answer("Discard")
    user.settle()
    assert (user.app.data.shape, user.window.isWindowModified()) == ((1, 24, 24), False)
    resize(user, 16)
    save_as(user, tmp_path / "b.kvis")
    assert user.results == results
    assert np.array_equal(sketch(user).pixels, drawn)
    user.click(pad, (left + 0.1 * side, top + 0.1 * side))
    assert sketch(user).pixels[drawn > 150].min() > 140  # it goes on with the same drawing
    user.settle()
    assert user.window.isWindowModified()


def test_a_class_of_images_is_deleted_with_its_model_and_undo_brings_both_back(user, folder):
    bar(folder / "extra/1.png", True, 99)
    fitted, data = quick_model(user, folder), user.app.data
    user.keys("1")
    user.window.classes.delete.trigger()
    assert user.settle().fitted is None
    assert labelled(user.app.data) == labelled(data)[1:]
    assert user.app.data.classes == ("level", "upright")
    train(user)
    assert user.results["Held-out accuracy"] == "100.0%"
    user.keys("Ctrl+Z")
    assert (user.settle().fitted, user.app.data) == (fitted, data)


def test_the_guessed_test_set_can_be_changed_or_come_from_another_folder(user, tmp_path):
    for seed, (name, count) in enumerate({"training_set": 6, "test_set": 2, "val": 3}.items()):
        stripes(tmp_path / "pets" / name, count, seed)
    drop(user, user.panes.input, tmp_path / "pets")
    app, notice = user.app, user.window.banners.notice
    assert (app.data.classes, app.experiment.held_out.sum()) == (("across", "down"), 4)
    assert "testing on “test_set”" in notice.text
    user.push(user.window.images.classes)
    user.settle()
    user.pick(user.open_dialog.test, "val")
    user.confirm(user.open_dialog)
    assert app.experiment.held_out.sum() == 6
    user.push(user.window.images.test)
    user.choose_file(stripes(tmp_path / "later", 1))
    user.settle()
    assert app.data.names[app.experiment.held_out].tolist() == [
        "later/across/0.png",
        "later/down/0.png",
    ]
    assert "2 of the 2 test images are also in training" in notice.text


def test_an_ambiguous_table_asks_and_relabelled_images_are_exported_by_path(user, tmp_path):
    root = tree(tmp_path / "pets", "a/1.png", "a/2.png", "a/3.png", "a/4.png")
    (root / "about.csv").write_text("id,sex,pet\n1,m,cat\n2,m,dog\n3,f,cat\n4,f,dog\n")
    drop(user, user.panes.input, root)
    user.pick(user.open_dialog.label, "pet")
    user.confirm(user.open_dialog)
    gallery = user.panes.views["gallery"]
    user.click(gallery, cell(gallery, 1))
    user.push(user.window.editor.relabel)
    user.window.exporter.labels.trigger()
    user.choose_file(tmp_path / "out.csv")
    user.settle()
    rows = (tmp_path / "out.csv").read_text("utf-8-sig").split()
    assert rows == ["file,label", "a/1.png,cat", "a/2.png,cat", "a/3.png,cat", "a/4.png,dog"]
