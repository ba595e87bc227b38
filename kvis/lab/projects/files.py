"""Project files."""

from kvis.lab.projects.archive import Format
from kvis.lab.projects.decoding import decode
from kvis.lab.projects.encoding import encode
from kvis.lab.projects.project import Project

PROJECT = Format[Project]("project", ".kvis", 1, encode, decode)
SUFFIX, is_project = PROJECT.suffix, PROJECT.names
read_project, write_project = PROJECT.read, PROJECT.write
