"""Figures, animations, data, models and scripts as files, with neither Qt nor OpenGL.

The window imports at its start only the modules that are free of matplotlib.
"""
