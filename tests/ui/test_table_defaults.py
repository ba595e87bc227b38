"""A table gets the same model in the window as from `kvis fit`."""

from dataclasses import replace

import numpy as np
import pytest

from kvis.cli import main
from kvis.data.dataset import Dataset
from kvis.engine.experiment import Experiment, Preparation
from kvis.kernels import Linear
from kvis.models import models_for
from kvis.project import read_project
from tests.engine.support import SVM

HOMEWORK = Dataset.of([(1, 1), (2, 2), (0, 0), (1, 0)], [1, 1, 0, 0], equal_axes=False)


def test_an_imported_table_gets_the_model_of_kvis_fit(user, wine, tmp_path):
    path = tmp_path / "fitted.kvis"
    assert main(["fit", str(wine), "--holdout", "0.2", "--save", str(path)]) == 0
    ours = user.settle().fitted
    theirs = read_project(path).experiment.trained.fitted
    X = user.app.data.X
    np.testing.assert_allclose(ours.scores(X), theirs.scores(X), atol=1e-8)


@pytest.mark.parametrize("kind", models_for("points"), ids=lambda kind: kind.name)
def test_every_model_starts_on_a_table_with_its_defaults(kind):
    drawing = replace(Experiment.opening(), model=kind.for_drawing())
    table = drawing.with_table(HOMEWORK, Preparation())
    assert table.model == table.default_model(kind) == kind().resolved(table.problem()[0])


def test_settings_that_the_user_chose_are_kept():
    def imported(**changes):
        drawing = replace(Experiment.opening(), model=replace(SVM, **changes))
        return drawing.with_table(HOMEWORK, Preparation())

    assert imported(kernel=Linear()).model == replace(SVM, kernel=Linear(), C=1)
    assert np.inf == imported(C=np.inf).model.C
    chosen = replace(imported(), model=SVM)
    assert chosen.with_table(HOMEWORK, Preparation()).model == SVM
    assert Experiment.opening().with_table(HOMEWORK.cleared(), Preparation()).model == SVM
