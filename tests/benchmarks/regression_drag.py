"""a drag among 1,000 points in the real window: regression beside the classifier"""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from kvis.core.steps import finish
from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment
from kvis.models.gp import GpSettings
from kvis.models.svm.settings import SvmSettings
from kvis.project import Project, write_project
from kvis.project.layout import Layout
from tests.benchmarks.outside.dragging import GRIP, PATH, Drag, new_pictures
from tests.benchmarks.outside.screen import Region, virtual_screen
from tests.benchmarks.outside.session import launched
from tests.benchmarks.report import print_table, print_targets

SECONDS = 6
VIEWS = "input", "lift", "surface"
# The point stays far outside the tube on its path, so each of its moves changes the model.
ON_THE_SINE = Recipe("sine", 1000), (0.7, 1.0), [(0.1, -1.0), (1.1, -1.0)]
ON_THE_SADDLE = Recipe("saddle", 1000), (1.7, 0.0), PATH
CASES = {
    "Classifier, moons": (SvmSettings, Recipe("moons", 1000, noise=0.25), GRIP, PATH),
    "SVR, sine": (SvmSettings, *ON_THE_SINE),
    "SVR, saddle": (SvmSettings, *ON_THE_SADDLE),
    "Gaussian process, sine": (GpSettings, *ON_THE_SINE),
    "Gaussian process, saddle": (GpSettings, *ON_THE_SADDLE),
}


def pictures_a_second(session, grip, path):
    """For each of VIEWS. The input space counts only changes away from the pointer."""
    session.settle()
    drag, boxes = Drag(session, grip, path), session.ask("boxes")
    drag.pick_up()
    session.settle()
    scenes = {name: Region(session.screen, boxes[name]) for name in VIEWS[1:]}
    for name in scenes:
        session.ask("record", name)
    drag.sweep(SECONDS, scenes.values())
    session.screen.release()
    received = session.ask("received")
    counts = (new_pictures(scenes[name].times, received[name]) for name in scenes)
    return [count / SECONDS for count in (len(drag.boundary.times), *counts)]


def run(words=()):
    """All cases have the classifier's panes. `words` choose among the regressions by name."""
    rates, (classifier, *others) = {}, CASES
    with TemporaryDirectory() as folder, virtual_screen() as screen:
        for name in classifier, *(name for name in others if all(w in name for w in words)):
            kind, recipe, grip, path = CASES[name]
            experiment = replace(Experiment.opening().with_recipe(recipe), model=kind.for_drawing())
            project = Path(folder, "drag.kvis")
            finish(write_project(Project(experiment, Layout()), project))
            with launched(screen, project=project) as session:
                rates[name] = pictures_a_second(session, grip, path)
    rows = [[name, *(f"{rate:.1f}" for rate in found)] for name, found in rates.items()]
    print_table(["New pictures a second", "Input space", "Lift", "Surface"], rows)
    usual = rates.pop(classifier)
    return print_targets(
        {
            f"{name}: {view} ≥ half the classifier's": rate >= bar / 2
            for name, found in rates.items()
            for view, rate, bar in zip(VIEWS, found, usual, strict=True)
        }
    )


if __name__ == "__main__":
    sys.exit(not run(sys.argv[1:]))
