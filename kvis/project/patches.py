"""An experiment stored as its difference from another, so that an undo step costs what it changed.

Each patch first tries a weak reference: what is still in use elsewhere, such as the saved
experiment, comes back as the very same object, and so still counts as unchanged.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import ref

import numpy as np

from kvis.core.arrays import Array
from kvis.data.dataset import Dataset
from kvis.data.images.batch import ImageBatch
from kvis.engine.experiment import Experiment

_SMALL_BYTES = 1 << 12  # an array up to this size is kept whole


class _Rows(NamedTuple):
    """How two sets of rows differ. Those that they share are in the same order in both."""

    total: int
    only_own: Array
    only_base: Array


class _ArrayPatch:
    """The rows that the base lacks, and of the other rows the block of cells that differ."""

    def __init__(self, array: Array, base: Array, rows: _Rows) -> None:
        self._original, self._rows = ref(array), rows
        self._whole_rows = array[rows.only_own]
        own, theirs = _without(array, rows.only_own), _without(base, rows.only_base)
        differs = np.empty(0, bool) if own is theirs else _bits(own) != _bits(theirs)
        axes = range(differs.ndim)
        spans = (differs.any(axis=tuple(a for a in axes if a != axis)) for axis in axes)
        self._block = np.ix_(*map(np.flatnonzero, spans))
        self._cells = own[self._block] if self._block[0].size else None

    @property
    def nbytes(self) -> int:
        cells = () if self._cells is None else (self._cells, *self._block)
        return sum(part.nbytes for part in (self._whole_rows, *cells))

    def applied_to(self, base: Array) -> Array:
        if (original := self._original()) is not None:
            return original
        array = _without(base, self._rows.only_base)
        if self._cells is not None:
            array = array.copy()
            array[self._block] = self._cells
        if len(missing := self._rows.only_own):
            array = np.insert(array, missing - np.arange(len(missing)), self._whole_rows, axis=0)
        array.flags.writeable = False
        self._original = ref(array)
        return array


@dataclass(frozen=True)
class Patch:
    """Of a frozen dataclass: each attribute is kept as it is, or as a patch of the base's."""

    kind: type
    original: ref[Any]
    attributes: dict[str, Any]

    def applied_to(self, base: Any) -> Any:
        if (value := self.original()) is None:
            value = object.__new__(self.kind)  # it was checked when it was first made
            for name, kept in self.attributes.items():
                is_patch = isinstance(kept, Patch | _ArrayPatch)
                whole = kept.applied_to(getattr(base, name)) if is_patch else kept
                object.__setattr__(value, name, whole)
        return value


def patch_of(value: Experiment | Dataset | ImageBatch, base: Any) -> Patch:
    """What makes `value` from `base`, and keeps alive none of the large arrays that they share."""
    attributes, rows = _attributes(value), _differing_rows(value, base)
    for name, own in attributes.items():
        theirs: Any = _attributes(base).get(name)
        if isinstance(own, Dataset | ImageBatch) and type(theirs) is type(own):
            attributes[name] = patch_of(own, theirs)
        elif rows and _are_alike(own, theirs) and len(own) == rows.total:
            patch = _ArrayPatch(own, theirs, rows)
            attributes[name] = patch if patch.nbytes < own.nbytes else own
    if isinstance(value, Experiment):
        for name in "held_out", "obstacle":  # they are only cached
            attributes.pop(name, None)
    return Patch(type(value), ref(value), attributes)


def _attributes(value: object) -> dict[str, Any]:
    X = {"X": value.X} if isinstance(value, Dataset) else {}  # a move makes it when it is read
    return vars(value) | X


def _differing_rows(value: object, base: Any) -> _Rows | None:
    """None if the rows cannot be matched. A wrong match would cost memory, but lose nothing."""
    if isinstance(value, Dataset):
        own, theirs = value.ids, base.ids
    elif isinstance(value, ImageBatch):
        own, theirs = (
            np.fromiter(map(hash, zip(batch.names, batch.originals, strict=True)), np.int64)
            for batch in (value, base)
        )
    else:
        return None
    if own is theirs:
        return _Rows(len(own), own[:0].copy(), own[:0].copy())
    only_own, only_base = (
        np.flatnonzero(~np.isin(a, b)) for a, b in ((own, theirs), (theirs, own))
    )
    is_match = len(own) - len(only_own) == len(theirs) - len(only_base)
    return _Rows(len(own), only_own, only_base) if is_match else None


def _are_alike(own: object, theirs: object) -> bool:
    """Whether they are arrays whose rows compare, and large enough to be worth it."""
    if not (isinstance(own, np.ndarray) and isinstance(theirs, np.ndarray)):
        return False
    is_large = own.nbytes > _SMALL_BYTES and 0 not in own.strides  # a broadcast one takes no room
    return is_large and (own.dtype, own.shape[1:]) == (theirs.dtype, theirs.shape[1:])


def _without(array: Array, rows: Array) -> Array:
    return np.delete(array, rows, axis=0) if len(rows) else array


def _bits(array: Array) -> Array:
    """So that −0 differs from 0."""
    return array.view(f"u{array.itemsize}") if array.dtype.kind == "f" else array
