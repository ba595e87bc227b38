"""Regression in the window, by mouse and keyboard, against scikit-learn."""

import runpy

import numpy as np
import pytest
from PIL import Image
from PySide6.QtWidgets import QTableView
from sklearn.datasets import load_diabetes
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR, NuSVR

from kvis.plots import plots_for
from kvis.ui.dialogs.numbers import NumbersDialog
from tests.ui.test_exporting import export_dialog, save
from tests.ui.test_lab import middle, model_field, show

LINE = np.linspace(-2, 2, 21)[:, None]


@pytest.fixture
def sine(user):
    user.pick(user.window.sidebar.data.task, "Predict values")
    user.settle()


@pytest.fixture
def diabetes(tmp_path):
    """Nothing in the label's name tells it from the column sex, which is 1 or 2."""
    table, path = load_diabetes(scaled=False), tmp_path / "diabetes.csv"
    header = ",".join([*table.feature_names, "progression"])
    rows = np.column_stack([table.data, table.target])
    np.savetxt(path, rows, "%.10g", ",", header=header, comments="")
    return path


def assert_agrees(user, machine):
    fitted, data = user.settle().fitted, user.app.data
    machine.set_params(C=10, gamma=1, tol=1e-6).fit(data.X, data.targets)
    assert fitted.predict(LINE) == pytest.approx(machine.predict(LINE), abs=0.01)


def test_points_are_drawn_dragged_and_erased_at_their_heights(user, sine):
    start = user.app.data
    assert float(user.results["RMSE of the mean"]) == pytest.approx(start.targets.std(), abs=1e-4)
    user.keys("P")
    user.stroke((0.7, -1))
    assert (user.app.data.X[-1, 0], user.app.data.targets[-1]) == pytest.approx((0.7, -1), abs=0.02)
    user.keys("M")
    user.stroke((0.7, -1), (0, 0), (-0.7, 1))
    assert (user.app.data.X[-1, 0], user.app.data.targets[-1]) == pytest.approx((-0.7, 1), abs=0.02)
    assert_agrees(user, SVR(epsilon=0.1))
    user.keys("E")
    user.stroke((-0.7, 1))
    assert user.app.data.targets.tolist() == start.targets.tolist()
    user.type(model_field(user, "nu").entry, "0.3")
    assert_agrees(user, NuSVR(nu=0.3))
    user.panes.input.setFocus()
    user.keys(*["Ctrl+Z"] * 5)
    user.settle()
    assert (user.app.data.task, user.panes.panes[1].view.name) == ("classify", "curves")


@pytest.mark.slow
def test_values_are_painted_on_the_plane(user, sine):
    user.push(user.window.sidebar.data.presets["saddle"])
    user.keys("Ctrl+Delete")
    assert user.settle().pictures["input"].hint == "Draw some points, or pick a preset."
    user.stroke((-1, -1), (1, -1))
    user.window.pens.value.slider.setValue(5)
    user.stroke((-1, 1), (1, 1))
    data = user.app.data
    assert data.targets.tolist() == np.where(data.X[:, 1] < 0, 1, -0.5).tolist()
    f = user.settle().fitted.predict(np.array([(0, -1.0), (0, 1.0)]))
    assert f == pytest.approx([1, -0.5], abs=0.11)
    user.keys("L")
    user.stroke((-2, -1), (2, -1))
    assert (user.app.data.targets == -0.5).sum() > (data.targets == -0.5).sum()


@pytest.mark.slow
def test_the_solver_steps_from_nothing_to_scikit_learns_tube(user, sine):
    user.keys("R")
    user.settle()
    user.keys("S")
    user.settle()
    assert user.results["Support vectors"] == "2"
    assert len(user.panes.input.picture.points.lit) == 2
    user.keys("T")
    user.until(lambda: user.app.engine.snapshot.progress.state == "converged")
    assert_agrees(user, SVR(epsilon=0.1))


@pytest.mark.slow
def test_a_process_is_maximised_sampled_saved_and_exported(user, sine, tmp_path):
    panel = user.window.sidebar.model
    user.pick(panel.learner, "Gaussian process")
    before = user.settle().fitted.model.log_evidence
    user.push(panel.evidence.maximise)
    fitted, data = user.settle().fitted, user.app.data
    assert fitted.model.log_evidence > before + 1
    assert fitted.model.noise == pytest.approx(0.15**2, rel=0.3)
    user.pick(user.panes.input.uncertainty, "Samples of the posterior")
    user.settle()
    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "process.kvis")
    user.settle()
    user.pick(user.window.sidebar.data.task, "Classify")
    user.open(tmp_path / "process.kvis")
    assert user.settle().fitted.deviations(LINE) == pytest.approx(fitted.deviations(LINE))
    assert len(user.panes.input.picture.lines) == 6
    assert user.panes.input.uncertainty.currentText() == "Samples of the posterior"
    user.window.exporter.script.trigger()
    user.choose_file(tmp_path / "process.py")
    user.settle()
    predict = runpy.run_path(str(tmp_path / "process.py"))["train"](data.X, data.targets)
    assert predict(LINE) == pytest.approx(fitted.predict(LINE))


@pytest.mark.slow
@pytest.mark.parametrize(("preset", "model"), [("step", "svm"), ("saddle", "gp")])
def test_every_view_paints_beside_a_pinned_ridge(user, sine, preset, model):
    user.push(user.window.sidebar.data.presets[preset])
    user.window.sidebar.model.choices["ridge"].trigger()
    user.settle()
    user.keys("Ctrl+P")
    user.window.sidebar.model.choices[model].trigger()
    for plot in plots_for("values"):
        is_left_out = plot.name in ("tuning", "network", "curves", "weights", "loadings")
        if not is_left_out and plot.group != "Networks as kernels" and plot.suits(user.app.data):
            view = show(user, plot.name)
            assert not view.picture.hint, plot.name
            assert len(np.unique(user.look(view).reshape(-1, 3), axis=0)) > 20, plot.name
    pinned = user.window.sidebar.result.pinned
    assert pinned["RMSE of the mean"] == user.results["RMSE of the mean"]


@pytest.mark.slow
def test_a_value_is_typed_in_the_table_and_shows_in_the_numbers(user, sine):
    table = show(user, "points").findChild(QTableView).model()
    assert table.setData(table.index(0, 1), "2.5")
    f = user.settle().fitted.predict(user.app.data.X[:1]).item()
    assert user.app.data.targets[0] == 2.5
    user.keys("Ctrl+T")
    dialog = user.dialog(NumbersDialog)
    user.settle()
    header, first, *_ = dialog.table.model().rows
    assert first[header.index("residual")] == pytest.approx(2.5 - f)


def held_out_figures(user):
    """The window's RMSE and R², which must be scikit-learn's on the same split."""
    experiment = user.settle().experiment
    X, z, test, model = (
        experiment.data.X,
        experiment.data.targets,
        experiment.held_out,
        experiment.model,
    )
    machine = SVR(C=model.C, gamma=model.kernel.gamma, epsilon=model.epsilon)
    f = make_pipeline(StandardScaler(), machine).fit(X[~test], z[~test]).predict(X[test])
    figures = [float(user.results[f"Held-out {name}"]) for name in ("RMSE", "R²")]
    assert figures == pytest.approx(
        [root_mean_squared_error(z[test], f), r2_score(z[test], f)], rel=1e-3
    )
    return figures


@pytest.mark.slow
def test_diabetes_goes_from_a_table_to_a_tuned_model_and_a_figure(user, diabetes, tmp_path):
    dialog = user.open(diabetes)
    assert "“progression” is a measurement" in dialog.remarks.toPlainText()
    user.confirm(dialog)
    assert user.app.data.features == tuple(load_diabetes().feature_names)
    held_out_figures(user)
    view = show(user, "tuning")
    best = np.nanargmin(view.finding.arrays["rmse"])
    user.click(view, middle(view.spots[best]))
    model = user.app.experiment.model
    assert {"C": model.C, "gamma": model.kernel.gamma} == view.spots[best].settings
    assert held_out_figures(user)[0] < 0.8 * float(user.results["RMSE of the mean"])
    for suffix in "png", "svg", "pdf":
        dialog = export_dialog(user, view="Predicted against true", format=suffix.upper())
        save(user, dialog, tmp_path / f"figure.{suffix}")
    assert Image.open(tmp_path / "figure.png").convert("L").getextrema() < (100, 0)
    assert "predicted progression" in (tmp_path / "figure.svg").read_text()
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    user.keys("Ctrl+D")
    user.choose_file(diabetes)
    user.choose_file(tmp_path / "predicted.csv")
    user.settle()
    assert "Predicted: 442 values, from " in user.window.banners.notice.text


@pytest.mark.slow
def test_diabetes_is_binned_in_the_preview_or_by_the_task_picker(user, diabetes):
    dialog = user.open(diabetes)
    user.pick(dialog.task, "Classify into 3")
    user.confirm(dialog)
    binned, z = user.app.data, load_diabetes().target
    assert binned.y.tolist() == np.digitize(z, binned.schema.bins).tolist()
    assert np.bincount(binned.y) == pytest.approx(442 / 3, abs=4)
    dialog = user.open(diabetes)
    user.pick(dialog.task, "Predict values")
    user.confirm(dialog)
    user.pick(user.window.sidebar.data.task, "Classify")
    user.settle()
    assert (user.app.data.classes, user.app.data.y.tolist()) == (binned.classes, binned.y.tolist())
    assert "Held-out accuracy" in user.results
    user.keys("Ctrl+Z")
    assert user.app.data.targets.tolist() == z.tolist()
