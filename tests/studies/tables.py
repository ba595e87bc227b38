"""A table with a text column, in the form that kvis reads and in the one that scikit-learn does."""

from dataclasses import replace

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from kvis.data.dataset import Dataset
from kvis.data.schema import Input, Schema
from kvis.data.values import ValueSet
from kvis.engine.experiment import Experiment, Preparation
from kvis.plots.viewpoint import Viewpoint
from tests.engine.support import solved

WARDS = "east", "north", "west"
SCHEMA = Schema((Input("dose"), Input("ward", WARDS), Input("age"), Input("noise")), "outcome")
FIRSTS = {"dose": 0, "ward": 1, "age": 4, "noise": 5}  # each column's first feature


def _made():
    random = np.random.default_rng(0)
    dose, age, noise = random.normal((5, 50, 0), (2, 10, 1), (120, 3)).T
    ward = random.choice(3, 120, p=(0.25, 0.5, 0.25))
    value = dose + 3.0 * (ward == 2) - 0.08 * age + random.normal(0, 0.5, 120)
    return np.column_stack([dose, ward, age.round(-1), noise]), value


CODED, VALUE = _made()  # the ward is its index


def table(classes=2):
    """With no classes, it is a regression."""
    X = np.column_stack([CODED[:, 0], np.eye(3)[CODED[:, 1].astype(int)], CODED[:, 2:]])
    y = np.digitize(VALUE, np.quantile(VALUE, np.linspace(0, 1, classes + 1)[1:-1]))
    names = ("low", "high", "highest")[: max(1, classes)]
    data = replace(Dataset.of(X, y, names, SCHEMA.features, equal_axes=False), schema=SCHEMA)
    return data if classes else ValueSet.over(data, VALUE)


def explained(data, model, holdout=0.3, threshold=0.0, **viewpoint):
    """The context of that model, trained on the standardised table."""
    experiment = Experiment(data, model, Preparation(holdout, "standard"), threshold=threshold)
    experiment = solved(experiment)
    return experiment.context(experiment.trained.fitted, viewpoint=Viewpoint(**viewpoint))


def pipeline(estimator, context):
    """scikit-learn's own model of the same training rows, which encodes the ward itself."""
    parts = ("passthrough", [0]), (OneHotEncoder(), [1]), ("passthrough", [2, 3])
    steps = make_column_transformer(*parts, sparse_threshold=0), StandardScaler(), estimator
    training = ~context.held_out
    return make_pipeline(*steps).fit(CODED[training], context.data.targets[training])
