"""The figure that `kvis export` is to make: the project's own, changed by the options."""

import re
from argparse import Namespace
from dataclasses import replace

from kvis.core.errors import KvisError, quoted
from kvis.export.page import ALL, SIZES, Size
from kvis.export.variants import variation_in
from kvis.project.figure import CUSTOM, MOST_LETTERS, SWITCHES, FigureEdits, FigureStyle
from kvis.project.figure_json import read_style
from kvis.project.layout import Layout

FIGURE_OPTIONS = "view", "column", "size", "theme", "title", "hide", "panels", "style"
_NONE = "none"


def is_given(arguments: Namespace, option: str) -> bool:
    return getattr(arguments, option) not in (None, False)  # an empty title is given


def edits_of(arguments: Namespace, layout: Layout, *, is_animation: bool) -> FigureEdits:
    """The motion of an animation is empty, unless the project or an option names one."""
    edits = replace(layout.figure, style=_style(arguments, layout.figure.style))
    if arguments.panels or is_animation:
        texts = [text for text in arguments.panels or () if text != _NONE]
        edits = replace(edits, panels=tuple(map(variation_in, texts)))
    view = arguments.view or edits.view or ALL
    if edits.panels and view == ALL and not arguments.view:
        view = layout.main_view
    if arguments.title is not None:
        if len(arguments.title) > MOST_LETTERS:
            raise KvisError(f"--title has at most {MOST_LETTERS} characters.")
        marks = (
            edits.style.marks
            if "title" in _hidden(arguments)
            else {**edits.style.marks, "title": True}
        )
        edits = replace(
            edits, titles={view: arguments.title}, style=replace(edits.style, marks=marks)
        )
    is_saved_motion = edits.motion != "still" and view == edits.view
    motion = "sweep" if arguments.sweep else arguments.animate or edits.motion * is_saved_motion
    timing = edits.timing if motion == edits.motion else None
    return replace(edits, view=view, motion=motion if is_animation else "still", timing=timing)


def _style(arguments: Namespace, saved: FigureStyle) -> FigureStyle:
    style = read_style(arguments.style) if arguments.style else saved
    if arguments.size in SIZES:
        style = replace(style, shape=arguments.size)
    elif size := size_in_pixels(arguments):
        style = replace(style, shape=CUSTOM, pixels=size.pixels)
    hidden = _hidden(arguments)
    marks = {kind: on for kind, on in style.marks.items() if on or _NONE not in hidden}
    return replace(
        style,
        theme=arguments.theme or style.theme,
        transparent=arguments.transparent or style.transparent,
        marks=marks | {kind: False for kind in hidden if kind != _NONE},
    )


def _hidden(arguments: Namespace) -> list[str]:
    kinds = [kind.strip() for kind in (arguments.hide or "").split(",") if kind.strip()]
    if unknown := [kind for kind in kinds if kind not in (*SWITCHES, _NONE)]:
        raise KvisError(f"--hide takes some of {', '.join(SWITCHES)}; not {quoted(unknown[0])}.")
    return kinds


def size_in_pixels(arguments: Namespace) -> Size | None:
    """None unless --size gives WxH."""
    text = arguments.size
    if text is None or text in SIZES:
        return None
    if not (match := re.fullmatch(r"(\d{1,9})[xX×](\d{1,9})", text.strip())):
        names = ", ".join(SIZES)
        raise KvisError(f"--size takes WxH in pixels, such as 1920x1080, or {names}; not {text!r}.")
    return Size((int(match[1]), int(match[2])))
