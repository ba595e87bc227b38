"""Figures, animations, data, models and scripts as files, with neither Qt nor OpenGL.

Importing matplotlib is slow, so at start-up the window imports only the modules that do not use it.
"""
