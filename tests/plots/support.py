"""From an experiment to its pictures."""

import numpy as np

from kvis.data.dataset import Dataset
from kvis.lab.experiment import Experiment
from kvis.lab.training import FOREVER, Training
from kvis.plots import PLOTS
from kvis.plots.subject import Curves, Subject
from tests.lab.support import SVM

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


def islands(names):
    """One point of each class, well apart."""
    y = np.arange(len(names))
    return Experiment(Dataset.of(3 * np.column_stack(np.divmod(y, 3)), y, names), SVM)
