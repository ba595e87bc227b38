"""Which folders are classes, and which are splits: the training set, the test set and the like."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

from kvis.core.errors import listed, quoted
from kvis.data.images.files import File, printable

TRAINING, TEST, VALIDATION, UNLABELLED = "training", "test", "validation", "unlabelled"
_ROLES = {
    TRAINING: "train|training",
    TEST: "test|testing|tests|holdout",
    VALIDATION: "val|valid|validation|validate|dev|eval|evaluation",
    UNLABELLED: "pred|predict|predictions?|inference|unlabell?ed|unsorted",
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_FILLER = "(set|data|dataset|images|imgs|labels)?"
_CONTAINERS = {"images", "image", "imgs", "img"}


@dataclass(frozen=True)
class Entry:
    file: File
    label: str | None = None
    split: str = ""  # the name of the folder, table or value that puts it in one


@dataclass
class _Folder:
    files: list[File] = field(default_factory=list)
    folders: dict[str, "_Folder"] = field(default_factory=dict)

    @classmethod
    def of(cls, files: Sequence[File]) -> Self:
        root = cls()
        for file in files:
            folder: _Folder = root
            for part in file.parts[:-1]:
                if (name := _class_name(part)) not in folder.folders:
                    folder.folders[name] = cls()
                folder = folder.folders[name]
            folder.files.append(file)
        return root

    def entries(self, label: str | None, split: str) -> Iterator[Entry]:
        """All its images, at any depth."""
        yield from (Entry(file, label, split) for file in self.files)
        for folder in self.folders.values():
            yield from folder.entries(label, split)

    def classes(self, split: str, known: Sequence[str]) -> Iterator[Entry]:
        """With a class for each subfolder. A test set's Cat is the `known` class cat."""
        spelt = {name.casefold(): name for name in known}
        yield from (Entry(file, None, split) for file in self.files)
        for name, folder in self.folders.items():
            label = name if name in known else spelt.get(name.casefold(), name)
            yield from folder.entries(label, split)

    def unwrapped(self, classes: Sequence[str] = ()) -> "_Folder":
        """Step into a folder that only wraps the real one, as unpacking an archive often leaves."""
        if len(self.folders) == 1 and not self.files:
            ((name, inner),) = self.folders.items()
            if inner.folders and name not in classes:
                return inner.unwrapped(classes)
        return self


def words_of(name: str) -> list[str]:
    """Such as ["seg", "train"], for seg_train or SegTrain2."""
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=1024)
def role_of(name: str) -> str:
    """What a split of this name is for; empty if the name does not say."""
    words = words_of(name)
    roles = (
        r for r, names in _ROLES.items() for w in words if re.fullmatch(f"({names}){_FILLER}", w)
    )
    return next(roles, "")


def placed(
    images: Sequence[File], known: Sequence[str] = (), *, has_splits: bool = True
) -> list[Entry]:
    """Each image with the class and the split that its folders give it, in the given order.

    A folder with the name of a `known` class is that class.
    """
    root = _Folder.of(images).unwrapped(known)
    if _folded(root) <= _CONTAINERS:  # images/ beside a table is no class
        return list(map(Entry, images))
    found = _splits_within_classes(root) if has_splits else []
    if has_splits and not found and _folded(root).isdisjoint(map(str.casefold, known)):
        found = _classes_within_splits(root)
    by_file = {entry.file: entry for entry in found or root.classes("", known)}
    return [by_file[file] for file in images]


def _class_name(folder: str) -> str:
    return unicodedata.normalize("NFC", printable(folder)).strip() or "_"


def _splits_within_classes(root: _Folder) -> list[Entry]:
    """cat/train, cat/test, dog/train and dog/test."""
    inner = [name for folder in root.folders.values() for name in folder.folders]
    roles = set(map(role_of, inner))
    if "" in roles or TRAINING not in roles or len(roles) < 2 or all(map(role_of, root.folders)):
        return []
    entries = [Entry(file) for file in root.files]
    for label, folder in root.folders.items():
        entries += [Entry(file, label) for file in folder.files]
        for split, part in folder.folders.items():
            entries += part.entries(label, split.lower())
    return entries


def _classes_within_splits(root: _Folder) -> list[Entry]:
    """train/cat, train/dog, test/cat and test/dog, whatever the splits are called."""
    held = {name: _folded(folder.unwrapped()) for name, folder in root.folders.items()}
    if not held:
        return []
    main = max(held, key=lambda name: (role_of(name) == TRAINING, len(held[name])))
    if _are_splits(held, main):
        classes = [*root.folders[main].unwrapped().folders]
        splits = [*held]
    else:  # there may still be a test folder among the classes: cat, dog, test/cat and test/dog
        classes = [*held]
        splits = [name for name in held if role_of(name) and held[name] & _folded(root) - {name}]
    entries = [Entry(file) for file in root.files]
    for name, folder in root.folders.items():
        if name in splits:
            entries += _split_entries(name, folder, classes)
        else:
            entries += folder.entries(name, "")
    return entries


def _folded(folder: _Folder) -> set[str]:
    return {name.casefold() for name in folder.folders}


def _are_splits(held: dict[str, set[str]], main: str) -> bool:
    """`held` has each folder's subfolders, and `main` is the likeliest to be for training."""
    classes, roles = held[main], {name: role_of(name) for name in held}
    has_classes = len(classes) > 1 and not classes & _CONTAINERS
    others = [name for name in held if name != main]
    if roles[main] == TRAINING:
        # A folder named "train" may also be a class, beside "car" or "freight train".
        has_test = any(roles[name] not in ("", TRAINING) for name in others)
        if not others or (has_test and (classes or all(roles.values()))):
            return True
        return has_classes and all(not held[name] or held[name] & classes for name in others)
    return has_classes and all(held[name] == classes or roles[name] for name in others)


def _split_entries(split: str, folder: _Folder, classes: list[str]) -> Iterator[Entry]:
    folder = folder.unwrapped([name for name in classes if name != split])
    names = _folded(folder)
    is_known = not names.isdisjoint(name.casefold() for name in classes)
    # A lone subfolder, as in test/unknown/ or train/train/, is no class: Keras asks for one.
    is_wrapper = len(classes) == 1 and bool(role_of(classes[0]))
    if (is_known and not is_wrapper) or (len(names) > 1 and role_of(split)):
        return folder.classes(split, classes)
    return folder.entries(None, split)


@dataclass(frozen=True)
class Division:
    """What becomes of each split. Images that are in none are for training."""

    training: tuple[str, ...] = ()
    test: str | None = None
    unlabelled: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()
    candidates: tuple[str, ...] = ()  # the labelled splits that could be the test set

    @classmethod
    def of(cls, entries: Sequence[Entry], wanted: str | None = None) -> Self:
        """`wanted` names the test set, if it is one of the labelled splits; "" asks for none."""
        sizes = Counter(entry.split for entry in entries if entry.label is not None)
        named = [name for name in sizes if role_of(name) == TRAINING]
        named = [name for name in named if name.lower() in _ROLES[TRAINING].split("|")] or named
        plain = [name for name in sizes if name and not role_of(name)]
        # Of splits that are called nothing special, the smallest is for testing and the rest train.
        order = TEST, VALIDATION, "", UNLABELLED, TRAINING
        ranked = sorted(
            (name for name in reversed(sizes) if name and name not in named),
            key=lambda name: (order.index(role_of(name)), sizes[name] if name in plain else 0),
        )
        has_training = bool(named) or "" in sizes
        tests = [name for name in ranked if role_of(name) != TRAINING]
        test = next(iter(tests), None) if len(sizes) > 1 else None
        test = None if wanted == "" else wanted if wanted in sizes and len(sizes) > 1 else test
        rest = [name for name in ranked if name != test]
        training = [name for name in named if name != test]
        if not has_training or (named and not training):
            training = [name for name in sizes if name in plain and name != test] or rest[-1:]
        bare = [name for name in dict.fromkeys(e.split for e in entries) if name not in sizes]
        unlabelled = [name for name in bare if name and (role_of(name) or not sizes)]
        unused = sorted({*rest, *bare} - {"", *training, *unlabelled})
        candidates = tuple(filter(None, sizes)) if len(sizes) > 1 else ()
        return cls(tuple(training), test, tuple(unlabelled), tuple(unused), candidates)

    @property
    def sentence(self) -> str:
        """Empty if nothing was divided."""
        if not (self.test or self.unused or len(self.training + self.unlabelled) > 1):
            return ""
        parts = (
            f"training on {listed(self.training)}" if self.training else "",
            f"testing on {quoted(self.test)}" if self.test else "",
            f"no labels in {listed(self.unlabelled)}" if self.unlabelled else "",
            f"not using {listed(self.unused)}" if self.unused else "",
        )
        return f"Taken as splits, not classes: {'; '.join(filter(None, parts))}."
