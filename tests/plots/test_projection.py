import numpy as np
import pytest

from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment
from kvis.engine.training import FOREVER, Training
from kvis.plots.projection import Projection


@pytest.mark.parametrize("overview", [False, True])
def test_the_landmarks_kept_places_are_where_the_projection_puts_them(overview):
    training = Training(Experiment.opening().with_recipe(Recipe("three-classes")))
    training.advance(FOREVER, np.inf)
    X = training.experiment.data.X
    projection = Projection.of(training.freeze().space(0, 1), X[:50], overview=overview)
    for turned in projection, projection.aligned(X[:50], X[:50]), projection.aligned(X, -X):
        assert turned.at_landmarks == pytest.approx(turned(X[:50]), abs=1e-9)
