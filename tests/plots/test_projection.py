import numpy as np
import pytest
from sklearn.decomposition import KernelPCA

from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment
from kvis.engine.training import FOREVER, Training
from kvis.kernels import Gaussian
from kvis.models.svm.settings import SvmSettings
from kvis.plots.projection import Projection
from tests.models.training import fitted


@pytest.mark.parametrize("overview", [False, True])
def test_the_landmarks_kept_places_are_where_the_projection_puts_them(overview):
    training = Training(Experiment.opening().with_recipe(Recipe("three-classes")))
    training.advance(FOREVER, np.inf)
    X = training.experiment.data.X
    projection = Projection.of(training.freeze().space(0, 1), X[:50], overview=overview)
    for turned in projection, projection.aligned(X[:50], X[:50]), projection.aligned(X, -X):
        assert turned.at_landmarks == pytest.approx(turned(X[:50]), abs=1e-9)


def test_the_overview_of_ripleys_points_is_their_kernel_pca(public_data):
    rows = np.loadtxt(public_data / "toy2d" / "ripley_synth_tr.csv", delimiter=",", skiprows=1)
    X, space = rows[:, :2], fitted(SvmSettings(Gaussian(2.0)), rows[:, :2], rows[:, 2]).space(0, 1)
    projection = Projection.of(space, X, overview=True)
    eigenvalues = np.square(projection(X)).sum(axis=0)
    assert eigenvalues == pytest.approx([63.299675, 28.360910, 17.487288], abs=1e-6)
    theirs = KernelPCA(3, kernel="rbf", gamma=2, eigen_solver="dense").fit(X).transform(X + 0.1)
    assert np.abs(projection(X + 0.1)) == pytest.approx(np.abs(theirs), abs=1e-6)
