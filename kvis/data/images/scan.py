"""Finding and reading the image files in folders and archives, with a record of those skipped."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from kvis.core.errors import KvisError, listed, quoted
from kvis.core.steps import Steps
from kvis.data.images.files import (
    File,
    Parts,
    archive_of,
    has_image_suffix,
    is_archive,
    is_folder,
    is_hidden,
    members_of,
    printable,
)
from kvis.data.images.full_size import remember
from kvis.data.images.levels import Levels, Span
from kvis.data.images.originals import Unreadable, check_image, read_measured
from kvis.data.imported import Skipped, skipped_summary
from kvis.data.limits import MOST_IMAGES, check_limit


class FolderScan(ExitStack):
    """Use it in a `with` block, which keeps its archives open."""

    def __init__(self, paths: Sequence[Path]) -> None:
        super().__init__()
        if not paths:
            raise KvisError("No images were chosen.")
        self.paths = list(dict.fromkeys(paths))
        self.others: list[File] = []  # those that are no images, such as a table of labels
        self.spans: dict[File, Span] = {}  # of the images read that have more than 8 bits
        self._skipped: dict[File, str] = {}
        self._folders: list[str] = []  # those directly in the chosen one
        self._empty: list[str] = []
        self._hidden: dict[str, None] = {}
        self._count = 0

    @property
    def name(self) -> str:
        first = Path(os.path.abspath(self.paths[0]))  # noqa: PTH100 (it follows no link)
        return printable((first if len(self.paths) == 1 else first.parent).name) or "images"

    @property
    def skipped(self) -> tuple[Skipped, ...]:
        files = sorted(self._skipped, key=lambda file: file.parts)
        return tuple(Skipped(0, self._skipped[file], file.name or self.name) for file in files)

    @property
    def notes(self) -> tuple[str, ...]:
        empty = [f"The folder {quoted(name)} holds no images." for name in self._empty]
        hidden = [f"Left out as hidden: {listed([*self._hidden], 5)}."] if self._hidden else []
        return *empty, *hidden

    def mark_used(self, file: File) -> None:
        """It is no image, but it was of use, so it does not count as skipped."""
        self._skipped.pop(file, None)

    def nothing_read(self) -> KvisError:
        if [file.path for file in self._skipped] == self.paths:
            return KvisError(f"{self.name} cannot be used ({self.skipped[0].reason}).")
        cause = skipped_summary(self.skipped, self.name)
        return KvisError(f"{self.name} holds no images that kvis can read. {cause}".strip())

    def original(self, file: File, levels: Levels | None) -> bytes | None:
        """None if the file cannot be used."""
        try:
            content, span = read_measured(file, levels)
        except Unreadable as reason:
            self._skipped[file] = str(reason)
            return None
        if span:
            self.spans[file] = span
        remember(content, file)
        return content

    def images(self) -> Steps[list[File]]:
        """The files that are images by their name or their first bytes, in order."""
        files = []
        for path in self.paths:
            if len(self.paths) == 1 and not (os.path.lexists(path) or archive_of(path)):
                raise KvisError(f"{printable(str(path))} does not exist.")
            files += yield from self._chosen(path)
        images = []
        for file in files:
            try:
                if not has_image_suffix(file.path):
                    yield None
                    check_image(file)
                images.append(file)
            except Unreadable as reason:
                packed = "an archive: unpack it, or open it by itself"
                self._skipped[file] = packed if is_archive(file.path) else str(reason)
                self.others.append(file)
        filled = {file.parts[0] for file in files}
        self._empty = [printable(name) for name in self._folders if name not in filled]
        return images

    def _chosen(self, path: Path) -> Steps[list[File]]:
        """One folder is the root of its files' names. Several are each a folder in the root."""
        archive, own = archive_of(path), (path.name,) * (len(self.paths) > 1)
        if archive is None:
            return (yield from self._walked(path, own if is_folder(path) else (path.name,)))
        inner, files = path.relative_to(archive).parts, []
        own = own and (path.name if inner else path.name.partition(".")[0],)
        for file in (yield from members_of(archive, self)):
            if file.parts[: len(inner)] == inner:
                parts = own + file.parts[len(inner) :] or inner[-1:]
                files += [replace(file, parts=parts)] if self._is_shown(parts) else []
        self._count += len(files)
        check_limit(self.name, self._count, MOST_IMAGES, "files")
        if inner and not files:
            raise KvisError(f"{archive.name} holds no {'/'.join(inner)}.")
        return files

    def _walked(
        self, path: Path, parts: Parts, above: frozenset[str] = frozenset()
    ) -> Steps[list[File]]:
        if not is_folder(path):
            self._count += 1
            check_limit(self.name, self._count, MOST_IMAGES, "files")
            if self._count % 1000 == 0:
                yield None
            return [File(path, parts)]
        yield None
        if (real := os.path.realpath(path)) in above:
            self._skipped[File(path, parts)] = "a link to a folder above it"
            return []
        try:
            members = sorted(path.iterdir(), key=lambda member: member.name)
        except OSError as error:
            self._skipped[File(path, parts)] = str(error.strerror).lower()
            return []
        self._folders += parts if len(parts) == 1 else ()
        files = []
        for member in [member for member in members if self._is_shown((*parts, member.name))]:
            files += yield from self._walked(member, (*parts, member.name), above | {real})
        return files

    def _is_shown(self, parts: Parts) -> bool:
        """Records the outermost hidden file or folder on this path. What was chosen is not one."""
        first = int(len(self.paths) > 1)
        for depth in range(first, len(parts)):
            if is_hidden(parts[depth]):
                self._hidden[printable("/".join(parts[: depth + 1]))] = None
                return False
        return True
