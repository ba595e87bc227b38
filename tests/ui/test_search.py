"""Ctrl+K, by the words that people type."""

import pytest

from kvis.data.presets import PRESETS
from kvis.kernels import KERNELS
from kvis.lessons import course
from kvis.lessons.layouts import examples, named_layouts
from kvis.models import MODELS
from kvis.plots.hiding import HIDEABLE
from kvis.tasks import TASKS
from kvis.ui.dialogs.commands import CommandDialog
from kvis.ui.search import entries_of, found, vocabulary
from kvis.ui.widgets import action
from tests.ui.test_layouts import find

pytestmark = pytest.mark.slow
FIRST = {
    "SVM": "Support vector machine",
    "ROC": "ROC curves",
    "neural network": "Multilayer perceptron",
    "neural networks": "Multilayer perceptron",
    "export gif": "Figure or Animation",
    "save as png": "Figure or Animation",
    "export html": "Web Page",
    "grade": "Mark a Folder of Answers",
    "hide margins": HIDEABLE["margins"],
    "rbf": "Gaussian (RBF) kernel",
    "poly": "Polynomial kernel",
    "knn": "k nearest neighbours",
    "nearest neighbors": "k nearest neighbours",
    "cnn": "A CNN Sorts Shapes",
    "grid search": "Choosing C and γ",
    "gamma": "Choosing C and γ",
    "confusion": "Confusion matrix",
    "open csv": "Open",
    "dark mode": "Dark",
    "mnist": "MNIST (download)",
    "spiral": "Spirals",
    "anomaly detection": "Find outliers",
    "paraboloid": "The Paraboloid",
    "tour": "Take the Tour",
    "breakout": "Breakout",
    "lesson 1": course.contents()[0].title,
}


def test_everything_is_found_by_its_title_and_by_what_people_call_it(user):
    entries = entries_of(user.window)
    assert {text: found(entries, text)[0].title for text in FIRST} == FIRST
    things = [*user.panes.views.values(), *MODELS, *KERNELS, *PRESETS.values(), *TASKS.values()]
    for thing in (*things, *examples(), *named_layouts(), *course.contents()[:-1]):
        assert thing.title in [entry.title for entry in found(entries, thing.title)[:3]]
    assert not found(entries, "no such thing xyzzy")


def test_the_vocabulary_names_only_what_exists(user):
    entries = entries_of(user.window)
    known = {name for entry in entries for name in (entry.title, *entry.place.split(" ▸ "))}
    known |= {f"model {model.name}" for model in MODELS} | {f"task {name}" for name in TASKS}
    known |= {f"kernel {kernel.name}" for kernel in KERNELS} | {f"preset {p}" for p in PRESETS}
    assert {*vocabulary()["words"], *vocabulary()["needs"]} - known == set()


def test_what_does_not_suit_the_data_says_why_and_does_not_run(user):
    before = user.app.experiment
    user.keys("Ctrl+K")
    dialog = user.dialog(CommandDialog)
    for text, reason in ("kriging", "values to predict"), ("sketch pad", "images in classes"):
        user.type(dialog.entry, text)
        assert dialog.remark.text().endswith(f"Needs {reason}.")
    assert user.app.experiment is before
    assert user.open_dialog is dialog


def test_a_search_chooses_a_kernel_a_task_a_lesson_or_a_command_that_is_new(user):
    user.keys("Ctrl+2")
    model = find(user, "laplacian").experiment.model
    assert (model.name, model.kernel.name) == ("svm", "laplacian")
    assert find(user, "predict values").experiment.data.task == "regress"
    calls, window = [], user.window
    window.exporter.menu.addAction(action(window, "&Origami…", lambda: calls.append("folded")))
    find(user, "export origami")
    assert calls == ["folded"]
    find(user, "lesson 2")
    assert window.lesson_commands.lessons.name == course.contents()[1].name
