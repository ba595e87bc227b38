"""Draws 2D marks with pyqtgraph. It needs no OpenGL."""

import PySide6.QtCore  # noqa: F401  pyqtgraph uses the Qt binding that is already imported
