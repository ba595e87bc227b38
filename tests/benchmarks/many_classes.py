"""the real window with 3,000 points of 3 and of 100 classes, from opening until it is at rest"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from kvis.core.steps import finish
from kvis.data.dataset import Dataset
from kvis.engine.experiment import Experiment, Preparation
from kvis.project import Project, write_project
from tests.benchmarks.outside.screen import virtual_screen
from tests.benchmarks.outside.session import PATIENCE, SELDOM, launched
from tests.benchmarks.report import print_table, print_targets
from tests.benchmarks.shapes import clouds

POINTS, COLUMNS, MOST_TIMES = 3000, (2, 20), 10
_LOOK, _IDLE = 0.1, 0.3  # seconds between looks, and the share of a core that counts as rest
_QUIET = 1.5  # seconds; longer than any pause before the timeline is filled in


def project(columns, classes):
    names = [f"class {k}" for k in range(classes)], [f"x{k}" for k in range(columns)]
    data = Dataset.of(*clouds(POINTS, columns, classes), *names, source="table", equal_axes=False)
    return Project(Experiment.opening().with_table(data, Preparation.for_table(data)))


def cpu_seconds(session):
    fields = Path(f"/proc/{session.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(session, path):
    """The seconds until the status says "converged", and until all work has ended."""
    status, started = session.status, monotonic()
    session.open(path)
    session.wait(lambda: session.status != status and "converged" in session.status, asks=SELDOM)
    solved = busy = monotonic()
    while monotonic() < min(busy + _QUIET, started + PATIENCE):
        before = cpu_seconds(session)
        session.watch(_LOOK, asks=SELDOM)
        if cpu_seconds(session) - before > _IDLE * _LOOK:
            busy = monotonic()
    return solved - started, busy - started


def run():
    rows, targets = [], {}
    with TemporaryDirectory() as folder, virtual_screen() as screen, launched(screen) as session:
        session.settle()
        for columns in COLUMNS:
            times = {}
            for classes in 10, 3, 100:  # the first loads the code
                path = Path(folder, f"{columns}-{classes}.kvis")
                finish(write_project(project(columns, classes), path))
                times[classes] = measure(session, path)
            rows += [[str(columns), str(k), *(f"{s:.1f} s" for s in times[k])] for k in (3, 100)]
            ratio = times[100][1] / times[3][1]
            goal = f"with {columns} columns, at most {MOST_TIMES} times as long ({ratio:.1f})"
            targets[goal] = ratio <= MOST_TIMES
    print_table(["Columns", "Classes", "Solved", "At rest"], rows)
    return print_targets(targets)
