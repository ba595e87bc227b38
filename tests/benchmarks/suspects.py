"""suspect labels among CIFAR-10 photographs of which 20 were changed, in some minutes"""

import sys
from dataclasses import replace
from time import perf_counter

import numpy as np

from kvis.core.steps import finish
from kvis.data.images.reading import read_images
from kvis.engine.experiment import Experiment
from kvis.models.pretrained.model import PretrainedSettings
from kvis.plots.suspects import draw_suspects
from kvis.project import Project
from tests.benchmarks.photographs import FOLDER
from tests.benchmarks.report import print_table, print_targets

SEEDS, FURTHER = (0, 1, 2), range(3, 23)  # the ranking was chosen on the seeds from 100
CHANGED, FIRST, LEAST = 20, 40, 16


def with_changed_labels(data, seed):
    """Each of some rows gets any other class. Returns those rows too."""
    random, count = np.random.default_rng(seed), len(data.classes)
    rows = random.choice(len(data), CHANGED, replace=False)
    return data.relabelled(rows, (data.y[rows] + random.integers(1, count, CHANGED)) % count), rows


def measure(experiment, seed):
    """The changed labels among the first suspects and those put right, all suspects, and time."""
    data, rows = with_changed_labels(experiment.data, seed)
    changed = replace(experiment, data=data).with_trained(experiment.trained)
    started = perf_counter()
    shown = draw_suspects(finish(Project(changed).with_findings(["suspects"])).context())
    first, suggested = shown.rows[:FIRST], shown.found.suggested[:FIRST]
    is_changed = np.isin(first, rows)
    is_right = is_changed & (suggested == experiment.data.y[first])
    return int(is_changed.sum()), int(is_right.sum()), len(shown.rows), perf_counter() - started


def run(experiment=None):
    """It downloads facebook/dinov2-small, unless the experiment's model has read the images."""
    if not FOLDER.is_dir():
        print(f"The sample of CIFAR-10 is not in {FOLDER}.")
        return False
    if experiment is None:
        data = finish(read_images([FOLDER])).dataset
        experiment = Experiment(data, PretrainedSettings()).with_images(data)
    found = {seed: measure(experiment, seed) for seed in SEEDS}
    titles = f"Changed, among the first {FIRST}", "With the old label suggested", "Suspects", "Time"
    rows = [[*map(str, (seed, *each[:3])), f"{each[3]:.0f} s"] for seed, each in found.items()]
    print_table(["Seed", *titles], rows)
    further = np.array([measure(experiment, seed)[0] for seed in FURTHER])
    print(f"Seeds {FURTHER[0]} to {FURTHER[-1]}:", *further)
    print(f"Their mean is {further.mean():.1f}, and {(further >= LEAST).sum()} reach {LEAST}.")
    target = f"at least {LEAST} of {CHANGED} among the first {FIRST}"
    return print_targets({f"seed {seed}: {target}": found[seed][0] >= LEAST for seed in SEEDS})


if __name__ == "__main__":
    sys.exit(not run())
