"""The views of a table's columns from `kvis export`."""

from pathlib import Path

import pytest

from kvis.cli import main
from kvis.core.steps import finish
from kvis.engine.experiment import Experiment, Preparation
from kvis.kernels import Linear
from kvis.models.svm.settings import SvmSettings
from kvis.project import Project, write_project
from tests.studies.tables import table


@pytest.fixture(autouse=True)
def _project(_in_an_empty_folder):
    experiment = Experiment(table(), SvmSettings(Linear()), Preparation(0.3, "standard"))
    finish(write_project(Project(experiment), Path("a.kvis")))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--view importance", "fall in ROC AUC when shuffled"),
        ("--view dependence", "dose"),
        ("--view dependence --column ward", "ward = north"),
        ("--view weights", "ward = west"),
        ("--view loadings", "component 2"),
    ],
)
def test_each_view_is_measured_and_written(options, words):
    assert main(["export", "a.kvis", "a.svg", *options.split()]) == 0
    assert words in Path("a.svg").read_text(encoding="utf-8")


def test_an_unknown_column_is_refused_with_the_names_of_the_others(capsys):
    assert main(["export", "a.kvis", "a.svg", "--view", "dependence", "--column", "Ward"]) != 0
    assert "no column “Ward”; it reads “dose”, “ward”" in capsys.readouterr().err
