"""The kernel lab in the real window."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLineEdit, QSlider

from kvis.plots import plots_for
from kvis.plots.items import Heatmap
from tests.plots.support import words_of

pytestmark = pytest.mark.slow


def show(user, name):
    view = user.panes.views[name]
    user.panes.reveal(view)
    user.settle()
    return view


def model_field(user, key):
    return user.window.sidebar.model.form.fields[key]


def middle(spot):
    return np.add(spot.box[:2], np.divide(spot.box[2:], 2))


def test_a_newcomer_sees_no_control_of_the_lab(user):
    kinds = QAbstractButton, QComboBox, QLineEdit, QSlider
    controls = [w for kind in kinds for w in user.window.findChildren(kind) if w.isVisible()]
    assert len(controls) <= 59  # each one more makes the start less calm


def test_every_view_of_the_lab_paints_without_trouble(user):
    experiment = user.app.experiment
    user.app.edit(experiment.with_model(replace(experiment.model, probability="on")), "Change")
    user.settle()
    user.keys("Ctrl+P")
    for plot in plots_for("points"):
        is_for_others = plot.name in ("network", "weights", "suspects")  # or for other data
        is_for_others |= not plot.suits(user.app.data)
        if plot.group not in ("", "Studies", "Networks as kernels") and not is_for_others:
            view = show(user, plot.name)
            assert not view.picture.hint, plot.name
            assert len(np.unique(user.look(view).reshape(-1, 3), axis=0)) > 20, plot.name
    assert not user.app.engine.snapshot.trouble


def test_the_end_of_the_slider_is_the_hard_margin_and_inseparable_points_are_named(user):
    user.pick(model_field(user, "kernel").picker, "Linear")
    slider = model_field(user, "C").slider
    user.click(slider, (slider.width() - 2, 8))
    assert "separat" in user.settle().trouble
    assert model_field(user, "C").entry.text() == "∞"
    assert user.panes.input.picture.field is None
    assert "no model" in show(user, "maths").picture.hint
    user.push(user.window.sidebar.data.presets["separable"])
    assert not user.settle().trouble
    assert (user.results["Training accuracy"], user.results["Hinge loss"]) == ("100.0%", "0")
    user.window.sidebar.model.hard_margin.trigger()
    assert user.app.experiment.model.C == 10


def test_stepping_lights_the_pair_and_the_table_sorts_and_selects(user):
    view, transport = show(user, "alphas"), user.window.transport
    user.push(transport.reset)
    user.push(transport.step)
    user.settle()
    assert sorted(user.panes.input.picture.points.lit) == sorted(view.picture.ids[:2])
    header = view.table.horizontalHeader()
    user.click(header.viewport(), (header.sectionViewportPosition(0) + 20, 8))
    user.settle()
    assert view.picture.columns["point"][:3].tolist() == [1, 2, 3]
    user.click(view.table.viewport(), (60, 24 * 2 + 10))
    assert user.app.pointer.selection.tolist() == [2]


def test_a_click_probes_only_while_the_probe_is_on_show(user):
    user.keys("I")
    user.stroke((0.5, 0.5))
    user.settle()
    view = user.panes.views["probe"]
    assert user.app.engine.request.viewpoint.probe == pytest.approx((0.5, 0.5), abs=0.02)
    user.type(view.entry, "(1, -0.5)")
    f = user.settle().fitted.scores(np.array([(1, -0.5)])).item()
    assert f"{f:.4g}".replace("-", "−") in words_of(view.picture)
    user.type(view.entry, "1 2 3")
    assert "one number for each feature: 2, not 3" in user.window.banners.fault.text
    assert len(user.app.data) == 200
    assert view.other_way.isVisible()
    user.panes.close_pane(user.panes.panes[0])
    assert not view.other_way.isVisible()
    user.panes.place(user.panes.panes[3], user.panes.views["surface"])
    assert user.app.pointer.pen.tool == "brush"


def test_the_slider_takes_bumps_away(user):
    view = show(user, "bumps")
    user.click(view.slider, (2, 8))
    user.settle()
    assert not view.picture.height_field.heights.any()


def test_a_mistake_in_a_formula_is_selected_and_stays_to_be_mended(user):
    user.pick(model_field(user, "kernel").picker, "Your own")
    entry, before = model_field(user, "formula").entry, user.app.experiment
    user.type(entry, "1 + dott(s, t)")
    assert (entry.text(), entry.selectedText()) == ("1 + dott(s, t)", "dott")
    assert user.app.experiment is before
    user.type(entry, "-dist(s, t)")
    assert "Mercer's test fails" in words_of(show(user, "gram").picture)
    assert len(user.panes.input.picture.points.lit) == 2


def test_points_are_drawn_on_a_line_and_lifted_to_the_parabola(user):
    user.window.sidebar.data.line.trigger()
    user.settle()
    user.keys("P")
    user.stroke((1.5, 0.7))
    user.settle()
    assert user.panes.lift.picture.points.places[-1] == pytest.approx((1.5, 0, 2.25), abs=0.05)
    maps = show(user, "maps")
    for row in (0, 1):
        user.app.pointer.select(user.app.data.ids[[row]])
    user.settle()
    product = f"{user.app.data.X[:2].prod():.6g}".replace("-", "−")
    assert f"⟨ψ(s), ψ(t)⟩ = {product}" in words_of(maps.picture)
    user.push(user.window.sidebar.data.presets["circles"])
    assert not user.settle().trouble


def test_the_learners_of_a_family_share_the_kernel_and_the_tile(user):
    panel = user.window.sidebar.model
    user.type(model_field(user, "gamma").entry, "3")
    user.push(panel.fold.toggle)
    user.pick(panel.learner, "Kernel perceptron")
    user.settle()
    assert user.app.experiment.model.kernel.gamma == 3
    assert "Mistakes" in user.results
    user.pick(panel.learner, "Random features")
    assert user.app.experiment.model.gamma == 3
    assert panel.families["Kernel machine"].isChecked()


def test_a_click_applies_a_cell_of_the_map_which_follows_the_points(user):
    view = show(user, "tuning")
    first, spot = view.finding, view.spots[40]
    assert first.share == 1
    user.click(view, middle(spot))
    model = user.settle().experiment.model
    assert {"C": model.C, "gamma": model.kernel.gamma} == spot.settings
    assert view.finding is first
    user.stroke((0, 0))
    user.settle()
    assert view.finding.fingerprint != first.fingerprint
    user.keys("Ctrl+3")
    user.settle()
    assert "support vector machine" in view.picture.hint


def test_a_study_stops_and_keeps_what_it_has_found(user):
    view = user.panes.views["cover"]
    user.panes.reveal(view)
    user.type(view.form.fields["trials"].entry, "100000")
    user.until(lambda: view.finding and view.finding.study.trials > 500 and view.finding.share)
    user.push(view.toggle)
    user.settle()
    assert 0 < view.finding.share < 1
    assert view.toggle.text() == "Run"


def test_a_pinned_model_follows_the_points_and_the_camera_and_is_saved(user, tmp_path):
    panes = user.panes
    user.keys("Ctrl+P")
    user.stroke((1.5, 0.5), (1.6, 0.6))
    user.settle()
    gaussian = user.results
    user.pick(model_field(user, "kernel").picker, "Linear")
    user.settle()
    pinned = user.window.sidebar.result.pinned
    assert pinned == gaussian != user.results
    user.drag(panes.views["pinned-lift"], [(100, 100), (160, 110)])
    assert panes.lift.camera == panes.views["pinned-lift"].camera != plots_for("points")[1].camera

    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "a.kvis")
    user.settle()
    user.keys("Ctrl+Shift+P")
    assert panes.arrangement().panes == ("input", "curves", "lift", "surface")
    user.open(tmp_path / "a.kvis")
    assert user.window.sidebar.result.pinned == gaussian
    assert panes.views["pinned-input"].isVisible()


def test_hovering_enlarges_a_neuron_and_the_lift_steps_by_layers(user):
    user.keys("Ctrl+2")
    view = show(user, "network")
    before = user.look(view)
    user.move(view, middle(view.spots[5]))
    assert sum(isinstance(item, Heatmap) for item in view.spot.shows()) == 2
    user.until(lambda: (user.look(view) != before).any(axis=2).mean() > 0.2)
    user.push(user.panes.lift.next_layer)
    user.until(lambda: user.panes.lift.lifted == 0.5)
    assert user.panes.lift.caption.startswith("layer 1 of 2")


def test_choosing_s_and_t_draws_nothing_and_a_refusal_keeps_clear_of_its_entry(user):
    view = user.panes.views["maps"]
    user.panes.place(user.panes.panes[3], view)
    user.stroke(user.app.data.X[5])
    user.settle()
    assert len(user.app.data) == 200
    assert len(set(user.panes.input.picture.points.lit) & set(user.app.pointer.selection)) == 1
    entry, banner = view.form.fields["second"].entry, user.window.banners.fault
    user.type(entry, "x1, x2, 2x1")
    assert banner.text
    user.settle()
    banner_box, entry_box = (
        part.rect().translated(part.mapToGlobal(part.rect().topLeft())) for part in (banner, entry)
    )
    assert not banner_box.intersects(entry_box)


def test_a_pin_takes_the_scaling_of_another_table(user, request):
    user.keys("Ctrl+P")
    request.getfixturevalue("wine")
    user.settle()
    assert (
        user.window.sidebar.result.pinned["Held-out accuracy"] == user.results["Held-out accuracy"]
    )
