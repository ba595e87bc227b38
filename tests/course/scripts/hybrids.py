"""Lessons 13 to 15."""

import numpy as np
from scipy.linalg import hadamard, sqrtm
from sklearn.kernel_approximation import Nystroem
from sklearn.svm import SVC

from tests.course.answers import choices_are, number_is
from tests.course.oracles import gaussian, near, svc
from tests.course.scripts.networks import layer, shapes

DOTS = np.eye(4)  # images of four pixels


def _kernel_error(s):
    return s.fitted.space(0, 1).inner(s.X, s.X) - gaussian(s.X, s.X, 2)


def _stages(s, number):
    x = s.fitted.scaler(s.X[:1])[0]
    return [stage.values for stage in s.fitted.model.stages(x, number)]


def beats_pixels(s):
    X, y = s.held_out
    s.says("under 500 labelled images", len(s.X) < 500)
    s.says("about 60%", near(SVC(C=10).fit(s.X / 255, s.y).score(X / 255, y), 0.6, 0.05))


def mean_cosines(X, gamma):
    """Between the first point and each, over random frequencies of the variance 2γ."""
    v = np.random.default_rng(0).normal(0, (2 * gamma) ** 0.5, (X.shape[1], 20_000))
    return np.cos((X - X[0]) @ v).mean(axis=1)


def fastfood__cost(s):
    svc(s, kernel="rbf", gamma=2, C=10)
    s.says("$200^2 = 40{,}000$", gaussian(s.X, s.X, 2).size == 40_000)
    number_is(s, 8 * 1e6**2 / 1e9)
    s.says("would take 4", 8 * 1e6 * 500 / 1e9 == 4)


def fastfood__wave(s):
    (v,), X = s.fitted.model.map.matrix, s.X
    s.says(
        r"\cos\langle v, s - t",
        near(s.fitted.space(0, 1).inner(X, X[:1]).T, np.cos((X - X[0]) @ v)),
    )
    s.says("stripes, at right angles to $v$", near(s.f(X + v[::-1] * (1, -1)), s.f(X)))
    across = np.linspace(-2, 2, 99)[:, None] * v / np.linalg.norm(v)
    s.says("parallel stripes", np.count_nonzero(np.diff(s.fitted.predict(across))) > 3)
    along = np.linspace(0, 100, 9999)[:, None] * v
    once, twice = (np.count_nonzero(np.diff(np.cos(along @ u) > 0)) for u in (v, 2 * v))
    choices_are(s, near(once / twice, 2, 0.1), near(twice / once, 2, 0.1), v @ (2 * v) == 0)


def fastfood__average(s):
    s.says(
        r"variance $2\gamma$", near(mean_cosines(s.X[:20], 2), gaussian(s.X[:1], s.X[:20], 2), 0.03)
    )
    s.says("= 0.61$", near(gaussian([[0]], [[0.5]], 2), 0.61, 0.005))
    cosines = np.cos(0.5 * np.array([1, -3, 0.4, 2]))
    for cosine in cosines:
        s.says(f"= {cosine:.2f}$", True)
    s.says("Their mean is 0.64", near(cosines[:3].mean(), 0.64, 0.005))
    s.says("two random waves", len(s.fitted.model.map.matrix) == 2)
    number_is(s, cosines.mean())


def fastfood__fourier(s):
    angles = s.X @ s.fitted.model.map.matrix.T
    features = (2 / 4) ** 0.5 * np.hstack([np.cos(angles), np.sin(angles)])
    s.says(r"by $\sqrt{2/m}$", near(s.fitted.space(0, 1).inner(s.X, s.X), features @ features.T))
    yield
    s.says("which separates the spirals", s.pinned.predict(s.X) == s.y)
    s.type("n_components", 16)
    s.is_not_enough()
    s.type("n_components", 200)
    s.says("With 200 features there is no error", s.errors == 0 and _kernel_error(s).std() < 0.1)
    far = np.linspace((-6, 5), (6, 5), 99)
    s.says("they leave islands", np.ptp(s.fitted.predict(far)) > np.ptp(s.pinned.predict(far)))


def fastfood__error(s):
    arrays = s.views["approximation"].finding.arrays
    features, (error, accuracy) = arrays["features"], arrays["measured"][0, :, :2].T
    slope = np.polyfit(np.log(features), np.log(error), 1)[0]
    s.says(r"1\,/\,\sqrt{m}", near(slope, -0.5, 0.06))
    s.says("$1/4 = 0.25$", near(error[features == 16], 0.25, 0.04))
    s.says("about 0.06", near(error[features == 256], 0.06, 0.01))
    s.says("It levels off early", np.ptp(accuracy[features >= 128]) < 0.03)
    s.says("By 4", near(2 ** (-1 / slope), 4, 0.6))
    number_is(s, 2**2)


def fastfood__nystrom(s):
    s.says("only 32 features", s.facts["n_components"] == 32)
    yield
    s.pick("map", "Fastfood")
    s.is_not_enough()
    s.pick("map", "Nyström")
    exact = abs(np.diag(_kernel_error(s))) < 1e-5
    s.says("the kernel comes out exact", exact.sum() >= 32 and near(_kernel_error(s)[exact], 0))
    landmarks = s.X[abs(np.diag(_kernel_error(s))).argsort()[:32]]
    phi = np.linalg.solve(sqrtm(gaussian(landmarks, landmarks, 2)), gaussian(landmarks, s.X, 2))
    (one,) = Nystroem(gamma=2, n_components=1).fit(s.X[:1]).transform(s.X).T
    s.says("exact for every $t$", near(one[0] * one, gaussian(s.X[:1], s.X, 2)))
    s.says(r"K_m^{-1/2}\, k_m(x)", near(s.fitted.space(0, 1).inner(s.X, s.X), phi.T @ phi))


def fastfood__hadamard(s):
    s.says("$d = 64$", s.X.shape[1] == 64 and 64**2 == 4096)
    s.says("(4, 2, 6, 2)", np.kron(np.eye(2), hadamard(2)) @ (3, 1, 4, 2) == (4, 2, 6, 2))
    s.says("(10, 4, −2, 0)", hadamard(4) @ (3, 1, 4, 2) == (10, 4, -2, 0))
    number_is(s, 64 * np.log2(64))


def fastfood__fastfood(s):
    yield
    accuracy = s.accuracy
    s.pick("map", "Fastfood")
    s.is_not_enough()
    s.train()
    s.says("both get over 97%", min(accuracy, s.accuracy) > 0.97)
    stored = sum(array.size for array in s.fitted.model.map.arrays().values())
    s.says("$4d = 256$ numbers in place of 4,096", stored / (512 / 2 / 64) == 256)


def fastfood__compare(s):
    arrays = s.views["approximation"].finding.arrays
    features, measured = arrays["features"], arrays["measured"]
    (fourier, nystrom, fastfood), memory = measured[..., 0], measured[:, features == 128, 3]
    s.says("about the same kernel error", near(np.log2(fastfood / fourier), 0, 1))
    s.says("needs the most memory", memory.argmax() == 1 and memory[1] > 4 * 128**2)
    s.says("Its curve ends early", np.isnan(nystrom) == (features > 0.75 * len(s.X)))
    powers = np.log10([nystrom, fourier])[:, features == 128].ravel()
    s.says("about 0.0001, against nearly 0.1", near(powers, (-4, -1), 0.2))
    choices_are(s, *(near(powers[0] - powers[1], power, 0.5) for power in (-1, -3, -6)))


def ckn__shift(s):
    s.says("= 2$", np.square(DOTS[1] - DOTS[2]).sum() == 2)
    alike = gaussian(DOTS[1:2], [DOTS[2], DOTS[3], np.zeros(4)], 1)[0]
    choices_are(s, *(alike == alike.max()))
    s.says("cannot even tell a small shift from a large one", alike[0] == alike[1])


def ckn__kernel(s):
    places = np.arange(4)
    nearness = np.array([1, 0.6, 0.1, 0])[abs(places[:, None] - places)]
    s.says(r"$0.6 \times 1 = 0.6$", DOTS[1] @ nearness @ DOTS[2] == 0.6)
    number_is(s, DOTS[1] @ nearness @ (0, 0, 1, 1))


def has_edge_maps(s, phrase):
    s.says(phrase, shapes(s)[0][0] == 12 and s.fitted.model.layers()[0].parameters == 0)


def edge_evenness(s, name):
    """The peak of a shape's weakest map, as a share of its strongest."""
    images = s.X[s.y == s.data.classes.index(name)]
    peaks = layer(s, 0, images).reshape(len(images), 12, -1).max(axis=2)
    return np.median(peaks.min(axis=1) / peaks.max(axis=1))


def ckn__edges(s):
    has_edge_maps(s, "This layer needs no learning")
    circle, square = edge_evenness(s, "circle"), edge_evenness(s, "square")
    s.says("a short arc in every map", circle > 0.6)
    s.says("skip others", square < 0.45)
    choices_are(s, circle > 0.6 > square, square > 0.6 > circle, near(circle, square, 0.1))


def ckn__match(s):
    norms, cosines, matches, scaled = _stages(s, 1)[:4]
    s.says("a vector of 108 numbers", s.fitted.model.layers()[1].filters[0].size == 108)
    s.says(r"Here $\delta = 0.5$", near(matches, np.exp((cosines - 1) / 0.5**2)))
    s.says(r"\|s\|\,\|t\|\ \kappa(u)", near(scaled, norms * matches))
    s.says("= 0.37$", near(np.exp((0.75 - 1) / 0.5**2), 0.37, 0.005))
    s.says("of a circle", s.data.classes[s.data.y[0]] == "circle")
    number_is(s, np.exp((0.5 - 1) / 0.5**2))


def uses_no_labels(s):
    return not s.app.experiment.model.is_supervised


def ckn__layer(s):
    norms, cosines = _stages(s, 1)[:2]
    maps, filters = layer(s, 0, s.X[:1]).reshape(12, 14, 14), s.fitted.model.layers()[1].filters
    patch = maps[:, 4:7, 4:7]
    s.says(
        "with the landmark as its filter",
        near(np.tensordot(filters, patch, 3), cosines[:, 5, 5] * norms[0, 5, 5]),
    )
    choices_are(s, not uses_no_labels(s), not uses_no_labels(s), uses_no_labels(s))


def ckn__filters(s):
    s.says("only four filters", shapes(s)[1] == (4, 4, 4) and s.accuracy < 0.75)
    s.says("= 64", s.facts["n_components"] == 64)
    yield
    s.type("filters", 128)
    s.train()
    s.says("128 filters do it, with 2,048", s.accuracy > 0.93 and s.facts["n_components"] == 2048)
    beats_pixels(s)


def ckn__pooling(s):
    s.says(r"$64 \times 7 \times 7$", shapes(s)[1] == (64, 7, 7))
    s.says("fewer than 200 images", len(s.X) < 200)
    yield
    accuracy, features = s.accuracy, s.facts["n_components"]
    s.type("grid", 2)
    s.train()
    s.says(
        "better with fewer features", s.accuracy > accuracy and s.facts["n_components"] < features
    )


def fried__lenet(s):
    first, second = (one.filters.shape for one in s.fitted.model.layers()[:4:2])
    s.says("500 weights", first == (20, 1, 5, 5))
    s.says("25,000 weights", second == (50, 20, 5, 5))
    s.says("100,000 weights", shapes(s)[-2:] == [(50, 2, 2), (500,)])
    s.says("130,500 weights", s.facts["n_parameters"] - (20 + 50 + 500 + 10) == 130_500)
    s.says("three quarters", near(100_000 / 130_500, 0.75, 0.02))
    number_is(s, 50 * (((28 - 4) // 2 - 4) // 2) ** 2 * 500)


def fried__weights(s):
    s.says("over 95%", s.accuracy > 0.95)
    s.says("131,080 parameters", s.facts["n_parameters"] == 130_500 + 20 + 50 + 500 + 10 == 131_080)
    yield
    accuracy, size = s.accuracy, s.facts["n_parameters"]
    s.type("units", 10)
    s.is_not_enough()
    s.train()
    s.says("= 2{,}000$", s.fitted.model.layers()[-1].parameters == 2000 + 10)
    s.says("Most of the parameters go", s.facts["n_parameters"] < size / 2)
    s.says("makes more errors", s.accuracy < accuracy - 0.03)


def mixes(s, phrase):
    _, before, after, *_ = _stages(s, 4)
    s.says(phrase, near(before.reshape(4, 256) @ hadamard(256) / 16, after.reshape(4, 256)))


def first_full_stage(s):
    """The first after the input in which the blocks' padding is no longer 0."""
    return 1 + [values.reshape(4, 256)[:, 200:].any() for values in _stages(s, 4)[1:]].index(True)


def fried__layer(s):
    mixes(s, "Four blocks of 256 make 1,024 neurons")
    *_, scaled, output = _stages(s, 4)
    s.says(r"\varphi = \max(0,", near(output, np.maximum(0, scaled)))
    s.says("the four gaps of zeros", first_full_stage(s) > 1)
    choices_are(s, *(first_full_stage(s) == stage for stage in (1, 2, 3, 5)))


def fried__count(s):
    last = s.fitted.model.layers()[-1]
    s.says("= 3{,}072$", (last.shape, last.parameters) == ((1024,), 3072))
    s.says("38,812 weights", s.facts["n_weights"] == 25_500 + 3072 + 10_240 == 38_812)
    s.says("130,500", s.facts["n_dense_weights"] == 25_500 + 200 * 500 + 5000)
    s.says("over 95%", s.accuracy > 0.95)
    yield
    s.type("units", 2048)
    s.train()
    s.says("There are 52,124", s.facts["n_weights"] == 25_500 + 13 * 2048 == 52_124)
    s.says("The other 10,240", s.facts["n_weights"] - 38_812 - 3072 == 10_240)


def fried__adaptive(s):
    s.says("This network is adaptive", s.app.experiment.model.fastfood == "adaptive")
    yield
    accuracy = s.accuracy
    s.pick("fastfood", "Fixed")
    s.is_not_enough()
    s.train()
    s.says("Hardly any", s.accuracy > accuracy - 0.015)


def fried__summary(s):
    s.says("less than a third of the weights", 38_812 < 130_500 / 3)
