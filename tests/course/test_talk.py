import re

import pytest

from kvis.lessons.course import TALK
from tests.course.student import Student, source


@pytest.mark.slow
def test_a_lecturer_presents_the_talk(user):
    student = Student(user)
    user.keys("F5")
    assert user.window.window_layout.present.isChecked()
    student.follow(TALK)


def test_the_notes_fill_an_hour():
    clock = 0
    for slide in source(TALK)["steps"]:
        start, end = map(int, re.match(r"Minutes (\d+) to (\d+)\.", slide["notes"]).groups())
        assert clock == start < end, slide["id"]
        assert "Say: " in slide["notes"], slide["id"]
        clock = end
    assert clock == 60


def test_each_slide_has_a_short_text_of_its_own_that_needs_no_lesson():
    for slide in source(TALK)["steps"]:
        assert {"title", "text"} <= slide.keys()
        assert "task" in slide or "from" not in slide, slide["id"]
        assert len(re.sub(r"\$\$.*?\$\$|\$.*?\$|- ", "", slide["text"]).split()) <= 65, slide["id"]
        assert not re.search(r"[Ll]esson \d", str(slide)), slide["id"]
