"""A small lesson with one step of each kind."""

import io
from dataclasses import replace

import numpy as np
from PIL import Image

from kvis.core.steps import finish
from kvis.data.dataset import Dataset
from kvis.engine.experiment import Experiment
from kvis.kernels import Linear
from kvis.lessons.lesson import LESSON, Lesson, Step
from kvis.lessons.tasks import Condition, Task
from kvis.models.svm.settings import SvmSettings
from kvis.project import Project
from kvis.project.layout import Layout
from tests.engine.digits import digits

MARKUP = '<img src="/etc/passwd"> costs $5 or $10 & 2 * 3 * 4'
TANGLE = Task(
    "Move one point so that no line separates them.",
    (Condition("separable", "is", "no"), Condition("changed", "at most", 1.0)),
    "The hulls now meet.",
)


def picture(colour="red", size=(60, 40)):
    content = io.BytesIO()
    Image.new("RGB", size, colour).save(content, "PNG")
    return content.getvalue()


def seven():
    X = [(0, -1), (-1, 0), (-2, -1), (1, 1), (2, 3), (4, 2), (3, 3.5)]
    return Experiment(Dataset.of(X, [0, 0, 0, 1, 1, 1, 1]), SvmSettings(Linear(), C=np.inf))


def small_lesson():
    two_panes = Layout(("input", "curves", "maths", "surface"), closed=(1, 3))
    images = Project(digits(), replace(Layout().suited_to("images"), closed=(1, 2)))
    margin = Project(seven(), two_panes)
    steps = (
        Step("Welcome", MARKUP, picture=picture()),
        Step("Margin", "It is $2/\\|w\\|$ **wide**.", margin, ("tools", "C"), task=TANGLE),
        Step("Untrained", "Press Train.", images, ("transport",), start="wait"),
        Step("Trained", "$$e^{x}$$", replace(images, layout=replace(images.layout, closed=(1,)))),
    )
    return Lesson("Week 3: “margins”", steps)


def quiz():
    """A step with each kind of task."""
    margin = Project(seven(), Layout(("input", "curves", "maths", "surface"), closed=(1, 2, 3)))
    soften = (Condition("setting:C", "at most", 0.0625),)
    tasks = {
        "Choice": Task(
            "How wide is the margin?",
            (),
            "Twice the distance.",
            ("$\\|w\\|$", "$2/\\|w\\|$", "1"),
            1,
        ),
        "Number": Task(
            "What share are errors?", answer="Two of three.", number=0.667, within=0.005
        ),
        "Written": Task("Why is a wide margin good?", answer="It tolerates noise.", written=True),
        "Hands on": Task("Lower **C** a long way.", soften, "All are support vectors."),
        "Think": Task("What comes next?", answer="Kernels."),
    }
    steps = (
        Step(title, "Look at the picture.", margin, ("C",), task=task, notes=f"Pause at {title}.")
        for title, task in tasks.items()
    )
    return Lesson("Quiz 1", tuple(steps))


def saved(lesson, folder):
    return finish(LESSON.write(lesson, folder / "week 3.kvislesson"))


def rest(user):
    """Until the window has settled and the task has been judged."""
    checker = user.window.lesson_commands.checker
    user.until(lambda: user.settle() and not checker.timer.isActive() and not user.app.jobs.running)
    return checker.is_solved
