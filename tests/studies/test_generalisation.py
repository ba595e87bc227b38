"""Double descent, bias and variance, and error against data, beside NumPy and scikit-learn."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, learning_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from kvis.core.arrays import SavedArrays, grid_points
from kvis.core.errors import KvisError
from kvis.core.steps import Cancelled, cancellable
from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment
from kvis.kernels import Gaussian, Linear
from kvis.models import models_for
from kvis.models.nets.model import MlpSettings
from kvis.models.ridge import RidgeSettings
from kvis.models.svm.settings import SvmSettings
from kvis.studies.bias_variance import BiasVariance, decomposed
from kvis.studies.double_descent import DoubleDescent, interpolating_gamma, least_squares
from kvis.studies.grid import PictureGrid
from kvis.studies.more_data import MoreData
from kvis.studies.samples import Pool
from tests.studies.support import MOONS, found, study_input

GRID = PictureGrid((-2, 2, -1, 1), (3, 5))
NODES = grid_points(np.linspace(-2, 2, 5), np.linspace(-1, 1, 3))
SMALL = DoubleDescent(points=6), BiasVariance(resamples=2), MoreData(repeats=2, sample=20)
every_study = pytest.mark.parametrize("study", SMALL, ids=lambda study: study.name)


def svm(gamma=1.0, C=1.0):
    return SvmSettings(Gaussian(gamma), C, tol=1e-7)


def of_preset(recipe, model=None, **more):
    return replace(study_input(recipe.generate(), model), recipe=recipe, grid=GRID, **more)


def fresh(recipe, count, seed):
    data = replace(recipe, count=count, seed=seed).generate()
    return data.X, data.targets


@cache
def descent(noise, gamma, ridge=0):
    arrays = found(DoubleDescent(40, gamma, ridge), of_preset(Recipe("moons", 40, noise)))
    return arrays["features"], *arrays["errors"].T


@pytest.mark.slow
def test_the_error_peaks_at_as_many_features_as_points_and_falls_again():
    counts, test, training, wrong, _ = descent(0.1, 10)
    assert counts[test.argmax()] == 40
    assert test.max() > 5 * test[counts < 40].min()
    assert training[counts >= 40].max() < 1e-12 < training[counts < 40].min()
    # Measured with other random features. Medians of 21 seeds differ by a factor of two.
    table = np.isin(counts, (10, 20, 30, 40, 60, 200, 1000))
    ratios = test[table] / (0.64, 0.36, 0.38, 7.6, 0.22, 0.071, 0.062)
    assert (np.abs(np.log2(ratios)) < 1).all()
    assert 100 * wrong[table][:4] == pytest.approx([17, 8.5, 5.6, 22], abs=8)
    assert 100 * wrong[table][4:] == pytest.approx([3.0, 0.3, 0.1], abs=1)


@pytest.mark.slow
def test_a_wide_kernel_on_noisy_points_never_recovers_unless_it_has_a_ridge():
    _, test, _, wrong, _ = descent(0.25, 1)
    assert 1e4 < test.max() < 1e7
    assert wrong[-1] == pytest.approx(0.37, abs=0.05)
    _, ridged, _, wrong, unridged = descent(0.25, 1, 0.1)
    assert (ridged < 1.05 * np.minimum.accumulate(ridged)).all()
    assert wrong[-1] < 0.15
    np.testing.assert_allclose(unridged, test, rtol=1e-5)


@pytest.mark.parametrize("shape", [(9, 4), (4, 9)])
def test_least_squares_is_the_pseudo_inverse_or_the_ridge(shape):
    random = np.random.default_rng(0)
    features, y = random.normal(size=shape), random.normal(size=(shape[0], 2))
    features[0] = features[1]
    shortest, ridged = least_squares(features, y, (0, 0.3))
    np.testing.assert_allclose(shortest.T, np.linalg.pinv(features) @ y)
    normal = features.T @ features + 0.3 * np.eye(shape[1])
    np.testing.assert_allclose(ridged.T, np.linalg.solve(normal, features.T @ y))


@pytest.mark.parametrize("preset", ["moons", "saddle"])
def test_the_picture_is_of_the_very_model_whose_error_is_the_median(preset):
    given = replace(study_input(Recipe(preset, 20).generate(), holdout=0.5), grid=GRID)
    arrays, data = found(DoubleDescent(6, 2.0), given), given.data
    rows, z = arrays["ids"], 2.0 * data.y - 1 if preset == "moons" else data.targets
    centre = 0 if preset == "moons" else z[rows].mean()
    assert not given.held_out[rows].any()

    def f(X, count, seed):
        V = np.random.default_rng(seed).normal(0, 2, (count // 2, 2))
        train, test = (np.hstack([np.cos(A @ V.T), np.sin(A @ V.T)]) for A in (data.X[rows], X))
        return test @ np.linalg.lstsq(train, z[rows] - centre)[0] + centre

    for count in (4, 6, 30):
        place, held = arrays["features"].tolist().index(count), given.held_out
        errors = [np.mean((f(data.X[held], count, seed) - z[held]) ** 2) for seed in range(21)]
        seed, heights = arrays["seeds"][place], arrays["heights"][place]
        assert arrays["errors"][place, 0] == pytest.approx(np.median(errors)) == errors[seed]
        signs = 2 * arrays["winners"][place] - 1 if preset == "moons" else 1
        np.testing.assert_allclose((signs * heights).ravel(), f(NODES, count, seed), atol=1e-8)


def test_the_automatic_gamma_has_the_least_error_when_each_point_is_left_out():
    X, y = np.arange(8.0)[:, None], np.array([0, 1, 1.5, 1, 0.2, -1, -0.5, 0.5])
    search = GridSearchCV(
        KernelRidge(1e-10, kernel="rbf"),
        {"gamma": [0.05, 0.1, 0.2, 0.5, 1, 2, 5]},
        scoring="neg_mean_squared_error",
        cv=8,
    )
    best = search.fit(X, y).best_params_["gamma"]
    gammas = [interpolating_gamma(unit * X, y[:, None]) for unit in (1, 10, 0)]
    assert gammas == pytest.approx([best, best / 100, 1])


def test_a_decomposition_by_hand():
    predicted = np.array([[0, 1], [0, 2], [0, 2], [1, 2]])
    assert decomposed(predicted, np.array([0, 0]), has_classes=True) == (0.4375, 0.1875)
    assert decomposed(predicted, np.array([0, 0]), has_classes=False) == (1.5625, 0.1875)


def test_the_variance_of_classes_is_half_the_chance_that_two_fits_disagree():
    recipe = Recipe("three-classes", 30, 0.3)
    arrays = found(BiasVariance(4), of_preset(recipe, svm(3)))
    fits = [SVC(gamma=3, tol=1e-7).fit(*fresh(recipe, 30, seed)) for seed in range(2, 6)]
    X, y = fresh(recipe, 1000, 1)
    votes, parts = np.array([fit.predict(X) for fit in fits]), arrays["parts"][0]
    assert parts[1] == pytest.approx(np.mean(votes[:, None] != votes) / 2, abs=5e-4)
    assert parts.sum() == pytest.approx(np.mean(votes != y), abs=5e-4)
    assert arrays["winners"][0].reshape(4, -1).tolist() == [f.predict(NODES).tolist() for f in fits]


def test_the_parts_for_values_are_those_of_kernel_ridge_on_the_bootstrap_samples():
    data, study = Recipe("saddle", 40).generate(), BiasVariance(5)
    given = study_input(data, RidgeSettings(Gaussian(2.0), 0.1), holdout=0.25)
    samples = list(study.trainings(given, Pool.of(given, 1000).rows))
    X, y = data.X[given.held_out], data.targets[given.held_out]
    assert all(len(one) == 30 > len(set(one.y)) and not set(one.y) & set(y) for one in samples)
    ridge = KernelRidge(alpha=0.1, kernel="rbf", gamma=2)
    f = np.array([ridge.fit(s.X, s.y - s.y.mean()).predict(X) + s.y.mean() for s in samples])
    wanted = np.mean((f.mean(axis=0) - y) ** 2), np.mean((f - f.mean(axis=0)) ** 2)
    assert found(study, given)["parts"][0] == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize(
    ("flexible", "stiff"), [(svm(30), svm(0.05)), (svm(1, 1e4), svm(1, 0.05))], ids=["γ", "C"]
)
def test_a_flexible_model_trades_bias_for_variance(flexible, stiff):
    given = of_preset(Recipe("moons", 60, 0.25), flexible, pinned=study_input(model=stiff))
    own, pinned = found(BiasVariance(10), given)["parts"]
    assert own[0] < 0.8 * pinned[0]
    assert own[1] > 2 * pinned[1]


def test_the_error_against_data_is_scikit_learns_learning_curve():
    pinned = study_input(model=SvmSettings(Linear(), tol=1e-7))
    given, study = replace(study_input(MOONS, svm(), "standard"), pinned=pinned), MoreData(3)
    arrays, row_of = found(study, given), {x: row for row, x in enumerate(MOONS.X[:, 0])}
    folds = [[[row_of[x] for x in s.X[:, 0]] for s in trial] for trial in study.trials(given)[0]]
    assert sorted(row for _, test in folds for row in test) == list(range(80))
    assert all(sorted(training + test) == list(range(80)) for training, test in folds)
    machines = (
        make_pipeline(StandardScaler(), SVC(gamma=1, tol=1e-7)),
        SVC(kernel="linear", tol=1e-7),
    )
    for machine, errors in zip(machines, arrays["error_rate"], strict=True):
        cv = [tuple(map(np.array, fold)) for fold in folds]
        _, *scores = learning_curve(machine, MOONS.X, MOONS.y, train_sizes=arrays["sizes"], cv=cv)
        np.testing.assert_allclose(errors.T, 1 - np.array(scores[::-1]), atol=1e-12)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda one: one, "1,000 fresh points of the preset"),
        (
            lambda one: one.with_data(one.data.removed(np.arange(8))),
            "48 points that were set aside",
        ),
        (lambda one: replace(one, data=one.data.with_test_set(MOONS)), "80 held-out points"),
    ],
)
def test_only_a_preset_as_it_was_made_is_tested_on_fresh_points(edit, words):
    assert words in next(BiasVariance().run(edit(Experiment.opening()).study_input)).note


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["three-classes", "sine"])
def test_every_model_of_points_can_be_studied(preset):
    experiment = Experiment.opening().with_recipe(Recipe(preset, 30))
    for kind in models_for(experiment.data.form):
        model = experiment.default_model(kind)
        model = replace(model, epochs=3) if isinstance(model, MlpSettings) else model
        given = experiment.with_model(model).context(None).for_studies
        assert (found(SMALL[1], given)["parts"] > 0).all(), kind
        assert np.isfinite([*found(SMALL[2], given).values()][1]).all(), kind


def test_a_size_that_cannot_be_fitted_is_a_gap_and_a_resample_is_named():
    hard = SvmSettings(Linear(), np.inf)
    errors = found(MoreData(3), study_input(MOONS, hard))["error_rate"][0, :, :, 0]
    assert np.isfinite(errors[:, 0]).any()
    assert np.isnan(errors[:, -1]).all()
    with pytest.raises(KvisError, match=r"The pinned model failed on resample 1\. .*separat"):
        found(BiasVariance(), replace(study_input(), pinned=study_input(model=hard)))


@every_study
def test_a_study_refuses_too_few_points_and_can_be_cancelled(study):
    for rows in (slice(0), slice(3), MOONS.y == 0):
        given = study_input(MOONS.take(rows))
        assert study.fingerprint(given)
        with pytest.raises(KvisError, match="needs four training points of two classes"):
            next(study.run(given))
    findings = study.run(study_input())
    next(findings)
    with cancellable(lambda: True), pytest.raises(Cancelled):
        next(findings)


@every_study
def test_a_finding_is_out_of_date_only_if_it_would_differ(study):
    given = study_input()
    changes = {"model": svm(), "pinned": given, "grid": GRID, "seed": 1, "scale": "range"}
    ignored = {"double-descent": ["model", "pinned"], "more-data": ["grid"]}.get(study.name, [])
    prints = {key: study.fingerprint(replace(given, **{key: new})) for key, new in changes.items()}
    assert [key for key in changes if prints[key] == study.fingerprint(given)] == ignored


@every_study
def test_damaged_arrays_are_refused(study):
    arrays = next(study.run(replace(study_input(), grid=GRID))).arrays
    for name, array in arrays.items():
        with pytest.raises(KvisError):
            study.thaw(SavedArrays({**arrays, name: array[:0]}))
