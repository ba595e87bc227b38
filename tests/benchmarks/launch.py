"""from starting Python to the first solved picture, with warm caches"""

import subprocess
import sys
from statistics import median
from time import perf_counter

import numpy as np

from tests.benchmarks.outside.screen import Region, virtual_screen
from tests.benchmarks.outside.session import ROOT, environment, launched
from tests.benchmarks.report import print_table, print_targets

REPEATS, TARGET = 7, 4
BARE = "import PySide6, pyqtgraph, vispy; print(flush=True)"


def seconds_to_import():
    command, started = [sys.executable, "-c", BARE], perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment(ROOT)) as process:
        assert process.stdout.readline()
        return perf_counter() - started


def seconds_to_picture(screen):
    """Until the solver has converged, and the classes' regions tint the input space."""
    started = perf_counter()
    with launched(screen) as session:
        session.wait(session.says("converged"))
        view = Region(screen, session.ask("boxes")["input"])

        def is_tinted():
            blue, _, red, _ = np.frombuffer(view.picture, np.uint8).reshape(-1, 4).astype(int).T
            return (abs(red - blue) > 20).mean() > 0.3

        session.wait(is_tinted, [view])
        return perf_counter() - started


def run():
    with virtual_screen() as screen:
        turns = [(seconds_to_import(), seconds_to_picture(screen)) for _ in range(1 + REPEATS)]
    bare, ours = map(median, zip(*turns[1:], strict=True))
    row = f"{bare:.2f} s", f"{ours:.2f} s", f"{ours / bare:.1f}"
    print_table(["import PySide6, pyqtgraph, vispy", "kvis", "Times as long"], [row])
    print(f"\nMedians of {REPEATS} launches.")
    return print_targets({f"at most {TARGET} times the import": ours <= TARGET * bare})
