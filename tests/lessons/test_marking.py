import csv
import json
import shutil
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from kvis.cli import main
from kvis.lessons import course
from kvis.lessons.answers import LessonAnswers, Questionnaire, Submission
from tests.lessons.support import quiz, saved

QUIZ = quiz()
ASKED = Questionnaire.of(QUIZ.without_answers())
RIGHT = r"$2/\|w\|$", "66,7 %", "Because.", {"setting:C": 0.01}
WRONG = "1", "0,5", None, {"setting:C": float("inf")}


def hand_in(path, student, replies, asked=ASKED, day=1):
    pairs = zip(asked.questions, replies, strict=False)
    answers = tuple(question.answered(reply) for question, reply in pairs if reply)
    lessons = (LessonAnswers(asked.title, asked.name, answers),)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(Submission(student, datetime(2026, 3, day, tzinfo=UTC), lessons).packed())
    return path


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "handed in"


@pytest.fixture
def mark(tmp_path, folder, capsys):
    def run(lesson=QUIZ, source=folder):
        named = lesson if isinstance(lesson, str) else saved(lesson, tmp_path)
        status = main(["marks", str(named), str(source), str(out := tmp_path / "marks.csv")])
        said = capsys.readouterr().err
        if status:
            return None, said
        with out.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file)), said

    return run


def test_each_student_has_a_row_that_is_marked_against_the_authors_copy(folder, mark):
    hand_in(folder / "Bo_17_assignsubmission_file_" / "a.kvisanswers", "Bo", WRONG)
    hand_in(folder / "deep" / "er" / "a.kvisanswers.txt", "ada", RIGHT)
    (ada, bo), _ = mark()
    assert ada == {
        "Name": "ada",
        "Total (of 3)": "3",
        "Step 1: Choice": r"b) $2/\|w\|$",
        "Step 1 mark": "1",
        "Step 2: Number": "0.667",
        "Step 2 mark": "1",
        "Step 3: Written": "Because.",
        "Step 4: Hands on": "setting:C = 0.01",
        "Step 4 mark (self-reported)": "1",
        "Saved (UTC)": "2026-03-01 00:00",
        "File": "deep/er/a.kvisanswers.txt",
        "Remarks": "",
    }
    assert list(bo.values())[:9] == ["Bo", "0", "c) 1", "0", "0.5", "0", "", "setting:C = inf", "0"]
    first = replace(QUIZ.steps[0], task=replace(QUIZ.steps[0].task, right=2))
    rows, _ = mark(replace(QUIZ.spliced(0, 1, first), title="Renamed"))
    assert [row["Total (of 3)"] for row in rows] == ["2", "1"]
    assert "students' copy" in mark(str(saved(QUIZ.without_answers(), folder)))[1]


def test_what_cannot_be_marked_is_named_and_stops_nothing(folder, mark, tmp_path):
    good = hand_in(folder / "a.kvisanswers", "Ada L", RIGHT, day=2).read_bytes()
    hand_in(folder / "z old.kvisanswers", " ada  l", WRONG)
    other = course.questionnaires()[0]
    hand_in(folder / "other.kvisanswers", "Cy", (), other)
    files = {
        "essay.pdf": (b"%PDF", "is not a file of kvis answers"),
        "cut.kvisanswers": (good[:200], "is damaged"),
        "empty.kvisanswers": (b"", "is damaged"),
        "odd.kvisanswers": (good.replace(b'"step": 1', b'"step": "1"'), "is damaged"),
        "new.kvisanswers": (good.replace(b'"version": 1', b'"version": 2'), "is from a newer"),
        "bad.zip": (b"PK", "cannot be read as a zip"),
    }
    for name, (content, _) in files.items():
        (folder / name).write_bytes(content)
    (folder / "._a.kvisanswers").write_bytes(b"\0")
    for source in (folder, shutil.make_archive(tmp_path / "all", "zip", folder)):
        rows, said = mark(source=source)
        assert [(row["Name"], row["Total (of 3)"]) for row in rows] == [("Ada L", "3")]
        assert "z old.kvisanswers" in rows[0]["Remarks"]
        assert all(f"{name} {why}" in said for name, (_, why) in files.items() if name != "bad.zip")
        assert "bad.zip" in said
        assert "z old.kvisanswers is not the newest file from “Ada L”" in said
        assert "other.kvisanswers holds the answers of “Cy” to other tasks" in said
        assert "1 student. 8 files left out." in said


@pytest.mark.parametrize("text", ["=1+1", "@SUM(A1)", "-1+2", "1/2", "007", "\t=A1", "a;=1\n=2"])
def test_a_students_text_stays_text(folder, mark, text):
    hand_in(folder / "=a.kvisanswers", text, (None, None, text))
    ((row,), _) = mark()
    wanted = "a; =1 =2" if text[0] == "a" else "'" + text.strip()
    assert (row["Name"], row["Step 3: Written"], row["File"]) == (wanted, wanted, "'=a.kvisanswers")


def test_a_student_cannot_claim_a_mark_and_an_edited_task_is_remarked_on(folder, mark):
    path = hand_in(folder / "a.json", "Ada", ("2/‖w‖", "0,5"))
    entry = json.loads(path.read_bytes())
    entry["lessons"][0]["answers"][1] |= {"mark": 1, "task": "What share are errors"}
    path.write_text(json.dumps(entry, sort_keys=True), encoding="utf-16")
    ((row,), _) = mark()
    assert row["Total (of 3)"] == "0"
    assert row["Remarks"] == (
        "In step 1, the answer does not fit the task as it is now, and got 0. "
        "In step 2, the task was worded differently."
    )


def test_the_course_gathers_a_students_files_into_one_row(folder, mark):
    lessons = course.questionnaires()[:2]
    for asked in lessons:
        hand_in(folder / f"{asked.name}.kvisanswers", "Ada", (), asked)
    ((row,), said) = mark("course")
    most = sum(q.kind != "written" for asked in lessons for q in asked.questions)
    assert (row[f"Total (of {most})"], "left out" in said) == ("0", False)
    assert mark("2")[0][0]["File"] == f"{lessons[1].name}.kvisanswers"
    assert "holds no answers to 3" in mark("3")[1]
    assert "is not a lesson" in mark("99")[1]
    assert "does not exist" in mark("1", folder / "gone")[1]
