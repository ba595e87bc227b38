"""EigenPro, Falkon and principal components, against the exact solve and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from kvis.core.arrays import SavedArrays, grid_points
from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.kernels import Gaussian, Laplacian, Linear, Polynomial
from kvis.kernels.exponential import exponentiate
from kvis.models.large_ridge import centres, eigenpro, system
from kvis.models.large_ridge.centres import Centres
from kvis.models.ridge import RidgeClassifier, RidgeSettings
from tests.models.large import flat_problem, large_problem, ringnorm
from tests.models.pretend_gpu import pretend_gpu
from tests.models.training import (
    accuracy,
    facts,
    finished,
    problem_of,
    scripted,
    stripes,
    trained,
)

EIGENPRO = RidgeSettings(Gaussian(0.1), 0.5, solver="eigenpro", passes=100)
FALKON = RidgeSettings(Gaussian(0.1), 0.5, solver="falkon", centres=60)
BOTH = pytest.mark.parametrize("settings", [EIGENPRO, FALKON], ids=lambda s: s.solver)
TASKS = pytest.mark.parametrize("task", ["values", 2, 3])
ELSEWHERE = large_problem(2, 50, seed=5).X


@pytest.fixture(autouse=True)
def _small_samples(request, monkeypatch):
    """Or the first model of a small problem would be its solution."""
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(system, "FIRST_ROWS", 60)
        monkeypatch.setattr(eigenpro, "_SAMPLE", 120)


def columns(problem):
    is_values = problem.task == "regress"
    return problem.y[:, None] if is_values else np.eye(problem.y.max() + 1)[problem.y]


def assert_near(scores, expected, share):
    np.testing.assert_allclose(scores, expected, atol=share * expected.std())


def test_the_exponential_is_right_to_single_precision():
    values = np.linspace(-40, 0, 100_001, dtype=np.float32)
    expected = np.exp(values.astype(float))
    exponentiate(values)
    np.testing.assert_allclose(values, expected, rtol=4e-7)


@pytest.mark.parametrize("device", [None, "cpu"])
def test_products_in_tiles_and_threads_are_those_of_the_whole_matrix(device, monkeypatch):
    monkeypatch.setattr(centres, "_CPU_TILE", (7, 16))
    monkeypatch.setattr(centres, "BLOCK_WORK", 10_000)
    monkeypatch.setattr(centres, "blas_threads", lambda: 3)
    random = np.random.default_rng(0)
    vectors, X = 1e4 + random.normal(size=(50, 4)), 1e4 + random.normal(size=(70, 4))
    C, Z = random.normal(size=(50, 3)), random.normal(size=(70, 3))
    own, K = Centres(Gaussian(0.3), vectors, device), rbf_kernel(X - 1e4, vectors - 1e4, 0.3)
    assert_near(finish(own.summing(X, 1e60 * C[:37])), 1e60 * K[:, :37] @ C[:37], 1e-5)
    assert_near(own.gradient(own.rows(X), C, Z), K.T @ (K @ C - Z), 1e-5)
    assert_near(finish(own.moments(X, Z, C))[0], C.T @ K.T @ K @ C, 1e-5)
    assert abs(finish(own.summing(np.full((1, 4), 1e100), C))).max() < 1e-15


@TASKS
def test_eigenpro_converges_to_kernel_ridge(task):
    problem = large_problem(task, 300)
    run, Z = finished(EIGENPRO.start(problem)), columns(problem)
    peer = KernelRidge(0.5, kernel="rbf", gamma=0.1).fit(problem.X, Z - Z.mean(axis=0))
    assert run.converged
    assert_near(run.freeze().scores(ELSEWHERE).T, peer.predict(ELSEWHERE) + Z.mean(axis=0), 3e-3)


@TASKS
def test_falkon_converges_to_ridge_on_nystroem_features(task):
    problem = large_problem(task, 1500)
    run, Z = finished(FALKON.start(problem)), columns(problem)
    model = run.freeze()
    features = Nystroem(gamma=0.1, n_components=60).fit(problem.X[model.support_keys]).transform
    peer = Ridge(0.5, fit_intercept=False).fit(features(problem.X), Z - Z.mean(axis=0))
    expected = peer.predict(features(ELSEWHERE)).reshape(50, -1) + Z.mean(axis=0)
    assert (run.converged, facts(model)["centres"]) == (True, 60)
    assert run.steps > 2
    assert_near(model.scores(ELSEWHERE).T, expected, 0.01)


@pytest.mark.parametrize("kernel", [Gaussian(0.5), Linear(), Polynomial(0.5, 1.0, 3)], ids=str)
def test_falkon_is_the_exact_solve_where_few_centres_span_the_rest(kernel):
    problem, exact = large_problem("values", 900, 2), RidgeSettings(kernel, 0.1)
    problem = replace(problem, X=2 * np.sin(problem.X))  # so that no point is far from the centres
    model = trained(replace(exact, solver="falkon", centres=400), problem)
    assert len(model.support_keys) < 200
    assert_near(model.scores(problem.X), trained(exact, problem).scores(problem.X), 2e-3)
    xs, ys = np.linspace(-2, 2, 9), np.linspace(-1, 1, 7)
    assert_near(model.grid_scores(xs, ys), model.scores(grid_points(xs, ys)), 1e-6)


@pytest.mark.parametrize("kernel", [Laplacian(0.2), Linear(), Gaussian(200.0)], ids=str)
def test_eigenpro_takes_other_kernels_in_double_precision(kernel):
    problem = large_problem(2, 150)
    model = trained(replace(EIGENPRO, kernel=kernel), problem)
    assert model.centres.device is None
    exact = trained(RidgeSettings(kernel, 0.5), problem)
    assert_near(model.scores(problem.X), exact.scores(problem.X), 5e-3)


@BOTH
def test_every_step_is_a_model_with_a_true_plane(settings):
    problem = large_problem(3, 600 if settings is FALKON else 150)
    run, models = replace(settings, passes=2).start(problem), []
    while not run.finished:
        run.advance(len(models), np.inf)
        models.append(run.freeze())
    assert len(models) > 3
    assert "first model" in models[0].method_notes()[0]
    for model in models:
        space, terms = model.space(0, 2), model.expansion(0, 2)
        f = terms.c @ rbf_kernel(terms.vectors, ELSEWHERE, 0.1) - terms.bias
        assert_near(space.f(ELSEWHERE), f, 1e-3)
        assert_near(model.between(model.scores(ELSEWHERE), 0, 2), f, 1e-3)
        squared_norm = terms.c @ rbf_kernel(terms.vectors, gamma=0.1) @ terms.c
        assert space.norm**2 == pytest.approx(squared_norm, 1e-3)
        np.testing.assert_array_equal(terms.vectors, problem.X[terms.keys])
        assert accuracy(model, problem) > 0.5  # a third is chance


def test_stopping_early_is_said():
    problem = large_problem(2, 600)
    early, cut = (finished(replace(s, passes=1).start(problem)) for s in (EIGENPRO, FALKON))
    assert (early.converged, early.warnings) == (None, ())
    assert "stops after 1 pass over the 600 points" in early.freeze().method_notes()[0]
    assert cut.converged is False
    assert "Falkon has not converged" in cut.warnings[0]


@pytest.mark.parametrize(
    ("shape", "solver"),
    [
        ((10_000, 784), "exact"),
        ((10_001, 49), "falkon"),
        ((10_001, 50), "eigenpro"),
        ((100_000, 784), "eigenpro"),
        ((100_001, 784), "falkon"),
    ],
)
def test_the_shape_chooses_the_solver(shape, solver):
    problem = replace(large_problem(2, 4), X=np.broadcast_to(0.0, shape))
    assert RidgeSettings().solver_for(problem) == solver


def test_the_exact_solve_stays_as_it_was_and_gives_way_when_points_are_added():
    small, large = large_problem(2, 30, 2), large_problem(2, 10_001, 2)
    run = finished(RidgeSettings().start(small))
    assert type(run.freeze()) is RidgeClassifier
    assert not run.carry_on(large, RidgeSettings())
    with pytest.raises(KvisError, match="at most 10,000 training points, not 10,001"):
        RidgeSettings(solver="exact").start(large)


def test_many_points_get_a_pass_and_a_half_as_in_their_script(monkeypatch):
    monkeypatch.setattr(eigenpro, "_CELLS", 1)
    problem, settings = large_problem("values", 310), replace(EIGENPRO, passes="auto")
    run, batch = finished(settings.start(problem)), eigenpro.sizes(310)[2]
    assert (batch, run.steps) == (31, 10 + 5 + 1)  # the last step repeats the one before
    assert "stops after 1.5 passes" in run.freeze().method_notes()[0]
    assert_near(scripted(settings, problem)(ELSEWHERE), run.freeze().scores(ELSEWHERE)[0], 1e-3)


@pytest.mark.parametrize(("features", "components"), [(2, "all"), (5, 2)])
def test_very_many_points_of_a_plane_are_scored_as_few_are(features, components):
    problem, X = large_problem(2, 400, features), large_problem(2, 30_000, features, seed=5).X
    model = trained(replace(FALKON, kernel=Gaussian(2.0), components=components), problem)
    assert_near(model.scores(X)[:, :500], model.scores(X[:500]), 1e-3)
    space, weights = model.space(0, 1), np.ones((1, 50))
    if components == "all":
        assert_near(space.sums(X[:50], weights, X), weights @ space.inner(X[:50], X), 1e-6)
    else:
        assert space.sums is None  # it would take whole rows for reduced ones


def test_principal_components_are_scikit_learns():
    problem = flat_problem(200)
    model = trained(RidgeSettings(Gaussian(0.1), components=12), problem)
    pca, Z = PCA(12, svd_solver="full").fit(problem.X), columns(problem)
    peer = KernelRidge(kernel="rbf", gamma=0.1).fit(pca.transform(problem.X), Z - Z.mean(axis=0))
    X = problem.X[:20] + 0.1
    assert_near(model.scores(X).T, peer.predict(pca.transform(X)) + Z.mean(axis=0), 1e-6)
    assert_near(model.space(0, 1).inner(X, X), rbf_kernel(pca.transform(X), gamma=0.1), 1e-6)
    terms = model.expansion(0, 1)
    assert_near(terms.c @ terms.kernel(terms.vectors, X) - terms.bias, model.space(0, 1).f(X), 1e-9)
    share = pca.explained_variance_ratio_.sum()
    assert (
        f"12 principal components of the 240 features, with {share:.0%}" in model.method_notes()[0]
    )


def test_rows_are_reduced_only_if_that_keeps_most_of_their_variance():
    flat, round_ = flat_problem(70), large_problem(2, 400, 240)
    found = [
        facts(trained(settings, problem)).get("components")
        for settings, problem in (
            (FALKON, flat),
            (FALKON, round_),
            (replace(FALKON, components="all"), flat),
            (replace(FALKON, kernel=Linear()), flat),
            (RidgeSettings(), flat),
        )
    ]
    assert found == [50, None, None, None, None]


CASES = {
    "eigenpro": (replace(EIGENPRO, passes=2), large_problem("values", 200)),
    "falkon": (FALKON, large_problem(3, 600)),
    "reduced eigenpro": (replace(EIGENPRO, passes=2), flat_problem(200)),
    "reduced exact": (RidgeSettings(components=5), flat_problem(100)),
}


@pytest.mark.parametrize(("settings", "problem"), CASES.values(), ids=CASES)
def test_a_script_trains_the_same_model(settings, problem):
    model = trained(settings, problem)
    expected, found = model.predict(model.scores(problem.X)), scripted(settings, problem)(problem.X)
    if problem.task == "regress":
        assert_near(found, expected, 1e-3)
    else:
        assert (found != expected).sum() <= 1


IMAGES = {"images": (RidgeSettings(), stripes()), "eigenpro images": (EIGENPRO, stripes())}


@pytest.mark.parametrize(("settings", "problem"), (CASES | IMAGES).values(), ids=CASES | IMAGES)
def test_a_saved_model_is_the_same(settings, problem):
    model = trained(settings, problem)
    again = settings.thaw(SavedArrays(model.arrays()), problem.X.shape[1])
    np.testing.assert_allclose(again.scores(problem.X), model.scores(problem.X), atol=1e-9)
    assert (again.facts(), again.method_notes()) == (model.facts(), model.method_notes())
    with pytest.raises(KvisError, match="wrong values in the solver"):
        settings.thaw(
            SavedArrays(model.arrays() | {"method": np.array([3, 1])}), problem.X.shape[1]
        )


def test_a_few_images_are_solved_exactly():
    problem = stripes()
    X, Z = problem.X.astype(float), columns(problem)
    peer = KernelRidge(0.01, kernel="rbf", gamma=0.1).fit(X, Z - Z.mean(axis=0))
    scores = trained(RidgeSettings(Gaussian(0.1), 0.01), problem).scores(problem.X)
    assert_near(scores.T, peer.predict(X) + Z.mean(axis=0), 1e-8)


@BOTH
def test_extreme_data(settings):
    problem = large_problem("values", 100)
    usual = trained(settings, problem).scores(ELSEWHERE)
    huge = trained(settings, replace(problem, X=problem.X + 1e6, y=problem.y * 1e90))
    assert_near(huge.scores(ELSEWHERE + 1e6), usual * 1e90, 0.01)
    level = trained(settings, replace(problem, y=np.full(100, 0.1)))
    assert (level.space().norm, level.scores(ELSEWHERE).tolist()) == (0, [[0.1] * 50])
    for kernel in Gaussian(), Linear():
        same = trained(replace(settings, kernel=kernel), replace(problem, X=0 * problem.X))
        assert same.scores(np.zeros((1, 8))).item() == pytest.approx(problem.y.mean(), 1e-3)
    with pytest.raises(KvisError, match="overflows"):
        trained(
            replace(settings, kernel=Polynomial(1.0, 1.0, 50)), replace(problem, X=1e6 * problem.X)
        )


@BOTH
def test_a_fit_that_is_often_paused_gives_the_same_model(settings):
    problem, settings = large_problem(2, 300), replace(settings, passes=3)
    run, pauses = settings.start(problem), 0
    while not run.finished:
        run.advance(2**62, 0.0)
        pauses += 1
    assert pauses > 2 * run.steps
    np.testing.assert_array_equal(run.freeze().plain.c, trained(settings, problem).plain.c)


@BOTH
def test_on_a_pretend_gpu(settings):
    problem, settings = large_problem(3, 300), replace(settings, passes=3)
    expected = trained(settings, problem).scores(ELSEWHERE)
    with pretend_gpu() as gpu:
        run = finished(settings.start(problem, "mps"))
        trained_by, scores = gpu.operations, run.freeze().scores(ELSEWHERE)
        double = finished(replace(settings, kernel=Laplacian()).start(problem, "mps"))
    assert (run.device, run.warnings) == ("mps", ())
    assert 20 < trained_by < gpu.operations
    assert_near(scores, expected, 1e-3)
    assert (double.device, "on the CPU" in double.warnings[0]) == ("cpu", True)


@pytest.mark.slow
@pytest.mark.parametrize(("solver", "share"), [("eigenpro", 0.01), ("falkon", 0.1)])
def test_the_defaults_are_near_the_exact_solve_on_more_points_than_their_samples(solver, share):
    (X, y), new = ringnorm(5000), ringnorm(500, seed=1)[0]
    expected = trained(RidgeSettings(), problem_of(X, y)).scores(new)
    run = finished(RidgeSettings(solver=solver).start(problem_of(X, y)))
    assert run.converged
    assert (run.freeze().scores(new) - expected).std() < share * expected.std()
