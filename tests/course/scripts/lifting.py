"""Lessons 4 to 6."""

from itertools import combinations
from math import comb

import numpy as np

from tests.course.oracles import monomials, near, separable, svc


def _bowl(X):
    return np.column_stack([X, (X**2).sum(axis=1)])


def _products(X):
    return np.column_stack([X[:, 0] ** 2, 2**0.5 * X.prod(axis=1), X[:, 1] ** 2])


def _changes_of_class(s):
    return np.count_nonzero(np.diff(s.y[s.X[:, 0].argsort()]))


def _poly(s, degree, coef0, C=100):
    return svc(s, C, kernel="poly", gamma=1, degree=degree, coef0=coef0)


def parabola__threshold(s):
    s.says("No threshold separates them", not separable(s.X, s.y) and s.errors > 0)
    yield
    rows = range(len(s.X))
    cures = [
        gone
        for count in (1, 2)
        for gone in combinations(rows, count)
        if separable(np.delete(s.X, gone, axis=0), np.delete(s.y, gone))
    ]
    s.says("The two As below zero must go", cures == [(0, 1)] and s.X[:2].max() < 0)
    for x in s.X[:2, 0]:
        s.stroke((x, 0))


def parabola__lift(s):
    yield
    s.slide_to_the_end(s.views["lift"].slider)
    s.says("they rise above the Bs", (s.X[s.y == 0] ** 2).min() > (s.X[s.y == 1] ** 2).max())
    s.says("a straight line separates", separable(_bowl(s.X), s.y) and s.errors == 0)


def parabola__back(s):
    line = np.linspace(-3, 3, 99)[:, None]
    s.says("two thresholds", np.count_nonzero(np.diff(s.f(line) > 0)) == 2)
    yield
    s.stroke((1.1, 0))
    s.is_not_enough()
    s.press("Ctrl+Z")
    s.stroke((0.15, 0))
    s.says("four changes of sign", _changes_of_class(s) == 4 and not separable(_bowl(s.X), s.y))


def parabola__cubic(s):
    s.says("must change sign three times", _changes_of_class(s) == 3)
    s.says("On the parabola that cannot be done", not separable(_bowl(s.X), s.y))
    yield
    s.type("phi", "x, x^2, x^3")
    s.says("x, x^2, x^3", separable(monomials(s.X, 3), s.y))


def circles__paraboloid(s):
    s.says("No line separates a ring from its centre", not separable(s.X, s.y))
    yield
    s.slide_to_the_end(s.views["lift"].slider)
    s.says("a plane passes between them", separable(_bowl(s.X), s.y) and s.errors == 0)


def circles__xor(s):
    s.says("neither fits", not separable(_bowl(s.X), s.y))
    yield
    s.type("phi", "x1, x2, x1^2")
    s.is_not_enough()
    s.type("phi", "x1, x2, x1*x2")
    s.says("positive for A and negative for B", (s.X.prod(axis=1) < 0) == s.y)


def circles__monomials(s):
    lifted = _products(s.X)
    s.says(r"= \langle s, t\rangle^2", near(lifted @ lifted.T, (s.X @ s.X.T) ** 2))
    assert _poly(s, 2, 0).score(s.X, s.y) == 1
    yield
    s.says("symmetric about the origin", near(s.f(s.X), s.f(-s.X)))


def circles__constant(s):
    s.says("the SVM makes errors", not separable(_products(s.X), s.y) and s.errors > 0)
    yield
    s.type("coef0", 1)
    s.says("$x_1$ and $x_2$ join the features", _poly(s, 2, 1).score(s.X, s.y) == 1)


def circles__degree(s):
    yield
    s.says("No conic does that", not separable(monomials(s.X, 2), s.y))
    s.says("a cubic can", separable(monomials(s.X, 3), s.y))
    for degree in (2, 4):
        s.type("degree", degree)
        s.is_not_enough()
    s.type("degree", 3)


def trick__dot_products(s):
    machine = _poly(s, 2, 1)
    terms = (machine.support_vectors_ @ s.X.T + 1) ** 2 * machine.dual_coef_.T
    s.says("one term for each support vector", len(terms) == s.facts["n_support"])
    s.says(r"k(x_i, x) - b", near(terms.sum(axis=0) - s.facts["bias"], s.f(s.X), 0.02))
    yield
    ray = np.linspace((0, 0), (0, 2), 200)
    s.stroke(ray[-1])
    s.is_not_enough()
    s.stroke(ray[abs(machine.decision_function(ray)).argmin()])


def trick__same(s):
    s.says("their boundaries and support vectors differ", s.errors > 0)
    yield
    s.type("degree", 2)
    s.is_not_enough()
    s.type("coef0", 0)
    s.says("the same $f$", near(_poly(s, 2, 0).decision_function(s.X), s.f(s.X, s.pinned), 0.02))


def trick__saving(s):
    _poly(s, 4, 1)
    s.says("has 15 features", np.linalg.matrix_rank((s.X @ s.X.T + 1) ** 4) == 15)
    s.says("about 16 billion", round(comb(784 + 4, 4) / 1e9) == 16)
    points = s.app.engine.snapshot.pictures["lift"].points
    distances = s.f(s.data.X[s.data.rows_of(points.ids)]) * s.facts["margin"] / 2
    s.says("the true distance", near(points.places[:, 2], distances))


def _verdicts(s):
    items = s.views["maps"].picture.lay_out((800, 500))
    return [getattr(item, "text", "") for item in items].count("= k for all pairs")


def trick__many_maps(s):
    s.says("comes from both", _verdicts(s) == 2)
    yield
    s.type("second", "0.6*x, 0.8*x")
    s.says("Yes", _verdicts(s) == 2)


def trick__find_a_map(s):
    s.says("does not", _verdicts(s) == 1)
    yield
    for wrong in ("1, 2*x, x^2", s.fields["second"].entry.text()):
        s.type("first", wrong)
        s.is_not_enough()
    s.type("first", "1, sqrt(2)*x, x^2")
    s.says(r"must be sqrt(2)\*x", _verdicts(s) == 2)
