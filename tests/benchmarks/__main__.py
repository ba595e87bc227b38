"""`python -m tests.benchmarks [NAME ...]`. Exits with 1 if a target is missed."""

import os
import platform
import subprocess
import sys
from importlib import import_module

# Modules of this package, imported only if chosen. Each has a docstring, which is its heading, and
# a `run()` that prints its table and returns whether its targets, if any, are met.
BENCHMARKS = (
    "edit",
    "svr_edit",
    "gp_edit",
    "cold_fit",
    "image_svm",
    "shapes",
    "many_classes",
    "ridge_mnist",
    "million_rows",
    "launch",
    "window",
    "regression_drag",
    "race",
    "scaling",
    "fastfood",
    "tangent",
    "devices",
)
# These run only when they are named.
LONG = ("photographs", "convnets", "kernels_on_images", "games", "suspects", "soak")


def run_one(name):
    sys.modules.setdefault("triton", None)  # as the window does
    benchmark = import_module(f"{__package__}.{name}")
    print(f"\n{name}: {benchmark.__doc__}\n", flush=True)
    return int(not benchmark.run())


def main(names):
    known = BENCHMARKS + LONG
    if unknown := set(names) - set(known):
        print(f"No benchmark {min(unknown)}; there are {', '.join(known)}.", file=sys.stderr)
        return 2
    if len(names) == 1:
        return run_one(*names)
    machine = f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    print(machine, flush=True)
    # A process each, so that none inherits another's memory, threads or imports.
    command = [sys.executable, "-m", __package__]
    missed = [name for name in names or BENCHMARKS if subprocess.call([*command, name])]
    if missed:
        print(f"\nMissed a target: {', '.join(missed)}")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
