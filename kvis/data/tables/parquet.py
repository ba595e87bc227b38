"""A Parquet file as a table. Its reader, pyarrow, is large, so it is an extra."""

from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np

from kvis.core.errors import KvisError, listed, remedy
from kvis.core.steps import Steps
from kvis.data.limits import MOST_TABLE_CELLS, MOST_UNPACKED_MEGABYTES, check_limit
from kvis.data.tables.table import Table
from kvis.data.tables.typed import Cells, check_shape, of_array, of_objects, typed_table, with_index

PARQUET_SUFFIXES = (".parquet", ".pq")


def read_parquet(content: bytes, name: str) -> Steps[Table]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise KvisError(
            f"{name} is a Parquet file, which needs the extra `parquet`: "
            f"{remedy('parquet', 'pyarrow')}."
        ) from None
    try:
        stated = pyarrow.parquet.read_metadata(BytesIO(content))
        _check_size(stated, name)
        # Read as dictionaries, a text that is repeated in many rows is held only once.
        names = stated.schema.to_arrow_schema().names
        leaves = [stated.schema.column(place).path for place in range(stated.num_columns)]
        file = pyarrow.parquet.ParquetFile(BytesIO(content), read_dictionary=leaves)
        index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        whole = file.read(use_threads=False)
        titles, contents, nested, unnamed = [], [], [], list[Cells]()
        for place, (title, column) in enumerate(zip(names, whole.columns, strict=True)):
            yield place / len(names)
            parts = _columns(column.combine_chunks())
            if title in index and title.startswith("__index_level_"):
                unnamed += parts
                continue
            titles += (
                [title] if len(parts) == 1 else [f"{title} {n + 1}" for n in range(len(parts))]
            )
            contents += parts
            nested += [] if parts else [title]
            check_shape(name, len(column), len(titles))
    except KvisError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError):
        raise KvisError(
            f"{name} cannot be read as Parquet: it is damaged, or another kind of file."
        ) from None
    note = f"Left out, as they hold files or nested values: {listed(nested)}."
    table = replace(typed_table(name, titles, contents), notes=(note,) if nested else ())
    return with_index(table, unnamed[0]) if unnamed else table


def _check_size(stated: Any, name: str) -> None:
    check_shape(name, stated.num_rows, stated.num_columns)
    groups = [stated.row_group(place) for place in range(stated.num_row_groups)]
    megabytes = sum(group.total_byte_size for group in groups) / 1e6
    check_limit(name, megabytes, MOST_UNPACKED_MEGABYTES, "MB when unpacked")
    chunks = (group.column(place) for group in groups for place in range(group.num_columns))
    check_limit(name, sum(chunk.num_values for chunk in chunks), MOST_TABLE_CELLS, "cells")


def _columns(column: Any) -> list[Cells]:
    """One for plain values, several for lists of equally many numbers, and none for the rest."""
    from pyarrow import types

    kind = column.type
    if types.is_integer(kind) or types.is_floating(kind):
        return [of_array(column.to_numpy(zero_copy_only=False))]
    if types.is_decimal(kind):
        return [of_array(np.array(column.to_pylist(), dtype=float))]
    if types.is_dictionary(kind):
        levels = column.dictionary.to_pylist()
        return [of_objects([None if i is None else levels[i] for i in column.indices.to_pylist()])]
    if types.is_temporal(kind):
        return [of_objects(column.cast("string").to_pylist())]
    if not types.is_nested(kind):
        return [of_objects(column.to_pylist())]
    if not hasattr(column, "value_lengths") or len(set(column.value_lengths().to_pylist())) != 1:
        return []
    values = column.flatten().to_numpy(zero_copy_only=False)
    is_numbers = values.dtype.kind in "iuf" and values.size
    return list(map(of_array, values.reshape(len(column), -1).T)) if is_numbers else []
