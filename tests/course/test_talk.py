from kvis.lab.lessons.course import TALK
from tests.course.student import Student


def test_a_lecturer_presents_the_talk(user):
    student = Student(user)
    user.keys("F5")
    assert user.window.stage.present.isChecked()
    student.follow(TALK)
