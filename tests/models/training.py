"""Training a model to its end. This imports neither scikit-learn nor torch."""

import math

import numpy as np

from kvis.data.images.batch import ImageBatch
from kvis.data.presets import Recipe
from kvis.data.scaling import Scaler
from kvis.models.contracts import Problem
from kvis.models.fitted import Fitted


def problem_of(X, y, seed=0):
    X, y = np.array(X, dtype=float), np.array(y, dtype=int)
    return Problem(X, y, np.arange(len(y)), tuple("ABCDEFGHIJKL"[: y.max() + 1]), seed)


def image_problem(pixels, y, seed=0):
    """From 8-bit pixels of shape (n, channels, rows, columns)."""
    batch, y = ImageBatch.of(np.asarray(pixels, np.uint8)), np.asarray(y, int)
    classes = tuple(map(str, range(y.max() + 1)))
    return Problem(batch.pixels / np.float32(255), y, np.arange(len(y)), classes, seed, batch)


def stripes(shape=(1, 12, 12), count=48, seed=0):
    """Noisy images with a level line, an upright line or neither, at random places."""
    random = np.random.default_rng(0)
    pixels, y = random.integers(0, 60, (count, *shape)), np.arange(count) % 3
    for image, label in zip(pixels, y, strict=True):
        if label:
            lines = image if label == 1 else image.swapaxes(1, 2)
            lines[:, random.integers(lines.shape[1])] = 255
    return image_problem(pixels, y, seed)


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


def values_problem(X, z, seed=0):
    X, z = np.array(X, dtype=float).reshape(len(z), -1), np.array(z, dtype=float)
    return Problem(X, z, np.arange(len(z)), ("points",), seed, task="regress")


def novelty_problem(X):
    return Problem(X, np.zeros(len(X), int), np.arange(len(X)), ("points",), task="novelty")


def scripted(settings, problem, steps=0, threshold=0.0):
    """The `predict` that the model's script trains."""
    code, names = settings.code(problem, steps), {"np": np}
    code = code.at_threshold(threshold, *np.unique(problem.y).tolist()) if threshold else code
    body = "".join(f"    {line}\n" for line in code.body.splitlines())
    exec("\n".join([*code.imports, "def train(X, y):", body]), names)
    return names["train"](problem.X, problem.y)
