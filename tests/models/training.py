"""Training a model to its end. This imports neither scikit-learn nor torch."""

import math

import numpy as np

from kvis.data.presets import Recipe
from kvis.data.scaling import Scaler
from kvis.models.contracts import Problem
from kvis.models.fitted import Fitted


def problem_of(X, y, seed=0):
    X, y = np.array(X, dtype=float), np.array(y, dtype=int)
    return Problem(X, y, np.arange(len(y)), tuple("ABCDEFGHIJKL"[: y.max() + 1]), seed)


def preset(name, count=200, seed=0):
    data = Recipe(name, count).generate()
    return problem_of(data.X, data.y, seed)


def finished(run):
    while not run.finished:
        run.advance(2**62, math.inf)
    return run


def trained(settings, problem, device="cpu"):
    return finished(settings.start(problem, device)).freeze()


def fitted(settings, X, y, scale="none", seed=0):
    scaler = Scaler.fit(scale, X)
    return Fitted(trained(settings, problem_of(scaler(X), y, seed)), scaler)


def accuracy(model, problem):
    return (model.decide(model.scores(problem.X))[0] == problem.y).mean()


def facts(model):
    return {fact.key: fact.value for fact in model.facts()}
