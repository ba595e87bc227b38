"""Marks as PNG, SVG and PDF, with neither Qt nor OpenGL. Only `shot` is free of matplotlib."""
