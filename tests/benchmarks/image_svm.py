"""fit on 10,000 Fashion-MNIST images and predict 10,000 (RBF, C = 10, gamma = scale)"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from kvis.cli.arguments import parse_arguments
from kvis.cli.sources import load
from kvis.core.steps import finish
from kvis.engine.training import Training
from kvis.models.svm.settings import SvmSettings
from tests.benchmarks.kernels_on_images import FOLDERS, Row, apart, experiment_of, measure_peer
from tests.benchmarks.report import print_table, print_targets, timed
from tests.benchmarks.shapes import idx

COUNT, SETTINGS = 10_000, SvmSettings(C=10)
ROW = Row("Fashion-MNIST", COUNT, SETTINGS)
TIMES_FASTER = {"SVC": 12, "intelex": 1}
_READING = """
import sys, pandas, sklearn.svm
for name in sys.argv[1:]:
    pandas.read_csv(name).to_numpy(float)
"""


def fit_and_predict(experiment, device):
    """The test error in percent, and the seconds to fit and to predict."""
    few = experiment.with_data(experiment.data.take(slice(1100)))
    finish(Training(few, device).to_the_end(recording=False))  # loads the compiled solver
    start, training = timed(Training, experiment, device)
    fit = start + timed(finish, training.to_the_end(recording=False))[0]
    assert training.run.converged
    assert training.run.device == device, training.warnings
    test = experiment.data.take(experiment.held_out)
    predict, found = timed(training.freeze().predict, test.X)
    return 100 * (found != test.y).mean(), fit, predict


def as_images(row, device="cpu"):
    return fit_and_predict(experiment_of(row, SETTINGS), device)


def as_array():
    from kvis import KernelSVC

    (X, y), (new, truth) = (idx(ROW.data, part) for part in ("train", "t10k"))
    X, y, new, model = X[:COUNT] / 255, y[:COUNT], new / 255, KernelSVC(C=SETTINGS.C)
    model.fit(X[:1100], y[:1100]).predict(new[:10])
    fit = timed(model.fit, X, y)[0]
    predict, found = timed(model.predict, new)
    return 100 * (found != truth).mean(), fit, predict


def write_tables(folder):
    paths = [str(Path(folder, f"{part}.csv")) for part in ("train", "t10k")]
    for path in paths:
        X, y = idx(ROW.data, Path(path).stem)
        header = ",".join([*(f"pixel{k}" for k in range(X.shape[1])), "class"])
        np.savetxt(path, np.column_stack([X, y])[:COUNT], "%d", ",", header=header, comments="")
    return paths


def as_tables(arguments):
    """As `kvis fit` reads them."""
    experiment = load(parse_arguments(arguments), 0).project.experiment.with_model(SETTINGS)
    unscaled = replace(experiment.preparation, scale="none")
    return fit_and_predict(replace(experiment, preparation=unscaled), "cpu")


def seconds_of(*arguments):
    return timed(subprocess.check_output, (sys.executable, *arguments))[0]


def _cells(error, *seconds):
    return [f"{error:.2f}%", *("" if each is None else f"{each:.1f} s" for each in seconds)]


def on_device(device):
    """The exact SVM on all of MNIST."""
    if not FOLDERS["MNIST"].is_dir():
        print(f"Skipped: MNIST is not in {FOLDERS['MNIST']}.")
        return
    cells = _cells(*as_images(Row("MNIST", None, SETTINGS), device))
    print_table(["Data", "Device", "Test error", "Fit", "Predict"], [["MNIST", device, *cells]])


def run():
    if not FOLDERS[ROW.data].is_dir():
        print(f"{ROW.data} is not in {FOLDERS[ROW.data]}.")
        return False
    ours = {"Images": apart(as_images, ROW), "KernelSVC": apart(as_array)}
    with TemporaryDirectory() as folder:
        train, test = write_tables(folder)
        arguments = ["fit", train, "--test", test, "--scale", "none", "--set", f"C={SETTINGS.C}"]
        ours["CSV"] = apart(as_tables, arguments)
        wholes = {"CSV": seconds_of("-m", "kvis", *arguments)}
        reading = seconds_of("-c", _READING, train, test)
    rows = [[name, *_cells(*figures, wholes.get(name))] for name, figures in ours.items()]
    targets = {}
    for peer, times in TIMES_FASTER.items():
        if not (found := apart(measure_peer, peer, ROW)):
            continue
        error, seconds, cells = found
        rows.append([peer, f"{error:.2f}%", *cells[:2], f"{reading + seconds:.1f} s"])
        for name, (own_error, fit, predict) in ours.items():
            ratio = seconds / (fit + predict)
            targets[f"{name}: {times} times the speed of {peer} ({ratio:.1f})"] = ratio >= times
            if peer == "SVC":
                targets[f"{name}: within 0.05 points of SVC"] = abs(own_error - error) <= 0.05
    print_table(["", "Test error", "Fit", "Predict", "From files, in all"], rows)
    return print_targets(targets)
