"""Orange's tables, whose header has two more rows: each column's type, and its role."""

import re
from dataclasses import replace

from kvis.core.steps import Steps
from kvis.data.tables.cells import are_numbers
from kvis.data.tables.layout import Layout
from kvis.data.tables.rows import Rows
from kvis.data.tables.table import Declared, Table, table_from_layout

_NOT_CATEGORIES = ("c", "continuous", "s", "string", "text", "t", "time", "")
_ROLES = re.compile(r"(?:(?:class|meta|ignore|weight|[cmiw]|\S+=\S*)(?: +|$))*")


def is_orange(rows: Rows) -> bool:
    if len(rows) < 4 or are_numbers(rows[1].cells).any():
        return False
    roles = rows[2].cells
    has_class = any("class" in cell.split() for cell in roles)
    return has_class and all(len(cell) < 200 and _ROLES.fullmatch(cell) for cell in roles)


def orange_table(rows: Rows, name: str, delimiter: str) -> Steps[Table]:
    header, types, roles = (row.cells for row in rows[:3])
    layout = Layout(header, rows.without_first(3), len(header))
    table = yield from table_from_layout(layout, name, delimiter)
    columns, labels, unused = dict(table.by_name), [], set[str]()
    for title, column in table.by_name.items():
        declared, role = (
            "".join(cells[column.place - 1 : column.place]) for cells in (types, roles)
        )
        if declared not in _NOT_CATEGORIES:  # "discrete", or a list of the categories
            columns[title] = replace(column, kind="categories")
        if "class" in role.split():
            labels.append(title)
        if {"class", "meta", "ignore", "weight", "c", "m", "i", "w"} & set(role.split()):
            unused.add(title)
    return replace(table, by_name=columns, declared=Declared(tuple(labels), frozenset(unused)))
