"""A turntable camera that always frames the whole box. Screen and export both project with it."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from kvis.core.arrays import Array

DISTANCE = 9.0  # far enough for a mild perspective
ROOM_FOR_LABELS = np.array([96, 34])  # pixels, across and down
_OFF_CENTRE = np.array([16, -14])  # most labels are at the left and below


@dataclass(frozen=True)
class Camera:
    azimuth: float = -22.0  # degrees; at 0 the first axis runs to the right
    elevation: float = 20.0
    zoom: float = 1.0
    pan: tuple[float, float] = (0.0, 0.0)  # in heights of the picture

    def turned(self, azimuth: float, elevation: float) -> Self:
        tilted = min(89.0, max(-60.0, self.elevation + elevation))
        return replace(self, azimuth=(self.azimuth + azimuth) % 360, elevation=tilted)

    def zoomed(self, factor: float) -> Self:
        return replace(self, zoom=min(12.0, max(0.4, self.zoom * factor)))

    def panned(self, right: float, down: float) -> Self:
        return replace(self, pan=(self.pan[0] + right, self.pan[1] + down))

    @property
    def axes(self) -> Array:
        """Rows: to the right, downwards, and towards the eye."""
        turn, tilt = np.radians([self.azimuth, self.elevation])
        right = np.array([np.cos(turn), np.sin(turn), 0])
        to_eye = np.array([np.sin(turn), -np.cos(turn), np.tan(tilt)]) * np.cos(tilt)
        return np.array([right, np.cross(right, to_eye), to_eye])

    def projector(self, half: Array, size: tuple[float, float]) -> "Projector":
        """For a box of these half sizes, in a picture of this many pixels."""
        corners = np.array(list(product((-1, 1), repeat=3))) * half
        first, now = (
            Projector(camera.axes, 1.0, np.zeros(2), size).project(corners)[:, :2]
            for camera in (replace(self, azimuth=Camera.azimuth), self)
        )
        middle = (first.min(axis=0) + first.max(axis=0)) / 2
        # Framing at the first azimuth keeps the scale steady while the box turns, until a corner
        # would leave the picture.
        steady = np.maximum(np.array(size) - ROOM_FOR_LABELS, 20) / np.ptp(first, axis=0)
        room = np.maximum(np.array(size) / 2 + np.sign(middle - now) * _OFF_CENTRE - 2, 10)
        scale = self.zoom * min(steady.min(), (room / np.abs(now - middle).clip(min=1e-9)).min())
        centre = np.array(size) / 2 + _OFF_CENTRE - middle * scale + np.array(self.pan) * size[1]
        return Projector(self.axes, scale, centre, size)


@dataclass(frozen=True, eq=False)
class Projector:
    axes: Array
    scale: float  # pixels per unit at the middle of the box
    centre: Array
    size: tuple[float, float]

    @property
    def eye(self) -> Array:
        return self.axes[2] * DISTANCE

    def project(self, places: Array) -> Array:
        """Pixels from the top left corner, and nearness to the eye."""
        seen = self.axes @ places.reshape(-1, 3).T  # by coordinate, as numpy is slow on short rows
        seen[:2] *= self.scale * DISTANCE / (DISTANCE - seen[2])
        seen[:2] += self.centre[:, None]
        return seen.T.reshape(places.shape)
