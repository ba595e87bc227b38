"""EigenPro and Falkon give on a GPU what they give on the CPU."""

import numpy as np
import pytest

from kvis.models.ridge import RidgeSettings
from tests.models.large import large_problem
from tests.models.test_gpu_images import GPU
from tests.models.training import finished, trained

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not GPU, reason="needs a CUDA or MPS device")]


@pytest.mark.parametrize("task", ["values", 3])
@pytest.mark.parametrize("solver", ["eigenpro", "falkon"])
def test_the_same_scores(solver, task):
    problem, X = large_problem(task, 20_000, 20), large_problem(task, 500, 20, seed=5).X
    settings = RidgeSettings(solver=solver, passes=3)
    run, expected = finished(settings.start(problem, GPU)), trained(settings, problem).scores(X)
    assert run.device == GPU
    np.testing.assert_allclose(run.freeze().scores(X), expected, atol=0.01 * expected.std())
