"""the convolutional networks on the whole of MNIST and Fashion-MNIST, in about 15 minutes"""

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
from tests.benchmarks.report import print_table

FRIED = FriedSettings().with_value("preset", "full")
SCHEDULE = "epochs", "augment", "learning_rate", "batch_size", "dropout", "weight_decay"
LENET = CnnSettings(
    **CnnSettings.presets["lenet"] | {key: getattr(FRIED, key) for key in SCHEDULE},
    preset="lenet",
)
ROWS = {
    "fried": ("MNIST", FRIED),
    "lenet": ("MNIST", LENET),
    "cnn": ("Fashion-MNIST", CnnSettings().with_value("preset", "full")),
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


def measure(name, settings, validating=False):
    """Validation does not read the test files."""
    if validating:
        data = finish(read_packed(folder_of(name) / "train-images-idx3-ubyte.gz", None))
        data = data.take(slice(-VALIDATION)).with_test_set(data.take(slice(-VALIDATION, None)))
    else:
        data = finish(read_packed(folder_of(name), None))
    experiment = Experiment(data, settings, Preparation())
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
        "fried errs on at most 1.0%": fried <= 1,
        "fried is at most 0.2 points behind LeNet": round(fried - lenet, 2) <= 0.2,
        "cnn gets at least 92.5% right": cnn <= 7.5,
        "each takes under 4 GB": all(o.peak_bytes < MOST_BYTES for o in outcomes.values()),
    }
    print("", *(f"{'met' if met else 'MISSED'}: {goal}" for goal, met in targets.items()), sep="\n")
    return all(targets.values())


def validate(row, *changes):
    """`python -m tests.benchmarks.convnets ROW [KEY=VALUE ...]`, for choosing settings."""
    name, settings = ROWS[row]
    settings = settings.with_texts(dict(change.split("=", 1) for change in changes))[0]
    cells = measure(name, settings, validating=True).cells
    print_table(["Model", "Validation error", *HEADER], [[" ".join([row, *changes]), *cells]])


if __name__ == "__main__":
    validate(*sys.argv[1:])
