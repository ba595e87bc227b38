"""Project files: an experiment, its trained model and its layout. See docs/formats.md."""

from kvis.project.files import SUFFIX, is_project, read_project, write_project
from kvis.project.project import Project

__all__ = ["SUFFIX", "Project", "is_project", "read_project", "write_project"]
