"""`kvis fit FILE --model ridge --holdout 0.2` on ringnorm: 20 columns and a label"""

import io
import json
import resource
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from kvis.cli import main
from kvis.cli.sources import load
from kvis.models.ridge import RidgeSettings
from tests.benchmarks.kernels_on_images import apart
from tests.benchmarks.report import print_table, print_targets, timed
from tests.models.large import ringnorm
from tests.models.training import accuracy, finished, problem_of

FEW, MANY = 100_000, 1_000_000
MOST_BYTES, MOST_TIMES = 2e9, 12
FORMATS = {"CSV, 6 digits": "%.6g", "CSV, 17 digits": "%.17g", "LIBSVM": "%.6g", "npz": ""}
HEADER = ["File", "Rows", "Size", "Loading", "Training", "In all", "Peak memory", "Test error"]


def write(folder, kind, count):
    (X, y), number = ringnorm(count), FORMATS[kind]
    path = Path(folder, f"rows.{kind.partition(',')[0].lower()}")
    if kind == "npz":
        np.savez(path, X=X, y=y)
    elif kind == "LIBSVM":
        pairs = " ".join(f"{index}:{number}" for index in range(1, 21))
        np.savetxt(path, np.column_stack([y, X]), f"%d {pairs}")
    else:
        header = ",".join([*(f"x{index}" for index in range(20)), "class"])
        np.savetxt(path, np.column_stack([X, y]), number, ",", header=header, comments="")
    return path


def fit(path):
    """The seconds of the whole command, its peak in bytes, and its report with those of loading."""
    loading = {}

    def timed_load(*arguments):
        loading["loading"], loaded = timed(load, *arguments)
        return loaded

    arguments = ["fit", str(path), "--model", "ridge", "--holdout", "0.2", "--device", "cpu"]
    report, said = io.StringIO(), io.StringIO()
    with redirect_stdout(report), redirect_stderr(said), patch("kvis.cli.fit.load", timed_load):
        seconds, status = timed(main, [*arguments, "--json"])
    assert status == 0, said.getvalue()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return seconds, peak, json.loads(report.getvalue()) | loading


def on_device(device):
    rows, test = [], problem_of(*ringnorm(20_000, seed=1))
    for count in FEW, MANY:
        seconds, run = timed(finished, RidgeSettings().start(problem_of(*ringnorm(count)), device))
        error = 1 - accuracy(run.freeze(), test)
        rows.append([f"{count:,}", run.device, f"{seconds:.1f} s", str(run.steps), f"{error:.2%}"])
    print_table(["Rows", "Device", "Falkon", "Steps", "Test error"], rows)


def run(kinds=FORMATS):
    rows, targets = [], {}
    for kind in kinds:
        seconds = {}
        for count in FEW, MANY:
            with TemporaryDirectory() as folder:
                path = apart(write, folder, kind, count)  # a child's peak starts from its parent's
                size, (seconds[count], peak, report) = path.stat().st_size, apart(fit, path)
            parts = report["loading"], report["seconds"], seconds[count]
            times = (f"{time:.1f} s" for time in parts)
            last = f"{peak / 1e9:.2f} GB", f"{1 - report['test_accuracy']:.2%}"
            rows.append([kind, f"{count:,}", f"{size / 1e6:.0f} MB", *times, *last])
        ratio = seconds[MANY] / seconds[FEW]
        targets[f"{kind}: a million rows take under 2 GB"] = peak < MOST_BYTES
        targets[f"{kind}: at most {MOST_TIMES} times as long ({ratio:.1f})"] = ratio <= MOST_TIMES
    print_table(HEADER, rows)
    return print_targets(targets)


if __name__ == "__main__":
    run(sys.argv[1:] or FORMATS)
