"""Project files: an experiment, its trained model and its layout. See docs/formats.md."""

from kvis.project.archive import Format
from kvis.project.decoding import decode
from kvis.project.encoding import encode
from kvis.project.project import Project

__all__ = ["PROJECT", "SUFFIX", "Project", "is_project", "read_project", "write_project"]

PROJECT = Format[Project]("project", ".kvis", 2, encode, decode)
SUFFIX, is_project = PROJECT.suffix, PROJECT.names
read_project, write_project = PROJECT.read, PROJECT.write
