"""The features of recently seen images, by their content, in bounded memory."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from threading import Lock

import numpy as np

from kvis.core.arrays import Array

DIGEST_BYTES = 16
_OVERHEAD = 256  # bytes that Python spends on an entry


def digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:DIGEST_BYTES]


class FeatureCache:
    """Any thread may use it. The least recently used are forgotten first."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes, self._lock = most_bytes, Lock()
        self._rows: OrderedDict[bytes, Array] = OrderedDict()

    def __getstate__(self) -> tuple[int, dict[bytes, Array]]:
        """A lock cannot go to another process."""
        return self._most_bytes, self.contents()

    def __setstate__(self, state: tuple[int, dict[bytes, Array]]) -> None:
        self._most_bytes, self._lock, self._rows = state[0], Lock(), OrderedDict(state[1])

    def rows(self, keys: Sequence[bytes], make: Callable[[list[int]], Array]) -> Array:
        """A row for each key, of at least one. `make` gives those at the places that it lacks."""
        with self._lock:
            found = {key: self._rows[key] for key in keys if key in self._rows}
        missing = {key: place for place, key in enumerate(keys) if key not in found}
        if missing:
            found |= zip(missing, map(np.copy, make(list(missing.values()))), strict=True)
        self.add(found)
        return np.stack([found[key] for key in keys])

    def add(self, rows: Mapping[bytes, Array]) -> None:
        with self._lock:
            for key, row in rows.items():
                self._rows[key] = row
                self._rows.move_to_end(key)
                while len(self._rows) * (row.nbytes + _OVERHEAD) > self._most_bytes:
                    self._rows.popitem(last=False)

    def __contains__(self, key: bytes) -> bool:
        with self._lock:
            return key in self._rows

    def contents(self) -> dict[bytes, Array]:
        with self._lock:
            return dict(self._rows)
