"""A formula in s and t on all pairs of rows, in tiles of bounded size."""

from functools import lru_cache, partial

import numpy as np

from kvis.core.arrays import BLOCK_CELLS, BLOCK_WORK, Array, blocks
from kvis.expressions.evaluate import evaluate
from kvis.expressions.tree import Node
from kvis.kernels.base import TILE_CELLS


def on_pairs(node: Node, A: Array, B: Array) -> Array:
    """Shape (len(A), len(B)). The formula gives a number, or a vector of one component."""
    features = A.shape[1]
    width = features if _has_vector_for_each_pair(node) else 1
    cells = max(TILE_CELLS, min(4 * BLOCK_CELLS, 1024 * features))
    cells = min(cells, width * BLOCK_WORK // cost_of(node, features))
    result = np.empty((len(A), len(B)))
    for columns in blocks(len(B), features, cells):
        count = columns.stop - columns.start
        for rows in blocks(len(A), max(count * width, features), cells):
            points = {"s": A[rows].T[:, :, None], "t": B[columns].T[:, None, :]}
            if width > 1 and features <= 12:  # so that NumPy's inner loop is the long one
                points = {name: np.ascontiguousarray(each) for name, each in points.items()}
            result[rows, columns] = evaluate(node, points, partial(_as_matrix, points=points))
    return result


@lru_cache(maxsize=64)
def cost_of(node: Node, features: int) -> int:
    """`Kernel.cost`: a pass for each operation, over a number or a vector for each pair."""
    passes = (
        features if any(arg.is_vector for arg in each.args) and not _is_split(each) else 1
        for each in node.walk()
        if len(each.points) == 2
    )
    return 64 * (1 + sum(passes)) + features


def _is_split(node: Node) -> bool:
    """Whether it joins a vector made from s to one made from t, as a matrix product does."""
    return (
        node.op in ("dot", "squared", "manhattan")
        and all(arg.is_vector and len(arg.points) == 1 for arg in node.args)
        and len(node.points) == 2
    )


@lru_cache(maxsize=64)
def _has_vector_for_each_pair(node: Node) -> bool:
    return any(
        len(each.points) == 2 and any(arg.is_vector for arg in each.args) and not _is_split(each)
        for each in node.walk()
    )


def _as_matrix(node: Node, points: dict[str, Array]) -> Array | None:
    if not _is_split(node):
        return None
    of_s, of_t = node.args if "s" in node.args[0].points else node.args[::-1]
    A, B = evaluate(of_s, points)[:, :, 0].T, evaluate(of_t, points)[:, 0, :].T
    if node.op == "dot":
        return A @ B.T
    from kvis.kernels.distances import manhattan, squared_euclidean

    return squared_euclidean(A, B) if node.op == "squared" else manhattan(A, B)
