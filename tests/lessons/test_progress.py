from dataclasses import replace

import pytest

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.lessons import course
from kvis.lessons.answers import Questionnaire
from kvis.lessons.lesson import Lesson, Step
from kvis.lessons.progress import ProgressStore
from kvis.lessons.tasks import Task
from tests.lessons.support import quiz

LESSON = quiz()
ASKED = Questionnaire.of(LESSON)
REPLIES = r"$2/\|w\|$", "2/3", "Because.", {"setting:C": 0.01}


def answer(folder, *places):
    store = ProgressStore(folder)
    for place in places:
        store.reply(ASKED, ASKED.questions[place], REPLIES[place])
    return store


def replies(folder, lesson=LESSON):
    asked = Questionnaire.of(lesson)
    matched = asked.matched(ProgressStore(folder).read(asked).answers)
    return {question.step: answer.reply for question, answer in matched.items()}


def test_two_windows_keep_each_others_answers(tmp_path):
    one, other = answer(tmp_path, 0, 3), answer(tmp_path, 1, 2)
    one.write()
    other.write()
    assert replies(tmp_path) == dict(enumerate(REPLIES, 1))
    assert ASKED.done(one.read(ASKED).answers) == 4
    one.clear(ASKED)
    other.reach(ASKED, (1, "Number"))
    other.write()
    assert replies(tmp_path) == {}


def test_answers_follow_their_tasks_through_an_edit(tmp_path):
    store = answer(tmp_path, 0, 1, 2, 3)
    store.reach(ASKED, (1, "Number"))
    store.write()
    choice, number, written, hands_on, think = LESSON.steps
    steps = (
        Step("New"),
        replace(hands_on, task=replace(hands_on.task, text="Lower **C** a very long way.")),
        replace(choice, title="Renamed", task=replace(choice.task, right=0)),
        number,
        replace(written, task=Task("Name two kernels.", written=True)),
        think,
    )
    edited = replace(LESSON, steps=steps)
    assert replies(tmp_path, edited) == {2: REPLIES[3], 3: REPLIES[0], 4: "2/3"}
    progress = store.read(asked := Questionnaire.of(edited))
    assert (asked.done(progress.answers), progress.start_in(edited)) == (2, 3)
    assert progress.start_in(Lesson(steps=(think,))) == 0


def test_steps_that_ask_the_same_keep_their_own_answers(tmp_path):
    lesson = Lesson(steps=tuple(Step("Step", task=Task("How many?", number=n)) for n in (1, 2, 3)))
    asked, store = Questionnaire.of(lesson), ProgressStore(tmp_path)
    for place in (2, 0):
        store.reply(asked, asked.questions[place], str(place + 1))
        store.write()
    assert replies(tmp_path, lesson) == {1: "1", 3: "3"}


@pytest.mark.parametrize("damage", [b"", b"\xff\xfe{", b"[]", b'{"reached": [0, ""]}', b"[" * 9999])
def test_a_damaged_file_is_set_aside(tmp_path, damage):
    answer(tmp_path, 0).write()
    (path,) = tmp_path.iterdir()
    path.write_bytes(damage)
    assert ProgressStore(tmp_path).read(ASKED).is_damaged
    answer(tmp_path, 1).write()
    assert replies(tmp_path) == {2: "2/3"}
    assert path.with_suffix(".damaged.json").read_bytes() == damage


def test_progress_that_cannot_be_written_waits(tmp_path):
    (folder := tmp_path / "progress").write_text("in the way")
    store = answer(folder, 1)
    with pytest.raises(KvisError):
        store.write()
    assert [one.reply for one in store.answers_to(ASKED).answers] == ["2/3"]
    folder.unlink()
    store.write()
    assert replies(folder) == {2: "2/3"}


def test_the_course_list_counts_the_tasks_that_a_lesson_sets():
    asked = course.questionnaires()[2]
    assert asked == Questionnaire.of(finish(course.load_lesson(asked.name)), asked.name)
