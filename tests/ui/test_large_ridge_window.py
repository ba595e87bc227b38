"""An iterated ridge model in the window."""

from dataclasses import replace

import pytest

from kvis.engine.experiment import Preparation
from kvis.models.ridge import RidgeSettings
from kvis.project.document import Storage
from tests.models.large import flat_problem


@pytest.mark.slow
def test_the_first_model_has_a_lift_and_the_method_is_stated(user):
    problem, app = flat_problem(1500, features=9, rank=3), user.app
    data = type(app.data).of(problem.X, problem.y, features="abcdefghi", equal_axes=False)
    model = RidgeSettings(solver="falkon", centres=40, components=3)
    app.load(
        replace(app.experiment.with_table(data, Preparation()), model=model), "Open", Storage()
    )
    last = user.settle()
    assert (user.results["Solver"], user.results["Components"]) == ("Falkon", "3 of 9")
    assert user.window.transport.status.text() == f"converged · step {last.progress.step}"

    user.push(user.window.transport.reset)
    first = user.settle()
    assert (user.results["Solver"], user.results["Centres"]) == ("exact, on a sample", "1,000")
    assert first.training.metric > 0.8
    assert "exact plane" in user.panes.lift.caption
