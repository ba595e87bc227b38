"""Lessons 1 to 3."""

import re

import numpy as np
from scipy.optimize import minimize
from sklearn.svm import SVC

from tests.course.answers import choices_are, number_is
from tests.course.oracles import HARD, margin, near, separable, svc


def _signs(s):
    return 2 * s.y - 1


def _slacks(s):
    return np.maximum(0, 1 - _signs(s) * s.f(s.X))


def _class_at(s, place):
    (row,) = np.flatnonzero((place == s.X).all(axis=1))
    return "AB"[s.y[row]]


def _plane(machine):
    """w₁, w₂ and b."""
    return *machine.coef_[0], -machine.intercept_[0]


def _score(machine, *place):
    return machine.decision_function([place])[0]


def _alphas(s, machine):
    alphas = np.zeros(len(s.X))
    alphas[machine.support_] = abs(machine.dual_coef_[0])
    return alphas


def _lagrangian(s, alphas, plane):
    w, b = np.array(plane[:2]), plane[2]
    return w @ w / 2 - alphas @ (_signs(s) * (s.X @ w - b) - 1)


def margin__examples(s):
    s.says("Their number is $n$, here 10", s.X.shape == (10, 2))
    s.says("It belongs to class B", _class_at(s, (3, 0)) == "B")
    choices_are(s, *(label == _signs(s)[(s.X == (3, 0)).all(axis=1)] for label in (-1, 1, 3)))


def margin__score(s):
    machine = svc(s)
    s.says("$w = (1, 1)$ and $b = 1$", near(_plane(machine), 1))
    s.says("3 + 0 - 1 = 2", near(_score(machine, 3, 0), 2))
    s.says("-2 + 1 - 1 = -2", near(_score(machine, -2, 1), -2))
    s.says("both predictions are right", _class_at(s, (3, 0)) + _class_at(s, (-2, 1)) == "BA")
    number_is(s, _score(machine, 2, -2))


def margin__lines(s):
    s.says("found by the **perceptron**", s.app.experiment.model.name == "perceptron")
    s.says("as soon as every point is right", separable(s.X, s.y) and s.errors == 0)
    yield
    lines = {tuple(s.f(s.X).round(6))}
    for seed in (1, 2, 3):
        s.type("seed", seed)
        s.says("perfect on the training points", s.errors == 0)
        lines.add(tuple(s.f(s.X).round(6)))
    s.says("to see other lines", len(lines) > 2)
    # New points near the old ones, judged by lines near A, midway and near B.
    new = s.X + np.random.default_rng(0).normal(0, 0.25, (200, *s.X.shape))
    widest = SVC(kernel="linear", C=HARD).fit(s.X, s.y)
    scores = widest.decision_function(new.reshape(-1, 2)).reshape(200, -1)
    errors = [((scores > level) != s.y).sum() for level in (-0.9, 0, 0.9)]
    choices_are(s, errors[0] == min(errors), errors[1] == min(errors), len(set(errors)) == 1)


def margin__street(s):
    machine = svc(s)
    s.says("Three points lie on the margin", len(machine.support_) == s.facts["n_support"] == 3)
    s.says("its margin is 2.12 wide", near([margin(machine), s.facts["margin"]], 2.1213))
    yield
    # With the point at (1, 1) in place, no margin is wider than its distance from an A.
    s.says("No other point will do", np.linalg.norm(s.X[1] - (1, 1)) < 3)
    s.stroke((-1, 0), (-2.5, -2))
    s.is_not_enough()
    s.press("Ctrl+Z")
    s.stroke((1, 1), (2, 2))
    s.says("for example to $(2, 2)$", margin(svc(s)) > 3)


def margin__scale(s):
    machine = svc(s)
    edges = s.f(machine.support_vectors_)
    s.says("−1 on A's margin line and +1 on B's", near(edges, _signs(s)[machine.support_]))
    s.says("$w = (2/3, 2/3)$ and $b = 1/3$", near(_plane(machine), (2 / 3, 2 / 3, 1 / 3)))
    sums = sorted(machine.support_vectors_.sum(axis=1))
    s.says("is $-1$ on A's margin line and 2 on B's", sums == [-1, -1, 2])
    s.says("2/3 + 2/3 - 1/3 = 1", near(_score(machine, 1, 1), 1))
    number_is(s, _score(machine, 2, 3))


def margin__width(s):
    machine = svc(s)
    w = machine.coef_[0]
    norm = np.linalg.norm(w)
    s.says(r"adds $\|w\|$ to the score", near(np.diff(s.f([(0, 0), w / norm])), norm))
    s.says(r"\sqrt{4/9 + 4/9} = 0.943", near(norm, 0.943))
    # From (1, 1) to the middle of the two As that support the margin.
    s.says("0.943 = 2.12", near([margin(machine), s.facts["margin"]], np.hypot(1.5, 1.5)))
    yield
    s.stroke((1, 1), (0, 0))
    s.says(r"$\|w\|$ is at least 2", np.linalg.norm(svc(s).coef_) >= 2)


def margin__constraints(s):
    machine = svc(s)
    s.says(r"y_i\, f(x_i) \geq 1", _signs(s) * s.f(s.X) > 1 - 1e-3)
    s.says("0 - 2/3 - 1/3 = -1", near(_score(machine, 0, -1), -1) and _class_at(s, (0, -1)) == "A")
    s.says("= -7/3", near(_score(machine, -2, -1), -7 / 3) and _class_at(s, (-2, -1)) == "A")
    number_is(s, -_score(machine, -2, -1))


def margin__primal(s):
    machine = svc(s)
    s.says("$w = (2/3, 2/3)$", near(machine.coef_, 2 / 3))
    s.says("$b = 1/3$", near([-machine.intercept_[0], s.facts["bias"]], 1 / 3))
    s.says("(4/9 + 4/9) = 0.444", near((machine.coef_**2).sum() / 2, 0.444))
    shown = " ".join(s.words_in("maths"))
    assert "0.444444" in shown
    assert not [word for word in ("DUAL", "Gap", "varphi", "b⁺", "Scaling") if word in shown]
    yield
    s.banner = "cannot be separated"
    s.stroke((-2, -1), (2.5, 2.4))
    s.says("no $w$ and $b$ meet every constraint", not separable(s.X, s.y))
    assert not {"C", "kernel"} & {*re.findall(r"\w+", s.user.window.banners.trouble.text)}


def dual__lagrangian(s):
    machine = svc(s)
    alphas, plane = _alphas(s, machine), _plane(machine)
    least = minimize(lambda w: _lagrangian(s, alphas, (*w, 0)), (0, 0))
    s.says("minimise $L$ with no constraints", near(least.fun, _lagrangian(s, alphas, plane)))
    wide = 2 * np.array(plane)  # which meets every constraint with room to spare
    excess = _lagrangian(s, np.ones(len(s.X)), wide) - wide[:2] @ wide[:2] / 2
    choices_are(s, excess <= 0, excess >= 0, excess == 0)


def dual__multipliers(s):
    c = dict(zip(map(tuple, s.expansion.vectors), s.expansion.c, strict=True))
    s.says(r"$\alpha = 4/9$ to the B at $(1, 1)$", near(c[1, 1], 4 / 9))
    s.says(
        "$2/9$ to each of the As at $(0, {-1})$ and $(-1, 0)$", near([c[0, -1], c[-1, 0]], -2 / 9)
    )
    s.says("The others have 0", len(c) == 3)
    s.says("have equal totals", near(sum(c.values()), 0))
    w = s.expansion.c @ s.expansion.vectors
    s.says("&= (2/3, 2/3)", near(w, 2 / 3) and near(w, svc(s).coef_))
    yield
    other = SVC(kernel="linear", C=HARD).fit([(1, 1), (3, 1)], [0, 1])
    s.says(r"Each has $\alpha = 0.5$", near(abs(other.dual_coef_), 0.5))
    number_is(s, other.coef_[0, 0])


def dual__support(s):
    machine = svc(s)
    counts = len(machine.support_), s.facts["n_support"], len(s.X)
    s.says("three of the seven", counts == (3, 3, 7))
    s.says("f(x_i) - 1) = 0", near(_alphas(s, machine) * (_signs(s) * s.f(s.X) - 1), 0))
    assert list(s.views["alphas"].picture.columns) == ["point", "y", "α", "y·f(x)", "role"]
    yield
    for place in np.delete(s.X, machine.support_, axis=0):
        s.is_not_enough()
        s.stroke(place)
    s.says("alone give the same classifier", near(_plane(svc(s)), _plane(machine)))


def dual__problem(s):
    machine = svc(s)
    alphas = _alphas(s, machine)
    double_sum = (alphas * _signs(s)) @ s.X @ s.X.T @ (alphas * _signs(s))
    s.says(r"Its double sum is just $\|w\|^2$", near(double_sum, (machine.coef_**2).sum()))
    s.says(r"$\|w\|^2 = 8/9$", near([double_sum, alphas.sum()], 8 / 9))
    dual = alphas.sum() - double_sum / 2
    w = machine.coef_[0]
    with_w = w @ w / 2 - (alphas * _signs(s)) @ s.X @ w
    s.says(r"give $\frac{1}{2}\|w\|^2 - \|w\|^2$", near(with_w, w @ w / 2 - w @ w))
    s.says("the least value of $L$", near(dual, _lagrangian(s, alphas, _plane(machine))))
    s.says("equals the primal objective", s.words_in("maths").count("0.444444") == 2)
    number_is(s, dual)


def dual__dual(s):
    s.says(r"starts with every $\alpha_i = 0$", not s.expansion.c.any() and len(s.X) == 30)
    s.says("counts as infinite", "∞" in s.words_in("maths"))
    yield
    s.press("S")
    s.says("changes two of them at a time", np.count_nonzero(s.expansion.c) == 2)
    s.is_not_enough()
    values = [-s.facts["objective"]]
    while not s.has_ended and len(values) < 50:
        s.press("S")
        values.append(-s.facts["objective"])
    s.says("rises with every iteration", np.diff(values) > -1e-12)
    machine = svc(s)
    s.says("both objectives are 2.176", near([values[-1], (machine.coef_**2).sum() / 2], 2.176))
    s.says("Only three of the thirty", len(machine.support_) == s.facts["n_support"] == 3)


def dual__bias(s):
    w = svc(s).coef_[0]
    along = s.X @ w
    s.says(r"b^{\!+} &= 2/3 + 2/3 = 4/3", near([along[s.y == 1].min(), w @ (1, 1)], 4 / 3))
    s.says(r"b^{\!-} &= 0 - 2/3 = -2/3", near([along[s.y == 0].max(), w @ (0, -1)], -2 / 3))
    s.says(r"(b^{\!+} + b^{\!-})\,/\,2 = 1/3", near(s.facts["bias"], 1 / 3))
    yield
    shifted = SVC(kernel="linear", C=HARD).fit(s.X - 1, s.y)
    s.says("$b$ becomes $-1$", near(_plane(shifted), (*w, -1)))
    s.stroke((-3, -3), (4.7, -3), (4.7, 4.7), (-3, 4.7), (-3, -2.8))
    s.stroke((1, 1), (0.5, 0.5), (0, 0))
    s.says("$w$ stays the same", near(svc(s).coef_, w))


def soft_margin__hard(s):
    narrow = margin(svc(s))
    s.says("a width of 0.28", near(narrow, 0.283) and len(s.X) == 14)
    yield
    s.stroke((2.8, 0))
    s.is_not_enough()
    s.press("Ctrl+Z")
    s.stroke((-1.4, -0.2))
    s.says("2.83 wide, ten times as wide", near([margin(svc(s)), 10 * narrow], 2.83, 0.005))


def soft_margin__slack(s):
    machine = svc(s, C=0.3)
    s.says("$w = (0.5, 0.5)$ and $b = 0$", near(_plane(machine), (0.5, 0.5, 0)))
    s.says("the B at $(0.75, {-0.25})$", np.array_equal(s.X[_slacks(s) > 1e-3], [(0.75, -0.25)]))
    s.says("1 - 0.25 = 0.75", near([1 - _score(machine, 0.75, -0.25), _slacks(s)[-1]], 0.75))
    length = np.linalg.norm(s.X[-1] - (1.5, 0.5))  # straight across to B's margin line
    assert near(_score(machine, 1.5, 0.5), 1)
    s.says(r"length is $\xi_i\,/\,\|w\|$", near(length, 0.75 / np.linalg.norm(machine.coef_)))
    yield
    s.stroke((0.75, -0.25), (-0.3, -0.6))
    svc(s, C=0.3)
    s.says("its slack is more than 1", _slacks(s)[-1] > 1)
    s.says("at least the number of misclassified", _slacks(s).sum() >= s.errors == 1)


def soft_margin__price(s):
    machine = svc(s, C=1000)
    s.says("allows no slack at all", near(_slacks(s), 0))
    s.says("the same narrow margin", s.y[machine.support_].sum() == 1 and margin(machine) < 0.3)
    yield
    s.type("C", 100)
    s.is_not_enough()
    s.type("C", 0.3)
    wrong = svc(s, C=0.3).predict(s.X) != s.y
    s.says("it misclassifies the outlier", wrong[-1] and wrong.sum() == s.errors == 1)
    s.says("the other thirteen", len(s.X) == 14)


def soft_margin__compare(s):
    narrow, wide = SVC(kernel="linear", C=100, tol=1e-7).fit(s.X, s.y), svc(s, C=0.3)
    s.says("$w = (5, 5)$ and no slack", near(narrow.coef_, 5) and narrow.score(s.X, s.y) == 1)
    s.says("$w = (0.5, 0.5)$ and $b = 0$", near(_plane(wide), (0.5, 0.5, 0)))
    s.says("its slack is $1 + 0.8 = 1.8$", near([_slacks(s)[-1], _slacks(s).sum()], 1.8))
    s.says("0.25 + 0.54 = 0.79", near(-s.facts["objective"], 0.79))
    s.says("**Mathematics** shows this sum", "0.25 + 0.54" in s.words_in("maths"))
    number_is(s, (wide.coef_**2).sum() / 2 + 100 * (1 - _score(wide, -1.4, -0.2)))


def soft_margin__box(s):
    alphas, reach = _alphas(s, svc(s, C=1)), _signs(s) * s.f(s.X)
    free, capped = (alphas > 0) & (alphas < 1), alphas == 1
    s.says("Find each kind in the table", free.any() and capped.any() and not alphas.all())
    s.says("outside the margin, or just touches it", reach[alphas == 0] >= 1 - 1e-3)
    s.says("exactly on its margin line", near(reach[free], 1))
    s.says("or on the wrong side of that line", reach[capped] <= 1 + 1e-3)
    yield
    s.type("C", 0.01)
    s.says("For example, $C = 0.01$", len(svc(s, C=0.01).support_) == 20)
    s.says("holds all the points", abs(s.f(s.X)) <= 1 + 1e-3)


def soft_margin__hinge(s):
    objective = (svc(s, C=1).coef_ ** 2).sum() / 2 + _slacks(s).sum()
    s.says(r"+ C \times \text{total loss}", near(objective, -s.facts["objective"]))
    s.says("No line separates these points", not separable(s.X, s.y))
    yield
    s.type("C", 10_000)
    s.is_not_enough()
    s.banner = "cannot be separated"
    s.slide_to_the_end(s.fields["C"].slider)
