"""LIBSVM's five machines on a GPU, against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC

from kvis import KernelSVC
from tests.models.oracle import clouds
from tests.models.test_gpu_images import GPU
from tests.models.test_svm_types import TYPES, assert_agrees, random_case
from tests.models.training import finished

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not GPU, reason="needs a CUDA or MPS device")]


@pytest.mark.parametrize("count", [500, 2500], ids=["rows come back", "only sums come back"])
@pytest.mark.parametrize("kind", TYPES)
def test_each_machine_cold_and_after_a_move(kind, count):
    problem, settings = random_case(kind, np.random.default_rng(0), count, 30)
    run = finished(settings.start(problem, GPU))
    assert_agrees(run.freeze(), problem, settings)
    problem = replace(problem, X=problem.X + np.eye(count, 1))
    assert run.carry_on(problem, settings)
    assert_agrees(finished(run).freeze(), problem, settings)
    assert (run.device, run.converged) == (GPU, True)


def test_the_estimator_with_many_classes_and_probabilities():
    X, y = clouds(np.random.default_rng(0), 6000, 30, 4)
    options = {"tol": 1e-4, "decision_function_shape": "ovo"}
    ours = KernelSVC(device=GPU, probability=True, random_state=0, **options).fit(X, y)
    expected = SVC(**options).fit(X, y).decision_function(X[:500])
    np.testing.assert_allclose(ours.decision_function(X[:500]), expected, atol=3e-3)
    chances = KernelSVC(**ours.get_params() | {"device": "cpu"}).fit(X, y).predict_proba(X[:500])
    np.testing.assert_allclose(ours.predict_proba(X[:500]), chances, atol=0.02)
