"""The lesson on generalisation."""

import numpy as np
from sklearn.svm import SVC

from kvis.data.presets import Recipe
from kvis.studies.bias_variance import decomposed
from tests.course.answers import choices_are, number_is
from tests.course.oracles import gaussian, near


def _moons(count, noise, seed):
    data = Recipe("moons", count, noise, seed).generate()
    return data.X, data.y


def _svm_error(gamma, count, samples):
    fits = (SVC(gamma=gamma).fit(*_moons(count, 0.2, 2 + number)) for number in range(samples))
    return np.mean([1 - fit.score(*_moons(1000, 0.2, 1)) for fit in fits])


def double_descent__samples(s):
    finding = s.views["bias-variance"].finding
    flexible, stiff = finding.arrays["parts"]
    s.says("20 samples of 60 points", finding.note.startswith("20 fresh samples of 60 points"))
    s.says("all make the same mistake", stiff[0] > 4 * stiff[1])
    s.says("Its mean boundary is good", flexible[0] < stiff[0] / 2)
    s.says("follows the accidents", flexible[1] > max(flexible[0], 3 * stiff[1]))
    y = _moons(1000, 0.2, 1)[1]
    bias, variance = decomposed(np.zeros((20, len(y)), int), y, has_classes=True)
    choices_are(s, bias > 0.4 and not variance, variance > 0.1 and not bias, bias * variance > 0)


def double_descent__trade(s):
    flexible, stiff = s.views["bias-variance"].finding.arrays["parts"]
    s.says("is their sum", near(flexible.sum(), _svm_error(50, 60, 20)))
    for parts in 100 * stiff, 100 * flexible:
        s.says("{:.1f}% + {:.1f}% = {:.1f}%".format(*parts, parts.sum()), True)
    yield
    s.type("gamma", 0.3)
    s.is_not_enough()
    s.type("gamma", 3)
    bias, variance = s.views["bias-variance"].finding.arrays["parts"][0]
    s.says("far less bias", bias < stiff[0] / 2)
    s.says("far less variance", variance < flexible[1] / 2)


def double_descent__data(s):
    arrays = s.views["more-data"].finding.arrays
    flexible, stiff = arrays["error_rate"].mean(axis=1)
    s.says("the mean of five samples", arrays["error_rate"].shape[1] == 5)
    s.says("With 20 points, the stiff", _svm_error(0.05, 20, 5) < _svm_error(50, 20, 5))
    s.says("its two errors soon meet", near(*stiff[-1], 0.04))
    s.says("lie far apart", flexible[:, 0] - flexible[:, 1] > 0.08)
    yield
    s.type("sample", 500)
    flexible, later = s.views["more-data"].finding.arrays["error_rate"].mean(axis=1)[:, -1, 0]
    s.says("cannot bend it much", later > 0.7 * stiff[-1, 0])
    s.says("falls under 5%", flexible < 0.05 and near(flexible, _svm_error(50, 500, 5)))


def double_descent__exact(s):
    w = np.linalg.solve(np.column_stack([np.ones(2), s.X]), s.y)
    s.says("so $w_2 = 10$", near(w, (-1, 10)))
    number_is(s, w @ (1, 1))
    number_is(s, s.fitted.predict(np.ones((1, 1)))[0])


def double_descent__shortest(s):
    s.says("= 10.05$", near(s.facts["norm"], np.hypot(1, 10), 0.005))
    s.says("almost $-1$ at the second", near(np.cos(16 * s.X[:, 0]), (1, -1)))
    yield
    s.type("phi", "1, x, x^2")
    s.is_not_enough()
    s.type("phi", "1, x, cos(16*x)")
    w = np.linalg.pinv(np.column_stack([np.ones(2), s.X, np.cos(16 * s.X)])) @ s.y
    s.says("falls to about 1", near([s.facts["norm"], np.linalg.norm(w)], 1, 0.01))
    s.says("passes through both points", near(s.fitted.predict(s.X), s.y))
    s.says("stays near the range", abs(s.fitted.predict(np.linspace(-1, 1, 99)[:, None])) < 1.2)


def _descent(s):
    arrays = s.views["double-descent"].finding.arrays
    return arrays["features"], *arrays["errors"].T


def double_descent__peak(s):
    counts, test, training, _, _ = _descent(s)
    before = test[counts < 40]
    s.says("falls, and then rises", 0 < before.argmin() < len(before) - 1)
    s.says("At $m = n$ exactly one", counts[test.argmax()] == len(s.X) == 40)
    s.says("The training error stays at 0", training[counts >= 40] < 1e-12)
    yield
    spots = {spot.looks["feature_count"]: spot.box for spot in s.views["double-descent"].spots}
    s.click_in("double-descent", spots[200])
    s.is_not_enough()
    s.click_in("double-descent", spots[80])
    s.says("It has $m = 80$", counts[test < before.min()][0] == 80)
    s.says("larger ones are better still", test[counts > 80] < test[counts == 80])
    X, y = _moons(1000, 0.1, 1)
    f = gaussian(X, s.X, 10) @ np.linalg.solve(gaussian(s.X, s.X, 10), 2 * s.y - 1)
    s.says(
        "that kernel's smoothest exact fit",
        near(test[-1], np.mean((f - (2 * y - 1)) ** 2), 0.01),
    )


def double_descent__ridge(s):
    _, test, _, wrong, _ = _descent(s)
    s.says("peaks at over 100,000", test.max() > 100_000)
    s.says("more than a quarter", wrong[-1] > 0.25)
    yield
    s.type("ridge", 0.1)
    _, test, *_ = _descent(s)
    s.says("The peak is gone", test < 1.05 * np.minimum.accumulate(test))
