"""The student's dialogs: saving their answers as a file, and clearing their progress."""

from datetime import UTC, datetime
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QRadioButton, QWidget

from kvis.core.errors import counted
from kvis.core.files import save
from kvis.lessons import course
from kvis.lessons.answers import FORMAT, SUFFIX, LessonAnswers, Submission
from kvis.lessons.lesson import MOST_TITLE, Lesson
from kvis.ui.dialogs.base import Dialog, ask_where_to_save
from kvis.ui.lessons.author import file_stem
from kvis.ui.lessons.progress import ProgressKeeper
from kvis.ui.state import AppState
from kvis.ui.widgets import column, label, literal

_WIDTH = 480


class AnswersDialog(Dialog):
    def __init__(self, parent: QWidget, app: AppState, progress: ProgressKeeper) -> None:
        super().__init__(parent, app, "Save My Answers")
        self._store, self._window = progress.store, parent
        self._of_lesson = progress.answered()
        whole = map(self._store.answers_to, course.questionnaires())
        self._of_course = tuple(lesson for lesson in whole if lesson.answers)
        self.name = QLineEdit(self._store.student, maxLength=MOST_TITLE)
        self.name.setAccessibleName("Your name")
        self.lesson, self.course = QRadioButton(), QRadioButton()
        if self._of_lesson and progress.asked:
            given, tasks = len(self._of_lesson.answers), len(progress.asked.questions)
            title = literal(self._of_lesson.title, 40)
            self.lesson.setText(f"{title}: {given} of {counted(tasks, 'task')} answered")
        given = sum(len(lesson.answers) for lesson in self._of_course)
        lessons = counted(len(self._of_course), "lesson")
        self.course.setText(f"The built-in course so far: {counted(given, 'answer')} in {lessons}")
        self.confirm = self.add_button("Save…", self._confirm, default=True)
        asking = label("Your name, and your student number if you have one")
        note = label("The file is for your lecturer. It holds your name and answers.", "muted")
        self.set_body(column(asking, self.name, 6, self.lesson, self.course, 6, note, self.fault))
        self.lesson.setVisible(self._of_lesson is not None)
        (self.lesson if self._of_lesson else self.course).setChecked(True)
        self.setMinimumWidth(_WIDTH)

    def _chosen(self) -> tuple[LessonAnswers, ...]:
        return (
            (self._of_lesson,) if self._of_lesson and self.lesson.isChecked() else self._of_course
        )

    def _confirm(self) -> None:
        name, lessons, app = " ".join(self.name.text().split()), self._chosen(), self.app
        if not name:
            self.complain("Type your name, so that your lecturer knows whose answers these are.")
        elif not any(lesson.answers for lesson in lessons):
            self.complain("There are no answers to save yet.")
        else:
            self._store.remember_student(name)
            what = lessons[0].title if self.lesson.isChecked() else "course"

            def write(path: Path) -> None:
                content = Submission(name, datetime.now(UTC), lessons).packed()
                title = f"Saving {path.name}"
                app.jobs.start(title, save(path, content), app.notices.tell, queue="saves")

            self.accept()
            stem = file_stem(Lesson(f"{name[:30]} {what[:60]}"))
            ask_where_to_save(self._window, "Save My Answers", stem, {SUFFIX: FORMAT}, write)


class ClearingDialog(Dialog):
    def __init__(self, parent: QWidget, app: AppState, progress: ProgressKeeper) -> None:
        super().__init__(parent, app, "Clear My Progress")
        self._progress = progress
        title = literal(progress.asked.title, 40) if progress.asked else ""
        self.lesson = QRadioButton(f"In this lesson, {title}")
        self.all = QRadioButton("In every lesson, and my name")
        self.confirm = self.add_button("C&lear", self._confirm)
        self.leave.setDefault(True)
        text = "kvis forgets your answers, your solved tasks and the step reached. This cannot be "
        text += "undone. Files of answers that you have saved stay as they are."
        self.set_body(column(label(text, wrap=True), 6, self.lesson, self.all))
        self.lesson.setVisible(progress.asked is not None)
        (self.lesson if progress.asked else self.all).setChecked(True)
        self.setMinimumWidth(_WIDTH)

    def _confirm(self) -> None:
        self._progress.clear(self._progress.asked if self.lesson.isChecked() else None)
        self.accept()
