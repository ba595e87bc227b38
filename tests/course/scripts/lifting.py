"""Lessons 4 to 6."""

from itertools import combinations
from math import comb

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.svm import SVC

from tests.course.answers import choices_are, number_is
from tests.course.oracles import HARD, monomials, near, separable, svc


def _bowl(X):
    return np.column_stack([X, (np.array(X) ** 2).sum(axis=1)])


def _products(X):
    X = np.array(X)
    return np.column_stack([X[:, 0] ** 2, 2**0.5 * X.prod(axis=1), X[:, 1] ** 2])


def _lifted_svc(s, lift):
    """scikit-learn's linear SVM on the lifted points, which the window's must agree with."""
    machine = SVC(kernel="linear", C=100, tol=1e-7).fit(lift(s.X), s.y)
    assert near(s.f(s.X), machine.decision_function(lift(s.X)), 0.02)
    return machine


def _changes_of_class(s):
    return np.count_nonzero(np.diff(s.y[s.X[:, 0].argsort()]))


def _poly(s, degree, coef0, C=100):
    return svc(s, C, kernel="poly", gamma=1, degree=degree, coef0=coef0)


def _with_corners(s, *place):
    """(⟨s, t⟩ + 1)² of a place and each training point."""
    return ((s.X @ place + 1) ** 2).tolist()


def parabola__threshold(s):
    s.says("No threshold separates these classes", not separable(s.X, s.y) and s.errors > 0)
    yield
    rows = range(len(s.X))
    cures = [
        gone
        for count in (1, 2)
        for gone in combinations(rows, count)
        if separable(np.delete(s.X, gone, axis=0), np.delete(s.y, gone))
    ]
    s.says("The two As on the left must go", cures == [(0, 1)] and s.X[:2].max() < 0)
    for x in s.X[:2, 0]:
        s.stroke((x, 0))


def parabola__lift(s):
    lifted = dict(zip(map(tuple, _bowl(s.X)), s.y, strict=True))
    s.says(r"\varphi(1) &= (1, 1)", lifted[1, 1] == 1)
    s.says(r"\varphi(-3) &= (-3, 9)", lifted[-3, 9] == 0)
    yield
    s.slide_to_the_end(s.views["lift"].slider)
    s.says("heights of 9 or more", (s.X[s.y == 0] ** 2).min() == 9)
    s.says("stay at 1 or less", (s.X[s.y == 1] ** 2).max() == 1)
    s.says("A straight line passes between", separable(_bowl(s.X), s.y) and s.errors == 0)


def parabola__cut(s):
    machine = _lifted_svc(s, _bowl)
    s.says("$w = (0, {-0.25})$", near(machine.coef_, (0, -0.25)))
    s.says("$b = -1.25$", near([-machine.intercept_[0], s.facts["bias"]], -1.25))
    s.says("in the boundary's equation", "0.25 x² + 1.25 = 0" in s.views["lift"].picture.caption)
    s.says("halfway, at height 5", near(machine.decision_function([(0, 5)]), 0))
    s.says("on the two margin lines", near(s.f([[1], [-3]]), (1, -1)))
    number_is(s, machine.decision_function([(2, 4)])[0])


def parabola__back(s):
    line = np.linspace(-4, 4, 1601)
    thresholds = line[1:][np.diff(s.f(line[:, None]) > 0)]
    s.says(r"x &= \pm 2.24", near(thresholds, (-2.24, 2.24), 0.01))
    yield
    s.stroke((2, 0))
    s.is_not_enough()
    s.press("Ctrl+Z")
    s.stroke((0.25, 0))
    s.says("takes four thresholds", _changes_of_class(s) == 4 and not separable(_bowl(s.X), s.y))


def parabola__cubic(s):
    s.says("must change sign three times", _changes_of_class(s) == 3)
    s.says("that cannot be done", not separable(_bowl(s.X), s.y))
    yield
    s.type("phi", "x, x^2, x^3")
    s.says("x, x^2, x^3", separable(monomials(s.X, 3), s.y))


def circles__rings(s):
    s.says("no straight line separates the classes", not separable(s.X, s.y))
    radii = [np.linalg.norm(s.X[s.y == label], axis=1).mean() for label in (1, 0)]
    s.says("radii of about 0.6 and 1.5", near(radii, (0.6, 1.5), 0.05))
    features = s.X.sum(axis=1), s.X.prod(axis=1), _bowl(s.X)[:, 2], s.X[:, 0] ** 2
    choices_are(s, *(one[s.y == 0].min() > one[s.y == 1].max() for one in features))


def circles__paraboloid(s):
    lifted = s.expansion.kernel.lift(np.array([(0.6, 0), (0, 1.5)]))
    s.says("(0.6, 0, 0.36)", near(lifted[0], (0.6, 0, 0.36)))
    s.says("(0, 1.5, 2.25)", near(lifted[1], (0, 1.5, 2.25)))
    yield
    s.slide_to_the_end(s.views["lift"].slider)
    machine = _lifted_svc(s, _bowl)
    s.says("above the Bs and below the As", machine.coef_[0, 2] < 0 and s.errors == 0)


def circles__circle(s):
    machine = _lifted_svc(s, _bowl)
    (*tilt, height), b = machine.coef_[0], -machine.intercept_[0]
    said = r"-0.02\,x_1 + 0.04\,x_2 - 1.57\,(x_1^2 + x_2^2) + 1.89"
    s.says(said, near([*tilt, height, -b], (-0.02, 0.04, -1.57, 1.89), 0.005))
    s.says("a plane at height 1.20", near(b / height, 1.2, 0.005))
    s.says(r"\sqrt{1.20} = 1.10", near((b / height) ** 0.5, 1.1, 0.005))
    s.says("the squared radius is 1.84", near((b - 1) / height, 1.84, 0.005))
    number_is(s, ((b - 1) / height) ** 0.5)


def circles__xor(s):
    s.says("exactly one of its two coordinates", ((s.X > 0).sum(axis=1) == 1) == s.y)
    s.says("Neither can separate", not separable(_bowl(s.X), s.y) and s.errors > 4)
    yield
    s.type("phi", "x1, x2, x1^2")
    s.is_not_enough()
    s.type("phi", "x1, x2, x1*x2")
    s.says("positive for every A and negative for every B", (s.X.prod(axis=1) < 0) == s.y)


def circles__monomials(s):
    _lifted_svc(s, _products)
    s.says("equal weights to the first and last", separable(_products(s.X) @ [[1], [0], [1]], s.y))
    s.says("a plane cuts the tip off", s.errors == 0 and s.f([(0, 0)]) > 0)
    yield
    s.says("symmetric about the origin", near(s.f(s.X), s.f(-s.X)))
    others = _products([(2, 1), (-1, -2), (-1, 2)])
    choices_are(s, *(near(other, _products([(1, 2)])) for other in others))


def circles__kernel(s):
    lifted = _products(s.X)
    s.says(r"= \langle s, t\rangle^2", near(lifted @ lifted.T, (s.X @ s.X.T) ** 2))
    s.says("9 + 12 + 4 = 25", near(_products([(1, 2), (3, 1)]).prod(axis=0), (9, 12, 4)))
    s.says("the same boundary as in the last step", _lifted_svc(s, _products) and s.errors == 0)
    number_is(s, _products([(2, 1), (1, 4)]).prod(axis=0).sum())


def circles__constant(s):
    s.says("the SVM makes errors", not separable(_products(s.X), s.y) and s.errors > 0)
    six = np.column_stack([_products(s.X), (2 * 3) ** 0.5 * s.X, np.full(len(s.X), 3)])
    s.says("That makes six features", near(six @ six.T, (s.X @ s.X.T + 3) ** 2))
    yield
    s.type("coef0", 1)
    s.says("For example, $c_0 = 1$", _poly(s, 2, 1).score(s.X, s.y) == 1)


def circles__degree(s):
    ranks = [np.linalg.matrix_rank((s.X @ s.X.T + 1) ** degree) for degree in (1, 2, 3)]
    s.says("all the products of up to $p$ coordinates", ranks == [3, 3 + 3, 3 + 3 + 4])
    yield
    s.says("No curve of degree 2 can do that", not separable(monomials(s.X, 2), s.y))
    s.says("Degree 3.", separable(monomials(s.X, 3), s.y))
    for degree in (2, 4):
        s.type("degree", degree)
        s.is_not_enough()
    s.type("degree", 3)


def trick__training(s):
    machine = _poly(s, 2, 1, HARD)
    values = _with_corners(s, 1, 1)
    s.says("$(2 + 1)^2 = 9$ and $(0 + 1)^2 = 1$", (values[0], values[2]) == (9, 1))
    s.says(r"$\alpha_i = 1/8$ for all four", near(abs(machine.dual_coef_), np.full(4, 1 / 8)))
    s.says("and $b = 0$", near([machine.intercept_[0], s.facts["bias"]], 0))
    number_is(s, values[1])


def trick__dot_products(s):
    machine = _poly(s, 2, 1)
    terms = (machine.support_vectors_ @ s.X.T + 1) ** 2 * machine.dual_coef_.T
    s.says("one row for each support vector", len(terms) == s.facts["n_support"])
    s.says(r"k(x_i, x) - b", near(terms.sum(axis=0) - s.facts["bias"], s.f(s.X), 0.02))
    yield
    ray = np.linspace((0, 0), (0, 1.5), 200)
    s.stroke(ray[-1])
    s.is_not_enough()
    s.stroke(ray[abs(machine.decision_function(ray)).argmin()])


def trick__by_hand(s):
    machine = _poly(s, 2, 1, HARD)
    s.says("(-16 - 4 + 4 + 0)", _with_corners(s, 2, 1) == [16, 4, 4, 0])
    s.says(r"\,/\,8 = -2", near(machine.decision_function([(2, 1)]), -2))
    s.says("**Probe** shows the same four terms", {"16", "−0.5", "0.5"} <= {*s.words_in("probe")})
    s.says("are 1, 9, 25 and 9", _with_corners(s, 1, -3) == [1, 9, 25, 9])
    places = np.random.default_rng(0).normal(size=(20, 2))
    s.says("always equals $-x_1 x_2$", near(s.f(places), -places.prod(axis=1), 0.01))
    number_is(s, machine.decision_function([(1, -3)])[0])


def trick__same(s):
    s.says("the two boundaries differ", ((s.f(s.X) > 0) != (s.f(s.X, s.pinned) > 0)).any())
    yield
    s.type("degree", 2)
    s.is_not_enough()
    s.type("coef0", 0)
    scores = _poly(s, 2, 0).decision_function(s.X)
    s.says("the same score everywhere", near(scores, s.f(s.X, s.pinned), 0.02))


def trick__counting(s):
    _poly(s, 4, 1)
    s.says("the 6 features of lesson 5", monomials(s.X, 2).shape[1] == comb(2 + 2, 2) == 6)
    s.says("15 features", np.linalg.matrix_rank((s.X @ s.X.T + 1) ** 4) == comb(2 + 4, 4) == 15)
    s.says("about 16 billion", round(comb(28 * 28 + 4, 4) / 1e9) == 16)
    s.says("45 products of two different", comb(10, 2) == 45)
    number_is(s, monomials(np.ones((1, 10)), 2).shape[1])


def trick__saving(s):
    machine = _poly(s, 4, 1)
    points = s.app.engine.snapshot.pictures["lift"].points
    X = s.data.X[s.data.rows_of(points.ids)]
    s.says("its true distance", near(points.places[:, 2], s.f(X) * s.facts["margin"] / 2))
    corners = machine.decision_function(1.6 * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]))
    s.says("Its corners have the lowest scores", corners < machine.decision_function(X).min())
    K = (X @ X.T + 1) ** 4
    true = np.sqrt(np.diag(K)[:, None] + np.diag(K) - 2 * K)[np.triu_indices(len(X), 1)]
    seen = pdist(points.places)
    s.says("may be far apart in a direction that was dropped", (true / seen).max() > 3)
    sides = (points.places[:, 2] > 0) == machine.predict(X)
    choices_are(s, near(seen, true, 0.1), (true / seen).max() < 3, sides.all())


def _verdicts(s):
    return s.words_in("maps").count("= k for all pairs")


def trick__many_maps(s):
    s.says("both have this kernel", _verdicts(s) == 2)
    shown = {"⟨φ(s), φ(t)⟩ = −2", "⟨ψ(s), ψ(t)⟩ = −2", "φ(s) = (2)"} <= {*s.words_in("maps")}
    s.says("$s = 2$ and $t = -1$ give $-2$ both times", shown)
    yield
    directions = np.array([(0.6, 0.8), (0.5, 0.5), (1, 1)])
    s.says(r"give $0.5\,s\,t$ and $2\,s\,t$", near((directions**2).sum(axis=1), (1, 0.5, 2)))
    verdicts = []
    for first, second in directions:
        s.type("second", f"{first}*x, {second}*x")
        verdicts.append(_verdicts(s) == 2)
    choices_are(s, *verdicts)


def trick__find_a_map(s):
    s.says("reports this mismatch", _verdicts(s) == 1)
    shown = {"⟨φ(s), φ(t)⟩ = 3", "⟨ψ(s), ψ(t)⟩ = 1"} <= {*s.words_in("maps")}
    s.says("$1 - 4 + 4 = 1$, while the guess gives $1 - 2 + 4 = 3$", shown)
    yield
    for wrong in ("1, 2*x, x^2", s.fields["second"].entry.text()):
        s.type("first", wrong)
        s.is_not_enough()
    s.type("first", "1, sqrt(2)*x, x^2")
    s.says(r"the middle feature sqrt(2)\*x", _verdicts(s) == 2)
