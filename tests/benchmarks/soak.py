"""twenty minutes of teaching in one window: the same round of work, over and over"""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from kvis.lessons import course
from tests.benchmarks.feel import drag, memory, real_window, show_moons, train
from tests.benchmarks.report import print_table, print_targets

MINUTES, PARTS = 20, 5


def discard(user):
    user.settle()  # the question comes once the new data has been read
    if user.open_dialog:
        user.answer("Discard")
    user.settle()


def train_briefly(user, model):
    user.window.sidebar.model.choices[model].trigger()
    is_live = user.app.experiment.kind == "points"
    train(user, 2, lambda: is_live or user.keys("T"))
    if user.app.snapshot.progress.state == "training":
        user.keys("T")
    user.settle()


def teach(user, project, lesson):
    """Ends where it began, and says how the last drag felt."""
    window = user.window
    user.keys("B")
    user.stroke((-1.5, 1), (0, 1.2), (1.5, 1))
    for model in "mlp", "perceptron", "features":
        train_briefly(user, model)
    for view in "gram", "bumps", "maths", "probe", "surface":
        user.panes.place(user.panes.panes[3], user.panes.views[view])
        user.settle()
    window.images.built_in["shapes"].trigger()
    discard(user)
    train_briefly(user, "cnn")
    window.opener.games["catch"].trigger()
    discard(user)
    train_briefly(user, "dqn")
    window.learning.lessons.open_built_in(lesson.name)
    for _ in range(3):
        user.settle()
        user.keys("PgDown")
    window.learning.lessons.leave()
    window.opener.open_path(project)
    discard(user)
    return drag(user, 3)


def run():
    rounds, lessons = [], course.contents()
    with real_window() as user, TemporaryDirectory() as folder:
        show_moons(user, 1000)
        user.keys("Ctrl+S")
        user.choose_file(project := Path(folder, "moons.kvis"))
        started = perf_counter()
        while perf_counter() < started + 60 * MINUTES:
            feel = teach(user, project, lessons[len(rounds) % len(lessons)])
            rounds.append((perf_counter() - started, memory()[0], feel.rates["input"]))
    parts = np.array_split(np.array(rounds), PARTS)
    sizes, rates = np.transpose([np.median(part[:, 1:], axis=0) for part in parts])
    rows = [
        [f"{part[-1, 0] / 60:.0f}", str(len(part)), f"{size:,.0f} MiB", f"{rate:.0f}"]
        for part, size, rate in zip(parts, sizes, rates, strict=True)
    ]
    print_table(["Up to minute", "Rounds", "Memory", "Input/s, dragging"], rows)
    print("\nMedians. The first part loads libraries and fills caches.")
    return print_targets(
        {
            "memory grows under 5% after the second part": sizes[-1] < 1.05 * sizes[1],
            "the rate falls under 10%": rates[-1] > 0.9 * rates[1],
        }
    )
