import json
import math
from dataclasses import replace
from zipfile import ZipFile

import pytest

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.engine.experiment import Experiment
from kvis.lessons.hidden_settings import hidden_settings
from kvis.lessons.lesson import LESSON, Step, task_of
from kvis.lessons.tasks import Condition, Task
from kvis.lessons.typed_numbers import readings
from kvis.project import Project
from kvis.project.saved_file import SavedFile
from tests.lessons.support import quiz, saved


@pytest.mark.parametrize(
    ("typed", "meant"),
    {
        "0,5": [0.5],
        " .5 ": [0.5],
        "2/3": [2 / 3],
        "− 1": [-1],
        "-1,5 / 3": [-0.5],
        "1e-3": [0.001],
        "1,5E+2": [150],
        "3 × 10^8": [3e8],
        "10⁻³": [0.001],
        "50 %": [0.5, 50],
        "≈ ½": [0.5],
        "2√2": [math.sqrt(8)],
        "1/sqrt(2)": [math.sqrt(0.5)],
        "1,000": [1, 1000],
        "1.000": [1],
        "0,125": [0.125],
        "1\u202f000,5": [1000.5],
        "1.000.000": [1e6],
        "1,234.5": [1234.5],
        "１２．５": [12.5],
        "∞": [math.inf],
    }.items(),
)
def test_numbers_are_read_as_students_type_them(typed, meant):
    assert readings(typed) == pytest.approx(meant)


@pytest.mark.parametrize(
    "typed",
    ["", "half", "nan", "1/0", "1 1/2", "1½", "2²", "1,2,3", "1_0", "--1", "%", "1e", "9" * 61],
)
def test_what_is_no_number_is_not_guessed_at(typed):
    assert readings(typed) == []


def test_a_tolerance_includes_its_ends():
    task = Task("", number=2.12, within=0.01)
    marks = [task.mark(typed) for typed in ("2.11", "2,13", "212 %", "2.1301", "−2.12", "")]
    assert marks == ["solved", "solved", "solved", "wrong", "wrong", "open"]
    assert Task("", number=0.0).mark("0") == "solved"


@pytest.mark.parametrize(
    "entry",
    [
        {"choices": ["a", "b"], "right": 2},
        {"choices": ["a", "b"], "right": True},
        {"choices": ["a", "a"], "right": 0},
        {"choices": ["a"], "right": 0},
        {"choices": list("abcdefghi"), "right": 0},
        {"number": "1"},
        {"number": math.nan},
        {"number": 1, "within": -1},
        {"number": 1, "written": True},
        {"withheld": "choice", "recorded": []},
        {"withheld": "do", "recorded": ["nosuch"]},
    ],
)
def test_a_task_that_makes_no_sense_is_refused(entry):
    with pytest.raises(KvisError):
        task_of({"text": "?", "answer": "", "when": []} | entry)


def test_a_students_copy_is_the_same_whatever_the_answers_are(tmp_path):
    """So nothing in it, such as a hash, can depend on them."""
    lesson = quiz()
    changes = (
        {"right": 2},
        {"number": 7.0, "within": 1.0},
        {},
        {"conditions": (Condition("setting:C", "at least", 9),)},
        {},
    )
    steps = (
        replace(step, notes="Other", task=replace(step.task, answer="Other", **change))
        for step, change in zip(lesson.steps, changes, strict=True)
    )
    contents = []
    for one in (lesson, replace(lesson, steps=tuple(steps))):
        with ZipFile(path := saved(one.without_answers(), tmp_path)) as archive:
            contents.append({name: archive.read(name) for name in archive.namelist()})
    assert contents[0] == contents[1]
    assert not any(step["notes"] for step in json.loads(contents[0]["lesson.json"])["steps"])
    tasks = [step.task for step in LESSON.read(path).steps]
    assert [task.kind for task in tasks] == ["choice", "number", "written", "do", "think"]
    assert not any(task.solution for task in tasks)
    assert {tasks[0].mark(choice) for choice in tasks[0].choices} == {"recorded"}


def test_a_students_copy_never_replaces_the_authors(tmp_path):
    path, copy = saved(quiz(), tmp_path), quiz().without_answers()
    before = path.read_bytes()
    for steps in (LESSON.write(copy, path), SavedFile(path).write(LESSON, copy, force=True)):
        with pytest.raises(KvisError, match="the only copy that has the answers"):
            finish(steps)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("text", "controls", "hidden"),
    [
        ("Lower **C**.", (), ["C"]),
        ("Lower **C**.", ("C",), []),
        ("Lower **C**.", ("sidebar",), []),
        (r"What does a large $\gamma$ do at $C = 1$?", ("C",), ["γ"]),
        ("Raise gamma, then the noise.", (), ["γ"]),
        ("Raise the noise, and try another seed.", (), ["Noise", "Seed"]),
        ("Change the **Kernel**.", (), ["Kernel"]),
        ("Can two points of noise fool the kernel? Count them.", (), []),
    ],
)
def test_a_setting_that_the_text_names_is_found(text, controls, hidden):
    step = Step(project=Project(Experiment.opening()), controls=controls, task=Task(text))
    assert sorted(set(hidden_settings(step).values())) == hidden


def test_a_setting_in_a_condition_is_found_unless_its_control_is_in_a_pane():
    names = "setting:C", "setting:degree", "setting:folds", "fact:margin"
    task = Task("Go.", tuple(Condition(name, "is", 1) for name in names))
    step = Step(project=Project(Experiment.opening()), task=task)
    assert list(hidden_settings(step)) == ["C", "degree"]
