"""Small experiments, and ways to wait for their results."""

import time

from kvis.data.dataset import Dataset
from kvis.data.presets import Recipe
from kvis.kernels import KERNELS, Polynomial
from kvis.lab.experiment import Experiment, Preparation
from kvis.lab.training import FOREVER, Training
from kvis.models.nets.settings import MlpSettings
from kvis.models.svm.settings import SvmSettings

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
