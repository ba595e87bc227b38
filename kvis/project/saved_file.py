"""A project's or a lesson's file, which must not be saved over if another window has changed it."""

import hashlib
from pathlib import Path
from zipfile import ZipFile

from kvis.core.files import write_atomically
from kvis.core.steps import Steps
from kvis.project.archive import Content, Format


class SavedFile:
    def __init__(self, path: Path) -> None:
        """Make it before reading the file: a change in between then leads to a question."""
        self.path = path
        self.fingerprint = fingerprint(path)  # of the contents that this window knows

    @property
    def has_changed(self) -> bool:
        """A file that is gone has not: saving would overwrite nothing."""
        return fingerprint(self.path) not in (self.fingerprint, "")

    def write(self, kind: Format[Content], content: Content, *, force: bool) -> Steps[bool]:
        """Returns False, and writes nothing, if the file has changed and `force` is not set."""
        packed = yield from kind.packed(content, self.path.name)
        if self.has_changed and not force:
            return False
        kind.check_replacing(content, self.path)
        write_atomically(self.path, packed)
        self.fingerprint = fingerprint(self.path)
        return True


def fingerprint(path: Path) -> str:
    """From the checksums in the zip's directory: quick, and blind to a mere change of date."""
    try:
        if not path.is_file():
            return ""
        with ZipFile(path) as archive:
            sums = [(member.filename, member.CRC) for member in archive.infolist()]
    except Exception:  # a damaged zip can raise almost anything
        return "unreadable"
    return hashlib.sha256(repr(sums).encode()).hexdigest()
