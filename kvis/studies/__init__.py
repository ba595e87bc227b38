"""Experiments of many fits. A new study is one module and one entry in STUDIES."""

from kvis.studies.base import Study

STUDIES: tuple[type[Study], ...] = ()
