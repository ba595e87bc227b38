"""The kernels of infinite networks under every kernel machine."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from kvis import load
from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.kernels import ArcCosine, Nngp, Ntk
from kvis.models.gp import GpSettings
from kvis.models.logistic import LogisticSettings
from kvis.models.perceptron import PerceptronSettings
from kvis.models.ridge import RidgeSettings
from kvis.models.svm.libsvm import check_fits_file
from kvis.models.svm.settings import SvmSettings
from kvis.project import Project, write_project
from kvis.studies.tuning import Tuning, TuningMap
from tests.engine.support import preset, solved
from tests.models.oracle import assert_agrees_with_svc, clouds, gram
from tests.models.training import problem_of, scripted, stripes, trained, values_problem

KERNELS = Ntk(3), Nngp(2, "erf"), ArcCosine(2, 0), ArcCosine(1, 2)
every_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=repr)
SVM = SvmSettings(C=3, tol=1e-7)
MACHINES = {
    "C-SVC": (replace(SVM, probability="on"), "three-classes"),
    "nu-SVC": (replace(SVM, nu=0.6), "moons"),
    "one-class": (replace(SVM, nu=0.31), "cloud"),
    "epsilon-SVR": (SVM, "saddle"),
    "nu-SVR": (replace(SVM, nu=0.31), "saddle"),
    "ridge": (RidgeSettings(penalty=0.1), "three-classes"),
    "gp": (GpSettings(), "sine"),
    "logistic": (LogisticSettings(), "moons"),
    "perceptron": (PerceptronSettings(max_iter=50), "moons"),
}


@every_kernel
def test_the_svm_and_ridge_agree_with_scikit_learn(kernel):
    random = np.random.default_rng(0)
    (X, y), probes = clouds(random, 40, 3, 3), random.normal(size=(20, 3))
    settings, problem = replace(SVM, kernel=kernel), problem_of(X, y)
    assert_agrees_with_svc(trained(settings, problem), problem, settings, probes)
    ridge = KernelRidge(alpha=0.1, kernel="precomputed").fit(gram(kernel, X, X), y - y.mean())
    ours = trained(RidgeSettings(kernel, 0.1), values_problem(X, y)).scores(probes)[0]
    np.testing.assert_allclose(ours, ridge.predict(gram(kernel, probes, X)) + y.mean(), atol=1e-8)


@pytest.mark.slow
@every_kernel
@pytest.mark.parametrize(("settings", "name"), MACHINES.values(), ids=MACHINES)
def test_a_project_and_a_script_give_the_same_numbers(settings, name, kernel, tmp_path):
    experiment = solved(preset(replace(settings, kernel=kernel), name, 40))
    problem, model = experiment.problem()[0], experiment.trained.fitted.model
    elsewhere = np.random.default_rng(0).normal(size=(100, problem.X.shape[1]))
    ours = model.predict(model.scores(elsewhere))
    np.testing.assert_allclose(scripted(experiment.model, problem)(elsewhere), ours, atol=2e-3)
    loaded = load(finish(write_project(Project(experiment), tmp_path / "m.kvis")))
    named = np.array(problem.classes)[ours] if problem.task == "classify" else ours
    np.testing.assert_array_equal(loaded.predict(elsewhere), named)


@pytest.mark.slow
@every_kernel
def test_images_and_tuning(kernel):
    settings, problem = replace(SVM, kernel=kernel), stripes()
    model, exact = trained(settings, problem), replace(problem, X=problem.X.astype(float))
    assert_agrees_with_svc(model, exact, settings, exact.X[::-1] * 0.9)
    *_, finding = Tuning(folds=2).run(preset(replace(settings, tol=1e-3)).study_input)
    found = TuningMap.of(finding.arrays)
    assert found.scores.shape == (13, 1)
    assert found.scores.max() > 0.6


@pytest.mark.parametrize(("settings", "name"), MACHINES.values(), ids=MACHINES)
def test_values_out_of_range_are_explained(settings, name):
    problem = preset(settings, name, 20).problem()[0]
    for kernel, size, cause in (
        (ArcCosine(12, 2), 1, "overflows, as each layer of order 2 squares .* fewer layers"),
        (ArcCosine(12, 2), 0.01, "falls to 0, as each layer of order 2"),
        (Ntk(), 1e90, r"overflows on these coordinates\. Scale the data\.$"),
    ):
        with pytest.raises(KvisError, match=cause):
            trained(replace(settings, kernel=kernel), replace(problem, X=size * problem.X))


@every_kernel
def test_a_libsvm_file_is_refused(kernel):
    with pytest.raises(KvisError, match=rf"cannot hold .*{kernel.title[:10]}.* Export a script"):
        check_fits_file(SvmSettings(kernel))
