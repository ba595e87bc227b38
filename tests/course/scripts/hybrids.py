"""Lessons 13 to 15."""

import numpy as np
from scipy.linalg import hadamard
from sklearn.svm import SVC

from tests.course.oracles import gaussian, near
from tests.course.scripts.networks import layer, shapes


def _kernel_error(s):
    return s.fitted.space(0, 1).inner(s.X, s.X) - gaussian(s.X, s.X, 2)


def _stages(s, number):
    x = s.fitted.scaler(s.X[:1])[0]
    return [stage.values for stage in s.fitted.model.stages(x, number)]


def beats_pixels(s):
    X, y = s.held_out
    s.says("under 500 labelled images", len(s.X) < 500)
    s.says("about 60%", near(SVC(C=10).fit(s.X / 255, s.y).score(X / 255, y), 0.6, 0.05))


def fastfood__fourier(s):
    v = np.random.default_rng(0).normal(0, (2 * 2) ** 0.5, (2, 20_000))
    means = np.cos((s.X[:20] - s.X[0]) @ v).mean(axis=1)
    s.says(r"variance $2\gamma$", near(means, gaussian(s.X[:1], s.X[:20], 2), 0.03))
    yield
    s.says("The pinned SVM is exact", s.pinned.predict(s.X) == s.y)
    s.type("n_components", 16)
    s.is_not_enough()
    s.type("n_components", 200)
    s.says("A hundred or two", s.errors == 0 and _kernel_error(s).std() < 0.1)


def fastfood__error(s):
    arrays = s.views["approximation"].finding.arrays
    features, (error, accuracy) = arrays["features"], arrays["measured"][0, :, :2].T
    slope = np.polyfit(np.log(features), np.log(error), 1)[0]
    s.says(r"falls as $1/\sqrt{m}$", near(slope, -0.5, 0.06))
    s.says("its accuracy levels off early", np.ptp(accuracy[features >= 128]) < 0.03)
    yield
    s.says("Four times", near(2 ** (-1 / slope), 4, 0.6))


def fastfood__nystrom(s):
    s.says("There are 32 features", s.facts["n_components"] == 32)
    yield
    s.pick("map", "Fastfood")
    s.is_not_enough()
    s.pick("map", "Nyström")
    exact = abs(np.diag(_kernel_error(s))) < 1e-5
    s.says("the kernel comes out exact", exact.sum() >= 32 and near(_kernel_error(s)[exact], 0))


def fastfood__fastfood(s):
    s.says("$d = 64$", s.X.shape[1] == 64)
    yield
    accuracy = s.accuracy
    s.pick("map", "Fastfood")
    s.is_not_enough()
    s.train()
    s.says("both get over 97%", min(accuracy, s.accuracy) > 0.97)
    s.says("$4d = 256$ numbers in place of 4,096", (4 * 64, 64**2) == (256, 4096))


def ckn__kernel(s):
    s.says("those 12 maps", shapes(s)[0][0] == 12)
    s.says("needs no learning", s.fitted.model.layers()[0].parameters == 0)
    yield

    def evenness(name):
        images = s.X[s.y == s.data.classes.index(name)]
        peaks = layer(s, 0, images).reshape(len(images), 12, -1).max(axis=2)
        return np.median(peaks.min(axis=1) / peaks.max(axis=1))

    s.says("a short arc in every map", evenness("circle") > 0.6)
    s.says("skip others", evenness("square") < 0.45)


def ckn__layer(s):
    norms, cosines, matches, scaled = _stages(s, 1)[:4]
    s.says(r"\exp((\cos\theta - 1)\,/\,\sigma^2)", near(matches, np.exp((cosines - 1) / 0.5**2)))
    assert near(scaled, norms * matches)


def ckn__filters(s):
    s.says("With only four", shapes(s)[1][0] == 4 and s.accuracy < 0.75)
    yield
    s.type("filters", 128)
    s.train()
    s.says("128 filters do it", s.accuracy > 0.93)
    beats_pixels(s)


def ckn__pooling(s):
    s.says("fewer than 200 images", len(s.X) < 200)
    yield
    accuracy, features = s.accuracy, s.facts["n_components"]
    s.type("grid", 2)
    s.train()
    s.says(
        "better with fewer features", s.accuracy > accuracy and s.facts["n_components"] < features
    )


def fried__weights(s):
    convolutions = sum(one.filters.size for one in s.fitted.model.layers()[:4:2])
    s.says("25,500 weights", convolutions == 20 * 25 + 50 * 20 * 25 == 25_500)
    s.says("200 inputs to 500 units", shapes(s)[-2:] == [(50, 2, 2), (500,)])
    s.says("it would have 400,000", 50 * (((28 - 4) // 2 - 4) // 2) ** 2 * 500 == 400_000)
    assert s.accuracy > 0.95
    yield
    accuracy, size = s.accuracy, s.facts["n_parameters"]
    s.type("units", 10)
    s.is_not_enough()
    s.train()
    s.says("Most of the parameters go", s.facts["n_parameters"] < size / 2)
    s.says("it makes more errors", s.accuracy < accuracy - 0.03)


def mixes(s, phrase):
    _, before, after, *_, scaled, output = _stages(s, 4)
    s.says(phrase, near(before.reshape(4, 256) @ hadamard(256) / 16, after.reshape(4, 256)))
    s.says(r"\varphi = \max(0,", near(output, np.maximum(0, scaled)))


def fried__layer(s):
    mixes(s, "four blocks of 256 make 1,024 units")


def fried__count(s):
    last = s.fitted.model.layers()[-1]
    s.says("1,024 units cost 3,072", (last.shape, last.parameters) == ((1024,), 3072))
    s.says("38,812 weights", s.facts["n_weights"] == 25_500 + 3072 + 10_240 == 38_812)
    s.says("130,500", s.facts["n_dense_weights"] == 25_500 + 200 * 500 + 5000)
    s.says("over 95%", s.accuracy > 0.95)
    yield
    s.type("units", 2048)
    s.train()
    s.says("The other 10,240", s.facts["n_weights"] - 38_812 - 3072 == 10_240)


def fried__adaptive(s):
    yield
    accuracy = s.accuracy
    s.pick("fastfood", "Fixed")
    s.is_not_enough()
    s.train()
    s.says("Hardly any", s.accuracy > accuracy - 0.015)
