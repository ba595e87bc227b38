"""Files of each format give the answers that they gave at first. Never write them again."""

import json

import numpy as np
import pytest

import kvis
from kvis.cli import main
from kvis.core.steps import finish
from kvis.lessons.lesson import LESSON
from kvis.lessons.tasks import Condition
from kvis.models import MODELS
from kvis.plots.compare.ranking import Ranking
from kvis.plots.findings import is_stale
from kvis.plots.images.why import draw_why_image
from kvis.plots.rows.columns import original_columns
from kvis.plots.rows.query import RowQuery
from kvis.plots.suspects import draw_suspects
from kvis.project import read_project, write_project
from kvis.project.timing import Timing
from tests.data.support import imported, read
from tests.plots.support import words_of
from tests.project.test_project_files import VERSION_1, arrays_of, assert_kept, manifest_of

# For the first three rows of each. The facts' keys are those that a lesson's task may name.
ANSWERS = json.loads((VERSION_1 / "models" / "answers.json").read_text())
VERSION_2 = VERSION_1.with_name("version-2")
ANSWERS_2 = json.loads((VERSION_2 / "answers.json").read_text())


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_answers_as_it_did_and_is_saved_again_whole(name, tmp_path):
    path, then = VERSION_1 / "models" / f"{name}.kvis", ANSWERS[name]
    project = read_project(path)
    data, fitted = project.experiment.data, project.experiment.trained.fitted
    assert kvis.load(path).predict(data.X[:3]).tolist() == then["classes"]
    rows = data.X[:3] if data.kind == "points" else fitted.model.read(data.batch(slice(3)))
    np.testing.assert_allclose(fitted.scores(rows), then["scores"], atol=1e-4)
    assert {fact.key for fact in fitted.model.facts()} >= set(then["facts"])

    copy = finish(write_project(project, tmp_path / "copy.kvis"))
    before, after = arrays_of(path), arrays_of(copy)
    for arrays in (before, after) if "pretrained" in name else ():  # kept in the order of their use
        order = np.lexsort(arrays["model/seen/keys"].T)
        arrays |= {key: arrays[key][order] for key in ("model/seen/keys", "model/seen/features")}
    np.testing.assert_equal({key: after[key] for key in before}, before)
    assert_kept(*map(manifest_of, (path, copy)))


@pytest.mark.parametrize("name", ANSWERS_2)
def test_a_project_of_format_2_answers_as_it_did_and_is_saved_again_whole(name, tmp_path):
    path, then = VERSION_2 / f"{name}.kvis", ANSWERS_2[name]
    project = read_project(path)
    data, fitted = project.experiment.data, project.experiment.trained.fitted
    rows = data.X[:3] if data.kind == "points" else fitted.model.read(data.batch(slice(3)))
    scores = fitted.scores(rows)
    assert data.form == then["form"]
    np.testing.assert_allclose(scores, then["scores"], atol=1e-4)
    np.testing.assert_allclose(fitted.predictions(scores), then["predictions"], atol=1e-4)
    if "probabilities" in then:
        np.testing.assert_allclose(fitted.model.probabilities(scores), then["probabilities"], 1e-4)
    assert {fact.key for fact in fitted.model.facts()} >= set(then["facts"])
    context = project.context()
    assert not any(is_stale(context, finding) for finding in project.layout.findings.values())

    copy = finish(write_project(project, tmp_path / "copy.kvis"))
    before, after = arrays_of(path), arrays_of(copy)
    np.testing.assert_equal({key: after[key] for key in before}, before)
    assert_kept(*map(manifest_of, (path, copy)))


def test_a_project_keeps_its_importances_and_its_partial_dependence(tmp_path):
    project = read_project(VERSION_2 / "columns-explained.kvis")
    context, findings = project.context(), project.layout.findings
    assert (context.viewpoint.column, "individual" in context.viewpoint.hidden) == (1, True)
    assert not any(is_stale(context, finding) for finding in findings.values())
    for name, key in ("importance", "importances"), ("dependence", "average"):
        *_, again = findings[name].study.run(context.for_studies)
        np.testing.assert_allclose(findings[name].arrays[key], again.arrays[key], atol=1e-6)
    copy = finish(write_project(project, tmp_path / "copy.kvis"))
    before, after = arrays_of(VERSION_2 / "columns-explained.kvis"), arrays_of(copy)
    np.testing.assert_equal({key: after[key] for key in before}, before)


def test_a_project_keeps_its_files_columns_its_filters_and_the_slice_through_a_row(tmp_path):
    project = read_project(path := VERSION_2 / "rows-named.kvis")
    data, layout = project.experiment.data, project.layout
    assert [data.row_name(row) for row in range(3)] == ["Zoë", "=1+1", "case_id 003"]
    columns = {c.title: [*map(c.text, range(3))] for c in original_columns(data)}
    assert (columns["town"], columns["smokes"]) == (["Oslo", "", "Rome"], ["True", "False", "True"])
    assert layout.rows == RowQuery("o", False, True, "column:age", "≥", "30", "score", True)
    assert (layout.viewpoint.row, layout.viewpoint.plane.row, layout.viewpoint.cell) == (
        2,
        2,
        (1, 1),
    )
    assert layout.viewpoint.plane.holds(data.X[2])
    copy = finish(write_project(project, tmp_path / "copy.kvis"))
    before, after = arrays_of(path), arrays_of(copy)
    np.testing.assert_equal({key: after[key] for key in before}, before)
    assert_kept(*map(manifest_of, (path, copy)))


def test_a_project_keeps_its_table_of_models_and_the_words_of_the_users_own(tmp_path):
    project = read_project(path := VERSION_2 / "models-compared.kvis")
    study, given = project.layout.findings["compare"].study, project.experiment.study_input
    assert not study.pending(given)
    rows = {row.title: row for row in Ranking.of(study, given).models}
    assert set(rows) == {"SVM", "k nearest neighbours", "Your GaussianNB"}
    assert (rows["Your GaussianNB"].trial.model, rows["SVM"].is_shown) == (None, True)
    *_, again = study.with_scores(dict.fromkeys(study.scores)).run(given)
    for title in ("SVM", "k nearest neighbours"):
        trial = rows[title].trial
        np.testing.assert_allclose(trial.scores.values, again.study.scores[trial.key].values)
    copy = finish(write_project(project, tmp_path / "copy.kvis"))
    np.testing.assert_equal(arrays_of(copy), arrays_of(path))
    assert_kept(*map(manifest_of, (path, copy)))


def test_a_project_keeps_its_explained_image_and_its_suspects_with_the_users_decisions(tmp_path):
    path = VERSION_2 / "images-explained.kvis"
    project = read_project(path)
    context, findings = project.context(), project.layout.findings
    assert not any(is_stale(context, finding) for finding in findings.values())
    said = {"labelled top", "✕ predicted left", "what mattered for top", "400 × 300 pixels"}
    assert said <= set(words_of(draw_why_image(context)))
    shown = draw_suspects(context)
    assert dict(zip(shown.rows.tolist(), shown.states, strict=True)) == {0: "", 7: "kept"}
    for name, key in ("why-image", "falls"), ("why-image", "distances"), ("suspects", "chances"):
        *_, again = findings[name].study.run(context.for_studies)
        np.testing.assert_allclose(findings[name].arrays[key], again.arrays[key], atol=1e-2)
    copy = finish(write_project(project, tmp_path / "copy.kvis"))
    before, after = arrays_of(path), arrays_of(copy)
    np.testing.assert_equal({key: after[key] for key in before}, before)
    assert_kept(*map(manifest_of, (path, copy)))


def test_a_lesson_of_format_2_keeps_its_tasks_of_values_and_outliers():
    steps = LESSON.read(VERSION_2 / "tasks.kvislesson").steps
    assert [step.project.experiment.data.task for step in steps] == ["regress", "novelty"]
    assert [step.task.conditions for step in steps] == [
        (Condition("held_out_rmse", "at most", 0.2),),
        (Condition("training_outside", "at least", 30),),
    ]
    assert steps[0].controls == ("noise_variance", "evidence")
    assert all(step.project.experiment.trained for step in steps)


def test_a_lesson_keeps_each_kind_of_task_and_its_students_copy_keeps_none_of_the_solutions():
    full, copy = (LESSON.read(VERSION_2 / f"quiz{end}.kvislesson") for end in ("", "-students"))
    choice, number, written, hands_on, _ = (step.task for step in full.steps)
    assert (choice.choices[choice.right], number.number, number.within) == (
        r"$2/\|w\|$",
        0.667,
        0.005,
    )
    assert (written.written, full.steps[0].notes) == (True, "Pause at Choice.")
    assert hands_on.conditions == (Condition("setting:C", "at most", 0.0625),)
    assert [s.task for s in copy.steps] == [s.task.without_answer() for s in full.steps]
    assert (full.is_withheld, copy.is_withheld) == (False, True)


def test_a_students_answers_are_marked_as_they_were(tmp_path):
    files = VERSION_2 / "quiz.kvislesson", VERSION_2 / "quiz.kvisanswers", tmp_path / "marks.csv"
    assert main(["marks", *map(str, files)]) == 0
    assert files[2].read_text(encoding="utf-8-sig").splitlines()[1] == (
        r"Zoë Example,2,a) $\|w\|$,0,0.6666666666666666,1,Noise matters less.,setting:C = 0.01,1,"
        "2026-03-02 09:30,quiz.kvisanswers,"
    )


def test_every_model_has_a_file():
    saved = {manifest_of(path)["model"] for path in VERSION_1.parent.rglob("*.kvis")}
    assert saved == {model.name for model in MODELS}


def test_a_lesson_keeps_its_trained_models_its_pin_and_its_timeline():
    page, points, game = LESSON.read(VERSION_1 / "trained.kvislesson").steps
    assert (page.has_timeline, page.project, points.has_timeline) == (True, None, False)
    assert (points.controls, points.tool) == (("result", "sidebar", "preset_seed"), "probe")
    assert points.task.conditions == (
        Condition("setting:C", "is", np.inf),
        Condition("model", "is not", "mlp"),
        Condition("fact:n_support", "at most", 9),
        Condition("training_accuracy", "at least", 90),
    )
    context = points.project.context()
    assert "".join(map(str, context.fitted.predict(context.data.X))) == "012212012012002"
    assert context.pinned.fitted.predict(context.data.X).tolist() == [0, 1, 2] * 5
    policy = game.project.experiment.trained.fitted.model
    assert (policy.game.name, policy.image, len(policy.test_returns)) == (
        "breakout",
        (4, 10, 10),
        100,
    )


@pytest.mark.parametrize(
    ("name", "classes"), [("survey.csv", ("=1+1", "猫")), ("survey.libsvm", ("-1", "1"))]
)
def test_exported_data_is_read_back_and_labelled_by_the_exported_model(name, classes, capsys):
    data = imported(read(path := VERSION_1 / "exports" / name)).dataset
    assert (data.classes, data.y.tolist()) == (classes, [0, 1] * 6)
    assert data.X[:2].tolist() == [[41, 49048.8, 1, 0], [55.1, 59755.3, 0, 1]]
    assert main(["predict", str(path.with_suffix(".model")), str(path)]) == 0
    assert capsys.readouterr().out.split() == ["-1", "1"] * 6


def test_hidden_marks_and_an_animations_timing_open_and_are_saved_again(tmp_path):
    path = VERSION_2 / "marks-and-timing.kvis"
    project = read_project(path)
    assert project.layout.viewpoint.hidden == ("margins", "dual")
    assert project.layout.figure.timing == Timing(12, 10, 0.5, 1.5, there_and_back=True)
    assert_kept(*map(manifest_of, (path, finish(write_project(project, tmp_path / "copy.kvis")))))
