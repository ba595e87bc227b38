"""An undo step costs what it changed, and still brings back every bit."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from kvis.data.dataset import Dataset
from kvis.data.images.batch import Framing, ImageBatch
from kvis.data.images.imageset import ImageSet
from kvis.engine.experiment import Experiment, Preparation
from kvis.project.document import Document
from tests.engine.support import SVM


def table(rows, columns):
    X, names = np.random.default_rng(0).normal(size=(rows, columns)), map(str, range(columns))
    return Dataset.of(X, np.arange(rows) % 2, features=list(names))


def images(count):
    pixels = np.random.default_rng(0).integers(0, 256, (2 * count, 1, 32, 32), np.uint8)
    batch = replace(ImageBatch.of(pixels), names=np.arange(2 * count).astype(str).astype(object))
    labelled, unsorted = batch.take(np.arange(count)), batch.take(np.arange(count, 2 * count))
    framing = Framing(32, colour="grey")
    data = ImageSet.of_batch(labelled, np.arange(count) % 2, "AB", framing, "images")
    return data.with_unsorted(unsorted)


def nudge(data, n):
    return data.moved(np.array([n]), data.X[[n]] + np.eye(1, data.X.shape[1], n % 2))


POINT_EDITS = {
    "nudge": nudge,
    "add": lambda data, n: data.added(data.X[[n]] + 1, 1),
    "erase": lambda data, n: data.removed(np.array([n, len(data) - 1])),
    "relabel": lambda data, n: data.relabelled(np.array([n]), 1 - data.y[n]),
    "rename": lambda data, n: data.with_class_name(0, f"class {n}"),
}
IMAGE_EDITS = {name: POINT_EDITS[name] for name in ("erase", "relabel", "rename")} | {
    "label unsorted": lambda data, n: data.with_label(np.array([-1 - n]), 0),
    "erase unsorted": lambda data, n: data.without_ids(np.array([-1 - n, -20 - n])),
}
CASES = [
    pytest.param(make, edit, id=f"{kind}-{name}")
    for kind, make, edits in (
        ("wide", lambda: table(100, 1000), POINT_EDITS),
        ("long", lambda: table(20_000, 2), POINT_EDITS),
        ("images", lambda: images(400), IMAGE_EDITS),
    )
    for name, edit in edits.items()
]


@pytest.mark.parametrize(("make", "edit"), CASES)
def test_a_step_costs_what_it_changed(make, edit):
    document = Document(Experiment(make(), SVM, Preparation(holdout=0.2)))

    def memory_after(steps):
        for n in steps:
            experiment = document.experiment
            document.edit(experiment.with_data(edit(experiment.data, n)), "Edit")
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before, after = memory_after(range(3)), memory_after(range(3, 13))
        for _ in range(11):
            document.undo()
        undone = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    whole = document.experiment.data.X.nbytes
    assert (after - before) / 10 < 40_000 < whole / 7
    assert undone - after < 3 * whole  # now the current version has two whole neighbours


def contents(data):
    arrays = [getattr(data, name) for name in data.per_row]
    arrays += [data.unsorted.pixels, data.unsorted.names] if data.kind == "images" else []
    assert not data.X.flags.writeable
    return data.classes, [a.tolist() if a.dtype == object else a.tobytes() for a in arrays]


@pytest.mark.parametrize("seed", range(3))
def test_any_walk_through_the_history_finds_each_version_as_it_was(seed):
    random, start = np.random.default_rng(seed), table(600, 9)
    blank = replace(start, blanks=random.random(start.X.shape) < 0.01)
    others = [blank, images(80), table(700, 9), replace(start, X=0 * start.X)]
    document = Document(Experiment(blank, SVM))
    expected, place = [contents(document.experiment.data)], 0
    for _ in range(250):
        data, choice = document.experiment.data, random.random()
        if choice < 0.4:
            is_back = choice < 0.25
            document.undo() if is_back else document.redo()
            place = max(0, place - 1) if is_back else min(place + 1, len(expected) - 1)
        else:
            edits = [*(IMAGE_EDITS if data.kind == "images" else POINT_EDITS).values()]
            data = random.choice(edits)(data, random.integers(8))
            data = others[random.integers(4)] if choice > 0.93 else data
            document.edit(Experiment(data, SVM), "Edit")
            expected, place = (
                [*expected[: place + 1], contents(document.experiment.data)],
                place + 1,
            )
        assert contents(document.experiment.data) == expected[place]
    for version in reversed(expected[: place + 1]):
        assert contents(document.experiment.data) == version
        document.undo()


def test_the_saved_experiment_comes_back_as_itself():
    document = Document(Experiment(table(100, 100), SVM))
    for n in range(5):
        document.edit(document.experiment.with_data(nudge(document.experiment.data, n)), "Move")
    while document.undoable:
        document.undo()
    assert document.experiment is document.storage.experiment
