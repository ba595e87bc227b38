"""A figure's edits as JSON, within a project or as a style file. Every value read is checked."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, TypeVar, get_args

from kvis.core.errors import KvisError, quoted
from kvis.core.files import reading
from kvis.core.palette import MOST_CLASSES
from kvis.core.settings import Number
from kvis.plots import PLOTS
from kvis.project.figure import (
    LEAST_SCALE,
    LEAST_SIDE,
    MOST_LETTERS,
    MOST_NOTES,
    MOST_SCALE,
    MOST_SIDE,
    MOTIONS,
    SHAPES,
    SWITCHES,
    THEMES,
    FigureEdits,
    FigureStyle,
    Note,
    NoteKind,
    Variation,
)
from kvis.project.timing import FRAMES, HOLD, SPEED, Timing

STYLE_SUFFIX = ".kvisstyle"
_FORMAT, _VERSION = "kvis style", 1
_MOST_STYLE_BYTES, _MOST_NAMES = 1_000_000, 300

Value = TypeVar("Value")
Check = Callable[[Any], Any]  # gives the stored form, or raises _Wrong with what is allowed


class _Wrong(Exception):
    pass


def edits_from(entry: Any) -> FigureEdits:
    views = _one_of(("", "all", *(plot.name for plot in PLOTS)))
    place = _list_of(_number(Number(-1e120, 1e120)), 3)
    index = _number(Number(0, 1000, whole=True))
    note = {
        "kind": _one_of(get_args(NoteKind)),
        "text": _text,
        "view": views,
        "place": place,
        "tip": place,
        "panel": index,
        "plot": lambda value: None if value is None else index(value),
    }
    # More values than panels can be saved, as can a wrong value. Exporting refuses them.
    variation = {"key": _text, "values": _list_of(_text, MOST_LETTERS)}
    checks = {
        "view": views,
        "style": _style,
        "titles": _table_of(_text),
        "captions": _table_of(_text),
        "notes": _list_of(lambda value: _whole_note(_made(Note, value, note)), MOST_NOTES),
        "panels": _list_of(lambda value: _made(Variation, value, variation), 2),
        "motion": _one_of(MOTIONS),
        "sweep": _list_of(_text, 3, exactly=(0, 3)),
        "timing": lambda value: None if value is None else _timing(value),
    }
    edits = _made(FigureEdits, entry, checks)
    if edits.motion == "sweep" and not edits.sweep:
        raise KvisError("sweep is missing")
    return edits


def _timing(entry: Any) -> Timing:
    numbers = {"frames": FRAMES, "per_second": SPEED, "first_hold": HOLD, "last_hold": HOLD}
    checks = {key: _number(kind) for key, kind in numbers.items()}
    return _made(Timing, entry, checks | {"there_and_back": _switch})


def _style(entry: Any) -> FigureStyle:
    scale = _number(Number(LEAST_SCALE, MOST_SCALE))
    checks = {
        "shape": _one_of(("", *SHAPES)),
        "pixels": _list_of(_number(Number(LEAST_SIDE, MOST_SIDE, whole=True)), 2, exactly=(2,)),
        "theme": _one_of(("", *THEMES)),
        "transparent": _switch,
        "stretched": _switch,
        "text_scale": scale,
        "marker_scale": scale,
        "colours": _list_of(_colour, MOST_CLASSES),
        "marks": _table_of(_switch, _one_of(SWITCHES)),
        "axis_names": _table_of(_text),
        "class_names": _table_of(_text),
    }
    return _made(FigureStyle, entry, checks)


def style_bytes(style: FigureStyle) -> bytes:
    entry = {"format": _FORMAT, "version": _VERSION} | asdict(style)
    return (json.dumps(entry, indent=1, ensure_ascii=False) + "\n").encode()


def read_style(path: Path) -> FigureStyle:
    with reading(path), path.open("rb") as file:
        content = file.read(_MOST_STYLE_BYTES + 1)
    if len(content) > _MOST_STYLE_BYTES:
        raise KvisError(f"{path.name} is over 1 MB, which is too large for a style.")
    try:
        entry = json.loads(content)
    except (ValueError, RecursionError):
        raise KvisError(f"{path.name} is not a style: it is not valid JSON.") from None
    if not isinstance(entry, dict) or entry.pop("format", None) != _FORMAT:
        raise KvisError(f"{path.name} is not a style. Save one from the export dialog.")
    if entry.pop("version", _VERSION) != _VERSION:
        raise KvisError(f"{path.name} is a style of another version. Update kvis to open it.")
    try:
        return _style(entry)
    except KvisError as error:
        raise KvisError(f"{path.name} cannot be used: {error}.") from None


def _made(kind: type[Value], entry: Any, checks: dict[str, Check]) -> Value:
    """A key that is missing gets its default, if it has one."""
    if not isinstance(entry, dict):
        raise KvisError("a part of the figure is not a table")
    given = {}
    for key, value in entry.items():
        if key not in checks:
            raise KvisError(f"there is no key {quoted(ascii(key)[1:-1])}")
        try:
            given[key] = checks[key](value)
        except _Wrong as allowed:
            raise KvisError(f"{key} must be {allowed}") from None
    try:
        return kind(**given)
    except TypeError:
        missing = next(f.name for f in fields(kind) if f.name not in given)  # type: ignore[arg-type]
        raise KvisError(f"{missing} is missing") from None


def _whole_note(note: Note) -> Note:
    size = len(note.place)
    if size not in (2, 2 if note.plot is None else 3):
        raise KvisError("a note's place has the wrong length")
    if len(note.tip) != (size if note.kind == "arrow" else 0):
        raise KvisError("a note's tip has the wrong length")
    return note


def _text(value: Any) -> Any:
    is_short = isinstance(value, str) and len(value) <= MOST_LETTERS
    if not is_short or re.search("[\ud800-\udfff]", value):  # JSON allows half a surrogate pair
        raise _Wrong(f"text of at most {MOST_LETTERS} characters")
    return value


def _switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise _Wrong("true or false")
    return value


def _colour(value: Any) -> str:
    if not (isinstance(value, str) and re.fullmatch("(#[0-9A-Fa-f]{6})?", value)):
        raise _Wrong("a colour such as #1F7FCB")
    return value


def _number(kind: Number) -> Check:
    def check(value: Any) -> Any:
        try:
            return kind.check(None if isinstance(value, bool) else value)
        except (ValueError, OverflowError):
            raise _Wrong(kind.describe()) from None

    return check


def _one_of(names: Collection[str]) -> Check:
    def check(value: Any) -> Any:
        if not isinstance(value, str) or value not in names:
            raise _Wrong("one of " + ", ".join(filter(None, names)))
        return value

    return check


def _list_of(each: Check, most: int, exactly: tuple[int, ...] = ()) -> Check:
    def check(value: Any) -> Any:
        if not isinstance(value, list) or len(value) not in (exactly or range(most + 1)):
            raise _Wrong(f"a list of {'' if exactly else 'at most '}{most}")
        try:
            return tuple(map(each, value))
        except _Wrong as allowed:
            raise _Wrong(f"a list in which each is {allowed}") from None

    return check


def _table_of(each: Check, named: Check = _text) -> Check:
    def check(value: Any) -> Any:
        if not isinstance(value, dict) or len(value) > _MOST_NAMES:
            raise _Wrong(f"a table of at most {_MOST_NAMES} names")
        try:
            names = list(map(named, value))
        except _Wrong as allowed:
            raise _Wrong(f"a table in which each name is {allowed}") from None
        try:
            return {name: each(value[name]) for name in names}
        except _Wrong as allowed:
            raise _Wrong(f"a table in which each is {allowed}") from None

    return check
