"""Small experiments, and ways to wait for their results."""

import time
from dataclasses import replace

import numpy as np

from kvis.core.steps import finish
from kvis.data.dataset import Dataset
from kvis.data.presets import Recipe
from kvis.data.schema import Input, Schema
from kvis.engine.experiment import Experiment, Preparation
from kvis.engine.training import FOREVER, Training
from kvis.kernels import KERNELS, Polynomial
from kvis.models.dqn.settings import DqnSettings
from kvis.models.nets.settings import MlpSettings
from kvis.models.svm.settings import SvmSettings
from kvis.project import Project

TIMEOUT = 120  # seconds; it only turns a hang into a failure
SVM = SvmSettings.for_drawing()
MLP = MlpSettings(hidden=(8,), epochs=12, learning_rate=0.05)
EVERY_MODEL = {kernel.name: SvmSettings(kernel.for_drawing()) for kernel in KERNELS} | {"mlp": MLP}


def preset(model=SVM, name="moons", count=60, **preparation):
    return Experiment(Recipe(name, count).generate(), model, Preparation(**preparation))


def drawn(X, y, model=SVM, classes=("A", "B")):
    return Experiment(Dataset.of(X, y, classes), model)


def badly_scaled(**settings):
    model = SvmSettings(Polynomial(gamma=0.5, degree=2), **settings)
    return drawn([(1, 99999), (2, 99999)], [0, 1], model)


def endless():
    """A fit that would take days."""
    data = Recipe(count=300, noise=3).generate()
    model = SvmSettings(Polynomial(gamma=1.0), C=1e9, tol=1e-12, max_iter=10**12)
    return Experiment(data, model)


def trained(experiment):
    training = Training(experiment)
    training.advance(FOREVER, time.perf_counter() + TIMEOUT)
    assert training.run.finished
    return training


def drive(machine, until=lambda result: False):
    """Let a Player or a Studio work until it rests, and return all that it gave."""
    results, deadline = [], time.monotonic() + TIMEOUT
    while (wait := machine.wait) is not None:
        assert time.monotonic() < deadline, "it never came to rest"
        time.sleep(wait)
        if result := machine.work():
            results.append(result)
            if until(result):
                break
    return results


def wait_for(condition):
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)
    return result


def solved(experiment):
    """With its model, as a project holds it."""
    return finish(Project(experiment).with_model()).experiment


def game(name="catch", **settings):
    """With a network that trains in a moment, and learns little."""
    model = DqnSettings(**{"steps": 1000, "games": 16, "filters": 3, "units": 8} | settings)
    return replace(Experiment.opening().with_game(name), model=model)


def survey(model=SVM, classes=("no", "yes"), count=40, seed=0, **preparation):
    """A table with columns of very different sizes, a text column and some blanks."""
    random = np.random.default_rng(seed)
    y = np.arange(count) % len(classes)
    sizes = random.normal(y[:, None], 0.8, (count, 2)) * (10, 9000) + (40, 50_000)
    X = np.hstack([sizes.round(1), np.eye(2)[random.integers(2, size=count)]])
    inputs = Input("age"), Input("pay"), Input("town", ("Bath", "Köln"))
    columns = "age", "pay", "town", "answer"
    schema = Schema(inputs, "answer", fill_blanks=True, named=True, file_columns=columns)
    data = Dataset.of(X, y, classes, schema.features, source="survey.csv", equal_axes=False)
    blanks = np.zeros(X.shape, dtype=bool)
    blanks[3, 0] = blanks[4, 2:] = True
    data = replace(data, schema=schema, blanks=blanks)
    return Experiment(data, model, Preparation(**{"scale": "standard"} | preparation))
