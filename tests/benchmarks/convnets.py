"""the convolutional networks on the whole of MNIST and Fashion-MNIST, in about 25 minutes"""

import multiprocessing
import os
import resource
import sys
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter, process_time

from kvis.core.steps import finish
from kvis.data.images.packed import read_packed
from kvis.engine.experiment import Experiment, Preparation
from kvis.engine.training import FOREVER, Training, evaluate
from kvis.models.convnets.settings import CnnSettings, FriedSettings
from tests.benchmarks.report import print_table, print_targets

FRIED = FriedSettings().with_value("preset", "best")
LENET = CnnSettings(**FriedSettings.presets["best"] | CnnSettings.presets["lenet"], preset="lenet")
ROWS = {
    "fried": ("MNIST", FRIED),
    "lenet": ("MNIST", LENET),
    "cnn": ("Fashion-MNIST", CnnSettings().with_value("preset", "best")),
}
VALIDATION = 10_000  # the last of the training images
MOST_BYTES = 4e9


@dataclass(frozen=True)
class Outcome:
    error: float  # in percent
    device: str
    seconds: float
    cpu_seconds: float
    longest_step: float  # how long Stop could have to wait
    peak_bytes: int

    @property
    def cells(self):
        times = f"{self.seconds:.0f} s", f"{self.cpu_seconds:.0f} s", f"{self.longest_step:.2f} s"
        return [f"{self.error:.2f}%", self.device, *times, f"{self.peak_bytes / 1e9:.2f} GB"]


HEADER = ["Device", "Training", "CPU time", "Longest step", "Peak memory"]


def folder_of(name):
    if name == "MNIST":
        return Path(os.environ.get("KVIS_TEST_DATA", "$KVIS_TEST_DATA"), "mnist")
    return Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist


def measure(name, settings, validating=False, seed=0):
    """Validation does not read the test files."""
    if validating:
        data = finish(read_packed(folder_of(name) / "train-images-idx3-ubyte.gz", None))
        data = data.take(slice(-VALIDATION)).with_test_set(data.take(slice(-VALIDATION, None)))
    else:
        data = finish(read_packed(folder_of(name), None))
    experiment = Experiment(data, settings, Preparation(seed=seed))
    assert experiment.held_out.sum() == 10_000
    training, longest = Training(experiment), 0
    started, cpu_started = perf_counter(), process_time()
    while not training.run.finished:
        asked = perf_counter()
        training.advance(FOREVER, asked)
        longest = max(longest, perf_counter() - asked)
    times = perf_counter() - started, process_time() - cpu_started, longest
    error = 100 * (1 - evaluate(experiment, training.freeze(), 10_000)[1].metric)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return Outcome(round(error, 2), training.run.device, *times, peak)


def run():
    if missing := [name for name, _ in ROWS.values() if not folder_of(name).is_dir()]:
        print(f"{missing[0]} is not in {folder_of(missing[0])}.")
        return False
    outcomes = {}
    for row, task in ROWS.items():
        with multiprocessing.get_context("spawn").Pool(1) as pool:  # for a peak of its own
            outcomes[row] = pool.apply(measure, task)
        print(f"{row}: {', '.join(outcomes[row].cells)}", file=sys.stderr, flush=True)
    rows = [[row, ROWS[row][0], *outcome.cells] for row, outcome in outcomes.items()]
    print_table(["Model", "Data", "Test error", *HEADER], rows)
    fried, lenet, cnn = (outcome.error for outcome in outcomes.values())
    targets = {
        "fried errs on under 0.7%": fried < 0.7,
        "fried is at most 0.2 points behind LeNet": round(fried - lenet, 2) <= 0.2,
        "cnn gets at least 94% right": cnn <= 6,
        "each takes under 4 GB": all(o.peak_bytes < MOST_BYTES for o in outcomes.values()),
    }
    return print_targets(targets)


def one(row, *changes):
    """`python -m tests.benchmarks.convnets ROW [seed=N] [on=test] [KEY=VALUE ...]`.

    Without on=test it scores on validation images, for choosing settings.
    """
    (name, settings), texts = ROWS[row], dict(change.split("=", 1) for change in changes)
    seed, validating = int(texts.pop("seed", 0)), texts.pop("on", "") != "test"
    cells = measure(name, settings.with_texts(texts)[0], validating, seed).cells
    error = "Validation error" if validating else "Test error"
    print_table(["Model", error, *HEADER], [[" ".join([row, *changes]), *cells]])


if __name__ == "__main__":
    one(*sys.argv[1:])
