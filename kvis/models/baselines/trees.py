"""The compiled loops that read a forest's trees. See `Forest` for their arrays."""

import numpy as np

from kvis.core.arrays import Array
from kvis.core.compiled import compiled


@compiled()
def add_leaves(
    roots: Array, nodes: Array, thresholds: Array, leaves: Array, X: Array, sums: Array
) -> None:
    """Add to `sums`, (len(X), outputs), the leaf that each row reaches in each tree."""
    for root in roots:
        for row in range(len(X)):
            node = root
            while node >= 0:
                goes_left = X[row, nodes[node, 0]] <= thresholds[node]
                node = nodes[node, 1 if goes_left else 2]
            for output in range(leaves.shape[1]):
                sums[row, output] += leaves[~node, output]


@compiled()
def add_boxes(
    roots: Array, nodes: Array, thresholds: Array, leaves: Array, xs: Array, ys: Array, sums: Array
) -> None:
    """The same for a grid with rising axes: `sums` is (outputs, len(ys), len(xs)).

    A leaf covers a rectangle of the grid, so each tree is walked once and not for every node.
    """
    for root in roots:
        boxes = [(np.int64(root), 0, len(xs), 0, len(ys))]
        while boxes:
            node, left, right, bottom, top = boxes.pop()
            if left >= right or bottom >= top:
                continue
            if node < 0:
                for output in range(leaves.shape[1]):
                    value = leaves[~node, output]
                    if value != 0:
                        for row in range(bottom, top):
                            for column in range(left, right):
                                sums[output, row, column] += value
                continue
            low, high = np.int64(nodes[node, 1]), np.int64(nodes[node, 2])
            if nodes[node, 0] == 0:
                cut = np.searchsorted(xs, thresholds[node], "right")
                boxes.append((low, left, min(cut, right), bottom, top))
                boxes.append((high, max(cut, left), right, bottom, top))
            else:
                cut = np.searchsorted(ys, thresholds[node], "right")
                boxes.append((low, left, right, bottom, min(cut, top)))
                boxes.append((high, left, right, max(cut, bottom), top))
