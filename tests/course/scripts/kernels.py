"""Lessons 7 to 10."""

from itertools import product

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import factorial
from scipy.stats import binom
from sklearn.linear_model import Perceptron
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from tests.course.answers import choices_are, number_is
from tests.course.oracles import HARD, gaussian, monomials, near, separable, svc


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


def _separable_labellings(X):
    return sum(separable(X, y) for y in product((0, 1), repeat=len(X)))


def mercer__table(s):
    X, matrix = _gram(s)
    s.says("$(0, 0)$, $(1, 0)$ and $(1, 1)$, in that order", near(X, [(0, 0), (1, 0), (1, 1)]))
    s.says(r"e^{-1} = 0.37 \qquad e^{-2} = 0.14", near(matrix[0], (1, 0.37, 0.14), 0.005))
    cells = [f"{value:.2g}" for value in gaussian(X, X, 1).ravel()]
    s.says("the table of kernel values", [w for w in s.words_in("gram") if w in cells] == cells)
    yield
    number_is(s, gaussian([(2, 0)], [(0, 0)], 1).item())


def mercer__gram(s):
    X, matrix = _gram(s)
    s.says("60 rows and 60 columns", near(matrix, gaussian(X, X, 1), 1e-9) and len(X) == 60)
    by_class = np.lexsort((s.X[:, 0], s.y))
    s.says("the As first and then the Bs", np.array_equal(X, s.X[by_class]))
    s.says("The band beside it is strong", np.diag(matrix, 1).mean() > 2 * matrix.mean())
    yield
    As = (s.y == 0).sum()
    across, among_Bs = np.median(matrix[:As, As:]), np.median(matrix[As:, As:])
    choices_are(s, across < 0.15, among_Bs < 0.15, s.errors > len(X) / 2)


def mercer__lengths(s):
    (X, matrix), beta = _gram(s), np.array([1, -2, 1])
    s.says("the points 0, 0.5 and 1", near(matrix, np.exp(-(cdist(X, X) ** 4)), 1e-9))
    s.says(r"8 \times 0.94 + 2 \times 0.37", near(matrix[0], (1, 0.94, 0.37), 0.005))
    s.says("= -0.78", near(beta @ matrix @ beta, -0.78, 0.005))
    yield
    s.says("become 0.78", near(gaussian(X, X, 1)[0], (1, 0.78, 0.37), 0.005))
    number_is(s, beta @ gaussian(X, X, 1) @ beta)


def mercer__test(s):
    values = np.linalg.eigvalsh(_gram(s)[1])
    s.says("its 60 eigenvalues", len(values) == 60 and values.min() > -1e-9)
    yield
    s.type("formula", "exp(-dist(s, t)^1)")
    s.is_not_enough()
    for power in (2.1, 3):
        s.type("formula", f"exp(-dist(s, t)^{power})")
        lit = s.data.X[s.data.rows_of(np.array(s.app.engine.snapshot.context.lit[0]))]
        least = np.linalg.eigvalsh(np.exp(-(cdist(lit, lit) ** power))).min()
        s.says("Any power above 2 fails", least < 0)
        s.says("their own small Gram matrix already has a negative eigenvalue", least < -1e-9)


def mercer__expansion(s):
    s.says("just three bars", np.linalg.matrix_rank(_gram(s)[1]) == 3)
    yield
    s.type("degree", 2)
    s.is_not_enough()
    s.type("degree", 3)
    s.says("exactly ten eigenvalues", np.linalg.matrix_rank(_gram(s)[1]) == 10)
    s.says("which makes ten features", monomials(s.X, 3).shape[1] == 1 + 2 + 3 + 4)


def mercer__bumps(s):
    machine = _rbf(s, 1, HARD)
    bumps = gaussian(machine.support_vectors_, s.X, 1)
    s.says("f(x) + b =", near(machine.dual_coef_ @ bumps, s.f(s.X) + s.facts["bias"]))
    yield
    s.says("the six bumps", len(machine.support_) == s.views["bumps"].slider.maximum() == 6)
    s.says("three of them point down", (s.expansion.c < 0).sum() == 3)
    signs = 2 * s.y[machine.support_] - 1
    alphas, down = machine.dual_coef_[0] * signs, machine.dual_coef_[0] < 0
    choices_are(s, (alphas < 0).any(), (down == (signs < 0)).all(), (bumps < 0).any())


def mercer__reproducing(s):
    machine = _rbf(s, 1, HARD)
    s.says(
        "the SVM's $w$ is a function", near(2 / _squared_norm(machine) ** 0.5, s.facts["margin"])
    )
    yield
    K = gaussian([[0], [1]], [[0], [1]], 1)
    s.says("$k(s, t) = 0.37$", near(K[0, 1], 0.37, 0.005))
    number_is(s, np.array([3, -1]) @ K[:, 0])


def mercer__norm(s):
    norm, f = _squared_norm(_rbf(s, 1, HARD)) ** 0.5, s.f(s.X)
    apart = np.sqrt(2 - 2 * gaussian(s.X, s.X, 1))
    s.says(r"|f(s) - f(t)| \leq \|w\|", abs(f[:, None] - f) <= norm * apart + 1e-6)
    values, vectors = np.linalg.eigh(gaussian(s.X, s.X, 1))
    lifted = vectors * np.sqrt(values)
    s.says(r"multiplies out to $2 - 2\,k(s, t)$", near(cdist(lifted, lifted), apart))
    yield
    s.stroke((-0.6, 0), (0.35, 0.1))
    s.says("only a long $w$", _squared_norm(_rbf(s, 1, HARD)) ** 0.5 > 2 / 0.4)


def gaussian__kernel(s):
    _rbf(s, 0.5, HARD)
    far, close = gaussian(s.X, [(2, 0)], 0.5).ravel()
    s.says(r"1^2) &= 0.607", near(close, 0.607, 5e-4))
    s.says(r"3^2) &= 0.011", near(far, 0.011, 5e-4))
    s.says("find both in **Probe**", {f"{far:.4g}", f"{close:.4g}"} <= {*s.words_in("probe")})
    s.says("over fifty times", close / far > 50 and near(s.expansion.c.sum(), 0))
    yield
    number_is(s, gaussian(s.X, s.X, 0.5)[0, 1])


def gaussian__reach(s):
    width = s.expansion.kernel.gamma**-0.5
    s.says("37% of its height", near(gaussian([[0]], [[width]], 0.1), 0.37, 0.005))
    s.says(r"$1/\sqrt{0.1} = 3.2$", round(width, 1) == 3.2)
    s.says("a chessboard, at steps of 1", s.X.sum(axis=1) % 2 == s.y)
    s.says("accepts errors instead", s.errors >= 4)
    hard = SVC(C=1e9, gamma=0.1).fit(s.X, s.y)
    s.says("would take a very long $w$", hard.score(s.X, s.y) == 1 and _squared_norm(hard) > 100**2)
    yield
    s.type("gamma", 1)
    s.says(r"For example, $\gamma = 1$", _rbf(s, 1, 10).score(s.X, s.y) == 1)


def gaussian__infinite(s):
    x, powers = np.linspace(-2, 2, 9)[:, None], np.arange(30)
    features = np.exp(-(x**2) / 2) * x**powers / np.sqrt(factorial(powers))
    s.says("one for every power of $x$", near(features @ features.T, gaussian(x, x, 0.5), 1e-9))
    s.says(
        r"\exp(-x^2/2)\ x^2/\sqrt{2}", near(features[:, [2]], np.exp(-(x**2) / 2) * x**2 / 2**0.5)
    )
    points = s.app.engine.snapshot.pictures["lift"].points
    s.says("on opposite sides of a flat plane", (points.places[:, 2] > 0) == points.labels)
    assert _rbf(s, 2, 100).score(s.X, s.y) == 1
    yield
    s.says("for every $x$", near(np.diag(s.fitted.space(0, 1).inner(s.X, s.X)), 1))
    number_is(s, np.linalg.norm(features[0]))


def gaussian__held_out(s):
    machine, (X, y) = _rbf(s, 1, 10), s.held_out
    s.says("the 100 solid ones", len(s.X) == len(X) == 100)
    s.says(
        "6 training points are misclassified", (machine.predict(s.X) != s.y).sum() == s.errors == 6
    )
    yield
    s.says("The held-out accuracy is 90%", near([machine.score(X, y), s.accuracy], 0.9))
    number_is(s, (machine.predict(X) != y).sum())


def gaussian__overfitting(s):
    smooth = SVC(C=10, gamma=0.001).fit(s.X, s.y)
    s.says("Too small a value underfits", smooth.score(s.X, s.y) < 0.85 < s.accuracy)
    yield
    s.type("gamma", 100)
    s.is_not_enough()
    s.type("gamma", 1000)
    machine = _rbf(s, 1000, 10)
    s.says("70% or less", machine.score(*s.held_out) <= 0.7)
    s.says("Each training point has a tiny bump", len(machine.support_) == len(s.X))
    s.says("the score is just $-b$", near(np.median(s.f(s.held_out[0])), -s.facts["bias"]))


def gaussian__identity(s):
    s.says("e^{-12} = 0.000006", near(gaussian([[0]], [[0.2]], 300), 6e-6, 5e-7))
    s.says("near 0 for almost every pair", (gaussian(s.X, s.X, 300) < 0.01).mean() > 0.97)
    s.says("nearly all 100", len(s.X) == 100 and len(_rbf(s, 300, 10).support_) > 95)
    s.says("its prediction is much less reliable", s.accuracy < 0.75)
    yield
    s.type("gamma", 1)
    s.says(r"Near $\gamma = 1$", len(_rbf(s, 1, 10).support_) <= 30)
    s.says("back at 90%", near(s.accuracy, 0.9))


def gaussian__folds(s):
    s.says("five folds of 20", len(s.X) == 5 * 20)
    accuracy = cross_val_score(SVC(C=10, gamma=300), s.X, s.y, cv=5).mean()
    s.says(r"with $\gamma = 300$, does badly", s.expansion.kernel.gamma == 300 and accuracy < 0.75)
    yield
    number_is(s, 100 * np.mean(np.array([18, 17, 19, 20, 16]) / 20))


def gaussian__tuning(s):
    finding = s.views["tuning"].finding
    assert finding.study.folds == 5
    costs, gammas, scores = (finding.arrays[key] for key in ("C", "gamma", "accuracy"))
    good = np.nonzero(scores >= scores.max() - 0.035)
    s.says("in a slanting band", np.corrcoef(*good)[0, 1] < -0.5)
    s.says(r"At the top, $\gamma$ is large and the SVM overfits", scores[:, -1] < 0.75)
    s.says("both settings are small and it underfits", scores[0, 0] < scores.max() - 0.1)
    yield
    column, row = np.unravel_index(scores.argmax(), scores.shape)
    best = {"C": costs[column], "gamma": gammas[row]}
    s.click_in(
        "tuning", next(spot.box for spot in s.views["tuning"].spots if spot.settings == best)
    )
    s.says("reach 85%", _rbf(s, best["gamma"], best["C"]).score(*s.held_out) >= 0.85)
    s.says(r"$C = 30$ and $\gamma = 3$", near([best["C"], best["gamma"]], (30, 3)))
    s.says("88%, lower than the 95% in the cell", near([s.accuracy, scores.max()], (0.88, 0.95)))


def cover__four(s):
    s.says("every one is separable", _separable_labellings(s.X[:3]) == 8)
    s.says("shows a separable one", separable(s.X, s.y))
    yield
    s.says("14 of the 16", _separable_labellings(s.X) == 14)
    s.stroke((1, -1))
    s.is_not_enough()
    s.press("Ctrl+Z")
    s.stroke((1, 1))
    s.says("Give opposite corners the same class", not separable(s.X, s.y))


def cover__formula(s):
    s.says("(1 + 3 + 3) = 14", near([_separable_labellings(s.X), 2**4 * _share(4, 3)], 14))
    yield
    count = _separable_labellings(np.random.default_rng(0).normal(size=(5, 2)))
    s.says("from 88% to 69%", near([14 / 16, count / 32], (0.88, 0.69), 0.0051))
    number_is(s, count)


def cover__count(s):
    arrays = s.views["cover"].finding.arrays
    measured = arrays["separable"] / arrays["trials"]
    s.says("makes 150 sets", arrays["trials"] == 150)
    s.says("is 1 up to $n = 5$", (measured[:5] == 1).all() and _share(6, 5) < 1)
    s.says("one half at $n = 10$", near(_share(10, 5), 0.5) and near(measured[9], 0.5, 0.1))
    s.says("The dots test the formula", near(measured, _share(arrays["points"], 5), 0.12))
    yield
    s.type("trials", 10)
    s.type("dimensions", 9)
    s.is_not_enough()
    s.type("dimensions", 8)
    s.says("one half at $n = 2d$", near(_share(16, 8), 0.5) and _share(16, 7) < 0.5)


def cover__lifting(s):
    for degree in (1, 2, 3, 4):
        m = monomials(s.X, degree).shape[1]
        chance = float(f"{100 * _share(len(s.X), m):.{1 + (m > 6)}g}")
        s.says(f"Degree {degree} has {m} features, and a chance of {chance:g}%", len(s.X) == 20)
    yield
    verdicts = [separable(monomials(s.X, degree), s.y) for degree in (2, 3)]
    s.says("these tosses happened to be separable", verdicts == [False, True])
    s.type("degree", 3)


def cover__warning(s):
    s.says("These 120 points", len(s.data) == 120 and near(len(s.X) / 120, 0.5, 0.02))
    yield
    s.type("gamma", 300)
    s.says("about 50%", near([_rbf(s, 300, 100).score(*s.held_out), s.accuracy], 0.5, 0.1))


def perceptron__rule(s):
    s.says("starts with $w = 0$ and $b = 0$", not s.f(s.X).any())
    visits, machine, planes, scores = [3, 2, 1], Perceptron(), [], []
    for i in visits:
        scores.append(machine.decision_function(s.X[[i]])[0] if planes else 0)
        machine.partial_fit(s.X[[i]], s.y[[i]], classes=[0, 1])
        planes.append((*machine.coef_[0], -machine.intercept_[0]))
    s.says("has the score 5, which is right", scores == [0, 5, 2])
    first = s.X[visits[0]]
    s.says(
        r"adds $y_i\, (\|x_i\|^2 + 1)$", first @ planes[0][:2] - planes[0][2] == first @ first + 1
    )
    s.says("Now $w = (2, 1)$ and $b = -1$", planes[0] == planes[1] == (2, 1, -1))
    s.says("Now $w = (1, 2)$ and $b = 0$", planes[2] == (1, 2, 0))
    yield
    for *w, b in planes[::2]:
        s.is_not_enough()
        s.press("S")
        assert near(s.f(s.X), s.X @ w - b)
    s.says("the scores $-1$ and $-3$, and the Bs 4 and 5", near(sorted(s.f(s.X)), (-3, -1, 4, 5)))


def perceptron__charges(s):
    s.says("a score of 0 everywhere", not s.f(s.X).any())
    yield
    s.press("S")
    bump = s.expansion.c @ gaussian(s.expansion.vectors, s.X, 3)
    s.says("it adds one bump", abs(s.expansion.c).sum() == 1 and near(s.f(s.X), bump))
    s.step_to_the_end()
    s.says("A few bumps are enough for all 24", s.facts["n_mistakes"] < len(s.X) / 2 == 12)
    s.says("the number of mistakes made", abs(s.expansion.c).sum() == s.facts["n_mistakes"])
    s.says("no offset is needed", s.facts["bias"] == 0)


def _novikoff(s, gamma):
    """(R/D)² for the widest plane through the origin, which mirrored points force on an SVM."""
    K = gaussian(s.X, s.X, gamma)
    K, y = np.block([[K, -K], [-K, K]]), np.r_[s.y, 1 - s.y]
    return abs(SVC(kernel="precomputed", C=HARD).fit(K, y).dual_coef_).sum()


def perceptron__bound(s):
    wide = _novikoff(s, 0.3)
    s.says(r"\leq (R\,/\,D)^2", s.facts["n_mistakes"] <= wide)
    yield
    s.says("over 100 **Mistakes**", s.facts["n_mistakes"] > 100)
    s.type("gamma", 5)
    s.says("the bound is smaller", s.facts["n_mistakes"] <= _novikoff(s, 5) < wide)


def perceptron__against_svm(s):
    widest, shuffled = (
        SVC(C=HARD, gamma=2, tol=1e-7).fit(s.X[::way], s.y[::way]).decision_function(s.X)
        for way in (1, -1)
    )
    s.says("the same points and the same kernel", near(s.f(s.X, s.pinned), widest))
    yield
    before = s.f(s.X)
    s.type("seed", 1)
    svm, perceptron = not near(widest, shuffled), not near(s.f(s.X), before)
    choices_are(s, svm and not perceptron, perceptron and not svm, svm and perceptron)


def perceptron__overlap(s):
    s.says("stop after 200 mistakes", s.app.experiment.model.max_iter == 200)
    yield
    before = _novikoff(s, 1)
    s.stroke((-0.8, 0), (0.7, 0))
    s.says("the bound grows", _novikoff(s, 1) > 10 * before)
    s.says(
        "it takes many of each", [(sign * s.expansion.c).clip(0).sum() >= 10 for sign in (-1, 1)]
    )
