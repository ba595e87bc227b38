"""Reading as the command line and the window do, in one call."""

from dataclasses import replace

from kvis.core.steps import finish
from kvis.data import libsvm
from kvis.data.sources import parse_source, read_source, to_dataset
from kvis.data.tables.selection import select
from kvis.data.tables.table import Table


def read(path, sheet=None):
    return finish(read_source(path, sheet))


def parsed(*lines, name="data.csv"):
    return finish(parse_source("\n".join(lines), name))


def imported(source, label=None, features=None, **steps):
    if not isinstance(source, Table):
        return libsvm.to_dataset(source)
    chosen = select(source, label, features)
    return to_dataset(source, replace(chosen, **steps))


def points(data):
    return [(x, data.classes[y]) for x, y in zip(data.X.tolist(), data.y, strict=True)]


def points_of(source):
    """Of a source that has no bad row."""
    result = imported(source)
    assert result.skipped == ()
    return points(result.dataset)
