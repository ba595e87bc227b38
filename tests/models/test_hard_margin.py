import math
import runpy
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.preprocessing import PolynomialFeatures

from kvis import KernelSVC
from kvis.cli import main
from kvis.core.errors import KvisError
from kvis.kernels import Formula, Gaussian, Laplacian, Linear, Polynomial, Sigmoid
from kvis.models.svm.separation import Inseparable
from kvis.models.svm.settings import SvmSettings
from tests.models.oracle import KERNELS, clouds, gram
from tests.models.training import facts, finished, preset, problem_of, trained

HARD = SvmSettings(Linear(), math.inf)
HOMEWORK = problem_of(
    [(1, 1), (2, 3), (4, 2), (3, 3.5), (0, -1), (-1, 0), (-2, -1)], [1, 1, 1, 1, 0, 0, 0]
)


def assert_optimal(model, problem, settings, within=1e-8):
    """Both problems are feasible and have one value, which proves that both are solved."""
    terms, y = model.expansion(0, 1), 2 * problem.y - 1
    sums = terms.c @ gram(settings.kernel, terms.vectors, problem.X)
    slacks, half = (1 - y * (sums - terms.bias)).clip(min=0), terms.c @ sums[terms.keys] / 2
    alphas = terms.c * y[terms.keys]
    assert ((alphas > 0) & (alphas <= settings.C)).all()
    assert abs(terms.c.sum()) <= 1e-10 * alphas.sum()
    hard = math.isinf(settings.C)
    assert not hard or slacks.max() <= within
    primal = half if hard else half + settings.C * slacks.sum()
    assert primal == pytest.approx(alphas.sum() - half, rel=within)


def test_the_worked_example():
    model = trained(HARD, HOMEWORK)
    terms = model.expansion(0, 1)
    assert terms.c @ terms.vectors == pytest.approx([2 / 3, 2 / 3])
    assert terms.bias == pytest.approx(1 / 3)
    assert facts(model)["margin"] == pytest.approx(2.1213, abs=5e-5)
    assert dict(zip(terms.keys, terms.c, strict=True)) == pytest.approx(
        {0: 4 / 9, 4: -2 / 9, 5: -2 / 9}
    )


@pytest.mark.parametrize("kernel", KERNELS[:4], ids=repr)
def test_primal_equals_dual_at_the_default_tolerance_cold_and_warm(kernel):
    for seed in range(25):
        random = np.random.default_rng(seed)
        problem = problem_of(*clouds(random, random.integers(4, 120), random.integers(1, 6)))
        settings = SvmSettings(kernel, 10 ** random.uniform(-2, 2))
        run = finished(settings.start(problem))
        assert_optimal(run.freeze(), problem, settings)
        problem = replace(problem, X=problem.X + np.eye(len(problem.X), 1))
        assert run.carry_on(problem, settings)
        assert_optimal(finished(run).freeze(), problem, settings)


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_the_verdict_is_a_linear_programs_and_the_margin_is_the_widest(degree):
    settings, verdicts = SvmSettings(Polynomial(1.0, 1.0, degree), math.inf), []
    for seed in range(40):
        random = np.random.default_rng(seed)
        lifted = PolynomialFeatures(degree).fit(np.zeros((1, 2)))
        X = random.normal(size=(2 * lifted.n_output_features_, 2))  # Cover: half are separable
        problem = problem_of(X, np.arange(len(X)) % 2)
        rows = lifted.transform(X) * (2 * problem.y - 1)[:, None]
        program = linprog(0 * rows[0], -rows, -np.ones(len(X)), bounds=(None, None))
        verdicts.append(program.success)
        if program.success:
            assert_optimal(trained(settings, problem), problem, settings, within=1e-5)
        else:
            with pytest.raises(Inseparable, match="A and B cannot be separated by this kernel"):
                trained(settings, problem)
    assert 5 < sum(verdicts) < 35


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize("gap", [1e-2, 1e-4, 1e-5])
def test_a_narrow_margin_is_found_and_as_narrow_an_overlap_is_refused(gap, unit):
    random, y = np.random.default_rng(0), np.arange(300) % 2
    along, across = random.uniform(-1, 1, 300), random.uniform(0, 1, 300)
    along[:3], across[:3] = (-0.9, 0.1, 0.8), 0

    def posed(gap):
        X = np.column_stack([along, (2 * y - 1) * (across + gap / 2)])
        return problem_of(unit * X @ [[0.6, 0.8], [-0.8, 0.6]], y)

    run = finished(HARD.start(posed(gap)))
    assert run.converged
    assert facts(run.freeze())["margin"] == pytest.approx(gap * unit, rel=1e-4)
    with pytest.raises(Inseparable):
        trained(HARD, posed(-gap))


@pytest.mark.parametrize("kernel", [Gaussian(1.0), Laplacian(1.0)], ids=repr)
def test_a_radial_kernel_separates_noisy_points(kernel):
    settings, problem = SvmSettings(kernel, math.inf), preset("blobs")
    assert_optimal(trained(settings, problem), problem, settings, within=1e-6)


@pytest.mark.parametrize(
    ("kernel", "problem", "says"),
    [
        (Linear(), preset("moons", 3000), "by this kernel"),
        (Linear(), problem_of([(0,), (2,), (5,), (3,)], [0, 1, 1, 2]), "B and C cannot"),
        (Linear(), problem_of([(0,), (0,)], [0, 1]), "one point lies in both"),
        (Gaussian(1.0), problem_of([(0,), (1,), (1,)], [0, 0, 1]), "one point lies in both"),
        (Gaussian(0.1), preset("blobs", 1000), "lost in rounding"),
    ],
)
def test_it_says_why_long_before_the_iteration_cap(kernel, problem, says):
    run = SvmSettings(kernel, math.inf).start(problem)
    for _ in range(2):
        with pytest.raises(Inseparable, match=says):
            finished(run)
    assert max(run.iterations) < 500_000


def test_a_run_goes_between_hard_soft_and_inseparable():
    problem, kernel = preset("separable"), Linear()
    mixed = replace(problem, y=problem.y ^ (problem.keys < 2))
    run = finished(HARD.start(problem))
    for C in 0.1, math.inf, 1e4, math.inf:
        settings = SvmSettings(kernel, C)
        assert run.carry_on(problem, settings)
        assert_optimal(finished(run).freeze(), problem, settings)
        assert run.carry_on(mixed, HARD)
        with pytest.raises(Inseparable):
            finished(run)
        assert run.carry_on(problem, settings)
        assert_optimal(finished(run).freeze(), problem, settings)


def test_a_kernel_with_no_feature_space_is_refused():
    for kernel in Sigmoid(1.0), Formula("-dist(s, t)"):
        with pytest.raises(KvisError, match="hard margin needs a feature space"):
            SvmSettings(kernel, math.inf).start(HOMEWORK)


def test_only_the_svms_price_may_be_infinite():
    for text in "inf", "∞":
        assert math.isinf(SvmSettings().with_texts({"C": text})[0].C)
    for key, text in ("C", "-inf"), ("C", "nan"), ("gamma", "inf"):
        with pytest.raises(KvisError, match=f"{key} must be"):
            SvmSettings().with_texts({key: text})


def test_the_estimator_has_it():
    model = KernelSVC("linear", C=np.inf).fit(HOMEWORK.X, HOMEWORK.y)
    assert [*model.coef_[0], *model.intercept_] == pytest.approx([2 / 3, 2 / 3, -1 / 3])
    with pytest.raises(ValueError, match="Classes cat and dog cannot be separated"):
        model.fit([[0], [1], [2]], ["cat", "dog", "cat"])


def test_it_is_set_saved_and_exported_from_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    hard = ["--set", "kernel=linear", "--set", "C=inf"]
    assert main(["fit", "separable", *hard, "--json", "--save", "hard.kvis"]) == 0
    assert main(["export", "hard.kvis", "hard.py"]) == 0
    runpy.run_path("hard.py", run_name="__main__")
    assert capsys.readouterr().out.endswith("Training accuracy: 100.0000%\n")
    assert main(["fit", "xor", *hard]) == 2
    assert "cannot be separated" in capsys.readouterr().err
