"""A table from its file to a compared, explained model with a threshold, and on to new rows."""

import runpy

import numpy as np
import pandas
import pytest
from PySide6.QtCore import Qt

import kvis
from kvis.core.steps import finish
from kvis.export.script import save_script
from tests.plots.support import words_of
from tests.ui.test_compare import bring_back, tried
from tests.ui.test_lab import middle
from tests.ui.test_layouts import find

pytestmark = pytest.mark.slow


def test_the_heart_data(user, public_data, tmp_path):
    views, dialog = user.panes.views, user.open(path := public_data / "real" / "Heart.csv")
    for name in ("ChestPain", "Thal"):
        dialog.columns.entries[name].setCheckState(0, Qt.CheckState.Checked)
    dialog.fill.click()
    user.settle()
    user.confirm(dialog)
    assert len(user.app.data) == 303

    find(user, "try candidate models")
    user.until(lambda: len(tried(user)) == 7 and views["compare"].finding.share == 1)
    user.settle()
    logistic = next(model for model in tried(user) if model.name == "logistic")
    bring_back(user, views["compare"], logistic)

    find(user, "layouts explain the model")
    user.click(views["importance"], middle(views["importance"].spots[0]))
    user.settle()
    assert "Ca" in views["input"].picture.axes
    assert "Ca" in words_of(views["dependence"].picture)

    find(user, "layouts threshold and probabilities")
    user.type(views["roc"].entry, "30%")
    find(user, "layouts look into mistakes")
    user.click(views["confusion"], middle(views["confusion"].spots[2]))
    user.settle()
    assert user.app.experiment.model == logistic
    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "heart.kvis")
    user.settle()

    table, model = pandas.read_csv(path, index_col=0), kvis.load(tmp_path / "heart.kvis")
    predicted, held_out = model.predict(table), user.app.experiment.held_out
    np.testing.assert_array_equal(predicted == "Yes", model.predict_proba(table)[:, 1] > 0.3)
    is_missed = held_out & (table["AHD"] == "Yes").to_numpy() & (predicted == "No")
    np.testing.assert_array_equal(user.app.pointer.selection, user.app.data.ids[is_missed])
    assert f"id {table.index[is_missed][0]}" in words_of(views["why-row"].picture)

    finish(save_script(user.app.with_model(), tmp_path / "heart.py"))
    score = runpy.run_path(str(tmp_path / "heart.py"))["fit"]()
    scored = pandas.DataFrame(score(table))
    np.testing.assert_array_equal(scored["predicted"], predicted)
    np.testing.assert_allclose(scored["P(Yes)"], model.predict_proba(table)[:, 1], atol=1e-6)
