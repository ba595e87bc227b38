"""Weka's ARFF files, dense or sparse, and KEEL's form of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from kvis.core.errors import KvisError, quoted
from kvis.core.steps import Steps
from kvis.data.limits import MOST_SHEET_CELLS, check_limit
from kvis.data.tables.table import Declared, Table, rows_per_step
from kvis.data.tables.typed import check_shape, of_array, of_objects, typed_table

_ATTRIBUTE = re.compile(r"""@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(.*)""", re.IGNORECASE)
_OUTPUT = re.compile(r"@outputs?\s+([^,]+)", re.IGNORECASE)
_CAUSES = {
    "BadDataFormat": "does not have one value for each attribute",
    "BadNominalValue": "has a value that its attribute does not declare",
    "BadNumericalValue": "has text where its attribute declares a number",
    "BadAttributeName": "repeats an attribute's name",
    "BadAttributeType": "declares a type that kvis does not read",
}


def is_arff(lines: Sequence[str]) -> bool:
    starts = (line.lstrip()[:10].lower() for line in lines)
    first = next((start for start in starts if start and not start.startswith("%")), "")
    return first.rstrip() == "@relation"


def parse_arff(lines: Sequence[str], name: str) -> Steps[Table]:
    import arff

    number, label = 0, ""

    def counted_lines() -> Iterator[str]:
        nonlocal number, label
        for number, line in enumerate(map(str.strip, lines), 1):  # noqa: B007
            if output := _OUTPUT.fullmatch(line):
                label = output[1]
            yield _declaration(line) if line.startswith("@") else line.replace("<null>", "?")

    try:
        file = arff.load(counted_lines(), return_type=arff.DENSE_GEN)
        titles, types = zip(*file["attributes"], strict=True)
        starts = (line.lstrip()[:1] for line in islice(lines, number, None))
        count = sum(start not in ("", "%") for start in starts)
        check_limit(name, count * len(titles), MOST_SHEET_CELLS, "cells")
        check_shape(name, count, len(titles))
        rows, numbers, stride = [], [], rows_per_step(len(titles))
        for row in file["data"]:
            rows.append(row)
            numbers.append(number)
            if len(rows) % stride == 0:
                yield number / len(lines)
    except KvisError:
        raise
    except (arff.ArffException, ValueError, IndexError, TypeError) as error:
        cause = _CAUSES.get(type(error).__name__, "is not valid ARFF")
        raise KvisError(f"{name}, line {number}: {quoted(lines[number - 1])} {cause}.") from None
    contents = [
        of_array(np.array(values, dtype=float))
        if declared == "REAL"
        else of_objects(values, "text" if declared == "STRING" else "categories")
        for declared, values in zip(types, zip(*rows, strict=True), strict=False)
    ]
    table = typed_table(name, titles, contents, numbers)
    return replace(table, declared=Declared((label,) if label in table.by_name else ()))


def _declaration(line: str) -> str:
    """A line of the header in the library's terms: it knows no dates, nor KEEL's `real [0, 1]`."""
    if line.lower().startswith("@relation"):
        return "@relation data"
    if not (attribute := _ATTRIBUTE.fullmatch(line)):
        return line
    title, declared = attribute.groups()
    if declared.lower().startswith(("real", "numeric", "integer")):
        declared = "real"  # as "integer", the library would cut off any fraction
    elif declared.lower().startswith(("date", "string")):
        declared = "string"
    elif "}" in declared:
        declared = declared[: declared.rindex("}") + 1]  # a comment may follow
    title = title if title[0] in "'\"" else f"'{title}'"
    return f"@attribute {title} {declared}"
