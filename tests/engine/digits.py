"""A few small images, under a small model."""

from functools import cache

import numpy as np

from kvis.core.steps import finish
from kvis.data.images.builtin import load_built_in
from kvis.data.images.imageset import ImageSet
from kvis.engine.experiment import Experiment, Preparation
from kvis.models import MODELS

_SMALL = {
    "cnn": {"channels": "4", "units": "8", "epochs": "6"},
    "fried": {"channels": "4", "units": "16", "epochs": "2"},
    "ckn": {"filters": "8", "patches": "300"},
    "mlp": {"epochs": "2"},
    "features": {"n_components": "32"},
}


@cache
def _images():
    data = finish(load_built_in("digits")).dataset
    rows = np.flatnonzero(data.y < 3)[:90]
    return ImageSet.of_batch(data.batch(rows), data.y[rows], "012", data.framing, "digits")


def digits(name="cnn"):
    model = next(kind for kind in MODELS if kind.name == name)().with_texts(_SMALL.get(name, {}))[0]
    return Experiment(_images(), model, Preparation(0.2))
