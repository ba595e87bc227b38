from functools import partial

import numpy as np
import pytest
from sklearn.svm import SVC

from kvis import KernelOneClassSVM, KernelSVC, KernelSVR, infinite_kernel
from tests.models.oracle import clouds, infinite_network

X, Y = clouds(np.random.default_rng(0), 30, features=3)


def test_the_defaults_give_the_values_of_neural_tangents():
    found = infinite_kernel([(1, 0)], [(1, 0), (0, 1), (-0.5, 2)])
    np.testing.assert_allclose(found, [(2.3, 0.554486, 0.431380)], atol=1e-6)


@pytest.mark.parametrize("activation", ["relu", "erf"])
@pytest.mark.parametrize("bias", [0, 0.7])
def test_other_variances(activation, bias):
    options = {"layers": 3, "activation": activation, "weight_variance": 1.5, "bias_variance": bias}
    found = [infinite_kernel(X, kind=kind, **options) for kind in ("nngp", "ntk")]
    np.testing.assert_allclose(found, infinite_network(X, X, 3, activation, 1.5, bias), atol=1e-11)


def test_it_serves_as_an_estimators_own_kernel():
    K = infinite_network(X, X, 2, "relu")[1]
    ours = KernelSVC(partial(infinite_kernel, layers=2), tol=1e-6).fit(X, Y).decision_function(X)
    theirs = SVC(kernel="precomputed", tol=1e-6).fit(K, Y).decision_function(K)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("estimator", [KernelSVC, KernelSVR, KernelOneClassSVM])
@pytest.mark.parametrize("name", ["ntk", "nngp", "arccos"])
def test_the_estimators_refuse_the_names(estimator, name):
    with pytest.raises(ValueError, match=f"kernel must be one of .*sigmoid, not '{name}'"):
        estimator(kernel=name).fit(X, Y)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"kind": "rbf"}, "kind must be one of ntk, nngp"),
        ({"layers": 0}, "layers must be a whole number from 1 to 16"),
        ({"activation": "tanh"}, "activation must be one of relu, erf"),
        ({"weight_variance": -1}, "weight_variance must be"),
        ({"bias_variance": None}, "bias_variance must be"),
        ({"Z": X[:, :2]}, "Incompatible dimension"),
        ({"Z": X * np.nan}, "NaN"),
        ({"Z": X * 1e200}, "overflows"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        infinite_kernel(X, **arguments)
