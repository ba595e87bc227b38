"""Many texts in one array of bytes, so that a million are searched and sorted in a moment."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np

from kvis.core.arrays import Array

_BLOCK = 50_000  # texts that are held as strings at a time
_SORTED_BYTES = 64  # texts that begin with so many equal bytes count as equal


@dataclass(frozen=True, eq=False)
class Texts:
    content: Array  # uint8: each text in UTF-8, followed by a zero

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        remaining, content = iter(texts), bytearray()
        while block := list(islice(remaining, _BLOCK)):
            joined = "\0".join(block)
            if joined.count("\0") >= len(block):
                joined = "\0".join(text.replace("\0", "\ufffd") for text in block)
            content += joined.encode(errors="replace") + b"\0"
        return cls(np.frombuffer(content, np.uint8))

    @cached_property
    def _starts(self) -> Array:
        """Of each text, and last the end of all."""
        return np.concatenate([[0], np.flatnonzero(self.content == 0) + 1])

    @property
    def lengths(self) -> Array:
        """In bytes."""
        return np.diff(self._starts) - 1

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, place: int) -> str:
        start, end = self._starts[place : place + 2]
        return self.content[start : end - 1].tobytes().decode(errors="replace")

    def take(self, places: Array) -> Self:
        """The places must increase."""
        is_taken = np.zeros(len(self), bool)
        is_taken[places] = True
        return type(self)(self.content[np.repeat(is_taken, np.diff(self._starts))])

    def joined(self, other: "Texts") -> Self:
        return type(self)(np.concatenate([self.content, other.content]))

    @cached_property
    def _folded(self) -> "Texts":
        text = self.content.tobytes().decode(errors="replace").casefold()
        return Texts(np.frombuffer(text.encode(), np.uint8))

    def containing(self, part: str, *, whole: bool = False) -> Array:
        """Which texts hold `part`, or with `whole` are it, in any case."""
        folded, wanted = self._folded, part.casefold().encode(errors="replace")
        if not wanted or 0 in wanted:
            return folded.lengths == 0 if whole and not wanted else np.full(len(self), not wanted)
        found = np.flatnonzero(folded.content == wanted[0])
        for offset, byte in enumerate(wanted[1:], 1):  # the last zero ends every match
            found = found[folded.content[found + offset] == byte]
        holds = np.zeros(len(self), bool)
        holds[folded._starts.searchsorted(found, side="right") - 1] = True
        return holds & (folded.lengths == len(wanted)) if whole else holds

    @cached_property
    def ranks(self) -> Array:
        """Their alphabetical order in any case, with P2 before P10. Equal texts rank alike."""
        folded = self._folded
        lengths = folded.lengths.clip(max=_SORTED_BYTES)
        width = -(-int(lengths.max(initial=1) or 1) // 8) * 8
        letters = np.zeros((len(self), width), np.uint8)
        stems = np.zeros(len(self), np.int64)  # the lengths without the digits at the end
        for at in range(int(lengths.max(initial=0))):
            rows = np.flatnonzero(lengths > at)
            letters[rows, at] = byte = folded.content[folded._starts[rows] + at]
            stems[rows[byte - np.uint8(ord("0")) > 9]] = at + 1
        bare = letters * (np.arange(width) < stems[:, None])
        words = *bare.view(">u8").T, lengths, *letters.view(">u8").T
        keys = [key.astype(np.uint64) for key in words if len(key) and (key != key[0]).any()]
        ranks = np.zeros(len(self))
        if keys:
            order = np.lexsort(keys[::-1])
            is_new = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
            ranks[order[1:]] = is_new.cumsum()
        return ranks
