"""`python -m tests.benchmarks [NAME ...]`. Exits with 1 if a target is missed."""

import os
import platform
import sys
from importlib import import_module

# Modules of this package, imported only if chosen. Each has a docstring, which is its heading, and
# a `run()` that prints its table and returns whether its targets, if any, are met.
BENCHMARKS = ("edit", "cold_fit", "fastfood", "window", "devices")
LONG = ("convnets", "kernels_on_images", "games")  # these run only when they are named


def main(names):
    known = BENCHMARKS + LONG
    if unknown := set(names) - set(known):
        print(f"No benchmark {min(unknown)}; there are {', '.join(known)}.", file=sys.stderr)
        return 2
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    missed = []
    for name in names or BENCHMARKS:
        benchmark = import_module(f"{__package__}.{name}")
        print(f"\n{name}: {benchmark.__doc__}\n", flush=True)
        if not benchmark.run():
            missed.append(name)
    if missed:
        print(f"\nMissed the target: {', '.join(missed)}")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
