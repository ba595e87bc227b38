import pytest

from kvis.lessons.course import contents
from tests.course.student import Student

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", [entry.name for entry in contents()[:10]])
def test_a_student_follows(user, name):
    Student(user).follow(name)
