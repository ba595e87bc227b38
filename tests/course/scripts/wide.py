"""The lessons on the tangent kernel and on spectral bias."""

import numpy as np

from kvis.kernels.networks import Ntk
from tests.course.oracles import near


def kernel_error(s):
    own, limit = s.fitted.model.network(0, 1).tangent(s.X, s.X), Ntk(1, "erf")(s.X, s.X)
    return np.linalg.norm(own - limit) / np.linalg.norm(limit)


def tangent__kernel(s):
    s.says("four random units", s.fitted.model.now.weights[0].shape == (4, 2))
    s.says("a matter of chance", kernel_error(s) > 0.2)
    yield
    s.type("width", 2048)
    s.says("chance averages out", kernel_error(s) < 0.1)


def tangent__race(s):
    s.says("2,048 units", len(s.fitted.model.now.biases[0]) == 2048)
    s.says("less its value at the start", not s.f(s.X).any())
    yield
    s.train()
    race, gram, y = s.fitted.model.race, Ntk(1, "erf")(s.X, s.X), 2.0 * s.y - 1
    left = np.linalg.matrix_power(np.eye(len(y)) - race.rates[-1] * gram / len(y), 1000) @ y
    s.says(r"y - F_t = (I - \eta\,\Theta / n)^t\, y", near(y - s.f(s.X), left, 0.1))
    s.says("They stay together all the way", race.gaps < 0.05)
    s.says("one for each point", near(gram @ race.c[:, 0], y - left, 0.01))


def tangent__width(s):
    s.says("With 16 units the prediction fails", s.facts["kernel_gap"] > 0.1)
    s.says("changes as the weights move", s.facts["weight_change"] > 0.3)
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
    s.says("a tiny change of the weights", s.facts["weight_change"] < 0.005 and s.errors <= 2)
    gap = s.facts["kernel_gap"]
    yield
    s.type("laziness", 1)
    s.is_not_enough()
    s.type("laziness", 0.01)
    before, after = map(lines_of, (s.fitted.model.start, s.fitted.model.now))
    s.says("They swing away", np.median((before * after).sum(axis=1)) < np.cos(np.radians(15)))
    few, many = ((lines @ lines.T > np.cos(np.radians(2))).sum() - 256 for lines in (before, after))
    s.says("many fall together into bundles", many > 10 * few)
    s.says("the kernel no longer predicts it", s.facts["kernel_gap"] > 3 * gap)


def spectral_bias__order(s):
    yield
    s.train()
    race = s.fitted.model.race
    formula = (1 - race.rates[-1] * race.values) ** race.steps[:, None]
    s.says("The dashed curves are this formula", near(race.predicted, formula, 0.01))
    turns = (np.diff(np.sign(race.vectors[race.points[:, 0].argsort()]), axis=0) != 0).sum(axis=0)
    drained = race.measured[np.searchsorted(race.steps, 200)]
    s.says("The smooth ones", turns[0] < turns[-1] and drained[0] < 0.1 and drained[-1] > 0.7)


def spectral_bias__slow(s):
    race = s.fitted.model.race
    rule = 0.7 / (race.rates[-1] * race.values[-1])
    s.says(r"about $0.7\, n / \eta \lambda$", near(race.halving_steps[-1] / rule, 1, 0.05))
    s.says("much of them is still to learn", s.errors > 0.2 * len(s.X))
    yield
    s.type("layers", 4)
    one, four = (np.linalg.eigvalsh(Ntk(layers)(s.X, s.X))[::-1] for layers in (1, 4))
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
    s.says("does much the same with that penalty", that < min(less, more, y.std() / 4))
