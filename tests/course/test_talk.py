import pytest

from kvis.lessons.course import TALK
from tests.course.student import Student

pytestmark = pytest.mark.slow


def test_a_lecturer_presents_the_talk(user):
    student = Student(user)
    user.keys("F5")
    assert user.window.window_layout.present.isChecked()
    student.follow(TALK)
