"""kernel ridge by default on all of MNIST, beside SVC (C = 10), which takes minutes"""

import sys

from kvis.core.steps import finish
from kvis.engine.experiment import Experiment, Preparation
from kvis.engine.training import FOREVER, Training
from kvis.models.ridge import RidgeSettings
from kvis.models.svm.settings import SvmSettings
from tests.benchmarks.kernels_on_images import FOLDERS, Row, apart, experiment_of, measure_peer
from tests.benchmarks.report import print_table, print_targets, timed

ROW = Row("MNIST", None, SvmSettings(C=10))
MOST_ERROR, TIMES_FASTER = 1.5, 20
HEADER = ["Test error", "Device", "Fit", "Predict", "First model", "Longest step"]


def measure(device="cpu", changes=(), validating=False):
    """The error in percent, the seconds to fit and predict, and the cells of `HEADER`."""
    given = experiment_of(ROW, RidgeSettings(), validating)
    settings = given.suited(given.model).with_texts(dict(changes))[0]  # as `kvis fit` has them
    few = Experiment(given.data.take(slice(200)), RidgeSettings(solver="eigenpro"), Preparation())
    finish(Training(few, device).to_the_end(recording=False))  # loads compiled code, or torch
    fit, training = timed(Training, given.with_model(settings), device)
    first = longest = 0
    while not training.run.finished:
        seconds = timed(training.advance, FOREVER, 0)[0]
        fit, longest = fit + seconds, max(longest, seconds)
        first = first or training.run.ready * fit
    fitted, test = training.freeze(), given.data.take(given.held_out)
    predict, found = timed(fitted.predict, test.X)
    error = round(100 * (found != test.y).mean(), 2)
    times = (f"{seconds:.2f} s" for seconds in (fit, predict, first, longest))
    return error, fit + predict, [f"{error:.2f}%", training.run.device, *times]


def has_data():
    if not (found := FOLDERS["MNIST"].is_dir()):
        print(f"Skipped: MNIST is not in {FOLDERS['MNIST']}.")
    return found


def on_device(device):
    if has_data():
        print_table(["Model", *HEADER], [["ridge", *measure(device)[2]]])


def run():
    if not has_data():
        return False
    error, seconds, cells = apart(measure)
    print(", ".join(cells), file=sys.stderr, flush=True)
    peer_error, peer_seconds, (fit, predict, *_) = apart(measure_peer, "SVC", ROW)
    peer = ["SVC", f"{peer_error:.2f}%", "cpu", fit, predict, "", ""]
    print_table(["Model", *HEADER], [["ridge", *cells], peer])
    ratio = peer_seconds / seconds
    return print_targets(
        {
            f"at most {MOST_ERROR}% test errors": error <= MOST_ERROR,
            f"{TIMES_FASTER} times the speed of SVC ({ratio:.1f})": ratio >= TIMES_FASTER,
        }
    )


if __name__ == "__main__":  # with KEY=VALUE arguments, for choosing settings
    cells = measure("cpu", [change.split("=", 1) for change in sys.argv[1:]], validating=True)[2]
    print_table(["Validation error", *HEADER[1:]], [cells])
