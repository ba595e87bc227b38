"""Images as a command's DATA."""

import os
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kvis.cli.progress import say, with_progress
from kvis.core.arrays import Array
from kvis.data.dataset import Dataset
from kvis.data.images.builtin import BUILT_IN, load_built_in
from kvis.data.images.framing import Framing
from kvis.data.images.imageset import ImageSet
from kvis.data.images.reading import is_images, read_images, sample_order
from kvis.data.imported import FILES_NAMED, Imported, Skipped


def names_images(name: str) -> bool:
    return is_built_in(name) or is_images(Path(name))


def is_built_in(name: str) -> bool:
    """A file or folder of that name comes first."""
    return name in BUILT_IN and not os.path.lexists(name)


def load_images(
    name: str, framing: Framing | None = None, seed: int = 0, limit: int | None = None
) -> Imported:
    if is_built_in(name):
        return with_progress(load_built_in(name, seed), f"loading {name}")
    imported = with_progress(read_images([Path(name)], framing, seed, limit), f"reading {name}")
    list_skipped(imported.skipped)
    return imported


def list_skipped(skipped: Sequence[Skipped]) -> None:
    """All of them, if the warning may name only some."""
    if len(skipped) > FILES_NAMED:
        for one in skipped:
            say(f"skipped {one.file}: {one.reason}")


def framing_texts(arguments: Namespace) -> dict[str, str]:
    texts = {key: getattr(arguments, key) for key in Framing.declarations()}
    return {key: text for key, text in texts.items() if text is not None}


def framed(data: ImageSet, arguments: Namespace) -> ImageSet:
    framing, _ = data.framing.with_texts(framing_texts(arguments))
    return with_progress(data.reframed(framing), "resizing")


def described(data: ImageSet) -> str:
    size, fit, colour = data.framing.size, data.framing.fit, data.framing.colour
    unsorted = (
        f"; {len(data.unsorted):,} without a class are not used" if len(data.unsorted) else ""
    )
    return f"{data.source}: images as {size} × {size}, {fit}, {colour}{unsorted}"


def for_testing(data: Dataset) -> Dataset:
    """Its own test set, if it has one."""
    return data.take(data.held_out(0)) if data.has_test_set else data


def without_test_set(imported: Imported) -> Imported:
    data = imported.dataset
    return replace(imported, dataset=data.take(~data.held_out(0)))


def in_limit_order(data: ImageSet, rows: Array, seed: int) -> Array:
    """A folder's files come class by class, so its first would be of one class."""
    return rows[sample_order(data.y[rows], seed)] if any(data.names) else rows
