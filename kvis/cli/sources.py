"""From the DATA arguments to a project that is still to be trained."""

from argparse import Namespace
from dataclasses import dataclass, replace
from pathlib import Path

from kvis.cli.progress import with_progress
from kvis.core.errors import KvisError
from kvis.data import libsvm, tables
from kvis.data.dataset import Dataset
from kvis.data.imported import Imported
from kvis.data.presets import PRESETS, Recipe
from kvis.data.sources import Source, full_name, to_test_dataset
from kvis.data.wording import listed, quoted
from kvis.lab.experiment import Experiment, Preparation
from kvis.lab.opening import read_any
from kvis.lab.projects import Project
from kvis.models.svm.libsvm import ModelFile
from kvis.models.svm.settings import SvmSettings

_TABLE_OPTIONS = ("label", "columns", "fill_blanks", "merge_spellings")


@dataclass(frozen=True)
class Loaded:
    project: Project  # its settings are the defaults for this kind of data
    description: str = ""
    skipped: int = 0
    warnings: tuple[str, ...] = ()


def read(name: str, sheet: str | None = None, seed: int = 0) -> Source | Project:
    if _is_preset(name):
        if sheet is not None:
            raise KvisError(f"{name} is not a workbook, so it has no sheets.")
        recipe = Recipe(name, seed=seed)
        return Project(Experiment(recipe.generate(), SvmSettings(), recipe=recipe))
    found = with_progress(read_any(Path(name), sheet), f"reading {name}")
    if isinstance(found, ModelFile):
        raise KvisError(f"{name} is a LIBSVM model, not data.")
    return found


def sheet_note(source: Source | Project) -> tuple[str, ...]:
    """For a workbook whose sheet nobody has chosen."""
    if isinstance(source, tables.Table) and len(source.sheets) > 1:
        sheets, sheet = listed(source.sheets), quoted(source.sheet)
        return (f"{source.name} has the sheets {sheets}; the rows are from {sheet}.",)
    return ()


def load(arguments: Namespace, seed: int) -> Loaded:
    source = read(arguments.data, arguments.sheet, seed)
    if isinstance(source, tables.Table):
        loaded = _table(source, arguments, seed)
    elif given := [option for option in _TABLE_OPTIONS if getattr(arguments, option)]:
        option = given[0].replace("_", "-")
        raise KvisError(f"--{option} is for tables, and {arguments.data} is not one.")
    elif isinstance(source, Project):
        loaded = Loaded(source)
    else:
        loaded = _loaded(libsvm.to_dataset(source, seed=seed), "none")
    if arguments.test is None:
        if arguments.test_sheet:
            raise KvisError("--test-sheet needs --test.")
        return loaded
    experiment = loaded.project.experiment
    rows = read(arguments.test, arguments.test_sheet, seed ^ 1)
    test = _test_set(rows, experiment.data)
    experiment = replace(
        experiment.with_data(experiment.data.with_test_set(test.dataset)),
        preparation=replace(experiment.preparation, holdout=0),
    )
    return Loaded(
        replace(loaded.project, experiment=experiment),
        loaded.description,
        loaded.skipped + len(test.skipped),
        loaded.warnings + (() if arguments.test_sheet else sheet_note(rows)) + test.warnings,
    )


def _table(table: tables.Table, arguments: Namespace, seed: int) -> Loaded:
    columns = arguments.columns and [name.strip() for name in arguments.columns.split(",")]
    selection = replace(
        tables.select(table, arguments.label, columns),
        fill_blanks=arguments.fill_blanks,
        merge_spellings=arguments.merge_spellings,
    )
    name = full_name(table)
    description = f"{name}: label {selection.label}; features {_some(selection.features)}"
    loaded = _loaded(tables.to_dataset(table, selection, seed=seed), "standard", description)
    used = {selection.label, *selection.features}
    if not columns and (ids := [name for name in table.numeric_columns if name not in used]):
        note = f"Left out as ids: {listed(ids)}. --columns can name them."
        return replace(loaded, warnings=(*loaded.warnings, note))
    return loaded


def _loaded(imported: Imported, scale: str, description: str = "") -> Loaded:
    experiment = Experiment(imported.dataset, SvmSettings(), Preparation(scale=scale))
    return Loaded(Project(experiment), description, len(imported.skipped), imported.warnings)


def _test_set(source: Source | Project, training: Dataset) -> Imported:
    if not isinstance(source, Project):
        return to_test_dataset(source, training)
    return Imported(points_for(source, training), ())


def points_for(project: Project, training: Dataset) -> Dataset:
    data = project.experiment.data
    if data.features != training.features:
        raise KvisError(
            f"{data.source} has the features {listed(data.features)}, "
            f"and the model needs {listed(training.features)}."
        )
    if not len(data):
        raise KvisError(f"{data.source} has no points.")
    return data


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


def _some(names: tuple[str, ...], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
