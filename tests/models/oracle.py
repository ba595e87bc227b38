"""Random problems, and scikit-learn's answers to them."""

from itertools import combinations

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from kvis.kernels import Gaussian, Laplacian, Linear, Polynomial, Sigmoid

# Far down its lower tail the sigmoid is all but −1 + exp(2γ s·t), so its problem has one optimum.
KERNELS = (Linear(), Polynomial(0.3, 1.0, 3), Gaussian(0.7), Laplacian(0.4), Sigmoid(0.1, -2.0))


def gram(kernel, A, B):
    settings = {key: value for key, _, value in kernel.entries()}
    if kernel.name == "arccos":
        return arc_cosine(A, B, **settings)
    if kernel.name in ("nngp", "ntk"):
        return infinite_network(A, B, **settings)[kernel.name == "ntk"]
    return pairwise_kernels(A, B, metric=kernel.name, **settings)


def _lengths_and_angles(K):
    lengths = np.sqrt(np.outer(K.diagonal(), K.diagonal()))
    return lengths, np.arccos(np.where(lengths * (1 - 1e-14) < abs(K), np.sign(K), K / lengths))


def arc_cosine(A, B, layers, order):
    """As Cho and Saul (2009) write it, on all the points together and in extended precision."""
    X = np.vstack([A, B]).astype(np.longdouble)
    K = X @ X.T
    for _ in range(layers):
        lengths, theta = _lengths_and_angles(K)
        rest, sin, cos = np.pi - theta, np.sin(theta), np.cos(theta)
        J = rest, sin + rest * cos, 3 * sin * cos + rest * (1 + 2 * cos**2)
        K = lengths**order * J[order] / np.pi
    return K[: len(A), len(A) :].astype(float)


def infinite_network(A, B, layers, activation, weight=2.0, bias=0.1):
    """The NNGP kernel and the NTK, as in appendix C of Lee and others (2019)."""
    X = np.vstack([A, B]).astype(np.longdouble)
    K = ntk = weight * X @ X.T / X.shape[1] + bias
    for _ in range(layers):
        if activation == "relu":
            lengths, theta = _lengths_and_angles(K)
            slope = (np.pi - theta) / (2 * np.pi)
            mean = lengths * (np.sin(theta) / (2 * np.pi) + slope * np.cos(theta))
        else:
            P = np.outer(1 + 2 * K.diagonal(), 1 + 2 * K.diagonal())
            mean = 2 / np.pi * np.arcsin(2 * K / np.sqrt(P))
            slope = 4 / np.pi / np.sqrt(P - 4 * K**2)
        K = weight * mean + bias
        ntk = K + weight * slope * ntk
    return [each[: len(A), len(A) :].astype(float) for each in (K, ntk)]


def clouds(random, count, features=2, classes=2):
    """Overlapping classes of unequal sizes, with rows of about unit length."""
    y = random.choice(classes, count, p=random.dirichlet(np.full(classes, 8)))
    y[:classes] = np.arange(classes)
    X = random.normal(size=(count, features)) + random.normal(size=(classes, features))[y]
    return X / np.sqrt(features), y


def assert_agrees_with_svc(model, problem, settings, probes):
    X, y, kernel, weights = problem.X, problem.y, settings.kernel, settings.class_weight
    if not isinstance(weights, str):
        weights = {problem.classes.index(name): weight for name, weight in weights}
    K = gram(kernel, X, X)
    svc = SVC(
        kernel="precomputed",
        C=settings.C,
        tol=1e-5,  # single precision may never reach less
        max_iter=10**7,
        class_weight=None if weights == "none" else weights,
        decision_function_shape="ovo",
    ).fit(K, y)

    f = svc.decision_function(gram(kernel, probes, X))
    scores_of_svc = f[None] if f.ndim == 1 else -f.T
    objectives, expected = [], []
    for i, j in combinations(range(len(svc.classes_)), 2):
        own, other = (y[svc.support_] == svc.classes_[k] for k in (i, j))
        c = np.append(svc.dual_coef_[j - 1, own], svc.dual_coef_[i, other])
        rows = np.append(svc.support_[own], svc.support_[other])
        objectives.append(c @ K[np.ix_(rows, rows)] @ c / 2 - np.abs(c).sum())
        limits = settings.C * svc.class_weight_[np.searchsorted(svc.classes_, y[rows])]
        if ((np.abs(c) < 1e-9 * limits) | (np.abs(c) > (1 - 1e-9) * limits)).all():
            # With no free support vector, a range of b is optimal and LIBSVM's rule is its middle.
            # SVC lands on one end instead if a coefficient is a rounding error short of its bound.
            c = np.where(y[rows] == svc.classes_[j], 1, -1) * np.abs(c)
            pair = np.isin(y, svc.classes_[[i, j]])
            at_bound = np.isin(np.arange(len(y)), rows[np.abs(c) > limits / 2])
            sign = np.where(y == svc.classes_[j], 1, -1)
            ends, below = K[:, rows] @ c - sign, at_bound == (sign > 0)
            b = (ends[pair & below].max() + ends[pair & ~below].min()) / 2
            expected.append(gram(kernel, probes, X[rows]) @ c - b)
        else:
            expected.append(scores_of_svc[len(expected)])
    np.testing.assert_allclose(model.objectives, objectives, rtol=1e-6)

    scores = model.scores(probes)
    # SVC keeps its kernel values in single precision.
    np.testing.assert_allclose(scores, expected, atol=1e-3)
    clear = (np.sign(scores_of_svc) * expected > 1e-3).all(axis=0)
    predicted = svc.predict(gram(kernel, probes, X))
    np.testing.assert_array_equal(model.decide(scores)[0][clear], predicted[clear])
