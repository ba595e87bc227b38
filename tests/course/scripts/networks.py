"""Lessons 11 and 12."""

import numpy as np
from scipy.signal import correlate2d
from sklearn.decomposition import PCA
from sklearn.svm import SVC

from tests.course.oracles import near, neighbourliness, separable


def layer(s, number, X):
    """Rows of the model's activations."""
    return s.fitted.model.activations(s.fitted.scaler(X), number).reshape(len(X), -1)


def shapes(s):
    return [one.shape for one in s.fitted.model.layers()]


def network__units(s):
    s.says("This network has only one", shapes(s) == [(1,)] and s.errors > 0)
    yield
    s.type("hidden", 2)
    s.says("it takes three lines", not separable(layer(s, 0, s.X), s.y))
    s.is_not_enough()
    s.type("hidden", 3)
    s.says("Three.", separable(layer(s, 0, s.X), s.y))


def network__learning(s):
    s.says("three units", shapes(s) == [(3,)] and not separable(layer(s, 0, s.X), s.y))
    yield
    s.train()
    s.says("a plane", separable(layer(s, 0, s.X), s.y))


def network__activation(s):
    s.says("two layers of eight units", shapes(s) == [(8,), (8,)])
    plane = np.column_stack([s.X, np.ones(len(s.X))])
    s.says("a straight line", near(plane @ np.linalg.lstsq(plane, s.f(s.X))[0], s.f(s.X)))
    assert not separable(s.X, s.y)
    yield
    s.pick("activation", "Tanh")


def network__depth(s):
    s.says("12, 12 and 3 units", shapes(s) == [(12,), (12,), (3,)])
    yield
    for third in (1, 2, 3):
        s.is_not_enough()
        s.user.keys("Y")
        s.user.until(lambda third=third: near(s.views["lift"].lifted, third / 3, 1e-9))
    s.says("one plane parts the two", separable(layer(s, 2, s.X), s.y) and s.errors == 0)


def network__against_svm(s):
    machine = SVC(C=100, gamma=2, tol=1e-7).fit(s.X, s.y)
    s.says("a Gaussian SVM", near(s.f(s.X, s.pinned), machine.decision_function(s.X), 0.02))
    yield
    far = [(0, 5), (0, -5)]
    s.says("$f$ tends to $-b$", near(s.f(far, s.pinned), machine.intercept_))
    s.says("stays confident", abs(s.f(far)) > np.log(9))


def convolutions__problem(s):
    s.says("six shapes in 28 × 28 grey", (len(s.data.classes), s.data.shape) == (6, (1, 28, 28)))
    s.says("784 coordinates", s.X.shape[1] == 784)
    seen = PCA(3, random_state=0).fit_transform(s.X)
    s.says("The classes are mixed up", neighbourliness(seen, s.y) < 0.5)


def convolutions__pixels(s):
    machine = SVC(kernel="linear", C=10).fit(s.X / 255, s.y)
    X, y = s.held_out
    s.says("over 90% of its training images", s.errors < 0.1 * len(s.X))
    s.says("under half of the held-out", max(machine.score(X / 255, y), s.accuracy) < 0.5)
    yield
    s.pick("kernel", "Gaussian")
    s.is_not_enough()
    s.train()
    s.says("The Gaussian kernel helps", 0.6 < s.accuracy < 0.85)


def convolutions__convolution(s):
    first, image = s.fitted.model.layers()[0], s.X[:1]
    s.says("16 learned filters", first.filters.shape == (16, 1, 3, 3))
    maps = layer(s, 0, image).reshape(16, 28, 28)
    best = maps.sum(axis=(1, 2)).argmax()
    sums = correlate2d(s.fitted.scaler(image).reshape(28, 28), first.filters[best, 0], "same")
    c = np.median((sums - maps[best])[maps[best] > 0])
    s.says(r"\mathrm{patch}(z)\rangle - c)", near(maps[best], np.maximum(0, sums - c)))
    yield
    shifted = layer(s, 0, np.roll(image, 2)).reshape(16, 28, 28)
    s.says("It shifts along", near(shifted[..., 3:-1], maps[..., 1:-3]))


def pools(s):
    maps = layer(s, 0, s.X[:1]).reshape(-1, 14, 2, 14, 2)
    s.says("largest value in each 2 × 2", near(layer(s, 1, s.X[:1]), maps.max(axis=(2, 4)).ravel()))


def convolutions__pooling(s):
    pools(s)
    yield
    accuracy, size = s.accuracy, s.facts["n_parameters"]
    s.type("channels", "8,16,32")
    s.train()
    s.says("better *and* smaller", s.accuracy > accuracy and s.facts["n_parameters"] < size / 2)


def convolutions__lift(s):
    X, y = s.held_out
    s.says("over 90% of the held-out", s.accuracy > 0.9)
    s.says("its own region", neighbourliness(layer(s, len(shapes(s)) - 1, X), y) > 0.9)
    yield
    s.says("Late.", [neighbourliness(layer(s, number, X), y) < 0.7 for number in (0, 1)])


def convolutions__sketch(s):
    yield
    pad = s.views["pad"]
    letter = np.array([(0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.75)])
    s.user.drag(pad, letter * pad.box[2] + pad.box[:2])
    s.user.settle()
    s.user.until(lambda: s.sees_ink(pad))
    sketch = s.app.engine.request.viewpoint.sketch
    s.says("must choose one", s.fitted.scores(s.fitted.model.read(sketch)).shape == (6, 1))
