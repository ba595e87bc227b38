"""Project files: an experiment, its trained model and its layout. See docs/formats.md."""

from kvis.lab.projects.files import SUFFIX, is_project, read_project, write_project
from kvis.lab.projects.project import Project

__all__ = ["SUFFIX", "Project", "is_project", "read_project", "write_project"]
