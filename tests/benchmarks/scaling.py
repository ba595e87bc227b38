"""the real window with ever more points (two moons, noise 0.25, C = 1, gamma = 1)"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import NamedTuple

import numpy as np

from kvis.core.steps import finish
from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment
from kvis.project import Project, write_project
from tests.benchmarks.outside.dragging import Drag
from tests.benchmarks.outside.screen import virtual_screen
from tests.benchmarks.outside.session import OFTEN, launched
from tests.benchmarks.report import print_table, print_targets

COUNTS = 1000, 5000, 20_000, 100_000
SECONDS = 6
MOST_MEMORY, LONGEST_STALL = 1e9 / 2**20, 0.1  # MiB and seconds


class Figures(NamedTuple):
    solving: float
    rate: float
    delay: float
    opening_stall: float
    stall: float
    memory: int

    @property
    def cells(self):
        waits = (
            f"{1000 * seconds:,.0f} ms" for seconds in (self.delay, self.opening_stall, self.stall)
        )
        return [f"{self.solving:.1f} s", f"{self.rate:.1f}", *waits, f"{self.memory:,} MiB"]


def project_of(count, folder):
    """It has no model, so it starts to train when it is opened."""
    moons = Experiment.opening().with_recipe(Recipe("moons", count, noise=0.25))
    path = Path(folder, f"moons-{count}.kvis")
    finish(write_project(Project(replace(moons, model=replace(moons.model, C=1))), path))
    return path


def measure(session, project):
    session.settle()
    opening_status, started = session.status, monotonic()
    session.longest_stall = 0
    session.open(project)
    session.wait(lambda: session.status != opening_status and "converged" in session.status)
    solving, opening_stall = monotonic() - started, session.longest_stall
    session.settle()
    drag = Drag(session)
    drag.pick_up()
    delays = drag.hop(3)
    session.longest_stall = 0
    drag.sweep(SECONDS, asks=OFTEN)
    rate, stalls = len(drag.boundary.times) / SECONDS, (opening_stall, session.longest_stall)
    return Figures(solving, rate, np.median(delays), *stalls, session.peak_memory())


def run(counts=COUNTS):
    found = {}
    with TemporaryDirectory() as folder, virtual_screen() as screen:
        for count in counts:
            with launched(screen) as session:
                found[count] = measure(session, project_of(count, folder))
    header = "Points", "Opened and solved", "Boundaries/s, dragging", "Delay from rest"
    rows = [[f"{count:,}", *figures.cells] for count, figures in found.items()]
    print_table([*header, "Stall, opening", "Stall, dragging", "Peak memory"], rows)
    few, many = found[min(counts)], found[max(counts)]
    stall = max(max(each.opening_stall, each.stall) for each in found.values())
    pace = f"{max(counts):,} points: a quarter of the pictures a second at {min(counts):,}"
    return print_targets(
        {
            pace: many.rate >= few.rate / 4,
            "under 1 GB": max(each.memory for each in found.values()) < MOST_MEMORY,
            "no stall of 100 ms": stall < LONGEST_STALL,
        }
    )
