"""the real window with ever more points (two moons, noise 0.25, C = 1, gamma = 1)"""

from dataclasses import replace
from functools import partial

import numpy as np

from kvis.data.presets import Recipe
from kvis.kernels import Gaussian
from tests.benchmarks.feel import drag, memory, real_window, train
from tests.benchmarks.report import print_table, print_targets

COUNTS = 1000, 5000, 10_000, 20_000, 50_000
MOST_MEMORY = 2e9 / 2**20


def measure(user, count):
    app = user.app
    experiment = app.experiment.with_recipe(Recipe("moons", count, noise=0.25))
    model = replace(experiment.model, C=1, kernel=Gaussian(1.0))
    app.edit_data(app.data.take(slice(0)), "")  # so that nothing is solved warm
    user.settle()
    load = partial(app.load, replace(experiment, model=model), "")
    solving = train(user, 300, load, lambda: app.snapshot.progress.state == "converged")
    user.settle()
    dragging = drag(user, 6)
    user.settle()
    return [
        f"{count:,}",
        f"{solving.seconds:.1f} s",
        f"{dragging.rates['input']:.1f}",
        f"{1000 * np.median(dragging.delays):,.0f} ms",
        f"{1000 * max(solving.stall, dragging.stall):,.0f} ms",
        f"{memory()[1]:,} MiB",
        user.panes.input.caption,
    ]


def run():
    with real_window() as user:
        rows = [measure(user, count) for count in COUNTS]
    header = "Points", "Solved and shown", "Input/s, dragging", "Median delay", "Longest stall"
    print_table([*header, "Peak memory", "The view says"], rows)
    return print_targets({"under 2 GB": memory()[1] < MOST_MEMORY})
