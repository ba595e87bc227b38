"""What the window keeps and offers when the task changes."""

import csv

import numpy as np
import pytest

from kvis.ui.dialogs.importing import ImportDialog
from tests.data.images.support import noise, save
from tests.ui.test_novelty import choose_task

pytestmark = pytest.mark.slow


def table(path, title, labels):
    X = np.random.default_rng(0).normal(size=(len(labels), 3)).round(3)
    rows = np.column_stack([X, labels])
    np.savetxt(path, rows, "%.10g", ",", header=f"a,b,c,{title}", comments="")
    return path


@pytest.fixture
def prices(user, tmp_path):
    values = np.random.default_rng(1).normal(50, 9, 60).round(2)
    user.confirm(user.open(table(tmp_path / "prices.csv", "price", values)))
    return values.tolist()


def test_measurements_come_back_through_the_other_tasks(user, prices):
    choose_task(user, "Find outliers")
    choose_task(user, "Classify")
    assert len(user.app.data.classes) == 3
    assert user.app.data.y.tolist() == np.digitize(prices, user.app.data.schema.bins).tolist()
    choose_task(user, "Predict values")
    assert (user.app.data.targets.tolist(), user.app.data.schema.bins) == (prices, ())
    assert "Held-out RMSE" in user.results


def test_measurements_are_not_given_to_other_rows(user, prices):
    choose_task(user, "Classify")
    user.app.edit_data(user.app.data.moved(np.array([0]), np.ones((1, 3))), "Move")
    choose_task(user, "Predict values")
    assert user.app.data.task == user.window.sidebar.data.task.currentData() == "classify"
    assert "Open the table again" in user.window.banners.fault.text


def test_grades_are_the_same_classes_again(user, tmp_path):
    user.confirm(user.open(table(tmp_path / "grades.csv", "class", np.arange(60) % 5 + 8)))
    before = user.app.data
    choose_task(user, "Predict values")
    choose_task(user, "Classify")
    assert (user.app.data.classes, user.app.data.y.tolist()) == (before.classes, before.y.tolist())


@pytest.mark.parametrize("title", ["Classify", "Find outliers"])
def test_choosing_columns_again_keeps_the_task(user, prices, title):
    choose_task(user, title)
    before = user.app.data
    user.window.opener.columns.trigger()
    user.confirm(user.dialog(ImportDialog))
    after = user.app.data
    assert (after.task, after.features) == (before.task, before.features)
    assert after.y.tolist() == before.y.tolist()


def test_a_table_without_labels_is_imported_for_outliers(user, tmp_path):
    dialog = user.open(table(tmp_path / "readings.csv", "d", np.linspace(0, 1, 60) ** 2))
    user.pick(dialog.task, "Find outliers")
    assert user.confirm(dialog).fitted.model.task == "novelty"
    assert user.app.data.features == ("a", "b", "c", "d")
    choose_task(user, "Classify")
    assert not user.results


def test_predicted_outliers_are_named_and_counted(user, prices, tmp_path):
    choose_task(user, "Find outliers")
    count = int((user.settle().fitted.predict(user.app.data.X) < 0).sum())
    user.keys("Ctrl+D")
    user.choose_file(tmp_path / "prices.csv")
    user.choose_file(tmp_path / "odd.csv")
    user.settle()
    rows = csv.DictReader((tmp_path / "odd.csv").read_text().splitlines())
    assert [row["usual (1) or outlier (-1)"] for row in rows].count("-1") == count > 1
    assert f"Predicted: {count} outliers among 60." in user.window.banners.notice.text


@pytest.fixture
def folder(user, tmp_path):
    for number, pixels in enumerate(noise(6, 8, 8)):
        save(tmp_path / "set" / "ab"[number % 2] / f"{number}.png", pixels)
    user.open(tmp_path / "set")
    return tmp_path / "set"


def test_undoing_a_change_of_task_brings_back_a_model_of_images(user, folder):
    user.window.sidebar.model.choices["svm"].trigger()
    user.push(user.window.transport.play)
    user.until(lambda: user.app.engine.snapshot.progress.state == "converged")
    model = user.settle().fitted.model
    choose_task(user, "Find outliers")
    user.keys("Ctrl+Z")
    assert user.settle().fitted.model is model


def test_unlabelled_test_images_are_no_new_class_among_outliers(user, folder):
    choose_task(user, "Find outliers")
    user.window.images.open_test(folder / "a")
    user.settle()
    assert user.window.banners.notice.text.startswith("Held out: the 3 images of a.")
    assert "classes" not in user.window.banners.notice.text
    assert user.window.banners.notice.text.endswith("the held-out result may be too good.")


def test_images_offer_their_classes_only_to_classify(user, folder):
    offers = user.window.sidebar.data.classes_link, user.window.images.classes
    choose_task(user, "Predict values")
    assert "not from images" in user.window.banners.fault.text
    choose_task(user, "Find outliers")
    assert not any(offer.isVisible() for offer in offers)
    choose_task(user, "Classify")
    assert all(offer.isVisible() and offer.isEnabled() for offer in offers)


@pytest.mark.parametrize(
    ("title", "names"),
    [
        ("Predict values", ["predicted", "residuals", "compare"]),
        ("Find outliers", ["shares", "ranking"]),
    ],
)
def test_each_task_has_its_evaluation_in_one_submenu_with_keys(user, title, names):
    choose_task(user, title)
    offered = (view for view in user.panes.views.values() if view.is_offered)
    assert [view.name for view in offered if view.group == "Evaluation"] == names
    user.keys("X")
    for key, name in zip(("Alt+5", "Alt+6"), names[:2], strict=True):
        user.keys(key)
        assert user.panes.active.view.name == name


def test_nu_takes_the_place_of_c_among_the_common_settings_within_one_drag(user):
    panel = user.window.sidebar.model
    panel.fold.toggle.trigger()
    user.settle()
    slider = panel.rare.fields["nu"].slider
    scroll = panel.parent().parent().parent()
    scroll.ensureWidgetVisible(slider)
    user.drag(slider, [(slider.width() * share, 8) for share in (0.1, 0.2, 0.3)])
    assert ("nu" in panel.form.fields, "C" in panel.form.fields) == (True, False)
    assert "nu" not in panel.rare.fields
    assert user.app.experiment.model.nu == pytest.approx(0.3, abs=0.08)
    user.type(panel.form.fields["nu"].entry, "off")
    assert ("nu" in panel.rare.fields, "C" in panel.form.fields) == (True, True)
