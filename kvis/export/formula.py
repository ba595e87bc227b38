"""Typesetting formulas as outlines, with matplotlib's mathtext."""

import re
from functools import lru_cache
from itertools import accumulate
from threading import RLock

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextPath

from kvis.core.arrays import Array

# matplotlib's settings and its parser are global, and several jobs may draw at once.
MATPLOTLIB = RLock()
_MOST_LENGTH, _MOST_DEPTH = 400, 6
_END = "(?![a-zA-Z])"
_SPELLINGS = (  # everyday TeX that mathtext lacks
    (rf"\\([lg]e){_END}", r"\\\1q"),
    (rf"\\tfrac{_END}", r"\\frac"),
    (r"\\frac *(\d) *(\w)", r"\\frac{\1}{\2}"),
    (rf"\\[lr](Vert|vert){_END}", r"\\\1"),
    (rf"\\(?:[bB]igg?[lr]?|displaystyle|limits){_END}", ""),
    (r"\\(math(?:bf|bb|cal|rm|it)|boldsymbol) +(\w|\\[a-zA-Z]+)", r"\\\1{\2}"),
    (rf"\\iff{_END}", r"\\Longleftrightarrow "),
    (rf"\\implies{_END}", r"\\Longrightarrow "),
)


@lru_cache(maxsize=256)
def outlines(formula: str) -> list[Array]:
    """The closed outlines of a mathtext formula at a font size of 1, with y downwards."""
    # Curves are flattened to within one unit, so typeset large and scale down.
    with MATPLOTLIB:
        path = TextPath(
            (0, 0), f"${formula}$", size=200, prop=FontProperties(math_fontfamily="stix")
        )
    return [np.asarray(polygon) * (1 / 200, -1 / 200) for polygon in path.to_polygons()]


@lru_cache(maxsize=1024)
def authored_outlines(formula: str) -> list[Array]:
    """The outlines of a formula from a lesson; empty if it is too large or cannot be typeset."""
    depths = accumulate((c == "{") - (c == "}") for c in formula)
    if len(formula) > _MOST_LENGTH or max(depths, default=0) > _MOST_DEPTH or "$" in formula:
        return []
    for tex, mathtext in _SPELLINGS:
        formula = re.sub(tex, mathtext, formula)
    try:
        return [part for part in outlines(formula) if np.isfinite(part).all()]
    except Exception:  # mathtext raises many kinds of error
        return []
