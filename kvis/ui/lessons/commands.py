"""The commands of the Learn menu, and the parts that they work on."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from kvis.core.errors import KvisError
from kvis.core.steps import Steps, at_once
from kvis.export.files import WEB_PAGES
from kvis.lessons import course
from kvis.lessons.lesson import LESSON, Lesson, check_not_full_copy
from kvis.project.saved_file import SavedFile
from kvis.ui.dialogs.base import ask_what_to_open, ask_where_to_save
from kvis.ui.files.projects import ProjectController
from kvis.ui.lessons.author import Author, file_stem
from kvis.ui.lessons.contents import Contents
from kvis.ui.lessons.controller import LessonController
from kvis.ui.lessons.handing_in import AnswersDialog, ClearingDialog
from kvis.ui.lessons.marks import MarksDialog
from kvis.ui.lessons.progress import ProgressKeeper
from kvis.ui.lessons.tasks import TaskChecker
from kvis.ui.state import AppState
from kvis.ui.views.panes import Panes
from kvis.ui.widgets import action


class LessonCommands(QObject):
    opened = Signal(object)  # the path

    def __init__(
        self, app: AppState, window: QWidget, projects: ProjectController, panes: Panes, home: Path
    ) -> None:
        super().__init__(window)
        self._app, self._window, self._projects = app, window, projects
        self._save_keys = projects.save.shortcuts()
        progress = self.progress = ProgressKeeper(app, self, home / "progress")
        lessons = self.lessons = LessonController(app, projects, panes, progress)
        self.checker = TaskChecker(app, lessons, panes, progress)
        self.author = Author(app, window, panes, lessons)
        self._file: tuple[Lesson, SavedFile] | None = None
        filters = [f"Lessons (*{LESSON.suffix})"]
        browse = partial(ask_what_to_open, window, "Open Lesson", filters, self.open_path)
        self.contents = action(self, "The &Course…", self._show_contents, "F2")
        self.timeline = action(self, "T&imeline…", partial(self._show_contents, 1))
        self.talk = action(self, "The One-Hour Tal&k", partial(lessons.open_built_in, course.TALK))
        self.open = action(self, "&Open Lesson…", browse)
        self.leave = action(
            self, "&Leave the Lesson", self._leave, "Ctrl+W", glyph="ph.x", short="Close"
        )
        write = partial(self._start_editing, Lesson(), None, 0)
        self.new = action(self, "&Write a New Lesson", write)
        self.edit = action(self, "&Edit This Lesson", self._edit, glyph="ph.pencil-simple")
        self.add_state = action(
            self,
            "&Add the Current State as a Step",
            self.author.add_state,
            "Ctrl+Return",
            help="The data, the model with its training, the panes and their cameras.",
            short="Add this state",
        )
        self.try_out = action(self, "Try It as a St&udent", self._try_out, short="Try it")
        self.save = action(self, "&Save Lesson", self.author.save, short="Save")
        self.save_as = action(self, "Sa&ve Lesson As…", self.author.save_as)
        self.slides = action(self, "Export Sli&des…", partial(self._ask_for_pdf, "Slides"))
        handout = partial(self._ask_for_pdf, "Handout")
        self.handout = action(self, "Export &Handout…", handout, short="Handout…")
        self.save_answers = action(
            self,
            "Save M&y Answers…",
            lambda: AnswersDialog(window, app, progress).open(),
            help="As one file, for your lecturer.",
            short="Save my answers…",
        )
        self.clear_progress = action(
            self, "Clear My Pro&gress…", lambda: ClearingDialog(window, app, progress).open()
        )
        self.for_students = action(
            self,
            "Save a Copy Wi&thout Answers…",
            self._save_for_students,
            help="For students. It has no solutions and no speaker's notes.",
        )
        self.marks = action(self, "&Mark a Folder of Answers…", self._show_marks)
        self.web_page = action(self, "E&xport as a Web Page…", self._ask_for_web_page)
        lessons.changed.connect(self._refresh)
        self._refresh()

    def open_path(self, path: Path) -> None:
        file = SavedFile(path)

        def begin(lesson: Lesson) -> None:
            self._file = lesson, file
            self.opened.emit(path)
            if lesson.steps:
                self.lessons.begin(lesson)
            else:
                self._start_editing(lesson, file, 0)

        self.lessons.fetch(f"Reading {path.name}", at_once(partial(LESSON.read, path)), begin)

    def _show_contents(self, tab: int = 0) -> None:
        dialog = Contents(self._window, self._app, self.lessons.open_built_in, self.progress)
        dialog.tabs.setCurrentIndex(tab)
        dialog.open()

    def _leave(self) -> None:
        self.lessons.leave()
        if self.author.unsaved():
            self._app.notices.tell(
                "Your lesson is not saved. Learn ▸ Edit My Lesson brings it back."
            )

    def _edit(self) -> None:
        lesson, index = self.lessons.lesson, self.lessons.index
        if lesson is None or lesson is self.author.draft:
            self.author.resume(index)
        else:
            self._start_editing(lesson, self._file_of(lesson), index)

    def _start_editing(self, lesson: Lesson, file: SavedFile | None, index: int) -> None:
        self.author.before_discarding(partial(self.author.start_editing, lesson, file, index))

    def _try_out(self) -> None:
        assert self.author.draft
        self.lessons.on_trial = self.author.draft
        self.lessons.begin(self.author.draft, index=self.lessons.index)

    def _save_for_students(self) -> None:
        """A draft is saved first, so that the copy without answers is never the only one."""
        lesson, app = self.lessons.lesson, self._app
        assert lesson

        def write(path: Path) -> None:
            steps = _students_copy(lesson, path)
            app.jobs.start(f"Saving {path.name}", steps, app.notices.tell, queue="saves")

        def ask() -> None:
            own = self.author.file if lesson is self.author.draft else self._file_of(lesson)
            stem = own.path.with_suffix("") if own else file_stem(lesson)
            title, kinds = "Save a Copy Without Answers", {LESSON.suffix: LESSON.title}
            ask_where_to_save(self._window, title, f"{stem} (students)", kinds, write)

        if lesson is self.author.draft and self.author.unsaved():
            self.author.save(ask, title="First Save Your Own Copy, With the Answers")
        else:
            ask()

    def _show_marks(self) -> None:
        asked = self.progress.asked
        can_mark = asked and asked.questions and not asked.is_withheld
        MarksDialog(self._window, self._app, asked if can_mark else None).open()

    def _file_of(self, lesson: Lesson) -> SavedFile | None:
        return self._file[1] if self._file and self._file[0] is lesson else None

    def _ask_for_pdf(self, kind: str) -> None:
        lesson = self.lessons.lesson
        assert lesson

        def write(path: Path) -> None:
            app, steps = self._app, _pdf(kind, lesson, path, self._app.engine.request.device)
            app.jobs.start(f"Writing {path.name}", steps, app.notices.tell, queue="figures")

        stem = file_stem(lesson) + " slides" * (kind == "Slides")
        ask_where_to_save(self._window, f"Export {kind}", stem, {".pdf": "PDF"}, write)

    def _ask_for_web_page(self) -> None:
        app, lesson = self._app, self.lessons.lesson
        assert lesson

        def write(path: Path) -> None:
            steps = _web_page(lesson, path, app.engine.request.device)
            app.jobs.start(f"Writing {path.name}", steps, app.notices.tell, queue="figures")

        ask_where_to_save(self._window, "Export Web Page", file_stem(lesson), WEB_PAGES, write)

    def _refresh(self) -> None:
        lessons, draft = self.lessons, self.author.draft
        self._projects.save.setShortcuts([] if lessons.is_editing else self._save_keys)
        self.save.setShortcuts(self._save_keys if lessons.is_editing else [])
        self.leave.setEnabled(lessons.lesson is not None)
        self.edit.setText(f"&Edit {'My' if draft and not lessons.lesson else 'This'} Lesson")
        self.edit.setEnabled(not lessons.is_editing and bool(lessons.lesson or draft))
        self.add_state.setEnabled(lessons.is_editing)
        self.try_out.setEnabled(lessons.is_editing and lessons.step is not None)
        self.slides.setEnabled(lessons.step is not None)
        self.handout.setEnabled(lessons.step is not None)
        self.for_students.setEnabled(bool(lessons.lesson and lessons.lesson.has_answers))
        self.web_page.setEnabled(lessons.step is not None)
        for command in (self.save, self.save_as):
            command.setEnabled(draft is not None and lessons.lesson in (None, draft))


def _pdf(kind: str, lesson: Lesson, path: Path, device: str) -> Steps[str]:
    yield None
    from kvis.export.handout import save_handout
    from kvis.export.slides import save_slides

    return (yield from (save_slides if kind == "Slides" else save_handout)(lesson, path, device))


def _students_copy(lesson: Lesson, path: Path) -> Steps[str]:
    yield None
    if not LESSON.names(path):
        raise KvisError(f"A lesson's name ends in {LESSON.suffix}.")
    check_not_full_copy(path)
    yield from LESSON.write(lesson.without_answers(), path)
    return f"Saved {path}, without answers. Keep your own copy, as marking needs it."


def _web_page(lesson: Lesson, path: Path, device: str) -> Steps[str]:
    yield None
    from kvis.export.web.pages import save_lesson_page

    return (yield from save_lesson_page(lesson, path, device))
