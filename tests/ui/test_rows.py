"""From a mistake in the confusion matrix to its row, in the window."""

import csv

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QLineEdit

from kvis.core.steps import finish
from kvis.engine.experiment import Experiment, Preparation
from kvis.plots.rows.query import RowQuery
from kvis.project import Project, read_project, write_project
from kvis.ui.views import points, points_rows
from tests.data.support import imported, parsed
from tests.engine.support import SVM
from tests.plots.support import words_of

pytestmark = pytest.mark.slow
COUNT = 120


@pytest.fixture
def clinic(user):
    random, lines = np.random.default_rng(0), ["name,age,dose,town,ill"]
    for n, (age, dose, noise) in enumerate(random.normal(size=(COUNT, 3)).round(2).tolist()):
        town = "" if n == 2 else ("Oslo", "Rome")[n % 2]
        lines.append(f"P{n},{age},{dose},{town},{'yes' if age + dose + noise > 0 else 'no'}")
    data = imported(parsed(*lines), "ill", ["age", "dose", "town"], fill_blanks=True).dataset
    user.app.load(Experiment(data, SVM, Preparation(holdout=0.3, scale="standard")), "Import")
    user.panes.show_views(("input", "confusion", "points", "why-row"), (0.4, 0.5, 0.5))
    user.settle()
    return user


def place(user, title):
    return [column.title for column in user.panes.points.table.model().columns].index(title)


def cells(user, title):
    model = user.panes.points.table.model()
    return [model.index(row, place(user, title)).data() for row in range(model.rowCount())]


def click_cell(user, row, title):
    table = user.panes.points.table
    index = table.model().index(row, place(user, title))
    table.scrollTo(index)
    user.click(table.viewport(), table.visualRect(index).center().toTuple())
    user.settle()


def click_title(user, title):
    header = user.panes.points.table.horizontalHeader()
    x = header.sectionViewportPosition(place(user, title)) + 20
    user.click(header.viewport(), (x, header.height() / 2))
    user.settle()


def click_spot(user, view, spot):
    user.click(view, np.add(spot.box[:2], np.divide(spot.box[2:], 2)))
    return user.settle()


def names(user, is_listed):
    return [f"P{n}" for n in np.flatnonzero(is_listed)]


def test_a_cell_of_the_matrix_leads_to_its_rows_and_a_row_to_its_slice(clinic):
    user, app, matrix, why = (
        clinic,
        clinic.app,
        *map(clinic.panes.views.get, ("confusion", "why-row")),
    )
    data, fitted = app.data, app.engine.snapshot.fitted
    missed = app.experiment.held_out & (data.y == 1) & (fitted.predict(data.X) == 0)
    click_spot(user, matrix, next(s for s in matrix.spots if s.looks["cell"] == (1, 0)))
    assert app.selected_rows.tolist() == np.flatnonzero(missed).tolist()
    assert cells(user, "name") == names(user, missed)
    assert len(user.panes.points.table.selectionModel().selectedRows()) == missed.sum() > 1

    click_cell(user, 1, "name")
    row = np.flatnonzero(missed)[1]
    assert (app.selected_rows.tolist(), len(cells(user, "name"))) == ([row], missed.sum())
    assert words_of(why.picture)[:2] == [f"P{row}", "held out · mistake"]

    app.slice_through((1, 2))
    user.settle()
    assert not app.plane.holds(data.X[row])
    user.push(why.through)
    assert f"slice through P{row}," in user.settle().pictures["input"].caption
    app.slice_through((0, 2))
    assert app.plane.holds(data.X[row])
    model = user.panes.points.table.model()
    model.setData(model.index(1, place(user, "dose")), "0.125")
    assert (app.data.X[row, 1], app.plane.holds(app.data.X[row])) == (0.125, True)
    user.settle()
    user.push(why.through)
    assert app.plane.row is None

    user.settle()
    neighbour = why.spots[1]
    click_spot(user, why, neighbour)
    assert why.picture.key == neighbour.selects[0] == app.pointer.selection[0]
    assert "1 of them not listed" in user.panes.points.caption
    user.push(user.panes.points.filters.all_cells)
    assert len(cells(user, "name")) == COUNT


def test_the_table_sorts_filters_edits_and_is_saved(clinic, tmp_path):
    user, app, view = clinic, clinic.app, clinic.panes.points
    data, fitted = app.data, app.engine.snapshot.fitted
    f = fitted.scores(data.X)[0]
    assert cells(user, "town")[:4] == ["Oslo", "Rome", "", "Rome"]
    assert cells(user, "score") == [f"{value:.3f}" for value in f]
    click_title(user, "score")
    assert cells(user, "name") == [f"P{n}" for n in np.argsort(f, kind="stable")]
    user.push(view.filters.mistakes)
    user.push(view.filters.where)
    user.type(view.filters.value, "young")
    assert view.caption == "“age” holds numbers, and “young” is not one."
    user.pick(view.filters.test, ">")
    user.type(view.filters.value, "0")
    user.type(view.filters.search, "rome")
    is_listed = ((f > 0) != data.y) & (data.X[:, 0] > 0) & (np.arange(COUNT) % 2 == 1)
    expected = [f"P{n}" for n in np.argsort(f, kind="stable") if is_listed[n]]
    assert cells(user, "name") == expected != []

    user.push(view.save_action)
    user.choose_file(path := tmp_path / "rows.csv")
    user.settle()
    assert [row["name"] for row in csv.DictReader(path.read_text().splitlines())] == expected

    click_cell(user, 0, "name")
    user.keys("Ctrl+A", "Delete")
    user.settle()
    assert len(app.data) == COUNT - len(expected)
    assert not set(cells(user, "name")) & set(expected)
    user.keys("Ctrl+Z")
    user.settle()
    assert cells(user, "name") == expected

    project = Project(app.trained(), user.panes.arrangement())
    path = finish(write_project(project, tmp_path / "clinic.kvis"))
    assert read_project(path).layout.rows.search == "rome"
    app.load(Experiment.opening(), "Preset")
    assert (view.listing.query, view.filters.search.text()) == (RowQuery(), "")
    user.window.projects.open_example(read_project(path), "Open")
    user.settle()
    assert (cells(user, "name"), view.filters.value.text()) == (expected, "0")


def test_why_takes_another_pane_than_the_tables_even_if_that_is_maximised(user):
    user.keys("Alt+8", "X")
    click_cell(user, 2, "score")
    user.push(user.panes.points.why_action)
    assert words_of(user.settle().pictures["why-row"])[0] == "point 3"
    assert [pane.view.name for pane in user.panes.shown] == ["input", "points", "lift", "why-row"]


def test_a_text_cell_is_picked_from_its_levels_and_other_columns_are_not_edited(clinic):
    user, table = clinic, clinic.panes.points.table
    table.edit(table.model().index(2, place(user, "town")))
    user.pick(table.findChild(QComboBox), "Rome")
    user.keys("Return")
    user.settle()
    assert (cells(user, "town")[2], user.app.data.X[2, 2:].tolist()) == ("Rome", [0, 1])
    flags = table.model().flags(table.model().index(0, place(user, "name")))
    assert not flags & Qt.ItemFlag.ItemIsEditable
    user.keys("N")
    user.type(table.findChild(QLineEdit), "7")
    user.settle()
    assert (cells(user, "name")[-1], cells(user, "age")[-1]) == ("", "7")


def test_a_large_table_scores_the_rows_in_sight_until_a_sort_needs_all(clinic, monkeypatch):
    monkeypatch.setattr(points_rows, "MANY_ROWS", 50)
    monkeypatch.setattr(points, "_MOST_SELECTED", 5)
    user, app, view = clinic, clinic.app, clinic.panes.points
    app.edit_data(app.data.removed(np.array([0])), "Delete")
    f = user.settle().fitted.scores(app.data.X)[0]
    assert (cells(user, "score")[0], cells(user, "score")[-1]) == (f"{f[0]:.3f}", "")
    view.table.scrollToBottom()
    user.settle()
    assert cells(user, "score")[-1] == f"{f[-1]:.3f}"
    click_title(user, "score")
    click_title(user, "score")
    assert cells(user, "score") == [f"{value:.3f}" for value in -np.sort(-f)]

    app.pointer.select(app.data.ids[::2])
    model, order = view.table.model(), np.argsort(-f, kind="stable")
    shaded = [model.index(n, 0).data(Qt.ItemDataRole.BackgroundRole) for n in range(len(f))]
    assert [colour is not None for colour in shaded] == (order % 2 == 0).tolist()
    click_cell(user, 0, "name")
    assert app.selected_rows.tolist() == [f.argmax()]
