"""each model's defaults on small folders of CIFAR-10 photographs, in about ten minutes"""

import os
import sys
from functools import cache
from pathlib import Path
from statistics import mean
from time import perf_counter

import numpy as np

from kvis.core.steps import finish
from kvis.data.images.imageset import ImageSet
from kvis.data.images.reading import read_images
from kvis.engine.experiment import Experiment, Preparation
from kvis.engine.training import Training, evaluate
from kvis.models import MODELS
from tests.benchmarks.report import print_table, print_targets

FOLDER = Path(os.environ.get("KVIS_TEST_DATA", "$KVIS_TEST_DATA"), "cifar10_jpeg_sample")
# The classes of each set, and the number of training images in each class. The sample's test
# folder has 50 of each class. Defaults are tuned on "tuning" alone, whose classes are in no other.
SETS = {
    "tuning": (("deer", "frog", "horse", "truck"), 100),
    "first": (("airplane", "automobile", "bird", "cat"), 100),
    "second": (("bird", "cat", "dog", "ship"), 100),
    "third": (("airplane", "automobile", "dog", "ship"), 100),
    "pets": (("cat", "dog"), 20),
}
REPORTED = "first", "second", "third"
NAMES = "svm", "cnn", "fried", "ckn"
LEADS = {"cnn": 5, "ckn": 10}  # over the SVM on pixels, in points
MOST_SECONDS = 90


@cache
def _sample():
    return finish(read_images([FOLDER])).dataset


def experiment_of(set_name, model_name, seed=0):
    """With the settings that `kvis fit FOLDER --model NAME` starts from."""
    (classes, count), data = SETS[set_name], _sample()
    labels, is_test = [data.classes.index(name) for name in classes], data.held_out(0)

    def part(among, most):
        rows = np.concatenate([np.flatnonzero(among & (data.y == k))[:most] for k in labels])
        y = np.searchsorted(labels, data.y[rows])
        return ImageSet.of_batch(data.batch(rows), y, classes, data.framing, set_name)

    kind = next(kind for kind in MODELS if kind.name == model_name)
    chosen = part(~is_test, count).with_test_set(part(is_test, None))
    experiment = Experiment(chosen, kind(), Preparation(seed=seed))
    if "gamma" in kind.every_declaration():
        return experiment
    return experiment.with_model(experiment.suited(kind()))


def measure(experiment, device="auto"):
    """The accuracies on the training and the test images, in percent, and the training's time."""
    started, training = perf_counter(), Training(experiment, device)
    finish(training.to_the_end(recording=False))
    seconds = perf_counter() - started
    return *(100 * score.metric for score in evaluate(experiment, training.freeze())), seconds


def run():
    if not FOLDER.is_dir():
        print(f"The sample of CIFAR-10 is not in {FOLDER}.")
        return False
    rows, tests, slowest, fitted = [], {}, {}, {}
    for name in NAMES:
        found = [measure(experiment_of(each, name)) for each in REPORTED]
        fitted[name], pets, _ = measure(experiment_of("pets", name))
        tests[name], slowest[name] = mean(f[1] for f in found), max(f[2] for f in found)
        shares = *(f[1] for f in found), tests[name], fitted[name], pets
        rows.append([name, *(f"{share:.1f}%" for share in shares), f"{slowest[name]:.0f} s"])
        print(*rows[-1], file=sys.stderr, flush=True)
    sets = (", ".join(SETS[each][0]) for each in REPORTED)
    print_table(["Model", *sets, "Mean", "40 pets: training", "test", "Longest training"], rows)
    targets = {"cnn fits 40 cats and dogs": fitted["cnn"] >= 95}
    for name, lead in LEADS.items():
        targets[f"{name} leads svm by {lead} points"] = tests[name] - tests["svm"] >= lead
        targets[f"{name} trains within {MOST_SECONDS} s"] = slowest[name] <= MOST_SECONDS
    return print_targets(targets)


def on_device(device):
    if not FOLDER.is_dir():
        print(f"Skipped: the sample of CIFAR-10 is not in {FOLDER}.")
        return
    rows = []
    for name in NAMES:
        _, test, seconds = measure(experiment_of("first", name), device)
        rows.append([name, f"{test:.1f}%", f"{seconds:.1f} s"])
    print_table(["Model", "Test accuracy", f"Training on {device}"], rows)


def one(model_name, set_name, *changes):
    """`python -m tests.benchmarks.photographs MODEL SET [seed=N] [KEY=VALUE ...]`."""
    texts = dict(change.split("=", 1) for change in changes)
    experiment = experiment_of(set_name, model_name, int(texts.pop("seed", 0)))
    training, test, seconds = measure(experiment.with_model(experiment.model.with_texts(texts)[0]))
    title = " ".join([model_name, set_name, *changes])
    print(f"{title}: training {training:.1f}%, test {test:.1f}%, {seconds:.0f} s")


if __name__ == "__main__":
    one(*sys.argv[1:])
