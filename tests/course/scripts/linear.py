"""Lessons 1 to 3."""

import numpy as np

from tests.course.oracles import margin, near, separable, svc


def _slacks(s):
    return np.maximum(0, 1 - (2 * s.y - 1) * s.f(s.X))


def margin__lines(s):
    s.says("the first line without an error", separable(s.X, s.y) and s.errors == 0)
    yield
    lines = {tuple(s.f(s.X).round(6))}
    for seed in (1, 2, 3):
        s.type("seed", seed)
        s.says("All are right on these points", s.errors == 0)
        lines.add(tuple(s.f(s.X).round(6)))
    s.says("Which line would you trust", len(lines) > 2)


def margin__street(s):
    machine = svc(s)
    s.says("three points touch them", len(machine.support_) == s.facts["n_support"] == 3)
    s.says("The margin is 2.12", near([margin(machine), s.facts["margin"]], 2.1213))
    yield
    # With the point at (1, 1) in place, no street is wider than its distance from an A.
    s.says("Only the point at (1, 1)", np.linalg.norm(s.X[1] - (1, 1)) < 3)
    s.stroke((-1, 0), (-2.5, -2))
    s.is_not_enough()
    s.press("Ctrl+Z")
    s.stroke((1, 1), (2.5, 2.5))
    assert margin(svc(s)) > 3


def margin__width(s):
    machine = svc(s)
    s.says("let $f = -1$ and $f = +1$ on", near(abs(s.f(machine.support_vectors_)), 1))
    s.says(r"\mathrm{margin} = 2\,/\,\|w\|", near(s.facts["margin"], margin(machine)))
    yield
    s.stroke((1, 1), (0, 0))
    s.says(r"$\|w\|$ is at least 2", np.linalg.norm(svc(s).coef_) >= 2)


def margin__primal(s):
    machine = svc(s)
    s.says(r"$w = (2/3,\, 2/3)$", near(machine.coef_, 2 / 3))
    s.says("$b = 1/3$", near([-machine.intercept_[0], s.facts["bias"]], 1 / 3))
    yield
    s.banner = "cannot be separated"
    s.stroke((-2, -1), (2.5, 2.4))
    s.says("no $w$ and $b$ meet every constraint", not separable(s.X, s.y))


def dual__multipliers(s):
    c = dict(zip(map(tuple, s.expansion.vectors), s.expansion.c, strict=True))
    s.says(r"$\alpha = 4/9$ at (1, 1)", near(c[1, 1], 4 / 9))
    s.says("$2/9$ at both (0, −1) and (−1, 0)", near([c[0, -1], c[-1, 0]], -2 / 9))
    s.says("the two classes push equally hard", near(sum(c.values()), 0))
    yield
    w = s.expansion.c @ s.expansion.vectors
    s.says("is (2/3, 2/3)", near(w, 2 / 3) and near(w, svc(s).coef_))


def dual__support(s):
    machine = svc(s)
    s.says(
        "three of the seven", (len(machine.support_), s.facts["n_support"], len(s.X)) == (3, 3, 7)
    )
    yield
    for place in np.delete(s.X, machine.support_, axis=0):
        s.is_not_enough()
        s.stroke(place)
    s.says("The three support vectors are the whole model", near(svc(s).coef_, machine.coef_))


def dual__dual(s):
    s.says(r"starts at $\alpha = 0$", not s.expansion.c.any())
    yield
    s.press("S")
    s.says("changes two weights at a time", np.count_nonzero(s.expansion.c) == 2)
    s.is_not_enough()
    s.step_to_the_end()
    s.says("The two values meet", near(-s.facts["objective"], (svc(s).coef_ ** 2).sum() / 2))


def dual__bias(s):
    w, before = svc(s).coef_[0], s.X
    along = s.X @ w
    s.says("$b^+ = 4/3$", near(along[s.y == 1].min(), 4 / 3))
    s.says("$b^- = -2/3$", near(along[s.y == 0].max(), -2 / 3))
    s.says("so $b = 1/3$", near(s.facts["bias"], 1 / 3))
    yield
    s.stroke((-3, -3), (4.7, -3), (4.7, 4.7), (-3, 4.7), (-3, -2.8))
    s.stroke((1, 1), (0.5, 0.5), (0, 0))
    shift = (s.X - before)[0]
    s.says(r"adds $\langle w, v\rangle$ to $b$", near(-svc(s).intercept_, 1 / 3 + w @ shift))


def soft_margin__slack(s):
    svc(s, C=0.3)
    s.says("one point has some", (_slacks(s) > 1e-3).sum() == 1)
    yield
    s.stroke((0.75, -0.25), (-0.3, -0.6))
    svc(s, C=0.3)
    s.says("more beyond it", _slacks(s)[-1] > 1)
    s.says("at least the number of errors", _slacks(s).sum() >= s.errors == 1)


def soft_margin__price(s):
    machine = svc(s, C=1000)
    s.says("one stray B dictates", s.y[machine.support_].sum() == 1 and margin(machine) < 0.3)
    yield
    s.type("C", 100)
    s.is_not_enough()
    s.type("C", 0.3)
    s.says("One training error", (svc(s, C=0.3).predict(s.X) != s.y).sum() == s.errors == 1)
    s.says("the other thirteen", len(s.X) == 14)


def soft_margin__box(s):
    machine, alpha = svc(s, C=1), np.zeros(len(s.X))
    alpha[machine.support_] = abs(machine.dual_coef_[0])
    reach = (2 * s.y - 1) * s.f(s.X)
    free, capped = (alpha > 0) & (alpha < 1), alpha == 1
    s.says("one of three roles", free.any() and capped.any() and not alpha.all())
    s.says("off the street, or just touching it", reach[alpha == 0] >= 1 - 1e-3)
    s.says("exactly on its edge", near(reach[free], 1))
    s.says("on its edge or past it", reach[capped] <= 1 + 1e-3)
    yield
    s.type("C", 0.01)
    s.says("all 20 points", len(svc(s, C=0.01).support_) == 20)
    s.says("holds all the points", abs(s.f(s.X)) <= 1 + 1e-3)


def soft_margin__hinge(s):
    penalty = (svc(s, C=1).coef_ ** 2).sum() / 2
    s.says("plus $C$ times the loss", near(penalty + _slacks(s).sum(), -s.facts["objective"]))
    s.says("No line separates these points", not separable(s.X, s.y))
    yield
    s.type("C", 10_000)
    s.is_not_enough()
    s.banner = "cannot be separated"
    s.slide_to_the_end(s.fields["C"].slider)
