"""the real window on a virtual screen, 1,000 points, all four views on"""

import time
from collections import Counter
from dataclasses import replace

import numpy as np
from PySide6.QtWidgets import QApplication

from kvis.ui.app import application, shared_process
from tests.benchmarks.report import milliseconds, print_table
from tests.ui.display import use_own_display
from tests.ui.driver import Driver

SECONDS = 5
LAB = "maths", "probe", "bumps", "gram", "network"


def count_new_pictures(view, counts):
    draw, last = view.draw, [None]

    def counted(painter):
        counts[view.name] += view.picture is not last[0]
        last[0] = view.picture
        draw(painter)

    view.draw = counted


def drag(user, counts):
    """Circle with one point in hand, at a mouse's rate. Returns the longest stall."""
    view, (start,) = user.panes.input, user.at(user.bench.data.X[0])
    user.press(view, start)
    counts.clear()
    began = last = time.perf_counter()
    longest = 0.0
    while last < began + SECONDS:
        angle = 2 * (last - began)
        user.move(view, start + 60 * np.array([np.sin(angle), np.cos(angle) - 1]))
        QApplication.processEvents()
        longest = max(longest, time.perf_counter() - last)
        time.sleep(0.008)
        last = time.perf_counter()
    user.release(view)
    return longest


def run():
    use_own_display()
    rows, lab, counts = [], [], Counter()
    with shared_process(application()):
        user = Driver()
        try:
            opening = user.bench.experiment
            user.bench.load(opening.with_recipe(replace(opening.recipe, count=1000)), "")
            for view in user.panes.pictures:
                count_new_pictures(view, counts)
            for name, key in ("SVM", "Ctrl+1"), ("MLP", "Ctrl+2"):
                user.keys(key, "M")
                user.settle()
                stall = drag(user, counts)
                rates = [f"{counts[view] / SECONDS:.0f}" for view in ("input", "lift", "surface")]
                rows.append([name, *rates, milliseconds(stall)])
            for name in LAB:
                view = user.panes.views[name]
                user.keys("Ctrl+2" if name == "network" else "Ctrl+1")
                user.panes.show_views(("input", "curves", "lift", name), (0.5, 0.7, 0.5))
                user.keys("M")
                count_new_pictures(view, counts)
                user.settle()
                stall = drag(user, counts)
                rates = [f"{counts[shown] / SECONDS:.0f}" for shown in ("input", name)]
                lab.append([view.title, *rates, milliseconds(stall)])
        finally:
            user.close()
    print_table(["Dragging", "Input/s", "Feature space/s", "Surface/s", "Longest stall"], rows)
    print()
    print_table(["In the surface's pane", "Input/s", "That view/s", "Longest stall"], lab)
    return True
