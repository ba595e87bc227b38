"""Points that no model can tell apart."""

import numpy as np

from kvis.core.arrays import Array


def conflict_note(X: Array, y: Array) -> str:
    """A phrase that counts the positions shared by different classes; empty if there are none."""
    if X.dtype == np.uint8:  # sorting images pixel by pixel is slow, so sort their hashes
        X = np.array([[hash(row.tobytes())] for row in X]).reshape(-1, 1)
    order = np.lexsort(X.T)
    X, y = X[order], y[order]
    same_place = (X[1:] == X[:-1]).all(axis=1)
    count = len(np.unique(np.cumsum(~same_place)[same_place & (y[1:] != y[:-1])]))
    if not count:
        return ""
    places = "1 place holds" if count == 1 else f"{count:,} places hold"
    return f"{places} points of different classes, which no model can separate"
