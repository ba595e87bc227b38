"""The lecturer's dialog, which turns a folder of students' answers into one table."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QGridLayout, QPlainTextEdit, QTableView, QWidget

from kvis.core.files import save
from kvis.core.steps import at_once
from kvis.lessons import course
from kvis.lessons.answers import Questionnaire
from kvis.lessons.lesson import LESSON
from kvis.lessons.marking import Marks, mark_folder
from kvis.plots.text import shortened
from kvis.ui.dialogs.base import Dialog, ask_for_folder, ask_what_to_open, ask_where_to_save
from kvis.ui.dialogs.numbers import RowsModel
from kvis.ui.state import AppState
from kvis.ui.widgets import Picker, action, button, column, label

_WIDEST_COLUMN, _MOST_FITTED = 260, 60
_HOW = (
    "Choices and numbers are marked against this lesson. Hands-on tasks are marked on the values "
    "that the student's app reported. Free text is left for you to read."
)


class MarksDialog(Dialog):
    def __init__(self, parent: QWidget, app: AppState, on_show: Questionnaire | None) -> None:
        super().__init__(parent, app, "Mark a Folder of Answers", "Close")
        self._offered: list[list[Questionnaire]] = []
        self._folder: Path | None = None
        self.marks: Marks | None = None
        self.lesson, self._where = Picker("Lesson"), label("None chosen yet", "muted")
        whole = course.questionnaires()
        self._offer("The whole built-in course", list(whole))
        for number, asked in enumerate(whole, 1):
            self._offer(f"{number} · {asked.title}", [asked])
        self.lesson.setCurrentIndex(whole.index(on_show) + 1 if on_show in whole else 0)
        self._model, self.table = RowsModel(self), QTableView()
        self.table.setModel(self._model)
        self.table.setAccessibleName("Marks")
        self.table.setWordWrap(False)
        self.table.setTabKeyNavigation(False)
        self.table.verticalHeader().hide()
        self.table.horizontalHeader().setMaximumSectionSize(_WIDEST_COLUMN)
        self.summary, self.left_out = label(role="figure"), QPlainTextEdit(readOnly=True)
        self.left_out.setAccessibleName("Files left out")
        self.left_out.setFixedHeight(110)
        self.confirm = self.add_button("&Save the Table…", self._ask_where, default=True)
        self.lesson.activated.connect(self._mark)
        below = self.summary, self.left_out, label(_HOW, "note", wrap=True)
        body = column(self._sources(), self.fault, self.table, *below, gap=6)
        body.setStretchFactor(self.table, 1)
        self.set_body(body)
        self.resize(1040, 600)
        self._show(None)
        if on_show and on_show not in whole:
            self._take_lesson(on_show)

    def _sources(self) -> QGridLayout:
        filters = [f"Lessons (*{LESSON.suffix})"]
        browse = partial(ask_what_to_open, self, "Your Own Copy", filters, self._read_lesson)
        self.choose_lesson = action(self, "A lesson file…", browse, short="A lesson file…")
        browse = partial(ask_for_folder, self, "The Folder of Answers", self._take_folder)
        self.choose_folder = action(self, "Choose…", browse, short="Choose…")
        grid = QGridLayout()
        lines = (
            ("Lesson", self.lesson, self.choose_lesson),
            ("Folder", self._where, self.choose_folder),
        )
        for line, (name, shown, command) in enumerate(lines):
            made = button(command, "tile")
            made.setMinimumWidth(120)
            for place, part in enumerate((label(name), shown, made)):
                grid.addWidget(part, line, place)
        grid.setHorizontalSpacing(10)
        grid.setColumnStretch(1, 1)
        return grid

    def _offer(self, title: str, lessons: list[Questionnaire]) -> None:
        self._offered.append(lessons)
        self.lesson.addItem(shortened(title, 80))

    def _read_lesson(self, path: Path) -> None:
        self._show(None)
        self.run_job(at_once(lambda: Questionnaire.of(LESSON.read(path))), self._take_lesson)

    def _take_lesson(self, asked: Questionnaire) -> None:
        self._offer(asked.title, [asked])
        self.lesson.setCurrentIndex(self.lesson.count() - 1)
        self._mark()

    def _take_folder(self, folder: Path) -> None:
        self._folder = folder
        self._where.setText(shortened(str(Path(folder.parent.name, folder.name)), 80))
        self._mark()

    def _mark(self) -> None:
        self._show(None)
        if self._folder:
            self.summary.setText("Reading…")
            steps = mark_folder(self._folder, self._offered[self.lesson.currentIndex()])
            self.run_job(steps, self._show)

    def complain(self, sentence: str) -> None:
        super().complain(sentence)
        self.fault.setVisible(bool(sentence))
        self.summary.clear()

    def _show(self, marks: Marks | None) -> None:
        self.marks = marks
        self.complain("")
        self._model.show_rows(marks.rows if marks else ((),))
        for place in range(min(self._model.columnCount(), _MOST_FITTED)):
            self.table.resizeColumnToContents(place)
        self.summary.setText(marks.summary if marks else "")
        self.left_out.setPlainText("\n".join(marks.left_out) if marks else "")
        self.left_out.setVisible(bool(marks and marks.left_out))
        self.confirm.setEnabled(bool(marks and marks.rows[1:]))

    def _ask_where(self) -> None:
        marks, app = self.marks, self.app
        assert marks

        def write(path: Path) -> None:
            steps = save(path, marks.packed(), marks.summary)
            app.jobs.start(f"Saving {path.name}", steps, app.notices.tell, queue="saves")
            self.accept()

        ask_where_to_save(self, "Save the Table", "marks", {".csv": "CSV"}, write)
