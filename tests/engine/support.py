"""Small experiments, and ways to wait for their results."""

import time
from dataclasses import replace

import numpy as np

from kvis.core.steps import finish
from kvis.data.dataset import Dataset
from kvis.data.presets import Recipe
from kvis.data.schema import Input, Schema
from kvis.engine.experiment import Experiment, Preparation
from kvis.engine.messages import Command, Painted, Request
from kvis.engine.training import FOREVER, Training
from kvis.engine.worker import Worker
from kvis.kernels import KERNELS, Polynomial
from kvis.models.dqn.settings import DqnSettings
from kvis.models.nets.model import MlpSettings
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


class SkippingClock:
    """Runs with the real clock, but a test jumps over the waits."""

    def __init__(self):
        self.skipped = 0.0

    def __call__(self):
        return time.perf_counter() + self.skipped


class InlineWorker(Worker):
    """No thread: the test gives it its turns, and it never waits."""

    def __init__(self, notify):
        self.clock = SkippingClock()
        super().__init__(notify, self.clock)

    def start(self):
        pass

    def pump(self):
        """One task. False if there is none."""
        wait = self.turn()
        if wait:
            self.clock.skipped += max(wait, 0.1)  # a long jump spares most pictures of a training
        return wait is not None


class Session:
    """Works an engine as the window does, and keeps all that it publishes."""

    def __init__(self, experiment, plots=(), *commands):
        self.plots, self.snapshots = plots, []
        self.worker = InlineWorker(lambda: self.snapshots.append(self.worker.state.latest))
        self.first = self.edit(experiment, *commands)

    @property
    def trainer(self):
        return self.worker.state.engine.trainer

    @property
    def last(self):
        return self.worker.state.latest

    def edit(self, experiment, *commands, **until):
        self.experiment = experiment
        return self.do(Request(experiment, self.plots), *commands, **until)

    def do(self, *messages, until=lambda snapshot: False):
        """Works until it rests, or until the condition holds. A word stands for its command."""
        self.snapshots.clear()
        self.worker.send(*(Command(m) if isinstance(m, str) else m for m in messages))
        deadline = time.monotonic() + TIMEOUT
        while self.worker.pump() and not (self.snapshots and until(self.last)):
            assert time.monotonic() < deadline, "it never came to rest"
            self.worker.send(*(Painted(name, 0.0) for name in self.plots))
        return self.last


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
