"""A shader program together with the geometry that it keeps on the graphics card."""

from collections import defaultdict
from typing import Any

import numpy as np
from vispy import gloo

from kvis.core.arrays import Array
from kvis.plots.camera import Box


class Visual:
    def __init__(self, shaders: tuple[str, str], mode: str) -> None:
        self._program, self._mode = gloo.Program(*shaders), mode
        self._buffers: dict[str, Any] = defaultdict(gloo.VertexBuffer)
        self._indices: dict[int, Any] = defaultdict(gloo.IndexBuffer)  # for each level of detail
        self._levels: dict[int, Array] = {}  # what those hold
        self._moving: dict[str, int] = {}  # attributes that the lift moves, and their stops
        self._values: dict[str, object] = {}
        self._is_empty = True

    def upload(self, *levels: Array, **attributes: Array) -> None:
        """An attribute is (vertices, size), or (stops, vertices, size) if the lift moves it.

        `levels` are the indices of the vertices to draw, from the coarsest level to the finest.
        """
        for name, values in attributes.items():
            values = np.ascontiguousarray(values, dtype=np.float32)
            self._is_empty = not values.size or not all(map(len, levels))
            if self._is_empty:
                return
            if values.ndim == 2:
                self._buffers[name].set_data(values)
                self.set(**{name: self._buffers[name]})
            else:
                self._moving[name] = len(values)
                for stop, places in enumerate(values):
                    self._buffers[f"{name}{stop}"].set_data(places)
        for level, indices in enumerate(levels):
            if indices is not self._levels.get(level):  # a grid's are the same in every picture
                self._levels[level] = indices
                self._indices[level].set_data(indices.astype(np.uint32).ravel())

    def set(self, **values: Any) -> None:
        """Only what has changed is passed on, as each call through vispy is slow."""
        for name, value in values.items():
            key = value.tobytes() if isinstance(value, np.ndarray) else value
            if name in self._program and self._values.get(name) != key:
                self._program[name], self._values[name] = value, key

    def draw(self, box: Box | None, level: int = 0, **uniforms: Any) -> None:
        if not self._is_empty:
            for name, count in self._moving.items():
                for end, stop in enumerate(box.stops_among(count) if box else ()):
                    uniforms[f"{name}{end}"] = self._buffers[f"{name}{stop}"]
            self.set(**uniforms)
            self._program.draw(self._mode, self._indices.get(level))
