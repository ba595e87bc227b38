"""The lessons on the tangent kernel and on spectral bias."""

import numpy as np
from scipy.optimize import approx_fprime

from kvis.kernels.networks import Ntk
from tests.course.answers import choices_are, number_is
from tests.course.oracles import near
from tests.models.oracle import infinite_network


def kernel_error(s):
    own, limit = s.fitted.model.network(0, 1).tangent(s.X, s.X), Ntk(1, "erf")(s.X, s.X)
    return np.linalg.norm(own - limit) / np.linalg.norm(limit)


def _tiny_gradient(x):
    """Of f(x) = w·v·x by (w, v) at (2, 1), by differences."""
    return approx_fprime(np.array([2.0, 1.0]), lambda theta: theta.prod() * x)


def tangent__descent(s):
    model = s.app.experiment.model
    s.says("four neurons after 200 steps", (model.width, model.steps) == (4, 200) and s.has_ended)
    choices_are(s, *(near(_tiny_gradient(3), guess) for guess in ((2, 1), (3, 6), (6, 3))))


def tangent__gradient(s):
    s.says("= 15$", near(_tiny_gradient(1) @ _tiny_gradient(3), 15))
    stepped = (2, 1) + 0.01 * 0.2 * _tiny_gradient(3)
    number_is(s, stepped.prod() * 1 - 2)


def tangent__kernel(s):
    s.says("four random neurons", s.fitted.model.now.weights[0].shape == (4, 2))
    s.says("a matter of chance", kernel_error(s) > 0.2)
    yield
    s.type("width", 2048)
    s.says("chance averages out", kernel_error(s) < 0.1)


def tangent__fixed(s):
    gram = infinite_network(s.X, s.X, 1, "erf")[1]
    s.says("like the one in the picture", near(s.fitted.space(0, 1).inner(s.X, s.X), gram))
    theta, gradient, fs = np.zeros(2), np.ones(2), []  # a linear model, whose Θ is 2
    for _ in range(3):
        theta += 0.1 * (1 - theta @ gradient) * gradient
        fs.append(theta @ gradient)
    s.says("$f = 0.2$", near(fs[0], 0.2))
    s.says("$f = 0.36$", near(fs[1], 0.36))
    number_is(s, fs[2])


def tangent__race(s):
    s.says("2,048 neurons", len(s.fitted.model.now.biases[0]) == 2048)
    s.says("$f$ starts at 0", not s.f(s.X).any())
    yield
    s.train()
    race, gram, y = s.fitted.model.race, Ntk(1, "erf")(s.X, s.X), 2.0 * s.y - 1
    left = np.linalg.matrix_power(np.eye(len(y)) - race.rates[-1] * gram / len(y), 1000) @ y
    s.says(r"(I - \eta\, K / n)^{\tau}\ y", near(y - s.f(s.X), left, 0.1))
    s.says("They stay together all the way", race.gaps < 0.05)
    s.says("one term for each point", near(gram @ race.c[:, 0], y - left, 0.01))


def tangent__width(s):
    s.says("With only 16 neurons the prediction fails", s.facts["kernel_gap"] > 0.1)
    s.says("its weights move far", s.facts["weight_change"] > 0.3)
    yield
    s.type("width", 64)
    s.is_not_enough()
    s.type("width", 2048)
    s.says("the lines hardly move", s.facts["weight_change"] < 0.15)


def lines_of(network):
    """Each as a unit vector of its weights and its bias."""
    lines = np.column_stack([network.weights[0], network.biases[0]])
    return lines / np.linalg.norm(lines, axis=1, keepdims=True)


def tangent__lazy(s):
    s.says("moved by 0.14%", near(s.facts["weight_change"], 0.0014, 5e-5) and s.errors <= 2)
    gap = s.facts["kernel_gap"]
    s.type("laziness", 10)
    s.says("we expect 1.4%", near(s.facts["weight_change"], 0.014, 0.001))
    yield
    s.type("laziness", 1)
    s.is_not_enough()
    s.type("laziness", 0.01)
    before, after = map(lines_of, (s.fitted.model.start, s.fitted.model.now))
    s.says("they swing away", np.median((before * after).sum(axis=1)) < np.cos(np.radians(15)))
    few, many = ((lines @ lines.T > np.cos(np.radians(2))).sum() - 256 for lines in (before, after))
    s.says("many fall together into bundles", many > 10 * few)
    s.says("the kernel no longer predicts it", s.facts["kernel_gap"] > 3 * gap)


def spectral_bias__trend(s):
    def rise(reach):
        return np.diff(s.fitted.predict(np.array([[-reach], [reach]])))

    s.says("from about $-0.8$ to 0.8", near(s.y, 0.8 * np.sign(s.X[:, 0]), 0.2))
    s.says("It already has the trend", rise(1.5) > 1.5)
    s.says("no sign of the jump", rise(0.1) < 0.2)
    yield
    s.type("steps", 200)
    s.is_not_enough()
    s.type("steps", 1000)


def spectral_bias__parts(s):
    step = np.eye(2) - np.array([[1, 0.8], [0.8, 1]]) / 2
    s.says("$1 - 0.9 = 0.1$", near(step @ (1, 1), (0.1, 0.1)))
    s.says("$1 - 0.1 = 0.9$", near(step @ (1, -1), (0.9, -0.9)))
    s.says("1% of the shared error", near(step @ step @ (1, 1), 0.01))
    number_is(s, 100 * (step @ step @ (1, -1))[0])


def spectral_bias__order(s):
    yield
    s.train()
    race = s.fitted.model.race
    formula = (1 - race.rates[-1] * race.values) ** race.steps[:, None]
    s.says("The dashed curves are the prediction", near(race.predicted, formula, 0.01))
    turns = (np.diff(np.sign(race.vectors[race.points[:, 0].argsort()]), axis=0) != 0).sum(axis=0)
    drained = race.measured[np.searchsorted(race.steps, 200)]
    s.says("The smooth shapes", turns[0] < turns[-1] and drained[0] < 0.1 and drained[-1] > 0.7)


def spectral_bias__halving(s):
    race, X = s.fitted.model.race, s.X
    values, rate = (
        np.linalg.eigvalsh(infinite_network(X, X, 1, "relu")[1])[::-1] / len(X),
        race.rates[-1],
    )
    halvings = np.log(0.5) / np.log1p(-rate * values[3:20])
    shown = dict(zip(race.ranks + 1, race.halving_steps, strict=True))
    s.says(r"$\eta = 0.17$", near(rate, 0.17, 0.005))
    s.says(r"0.7\ n\,/\,(\eta\,\mu)", near(halvings * rate * values[3:20], 0.7, 0.01))
    s.says("= 0.026$", near(values[3], 0.026, 5e-4))
    s.says("the exact figure, 155", near([shown[4], halvings[0]], 155, 0.5))
    s.says("= 0.0052$", near(values[5], 0.0052, 5e-5))
    s.says("about 800 steps", near(shown[6], 800, 50))
    s.says("The exact figure is 770", near([shown[6], halvings[2]], 770, 0.5))
    s.says("no. 20 needs over 10,000", min(shown[20], halvings[-1]) > 10_000)
    number_is(s, np.log(1 / 8) / np.log1p(-rate * values[3]))


def spectral_bias__slow(s):
    s.says("has not yet learned those", s.errors > 0.2 * len(s.X))
    yield
    s.type("layers", 4)
    one, four = (np.linalg.eigvalsh(Ntk(layers)(s.X, s.X))[::-1] for layers in (1, 4))
    s.says("Four layers do it", s.errors <= 0.1 * len(s.X))
    s.says("Its eigenvalues fall more slowly", four[10:] / four[0] > one[10:] / one[0])


def spectral_bias__stopping(s):
    def errors():
        parts = (s.X, s.y), s.held_out
        return [np.sqrt(np.square(s.fitted.predict(X) - y).mean()) for X, y in parts]

    late = errors()
    yield
    s.type("steps", 1)
    s.is_not_enough()
    s.type("steps", 100)
    early = errors()
    s.says("has begun to fit the noise", late[0] < early[0] and late[1] > early[1])
    model, y = s.fitted.model, s.y - s.y.mean()
    gram, f = model.network().tangent(s.X, s.X), s.fitted.predict(s.X) - s.y.mean()
    penalty = len(s.X) / (model.race.rates[-1] * 100)
    less, that, more = (
        np.std(f - gram @ np.linalg.solve(gram + times * penalty * np.eye(len(y)), y))
        for times in (0.1, 1, 10)
    )
    s.says("Ridge gives much the same curve", that < min(less, more, y.std() / 4))
