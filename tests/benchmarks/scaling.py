"""the real window with ever more points (two moons, noise 0.25, C = 1, gamma = 1)"""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

import numpy as np

from tests.benchmarks.outside import release
from tests.benchmarks.outside.dragging import Drag
from tests.benchmarks.outside.screen import virtual_screen
from tests.benchmarks.outside.session import OFTEN, launched
from tests.benchmarks.report import print_table, print_targets

COUNTS = 1000, 5000, 10_000, 20_000, 50_000
SECONDS = 6
MOST_MEMORY = 2e9 / 2**20


def measure(session, project):
    """Returns the peak memory, and the cells of a row."""
    session.settle()
    opening_status, started = session.status, monotonic()
    session.longest_stall = 0
    session.open(project)
    session.wait(lambda: session.status != opening_status and "converged" in session.status)
    solving, stall = monotonic() - started, session.longest_stall
    session.settle()
    drag = Drag(session)
    drag.pick_up()
    delays = drag.hop(3)
    session.longest_stall = 0
    drag.sweep(SECONDS, asks=OFTEN)
    memory = session.peak_memory()
    return memory, [
        f"{solving:.1f} s",
        f"{len(drag.boundary.times) / SECONDS:.1f}",
        f"{1000 * np.median(delays):,.0f} ms",
        f"{1000 * max(stall, session.longest_stall):,.0f} ms",
        f"{memory:,} MiB",
    ]


def run():
    rows, peaks = [], []
    with TemporaryDirectory() as folder, virtual_screen() as screen:
        release.unpack(folder)
        release.write_projects(folder, folder, COUNTS)
        for count in COUNTS:
            with launched(screen) as session:
                peak, cells = measure(session, Path(folder, f"moons-{count}.kvis"))
            peaks.append(peak)
            rows.append([f"{count:,}", *cells])
    header = "Points", "Opened and solved", "Boundaries/s, dragging", "Delay from rest"
    print_table([*header, "Longest stall", "Peak memory"], rows)
    return print_targets({"under 2 GB": max(peaks) < MOST_MEMORY})
