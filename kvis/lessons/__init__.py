"""Lessons: their steps and tasks, their files, and the built-in course."""
