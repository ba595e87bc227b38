"""Lessons 11 and 12."""

import numpy as np
from scipy.signal import correlate2d
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.decomposition import PCA
from sklearn.metrics import log_loss
from sklearn.svm import SVC

from tests.course.answers import choices_are, number_is
from tests.course.oracles import near, neighbourliness, separable


def layer(s, number, X):
    """Rows of the model's activations."""
    return s.fitted.model.activations(s.fitted.scaler(X), number).reshape(len(X), -1)


def shapes(s):
    return [one.shape for one in s.fitted.model.layers()]


def _is_linear(values, X):
    plane = np.column_stack([X, np.ones(len(X))])
    return near(plane @ np.linalg.lstsq(plane, values)[0], values, 0.01)


def network__neuron(s):
    outputs = layer(s, 0, s.X / 10)  # near the origin, where tanh can be undone
    s.says("one neuron", shapes(s) == [(1,)])
    s.says(r"\tanh(\langle v, x\rangle - c)", _is_linear(np.arctanh(outputs), s.X))
    h = np.tanh(np.array([(1, 3), (0, 3), (0.5, 4)]) @ (2, 0) - 1)
    s.says(r"\tanh(2 - 1) = 0.76", near(h[0], 0.76))
    s.says(r"\tanh(0 - 1) = -0.76", near(h[1], -0.76))
    yield
    number_is(s, h[2])


def network__units(s):
    s.says("cannot separate these rings", shapes(s) == [(1,)] and s.errors > 0)
    yield
    s.type("hidden", 2)
    s.says("it takes three lines", not separable(layer(s, 0, s.X), s.y))
    s.is_not_enough()
    s.type("hidden", 3)
    s.says("Three.", separable(layer(s, 0, s.X), s.y))
    s.says(r"\langle w, \varphi(x)\rangle - b", _is_linear(s.f(s.X), layer(s, 0, s.X)))


def network__loss(s):
    loss = log_loss(s.y, expit(s.f(s.X)))
    s.says("the average loss of the training", near(loss, s.app.engine.snapshot.training.loss))
    chances = s.fitted.classifier.probabilities(s.fitted.scores(s.X))[1]
    s.says("{1 + e^{-f(x)}}", near(chances, expit(s.f(s.X))))
    s.says("the probability 0.88", near(expit(2), 0.88))
    s.says(r"-\ln 0.88 = 0.13", near(-np.log(expit(2)), 0.13, 0.005))
    s.says(r"-\ln 0.12 = 2.1", near(-np.log(1 - expit(2)), 2.1, 0.05))
    yield
    number_is(s, log_loss([0, 1], expit([0, 0])))


def network__learning(s):
    s.says("This network uses *Adam*", s.app.experiment.model.optimizer == "adam")
    s.says("three neurons", shapes(s) == [(3,)] and not separable(layer(s, 0, s.X), s.y))
    yield
    s.train()
    s.says("a plane can cut off its centre", separable(layer(s, 0, s.X), s.y))


def network__activation(s):
    s.says("two layers of eight neurons", shapes(s) == [(8,), (8,)])
    s.says("+ 4 = 6x + 1", near((3 * np.poly1d([2, -1]) + 4).coeffs, (6, 1)))
    s.says("still a straight line", _is_linear(s.f(s.X), s.X) and not separable(s.X, s.y))
    yield
    s.pick("activation", "Tanh")


def network__depth(s):
    s.says("12, 12 and 3 neurons", shapes(s) == [(12,), (12,), (3,)])
    yield
    for third in (1, 2, 3):
        s.is_not_enough()
        s.user.keys("Y")
        s.user.until(lambda third=third: near(s.views["lift"].lifted, third / 3, 1e-9))
    s.says("one flat plane separates them", separable(layer(s, 2, s.X), s.y) and s.errors == 0)


def network__against_svm(s):
    machine = SVC(C=100, gamma=2, tol=1e-7).fit(s.X, s.y)
    s.says("a Gaussian SVM", near(s.f(s.X, s.pinned), machine.decision_function(s.X), 0.02))
    s.says("Both get the spirals right", machine.score(s.X, s.y) == 1 and s.errors == 0)
    yield
    far = [(0, 4), (0, -4)]
    s.says("its score tends to $-b$", near(s.f(far, s.pinned), machine.intercept_))
    s.says("stays confident", abs(s.f(far)) > np.log(9))
    svm, network = (abs(s.f(far, one)).max() < 0.5 for one in (s.pinned, s.fitted))
    choices_are(s, svm and network, network and not svm, svm and not network)


def convolutions__problem(s):
    s.says("one of six shapes", (len(s.data), len(s.data.classes)) == (1200, 6))
    s.says(r"$28 \times 28$", s.data.shape == (1, 28, 28))
    s.says("784 coordinates", s.X.shape[1] == 784)
    stars, crosses = (s.X[s.y == s.data.classes.index(name)] for name in ("star", "cross"))
    s.says("further apart", np.median(cdist(stars, stars)) > cdist(stars, crosses).min())
    seen = PCA(3, random_state=0).fit_transform(s.X)
    s.says("mixed up", neighbourliness(seen, s.y) < 0.5)
    yield
    number_is(s, np.zeros((3, 100, 100)).size)


def convolutions__pixels(s):
    machine = SVC(kernel="linear", C=10).fit(s.X / 255, s.y)
    X, y = s.held_out
    s.says("over 90% of its training images", s.errors < 0.1 * len(s.X))
    s.says("under half of the held-out", max(machine.score(X / 255, y), s.accuracy) < 0.5)
    s.says("about one in six", near((y == np.bincount(s.y).argmax()).mean(), 1 / 6, 0.03))
    yield
    s.pick("kernel", "Gaussian")
    s.is_not_enough()
    s.train()
    s.says("The Gaussian kernel does better", 0.6 < s.accuracy < 0.85)


def convolutions__filter(s):
    def output(patch):
        return max(0, correlate2d(patch, [[-1, 0, 1]] * 3, "valid").item() - 1)

    s.says(r"\max(0, 3 - 1) = 2", output([[0, 0, 1]] * 3) == 2)
    yield
    number_is(s, output(np.ones((3, 3))))


def convolutions__convolution(s):
    first, image = s.fitted.model.layers()[0], s.X[:1]
    s.says(r"16 filters of $3 \times 3$", first.filters.shape == (16, 1, 3, 3))
    assert not [word for word in s.words_in("layers") if "pooling" in word or "dense" in word]
    maps = layer(s, 0, image).reshape(16, 28, 28)
    best = maps.sum(axis=(1, 2)).argmax()
    sums = correlate2d(s.fitted.scaler(image).reshape(28, 28), first.filters[best, 0], "same")
    c = np.median((sums - maps[best])[maps[best] > 0])
    s.says("the patch around every pixel", near(maps[best], np.maximum(0, sums - c)))
    yield
    shifted = layer(s, 0, np.roll(image, 2)).reshape(16, 28, 28)
    stays, follows = near(shifted, maps), near(shifted[..., 3:-1], maps[..., 1:-3])
    choices_are(s, stays, follows, not (stays or follows))


def pools(s):
    maps = layer(s, 0, s.X[:1]).reshape(-1, 14, 2, 14, 2)
    s.says("largest value in each", near(layer(s, 1, s.X[:1]), maps.max(axis=(2, 4)).ravel()))


def convolutions__pool(s):
    pools(s)
    pooled = shapes(s)[1:6:2]
    s.says(r"$16 \times 14 \times 14$ means 16 maps", pooled[0] == (16, 14, 14))
    s.says("to 14, to 7, and then to 3", [shape[-1] for shape in pooled] == [14, 7, 3])
    yield
    number_is(s, layer(s, 5, s.X[:1]).size)


def convolutions__pooling(s):
    s.says(
        r"8 maps of $14 \times 14$, or 1,568 numbers",
        layer(s, 1, s.X[:1]).size == 8 * 14 * 14 == 1568,
    )
    s.says("its 64 dense neurons", shapes(s)[-1] == (64,))
    s.says("100,416 parameters", f"{64 * 1569:,} parameters" in s.words_in("layers"))
    yield
    accuracy, size = s.accuracy, s.facts["n_parameters"]
    s.type("channels", "8,16,32")
    s.train()
    s.says(
        "more accurate and smaller", s.accuracy > accuracy and s.facts["n_parameters"] < size / 2
    )


def convolutions__lift(s):
    X, y = s.held_out
    last = len(shapes(s)) - 1
    s.says("64 features", shapes(s)[last] == (64,))
    s.says("over 90% of the held-out", s.accuracy > 0.9)
    s.says("its own region", neighbourliness(layer(s, last, X), y) > 0.9)
    yield
    choices_are(s, *(neighbourliness(layer(s, number, X), y) > 0.7 for number in (0, 1, last)))


def convolutions__sketch(s):
    yield
    pad = s.views["pad"]
    letter = np.array([(0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.75)])
    s.user.drag(pad, letter * pad.box[2] + pad.box[:2])
    s.user.settle()
    s.user.until(lambda: s.sees_ink(pad))
    sketch = s.app.engine.request.viewpoint.sketch
    s.says("computes six scores", s.fitted.scores(s.fitted.model.read(sketch)).shape == (6, 1))
