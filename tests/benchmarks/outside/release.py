"""The first release, and the project files that it writes for both versions to open."""

import subprocess
import sys

from tests.benchmarks.outside.session import ROOT, environment

COMMIT = "31f1497"

# It runs with the first release, and so uses that release's names.
_WRITE_PROJECTS = """
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from kvis.core.steps import finish
from kvis.data.dataset import Dataset
from kvis.data.images.builtin import load_built_in
from kvis.data.presets import Recipe
from kvis.lab.experiment import Experiment, Preparation
from kvis.lab.projects import Project, write_project
from kvis.models.convnets.settings import CnnSettings
from kvis.models.nets.settings import MlpSettings

def write(name, experiment):
    finish(write_project(Project(experiment), Path(sys.argv[1], name + ".kvis")))

def table(classes, rows):
    random = np.random.default_rng(0)
    y = np.arange(rows) % classes
    X = random.normal(size=(classes, 8))[y] + random.normal(size=(rows, 8))
    names = [f"class {k}" for k in range(classes)], [f"x{k}" for k in range(8)]
    data = Dataset.of(X, y, *names, source="table", equal_axes=False)
    return Experiment.opening().with_table(data, Preparation.for_table(data))

moons = Experiment.opening().with_recipe(Recipe("moons", 1000, noise=0.25))
write("moons", moons)
write("large", replace(moons, model=MlpSettings(hidden=(2048,) * 8)))
write("three", table(3, 150))
write("hundred", table(100, 20_000))
write("game", Experiment.opening().with_game("breakout"))
digits = finish(load_built_in("digits")).dataset
write("digits", replace(moons, model=CnnSettings(epochs=100)).with_images(digits))
"""


def unpack(folder):
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, check=True, capture_output=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)


def write_projects(root, folder):
    """None has a model, so a project of points starts to train when it is opened."""
    command = [sys.executable, "-c", _WRITE_PROJECTS, folder]
    subprocess.run(command, cwd=root, env=environment(root), check=True)
