"""The pictures and tables of the studies of generalisation, on awkward points."""

import numpy as np
import pytest

from kvis.data.dataset import Dataset
from kvis.data.presets import Recipe
from kvis.data.values import ValueSet
from kvis.engine.experiment import Experiment
from kvis.models.ridge import RidgeSettings
from kvis.plots import PLOTS, items_of
from kvis.plots.generalisation.bias_variance import mean_verdicts
from kvis.project.numbers import NUMBERS
from tests.plots.support import SIZE, assert_finite
from tests.studies.test_generalisation import every_study

X, Y = np.random.default_rng(0).normal(size=(16, 3)), np.arange(16) % 2
AWKWARD = (
    Dataset.of(X[:, :2] * 1e99, Y),
    ValueSet.over(Dataset.of(X[:, :2], Y), np.ones(16)),
    Dataset.of(0 * X[:, :2], Y),
    Recipe("sine", 16).generate(),
    Dataset.of(X, Y + 1, "ABC", "uvw", equal_axes=False),
    ValueSet.over(Dataset.of(X[:, :2], Y), X[:, 2] * 1e99),
    Recipe("line", 16).generate(),
)


@pytest.mark.slow
@every_study
def test_a_finding_is_drawn_when_begun_when_done_and_over_other_points(study):
    plot = next(plot for plot in PLOTS if plot.name == study.name)
    numbers, earlier = next(one for one in NUMBERS if one.title == study.title), []
    for data in AWKWARD:
        experiment = Experiment(data, RidgeSettings())
        first, *_, last = study.run(experiment.context(None).for_studies)
        for finding in (*earlier, first, last):
            context = experiment.context(None, findings={study.name: finding})
            picture = plot.draw(context)
            assert picture.caption.startswith("Out of date") == (finding in earlier)
            for item in items_of(picture, SIZE) + items_of(picture, (160, 70)):
                assert_finite(item)
        header, *rows = numbers.rows(context, None)
        assert {len(row) for row in rows} == {len(header)}
        earlier = [last]


def test_the_mean_of_two_classes_boundaries_is_that_of_the_mean_f():
    f = np.random.default_rng(0).normal(size=(5, 4, 3))
    winners, leads = mean_verdicts((f > 0).astype(int), np.abs(f))
    np.testing.assert_allclose((2 * winners - 1) * leads, f.mean(axis=0))
