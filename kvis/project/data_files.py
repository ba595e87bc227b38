"""The paths of a project's data files. A lesson is for handing out, so its projects have none."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from kvis.core.arrays import Array, require
from kvis.data.schema import DataFile
from kvis.project.decoding import decode, decode_data
from kvis.project.encoding import Json, encode
from kvis.project.json_values import texts
from kvis.project.project import Project

_KEYS = "file", "test_file"
_LONGEST = 4096


def encode_with_files(project: Project) -> tuple[Json, dict[str, Array]]:
    manifest, arrays = encode(project)
    for key in _KEYS:
        if file := getattr(project.experiment.data, key):
            manifest[key] = {"path": _written(file.path), "sheet": file.sheet}
            manifest[key]["encoding"] = file.encoding
    return manifest, arrays


def decode_with_files(manifest: Json, arrays: Mapping[str, Array]) -> Project:
    data = decode_data(manifest["data"], arrays)
    if any(manifest.get(key) for key in _KEYS):
        require(data.has_coordinates, "the data's file")
        file, test_file = (_file(manifest[key]) if manifest.get(key) else None for key in _KEYS)
        data = replace(data, file=file, test_file=test_file)
    return decode(manifest, arrays, data)


def _written(path: Path) -> str:
    """From the home folder if it is in there, so that a shared project does not name its owner."""
    with suppress(ValueError, RuntimeError):
        path = "~" / path.relative_to(Path.home())
    return path.as_posix().encode(errors="replace").decode()  # a name need not be UTF-8


def _file(entry: Json) -> DataFile:
    path, sheet, encoding = texts([entry["path"], entry["sheet"] or "", entry["encoding"] or ""])
    require(0 < len(path) <= _LONGEST and "\0" not in path, "the data's file")
    # Windows would log in to another computer, only to see whether such a file is there.
    if path.replace("\\", "/").startswith(("//", "/?")):
        path = path.replace("\\", "/").rpartition("/")[2]
    if path.startswith("~/"):
        path = os.path.expanduser(path)  # noqa: PTH111, as Path's raises without a home folder
    return DataFile(Path(path), sheet or None, encoding or None)
