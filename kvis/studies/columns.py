"""What the studies of a table's columns share. A text column counts as one column."""

from zlib import crc32

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.data.dataset import Dataset
from kvis.models.fitted import Fitted
from kvis.studies.base import MOST_CELLS, StudyInput

MOST_CALLS = 50  # that a study's work is cut into, as each may take the model to another process


def spans_of(data: Dataset) -> list[slice]:
    """The features of each column."""
    return [span for _, span in data.schema.spans()]


def table_key(data: Dataset) -> Array:
    """A number for the names of the columns and classes, which a finding knows only by place."""
    return np.array(crc32(ascii((data.task, data.features, data.classes)).encode()))


def model_of(study_input: StudyInput) -> Fitted:
    if not study_input.fitted:
        raise KvisError("There is no model to explain.")
    return study_input.fitted


def rows_among(data: Dataset, among: Array, most: int) -> Array:
    """At most so many, and fewer of a very wide table."""
    return data.sample(min(most, max(20, MOST_CELLS // len(data.features))), among)


def model_parts(study_input: StudyInput, rows: Array) -> tuple[Array | str | float, ...]:
    """For a fingerprint: the model at its threshold, and the rows that it is asked about."""
    data, threshold = study_input.data, study_input.fitted and study_input.fitted.threshold
    return study_input.fitted_text, float(threshold or 0), table_key(data), data.X[rows]
