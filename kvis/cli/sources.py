"""From the DATA arguments to a project that is ready to be trained."""

import os
from argparse import Namespace
from dataclasses import dataclass, replace
from pathlib import Path

from kvis.cli import images
from kvis.cli.progress import warn_of_left_out, with_progress
from kvis.core.errors import KvisError, first_few
from kvis.core.settings import Number, Settings, parse
from kvis.data import libsvm
from kvis.data.dataset import Dataset, TaskName, stratified_split_keys
from kvis.data.games import GAMES, GameData
from kvis.data.images import reading
from kvis.data.images.arrays import is_image_arrays
from kvis.data.images.batch import Framing
from kvis.data.images.builtin import BUILT_IN, load_built_in
from kvis.data.images.imageset import ImageSet
from kvis.data.imported import Imported
from kvis.data.presets import PRESETS, Recipe
from kvis.data.sources import (
    Source,
    check_no_sheet,
    full_name,
    part_note,
    to_dataset,
    to_test_dataset,
)
from kvis.data.tables.selection import BINS, select
from kvis.data.tables.table import Table, with_header
from kvis.data.values import ValueSet
from kvis.engine.experiment import Experiment, Preparation
from kvis.models import models_for
from kvis.models.dqn.settings import DqnSettings
from kvis.models.fitted import Fitted
from kvis.models.svm.libsvm import ModelFile
from kvis.models.svm.settings import SvmSettings
from kvis.plots.volume import has_three_numbers
from kvis.project import Project
from kvis.project.layout import Layout
from kvis.project.opening import read_any

_TABLE_OPTIONS = ("label", "columns", "fill_blanks", "merge_spellings", "text_labels", "bins")
_ROW_OPTIONS = ("task", "scale", "holdout", "test", "test_sheet", "limit")


@dataclass(frozen=True)
class Loaded:
    project: Project  # its settings are the defaults for this kind of data
    description: str = ""
    skipped: int = 0
    warnings: tuple[str, ...] = ()
    guesses: tuple[str, ...] = ()
    earlier: Fitted | None = None  # a project's model, whose work a new one may reuse


def read(name: str, sheet: str | None, arguments: Namespace, seed: int = 0) -> Source | Project:
    """A game, a preset, a project or a file of rows. Images go through cli/images.py."""
    if is_game(name):
        check_no_sheet(name, sheet)
        return Project(Experiment(GameData.named(name), DqnSettings()), Layout.first_for("games"))
    if _is_preset(name):
        check_no_sheet(name, sheet)
        recipe = Recipe(name, seed=seed)
        return _project(Experiment(recipe.generate(), SvmSettings(), recipe=recipe))
    found = with_progress(read_any(Path(name), sheet, arguments.encoding), f"reading {name}")
    if isinstance(found, ModelFile):
        raise KvisError(f"{name} is a LIBSVM model, not data.")
    assert not isinstance(found, Imported)
    warn_of_left_out(found)
    if isinstance(found, Table) and arguments.header:
        steps = with_header(found, has_header=arguments.header == "yes")
        return with_progress(steps, f"reading {name}")
    return found


def load_images(name: str, seed: int = 0) -> Imported:
    return with_progress(load_built_in(name, seed), f"loading {name}")


list_skipped = images.list_skipped


def given_options(arguments: Namespace, group: type[Settings]) -> dict[str, str]:
    """The settings of this group that were given as options, such as --size for `Framing`."""
    texts = {key: getattr(arguments, key) for key in group.declarations()}
    return {key: text for key, text in texts.items() if text is not None}


def is_game(name: str) -> bool:
    return name in GAMES and not os.path.lexists(name)  # a file or folder of that name wins


def is_built_in(name: str) -> bool:
    return name in BUILT_IN and not os.path.lexists(name)


def is_images(name: str, sheet: str | None) -> bool:
    if not name:  # as a path, it would be the current folder
        raise KvisError("The name of the data is empty.")
    if name in PRESETS or not (is_built_in(name) or reading.is_images(Path(name))):
        return False
    if sheet is not None and is_image_arrays(Path(name)):  # a named array is read as a table
        return False
    check_no_sheet(name, sheet)
    return True


def limit_of(arguments: Namespace) -> int | None:
    if arguments.limit is None:
        return None
    return int(parse("--limit", Number(2, 10**12, whole=True), arguments.limit))


def sheet_note(source: Source | Project) -> tuple[str, ...]:
    """A warning that says which sheet gave the rows to test or predict, if none was asked for."""
    # The names of arrays say which is which, and the reader reports that itself.
    if isinstance(source, Table) and source.part != "array" and (note := part_note(source)):
        return (note,)
    return ()


def load(arguments: Namespace, seed: int) -> Loaded:
    loaded = _training(arguments, seed)
    if not loaded.project.experiment.data.has_rows:
        _refuse_row_options(arguments)
    loaded = _framed(_with_task(loaded, arguments.task), arguments)
    if arguments.test is None:
        if arguments.test_sheet:
            raise KvisError("--test-sheet needs --test.")
        return loaded
    experiment = loaded.project.experiment
    test = _test_set(arguments, experiment.data, seed ^ 1)
    experiment = replace(
        experiment.with_data(experiment.data.with_test_set(test.dataset)),
        preparation=replace(experiment.preparation, holdout=0),
    )
    skipped, warnings = loaded.skipped + len(test.skipped), loaded.warnings + test.warnings
    project = replace(loaded.project, experiment=experiment)
    guesses = loaded.guesses + test.guesses
    return Loaded(project, loaded.description, skipped, warnings, guesses, loaded.earlier)


def _with_task(loaded: Loaded, task: TaskName | None) -> Loaded:
    experiment = loaded.project.experiment
    data = (
        experiment.data.with_task(task)
        if task and task != experiment.data.task
        else experiment.data
    )
    fitting = models_for(data.form)
    model = experiment.model if type(experiment.model) in fitting else fitting[0]()
    if data is experiment.data and model is experiment.model:
        return loaded
    recipe = experiment.recipe if data is experiment.data else None
    experiment = replace(experiment, data=data, model=model, recipe=recipe)
    return replace(loaded, project=Project(experiment, Layout.opening(data)))


def _refuse_row_options(arguments: Namespace) -> None:
    if given := [option for option in _ROW_OPTIONS if getattr(arguments, option) is not None]:
        raise KvisError(
            f"--{given[0].replace('_', '-')} is not for a game such as {arguments.data}, where the "
            "network makes its own data and is tested on fresh episodes."
        )


def _training(arguments: Namespace, seed: int) -> Loaded:
    source = None
    if not is_images(arguments.data, arguments.sheet):
        source = read(arguments.data, arguments.sheet, arguments, seed)
    has_files = source is None and not is_built_in(arguments.data)
    if not has_files:
        images.refuse_file_options(arguments)
    if isinstance(source, Table):
        return _table(source, arguments, seed)
    taken = "label" if has_files else "bins" if isinstance(source, libsvm.SparseRows) else ""
    refused = (option for option in _TABLE_OPTIONS if option != taken)
    if given := [option for option in refused if getattr(arguments, option)]:
        option = given[0].replace("_", "-")
        raise KvisError(f"--{option} is for tables, and {arguments.data} is not one.")
    if isinstance(source, Project):
        trained = source.experiment.any_trained
        return Loaded(source, earlier=trained.fitted if trained else None)
    if source is not None:
        return _libsvm_data(source, arguments, seed)
    limit = limit_of(arguments) if arguments.holdout is None else None
    if has_files:
        found = images.training_images(arguments, seed, limit)
    else:
        found = load_images(arguments.data, seed)
    if arguments.holdout is None:
        return _loaded(found)
    # --holdout is for choosing settings, so the data's own test set must not be used at all.
    return _loaded(replace(found, dataset=found.dataset.take(~found.dataset.held_out(0))))


def _framed(loaded: Loaded, arguments: Namespace) -> Loaded:
    """With the images resized as --size, --fit and --colour ask."""
    experiment, given = loaded.project.experiment, given_options(arguments, Framing)
    if not isinstance(experiment.data, ImageSet):
        if option := next(iter(given), None):
            raise KvisError(f"--{option} is for images, and {arguments.data} holds none.")
        return loaded
    new = experiment.data.framing.with_texts(given)[0]
    data = with_progress(experiment.data.reframed(new), "resizing")
    text = f"{data.source}: images as {new}"
    text += f"; {len(data.unsorted):,} without a class are not used" if len(data.unsorted) else ""
    project = replace(loaded.project, experiment=replace(experiment, data=data))
    return replace(loaded, project=project, description=text)


def _bins(arguments: Namespace) -> int:
    bins = int(parse("--bins", BINS, arguments.bins)) if arguments.bins else 0
    if bins and arguments.task not in (None, "classify"):
        raise KvisError(f"--bins makes classes, so it does not go with --task {arguments.task}.")
    return bins


def _libsvm_data(rows: libsvm.SparseRows, arguments: Namespace, seed: int) -> Loaded:
    bins = _bins(arguments)
    imported = libsvm.to_dataset(rows, seed=seed, task="regress" if bins else arguments.task)
    if bins and isinstance(imported.dataset, ValueSet):
        data = imported.dataset.binned(bins)
        data = replace(data, split_keys=stratified_split_keys(data.y, seed))
        imported = replace(imported, dataset=data)
    return _loaded(imported)


def _table(table: Table, arguments: Namespace, seed: int) -> Loaded:
    columns = arguments.columns and [name.strip() for name in arguments.columns.split(",")]
    bins = _bins(arguments)
    selection = replace(
        select(table, arguments.label, columns, "regress" if bins else arguments.task),
        bins=bins,
        fill_blanks=arguments.fill_blanks,
        merge_spellings=arguments.merge_spellings,
        text_labels=arguments.text_labels,
    )
    if arguments.holdout is not None or arguments.test is not None:
        table = replace(table, test=None)  # as for images, the file's own test set is not used
    name = full_name(table)
    description = (
        f"{name}: label {selection.label or 'none'}; features {first_few(selection.features, 12)}"
    )
    imported = to_dataset(table, selection, seed=seed)
    if arguments.sheet is None and (note := part_note(table)):
        imported = replace(imported, guesses=(note, *imported.guesses))
    return _loaded(imported, "standard", description)


def _loaded(imported: Imported, scale: str = "none", description: str = "") -> Loaded:
    experiment = Experiment(imported.dataset, SvmSettings(), Preparation(scale=scale))
    skipped = len(imported.skipped)
    return Loaded(_project(experiment), description, skipped, imported.warnings, imported.guesses)


def _project(experiment: Experiment) -> Project:
    data = experiment.data
    return Project(experiment, Layout.opening(data) if has_three_numbers(data) else Layout())


def _test_set(arguments: Namespace, training: Dataset, seed: int) -> Imported:
    name, sheet = arguments.test, arguments.test_sheet
    if is_images(name, sheet):
        training.check_holds(ImageSet.contents, name)
        assert isinstance(training, ImageSet)
        if not is_built_in(name):
            return images.test_images(arguments, training, seed)
        test = load_images(name, seed)
        data = test.dataset  # of which only its own test set is used, if it has one
        return replace(test, dataset=data.take(data.held_out(0))) if data.has_test_set else test
    source = read(name, sheet, arguments, seed)
    if isinstance(source, Project):
        data = with_progress(source.experiment.data.as_input_for(training), "resizing")
        return Imported(data, ())
    training.check_holds(Dataset.contents, name)
    test = to_test_dataset(source, training)
    return test if sheet else replace(test, notes=(*sheet_note(source), *test.notes))


def _is_preset(name: str) -> bool:
    try:
        is_file, exists = Path(name).is_file(), Path(name).exists()
    except OSError:
        return False  # reading the file will report why
    if is_file:
        return False
    if name not in PRESETS and Path(name).stem == name and not exists:
        names = ", ".join([*PRESETS, *BUILT_IN, *GAMES])
        raise KvisError(f"{name} is neither a file nor built-in data ({names}).")
    return name in PRESETS
