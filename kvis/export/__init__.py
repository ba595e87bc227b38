"""Figures, animations, data, models and scripts as files, with neither Qt nor OpenGL.

`page`, `shot`, `films` and `formats` are free of matplotlib, so the window imports them at once.
"""
