"""Finding images by what a table calls them: a path, a file's name, or an id with no suffix."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

from kvis.data.images.files import SUFFIXES, File, Parts
from kvis.data.images.splits import TRAINING, Entry, role_of

_WHOLE = re.compile(r"[-+]?\d+[.,]0+")


class ImageIndex:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._by_ending: dict[Parts, list[Entry]] = defaultdict(list)
        for entry in entries:
            key = _key(entry.file.name)
            for start in range(len(key)):
                self._by_ending[key[start:]].append(entry)

    def knows(self, cell: str) -> bool:
        return _key(cell)[-1:] in self._by_ending

    def matches(self, cells: Sequence[str], table: File) -> list[list[Entry]]:
        """For each cell, the images that fit it best: one, unless it is unknown or ambiguous."""
        keys = {cell: _key(cell) for cell in cells}
        spellings = Counter(key[-1] for key in set(keys.values()))
        found = {}
        for cell, key in keys.items():
            endings = (key[start:] for start in range(len(key)))
            ending = next((ending for ending in endings if ending in self._by_ending), ())
            fitting = self._by_ending.get(ending, [])
            # Folders that are not here may be another computer's, unless they tell rows apart.
            if len(ending) < len(key) and spellings[key[-1]] > 1:
                fitting = [entry for entry in fitting if len(entry.file.parts) == len(ending)]
            if len(fitting) > 1:
                fits = [_fit(entry, cell, len(ending), table) for entry in fitting]
                best = max(fits)
                fitting = [entry for entry, fit in zip(fitting, fits, strict=True) if fit == best]
            found[cell] = fitting
        return [found[cell] for cell in cells]


def _fit(entry: Entry, cell: str, depth: int, table: File) -> tuple[bool, ...]:
    """A sort key among images of one name, such as train/1.png and test/1.png."""
    file, beside = entry.file, table.parts[:-1]
    return (
        file.parts[: len(beside)] == beside,
        role_of(entry.split or entry.label or "") == (role_of(table.path.stem) or TRAINING),
        re.split(r"[/\\]", cell)[-1] in (file.path.name, file.path.stem),
        len(file.parts) == len(beside) + depth,
    )


def _key(name: str) -> Parts:
    """A path without what tables write differently: case, slashes, the suffix and leading zeros."""
    text = unicodedata.normalize("NFC", name).casefold().replace("\\", "/")
    *folders, last = [part for part in text.split("/") if part not in ("", ".", "..")] or [""]
    stem, dot, suffix = last.rpartition(".")
    last = stem if dot + suffix in SUFFIXES else whole(last)
    return *folders, (last.lstrip("0") or "0") if last.isdecimal() else last


def whole(cell: str) -> str:
    """1.0 as 1: pandas writes whole numbers so in a column that has a blank."""
    return cell.rstrip("0")[:-1] if _WHOLE.fullmatch(cell) else cell
