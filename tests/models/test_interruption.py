"""Work comes in short pieces at any setting, and where it is cut changes no result.

Nothing is timed. The tests count the work that is done with a deadline that has already passed.
"""

import math
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits
from torch.utils.flop_counter import FlopCounterMode

from kvis import KernelSVC
from kvis.core.devices import one_blas_thread
from kvis.core.steps import Cancelled, cancellable
from kvis.features import MAPS
from kvis.kernels import Formula, Gaussian
from kvis.models.ckn.settings import CknSettings
from kvis.models.contracts import Problem
from kvis.models.convnets.settings import CnnSettings, FriedSettings
from kvis.models.features.model import FeaturesSettings
from kvis.models.nets import run as mlp_run
from kvis.models.nets import training
from kvis.models.nets.model import MlpSettings
from kvis.models.perceptron import PerceptronSettings
from kvis.models.svm.duals import Duals
from kvis.models.svm.settings import SvmSettings
from kvis.models.svm.solver import Solver
from tests.models.games import brief, game_problem
from tests.models.training import finished, preset, stripes, trained

FOREVER = 2**62
MOONS, STRIPES = preset("moons", 90), stripes()
FRAMES = np.random.default_rng(0).integers(2, size=(20, 100))


def many_classes(classes, each=3):
    y = np.arange(classes * each) % classes
    X = np.random.default_rng(0).normal(size=(len(y), 2)) + y[:, None]
    return Problem(X, y, np.arange(len(y)), tuple(map(str, range(classes))))


def in_slices(run):
    """To the end, with a deadline that has always passed. Returns how many calls it took."""
    calls = 0
    while not run.finished:
        run.advance(FOREVER, 0)
        calls += 1
    return calls


@contextmanager
def spy(monkeypatch, owner, name):
    """The arguments of each call of a method."""
    calls, method = [], getattr(owner, name)
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, lambda *args: calls.append(args) or method(*args))
        yield calls


@pytest.mark.parametrize(
    ("settings", "classes"), [(SvmSettings(), 4), (PerceptronSettings(), 100)], ids=["svm", "other"]
)
def test_a_late_call_sets_up_only_one_pair(settings, classes, monkeypatch):
    problem = many_classes(classes)
    with spy(monkeypatch, Duals, "members") as pairs:
        run = settings.start(problem)
        run.carry_on(problem, settings)
        assert not pairs
        for _ in range(3):
            run.advance(FOREVER, 0)
    assert [pair for _, pair, *_ in pairs] == [0, 1, 2]


def test_of_4950_machines_a_late_call_solves_only_some():
    run, left = SvmSettings().start(many_classes(100, 30)), [4950]
    while not run.finished:
        run.advance(FOREVER, 0)
        left.append(len(run._method.unsolved))
    assert -np.diff(left).min() < 2000


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        (SvmSettings(Gaussian(1.0)), many_classes(9)),
        (PerceptronSettings(max_iter=30), many_classes(9)),
    ],
    ids=["pairs", "perceptron"],
)
def test_a_kernel_machine_is_the_same_wherever_it_is_cut(settings, problem):
    run = settings.start(problem)
    assert in_slices(run) > 30
    np.testing.assert_equal(run.freeze().arrays(), trained(settings, problem).arrays())


def test_working_sets_give_the_same_machine_wherever_they_are_cut(monkeypatch):
    """Their number depends on the processor, by which NumPy's `argpartition` breaks ties."""
    settings, problem = SvmSettings(Gaussian(1.0)), preset("moons", 4500)
    run, unfinished = settings.start(problem), 0
    with spy(monkeypatch, Solver, "_optimised") as sets:
        while not run.finished:
            before = len(sets)
            run.advance(FOREVER, 0)
            assert len(sets) <= before + 1
            if len(sets) > before:
                solver = sets[-1][0]
                unfinished += not solver.is_at(solver.iterations)
    assert unfinished == len(sets) > 1  # each was cut before its changes reached the gradient
    np.testing.assert_equal(run.freeze().arrays(), trained(settings, problem).arrays())


def test_an_edit_may_come_before_all_pairs_have_seen_the_last_one():
    problem, settings = many_classes(6, 10), SvmSettings(Gaussian(1.0), tol=1e-8)
    run = finished(settings.start(problem))
    for row in range(3):
        problem = replace(problem, X=problem.X + np.eye(60, 2, -row))
        assert run.carry_on(problem, settings)
        run.advance(FOREVER, 0)
        assert not run.ready
    expected = trained(settings, problem).scores(problem.X)
    np.testing.assert_allclose(finished(run).freeze().scores(problem.X), expected, atol=1e-6)


def test_a_costly_typed_kernel_is_computed_in_smaller_pieces(monkeypatch):
    X = np.random.default_rng(0).normal(size=(2100, 100))
    problem = Problem(X, np.arange(2100) % 2, np.arange(2100), ("A", "B"))
    run = SvmSettings(Formula("exp(sum(cos(2*(s - t)))/100)")).start(problem)
    pieces = []
    for _ in range(5):  # the first only set up
        with spy(monkeypatch, Formula, "with_gaps") as calls:
            run.advance(FOREVER, 0)
        pieces.append(sum(len(A) * len(B) for _, A, B in calls))
    assert 0 < min(pieces[2:]) <= max(pieces) < 50_000


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        (MlpSettings((2048,) * 3, batch_size=10**6), preset("moons", 3000)),
        (CnnSettings(channels=(128,), depth=2, batch_size=10**6), stripes((1, 32, 32))),
    ],
    ids=["mlp", "cnn"],
)
def test_a_late_call_does_only_a_piece_of_a_huge_batch(settings, problem):
    run, pieces = settings.start(problem, "cpu"), []
    for _ in range(16):
        with FlopCounterMode(display=False) as counter:
            run.advance(FOREVER, 0)
        pieces.append(counter.get_total_flops())
    assert (run.ready, run.steps) == (True, 0)
    assert 0 < max(pieces) < 3e9  # the whole batch takes over 4e10


def test_a_large_network_draws_its_weights_in_advance():
    run = MlpSettings((2048,) * 3).start(MOONS, "cpu")
    assert not run.ready
    run.advance(0, math.inf)
    assert (run.ready, run.steps) == (True, 0)
    assert run.freeze().weights[2].std() == pytest.approx(2048**-0.5, rel=0.01)  # Glorot's


@pytest.mark.parametrize(
    ("settings", "problem", "X"),
    [
        (MlpSettings(epochs=2, l1=0.01), MOONS, MOONS.X),
        (MlpSettings(activation="linear", epochs=2), MOONS, MOONS.X),
        (CnnSettings(channels=(4, 6), epochs=1, learning_rate=1e-4), STRIPES, STRIPES.X),
        (
            CnnSettings(
                channels=(4, 6), epochs=1, learning_rate=1e-4, design="fast", update="muon"
            ),
            STRIPES,
            STRIPES.X,
        ),
        (FriedSettings(channels=(4,), units=32, epochs=1), STRIPES, STRIPES.X),
        (brief(steps=40, replay_size=20), game_problem(), FRAMES),
    ],
    ids=["mlp", "linear", "cnn", "fast", "fried", "dqn"],
)
def test_a_batch_in_pieces_gives_the_network_of_a_whole_one(settings, problem, X, monkeypatch):
    whole = settings.start(problem, "cpu")
    calls = in_slices(whole)
    monkeypatch.setattr(training, "_CPU_WORK", 20_000)
    monkeypatch.setattr(training, "_CPU_CELLS", 5000 if problem.game else 100)
    monkeypatch.setattr(mlp_run, "_MOST_ACTIVATIONS", 16 * 20)
    run = settings.start(problem, "cpu")
    assert in_slices(run) > calls + 5
    scores = run.freeze().scores(X)
    np.testing.assert_allclose(scores, whole.freeze().scores(X), atol=1e-3)
    np.testing.assert_array_equal(scores, trained(settings, problem).scores(X))


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        (SvmSettings(), many_classes(5)),
        (PerceptronSettings(max_iter=20), MOONS),
        (MlpSettings(epochs=1), MOONS),
        *((FeaturesSettings(name, 64), MOONS) for name in MAPS),
        (FeaturesSettings(n_components=64), STRIPES),
        (SvmSettings(), STRIPES),
        (CnnSettings(epochs=1), STRIPES),
        (CknSettings(filters=(8,), patches=500), STRIPES),
    ],
    ids=lambda each: getattr(each, "name", ""),
)
def test_a_frozen_model_can_be_cancelled_anywhere_and_stays_right(settings, problem):
    model, twin = trained(settings, problem), trained(settings, problem)
    X, xs = problem.X[:9] / 2, np.linspace(-1, 1, 5)
    uses = [lambda m: m.scores(X), lambda m: m.space(0, 1).inner(X, X)]
    uses += [lambda m: m.grid_scores(xs, xs)] * (problem.images is None)
    for use in uses:
        for allowed in count():
            checks = count()
            try:
                with cancellable(lambda checks=checks, allowed=allowed: next(checks) >= allowed):
                    result = use(model)
                break
            except Cancelled:
                continue
        assert allowed > 0
        np.testing.assert_array_equal(result, use(twin))


def test_many_features_are_mapped_with_a_check_between_blocks(monkeypatch):
    map, mapped = MAPS["fourier"].make(MOONS.X, 1.0, 65536), []
    with (
        spy(monkeypatch, type(map), "project") as calls,
        cancellable(lambda: mapped.append(len(calls))),
    ):
        map.sums(np.ones((1, 65536)), MOONS.X[:20])
    assert set(mapped) >= set(range(len(calls))) > {0, 1, 2}


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]}


def test_the_estimator_keeps_blas_to_one_thread_and_gives_the_others_back(monkeypatch):
    seen, call = set(), Gaussian.__call__
    monkeypatch.setattr(Gaussian, "__call__", lambda *a: seen.update(blas_threads()) or call(*a))
    with threadpool_limits(2):
        before = blas_threads()
        KernelSVC().fit(MOONS.X[:6], [0, 1] * 3).decision_grid([0, 1], [0, 1])
        assert (seen <= {1}, blas_threads()) == (True, before)


def test_overlapping_limits_on_blas_end_with_the_last():
    with threadpool_limits(2):
        before, first, second = blas_threads(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() <= {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before
