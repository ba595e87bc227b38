"""Warnings that a result is too good or too thin to be taken as it stands."""

import numpy as np

from kvis.data.dataset import conflict_note
from kvis.data.images import overlap
from kvis.data.images.appearance import are_photographs
from kvis.data.images.imageset import ImageSet
from kvis.data.leakage import overlap_note
from kvis.engine.experiment import Experiment
from kvis.models.fitted import Score
from kvis.plots.context import PlotContext

_FEW_PHOTOGRAPHS = 2000


def data_warnings(experiment: Experiment) -> list[str]:
    data, held_out = experiment.data, experiment.held_out
    found = []
    is_classes = data.task == "classify"
    if is_classes and (note := conflict_note(data.X[~held_out], data.y[~held_out])):
        found.append(note + ".")
    if is_classes and len(unseen := np.setdiff1d(data.y[held_out], data.y[~held_out])):
        names = ", ".join(data.classes[label] for label in unseen)
        found.append(
            f"The test set has classes that training lacks, which count as errors: {names}."
        )
    if experiment.preparation.holdout and not held_out.any():
        found.append("The held-out share is too small to hold any sample.")
    if isinstance(data, ImageSet):
        found.append(overlap.overlap_note(data, held_out))
    else:
        found.append(overlap_note(data, held_out))
    return list(filter(None, found))


def given_warnings(context: PlotContext) -> list[str]:
    """For a model that came trained, whether it is on show or pinned."""
    models = (each.fitted.model for each in (context, context.pinned) if each and each.fitted)
    if not (context.held_out.any() and any(model.is_given for model in models)):
        return []
    return [
        f"Your module came trained, perhaps on the held-out {context.kind} too. Its score on them "
        "is a fair test only if you know that it never saw them."
    ]


def pretrained_advice(experiment: Experiment) -> str:
    """For a few photographs to classify from their pixels; else empty."""
    data, model = experiment.data, experiment.model
    if not (isinstance(data, ImageSet) and data.task == "classify" and model.reads_pixels):
        return ""
    count = int((~experiment.held_out).sum())
    if experiment.obstacle or count > _FEW_PHOTOGRAPHS or not are_photographs(data.batch()):
        return ""
    return (
        f"With {count:,} photographs to learn from, pretrained features usually do far better "
        "than a model that starts from the pixels."
    )


def unfitted_note(experiment: Experiment, training: Score | None) -> str:
    """For a network whose training has ended: a warning if it errs on much of its own data."""
    targets = experiment.data.targets[~experiment.held_out]
    if experiment.model.is_solver or training is None or not len(targets):
        return ""
    if experiment.threshold:  # then the user has chosen to make more errors of one kind
        return ""
    if not (how := experiment.task.unfitted_note(targets, training)):
        return ""
    return (
        f"The network has not fitted its training data: {how}. Unless the data is that noisy, "
        "try more epochs, another learning rate or a larger network."
    )
