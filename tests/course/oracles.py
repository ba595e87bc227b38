"""Answers that owe nothing to kvis."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

HARD = 1e6


def near(found, wanted, tolerance=2e-3):
    return np.allclose(found, wanted, rtol=0, atol=tolerance)


def svc(student, C=HARD, **settings):
    """scikit-learn's SVM on the training points, which the window's must agree with."""
    machine = SVC(C=C, tol=1e-5, **{"kernel": "linear"} | settings).fit(student.X, student.y)
    assert near(student.f(student.X), machine.decision_function(student.X), 0.02)
    return machine


def margin(machine):
    return 2 / np.linalg.norm(machine.coef_)


def separable(X, y):
    signed = np.column_stack([X, np.ones(len(X))]) * (2 * np.array(y)[:, None] - 1)
    answer = linprog(np.zeros(signed.shape[1]), -signed, -np.ones(len(X)), bounds=(None, None))
    return answer.status == 0


def monomials(X, degree):
    """Of every degree up to this, the constant included."""
    columns = np.column_stack([np.ones(len(X)), X]).T
    products = combinations_with_replacement(columns, degree)
    return np.column_stack([np.prod(factors, axis=0) for factors in products])


def gaussian(A, B, gamma):
    return np.exp(-gamma * cdist(A, B, "sqeuclidean"))


def neighbourliness(X, y):
    """The share of points whose nearest neighbour is of their own class."""
    distances = cdist(X, X) + np.diag(np.full(len(X), np.inf))
    return (y[distances.argmin(axis=1)] == y).mean()
