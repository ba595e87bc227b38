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
    return pairwise_kernels(A, B, metric=kernel.name, **settings)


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
