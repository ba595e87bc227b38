"""The lesson on why finite networks win."""

import numpy as np
from scipy.spatial.distance import mahalanobis
from sklearn.svm import SVC

from kvis.kernels import Nngp, Ntk
from kvis.lessons.course import contents
from tests.course.answers import choices_are, number_is
from tests.course.oracles import near


def gaps(s):
    network, X = s.fitted.model.network(0, 1), s.X
    pairs = (network.tangent, Ntk(1, "erf")), (network.conjugate, Nngp(1, "erf"))
    return np.array([np.linalg.norm(a(X, X) - b(X, X)) / np.linalg.norm(b(X, X)) for a, b in pairs])


def ends(s):
    """The untrained network and the one on show."""
    return s.app.engine.snapshot.frames[0].fitted, s.fitted


def kernel_change(s, kernel="tangent"):
    """How far the kernel has moved, and what its alignment has gained."""
    start, now = (getattr(fitted.model.network(0, 1), kernel)(s.X, s.X) for fitted in ends(s))
    H, y = np.eye(len(s.y)) - 1 / len(s.y), s.y - s.y.mean()
    first, last = (y @ K @ y / np.linalg.norm(H @ K @ H) / (y @ y) for K in (start, now))
    return np.linalg.norm(now - start) / np.linalg.norm(start), last - first


def turns(s):
    """Of each first-layer unit's line, in degrees."""
    model = s.fitted.model
    start, now = (network.weights[0] @ (1, 1j) for network in (model.start, model.now))
    return np.abs(np.angle(now / start, deg=True))


def svms(s):
    """scikit-learn's held-out errors and support vectors, which the window must show too."""
    (X, y), errors, counts = s.held_out, [], []
    for fitted in ends(s):
        own, new = (fitted.model.features(fitted.scaler(part)).astype(float) for part in (s.X, X))
        size = np.sqrt(np.square(own).sum(axis=1).mean() + 1)
        machine = SVC(kernel="linear", C=10).fit(own / size, s.y)
        errors.append(100 * (1 - machine.score(new / size, y)))
        counts.append(len(machine.support_))
    texts = s.views["before-after"].picture.texts
    assert near([float(text[:-1]) for text in texts[0]], errors, 0.6)
    assert np.allclose([int(text) for text in texts[1]], counts, rtol=0.02, atol=1)
    return np.array(errors), np.array(counts)


def finite__own(s):
    s.says("With 16 neurons", s.app.experiment.model.width == 16)
    s.says("the solid lines miss", gaps(s) > 0.1)
    yield
    s.type("width", 2048)
    s.says("Both fall under 5%", gaps(s) < 0.05)


def finite__alignment(s):
    gain = kernel_change(s)[1]
    choices_are(s, gain > 0.01, gain < -0.01, abs(gain) < 0.001)


def finite__rich(s):
    s.says("a laziness of 100", s.fitted.model.laziness == 100)
    s.says("stays where it was drawn", np.median(turns(s)) < 0.5)
    s.says("moves by under 1%", kernel_change(s)[0] < 0.01)
    yield
    s.type("laziness", 0.01)
    moved, gain = kernel_change(s)
    s.says("The lines swing round", np.median(turns(s)) > 10)
    before, after = (
        np.median(abs(network.biases[0]) / np.linalg.norm(network.weights[0], axis=1))
        for network in (s.fitted.model.start, s.fitted.model.now)
    )
    s.says("gather near the centre", after < before / 2)
    s.says("many times its own size", moved > 5)
    s.says("its alignment with the labels rises", gain > 0.03)
    s.says("does not gain here", kernel_change(s, "conjugate")[1] < 0)


def finite__after(s):
    s.says("two layers of 16 neurons", s.app.experiment.model.hidden == (16, 16))
    errors, counts = svms(s)
    s.says("they are the same", errors[0] == errors[1] and counts[0] == counts[1])
    s.says("over a quarter of the held-out points", errors > 25)
    s.says("over 100 points", counts > 100)
    yield
    s.train()
    errors, counts = svms(s)
    s.says("under 3% wrong, with fewer than 20", errors[1] < 3 and counts[1] < 20)


def finite__images(s):
    lessons = {entry.name: entry for entry in contents()}
    for entry in lessons["ckn"], lessons["fried"]:
        s.says(f"Lesson {entry.number}, *{entry.title}*", True)
    (before, after), _ = svms(s)
    choices_are(s, before < 10, after < before / 10, False)
    s.says("most of the images wrong", before > 50)
    s.says("trained ones under 3%", after < 3)


def finite__distance(s):
    s.says("treats all directions alike", near(s.fitted.model.learned_metric(), np.eye(2)))
    number_is(s, 1 / mahalanobis((0, 0), (0, 1), np.diag([1, 0.01])))


def finite__metric(s):
    s.says("starts with the identity", near(s.fitted.model.learned_metric(), np.eye(2)))
    error = 1 - s.accuracy
    yield
    s.type("rounds", 5)
    least = np.linalg.eigh(s.fitted.model.learned_metric())[1][:, 0]
    s.says("Along the stripes", abs(least @ (0.6, 0.8)) < 0.06)
    s.says("falls by more than a third", 1 - s.accuracy < 2 / 3 * error)


def finite__learned(s):
    M, across, along = s.fitted.model.learned_metric(), np.array([0.6, 0.8]), np.array([0.8, -0.6])
    written = np.array([[0.52, 0.72], [0.72, 1]])
    s.says(r"0.52 & 0.72 \\ 0.72 & 1", near(M, written, 0.005))
    s.says("straight across the stripes", (np.sin(2 * np.pi * s.X @ across / 1.5) > 0) == s.y)
    s.says(r"(0.89,\ 1.23)", near(written @ across, (0.89, 1.23), 0.005))
    s.says("about 1.5", near(across @ M @ across, 1.5, 0.03))
    s.says(r"({-0.02},\ {-0.02})", near(written @ along, -0.02, 0.005))
    number_is(s, along @ M @ along)
