"""The lesson on random networks."""

import numpy as np
from scipy import stats

from tests.course.answers import number_is
from tests.course.oracles import near
from tests.models.oracle import infinite_network


def _draws(s):
    return s.views["random-networks"].picture.draws


def _gap(s, width):
    return next(each.gap for each in _draws(s).histograms if each.width == width)


def _networks(xs, width, count=4000):
    """(count, len(xs)), by the lesson's formula."""
    random = np.random.default_rng(0)
    v, c, w = (random.normal(0, size**0.5, (count, 1, width)) for size in (2, 0.1, 2 / width))
    hidden = np.maximum(0, v * xs[:, None] - c)
    return (w * hidden).sum(axis=2) - random.normal(0, 0.1**0.5, (count, 1))


def random_network__one(s):
    draws = _draws(s)
    s.says("eight such networks", len(draws.networks) == 8)
    s.says("one side of a kink", (abs(np.diff(draws.networks, 2)) > 1e-9).sum(axis=1) <= 2)
    number_is(s, -3 * max(0, 2 * 1 - 1) - 0.5)


def random_network__wide(s):
    draws = _draws(s)
    f = _networks(np.array([draws.probe]), 1)[:, 0] / np.interp(
        draws.probe, draws.xs, draws.deviation
    )
    s.says("in 4,000 networks", near(_gap(s, 1), stats.kstest(f, "norm")[0], 0.03))
    s.says("At width 1 they are far apart", _gap(s, 1) > 0.15)
    yield
    view = s.views["random-networks"]
    s.click_in(view.name, view.spots[-2].box)
    assert (_draws(s).width, view.slider.value()) == (64, 6)
    s.is_not_enough()
    s.slide_to_the_end(view.slider)
    s.says("Hardly", _gap(s, 4096) < 0.03)
    mixture = _networks(np.array([-1, 0.5, 2]), 256) @ (1, -2, 1)
    s.says(
        "any weighted sum of values", stats.kstest(mixture / mixture.std(), "norm").pvalue > 1e-3
    )


def random_network__kernel(s):
    xs, draws = np.array([-1, 0.5, 2]), _draws(s)
    f = _networks(xs, 256)
    K = s.fitted.space().inner(xs[:, None], xs[:, None])
    standard_errors = np.sqrt((np.outer(K.diagonal(), K.diagonal()) + K**2) / len(f))
    s.says("over all draws of the weights", abs(f.T @ f / len(f) - K) < 4 * standard_errors)
    s.says("fan out away from 0", np.diff(draws.deviation) * draws.xs[1:] >= -1e-12)
    yield
    s.pick("activation", "erf")
    for curves in _draws(s).networks, _draws(s).samples:
        slopes = abs(np.diff(curves))
        s.says("level off on both sides", slopes[:, [0, -1]].mean() < slopes[:, 150].mean() / 10)


def random_network__variance(s):
    draws, xs = _draws(s), np.array([2, 1])
    variances = infinite_network(xs[:, None], xs[:, None], 1, "relu")[0].diagonal()
    assert near(_networks(xs, 256).var(axis=0) / variances, 1, 0.1)
    s.says("= 8.2$", near(variances[0], 8.2))
    bands = np.interp(xs, draws.xs, draws.mean + 2 * draws.deviation)
    s.says(r"end at $\pm 5.7$", near(bands[0], 5.7, 0.05) and near(draws.mean, 0))
    s.says(r"near $\pm 3$", near(bands[1], 3, 0.05))
    number_is(s, variances[1])


def random_network__deep(s):
    before = _gap(s, 16)
    s.says("the gap is under 4%", before < 0.04)
    yield
    s.type("layers", 8)
    X = _draws(s).xs[::30, None]
    K = infinite_network(X, X, 8, "relu")[0]
    s.says("one formula applied again and again", near(s.fitted.space().inner(X, X), K))
    s.says("more than doubled", _gap(s, 16) > 2 * before)
    s.says("Width 256 brings it back under 4%", _gap(s, 256) < 0.04)


def random_network__posterior(s):
    def is_the_posterior(amplitude):
        K = amplitude * infinite_network(s.X, s.X, 1, "relu")[0]
        c = np.linalg.solve(K + 0.03 * np.eye(len(K)), s.y - s.y.mean())
        return near(s.fitted.predict(s.X), K @ c + s.y.mean())

    s.says("one linear system gives it exactly", is_the_posterior(0.1))
    s.says("can hardly bend", (s.y - s.fitted.predict(s.X)).std() > 0.6 * s.y.std())
    yield
    s.type("amplitude", 1)
    s.is_not_enough()
    s.type("amplitude", 100)
    s.says("fits the sine", is_the_posterior(100))
    s.says("a sum of 20 kernel terms", len(s.fitted.model.expansion().c) == len(s.X) == 20)
