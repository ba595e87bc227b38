"""Markers as small images, which the 2D views stamp with QPainter and the 3D views with OpenGL."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from PySide6.QtGui import QImage, QPainter, QPixmap
from shiboken6 import wrapInstance

from kvis.core.arrays import Array
from kvis.core.palette import Theme
from kvis.plots.markers import distinct, layers, parts, reach
from kvis.ui.views import painting

_FAINTEST = 8  # of 255; the corners of a sprite that are fainter are cut off


def _side(radius: float, ratio: float) -> int:
    """In device pixels; odd, so that a marker is centred on one."""
    return 2 * math.ceil(reach(radius) * ratio) + 1


@lru_cache(maxsize=2048)
def sprite(style: int, radius: float, theme: Theme, ratio: float, has_shape: bool = True) -> QImage:
    """Without its shape, a marker is only its ring or its cross."""
    side = _side(radius, ratio)
    image, own = painting.canvas(side, side, 1), parts(style, radius)[not has_shape :]
    with QPainter(image) as painter:
        painting.smooth(painter).scale(ratio, ratio)
        painting.draw_parts(painter, own, np.full(2, side / ratio / 2), theme)
    return image


@dataclass(frozen=True, eq=False)
class Atlas:
    """The sprites of some styles in one square image."""

    image: QImage
    cells: Array  # (styles, 3): each one's left, top and side, cut down to what it paints

    @cached_property
    def pixmap(self) -> QPixmap:
        return QPixmap.fromImage(self.image)

    @cached_property
    def rgba(self) -> Array:
        image = self.image.convertToFormat(QImage.Format.Format_RGBA8888_Premultiplied)
        return np.array(image.constBits()).reshape(image.height(), image.width(), 4)


@lru_cache(maxsize=32)
def atlas_of(styles: tuple[int, ...], radius: float, theme: Theme, ratio: float) -> Atlas:
    """Many classes have hundreds of styles, so each is put together from layers that they share."""
    side, across = _side(radius, ratio), math.isqrt(len(styles)) + 1
    image = painting.canvas(across * side, across * side, 1)
    corners = side * np.column_stack(np.divmod(np.arange(len(styles)), across)[::-1])
    with QPainter(image) as painter:
        for style, (left, top) in zip(styles, corners.tolist(), strict=True):
            for place, layer in enumerate(layers(style)):
                painter.drawImage(left, top, sprite(layer, radius, theme, ratio, not place))
    # Most sprites are much smaller than their cell, and painting pays for each pixel.
    alphas = np.frombuffer(image.constBits(), np.uint32).reshape(across, side, across, side) >> 24
    offsets = np.abs(np.arange(side) - side // 2)
    distances = np.maximum.outer(offsets, offsets)[:, None]
    reaches = ((alphas > _FAINTEST) * distances).max(axis=(1, 3)).ravel()[: len(styles), None]
    return Atlas(image, np.hstack([corners + side // 2 - reaches, 2 * reaches + 1]).astype(float))


def draw_markers(
    painter: QPainter, places: Array, styles: Array, radius: float, theme: Theme, ratio: float
) -> None:
    """In one call to Qt, each centred on a device pixel. `ratio` is device pixels per pixel."""
    if not len(places):
        return
    kinds, indices = distinct(styles)
    atlas, to_device = atlas_of(kinds, radius, theme, ratio), painter.combinedTransform()
    # Each row is a PixmapFragment: centre, source rectangle, two scales, rotation and opacity.
    fragments = np.tile([0.0, 0, 0, 0, 0, 0, 1, 1, 0, 1], (len(kinds), 1))
    fragments[:, 2:5], fragments[:, 5] = atlas.cells, atlas.cells[:, 2]
    fragments = fragments.take(indices, axis=0)
    fragments[:, 0] = np.floor(places[:, 0] * to_device.m11() + to_device.dx()) + 0.5
    fragments[:, 1] = np.floor(places[:, 1] * to_device.m22() + to_device.dy()) + 0.5
    first: Any = wrapInstance(fragments.ctypes.data, QPainter.PixmapFragment)
    painter.save()
    painter.resetTransform()
    shrink = 1 / painter.combinedTransform().m11()
    painter.scale(shrink, shrink)
    painter.setRenderHints(painter.renderHints(), False)
    painter.drawPixmapFragments(first, len(places), atlas.pixmap)
    painter.restore()
