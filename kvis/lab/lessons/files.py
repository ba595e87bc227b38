"""Lesson files."""

from kvis.lab.lessons.encoding import decode, encode
from kvis.lab.lessons.lesson import Lesson
from kvis.lab.projects.archive import Format

LESSON = Format[Lesson]("lesson", ".kvislesson", 1, encode, decode)
