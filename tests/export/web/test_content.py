"""What a page holds, read without a browser."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.svm import SVC

from kvis.cli import main
from kvis.core.errors import KvisError
from kvis.core.settings import Number
from kvis.core.steps import finish
from kvis.export.web import controls, frames
from kvis.export.web.markup import prose
from kvis.export.web.pages import save_project_page
from kvis.kernels import ExplicitMap, Gaussian, Linear, Polynomial
from kvis.lessons.lesson import LESSON, Lesson, Step
from kvis.lessons.tasks import Condition, Task
from kvis.models.nets.model import MlpSettings
from kvis.models.svm.settings import SvmSettings
from kvis.plots.density import MOST_MARKERS
from kvis.plots.games import usual_frames
from kvis.plots.viewpoint import Viewpoint
from kvis.project import PROJECT
from kvis.project.figure import FigureEdits, FigureStyle
from tests.engine.support import drawn, preset
from tests.export.web.support import Saved, lesson_page, showing
from tests.lessons.support import seven

NO_ERRORS = Condition("training_errors", "is", 0)


def test_prose_has_emphasis_lists_and_formulas_and_all_else_is_text():
    html = prose("**Bold** <b>&amp; $5 or $10\n- *one*\n- $a<b$, then $\\nonsense<i>$\nשלום עולם")
    assert re.sub("<svg .*?</svg>", "F", html) == (
        "<p><strong>Bold</strong> &lt;b&gt;&amp;amp; $5 or $10</p><ul><li><em>one</em></li>"
        '<li><span class="formula">F,</span> then $\\nonsense&lt;i&gt;$</li></ul>'
        '<p dir="rtl">שלום עולם</p>'
    )
    assert 'aria-label="a&lt;b"' in html


@pytest.mark.parametrize(
    ("kind", "ends", "values"),
    [
        (Number(1, 99, whole=True), (1, 6), [1, 2, 3, 4, 5, 6]),
        (Number(0, 9), (0.05, 0.5), [0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5]),
        (
            Number(0, 999, log=True),
            (0.1, 100),
            [0.1, 0.2, 0.3, 0.5, 1, 2, 3, 5, 10, 20, 30, 50, 100],
        ),
        (Number(1, 999, log=True, whole=True), (4, 128), [4, 8, 16, 32, 64, 128]),
    ],
)
def test_a_slider_has_round_values_from_end_to_end(kind, ends, values):
    assert controls.spaced(kind, *ends) == values


def test_widths_are_read_from_an_answer():
    [hidden] = controls.settings(showing(preset(MlpSettings()), "input"), ["hidden"])
    task = Task("Widen it.", answer="Take 8,16,32 or 128, which gets 93% and a loss of 0.25.")
    assert hidden.named_in(task) == [(8, 16, 32), (128,)]


def test_withheld_answers_and_notes_are_nowhere_in_the_page(tmp_path):
    tasks = (
        Task("Which?", answer="SECRET a", choices=("one", "two"), right=1),
        Task("How many?", answer="SECRET b", number=987.654, within=0.0321),
        Task("Why?", answer="SECRET c", written=True),
        Task("Set C.", (Condition("setting:C", "is", 987.654),), "SECRET d"),
    )

    def everything(tasks):
        page = lesson_page(tmp_path / "a.html", *(Step(task=t, notes="ASIDE") for t in tasks))
        return re.search("<main>.*</main>", page.html, re.DOTALL)[0] + page.unpacked.decode()

    leaks = "SECRET a", "SECRET b", "SECRET c", "SECRET d", "987.654", "0.0321", "data-right"
    whole, withheld = everything(tasks), everything([task.without_answer() for task in tasks])
    assert [leak for leak in (*leaks, "ASIDE") if leak in whole] == [*leaks]
    assert [leak for leak in (*leaks, "ASIDE") if leak in withheld] == []
    assert "two" in withheld


@pytest.mark.parametrize(("is_drawing", "baseline"), [(True, None), (False, "57.1%")])
def test_a_tables_results_have_the_baseline_as_in_the_window(tmp_path, is_drawing, baseline):
    experiment = seven().with_data(replace(seven().data, equal_axes=is_drawing))
    page = lesson_page(tmp_path / "a.html", Step("One", project=showing(experiment, "input")))
    rows = {label: text for label, text, _ in page.steps[0]["frames"][0]["rows"]}
    assert rows.get("Majority baseline") == baseline  # four of the seven points


def test_an_empty_lesson_and_a_project_without_points_are_refused(tmp_path):
    with pytest.raises(KvisError, match="no steps"):
        lesson_page(tmp_path / "a.html")
    empty = showing(seven().with_data(seven().data.cleared()), "input")
    with pytest.raises(KvisError, match="no model"):
        finish(save_project_page(empty, "empty", tmp_path / "a.html"))
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize(
    ("source", "option"),
    [("a.kvis", "--size=slide"), ("a.kvis", "--theme=bw"), ("a.kvislesson", "--view=input")],
)
def test_an_option_that_a_page_has_no_use_for_is_refused(tmp_path, capsys, source, option):
    assert main(["export", str(tmp_path / source), str(tmp_path / "a.html"), option]) == 2
    assert re.search(f"{option.split('=')[0]}.* is not for .*web page", capsys.readouterr().err)


@pytest.mark.slow
def test_the_value_that_solves_a_task_is_found_between_the_usual_ones(tmp_path):
    experiment = preset(SvmSettings(Linear(), C=0.01), "blobs", 40)
    X, y = experiment.data.X, experiment.data.y

    def margin(C):
        return 2 / np.linalg.norm(SVC(kernel="linear", C=C, tol=1e-9).fit(X, y).coef_)

    ends = zip(("at least", "at most"), (margin(0.019), margin(0.013)), strict=True)
    task = Task("Narrow it a little.", tuple(Condition("fact:margin", *end) for end in ends))
    step = Step(project=showing(experiment, "alphas"), controls=("C",), task=task)
    withheld = replace(step, task=task.without_answer())
    page = lesson_page(tmp_path / "a.html", step, withheld, replace(step, task=None))
    [found] = page.solution()
    assert 0.013 <= float(found) <= 0.019
    assert set(page.texts(0)["C"]) - set(page.texts(2)["C"]) == {found}
    assert page.steps[1] == page.steps[2]


@pytest.mark.slow
def test_a_task_may_need_two_settings_or_a_formula_that_its_answer_names(tmp_path):
    wanted = Condition("setting:coef0", "is", 0), Condition("setting:degree", "is", 2)
    cubic = preset(SvmSettings(Polynomial(gamma=1, degree=3, coef0=1), C=0.1), "xor", 12)
    two = Step("", "", showing(cubic, "confusion"), ("coef0", "degree"), task=Task("Both.", wanted))
    x = np.linspace(-3, 3, 13)[:, None]
    waves = drawn(
        np.c_[x, x * 0],
        np.sin(3 * x[:, 0] + 1) > 0,
        SvmSettings(ExplicitMap("x1, x2, x1^2"), C=100),
    )
    task = Task("Find a third feature.", (NO_ERRORS,), "Take sin(3\\*x1 + 1).")
    page = lesson_page(
        tmp_path / "a.html", two, Step("", "", showing(waves, "confusion"), ("phi",), task=task)
    )
    assert sorted(page.solution(0)) == ["0", "2"]
    assert page.solution(1) == ["x1, x2, sin(3*x1 + 1)"]


@pytest.mark.slow
@pytest.mark.parametrize("limit", [{"slider": -1}, {"step_megabytes": -1}])
def test_past_a_limit_a_slider_keeps_the_value_that_its_task_names(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(frames, "LIMITS", replace(frames.LIMITS, **limit))
    task = Task("Set C to 7.", (Condition("setting:C", "is", 7),))
    page = lesson_page(
        tmp_path / "a.html", Step("", "", showing(seven(), "input"), ("C",), task=task)
    )
    assert page.texts() == {"C": ["7", "∞"]}
    assert page.note.endswith("of these sliders are left out: C in step 1.")


@pytest.mark.slow
def test_a_projects_page_follows_its_figure_and_its_hidden_marks(tmp_path):
    style = FigureStyle(colours=("#123456",), class_names={"A": "cats"}, axis_names={"x₁": "tail"})
    words = {"titles": {"input": "Pets"}, "captions": {"input": "By tail."}}
    edits = FigureEdits("input", style, sweep=("C", "1", "3"), **words)
    experiment = replace(seven(), model=SvmSettings(Linear(), C=1))
    project = showing(
        experiment, "input", figure=edits, viewpoint=Viewpoint(hidden=("margins", "rings"))
    )
    finish(PROJECT.write(project, tmp_path / "a.kvis"))
    assert main(["export", str(tmp_path / "a.kvis"), str(tmp_path / "a.html")]) == 0
    page = Saved(tmp_path / "a.html")
    assert "<h1>Pets</h1>" in page.html
    assert "<p>By tail.</p>" in page.html
    assert [*page.texts()] == ["C", "Training"]
    assert (page.texts()["C"][0], page.texts()["C"][-1]) == ("1", "3")
    [figure], [legend] = (
        page.marks()["figures"],
        page.steps[0]["frames"][0]["panes"][0]["light"]["legends"],
    )
    [points] = (trace for trace in figure["data"] if trace["mode"] == "markers")  # and no rings
    assert points["marker"]["color"].count("rgba(18,52,86,1)") == 3
    assert {trace["line"]["dash"] for trace in figure["data"] if "line" in trace} == {"solid"}
    assert figure["layout"]["xaxis"]["title"]["text"] == "tail"
    assert [entry["text"] for entry in legend] == ["cats (−1)", "B (+1)", "boundary"]


@pytest.mark.slow
def test_a_crowd_is_a_density_in_the_plane_and_a_sample_in_space(tmp_path):
    random, y = np.random.default_rng(0), np.arange(20_000) % 2
    crowd = drawn(random.normal(size=(len(y), 2)) + 8 * y[:, None], y, SvmSettings(Gaussian(0.1)))
    page = lesson_page(tmp_path / "a.html", Step(project=showing(crowd, "input", "surface")))
    [figure], scene = page.marks(0)["figures"], page.marks(1)["scene"]
    assert 0 < max(len(trace["x"]) for trace in figure["data"] if trace["mode"] == "markers") < 2000
    assert len(figure["layout"]["images"]) == 2  # the regions and the density
    assert len(scene["points"]["where"]) == MOST_MARKERS
    [box] = page.read(page.steps[0]["frames"][0]["panes"][1]["boxes"])
    assert "showing 6,000 of 20,000 points" in box["caption"]
    assert len(page.html) < 7e6


@pytest.mark.slow
def test_each_point_of_a_game_has_its_frame_and_its_value_to_show(tmp_path):
    project = PROJECT.read(Path(__file__).parents[2] / "lab/version-1/game-dqn.kvis")
    layout = replace(project.layout, maximised=project.layout.panes.index("lift"))
    page = lesson_page(tmp_path / "a.html", Step(project=replace(project, layout=layout)))
    points, policy = page.marks()["scene"]["points"], project.experiment.trained.fitted.model
    shown = [float(text.split("= ")[1].replace("−", "-")) for text in points["tips"][0]]
    assert shown == pytest.approx(policy.q_values(usual_frames(policy.game)).max(axis=1), abs=0.006)
    assert len(points["images"]) == len(shown)
    assert len(set(points["images"])) > 50


@pytest.mark.slow
def test_a_lesson_file_exports_even_where_a_step_has_no_model(tmp_path):
    tangled = drawn(
        [(0, 0), (1, 1), (0, 1), (1, 0)], [0, 0, 1, 1], SvmSettings(Linear(), C=math.inf)
    )
    lesson = Lesson("XOR", (Step(project=showing(tangled, "input")),))
    finish(LESSON.write(lesson, tmp_path / "a.kvislesson"))
    assert main(["export", str(tmp_path / "a.kvislesson"), str(tmp_path / "a.html")]) == 0
    page = Saved(tmp_path / "a.html")
    assert "separa" in page.steps[0]["frames"][0]["panes"][0]["hint"]
    assert page.html.count("* plotly.js v") == 1
