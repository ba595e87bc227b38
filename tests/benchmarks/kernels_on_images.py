"""the kernel machines on MNIST, Fashion-MNIST and a sample of CIFAR-10; takes about 15 minutes"""

import multiprocessing
import os
import resource
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter, process_time

import numpy as np

from kvis.core.steps import finish
from kvis.data.images.reading import read_images
from kvis.engine.experiment import Experiment, Preparation
from kvis.engine.training import FOREVER, Training
from kvis.models.ckn.settings import CknSettings
from kvis.models.pretrained.model import PretrainedSettings
from kvis.models.svm.settings import SvmSettings
from tests.benchmarks.intelex import accelerated_svc
from tests.benchmarks.report import print_table, print_targets, timed

DATA = Path(os.environ.get("KVIS_TEST_DATA", "$KVIS_TEST_DATA"))
FOLDERS = {
    "MNIST": DATA / "mnist",
    "Fashion-MNIST": Path("/usr/share/datasets/fashion-mnist"),  # Debian's dataset-fashion-mnist
    "CIFAR-10 sample": DATA / "cifar10_jpeg_sample",
}
MOST_BYTES = 4e9
TIMES_FASTER = {"SVC": 10, "intelex": 1}
PEERS_CACHE = 1000  # megabytes: more than the whole Gram matrix
HEADER = ["Device", "Fit", "Predict", "CPU time", "Longest step", "Peak memory"]


@dataclass(frozen=True)
class Row:
    data: str
    count: int | None  # of the first training images, or all
    settings: object
    most_error: float | None = None  # in percent; without one, the targets are the peers


ROWS = {
    "ckn": Row("MNIST", 1000, CknSettings(), 2.8),
    "ckn-full": Row("MNIST", None, CknSettings().with_value("preset", "full"), 0.6),
    "ckn-best": Row("MNIST", None, CknSettings().with_value("preset", "best"), 0.39),
    "svm": Row("Fashion-MNIST", 10_000, SvmSettings(C=10)),
    "pretrained": Row("CIFAR-10 sample", None, PretrainedSettings(), 15),
}


@dataclass(frozen=True)
class Outcome:
    error: float  # in percent
    device: str
    fit: float
    predict: float
    cpu_seconds: float
    longest_step: float  # how long Stop could have to wait
    peak_bytes: int

    @property
    def cells(self):
        times = (f"{seconds:.1f} s" for seconds in (self.fit, self.predict, self.cpu_seconds))
        last = f"{self.longest_step:.2f} s", f"{self.peak_bytes / 1e9:.2f} GB"
        return [f"{self.error:.2f}%", self.device, *times, *last]


def experiment_of(row, settings, validating=False, seed=0):
    """Validation is on a sixth of the training images: the last, or of a folder every sixth."""
    data = finish(read_images([FOLDERS[row.data]])).dataset
    held_out = Experiment(data, settings, Preparation()).held_out
    training, test = np.flatnonzero(~held_out), np.flatnonzero(held_out)
    if validating:
        test = training[5::6] if row.data == "CIFAR-10 sample" else training[-10_000:]
        training = np.setdiff1d(training, test)
    data = data.take(training[: row.count]).with_test_set(data.take(test))
    return Experiment(data, settings, Preparation(seed=seed))


def measure(row, settings, validating=False, seed=0):
    experiment = experiment_of(row, settings, validating, seed)
    if isinstance(settings, SvmSettings):  # loads torch and the compiled solver
        few = Experiment(experiment.data.take(slice(100)), settings, Preparation())
        finish(Training(few).to_the_end(recording=False))
    started, cpu_started = perf_counter(), process_time()
    training, longest = Training(experiment), 0
    while not training.run.finished:
        longest = max(longest, timed(training.advance, FOREVER, 0)[0])
    fitted, fit = training.freeze(), perf_counter() - started
    test = experiment.data.take(experiment.held_out)
    predict, found = timed(lambda: fitted.predict(fitted.model.read(test.batch())))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    times = fit, predict, process_time() - cpu_started, longest
    return Outcome(round(100 * (found != test.y).mean(), 2), training.run.device, *times, peak)


def measure_peer(peer, row):
    """Its error, its seconds and its cells; None if it is not installed."""
    from sklearn.svm import SVC

    experiment = experiment_of(row, row.settings)
    (problem, scaler), test = experiment.problem(), experiment.data.take(experiment.held_out)
    with nullcontext(SVC) if peer == "SVC" else accelerated_svc() as kind:
        if not kind:
            return None
        model = kind(C=row.settings.C, cache_size=PEERS_CACHE)
        model.fit(problem.X[:100], problem.y[:100]).predict(problem.X[:100])  # warms up
        started = process_time()
        fit = timed(model.fit, problem.X, problem.y)[0]
        predict, found = timed(model.predict, scaler(test.X))
    error, cpu = round(100 * (found != test.y).mean(), 2), process_time() - started
    return error, fit + predict, [*(f"{seconds:.1f} s" for seconds in (fit, predict, cpu)), "", ""]


def apart(function, *arguments):
    """In a process of its own, and so with a peak of its own."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def run(names=ROWS):
    if missing := [ROWS[name].data for name in names if not FOLDERS[ROWS[name].data].is_dir()]:
        print(f"{missing[0]} is not in {FOLDERS[missing[0]]}.")
        return False
    table, targets = [], {}
    for name in names:
        row = ROWS[name]
        ours = apart(measure, row, row.settings)
        table.append([name, row.data, *ours.cells])
        print(", ".join(table[-1]), file=sys.stderr, flush=True)
        if row.most_error:
            targets[f"{name} errs on at most {row.most_error}%"] = ours.error <= row.most_error
        for peer, times in ({} if row.most_error else TIMES_FASTER).items():
            if not (found := apart(measure_peer, peer, row)):
                continue
            error, seconds, cells = found
            table.append([peer, row.data, f"{error:.2f}%", "cpu", *cells])
            ratio = seconds / (ours.fit + ours.predict)
            if peer == "SVC":  # the oracle
                targets[f"{name} is within 0.05 points of SVC"] = abs(ours.error - error) <= 0.05
            targets[f"{name} has {times} times the speed of {peer} ({ratio:.1f})"] = ratio >= times
        targets[f"{name} takes under 4 GB"] = ours.peak_bytes < MOST_BYTES
    print_table(["Model", "Data", "Test error", *HEADER], table)
    return print_targets(targets)


def one(name, *changes):
    """`python -m tests.benchmarks.kernels_on_images ROW [seed=N] [on=test] [KEY=VALUE ...]`."""
    row, texts = ROWS[name], dict(change.split("=", 1) for change in changes)
    seed, validating = int(texts.pop("seed", 0)), texts.pop("on", "") != "test"
    cells = measure(row, row.settings.with_texts(texts)[0], validating, seed).cells
    error = "Validation error" if validating else "Test error"
    print_table(["Model", error, *HEADER], [[" ".join([name, *changes]), *cells]])


if __name__ == "__main__":
    one(*sys.argv[1:])
