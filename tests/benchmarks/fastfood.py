"""Fastfood's projection against a dense one (float32, 4,096 inputs, 32,768 frequencies)"""

from statistics import median

import numpy as np

from kvis.features import Fastfood
from tests.benchmarks.report import print_table, timed

INPUTS, FREQUENCIES = 4096, 32768
TARGETS = {1: 60, 128: 8}  # times faster, by batch
REPEATS = 15


def run():
    X = np.random.default_rng(0).standard_normal((max(TARGETS), INPUTS), np.float32)
    fastfood = Fastfood.make(X, 1 / INPUTS, 2 * FREQUENCIES)
    dense = fastfood.project(np.eye(INPUTS, dtype=np.float32))  # the same map, multiplied out
    rows, met = [], True
    for size, target in TARGETS.items():
        batch = X[:size]
        gap = np.abs(batch @ dense - fastfood.project(batch)).max()
        slow = median(timed(np.matmul, batch, dense)[0] for _ in range(REPEATS))
        fast = median(timed(fastfood.project, batch)[0] for _ in range(REPEATS))
        met &= slow / fast >= target and gap < 1e-3
        times = (f"{seconds * 1000:,.2f} ms" for seconds in (slow, fast))
        rows.append([str(size), *times, f"{slow / fast:.1f}", str(target), f"{gap:.1e}"])
    print_table(["Batch", "Dense", "Fastfood", "Times faster", "Target", "Largest gap"], rows)
    sizes = f"{dense.nbytes / 2**20:,.0f} MiB against {fastfood.nbytes / 2**20:,.0f} MiB"
    print(f"\nMedians of {REPEATS} calls, without the cosines and sines. Memory: {sizes}.")
    return met
