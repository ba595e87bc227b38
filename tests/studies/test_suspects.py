"""Suspect labels, against scikit-learn's cross-validated predictions and planted mistakes."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from kvis.core.arrays import SavedArrays
from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.data.dataset import Dataset
from kvis.data.values import ValueSet
from kvis.engine.experiment import Experiment, Preparation
from kvis.kernels import Gaussian, Linear
from kvis.models.pretrained.model import PretrainedSettings
from kvis.models.svm.settings import SvmSettings
from kvis.plots.suspects import draw_suspects
from kvis.project import Project, read_project, write_project
from kvis.project.study_numbers import suspects
from kvis.studies.suspects import Suspects
from tests.engine.digits import digits
from tests.engine.support import solved
from tests.models.pixels import save_tiny_network
from tests.plots.support import words_of

CHANGED = np.array([5, 70, 150])
MEMORISER = SvmSettings(Gaussian(0.1), C=100.0)


def studied(experiment):
    return finish(Project(experiment).with_findings(["suspects"]))


@cache
def wine():
    X, y = load_wine(return_X_y=True)
    data = Dataset.of(X, y, "abc", [f"x{n}" for n in range(13)], equal_axes=False)
    data = data.relabelled(CHANGED, (y[CHANGED] + 1) % 3)
    return studied(solved(Experiment(data, MEMORISER, Preparation(scale="standard"))))


def test_it_finds_wrong_labels_that_the_model_has_memorised():
    context = wine().context()
    data, shown = context.data, draw_suspects(context)
    assert (context.fitted.predict(data.X) == data.y).all()
    places = [shown.rows.tolist().index(row) for row in CHANGED]
    assert max(places) < 2 * len(CHANGED)
    assert shown.found.suggested[places].tolist() == [0, 1, 2]
    assert shown.describe(places[0]).startswith(f"{places[0] + 1}. point 6 · labelled b, with")


def test_the_order_and_the_probabilities_are_scikit_learns():
    data = wine().experiment.data
    data = replace(data.take(data.y < 2), classes=("a", "b"))
    shown = draw_suspects(studied(replace(wine().experiment, data=data)).context())
    oracle = make_pipeline(StandardScaler(), SVC(C=100, gamma=0.1))
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    f = cross_val_predict(oracle, data.X, data.y, cv=folds, method="decision_function")
    own = np.where(data.y, f, -f)
    assert shown.rows.tolist() == np.argsort(own)[: (own < 0).sum()].tolist()
    # Platt's targets count each row as this much of the other class.
    doubt = 1 / (len(f) + 2)
    weights, leads = np.repeat([1 - doubt, doubt] * 2, len(f)), np.r_[own, own, -own, -own]
    platt = LogisticRegression(C=1e9, tol=1e-8)
    platt.fit(leads[:, None], np.repeat([1, 0, 0, 1], len(f)), sample_weight=weights)
    expected = platt.predict_proba(own[shown.rows, None])
    np.testing.assert_allclose(
        np.c_[shown.found.sureness, shown.found.chances], expected, atol=3e-3
    )


def test_decisions_show_on_the_same_list_and_are_saved(tmp_path):
    project, before = wine(), draw_suspects(wine().context())
    (first, second, third), data = before.rows[:3], project.experiment.data
    other = 3 - data.y[third] - before.found.suggested[2]
    data = data.relabelled([first, third], np.array([before.found.suggested[0], other]))
    experiment = project.experiment.with_data(data).with_labels_kept(np.array([second]))
    path = finish(write_project(replace(project, experiment=experiment), tmp_path / "a.kvis"))
    shown = draw_suspects(read_project(path).context())
    assert shown.rows.tolist() == before.rows.tolist()
    assert shown.states[:4].tolist() == ["accepted", "kept", "relabelled", ""]
    assert " suspects · 1 accepted · 1 kept · by 5-fold cross-validation on 178" in shown.caption
    assert "Out of date" not in shown.caption
    assert {"✓ accepted", "✓ kept"} <= set(words_of(shown))
    titles, row = suspects(read_project(path).context(), None)[:2]
    assert dict(zip(titles, row, strict=True)) == {
        "rank": 1,
        "row": f"point {first + 1}",
        "decision": "accepted",
        "label": "abc"[int(before.found.labels[0])],
        "suggested": "abc"[data.y[first]],
        "P(label)": before.found.chances[0],
        "P(suggested)": before.found.sureness[0],
    }


def test_after_other_edits_it_is_out_of_date_and_lists_only_the_same_rows():
    project, before = wine(), draw_suspects(wine().context())

    def after(data):
        return draw_suspects(
            replace(project, experiment=project.experiment.with_data(data)).context()
        )

    data = project.experiment.data
    shown = after(data.moved(before.rows[:1], data.X[:1]).removed(before.rows[1:2]))
    assert shown.caption.startswith("Out of date")
    assert shown.ids.tolist() == before.ids[2:].tolist()
    assert "has not been run on these rows" in after(replace(data, X=data.X + 1)).hint
    assert after(data.cleared()).hint == data.empty_advice


def test_a_class_of_one_row_is_no_suspect_and_clean_data_has_none():
    X = np.r_[np.arange(10), 100 + np.arange(10), 50.0]
    data = Dataset.of(X, [0] * 10 + [1] * 10 + [2], "abc", ["x"])
    shown = draw_suspects(
        studied(Experiment(data.take(slice(20)), SvmSettings(Linear()))).context()
    )
    assert shown.hint.startswith("No suspects")
    assert 20 not in draw_suspects(studied(Experiment(data, SvmSettings(Linear()))).context()).rows


def test_it_says_so_if_the_model_contradicts_too_many_labels_to_be_believed():
    in_turn = Dataset.of(np.arange(40.0), [0, 1, 2, 3] * 10, "abcd", ["x"])
    shown = draw_suspects(studied(Experiment(in_turn, SvmSettings(Linear()))).context())
    assert f"contradicts {len(shown.rows) / 40:.0%} of them, so try a better" in shown.caption
    assert "contradicts" not in draw_suspects(wine().context()).caption


def test_a_wrong_value_comes_first_with_about_the_right_one():
    x = np.linspace(0, 10, 60)
    values = 2 * x + np.random.default_rng(0).normal(0, 0.3, 60)
    values[30] *= 10
    data = ValueSet.over(Dataset.of(x, [0] * 60, ["points"], ["x"]), values)
    shown = draw_suspects(studied(Experiment(data, SvmSettings(Linear()))).context())
    assert shown.rows[0] == 30
    assert shown.found.suggested[0] == pytest.approx(2 * x[30], abs=0.3)
    assert shown.found.sureness[0] == pytest.approx(9 * 2 * x[30] / 0.3, rel=0.3)


@pytest.mark.parametrize(
    "change", [{"chances": 2.0}, {"sureness": -1.0}, {"ids": 1}, {"labels": 1e200}]
)
def test_a_damaged_finding_is_refused(change):
    arrays = wine().layout.findings["suspects"].arrays
    damaged = {name: np.full(len(arrays["ids"]), value) for name, value in change.items()}
    with pytest.raises(KvisError, match="the suspects"):
        Suspects().thaw(SavedArrays(arrays | damaged))


@pytest.mark.slow
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_pretrained_network_reads_each_image_once(tmp_path, monkeypatch, n_jobs):
    pytest.importorskip("transformers")
    from joblib import parallel_config

    from kvis.models.pretrained.backbone import Backbone

    read, features = [], Backbone.features
    monkeypatch.setattr(Backbone, "features", lambda *a: read.append(len(a[1])) or features(*a))
    model = PretrainedSettings(save_tiny_network(tmp_path / "tiny"))
    experiment = Experiment(digits().data.take(slice(30)), model)
    with parallel_config(backend="threading"):
        shares = [finding.share for finding in Suspects(n_jobs=n_jobs).run(experiment.study_input)]
    assert (sum(read), shares[0], shares[-1]) == (30, 0, 1)
    trained = solved(experiment)
    read.clear()
    studied(trained)
    assert not read
