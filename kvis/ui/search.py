"""All that Ctrl+K can find, and how typed words are matched with it."""

import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from html import unescape
from typing import TYPE_CHECKING, Any

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from kvis.core.files import asset
from kvis.data.dataset import POINT_FORMS
from kvis.kernels import KERNELS
from kvis.lessons import course
from kvis.lessons.explanations import explanation_of, other_names_of
from kvis.lessons.layouts import examples
from kvis.models import MODELS
from kvis.models.svm.settings import SvmSettings
from kvis.plots.input_3d import NEEDS_THREE
from kvis.tasks import TASKS

if TYPE_CHECKING:
    from kvis.ui.window import Window

_FORMS = {
    "points": "points in classes",
    "values": "values to predict",
    "unlabelled points": "points to find outliers in",
    "images": "images in classes",
    "unlabelled images": "images to find outliers in",
    "games": "a game",
}
_IN_HELP = 4  # the rank of an entry that has a typed word only in its help
_FILLERS = {"a", "an", "and", "as", "for", "in", "my", "of", "the", "to"}
_GREEK = {"α": "alpha", "γ": "gamma", "ε": "epsilon", "ν": "nu", "φ": "phi"}


@dataclass(frozen=True)
class Entry:
    title: str
    place: str  # its way through the menus, or what kind of thing it is
    run: Callable[[], object]
    help: str = ""
    other_names: str = ""  # with commas between them
    key: str = ""
    obstacle: str = ""  # why it cannot be used now

    @cached_property
    def _names(self) -> list[list[str]]:
        return [words_of(name) for name in (self.title, *self.other_names.split(","))]

    def rank(self, typed: list[str]) -> int | None:
        """0 for one of its names, and more the further the typed words are from its title."""
        if typed in self._names:
            return 0
        others = [word for name in self._names[1:] for word in name]
        known: list[str] = []
        parts = self._names[0], others, words_of(self.place), words_of(self.help)
        for rank, words in enumerate(parts, 1):
            known += words
            if all(any(_fits(word, start) for word in known) for start in typed):
                return rank
        return None


def _fits(word: str, typed: str) -> bool:
    """A number must be whole, or "lesson 1" would find lessons 10 to 19 too."""
    return word == typed if typed.isdigit() else word.startswith(typed)


def words_of(text: str) -> list[str]:
    """Without case, accents, plurals or fillers. British and American spellings become one."""
    text = unicodedata.normalize("NFKD", text).casefold()
    text = "".join(_GREEK.get(c, c) for c in text if not unicodedata.combining(c))
    text = re.sub(r"(?<=\w\w)our", "or", text).replace("iz", "is")
    words = re.findall(r"\w+", re.sub(r"['’]s\b", "", text))
    meant = [word for word in words if word not in _FILLERS] or words
    return [word.removesuffix("s") if len(word) > 3 else word for word in meant]


def found(entries: Iterable[Entry], text: str) -> list[Entry]:
    """The best first. Among partial matches, what can be used now comes before what cannot."""
    if not (typed := words_of(text)):
        return [entry for entry in entries if not (entry.obstacle or text.strip())]
    ranked = [(rank, entry) for entry in entries if (rank := entry.rank(typed)) is not None]
    ranked.sort(key=lambda one: (one[0] > 0, one[0] == _IN_HELP, bool(one[1].obstacle), one[0]))
    return [entry for _, entry in ranked]


@cache
def vocabulary() -> dict[str, dict[str, str]]:
    return tomllib.loads(asset("search.toml").read_text(encoding="utf-8"))


def _other_names(*keys: str) -> str:
    return ", ".join(filter(None, map(vocabulary()["words"].get, keys)))


def _needs(takes: Iterable[str], form: str) -> str:
    if form in takes:
        return ""
    if set(takes) == set(POINT_FORMS):
        return "Needs points, drawn or from a table."
    return f"Needs {', or '.join(name for key, name in _FORMS.items() if key in takes)}."


def entries_of(window: "Window") -> list[Entry]:
    """Every command of the menus, and then what the menus do not list."""
    submenus = {menu.menuAction(): menu for menu in window.findChildren(QMenu)}
    window.recent.aboutToShow.emit()  # it lists its files only when it opens
    details = dict(_details(window))
    entries = []
    for path, command in _commands(window.menuBar(), submenus, ()):
        entry = replace(_entry(path, command), **details.get(command, {}))
        is_usable = command.isVisible() and command.isEnabled()
        if is_usable:
            entries.append(replace(entry, obstacle=""))
        elif entry.obstacle and command not in window.classes.choices:  # those of no class
            entries.append(entry)
        elif command.isVisible():
            entries.append(replace(entry, obstacle="Cannot be used just now."))
    return [*entries, *_unlisted(window)]


def _commands(
    menu: QWidget, submenus: dict[QAction, QMenu], path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], QAction]]:
    for command in menu.actions():
        name = re.sub("&(.)", r"\1", command.text()).rstrip("… ")
        if submenu := submenus.get(command):
            yield from _commands(submenu, submenus, (*path, name))
        elif not command.isSeparator():
            yield (*path, name), command


def _entry(path: tuple[str, ...], command: QAction) -> Entry:
    needs = filter(None, map(vocabulary()["needs"].get, reversed(path)))
    return Entry(
        path[-1],
        " ▸ ".join(path[:-1]),
        command.trigger,
        unescape(command.toolTip().removesuffix("</qt>")).partition(": ")[2],
        _other_names(*path),
        command.shortcut().toString(QKeySequence.SequenceFormat.NativeText),
        next(needs, ""),
    )


def _details(window: "Window") -> Iterator[tuple[QAction, dict[str, Any]]]:
    """What the views, models, presets and layouts in the menus know about themselves."""
    form = window.app.data.form
    for view, choice in window.view_choices.items():
        help = explanation_of(view.name, form).shows
        names, needs = other_names_of(view.name), _needs(view.takes, form)
        needs = needs or NEEDS_THREE * (not view.is_offered)
        yield choice, {"help": help, "other_names": names, "obstacle": needs}
    for model in MODELS:
        names, needs = _other_names(f"model {model.name}"), _needs(model.takes, form)
        yield window.sidebar.model.choices[model.name], {"other_names": names, "obstacle": needs}
    for name, choice in window.sidebar.data.presets.items():
        yield choice, {"other_names": _other_names(f"preset {name}")}
    for layout, choice in window.layouts.choices.items():
        yield choice, {"obstacle": _needs(layout.takes, form)}


def _unlisted(window: "Window") -> Iterator[Entry]:
    sidebar, form = window.sidebar, window.app.data.form
    needs = _needs(SvmSettings.takes, form) and "Needs points or images."
    for kernel in KERNELS:
        choose = partial(sidebar.model.choose_kernel, kernel.name)
        names = _other_names(f"kernel {kernel.name}")
        yield Entry(kernel.title, "Kernel", choose, other_names=names, obstacle=needs)
    for name, task in TASKS.items():
        choose, names = partial(sidebar.data.choose_task, name), _other_names(f"task {name}")
        yield Entry(task.title, "Task", choose, task.help, names, obstacle=needs)
    for example in examples():
        show = partial(window.layouts.open_example, example)
        yield Entry(example.title, "Example", show, example.summary, example.other_names)
    for lesson in course.contents():
        if lesson.number:  # the talk is in the Learn menu
            begin = partial(window.lesson_commands.lessons.open_built_in, lesson.name)
            place = f"Lesson {lesson.number}"
            yield Entry(lesson.title, place, begin, lesson.summary, place)
