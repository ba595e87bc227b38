"""Named layouts, and finding a command by its name."""

from dataclasses import replace

import pytest

from kvis.data.dataset import Dataset
from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment
from kvis.lessons.layouts import named_layouts
from kvis.models import models_for
from kvis.models.baselines.forest import ForestSettings
from kvis.models.svm.settings import SvmSettings
from kvis.plots import plots_for
from kvis.project.layout import POINTS_VIEW
from kvis.ui.dialogs.commands import CommandDialog

every_layout = pytest.mark.parametrize("named", named_layouts(), ids=lambda one: one.name)
PRESETS = {"points": "three-classes", "values": "saddle", "unlabelled points": "cloud"}


def find(user, text):
    user.keys("Ctrl+K")
    dialog = user.dialog(CommandDialog)
    user.type(dialog.entry, text)
    user.activate()
    return user.settle()


@every_layout
def test_the_users_own_points_stay(named):
    for form in set(named.table["takes"]) & set(PRESETS):
        preset = Experiment.opening().with_recipe(Recipe(PRESETS[form], 30))
        own = preset.with_data(preset.data.take(slice(1, None)))
        project = named.applied(own)
        assert project.experiment.data is own.data
        assert type(project.experiment.model) in models_for(form)
        assert set(project.layout.panes) <= {POINTS_VIEW, *(p.name for p in plots_for(form))}


def _own(name, **changes):
    named = next(one for one in named_layouts() if one.name == name)
    own = replace(Experiment.opening(), touched=True, **changes)
    return own, named.applied(own)


def test_a_flexible_svm_still_generalises_on_many_features_in_any_unit():
    from sklearn.datasets import load_wine
    from sklearn.model_selection import cross_val_score
    from sklearn.preprocessing import scale
    from sklearn.svm import SVC

    X, y = load_wine(return_X_y=True)
    X, names = 1000 * scale(X), tuple("abcdefghijklm")
    project = _own("bias-variance", data=Dataset.of(X, y, features=names))[1]
    flexible, stiff = (
        e.model.kernel.gamma for e in (project.experiment, project.layout.pin.experiment)
    )
    assert flexible > 20 * stiff
    assert cross_val_score(SVC(gamma=flexible, C=100), X, y).mean() > 0.9


def test_a_network_gets_a_table_standardised_but_a_drawing_as_it_is():
    drawn = Experiment.opening().data
    table = replace(drawn, equal_axes=False)
    for name, data, scale in (
        ("race", table, "standard"),
        ("race", drawn, "none"),
        ("dual", table, "none"),
    ):
        experiment = _own(name, data=data)[1].experiment
        assert (experiment.preparation.scale, experiment.data) == (scale, data)


def test_a_layout_without_a_model_keeps_the_users():
    own, project = _own("double-descent", model=replace(Experiment.opening().model, C=7.0))
    assert project.experiment.model == own.model


@pytest.mark.parametrize("model", [SvmSettings(C=7.0), ForestSettings()])
def test_the_threshold_is_chosen_for_the_users_model(model):
    experiment = _own("decisions", model=model, threshold=0.25)[1].experiment
    wanted = replace(model, probability="on") if isinstance(model, SvmSettings) else model
    assert (experiment.model, experiment.threshold) == (wanted, 0.25)


def shown(user):
    return [pane.view.name for pane in user.panes.shown]


def test_a_search_finds_a_layout_and_undo_brings_the_model_and_panes_back(user):
    before, panes = user.app.experiment, shown(user)
    find(user, "primal DUAL")
    assert [pane.view.name for pane in user.panes.shown] == ["input", "probe", "maths", "alphas"]
    assert (len(user.app.data), user.app.experiment.model.kernel.name) == (24, "linear")
    banners = user.window.banners
    assert banners.about.text.startswith("The SVM's problem")
    assert user.panes.contentsMargins().bottom() > banners.height()  # so it covers nothing
    user.keys("Alt+3")
    user.settle()
    assert not banners.about.text
    user.keys("Ctrl+Z")
    assert (len(user.app.data), user.app.experiment.model) == (200, before.model)
    assert shown(user) == panes


@pytest.mark.slow
def test_undo_and_redo_of_a_layout_on_own_points_bring_the_panes_and_no_other_edit_does(user):
    user.stroke((0, 1))
    panes = shown(user)
    find(user, "layouts gram")
    user.stroke((0, -1))
    user.keys("Ctrl+Z")
    assert shown(user) == ["input", "gram"]
    user.keys("Ctrl+Z")
    assert shown(user) == panes
    user.keys("Ctrl+Shift+Z")
    assert shown(user) == ["input", "gram"]
    user.keys("Ctrl+Z", "Shift+X", "Ctrl+Z")
    assert shown(user) == panes[1:]


@pytest.mark.slow
def test_a_layouts_explanation_goes_with_its_model(user):
    find(user, "layouts learning a metric")
    assert user.window.banners.about.text
    user.keys("Ctrl+Z")
    user.settle()
    assert not user.window.banners.about.text


@pytest.mark.slow
@every_layout
def test_every_pane_of_a_layout_shows_a_picture(user, named):
    snapshot = find(user, f"layouts {named.title}")
    if user.app.experiment.waits_for_train:
        user.keys("S")
        snapshot = user.settle()
    assert not snapshot.trouble
    views = [name for column in named.table["views"] for name in column]
    assert [pane.view.name for pane in user.panes.shown] == views
    assert not [view.picture.hint for view in user.panes.pictures if view.picture.hint]


@pytest.mark.slow
def test_a_kernel_networks_filters_are_seen_to_move(user):
    find(user, "layouts moving filters")
    user.type(user.window.sidebar.model.form.fields["epochs"].entry, "2")
    user.panes.views["layers"].setFocus()
    user.keys("T")
    view, looks = user.panes.views["layers"], set()

    def has_ended():
        if user.app.engine.snapshot.progress.phase.startswith("filter") and view.up_to_date:
            looks.add(user.look(view).tobytes())
        return user.app.engine.snapshot.progress.state == "converged"

    user.until(has_ended)
    assert len(looks) >= 3
