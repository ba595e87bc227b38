"""watching a training on 100 points in the real window: the race beside the ordinary network"""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from kvis.core.steps import finish
from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment
from kvis.lessons.layouts import named_layouts
from kvis.lessons.setups import layout_of
from kvis.models.nets.model import MlpSettings
from kvis.models.nets.wide import WideSettings
from kvis.project import Project, write_project
from kvis.project.layout import Layout
from tests.benchmarks.outside.dragging import new_pictures
from tests.benchmarks.outside.screen import Region, virtual_screen
from tests.benchmarks.outside.session import SELDOM, launched
from tests.benchmarks.report import print_table, print_targets

ROUNDS = 3


def cases():
    """Each has the panes that the window gives it, and is counted in the first of them."""
    points = Experiment.opening().with_recipe(Recipe("moons", 100))
    wide = replace(points, model=WideSettings(width=1024))
    race = next(named.table for named in named_layouts() if named.name == "race")
    return {
        "Multilayer perceptron": (Project(replace(points, model=MlpSettings()), Layout()), "input"),
        "The race, width 1,024": (Project(wide, layout_of(race, wide)), "race"),
    }


def pictures_and_seconds(session, view):
    """Of some trainings, each from Reset to its end."""
    session.settle()
    region, seconds = Region(session.screen, session.ask("boxes")[view]), 0.0
    session.ask("record", view)
    count = 0
    for _ in range(ROUNDS):
        session.screen.keys("r")
        session.wait(session.says("paused"))
        session.watch(1, [region])
        region.clear()
        before = len(session.ask("received")[view])
        session.screen.keys("t")
        seconds += session.wait(session.says("finished"), [region], SELDOM)
        count += new_pictures(region.times, session.ask("received")[view][before:])
    return count, seconds


def run():
    found = {}
    with TemporaryDirectory() as folder, virtual_screen() as screen:
        for name, (project, view) in cases().items():
            path = Path(folder, "race.kvis")
            finish(write_project(project, path))
            with launched(screen, project=path) as session:
                found[name] = pictures_and_seconds(session, view)
    rates = {name: count / seconds for name, (count, seconds) in found.items()}
    rows = [[name, f"{rates[name]:.1f}", f"{found[name][1] / ROUNDS:.1f} s"] for name in found]
    print_table(["", "New pictures a second", "One training"], rows)
    usual, race = rates.values()
    return print_targets({"the race shows ≥ half the perceptron's pictures": race >= usual / 2})


if __name__ == "__main__":
    sys.exit(not run())
