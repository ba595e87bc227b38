import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

from kvis.kernels import Gaussian, Linear, Polynomial, Sigmoid
from kvis.models.nets.model import MlpSettings
from kvis.models.svm.settings import SvmSettings
from tests.models.training import facts, fitted


@pytest.fixture
def table(public_data):
    def read(name):
        rows = np.loadtxt(public_data / "toy2d" / f"{name}.csv", delimiter=",", skiprows=1)
        return rows[:, :2], *rows[:, 2:].T

    return read


@pytest.fixture
def libsvm(public_data):
    def read(name):
        X, y = load_svmlight_file(public_data / "libsvm" / name)
        return X.toarray(), (y > 0).astype(int)

    return read


def test_ripley_svm(table):
    model = fitted(SvmSettings(Gaussian(2.0), C=1), *table("ripley_synth_tr"))
    X, y = table("ripley_synth_te")
    assert (len(y), (model.predict(X) != y).sum()) == (1000, 92)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("scale", ["none", "standard"])
def test_ripley_mlp(table, scale, seed):
    model = fitted(MlpSettings(), *table("ripley_synth_tr"), scale, seed)
    X, y = table("ripley_synth_te")
    assert (model.predict(X) != y).mean() <= 0.11


@pytest.mark.parametrize(
    ("kernel", "error"), [(Gaussian(1.0), 0.218), (Polynomial(1.0, 1.0, 4), 0.245)], ids=repr
)
def test_esl_mixture(table, kernel, error):
    model = fitted(SvmSettings(kernel, C=1), *table("esl_mixture"))
    grid, chance, weight = table("esl_mixture_grid")
    wrong = np.where(model.predict(grid) == 1, 1 - chance, chance)
    assert wrong @ weight == pytest.approx(error, abs=5e-4)


@pytest.mark.parametrize(
    ("kernel", "objective", "rho", "support", "at_bound", "right"),
    [
        (Gaussian("auto"), -100.877288, 0.424508, 132, 107, 234),
        (Linear(), -92.473356, -1.049098, 101, 88, 229),
        (Polynomial("auto"), -131.800243, -0.165708, 177, 151, 232),
        (Sigmoid("auto"), -110.099362, -0.334335, 124, 116, 230),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_heart_scale_as_libsvm(libsvm, kernel, objective, rho, support, at_bound, right):
    X, y = libsvm("heart_scale")
    svm = fitted(SvmSettings(kernel), X, y)
    found = facts(svm.model)
    assert found["objective"] == pytest.approx(objective, abs=1e-4)
    assert (found["n_support"], (np.abs(svm.model.coefficients) == 1).sum()) == (support, at_bound)
    assert (svm.predict(X) == y).sum() == right
    # At the default tolerance b depends on the solver's path, and so on the processor's rounding.
    exact = fitted(SvmSettings(kernel, tol=1e-7), X, y)
    assert facts(exact.model)["bias"] == pytest.approx(rho, abs=1e-5)  # svm-train -e 1e-7


def test_heart_scale_bias_with_the_defaults(libsvm):
    svm = fitted(SvmSettings(Gaussian("auto")), *libsvm("heart_scale"))
    assert facts(svm.model)["bias"] == pytest.approx(0.424462, abs=1e-3)


@pytest.mark.parametrize(
    ("scale", "gamma", "C", "right"),
    [("none", "auto", 1, 2677), ("range", "auto", 1, 3845), ("range", 2, 2, 3875)],
)
def test_svmguide1_as_the_libsvm_guide(libsvm, scale, gamma, C, right):
    """The guide has 3,846 for the second: at the default `tol`, LIBSVM leaves a row at f = −0.0002.

    At the optimum that row has f = +0.0002, and LIBSVM too gets 3,845, from a `tol` of 10⁻⁴.
    """
    model = fitted(SvmSettings(Gaussian(gamma), C, tol=1e-5), *libsvm("svmguide1"), scale)
    X, y = libsvm("svmguide1.t")
    assert (model.predict(X) == y).sum() == right
