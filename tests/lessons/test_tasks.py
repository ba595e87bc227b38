from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog

from kvis.data.dataset import Dataset
from kvis.data.presets import Recipe
from kvis.engine.messages import Snapshot
from kvis.lessons.measures import Situation
from kvis.lessons.tasks import Condition, Task
from kvis.models.gp import GpSettings
from kvis.project.layout import Layout
from tests.engine.digits import digits
from tests.engine.support import Session
from tests.lessons.support import TANGLE, seven


def settled(experiment, *commands):
    return Situation(experiment, Session(experiment, (), *commands).first, Layout())


def without_model(data):
    return Situation(seven(), Snapshot(0, replace(seven(), data=data)), Layout())


@pytest.mark.parametrize("seed", range(30))
def test_separable_agrees_with_a_linear_program(seed):
    X, y = np.random.default_rng(seed).normal(size=(6, 2)), np.arange(6) % 2
    bounds = -(2 * y[:, None] - 1) * np.column_stack([X, np.ones(6)])
    exists = linprog(np.zeros(3), bounds, -np.ones(6), bounds=(None, None)).success
    far_and_uneven = Dataset.of(X * (1e-4, 1e3) + 1e6, y)
    assert without_model(far_and_uneven).measure("separable") == ("yes" if exists else "no")


def test_changes_count_each_point_once():
    data = seven().data.moved(np.array([0]), np.array([[5.0, 5]])).relabelled(np.array([0, 1]), 1)
    data = data.removed(np.array([2])).added(np.zeros((2, 2)), 0)
    assert without_model(data).measure("changed") == 5


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        (("fact:margin", "is", 2.121), True),
        (("fact:margin", "at least", 2.13), False),
        (("fact:margin", "at most", 2.13), True),
        (("fact:n_support", "is", 3), True),
        (("fact:n_support", "is not", 3), False),
        (("setting:C", "is", np.inf), True),
        (("setting:C", "at most", 1e12), False),
        (("setting:kernel", "is", "linear"), True),
        (("setting:kernel", "at least", 1), False),
        (("setting:gamma", "is not", 1), False),
        (("held_out_accuracy", "at most", 100), False),
        (("training_errors", "is", 0), True),
    ],
)
def test_conditions_on_the_worked_example(condition, holds):
    assert Condition(*condition).accepts(settled(seven()).measure(condition[0])) is holds


def test_reset_does_not_pass_for_few_support_vectors():
    task = Task("Few", (Condition("fact:n_support", "at most", 2),))
    assert task.mark(task.measured(settled(seven(), "reset"))) == "open"


def test_a_task_tells_when_only_too_many_points_were_changed():
    one = seven().data.relabelled(np.array([2]), 1)
    two = one.moved(np.array([4]), np.array([[2.0, 4]]))
    situations = map(without_model, (seven().data, one, two))
    verdicts = [TANGLE.mark(TANGLE.measured(situation)) for situation in situations]
    assert verdicts == ["open", "solved", "overdone"]


def test_values_have_an_rmse_and_no_accuracy_and_a_new_height_is_a_change():
    experiment = replace(seven().with_recipe(Recipe("sine", 20)), model=GpSettings.for_drawing())
    data, situation = experiment.data, settled(experiment)
    errors = situation.snapshot.fitted.predict(data.X) - data.targets
    assert situation.measure("training_rmse") == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert situation.measure("training_accuracy") is situation.measure("training_errors") is None
    assert situation.measure("setting:noise") == 0.15
    assert situation.measure("setting:noise_variance") == 0.04
    raised = experiment.with_data(data.relabelled(np.array([3]), 2.0))
    assert replace(situation, snapshot=Snapshot(0, raised)).measure("changed") == 1


def test_every_measure_answers_for_every_kind_of_data():
    for experiment in (seven(), digits(), seven().with_game("catch")):
        situation = settled(experiment)
        found = {name: situation.measure(name) for name in situation.titles()}
        assert found["model"] == experiment.model.name
        assert (found["separable"] is not None) == (experiment.kind == "points")
