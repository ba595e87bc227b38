"""From an experiment to its pictures."""

import numpy as np

from kvis.core.palette import DARK, LIGHT
from kvis.data.dataset import Dataset
from kvis.lab.experiment import Experiment
from kvis.lab.training import FOREVER, Training
from kvis.plots import PLOTS
from kvis.plots.camera import Camera
from kvis.plots.frame import frame
from kvis.plots.graph import Graph, lay_out_charts
from kvis.plots.staging import stage
from kvis.plots.subject import Curves, Subject
from tests.lab.support import SVM

SIZE = (640, 480)
CLASS_NAMES = {
    "signs": ("-1", "1"),
    "words": ("cat", "dog"),
    "dozen": tuple(f"kind {number}" for number in range(12)),
}


def subject_of(experiment, **options):
    fitted, curves = None, Curves()
    if not experiment.obstacle:
        training = Training(experiment)
        for step in (0, 1, FOREVER):
            training.advance(step, np.inf)
            training.record()
        fitted = training.freeze()
        curves = Curves(training.timeline.readings, experiment.model.step_name)
    return Subject(
        experiment.data, experiment.held_out, fitted, experiment.obstacle, curves=curves, **options
    )


def pictures_of(experiment, **options):
    subject = subject_of(experiment, **options)
    return {plot.name: plot.draw(subject) for plot in PLOTS}


def assert_drawable(pictures):
    """Everything lands on finite pixels, with the points in their frames."""
    flat = pictures["input"]
    graph = Graph.of_map(SIZE, flat.extent, flat.equal_axes)
    assert graph.holds(graph.to_pixels(flat.points.places)).all()
    labels = graph.axes(*flat.axes)[1] + lay_out_charts(pictures["curves"], SIZE)[1]
    for name, theme in (("lift", LIGHT), ("surface", DARK)):
        staged = stage(pictures[name], theme)
        assert (np.abs(staged.points.places) <= staged.half + 1e-9).all()
        assert np.isfinite(staged.strokes.ends).all()
        if staged.surface:
            assert np.isfinite([staged.surface.places, staged.surface.colours]).all()
        labels += frame(staged, Camera().lens(staged.half, SIZE), theme)[1]
    assert np.isfinite([(label.x, label.y) for label in labels]).all()


def islands(names):
    """One point of each class, well apart."""
    y = np.arange(len(names))
    return Experiment(Dataset.of(3 * np.column_stack(np.divmod(y, 3)), y, names), SVM)
