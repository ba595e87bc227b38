"""Typesetting."""

from functools import lru_cache
from threading import RLock

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextPath

from kvis.core.arrays import Array

# matplotlib's settings and its parser are global, and several jobs may draw at once.
MATPLOTLIB = RLock()


@lru_cache(maxsize=256)
def outlines(formula: str) -> list[Array]:
    """The closed outlines of a mathtext formula at a font size of 1, with y downwards."""
    # Curves are flattened to whole units, so set it large.
    with MATPLOTLIB:
        path = TextPath(
            (0, 0), f"${formula}$", size=200, prop=FontProperties(math_fontfamily="stix")
        )
    return [np.asarray(polygon) * (1 / 200, -1 / 200) for polygon in path.to_polygons()]
