"""The menu bar, which holds every action and so gives each its key."""

from functools import partial
from itertools import count
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from kvis.data.presets import PRESETS
from kvis.ui.before_after import before_and_after
from kvis.ui.dialogs.commands import find_command
from kvis.ui.marks_menu import MarksMenu
from kvis.ui.pinning import Pinner
from kvis.ui.views.compare import CompareView
from kvis.ui.views.tradeoff import TradeoffView
from kvis.ui.widgets import action
from kvis.ui.workers import workers_menu

if TYPE_CHECKING:
    from kvis.ui.window import Window

_Keys = QKeySequence.StandardKey
_RULE = None
# The views in submenus that are numbered too.
_WITH_KEYS = "confusion", "scores", "roc", "predicted", "residuals", "shares", "ranking"


def fill_menu_bar(window: "Window") -> None:
    editor, pens, panes, transport = window.editor, window.pens, window.panes, window.transport
    opener, projects, pinner = window.opener, window.projects, Pinner(window.app, panes)
    images = window.images
    quit_action = action(window, "&Quit", window.close, "Ctrl+Q")
    menus: dict[str, list[QAction | QMenu | None]] = {
        "&File": [
            *(opener.new, opener.open, images.folder, window.recent, window.layouts.examples),
            _menu(window, "&Preset", _preset_entries(window)),
            _menu(window, "&Images", [*images.built_in.values(), _RULE, images.new, images.add]),
            _menu(window, "&Games", [*opener.games.values()]),
            *(_RULE, opener.columns, images.classes, opener.test, images.test),
            *(window.predictor.predict, _RULE),
            *(projects.save, projects.save_as, window.exporter.menu, _RULE, quit_action),
        ],
        "&Edit": [
            *(editor.undo, editor.redo, _RULE, editor.copy, opener.paste, _RULE),
            *(editor.select_all, editor.select_none),
            *(editor.relabel, editor.delete, _RULE, editor.clear),
        ],
        "&Draw": [
            *(*pens.tools.values(), panes.points.add_action, _RULE, window.classes.menu),
            *(*pens.sizes, pens.snap, _RULE, window.sidebar.data.line),
        ],
        "&Model": [
            *(window.sidebar.model.own.choice, *window.sidebar.model.choices.values()),
            *(_RULE, window.sidebar.model.hard_margin, window.sidebar.model.evidence.maximise),
            window.sidebar.model.own.copy,
            *(pinner.pin, pinner.unpin, before_and_after(window.app, panes)),
            _candidates_entry(window),
            *(_RULE, *_threshold_entries(window)),
            *(_RULE, transport.play, transport.step, transport.reset),
            *(_RULE, workers_menu(window.app, window)),
        ],
        "&View": _view_entries(window),
        "&Learn": _learn_entries(window),
        "&Help": [
            action(window, "&Find Anything…", partial(find_command, window), "Ctrl+K"),
            *(window.explainer.explain, window.tour.start, _RULE),
            *window.help.commands,
        ],
    }
    for title, entries in menus.items():
        window.menuBar().addMenu(_menu(window, title, entries))


def _preset_entries(window: "Window") -> list[QAction | QMenu | None]:
    choices = window.sidebar.data.presets
    solid = [choice for name, choice in choices.items() if len(PRESETS[name].features) == 3]
    flat = [choice for choice in choices.values() if choice not in solid]
    return [*flat, _RULE, _menu(window, "In &3D", [*solid])]


def _threshold_entries(window: "Window") -> list[QAction]:
    roc = window.panes.views["roc"]
    assert isinstance(roc, TradeoffView)
    entries = [action(window, "Set Thresh&old…", roc.ask_for_threshold), roc.reset]

    def offer() -> None:
        for entry in entries:
            entry.setVisible(roc.is_offered)

    window.app.kind_changed.connect(offer)
    offer()
    return entries


def _candidates_entry(window: "Window") -> QAction:
    table = window.panes.views["compare"]
    assert isinstance(table, CompareView)
    window.app.kind_changed.connect(lambda: table.suggest.setEnabled(table.is_offered))
    table.suggest.setEnabled(table.is_offered)
    return table.suggest


def _learn_entries(window: "Window") -> list[QAction | QMenu | None]:
    commands, layout = window.lesson_commands, window.window_layout
    lessons = commands.lessons
    return [
        *(commands.contents, commands.timeline, commands.talk, commands.open, _RULE),
        *(lessons.next, lessons.back, lessons.restart, layout.everything, commands.leave, _RULE),
        *(commands.save_answers, commands.clear_progress, _RULE),
        *(layout.present, _menu(window, "While Presenting", [*layout.presentation.commands])),
        *(commands.slides, commands.handout, commands.web_page, _RULE),
        *(commands.new, commands.edit, commands.add_state, commands.try_out),
        *(commands.save, commands.save_as, commands.for_students, commands.marks),
    ]


def _view_entries(window: "Window") -> list[QAction | QMenu | None]:
    panes = window.panes
    groups: dict[str, list[QAction | QMenu | None]] = {}
    choices = window.view_choices
    for view in panes.views.values():
        choices[view] = action(window, view.title, partial(panes.reveal, view))
        groups.setdefault(view.group, []).append(choices[view])
    plain = groups.pop("")
    submenus = [_menu(window, title, entries) for title, entries in groups.items()]

    def offer() -> None:
        """The views of this kind of data are numbered from 1."""
        numbers = count(1)
        for view, choice in choices.items():
            choice.setVisible(view.is_offered)
            choice.setText(view.title)
            has_key = not view.group or view.name in _WITH_KEYS
            numbered = view.is_offered and has_key and (number := next(numbers)) <= 10
            choice.setShortcut(f"Alt+{number % 10}" if numbered else "")
        if panes.points.is_offered:  # it keeps its key in every task
            choices[panes.points].setShortcut("Alt+8")
        for submenu in submenus:
            submenu.menuAction().setVisible(any(entry.isVisible() for entry in submenu.actions()))

    window.app.source_changed.connect(offer)
    offer()
    return [
        *plain,
        *submenus,
        _menu(window, "&Layouts", [*window.layouts.choices.values()]),
        _RULE,
        action(window, "Ma&ximise or Restore", lambda: panes.toggle_maximised(panes.active), "X"),
        action(window, "&Close Pane", lambda: panes.close_pane(panes.active), "Shift+X"),
        action(window, "Show &All Four Panes", panes.open_panes, "Ctrl+Shift+X"),
        _RULE,
        action(window, "Zoom &In", lambda: panes.active.view.zoom(1.25), _Keys.ZoomIn, "Ctrl+="),
        action(window, "Zoom &Out", lambda: panes.active.view.zoom(0.8), _Keys.ZoomOut),
        action(window, "&Fit to Data, or Reset Camera", lambda: panes.active.view.fit(), "F"),
        panes.lift.play,
        panes.lift.next_layer,
        _RULE,
        MarksMenu(window.app, window),
        _menu(window, "&Theme", [*window.themes.actions()]),
    ]


def _menu(window: "Window", title: str, entries: list[QAction | QMenu | None]) -> QMenu:
    menu = QMenu(title, window)
    for entry in entries:
        if entry is None:
            menu.addSeparator()
        elif isinstance(entry, QMenu):
            menu.addMenu(entry)
        else:
            menu.addAction(entry)
    return menu
