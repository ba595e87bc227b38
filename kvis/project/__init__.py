"""Project files: an experiment, its trained model and its layout. See docs/formats.md."""

from kvis.project.archive import Format
from kvis.project.data_files import decode_with_files, encode_with_files
from kvis.project.project import Project

__all__ = ["PROJECT", "SUFFIX", "Project", "is_project", "read_project", "write_project"]

PROJECT = Format[Project]("project", ".kvis", 2, encode_with_files, decode_with_files)
SUFFIX, is_project = PROJECT.suffix, PROJECT.names
read_project, write_project = PROJECT.read, PROJECT.write
