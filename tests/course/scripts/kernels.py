"""Lessons 7 to 10."""

from itertools import product

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import binom
from sklearn.svm import SVC

from tests.course.oracles import gaussian, monomials, near, separable, svc


def _gram(s):
    """The points that the view shows, and its matrix."""
    rows, matrix, _ = s.app.engine.snapshot.context.gram
    return s.data.X[rows], matrix


def _rbf(s, gamma, C):
    return svc(s, C, kernel="rbf", gamma=gamma)


def _squared_norm(machine):
    vectors, c = machine.support_vectors_, machine.dual_coef_[0]
    return c @ gaussian(vectors, vectors, machine.gamma) @ c


def _share(n, d):
    """Cover's count over 2ⁿ is a binomial tail."""
    return binom.cdf(d - 1, n - 1, 0.5)


def mercer__gram(s):
    X, matrix = _gram(s)
    s.says(r"\exp(-\|s - t\|^2)", near(matrix, gaussian(X, X, 1), 1e-9))
    s.says("a band along the diagonal", np.diag(matrix, 1).mean() > 2 * matrix.mean())


def mercer__test(s):
    assert np.linalg.eigvalsh(_gram(s)[1]).min() > -1e-9
    yield
    s.type("formula", "exp(-dist(s, t)^1)")
    s.is_not_enough()
    for power in (2.1, 3):
        s.type("formula", f"exp(-dist(s, t)^{power})")
        lit = s.data.X[s.data.rows_of(np.array(s.app.engine.snapshot.context.lit[0]))]
        least = np.linalg.eigvalsh(np.exp(-(cdist(lit, lit) ** power))).min()
        s.says("Powers above 2 fail", least < 0)
        s.says("The lit points prove it by themselves", least < -1e-9)


def mercer__expansion(s):
    s.says("three eigenvalues above zero", np.linalg.matrix_rank(_gram(s)[1]) == 3)
    yield
    s.type("degree", 2)
    s.is_not_enough()
    s.type("degree", 3)
    s.says("exactly ten eigenvalues", np.linalg.matrix_rank(_gram(s)[1]) == 10)
    s.says("1 + 2 + 3 + 4 terms", monomials(s.X, 3).shape[1] == 10)


def mercer__bumps(s):
    machine = _rbf(s, 1.5, 1e6)
    bumps = machine.dual_coef_ @ gaussian(machine.support_vectors_, s.X, 1.5)
    s.says("the function $f + b$", near(bumps, s.f(s.X) + s.facts["bias"]))
    yield
    s.says("the six bumps", len(machine.support_) == s.views["bumps"].slider.maximum() == 6)
    s.says("three point down", (s.expansion.c < 0).sum() == 3)


def mercer__norm(s):
    norm, f = _squared_norm(_rbf(s, 0.5, 1e6)) ** 0.5, s.f(s.X)
    apart = np.sqrt(2 - 2 * gaussian(s.X, s.X, 0.5))
    s.says(r"|f(s) - f(t)| \leq \|w\|", abs(f[:, None] - f) <= norm * apart + 1e-6)
    yield
    s.stroke((-0.6, 0), (0.35, 0.1))
    s.says("Only a long $w$", _squared_norm(_rbf(s, 0.5, 1e6)) ** 0.5 > 2 / 0.3)


def gaussian__reach(s):
    s.says("37% of its height", round(100 / np.e) == 37)
    s.says("that is about 3", round(s.expansion.kernel.gamma**-0.5) == 3)
    s.says("alternate at steps of 1", s.X.sum(axis=1) % 2 == s.y)
    yield
    s.type("gamma", 1)
    s.says("its own hill or hollow", _rbf(s, 1, 10).score(s.X, s.y) == 1)


def gaussian__infinite(s):
    points = s.app.engine.snapshot.pictures["lift"].points
    s.says("on either side of a flat plane", (points.places[:, 2] > 0) == points.labels)
    assert _rbf(s, 2, 100).score(s.X, s.y) == 1
    yield
    s.says("k(x, x) = 1", near(np.diag(s.fitted.space(0, 1).inner(s.X, s.X)), 1))


def gaussian__overfitting(s):
    s.says("half of the points", len(s.X) == len(s.held_out[0]))
    yield
    s.type("gamma", 100)
    s.is_not_enough()
    s.type("gamma", 1000)
    machine = _rbf(s, 1000, 10)
    s.says("70% or less", machine.score(*s.held_out) <= 0.7)
    s.says("Each training point now has a bump", len(machine.support_) == len(s.X))
    s.says("$f$ is just $-b$", near(np.median(s.f(s.held_out[0])), -s.facts["bias"]))


def gaussian__identity(s):
    s.says("near 0 for almost every pair", (gaussian(s.X, s.X, 300) < 0.01).mean() > 0.97)
    s.says("Nearly all 100", len(s.X) == 100 and len(_rbf(s, 300, 10).support_) > 95)
    yield
    s.type("gamma", 1)
    s.says(r"Near $\gamma = 1$", len(_rbf(s, 1, 10).support_) <= 30)


def gaussian__tuning(s):
    finding = s.views["tuning"].finding
    s.says("into five parts", finding.study.folds == 5)
    yield
    prices, gammas, scores = (finding.arrays[key] for key in ("C", "gamma", "accuracy"))
    good = np.nonzero(scores >= scores.max() - 0.035)
    s.says("a slanting ridge", np.corrcoef(*good)[0, 1] < -0.5)
    column, row = np.unravel_index(scores.argmax(), scores.shape)
    best = {"C": prices[column], "gamma": gammas[row]}
    s.click_in(
        "tuning", next(spot.box for spot in s.views["tuning"].spots if spot.settings == best)
    )
    s.says("85% or more", _rbf(s, best["gamma"], best["C"]).score(*s.held_out) >= 0.85)
    s.says("less than the cell promised", s.accuracy < scores.max())


def cover__four(s):
    s.says("separates every one", [separable(s.X[:3], y) for y in product((0, 1), repeat=3)])
    yield
    s.says("14 of the 16", sum(separable(s.X, y) for y in product((0, 1), repeat=4)) == 14)
    s.stroke((1, -1))
    s.is_not_enough()
    s.press("Ctrl+Z")
    s.stroke((1, 1))
    s.says("Opposite corners make XOR", not separable(s.X, s.y))


def cover__count(s):
    arrays = s.views["cover"].finding.arrays
    measured = arrays["separable"] / arrays["trials"]
    s.says("it is 1 up to $n = 5$", (measured[:5] == 1).all() and _share(6, 5) < 1)
    s.says("one half at $n = 10$", near(_share(10, 5), 0.5) and near(measured[9], 0.5, 0.1))
    s.says("the dots test it", near(measured, _share(arrays["points"], 5), 0.12))
    yield
    s.type("trials", 10)
    s.type("dimensions", 9)
    s.is_not_enough()
    s.type("dimensions", 8)
    s.says("one half at $n = 2d$", near(_share(16, 8), 0.5) and _share(16, 7) < 0.5)


def cover__lifting(s):
    counts = [monomials(s.X, degree).shape[1] for degree in (1, 2, 3, 4)]
    s.says("3 features at degree 1, then 6, 10 and 15", counts == [3, 6, 10, 15])
    chances = [float(f"{100 * _share(len(s.X), d):.{1 + (d > 6)}g}") for d in counts]
    s.says("0.04%, 3%, 50% and 99%", chances == [0.04, 3, 50, 99])
    yield
    verdicts = [separable(monomials(s.X, degree), s.y) for degree in (2, 3)]
    s.says("these tosses were lucky", verdicts == [False, True])
    s.type("degree", 3)


def cover__warning(s):
    yield
    s.type("gamma", 300)
    s.says("About 50%", near([_rbf(s, 300, 100).score(*s.held_out), s.accuracy], 0.5, 0.1))


def perceptron__charges(s):
    s.says("Start with $f = 0$", not s.f(s.X).any())
    yield
    s.press("S")
    charge = s.expansion.c @ gaussian(s.expansion.vectors, s.X, 3)
    s.says("put a charge", abs(s.expansion.c).sum() == 1 and near(s.f(s.X), charge))
    s.step_to_the_end()
    s.says("A few charges", s.facts["n_mistakes"] < len(s.X) / 2)
    s.says("counts the mistakes", abs(s.expansion.c).sum() == s.facts["n_mistakes"])


def _novikoff(s, gamma):
    """(R/ρ)² for the widest plane through the origin, which mirrored points force on an SVM."""
    K = gaussian(s.X, s.X, gamma)
    K, y = np.block([[K, -K], [-K, K]]), np.r_[s.y, 1 - s.y]
    return abs(SVC(kernel="precomputed", C=1e6).fit(K, y).dual_coef_).sum()


def perceptron__bound(s):
    wide = _novikoff(s, 0.3)
    s.says("over 100 **Mistakes**", s.facts["n_mistakes"] > 100)
    s.says(r"\leq (R/\rho)^2", s.facts["n_mistakes"] <= wide)
    yield
    s.type("gamma", 5)
    s.says("the bound falls", s.facts["n_mistakes"] <= _novikoff(s, 5) < wide)


def perceptron__against_svm(s):
    widest = SVC(C=1e6, gamma=2, tol=1e-7).fit(s.X, s.y).decision_function(s.X)
    s.says("hard-margin SVM with the same kernel", near(s.f(s.X, s.pinned), widest))
    yield
    before = s.f(s.X)
    s.type("seed", 1)
    s.says("Only the perceptron's", not near(s.f(s.X), before) and near(s.f(s.X, s.pinned), widest))


def perceptron__overlap(s):
    s.says("stop after 200 mistakes", s.app.experiment.model.max_iter == 200)
    yield
    before = _novikoff(s, 1)
    s.stroke((-0.8, 0), (0.7, 0))
    s.says("the bound grows", _novikoff(s, 1) > 10 * before)
    s.says(
        "it takes many of each", [(sign * s.expansion.c).clip(0).sum() >= 10 for sign in (-1, 1)]
    )
