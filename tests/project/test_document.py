from dataclasses import replace

import numpy as np

from kvis.project.document import Document
from tests.engine.support import SVM, preset


def add_point(document, gesture=None):
    experiment = document.experiment
    data = experiment.data.added(np.zeros((1, 2)), 0)
    document.edit(experiment.with_data(data), "Add point", gesture)
    return document.experiment


def test_undo_and_redo_have_no_limit():
    document = Document(preset())
    versions = [document.experiment, *(add_point(document) for _ in range(1500))]
    for version in reversed(versions):
        assert document.experiment is version
        document.undo()
    assert not document.undoable
    for version in versions:
        assert document.experiment is version
        document.redo()
    assert not document.redoable


def test_a_gesture_is_one_step():
    document = Document(start := preset())
    strokes = [[add_point(document, stroke) for _ in range(5)] for stroke in (object(), object())]
    document.undo()
    assert document.experiment is strokes[0][-1]
    document.undo()
    assert document.experiment is start


def test_undo_in_mid_gesture_does_not_cost_the_step_before():
    document, stroke = Document(preset()), object()
    before = add_point(document)
    add_point(document, stroke)
    document.undo()
    add_point(document, stroke)
    assert not document.redoable
    document.undo()
    assert document.experiment is before


def test_watchers_hear_of_every_change_and_of_nothing_else():
    document, heard = Document(preset()), []
    document.watch(lambda: heard.append((document.undoable, document.redoable)))
    document.undo()
    add_point(document)
    document.redo()
    document.undo()
    assert heard == [("Add point", ""), ("", "Add point")]


def test_undo_brings_back_cleared_points_and_versions_share_their_arrays():
    document = Document(start := preset())
    document.edit(replace(start, model=replace(SVM, C=2)), "Change C")
    document.edit(start.with_data(start.data.removed(np.arange(len(start.data)))), "Clear")
    assert not len(document.experiment.data)
    document.undo()
    assert document.experiment.data.X is start.data.X
