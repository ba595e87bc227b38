"""Scenes on the graphics card, drawn by vispy."""
