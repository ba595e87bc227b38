from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from kvis.core.errors import KvisError
from kvis.data.dataset import Dataset
from kvis.data.presets import Recipe
from kvis.kernels import Gaussian, Linear, Polynomial
from kvis.models.nets.model import MlpSettings
from kvis.models.svm.settings import SvmSettings
from kvis.studies import Tuning, base, tuning
from tests.studies.support import MOONS, found, study_input


@pytest.mark.slow
def test_the_map_is_a_grid_search_that_scales_inside_each_fold():
    X = MOONS.X * (1, 500)
    X[:2] *= 20  # outliers, which would change the scaling if they leaked into it
    given = study_input(Dataset.of(X, MOONS.y), SvmSettings(tol=1e-6), "standard", holdout=0.25)
    study = Tuning(folds=3)
    arrays, (rows, folds) = found(study, given), study.split(given)
    assert sorted(rows) == np.flatnonzero(~given.held_out).tolist()
    assert np.bincount(2 * folds + MOONS.y[rows]).tolist() == [10] * 6

    grid = {"svc__C": arrays["C"], "svc__gamma": arrays["gamma"]}
    pipeline = make_pipeline(StandardScaler(), SVC(tol=1e-6))
    search = GridSearchCV(pipeline, grid, cv=PredefinedSplit(folds)).fit(X[rows], MOONS.y[rows])
    expected = search.cv_results_["mean_test_score"].reshape(13, 11)
    solved = arrays["capped"] == 0
    assert solved.mean() > 0.9
    np.testing.assert_allclose(arrays["accuracy"][solved], expected[solved])


def test_a_kernel_without_gamma_has_one_column():
    data = Recipe("three-classes", 60).generate()
    given = study_input(data, SvmSettings(Linear(), tol=1e-6))
    arrays, (rows, folds) = found(Tuning(), given), Tuning().split(given)
    assert (arrays["gamma"].shape, arrays["accuracy"].shape) == ((0,), (13, 1))
    for C, [accuracy] in zip(arrays["C"][2:9], arrays["accuracy"][2:9], strict=True):
        svc, cv = SVC(kernel="linear", C=C, tol=1e-6), PredefinedSplit(folds)
        assert accuracy == pytest.approx(
            cross_val_score(svc, data.X[rows], data.y[rows], cv=cv).mean()
        )


def test_no_fit_cross_validates_for_probabilities(monkeypatch):
    started, start = set(), SvmSettings.start
    monkeypatch.setattr(
        SvmSettings, "start", lambda own, *more: started.add(own.probability) or start(own, *more)
    )
    model = SvmSettings(Linear(), probability="on")
    found(Tuning(folds=2, sample=50), study_input(MOONS, model))
    assert started == {"off"}


def test_it_fills_in_and_leaves_earlier_findings_alone(monkeypatch):
    monkeypatch.setattr(base, "_PACE", 0)
    findings = list(Tuning(folds=2).run(study_input()))
    filled = [np.isfinite(finding.arrays["accuracy"]).sum() for finding in findings]
    assert (filled[0], filled[-1]) == (0, 13 * 11)
    assert set(np.diff(filled)) <= set(range(14))


def test_fits_that_are_cut_short_or_overflow_are_marked(monkeypatch):
    monkeypatch.setattr(tuning, "MOST_ITERATIONS", 3)
    assert found(Tuning(folds=2), study_input())["capped"].all()
    arrays = found(Tuning(folds=2), study_input(model=SvmSettings(Polynomial(degree=100))))
    assert np.isnan(arrays["accuracy"][:, -1]).all()
    assert arrays["capped"][:, -1].all()
    assert np.isfinite(arrays["accuracy"][:, 0]).all()


def test_a_sample_keeps_the_shares_and_the_rare_class():
    y = np.repeat([0, 1, 2], [9000, 1000, 3])
    given = study_input(Dataset.of(np.zeros((len(y), 2)), y, "ABC"))
    assert np.bincount(y[Tuning(sample=100).split(given)[0]]).tolist() == [90, 10, 2]
    assert "a sample of 102 of 10,003" in next(Tuning(sample=100).run(given)).note


def test_applying_a_cell_keeps_the_fingerprint_and_other_changes_do_not():
    given, mark = study_input(), Tuning().fingerprint
    assert mark(given) == mark(replace(given, model=SvmSettings(Gaussian(3.0), C=7)))
    others = (
        *(
            study_input(model=SvmSettings(Linear())),
            study_input(scale="range"),
            study_input(seed=1),
        ),
        *(study_input(holdout=0.2), study_input(Dataset.of(MOONS.X + 1, MOONS.y))),
    )
    assert len({mark(given), Tuning(folds=3).fingerprint(given), *map(mark, others)}) == 7


@pytest.mark.parametrize(
    ("given", "says"),
    [
        (study_input(model=MlpSettings()), "for the support vector machine"),
        (study_input(Dataset.of([], [])), "two classes"),
        (study_input(Dataset.of(MOONS.X[:3], MOONS.y[:3])), "two training points each"),
    ],
)
def test_what_cannot_be_cross_validated_is_refused(given, says):
    assert Tuning().fingerprint(given)
    with pytest.raises(KvisError, match=says):
        next(Tuning().run(given))
