"""Lesson files."""

from kvis.lessons.encoding import decode, encode
from kvis.lessons.lesson import Lesson
from kvis.project.archive import LESSON_SUFFIX, Format

LESSON = Format[Lesson]("lesson", LESSON_SUFFIX, 1, encode, decode)
