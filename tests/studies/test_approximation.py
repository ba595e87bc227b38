import math

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from kvis.core.errors import KvisError
from kvis.data.dataset import Dataset
from kvis.data.presets import Recipe
from kvis.features import MAPS
from kvis.kernels import Gaussian, Polynomial
from kvis.models.features.model import FeaturesSettings
from kvis.models.nets.model import MlpSettings
from kvis.models.svm.settings import SvmSettings
from kvis.studies import Approximation, Tuning
from tests.studies.support import MOONS, found, study_input


@pytest.mark.parametrize("holdout", [0, 0.3])
def test_the_measures_are_those_of_scikit_learn_on_the_same_split(holdout):
    data, study = Recipe("moons", 200, noise=0.3).generate(), Approximation(most_features=300)
    given = study_input(data, SvmSettings(Gaussian(2.0), C=3), "standard", holdout)
    arrays, (training, test) = found(study, given), study.split(given)
    assert sorted([*training, *test]) == list(range(200))
    assert given.held_out[test].all() if holdout else len(test) == 50
    assert arrays["features"].tolist() == [2, 4, 8, 16, 32, 64, 128, 256]

    X, y = StandardScaler().fit(data.X[training]).transform(data.X), data.y
    svc = SVC(C=3, gamma=2).fit(X[training], y[training])
    assert arrays["exact"][:2].tolist() == [0, svc.score(X[test], y[test])]
    for kind, measured in zip(MAPS.values(), arrays["measured"], strict=True):
        map = kind.make(X[training], 2.0, 32, keys=training)
        Z, (error, accuracy, seconds, size) = map(X), measured[4]
        products = squareform(Z[test] @ Z[test].T, checks=False)
        errors = products - np.exp(-2 * pdist(X[test], "sqeuclidean"))
        assert error == pytest.approx(np.sqrt(np.mean(errors**2)))
        linear = SVC(C=3, kernel="linear", tol=1e-7).fit(Z[training], y[training])
        margins = (2 * y[test] - 1) * linear.decision_function(Z[test])
        assert (margins > 1e-3).mean() <= accuracy <= (margins > -1e-3).mean()  # its tolerance
        assert seconds > 0
        assert size == map.nbytes + 8 * 33
        assert measured[6, 0] < measured[1, 0] / 3
    assert np.argwhere(np.isnan(arrays["measured"]).any(axis=2)).tolist() == [[1, 7]]


@pytest.mark.parametrize(
    ("model", "says"),
    [
        (FeaturesSettings(gamma=4.0, C=2), "γ = 4, C = 2;"),
        (SvmSettings(Polynomial(4.0), C=2), "γ = 0.5, C = 2;"),
        (SvmSettings(Gaussian(4.0), C=math.inf), "γ = 4, C = 1;"),
        (MlpSettings(), "γ = 0.5, C = 1;"),
    ],
)
def test_it_takes_what_it_can_from_the_model(model, says):
    assert says in next(Approximation().run(study_input(model=model, scale="standard"))).note


def test_what_cannot_be_compared_is_refused():
    for given, says in (
        (study_input(Dataset.of([], [])), "two classes"),
        (study_input(Dataset.of(MOONS.X[:3], MOONS.y[:3])), "points to test on"),
    ):
        assert Approximation().fingerprint(given)
        with pytest.raises(KvisError, match=says):
            next(Approximation().run(given))


@pytest.mark.parametrize("study", [Approximation(sample=5000), Tuning(sample=5000)], ids=repr)
def test_too_much_data_is_refused_before_any_fit(study):
    data = Dataset.of(
        np.zeros((5000, 1100)), np.arange(5000) % 2, features=[*map(str, range(1100))]
    )
    with pytest.raises(KvisError, match="at most 4,000,000 values"):
        next(study.run(study_input(data)))
