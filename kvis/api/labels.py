"""Class names as the values that a program expects."""

from collections.abc import Sequence

import numpy as np

from kvis.core.arrays import Array
from kvis.data.imported import is_shortest_number


def label_values(classes: Sequence[str]) -> Array:
    """Numbers if all of them are, and whole ones if they can be."""
    if not all(map(is_shortest_number, classes)):
        return np.array(classes)
    values = np.array([float(name) for name in classes])
    return values.astype(np.int64) if ((values % 1 == 0) & (abs(values) < 2**53)).all() else values
