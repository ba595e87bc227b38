"""From the DATA arguments of `kvis fit` to a dataset."""

from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

from kvis.core.errors import KvisError
from kvis.data import tables
from kvis.data.dataset import Dataset
from kvis.data.presets import PRESETS, Recipe


@dataclass(frozen=True)
class Source:
    data: Dataset  # with the test set, if there is one
    scale: str  # the default for this kind of data
    description: str
    skipped: int = 0
    warnings: tuple[str, ...] = ()


def load(arguments: Namespace, seed: int) -> Source:
    if _is_preset(arguments.data):
        return _preset(arguments, seed)
    table = tables.read_table(Path(arguments.data))
    columns = arguments.columns and [name.strip() for name in arguments.columns.split(",")]
    selection = tables.select(table, arguments.label, columns)
    imports = [tables.to_dataset(table, selection, seed=seed)]
    data = imports[0].dataset
    if arguments.test is not None:
        test = tables.read_table(Path(arguments.test))
        imports.append(tables.to_test_dataset(test, table, selection))
        data = data.with_test_set(imports[1].dataset)
    return Source(
        data,
        "standard",
        f"{table.name}: label {selection.label}; features {_some(selection.features)}",
        sum(len(part.skipped) for part in imports),
        tuple(part.summary() for part in imports if part.skipped),
    )


def _is_preset(name: str) -> bool:
    try:
        is_file, exists = Path(name).is_file(), Path(name).exists()
    except OSError:
        return False  # reading it will name the cause
    if is_file:
        return False
    if name not in PRESETS and Path(name).stem == name and not exists:
        raise KvisError(f"{name} is neither a file nor built-in data ({', '.join(PRESETS)}).")
    return name in PRESETS


def _preset(arguments: Namespace, seed: int) -> Source:
    if arguments.label or arguments.columns:
        raise KvisError(f"--label and --columns are for tables; {arguments.data} is built in.")
    data = Recipe(arguments.data, seed=seed).generate()
    if arguments.test is not None:
        if not _is_preset(arguments.test):
            raise KvisError("Built-in data takes a built-in name for --test, or --holdout.")
        data = data.with_test_set(Recipe(arguments.test, seed=seed ^ 1).generate())
    return Source(data, "none", "")


def _some(names: tuple[str, ...], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
