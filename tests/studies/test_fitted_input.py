from dataclasses import replace

import pytest

from kvis.core.arrays import SavedArrays
from kvis.core.steps import finish
from kvis.engine.experiment import Experiment
from kvis.engine.training import Training
from kvis.models.baselines.neighbours import NeighboursSettings
from kvis.models.svm.settings import SvmSettings
from tests.studies.support import MOONS


def given(data=MOONS, model=None):
    experiment = Experiment(data, model or SvmSettings())
    training = Training(experiment, "cpu")
    finish(training.to_the_end(recording=False))
    return experiment.context(training.trained().fitted).for_studies


@pytest.mark.parametrize("model", [SvmSettings(), NeighboursSettings()])
def test_a_saved_model_is_known_again(model):
    first = given(model=model)
    thawed = model.thaw(SavedArrays(first.fitted.model.arrays()), 2)
    again = replace(first, fitted=replace(first.fitted, model=thawed))
    assert again.fitted_text == first.fitted_text != ""


def test_other_models_are_told_apart():
    inputs = given(), given(MOONS.take(slice(60))), given(model=SvmSettings(C=9.0))
    assert len({each.fitted_text for each in inputs}) == 3
