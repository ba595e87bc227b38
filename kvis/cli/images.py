"""Reading images for `kvis fit`, with the options that override the reader's guesses."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kvis.cli.progress import say, with_progress
from kvis.core.errors import KvisError
from kvis.data.images.arrays import is_image_arrays
from kvis.data.images.imageset import ImageSet
from kvis.data.images.labelling import Overrides
from kvis.data.images.levels import Levels
from kvis.data.images.reading import NoLabels, holds_packed, read_images, read_test_set
from kvis.data.imported import FILES_NAMED, Imported, Skipped

_FILE_OPTIONS = ("labels_from", "levels")  # which only folders and archives of images take
_OVERRIDING = "--labels-from, --label, --test and --levels override what was guessed of the images."
_AS_A_TABLE = "--sheet with the name of the array reads it as a table instead."


def training_images(arguments: Namespace, seed: int, limit: int | None) -> Imported:
    name, path = arguments.data, Path(arguments.data)
    if holds_packed([path]):
        more = () if is_image_arrays(path) else ("levels", "label")
        refuse_file_options(arguments, ("labels_from", *more))
    levels = None if arguments.levels is None else Levels.parse(arguments.levels)
    test = _split_named(arguments)
    overrides = Overrides(arguments.labels_from, arguments.label, test, levels)
    needs_labels = arguments.task != "novelty"
    steps = read_images([path], None, seed, limit, overrides=overrides, needs_labels=needs_labels)
    try:
        images = with_progress(steps, f"reading {name}")
    except NoLabels as cause:
        how = (
            "Put each class in a subfolder, or give a table of labels with --labels-from. "
            "--task novelty finds the odd images, and needs no labels."
        )
        advice = f"{cause} --label names a table's column." if str(cause) else how
        raise KvisError(f"{name} has no labelled images. {advice}") from None
    list_skipped(images.skipped)
    if test and images.labelling.division.test == test:
        arguments.test = None  # it has been read with the rest
    notes = ["--levels has no effect on 8-bit images."] * bool(levels and not images.dataset.levels)
    how = _AS_A_TABLE if holds_packed([path]) else _OVERRIDING
    guesses = images.guesses and (*images.guesses, how)
    return replace(images, notes=(*images.notes, *notes), guesses=guesses)


def _split_named(arguments: Namespace) -> str | None:
    """The name of --test if it lies within DATA; "" if DATA's own test set is not wanted."""
    if arguments.test is None:
        return None if arguments.holdout is None else ""
    data, test = Path(arguments.data).resolve(), Path(arguments.test).resolve()
    return None if test == data else test.name if test.is_relative_to(data) else ""


def test_images(arguments: Namespace, training: ImageSet, seed: int) -> Imported:
    steps = read_test_set(Path(arguments.test), training, seed, arguments.label)
    images = with_progress(steps, f"reading {arguments.test}")
    list_skipped(images.skipped)
    return images


def refuse_file_options(arguments: Namespace, options: Sequence[str] = _FILE_OPTIONS) -> None:
    for option in options:
        if getattr(arguments, option) is not None:
            use = "tables" if option == "label" else "folders of images"
            name = option.replace("_", "-")
            raise KvisError(f"--{name} is for {use}, and {arguments.data} is not one.")


def list_skipped(skipped: Sequence[Skipped]) -> None:
    """Print every skipped file, if there are more than the warning names."""
    if len(skipped) > FILES_NAMED:
        for one in skipped:
            say(f"skipped {one.file}: {one.reason}")
