"""Every fast field against the plain function, over kernels, settings and zooms."""

import numpy as np
import pytest

from kvis.core.arrays import grid_points
from kvis.features import MAPS
from kvis.kernels import KERNELS, ExplicitMap, Gaussian, Laplacian, Linear, Polynomial, Sigmoid
from kvis.kernels.formula import Formula
from kvis.kernels.networks import ArcCosine, Nngp, Ntk
from kvis.models import models_for
from kvis.models.contracts import Classifier
from kvis.models.features.model import FeaturesModel, FeaturesSettings
from kvis.models.perceptron import PerceptronSettings
from kvis.models.ridge import RidgeClassifier, RidgeSettings
from kvis.models.svm.model import SvmModel
from kvis.models.svm.settings import SvmSettings
from tests.models.training import preset, problem_of, trained


def between(random, low, high):
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def polynomial(random):
    degree = int(random.choice([0, 1, 2, 3, 5, 10, 20, 50, 100]))
    gamma = between(random, 0.05, 3) / max(1, degree / 6)  # or the Gram matrix overflows
    return Polynomial(gamma, random.choice([-1, 0, 0.5, 1]), degree)


def formula(random):
    shapes = "exp(-{:.4f} * norm(s - t)^2)", "1 / (1 + {:.4f} * norm(s - t)^2)"
    return Formula(str(random.choice(shapes)).format(between(random, 0.01, 300)))


DRAWS = {
    Linear: lambda random: Linear(),
    Polynomial: polynomial,
    Gaussian: lambda random: Gaussian(between(random, 1e-3, 1e3)),
    Laplacian: lambda random: Laplacian(between(random, 1e-3, 1e3)),
    Sigmoid: lambda random: Sigmoid(between(random, 0.01, 10), random.uniform(-2, 2)),
    Formula: formula,
    ExplicitMap: lambda random: ExplicitMap("x1, x2, x1^2 + x2^2"),
    Ntk: lambda random: Ntk(random.integers(1, 5), random.choice(["relu", "erf"])),
    Nngp: lambda random: Nngp(random.integers(1, 5), random.choice(["relu", "erf"])),
    ArcCosine: lambda random: ArcCosine(random.integers(1, 3), random.integers(3)),
}


def some_problem(random):
    name = str(random.choice(["moons", "circles", "spirals", "blobs"]))
    problem = preset(name, 24)
    y = np.where(np.arange(24) % 5 == 0, 2, problem.y) if random.random() < 0.3 else problem.y
    return problem_of(problem.X, y)


def some_grid(random):
    """From a speck to a thousand times the data, which may lie in a corner or outside."""
    widths = between(random, 1e-6, 3e3) if random.random() < 0.3 else between(random, 1, 100)
    widths *= np.array([1, between(random, 0.3, 3)])
    starts = random.normal(size=2) - widths * random.choice([0, 0.02, 0.5, 1, 2], 2)
    counts = random.integers(48, 80, 2)
    return tuple(map(np.linspace, starts, starts + widths, counts))


def assert_true_field(model, xs, ys, rounding):
    """`rounding` gives the error that the plain sum itself may have at some points."""
    nodes = grid_points(xs, ys)
    with np.errstate(all="ignore"):
        fast, exact, slack = model.grid_scores(xs, ys), model.scores(nodes), rounding(nodes)
        error, judged = np.abs(fast - exact), np.isfinite(exact) & np.isfinite(slack)
    assert (error <= 2e-6 * np.abs(exact) + slack)[judged].all()


def assert_true_sum(model, xs, ys):
    sizes = np.abs(model.coefficients).max(axis=0)

    def rounding(nodes):
        return 1e-13 * sizes @ np.abs(model.kernel.with_gaps(model.vectors, nodes))

    assert_true_field(model, xs, ys, rounding)


def test_every_kernel_and_every_fast_model_is_tried():
    def with_fast_field(kind):
        own = {kind} if "grid_scores" in vars(kind) else set()
        return own.union(*map(with_fast_field, kind.__subclasses__()))

    assert models_for("points")  # which imports them all
    assert set(DRAWS) == set(KERNELS)
    assert with_fast_field(Classifier) == {SvmModel, FeaturesModel, RidgeClassifier}


@pytest.mark.parametrize("kind", KERNELS, ids=lambda kind: kind.name)
@pytest.mark.parametrize("seeds", [range(8), pytest.param(range(8, 150), marks=pytest.mark.slow)])
def test_a_kernel_machines_field_is_its_function(kind, seeds):
    for seed in seeds:
        random = np.random.default_rng(seed)
        kernel, problem = DRAWS[kind](random), some_problem(random)
        settings = SvmSettings(kernel, between(random, 0.01, 1e4), max_iter=300)
        if seed % 3 == 2:  # a radial kernel gets no bias, so f fades to nothing far away
            settings = PerceptronSettings(kernel, max_iter=40)
        model = trained(settings, problem)
        for _ in range(4):
            assert_true_sum(model, *some_grid(random))


@pytest.mark.parametrize("name", MAPS)
def test_the_field_of_random_features_is_their_function(name):
    for seed in range(6):
        random = np.random.default_rng(seed)
        count, gamma = int(random.integers(1, 40)), between(random, 0.01, 100)
        settings = FeaturesSettings(map=name, n_components=count, gamma=gamma)
        model = trained(settings, some_problem(random))
        for _ in range(3):
            assert_true_field(model, *some_grid(random), lambda nodes: np.full(len(nodes), 1e-9))


def test_the_field_of_ridge_for_classes_is_its_function():
    for seed in range(6):
        random = np.random.default_rng(seed)
        model = trained(
            RidgeSettings(Gaussian(between(random, 0.1, 10)), 0.1), some_problem(random)
        )
        assert_true_field(model, *some_grid(random), lambda nodes: np.full(len(nodes), 1e-5))


@pytest.mark.parametrize("degree", [20, 50])
def test_a_high_degree_keeps_its_signs_on_a_grid_far_off_centre(degree):
    model = trained(SvmSettings(Polynomial(0.3, 1, degree), max_iter=2000), preset("moons"))
    xs = np.linspace(-1, 41, 128)
    k = (0.3 * model.vectors.astype(np.longdouble) @ grid_points(xs, xs).T + 1) ** degree
    exact = model.coefficients @ k - model.biases
    assert np.array_equal(model.grid_scores(xs, xs) > 0, exact > 0)


@pytest.mark.parametrize("kernel", [Gaussian(1.0), Laplacian(1.0), Polynomial(1.0, 1, 3)])
def test_an_ordinary_field_needs_no_plain_sums(kernel, monkeypatch):
    model = trained(SvmSettings(kernel, 10), preset("moons"))
    asked, plain = [], SvmModel.scores
    monkeypatch.setattr(SvmModel, "scores", lambda self, X: asked.extend(X) or plain(self, X))
    model.grid_scores(*[np.linspace(-3, 3, 256)] * 2)
    assert len(asked) < 10
