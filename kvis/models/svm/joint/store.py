"""The kernel rows that all machines share.

A row holds one point's values against one class. A machine needs two for each point that it moves,
and the one against the point's own class serves all the point's machines. Rows are written one
after another round a ring, so the newest replace the oldest.
"""

import numpy as np

from kvis.core.arrays import Array
from kvis.core.steps import Pieces
from kvis.kernels.blocks import Blocks


class RowStore:
    def __init__(self, blocks: Blocks, bounds: Array, most_values: int) -> None:
        """The points of class k are those from bounds[k] to bounds[k + 1]."""
        self._blocks, self._bounds, points = blocks, bounds, int(bounds[-1])
        self._holds_all = points**2 <= most_values
        self.values = np.empty(min(points**2, most_values), blocks.dtype)
        # By class and point, how many values had been written before its row, or −1.
        self.where = np.full((len(bounds) - 1, points), -1)
        self._written = 0
        # The values that one round may add, and those that machines may count on keeping.
        self.reserve = 2**62 if self._holds_all else most_values // 8
        self.room = 2**62 if self._holds_all else most_values // 2

    @property
    def horizon(self) -> int:
        """Rows from here on will outlast the next round."""
        if self._holds_all:
            return 0
        return max(0, self._written + self.reserve + self.where.shape[1] - len(self.values))

    def load(self, wanted: Array) -> Pieces[None]:
        """Compute these rows, each named by class × points + point."""
        labels, points = np.divmod(np.sort(wanted), self.where.shape[1])
        ends = np.searchsorted(labels, np.arange(len(self._bounds))).tolist()
        for label in np.flatnonzero(np.diff(ends)).tolist():
            columns = slice(*self._bounds[label : label + 2].tolist())
            size, left = columns.stop - columns.start, points[ends[label] : ends[label + 1]]
            pieces = -(-len(left) // self._blocks.rows_at_once(size))
            most = -(-len(left) // pieces)
            while len(left):
                start = self._written % len(self.values)
                if not (fitting := (len(self.values) - start) // size):
                    self._written += len(self.values) - start
                    continue
                some, left = left[: min(most, fitting)], left[min(most, fitting) :]
                out = self.values[start : start + len(some) * size]
                self._blocks.fill(some, columns, out.reshape(-1, size))
                self.where[label, some] = np.arange(self._written, self._written + len(out), size)
                self._written += len(out)
                yield None
