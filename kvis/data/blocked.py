"""A long sequence that is kept in a compact form, and unpacked a block at a time."""

from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

Item = TypeVar("Item")


class Blocked(Sequence[Item]):
    def __init__(self, starts: Sequence[int]) -> None:
        """`starts` has the index of each block's first item, and last the number of items."""
        self.starts = starts
        self._last: tuple[int, Sequence[Item]] = 0, ()  # as items are mostly asked for in order

    @abstractmethod
    def block(self, number: int) -> Sequence[Item]: ...

    def blocks(self) -> Iterator[Sequence[Item]]:
        return map(self.block, range(len(self.starts) - 1))

    def __len__(self) -> int:
        return self.starts[-1]

    def __iter__(self) -> Iterator[Item]:
        return chain.from_iterable(self.blocks())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        start, items = self._last
        if not start <= index < start + len(items):
            index = range(len(self))[index]
            number = bisect_right(self.starts, index) - 1
            start, items = self._last = self.starts[number], self.block(number)
        return items[index - start]
