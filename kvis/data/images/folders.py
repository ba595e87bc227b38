"""Finding the image files in folders. Subfolders give the classes and the test set."""

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kvis.core.errors import KvisError
from kvis.core.steps import Steps
from kvis.data.images.originals import has_image_suffix
from kvis.data.imported import Skipped, skipped_summary
from kvis.data.limits import MOST_IMAGES, check_limit
from kvis.data.wording import listed, quoted

_TRAINING = ("train", "training")
_TESTS = ("test", "testing", "val", "valid", "validation")  # if several exist, the earliest is used
_SYSTEM = ("__macosx", "__pycache__", "@eadir", "thumbs.db", "desktop.ini", "icon\r")


@dataclass(frozen=True)
class Entry:
    path: Path
    label: str | None = None
    is_test: bool = False


@dataclass
class FolderScan:
    """Walks the chosen files and folders, and records what it skips on the way."""

    paths: Sequence[Path]
    skipped: list[Skipped] = field(default_factory=list)
    _notes: list[str] = field(default_factory=list)
    _hidden: list[str] = field(default_factory=list)
    _count: int = 0

    @property
    def name(self) -> str:
        first = Path(os.path.abspath(self.paths[0]))  # noqa: PTH100 (it follows no link)
        return printable((first if len(self.paths) == 1 else first.parent).name) or "images"

    @property
    def notes(self) -> tuple[str, ...]:
        hidden = [f"Left out as hidden: {listed(self._hidden, 5)}."] if self._hidden else []
        return *self._notes, *hidden

    def skip(self, path: Path, reason: str) -> None:
        self.skipped.append(Skipped(0, reason, self._shown(path)))

    def nothing_read(self) -> KvisError:
        if len(self.paths) == 1 and not is_folder(self.paths[0]):
            return KvisError(f"{self.name} cannot be used ({self.skipped[0].reason}).")
        cause = skipped_summary(self.skipped, self.name)
        return KvisError(f"{self.name} holds no images that kvis can read. {cause}".strip())

    def all_files(self) -> Steps[list[Path]]:
        return (yield from self._files(self._chosen()))

    def entries(self) -> Steps[list[Entry]]:
        """If one folder was chosen, its subfolders are the classes; if several, they are."""
        members = self._chosen()
        if len(members) == 1 and is_folder(members[0]):
            members = self._unwrapped(self._members(members[0]))
        folders = {path.name.lower(): path for path in members if is_folder(path)}
        training = next((folders[name] for name in _TRAINING if name in folders), None)
        tests = [folders[name] for name in _TESTS if name in folders]
        # A folder named "train" may also be a class, beside "car", and not the training set.
        alone = len(folders) == 1 + len(tests)
        if not (training and (alone or (tests and _has_folders(training)))):
            return (yield from self._classes(members))
        if unused := [path for path in folders.values() if path not in (training, *tests[:1])]:
            names = listed([self._shown(path) for path in unused])
            self._notes.append(f"Left out beside {quoted(training.name)}: {names}.")
        entries = yield from self._classes(self._members(training))
        for test in tests[:1]:
            entries += yield from self._classes(self._members(test), is_test=True)
        return entries + [Entry(path) for path in members if not is_folder(path)]

    def _chosen(self) -> list[Path]:
        if not self.paths:
            raise KvisError("No images were chosen.")
        if len(self.paths) == 1 and not os.path.lexists(self.paths[0]):
            raise KvisError(f"{printable(str(self.paths[0]))} does not exist.")
        return list(dict.fromkeys(self.paths))

    def _unwrapped(self, members: list[Path]) -> list[Path]:
        """Step into a folder that only wraps the real one, as unpacking an archive often leaves."""
        folders = list(filter(is_folder, members))
        loose = any(has_image_suffix(path) for path in members if path not in folders)
        if len(folders) != 1 or loose or folders[0].is_symlink() or not _has_folders(folders[0]):
            return members
        return self._unwrapped(self._members(folders[0]))

    def _classes(self, members: list[Path], *, is_test: bool = False) -> Steps[list[Entry]]:
        entries = []
        for member in members:
            label = None
            if is_folder(member):
                label = unicodedata.normalize("NFC", printable(member.name)).strip() or "_"
            files = yield from self._files([member], frozenset({os.path.realpath(member.parent)}))
            entries += [Entry(file, label, is_test) for file in files]
            if not files:
                self._notes.append(f"The folder {quoted(self._shown(member))} holds no images.")
        return entries

    def _files(self, members: list[Path], above: frozenset[str] = frozenset()) -> Steps[list[Path]]:
        files = []
        for member in members:
            if not is_folder(member):
                files.append(member)
                self._count += 1
                check_limit(self.name, self._count, MOST_IMAGES, "files")
                if self._count % 1000 == 0:
                    yield None
            elif (real := os.path.realpath(member)) in above:
                self.skip(member, "a link to a folder above it")
            else:
                yield None
                files += yield from self._files(self._members(member), above | {real})
        return files

    def _members(self, folder: Path) -> list[Path]:
        try:
            members = sorted(folder.iterdir(), key=lambda path: path.name)
        except OSError as error:
            self.skip(folder, str(error.strerror).lower())
            return []
        self._hidden += [self._shown(path) for path in members if _is_hidden(path.name)]
        return [path for path in members if not _is_hidden(path.name)]

    def _shown(self, path: Path) -> str:
        root = self.paths[0] if len(self.paths) == 1 else self.paths[0].parent
        inside = path != root and path.is_relative_to(root)
        return printable(path.relative_to(root).as_posix() if inside else path.name)


def printable(name: str) -> str:
    """A file's name with any bytes that are not UTF-8 escaped."""
    return os.fsencode(name).decode(errors="backslashreplace")


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (pathlib's raises if access is denied)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM


def _has_folders(folder: Path) -> bool:
    _, names, _ = next(os.walk(folder), ("", [], []))
    return not all(map(_is_hidden, names))
