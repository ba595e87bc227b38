import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QInputDialog, QLineEdit

from kvis.core.palette import class_colour, rgb
from tests.ui.driver import RIGHT


def place(user, *points):
    """Each is x, y and a class."""
    user.keys("P")
    for x, y, label in points:
        user.keys(str(label + 1))
        user.stroke((x, y))


def test_a_click_adds_one_point_there(blank):
    place(blank, (0.73, -1.21, 1))
    pixel = blank.panes.input.graph.extent.size[0] / blank.panes.input.graph.width
    assert blank.app.data.X.tolist() == [pytest.approx([0.73, -1.21], abs=pixel)]
    assert blank.app.data.y.tolist() == [1]


@pytest.mark.slow
def test_snapping_gives_exact_coordinates(blank):
    blank.keys("G")
    place(blank, (0.9, -1.1, 0), (-0.1, 2.1, 1))
    assert blank.app.data.X.tolist() == [[1, -1], [0, 2]]


def test_a_spray_stays_under_the_brush_and_is_one_step(blank):
    blank.stroke(*np.linspace((-2, 0), (2, 0), 9))
    sprayed = blank.app.data
    assert len(sprayed) > 15
    assert (
        np.abs(blank.at(*sprayed.X)[:, 1] - blank.at((0, 0))[0, 1]).max()
        <= blank.app.pointer.pen.radius + 1
    )
    blank.keys("Ctrl+Z")
    assert len(blank.app.data) == 0
    blank.keys("Ctrl+Shift+Z")
    assert blank.app.data is sprayed


def test_a_lasso_selection_moves_as_one(blank):
    blank.keys("G")
    place(blank, (-2, 0, 0), (-1, 0, 1), (2, 0, 1))
    blank.keys("M")
    blank.stroke((-2.4, 1), (0, 1), (0, -1), (-2.4, -1))
    assert blank.app.selected_rows.tolist() == [0, 1]
    blank.stroke((-1, 0), (-0.5, 0.5), (0, 2))
    assert blank.app.data.X.tolist() == [[-1, 2], [0, 2], [2, 0]]
    blank.keys("Down", "Delete")
    assert blank.app.data.X.tolist() == [[2, 0]]
    blank.keys("Ctrl+Z")
    assert blank.app.data.X.tolist() == [[-1, 1], [0, 1], [2, 0]]


def test_a_fast_stroke_relabels_or_erases_all_that_it_crosses(blank):
    place(blank, (-1, 0, 0), (0, 0, 0), (1, 0, 0), (0, 2, 0))
    blank.keys("2", "L")
    blank.stroke((-2, 0), (2, 0))
    assert blank.app.data.y.tolist() == [1, 1, 1, 0]
    blank.keys("E")
    blank.stroke((0, -2), (0, 2.4))
    assert np.round(blank.app.data.X[:, 0]).tolist() == [-1, 1]


def test_undo_in_mid_stroke_ends_the_stroke(blank):
    view = blank.panes.input
    blank.keys("P")
    blank.press(view, blank.at((0, 0))[0])
    blank.keys("Ctrl+Z")
    blank.move(view, blank.at((1, 1))[0])
    blank.release(view)
    assert len(blank.app.data) == 0


def test_pan_zoom_and_fit_keep_the_scales_equal(user):
    view = user.panes.input
    fitted = view.graph.extent
    user.stroke((0, 0), (1, 0.5), button=RIGHT)
    assert view.graph.extent.middle == pytest.approx(fitted.middle - (1, 0.5), abs=0.02)
    user.keys("Ctrl+=")
    graph = view.graph
    assert graph.extent.size == pytest.approx(fitted.size / 1.25)
    assert graph.extent.size[0] / graph.width == pytest.approx(graph.extent.size[1] / graph.height)
    assert user.settle().pictures["input"].field.extent == graph.extent
    user.keys("F")
    assert view.graph.extent == fitted
    assert not user.app.document.undoable


@pytest.mark.slow
def test_endless_zoom_stays_finite(user):
    for factor in (1e-3, 1e3):
        for _ in range(60):
            user.panes.input.zoom(factor)
        assert not user.settle().trouble
        assert (user.panes.input.graph.extent.size > 0).all()


def test_clear_takes_points_out_of_sight_too_and_undo_brings_them_back(user):
    before = user.app.data
    user.panes.input.zoom(8)
    user.settle()
    assert len(user.panes.input.ids) < len(before)
    user.push(user.window.editor.clear)
    assert len(user.app.data) == 0
    user.keys("Ctrl+Z")
    assert user.app.data is before


def test_too_few_classes_give_a_hint_and_no_dialog_and_colours_stay(blank):
    def hint():
        return blank.settle().pictures["input"].hint

    assert "Draw points" in hint()
    place(blank, (-1, 0, 0))
    assert "second class" in hint()
    place(blank, (1, 0, 1))
    assert not hint()
    blank.keys("E")
    blank.stroke((-1, 0))
    assert "class B" in hint()
    x, y = blank.panes.input.pixels[0].astype(int)
    assert np.array_equal(blank.look(blank.panes.input)[y, x], np.round(255 * rgb(class_colour(1))))
    assert not blank.window.findChildren(QDialog)
    assert not blank.window.banners.isVisible()


def test_a_class_name_stays_text(user):
    name = "<b>R&D</b>"
    user.keys("Ctrl+Shift+R")
    dialog = user.dialog(QInputDialog)
    dialog.setTextValue(name)
    dialog.accept()
    assert user.settle().pictures["input"].legend[0].text == f"{name} (−1)"
    chip = user.window.classes.chips[0]
    assert chip.text() == "<b>R&&D</b>"
    assert "&lt;b&gt;" in chip.toolTip()


def test_the_table_edits_exact_coordinates_and_shares_the_selection(blank):
    table = blank.panes.points.table
    blank.keys("N")
    blank.type(table.findChild(QLineEdit), "0.1234567890123")
    blank.until(lambda: blank.app.data.X.tolist() == [[0.1234567890123, 0]])
    assert blank.app.selected_rows.tolist() == [0]

    model = table.model()
    model.setData(model.index(0, 1), "nan", Qt.ItemDataRole.EditRole)
    assert "must be a number" in blank.window.banners.fault.text
    model.setData(model.index(0, 2), 1, Qt.ItemDataRole.EditRole)
    assert (blank.app.data.X[0, 1], blank.app.data.y[0]) == (0, 1)
    blank.keys("Esc")
    assert not table.selectionModel().hasSelection()


@pytest.mark.slow
def test_presets_follow_count_seed_and_held_out_share(user):
    panel = user.window.sidebar.data
    user.push(panel.presets["three-classes"])
    user.type(panel.recipe.fields["count"].entry, "90")
    first = user.app.data.X
    user.push(panel.fold.toggle)
    user.type(panel.rare_recipe.fields["seed"].entry, "7")
    assert np.bincount(user.app.data.y).tolist() == [30, 30, 30]
    assert not np.array_equal(first, user.app.data.X)
    user.type(panel.preparation.fields["holdout"].entry, "0.2")
    assert user.settle().pictures["input"].points.held_out.sum() == 18
    assert "Held-out accuracy" in user.results


def test_more_points_or_noise_stay_in_view(user):
    user.type(user.window.sidebar.data.recipe.fields["noise"].entry, "0.9")
    user.settle()
    view = user.panes.input
    assert view.graph.holds(view.graph.to_pixels(user.app.data.X)).all()


def test_a_drag_refreshes_the_panels_once_and_the_table_at_every_move(user):
    view, edits = user.panes.input, []
    user.keys("M", "Alt+8")
    user.settle()
    user.app.edited.connect(lambda: edits.append("edited"))
    user.app.dragged.connect(lambda: edits.append("dragged"))
    model, changes = user.panes.views["points"].table.model(), []
    model.dataChanged.connect(lambda: changes.append(1))
    user.drag(view, view.pixels[0] + [(0, 0), (5, 5), (10, 10), (15, 15)])
    assert edits[0] == "edited"
    assert set(edits[1:]) == {"dragged"}
    assert len(changes) == len(edits) >= 3
    assert user.window.editor.undo.text() == "&Undo Move"
    assert user.window.isWindowModified()
