"""deep Q-learning on Catch and Breakout, and what its two switches do, in about 25 minutes"""

from time import perf_counter

import numpy as np

from kvis.models.dqn.settings import DqnSettings
from tests.benchmarks.report import print_table
from tests.models.games import game_problem

SEEDS = 0, 1, 2
TARGETS = {("catch", ""): 0.9, ("breakout", ""): 5, ("breakout", "preset=full"): 10}
SWITCHES = "", "replay=off", "target_network=off", "replay=off target_network=off"
STUDIES = (
    ("catch", ""),
    ("catch", "games=1 steps=6000 exploration=3000"),
    ("breakout", "steps=50000 discount=0.99"),
)
HEADER = ["Game", "Settings", "Mean return", "Highest mean Q", "Time", "Longest step"]


def measure(game, changes):
    """Each seed's mean return, and a row of the table."""
    settings = DqnSettings().with_texts(dict(change.split("=") for change in changes.split()))[0]
    policies, times, longest = [], [], 0
    for seed in SEEDS:
        run = settings.start(game_problem(game, seed))
        started = perf_counter()
        while not run.finished:
            asked = perf_counter()
            run.advance(2**62, asked + 0.015)
            longest = max(longest, perf_counter() - asked)
        times.append(perf_counter() - started)
        policies.append(run.freeze())
    returns = [policy.mean_return for policy in policies]
    return returns, [
        game,
        changes or "defaults",
        ", ".join(f"{value:.2f}" for value in returns),
        ", ".join(f"{np.nanmax(policy.history.values):.1f}" for policy in policies),
        f"{np.median(times):.0f} s",
        f"{longest:.2f} s",
    ]


def run():
    rows = [(game, f"{base} {switch}".strip()) for game, base in STUDIES for switch in SWITCHES]
    results = {row: measure(*row) for row in dict.fromkeys([*rows, *TARGETS])}
    print_table(HEADER, [cells for _, cells in results.values()])
    targets = {
        f"{' '.join(row).strip()} reaches {least} on every seed": min(results[row][0]) >= least
        for row, least in TARGETS.items()
    }
    print("", *(f"{'met' if met else 'MISSED'}: {goal}" for goal, met in targets.items()), sep="\n")
    return all(targets.values())
