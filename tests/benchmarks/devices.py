"""one epoch of the MLP on the CPU and on the GPU"""

import math
from statistics import median

import torch

from kvis.core.devices import choose_device
from kvis.models.nets.model import MlpSettings
from kvis.models.nets.run import batch_work
from tests.benchmarks.report import milliseconds, print_table, timed
from tests.models.training import preset

BATCHES = 8  # in an epoch
SIZES = (  # hidden layers, batch size
    ((16, 16), 32),
    ((64, 64), 32),
    ((16, 16), 4096),
    ((256, 256), 32),
    ((128, 128), 256),
    ((512, 512), 32),
    ((64, 64), 4096),
    ((256, 256), 256),
    ((1024, 1024), 32),
    ((512, 512), 256),
    ((2048, 2048), 32),
    ((1024, 1024), 256),
    ((1024, 1024), 1024),
)


def epoch_seconds(problem, settings, device):
    """`advance` ends by reading a result back, so the GPU's queue is part of the time."""
    run, seconds = settings.start(problem, device), []
    while len(seconds) < 4 or sum(seconds[1:]) < 0.5:
        seconds.append(timed(run.advance, run.steps + 1, math.inf)[0])
        assert not run.warnings
    return median(seconds[1:])


def on_device(gpu):
    rows = []
    for hidden, batch in SIZES:
        problem = preset("moons", BATCHES * batch)
        settings = MlpSettings(hidden, learning_rate=1e-3, batch_size=batch)
        slow, fast = (epoch_seconds(problem, settings, device) for device in ("cpu", gpu))
        size = ",".join(map(str, hidden)), str(batch), f"{batch_work(problem, settings):.1e}"
        times = milliseconds(slow), milliseconds(fast), f"{slow / fast:.2f}"
        rows.append([*size, *times, settings.start(problem).device])
    print_table(["Layers", "Batch", "Work", "cpu", gpu, "Times faster", "auto takes"], rows)


def run():
    gpu = choose_device("auto", worth_a_gpu=True)
    if gpu == "cpu":
        print("Skipped: PyTorch finds no GPU.")
        return True
    on_device(gpu)
    name = torch.cuda.get_device_name() if gpu == "cuda" else "Apple MPS"
    print(f"\nMedians; {BATCHES} batches an epoch; {name}, {torch.get_num_threads()} CPU threads.")
    return True
