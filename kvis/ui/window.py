"""The window: its parts, put in their places."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow

from kvis.data.images.files import has_image_suffix
from kvis.data.images.labelling import TABLE_SUFFIXES
from kvis.data.images.reading import is_images
from kvis.engine.experiment import Experiment
from kvis.engine.worker import Worker
from kvis.lessons.lesson import LESSON
from kvis.project import PROJECT
from kvis.ui.callout import Callout
from kvis.ui.editing import Editor
from kvis.ui.engine_client import MakeWorker
from kvis.ui.explaining import Explainer
from kvis.ui.files.exporting import Exporter, Predictor
from kvis.ui.files.images import ImageOpener
from kvis.ui.files.opening import Opener
from kvis.ui.files.projects import ProjectController
from kvis.ui.files.recent import Recent
from kvis.ui.files.recovery import Recovery
from kvis.ui.focus import is_typing, move_focus
from kvis.ui.help import Help
from kvis.ui.layouts import Layouts
from kvis.ui.lessons.commands import LessonCommands
from kvis.ui.menus import fill_menu_bar
from kvis.ui.panels.banners import Banners
from kvis.ui.panels.classes import ClassBar
from kvis.ui.panels.pens import PenBar
from kvis.ui.panels.sidebar import Sidebar
from kvis.ui.panels.toolbar import Toolbar
from kvis.ui.panels.transport import Transport
from kvis.ui.pretrained_hint import PretrainedHint
from kvis.ui.state import AppState
from kvis.ui.style import apply_icons
from kvis.ui.themes import Themes
from kvis.ui.tour import Tour
from kvis.ui.views.base import View
from kvis.ui.views.gallery import GalleryView
from kvis.ui.views.overview import OverviewView
from kvis.ui.views.panes import Panes
from kvis.ui.widgets import action
from kvis.ui.window_layout import WindowLayout


class Window(QMainWindow):
    ended = Signal()

    def __init__(
        self,
        experiment: Experiment,
        home: Path,
        *,
        asks: bool = True,
        make_worker: MakeWorker = Worker,
    ) -> None:
        """`home` holds the recent files, theme and autosaves. `asks` before losing work."""
        super().__init__()
        self._asks, self._is_open = asks, True
        app = self.app = AppState(experiment, make_worker)
        app.setParent(self)  # or its signals' connections would keep it alive for ever
        try:
            self._build(app, home)
        except BaseException:
            app.close()  # or its thread would keep the process alive
            raise

    def _build(self, app: AppState, home: Path) -> None:
        self.themes = Themes(app, self, home / "look.ini")
        self.themes.apply()  # first, or every widget would be styled twice
        self.panes = Panes(app)
        projects = self.projects = ProjectController(app, self, self.panes)
        self.editor = Editor(app, self, projects)
        self.images, self.predictor = ImageOpener(app, self, projects), Predictor(app, self)
        self.opener = Opener(app, self, projects, self.images)
        gallery = self.panes.views["gallery"]
        assert isinstance(gallery, GalleryView)
        gallery.offer(self.editor.relabel, self.editor.delete)
        overview = self.panes.views["overview"]
        assert isinstance(overview, OverviewView)
        overview.offer(self.editor.relabel, self.editor.delete)
        self.exporter = Exporter(app, self, self.panes, projects, home)
        self.recent = Recent(self, home / "recent.ini", self.opener.open_path)
        self.pens, self.classes, self.transport = PenBar(app), ClassBar(app), Transport(app)
        parts = self.pens, self.classes, self.transport
        self.toolbar = Toolbar(*parts, self.editor, self.exporter.menu)
        lesson_commands = self.lesson_commands = LessonCommands(
            app, self, projects, self.panes, home
        )
        self.layouts = Layouts(app, self, self.panes, projects, lesson_commands.contents)
        self.sidebar: Sidebar = Sidebar(app, self.opener, self.layouts.examples)
        self.window_layout = WindowLayout(self)
        self.setCentralWidget(self.window_layout.widget)
        self.banners = Banners(app, self, self.panes)
        self.banners.about.offer(action(self, "Examples…", self.layouts.examples.trigger))
        self.recovery = Recovery(app, projects, PROJECT, self.banners, home / "unsaved")
        self.drafts = Recovery(app, lesson_commands.author, LESSON, self.banners, home / "unsaved")
        self.pretrained_hint = PretrainedHint(app, self.banners)
        self.images.loaded.connect(self.pretrained_hint.offer)
        self.help = Help(app, self, home / "errors.log")
        self.explainer = Explainer(app, self, self.panes, lesson_commands.lessons)
        self.tour = Tour(self, home / "look.ini")
        self.view_choices: dict[View, QAction] = {}
        fill_menu_bar(self)
        apply_icons(app.appearance.theme, self)
        self.setAcceptDrops(True)
        self.panes.input.setFocus()
        self.opener.lesson_wanted.connect(lesson_commands.open_path)
        saves = projects.saved, lesson_commands.author.saved
        for used in (self.opener.opened, self.images.opened, lesson_commands.opened, *saves):
            used.connect(self.recent.remember)
        for signal in (app.edited, app.engine.published, lesson_commands.lessons.changed, *saves):
            signal.connect(self._follow_work)
        self.exporter.figures.edited.connect(self._follow_work)
        self._follow_work()

    def _follow_work(self) -> None:
        self.recovery.schedule()
        self.drafts.schedule()
        lesson, projects = self.lesson_commands.lessons.lesson, self.projects
        name = lesson.title if lesson else projects.name
        self.setWindowTitle(name.replace("[*]", "[*][*]") + "[*] – kvis")  # the modified marker
        unsaved = self.lesson_commands.author.unsaved() if lesson else projects.unsaved()
        self.setWindowModified(unsaved is not None)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and is_typing(self.focusWidget(), event):
            event.accept()
            return True
        return super().event(event)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        cards = self.findChildren(Callout, options=Qt.FindChildOption.FindDirectChildrenOnly)
        move_focus(self.window_layout.widget, self.banners, *cards, forwards=forwards)
        return True

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        target, has_images = self.childAt(event.position()), self.app.experiment.kind == "images"
        chips, all_images = self.classes.chips, all(map(is_images, paths))
        if has_images and all_images and target in chips:
            self.images.bring(paths, chips.index(target))
        elif has_images and all_images and target is self.panes.views["pad"]:
            self.images.put_on_pad(paths[0])
        elif has_images and all(map(has_image_suffix, paths)):
            self.images.bring(paths, None)
        elif len(paths) == 1:
            self.opener.open_path(paths[0])
        elif any(map(is_images, paths)) and all(map(_goes_with_images, paths)):
            self.images.open(paths)
        else:
            self.app.notices.warn("Drop one file at a time, or images with their table of labels.")

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._is_open:
            leave = partial(self.shut_down, keep_work=False)
            projects, author = self.projects, self.lesson_commands.author
            ask = partial(projects.before_closing, leave) if self._asks else leave
            projects.before_quitting(partial(author.before_discarding, ask))
        event.setAccepted(not self._is_open)

    def shut_down(self, *, keep_work: bool) -> None:
        """Close without asking. With `keep_work`, the next window offers the unsaved work."""
        if self._is_open:
            self._is_open = False
            self.projects.take_back()
            self.lesson_commands.progress.write()
            self.app.close()
            self.recovery.close(keep_work)
            self.drafts.close(keep_work)
            self.help.close()
            self.hide()
            self.ended.emit()


def _goes_with_images(path: Path) -> bool:
    return is_images(path) or path.name.lower().endswith(TABLE_SUFFIXES)
