"""the real window, watched from outside at 1440 x 900, beside the first release"""

import shlex
import sys
import traceback
from argparse import ArgumentParser
from collections import defaultdict
from functools import partial
from math import inf, isnan
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, process_time

import numpy as np

from tests.benchmarks.outside import release
from tests.benchmarks.outside.dragging import measure_drag, measure_turning
from tests.benchmarks.outside.screen import virtual_screen
from tests.benchmarks.outside.session import ROOT, launched
from tests.benchmarks.outside.training import (
    GIVE_UP,
    measure_commands,
    measure_epochs,
    measure_stalls,
    warm_up,
)
from tests.benchmarks.report import print_table, print_targets

# Each part is measured in a launch of its own, with this project or with the opening example.
PARTS = {
    "drag": (measure_drag, "moons"),
    "turn": (measure_turning, "moons"),
    "epochs": (measure_epochs, None),
    "stalls": (measure_stalls, "moons"),
    "large": (partial(measure_commands, project="large", model="mlp", other="svm"), None),
    "hundred": (partial(measure_commands, project="hundred", model="svm", other="mlp"), None),
}


def rate(value):
    return f"{value:.1f}"


def milliseconds(value):
    return f"{1000 * value:,.0f} ms"


def seconds(value):
    if isnan(value):
        return "trained already"
    return f"over {GIVE_UP} s" if value == inf else f"{value:.2f} s"


def at_least(ratio):
    return f"ratio ≥ {ratio:g}", lambda old, new: new >= ratio * old, True


def at_most(divisor):
    return f"ratio ≤ 1/{divisor}", lambda old, new: new <= old / divisor, True


def within(limit, form):
    return f"≤ {form(limit)}", lambda old, new: new <= limit, False


NO_TARGET = "", None, False  # its words, its test, and whether that needs the first release
HEAVY = {"large": "8 layers of 2,048", "hundred": "100 classes"}
MODELS = {
    "svm": "SVM",
    "perceptron": "perceptron",
    "features": "random features",
    "mlp": "network",
    **HEAVY,
    "digits": "convnet",
    "game": "game",
}
COMMANDS = {"pause": "Pause", "change": "Change of model", "quit": "Quit"}
ROWS = {
    "boundaries": ("Dragging: new boundaries a second", rate, at_least(2)),
    "lift": ("Dragging: new lifts a second", rate, at_least(2.5)),
    "lift frames": ("Dragging: all frames of the lift a second", rate, NO_TARGET),
    "surface": ("Dragging: new surfaces a second", rate, at_least(2)),
    "surface frames": ("Dragging: all frames of the surface a second", rate, NO_TARGET),
    "delay in a drag": ("Delay to the boundary, in a drag", milliseconds, at_most(3)),
    "delay from rest": ("Delay to the boundary, from rest", milliseconds, NO_TARGET),
    "watcher": ("Dragging: the watcher's share of a core", "{:.1%}".format, NO_TARGET),
    "turning lift": ("Turning the lift: frames a second", rate, at_least(1)),
    "turning surface": ("Turning the surface: frames a second", rate, at_least(1)),
    "first epoch": ("Opening network: first epoch, loading torch", seconds, NO_TARGET),
    "epochs": ("Opening network: 200 epochs", seconds, at_most(4)),
    "pictures": (
        "Opening network: boundaries shown",
        "{:.0f}".format,
        ("≥ 20", lambda old, new: new >= 20, False),
    ),
    **{
        f"stall {name}": (f"Longest stall: {title}", milliseconds, within(0.1, milliseconds))
        for name, title in MODELS.items()
    },
    **{
        f"{command} {name}": (f"{words}: {title}", seconds, within(1, seconds))
        for name, title in HEAVY.items()
        for command, words in COMMANDS.items()
    },
}


def parse(arguments):
    parser = ArgumentParser("python -m tests.benchmarks.window", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
    add("--only", choices=("old", "new"), help="the first release, or the working tree")
    add("--rounds", type=int, default=1, help="launches of each version for each part")
    add("--seconds", type=float, default=8, help="of the drag; a camera turns for a third")
    add("--no-warm-up", action="store_true", help="if the caches are known to be full")
    add("--old", type=Path, metavar="DIR", help="a copy of the first release, to use again")
    add("--wrap", type=shlex.split, default=[], metavar="COMMAND", help="such as a profiler")
    add("--dump", type=Path, metavar="DIR", help="for a screenshot of each part")
    options = parser.parse_args(arguments)
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    if options.seconds < 2:
        parser.error("a drag needs 2 seconds to go there and back")
    return options


def measure(screen, roots, options):
    """The versions take turns. Returns lists of figures by name and version, and what failed."""
    figures, failures = defaultdict(lambda: defaultdict(list)), []
    for part in options.parts or PARTS:
        function, name = PARTS[part]
        project = name and options.projects / f"{name}.kvis"
        for version, root in [*roots.items()] * options.rounds:
            with launched(screen, root, project, options.wrap) as session:
                print(f"{part}, {version}: pid {session.pid}", flush=True)
                started, used = monotonic(), process_time()
                try:
                    for key, value in function(session, options).items():
                        figures[key][version].append(value)
                except (AssertionError, ConnectionError, TimeoutError):
                    traceback.print_exc()  # the other parts are still worth their time
                    failures.append(f"{part}, {version}")
                share = (process_time() - used) / (monotonic() - started)
                print(f"  the watcher used {share:.0%} of a core", flush=True)
                if options.dump:
                    screen.save(options.dump / f"{part}-{version}.png")
    return figures, failures


def report(figures, failures):
    rows, targets = [], {f"{failure} can be measured": False for failure in failures}
    for key, (title, form, (goal, is_met, needs_old)) in ROWS.items():
        if key not in figures:
            continue
        combine = max if key.startswith("stall") else np.median
        found = {version: combine(values) for version, values in figures[key].items()}
        old, new = found.get("old"), found.get("new")
        has_ratio = old and new is not None and np.isfinite([old, new]).all()
        cells = ["" if value is None else form(value) for value in (old, new)]
        rows.append([title, *cells, f"{new / old:.2f}" if has_ratio else "", goal])
        if is_met and new is not None and not (needs_old and old is None):
            targets[f"{title}, {goal}"] = is_met(old, new)
    print()
    print_table(["", release.COMMIT, "Working tree", "Ratio", "Target"], rows)
    return print_targets(targets)


def run(arguments=()):
    options = parse(arguments)
    if options.dump:
        options.dump.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder, virtual_screen() as screen:
        options.projects = Path(folder)
        if not options.old:
            release.unpack(folder)
        roots = {"old": (options.old or Path(folder)).resolve(), "new": ROOT}
        release.write_projects(roots["old"], options.projects)
        if options.only:
            roots = {options.only: roots[options.only]}
        for version, root in roots.items():
            if options.no_warm_up and (version == "new" or options.old):
                continue  # a copy that was just unpacked has compiled nothing yet
            print(f"warming up, {version}", flush=True)
            with launched(screen, root) as session:
                warm_up(session, options)
        return report(*measure(screen, roots, options))


if __name__ == "__main__":
    sys.exit(not run(sys.argv[1:]))
